//! Finds what varies between runs of the original, and masks only that.

use std::ops::Range;
use std::time::Duration;

use bstr::ByteSlice;
use similar::DiffTag;

use super::masks::{fits, join, sorted_lines, sorted_words};
use crate::model::words::{is_word, tokens};
use crate::model::{Exit, Expectation, Limit, Mask, Outcome, Rule, Span, Stream, edits};

/// With more varying places than this, all between the first and the last is one.
const MAX_SPANS: usize = 300;
/// Longer texts, and those whose diff takes longer, get a coarse one.
const MAX_DIFFED_BYTES: usize = 32 << 10;
const DIFF_TIME: Duration = Duration::from_millis(20);

/// Nothing if the runs do not even end alike, or vary without end. There is at least one sample.
pub fn expectation_of(samples: &[Outcome]) -> Option<Expectation> {
    let first = &samples[0];
    if !samples.iter().all(|sample| sample.ends_like(first)) {
        return None;
    }
    if samples.iter().all(|sample| sample == first) {
        return Some(Expectation::exactly(first.clone()));
    }
    if first.steps.iter().any(|step| step.exit == Exit::Limit(Limit::Output)) {
        return None;
    }
    let mut masks = Vec::new();
    for (step, outcome) in first.steps.iter().enumerate() {
        let same_files = samples.iter().all(|sample| sample.steps[step].files.len() == outcome.files.len());
        for stream in outcome.streams() {
            let texts: Vec<_> = samples.iter().map(|sample| sample.steps[step].stream(stream)).collect();
            let rule = match stream {
                Stream::Listing | Stream::Content(_) if !same_files => Some(Rule::Anything),
                _ => rule_for(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>()),
            };
            masks.extend(rule.map(|rule| Mask { step, stream, rule }));
        }
    }
    Some(Expectation { outcome: first.clone(), masks })
}

fn rule_for(texts: &[&[u8]]) -> Option<Rule> {
    let first = texts[0];
    let others: Vec<&[u8]> = texts.iter().copied().filter(|text| *text != first).collect();
    if others.is_empty() {
        return None;
    }
    if others.iter().all(|text| sorted_lines(text) == sorted_lines(first)) {
        return Some(Rule::AnyLineOrder);
    }
    if others.iter().all(|text| sorted_words(text) == sorted_words(first)) {
        return Some(Rule::AnyWordOrder);
    }
    let spans = join(others.iter().flat_map(|text| varying_spans(first, text)).collect());
    let across = Span { start: spans.first()?.start, end: spans.last()?.end, multiline: true };
    let narrow = (spans.len() <= MAX_SPANS).then_some(Rule::Spans(spans));
    let mut candidates = narrow.into_iter().chain([Rule::Spans(vec![across])]);
    Some(candidates.find(|rule| others.iter().all(|text| fits(first, Some(rule), text))).unwrap_or(Rule::Anything))
}

fn varying_spans(first: &[u8], other: &[u8]) -> Vec<Span> {
    let is_binary = first.contains(&0)
        && first.len() == other.len()
        && (std::str::from_utf8(first).is_err() || first.contains_str([0; 4]));
    let changes = if is_binary {
        (0..first.len()).filter(|at| first[*at] != other[*at]).map(|at| (at..at + 1, at..at + 1)).collect()
    } else {
        changes(first, other)
    };
    let span = |(old, new): (Range<usize>, Range<usize>)| {
        let multiline = is_binary || first[old.clone()].contains(&b'\n') || other[new].contains(&b'\n');
        let old = if is_binary { whole_number(first, old) } else { whole_field(first, old) };
        Span { start: old.start, end: old.end, multiline }
    };
    changes.into_iter().map(span).collect()
}

/// Binary headers write checksums in digits, of which the first change seldom.
fn whole_number(bytes: &[u8], range: Range<usize>) -> Range<usize> {
    let digits = bytes[..range.end].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    range.start.min(range.end - digits)..range.end
}

/// A number's padding changes with its width, and so do the other parts of `0.25` or `12:59`.
fn whole_field(text: &[u8], range: Range<usize>) -> Range<usize> {
    if !text[range.clone()].iter().any(u8::is_ascii_digit) {
        return range;
    }
    let (mut start, mut end) = (range.start, range.end);
    while start >= 2 && b".:".contains(&text[start - 1]) && text[start - 2].is_ascii_digit() {
        start -= 1 + text[..start - 1].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    }
    while end + 1 < text.len() && b".:".contains(&text[end]) && text[end + 1].is_ascii_digit() {
        end += 1 + text[end + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    }
    let padding = |run: usize| run.saturating_sub(1);
    let before = text[..start].iter().rev().take_while(|byte| **byte == b' ').count();
    let after = text[end..].iter().take_while(|byte| **byte == b' ').count();
    start - padding(before)..end + padding(after)
}

/// The byte ranges that differ, a word at a time.
pub fn changes(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let (old_tokens, new_tokens): (Vec<_>, Vec<_>) = (tokens(old).collect(), tokens(new).collect());
    let offsets = |tokens: &[&[u8]]| -> Vec<usize> {
        let ends = tokens.iter().scan(0, |end, token| {
            *end += token.len();
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    };
    let (old_at, new_at) = (offsets(&old_tokens), offsets(&new_tokens));
    let ranges =
        |old: Range<usize>, new: Range<usize>| (old_at[old.start]..old_at[old.end], new_at[new.start]..new_at[new.end]);
    // With the same layout, words pair up by position; a diff would match equal words by chance.
    let is_alike = |(a, b): (&&[u8], &&[u8])| a == b || (is_word(a) && is_word(b)) || (a[0] == b' ' && b[0] == b' ');
    if old_tokens.len() == new_tokens.len() && old_tokens.iter().zip(&new_tokens).all(is_alike) {
        let differing = (0..old_tokens.len()).filter(|at| old_tokens[*at] != new_tokens[*at]);
        return differing.map(|at| ranges(at..at + 1, at..at + 1)).collect();
    }
    let allowed = if old.len() + new.len() > MAX_DIFFED_BYTES { Duration::ZERO } else { DIFF_TIME };
    let steps = edits(&old_tokens, &new_tokens, Some(allowed));
    let changes = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
    changes.map(|step| ranges(step.old_range(), step.new_range())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn accepts(samples: &[&str], actual: &str) -> bool {
        let texts: Vec<_> = samples.iter().map(|text| text.as_bytes()).collect();
        fits(texts[0], rule_for(&texts).as_ref(), actual.as_bytes())
    }

    #[test]
    fn a_noisy_field_is_masked_and_its_neighbours_are_not() {
        let samples = ["pid 17 total 3\n", "pid 18 total 3\n"];
        assert!(accepts(&samples, "pid 4096 total 3\n"));
        assert!(!accepts(&samples, "pid 19 total 4\n"));
        assert!(!accepts(&samples, "pid 19\n total 3\n"));
    }

    #[test]
    fn shuffled_lines_may_come_in_any_order_but_not_go_missing() {
        assert!(accepts(&["a\nb\nc\n", "c\na\nb\n"], "b\nc\na\n"));
        assert!(!accepts(&["a\nb\nc\n", "c\na\nb\n"], "b\nc\n"));
    }

    #[test]
    fn the_slow_digits_of_a_duration_vary_with_the_fast_ones() {
        assert!(accepts(&["took 0.25 s", "took 0.31 s"], "took 1.02 s"));
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn masks_never_hide_a_stable_word(words in prop::collection::vec("[a-z]{1,5}", 2..9), noisy in 0..9usize, changed in 0..9usize) {
            let (noisy, changed) = (noisy % words.len(), changed % words.len());
            let line = |noise: &str, wrong: bool| {
                let mut words = words.clone();
                words[noisy] = noise.into();
                if wrong {
                    words[changed].push('X');
                }
                words.join(" ") + "\n"
            };
            let (first, second) = (line("N1", false), line("N2", false));
            prop_assert!(accepts(&[&first, &second], &line("N333", false)));
            prop_assert_eq!(accepts(&[&first, &second], &line("N3", true)), noisy == changed);
        }

        #[test]
        fn every_sample_fits_its_own_masks(samples in prop::collection::vec("[ab1 \n:]{0,12}", 1..5)) {
            let texts: Vec<&str> = samples.iter().map(String::as_str).collect();
            prop_assert!(texts.iter().all(|text| accepts(&texts, text)));
        }
    }
}
