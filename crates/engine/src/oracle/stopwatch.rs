//! A program's report of how long it took. On a quiet machine that repeats, and then looks like a result.
//! A stalled run tells the two apart, except for a time that is too short to measure.

use std::sync::LazyLock;
use std::time::Duration;

use bstr::ByteSlice;
use model::words::Echoes;
use model::{Case, Expectation, Outcome, Rule, Scale, Span};
use regex::bytes::Regex;

use super::gauges::gauge_at;
use super::masks::add_spans;
use super::moment::overlaps;
use super::patterns::DURATION;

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

/// Lets a reading of zero be any time that the run may have taken. Nothing shows whether a zero was measured.
pub fn mask(case: &Case, expected: &mut Expectation) {
    let zeros = |text: &[u8]| -> Vec<Span> {
        readings(case, text).into_iter().filter(|(_, time)| time.is_zero()).map(|(span, _)| span).collect()
    };
    let mut gauges = Vec::new();
    for (step, outcome) in expected.outcome.steps.iter().enumerate() {
        for stream in outcome.streams() {
            let (text, noise) = (outcome.stream(stream), expected.rule(step, stream).map_or(&[][..], Rule::spans));
            let steady = zeros(&text).into_iter().map(|zero| zero.range()).filter(|zero| !overlaps(noise, zero));
            let gauge = |zero| gauge_at((step, stream, &text), &zero, Scale::Elapsed, format!(r"{DURATION}\b"));
            gauges.extend(steady.filter_map(gauge));
        }
    }
    expected.gauges.extend(gauges);
    add_spans(expected, |_, _, text| zeros(text));
}

/// The readings above zero.
pub fn times(case: &Case, outcome: &Outcome) -> Vec<Duration> {
    let texts = outcome.steps.iter().flat_map(|step| step.streams().map(|stream| step.stream(stream)));
    texts.flat_map(|text| readings(case, &text)).map(|(_, time)| time).filter(|time| !time.is_zero()).collect()
}

/// Text that the case supplied is data, whatever it says.
fn readings(case: &Case, text: &[u8]) -> Vec<(Span, Duration)> {
    let own = READING.captures_iter(text).take(MAX_READINGS).filter(|found| !Echoes::of(case).contains(&found["lead"]));
    let readings = own.filter_map(|found| found.name("reading"));
    let read =
        |found: regex::bytes::Match| Some((Span::matching(found.range(), DURATION.into()), time(found.as_bytes())?));
    readings.filter_map(read).collect()
}

fn time(reading: &[u8]) -> Option<Duration> {
    let reading = reading.to_str_lossy().to_lowercase();
    let (number, unit) = reading.split_at(reading.find(char::is_alphabetic)?);
    let unit = match unit.trim_end_matches('s') {
        "n" => 1e-9,
        "u" | "µ" | "microsecond" => 1e-6,
        "m" | "millisecond" => 1e-3,
        _ => 1.0,
    };
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * unit).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::fakes::case;

    fn micros(input: &str, text: &str) -> Vec<u128> {
        readings(&case(&[], input), text.as_bytes()).iter().map(|(_, time)| time.as_micros()).collect()
    }

    #[test]
    fn only_the_programs_own_time_is_read() {
        assert_eq!(
            micros("", "Processed 3 files in 0.00s\nElapsed time: 12 µs, 4 ms left; took 0.5 s"),
            [0, 12, 500_000]
        );
        assert!(micros("", "took 3 samples; the default is 100ms; done in 5s").is_empty());
        assert!(micros("GET / took 5ms", "GET / took 5ms").is_empty());
    }
}
