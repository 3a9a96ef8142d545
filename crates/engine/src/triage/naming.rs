//! Gives a cause its id. A bug that the user's files name already keeps that name.

use std::collections::{BTreeMap, BTreeSet};

use model::{Cause, Edits, Feature, Finding, General, Kind, Marks};

use super::{Waivers, Wrong};
use crate::oracle::{Mismatch, Profile};

#[derive(Clone, Default)]
pub struct Names {
    /// First its name now, and then those that it had with another rebuild.
    pairs: Vec<String>,
    /// The ids of stored findings, each with its edits.
    stored: BTreeMap<String, Edits>,
}

impl Names {
    /// A pair is known by its programs' name and the rebuild's file name, which are the same in every command.
    pub fn new<'a>(
        program: &str,
        rebuilt: &str,
        earlier: &'a [Finding],
        accepted: impl Iterator<Item = &'a Cause>,
    ) -> Self {
        let own = format!("{program}/{rebuilt}");
        let named =
            earlier.iter().map(|finding| &finding.cause).chain(accepted).filter_map(|cause| cause.pair.as_ref());
        let others =
            named.filter(|pair| **pair != own && pair.rsplit_once('/').is_some_and(|(name, _)| name == program));
        let pairs = [own.clone()].into_iter().chain(BTreeSet::from_iter(others.cloned())).collect();
        let stored = earlier.iter().map(|finding| (finding.id.clone(), finding.edits.clone())).collect();
        Names { pairs, stored }
    }

    pub fn may_have_given(&self, cause: &Cause) -> bool {
        cause.pair.as_ref().is_none_or(|pair| self.pairs.contains(pair))
    }
}

impl Waivers {
    /// `edits` are the cause's own, and `beside` those of other findings that its case shows.
    pub fn identify(&self, cause: Cause, [edits, beside]: [&Edits; 2], profile: &Profile, wrong: Wrong) -> Cause {
        let edit = edits.first().filter(|_| cause.kind.is_result());
        let edited = edit.map(|edit| Cause { detail: Some(edit.to_string()), ..cause.clone() });
        let pairs = Vec::from_iter(self.names.pairs.iter().cloned().map(Some).chain([None]));
        let forms = pairs
            .iter()
            .flat_map(|pair| edited.iter().chain([&cause]).map(|form| Cause { pair: pair.clone(), ..form.clone() }));
        // Release 0.1 gave no needs to what the rebuild wrongly accepts.
        let forms =
            forms.chain((cause.kind == Kind::Accepts).then(|| Cause { needs: Default::default(), ..cause.clone() }));
        let mut forms = Vec::from_iter(forms.map(|form| self.distinguish(form, profile, wrong)));
        let is_in_use = |form: &Cause| match self.names.stored.get(&form.id()) {
            Some(theirs) if cause.kind.is_result() && !theirs.is_empty() => {
                theirs.is_disjoint(beside) && (edits.is_empty() || !theirs.is_disjoint(edits))
            }
            Some(_) => true,
            None => self.waives(&form.id()),
        };
        let beyond_a_waiver = || forms.iter().position(|form| form.variant.is_some());
        let at = forms.iter().position(is_in_use).or_else(beyond_a_waiver).unwrap_or(0);
        forms.swap_remove(at)
    }
}

fn shows_edit(mismatch: &Mismatch, label: &str) -> bool {
    mismatch.edits().unwrap_or_default().iter().any(|edit| edit.to_string() == label)
}

/// Whether the case of an earlier finding still differs as it did. If not, another bug has taken its place.
pub(super) fn still_holds(Finding { cause, edits, .. }: &Finding, mismatch: &Mismatch) -> bool {
    let symptom = &mismatch.symptom;
    let is_flaky = [&cause.sign, &symptom.sign].iter().any(|sign| sign.is(General::Flaky));
    let has_sign = cause.sign == symptom.sign || (cause.sign.is_vague() && symptom.sign.is_vague());
    // Release 0.1 knew fewer ways in which outputs differ.
    let is_released_result = cause.kind.is_result() && cause.pair.is_none();
    let edit = edits.first().map(ToString::to_string).filter(|edit| cause.detail.as_ref() == Some(edit));
    cause.kind == symptom.kind
        && (has_sign || is_flaky || is_released_result)
        && edit.is_none_or(|edit| shows_edit(mismatch, &edit))
}

/// Whether a known cause fits a failure that cannot be shrunk, and for which the suite has blamed `blamed`.
/// Shrinking changes the traits of data, so a case that `was_under` the cause before need not have those.
pub fn describes(known: &Cause, blamed: &Cause, profile: &Profile, mismatch: &Mismatch, was_under: bool) -> bool {
    let (symptom, is_trait) = (&mismatch.symptom, |need: &Feature| matches!(need, Feature::Trait(_)));
    let has_detail = |detail: &String| match Marks::from_label(detail) {
        Some(marks) => was_under || marks.is_within(profile.marks),
        None => shows_edit(mismatch, detail),
    };
    let is_particular = was_under || !known.needs.is_empty() || known.detail.is_some();
    known.kind == symptom.kind
        && (known.sign == blamed.sign || (symptom.needs.is_none() && symptom.sign.is_vague() && is_particular))
        && known.variant.is_none()
        && known.needs.iter().all(|need| profile.has(need) || (was_under && is_trait(need)))
        && blamed.needs.iter().all(|need| known.needs.contains(need) || (is_particular && is_trait(need)))
        && known.detail.as_ref().is_none_or(has_detail)
}
