//! Runs a case on both sides, as often as it takes to tell a difference from noise.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::difference::Difference;
use super::experience::Experience;
use super::noise::expectation_of;
use super::{Profile, Reproducer, Rules, Symptom, stopwatch, title};
use crate::model::{Case, Cause, Exit, Expectation, Finding, Interface, Kind, Limit, Outcome, StepOutcome, quick_hash};
use crate::run::{Halt, Manner, Ran, Runner, Side};

const CACHE_BYTES: usize = 16 << 20;
/// A hang is a finding only after this long.
const HANG: Duration = Duration::from_secs(2);
const MAX_SHOWN_BYTES: usize = 64 << 10;

/// Time limits for a step while searching.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub original: Duration,
    pub rebuilt: Duration,
    /// What a run took when it was first measured.
    pub usual_original: Duration,
    pub usual_rebuilt: Duration,
}

pub struct Referee {
    pub rules: Rules,
    pub interface: Interface,
    pub patience: Patience,
    reproducer: Reproducer,
    /// The original has been seen to vary, so rare variations are likely too.
    pub(super) is_noisy: AtomicBool,
    /// A warm start gave another outcome than a cold one.
    is_cold: AtomicBool,
    pub(super) experience: Experience,
    cache: Mutex<(HashMap<u64, Arc<Outcome>>, usize)>,
}

pub enum Ruling {
    Same,
    Differs(Box<Dispute>),
    /// The original gave nothing to judge by, for this reason.
    Void(String),
}

#[derive(Clone)]
pub struct Dispute {
    pub expected: Expectation,
    pub actual: Outcome,
    pub difference: Difference,
    pub symptom: Symptom,
}

impl Dispute {
    /// The step that differs: the original's, then the rebuild's.
    pub fn steps(&self) -> [&StepOutcome; 2] {
        [&self.expected.outcome, &self.actual].map(|outcome| &outcome.steps[self.difference.step])
    }
}

impl Referee {
    pub fn new(rules: Rules, interface: Interface, patience: Patience, reproducer: Reproducer) -> Self {
        let (is_noisy, is_cold, experience, cache) = Default::default();
        Referee { rules, interface, patience, reproducer, is_noisy, is_cold, experience, cache }
    }

    pub fn warm_start_failed(&self) -> bool {
        self.is_cold.load(Relaxed)
    }

    pub fn is_noisy(&self) -> bool {
        self.is_noisy.load(Relaxed)
    }

    pub fn original(&self, runner: &mut Runner, case: &Case, manner: Manner) -> Result<Ran, Halt> {
        let patience = self.patience.original * if manner.is_hasty() { 1 } else { 4 };
        runner.run(Side::Original, case, manner, patience)
    }

    /// For the small cases that shrinking and ablation come to again and again.
    pub fn remembered(&self, runner: &mut Runner, case: &Case) -> Result<Arc<Outcome>, Halt> {
        let key = quick_hash(case);
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(outcome) = cache().0.get(&key).filter(|_| !self.is_noisy()) {
            return Ok(outcome.clone());
        }
        let outcome = Arc::new(self.original(runner, case, Manner::Plain)?.outcome);
        let (outcomes, bytes) = &mut *cache();
        *bytes += outcome.size() + 300;
        if *bytes > CACHE_BYTES {
            (*outcomes, *bytes) = Default::default();
        }
        outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }

    /// May start warm; some of those runs are checked against a cold one.
    pub fn rebuilt(&self, runner: &mut Runner, case: &Case, manner: Manner) -> Result<Ran, Halt> {
        let manner = if self.warm_start_failed() { Manner::Exact } else { manner };
        let ran = runner.run(Side::Rebuilt, case, manner, self.patience.rebuilt)?;
        if ran.was_warm && quick_hash(case).is_multiple_of(200) {
            self.distrust_warm_start(runner, case)?;
        }
        Ok(ran)
    }

    /// Turns warm starts off if they give what no cold start does.
    pub fn distrust_warm_start(&self, runner: &mut Runner, case: &Case) -> Result<(), Halt> {
        let warm = runner.run(Side::Rebuilt, case, Manner::Plain, self.patience.rebuilt)?;
        if !warm.was_warm || warm.outcome.breakdown().is_some() {
            return Ok(());
        }
        let mut cold = Vec::new();
        while cold.len() < 4 && cold.last() != Some(&warm.outcome) {
            cold.push(self.exact_rebuilt(runner, case)?);
        }
        let is_explained =
            expectation_of(&cold).is_none_or(|seen| self.rules.difference(&seen, &warm.outcome).is_none());
        self.is_cold.fetch_or(!is_explained, Relaxed);
        Ok(())
    }

    pub fn exact_rebuilt(&self, runner: &mut Runner, case: &Case) -> Result<Outcome, Halt> {
        Ok(runner.run(Side::Rebuilt, case, Manner::Exact, HANG.max(self.patience.rebuilt * 2))?.outcome)
    }

    pub fn dispute(&self, case: &Case, expected: &Expectation, actual: &Outcome) -> Option<Box<Dispute>> {
        let difference = self.rules.difference(expected, actual)?;
        let [wanted, got] = [&expected.outcome, actual].map(|outcome| &outcome.steps[difference.step]);
        let symptom = Symptom::of(case, &self.interface, &difference, wanted, got);
        Some(Box::new(Dispute { expected: expected.clone(), actual: actual.clone(), difference, symptom }))
    }

    /// A first opinion, from few runs. `original` ran before `actual`.
    pub fn glance(
        &self,
        runner: &mut Runner,
        case: &Case,
        original: &Outcome,
        actual: &Outcome,
    ) -> Result<Ruling, Halt> {
        if let Some(exit) = original.breakdown() {
            return Ok(Ruling::Void(exit.to_string()));
        }
        if original == actual {
            return Ok(Ruling::Same);
        }
        let mut samples = vec![original.clone()];
        while self.is_noisy() && samples.len() < if samples.last() == Some(original) { 2 } else { 4 } {
            samples.push(self.original(runner, case, Manner::Plain)?.outcome);
        }
        Ok(self.rule(case, &samples, actual))
    }

    /// Runs the original once more, to notice noise.
    pub fn varies(&self, runner: &mut Runner, case: &Case, original: &Outcome) -> Result<bool, Halt> {
        let again = self.original(runner, case, Manner::Plain)?.outcome;
        let varies = again != *original && again.breakdown().is_none();
        self.is_noisy.fetch_or(varies, Relaxed);
        Ok(varies)
    }

    fn rule(&self, case: &Case, samples: &[Outcome], actual: &Outcome) -> Ruling {
        if let Some(exit) = samples.iter().find_map(Outcome::breakdown) {
            return Ruling::Void(exit.to_string());
        }
        let expected = expectation_of(samples);
        self.is_noisy.fetch_or(expected.as_ref().is_none_or(|expected| !expected.masks.is_empty()), Relaxed);
        let Some(mut expected) = expected else { return Ruling::Void("ends differently from run to run".into()) };
        stopwatch::mask(case, &mut expected);
        self.dispute(case, &expected, actual).map_or(Ruling::Same, Ruling::Differs)
    }

    /// The verdict. Runs alternate, so that the original sees whatever tick of the clock the rebuild saw.
    pub fn confirm(&self, runner: &mut Runner, case: &Case) -> Result<Ruling, Halt> {
        self.alternate(runner, case, usize::MAX)
    }

    /// The first round of [`confirm`](Self::confirm): enough to go on with, and too little for a finding.
    pub fn screen(&self, runner: &mut Runner, case: &Case) -> Result<Ruling, Halt> {
        self.alternate(runner, case, 1)
    }

    fn alternate(&self, runner: &mut Runner, case: &Case, most_rounds: usize) -> Result<Ruling, Halt> {
        let first = self.original(runner, case, Manner::Exact)?;
        let is_slow = first.took > Duration::from_millis(15);
        let mut samples = vec![first.outcome];
        let mut actuals: Vec<Outcome> = Vec::new();
        loop {
            let (rounds, originals_a_round) = match (self.is_noisy(), is_slow) {
                _ if most_rounds == 1 => (1, 1 + usize::from(self.is_noisy())),
                (false, false) => (3, 3),
                (true, false) => (8, 5),
                (false, true) => (2, 2),
                (true, true) => (5, 3),
            };
            if samples[0].breakdown().is_none() {
                actuals.push(self.exact_rebuilt(runner, case)?);
            }
            for _ in 0..originals_a_round * usize::from(!actuals.is_empty()) {
                let manner = if samples.len() % 2 == 1 { Manner::Shaken } else { Manner::Exact };
                samples.push(self.original(runner, case, manner)?.outcome);
            }
            let ruling = self.rule(case, &samples, actuals.last().unwrap_or(&samples[0]));
            let Ruling::Differs(dispute) = &ruling else { return Ok(ruling) };
            // Each wait for a hang is long, and allows for the machine's load by itself.
            let hangs = dispute.actual.last().exit == Exit::Limit(Limit::Time);
            // No noise makes a program refuse an option that it knows.
            let is_plain = dispute.symptom.kind == Kind::MissingOption && actuals.len() >= 2;
            if hangs || is_plain || actuals.len() >= rounds {
                let stands = actuals.iter().all(|actual| self.rules.difference(&dispute.expected, actual).is_some());
                return Ok(if stands && self.masks_foretell(&samples, dispute) { ruling } else { Ruling::Same });
            }
        }
    }

    /// Masks from half of the runs must fit the other half wherever the rebuild is said to differ.
    /// If they don't, the original has more variety than was seen.
    fn masks_foretell(&self, samples: &[Outcome], dispute: &Dispute) -> bool {
        let (early, late) = samples.split_at(samples.len().div_ceil(2));
        let Some(expected) = expectation_of(early) else { return false };
        let surprises: Vec<_> = late.iter().filter_map(|sample| self.rules.difference(&expected, sample)).collect();
        // A clock that ticks once is no surprise twice.
        let ticks_once = late.windows(2).filter(|pair| pair[0] != pair[1]).count() <= 1;
        ticks_once
            || dispute
                .difference
                .channels
                .iter()
                .any(|channel| !surprises.iter().any(|surprise| surprise.channels.contains(channel)))
    }

    /// For a rebuild that is wrong only now and then, where the original never varies.
    pub fn confirm_intermittent(&self, runner: &mut Runner, case: &Case) -> Result<Ruling, Halt> {
        let first = self.original(runner, case, Manner::Exact)?;
        if self.is_noisy() || first.outcome.breakdown().is_some() || first.took > Duration::from_millis(20) {
            return Ok(Ruling::Same);
        }
        let expected = Expectation::exactly(first.outcome);
        let mut disputes = Vec::new();
        for _ in 0..12 {
            disputes.extend(self.dispute(case, &expected, &self.exact_rebuilt(runner, case)?));
        }
        if disputes.len() < 3 {
            return Ok(Ruling::Same);
        }
        for _ in 0..200 {
            if self.original(runner, case, Manner::Shaken)?.outcome != expected.outcome {
                self.is_noisy.store(true, Relaxed);
                return Ok(Ruling::Same);
            }
        }
        Ok(disputes.pop().map_or(Ruling::Same, Ruling::Differs))
    }

    /// `cause` is given where it is known better than the case alone tells.
    pub fn finding(&self, case: &Case, dispute: &Dispute, cause: Option<Cause>) -> Finding {
        let case = case.up_to(dispute.difference.step);
        let cause = cause.unwrap_or_else(|| dispute.symptom.cause(&Profile::of(&case, &self.interface)));
        let mut shown = dispute.clone();
        let step = case.last_step();
        let screen =
            [(step.terminal.is_some(), "screen"), (step.request.is_some(), "reply"), (step.action.is_some(), "page")];
        for diff in &mut shown.difference.diffs {
            if let Some((_, name)) = screen.iter().find(|(applies, _)| *applies && diff.label == "stdout") {
                diff.label = (*name).to_owned();
            }
            let common = diff.original.iter().zip(diff.rebuilt.iter()).take_while(|(a, b)| a == b).count();
            let skipped = if common > MAX_SHOWN_BYTES / 2 { common - 200 } else { 0 };
            if skipped > 0 {
                diff.label += &format!(" from byte {skipped}");
            }
            for text in [&mut diff.original, &mut diff.rebuilt] {
                text.0 = text.iter().copied().skip(skipped).take(MAX_SHOWN_BYTES).collect();
            }
        }
        Finding {
            id: cause.id(),
            title: title::title(&case, &cause, &shown),
            reproduce: self.reproducer.command(&case, dispute),
            exits: dispute.steps().map(|step| step.exit),
            channels: shown.difference.channels,
            step: shown.difference.step,
            diffs: shown.difference.diffs,
            ignores: None,
            case,
            cause,
            cases: 1,
            status: None,
            pair: None,
            reason: None,
            screenshots: Vec::new(),
        }
    }
}
