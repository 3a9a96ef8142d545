//! Finds the present moment in an output. Reruns cannot: a date is stable for a day.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use model::text::{byte_pattern, pattern};
use model::{Case, Span};

use super::calendar::{Field, WrittenDate, WrittenTime, are_beside, dates, times};
use super::masks::{Alignment, join};
use super::patterns::{literal, of_length};

/// A run and its reruns end within this long.
const STAMP_SECONDS: i64 = 20;
/// In a longer output, a small number that stands alone is not asked about.
const SHORT_PIECES: usize = 40;
/// A date further off is not taken to move with the clock, unless its time of day does.
const NEAR_DAYS: i64 = 400;
const DAY: i64 = 86_400;
/// The day of every file that a case gives.
const FILES_DAY: Date = date(2000, 1, 1);
/// The fields of a date or time that a program may print alone.
const PARTS: [(&str, Field); 21] = [
    ("Y", Field::Year),
    ("G", Field::Year),
    ("y", Field::Year),
    ("g", Field::Year),
    ("q", Field::Count),
    ("m", Field::Month),
    ("b", Field::MonthName),
    ("B", Field::MonthName),
    ("U", Field::Count),
    ("V", Field::Count),
    ("W", Field::Count),
    ("d", Field::Day),
    ("a", Field::Weekday),
    ("A", Field::Weekday),
    ("u", Field::Count),
    ("w", Field::Count),
    ("j", Field::Count),
    ("H", Field::Hour),
    ("I", Field::Hour),
    ("M", Field::Minute),
    ("p", Field::Meridiem),
];
/// So many of them, from the first, change too slowly for a time zone to show.
const SLOW_PARTS: usize = 11;

/// The time in which a case was run.
pub struct Moment {
    began: Timestamp,
    now: Timestamp,
}

/// What a case tells a program of time.
#[derive(Default)]
pub struct Given {
    dates: BTreeSet<Date>,
    times: BTreeSet<i64>,
    /// It has a date or a count of seconds, or binary data that may hold one.
    pub has_instant: bool,
    pub has_zone: bool,
    has_files: bool,
    /// Its arguments and variables.
    words: Vec<u8>,
    /// The letters of what may be `strftime` directives among those, each in its plainest spelling.
    directives: Vec<u8>,
}

/// The same stream from a run in which local time was so far ahead.
pub struct Shifted {
    pub by: SignedDuration,
    pub text: Vec<u8>,
}

/// What one stream shows of the clock.
#[derive(Default)]
pub struct Reading {
    /// What the stream itself, or a shifted run, shows to come from the clock.
    pub spans: Vec<Span>,
    /// Something else may come from it too, which a run in another time zone would show.
    pub asks_for_hours: bool,
    /// That would take a run in another year.
    pub asks_for_years: bool,
    /// It tells of a fixed instant, which moves with the time zone though the clock has no part in it.
    pub has_instant: bool,
    /// Something is likely to come from the clock, and nothing shows that it does.
    pub is_doubtful: bool,
}

impl Reading {
    pub fn take_in(&mut self, other: &Reading) {
        self.spans.extend_from_slice(&other.spans);
        self.asks_for_hours |= other.asks_for_hours;
        self.asks_for_years |= other.asks_for_years;
        self.has_instant |= other.has_instant;
        self.is_doubtful |= other.is_doubtful;
    }
}

pub fn overlaps(spans: &[Span], range: &Range<usize>) -> bool {
    spans.get(spans.partition_point(|span| span.end <= range.start)).is_some_and(|span| span.start < range.end)
}

/// Whether two words are one, but for letter case and padding.
fn is_spelling_of(piece: &[u8], part: &str) -> bool {
    piece.eq_ignore_ascii_case(part.as_bytes()) || piece == part.trim_start_matches('0').as_bytes()
}

impl Moment {
    pub fn now() -> Self {
        Self::since(Timestamp::now())
    }

    pub fn since(began: Timestamp) -> Self {
        Moment { began, now: Timestamp::now() }
    }

    #[cfg(test)]
    pub fn at(now: Timestamp) -> Self {
        Moment { began: now, now }
    }

    pub fn today(&self) -> Date {
        TimeZone::UTC.to_datetime(self.began).date()
    }

    fn days_until(&self, date: Date) -> i64 {
        date.duration_since(self.today()).as_secs() / DAY
    }

    /// A shift that leads to another day, and changes every field of the time.
    pub fn hours_away(&self) -> SignedDuration {
        let is_morning = self.now.as_second().rem_euclid(DAY) < DAY / 2;
        SignedDuration::from_secs((13 * 3600 + 37 * 60 + 21) * if is_morning { -1 } else { 1 })
    }

    /// In seconds, which are negative in the morning.
    pub fn until_nearest_midnight(&self) -> i64 {
        DAY / 2 - (self.now.as_second() + DAY / 2).rem_euclid(DAY)
    }

    pub fn shows_in(&self, text: &[u8]) -> bool {
        !self.read(text, &Given::default(), &[], &[]).spans.is_empty()
    }

    pub fn given_by(&self, case: &Case) -> Given {
        let words = case.steps.iter().flat_map(|step| step.args.iter().chain(step.env.values()));
        let mut given = Given {
            has_zone: case.steps.iter().any(|step| step.env.contains_key("TZ")),
            has_files: !case.files.is_empty(),
            words: bstr::join(" ", words.clone()),
            ..Given::default()
        };
        let plainest = |letter: u8| b"ehklP".find_byte(letter).map_or(letter, |at| b"dbHIp"[at]);
        let directives = byte_pattern!("%[-_^#0-9]*[EO]?([A-Za-z])").captures_iter(&given.words);
        given.directives = directives.map(|found| plainest(found[1][0])).collect();
        let typed = case.steps.iter().filter_map(|step| Some(step.action()?.text.as_bytes()));
        let asked = case.steps.iter().filter_map(|step| Some(step.request()?.path.as_bytes()));
        let data = words.chain(case.data()).chain(case.files.iter().map(|file| &file.path));
        for text in data.map(|text| text.as_slice()).chain(typed).chain(asked) {
            let dates = dates(text, self.today());
            given.times.extend(times(text, &dates).iter().map(|time| time.seconds));
            given.dates.extend(dates.iter().map(|written| written.date));
            given.has_instant |= byte_pattern!(r"[0-9]{9}|@-?[0-9]|\x00").is_match(text);
        }
        given.has_instant |= !given.dates.is_empty();
        given
    }

    /// `noise` is what varied between runs.
    pub fn read(&self, text: &[u8], given: &Given, noise: &[Span], shifted: &[Shifted]) -> Reading {
        let alignments: Vec<_> = shifted.iter().map(|run| (run, Alignment::of(text, &run.text))).collect();
        let moves = |range: &Range<usize>| alignments.iter().any(|(_, alignment)| alignment.has_changed(range));
        let dates = dates(text, self.today());
        let times = times(text, &dates);
        let is_near = |written: &WrittenDate| self.days_until(written.date).abs() <= NEAR_DAYS;
        let is_now = |time: &WrittenTime, in_any_zone: bool| {
            overlaps(noise, &time.range)
                || (!given.times.contains(&time.seconds) && self.is_now(time, in_any_zone || given.has_zone))
        };
        let mut reading = Reading { has_instant: given.has_instant, ..Reading::default() };
        let mut found: Vec<Span> = Vec::new();
        let mut is_dated = vec![false; times.len()];
        for written in &dates {
            let days = self.days_until(written.date);
            let mut has_time_of_now = false;
            for (at, time) in times.iter().enumerate().filter(|(_, time)| are_beside(text, &time.range, &written.range))
            {
                is_dated[at] = true;
                let is_now = written.date != FILES_DAY && is_now(time, days.abs() <= 1);
                found.extend(time.spans.iter().filter(|_| is_now).cloned());
                has_time_of_now |= is_now;
            }
            let may_move = is_near(written) && written.year.is_some() && !given.has_instant;
            // Without a year, it may be the day of a given file.
            let is_files_day = given.has_files && (written.date.month(), written.date.day()) == (1, 1);
            let is_asked = may_move || (written.year.is_none() && !given.has_instant && !is_files_day);
            let is_today = written.date == self.today() || written.date == TimeZone::UTC.to_datetime(self.now).date();
            let is_the_clocks = match given.dates.contains(&written.date) {
                true => is_today && (has_time_of_now || moves(&written.range)),
                false => is_today || has_time_of_now || (is_asked && moves(&written.range)),
            };
            if is_the_clocks {
                found.extend(written.year.iter().chain(&written.spans).cloned());
                // A month may be the title of a calendar.
                reading.asks_for_years |= !written.has_day;
            } else {
                reading.asks_for_hours |= is_asked || is_today;
                reading.is_doubtful |= may_move && days >= -1;
                reading.has_instant |= !may_move;
            }
        }
        let lone_times = times.iter().zip(is_dated).filter(|(time, is_dated)| !is_dated && is_now(time, false));
        found.extend(lone_times.flat_map(|(time, _)| time.spans.clone()));
        // Four digits after a date may be anything but a time.
        let sure_times =
            times.iter().map(|time| &time.range).filter(|range| range.len() > 4 || text[range.start + 1] == b':');
        let ranges = dates.iter().map(|date| &date.range).chain(sure_times);
        let written = ranges.map(|range| Span::anything(range.clone()));
        let settled = join(written.chain(found.iter().chain(noise).cloned()).collect());
        found.extend(self.lone_parts(text, given, &settled, &alignments, &mut reading));
        // Noise has a pattern of its own.
        found.retain(|span| !noise.iter().any(|known| known.start <= span.start && span.end <= known.end));
        Reading { spans: linked(text, found), ..reading }
    }

    /// Zones lie quarters of an hour apart.
    fn is_now(&self, time: &WrittenTime, in_any_zone: bool) -> bool {
        let period = match time.seconds / 3600 {
            _ if in_any_zone => 900,
            1..=12 => DAY / 2,
            _ => DAY,
        };
        let age = (self.now.as_second() - time.seconds).rem_euclid(period);
        age <= self.now.as_second() - self.began.as_second() + if time.has_seconds { 1 } else { 60 }
    }

    fn part(&self, directive: &str, shift: SignedDuration) -> [String; 2] {
        let written =
            |time: Timestamp| time.checked_add(shift).unwrap_or(time).strftime(&format!("%{directive}")).to_string();
        [self.began, self.now].map(written)
    }

    /// A word that equals a field of today may do so by chance. It counts only if it becomes that of the shifted day.
    fn lone_parts(
        &self,
        text: &[u8],
        given: &Given,
        settled: &[Span],
        alignments: &[(&Shifted, Alignment)],
        reading: &mut Reading,
    ) -> Vec<Span> {
        let pieces = || byte_pattern!("[0-9]+|[A-Za-z]+").find_iter(text);
        let is_short = pieces().nth(SHORT_PIECES).is_none();
        let today = PARTS.map(|(directive, _)| self.part(directive, SignedDuration::ZERO));
        let mut found = Vec::new();
        for piece in pieces().filter(|piece| (is_short || piece.len() > 2) && !overlaps(settled, &piece.range())) {
            let (range, piece) = (piece.range(), piece.as_bytes());
            if let Some(second) = epoch_second(piece).filter(|_| !given.words.contains_str(piece)) {
                let is_now = (self.began.as_second() - 1..=self.now.as_second()).contains(&second);
                let may_move = !is_now && (second - self.now.as_second()).abs() <= NEAR_DAYS * DAY;
                found.extend(is_now.then(|| Span::matching(range.clone(), format!("[0-9]{{{}}}", piece.len()))));
                reading.asks_for_hours |= may_move;
                reading.is_doubtful |= may_move;
            }
            let parts = || (0..PARTS.len()).filter(|at| today[*at].iter().any(|part| is_spelling_of(piece, part)));
            let follows = |at: &usize| {
                alignments.iter().any(|(run, alignment)| {
                    let there = run.text.get(alignment.locate(&range)).unwrap_or_default().trim();
                    there != piece && self.part(PARTS[*at].0, run.by).iter().any(|part| is_spelling_of(there, part))
                })
            };
            match parts().find(follows) {
                Some(at) => found.push(PARTS[at].1.span(text, range, false)),
                None => parts().for_each(|at| {
                    *(if at < SLOW_PARTS { &mut reading.asks_for_years } else { &mut reading.asks_for_hours }) = true;
                    reading.is_doubtful |= given.directives.contains(&PARTS[at].0.as_bytes()[0]);
                }),
            }
        }
        found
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
            let span =
                |start| Span { multiline: true, ..Span::matching(start..start + stamp.len(), of_length(stamp.len())) };
            bytes.find_iter(&stamp).map(span).collect()
        };
        let mut spans: Vec<Span> = recent.flat_map(encodings).flat_map(&places).collect();
        // Half a stamp, such as the time without the date, is too short to be told without the whole.
        let halves: BTreeSet<&[u8]> = spans.iter().map(|span| &bytes[span.start..span.start + 2]).collect();
        let is_telling = |half: &&[u8]| !half.contains(&0) && !half.iter().all(u8::is_ascii_hexdigit);
        spans.extend(halves.into_iter().filter(is_telling).flat_map(|half| places(half.to_vec())));
        spans
    }
}

/// A count since 1970 of seconds, or of their thousandths, millionths or billionths.
fn epoch_second(piece: &[u8]) -> Option<i64> {
    matches!(piece.len(), 10 | 13 | 16 | 19).then(|| piece[..10].to_str().ok()?.parse().ok())?
}

/// Makes one span of the fields of a date, so that a diff shows it whole.
fn linked(text: &[u8], fields: Vec<Span>) -> Vec<Span> {
    let mut linked: Vec<Span> = Vec::new();
    for field in join(fields) {
        let gap = &text[linked.last().map_or(0, |last| last.end)..field.start];
        match (linked.last_mut(), &field.pattern) {
            (Some(Span { end, pattern: Some(pattern), .. }), Some(next)) if gap.len() <= 2 && !gap.contains(&b'\n') => {
                *pattern += &(literal(gap) + next);
                *end = field.end;
            }
            _ => linked.push(field),
        }
    }
    linked
}

/// The lines of a screen that hold no text, if they change with the time zone: they are the time, drawn large.
pub fn pictures(screen: &[u8], shifted: &[u8]) -> Vec<Span> {
    let [screen, shifted] = [screen, shifted].map(|text| text.to_str().unwrap_or_default());
    let lines = |text| pattern!(r"(?m)^(?:‹[^›\n]*›|[^\w\n‹])+$").find_iter(text);
    let changes = !lines(screen).map(|line| line.as_str()).eq(lines(shifted).map(|line| line.as_str()));
    lines(screen).filter(|_| changes).map(|line| Span::anything(line.range())).collect()
}

/// The name of a zone that is so far ahead, and the case as it runs there.
pub fn in_zone(case: &Case, by: SignedDuration) -> (String, Case) {
    let (sign, seconds) = (if by.is_negative() { '+' } else { '-' }, by.as_secs().abs());
    let zone = format!("UTC{sign}{}:{}:{}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    let mut moved = case.clone();
    moved.steps.iter_mut().for_each(|step| _ = step.env.insert("TZ".into(), zone.as_str().into()));
    (zone, moved)
}

/// Where a text names its time zone.
pub fn zones(text: &[u8]) -> Vec<Span> {
    let names =
        byte_pattern!(r"(?-u)\+\d\d(?::?\d\d){0,2}\b|-\d\d:?\d\d\b|Z\b|\b[A-Z]{2,4}T\b|\bUTC\b").find_iter(text);
    names.map(|name| Span::anything(name.range())).collect()
}

#[cfg(test)]
mod tests {
    use model::Rule;

    use super::*;
    use crate::oracle::fakes::case;
    use crate::oracle::masks::fits;

    const NOW: &str = "2031-03-14T05:06:07Z";

    fn at(now: &str) -> Moment {
        Moment::at(now.parse().unwrap())
    }

    fn written(format: &str, time: &str) -> String {
        time.parse::<Timestamp>().unwrap().strftime(format).to_string()
    }

    fn accepts(now: &str, args: &[&str], recorded: &str, actual: &str) -> bool {
        let spans = at(now).read(recorded.as_bytes(), &at(now).given_by(&case(args, "")), &[], &[]).spans;
        fits(recorded.as_bytes(), Some(&Rule::Spans(spans)), actual.as_bytes())
    }

    #[test]
    fn now_in_any_usual_form_matches_any_other_day_in_that_form() {
        let days =
            [NOW, "2031-05-05T00:00:00Z", "2031-12-31T23:59:59Z", "2032-10-01T12:09:30Z", "2032-01-22T13:00:01Z"];
        for format in [
            "%F",
            "%FT%TZ",
            "%a %b %e %T UTC %Y",
            "%a, %d %b %Y %T +0000",
            "%A, %B %-d, %Y at %-I:%M %p",
            "12 %b %e %H:%M name",
            "%m/%d/%y",
            "%d.%m.%Y %H:%M",
            "%-m/%-d/%Y, %-I:%M:%S %p",
            "log-%Y%m%d-%H%M%S.txt",
            "%Y%m%d%H%M%S",
            "%F_%H-%M-%S",
            "[%d/%b/%Y:%T +0000]",
            "\x1b[1m%^b %d\x1b[0m",
            "%Y年%-m月%-d日",
            "│%H:%M│",
            "%s",
        ] {
            for (now, later) in days.iter().flat_map(|now| days.map(|later| (now, later))) {
                let [recorded, actual] = [now, later].map(|time| written(&format!("at {format}, size 3\n"), time));
                assert!(accepts(now, &[], &recorded, &actual), "{recorded:?} {actual:?}");
                assert!(!accepts(now, &[], &recorded, &actual.replace("size 3", "size 4")), "{recorded:?}");
            }
        }
    }

    #[test]
    fn what_stands_for_a_date_must_be_one_of_that_form() {
        for (recorded, wrong) in [
            ("2031-03-14", &["14-03-2031", "%Y-%m-%d", "2031-14-03", "2031-3-14", "2031/03/14", "1970-01-01", ""][..]),
            ("Fri Mar 14 05:06", &["Friday Mar 14 05:06", "Fri March 14 05:06", "Fri Mar 14 5:06", "Fri Mar 14 25:06"]),
            ("03/14/2031", &["14/03/2031", "03/14/31"]),
            ("1931231167", &["1931231167000", "0"]),
        ] {
            assert!(at(NOW).shows_in(recorded.as_bytes()), "{recorded}");
            assert_eq!(wrong.iter().find(|actual| accepts(NOW, &[], recorded, actual)), None);
        }
    }

    #[test]
    fn what_only_resembles_now_or_was_given_is_not_masked() {
        for (args, recorded, actual) in [
            (&[][..], "3 letters", "4 letters"),
            (&[], "sum: 2031", "sum: 2032"),
            (&[], "2031-03-14: 14 items, 5 done", "2031-03-14: 15 items, 5 done"),
            (&[], "2031-03-14 built 2031-02-01", "2031-03-14 built 2031-02-02"),
            (&[], "2031-03-14 opens at 09:30", "2031-03-14 opens at 09:31"),
            (&["14.3.2031"], "2031-03-14", "2031-03-15"),
            (&["5:06"], "05:06", "05:07"),
        ] {
            assert!(!accepts(NOW, args, recorded, actual), "{recorded}");
        }
    }

    #[test]
    fn a_lone_field_is_masked_if_it_follows_the_time_zone() {
        let by = at(NOW).hours_away();
        let masked = |shifted: &str| {
            let spans =
                at(NOW).read(b"Friday, 14 left", &Given::default(), &[], &[Shifted { by, text: shifted.into() }]).spans;
            spans.iter().map(Span::range).collect::<Vec<_>>()
        };
        assert_eq!(masked("Thursday, 14 left"), [Range { start: 0, end: 6 }]);
        assert!(masked("Friday, 14 left").is_empty() && masked("Monday, 2 left").is_empty());
    }

    #[test]
    fn a_date_without_a_year_is_masked_if_it_follows_the_time_zone() {
        let is_masked = |shifted: &str| {
            let shifted = [Shifted { by: at(NOW).hours_away(), text: shifted.into() }];
            !at(NOW).read(b"due March 21", &Given::default(), &[], &shifted).spans.is_empty()
        };
        assert!(is_masked("due March 20") && !is_masked("due March 21"));
    }

    #[test]
    fn unix_and_dos_times_are_found_in_binary_output_only_if_they_are_now() {
        let now = "2031-03-04T05:06:07Z";
        let bytes = [&[0][..], &(at(now).now.as_second() as u32 - 2).to_le_bytes(), b"\0\xc3\x28\x64\x66"].concat();
        let spans = join(at(now).stamps(&bytes));
        assert_eq!(spans.iter().map(Span::range).collect::<Vec<_>>(), [1..5, 6..10]);
        let accepts = |actual: &[u8]| fits(&bytes, Some(&Rule::Spans(spans.clone())), actual);
        assert!(accepts(b"\0\n\xff34\0abcd") && !accepts(b"\0abcde\0abcd"));
        assert!(at("2031-03-04T06:06:07Z").stamps(&bytes).is_empty());
    }
}
