//! Measures how far from the present each masked date and time lies. Where that is not one fixed distance, as for
//! next Monday, the mask keeps only its form.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use exec::harness::files::CLOCK_SLACK;
use exec::{Executor, Halt, RunMode};
use jiff::SignedDuration;
use model::text::byte_pattern;
use model::{Case, Expectation, Gauge, Outcome, Rule, Scale, Stream};
use regex::bytes::Captures;

use super::Oracle;
use super::calendar::{Fields, WrittenDate, WrittenTime, are_beside, dates, reader, times};
use super::gauges::{DAY, HOUR, Interval, common, gauge_at, matches, middle, value};
use super::moment::{Given, Moment, in_zone, overlaps, zones};

/// Of each scale in a stream. The rest keep their form.
const MAX_GAUGES: usize = 16;
/// A shorter offset is not one in months. Any number of months varies in length by less than the slack.
const LEAST_MONTH: f64 = 27.0 * DAY;
const MONTH_SLACK: f64 = 4.0 * DAY;
/// A longer one may be in months though it was the same on all the days that were tried.
const SURE_OF_MONTHS: f64 = 100.0 * DAY;
/// Each weekday once, in months of each length.
const POSTDATED_DAYS: [i64; 7] = [465, 515, 565, 615, 665, 715, 765];
/// A run that is to end before midnight starts this long before it.
const DUSK: i64 = 120;

/// A run in which local time is so many seconds ahead.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Probe {
    /// By a zone that holds at all times.
    Zone(i64),
    /// By one that holds only around the present.
    Postdated(i64),
}

struct Survey<'a> {
    /// The first is the expected one.
    samples: &'a [Outcome],
    given: Given,
    moment: &'a Moment,
    /// Nothing if the case cannot be run in another zone.
    run: &'a mut dyn FnMut(Probe) -> Option<Outcome>,
    probed: BTreeMap<Probe, Option<Outcome>>,
}

/// A step, one of its streams, and the text of that.
type Place<'a> = (usize, Stream, &'a [u8]);

impl Oracle {
    pub(super) fn gauge_clock(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        samples: &[Outcome],
        expected: &mut Expectation,
    ) -> Result<(), Halt> {
        // A screen or a page may show what was drawn at any time.
        if expected.masks.is_empty() || !(case.is_on_pipes() || case.last_step().request().is_some()) {
            return Ok(());
        }
        let (moment, mut halt) = (Moment::now(), None);
        let given = moment.given_by(case);
        let may_probe = case.is_on_pipes() && !given.has_zone;
        let mut run = |probe: Probe| {
            let ran = match probe {
                _ if !may_probe || halt.is_some() => return None,
                Probe::Zone(by) => {
                    self.original(executor, &in_zone(case, SignedDuration::from_secs(by)).1, RunMode::Exact)
                }
                Probe::Postdated(by) => self.original(executor, case, RunMode::Postdated(by)),
            };
            ran.map(|ran| ran.outcome).map_err(|error| halt = Some(error)).ok()
        };
        let found = Survey { samples, given, moment: &moment, run: &mut run, probed: BTreeMap::new() }.of(expected);
        expected.gauges.extend(found);
        halt.map_or(Ok(()), Err)
    }
}

/// With the day read as the month, and the month as the day.
fn swapped(date: &WrittenDate) -> Fields {
    let other = |group| match group {
        "d" => "m",
        "m" => "d",
        group => group,
    };
    date.fields.iter().map(|(group, range)| (other(*group), range.clone())).collect()
}

fn widened([least, most]: Interval, by: f64) -> Interval {
    [least - by, most + by]
}

fn hull(one: Interval, other: Interval) -> Interval {
    [one[0].min(other[0]), one[1].max(other[1])]
}

fn holds_multiple([least, most]: Interval, of: f64) -> bool {
    (least / of).ceil() * of <= most
}

fn is_present(offset: Interval) -> bool {
    common(widened(offset, CLOCK_SLACK.as_secs_f64()), [0.0, 0.0]).is_some()
}

fn with_offset(gauge: Gauge, offset: Interval) -> Gauge {
    let [least, most] = widened(offset, CLOCK_SLACK.as_secs_f64());
    Gauge { offset: [least.floor() as i64, most.ceil() as i64], ..gauge }
}

/// What `read` makes of the gauge's match in an outcome, and of the time of that run.
fn read_in<T>(gauge: &Gauge, outcome: &Outcome, read: impl Fn(&Captures, Interval) -> Option<T>) -> Option<T> {
    let step = outcome.steps.get(gauge.step)?;
    let text = step.stream(gauge.stream);
    let all = matches(&gauge.pattern, &text);
    read(all.get(gauge.place[0]).filter(|_| all.len() == gauge.place[1])?, step.period.0?)
}

fn shown(gauge: &Gauge, outcome: &Outcome) -> Option<Interval> {
    read_in(gauge, outcome, |found, [began, _]| value(gauge.scale, found, began))
}

/// The offsets that would explain an outcome, if the clock that it shows was `by` ahead.
fn offsets(gauge: &Gauge, outcome: &Outcome, by: i64, near: f64) -> Option<Interval> {
    read_in(gauge, outcome, |found, period| {
        let [began, ended] = period.map(|time| time + by as f64);
        value(gauge.scale, found, began + near).map(|[start, end]| [start - ended, end - began])
    })
}

impl Survey<'_> {
    fn of(&mut self, expected: &Expectation) -> Vec<Gauge> {
        let mut gauges = Vec::new();
        for mask in expected.masks.iter().filter(|mask| matches!(mask.rule, Rule::Spans(_) | Rule::ShuffledSpans(_))) {
            let text = &*expected.outcome.steps[mask.step].stream(mask.stream);
            let place = (mask.step, mask.stream, text);
            let is_masked = |range: &Range<usize>| overlaps(mask.rule.spans(), range);
            let dates = dates(text, self.moment.today());
            let mut timed = Vec::new();
            // One that follows a date is found twice.
            let mut times = times(text, &dates);
            times.sort_by_key(|time| time.range.start);
            times.dedup_by_key(|time| time.range.start);
            for time in times.iter().filter(|time| is_masked(&time.range)).take(MAX_GAUGES) {
                let is_dated = dates.iter().any(|date| are_beside(text, &date.range, &time.range));
                timed.extend(self.time(place, time, is_dated).map(|gauge| (time.range.clone(), gauge)));
            }
            for date in dates.iter().filter(|date| date.has_day && is_masked(&date.range)).take(MAX_GAUGES) {
                let time = timed.iter().find(|(range, _)| are_beside(text, range, &date.range));
                let mut readings = [date.fields.clone()].into_iter().chain(date.is_ambiguous.then(|| swapped(date)));
                let time = time.map(|(_, gauge)| gauge);
                gauges.extend(readings.find_map(|fields| self.date(place, date, &fields, time)));
            }
            gauges.extend(timed.into_iter().map(|(_, gauge)| gauge));
            let counts = byte_pattern!("[0-9]{10,}").find_iter(text).map(|count| count.range()).filter(is_masked);
            gauges.extend(counts.take(MAX_GAUGES).filter_map(|range| self.epoch(place, &range)));
        }
        gauges
    }

    fn probe(&mut self, probe: Probe) -> Option<&Outcome> {
        let outcome = self.probed.entry(probe).or_insert_with(|| (self.run)(probe));
        outcome.as_ref().filter(|outcome| outcome.ends_like(&self.samples[0]))
    }

    /// The offsets that explain every sample.
    fn steady(&self, gauge: &Gauge) -> Option<Interval> {
        let first = offsets(gauge, &self.samples[0], 0, 0.0)?;
        // File systems and archives round, and a coarse clock lags.
        let slack = if gauge.scale == Scale::Date { 0.0 } else { 0.05 };
        let narrow = |known, sample| common(known, widened(offsets(gauge, sample, 0, middle(first))?, slack));
        self.samples.iter().try_fold(widened(first, slack), narrow)
    }

    fn ticks(&self, gauge: &Gauge) -> bool {
        self.samples.iter().any(|sample| shown(gauge, sample) != shown(gauge, &self.samples[0]))
    }

    /// Shifts that lead to just before a midnight, and to that midnight.
    fn around_midnight(&self) -> [i64; 2] {
        let by = self.moment.until_nearest_midnight();
        [by - DUSK, by]
    }

    fn time(&mut self, place: Place, time: &WrittenTime, is_dated: bool) -> Option<Gauge> {
        let mut gauge = gauge_at(place, &time.range, Scale::TimeOfDay, reader(place.2, &time.fields))?;
        let (by, first) = (self.moment.hours_away().as_secs(), &self.samples[0]);
        let shifted = self.probe(Probe::Zone(by)).cloned();
        let counts_to_24 = |found: &Captures, _| {
            let hour: u8 = found["h"].to_str().ok()?.parse().ok()?;
            (found.name("p").is_some() || !(1..=12).contains(&hour)).then_some(())
        };
        let (text, start) = (place.2, time.range.start);
        let line = text[text[..start].rfind_byte(b'\n').map_or(0, |end| end + 1)..].lines().next()?;
        let names_zone = !zones(line).is_empty();
        let mut seen = [first].into_iter().chain(&shifted);
        if place.1 != Stream::Times && !seen.any(|outcome| read_in(&gauge, outcome, counts_to_24).is_some()) {
            gauge.scale = Scale::TimeOfHalfDay;
        }
        let offset = self.steady(&gauge)?;
        let there = shifted.as_ref().and_then(|outcome| offsets(&gauge, outcome, by, middle(offset)));
        let moves = there.and_then(|there| common(offset, there)).is_some();
        // A fixed instant moves with the zone too, and the time since the machine started ticks too.
        let is_the_clocks = match self.ticks(&gauge) {
            true => moves || is_dated || holds_multiple(offset, HOUR / 4.0),
            false => moves && is_present(offset) && !self.given.has_instant,
        };
        // It may be cut to the minute, which has just turned.
        let is_cut = |sample| read_in(&gauge, sample, |found, _| (found.name("s")?.as_bytes() == b"00").then_some(()));
        let is_cut = self.samples.iter().all(|sample| is_cut(sample).is_some());
        let is_seasonal = !moves && (!names_zone || self.given.has_zone) && place.1 != Stream::Times;
        (is_the_clocks && !is_cut).then(|| with_offset(Gauge { is_seasonal, ..gauge }, offset))
    }

    fn date(&mut self, place: Place, date: &WrittenDate, fields: &Fields, time: Option<&Gauge>) -> Option<Gauge> {
        let mut gauge = gauge_at(place, &date.range, Scale::Date, reader(place.2, fields))?;
        let mut offset = self.steady(&gauge)?;
        let mut is_in_months = false;
        if let Some(time) = time {
            offset = self.with_time(&gauge, time)?;
            gauge.is_seasonal = time.is_seasonal;
            if is_present(offset) && !date.is_ambiguous {
                return Some(with_offset(gauge, offset));
            }
        } else {
            let runs = self.around_midnight().map(|by| (by, self.probe(Probe::Zone(by)).cloned()));
            let [dusk, dawn] = runs.each_ref().map(|(_, outcome)| shown(&gauge, outcome.as_ref()?));
            let narrow = |known, (by, outcome): &(i64, Option<Outcome>)| {
                common(known, offsets(&gauge, outcome.as_ref()?, *by, middle(offset))?)
            };
            // A month may turn at that midnight, or be too short to have both days.
            let days = (offset[0] / DAY).ceil() * DAY;
            let explained = match dusk == dawn {
                true => (days.abs() < LEAST_MONTH).then_some(offset),
                false => runs.iter().try_fold(offset, narrow),
            };
            is_in_months = explained.is_none();
            offset = explained.or((days.abs() >= LEAST_MONTH).then_some([days, days + DUSK as f64]))?;
        }
        let (offset, slack, is_followed) = self.on_other_days(&gauge, offset)?;
        let is_whole_days = offset[1] - offset[0] < HOUR / 4.0 && holds_multiple(widened(offset, 1.0), DAY);
        if (date.is_ambiguous || is_in_months) && !is_followed {
            None
        } else if (time.is_some() || is_whole_days) && self.is_from_now(offset, is_followed) {
            Some(with_offset(gauge, widened(offset, slack)))
        } else {
            let since = shown(&gauge, &self.samples[0])?[0];
            let gauge = Gauge { since: Some(since as i64), is_seasonal: true, ..gauge };
            is_present(offset).then(|| with_offset(gauge, offset))
        }
    }

    /// The offset of a date that has a time beside it.
    fn with_time(&self, date: &Gauge, time: &Gauge) -> Option<Interval> {
        let first = &self.samples[0];
        let day = read_in(date, first, |found, [began, _]| Some(value(Scale::Date, found, began)?[0] - began))?;
        let written = read_in(time, first, |found, _| value(Scale::TimeOfDay, found, 0.0))?[0];
        let (offset, is_half) = (time.offset.map(|offset| offset as f64), time.scale == Scale::TimeOfHalfDay);
        let cycle = if is_half { DAY / 2.0 } else { DAY };
        let [own, other] = [0.0, cycle].map(|later| {
            let turns = ((day + (written + later).rem_euclid(DAY) - middle(offset)) / cycle).round();
            offset.map(|offset| offset + turns * cycle)
        });
        Some([own, other].into_iter().find(|offset| is_present(*offset)).unwrap_or(hull(own, other)))
    }

    fn epoch(&mut self, place: Place, range: &Range<usize>) -> Option<Gauge> {
        let pattern = format!("(?P<s>[0-9]{{10}})[0-9]{{{}}}", range.len() - 10);
        let gauge =
            gauge_at(place, range, Scale::Epoch, pattern).filter(|_| matches!(range.len(), 10 | 13 | 16 | 19))?;
        let offset = self.steady(&gauge).filter(|_| self.ticks(&gauge))?;
        if is_present(offset) {
            return Some(with_offset(gauge, offset));
        }
        let (offset, slack, is_followed) = self.on_other_days(&gauge, offset)?;
        self.is_from_now(offset, is_followed).then(|| with_offset(gauge, widened(offset, slack)))
    }

    /// A day that is counted from one that the case gave comes nearer as time passes.
    fn is_from_now(&self, offset: Interval, is_followed: bool) -> bool {
        is_followed || !self.given.has_instant || middle(offset).abs() < DAY / 2.0
    }

    /// The offset, by how much the lengths of months may change it, and whether the program went along to the other
    /// days. Nothing if it has another offset there.
    fn on_other_days(&mut self, gauge: &Gauge, mut offset: Interval) -> Option<(Interval, f64, bool)> {
        let distance = middle(offset).abs();
        let (mut is_followed, mut is_fixed) = (true, true);
        // At midnight, a day more or less would fit as well.
        let until_noon = self.moment.until_nearest_midnight() + DAY as i64 / 2;
        for by in POSTDATED_DAYS.map(|days| days * DAY as i64 + until_noon) {
            let outcome = self.probe(Probe::Postdated(by));
            let [there, here] = [by, 0].map(|by| offsets(gauge, outcome?, by, middle(offset)));
            let within = |slack: f64, seen: Option<Interval>| common(widened(offset, slack), seen?);
            match (within(0.0, there), within(0.0, here)) {
                // Without a year, both may fit.
                (Some(narrower), None) => offset = narrower,
                (None, None) if there.is_some() => {
                    within(MONTH_SLACK, there).or(within(MONTH_SLACK, here)).filter(|_| distance >= LEAST_MONTH)?;
                    is_fixed = false;
                }
                _ => is_followed = false,
            }
        }
        let is_sure = distance < LEAST_MONTH || (is_followed && is_fixed && distance < SURE_OF_MONTHS);
        Some((offset, if is_sure { 0.0 } else { MONTH_SLACK }, is_followed))
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::DateTime;
    use jiff::tz::TimeZone;
    use jiff::{Timestamp, ToSpan};
    use model::{Period, Span, StepOutcome};

    use super::*;
    use crate::oracle::fakes::prints;
    use crate::oracle::gauges::annotated;
    use crate::oracle::masks::add_spans;

    /// Is given the local time, and the true one.
    type Program<'a> = &'a dyn Fn(DateTime, DateTime) -> String;

    const DAYS: [&str; 6] = [
        "2031-03-14T05:06:07Z",
        "2031-01-31T23:59:59Z",
        "2031-02-01T00:00:01Z",
        "2032-02-28T12:00:30Z",
        "2031-12-31T18:30:10Z",
        "2033-07-07T11:58:03Z",
    ];

    /// It reads the clock after `wait` seconds, and takes twice that.
    fn run(program: Program, now: Timestamp, by: i64, wait: i64) -> Outcome {
        let [local, utc] = [by, 0].map(|by| TimeZone::UTC.to_datetime(now + (by + wait).seconds()));
        let began = now.as_second() as f64;
        let period = Period(Some([began, began + 2.0 * wait as f64 + 0.1]));
        Outcome { steps: vec![StepOutcome { period, ..prints(program(local, utc)) }] }
    }

    /// Of all pairs of a day of recording and a later one, the share in which the rebuild passes.
    fn passes(original: Program, rebuilt: Program) -> f64 {
        let mut results = Vec::new();
        for now in DAYS.map(|day| day.parse::<Timestamp>().unwrap()) {
            let samples = [now, now - 1.second()].map(|time| run(original, time, 0, 0));
            let mut expected = Expectation::exactly(samples[0].clone());
            add_spans(&mut expected, |_, _, text| vec![Span::anything(0..text.len())]);
            let mut probe = |(Probe::Zone(by) | Probe::Postdated(by)): Probe| Some(run(original, now, by, 0));
            let (moment, given) = (&Moment::at(now), Given::default());
            let gauges =
                Survey { samples: &samples, given, moment, run: &mut probe, probed: BTreeMap::new() }.of(&expected);
            for later in 1..=60 {
                let step = &run(rebuilt, now + (later * 1_000_003).seconds(), 0, later % 2 * 20).steps[0];
                results.push(annotated(gauges.iter(), &step.stdout, step.period, true) == step.stdout.as_slice());
            }
        }
        results.iter().filter(|passes| **passes).count() as f64 / results.len() as f64
    }

    fn ahead(span: jiff::Span, format: &'static str) -> impl Fn(DateTime, DateTime) -> String {
        move |local, _| TimeZone::UTC.to_timestamp(local + span).unwrap().strftime(format).to_string()
    }

    #[test]
    fn an_offset_holds_on_every_later_day_and_another_does_not() {
        let rows = [
            ("%F", 7.days(), 0.days()),
            ("%A, %B %-d", 1.day(), (-1).days()),
            ("%d/%m/%Y", 30.days(), 32.days()),
            ("%F", 1.month(), 2.months()),
            ("%F", 1.year(), 11.months()),
            ("now %T", 0.days(), 10.minutes()),
            ("%-I:%M %p", 0.days(), 12.hours()),
            ("%I:%M:%S", 0.days(), 1.hour()),
            ("%a %b %e %T UTC %Y", 0.days(), 1.day()),
            ("%FT%TZ", 1.hour(), (-300).days()),
            ("%s", 1.hour(), 0.days()),
            ("%s", 1.month(), 1.week()),
        ];
        let shares = rows.map(|(format, right, wrong)| {
            let [right, wrong] = [right, wrong].map(|span| ahead(span, format));
            // A run across midnight may show either date.
            (format, passes(&right, &right), passes(&right, &wrong) < 0.005)
        });
        assert_eq!(shares, rows.map(|(format, ..)| (format, 1.0, true)));
        // Only within seconds of midnight.
        assert!(passes(&ahead(1.day(), "%F"), &ahead(0.days(), "%F")) < 0.02);
    }

    #[test]
    fn what_lies_at_no_fixed_distance_from_now_passes_on_every_later_day() {
        let day = |time: DateTime| time.date().to_string();
        let programs: [Program; 6] = [
            &|local, _| day(local.nth_weekday(1, jiff::civil::Weekday::Monday).unwrap()),
            &|local, _| day(local.first_of_month()),
            &|local, _| day(local + if local.weekday().to_monday_one_offset() == 5 { 3.days() } else { 1.day() }),
            &|_, _| "built 2031-03-14 05:06".into(),
            &|_, utc| day(utc + 9.hours()),
            &|_, utc| (utc + (1 + i64::from(utc.month() > 6)).hours()).strftime("%F %T").to_string(),
        ];
        assert_eq!(programs.map(|program| passes(program, program)), [1.0; 6]);
    }

    #[test]
    fn a_date_that_ignores_the_zone_is_no_older_than_the_recorded_one_and_not_days_ahead() {
        let today: Program = &|_, utc| utc.date().to_string();
        assert_eq!([passes(today, &|_, _| "2030-01-01".into()), passes(today, &ahead(3.days(), "%F"))], [0.0; 2]);
    }
}
