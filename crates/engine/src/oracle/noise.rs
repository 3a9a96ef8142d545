//! Finds what varies between runs of the original, and masks only that.

use std::ops::Range;
use std::time::Duration;

use bstr::ByteSlice;
use model::text::byte_pattern;
use model::words::{is_word, tokens};
use model::{Exit, Expectation, Limit, Mask, Outcome, Rule, Span, Stream, edits};
use similar::DiffTag;

use super::draws::narrowed;
use super::masks::{Alignment, fits, has_same_items, join, sorted_lines, sorted_words};
use super::patterns::{self, UUID};

/// With more varying places than this, all between the first and the last is one.
const MAX_SPANS: usize = 2000;
/// A longer stretch of binary output may be compressed, and then its length varies too.
const MAX_FIELD_BYTES: usize = 8;
/// Longer texts, and those whose diff takes longer, get a coarse one.
const MAX_DIFFED_BYTES: usize = 32 << 10;
const DIFF_TIME: Duration = Duration::from_millis(20);
/// The edits of short texts decide causes, which must not depend on the machine's load. They get more time than they need.
const SHORT_BYTES: usize = 8 << 10;
const SHORT_DIFF_TIME: Duration = Duration::from_millis(400);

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
        let screens = super::screens::masks(step, &Vec::from_iter(samples.iter().map(|sample| &sample.steps[step])));
        for stream in outcome.streams() {
            if let Some((_, mask)) = screens.iter().find(|(own, _)| *own == stream) {
                masks.extend(mask.clone());
                continue;
            }
            let texts: Vec<_> = samples.iter().map(|sample| sample.steps[step].stream(stream)).collect();
            let rule = match stream {
                Stream::Listing | Stream::Content(_) if !same_files => Some(Rule::Anything),
                _ => rule_for(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>()),
            };
            masks.extend(rule.map(|rule| Mask { step, stream, rule }));
        }
    }
    Some(Expectation { masks, ..Expectation::exactly(first.clone()) })
}

pub(super) fn rule_for(texts: &[&[u8]]) -> Option<Rule> {
    let first = texts[0];
    let others: Vec<&[u8]> = texts.iter().copied().filter(|text| *text != first).collect();
    if others.is_empty() {
        return None;
    }
    if others.iter().all(|text| sorted_lines(text) == sorted_lines(first)) {
        return Some(Rule::AnyLineOrder);
    }
    if others.iter().all(|text| has_same_items(text, first)) {
        return Some(Rule::AnyItemOrder);
    }
    if others.iter().all(|text| sorted_words(text) == sorted_words(first)) {
        return Some(Rule::AnyWordOrder);
    }
    let spans = join(others.iter().flat_map(|text| varying_spans(first, text)).collect());
    let across = Span { multiline: true, ..Span::anything(spans.first()?.start..spans.last()?.end) };
    let narrow = (spans.len() <= MAX_SPANS).then(|| [narrowed(shaped(&spans, first, &others), texts), spans]);
    let mut candidates = narrow.into_iter().flatten().chain([vec![across]]).map(Rule::Spans);
    Some(candidates.find(|rule| others.iter().all(|text| fits(first, Some(rule), text))).unwrap_or(Rule::Anything))
}

/// Gives each span the shape that it has in every run.
fn shaped(spans: &[Span], first: &[u8], others: &[&[u8]]) -> Vec<Span> {
    if others.iter().all(|other| are_binary(first, other)) {
        let pattern = |length: usize| (length <= MAX_FIELD_BYTES).then(|| patterns::of_length(length));
        return spans.iter().map(|span| Span { pattern: pattern(span.range().len()), ..span.clone() }).collect();
    }
    let alignments: Vec<_> = others.iter().map(|other| (other, Alignment::of(first, other))).collect();
    let shaped = |span: &Span| {
        let there = alignments.iter().map(|(other, alignment)| other.get(alignment.locate(&span.range())));
        let texts: Option<Vec<&[u8]>> = there.chain([first.get(span.range())]).collect();
        Span {
            pattern: texts.filter(|_| !span.multiline).and_then(|texts| patterns::shared_by(&texts)),
            ..span.clone()
        }
    };
    // Some of a UUID's fields change only with the hour.
    let ids = byte_pattern!(UUID).find_iter(first).map(|id| Span::matching(id.range(), UUID.into()));
    let varying = ids.filter(|id| alignments.iter().any(|(_, alignment)| alignment.has_changed(&id.range())));
    join(spans.iter().map(shaped).chain(varying).collect())
}

fn are_binary(first: &[u8], other: &[u8]) -> bool {
    first.contains(&0) && first.len() == other.len() && (!first.is_utf8() || first.contains_str([0; 4]))
}

fn varying_spans(first: &[u8], other: &[u8]) -> Vec<Span> {
    let is_binary = are_binary(first, other);
    let changes = if is_binary {
        (0..first.len()).filter(|at| first[*at] != other[*at]).map(|at| (at..at + 1, at..at + 1)).collect()
    } else {
        changes(first, other)
    };
    let span = |(old, new): (Range<usize>, Range<usize>)| {
        let multiline = is_binary || first[old.clone()].contains(&b'\n') || other[new].contains(&b'\n');
        let old = if is_binary { whole_number(first, other, old) } else { whole_field(first, old) };
        Span { multiline, ..Span::anything(old) }
    };
    changes.into_iter().map(span).collect()
}

/// Binary headers write checksums in digits, of which the first change seldom. So do the upper bytes of a process id.
fn whole_number(bytes: &[u8], other: &[u8], range: Range<usize>) -> Range<usize> {
    let word = range.start / 4 * 4..range.start / 4 * 4 + 4;
    let is_small = |bytes: &[u8]| bytes.get(word.clone()).is_some_and(|word| word[2] < 0x40 && word[3] == 0);
    if range.start == word.start
        && is_small(bytes)
        && is_small(other)
        && !(word.start > 0 && bytes[word.start - 1].is_ascii_digit())
    {
        return word.start..word.end - 1;
    }
    let digits = bytes[..range.end].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    range.start.min(range.end - digits)..range.end
}

/// A number's padding changes with its width, and so do the other parts of `0.25`.
fn whole_field(text: &[u8], range: Range<usize>) -> Range<usize> {
    if !text[range.clone()].iter().any(u8::is_ascii_digit) {
        return range;
    }
    let (mut start, mut end) = (range.start, range.end);
    while start >= 2 && text[start - 1] == b'.' && text[start - 2].is_ascii_digit() {
        start -= 1 + text[..start - 1].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    }
    while end + 1 < text.len() && text[end] == b'.' && text[end + 1].is_ascii_digit() {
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
    let allowed = match old.len() + new.len() {
        bytes if bytes <= SHORT_BYTES => SHORT_DIFF_TIME,
        bytes if bytes <= MAX_DIFFED_BYTES => DIFF_TIME,
        _ => Duration::ZERO,
    };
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

    #[test]
    fn what_varies_keeps_its_shape() {
        let ids = ["0190a2b4-7c1e-7a01-8f3d-5b6c7d8e9f00", "0190a2b4-7c1f-7b92-9a11-0c1d2e3f4a5b"];
        for (samples, right, wrong) in [
            (&["17", "18"][..], &["4096"][..], &["", "none", "1.5", "17 18"][..]),
            (&["79", "80"], &["d0", "10a"], &["0x50", "bad"]),
            (&["79h", "80h"], &["d0h"], &["d0"]),
            (&["1e2", "190"], &["1f0"], &["none"]),
            (&["7f", "a0"], &["80", "101"], &["7f a0"]),
            (&["10", "11", "12", "13"], &["4096"], &["d0"]),
            (&["0.10", "0.25"], &["12.00"], &["0.1", "0.123", "NaN"]),
            (&["0.1", "0.25"], &["3", "9e-05"], &["None"]),
            (&["812µs", "1.2ms"], &["1m2.5s"], &["812", "soon"]),
            (&["1931231167001", "1931231167020"], &["1999999999999"], &["1931231167"]),
            (&["0a1b2c3d", "9f8e7d6c"], &["12345678"], &["0A1B2C3D", "0a1b", "0a1b2c3d4", "deadbeeg"]),
            (&["tmp.Xk29aQ7bLp", "tmp.r8ZZu1mmWc"], &["tmp.abc_efghij"], &["tmp.", "tmp.abc", "tmp.a b c d e"]),
            (&["job17", "job18"], &["job2"], &["task17", "job"]),
            (&ids, &["02ffffff-0000-7000-8000-000000000000"], &["0190a2b4-7c1e-7a01-8f3d-5b6c", "undefined"]),
            (&["05:06:07", "05:06:08"], &["05:06:59"], &["06:06:07", "05:06:7"]),
        ] {
            let line = |part: &&str| format!("is {part}, ok\n");
            let samples: Vec<String> = samples.iter().map(line).collect();
            let accepts = |part: &&&str| accepts(&Vec::from_iter(samples.iter().map(String::as_str)), &line(part));
            assert_eq!(
                (right.iter().find(|part| !accepts(part)), wrong.iter().find(accepts)),
                (None, None),
                "{samples:?}"
            );
        }
    }

    #[test]
    fn the_fields_of_a_map_may_come_in_any_order_but_keep_their_values() {
        let samples = ["{a: 1, b: 2}\n", "{b: 2, a: 1}\n"];
        assert!(!accepts(&samples, "{a: 2, b: 1}\n") && !accepts(&samples, "a: 1, b: 2\n"));
        assert!(accepts(&["[x 1, y 2, z 3]", "[y 2, x 1, z 3]"], "[z 3, y 2, x 1]"));
    }

    proptest! {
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
            prop_assert!(!accepts(&[&first, &second], &line("N3", true)));
        }

        #[test]
        fn every_sample_fits_its_own_masks(samples in prop::collection::vec("[ab1 \n:]{0,12}", 1..5)) {
            let texts: Vec<&str> = samples.iter().map(String::as_str).collect();
            prop_assert!(texts.iter().all(|text| accepts(&texts, text)));
        }
    }
}
