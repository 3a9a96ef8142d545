//! The oracle: runs either side of a case, and says whether two outcomes agree.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use exec::{Executor, Halt, Ran, RunMode, Side, Trace};
use model::{
    Case, Channel, Diff, Event, Exit, Expectation, Interface, Leeway, Outcome, Report, StepOutcome, Terminal, Unjudged,
    quick_hash,
};
use sandbox::{Tier, View};

use super::difference::{Difference, Tolerated};
use super::noise::expectation_of;
use super::noise_model::NoiseModel;
use super::refusals::Refusals;
use super::{Rules, Scope, Symptom, frames, replies, screens, stopwatch, wording};

const CACHE_BYTES: usize = 4 << 20;
/// What a cached outcome takes besides its texts.
const CACHE_ENTRY_BYTES: usize = 300;
/// A hang is a finding only after this long.
const HANG: Duration = Duration::from_secs(2);
/// A run on which a verdict rests may take this many times longer, so that load is not taken for a hang.
const EXACT_SLACK: u32 = 4;
/// One warm start in this many is checked against cold ones.
const WARM_CHECK_EVERY: u64 = 200;
const COLD_TRIES: usize = 4;
/// Runs of a noisy original for a first opinion: where they are alike so far, and where they are not.
const STEADY_SAMPLES: usize = 2;
const VARYING_SAMPLES: usize = 4;

/// Enough of an outcome to tell whether another run went the same way.
#[derive(Clone)]
pub struct Gist {
    exits: Vec<Exit>,
    stdout: u64,
}

impl Gist {
    pub fn of(outcome: &Outcome) -> Self {
        Gist {
            exits: outcome.exits(),
            stdout: quick_hash(Vec::from_iter(outcome.steps.iter().map(|step| &step.stdout))),
        }
    }
}

/// Time limits for a step while searching.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    pub original: Duration,
    pub rebuilt: Duration,
    /// What a run took when it was first measured.
    pub usual_original: Duration,
    pub usual_rebuilt: Duration,
}

pub struct Oracle {
    pub rules: Rules,
    pub interface: Interface,
    pub scope: Scope,
    pub timeouts: Timeouts,
    /// The rebuild is compiled, and its probes are in a copy.
    pub has_copy: bool,
    pub(super) tier: Tier,
    pub(super) refusals: Refusals,
    pub(super) noise: NoiseModel,
    /// A warm start gave another outcome than a cold one.
    is_cold: AtomicBool,
    /// Outcomes of the original, and their size.
    cache: Mutex<(HashMap<u64, Arc<Outcome>>, usize)>,
}

#[derive(Clone, Debug)]
pub enum Comparison {
    Agrees(Tolerated),
    Differs(Box<Mismatch>),
    Inconclusive(Inconclusive),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inconclusive {
    pub reason: Unjudged,
    /// How the original ended, if it broke.
    pub exit: Option<Exit>,
}

/// Two outcomes that differ, and what sort of difference that is.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub expected: Expectation,
    pub actual: Outcome,
    pub difference: Difference,
    pub symptom: Symptom,
    /// The diffs as the rebuild wrote them, if known edits have been undone in `actual`.
    pub as_written: Vec<Diff>,
}

impl From<Unjudged> for Inconclusive {
    fn from(reason: Unjudged) -> Self {
        Inconclusive { reason, exit: None }
    }
}

impl Inconclusive {
    /// If the original gives nothing to judge by.
    pub fn by_breakdown(original: &Outcome) -> Option<Self> {
        original.breakdown().map(|exit| Inconclusive { reason: Unjudged::OriginalBroke, exit: Some(exit) })
    }
}

impl Comparison {
    pub fn unjudged(reason: Unjudged) -> Self {
        Comparison::Inconclusive(reason.into())
    }

    pub fn mismatch(self) -> Option<Box<Mismatch>> {
        if let Comparison::Differs(mismatch) = self { Some(mismatch) } else { None }
    }
}

impl Mismatch {
    /// The step that differs: the original's, then the rebuild's.
    pub fn steps(&self) -> [&StepOutcome; 2] {
        [&self.expected.outcome, &self.actual].map(|outcome| &outcome.steps[self.difference.step])
    }

    /// How each side stood where they differ.
    pub fn exits(&self) -> [Exit; 2] {
        self.steps().map(|step| step.after(self.difference.screen).exit)
    }
}

impl Oracle {
    pub fn new(rules: Rules, interface: Interface, timeouts: Timeouts, tier: Tier) -> Self {
        let (scope, noise, is_cold, cache) = Default::default();
        let refusals = Refusals::new(tier, Vec::new());
        Oracle { rules, interface, scope, timeouts, has_copy: false, tier, refusals, noise, is_cold, cache }
    }

    /// `views` are what each side may read.
    pub fn confining_reads(self, views: Vec<View>) -> Self {
        Oracle { refusals: Refusals::new(self.tier, views), ..self }
    }

    pub fn within(self, scope: Scope) -> Self {
        Oracle { scope, ..self }
    }

    /// Completes a report with each tolerance even if it was not needed, and the scope.
    pub fn describe(&self, report: &mut Report) {
        let tolerances = self.rules.tolerances.iter().filter(|_| report.rebuilt.is_some());
        tolerances.for_each(|tolerance| report.counts.tolerate(&tolerance.written, 0));
        self.scope.describe(&self.interface, report);
        report.trouble.extend(self.read_trouble());
        report.notes.extend(self.read_note());
        let live = "the original's screens measure the machine, so their rows with numbers were not compared";
        report.notes.extend(self.noise.has_live_screens().then(|| live.to_owned()));
    }

    /// Every verdict comes from here. Outcomes agree only if all that counts could be compared.
    pub fn compare(&self, case: &Case, expected: &Expectation, actual: &Outcome) -> Comparison {
        let refused = self.refusals.in_original(case, &expected.outcome);
        if let Some(reason) =
            refused.or_else(|| (expected.outcome != *actual).then(|| self.refusals.in_rebuilt(case, actual))?)
        {
            return Comparison::unjudged(reason);
        }
        if replies::may_be_unsent(case, &expected.outcome) {
            return Comparison::unjudged(Unjudged::HarnessFailed);
        }
        let actual = &*frames::aligned(&expected.outcome, replies::respelled(case, &expected.outcome, actual));
        let difference = match self.rules.judge(case, expected, actual) {
            Ok(tolerated) => {
                return self.rules.left_unchecked(expected).map_or(Comparison::Agrees(tolerated), Comparison::unjudged);
            }
            Err(difference) => difference,
        };
        self.refusals.notice_difference(case, &expected.outcome, actual);
        let [wanted, got] =
            [&expected.outcome, actual].map(|outcome| outcome.steps[difference.step].after(difference.screen));
        let (step, wanted, got) = (&case.steps[difference.step], &*wanted, &*got);
        // Earlier editions took a screen too soon after Escape, and at the start of a program that sleeps before it draws.
        let was_early = |terminal: &Terminal| {
            terminal.events.iter().any(Event::is_escape) || (wanted.exit == Exit::Running && wanted.stdout.is_empty())
        };
        if expected.edition < Expectation::EDITION && wanted.exit == got.exit && step.terminal().is_some_and(was_early)
        {
            return Comparison::unjudged(Unjudged::TakenEarly);
        }
        // Keys may select, sort and scroll such a list, until no mask can say where it is.
        let sent = difference.screen.unwrap_or(wanted.screens.0.len());
        if sent > 0
            && difference.channels == [Channel::Stdout]
            && self.noise.has_live_screens()
            && screens::may_show_own_process([&wanted.stdout, &got.stdout], &self.rules.name)
        {
            return Comparison::unjudged(Unjudged::OriginalVaries);
        }
        if difference.channels == [Channel::Stdout]
            && self.rules.leeways(step).contains(&&Leeway::Wording)
            && wording::is_mixed_screen(step, wanted, got)
        {
            return Comparison::unjudged(Unjudged::MixedScreen);
        }
        let symptom = Symptom::of(case, &self.interface, &difference, wanted, got);
        Comparison::Differs(Box::new(Mismatch {
            expected: expected.clone(),
            actual: actual.clone(),
            difference,
            symptom,
            as_written: Vec::new(),
        }))
    }

    /// With masks for what varies among these runs, and for what earlier cases have shown to vary on screens.
    pub(super) fn expectation(&self, samples: &[Outcome]) -> Option<Expectation> {
        let mut expected = expectation_of(samples)?;
        if self.noise.has_live_screens() {
            screens::mask_figures(&mut expected);
        }
        Some(expected)
    }

    /// Masks what varies among runs of the original, and compares the rest.
    pub(super) fn compare_with_samples(&self, case: &Case, samples: &[Outcome], actual: &Outcome) -> Comparison {
        if let Some(broken) = samples.iter().find_map(Inconclusive::by_breakdown) {
            return Comparison::Inconclusive(broken);
        }
        screens::varying_figures(samples, actual).into_iter().for_each(|rows| self.noise.note_figures(rows));
        let expected = self.expectation(samples);
        self.noise.note_noise(expected.as_ref().is_none_or(|expected| !expected.masks.is_empty()));
        let Some(mut expected) = expected else { return Comparison::unjudged(Unjudged::OriginalVaries) };
        if expected.outcome != *actual {
            stopwatch::mask(case, &mut expected);
        }
        self.compare(case, &expected, actual)
    }

    /// The same, with more runs if the rebuild agrees only for want of them.
    pub(super) fn compare_with_enough(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        samples: &mut Vec<Outcome>,
        actual: &Outcome,
    ) -> Result<Comparison, Halt> {
        let comparison = self.compare_with_samples(case, samples, actual);
        let is_doubted = matches!(comparison, Comparison::Agrees(_)) && !samples.contains(actual);
        Ok(match is_doubted && self.sample_draws(executor, case, samples, Some(actual))? {
            true => self.compare_with_samples(case, samples, actual),
            false => comparison,
        })
    }

    /// A first opinion, from few runs. `original` ran before `actual`.
    pub fn compare_quickly(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        original: &Outcome,
        actual: &Outcome,
    ) -> Result<Comparison, Halt> {
        let mut samples = vec![original.clone()];
        while self.is_noisy()
            && original != actual
            && original.breakdown().is_none()
            && samples.len() < if samples.last() == Some(original) { STEADY_SAMPLES } else { VARYING_SAMPLES }
        {
            // More runs would only widen the masks, and each costs all the keys.
            if (case.is_long_session() || self.noise.has_live_screens())
                && let agreed @ Comparison::Agrees(_) = self.compare_with_samples(case, &samples, actual)
            {
                return Ok(agreed);
            }
            samples.push(self.original(executor, case, RunMode::Plain)?.outcome);
        }
        self.compare_with_enough(executor, case, &mut samples, actual)
    }

    /// Runs the original once more, to notice noise.
    pub fn varies(&self, executor: &mut dyn Executor, case: &Case, original: &Outcome) -> Result<bool, Halt> {
        let again = self.original(executor, case, RunMode::Plain)?.outcome;
        let varies = again != *original && again.breakdown().is_none();
        self.noise.note_noise(varies);
        Ok(varies)
    }

    pub fn is_noisy(&self) -> bool {
        self.noise.is_noisy()
    }

    pub fn original(&self, executor: &mut dyn Executor, case: &Case, mode: RunMode) -> Result<Ran, Halt> {
        executor.run(Side::Original, case, mode, self.timeouts.original * if mode.is_hasty() { 1 } else { EXACT_SLACK })
    }

    /// The original's outcome, for the small cases that shrinking and ablation come to again and again.
    pub fn cached_original(&self, executor: &mut dyn Executor, case: &Case) -> Result<Arc<Outcome>, Halt> {
        let key = quick_hash(case);
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(outcome) = cache().0.get(&key).filter(|_| !self.is_noisy()) {
            return Ok(outcome.clone());
        }
        let outcome = Arc::new(self.original(executor, case, RunMode::Plain)?.outcome);
        let (outcomes, bytes) = &mut *cache();
        *bytes += outcome.size() + CACHE_ENTRY_BYTES;
        if *bytes > CACHE_BYTES {
            (*outcomes, *bytes) = Default::default();
        }
        outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }

    /// May start warm; some of those runs are checked against a cold one.
    pub fn rebuilt(&self, executor: &mut dyn Executor, case: &Case, mode: RunMode) -> Result<Ran, Halt> {
        let wants_trace = self.has_copy && mode == RunMode::Quick;
        let mode = if self.warm_start_failed() { RunMode::Exact } else { mode };
        let mut ran = executor.run(Side::Rebuilt, case, mode, self.timeouts.rebuilt)?;
        if ran.was_warm && quick_hash(case).is_multiple_of(WARM_CHECK_EVERY) {
            self.distrust_start(executor, case, mode)?;
        }
        if wants_trace {
            ran.trace = self.trace_copy(executor, case, &Gist::of(&ran.outcome))?;
        }
        Ok(ran)
    }

    /// A copy lies elsewhere than its program, and may do better for that. So it gives only a trace, and only if it
    /// does as the program did.
    pub fn trace_copy(&self, executor: &mut dyn Executor, case: &Case, real: &Gist) -> Result<Option<Trace>, Halt> {
        if real.exits.iter().any(|exit| matches!(exit, Exit::Limit(_))) {
            return Ok(None);
        }
        let ran = executor.run(Side::Rebuilt, case, RunMode::Probed, self.timeouts.rebuilt)?;
        let copy = Gist::of(&ran.outcome);
        Ok(ran.trace.filter(|_| copy.exits == real.exits && (copy.stdout == real.stdout || self.is_noisy())))
    }

    pub fn exact_rebuilt(&self, executor: &mut dyn Executor, case: &Case) -> Result<Outcome, Halt> {
        Ok(executor.run(Side::Rebuilt, case, RunMode::Exact, self.hang_time())?.outcome)
    }

    pub(super) fn hang_time(&self) -> Duration {
        HANG.max(self.timeouts.rebuilt * 2)
    }

    pub fn start_cold(&self) {
        self.is_cold.store(true, Relaxed);
    }

    pub fn warm_start_failed(&self) -> bool {
        self.is_cold.load(Relaxed)
    }

    /// Turns warm starts off if they give what no cold start does, or hide how cold starts vary.
    pub fn distrust_warm_start(&self, executor: &mut dyn Executor, case: &Case) -> Result<(), Halt> {
        self.distrust_start(executor, case, RunMode::Plain)
    }

    /// The same for a run that may have probes.
    pub fn distrust_start(&self, executor: &mut dyn Executor, case: &Case, mode: RunMode) -> Result<(), Halt> {
        let warm = executor.run(Side::Rebuilt, case, mode, self.timeouts.rebuilt)?;
        if !warm.was_warm || warm.outcome.breakdown().is_some() {
            return Ok(());
        }
        let mut cold = Vec::new();
        while cold.len() < COLD_TRIES && cold.last() != Some(&warm.outcome) {
            cold.push(self.exact_rebuilt(executor, case)?);
        }
        let mut is_explained =
            expectation_of(&cold).is_none_or(|seen| self.rules.difference(&seen, &warm.outcome).is_none());
        if is_explained && cold.iter().any(|one| *one != warm.outcome && one.breakdown().is_none()) {
            // Forks share a hash seed and their addresses, and so may repeat where cold starts vary.
            is_explained = executor.run(Side::Rebuilt, case, mode, self.timeouts.rebuilt)?.outcome != warm.outcome;
        }
        self.is_cold.fetch_or(!is_explained, Relaxed);
        Ok(())
    }
}
