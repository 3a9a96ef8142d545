//! Keeps an accepted or ignored finding from covering another bug.
//!
//! All wrong results that need the same options have one cause, and so one id, whatever is wrong. Such a
//! finding is therefore waived only for the lines that were wrong in it.

use std::collections::BTreeSet;

use model::{Cause, Feature, Features, Finding, Kind, labels};

use super::Names;
use super::wrong_lines::{Wrong, WrongLine};
use crate::oracle::Profile;

const MAX_VARIANT_WORDS: usize = 4;

#[derive(Clone, Default)]
pub struct Waivers {
    /// The ids that the user has accepted.
    accepted: BTreeSet<String>,
    /// Those that ignore rules name.
    ignored: BTreeSet<String>,
    waivers: Vec<Waiver>,
    /// Accepted refusals, each with what all of its cases used.
    refusals: Vec<(Cause, Features)>,
    pub names: Names,
}

/// The bug that the id of a wrong result waives.
#[derive(Clone)]
struct Waiver {
    id: String,
    needs: Features,
    lines: Vec<WrongLine>,
}

/// A waiver as a file holds it.
#[derive(Default)]
pub struct Waived {
    pub needs: Vec<String>,
    /// The original's wrong lines, and what the rebuild has for each.
    pub lines: Vec<String>,
    pub rebuilt: Vec<String>,
    /// Their words that cannot have come from the case.
    pub words: Vec<String>,
}

impl Waived {
    /// Nothing if the finding's id covers no other bug.
    pub fn of(finding: &Finding) -> Option<Self> {
        let mut own = Vec::<WrongLine>::new();
        for line in finding.cause.kind.is_result().then(|| Wrong::in_finding(finding).lines())? {
            own.extend((!own.iter().any(|known| known.covers(&line))).then_some(line));
        }
        let words = Vec::from_iter(BTreeSet::from_iter(own.iter().flat_map(|line| line.fixed.clone())));
        let (lines, rebuilt) = own.into_iter().map(|line| (line.original, line.rebuilt)).unzip();
        Some(Waived { needs: Vec::from_iter(labels(&finding.cause.needs)), lines, rebuilt, words })
    }
}

impl Waivers {
    pub fn new(accepted: impl IntoIterator<Item = String>) -> Self {
        Waivers { accepted: accepted.into_iter().map(|id| id.trim().to_lowercase()).collect(), ..Waivers::default() }
    }

    pub fn ignoring(self, ids: impl IntoIterator<Item = String>) -> Self {
        Waivers { ignored: ids.into_iter().map(|id| id.to_lowercase()).collect(), ..self }
    }

    pub fn accepts(&self, id: &str) -> bool {
        self.accepted.contains(id)
    }

    pub fn waives(&self, id: &str) -> bool {
        self.accepts(id) || self.ignored.contains(id)
    }

    /// Takes these lines as the bug that an id waives.
    pub fn pin_lines(&mut self, id: &str, Waived { needs, lines, rebuilt, words }: &Waived) {
        let is_fixed = |word: &str| words.iter().any(|own| own == word);
        let lines = lines.iter().zip(rebuilt).map(|(old, new)| WrongLine::new(old, new, is_fixed)).collect();
        let needs = needs.iter().map(|label| Feature::from_label(label)).collect();
        self.waivers.push(Waiver { id: id.to_lowercase(), needs, lines });
    }

    pub fn pin_refusal(&mut self, cause: &Cause, needs: &[String]) {
        let needs = needs.iter().map(|label| Feature::from_label(label)).collect();
        self.refusals.extend((cause.kind == Kind::Rejects).then(|| (cause.clone(), needs)));
    }

    /// A refusal that was accepted under some options is another bug without them.
    pub(super) fn unmet_need(&self, cause: &Cause, profile: &Profile) -> Option<&Feature> {
        let own = self.refusals.iter().filter(|(accepted, _)| accepted == cause);
        own.map(|(_, needs)| needs.iter().find(|need| !profile.has(need))).collect::<Option<Vec<_>>>()?.pop()
    }

    /// Takes a finding's lines as the bug that its id waives, unless that is known.
    pub fn pin(&mut self, finding @ Finding { id, cause, .. }: &Finding, is_ignored: bool) {
        // A rule that names no id goes by options or words, and means all that it matches.
        let is_waived = self.waives(id) || (is_ignored && cause.needs.is_empty());
        if cause.kind.is_result() && is_waived && !self.has_pinned(cause) {
            self.waivers.push(Waiver {
                id: cause.id(),
                needs: cause.needs.clone(),
                lines: Wrong::in_finding(finding).lines(),
            });
        }
    }

    pub fn has_pinned(&self, cause: &Cause) -> bool {
        let id = (!self.waivers.is_empty() && cause.kind.is_result()).then(|| cause.id());
        self.waivers.iter().any(|waiver| Some(&waiver.id) == id.as_ref())
    }

    /// The first wrong line that no waiver covers, if there is any waiver. A waived line without words
    /// covers only under its own `cause`, and in a case that `uses` what it needs.
    pub(super) fn uncovered(
        &self,
        cause: Option<&Cause>,
        uses: &dyn Fn(&Feature) -> bool,
        wrong: Wrong,
    ) -> Option<WrongLine> {
        self.waivers.first()?;
        let id = cause.map(Cause::id);
        let waived = Vec::from_iter(self.waivers.iter().flat_map(|waiver| {
            let is_near = Some(&waiver.id) == id.as_ref() || waiver.needs.iter().all(uses);
            waiver.lines.iter().filter(move |line| is_near || !line.is_vague())
        }));
        wrong.lines().into_iter().find(|line| !waived.iter().any(|own| own.covers(line)))
    }

    /// Makes a cause that would have a waived id a variant, if the difference goes beyond the waiver.
    /// An id that was waived before causes had details covers the cause with any detail.
    pub fn distinguish(&self, cause: Cause, profile: &Profile, wrong: Wrong) -> Cause {
        if let Some(need) = self.unmet_need(&cause, profile) {
            return Cause { variant: Some(format!("no {need}")), ..cause };
        }
        let with_variant = |cause: &Cause| {
            let plain = Cause { variant: None, ..cause.clone() };
            let uses = |need: &Feature| profile.has(need) || cause.needs.contains(need);
            let Some(line) = self.has_pinned(&plain).then(|| self.uncovered(Some(&plain), &uses, wrong)).flatten()
            else {
                return cause.clone();
            };
            let named = |variant| Cause { variant: Some(variant), ..plain.clone() };
            let by_words = named(Vec::from_iter(line.wording().take(MAX_VARIANT_WORDS)).join(" "));
            // Another bug in that line may be waived too.
            if self.has_pinned(&by_words) { named(format!("{} → {}", line.original, line.rebuilt)) } else { by_words }
        };
        let broad = cause.detail.as_ref().map(|_| with_variant(&Cause { detail: None, ..cause.clone() }));
        broad.filter(|cause| self.waives(&cause.id())).unwrap_or_else(|| with_variant(&cause))
    }
}
