//! Screens are compared row by row: what varies is masked where it stands.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use model::text::pattern;
use model::{Channel, Expectation, Mask, Outcome, Picture, Rule, Shape, Span, StepOutcome, Stream, Terminal};

use super::masks::{add_spans, blank_out, fits, join};
use super::noise::rule_for;

/// A row in which more fields vary is a line of live data, whose other fields will vary too.
const MOST_FIELDS: usize = 2;
/// A row with a number, or a blank one.
const FIGURES: &str = "(?:.*[0-9].*)?";

/// The range of each line, without its end.
pub(super) fn rows(screen: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    screen.find_iter("\n").map(move |end| std::mem::replace(&mut start, end + 1)..end)
}

pub(super) fn are_aligned(texts: &[&[u8]]) -> bool {
    texts.iter().all(|text| Picture::split(text).is_some() && rows(text).count() == rows(texts[0]).count())
}

fn varying_in_row(texts: &[&[u8]]) -> Vec<Span> {
    let whole = || vec![Span::anything(0..texts[0].len())];
    match rule_for(texts) {
        None => Vec::new(),
        Some(Rule::Spans(spans)) => {
            let gaps = spans.windows(2).filter(|pair| texts[0][pair[0].end..pair[1].start].contains(&b' '));
            if gaps.count() < MOST_FIELDS { spans } else { whole() }
        }
        Some(_) => whole(),
    }
}

/// The masks of those screens of a step that have the same rows in all of its runs. A spinner may be the same by
/// chance, so a row that varies on one screen is masked on each that has it.
pub fn masks(step: usize, runs: &[&StepOutcome]) -> Vec<(Stream, Option<Mask>)> {
    let streams = runs[0].streams().filter(|stream| stream.channel() == Channel::Stdout);
    let texts_of = |stream| Vec::from_iter(runs.iter().map(|run| run.shown(stream)));
    let screens = Vec::from_iter(streams.map(|stream| (stream, texts_of(stream))).filter(|(_, all)| are_aligned(all)));
    let mut by_row: HashMap<(usize, &[u8]), Vec<&[u8]>> = HashMap::new();
    for (_, texts) in &screens {
        for other in texts.iter().filter(|other| **other != texts[0]) {
            for (at, (own, other)) in texts[0].lines().zip(other.lines()).enumerate().filter(|(_, (a, b))| a != b) {
                let seen = by_row.entry((at, own)).or_insert_with(|| vec![own]);
                seen.extend((!seen.contains(&other)).then_some(other));
            }
        }
    }
    let varying: HashMap<_, _> = by_row.into_iter().map(|(row, texts)| (row, varying_in_row(&texts))).collect();
    let rule_of = |screen: &[u8]| {
        let (mut spans, mut is_checked) = (Vec::new(), false);
        for (at, row) in rows(screen).enumerate() {
            let own = varying.get(&(at, &screen[row.clone()])).map_or(&[][..], Vec::as_slice);
            is_checked |=
                row.end + 1 < screen.len() && own.iter().map(|span| span.range().len()).sum::<usize>() < row.len();
            let placed = |span: &Span| Span {
                start: row.start + span.start,
                end: row.start + span.end,
                multiline: false,
                ..span.clone()
            };
            spans.extend(own.iter().map(placed));
        }
        (!spans.is_empty()).then(|| if is_checked { Rule::Spans(join(spans)) } else { Rule::Anything })
    };
    screens
        .iter()
        .map(|(stream, texts)| (*stream, rule_of(texts[0]).map(|rule| Mask { step, stream: *stream, rule })))
        .collect()
}

/// The rows of a first screen of the usual height on which numbers vary. Nothing if there is no such screen, or if it
/// differs only on the rebuild.
pub fn varying_figures(samples: &[Outcome], actual: &Outcome) -> Option<Vec<usize>> {
    let first = samples[0].last().screen(0);
    Picture::of(first).filter(|picture| picture.rows.len() == usize::from(Terminal::default().rows))?;
    let varies = |(at, row): &(usize, &[u8])| {
        let mut others = samples.iter().filter_map(|sample| sample.last().screen(0).lines().nth(*at));
        others.any(|other| other != *row && has_number(other) && has_number(row))
    };
    let rows = Vec::from_iter(first.lines().enumerate().filter(varies).map(|(at, _)| at));
    (!rows.is_empty() || first == actual.last().screen(0)).then_some(rows)
}

fn has_number(row: &[u8]) -> bool {
    !row.starts_with(Picture::STATE.as_bytes())
        && pattern!(r"(^|[^\pL\d])\d").is_match(&Picture::plain(&row.to_str_lossy()))
}

/// A few runs never show all the ways in which such a program's figures vary, and some are of its own process.
/// A list of them may be longer too.
pub fn mask_figures(expected: &mut Expectation) {
    add_spans(expected, |_, stream, text| {
        let is_screen = stream.channel() == Channel::Stdout && Picture::split(text).is_some();
        rows(text)
            .filter(|row| is_screen && (row.is_empty() || has_number(&text[row.clone()])))
            .map(|row| Span::matching(row, FIGURES.into()))
            .collect()
    });
}

/// Whether a monitor's screens may differ only in what they say of its own process and its worker, on which no two
/// sides agree. Their names may have been scrolled out of view, or cut off by a small window.
pub fn may_show_own_process([original, rebuilt]: [&[u8]; 2], name: &str) -> bool {
    let names_one = |row: &[u8]| [name, "equivfuzz"].iter().any(|word| row.contains_str(word));
    let is_named =
        original.lines().zip(rebuilt.lines()).any(|(one, other)| one != other && (names_one(one) || names_one(other)));
    let is_small =
        Picture::of(original).is_some_and(|picture| picture.rows.len() < usize::from(Terminal::default().rows));
    let is_unnamed = !names_one(original)
        && original.lines().zip(rebuilt.lines()).any(|(one, other)| one != other && has_number(one));
    let is_about_worker = [original, rebuilt]
        .iter()
        .all(|screen| screen.lines().next().is_some_and(|top| top.contains_str("equivfuzz-worker")));
    is_named || is_small || is_unnamed || is_about_worker
}

/// The same as [`blank_out`], with every row kept in its place.
pub fn without_noise(expected: &[u8], spans: &[Span], actual: &[u8]) -> Option<[Vec<u8>; 2]> {
    are_aligned(&[expected, actual]).then_some(())?;
    let mut shown = [Vec::new(), Vec::new()];
    for (row, other) in rows(expected).zip(rows(actual)) {
        let own = spans.iter().filter(|span| row.start <= span.start && span.end <= row.end);
        let own = Vec::from_iter(own.map(|span| Span {
            start: span.start - row.start,
            end: span.end - row.start,
            ..span.clone()
        }));
        let (wanted, got) = (&expected[row], &actual[other]);
        let texts = match () {
            _ if wanted.is_empty() && (got.is_empty() || !own.is_empty()) => Default::default(),
            _ if fits(wanted, Some(&Rule::Spans(own.clone())), got) => blank_out(wanted, &own, wanted),
            _ => blank_out(wanted, &own, got),
        };
        shown.iter_mut().zip(texts).for_each(|(side, text)| side.extend(text.into_iter().chain([b'\n'])));
    }
    Some(shown)
}

/// For screens whose text is the same.
pub fn shape(original: &[u8], rebuilt: &[u8]) -> Option<Shape> {
    let [one, other] = [original, rebuilt].map(Picture::of);
    let rows = |text| Picture::split(text).map_or(text, |(rows, _)| rows).trim_end().to_str_lossy();
    let part = |picture: &Option<Picture>, start| picture.as_ref()?.part(start).map(str::to_owned);
    let differs = |start| part(&one, start) != part(&other, start);
    let plain = |text| Vec::from_iter(Picture::plain(&rows(text)).lines().map(|row| row.trim_end().to_owned()));
    match () {
        _ if one.is_none() && other.is_none() => None,
        _ if rows(original) != rows(rebuilt) => (plain(original) == plain(rebuilt)).then_some(Shape::Colours),
        _ if differs(Picture::LEFT) => Some(Shape::Modes),
        _ if differs(Picture::TITLE) => Some(Shape::Title),
        _ => Some(Shape::Cursor),
    }
}

#[cfg(test)]
mod tests {
    use model::{Bytes, Exit, Screens};

    use super::super::Rules;
    use super::super::noise::expectation_of;
    use super::*;

    #[test]
    fn a_screen_whose_title_names_the_worker_is_about_the_worker() {
        let is_own = |title: &str| {
            let [one, other] = ["cwd", "15"].map(|row| format!("{title}\n{row}\n"));
            may_show_own_process([one.as_bytes(), other.as_bytes()], "top")
        };
        assert_eq!(["files of equivfuzz-worker", "help for top"].map(is_own), [true, false]);
    }

    fn session(rows: &[&str]) -> Outcome {
        let mut screens =
            Vec::from_iter(rows.iter().map(|rows| Bytes::from(format!("{rows}\n‹terminal: cursor hidden›\n"))));
        let stdout = screens.pop().unwrap();
        Outcome { steps: vec![StepOutcome { stdout, screens: Screens(screens), ..StepOutcome::ended(Exit::Running) }] }
    }

    #[test]
    fn a_spinner_is_masked_on_every_screen_and_the_rest_is_compared() {
        let runs = [["1 pear\na", "1 pear\nb", "1 pear\nc"], ["2 pear\na", "1 pear\nb", "1 pear\nc"]];
        let expected = expectation_of(&runs.map(|run| session(&run))).unwrap();
        let differs_at = |run| Rules::default().difference(&expected, &session(run)).map(|found| found.screen);
        assert_eq!(differs_at(&["3 pear\na", "2 pear\nb", "4 pear\nc"]), None);
        assert_eq!(differs_at(&["3 pear\na", "2 pear\nx", "4 pear\nc"]), Some(Some(1)));
        assert_eq!(differs_at(&["3 plum\na", "2 pear\nb", "4 pear\nc"]), Some(Some(0)));
        assert_eq!(differs_at(&["1 pear\na", "1 pear\nb"]), Some(Some(1)));
    }
}
