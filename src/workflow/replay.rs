//! Runs stored cases on a rebuild, with no original.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;

use super::preflight;
use super::session::Session;
use crate::exec::{Executor, Halt, Patience, Ran, RunMode, Runner};
use crate::fuzz::Progress;
use crate::model::{CaseKey, Entry, Features, General, Interface, Shape, Sign, Step, Unjudged};
use crate::oracle::{Comparison, Mismatch, Oracle, Profile, Tolerated};
use crate::rebuild::Footprint;

/// Of each batch, about this many cases are judged by a cold run, from the smallest to the largest.
const COLD_SAMPLE: usize = 16;
/// The original's time is not known here, so a quick rebuild still gets this long.
const LEAST_TIMEOUT: Duration = Duration::from_millis(800);
/// Past this many hangs, the rest get only the short time limit of a search.
const MAX_LONG_WAITS: usize = 4;
/// Among more failures than these, one that came by chance changes no verdict.
const FEW_FAILURES: usize = 5;
const MOST_RERUNS: usize = 4;
/// A case that failed and then passed is run this often to see it fail again.
const FLAKY_RUNS: usize = 60;
/// Noise is taken to be anywhere if more than one case in this many has a mask.
const CASES_A_MASK: usize = 10;
/// After so many failures in a row that were the same without probes, no more are run twice.
const PROBE_TRIALS: usize = 20;

pub enum Replayed {
    Passed(Tolerated),
    Failed(Box<Mismatch>),
    Unjudged(Unjudged),
}

impl Replayed {
    pub fn mismatch(&self) -> Option<&Mismatch> {
        if let Replayed::Failed(mismatch) = self { Some(mismatch) } else { None }
    }
}

pub fn oracle_for(session: &Session, interface: Interface, entries: &[Entry]) -> Result<Arc<Oracle>> {
    let launch =
        entries.first().map_or_else(|| session.launch(), |entry| Step::with_args(entry.case.steps[0].args.clone()));
    let mut timeouts = preflight::measure(session, &launch)?;
    timeouts.rebuilt = session.settings.timeout.unwrap_or(timeouts.rebuilt.max(LEAST_TIMEOUT));
    session.oracle(interface, timeouts)
}

pub fn replay(session: &Session, oracle: &Oracle, entries: &[Entry]) -> Result<Vec<Replayed>> {
    let noise = || RecordedNoise::of(entries.iter(), entries.len(), &oracle.interface);
    Replayer::trusted(session, oracle, entries.len(), &noise, |replayer| replayer.run(entries))
}

/// One pass over a suite, which may come in batches.
pub struct Replayer<'a> {
    session: &'a Session<'a>,
    oracle: &'a Oracle,
    total: usize,
    find_noise: &'a (dyn Fn() -> RecordedNoise + Sync),
    noise: OnceLock<RecordedNoise>,
    began_cold: bool,
    done: AtomicUsize,
    reruns: Reruns,
    /// The failures that came again without probes.
    not_by_probes: AtomicUsize,
    waits_in_vain: AtomicUsize,
    has_failed: bool,
    pub footprints: Mutex<HashMap<CaseKey, Footprint>>,
}

impl<'a> Replayer<'a> {
    /// Makes the pass again, cold, if it shows that warm starts cannot be trusted.
    pub fn trusted<R>(
        session: &'a Session<'a>,
        oracle: &'a Oracle,
        total: usize,
        find_noise: &'a (dyn Fn() -> RecordedNoise + Sync),
        mut pass: impl FnMut(&mut Replayer) -> Result<R>,
    ) -> Result<R> {
        loop {
            let mut replayer = Replayer {
                session,
                oracle,
                total,
                find_noise,
                noise: OnceLock::new(),
                began_cold: oracle.warm_start_failed(),
                done: AtomicUsize::new(0),
                reruns: Reruns::default(),
                not_by_probes: AtomicUsize::new(0),
                waits_in_vain: AtomicUsize::new(0),
                has_failed: false,
                footprints: Mutex::default(),
            };
            let result = pass(&mut replayer)?;
            if !replayer.is_void() {
                return Ok(result);
            }
        }
    }

    pub fn is_void(&self) -> bool {
        self.oracle.warm_start_failed() && !self.began_cold
    }

    /// A failure of the harness costs its own case, and is trouble.
    pub fn run(&mut self, entries: &[Entry]) -> Result<Vec<Replayed>> {
        let session = self.session;
        let mut failure = None;
        let settle = |result| match result {
            Ok(replayed) => replayed,
            Err(Halt::Stopped(_)) => Replayed::Unjudged(Unjudged::NotRun),
            Err(Halt::Trouble(error)) => {
                failure.get_or_insert(error);
                Replayed::Unjudged(Unjudged::HarnessFailed)
            }
        };
        let (numbered, spacing) = (Vec::from_iter(entries.iter().enumerate()), (entries.len() / COLD_SAMPLE).max(1));
        let results = session.pool.map(&numbered, |runner, (at, entry)| self.run_one(runner, entry, at % spacing == 0));
        let results: Vec<Replayed> = results.into_iter().map(settle).collect();
        if let Some(error) = failure.filter(|_| !std::mem::replace(&mut self.has_failed, true)) {
            if self.done.load(Relaxed) == 0 {
                return Err(error);
            }
            session.trouble(format!("the harness failed: {error:#}"));
        }
        Ok(results)
    }

    fn mode(&self) -> RunMode {
        if self.session.outline.is_some() { RunMode::Quick } else { RunMode::Plain }
    }

    fn run_one(&self, runner: &mut Runner, entry: &Entry, is_sampled: bool) -> Result<Replayed, Halt> {
        if runner.is_over() || self.is_void() {
            return Ok(Replayed::Unjudged(Unjudged::NotRun));
        }
        let Replayer { session, oracle, .. } = self;
        let mut patience = match entry.may_be_slow() && session.settings.timeout.is_none() {
            true => Patience::new(&session.pool.clock, self.waits_in_vain.load(Relaxed)).recorded(entry),
            false => Patience::default(),
        };
        let executor = &mut patience.over(runner);
        let mut first = self.first_run(executor, entry)?;
        if is_sampled && first.was_warm && !first.outcome.timed_out() {
            let outcome = oracle.exact_rebuilt(executor, &entry.case)?;
            if outcome != first.outcome {
                oracle.distrust_start(executor, &entry.case, self.mode())?;
            }
            first = Ran { outcome, ..Ran::default() };
        }
        let replayed = self.reruns.judge(oracle, executor, entry, first, || self.noise.get_or_init(self.find_noise))?;
        self.waits_in_vain.fetch_add(usize::from(patience.was_in_vain), Relaxed);
        let (cases, findings) = (self.done.fetch_add(1, Relaxed) as u64, self.reruns.failures.load(Relaxed));
        let progress = Progress { cases, behaviours: self.total, findings };
        (self.session.settings.on_progress)(&self.session.subjects.name, progress);
        Ok(replayed)
    }

    /// Notes the lines that the case runs. A run with probes is held against the rebuild only once they have proved harmless.
    fn first_run(&self, runner: &mut dyn Executor, Entry { case, expected, .. }: &Entry) -> Result<Ran, Halt> {
        let Replayer { session, oracle, .. } = self;
        let ran = oracle.rebuilt(runner, case, if case.is_on_pipes() { self.mode() } else { RunMode::Exact })?;
        let Some(outline) = &session.outline else { return Ok(ran) };
        let comparison = oracle.compare(case, expected, &ran.outcome);
        if !matches!(comparison, Comparison::Inconclusive(_)) {
            let mut lines = session.lines.lock().unwrap_or_else(PoisonError::into_inner);
            lines.note(ran.trace.as_ref(), matches!(comparison, Comparison::Agrees(_)));
        }
        let whole = ran.trace.as_ref().filter(|trace| !trace.is_partial && matches!(comparison, Comparison::Agrees(_)));
        let footprint = whole.map(|trace| (case.key(), Footprint::of(trace, outline)));
        self.footprints.lock().unwrap_or_else(PoisonError::into_inner).extend(footprint);
        // One that timed out is run again in any case.
        let is_doubted = ran.was_warm && !ran.outcome.timed_out() && comparison.mismatch().is_some();
        // Probes take room on the stack and in memory, which shows only in a traceback.
        let has_crashed = ran.outcome.steps.iter().any(|step| step.stderr.contains_str("Traceback"));
        if !is_doubted || (self.not_by_probes.load(Relaxed) >= PROBE_TRIALS && !has_crashed) {
            return Ok(ran);
        }
        let plain = oracle.rebuilt(runner, case, RunMode::Plain)?;
        match plain.outcome == ran.outcome {
            true => _ = self.not_by_probes.fetch_add(1, Relaxed),
            false => self.not_by_probes.store(0, Relaxed),
        }
        Ok(plain)
    }
}

/// Where the original was seen to vary. It may do so in like cases too rarely for their recording to have shown it.
pub struct RecordedNoise {
    is_anywhere: bool,
    is_everywhere: bool,
    features: Features,
}

impl RecordedNoise {
    /// `entries` need be only those with masks, of `total` in all.
    pub fn of<E: Borrow<Entry>>(entries: impl Iterator<Item = E>, total: usize, interface: &Interface) -> Self {
        let (mut masked, mut features) = (0, Features::new());
        for entry in entries.filter(|entry| !entry.borrow().expected.masks.is_empty()) {
            masked += 1;
            features.extend(Profile::of(&entry.borrow().case, interface).features);
        }
        RecordedNoise { is_anywhere: masked > 0, is_everywhere: masked * CASES_A_MASK > total, features }
    }

    /// Threads, hash tables and clocks change orders, numbers, and which of several faults is named.
    fn may_explain(&self, entry: &Entry, slip: &Mismatch, interface: &Interface) -> bool {
        let is_like_noise = match &slip.symptom.sign {
            Sign::Shape(shape) => matches!(shape, Shape::LineOrder | Shape::PartOrder | Shape::Numbers),
            sign => !slip.symptom.original_succeeds && !sign.is(General::HelpText),
        };
        let is_near =
            || self.is_everywhere || !Profile::of(&entry.case, interface).features.is_disjoint(&self.features);
        let has_mask_there =
            entry.expected.masks.iter().any(|mask| slip.difference.channels.contains(&mask.stream.channel()));
        (is_like_noise && is_near()) || (has_mask_there && slip.symptom.sign.is_vague())
    }
}

/// Decides how often a case that fails is run again.
#[derive(Default)]
struct Reruns {
    hangs: AtomicUsize,
    /// Cases that failed at first, those that failed for good, and those that failed only in some runs.
    doubted: AtomicUsize,
    failures: AtomicUsize,
    flaky: AtomicUsize,
}

impl Reruns {
    fn judge<'a>(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        entry: &Entry,
        first: Ran,
        noise: impl FnOnce() -> &'a RecordedNoise,
    ) -> Result<Replayed, Halt> {
        let Entry { case, expected, .. } = entry;
        let mut mismatch = match oracle.compare(case, expected, &first.outcome) {
            Comparison::Differs(mismatch) => mismatch,
            Comparison::Agrees(tolerated) => return Ok(Replayed::Passed(tolerated)),
            Comparison::Inconclusive(why) => return Ok(Replayed::Unjudged(why.reason)),
        };
        let was_late = first.outcome.timed_out();
        let mut is_cold = !first.was_warm;
        for _ in 0..self.reruns(entry, was_late) {
            let actual = oracle.exact_rebuilt(executor, case)?;
            match oracle.compare(case, expected, &actual) {
                // A rerun that was only slow says less than the first run did.
                Comparison::Differs(_) if actual.timed_out() && !was_late => {}
                Comparison::Differs(again) => (mismatch, is_cold) = (again, true),
                Comparison::Inconclusive(why) => return Ok(Replayed::Unjudged(why.reason)),
                // The machine was busy, or a screen was caught between two drawings.
                Comparison::Agrees(tolerated)
                    if was_late || !(case.is_on_pipes() || case.last_step().request().is_some()) =>
                {
                    return Ok(Replayed::Passed(tolerated));
                }
                Comparison::Agrees(_) => return self.judge_slip(oracle, executor, entry, mismatch, is_cold, noise()),
            }
        }
        // The first failure speaks for the rest, unless the rebuild is known to be flaky.
        let looked_into = if self.flaky.load(Relaxed) > 0 { FEW_FAILURES } else { 1 };
        if self.failures.load(Relaxed) < looked_into && oracle.is_ever_right(executor, case, &mismatch)? {
            return self.judge_slip(oracle, executor, entry, mismatch, is_cold, noise());
        }
        self.hangs.fetch_add(usize::from(mismatch.actual.timed_out()), Relaxed);
        self.failures.fetch_add(1, Relaxed);
        Ok(Replayed::Failed(mismatch))
    }

    /// The case failed and then passed. One slip of a cold start is enough where the original never varied.
    fn judge_slip(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        entry: &Entry,
        mut slip: Box<Mismatch>,
        is_cold: bool,
        noise: &RecordedNoise,
    ) -> Result<Replayed, Halt> {
        if noise.may_explain(entry, &slip, &oracle.interface) {
            return Ok(Replayed::Unjudged(Unjudged::OriginalVaries));
        }
        let mut is_sure = is_cold && (!noise.is_anywhere || self.flaky.load(Relaxed) > 0);
        for _ in 0..FLAKY_RUNS {
            if is_sure {
                break;
            }
            let actual = oracle.exact_rebuilt(executor, &entry.case)?;
            if let Some(again) =
                oracle.compare(&entry.case, &entry.expected, &actual).mismatch().filter(|_| !actual.timed_out())
            {
                (slip, is_sure) = (again, true);
            }
        }
        if !is_sure && !is_cold {
            oracle.distrust_warm_start(executor, &entry.case)?;
            return Ok(Replayed::Passed(Tolerated::new()));
        } else if !is_sure {
            return Ok(Replayed::Unjudged(Unjudged::NotRepeated));
        }
        self.flaky.fetch_add(1, Relaxed);
        slip.symptom.mark_flaky();
        Ok(Replayed::Failed(slip))
    }

    /// A failure that came by chance is likeliest on a screen, and beside known noise.
    fn reruns(&self, entry: &Entry, was_late: bool) -> usize {
        if was_late {
            usize::from(self.hangs.load(Relaxed) < MAX_LONG_WAITS)
        } else if self.doubted.fetch_add(1, Relaxed) < FEW_FAILURES || self.flaky.load(Relaxed) > 0 {
            if entry.case.last_step().is_command() { MOST_RERUNS } else { 1 }
        } else {
            usize::from(!entry.case.is_on_pipes() || !entry.expected.masks.is_empty())
        }
    }
}
