//! Masks today's date in what a suite stores. Reruns cannot find it: it is stable for a day.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::masks::{add_spans, join};
use crate::model::text::pattern;
use crate::model::words::{Echoes, is_word, tokens};
use crate::model::{Case, Expectation, Span, Stream};

/// A run and its reruns end within this long.
const STAMP_SECONDS: i64 = 20;
/// An output of fewer words may be nothing but a part of the date.
const SHORT_WORDS: usize = 9;
/// A count of seconds within a year and a bit of now is taken for a time.
const NEAR_SECONDS: u64 = 400 * 86_400;
const MAX_SCANNED_BYTES: usize = 64 << 10;

pub struct Moment {
    /// Text that shows a program to read the clock.
    giveaways: Vec<String>,
    /// Every word in which a date near now is written.
    words: BTreeSet<String>,
    years: Vec<String>,
    now: Timestamp,
}

impl Moment {
    pub fn now() -> Self {
        Self::at(Timestamp::now())
    }

    fn at(now: Timestamp) -> Self {
        let written = |hours: i64, formats: &str| -> Vec<String> {
            let time = now.checked_add(SignedDuration::from_hours(hours)).unwrap_or(now);
            formats.split('|').map(|format| time.strftime(format).to_string()).collect()
        };
        let mut giveaways = written(0, "%Y-%m-%d|%Y/%m/%d|%Y%m%d|%m/%d/%y|%b %e|%b %d|%d %b|%B %-d|%B %Y|%H:%M");
        giveaways.push((now.as_second() / 1000).to_string());
        let parts = "%Y|%y|%C|%G|%m|%-m|%b|%B|%d|%-d|%a|%A|%u|%w|%j|%U|%V|%W|%H|%-H|%I|%-I|%M|%p|%q";
        let words = [-24, 0, 24].into_iter().flat_map(|hours| written(hours, parts));
        let years = [-366, 0, 366].into_iter().flat_map(|days| written(days * 24, "%Y")).collect();
        Moment { giveaways, words: words.map(|word| word.to_lowercase()).collect(), years, now }
    }

    pub fn shows_in(&self, text: &[u8]) -> bool {
        let text = &text[..text.len().min(MAX_SCANNED_BYTES)];
        self.giveaways.iter().any(|giveaway| text.contains_str(giveaway))
    }

    /// For a program that is known to read the clock.
    pub fn mask(&self, case: &Case, echoes: &Echoes, expected: &mut Expectation) {
        add_spans(expected, |step, stream, text| {
            let is_screen = stream == Stream::Stdout && case.steps[step].terminal().is_some();
            [self.spans(text, echoes), if is_screen { pictures(text) } else { Vec::new() }].concat()
        });
    }

    /// The time of a run that has just ended, as archives and other binary formats hold it.
    pub fn stamps(&self, bytes: &[u8]) -> Vec<Span> {
        if !bytes.contains(&0) {
            return Vec::new();
        }
        let recent = (-STAMP_SECONDS..=1).filter_map(|back| self.now.checked_add(SignedDuration::from_secs(back)).ok());
        let encodings = |time: Timestamp| {
            let (unix, civil) = (time.as_second() as u32, TimeZone::UTC.to_datetime(time));
            let fields = [(civil.year() - 1980, 25), (civil.month().into(), 21), (civil.day().into(), 16)];
            let clock = [(civil.hour().into(), 11), (civil.minute().into(), 5), ((civil.second() / 2).into(), 0)];
            let dos: u32 = fields.into_iter().chain(clock).map(|(field, shift)| (field as u32) << shift).sum();
            let written = [format!("{unix:o}"), format!("{unix:x}"), format!("{unix:X}")].map(String::into_bytes);
            [unix.to_le_bytes(), unix.to_be_bytes(), dos.to_le_bytes()].map(Vec::from).into_iter().chain(written)
        };
        let places = |stamp: Vec<u8>| -> Vec<Span> {
            bytes.find_iter(&stamp).map(|start| Span { start, end: start + stamp.len(), multiline: true }).collect()
        };
        let mut spans: Vec<Span> = recent.flat_map(encodings).flat_map(&places).collect();
        // Half a stamp, such as the time without the date, is too short to be told without the whole.
        let halves: BTreeSet<&[u8]> = spans.iter().map(|span| &bytes[span.start..span.start + 2]).collect();
        let is_telling = |half: &&[u8]| !half.contains(&0) && !half.iter().all(u8::is_ascii_hexdigit);
        spans.extend(halves.into_iter().filter(is_telling).flat_map(|half| places(half.to_vec())));
        spans
    }

    /// A date in digits, of this year or one beside it, that the case did not give.
    fn has_near_date(&self, line: &[u8], echoes: &Echoes) -> bool {
        pattern!(r"\b(\d{4})[-/](\d\d)[-/](\d\d)").captures_iter(&line.to_str_lossy()).any(|date| {
            let (_, parts) = date.extract::<3>();
            self.years.iter().any(|year| year == parts[0]) && !parts.iter().all(|part| echoes.contains(part.as_bytes()))
        })
    }

    /// A line that shows the date loses every word that can belong to one. Elsewhere such a
    /// word counts only in a short output, where it may stand alone.
    fn spans(&self, text: &[u8], echoes: &Echoes) -> Vec<Span> {
        let head = text[..text.len().min(MAX_SCANNED_BYTES)].to_str_lossy();
        let unstyled = pattern!("‹[^›]*›|[─-◿]").replace_all(&head, " ");
        let is_short =
            tokens(unstyled.as_bytes()).filter(|token| is_word(token)).take(SHORT_WORDS).count() < SHORT_WORDS;
        let mut spans = Vec::new();
        let mut start = 0;
        for line in text[..text.len().min(MAX_SCANNED_BYTES)].lines_with_terminator() {
            // "Next Friday" is not today, and moves with it.
            let is_near =
                |token: &[u8]| self.years.iter().any(|year| year.as_bytes() == token) && !echoes.contains(token);
            let is_dated = self.shows_in(line)
                || self.has_near_date(line, echoes)
                || (tokens(line).any(is_near) && tokens(line).any(|token| names_a_day(&token.to_str_lossy())));
            for token in tokens(line) {
                // A frame may touch it.
                let word = token.to_str_lossy().trim_matches(|letter: char| !letter.is_ascii()).to_lowercase();
                let is_recent = self.words.contains(&word)
                    || self.years.iter().any(|year| word.contains(year))
                    || self.shows_in(token);
                let is_date_part = is_dated && (pattern!(r"^\d\d?(t\d\d)?$").is_match(&word) || names_a_day(&word));
                let is_epoch =
                    word.parse().is_ok_and(|second: i64| second.abs_diff(self.now.as_second()) < NEAR_SECONDS);
                if is_date_part
                    || (is_epoch && !echoes.contains(token))
                    || (is_recent && (is_dated || (is_short && !echoes.contains(token))))
                {
                    // A day of one digit is padded with a space.
                    let padding =
                        text[..start].iter().rev().take_while(|byte| **byte == b' ').count().saturating_sub(1);
                    spans.push(Span { start: start - padding, end: start + token.len(), multiline: false });
                }
                start += token.len();
            }
        }
        join(spans)
    }
}

/// The lines of a screen that hold no text. They may be the time, drawn large.
fn pictures(screen: &[u8]) -> Vec<Span> {
    let screen = screen.to_str_lossy();
    let lines = pattern!(r"(?m)^(?:‹[^›\n]*›|[^\w\n‹])+$").find_iter(&screen);
    lines.map(|line| Span { start: line.start(), end: line.end(), multiline: false }).collect()
}

fn names_a_day(word: &str) -> bool {
    pattern!(
        r"(?i)^((mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)$"
    )
    .is_match(word)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Rule, Step};
    use crate::oracle::masks::fits;

    #[test]
    fn unix_and_dos_times_are_found_in_binary_output_only_if_they_are_now() {
        let now: Timestamp = "2031-03-04T05:06:07Z".parse().unwrap();
        let bytes = [&[0][..], &(now.as_second() as u32 - 2).to_le_bytes(), b"\0\xc3\x28\x64\x66"].concat();
        let places =
            |now| join(Moment::at(now).stamps(&bytes)).iter().map(|span| span.start..span.end).collect::<Vec<_>>();
        assert_eq!(places(now), [1..5, 6..10]);
        assert!(places(now + SignedDuration::from_hours(1)).is_empty());
    }

    #[test]
    fn a_part_of_the_time_is_masked_inside_a_frame() {
        let moment = Moment::at("2031-03-04T05:06:07Z".parse().unwrap());
        let screen = |hour: &str| format!("{}│{hour}│\n", "│‹on-green›  ‹›│\n".repeat(5)).into_bytes();
        let rule = Rule::Spans(moment.spans(&screen("05"), &Echoes::of(&Case::single(Step::default()))));
        assert!(fits(&screen("05"), Some(&rule), &screen("23")));
    }

    #[test]
    fn todays_date_matches_another_day_and_the_rest_of_the_line_still_counts() {
        let moment = Moment::at("2031-03-04T05:06:07Z".parse().unwrap());
        let recorded = b"made Tue Mar  4 05:06:07 UTC 2031 size 123\n";
        let rule = Rule::Spans(moment.spans(recorded, &Echoes::of(&Case::single(Step::default()))));
        assert!(fits(recorded, Some(&rule), b"made Sat Nov 20 23:59:00 UTC 2032 size 123\n"));
        assert!(!fits(recorded, Some(&rule), b"made Sat Nov 20 23:59:00 UTC 2032 size 124\n"));
    }
}
