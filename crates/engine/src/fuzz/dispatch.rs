//! The coordinator: hands jobs to the workers, and acts on what comes back.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use exec::Halt;
use generate::{Draft, Purpose};
use model::{Example, Judgement, Kind, Reason, StepOutcome, Unjudged};

use super::budget::TriageBudget;
use super::explorer::Explorer;
use super::job::{Done, Job};
use super::lanes::{Lanes, OVERDUE};
use super::progress::TimeSpent;
use super::recorder::{Pending, RIPENING, SuiteRecorder};
use super::trial::{Leg, RebuildRun, Trial, Tried};
use super::workers::{Task, Workers};
use super::{FuzzConfig, FuzzResult, Listener, Progress};
use crate::oracle::{AcceptanceCounter, Comparison, Inconclusive, Oracle};
use crate::triage::{Candidate, Doubt, Reproducer, Subject, Triage, TriageJob, Triaged};

/// With a budget in cases, up to this many jobs are under way whatever the number of workers.
/// The first results teach the most, so the window opens by one for every few of them.
const FIXED_WINDOW: usize = 32;
const FIRST_WINDOW: usize = 2;
const RESULTS_A_PLACE: usize = 8;
/// Quick jobs need a longer queue, or a worker would wait for the coordinator between them.
const QUICK_JOB: Duration = Duration::from_millis(10);
const QUICK_QUEUE: usize = 6;
const SLOW_QUEUE: usize = 2;
/// Where speed must not steer, a triage job counts as this many cases.
const TRIAGE_CASES: f64 = 40.0;
/// The last part of a budget is kept for the candidates that still wait.
const LAST_TRIAGE_PART: u32 = 16;
const SESSIONS_IN_TRIAGE: usize = 3;
const RUNS_TO_VERIFY: u32 = 4;
/// Shrinking one case gets a twentieth of the budget within these bounds. A slow program gets
/// time for a few dozen tries, up to an eighth.
const SHRINK_PART: u32 = 20;
const SHRINK_TIME: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(20)];
const SLOW_SHRINK_TRIES: u32 = 60;
const SLOW_SHRINK_PART: u32 = 8;
/// What kills a worker, such as a lack of memory, may pass. The search ends if every job fails for this long.
const HARNESS_PATIENCE: Duration = Duration::from_secs(3);
const HARNESS_FAILURES_IN_A_ROW: usize = 5;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);
const MAX_LISTED_FAILURES: usize = 20;
const WAIT_FOR_RIPENING: Duration = Duration::from_millis(10);
const CASES_A_PROGRESS_NOTE: u64 = 16;

/// Why no more cases are proposed.
#[derive(Clone, Copy, Debug)]
enum End {
    Interrupted,
    CasesSpent,
    TimeSpent,
    NothingNew,
    GeneratorFailed,
}

struct Search<'a> {
    pool: &'a dyn Workers,
    oracle: &'a Oracle,
    listener: &'a mut dyn Listener,
    explorer: Explorer<'a>,
    triage: Triage<'a>,
    recorder: SuiteRecorder,
    acceptance: AcceptanceCounter,
    result: FuzzResult,
    agreed_before: BTreeSet<String>,
    case_budget: Option<u64>,
    has_rebuild: bool,
    stores: bool,
    is_exhausted: bool,
    triage_jobs_open: usize,
    budget: TriageBudget,
    time: TimeSpent,
    /// Since when every job has failed in the harness, and how many that is.
    failing: Option<(Instant, usize)>,
}

/// Whatever ends the search, the result holds what was found.
pub fn fuzz(
    pool: &impl Workers,
    oracle: &Arc<Oracle>,
    mut config: FuzzConfig,
    listener: &mut dyn Listener,
) -> Result<FuzzResult> {
    use std::mem::take;
    let mut triage =
        Triage::new(oracle, take(&mut config.earlier), take(&mut config.established), take(&mut config.waivers));
    let mut recorder = SuiteRecorder::default();
    let reproducer = Arc::new(take(&mut config.reproducer));
    let mut search = Search {
        pool,
        oracle,
        listener,
        result: FuzzResult::default(),
        agreed_before: take(&mut config.agreed_before),
        case_budget: config.cases,
        has_rebuild: config.has_rebuild,
        stores: config.stores,
        explorer: Explorer::new(config, oracle, pool.clock(), &mut triage.scoreboard, &mut recorder)?,
        triage,
        recorder,
        acceptance: AcceptanceCounter::default(),
        is_exhausted: false,
        triage_jobs_open: 0,
        budget: TriageBudget::default(),
        time: TimeSpent { before_the_search: pool.clock().elapsed(), ..TimeSpent::default() },
        failing: None,
    };
    search.triage.watch(search.explorer.own.cases());
    let failure = search.run(oracle, &reproducer).err().or(search.result.failure.take());
    search.note_progress();
    tracing::info!(why = ?search.end(), failure = failure.as_ref().map(ToString::to_string), cases = search.result.cases, "the search ended");
    search.time.log();
    let mut triage = search.triage.finish();
    search.result.slow = search.explorer.pace.slowness();
    search.acceptance.finish(&mut triage.coverage);
    // These were new on the original and waited for a slow rebuild, or were under way when the search failed.
    triage.counts.count(Judgement::Unjudged(Unjudged::NotRun), search.result.cases - triage.counts.total());
    Ok(search.explorer.finish(FuzzResult { triage, behaviours: search.recorder.examples(), failure, ..search.result }))
}

impl Search<'_> {
    /// With a budget in cases, results are taken in the order of their jobs; else as they come,
    /// so that one slow case idles no other worker.
    fn run(&mut self, oracle: &Arc<Oracle>, reproducer: &Arc<Reproducer>) -> Result<()> {
        let (sender, results) = channel();
        let timed_window =
            self.pool.jobs() * if self.explorer.pace.usual_time() < QUICK_JOB { QUICK_QUEUE } else { SLOW_QUEUE };
        let (mut sent, mut taken) = (0usize, 0usize);
        let (mut early, mut lanes) = (BTreeMap::new(), Lanes::new(self.pool.jobs()));
        let mut busy_since = Instant::now();
        loop {
            let window =
                self.case_budget.map_or(timed_window, |_| FIXED_WINDOW.min(FIRST_WINDOW + taken / RESULTS_A_PLACE));
            for entry in self.listener.news().iter().filter(|entry| self.recorder.leave_to_another(&entry.case)) {
                self.explorer.adopt(entry)?;
            }
            // With a budget in time, no job is queued behind a session, which may sleep for long.
            let (beside, is_timed) = (self.explorer.pace.sessions_beside(), self.case_budget.is_none());
            while if is_timed && lanes.has_sessions() { lanes.has_room(beside) } else { sent - taken < window }
                && let Some(mut job) = self.next_job(sent == taken)
            {
                let (sender, oracle, reproducer, number) = (sender.clone(), oracle.clone(), reproducer.clone(), sent);
                let mut patience = self.explorer.own.patience_for(job.case(), self.pool.clock());
                let is_beside = lanes.open(sent, job.sleep(), beside);
                let task: Task = Box::new(move |runner| {
                    let began = Instant::now();
                    let perform = || job.perform(&oracle, &reproducer, &mut patience.over(runner));
                    let done = catch_unwind(AssertUnwindSafe(perform));
                    let done =
                        done.unwrap_or_else(|_| Err(anyhow!("a job failed inside equivfuzz; this is a bug").into()));
                    if let Err(Halt::Trouble(_)) = done {
                        std::thread::sleep(PAUSE_AFTER_FAILURE);
                    }
                    _ = sender.send((number, job, done, began.elapsed(), patience));
                });
                if is_beside {
                    self.pool.spawn_beside(task)
                } else {
                    self.pool.spawn(task)
                }
                sent += 1;
            }
            self.time.generating_and_learning += busy_since.elapsed();
            if sent == taken {
                if self.recorder.waiting() == 0 || Instant::now() >= self.pool.clock().deadline() {
                    return Ok(());
                }
                std::thread::sleep(WAIT_FOR_RIPENING);
            }
            while sent > taken && !early.contains_key(&taken) {
                let wait = if lanes.has_sessions() { OVERDUE / 4 } else { Duration::MAX };
                let Ok((number, job, done, took, patience)) = results.recv_timeout(wait) else { break };
                lanes.close(number);
                early.insert(if self.case_budget.is_some() { number } else { taken }, (job, done, took, patience));
            }
            busy_since = Instant::now();
            if let Some((job, mut done, took, patience)) = early.remove(&taken) {
                taken += 1;
                self.explorer.own.note_patience(job.case(), patience);
                if let Ok(Done::Verified(Some(entry))) = &mut done {
                    entry.seconds = patience.seconds();
                }
                self.take(job, done, took)?;
            }
        }
    }

    /// Nothing while there is budget left for new cases, once what is under way has its share.
    fn end(&self) -> Option<End> {
        let clock = self.pool.clock();
        let is_late = |budget: Duration| {
            let waiting = self.recorder.waiting() as u32;
            let to_verify = self.explorer.pace.usual_time() * RUNS_TO_VERIFY * waiting / self.pool.jobs() as u32;
            let ripening = if self.stores { RIPENING.min(budget / 3) } else { Duration::ZERO };
            let to_triage = if self.triage.waiting() > 0 { budget / LAST_TRIAGE_PART } else { Duration::ZERO };
            clock.elapsed() + to_verify + ripening + to_triage >= budget
        };
        let ends = [
            (clock.is_interrupted(), End::Interrupted),
            (self.case_budget.is_some_and(|budget| self.explorer.proposed >= budget), End::CasesSpent),
            (self.result.failure.is_some(), End::GeneratorFailed),
            (self.is_exhausted, End::NothingNew),
            (clock.budget().is_some_and(is_late), End::TimeSpent),
        ];
        ends.into_iter().find(|(applies, _)| *applies).map(|(_, end)| end)
    }

    fn next_job(&mut self, is_idle: bool) -> Option<Job> {
        let clock = self.pool.clock();
        if Instant::now() >= clock.deadline() {
            return None;
        }
        let explores = self.end().is_none();
        // Ripening takes time, which must not reorder the jobs of a search by cases.
        let may_verify =
            self.case_budget.is_none() || (!explores && is_idle && self.triage.waiting() == 0) || clock.is_over();
        if may_verify && let Some(pending) = self.recorder.next(clock.is_interrupted()) {
            return Some(Job::Verify(Box::new(pending)));
        }
        if let Some(job) = self.next_triage_job(explores) {
            self.triage_jobs_open += 1;
            return Some(Job::Triage(Box::new(job)));
        }
        let trial = match explores {
            // What is under way, and what waits to be confirmed or stored, is still finished.
            true => self.explorer.next(&self.triage).unwrap_or_else(|error| {
                self.result.failure = Some(error);
                None
            }),
            false => self.explorer.next_deferred().filter(|_| !clock.is_over()),
        };
        if trial.is_none() && explores && is_idle {
            // No result is to come that could teach the generator more.
            self.is_exhausted = true;
            return self.next_job(is_idle);
        }
        trial.map(Box::new).map(Job::Try)
    }

    fn next_triage_job(&mut self, explores: bool) -> Option<TriageJob> {
        let clock = self.pool.clock();
        let is_over = clock.is_over();
        if !is_over && let Some(job) = self.triage.next_earlier() {
            return Some(job);
        }
        let allowance = clock.budget().map(|budget| {
            let for_sessions = if self.result.keys > 0 { SHRINK_TIME[1] } else { Duration::ZERO };
            let for_slow =
                (self.explorer.pace.usual_time() * SLOW_SHRINK_TRIES).max(for_sessions).min(budget / SLOW_SHRINK_PART);
            (budget / SHRINK_PART).clamp(SHRINK_TIME[0], SHRINK_TIME[1]).max(for_slow)
        });
        let workers = self.pool.jobs().div_ceil(if explores { 2 } else { 1 });
        // The triage of a session mostly waits.
        let workers = workers * if self.result.keys > 0 && self.triage.waiting() > 1 { SESSIONS_IN_TRIAGE } else { 1 };
        let has_room = self.case_budget.is_some() || self.triage_jobs_open < workers;
        let is_due = (!explores || self.budget.allows_candidate()) && !is_over;
        // Even after the budget, so that a run in which cases differ never ends without a finding.
        let is_first = self.triage.buckets.all.is_empty() && self.triage_jobs_open == 0;
        let is_wanted = has_room && (is_due || (is_first && (is_over || self.budget.allows_first())));
        let allows = |one: &Candidate| {
            let is_affordable = is_first || one.delay.is_none_or(|delay| self.budget.allows_delay(delay));
            !explores || (is_affordable && self.budget.allows_kind(one.mismatch.symptom.kind))
        };
        let waiting = if is_wanted { self.triage.next_waiting(allowance, allows) } else { None };
        // A strong doubt is as good as a case that nothing explains.
        let doubt = match self.budget.allows_doubt() {
            true => Some(Doubt::Any),
            false => is_due.then_some(Doubt::Strong),
        };
        let doubt = doubt.filter(|_| explores && self.triage_jobs_open == 0);
        waiting.or_else(|| self.triage.next_doubted(doubt?, allowance))
    }

    fn take(&mut self, job: Job, done: Result<Done, Halt>, took: Duration) -> Result<()> {
        self.note_work(&job, took);
        let done = match done {
            Ok(done) => done,
            Err(Halt::Stopped(_)) => return self.abandon(job, Unjudged::Unconfirmed),
            Err(Halt::Trouble(error)) => return self.harness_failed(job, error),
        };
        self.failing = None;
        match (job, done) {
            (Job::Try(trial), Done::Tried(tried)) => self.take_trial(*trial, *tried, took),
            (Job::Try(mut trial), Done::Sifted) => {
                self.explorer.note_sifted(&mut trial, took);
                Ok(())
            }
            (Job::Triage(job), Done::Triaged(triaged)) => self.take_triaged(*job, *triaged),
            (_, Done::Verified(Some(entry))) => {
                let own = &mut self.explorer.own;
                own.note_kept(&entry.case);
                let is_masked = self.oracle.rules.left_unchecked(&entry.expected) == Some(Unjudged::StreamVaries);
                own.masked.extend((is_masked && own.is_given(&entry.case)).then(|| entry.case.clone()));
                self.listener.case(&entry)
            }
            (job, _) => {
                tracing::debug!(case = %job.case().json(), "too unsteady to store");
                Ok(())
            }
        }
    }

    fn note_work(&mut self, job: &Job, took: Duration) {
        let is_triage = matches!(job, Job::Triage(_));
        let work = self.case_budget.map_or(took.as_secs_f64(), |_| if is_triage { TRIAGE_CASES } else { 1.0 });
        self.budget.note_work(if let Job::Triage(job) = job { Some(job) } else { None }, work);
        self.triage_jobs_open -= usize::from(is_triage);
        if let Job::Verify(pending) = job {
            pending.source.into_iter().for_each(|source| self.explorer.note_verified(source, took));
        }
        *match job {
            Job::Try(_) => &mut self.time.trying_cases,
            Job::Triage(_) => &mut self.time.confirming_and_shrinking,
            Job::Verify(_) => &mut self.time.verifying_for_the_suite,
        } += took;
    }

    /// A job gave no result. A case that time cut off before it had run once is no case.
    fn abandon(&mut self, job: Job, reason: Unjudged) -> Result<()> {
        match job {
            Job::Triage(job) => return self.take_triaged(*job, Triaged::Inconclusive(reason.into())),
            Job::Try(mut trial) => {
                self.explorer.abandon(&mut trial);
                if reason == Unjudged::HarnessFailed && !matches!(trial.leg, Leg::Scout) {
                    self.result.cases += u64::from(matches!(trial.leg, Leg::Whole));
                    self.triage.not_judged(&trial.draft.case, reason.into());
                }
            }
            Job::Verify(_) => {}
        }
        Ok(())
    }

    /// The runner starts a new worker for the next job, so the search goes on unless every job fails.
    fn harness_failed(&mut self, job: Job, error: anyhow::Error) -> Result<()> {
        let case = job.case();
        tracing::warn!(case = %case.json(), "the harness failed: {error:#}");
        if self.result.harness_failures.len() < MAX_LISTED_FAILURES {
            let (id, title) = (case.id(), format!("{error:#}"));
            self.result.harness_failures.push(Example { id, title, case: case.clone(), output: String::new() });
        }
        self.abandon(job, Unjudged::HarnessFailed)?;
        let (since, count) = self.failing.get_or_insert((Instant::now(), 0));
        *count += 1;
        if since.elapsed() > HARNESS_PATIENCE && *count >= HARNESS_FAILURES_IN_A_ROW { Err(error) } else { Ok(()) }
    }

    fn take_trial(&mut self, mut trial: Trial, mut tried: Tried, took: Duration) -> Result<()> {
        let exit = tried.outcome.last().exit;
        tracing::debug!(from = self.explorer.source_name(trial.source), %exit, case = %trial.draft.case.json(), "tried");
        if trial.draft.case.events() > 0 && tracing::enabled!(tracing::Level::DEBUG) {
            let differs = tried.mismatch().map(|mismatch| (mismatch.difference.screen, mismatch.edits()));
            let waits = Vec::from_iter(tried.outcome.last().pauses.each.iter().map(Duration::as_millis));
            tracing::debug!(?took, ?differs, "milliseconds for each screen: {waits:?}");
        }
        let is_distinct = self.explorer.learn(&mut trial, &mut tried, took)?;
        let Trial { draft, profile, leg, source, .. } = trial;
        if matches!(leg, Leg::Scout) {
            return Ok(());
        }
        let Draft { case, derived, purpose, .. } = draft;
        self.result.blocks.extend(&tried.blocks);
        self.result.cases += u64::from(matches!(leg, Leg::Whole));
        if self.result.cases.is_multiple_of(CASES_A_PROGRESS_NOTE) || self.explorer.pace.usual_time() > QUICK_JOB / 2 {
            self.note_progress();
        }
        if let Some(broken) = Inconclusive::by_breakdown(&tried.outcome) {
            self.triage.not_judged(&case, broken);
            return Ok(());
        }
        self.result.ended += 1;
        if tried.behaviour.accepted || !matches!(purpose, Purpose::Guess | Purpose::Question) {
            self.acceptance.note(&profile, &tried.behaviour, &tried.outcome);
        }
        self.result.accepted += u64::from(tried.behaviour.accepted);
        if self.stores {
            let is_stale = matches!(&purpose, Purpose::Replay(entry) if self.oracle.rules.difference(&entry.expected, &tried.outcome).is_some());
            self.result.stale += u64::from(is_stale);
            self.recorder.illustrate(&case, &tried.outcome, &tried.behaviour.features);
            if matches!(leg, Leg::Whole) {
                self.recorder.offer_tried(&case, &tried, (&purpose, source), is_distinct);
            }
        }
        let (behaviour, is_sample) = (tried.behaviour, matches!(purpose, Purpose::Sample));
        // Only a case that the suite may hold can run again.
        let id = (self.stores && (is_distinct || tried.stands_for.is_some())).then(|| case.id());
        let keys = |step: &StepOutcome| step.screens.0.len() as u64;
        self.result.keys += match tried.rebuilt.as_ref().map(|run| &run.comparison) {
            Some(Comparison::Agrees(_)) => tried.outcome.steps.iter().map(keys).sum(),
            Some(Comparison::Differs(mismatch)) => mismatch.difference.cut(&case).events() as u64,
            _ => 0,
        };
        match tried.rebuilt {
            None => {
                self.triage.scoreboard.note(
                    &case,
                    &behaviour,
                    Judgement::Unjudged(Unjudged::OriginalOnly),
                    is_distinct,
                );
                // A new one comes again, with the rebuild.
                if !(is_distinct && self.has_rebuild) {
                    self.triage.not_judged(&case, Unjudged::OriginalOnly.into());
                }
            }
            Some(RebuildRun { comparison: Comparison::Inconclusive(why), .. }) => self.triage.not_judged(&case, why),
            Some(RebuildRun { comparison: Comparison::Agrees(tolerated), .. }) => {
                self.triage.tolerated(&tolerated);
                self.result.agreeing.extend(id.filter(|id| !self.agreed_before.contains(id)));
                self.triage.agreed(&case, &profile, &behaviour, is_distinct, is_sample);
            }
            Some(RebuildRun { comparison: Comparison::Differs(mismatch), edits, is_real, took, .. }) => {
                // A hang has a share of its own.
                let may_wait =
                    self.case_budget.is_none() && mismatch.symptom.kind != Kind::Hang && !self.explorer.own.has(&case);
                let delay =
                    Some(tried.took + took).filter(|took| may_wait && self.oracle.is_unusually_slow(&case, *took));
                self.triage.observed(Candidate {
                    judgement: Judgement::differing_at(mismatch.difference.step, case.steps.len()),
                    broke: id.is_some_and(|id| self.agreed_before.contains(&id)),
                    is_own: self.explorer.own.is_given(&case),
                    example: self.oracle.interface.example_as_shown(&case).map(str::to_owned),
                    is_ordinary: tried.stands_for.is_some(),
                    edits,
                    under: Vec::new(),
                    mismatch,
                    case,
                    derived,
                    profile,
                    behaviour,
                    is_real,
                    is_distinct,
                    is_sample,
                    delay,
                    source,
                })
            }
        }
        Ok(())
    }

    fn take_triaged(&mut self, job: TriageJob, triaged: Triaged) -> Result<()> {
        let was_doubted = matches!(job.subject, Subject::Doubted);
        if let Triaged::Confirmed(finding, ..) = &triaged {
            self.explorer.own.add_shrunk(&job.case, &finding.case);
        }
        let source = if let Subject::Candidate(candidate) = &job.subject { Some(candidate.source) } else { None };
        let finding = self.triage.conclude(job, triaged);
        self.budget.note_result(was_doubted, finding.is_some());
        let Some(finding) = finding else { return Ok(()) };
        if let Some(source) = source {
            tracing::info!(finding = finding.id, by = self.explorer.source_name(source), "found");
            self.explorer.note_finding(source);
        }
        if self.stores {
            self.recorder.offer(Pending::new(finding.case.clone(), Reason::Finding));
        }
        self.note_progress();
        self.listener.finding(&finding)
    }

    fn note_progress(&mut self) {
        let (behaviours, findings) = (self.triage.scoreboard.behaviours(), self.triage.buckets.all.len());
        let progress = Progress { cases: self.result.cases, behaviours, findings };
        self.listener.progress(progress);
        progress.add_to(&mut self.result.curve, self.pool.clock().elapsed());
    }
}
