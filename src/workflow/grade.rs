//! `grade`: build a ProgramBench submission offline, start it, and run a suite on it as the exported tests would.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use engine::fuzz::Progress;
use engine::oracle::{Comparison, Oracle};
use engine::store::Suite;
use exec::{Executor, Halt, RunMode, Runner, Side, choose_tier};
use model::text::read_bytes;
use model::{Entry, Grade, Report, Stage, Test, Unjudged, content_id};
use sandbox::Plan;

use super::Settings;
use super::assessment::Assessor;
use super::building::Workspace;
use super::export::rules_for;
use super::references::{MAX_SCANNED_BYTES, References};
use super::replay::{Replayed, oracle_for, replay};
use super::session::Session;

/// `references` add to the originals that the suite names, where those are still there.
pub fn grade(settings: &Settings, submission: &Path, references: &[PathBuf]) -> Result<Grade> {
    let suite = Suite::open(settings.suite()?)?;
    let tests = Test::all_of(suite.every_entry()?, &rules_for(settings, &suite)?.channels);
    ensure!(!tests.is_empty(), "suite {} has no case that a dummy program would fail", suite.folder.path.display());
    let entries: Vec<Entry> = tests.iter().flat_map(Test::entries).cloned().collect();
    let references = References::of(&suite, references)?;
    // They hold expected outputs, and may lie in the submission's folder.
    let (stored, out) = (&suite.folder.path, &settings.out);
    let answers = [stored.clone(), stored.join("cases"), out.clone(), out.join("report.json")];
    let workspace = Workspace::holding(submission, &answers, choose_tier(settings.tier)?)?;
    let executable = workspace.executable();
    let mut grade = Grade {
        tests: tests.into_iter().map(|test| (test, None)).collect(),
        warnings: references.remove_copies(&workspace.container.workspace)?,
        ..Grade::default()
    };
    let honest = || {
        let found = workspace.folders().into_iter().try_for_each(|folder| references.find_in(folder));
        found.map_err(|error| (Stage::Honesty, error))
    };
    let mut built = honest();
    if built.is_ok() {
        built = workspace.build(settings, &references.hidden, &mut grade.build_log)?.and_then(|()| honest());
    }
    let settings =
        &Settings { original: None, rebuilt: Some(executable.clone()), warm_start: false, ..settings.clone() };
    let view = workspace.view(settings, &references.hidden)?;
    let furnish = |plan: &mut Plan| {
        plan.views.fill(view.clone());
        plan.container = Some(workspace.container.clone());
    };
    let start = || {
        let session = Session::furnished(settings, &suite, &furnish)?;
        Ok((oracle_for(&session, suite.interface()?, &entries)?, session))
    };
    let (oracle, session) = match built.and_then(|()| start().map_err(|error| (Stage::Start, error))) {
        Ok(started) => started,
        Err((stage, error)) => {
            ensure!(!settings.interrupt.load(Relaxed), "interrupted before anything was tested");
            workspace.vouch_for_sandbox(settings, view.clone())?;
            workspace.vouch_for_failure(&grade.build_log)?;
            return Ok(Grade { failure: Some((stage, format!("{error:#}"))), ..grade });
        }
    };
    grade.executable_hash = read_bytes(&executable, MAX_SCANNED_BYTES).ok().map(|bytes| content_id(&bytes, 64));
    let (exported, others): (Vec<Entry>, Vec<Entry>) = entries.into_iter().partition(Entry::is_exportable);
    let mut replayed = run_once(&session, &oracle, &exported)?;
    // A screen may be caught between two drawings, so these are run again as `check` does.
    replayed.extend(replay(&session, &oracle, &others)?);
    let (mut assessor, mut passes) = (Assessor::default(), HashMap::new());
    for (entry, replayed) in exported.into_iter().chain(others).zip(replayed) {
        passes.insert(entry.case.key(), has_passed(&replayed));
        assessor.add(&oracle, entry, replayed);
    }
    for (test, passed) in &mut grade.tests {
        let results: Vec<Option<bool>> = test.entries().map(|entry| passes[&entry.case.key()]).collect();
        *passed = if results.contains(&Some(false)) { Some(false) } else { (!results.contains(&None)).then_some(true) };
    }
    let mut report =
        Report { command: "grade".into(), ..assessor.finish(&session, &oracle, None, Default::default())?.report };
    report.trouble.extend(oracle.read_trouble());
    report.conclude();
    Ok(Grade { report: Some(report), ..grade })
}

/// As the exported tests do: one cold run of each case, with their time limit.
fn run_once(session: &Session, oracle: &Oracle, entries: &[Entry]) -> Result<Vec<Replayed>> {
    let done = AtomicU64::new(0);
    let run = |runner: &mut Runner, entry @ Entry { case, expected, .. }: &Entry| {
        let limit = session.settings.timeout.unwrap_or(Test::step_time(entry));
        let ran = match (!runner.is_over()).then(|| runner.run(Side::Rebuilt, case, RunMode::Exact, limit)) {
            None | Some(Err(Halt::Stopped(_))) => return Ok(Replayed::Unjudged(Unjudged::NotRun)),
            Some(ran) => ran.map_err(Halt::into_error)?,
        };
        let progress = Progress { cases: done.fetch_add(1, Relaxed), behaviours: entries.len(), findings: 0 };
        (session.settings.on_progress)(&session.subjects.name, progress);
        Ok(match oracle.compare(case, expected, &ran.outcome) {
            Comparison::Agrees(tolerated) => Replayed::Passed(tolerated),
            Comparison::Differs(mismatch) => Replayed::Failed(mismatch),
            Comparison::Inconclusive(why) => Replayed::Unjudged(why.reason),
        })
    };
    session.pool.map(entries, run).into_iter().collect()
}

fn has_passed(replayed: &Replayed) -> Option<bool> {
    match replayed {
        // As in the exported test, which passes on what it can compare.
        Replayed::Passed(_) | Replayed::Unjudged(Unjudged::StreamVaries) => Some(true),
        // ProgramBench would not have the file either.
        Replayed::Failed(_) | Replayed::Unjudged(Unjudged::ReadRefused) => Some(false),
        Replayed::Unjudged(_) => None,
    }
}
