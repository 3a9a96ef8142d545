//! The lines in which two outputs differ, and whether two such lines show one bug.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use model::text::{clip, pattern};
use model::words::{is_word, tokens};
use model::{Case, Channel, Diff, Exit, Finding, edits};
use similar::DiffTag;

use crate::oracle::Mismatch;

/// A longer word is a hash or an encoding.
const MAX_WORD_BYTES: usize = 14;
const MAX_CAPITALS: usize = 7;
const MAX_LINES: usize = 400;
const MAX_LINE_LETTERS: usize = 400;

/// A side that has no such line is empty. A line that only stands in another place is the same on both.
#[derive(Clone)]
pub struct WrongLine {
    pub original: String,
    pub rebuilt: String,
    /// The words of both that cannot have come from the case.
    pub fixed: BTreeSet<String>,
    /// It is laid out like a line of the case, and may be that in other letters.
    may_be_recoded: bool,
}

type Stems<'a> = BTreeSet<&'a str>;

fn words(text: &str) -> impl Iterator<Item = &str> {
    tokens(text.as_bytes()).filter(|token| is_word(token)).flat_map(str::from_utf8)
}

/// One file, two files.
fn stem(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word)
}

fn stems(text: &str) -> Stems<'_> {
    words(text).map(stem).collect()
}

impl WrongLine {
    pub fn new(original: &str, rebuilt: &str, is_fixed: impl Fn(&str) -> bool) -> Self {
        let fixed = words(original).chain(words(rebuilt)).filter(|word| is_fixed(word)).map(str::to_owned).collect();
        WrongLine { original: original.into(), rebuilt: rebuilt.into(), fixed, may_be_recoded: false }
    }

    /// From the original's side where that has one.
    pub fn wording(&self) -> impl Iterator<Item = &str> {
        words(if self.original.is_empty() { &self.rebuilt } else { &self.original })
            .filter(|word| self.fixed.contains(*word))
    }

    pub fn is_data(&self) -> bool {
        self.fixed.is_empty()
    }

    fn has_moved(&self) -> bool {
        self.original == self.rebuilt && !self.original.is_empty()
    }

    /// Whether it has no words by which another bug could be told from it.
    pub fn is_vague(&self) -> bool {
        self.is_data() || self.has_moved()
    }

    /// The words that both sides have, and those that only one has.
    fn kept_and_changed(&self) -> [Stems<'_>; 2] {
        let (old, new) = (stems(&self.original), stems(&self.rebuilt));
        [&old & &new, &old ^ &new]
    }

    fn keeps_its_digits(&self) -> bool {
        let [old, new] = [&self.original, &self.rebuilt].map(|text| text.bytes().filter(u8::is_ascii_digit));
        old.eq(new)
    }

    /// Data covers data. A line of words covers the same words with other data, and the same change of words.
    pub fn covers(&self, other: &WrongLine) -> bool {
        if self.has_moved() && other.has_moved() {
            return true;
        } else if self.is_data() {
            return other.is_data() || other.may_be_recoded;
        }
        let ([kept, changed], [other_kept, other_changed]) = (self.kept_and_changed(), other.kept_and_changed());
        // A word that is fixed in one case may pass for data in the other.
        let fixed = Stems::from_iter(self.fixed.iter().chain(&other.fixed).map(|word| stem(word)));
        let [kept, changed, other_kept, other_changed] =
            [kept, changed, other_kept, other_changed].map(|words| &words & &fixed);
        let is_rewritten = !self.original.is_empty() && !self.rebuilt.is_empty();
        changed == other_changed
            && (kept == other_kept || (!changed.is_empty() && !kept.is_disjoint(&other_kept)))
            && !(is_rewritten && self.keeps_its_digits() && !other.keeps_its_digits())
    }
}

/// All that is wrong in one case.
#[derive(Clone, Copy)]
pub struct Wrong<'a> {
    case: &'a Case,
    diffs: &'a [Diff],
    /// If they differ, and count.
    exits: Option<[Exit; 2]>,
}

impl<'a> Wrong<'a> {
    pub fn of(case: &'a Case, mismatch: &'a Mismatch) -> Self {
        let exits = mismatch.difference.channels.contains(&Channel::Exit).then(|| mismatch.exits());
        Wrong { case, diffs: &mismatch.difference.diffs, exits }
    }

    pub fn in_finding(finding: &'a Finding) -> Self {
        let exits = finding.channels.contains(&Channel::Exit).then_some(finding.exits);
        Wrong { case: &finding.case, diffs: finding.own_diffs(), exits }
    }

    /// Another status, and a message where the original has none, count as lines. Other wording does not.
    pub(super) fn lines(self) -> Vec<WrongLine> {
        let status = self.exits.map(|[wanted, got]| WrongLine::new(&wanted.to_string(), &got.to_string(), |_| true));
        let is_extra = self.diffs.iter().any(|diff| diff.channel == Channel::Stderr && diff.original.is_empty());
        let message = is_extra.then(|| WrongLine::new("", "an extra message", |_| true));
        wrong_lines(self.case, self.diffs).into_iter().chain(status).chain(message).collect()
    }
}

pub fn wrong_lines(case: &Case, diffs: &[Diff]) -> Vec<WrongLine> {
    let args = case.steps.iter().flat_map(|step| &step.args).filter(|arg| !arg.starts_with(b"-"));
    let given = Vec::from_iter(args.chain(case.data()).chain(case.files.iter().map(|file| &file.path)));
    let letters: BTreeSet<u8> = given.iter().flat_map(|text| text.iter()).map(u8::to_ascii_lowercase).collect();
    let calendar = pattern!(
        "(?i)^((mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|(jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?\
        |aug(ust)?|oct(ober)?|(sept?|nov|dec)(ember)?)$"
    );
    // A word of the case's own letters may be its data, turned round or cut.
    let is_fixed = |word: &str| {
        (2..=MAX_WORD_BYTES).contains(&word.len())
            && word.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && (word.bytes().skip(1).all(|letter| letter.is_ascii_lowercase())
                || (word.len() <= MAX_CAPITALS && word.bytes().all(|letter| letter.is_ascii_uppercase())))
            && word.bytes().any(|letter| !letters.contains(&letter.to_ascii_lowercase()))
            && !word.bytes().all(|letter| letter.is_ascii_hexdigit())
            && !calendar.is_match(word)
    };
    let layout =
        |line: &[u8]| Vec::from_iter(line.iter().map(|byte| Some(*byte).filter(|_| !byte.is_ascii_alphabetic())));
    let layouts = BTreeSet::from_iter(given.iter().flat_map(|text| text.lines().take(MAX_LINES)).map(layout));
    let text = |line: &[u8]| clip(line.to_str_lossy().trim_end_matches('\n'), MAX_LINE_LETTERS);
    let line = |[old, new]: [&[u8]; 2]| {
        let (old, new) = (text(old), text(new));
        let may_be_recoded = [&old, &new].iter().all(|side| layouts.contains(&layout(side.as_bytes())));
        let is_padded = pattern!("^[[:alnum:]+/]+=+$").is_match(&old);
        WrongLine { may_be_recoded, ..WrongLine::new(&old, &new, |word| !is_padded && is_fixed(word)) }
    };
    diffs.iter().filter(|diff| diff.channel != Channel::Stderr).flat_map(pairs).map(line).collect()
}

/// Each line that differs, beside the one that stands in its place.
fn pairs(diff: &Diff) -> Vec<[&[u8]; 2]> {
    let [old, new] =
        [&diff.original, &diff.rebuilt].map(|text| Vec::from_iter(text.lines_with_terminator().take(MAX_LINES)));
    let hunks = edits(&old, &new, None).into_iter().filter(|edit| edit.tag() != DiffTag::Equal);
    let mut hunks = Vec::from_iter(hunks.map(|edit| (old[edit.old_range()].to_vec(), new[edit.new_range()].to_vec())));
    let mut pairs = Vec::new();
    for at in 0..hunks.len() {
        for line in std::mem::take(&mut hunks[at].0) {
            match hunks.iter_mut().find_map(|(_, added)| added.extract_if(.., |other| *other == line).next()) {
                Some(moved) => pairs.push([line, moved]),
                None => hunks[at].0.push(line),
            }
        }
    }
    for (mut removed, mut added) in hunks {
        // What is most unlike the other side has no partner.
        if removed.len() != added.len() {
            let is_lost = removed.len() > added.len();
            let (more, fewer) = if is_lost { (&mut removed, &added) } else { (&mut added, &removed) };
            let known = BTreeSet::from_iter(fewer.iter().flat_map(|line| tokens(line)).filter(|token| is_word(token)));
            let mut order = Vec::from_iter((0..more.len()).rev());
            order.sort_by_cached_key(|at| tokens(more[*at]).filter(|token| known.contains(token)).count());
            let lone = BTreeSet::from_iter(order.into_iter().take(more.len() - fewer.len()));
            let lone = Vec::from_iter(lone.into_iter().rev().map(|at| more.remove(at)));
            pairs.extend(lone.into_iter().rev().map(|line| if is_lost { [line, &[][..]] } else { [&[][..], line] }));
        }
        pairs.extend(removed.into_iter().zip(added).map(<[_; 2]>::from));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::fakes::case;

    /// Each is `input|original|rebuilt`.
    fn covers(accepted: &str, later: &str) -> bool {
        let [accepted, later] = [accepted, later].map(|text| {
            let [input, original, rebuilt] = Vec::from_iter(text.split('|')).try_into().unwrap();
            let (original, rebuilt, label) = (original.into(), rebuilt.into(), String::new());
            wrong_lines(
                &case(&[], input),
                &[Diff { channel: Channel::Stdout, label, original, rebuilt, parting: None }],
            )
        });
        assert!(!later.is_empty());
        later.iter().all(|line| accepted.iter().any(|own| own.covers(line)))
    }

    #[test]
    fn another_bug_is_not_covered() {
        for (accepted, later) in [
            ("|tool version 1.0|tool version 2.0", "|tool failed: 7 errors|tool failed: 0 errors"),
            ("|number of lines: 1|number of lines: 2", "|number of words: 1|number of words: 2"),
            ("|made by us|made by them", "|made by us|TODO"),
            ("|made by us|made by them", "|made by us|"),
            ("|made by us\n|made by them\n", "|made by us\n|debug output\nmade by them\n"),
            ("|made by us: 1|made by them: 1", "|made by us: 5|made by them: 6"),
            ("1|2|3", "1|2|TODO"),
            ("|min 1\nmax 2\n|max 2\nmin 1\n", "|min 1\nmax 2\n|min 0\nmax 2\n"),
        ] {
            assert!(!covers(accepted, later), "{later}");
        }
    }

    #[test]
    fn the_same_bug_on_another_input_is_covered() {
        for (accepted, later) in [
            ("|made by us\n|made by them\n", "sphinx of black quartz judge my vow|made by us\n7\n|made by them\n7\n"),
            ("|made by us|made by them", "|page 2, made by us|page 2, made by them"),
            ("x|x: 1 line|x: 0 line", "pear\nfig|pear: 2 lines|pear: 1 line"),
            ("|due Monday 1|due Monday 2", "|due Friday 5|due Friday 6"),
            ("|valid: yes|valid: no", "|valid: no|valid: yes"),
            ("a|61|00", "zz|ff fe|00 00"),
            ("a|ME======|me", "b|MI======|mi"),
            ("a|n|o", "hello you|uryyb lbh|vszzc mci"),
            ("|min 1\nmax 2\n|max 2\nmin 1\n", "|sum 1\ncount 2\n|count 2\nsum 1\n"),
        ] {
            assert!(covers(accepted, later), "{later}");
        }
    }
}
