//! The edits that turn the original's output into the rebuild's, and what differs beyond those that are known.

use std::ops::Range;

use bstr::ByteSlice;
use model::{Bytes, Case, Channel, Edit, Edits, Feature, FileEntry, Kind, Picture, StepOutcome};

use super::difference::Difference;
use super::noise::changes;
use super::profile::feature_of;
use super::screen_edits::{self, Change};
use super::{Mismatch, Oracle};

/// Longer texts take too long to diff word by word.
const MAX_BYTES: usize = 4 << 10;
const MOST_REPEATS: usize = 16;
/// A difference of more edits than this is a rewrite, and its small edits mean nothing.
pub const FEW_EDITS: usize = 3;

/// A screen holds more, and one mistake may show on each of its rows.
const SCREEN_EDITS: usize = 12;

/// An edit, and its place in both texts.
pub(super) type Located = (Edit, [Range<usize>; 2]);

/// In order. Each place comes with the edits that may stand for it.
fn located(channel: Channel, old: &[u8], new: &[u8]) -> Vec<Vec<Located>> {
    match screen_edits::changes(old, new).filter(|_| channel == Channel::Stdout) {
        Some(places) => places.into_iter().map(Change::forms).collect(),
        None => in_text(channel, old, new).into_iter().map(|found| vec![found]).collect(),
    }
}

/// Near the start of both texts. Changes with only a space between them are one.
pub(super) fn in_text(channel: Channel, old: &[u8], new: &[u8]) -> Vec<Located> {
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
        Some((Edit { zone: None, channel, original, rebuilt }, [before, after]))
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
        let is_text = |text: &[u8]| {
            (text.len() <= MAX_BYTES && text.is_utf8() && !text.contains(&0)) || Picture::split(text).is_some()
        };
        let are_texts = self.difference.diffs.iter().all(|diff| is_text(&diff.original) && is_text(&diff.rebuilt));
        are_texts.then(|| self.visible_edits()).flatten()
    }

    /// The edits that hold the program's own text, if they are few and both programs ended alike. What is wrong before
    /// any key would end every session there, so the other edits of a first screen count too, by their form.
    pub fn fixed_edits(&self, case: &Case) -> Edits {
        let [wanted, got] = self.exits();
        if let Some(changes) = self.screen_changes().filter(|_| wanted == got) {
            let is_first = self.trigger(case).is_none();
            let chosen = |change: Change| match change.literal.is_fixed(case) {
                true => vec![change.literal],
                false => change.any_cursor().into_iter().chain([change.general]).filter(|_| is_first).collect(),
            };
            let edits = Edits::from_iter(changes.into_iter().flat_map(chosen));
            return if edits.len() <= if is_first { SCREEN_EDITS } else { FEW_EDITS } { edits } else { Edits::new() };
        }
        let mut edits = self.edits().filter(|edits| edits.len() <= FEW_EDITS && wanted == got).unwrap_or_default();
        edits.retain(|edit| edit.is_fixed(case));
        edits
    }

    fn screen_changes(&self) -> Option<Vec<Change>> {
        self.difference.diff(Channel::Stdout).and_then(|diff| screen_edits::changes(&diff.original, &diff.rebuilt))
    }

    /// The last event before the screens differ.
    pub fn trigger(&self, case: &Case) -> Option<Feature> {
        let Difference { step, screen, .. } = self.difference;
        let events = &case.steps[step].terminal().filter(|_| self.difference.diff(Channel::Stdout).is_some())?.events;
        events[..screen.unwrap_or(self.steps()[0].screens.0.len()).min(events.len())].last().map(feature_of)
    }

    /// The edits past which a session can go on: all of a first screen, and other wording. After any other difference
    /// the two programs are in different states.
    pub fn standing_edits(&self, case: &Case) -> Edits {
        let changes = self.screen_changes().filter(|_| self.difference.screen.is_some()).unwrap_or_default();
        match self.trigger(case) {
            None => changes.into_iter().map(|change| change.general).collect(),
            Some(_) if changes.len() <= FEW_EDITS && changes.iter().all(|change| change.literal.is_fixed(case)) => {
                changes.into_iter().map(|change| change.literal).collect()
            }
            Some(_) => Edits::new(),
        }
    }

    /// A banner is wrong before binary or long output too.
    fn visible_edits(&self) -> Option<Edits> {
        (self.symptom.kind.is_result() || matches!(self.symptom.kind, Kind::Wording | Kind::ExitCode)).then_some(())?;
        let each = self.difference.diffs.iter().flat_map(|diff| located(diff.channel, &diff.original, &diff.rebuilt));
        Some(each.flatten().map(|(edit, _)| edit).collect())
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
        let (written, step) = (&mismatch.actual, mismatch.difference.step);
        let (wanted, mut actual) = (&mismatch.expected.outcome.steps[step], written.clone());
        mend(wanted, &mut actual.steps[step], known);
        actual.steps.truncate(step + 1);
        let beyond = self.compare(case, &mismatch.expected, &actual).mismatch().map(|beyond| {
            let Mismatch { difference, as_written, .. } = &*mismatch;
            let mut as_written = if as_written.is_empty() { &difference.diffs } else { as_written }.clone();
            if beyond.difference.screen != difference.screen {
                as_written.clone_from(&beyond.difference.diffs);
                for diff in as_written.iter_mut().filter(|diff| diff.channel == Channel::Stdout) {
                    let shown =
                        [wanted, &written.steps[step]].map(|one| one.after(beyond.difference.screen).stdout.clone());
                    [diff.original, diff.rebuilt] = shown;
                }
            }
            Box::new(Mismatch { as_written, ..*beyond })
        });
        (beyond, shown)
    }
}

fn mend(wanted: &StepOutcome, got: &mut StepOutcome, known: &Edits) {
    let mended = |channel: Channel, old: &[u8], new: &[u8]| {
        let mut text = new.to_vec();
        let places = if old == new { Vec::new() } else { located(channel, old, new) };
        let is_known = |(edit, _): &Located| known.contains(edit);
        for (_, [before, after]) in places.into_iter().rev().filter_map(|forms| forms.into_iter().find(is_known)) {
            text.splice(after, old[before].iter().copied());
        }
        Bytes(text)
    };
    got.stdout = mended(Channel::Stdout, &wanted.stdout, &got.stdout);
    for (wanted, got) in wanted.screens.0.iter().zip(&mut got.screens.0) {
        *got = mended(Channel::Stdout, wanted, got);
    }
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
