//! The edits that turn the original's output into the rebuild's, and what differs beyond those that are known.

use std::ops::Range;

use bstr::ByteSlice;
use model::{Bytes, Case, Channel, Edit, Edits, FileEntry, Kind, StepOutcome};

use super::noise::changes;
use super::{Mismatch, Oracle};

/// Longer texts take too long to diff word by word.
const MAX_BYTES: usize = 4 << 10;
const MOST_REPEATS: usize = 16;
/// A difference of more edits than this is a rewrite, and its small edits mean nothing.
pub const FEW_EDITS: usize = 3;

/// Each edit of text with its place, near the start of both outputs. Changes with only a space between them are one.
fn located(channel: Channel, old: &[u8], new: &[u8]) -> Vec<(Edit, [Range<usize>; 2])> {
    let [old, new] = [old, new].map(|text| &text[..text.len().min(MAX_BYTES)]);
    let mut places: Vec<[Range<usize>; 2]> = Vec::new();
    for (before, after) in changes(old, new) {
        match places.last_mut() {
            Some([one, other]) if old[one.end..before.start].iter().all(|byte| *byte == b' ') => {
                (one.end, other.end) = (before.end, after.end);
            }
            _ => places.push([before, after]),
        }
    }
    let edit = |[before, after]: [Range<usize>; 2]| {
        let [original, rebuilt] = [&old[before.clone()], &new[after.clone()]].map(|text| text.trim().to_str().ok());
        let [original, rebuilt] = once([original?, rebuilt?]).map(str::to_owned);
        Some((Edit { channel, original, rebuilt }, [before, after]))
    };
    places.into_iter().filter_map(edit).collect()
}

/// A replacement that is made several times in a row is the same edit.
fn once(texts: [&str; 2]) -> [&str; 2] {
    let unit = |times: usize| {
        let units = texts.map(|text| text.get(..text.len() / times).filter(|unit| unit.repeat(times) == text));
        Some([units[0]?, units[1]?])
    };
    (2..=texts[0].len().min(texts[1].len()).min(MOST_REPEATS)).rev().find_map(unit).unwrap_or(texts)
}

impl Mismatch {
    /// Nothing unless both programs got equally far, and wrote text of a moderate length.
    pub fn edits(&self) -> Option<Edits> {
        let is_text = |text: &[u8]| text.len() <= MAX_BYTES && text.is_utf8() && !text.contains(&0);
        let are_texts = self.difference.diffs.iter().all(|diff| is_text(&diff.original) && is_text(&diff.rebuilt));
        are_texts.then(|| self.visible_edits()).flatten()
    }

    /// The edits that hold the program's own text, if they are few and both programs ended alike.
    pub fn fixed_edits(&self, case: &Case) -> Edits {
        let [wanted, got] = self.steps().map(|step| step.exit);
        let mut edits = self.edits().filter(|edits| edits.len() <= FEW_EDITS && wanted == got).unwrap_or_default();
        edits.retain(|edit| edit.is_fixed(case));
        edits
    }

    /// A banner is wrong before binary or long output too.
    fn visible_edits(&self) -> Option<Edits> {
        (self.symptom.kind.is_result() || matches!(self.symptom.kind, Kind::Wording | Kind::ExitCode)).then_some(())?;
        let each = self.difference.diffs.iter().flat_map(|diff| located(diff.channel, &diff.original, &diff.rebuilt));
        Some(each.map(|(edit, _)| edit).collect())
    }
}

impl Oracle {
    /// What would differ if the known edits were mended, and those of them that show. Later steps are not looked at.
    pub fn beyond(&self, case: &Case, mismatch: Box<Mismatch>, known: &Edits) -> (Option<Box<Mismatch>>, Edits) {
        let shown = (!known.is_empty())
            .then(|| mismatch.visible_edits())
            .flatten()
            .map(|edits| &edits & known)
            .unwrap_or_default();
        if shown.is_empty() {
            return (Some(mismatch), shown);
        }
        let (mut actual, step) = (mismatch.actual, mismatch.difference.step);
        mend(&mismatch.expected.outcome.steps[step], &mut actual.steps[step], known);
        actual.steps.truncate(step + 1);
        let as_written = if mismatch.as_written.is_empty() { mismatch.difference.diffs } else { mismatch.as_written };
        let beyond = self.compare(case, &mismatch.expected, &actual).mismatch();
        (beyond.map(|beyond| Box::new(Mismatch { as_written, ..*beyond })), shown)
    }
}

fn mend(wanted: &StepOutcome, got: &mut StepOutcome, known: &Edits) {
    let mended = |channel: Channel, old: &[u8], new: &[u8]| {
        let mut text = new.to_vec();
        for (_, [before, after]) in located(channel, old, new).into_iter().rev().filter(|(it, _)| known.contains(it)) {
            text.splice(after, old[before].iter().copied());
        }
        Bytes(text)
    };
    got.stdout = mended(Channel::Stdout, &wanted.stdout, &got.stdout);
    got.stderr = mended(Channel::Stderr, &wanted.stderr, &got.stderr);
    let [listing, other] = [wanted, &*got].map(|outcome| outcome.stream(model::Stream::Listing).into_owned());
    let as_written = |file: &FileEntry| {
        let own = got.files.iter().find(|other| other.path == file.path).unwrap_or(file);
        FileEntry { content: mended(Channel::Files, &file.content, &own.content), ..file.clone() }
    };
    if *mended(Channel::Files, &listing, &other) == listing {
        let files: Vec<FileEntry> = wanted.files.iter().map(as_written).collect();
        // Other files have other times.
        got.times =
            if files == got.files { mended(Channel::Files, &wanted.times, &got.times) } else { wanted.times.clone() };
        got.files = files;
    }
}
