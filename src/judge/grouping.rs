//! Decides which findings have one and the same cause.

use std::collections::BTreeSet;

use super::noise::changes;
use super::profile::Profile;
use super::shape::is_vague;
use crate::model::words::Echoes;
use crate::model::{Finding, Kind};

/// A cause that spoils this share of the cases which meet its needs accounts for all of them.
const BROAD: f64 = 0.6;
/// Extra needs that make a wrong result this much likelier belong to another bug.
const LIFT: f64 = 3.0;
/// Two messages that share this many words in a row are one, whatever was printed before it on its line.
const TELLING_WORDS: usize = 8;

/// A judged case: whether its result was wrong, and the findings whose needs it meets.
struct Witness {
    is_wrong: bool,
    meets: Vec<usize>,
}

struct Evidence<'a> {
    findings: &'a [Finding],
    witnesses: Vec<Witness>,
}

pub fn is_result(kind: Kind) -> bool {
    matches!(kind, Kind::WrongOutput | Kind::WrongFiles)
}

/// Folds each finding into a simpler one of the same cause. Those in `established` keep their ids.
/// `judged` is cases that the original accepted, and whether the rebuild's result was wrong.
pub fn regroup(
    mut findings: Vec<Finding>,
    established: &BTreeSet<String>,
    judged: &[(&Profile, bool)],
) -> Vec<Finding> {
    findings.sort_by_cached_key(|found| {
        let is_refused = !found.exits[0].is_success();
        let rank = (
            !is_result(found.cause.kind),
            is_refused && found.ignores.is_some(),
            found.cause.needs.len(),
            is_refused,
            found.case.size(),
        );
        (!established.contains(&found.id), rank, found.id.clone())
    });
    let witness = |(profile, is_wrong): &(&Profile, bool)| {
        let meets = |at: &usize| is_result(findings[*at].cause.kind) && profile.meets(&findings[*at].cause.needs);
        Witness { is_wrong: *is_wrong, meets: (0..findings.len()).filter(meets).collect() }
    };
    let evidence = Evidence { findings: &findings, witnesses: judged.iter().map(witness).collect() };
    let mut groups: Vec<(usize, Finding)> = Vec::new();
    for (at, finding) in findings.iter().enumerate() {
        let may_fold = !established.contains(&finding.id);
        match groups.iter_mut().find(|(own, head)| head.id == finding.id || (may_fold && evidence.covers(*own, at))) {
            Some((_, head)) => head.cases += finding.cases,
            None => groups.push((at, finding.clone())),
        }
    }
    groups.into_iter().map(|(_, finding)| finding).collect()
}

impl Evidence<'_> {
    /// How many cases meet a finding's needs and no further finding's, and how many of them were wrong.
    fn record(&self, at: usize) -> (f64, f64) {
        let is_implied = |other: &usize| self.findings[*other].cause.needs.is_subset(&self.findings[at].cause.needs);
        let own = self.witnesses.iter().filter(|case| case.meets.contains(&at) && case.meets.iter().all(is_implied));
        own.fold((0.0, 0.0), |(all, wrong), case| (all + 1.0, wrong + f64::from(case.is_wrong)))
    }

    fn covers(&self, simple_at: usize, narrow_at: usize) -> bool {
        let (head, other) = (&self.findings[simple_at], &self.findings[narrow_at]);
        let (simple, narrow) = (&head.cause, &other.cause);
        let is_within = simple.needs.is_subset(&narrow.needs);
        if simple.kind == Kind::MissingOption {
            // Every spelling of an option is one gap.
            return narrow.kind == simple.kind && narrow.needs == simple.needs;
        }
        if is_result(simple.kind) && head.ignores.is_some() && head.ignores == other.ignores {
            return true;
        }
        if !is_result(simple.kind) || !is_result(narrow.kind) {
            return simple.kind == narrow.kind && is_within && say_the_same(head, other);
        }
        let same_sign = simple.sign == narrow.sign;
        let are_related = is_within || !head.case.last_step().is_command() || !simple.needs.is_disjoint(&narrow.needs);
        if same_sign && are_related && first_edit(head).is_some() && first_edit(head) == first_edit(other) {
            return true;
        }
        if same_sign && is_within && !is_vague(&simple.sign) && first_slip(head) == first_slip(other) {
            return true;
        }
        if !is_within {
            return false;
        }
        let [base, raised] = [simple_at, narrow_at].map(|at| self.record(at)).map(|(all, wrong)| wrong / (all + 2.0));
        let signs_fit = same_sign || is_vague(&narrow.sign) || (is_vague(&simple.sign) && !simple.needs.is_empty());
        let has_own_keyword = narrow.needs.difference(&simple.needs).any(|need| need.starts_with('`'));
        let adds_nothing = simple.needs == narrow.needs || (raised < LIFT * base && !has_own_keyword);
        base > BROAD || (signs_fit && adds_nothing)
    }
}

/// A word of a message that a case happens to hold is missing from its sign.
fn say_the_same(one: &Finding, other: &Finding) -> bool {
    let echoes = [one, other].map(|finding| Echoes::of(&finding.case));
    let is_own = |word: &&str| !echoes.iter().any(|echoes| echoes.contains(word.as_bytes()));
    let [words, others] = [one, other].map(|finding| finding.cause.sign.split(' ').filter(is_own).collect::<Vec<_>>());
    let is_shared = |run: &[&str]| others.windows(TELLING_WORDS).any(|other| other == run);
    words == others || (one.cause.kind == Kind::Wording && words.windows(TELLING_WORDS).any(is_shared))
}

/// The first thing that the rebuild writes in place of the original's.
fn first_edit(finding: &Finding) -> Option<[&[u8]; 2]> {
    let diff = finding.diffs.first()?;
    let (old, new) = changes(&diff.original, &diff.rebuilt).into_iter().next()?;
    Some([&diff.original[old], &diff.rebuilt[new]])
}

/// The bytes at which the outputs part, with all that is not white space made alike.
fn first_slip(finding: &Finding) -> Option<[Option<u8>; 2]> {
    let diff = finding.diffs.first()?;
    let common = diff.original.iter().zip(diff.rebuilt.iter()).take_while(|(a, b)| a == b).count();
    Some([&diff.original, &diff.rebuilt].map(|text| text.get(common).copied().filter(|byte| b" \n".contains(byte))))
}
