//! Masks a program's report of how long it took. On a quiet machine that repeats, and then passes for a result.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::masks::add_spans;
use crate::model::words::Echoes;
use crate::model::{Case, Expectation, Span};

/// An output with more is a log that the program was given.
const MAX_READINGS: usize = 100;

/// A run that took a second or more would vary in its decimals.
static READING: LazyLock<Regex> = LazyLock::new(|| {
    let source = concat!(
        r"(?i-u)\b(?<lead>took|elapsed|finished|completed|done|processed|compiled|built|ran)\b",
        r"(?: time| [^\n]{0,40}?\bin| in)?[:=]? *",
        r"(?<reading>\d+(?:\.\d+)? ?(?:[num]s|\xc2\xb5s|(?:micro|milli)seconds?)|0(?:\.\d+)? ?(?:s|secs?|seconds?))\b",
    );
    Regex::new(source).expect("a valid pattern")
});

pub fn mask(case: &Case, expected: &mut Expectation) {
    add_spans(expected, |_, _, text| spans(case, text));
}

/// Text that the case supplied is data, whatever it says.
fn spans(case: &Case, text: &[u8]) -> Vec<Span> {
    let own = READING.captures_iter(text).take(MAX_READINGS).filter(|found| !Echoes::of(case).contains(&found["lead"]));
    let readings = own.filter_map(|found| found.name("reading"));
    readings.map(|reading| Span { start: reading.start(), end: reading.end(), multiline: false }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Step;

    fn masked<'a>(input: &str, text: &'a str) -> Vec<&'a str> {
        let case = Case::single(Step { stdin: input.into(), ..Step::default() });
        spans(&case, text.as_bytes()).iter().map(|span| &text[span.start..span.end]).collect()
    }

    #[test]
    fn only_the_programs_own_time_is_masked() {
        assert_eq!(masked("", "Processed 3 files in 0.00s\nElapsed time: 12 µs, 4 ms left"), ["0.00s", "12 µs"]);
        assert!(masked("", "took 3 samples; the default is 100ms; done in 5s").is_empty());
        assert!(masked("GET / took 5ms", "GET / took 5ms").is_empty());
    }
}
