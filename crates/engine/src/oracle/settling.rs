//! Decides what a suite may expect of a case on any day, for any user.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use exec::harness::files::CLOCK_SLACK;
use exec::harness::laying::ZONE_FILE;
use exec::{Executor, Halt, RunMode};
use jiff::{SignedDuration, Timestamp};
use model::words::Echoes;
use model::{Case, Channel, Exit, Expectation, Feature, Mask, Outcome, Rule, Stream};

use super::masks::add_spans;
use super::moment::{self, Moment, Reading, Shifted};
use super::noise::expectation_of;
use super::noise_model::Variation;
use super::{Oracle, Profile, Rules, screens, stopwatch};

/// A terminal or a server cannot be stalled, and a shorter time than this may repeat there by chance.
const BRIEF: Duration = Duration::from_millis(10);

/// Runs of the original for a case: one that seems steady, one that more runs cannot change, one that
/// is slow or doubted, and one that varies and is quick.
const STEADY_RUNS: usize = 2;
const DECIDED_RUNS: usize = 4;
const DOUBTED_RUNS: usize = 8;
const VARYING_RUNS: usize = 20;
/// For the first cases, if a run is this brief. A coin falls alike so often once in 2,000 cases.
const FIRST_RUNS: usize = 12;
const CHEAP: Duration = Duration::from_millis(100);
/// For a refused line with several arguments.
const FAULT_RUNS: usize = 2;
/// For lines that like cases were seen to shuffle.
const SHUFFLED_RUNS: usize = 40;

const POSTDATED_BY: SignedDuration = SignedDuration::from_hours(465 * 24 + 5);

/// The outcome of a run in which local time was so far ahead.
type ShiftedRun = (SignedDuration, Outcome);

impl Oracle {
    /// Nothing if the case is too unsteady. `earlier` is over a second old.
    pub fn settle(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        earlier: Outcome,
    ) -> Result<Option<Expectation>, Halt> {
        if self.refusals.in_original(case, &earlier).is_some()
            || self.after_its_sleep(executor, case, &earlier)?.is_some()
        {
            return Ok(None);
        }
        let Profile { features, terms, .. } = Profile::of(case, &self.interface);
        let features: Vec<Feature> = features.into_iter().chain(terms).collect();
        let earlier = self.past_its_stamps(executor, case, earlier)?;
        let began = Timestamp::now();
        let mut samples = self.sample(executor, case, &features, earlier)?;
        if samples.iter().flat_map(|sample| &sample.steps).any(|step| step.leaves_its_folder(case).is_some()) {
            return Ok(None);
        }
        self.sample_draws(executor, case, &mut samples, None)?;
        screens::varying_figures(&samples, &samples[1]).into_iter().for_each(|rows| self.noise.note_figures(rows));
        let Some(mut expected) = steady_expectation(self, &samples) else { return Ok(None) };
        if has_lines(&expected.outcome) {
            let rule = expected.rule(case.steps.len() - 1, Stream::Stdout);
            self.noise.note_order(&features, rule == Some(&Rule::AnyLineOrder));
        }
        if !case.is_on_pipes()
            && expected.masks.is_empty()
            && stopwatch::times(case, &expected.outcome).iter().any(|time| *time < BRIEF)
        {
            return Ok(None);
        }
        stopwatch::mask(case, &mut expected);
        let Some(mut expected) = self.for_any_day(executor, case, began, expected)? else { return Ok(None) };
        self.gauge_clock(executor, case, &samples, &mut expected)?;
        self.mask_identity(executor, case, &Echoes::of(case), &mut expected)?;
        Ok(Some(expected))
    }

    /// A time that a program takes from a new archive and gives to a file would pass for the clock's.
    fn past_its_stamps(&self, executor: &mut dyn Executor, case: &Case, earlier: Outcome) -> Result<Outcome, Halt> {
        let has_files = earlier.steps.iter().any(|step| !step.files.is_empty());
        if !has_files || case.data().all(|data| Moment::now().stamps(data).is_empty()) {
            return Ok(earlier);
        }
        std::thread::sleep(CLOCK_SLACK * 2);
        Ok(self.original(executor, case, RunMode::Exact)?.outcome)
    }

    /// For a case that is not settled: no test could ask for the time stamps that it holds.
    pub fn for_any_moment(&self, mut expected: Expectation) -> Expectation {
        let moment = Moment::now();
        add_spans(&mut expected, |_, _, bytes| moment.stamps(bytes));
        expected
    }

    /// Masks what comes from the clock. That cannot be moved, but the time zone can, and so shows what does.
    /// Nothing if the outcome seems to change with the clock in a way that no mask describes.
    fn for_any_day(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        began: Timestamp,
        mut expected: Expectation,
    ) -> Result<Option<Expectation>, Halt> {
        let moment = Moment::since(began);
        add_spans(&mut expected, |_, _, bytes| {
            let mut stamps = moment.stamps(bytes);
            stamps.retain(|stamp| !case.data().any(|data| data.contains_str(&bytes[stamp.range()])));
            stamps
        });
        // It may draw the time in any way. A file's fixed time would move with the zone too.
        let is_screen = case.last_step().terminal().is_some()
            && expected.outcome.last().exit == Exit::Running
            && case.files.is_empty();
        let (mut masked, mut reading) = read_clock(&moment, case, &expected, &[]);
        let shows_clock = !reading.spans.is_empty();
        let reads_clock = self.noise.reads_clock.fetch_or(shows_clock, Relaxed) || shows_clock;
        let mut runs = Vec::new();
        if case.last_step().is_command() && (is_screen || reads_clock || reading.asks_for_hours) {
            let by = moment.hours_away();
            let (zone, moved) = moment::in_zone(case, by);
            runs.extend(shifted(by, &zone, self.original(executor, &moved, RunMode::Exact)?.outcome, &expected));
        }
        if case.last_step().is_command() && reading.asks_for_years {
            let outcome = self.original(executor, case, RunMode::Postdated(POSTDATED_BY.as_secs()))?.outcome;
            runs.extend(shifted(POSTDATED_BY, ZONE_FILE, outcome, &expected));
        }
        if !runs.is_empty() {
            (masked, reading) = read_clock(&Moment::since(began), case, &expected, &runs);
        }
        let mut in_any_zone = masked.clone();
        add_spans(&mut in_any_zone, |_, _, text| moment::zones(text));
        let outcomes: Vec<Outcome> = runs.into_iter().map(|(_, outcome)| outcome).collect();
        let is_unsure = (reads_clock && reading.is_doubtful) || !foretells(&in_any_zone, &outcomes);
        Ok((!is_unsure || (reading.has_instant && !is_screen)).then_some(masked))
    }

    /// At least two outcomes, and more where there is reason to doubt that they repeat.
    fn sample(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        features: &[Feature],
        earlier: Outcome,
    ) -> Result<Vec<Outcome>, Halt> {
        let began = Instant::now();
        let mut samples = vec![self.original(executor, case, RunMode::Shaken)?.outcome, earlier.clone()];
        let is_among_first = self.noise.knows_little() && began.elapsed() < CHEAP;
        if samples[0] != samples[1] {
            samples.insert(0, self.original(executor, case, RunMode::Exact)?.outcome);
        }
        let is_quick = case.is_on_pipes();
        // Of several faults in a line, parsers often name whichever a hash table gives first.
        let has_faults = !samples[0].last().exit.is_success() && case.last_step().args.len() > 2;
        let is_doubted = is_quick && (self.noise.doubts(features) || !stopwatch::times(case, &earlier).is_empty());
        let may_shuffle = is_quick && has_lines(&earlier) && self.noise.shuffles(features);
        loop {
            let varies = samples.iter().any(|sample| *sample != samples[0]);
            let wanted = match (varies, is_doubted) {
                (true, _) if is_quick && is_decided(&samples) => DECIDED_RUNS,
                (true, _) if is_quick => VARYING_RUNS,
                (false, _) if may_shuffle => SHUFFLED_RUNS,
                (false, _) if is_quick && is_among_first => FIRST_RUNS,
                (true, _) | (_, true) => DOUBTED_RUNS,
                _ => {
                    STEADY_RUNS
                        + usize::from(self.is_noisy() || !is_quick)
                        + FAULT_RUNS * usize::from(has_faults && is_quick)
                }
            };
            if samples.len() >= wanted {
                self.noise.note_variation(features, variation(&samples, &earlier));
                return Ok(samples);
            }
            // One patient run has shown what haste would miss.
            if case.is_long_session() {
                samples.push(self.original(executor, case, RunMode::Plain)?.outcome);
            } else {
                self.sample_original(executor, case, &mut samples)?;
            }
        }
    }
}

fn has_lines(outcome: &Outcome) -> bool {
    outcome.last().exit.is_success() && outcome.last().stdout.lines().nth(1).is_some()
}

/// Nothing if the run shows nothing of the clock: it is as expected, or the program refused or repeated the zone.
fn shifted(by: SignedDuration, zone: &str, outcome: Outcome, expected: &Expectation) -> Option<ShiftedRun> {
    let repeats_zone =
        outcome.steps.iter().any(|step| step.streams().any(|stream| step.stream(stream).contains_str(zone)));
    let is_telling = outcome.ends_like(&expected.outcome) && !repeats_zone && outcome != expected.outcome;
    is_telling.then_some((by, outcome))
}

/// The expectation with masks for the clock, and what all its streams together show.
fn read_clock(moment: &Moment, case: &Case, expected: &Expectation, runs: &[ShiftedRun]) -> (Expectation, Reading) {
    let (given, all) = (moment.given_by(case), RefCell::new(Reading::default()));
    let mut masked = expected.clone();
    add_spans(&mut masked, |step, stream, text| {
        let in_run = |(by, outcome): &ShiftedRun| Shifted { by: *by, text: outcome.steps[step].stream(stream).into() };
        let shifted: Vec<Shifted> = runs.iter().map(in_run).collect();
        let mut own = moment.read(text, &given, expected.rule(step, stream).map_or(&[], Rule::spans), &shifted);
        if stream.channel() == Channel::Stdout && case.steps[step].terminal().is_some() && case.files.is_empty() {
            own.spans.extend(shifted.iter().flat_map(|run| moment::pictures(text, &run.text)));
        }
        all.borrow_mut().take_in(&own);
        own.spans
    });
    (masked, all.into_inner())
}

fn foretells(expected: &Expectation, outcomes: &[Outcome]) -> bool {
    outcomes.iter().all(|outcome| Rules::default().difference(expected, outcome).is_none())
}

/// Nothing unless every run ended by itself, and masks from the first half of them fit the rest.
fn steady_expectation(oracle: &Oracle, samples: &[Outcome]) -> Option<Expectation> {
    let ends = |sample: &Outcome| sample.breakdown().is_none() && !matches!(sample.last().exit, Exit::Limit(_));
    let (early, late) = samples.split_at(samples.len().div_ceil(2).max(2));
    let mut places = oracle.expectation(early)?;
    // The shapes are taken from all the runs.
    for mask in &mut places.masks {
        if let Rule::Spans(spans) = &mut mask.rule {
            spans.iter_mut().for_each(|span| span.pattern = None);
        }
    }
    if !samples.iter().all(ends) || !foretells(&places, late) {
        return None;
    }
    oracle.expectation(samples).filter(|expected| !expected.masks.iter().any(is_random))
}

/// Output that is drawn at random repeats its layout by chance, and then fails another day.
fn is_random(mask: &Mask) -> bool {
    matches!(&mask.rule, Rule::Spans(spans) if spans.len() > 1 && spans.iter().any(|span| span.multiline))
}

/// More runs would teach nothing: the case cannot be stored, or any order is allowed.
fn is_decided(samples: &[Outcome]) -> bool {
    expectation_of(samples).is_none_or(|Expectation { masks, .. }| {
        masks.iter().any(is_random) || masks.iter().all(|mask| mask.rule == Rule::AnyLineOrder)
    })
}

fn variation(samples: &[Outcome], earlier: &Outcome) -> Variation {
    let has_spans = |expected: Expectation| expected.masks.iter().all(|mask| matches!(mask.rule, Rule::Spans(_)));
    match samples.iter().filter(|sample| *sample == earlier).count() {
        alike if alike == samples.len() => Variation::None,
        1 if expectation_of(samples).is_some_and(has_spans) => Variation::Plain,
        _ => Variation::Elusive,
    }
}
