//! Runs stored cases on a rebuild, with no original.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::ByteSlice;
use engine::fuzz::Progress;
use engine::oracle::{Comparison, Mismatch, Oracle, Profile, Tolerated, is_timing_free};
use engine::rebuild::Footprint;
use exec::{Executor, Halt, Patience, Ran, RunMode, Runner};
use foldhash::{HashMap, HashSet};
use model::{CaseKey, Entry, Features, General, Interface, Shape, Sign, Step, Unjudged};

use super::preflight;
use super::session::Session;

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
/// A failure that timing may explain counts if it comes so many more times, each within `STREAK` runs of the last.
/// One in half of the runs then counts 996 times in 1000, and one in a fiftieth of them once.
const RECURRENCES: usize = 4;
const STREAK: usize = 10;
/// Each hang is a long wait.
const RECURRING_HANGS: usize = 2;
/// A case that is only slow is not run for longer to see it hang.
const STREAK_TIME: Duration = Duration::from_secs(1);
/// A short `check` must still be able to clear a case that has failed.
const SUSPECT_TIME: Duration = Duration::from_secs(2);
/// Noise is taken to be anywhere if more than one case in this many has a mask.
const CASES_A_MASK: usize = 10;
/// After so many failures in a row that were the same without probes, no more are run twice.
const PROBE_TRIALS: usize = 20;

pub enum Replayed {
    Passed(Tolerated),
    Failed(Box<Mismatch>),
    Unjudged(Unjudged),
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
    /// The cases that this build has failed in an earlier `check`.
    pub suspects: HashSet<CaseKey>,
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
                suspects: HashSet::default(),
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
        let noise = || self.noise.get_or_init(self.find_noise);
        let mut replayed = self.reruns.judge(oracle, executor, entry, first, noise)?;
        if matches!(replayed, Replayed::Passed(_)) && self.suspects.contains(&entry.case.key()) {
            replayed = self.reruns.judge_suspect(oracle, executor, entry, noise())?.unwrap_or(replayed);
        }
        self.waits_in_vain.fetch_add(usize::from(patience.was_in_vain), Relaxed);
        let (cases, findings) = (self.done.fetch_add(1, Relaxed) as u64, self.reruns.failures.load(Relaxed));
        let progress = Progress { cases, behaviours: self.total, findings };
        (self.session.settings.on_progress)(&self.session.subjects.name, progress);
        Ok(replayed)
    }

    /// Notes the lines that the case runs. A run with probes is held against the rebuild only once they have proved harmless.
    fn first_run(&self, runner: &mut dyn Executor, Entry { case, expected, .. }: &Entry) -> Result<Ran, Halt> {
        let Replayer { session, oracle, .. } = self;
        let is_hasty = case.is_on_pipes() || case.is_long_session();
        let ran = oracle.rebuilt(runner, case, if is_hasty { self.mode() } else { RunMode::Exact })?;
        let Some(outline) = &session.outline else { return Ok(ran) };
        let comparison = oracle.compare(case, expected, &ran.outcome);
        if !matches!(comparison, Comparison::Inconclusive(_)) {
            let mut lines = session.lines.lock().unwrap_or_else(PoisonError::into_inner);
            lines.note(ran.trace.as_ref(), matches!(comparison, Comparison::Agrees(_)));
        }
        let is_of_use = outline.is_script() && matches!(comparison, Comparison::Agrees(_));
        let whole = ran.trace.as_ref().filter(|trace| is_of_use && !trace.is_partial);
        let footprint = whole.map(|trace| (case.key(), Footprint::of(trace, outline)));
        self.footprints.lock().unwrap_or_else(PoisonError::into_inner).extend(footprint);
        // One that timed out is run again in any case.
        let is_doubted =
            outline.is_script() && ran.was_warm && !ran.outcome.timed_out() && comparison.mismatch().is_some();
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
    fn may_explain(&self, entry: &Entry, failure: &Mismatch, interface: &Interface) -> bool {
        let is_like_noise = match &failure.symptom.sign {
            Sign::Shape(shape) => matches!(shape, Shape::LineOrder | Shape::PartOrder | Shape::Numbers),
            sign => !failure.symptom.original_succeeds && !sign.is(General::HelpText),
        };
        let is_near =
            || self.is_everywhere || !Profile::of(&entry.case, interface).features.is_disjoint(&self.features);
        let has_mask_there =
            entry.expected.masks.iter().any(|mask| failure.difference.channels.contains(&mask.stream.channel()));
        (is_like_noise && is_near()) || (has_mask_there && failure.symptom.sign.is_vague())
    }
}

fn rerun(oracle: &Oracle, executor: &mut dyn Executor, entry: &Entry) -> Result<Option<Box<Mismatch>>, Halt> {
    Ok(oracle.compare(&entry.case, &entry.expected, &oracle.exact_rebuilt(executor, &entry.case)?).mismatch())
}

/// The machine may have been busy, or a screen caught between two drawings.
fn may_be_timing(entry: &Entry, Mismatch { actual, .. }: &Mismatch) -> bool {
    actual.timed_out()
        || !(is_timing_free(&entry.case, [&entry.expected.outcome, actual]) || actual.last().exit.is_crash())
}

/// Decides how often a case that fails is run again.
#[derive(Default)]
struct Reruns {
    hangs: AtomicUsize,
    /// Cases that failed at first, those that failed for good, and those that failed only in some runs.
    doubted: AtomicUsize,
    failures: AtomicUsize,
    flaky: AtomicUsize,
    /// Suspects that are now right in every run.
    cleared: AtomicUsize,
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
                Comparison::Agrees(tolerated) if may_be_timing(entry, &mismatch) => {
                    let failure = self.judge_recurrence(oracle, executor, entry, mismatch, noise())?;
                    return Ok(failure.unwrap_or(Replayed::Passed(tolerated)));
                }
                Comparison::Agrees(_) => {
                    return self.judge_failure(oracle, executor, entry, mismatch, is_cold, noise());
                }
            }
        }
        if oracle.is_only_late(executor, case, &mismatch)? {
            return Ok(Replayed::Unjudged(Unjudged::TakenEarly));
        }
        // The first failure speaks for the rest, unless the rebuild is known to be flaky.
        let looked_into = if self.flaky.load(Relaxed) > 0 { FEW_FAILURES } else { 1 };
        if self.failures.load(Relaxed) < looked_into && oracle.is_ever_right(executor, case, &mismatch)? {
            return self.judge_failure(oracle, executor, entry, mismatch, is_cold, noise());
        }
        self.hangs.fetch_add(usize::from(mismatch.actual.timed_out()), Relaxed);
        self.failures.fetch_add(1, Relaxed);
        Ok(Replayed::Failed(mismatch))
    }

    /// The case failed in an earlier `check`, and has now passed. Either the rebuild is flaky, or something outside
    /// the build was mended. Nothing if it is right in many more runs.
    fn judge_suspect(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        entry: &Entry,
        noise: &RecordedNoise,
    ) -> Result<Option<Replayed>, Halt> {
        let is_quick = entry.case.last_step().is_command() && entry.seconds == 0;
        let runs = if is_quick && self.cleared.load(Relaxed) < FEW_FAILURES { FLAKY_RUNS } else { MOST_RERUNS };
        let began = Instant::now();
        for _ in (0..runs).take_while(|run| *run < MOST_RERUNS || began.elapsed() < SUSPECT_TIME) {
            match rerun(oracle, executor, entry)? {
                Some(failure) if may_be_timing(entry, &failure) => {
                    return self.judge_recurrence(oracle, executor, entry, failure, noise);
                }
                Some(failure) => return self.judge_failure(oracle, executor, entry, failure, true, noise).map(Some),
                None => {}
            }
        }
        self.cleared.fetch_add(1, Relaxed);
        Ok(None)
    }

    /// For a failure that timing may explain. Nothing unless it comes again and again.
    fn judge_recurrence(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        entry: &Entry,
        mut failure: Box<Mismatch>,
        noise: &RecordedNoise,
    ) -> Result<Option<Replayed>, Halt> {
        let is_hang = failure.actual.timed_out();
        for _ in 0..if is_hang { RECURRING_HANGS } else { RECURRENCES } {
            let began = Instant::now();
            let runs = (0..STREAK).take_while(|_| !is_hang || began.elapsed() < STREAK_TIME);
            let mut failures = runs.filter_map(|_| rerun(oracle, executor, entry).transpose());
            let is_alike = |again: &Mismatch| again.actual.timed_out() == is_hang;
            let Some(again) = failures.find(|again| again.as_deref().map_or(true, is_alike)) else { return Ok(None) };
            failure = again?;
        }
        self.hangs.fetch_add(usize::from(is_hang), Relaxed);
        Ok(Some(match noise.may_explain(entry, &failure, &oracle.interface) {
            true => Replayed::Unjudged(Unjudged::OriginalVaries),
            false => self.fail_as_flaky(failure),
        }))
    }

    fn fail_as_flaky(&self, mut failure: Box<Mismatch>) -> Replayed {
        self.flaky.fetch_add(1, Relaxed);
        failure.symptom.mark_flaky();
        Replayed::Failed(failure)
    }

    /// The case failed and then passed. One failure of a cold start is enough where the original never varied.
    fn judge_failure(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        entry: &Entry,
        mut failure: Box<Mismatch>,
        is_cold: bool,
        noise: &RecordedNoise,
    ) -> Result<Replayed, Halt> {
        if noise.may_explain(entry, &failure, &oracle.interface) {
            return Ok(Replayed::Unjudged(Unjudged::OriginalVaries));
        }
        let mut is_sure = is_cold && (!noise.is_anywhere || self.flaky.load(Relaxed) > 0);
        for _ in 0..FLAKY_RUNS {
            if is_sure {
                break;
            }
            if let Some(again) = rerun(oracle, executor, entry)?.filter(|again| !again.actual.timed_out()) {
                (failure, is_sure) = (again, true);
            }
        }
        if !is_sure && !is_cold {
            oracle.distrust_warm_start(executor, &entry.case)?;
            return Ok(Replayed::Passed(Tolerated::new()));
        } else if !is_sure {
            return Ok(Replayed::Unjudged(Unjudged::NotRepeated));
        }
        Ok(self.fail_as_flaky(failure))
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

#[cfg(test)]
mod tests {
    use engine::oracle::fakes::{oracle, prints};
    use exec::Side;
    use model::{Case, Exit, Expectation, Limit, Outcome, Reason, StepOutcome};

    use super::*;

    /// Of a case on a terminal, whose right and wrong runs end in these ways. Runs count from 0.
    fn verdict([right, wrong]: [Exit; 2], is_suspect: bool, is_wrong: impl Fn(u32) -> bool) -> &'static str {
        let case: Case = serde_json::from_str(r#"{"steps": [{"terminal": {}}]}"#).unwrap();
        let (right, wrong) =
            (StepOutcome { exit: right, ..prints("a\n") }, StepOutcome { exit: wrong, ..prints("b\n") });
        let expected = Expectation::exactly(Outcome { steps: vec![right.clone()] });
        let (oracle, entry, mut runs) = (oracle(""), Entry::new(case, expected, Reason::User), 0..);
        let rebuild =
            &mut |_: Side, _: &Case| if is_wrong(runs.next().unwrap()) { wrong.clone() } else { right.clone() };
        let noise = RecordedNoise::of([&entry].into_iter(), 1, &oracle.interface);
        let replayed = if is_suspect {
            Reruns::default().judge_suspect(&oracle, rebuild, &entry, &noise).unwrap()
        } else {
            let first = oracle.rebuilt(rebuild, &entry.case, RunMode::Exact).unwrap();
            Reruns::default().judge(&oracle, rebuild, &entry, first, || &noise).ok()
        };
        match replayed {
            Some(Replayed::Failed(failure)) if failure.symptom.sign.is(General::Flaky) => "flaky",
            Some(Replayed::Passed(_)) | None => "passed",
            _ => "other",
        }
    }

    #[test]
    fn one_wrong_screen_counts_if_the_program_had_ended() {
        assert_eq!(verdict([Exit::Code(0); 2], false, |run| run == 0), "flaky");
        assert_eq!(verdict([Exit::Running, Exit::Signal(libc::SIGSEGV)], false, |run| run == 0), "flaky");
    }

    #[test]
    fn a_failure_that_timing_may_explain_counts_if_it_keeps_coming() {
        for exits in [[Exit::Running; 2], [Exit::Code(0), Exit::Running], [Exit::Code(0), Exit::Limit(Limit::Time)]] {
            assert_eq!(verdict(exits, false, |run| run == 0 || run == 3), "passed");
            assert_eq!(verdict(exits, false, |run| run % 3 == 0), "flaky");
        }
    }

    #[test]
    fn a_case_that_has_failed_must_be_right_many_times() {
        assert_eq!(verdict([Exit::Code(0); 2], true, |run| run == 40), "flaky");
        assert_eq!(verdict([Exit::Code(0); 2], true, |_| false), "passed");
    }
}
