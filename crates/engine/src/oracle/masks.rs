//! Matches output against an expectation in which some parts may vary.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use model::{Expectation, Mask, Rule, Span, Stream};

pub const VARIES: &str = "‹varies›";
/// What matches a pattern is at most this much longer than what was recorded.
const MAX_GROWTH: usize = 256;

pub fn sorted_lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines: Vec<_> = text.split(|byte| matches!(byte, b'\n' | 0)).collect();
    lines.sort_unstable();
    lines
}

/// Commas go too, since the last item of a list lacks one.
pub fn sorted_words(text: &[u8]) -> Vec<&[u8]> {
    let separates = |byte: &u8| byte.is_ascii_whitespace() || b"\0,{}[]()".contains(byte);
    let mut words: Vec<_> = text.split(separates).filter(|word| !word.is_empty()).collect();
    words.sort_unstable();
    words
}

fn sorted_items(text: &[u8]) -> Vec<&[u8]> {
    let items = text.split(|byte| b"\n\0,{}[]()".contains(byte)).map(<[u8]>::trim_ascii);
    let mut items: Vec<_> = items.filter(|item| !item.is_empty()).collect();
    items.sort_unstable();
    items
}

/// Another order of items leaves as many commas and brackets.
pub fn has_same_items(one: &[u8], other: &[u8]) -> bool {
    let marks = |text: &[u8]| b",{}[]()".map(|mark| text.iter().filter(|byte| **byte == mark).count());
    sorted_items(one) == sorted_items(other) && marks(one) == marks(other)
}

pub fn fits(expected: &[u8], rule: Option<&Rule>, actual: &[u8]) -> bool {
    expected == actual
        || match rule {
            None => false,
            Some(Rule::Anything) => true,
            Some(Rule::AnyLineOrder) => sorted_lines(expected) == sorted_lines(actual),
            Some(Rule::AnyItemOrder) => has_same_items(expected, actual),
            Some(Rule::AnyWordOrder) => sorted_words(expected) == sorted_words(actual),
            Some(Rule::Spans(spans)) => fits_around(expected, spans, actual),
            Some(Rule::ShuffledSpans(spans)) => fits_shuffled(expected, spans, actual),
        }
}

/// Each expected line takes an actual one that fits it. Those with the least that varies choose first.
fn fits_shuffled(expected: &[u8], spans: &[Span], actual: &[u8]) -> bool {
    let mut start = 0;
    let with_spans = |line: &'_ [u8]| {
        let (from, to) = (start, start + line.len());
        start = to + 1;
        let own = spans[spans.partition_point(|span| span.end < from)..].iter().take_while(|span| span.start <= to);
        let shifted =
            |span: &Span| Span { start: span.start.max(from) - from, end: span.end.min(to) - from, ..span.clone() };
        (from..to, own.map(shifted).collect::<Vec<_>>())
    };
    let mut lines: Vec<_> = expected.split(|byte| matches!(byte, b'\n' | 0)).map(with_spans).collect();
    let fixed_bytes = |(line, spans): &(Range<usize>, Vec<Span>)| {
        line.len() - spans.iter().map(|span| span.end - span.start).sum::<usize>()
    };
    lines.sort_by_key(|line| (!line.1.is_empty(), Reverse(fixed_bytes(line))));
    // Sorted, so that a long output takes no search through all its lines for each of them.
    let mut left: BTreeMap<&[u8], usize> = BTreeMap::new();
    sorted_lines(actual).into_iter().for_each(|line| *left.entry(line).or_default() += 1);
    let takes_one = |(line, spans): (Range<usize>, Vec<Span>)| {
        let line = &expected[line];
        let start = &line[..spans.first().map_or(line.len(), |span| span.start)];
        let mut alike = left.range(start..).map(|(other, _)| *other).take_while(|other| other.starts_with(start));
        let Some(found) = alike.find(|other| fits_around(line, &spans, other)) else { return false };
        left.entry(found).and_modify(|count| *count -= 1);
        if left[found] == 0 {
            left.remove(found);
        }
        true
    };
    lines.into_iter().all(takes_one) && left.is_empty()
}

fn fits_around(expected: &[u8], spans: &[Span], actual: &[u8]) -> bool {
    let Some(first) = spans.first() else { return expected == actual };
    if !actual.starts_with(&expected[..first.start]) {
        return false;
    }
    // Every place, in order, at which the next varying part may begin.
    let mut starts = vec![first.start];
    for (at, span) in spans.iter().enumerate() {
        let is_last = at + 1 == spans.len();
        let literal = &expected[span.end..spans.get(at + 1).map_or(expected.len(), |next| next.start)];
        let mut ends = Vec::new();
        let (mut searched, admits) = (0, span.admits());
        for start in starts {
            let line = actual[start..].find_byte(b'\n').filter(|_| !span.multiline);
            let reach = line.map_or(actual.len(), |length| start + length);
            let places = match span.pattern {
                Some(_) => start..=reach.min(start + span.range().len() + MAX_GROWTH),
                None => start.max(searched)..=reach,
            };
            let places = places.filter(|place| actual[*place..].starts_with(literal) && admits(&actual[start..*place]));
            ends.extend(places.map(|place| place + literal.len()));
            searched = reach + 1;
        }
        ends.sort_unstable();
        ends.dedup();
        if is_last || ends.is_empty() {
            return ends.last() == Some(&actual.len());
        }
        starts = ends;
    }
    false
}

/// Sorts the spans and joins those that overlap. One that holds another keeps its pattern.
pub fn join(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| (span.start, Reverse(span.end)));
    let mut joined: Vec<Span> = Vec::new();
    for span in spans {
        let are_apart = |last: &Span| match last.pattern.is_some() && span.pattern.is_some() {
            true => last.end <= span.start,
            false => last.end < span.start,
        };
        let Some(last) = joined.last_mut().filter(|last| !are_apart(last)) else {
            joined.push(span);
            continue;
        };
        last.pattern = match (last.pattern.take(), &span.pattern) {
            (Some(own), Some(other)) if last.range() == span.range() && own != *other => {
                Some(format!("(?:{own}|{other})"))
            }
            (own, Some(_)) if span.end <= last.end => own,
            _ => None,
        };
        last.end = last.end.max(span.end);
        last.multiline |= span.multiline;
    }
    joined
}

/// Lets whatever `find` finds in each stream of each step vary as well.
pub fn add_spans(expected: &mut Expectation, find: impl Fn(usize, Stream, &[u8]) -> Vec<Span>) {
    for (step, outcome) in expected.outcome.steps.iter().enumerate() {
        for stream in outcome.streams() {
            let spans = join(find(step, stream, &outcome.stream(stream)));
            let mask = expected.masks.iter_mut().find(|mask| mask.step == step && mask.stream == stream);
            match mask.map(|mask| &mut mask.rule) {
                _ if spans.is_empty() => {}
                None => expected.masks.push(Mask { step, stream, rule: Rule::Spans(spans) }),
                Some(Rule::Spans(known) | Rule::ShuffledSpans(known)) => *known = join([known.clone(), spans].concat()),
                Some(rule @ Rule::AnyLineOrder) => *rule = Rule::ShuffledSpans(spans),
                // The case then counts as not judged.
                Some(rule) => *rule = Rule::Anything,
            }
        }
    }
}

/// Both texts with the noise taken out, so that a diff shows only what counts.
pub fn without_noise(expected: &[u8], rule: Option<&Rule>, actual: &[u8]) -> [Vec<u8>; 2] {
    match rule {
        Some(Rule::AnyLineOrder | Rule::ShuffledSpans(_)) => [expected, actual].map(|text| {
            sorted_lines(text)
                .into_iter()
                .filter(|line| !line.is_empty())
                .flat_map(|line| [line, b"\n"])
                .collect::<Vec<_>>()
                .concat()
        }),
        Some(Rule::Spans(spans)) => {
            super::screens::without_noise(expected, spans, actual).unwrap_or_else(|| blank_out(expected, spans, actual))
        }
        _ => [expected.to_vec(), actual.to_vec()],
    }
}

/// The places in which one text differs from another.
pub struct Alignment(Vec<(Range<usize>, Range<usize>)>);

impl Alignment {
    pub fn of(old: &[u8], new: &[u8]) -> Self {
        Alignment(super::noise::changes(old, new))
    }

    /// Leaves out of each change the bytes that both texts have at its ends, where those lie outside the spans.
    fn trimmed_to(mut self, spans: &[Span], old: &[u8], new: &[u8]) -> Self {
        let is_masked =
            |at: usize| spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|span| span.start <= at);
        for (before, after) in &mut self.0 {
            let is_spare = |one: usize, other: usize| old[one] == new[other] && !is_masked(one);
            let lead = before.clone().zip(after.clone()).take_while(|(one, other)| is_spare(*one, *other)).count();
            (before.start, after.start) = (before.start + lead, after.start + lead);
            let ends = before.clone().rev().zip(after.clone().rev());
            let tail = ends.take_while(|(one, other)| is_spare(*one, *other)).count();
            (before.end, after.end) = (before.end - tail, after.end - tail);
        }
        self
    }

    /// The changes within a range of the old text, or across its ends.
    fn within(&self, range: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let later = self.0[self.0.partition_point(|(old, _)| old.end <= range.start)..].iter();
        later.map(|(old, _)| old).take_while(|old| old.start < range.end)
    }

    pub fn has_changed(&self, range: &Range<usize>) -> bool {
        self.within(range).next().is_some()
    }

    /// Where a range of the old text lies in the new one, with the whole of each change that it touches.
    pub fn locate(&self, range: &Range<usize>) -> Range<usize> {
        let place = |place: usize, far: bool| {
            let before = &self.0[..self
                .0
                .partition_point(|(old, _)| old.start < place || (far && old.start == place && old.is_empty()))];
            before.last().map_or(place, |(old, new)| match place.checked_sub(old.end) {
                Some(past) => new.end + past,
                None if far => new.end,
                None => new.start,
            })
        };
        place(range.start, false)..place(range.end, true)
    }
}

/// What has lost its shape is shown on both sides.
pub(super) fn blank_out(expected: &[u8], spans: &[Span], actual: &[u8]) -> [Vec<u8>; 2] {
    let alignment = Alignment::of(expected, actual).trimmed_to(spans, expected, actual);
    let mut hidden = [Vec::new(), Vec::new()];
    for span in spans {
        let (own, other) = (span.range(), alignment.locate(&span.range()));
        let spills = alignment.within(&own).any(|old| old.start < own.start || own.end < old.end);
        let is_fit = !spills && actual.get(other.clone()).is_some_and(span.admits());
        hidden[0].extend((is_fit || spills).then(|| Span::anything(own)));
        hidden[1].extend(is_fit.then(|| Span::anything(other)));
    }
    let [in_expected, in_actual] = hidden.map(join);
    [(expected, in_expected), (actual, in_actual)].map(|(text, spans)| {
        let mut shown = Vec::new();
        let mut from = 0;
        for span in spans {
            shown.extend([text.get(from..span.start).unwrap_or_default(), VARIES.as_bytes()].concat());
            from = span.end;
        }
        [&shown, text.get(from..).unwrap_or_default()].concat()
    })
}

#[cfg(test)]
mod tests {
    use model::Outcome;

    use super::*;
    use crate::oracle::fakes::prints;

    #[test]
    fn shuffled_lines_are_still_checked_when_a_part_of_one_varies() {
        let text = b"pear\ntook 5ms\nfig\n";
        let mut expected = Expectation::exactly(Outcome { steps: vec![prints(&text[..])] });
        expected.masks.push(Mask { step: 0, stream: Stream::Stdout, rule: Rule::AnyLineOrder });
        let reading = Span::anything(10..13);
        add_spans(&mut expected, |_, stream, _| Vec::from_iter((stream == Stream::Stdout).then(|| reading.clone())));
        let accepts = |actual: &str| fits(text, expected.rule(0, Stream::Stdout), actual.as_bytes());
        assert!(accepts("fig\npear\ntook 17ms\n"));
        assert!(!["fig\ntook 5ms\n", "fig\nplum\ntook 5ms\n", "fig\npear\ngot 5ms\n"].into_iter().any(accepts));
    }
}
