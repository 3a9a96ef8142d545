//! Runs stored cases on a rebuild, with no original.

use std::time::Duration;

use anyhow::Result;

use super::preflight;
use super::session::Session;
use crate::judge::{Dispute, Referee};
use crate::model::{Entry, Exit, Interface, Limit, Step};
use crate::run::{Halt, Manner, Runner};
use crate::search::Progress;

/// Of the cases that pass and of those that fail, this many are run cold as well.
const COLD_SAMPLE: usize = 6;
/// Past this many hangs, the rest get the short time limit of a search.
const MAX_LONG_WAITS: usize = 4;

const FEW_FAILURES: usize = 5;
const SECOND_CHANCES: usize = 4;

pub enum Replayed {
    Passed,
    Failed(Box<Dispute>),
    NotRun,
}

pub fn referee_for(session: &Session, interface: Interface, entries: &[Entry]) -> Result<std::sync::Arc<Referee>> {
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
    let mut results = if referee.warm_start_failed() { replay_once(session, referee, entries)? } else { results };
    give_second_chances(session, referee, entries, &mut results);
    Ok(results)
}

/// An original may vary too rarely for its recording to have shown it, and a faithful rebuild then does too.
/// Among many failures, one such changes no verdict.
fn give_second_chances(session: &Session, referee: &Referee, entries: &[Entry], results: &mut [Replayed]) {
    let failed: Vec<usize> = (0..results.len()).filter(|at| matches!(results[*at], Replayed::Failed(_))).collect();
    if failed.len() > FEW_FAILURES {
        return;
    }
    let passes = session.pool.map(&failed, |runner, at| {
        let Entry { case, expected, .. } = &entries[*at];
        let reruns = (0..SECOND_CHANCES).map_while(|_| referee.exact_rebuilt(runner, case).ok());
        reruns
            .take_while(|actual| actual.breakdown().is_none())
            .any(|actual| referee.rules.difference(expected, &actual).is_none())
    });
    for (at, _) in failed.into_iter().zip(passes).filter(|(_, passes)| *passes) {
        results[at] = Replayed::Passed;
        session.note(format!(
            "case {} failed once and then passed; the rebuild varies from run to run",
            entries[at].case.id()
        ));
    }
}

fn replay_once(session: &Session, referee: &Referee, entries: &[Entry]) -> Result<Vec<Replayed>> {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    let (done, failed, long_waits) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0));
    let run = |runner: &mut Runner, entry: &Entry| -> Result<Replayed, Halt> {
        if runner.clock().spent() >= Some(1.0) || runner.clock().is_interrupted() {
            return Err(Halt::OutOfTime);
        }
        let is_plain = entry.case.is_on_pipes();
        let mut actual =
            referee.rebuilt(runner, &entry.case, if is_plain { Manner::Plain } else { Manner::Exact })?.outcome;
        let has_waited = actual.last().exit == Exit::Limit(Limit::Time);
        let differs = referee.rules.difference(&entry.expected, &actual).is_some();
        // A screen may have been caught between two drawings.
        if differs && if has_waited { long_waits.fetch_add(1, Relaxed) < MAX_LONG_WAITS } else { !is_plain } {
            actual = referee.exact_rebuilt(runner, &entry.case)?;
        }
        let dispute = referee.dispute(&entry.case, &entry.expected, &actual);
        let findings = failed.fetch_add(usize::from(dispute.is_some()), Relaxed);
        (session.settings.on_progress)(
            &session.subjects.name,
            Progress { cases: done.fetch_add(1, Relaxed) as u64, behaviours: entries.len(), findings },
        );
        Ok(dispute.map_or(Replayed::Passed, Replayed::Failed))
    };
    let settle = |result| match result {
        Ok(replayed) => Ok(replayed),
        Err(Halt::OutOfTime) => Ok(Replayed::NotRun),
        Err(Halt::Trouble(error)) => Err(error),
    };
    session.pool.map(entries, run).into_iter().map(settle).collect()
}
