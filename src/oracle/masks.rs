//! Matches output against an expectation in which some parts may vary.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;

use crate::model::{Expectation, Mask, Rule, Span, Stream};

pub const VARIES: &str = "‹varies›";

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

pub fn fits(expected: &[u8], rule: Option<&Rule>, actual: &[u8]) -> bool {
    expected == actual
        || match rule {
            None => false,
            Some(Rule::Anything) => true,
            Some(Rule::AnyLineOrder) => sorted_lines(expected) == sorted_lines(actual),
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
        let shifted = |span: &Span| Span { start: span.start.max(from) - from, end: span.end.min(to) - from, ..*span };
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
        let mut searched = 0;
        for start in starts {
            let line = actual[start..].find_byte(b'\n').filter(|_| !span.multiline);
            let reach = line.map_or(actual.len(), |length| start + length);
            let places = (start.max(searched)..=reach).filter(|place| actual[*place..].starts_with(literal));
            ends.extend(places.map(|place| place + literal.len()));
            searched = reach + 1;
        }
        if is_last || ends.is_empty() {
            return ends.last() == Some(&actual.len());
        }
        starts = ends;
    }
    false
}

/// Sorts the spans and joins those that touch.
pub fn join(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.start);
    let mut joined: Vec<Span> = Vec::new();
    for span in spans {
        match joined.last_mut() {
            Some(last) if span.start <= last.end => {
                last.end = last.end.max(span.end);
                last.multiline |= span.multiline;
            }
            _ => joined.push(span),
        }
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
        Some(Rule::Spans(spans)) => blank_out(expected, spans, actual),
        _ => [expected.to_vec(), actual.to_vec()],
    }
}

fn blank_out(expected: &[u8], spans: &[Span], actual: &[u8]) -> [Vec<u8>; 2] {
    let mut hidden = Vec::new();
    let changes = super::noise::changes(expected, actual);
    // Where a place in the expected text lies in the actual one; inside a change, its near or far end.
    let locate = |place: usize, far: bool| {
        let before = changes.iter().take_while(|(old, _)| old.start < place || (far && old.start == place)).last();
        before.map_or(place, |(old, new)| match place.checked_sub(old.end) {
            Some(past) => new.end + past,
            None if far => new.end,
            None => new.start,
        })
    };
    for span in spans {
        let spills = changes.iter().any(|(old, _)| {
            old.start < span.end && span.start < old.end && (old.start < span.start || span.end < old.end)
        });
        if !spills {
            hidden.push(Span { start: locate(span.start, false), end: locate(span.end, true), multiline: false });
        }
    }
    [(expected, spans), (actual, &join(hidden))].map(|(text, spans)| {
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
    use super::*;
    use crate::model::Outcome;
    use crate::oracle::fakes::prints;

    #[test]
    fn shuffled_lines_are_still_checked_when_a_part_of_one_varies() {
        let text = b"pear\ntook 5ms\nfig\n";
        let mut expected = Expectation::exactly(Outcome { steps: vec![prints(&text[..])] });
        expected.masks.push(Mask { step: 0, stream: Stream::Stdout, rule: Rule::AnyLineOrder });
        let reading = Span { start: 10, end: 13, multiline: false };
        add_spans(&mut expected, |_, stream, _| Vec::from_iter((stream == Stream::Stdout).then_some(reading)));
        let accepts = |actual: &str| fits(text, expected.rule(0, Stream::Stdout), actual.as_bytes());
        assert!(accepts("fig\npear\ntook 17ms\n"));
        assert!(!["fig\ntook 5ms\n", "fig\nplum\ntook 5ms\n", "fig\npear\ngot 5ms\n"].into_iter().any(accepts));
    }
}
