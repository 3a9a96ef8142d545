//! Gives a cause its id. A bug that the user's files name already keeps that name.

use std::collections::BTreeMap;

use model::{Case, Cause, Diff, Edits, Feature, Finding, Kind, Marks};

use super::Waivers;
use crate::oracle::{Mismatch, Profile};

#[derive(Clone, Default)]
pub struct Names {
    pair: String,
    /// The ids of stored findings, each with its edits.
    stored: BTreeMap<String, Edits>,
}

impl Names {
    pub fn new(pair: &str, earlier: &[Finding]) -> Self {
        let stored = earlier.iter().map(|finding| (finding.id.clone(), finding.edits.clone())).collect();
        Names { pair: pair.to_owned(), stored }
    }
}

impl Waivers {
    /// `edits` are the cause's own, and `beside` those of other findings that its case shows.
    pub fn identify(
        &self,
        cause: Cause,
        [edits, beside]: [&Edits; 2],
        profile: &Profile,
        case: &Case,
        diffs: &[Diff],
    ) -> Cause {
        let edit = edits.first().filter(|_| cause.kind.is_result());
        let edited = edit.map(|edit| Cause { detail: Some(edit.to_string()), ..cause.clone() });
        let pairs = [Some(self.names.pair.clone()), None];
        let forms = pairs
            .iter()
            .flat_map(|pair| edited.iter().chain([&cause]).map(|form| Cause { pair: pair.clone(), ..form.clone() }));
        // Release 0.1 gave no needs to what the rebuild wrongly accepts.
        let forms =
            forms.chain((cause.kind == Kind::Accepts).then(|| Cause { needs: Default::default(), ..cause.clone() }));
        let mut forms = Vec::from_iter(forms.map(|form| self.distinguish(form, profile, case, diffs)));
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

/// Whether a known cause fits a failure that cannot be shrunk, and for which the suite has blamed `blamed`.
/// Shrinking changes the traits of data, so a case that `was_under` the cause before need not have those.
pub fn describes(known: &Cause, blamed: &Cause, profile: &Profile, mismatch: &Mismatch, was_under: bool) -> bool {
    let (symptom, is_trait) = (&mismatch.symptom, |need: &Feature| matches!(need, Feature::Trait(_)));
    let has_detail = |detail: &String| match Marks::from_label(detail) {
        Some(marks) => was_under || marks.is_within(profile.marks),
        None => mismatch.edits().unwrap_or_default().iter().any(|edit| edit.to_string() == *detail),
    };
    let is_particular = was_under || !known.needs.is_empty() || known.detail.is_some();
    known.kind == symptom.kind
        && (known.sign == blamed.sign || (symptom.needs.is_none() && symptom.sign.is_vague() && is_particular))
        && known.variant.is_none()
        && known.needs.iter().all(|need| profile.has(need) || (was_under && is_trait(need)))
        && blamed.needs.iter().all(|need| known.needs.contains(need) || (is_particular && is_trait(need)))
        && known.detail.as_ref().is_none_or(has_detail)
}
