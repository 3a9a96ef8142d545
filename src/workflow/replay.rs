//! Runs stored cases on a rebuild, with no original.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;

use super::preflight;
use super::session::Session;
use crate::judge::{Dispute, Referee};
use crate::model::{Entry, Exit, Interface, Limit, Outcome, Step};
use crate::run::{Halt, Manner, Runner};
use crate::search::Progress;

/// Of the cases that pass and of those that fail, this many are run cold as well.
const COLD_SAMPLE: usize = 6;
/// Past this many hangs, the rest get only the short time limit of a search.
const MAX_LONG_WAITS: usize = 4;
/// Among more failures than these, one that came by chance changes no verdict.
const FEW_FAILURES: usize = 5;
const MOST_RERUNS: usize = 4;

pub enum Replayed {
    Passed,
    Failed(Box<Dispute>),
    NotRun,
}

pub fn referee_for(session: &Session, interface: Interface, entries: &[Entry]) -> Result<Arc<Referee>> {
    let launch =
        entries.first().map_or_else(|| session.launch(), |entry| Step::with_args(entry.case.steps[0].args.clone()));
    let mut patience = preflight::measure(session, &launch)?;
    patience.rebuilt = session.settings.timeout.unwrap_or(patience.rebuilt.max(Duration::from_millis(800)));
    Ok(session.referee(interface, patience))
}

pub fn replay(session: &Session, referee: &Referee, entries: &[Entry]) -> Result<Vec<Replayed>> {
    let results = replay_once(session, referee, entries)?;
    let of_each = |passed: bool| {
        results
            .iter()
            .zip(entries)
            .filter(move |(result, _)| matches!(result, Replayed::Passed) == passed)
            .take(COLD_SAMPLE)
    };
    let sample: Vec<&Entry> = of_each(true).chain(of_each(false)).map(|(_, entry)| entry).collect();
    if session.subjects.warm_script().is_some() {
        session.pool.map(&sample, |runner, entry| referee.distrust_warm_start(runner, &entry.case).is_ok());
    }
    if referee.warm_start_failed() { replay_once(session, referee, entries) } else { Ok(results) }
}

fn replay_once(session: &Session, referee: &Referee, entries: &[Entry]) -> Result<Vec<Replayed>> {
    let (done, tolerance) = (AtomicUsize::new(0), Tolerance::default());
    let run = |runner: &mut Runner, entry: &Entry| -> Result<Replayed, Halt> {
        if runner.clock().is_over() {
            return Err(Halt::OutOfTime);
        }
        let dispute = tolerance.judge(session, referee, runner, entry)?;
        let (cases, findings) = (done.fetch_add(1, Relaxed) as u64, tolerance.failures.load(Relaxed));
        (session.settings.on_progress)(&session.subjects.name, Progress { cases, behaviours: entries.len(), findings });
        Ok(dispute.map_or(Replayed::Passed, Replayed::Failed))
    };
    let settle = |result| match result {
        Ok(replayed) => Ok(replayed),
        Err(Halt::OutOfTime) => Ok(Replayed::NotRun),
        Err(Halt::Trouble(error)) => Err(error),
    };
    session.pool.map(entries, run).into_iter().map(settle).collect()
}

/// Decides how often a case that fails is run again.
#[derive(Default)]
struct Tolerance {
    hangs: AtomicUsize,
    /// Cases that failed at first, and those that failed for good.
    doubted: AtomicUsize,
    failures: AtomicUsize,
}

impl Tolerance {
    fn judge(
        &self,
        session: &Session,
        referee: &Referee,
        runner: &mut Runner,
        entry: &Entry,
    ) -> Result<Option<Box<Dispute>>, Halt> {
        let Entry { case, expected, .. } = entry;
        let manner = if case.is_on_pipes() { Manner::Plain } else { Manner::Exact };
        let mut actual = referee.rebuilt(runner, case, manner)?.outcome;
        let Some(mut dispute) = referee.dispute(case, expected, &actual) else { return Ok(None) };
        let was_late = hangs(&actual);
        for _ in 0..self.reruns(entry, was_late) {
            actual = if was_late {
                referee.exact_rebuilt(runner, case)?
            } else {
                referee.rebuilt(runner, case, manner)?.outcome
            };
            let Some(again) = referee.dispute(case, expected, &actual) else {
                if case.is_on_pipes() && !was_late {
                    let id = case.id();
                    session.note(format!("case {id} failed once and then passed; the rebuild varies from run to run"));
                }
                return Ok(None);
            };
            // A rerun that was only slow says less than the first run did.
            if was_late || !hangs(&actual) {
                dispute = again;
            }
        }
        self.hangs.fetch_add(usize::from(hangs(&dispute.actual)), Relaxed);
        self.failures.fetch_add(1, Relaxed);
        Ok(Some(dispute))
    }

    /// An original may vary too rarely for its recording to have shown it, and a faithful rebuild then does too.
    /// That is likeliest on a screen, which may be caught between two drawings, and beside known noise.
    fn reruns(&self, entry: &Entry, was_late: bool) -> usize {
        if was_late {
            usize::from(self.hangs.load(Relaxed) < MAX_LONG_WAITS)
        } else if self.doubted.fetch_add(1, Relaxed) < FEW_FAILURES {
            if entry.case.last_step().is_command() { MOST_RERUNS } else { 1 }
        } else {
            usize::from(!entry.case.is_on_pipes() || !entry.expected.masks.is_empty())
        }
    }
}

fn hangs(outcome: &Outcome) -> bool {
    outcome.last().exit == Exit::Limit(Limit::Time)
}
