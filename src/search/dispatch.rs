//! The coordinator: hands jobs to the workers, and acts on what comes back.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::docket::Suspect;
use super::explorer::{Explorer, Origin, Trial};
use super::findings::Findings;
use super::inquiry::{Inquiry, Verdict};
use super::keeper::{Keeper, Pending, RIPENING};
use super::trial::{Tried, try_case};
use super::{Harvest, Listener, Mission, Progress};
use crate::judge::{Judgement, Referee, Ruling};
use crate::model::{Case, Cause, Discovery, Entry, Finding, Report, Source};
use crate::run::{Halt, Pool, Runner};

/// With a budget in cases, up to this many jobs are under way whatever the number of workers.
const FIXED_WINDOW: usize = 32;
/// The shares of the work that may go to unexplained differences, and to doubted ones.
const INQUIRY_SHARE: f64 = 0.55;
const DOUBT_SHARE: f64 = 0.25;
const STORED_SAMPLE: u64 = 100;

enum Job {
    Try(Box<Trial>),
    /// With the suspect, if its score depends on the verdict.
    Inquire(Box<(Inquiry, Option<Suspect>)>),
    Verify(Box<Pending>),
}

enum Done {
    Tried(Box<Trial>, Result<Box<Tried>, Halt>),
    Inquired(Box<(Inquiry, Option<Suspect>)>, Result<Verdict, Halt>),
    Verified(Result<Option<Entry>, Halt>),
}

struct Search<'a> {
    pool: &'a Pool,
    referee: &'a Referee,
    listener: &'a mut dyn Listener,
    explorer: Explorer,
    findings: Findings,
    keeper: Keeper,
    harvest: Harvest,
    case_budget: Option<u64>,
    stores: bool,
    earlier: VecDeque<Finding>,
    inquiries_open: usize,
    /// Program runs, or with a budget in time seconds: on everything, and on inquiries.
    work: (f64, f64),
    stored_sample: u64,
}

impl Job {
    fn perform(self, referee: &Referee, runner: &mut Runner) -> Done {
        match self {
            Job::Try(trial) => {
                let tried = try_case(referee, runner, &trial.draft.case, &trial.tested, trial.with_rebuild);
                Done::Tried(trial, tried.map(Box::new))
            }
            Job::Inquire(matter) => {
                let verdict = matter.0.conduct(referee, runner);
                Done::Inquired(matter, verdict)
            }
            Job::Verify(pending) => Done::Verified(pending.verify(referee, runner)),
        }
    }
}

pub fn search(
    pool: &Pool,
    referee: &Arc<Referee>,
    mut mission: Mission,
    listener: &mut dyn Listener,
) -> Result<Harvest> {
    let mut findings = Findings::default();
    findings.established = std::mem::take(&mut mission.established);
    let mut keeper = Keeper::default();
    mission.suite.iter().for_each(|entry| keeper.has(&entry.case));
    let stored_sample = mission.suite.iter().filter(|entry| entry.source == Source::Sample).count() as u64;
    let (case_budget, stores, earlier) = (mission.cases, mission.stores, std::mem::take(&mut mission.earlier).into());
    let explorer = Explorer::new(mission, referee, &mut findings.ledger, &mut keeper)?;
    let harvest = Harvest::default();
    let mut search = Search {
        pool,
        referee,
        listener,
        explorer,
        findings,
        keeper,
        harvest,
        case_budget,
        stores,
        earlier,
        inquiries_open: 0,
        work: (0.0, 0.0),
        stored_sample,
    };
    search.run(referee)?;
    search.note_progress();
    let Search { findings, keeper, mut harvest, explorer, .. } = search;
    findings.close(referee, &mut harvest);
    (harvest.behaviours, harvest.not_replayed) = (keeper.examples(), explorer.not_replayed());
    Ok(harvest)
}

impl Search<'_> {
    /// With a budget in cases, results are taken in the order of their jobs; else as they come,
    /// so that one slow case idles no other worker.
    fn run(&mut self, referee: &Arc<Referee>) -> Result<()> {
        let (sender, results) = channel();
        let timed_window = self.pool.jobs() * self.explorer.jobs_a_worker();
        let (mut sent, mut taken) = (0usize, 0usize);
        let mut early = BTreeMap::new();
        loop {
            // The first results teach the most, so few jobs are sent ahead of them.
            let window = if self.case_budget.is_some() { FIXED_WINDOW.min(2 + taken / 8) } else { timed_window };
            while sent - taken < window
                && let Some(job) = self.next_job(sent == taken)
            {
                let (sender, referee, number) = (sender.clone(), referee.clone(), sent);
                self.pool.spawn(move |runner| {
                    let began = Instant::now();
                    let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job.perform(&referee, runner)));
                    _ = sender.send((number, done.ok(), began.elapsed()));
                });
                sent += 1;
            }
            if sent == taken {
                if self.keeper.waiting() == 0 || Instant::now() >= self.pool.clock.deadline() {
                    return Ok(());
                }
                std::thread::sleep(Duration::from_millis(10));
                continue;
            }
            while !early.contains_key(&taken) {
                let (number, done, took) = results.recv()?;
                early.insert(if self.case_budget.is_some() { number } else { taken }, (done, took));
            }
            let Some((Some(done), took)) = early.remove(&taken) else {
                bail!("a job failed inside equivfuzz; this is a bug")
            };
            taken += 1;
            self.take(done, took)?;
        }
    }

    /// Whether there is budget left for new cases, once what is under way has its share.
    fn explores(&self) -> bool {
        let clock = &self.pool.clock;
        if clock.is_interrupted() {
            return false;
        }
        let Some(budget) = clock.budget() else {
            return self.case_budget.is_none_or(|budget| self.explorer.proposed < budget);
        };
        let to_verify = self.explorer.usual_time() * 4 * self.keeper.waiting() as u32 / self.pool.jobs() as u32;
        let ripening = if self.stores { RIPENING.min(budget / 3) } else { Duration::ZERO };
        let to_inquire = if self.findings.docket.waiting() > 0 { budget / 16 } else { Duration::ZERO };
        clock.elapsed() + to_verify + ripening + to_inquire < budget
    }

    fn next_job(&mut self, is_idle: bool) -> Option<Job> {
        let clock = &self.pool.clock;
        let explores = self.explores();
        if Instant::now() >= clock.deadline() {
            return None;
        }
        // Ripening takes time, which must not reorder the jobs of a search by cases.
        let may_verify = self.case_budget.is_none() || (!explores && is_idle && self.findings.docket.waiting() == 0);
        if may_verify && let Some(pending) = self.keeper.next(clock.is_interrupted()) {
            return Some(Job::Verify(Box::new(pending)));
        }
        let is_over = clock.is_over();
        if let Some(finding) = self.earlier.pop_front_if(|_| !is_over) {
            return Some(self.inquiry(finding.case, None, Some(finding.cause)));
        }
        let has_room =
            self.case_budget.is_some() || self.inquiries_open < self.pool.jobs().div_ceil(if explores { 2 } else { 1 });
        let (all, on_inquiries) = self.work;
        let is_first = self.findings.casebook.known.is_empty() && self.inquiries_open == 0;
        let is_due = (!explores || on_inquiries <= all * INQUIRY_SHARE) && !is_over;
        if has_room
            && (is_due || (is_first && (is_over || on_inquiries <= all * 0.8)))
            && let Some(suspect) = self.findings.docket.next_waiting()
        {
            self.findings.casebook.note_examined(&suspect.profile);
            return Some(self.inquiry(suspect.case.clone(), Some(suspect), None));
        }
        if explores
            && self.inquiries_open == 0
            && on_inquiries <= all * DOUBT_SHARE
            && let Some(suspect) = self.findings.docket.next_doubted(&self.findings.casebook)
        {
            self.findings.casebook.note_examined(&suspect.profile);
            return Some(self.inquiry(suspect.case, None, None));
        }
        let trial = if explores {
            self.explorer.next(self.referee, &self.findings, clock)
        } else {
            self.explorer.next_unjudged().filter(|_| !is_over)
        };
        trial.map(Box::new).map(Job::Try)
    }

    fn inquiry(&mut self, case: Case, suspect: Option<Suspect>, earlier: Option<Cause>) -> Job {
        self.inquiries_open += 1;
        let known = self.findings.casebook.known.iter().map(|known| known.finding.cause.clone()).collect();
        // Slow programs need time for a few dozen tries, whatever the budget.
        let allowance = self.pool.clock.budget().map(|budget| {
            (budget / 20)
                .clamp(Duration::from_millis(500), Duration::from_secs(20))
                .max((self.explorer.usual_time() * 60).min(budget / 8))
        });
        Job::Inquire(Box::new((Inquiry { case, known, allowance, earlier }, suspect)))
    }

    fn take(&mut self, done: Done, took: Duration) -> Result<()> {
        let is_inquiry = matches!(done, Done::Inquired(..));
        let work = if self.case_budget.is_none() {
            took.as_secs_f64()
        } else if is_inquiry {
            40.0
        } else {
            1.0
        };
        self.work = (self.work.0 + work, self.work.1 + if is_inquiry { work } else { 0.0 });
        match done {
            Done::Tried(_, Err(Halt::Trouble(error)))
            | Done::Inquired(.., Err(Halt::Trouble(error)))
            | Done::Verified(Err(Halt::Trouble(error))) => Err(error),
            Done::Tried(trial, Ok(tried)) => self.take_trial(*trial, *tried),
            Done::Inquired(matter, verdict) => self.take_verdict(&matter.0, matter.1, verdict.ok()),
            Done::Verified(Ok(Some(entry))) => {
                self.harvest.stored += 1;
                self.listener.case(&entry)
            }
            Done::Tried(_, Err(Halt::OutOfTime)) | Done::Verified(_) => Ok(()),
        }
    }

    fn take_trial(&mut self, mut trial: Trial, mut tried: Tried) -> Result<()> {
        let is_distinct = self.explorer.learn(&mut trial, &mut tried, self.referee)?;
        let Trial { draft, profile, origin, .. } = trial;
        let case = draft.case;
        self.harvest.blocks.extend(&tried.blocks);
        self.harvest.cases += u64::from(!matches!(origin, Origin::Unjudged(_)));
        if self.harvest.cases.is_multiple_of(16) || self.explorer.usual_time() > Duration::from_millis(5) {
            self.note_progress();
        }
        if let Some(exit) = tried.outcome.breakdown() {
            self.findings.set_apart(&case, &exit.to_string());
            return Ok(());
        }
        self.harvest.ended += 1;
        self.harvest.accepted += u64::from(tried.behaviour.accepted);
        if self.stores {
            self.keeper.illustrate(&case, &tried.outcome, &tried.behaviour.features);
            self.offer(&case, &tried, &origin, is_distinct);
        }
        let is_sample = matches!(origin, Origin::Sample);
        let behaviour = tried.behaviour;
        self.harvest.compared += u64::from(tried.ruling.is_some());
        match tried.ruling.map(|(ruling, _)| ruling) {
            None => self.findings.ledger.note(&case, &behaviour, Judgement::Unjudged, is_distinct),
            Some(Ruling::Void(reason)) => self.findings.set_apart(&case, &reason),
            Some(Ruling::Same) => {
                self.findings.casebook.note(&profile, behaviour.accepted, None);
                self.findings.ledger.note(&case, &behaviour, Judgement::Passed, is_distinct);
                self.findings.sample.0 += u64::from(is_sample);
            }
            Some(Ruling::Differs(dispute)) => {
                let judgement = Judgement::differing_at(dispute.difference.step, case.steps.len());
                self.findings.suspect(
                    Suspect { case, profile, symptom: dispute.symptom, behaviour, judgement, is_distinct, is_sample },
                    self.referee,
                );
            }
        }
        Ok(())
    }

    fn offer(&mut self, case: &Case, tried: &Tried, origin: &Origin, is_distinct: bool) {
        let (source, revision) = match origin {
            Origin::Stored(entry) if self.referee.rules.difference(&entry.expected, &tried.outcome).is_some() => {
                self.harvest.stale += 1;
                (entry.source, entry.revision.saturating_add(1))
            }
            Origin::Stored(_) | Origin::Unjudged(_) => return,
            Origin::User => (Source::User, 0),
            Origin::Sample if self.stored_sample < STORED_SAMPLE => {
                self.stored_sample += 1;
                (Source::Sample, 0)
            }
            _ if !is_distinct => return,
            _ => (if tried.blocks.is_empty() { Source::Search } else { Source::Blocks }, 0),
        };
        self.keeper.offer(Pending {
            case: case.clone(),
            outcome: Some(tried.outcome.clone()),
            effects: tried.effects.clone(),
            source,
            revision,
        });
    }

    fn take_verdict(&mut self, inquiry: &Inquiry, suspect: Option<Suspect>, verdict: Option<Verdict>) -> Result<()> {
        self.inquiries_open -= 1;
        suspect.iter().for_each(|suspect| self.findings.docket.close(suspect));
        let Some(verdict) = verdict else {
            suspect.iter().for_each(|suspect| self.findings.give_up(suspect, self.referee));
            return Ok(());
        };
        if let Some(cause) = &inquiry.earlier {
            self.harvest.compared += 1;
            if !matches!(&verdict, Verdict::Confirmed(confirmed) if confirmed.finding.cause == *cause) {
                self.harvest.gone.insert(cause.id());
            }
        }
        let Some(finding) = self.findings.conclude(&inquiry.case, suspect.as_ref(), verdict, self.referee) else {
            return Ok(());
        };
        if self.stores {
            self.keeper.offer(Pending {
                case: finding.case.clone(),
                outcome: None,
                effects: Default::default(),
                source: Source::Finding,
                revision: 0,
            });
        }
        self.note_progress();
        self.listener.finding(&finding)
    }

    fn note_progress(&mut self) {
        let progress = Progress {
            cases: self.harvest.cases,
            behaviours: self.findings.ledger.behaviours(),
            findings: self.findings.casebook.known.len(),
        };
        self.listener.progress(progress);
        let seconds = Report::seconds_in(self.pool.clock.elapsed());
        let point = Discovery {
            seconds,
            cases: progress.cases,
            behaviours: progress.behaviours as u64,
            findings: progress.findings as u64,
        };
        // The last point is always the latest; earlier ones thin out as the run goes on.
        let curve = &mut self.harvest.curve;
        if let [.., before, last] = curve.as_slice()
            && last.seconds - before.seconds < 0.1 + before.seconds / 12.0
        {
            curve.pop();
        }
        curve.push(point);
    }
}
