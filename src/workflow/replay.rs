//! Runs stored cases on a rebuild, with no original.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, PoisonError};
use std::time::Duration;

use anyhow::Result;

use super::preflight;
use super::session::Session;
use crate::exec::{Executor, Halt, Ran, RunMode, Runner};
use crate::fuzz::Progress;
use crate::model::{Entry, Features, General, Interface, Shape, Sign, Step, Unjudged};
use crate::oracle::{Comparison, Mismatch, Oracle, Profile, Tolerated};

/// Of the cases that pass and of those that fail, this many are run cold as well.
const COLD_SAMPLE: usize = 6;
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
    let results = replay_once(session, oracle, entries)?;
    let of_each = |passed: bool| {
        results
            .iter()
            .zip(entries)
            .filter(move |(result, _)| matches!(result, Replayed::Passed(_)) == passed)
            .take(COLD_SAMPLE)
    };
    let sample: Vec<&Entry> = of_each(true).chain(of_each(false)).map(|(_, entry)| entry).collect();
    if session.subjects.warm_script().is_some() {
        session
            .pool
            .map(&sample, |runner, entry| oracle.distrust_start(runner, &entry.case, first_mode(session)).is_ok());
    }
    if oracle.warm_start_failed() { replay_once(session, oracle, entries) } else { Ok(results) }
}

fn first_mode(session: &Session) -> RunMode {
    if session.outline.is_some() { RunMode::Quick } else { RunMode::Plain }
}

/// Notes the lines that the case runs. A run with probes is not held against the rebuild.
fn first_run(session: &Session, oracle: &Oracle, runner: &mut Runner, entry: &Entry) -> Result<Ran, Halt> {
    let Entry { case, expected, .. } = entry;
    let ran = oracle.rebuilt(runner, case, if case.is_on_pipes() { first_mode(session) } else { RunMode::Exact })?;
    if session.outline.is_none() {
        return Ok(ran);
    }
    let comparison = oracle.compare(case, expected, &ran.outcome);
    if !matches!(comparison, Comparison::Inconclusive(_)) {
        let mut lines = session.lines.lock().unwrap_or_else(PoisonError::into_inner);
        lines.note(ran.trace.as_ref(), matches!(comparison, Comparison::Agrees(_)));
    }
    // One that timed out is run again in any case.
    let is_doubted = ran.was_warm && !ran.outcome.timed_out() && comparison.mismatch().is_some();
    if is_doubted { oracle.rebuilt(runner, case, RunMode::Plain) } else { Ok(ran) }
}

/// A failure of the harness costs its own case, and is trouble.
fn replay_once(session: &Session, oracle: &Oracle, entries: &[Entry]) -> Result<Vec<Replayed>> {
    let noise = LazyLock::new(|| RecordedNoise::of(entries, &oracle.interface));
    let (done, reruns) = (AtomicUsize::new(0), Reruns::default());
    let run = |runner: &mut Runner, entry: &Entry| -> Result<Replayed, Halt> {
        if runner.is_over() {
            return Ok(Replayed::Unjudged(Unjudged::NotRun));
        }
        let first = first_run(session, oracle, runner, entry)?;
        let replayed = reruns.judge(oracle, runner, entry, first, || &*noise)?;
        let (cases, findings) = (done.fetch_add(1, Relaxed) as u64, reruns.failures.load(Relaxed));
        (session.settings.on_progress)(&session.subjects.name, Progress { cases, behaviours: entries.len(), findings });
        Ok(replayed)
    };
    let mut failure = None;
    let settle = |result| match result {
        Ok(replayed) => replayed,
        Err(Halt::Stopped(_)) => Replayed::Unjudged(Unjudged::NotRun),
        Err(Halt::Trouble(error)) => {
            failure.get_or_insert(error);
            Replayed::Unjudged(Unjudged::HarnessFailed)
        }
    };
    let results: Vec<Replayed> = session.pool.map(entries, run).into_iter().map(settle).collect();
    match failure {
        Some(error) if done.into_inner() == 0 => return Err(error),
        Some(error) => session.trouble(format!("the harness failed: {error:#}")),
        None => {}
    }
    Ok(results)
}

/// Where the original was seen to vary. It may do so in like cases too rarely for their recording to have shown it.
struct RecordedNoise {
    is_anywhere: bool,
    is_everywhere: bool,
    features: Features,
}

impl RecordedNoise {
    fn of(entries: &[Entry], interface: &Interface) -> Self {
        let masked: Vec<&Entry> = entries.iter().filter(|entry| !entry.expected.masks.is_empty()).collect();
        RecordedNoise {
            is_anywhere: !masked.is_empty(),
            is_everywhere: masked.len() * CASES_A_MASK > entries.len(),
            features: masked.iter().flat_map(|entry| Profile::of(&entry.case, interface).features).collect(),
        }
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
