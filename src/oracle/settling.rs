//! Decides what a suite may expect of a case on any day, for any user.

use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;

use super::masks::add_spans;
use super::moment::Moment;
use super::noise::expectation_of;
use super::noise_model::Variation;
use super::{Oracle, Profile, Rules, stopwatch};
use crate::exec::{Executor, Halt, RunMode};
use crate::model::words::Echoes;
use crate::model::{Case, Exit, Expectation, Feature, Mask, Outcome, Rule, StepOutcome, Stream};

/// Changes every digit of the time, and keeps the name of the usual zone.
const FAR_ZONE: &str = "UTC-13:37:21";

/// Runs of the original for a case: one that seems steady, one that more runs cannot change, one that
/// is slow or doubted, and one that varies and is quick.
const STEADY_RUNS: usize = 2;
const DECIDED_RUNS: usize = 4;
const DOUBTED_RUNS: usize = 8;
const VARYING_RUNS: usize = 20;
/// For a refused line with several arguments.
const FAULT_RUNS: usize = 2;

impl Oracle {
    /// Nothing if the case is too unsteady. `earlier` is over a second old.
    pub fn settle(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        earlier: Outcome,
    ) -> Result<Option<Expectation>, Halt> {
        if self.refusals.in_original(case, &earlier).is_some() {
            return Ok(None);
        }
        let Profile { features, terms, .. } = Profile::of(case, &self.interface);
        let features: Vec<Feature> = features.into_iter().chain(terms).collect();
        let samples = self.sample(executor, case, &features, earlier)?;
        let moment = Moment::now();
        self.notice_clock(&moment, case, &samples[0]);
        let Some(mut expected) = steady_expectation(&samples) else { return Ok(None) };
        self.allow_for_order(&features, &mut expected);
        stopwatch::mask(case, &mut expected);
        add_spans(&mut expected, |_, _, bytes| moment.stamps(bytes));
        let at_another_hour = self.at_another_hour(executor, case, &samples[0])?;
        let echoes = Echoes::of(case);
        let reads_clock = &self.noise.reads_clock;
        reads_clock.fetch_or(!foretells(&expected, at_another_hour.as_slice()), Relaxed);
        if reads_clock.load(Relaxed) {
            moment.mask(case, &echoes, &mut expected);
        }
        if !foretells(&expected, at_another_hour.as_slice()) {
            return Ok(None);
        }
        self.mask_identity(executor, case, &echoes, &mut expected)?;
        Ok(Some(expected))
    }

    /// For a case that is not settled: no test could ask for the time stamps that it holds.
    pub fn for_any_moment(&self, mut expected: Expectation) -> Expectation {
        let moment = Moment::now();
        add_spans(&mut expected, |_, _, bytes| moment.stamps(bytes));
        expected
    }

    fn allow_for_order(&self, features: &[Feature], expected: &mut Expectation) {
        let (step, result) = (expected.outcome.steps.len() - 1, expected.outcome.last());
        if !result.exit.is_success() || result.stdout.lines().nth(1).is_none() {
            return;
        }
        let rule = expected.rule(step, Stream::Stdout);
        self.noise.note_order(features, rule == Some(&Rule::AnyLineOrder));
        if rule.is_none() && self.noise.shuffles(features) {
            expected.masks.push(Mask { step, stream: Stream::Stdout, rule: Rule::AnyLineOrder });
        }
    }

    /// Notes if the outcome shows today's date, for the sake of cases that show only a part of it.
    fn notice_clock(&self, moment: &Moment, case: &Case, outcome: &Outcome) {
        let shows_now = |step: &StepOutcome| step.streams().any(|stream| moment.shows_in(&step.stream(stream)));
        if outcome.steps.iter().any(shows_now) && !case.data().any(|data| moment.shows_in(data)) {
            self.noise.reads_clock.store(true, Relaxed);
        }
    }

    /// A screen that stays up may draw the time in any way. The clock cannot be moved, but the zone
    /// can; that is telling only where there is no file, whose fixed time would move too.
    fn at_another_hour(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        outcome: &Outcome,
    ) -> Result<Option<Outcome>, Halt> {
        if case.last_step().terminal().is_none() || outcome.last().exit != Exit::Running || !case.files.is_empty() {
            return Ok(None);
        }
        let mut moved = case.clone();
        moved.steps.iter_mut().for_each(|step| _ = step.env.insert("TZ".into(), FAR_ZONE.into()));
        Ok(Some(self.original(executor, &moved, RunMode::Exact)?.outcome))
    }

    /// At least two outcomes, and more where there is reason to doubt that they repeat.
    fn sample(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        features: &[Feature],
        earlier: Outcome,
    ) -> Result<Vec<Outcome>, Halt> {
        let mut samples = vec![self.original(executor, case, RunMode::Shaken)?.outcome, earlier.clone()];
        if samples[0] != samples[1] {
            samples.insert(0, self.original(executor, case, RunMode::Exact)?.outcome);
        }
        let is_quick = case.is_on_pipes();
        // Of several faults in a line, parsers often name whichever a hash table gives first.
        let has_faults = !samples[0].last().exit.is_success() && case.last_step().args.len() > 2;
        let is_doubted = is_quick && self.noise.doubts(features);
        loop {
            let varies = samples.iter().any(|sample| *sample != samples[0]);
            let wanted = match (varies, is_doubted) {
                (true, _) if is_quick && is_decided(&samples) => DECIDED_RUNS,
                (true, _) if is_quick => VARYING_RUNS,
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
            self.sample_original(executor, case, &mut samples)?;
        }
    }
}

fn foretells(expected: &Expectation, outcomes: &[Outcome]) -> bool {
    outcomes.iter().all(|outcome| Rules::default().difference(expected, outcome).is_none())
}

/// Nothing unless every run ended by itself, and masks from the first half of them fit the rest.
fn steady_expectation(samples: &[Outcome]) -> Option<Expectation> {
    let ends = |sample: &Outcome| sample.breakdown().is_none() && !matches!(sample.last().exit, Exit::Limit(_));
    let (early, late) = samples.split_at(samples.len().div_ceil(2).max(2));
    if !samples.iter().all(ends) || !foretells(&expectation_of(early)?, late) {
        return None;
    }
    expectation_of(samples).filter(|expected| !expected.masks.iter().any(is_random))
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
