//! Keeps an accepted or ignored finding from covering another bug.
//!
//! A wrong result that needs nothing has the same cause, and so the same id, whatever is wrong. Such a
//! finding is therefore waived only for the lines that were wrong in it, known by their fixed words.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use similar::DiffTag;

use crate::model::text::clip;
use crate::model::words::tokens;
use crate::model::{Case, Cause, Channel, Diff, Finding, edits};

/// A longer word is a hash or an encoding.
const MAX_WORD_BYTES: usize = 14;
const MAX_LINES: usize = 400;
const MAX_LINE_LETTERS: usize = 400;
const MAX_VARIANT_WORDS: usize = 4;

#[derive(Clone, Default)]
pub struct Waivers {
    /// The ids that the user has accepted.
    accepted: BTreeSet<String>,
    /// Those that ignore rules name.
    ignored: BTreeSet<String>,
    /// The ids of the waived findings that need nothing, each with its wrong lines.
    waived: Vec<(String, Vec<WrongLine>)>,
}

/// A line that differs, from the original's side where that has one.
#[derive(Clone)]
struct WrongLine {
    text: String,
    /// Its words that cannot have come from the case.
    fixed: Vec<String>,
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

    /// Takes what [`lines_to_waive`] gave as the bug that an id waives.
    pub fn pin_lines(&mut self, id: &str, lines: &[String], words: &[String]) {
        let line = |text: &String| {
            let own = tokens(text.as_bytes()).filter_map(|token| words.iter().find(|word| word.as_bytes() == token));
            WrongLine { text: text.clone(), fixed: own.cloned().collect() }
        };
        self.waived.push((id.to_lowercase(), lines.iter().map(line).collect()));
    }

    /// Takes a finding's lines as the bug that its id waives, unless that is known.
    pub fn pin(&mut self, finding: &Finding, is_ignored: bool) {
        let cause = &finding.cause;
        if is_general(cause) && (is_ignored || self.accepts(&finding.id)) && !self.has_pinned(cause) {
            self.waived.push((cause.id(), wrong_lines(&finding.case, &finding.diffs)));
        }
    }

    pub fn has_pinned(&self, cause: &Cause) -> bool {
        let id = (!self.waived.is_empty() && is_general(cause)).then(|| cause.id());
        self.waived.iter().any(|(own, _)| Some(own) == id.as_ref())
    }

    /// The fixed words of the first wrong line that no waiver covers, if there is any waiver.
    pub fn uncovered(&self, case: &Case, diffs: &[Diff]) -> Option<String> {
        self.waived.first()?;
        let is_covered = |line: &WrongLine| self.waived.iter().flat_map(|(_, lines)| lines).any(|own| own.covers(line));
        let line = wrong_lines(case, diffs).into_iter().find(|line| !is_covered(line))?;
        Some(line.fixed[..line.fixed.len().min(MAX_VARIANT_WORDS)].join(" "))
    }

    /// Makes a cause that would have a waived id a variant, if the difference goes beyond the waiver.
    /// An id that was waived before causes had details covers the cause with any detail.
    pub fn distinguish(&self, cause: Cause, case: &Case, diffs: &[Diff]) -> Cause {
        let with_variant = |cause: &Cause| {
            let plain = Cause { variant: None, ..cause.clone() };
            let variant = self.has_pinned(&plain).then(|| self.uncovered(case, diffs)).flatten();
            Cause { variant: variant.or(cause.variant.clone()), ..plain }
        };
        let broad = cause.detail.as_ref().map(|_| with_variant(&Cause { detail: None, ..cause.clone() }));
        broad.filter(|cause| self.waives(&cause.id())).unwrap_or_else(|| with_variant(&cause))
    }
}

impl WrongLine {
    /// A line of data covers other lines of data, and a line of words those that have half of its words.
    fn covers(&self, other: &WrongLine) -> bool {
        let shared =
            self.fixed.iter().filter(|word| tokens(other.text.as_bytes()).any(|token| token == word.as_bytes()));
        let has_words =
            if self.fixed.is_empty() { other.fixed.is_empty() } else { shared.count() * 2 >= self.fixed.len() };
        has_words || self.text == other.text
    }
}

fn is_general(cause: &Cause) -> bool {
    cause.kind.is_result() && cause.needs.is_empty()
}

/// A finding's wrong lines and their fixed words, if its id alone would cover other bugs.
pub fn lines_to_waive(finding: &Finding) -> Option<(Vec<String>, Vec<String>)> {
    let mut lines = is_general(&finding.cause).then(|| wrong_lines(&finding.case, &finding.diffs))?;
    // One line of data stands for all.
    let mut seen = BTreeSet::new();
    lines.retain(|line| seen.insert(line.fixed.clone()));
    Some((
        lines.into_iter().map(|line| line.text).collect(),
        Vec::from_iter(BTreeSet::from_iter(seen.into_iter().flatten())),
    ))
}

fn wrong_lines(case: &Case, diffs: &[Diff]) -> Vec<WrongLine> {
    let args = case.steps.iter().flat_map(|step| &step.args).filter(|arg| !arg.starts_with(b"-"));
    let given = args.chain(case.data()).chain(case.files.iter().map(|file| &file.path));
    let letters: BTreeSet<u8> = given.flat_map(|text| text.iter()).map(u8::to_ascii_lowercase).collect();
    // A word of the case's own letters may be its data, turned round or cut.
    let is_fixed = |word: &&[u8]| {
        (2..=MAX_WORD_BYTES).contains(&word.len())
            && word[0].is_ascii_alphabetic()
            && word[1..].iter().all(u8::is_ascii_lowercase)
            && word.iter().any(|letter| !letters.contains(&letter.to_ascii_lowercase()))
    };
    let mut wrong = Vec::new();
    for diff in diffs.iter().filter(|diff| diff.channel != Channel::Stderr) {
        let [old, new] =
            [&diff.original, &diff.rebuilt].map(|text| Vec::from_iter(text.lines_with_terminator().take(MAX_LINES)));
        for edit in edits(&old, &new, None).iter().filter(|edit| edit.tag() != DiffTag::Equal) {
            let lines = if edit.tag() == DiffTag::Insert { &new[edit.new_range()] } else { &old[edit.old_range()] };
            wrong.extend(lines.iter().map(|line| WrongLine {
                text: clip(line.to_str_lossy().trim_end_matches('\n'), MAX_LINE_LETTERS),
                fixed: tokens(line).filter(is_fixed).map(|word| word.to_str_lossy().into_owned()).collect(),
            }));
        }
    }
    wrong
}
