//! The causes found so far, and which cases they explain.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::grouping::{is_result, regroup};
use super::symptom::BESIDE_AN_ERROR;
use super::title::title_of_ignored;
use super::{Ledger, Profile, Symptom};
use crate::model::{Cause, Finding, Kind};

const REMEMBERED_CASES: usize = 4000;

pub struct Known {
    pub finding: Finding,
    /// The signs with which its cases came before they were shrunk.
    signs: BTreeSet<String>,
    /// The wording of the rebuild's message, which may answer several of the original's.
    rebuilt_message: String,
    profile: Profile,
    met: u64,
    spoiled: u64,
}

#[derive(Default)]
pub struct Casebook {
    pub known: Vec<Known>,
    /// Recent cases that the original accepted, and whether their results were wrong.
    history: VecDeque<(Profile, bool)>,
    /// How often a case with each element has been shrunk.
    examined: HashMap<String, u32>,
}

impl Known {
    /// The share of the cases that meet its needs in which it shows.
    pub fn precision(&self) -> f64 {
        if self.finding.cause.kind == Kind::MissingOption { 1.0 } else { self.spoiled as f64 / (self.met + 3) as f64 }
    }

    /// What a case is steered away from: its needs, or for a refusal what its example uses.
    fn marks(&self) -> impl Iterator<Item = &String> {
        let Cause { kind, needs, .. } = &self.finding.cause;
        let example = (*kind == Kind::Rejects && needs.is_empty()).then(|| self.profile.all());
        needs.iter().chain(example.into_iter().flatten())
    }

    /// A rebuild may lack one spelling of an option and have the other.
    fn concerns(&self, profile: &Profile) -> bool {
        let cause = &self.finding.cause;
        let is_spelling = cause.kind == Kind::MissingOption && cause.sign.starts_with('-');
        self.marks().all(|mark| profile.has(mark)) && (!is_spelling || profile.spellings.contains(&cause.sign))
    }

    /// A case that came with `sign` has shrunk to this cause.
    pub fn recognise(&mut self, sign: String) {
        self.signs.insert(sign);
        self.finding.cases += 1;
    }

    /// A lacking option is best shown where the original makes use of it.
    pub fn wants_better_example(&self, symptom: &Symptom) -> bool {
        self.finding.cause.kind == Kind::MissingOption
            && symptom.original_succeeds
            && !self.finding.exits[0].is_success()
    }

    /// A wrong result stays wrong when an error follows it.
    fn spoils_result_of(&self, profile: &Profile) -> bool {
        let cause = &self.finding.cause;
        is_result(cause.kind) && cause.sign != BESIDE_AN_ERROR && profile.meets(&cause.needs)
    }

    fn explains(&self, symptom: &Symptom, profile: &Profile) -> bool {
        let cause = &self.finding.cause;
        if self.wants_better_example(symptom) {
            return false;
        }
        if symptom.sign == BESIDE_AN_ERROR && self.spoils_result_of(profile) {
            return true;
        }
        if cause.kind == symptom.kind {
            let same_answer = cause.kind == Kind::Wording
                && !self.rebuilt_message.is_empty()
                && self.rebuilt_message == symptom.messages[1];
            return (self.signs.contains(&symptom.sign) || same_answer) && profile.meets(&cause.needs);
        }
        // When both sides fail, one may have stopped early for a reason that is known.
        let both_fail =
            !symptom.original_succeeds && !symptom.messages[1].is_empty() && symptom.messages[0] != symptom.messages[1];
        both_fail
            && symptom.kind != Kind::Crash
            && match cause.kind {
                Kind::Rejects => cause.sign == symptom.messages[1],
                Kind::Accepts => cause.sign == symptom.messages[0],
                _ => false,
            }
    }
}

impl Casebook {
    /// The most particular cause that fits.
    pub fn explanation(&self, symptom: &Symptom, profile: &Profile) -> Option<usize> {
        let fitting = self.known.iter().enumerate().filter(|(_, known)| known.explains(symptom, profile));
        fitting.max_by_key(|(at, known)| (known.finding.cause.needs.len(), std::cmp::Reverse(*at))).map(|(at, _)| at)
    }

    /// Notes a judged case. Returns the known cause of its difference, if it has one.
    pub fn note(&mut self, profile: &Profile, accepted: bool, symptom: Option<&Symptom>) -> Option<usize> {
        let explanation = symptom.and_then(|symptom| self.explanation(symptom, profile));
        if let Some(at) = explanation {
            self.known[at].finding.cases += 1;
        }
        if !accepted {
            return explanation;
        }
        for known in self.known.iter_mut().filter(|known| known.concerns(profile)) {
            known.met += 1;
            known.spoiled += u64::from(symptom.is_some_and(|symptom| symptom.kind == known.finding.cause.kind));
        }
        if symptom.is_none_or(|symptom| is_result(symptom.kind)) {
            if self.history.len() == REMEMBERED_CASES {
                self.history.pop_front();
            }
            self.history.push_back((profile.clone(), symptom.is_some()));
        }
        explanation
    }

    /// How likely a known cause is to spoil a case. Nothing can avoid one that has no needs.
    pub fn risk(&self, profile: &Profile) -> f64 {
        let avoidable = self.known.iter().filter(|known| known.marks().next().is_some());
        avoidable.filter(|known| known.concerns(profile)).map(Known::precision).fold(0.0, f64::max)
    }

    /// How well a case might hide another bug behind the cause that seems to explain it.
    pub fn suspicion(&self, explanation: usize, profile: &Profile) -> f64 {
        let known = &self.known[explanation];
        let others = profile.all().filter(|element| !known.finding.cause.needs.contains(*element));
        let least = others.map(|element| self.examined.get(element).copied().unwrap_or(0)).min();
        (1.05 - known.precision()) / (1.0 + f64::from(least.unwrap_or(9)))
    }

    pub fn note_examined(&mut self, profile: &Profile) {
        profile.all().for_each(|element| *self.examined.entry(element.clone()).or_default() += 1);
    }

    /// `first` is the symptom before shrinking, and `last` after. Gives the position of the cause, and whether it is new.
    pub fn file(&mut self, finding: Finding, profile: &Profile, first: &Symptom, last: &Symptom) -> (usize, bool) {
        let signs = [first.sign.clone(), last.sign.clone()];
        if let Some((at, known)) = self.known.iter_mut().enumerate().find(|(_, known)| known.finding.id == finding.id) {
            known.signs.extend(signs);
            let cases = known.finding.cases + 1;
            if known.wants_better_example(last) || finding.case.size() < known.finding.case.size() {
                known.finding = finding;
            }
            known.finding.cases = cases;
            return (at, false);
        }
        let rebuilt_message = if last.sign == last.messages[0] { last.messages[1].clone() } else { String::new() };
        self.known.push(Known {
            finding,
            signs: signs.into(),
            rebuilt_message,
            profile: profile.clone(),
            met: 0,
            spoiled: 0,
        });
        (self.known.len() - 1, true)
    }

    /// In a small case a wrong result may equal that without an option by chance. So an option counts
    /// as ignored only if it fails in most cases where it matters, or on plain data in several settings.
    pub fn settle_ignored(&mut self, ledger: &Ledger) {
        let on_plain_data = self.known.iter().filter(|known| known.profile.traits.is_empty());
        let plainly: Vec<String> = on_plain_data.filter_map(|known| known.finding.ignores.clone()).collect();
        let is_ignored = |feature: &String| {
            ledger.mostly_differs(feature) || plainly.iter().filter(|other| *other == feature).count() >= 3
        };
        for Known { finding, .. } in &mut self.known {
            finding.ignores.take_if(|feature| !is_ignored(feature));
            if let Some(feature) = finding.ignores.as_ref().filter(|_| is_result(finding.cause.kind)) {
                finding.title = title_of_ignored(feature, &finding.cause);
            }
        }
    }

    /// Each cause told once. Those in `established` keep their ids.
    pub fn findings(&self, established: &BTreeSet<String>) -> Vec<Finding> {
        let is_told_better = |known: &Known| {
            known.finding.cause.sign == BESIDE_AN_ERROR
                && !established.contains(&known.finding.id)
                && self.known.iter().any(|other| other.spoils_result_of(&known.profile))
        };
        let findings =
            self.known.iter().filter(|known| !is_told_better(known)).map(|known| known.finding.clone()).collect();
        regroup(
            findings,
            established,
            &self.history.iter().map(|(profile, wrong)| (profile, *wrong)).collect::<Vec<_>>(),
        )
    }
}
