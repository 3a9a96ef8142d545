//! Holds a masked date or time against the time of the run. `report/pytest/gauges.py` does the same for exported tests.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::text::byte_pattern;
use model::{Gauge, Period, Scale, Stream, compiled};
use regex::bytes::Captures;

use super::calendar::month_named;

pub const HOUR: f64 = 3600.0;
pub const DAY: f64 = 24.0 * HOUR;

/// From a least number of seconds to a most.
pub type Interval = [f64; 2];

pub fn common(one: Interval, other: Interval) -> Option<Interval> {
    Some([one[0].max(other[0]), one[1].min(other[1])]).filter(|[least, most]| least <= most)
}

pub fn middle([least, most]: Interval) -> f64 {
    (least + most) / 2.0
}

pub fn matches<'a>(pattern: &str, text: &'a [u8]) -> Vec<Captures<'a>> {
    compiled(pattern).map(|regex| regex.captures_iter(text).collect()).unwrap_or_default()
}

/// Nothing if the pattern does not find the part that begins in `range`. The offset is left to be measured.
pub fn gauge_at(
    (step, stream, text): (usize, Stream, &[u8]),
    range: &Range<usize>,
    scale: Scale,
    pattern: String,
) -> Option<Gauge> {
    let all = matches(&pattern, text);
    let place = [all.iter().position(|found| found.get_match().start() == range.start)?, all.len()];
    Some(Gauge { step, stream, scale, pattern, place, offset: [0, 0], is_seasonal: false, since: None })
}

/// The seconds for which a match stands. What it leaves open, such as the year, is taken to be nearest to `near`.
pub fn value(scale: Scale, found: &Captures, near: f64) -> Option<Interval> {
    let field = |name: &str| found.name(name).map(|field| field.as_bytes());
    let number = |name: &str| field(name)?.to_str().ok()?.parse::<f64>().ok();
    let (start, length) = match scale {
        Scale::Epoch => (number("s")?, 1.0),
        Scale::Elapsed => return Some([least_duration(&found[0]), f64::INFINITY]),
        Scale::TimeOfDay | Scale::TimeOfHalfDay => {
            let hour = match field("p") {
                Some(half) => number("h")? % 12.0 + if half.eq_ignore_ascii_case(b"pm") { 12.0 } else { 0.0 },
                None => number("h")?,
            };
            let time = hour * HOUR + number("m")? * 60.0 + number("s").unwrap_or(0.0);
            let cycle = if scale == Scale::TimeOfDay { DAY } else { DAY / 2.0 };
            (time + ((near - time) / cycle).round() * cycle, if field("s").is_some() { 1.0 } else { 60.0 })
        }
        Scale::Date => {
            let month = number("m").map(|month| month as i8).or_else(|| month_named(field("n")?))?;
            let year = TimeZone::UTC.to_datetime(Timestamp::from_second(near as i64).ok()?).year();
            let years = match number("y") {
                Some(year) => vec![if year < 100.0 { year + 2000.0 } else { year } as i16],
                None => vec![year - 1, year, year + 1],
            };
            let day = number("d")? as i8;
            let dates = years.into_iter().filter_map(|year| Date::new(year, month, day).ok());
            let starts = dates.map(|date| date.duration_since(Date::constant(1970, 1, 1)).as_secs_f64());
            (starts.min_by(|one, other| (one - near).abs().total_cmp(&(other - near).abs()))?, DAY)
        }
    };
    Some([start, start + length])
}

/// It may have been rounded up in its last digit.
fn least_duration(text: &[u8]) -> f64 {
    let (mut sum, mut last_digit) = (0.0, 0.0);
    for part in byte_pattern!(r"(?-u)([0-9]+(?:\.([0-9]+))?) ?([^0-9]+)").captures_iter(text) {
        let unit = match &part[3] {
            b"h" => HOUR,
            b"m" => 60.0,
            [b's', ..] => 1.0,
            [b'n', ..] => 1e-9,
            b"ms" | [b'm', b'i', b'l', ..] => 1e-3,
            _ => 1e-6,
        };
        sum += unit * part[1].to_str_lossy().parse::<f64>().unwrap_or(0.0);
        last_digit = unit / 10f64.powi(part.get(2).map_or(0, |decimals| decimals.len() as i32));
    }
    sum - last_digit
}

fn holds(gauge: &Gauge, found: &Captures, [began, ended]: Interval) -> bool {
    let [least, most] = gauge.offset.map(|offset| offset as f64);
    let lies_in = |allowed: Interval, near: f64| {
        value(gauge.scale, found, near).is_some_and(|value| common(value, allowed).is_some())
    };
    if gauge.scale == Scale::Elapsed {
        return lies_in([0.0, ended - began], 0.0);
    }
    let is_on_time = |shift: &f64| {
        let allowed = [began + least + shift, ended + most + shift];
        lies_in(allowed, middle(allowed))
    };
    [0.0, -HOUR, HOUR].iter().take(if gauge.is_seasonal { 3 } else { 1 }).any(is_on_time)
        || gauge.since.is_some_and(|since| lies_in([since as f64, ended + most], since as f64))
}

fn note(gauge: &Gauge) -> String {
    let offset = middle(gauge.offset.map(|offset| offset as f64));
    let offset = match gauge.scale {
        Scale::Elapsed => return "‹longer than the run took›".into(),
        _ if gauge.since.is_some() => 0.0,
        _ => offset,
    };
    let unit = if gauge.scale == Scale::Date || offset.abs() > 2.0 * DAY { (DAY, "days") } else { (60.0, "minutes") };
    match (offset / unit.0).round() as i64 {
        0 => "‹should be the present›".into(),
        count => format!("‹should be now {count:+} {}›", unit.1),
    }
}

/// `text` with a note after each value that is wrong, so that it no longer fits its mask and a diff says why.
/// Where the matches may not be the recorded ones in order, it is enough that one is right.
pub fn annotated<'a, 'b>(
    gauges: impl Iterator<Item = &'b Gauge>,
    text: &'a [u8],
    period: Period,
    is_in_order: bool,
) -> Cow<'a, [u8]> {
    let wrong = |gauge: &Gauge| {
        let (all, [at, count], period) = (matches(&gauge.pattern, text), gauge.place, period.0?);
        let own = all.get(at).or(all.last())?;
        let mut tried = if is_in_order && all.len() == count { std::slice::from_ref(own) } else { &all[..] }.iter();
        (!tried.any(|found| holds(gauge, found, period))).then(|| (own.get_match().end(), note(gauge)))
    };
    let mut notes: Vec<(usize, String)> = gauges.filter_map(wrong).collect();
    notes.sort();
    let mut text = Cow::Borrowed(text);
    notes.into_iter().rev().for_each(|(at, note)| _ = text.to_mut().splice(at..at, note.into_bytes()));
    text
}
