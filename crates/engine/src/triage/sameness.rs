//! Is this the same bug? It is asked here as a case shrinks, as a new case meets a bucket, and as a suite's failures
//! are grouped. `merging.rs` asks it of whole findings.

use model::{Finding, General, Kind, Marks, Sign};

use super::buckets::Bucket;
use crate::oracle::{Profile, Symptom};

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

pub fn own_words(sign: &Sign, is_echo: impl Fn(&str) -> bool) -> Option<Vec<&str>> {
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
