//! Folds the findings of one bug into one, each for a reason that the log names.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use model::text::pattern;
use model::words::{Echoes, tokens};
use model::{Bytes, Channel, Diff, Edit, Feature, Features, Finding, General, Kind, Marks, Sign};

use super::Waivers;
use super::sameness::{marks_needed, own_words};
use super::wrong_lines::{Wrong, WrongLine, wrong_lines};
use crate::oracle::{Profile, changes};

/// A cause that spoils this share of the cases which meet its needs accounts for all of them.
const BROAD: f64 = 0.6;
/// Extra needs that make a wrong result this much likelier belong to another bug.
const LIFT: f64 = 3.0;
/// Rates from few cases are pulled towards zero, as if this many more had agreed.
const PRIOR_CASES: f64 = 2.0;
/// Two messages that share this many words in a row are one, whatever was printed before it on its line.
const TELLING_WORDS: usize = 8;
/// Two messages that share this much, around what they repeat of their cases, are one.
const TELLING_BYTES: usize = 16;
/// So many subcommands that get the same line wrong share the code that prints it.
const SUBCOMMANDS_A_HABIT: usize = 3;
/// Less white space than this is wrong in the same way by chance.
const TELLING_SPACE: isize = 4;

/// A judged case: whether its result was wrong, and the findings whose needs it meets.
struct Witness {
    is_wrong: bool,
    meets: Vec<usize>,
}

struct Evidence<'a> {
    findings: &'a [Finding],
    witnesses: Vec<Witness>,
    lines: Vec<Vec<WrongLine>>,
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
            !found.cause.kind.is_result() || found.cause.sign.is(General::BesideAnError),
            is_refused && found.ignores.is_some(),
            found.cause.needs.len(),
            is_refused,
            // What one side says names a cause better than a difference beside it does.
            found.cause.kind != Kind::Accepts,
            (found.cause.detail.is_some() && found.edits.is_empty(), has_odd_argument(found)),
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
    let lines = findings.iter().map(worded_lines).collect();
    let evidence = Evidence { findings: &findings, lines, witnesses: judged.iter().map(witness).collect(), waivers };
    let mut groups: Vec<(usize, Finding)> = Vec::new();
    for (at, finding) in findings.iter().enumerate() {
        let may_fold = !established.contains(&finding.id);
        let head = groups.iter_mut().find_map(|(own, head)| {
            let reason = if head.id == finding.id {
                Some(Merge::SameId)
            } else {
                evidence.merge(*own, at).filter(|reason| may_fold && (reason.is_sure() || !waivers.waives(&head.id)))
            };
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
    UnderAnIgnoredOption,
    SameCrash,
    /// The rebuild gives a refusal where it is not due, and not where it is.
    SameCheckTurnedRound,
    SameMessage,
    /// Both programs fail, and this one stops early for the known reason.
    RebuildStopsEarly,
    OriginalStopsEarly,
    SameUnnoticedFailure,
    SameLinesInManySubcommands,
    SameEdit,
    LikeEdit,
    SameMistake,
    BroadCause,
    ExtraNeedsAddNothing,
}

impl Merge {
    /// The others are good guesses, on which nothing may pass as accepted.
    fn is_sure(&self) -> bool {
        use Merge::*;
        !matches!(
            self,
            UnderAnIgnoredOption
                | LikeEdit
                | SameCrash
                | SameCheckTurnedRound
                | OriginalStopsEarly
                | SameUnnoticedFailure
                | SameLinesInManySubcommands
        )
    }
}

impl Evidence<'_> {
    /// The share of wrong results among the cases that meet a finding's needs and no further finding's.
    fn rate(&self, at: usize) -> f64 {
        let is_implied = |other: &usize| self.findings[*other].cause.needs.is_subset(&self.findings[at].cause.needs);
        let own = self.witnesses.iter().filter(|case| case.meets.contains(&at) && case.meets.iter().all(is_implied));
        let (all, wrong) = own.fold((0.0, 0.0), |(all, wrong), case| (all + 1.0, wrong + f64::from(case.is_wrong)));
        wrong / (all + PRIOR_CASES)
    }

    fn are_alike(&self, one: usize, other: usize) -> bool {
        self.findings[one].cause.sign == self.findings[other].cause.sign
            && cover_each_other(&self.lines[one], &self.lines[other])
    }

    fn merge(&self, simple_at: usize, narrow_at: usize) -> Option<Merge> {
        let (head, other) = (&self.findings[simple_at], &self.findings[narrow_at]);
        let (simple, narrow) = (&head.cause, &other.cause);
        let is_within = simple.needs.is_subset(&narrow.needs) && marks_needed(head).is_within(marks_needed(other));
        let is_beyond_waiver = self.waivers.has_pinned(simple)
            && self
                .waivers
                .uncovered(Some(simple), &|need| narrow.needs.contains(need), Wrong::in_finding(other))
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
        // The same text may go to stdout or to a file, and may hold a number of the case.
        if is_within && !head.edits.is_empty() && without_digits(head) == without_digits(other) {
            return Some(Merge::LikeEdit);
        }
        if stops_for(head, other) {
            return Some(if simple.kind == Kind::Rejects {
                Merge::RebuildStopsEarly
            } else {
                Merge::OriginalStopsEarly
            });
        }
        if is_under_ignored_option(head, other) {
            return Some(Merge::UnderAnIgnoredOption);
        }
        if matches!(simple.sign, Sign::Ends(_)) && simple.kind == Kind::Crash && simple.sign == narrow.sign {
            // Whether bad memory is touched depends on accidents of the data.
            let [own, theirs] = [simple, narrow].map(|cause| {
                let needs = cause.needs.iter().filter(|need| !matches!(need, Feature::Trait(_)));
                Features::from_iter(needs.map(Feature::without_value))
            });
            return is_within.then_some(Merge::SameMessage).or((own == theirs).then_some(Merge::SameCrash));
        }
        if (simple.kind, narrow.kind) == (Kind::Rejects, Kind::Accepts)
            || (simple.kind, narrow.kind) == (Kind::Accepts, Kind::Rejects)
        {
            let is_same = simple.sign == narrow.sign && named_words(head) == named_words(other);
            return is_same.then_some(Merge::SameCheckTurnedRound);
        }
        if !simple.kind.is_result() || !narrow.kind.is_result() {
            let is_alike = simple.kind == narrow.kind && is_within;
            let is_echoed =
                || simple.sign.message().is_some() && head.exits == other.exits && differ_only_in_echoes(head, other);
            return (is_alike && (say_the_same(head, other) || is_echoed()))
                .then_some(Merge::SameMessage)
                .or_else(|| (is_alike && overlook_the_same(head, other)).then_some(Merge::SameUnnoticedFailure));
        }
        if head.shows_another_edit_than(other) || !(head.edits.is_empty() || has_edit_of(head, other)) {
            return None;
        }
        // The rebuild does just what the original does without that option, so the simple bug has no part in it.
        if other.ignores.as_ref().is_some_and(|option| !simple.needs.contains(option)) {
            return None;
        }
        if verbs(head) != verbs(other) && self.are_alike(simple_at, narrow_at) {
            let alike = (0..self.findings.len()).filter(|at| self.are_alike(simple_at, *at));
            if BTreeSet::from_iter(alike.map(|at| verbs(&self.findings[at]))).len() >= SUBCOMMANDS_A_HABIT {
                return Some(Merge::SameLinesInManySubcommands);
            }
        }
        let same_sign = simple.sign == narrow.sign;
        if same_sign && space_lost(head).is_some() && space_lost(head) == space_lost(other) {
            return Some(Merge::SameEdit);
        }
        let are_related = simple.needs.is_subset(&narrow.needs)
            || !head.case.last_step().is_command()
            || !simple.needs.is_disjoint(&narrow.needs);
        if same_sign && are_related && first_edit(head).is_some() && first_edit(head) == first_edit(other) {
            return Some(Merge::SameEdit);
        }
        if !is_within {
            return None;
        }
        if layout(head).is_some() && layout(head) == layout(other) {
            return Some(Merge::SameEdit);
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

/// A finding that is known by its edits explains no output that lacks them.
fn has_edit_of(head: &Finding, other: &Finding) -> bool {
    let has = |edit: &Edit, diff: &Diff| {
        diff.original.contains_str(&edit.original) && diff.rebuilt.contains_str(&edit.rebuilt)
    };
    head.edits.iter().any(|edit| other.own_diffs().iter().any(|diff| has(edit, diff)))
}

fn without_digits(finding: &Finding) -> BTreeSet<[String; 2]> {
    let bare = |text: &String| text.replace(|letter: char| letter.is_ascii_digit(), "");
    finding.edits.iter().map(|edit| [&edit.original, &edit.rebuilt].map(bare)).collect()
}

fn verbs(finding: &Finding) -> Vec<&Feature> {
    finding.cause.needs.iter().filter(|need| matches!(need, Feature::Verb(_))).collect()
}

/// The wrong lines of a result, if each has words by which another bug could be told from it.
fn worded_lines(finding: &Finding) -> Vec<WrongLine> {
    let lines = finding.cause.kind.is_result().then(|| wrong_lines(&finding.case, finding.own_diffs()));
    lines.filter(|lines| !lines.iter().any(WrongLine::is_vague)).unwrap_or_default()
}

fn cover_each_other(one: &[WrongLine], other: &[WrongLine]) -> bool {
    let covers =
        |one: &[WrongLine], other: &[WrongLine]| other.iter().all(|line| one.iter().any(|own| own.covers(line)));
    !one.is_empty() && covers(one, other) && covers(other, one)
}

/// Findings of different subcommands may run the same untested code for different bugs, so they must look alike too.
pub(super) fn may_share_code(one: &Finding, other: &Finding) -> bool {
    let [own, theirs] = [one, other].map(verbs);
    own.is_empty()
        || theirs.is_empty()
        || own == theirs
        || cover_each_other(&worded_lines(one), &worded_lines(other))
        || (first_edit(one).is_some_and(|edit| !edit[1].is_empty()) && first_edit(one) == first_edit(other))
}

/// What the original and the rebuild wrote to stderr, where that differs.
fn messages(finding: &Finding) -> Option<[&[u8]; 2]> {
    finding.diffs.iter().find(|diff| diff.channel == Channel::Stderr).map(|diff| [&diff.original[..], &diff.rebuilt])
}

fn stops_for(head: &Finding, other: &Finding) -> bool {
    let side = match head.cause.kind {
        Kind::Accepts => 0,
        Kind::Rejects if !head.cause.sign.message().is_some_and(|words| words.starts_with("usage")) => 1,
        _ => return false,
    };
    let both_fail = other.exits.iter().all(|exit| !exit.is_success())
        && !matches!(other.cause.kind, Kind::Crash | Kind::Hang | Kind::MissingOption);
    let said = messages(other).map(|texts| texts.map(|text| Echoes::of(&other.case).template(text)));
    both_fail
        && head.cause.needs.is_empty()
        && said.is_some_and(|said| {
            said[0] != said[1] && !said[side].is_empty() && head.cause.sign.message() == Some(&said[side])
        })
}

/// Such an argument may cut a message short, where that repeats it.
fn has_odd_argument(finding: &Finding) -> bool {
    finding.case.last_step().args.iter().any(|arg| arg.find_byteset("\n'\"`").is_some())
}

/// The options and subcommands of its case, as they are written.
fn named_words(finding: &Finding) -> Vec<&Bytes> {
    let is_named = |arg: &&Bytes| (arg.len() > 1 && arg.starts_with(b"-")) || finding.covers.contains(&*arg.text());
    finding.case.last_step().args.iter().filter(is_named).collect()
}

fn is_under_ignored_option(head: &Finding, other: &Finding) -> bool {
    let Some(option) = head.ignores.as_ref().filter(|_| head.cause.kind.is_result()) else { return false };
    let is_only_need = |need: &Feature| need == option || matches!(need, Feature::Trait(_) | Feature::Verb(_));
    let uses_it = match other.cause.kind {
        Kind::Accepts | Kind::Rejects => other.ignores.is_some() && other.covers.contains(&option.to_string()),
        kind => kind.is_result() && other.cause.needs.contains(option) && !head.shows_another_edit_than(other),
    };
    uses_it && head.cause.needs.iter().all(is_only_need)
}

/// Both outputs without the words of the case, if much is left of each.
fn layout(finding: &Finding) -> Option<[Vec<&[u8]>; 2]> {
    let (diff, echoes) = (finding.own_diffs().first()?, Echoes::of(&finding.case));
    let is_own = |token: &&[u8]| !echoes.contains(token) && !matches!(*token, b"/" | b".");
    let both = [&diff.original, &diff.rebuilt].map(|text| Vec::from_iter(tokens(text).filter(is_own)));
    (both[0] != both[1] && both.iter().all(|own| own.len() >= TELLING_WORDS)).then_some(both)
}

/// How much shorter a run of white space is, if that is the first thing wrong.
fn space_lost(finding: &Finding) -> Option<isize> {
    let [wanted, got] = first_edit(finding).filter(|edit| edit.concat().trim().is_empty())?;
    Some(wanted.len() as isize - got.len() as isize).filter(|lost| lost.abs() >= TELLING_SPACE)
}

/// On each side the two messages are one, but for a part that repeats something of each case.
fn differ_only_in_echoes(one: &Finding, other: &Finding) -> bool {
    let is_echo = |finding: &Finding, part: &[u8]| {
        finding.case.last_step().args.iter().chain(finding.case.data()).any(|text| text.contains_str(part))
    };
    let is_one = |(own, theirs): (&[u8], &[u8])| {
        let start = own.iter().zip(theirs).take_while(|(a, b)| a == b).count();
        let end = own[start..].iter().rev().zip(theirs[start..].iter().rev()).take_while(|(a, b)| a == b).count();
        let parts = [own, theirs].map(|text| &text[start..text.len() - end]);
        own == theirs || (start + end >= TELLING_BYTES && is_echo(one, parts[0]) && is_echo(other, parts[1]))
    };
    messages(one).zip(messages(other)).is_some_and(|(own, theirs)| own.into_iter().zip(theirs).all(is_one))
}

/// With the same options, the rebuild misses a file that cannot be read, whatever the reason.
fn overlook_the_same(head: &Finding, other: &Finding) -> bool {
    let is_about_a_file = |finding: &Finding| {
        let reasons = pattern!(
            "No such file or directory|(Is|Not) a directory|Permission denied|levels of symbolic links|name too long"
        );
        messages(finding).is_some_and(|[said, _]| reasons.is_match(&said.to_str_lossy()))
    };
    head.cause.kind == Kind::Accepts
        && named_words(head) == named_words(other)
        && is_about_a_file(head)
        && is_about_a_file(other)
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
    let diff = finding.own_diffs().first()?;
    let (old, new) = changes(&diff.original, &diff.rebuilt).into_iter().next()?;
    Some([&diff.original[old], &diff.rebuilt[new]])
}

/// The bytes at which the outputs part, with all that is not white space made alike.
fn first_mistake(finding: &Finding) -> Option<[Option<u8>; 2]> {
    let diff = finding.own_diffs().first()?;
    let common = diff.original.iter().zip(diff.rebuilt.iter()).take_while(|(a, b)| a == b).count();
    Some([&diff.original, &diff.rebuilt].map(|text| text.get(common).copied().filter(|byte| b" \n".contains(byte))))
}
