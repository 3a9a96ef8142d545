//! Decides what a suite may expect of a case on any day, for any user.

use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;

use super::masks::add_spans;
use super::moment::Moment;
use super::{Profile, Referee, Rules, expectation_of, identity, stopwatch};
use crate::learn::Line;
use crate::model::words::Echoes;
use crate::model::{Case, Exit, Expectation, Mask, Outcome, Rule, StepOutcome, Stream};
use crate::run::{Halt, Manner, Runner};

/// Changes every digit of the time, and keeps the name of the usual zone.
const FAR_ZONE: &str = "UTC-13:37:21";

impl Referee {
    /// Nothing if the case is too unsteady. `earlier` is over a second old.
    pub fn settle(&self, runner: &mut Runner, case: &Case, earlier: Outcome) -> Result<Option<Expectation>, Halt> {
        let features: Vec<String> = Profile::of(case, &self.interface).features.into_iter().collect();
        let samples = self.sample(runner, case, &features, earlier)?;
        let moment = Moment::now();
        self.notice_clock(&moment, case, &samples[0]);
        let Some(mut expected) = steady_expectation(&samples) else { return Ok(None) };
        self.allow_for_order(&features, &mut expected);
        stopwatch::mask(case, &mut expected);
        add_spans(&mut expected, |_, _, bytes| moment.stamps(bytes));
        let at_another_hour = self.at_another_hour(runner, case, &samples[0])?;
        let echoes = Echoes::of(case);
        let reads_clock = &self.experience.reads_clock;
        reads_clock.fetch_or(!foretells(&expected, at_another_hour.as_slice()), Relaxed);
        if reads_clock.load(Relaxed) {
            moment.mask(case, &echoes, &mut expected);
        }
        if !foretells(&expected, at_another_hour.as_slice()) {
            return Ok(None);
        }
        if Line::parse(&case.last_step().args, &self.interface).informative(&self.interface).is_none() {
            add_spans(&mut expected, |_, _, text| identity::spans(text, &echoes));
        }
        Ok(Some(expected))
    }

    fn allow_for_order(&self, features: &[String], expected: &mut Expectation) {
        let (step, result) = (expected.outcome.steps.len() - 1, expected.outcome.last());
        if !result.exit.is_success() || result.stdout.lines().nth(1).is_none() {
            return;
        }
        let rule = expected.rule(step, Stream::Stdout);
        self.experience.note_order(features, rule == Some(&Rule::AnyLineOrder));
        if rule.is_none() && self.experience.shuffles(features) {
            expected.masks.push(Mask { step, stream: Stream::Stdout, rule: Rule::AnyLineOrder });
        }
    }

    /// Notes if the outcome shows today's date, for the sake of cases that show only a part of it.
    fn notice_clock(&self, moment: &Moment, case: &Case, outcome: &Outcome) {
        let shows_now = |step: &StepOutcome| step.streams().any(|stream| moment.shows_in(&step.stream(stream)));
        if outcome.steps.iter().any(shows_now) && !case.data().any(|data| moment.shows_in(data)) {
            self.experience.reads_clock.store(true, Relaxed);
        }
    }

    /// A screen that stays up may draw the time in any way. The clock cannot be moved, but the zone
    /// can; that is telling only where there is no file, whose fixed time would move too.
    fn at_another_hour(&self, runner: &mut Runner, case: &Case, outcome: &Outcome) -> Result<Option<Outcome>, Halt> {
        if case.last_step().terminal.is_none() || outcome.last().exit != Exit::Running || !case.files.is_empty() {
            return Ok(None);
        }
        let mut moved = case.clone();
        moved.steps.iter_mut().for_each(|step| _ = step.env.insert("TZ".into(), FAR_ZONE.into()));
        Ok(Some(self.original(runner, &moved, Manner::Exact)?.outcome))
    }

    /// At least two outcomes, and more where there is reason to doubt that they repeat.
    fn sample(
        &self,
        runner: &mut Runner,
        case: &Case,
        features: &[String],
        earlier: Outcome,
    ) -> Result<Vec<Outcome>, Halt> {
        let mut samples = vec![self.original(runner, case, Manner::Shaken)?.outcome, earlier];
        if samples[0] != samples[1] {
            samples.insert(0, self.original(runner, case, Manner::Exact)?.outcome);
        }
        let is_quick = case.is_on_pipes();
        // Of several faults in a line, parsers often name whichever a hash table gives first.
        let has_faults = !samples[0].last().exit.is_success() && case.last_step().args.len() > 2;
        let is_doubted = is_quick && self.experience.doubts(features);
        loop {
            let varies = samples.iter().any(|sample| *sample != samples[0]);
            let wanted = match (varies, is_doubted) {
                (true, _) if is_quick && differ_only_in_order(&samples) => 4,
                (true, _) if is_quick => 20,
                (true, _) | (_, true) => 8,
                _ => 2 + usize::from(self.is_noisy() || !is_quick) + 2 * usize::from(has_faults && is_quick),
            };
            if samples.len() >= wanted {
                self.is_noisy.fetch_or(varies, Relaxed);
                self.experience.note_variation(features, varies);
                return Ok(samples);
            }
            let manner = if samples.len() % 2 == 1 { Manner::Shaken } else { Manner::Exact };
            samples.push(self.original(runner, case, manner)?.outcome);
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
    // Output that is drawn at random repeats its layout by chance, and then fails another day.
    let is_random = |mask: &Mask| match &mask.rule {
        Rule::Spans(spans) => spans.len() > 1 && spans.iter().any(|span| span.multiline),
        _ => false,
    };
    expectation_of(samples).filter(|expected| !expected.masks.iter().any(is_random))
}

/// Any order is then allowed, so more runs would teach nothing.
fn differ_only_in_order(samples: &[Outcome]) -> bool {
    expectation_of(samples).is_some_and(|expected| expected.masks.iter().all(|mask| mask.rule == Rule::AnyLineOrder))
}
