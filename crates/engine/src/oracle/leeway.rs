//! Compares two texts under the user's tolerances. `report/pytest/leeway.py` does the same for exported tests.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bstr::ByteSlice;
use model::text::byte_pattern;
use model::{Leeway, Rule, Span};
use regex::bytes::Regex;

use super::json::{canonical, exact_number};
use super::masks::{VARIES, fits};
use super::patterns;

/// Stands for noise, with the span's number and a 1 after it. It is digits, so that JSON stays JSON whether the
/// noise lay in a string or in a number.
const NOISE: &str = "73918264";
/// Lines in any order that are not equal are matched each with each, up to this many.
const MAX_UNEQUAL_LINES: usize = 2000;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(patterns::NUMBER).expect("a valid pattern"));

type Lines = Vec<Vec<u8>>;

/// Both texts with all that may differ made alike. They are equal if the texts agree.
pub fn aligned(expected: &[u8], rule: Option<&Rule>, actual: &[u8], leeways: &[&Leeway]) -> [Vec<u8>; 2] {
    let mut spans = rule.map_or(&[][..], Rule::spans).to_vec();
    let mut marked = expected.to_vec();
    let respells =
        leeways.iter().any(|leeway| matches!(leeway, Leeway::Json | Leeway::JsonField(_) | Leeway::Numbers { .. }));
    for (at, span) in spans.iter_mut().enumerate().rev() {
        let own = marked.splice(span.range(), format!("{NOISE}{at:06}1").into_bytes()).collect::<Vec<u8>>();
        if respells && NUMBER.find(own.trim()).is_some_and(|number| number.len() == own.trim().len()) {
            span.pattern = span.pattern.take().map(|pattern| format!("{pattern}| *{} *", patterns::NUMBER));
        }
    }
    let is_shuffled =
        leeways.contains(&&Leeway::LineOrder) || matches!(rule, Some(Rule::AnyLineOrder | Rule::ShuffledSpans(_)));
    let texts = match [&marked, actual].map(|text| as_values(text, leeways, is_shuffled)) {
        [Some(expected), Some(actual)] => [expected, actual],
        _ => [marked, actual.to_vec()],
    };
    let trims = leeways.contains(&&Leeway::TrailingSpace);
    let [mut wanted, mut got] = texts.map(|text| lines(&text, trims));
    let is_alike = |wanted: &[u8], got: &[u8]| {
        (!spans.is_empty() && fits_noise(wanted, &spans, got))
            || leeways.iter().any(|leeway| is_close(wanted, got, leeway))
    };
    if is_shuffled {
        match_in_any_order(&wanted, &mut got, is_alike);
        [&mut wanted, &mut got].into_iter().for_each(|lines| lines.sort());
    } else {
        wanted
            .iter()
            .zip(&mut got)
            .filter(|(one, other)| is_alike(one, other))
            .for_each(|(one, other)| other.clone_from(one));
    }
    // The empty line after a final line break sorts first.
    let text = |mut lines: Lines| {
        let ends = is_shuffled && lines.first().is_some_and(Vec::is_empty);
        lines.rotate_left(usize::from(ends));
        let text = bstr::join("\n", lines);
        if spans.is_empty() { text } else { marker().replace_all(&text, VARIES.as_bytes()).into_owned() }
    };
    [wanted, got].map(text)
}

fn lines(text: &[u8], trims: bool) -> Lines {
    let trimmed = |text| if trims { <[u8]>::trim_ascii_end(text) } else { text };
    let mut lines: Lines = trimmed(text).split_str("\n").map(|line| trimmed(line).to_vec()).collect();
    lines.extend(trims.then(Vec::new));
    lines
}

/// Replaces each line of `got` with the one of `wanted` that it stands for.
fn match_in_any_order(wanted: &Lines, got: &mut Lines, is_alike: impl Fn(&[u8], &[u8]) -> bool) {
    let mut unmatched: BTreeMap<&[u8], usize> = BTreeMap::new();
    wanted.iter().for_each(|line| *unmatched.entry(line).or_default() += 1);
    let mut takes = |line: &[u8]| unmatched.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    let mut unequal: Vec<&mut Vec<u8>> = got.iter_mut().filter(|line| !takes(line)).collect();
    unmatched.retain(|_, left| *left > 0);
    unequal.sort();
    for line in unequal.into_iter().take(MAX_UNEQUAL_LINES) {
        let mut open = unmatched.iter_mut().take(MAX_UNEQUAL_LINES).filter(|(_, left)| **left > 0);
        if let Some((other, left)) = open.find(|(other, _)| is_alike(other, line)) {
            (*line, *left) = (other.to_vec(), *left - 1);
        }
    }
}

fn marker() -> &'static Regex {
    byte_pattern!(&format!("{NOISE}([0-9]{{6}})1"))
}

fn fits_noise(wanted: &[u8], spans: &[Span], got: &[u8]) -> bool {
    let span = |found: regex::bytes::Captures| {
        let own: &Span = spans.get(found[1].to_str().ok()?.parse::<usize>().ok()?)?;
        Some(Span { pattern: own.pattern.clone(), ..Span::anything(found.get(0)?.range()) })
    };
    fits(wanted, Some(&Rule::Spans(marker().captures_iter(wanted).filter_map(span).collect())), got)
}

fn is_close(wanted: &[u8], got: &[u8], leeway: &Leeway) -> bool {
    let Leeway::Numbers { absolute, relative } = leeway else { return false };
    let are_close = |(one, other): (regex::bytes::Match, regex::bytes::Match)| {
        let [one, other] = [one, other].map(|found| found.as_bytes().to_str_lossy());
        let [first, second] = [&one, &other].map(|number| number.parse().unwrap_or(f64::NAN));
        let size = f64::max(first.abs(), second.abs());
        // Numbers that differ in their last digits may be equal as floats.
        let gap = (first - second).abs().max(size * f64::EPSILON).max(f64::MIN_POSITIVE);
        exact_number(&one) == exact_number(&other) || (size.is_finite() && gap <= absolute.max(relative * size))
    };
    wanted != got
        && NUMBER.split(wanted).eq(NUMBER.split(got))
        && NUMBER.find_iter(wanted).zip(NUMBER.find_iter(got)).all(are_close)
}

/// Nothing if the text is no JSON, or no tolerance is about JSON.
fn as_values(text: &[u8], leeways: &[&Leeway], one_a_line: bool) -> Option<Vec<u8>> {
    leeways.iter().find(|leeway| matches!(leeway, Leeway::Json | Leeway::JsonField(_)))?;
    let free =
        leeways.iter().filter_map(|leeway| if let Leeway::JsonField(keys) = leeway { Some(&keys[..]) } else { None });
    canonical(text, &free.collect::<Vec<_>>(), one_a_line)
}

#[cfg(test)]
mod tests {
    use model::Tolerance;
    use serde::Deserialize;

    use super::*;

    /// The exported tests are held to the same table.
    #[test]
    fn each_tolerance_allows_its_own_kind_of_difference_and_no_other() {
        #[derive(Deserialize)]
        struct Row(Vec<Tolerance>, String, String, bool);
        let rows: Vec<Row> = serde_json::from_str(include_str!("../../../../tests/tolerances.json")).unwrap();
        for Row(tolerances, expected, actual, agrees) in rows {
            let leeways: Vec<&Leeway> = tolerances.iter().map(|tolerance| &tolerance.leeway).collect();
            let [wanted, got] = aligned(expected.as_bytes(), None, actual.as_bytes(), &leeways);
            assert_eq!(wanted == got, agrees, "{leeways:?} {expected:?} {actual:?}");
        }
    }

    #[test]
    fn noise_stays_masked_inside_json() {
        let rule = Rule::Spans(vec![Span::matching(6..8, "[0-9]+".into())]);
        let agrees = |actual: &str| {
            let [wanted, got] = aligned(br#"{"t": 17, "a": 1}"#, Some(&rule), actual.as_bytes(), &[&Leeway::Json]);
            wanted == got
        };
        assert_eq!(
            [r#"{"a":1,"t":305}"#, r#"{"a":2,"t":305}"#, r#"{"a":1,"t":null}"#].map(agrees),
            [true, false, false]
        );
    }
}
