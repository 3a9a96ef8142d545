//! Is this the same bug? Every answer is given here, for the four moments at which it is asked:
//! as a case shrinks, as a new case meets a bucket, as a suite's failures are grouped, and as findings merge.

use std::collections::BTreeSet;

use model::words::Echoes;
use model::{Feature, Finding, General, Kind, Marks, Sign};

use super::Waivers;
use super::buckets::Bucket;
use crate::oracle::{Profile, Symptom, changes};

/// A cause that spoils this share of the cases which meet its needs accounts for all of them.
const BROAD: f64 = 0.6;
/// Extra needs that make a wrong result this much likelier belong to another bug.
const LIFT: f64 = 3.0;
/// Rates from few cases are pulled towards zero, as if this many more had agreed.
const PRIOR_CASES: f64 = 2.0;
/// Two messages that share this many words in a row are one, whatever was printed before it on its line.
const TELLING_WORDS: usize = 8;

/// Whether a smaller case with `next` can still be the bug that showed as `last`.
pub fn may_shrink_to(last: &Symptom, next: &Symptom) -> bool {
    let is_open = next.needs.is_none() && (last.sign.is(General::BesideAnError) || last.sign.is_vague());
    // The same mistake is told more simply on stdout than in an output file.
    let is_printed = (last.kind, next.kind) == (Kind::WrongFiles, Kind::WrongOutput) && !last.sign.is_vague();
    (last.kind == next.kind || (is_printed && !is_open))
        && (have_one_sign(last, next) || is_open)
        && (next.original_succeeds || !last.original_succeeds)
}

/// A word comes back into a message's wording when the case no longer has it.
pub fn have_one_sign(one: &Symptom, other: &Symptom) -> bool {
    let is_echo = |word: &str| one.repeated.iter().chain(&other.repeated).any(|repeated| repeated == word);
    let is_message = one.sign.message().is_some_and(|sign| one.messages.iter().any(|message| message == sign));
    one.sign == other.sign || (is_message && own_words(&one.sign, is_echo) == own_words(&other.sign, is_echo))
}

fn own_words(sign: &Sign, is_echo: impl Fn(&str) -> bool) -> Option<Vec<&str>> {
    Some(sign.message()?.split_whitespace().filter(|word| !is_echo(word)).collect())
}

/// Whether a bucket accounts for a case that has not been shrunk.
pub fn explains(bucket: &Bucket, symptom: &Symptom, profile: &Profile) -> bool {
    let cause = &bucket.finding.cause;
    if bucket.wants_better_example(symptom) {
        return false;
    }
    if symptom.sign.is(General::BesideAnError) && spoils_result(bucket, profile) {
        return true;
    }
    let [original_says, rebuild_says] = &symptom.messages;
    if cause.kind == symptom.kind {
        let same_answer =
            cause.kind == Kind::Wording && !rebuild_says.is_empty() && bucket.rebuild_says == *rebuild_says;
        return (bucket.signs.contains(&symptom.sign) || same_answer) && meets(bucket, profile);
    }
    // When both sides fail, one may have stopped early for a reason that is known.
    let both_fail = !symptom.original_succeeds && !rebuild_says.is_empty() && original_says != rebuild_says;
    both_fail
        && symptom.kind != Kind::Crash
        && match cause.kind {
            Kind::Rejects => cause.sign.message() == Some(rebuild_says),
            Kind::Accepts => cause.sign.message() == Some(original_says),
            _ => false,
        }
}

/// A wrong result stays wrong when an error follows it.
pub fn spoils_result(bucket: &Bucket, profile: &Profile) -> bool {
    let cause = &bucket.finding.cause;
    cause.kind.is_result() && matches!(cause.sign, Sign::Shape(_)) && meets(bucket, profile)
}

/// A wrong result that needs nothing is known by its edits alone, if it has any, and those were looked for first.
fn meets(bucket: &Bucket, profile: &Profile) -> bool {
    let Finding { cause, edits, .. } = &bucket.finding;
    let is_told_by_edits =
        cause.kind.is_result() && !edits.is_empty() && cause.needs.is_empty() && bucket.marks_needed.is_empty();
    !is_told_by_edits && profile.meets(&cause.needs) && bucket.marks_needed.is_within(profile.marks)
}

/// Only a wrong result is shrunk far enough to tell.
pub fn marks_needed(finding: &Finding) -> Marks {
    let is_shrunk = finding.cause.kind.is_result() && matches!(finding.cause.sign, Sign::Shape(_));
    if is_shrunk { Marks::needed_by(&finding.case) } else { Marks::default() }
}

/// Whether a failure of a suite, which cannot be shrunk, may go with the simplest one.
pub fn may_group(simplest: &Symptom, other: &Symptom) -> bool {
    let is_open = simplest.needs.is_none() && other.needs.is_none() && other.sign.is_vague();
    other.kind == simplest.kind && (other.sign == simplest.sign || is_open)
}

/// A judged case: whether its result was wrong, and the findings whose needs it meets.
struct Witness {
    is_wrong: bool,
    meets: Vec<usize>,
}

struct Evidence<'a> {
    findings: &'a [Finding],
    witnesses: Vec<Witness>,
    waivers: &'a Waivers,
}

/// Folds each finding into a simpler one of the same cause. Those in `established` keep their ids.
/// `judged` is cases that the original accepted, and whether the rebuild's result was wrong.
pub fn regroup(
    mut findings: Vec<Finding>,
    established: &BTreeSet<String>,
    judged: &[(&Profile, bool)],
    waivers: &Waivers,
) -> Vec<Finding> {
    findings.sort_by_cached_key(|found| {
        let is_refused = !found.exits[0].is_success();
        let rank = (
            !found.cause.kind.is_result(),
            is_refused && found.ignores.is_some(),
            found.cause.needs.len(),
            is_refused,
            found.case.size(),
        );
        (!established.contains(&found.id), !waivers.accepts(&found.id), rank, found.id.clone())
    });
    let marks: Vec<Marks> = findings.iter().map(marks_needed).collect();
    let witness = |(profile, is_wrong): &(&Profile, bool)| {
        let meets = |at: &usize| {
            let cause = &findings[*at].cause;
            cause.kind.is_result() && profile.meets(&cause.needs) && marks[*at].is_within(profile.marks)
        };
        Witness { is_wrong: *is_wrong, meets: (0..findings.len()).filter(meets).collect() }
    };
    let evidence = Evidence { findings: &findings, witnesses: judged.iter().map(witness).collect(), waivers };
    let mut groups: Vec<(usize, Finding)> = Vec::new();
    for (at, finding) in findings.iter().enumerate() {
        let may_fold = !established.contains(&finding.id);
        let head = groups.iter_mut().find_map(|(own, head)| {
            let reason =
                if head.id == finding.id { Some(Merge::SameId) } else { evidence.merge(*own, at).filter(|_| may_fold) };
            Some((head, reason?))
        });
        match head {
            Some((head, reason)) => {
                tracing::debug!(finding = finding.id, into = head.id, ?reason, "merged");
                head.take_in(finding.clone());
            }
            None => groups.push((at, finding.clone())),
        }
    }
    groups.into_iter().map(|(_, finding)| finding).collect()
}

/// Why two findings are one.
#[derive(Debug)]
enum Merge {
    SameId,
    SpellingsOfOneOption,
    SameOptionIgnored,
    SameMessage,
    SameEdit,
    SameMistake,
    BroadCause,
    ExtraNeedsAddNothing,
}

impl Evidence<'_> {
    /// The share of wrong results among the cases that meet a finding's needs and no further finding's.
    fn rate(&self, at: usize) -> f64 {
        let is_implied = |other: &usize| self.findings[*other].cause.needs.is_subset(&self.findings[at].cause.needs);
        let own = self.witnesses.iter().filter(|case| case.meets.contains(&at) && case.meets.iter().all(is_implied));
        let (all, wrong) = own.fold((0.0, 0.0), |(all, wrong), case| (all + 1.0, wrong + f64::from(case.is_wrong)));
        wrong / (all + PRIOR_CASES)
    }

    fn merge(&self, simple_at: usize, narrow_at: usize) -> Option<Merge> {
        let (head, other) = (&self.findings[simple_at], &self.findings[narrow_at]);
        let (simple, narrow) = (&head.cause, &other.cause);
        let is_within = simple.needs.is_subset(&narrow.needs) && marks_needed(head).is_within(marks_needed(other));
        let is_beyond_waiver = self.waivers.has_pinned(simple)
            && self
                .waivers
                .uncovered(Some(simple), &|need| narrow.needs.contains(need), &other.case, &other.diffs)
                .is_some();
        let is_flaky = [simple, narrow].iter().any(|cause| cause.sign.is(General::Flaky));
        if is_beyond_waiver || is_flaky || (narrow.variant.is_some() && simple.variant.is_none()) {
            return None;
        }
        if simple.kind == Kind::MissingOption {
            return (narrow.kind == simple.kind && narrow.needs == simple.needs).then_some(Merge::SpellingsOfOneOption);
        }
        if simple.kind.is_result() && head.ignores.is_some() && head.ignores == other.ignores {
            return Some(Merge::SameOptionIgnored);
        }
        if !head.edits.is_empty() && head.edits == other.edits {
            return Some(Merge::SameEdit);
        }
        if !simple.kind.is_result() || !narrow.kind.is_result() {
            return (simple.kind == narrow.kind && is_within && say_the_same(head, other))
                .then_some(Merge::SameMessage);
        }
        if head.shows_another_edit_than(other) {
            return None;
        }
        let same_sign = simple.sign == narrow.sign;
        let are_related = simple.needs.is_subset(&narrow.needs)
            || !head.case.last_step().is_command()
            || !simple.needs.is_disjoint(&narrow.needs);
        if same_sign && are_related && first_edit(head).is_some() && first_edit(head) == first_edit(other) {
            return Some(Merge::SameEdit);
        }
        if !is_within {
            return None;
        }
        if same_sign && !simple.sign.is_vague() && first_mistake(head) == first_mistake(other) {
            return Some(Merge::SameMistake);
        }
        // A case that agrees though it meets the simple cause's needs shows that the further needs matter.
        let is_general = simple.needs.is_empty() && marks_needed(head).is_empty();
        if is_general
            && (other.boundary.is_some() || !head.edits.is_empty())
            && (!narrow.needs.is_empty() || narrow.detail.is_some())
        {
            return None;
        }
        let [base, raised] = [simple_at, narrow_at].map(|at| self.rate(at));
        let signs_fit = same_sign || narrow.sign.is_vague() || (simple.sign.is_vague() && !simple.needs.is_empty());
        let has_own_keyword = narrow.needs.difference(&simple.needs).any(|need| matches!(need, Feature::Keyword(_)));
        let adds_nothing = simple.needs == narrow.needs || (raised < LIFT * base && !has_own_keyword);
        (base > BROAD)
            .then_some(Merge::BroadCause)
            .or((signs_fit && adds_nothing).then_some(Merge::ExtraNeedsAddNothing))
    }
}

/// A word of a message that a case happens to hold is missing from its sign.
fn say_the_same(one: &Finding, other: &Finding) -> bool {
    let echoes = [one, other].map(|finding| Echoes::of(&finding.case));
    let is_echo = |word: &str| echoes.iter().any(|echoes| echoes.contains(word.as_bytes()));
    let [Some(words), Some(others)] = [one, other].map(|finding| own_words(&finding.cause.sign, is_echo)) else {
        return one.cause.sign == other.cause.sign;
    };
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
fn first_mistake(finding: &Finding) -> Option<[Option<u8>; 2]> {
    let diff = finding.diffs.first()?;
    let common = diff.original.iter().zip(diff.rebuilt.iter()).take_while(|(a, b)| a == b).count();
    Some([&diff.original, &diff.rebuilt].map(|text| text.get(common).copied().filter(|byte| b" \n".contains(byte))))
}
