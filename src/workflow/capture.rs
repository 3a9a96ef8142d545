//! `capture`: runs a command of the user's, and keeps each call that it makes of the original as a case.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use engine::store::Suite;
use exec::capture::{Call, Ended, Flaw, run_command};
use exec::{Program, choose_tier};
use model::text::{abridged, count, visible};
use model::{Bytes, Case, ProgramKind, Report};
use serde::Serialize;

use super::calls::{self, Caller, Secrets};
use super::compare::explore;
use super::session::Session;
use super::{Settings, preflight};

const MAX_NAMED: usize = 3;

#[derive(Default, Serialize)]
pub struct Captured {
    pub schema: u32,
    pub suite: String,
    pub calls: usize,
    /// The different cases that they gave, and those of them that the suite did not hold yet.
    pub cases: usize,
    pub added: u64,
    /// The calls that gave none.
    pub lost: Vec<Lost>,
    /// Why the capture may not be whole.
    pub trouble: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Lost {
    /// From 1, in the order of the calls.
    pub number: usize,
    pub call: String,
    pub reason: String,
}

/// `included` are private files and folders that cases may hold all the same.
pub fn capture(settings: &Settings, words: &[Bytes], included: &[PathBuf]) -> Result<Captured> {
    let (path, original) = (settings.suite()?, Program::find(settings.original.as_deref().unwrap_or("".as_ref()))?);
    // What would stop the cases from being stored must be said before the command runs.
    let existing = Suite::exists(path).then(|| Suite::open(path)).transpose()?;
    let stored_name = existing.as_ref().map(|suite| suite.manifest.name.clone());
    let name = settings.name.clone().or(stored_name).unwrap_or(original.file_name());
    existing.iter().try_for_each(|suite| suite.ensure_is_for(&name, ProgramKind::Cli))?;
    Suite::claim(path).and(choose_tier(settings.tier))?;
    included
        .iter()
        .try_for_each(|path| path.metadata().map(drop).with_context(|| format!("--include {}", path.display())))?;
    let typed = words[1..].iter().map(Bytes::as_path).filter(|path| path.is_file());
    let secrets = Secrets::here(included.iter().map(PathBuf::as_path).chain(typed))?;
    let began = Instant::now();
    let is_overdue = || settings.interrupt.load(Relaxed) || settings.time.is_some_and(|time| began.elapsed() > time);
    let (station, ended) = run_command(words, &original, &name, &[path, &settings.out], is_overdue)?;
    let made = station.calls();
    let was_interrupted = settings.interrupt.swap(false, Relaxed);
    let mut captured = Captured {
        schema: Report::SCHEMA,
        suite: path.display().to_string(),
        calls: made.len(),
        trouble: Vec::from_iter(trouble(&ended, was_interrupted)),
        notes: notes(&made, &ended, &name),
        ..Captured::default()
    };
    if made.is_empty() {
        captured.trouble.push(format!("the command never called `{name}` or {}", original.path.display()));
        return Ok(captured);
    }
    let (seeds, generator, aim) = Default::default();
    let settings = &Settings {
        time: None,
        name: Some(name.clone()),
        rebuilt: None,
        seeds,
        generator,
        aim,
        mode: None,
        ..settings.clone()
    };
    let session = Session::open(settings, existing.as_ref())?;
    let patience = preflight::measure(&session, &session.launch())?.original;
    let converted = calls::cases_of(&session, &station, &made, &Caller::Command(&secrets), patience)?;
    drop((session, station));
    let mut seen = HashSet::new();
    let cases = Vec::from_iter(converted.iter().flatten().flatten().filter(|case| seen.insert(case.key())).cloned());
    let not_kept = store(settings, cases, &mut captured)?;
    for (at, (call, cases)) in made.iter().zip(converted).enumerate() {
        let is_lost = |cases: &Vec<Case>| cases.iter().all(|case| not_kept.contains(case));
        if let Some(flaw) = cases.map_or_else(Some, |cases| is_lost(&cases).then_some(Flaw::Unsteady)) {
            let texts = Vec::from_iter(call.step.args.iter().cloned().chain([format!("{flaw:?}").into()]));
            let flaw = secrets.in_any(texts.iter()).cloned().map_or(flaw, Flaw::Secret);
            // An argument may be what a private file holds.
            let is_hushed = matches!(flaw, Flaw::Secret(_) | Flaw::NeedsSecret(_) | Flaw::Private(_));
            let call = if is_hushed { name.clone() + " …" } else { calls::shown(call, &name) };
            captured.lost.push(Lost { number: at + 1, call, reason: calls::reason(&flaw) });
        }
    }
    captured.trouble.extend((captured.cases == 0).then(|| "no call gave a case".into()));
    Ok(captured)
}

/// Records just these cases. Gives those that could not be stored.
fn store(settings: &Settings, cases: Vec<Case>, captured: &mut Captured) -> Result<Vec<Case>> {
    let count = cases.len();
    if count == 0 {
        return Ok(Vec::new());
    }
    let explored = explore(&Settings { cases: Some(count as u64), captured: cases, ..settings.clone() }, "capture")?;
    ensure!(!settings.interrupt.load(Relaxed), "interrupted; the suite holds the cases that were stored until then");
    captured.cases = count - explored.not_kept.len();
    captured.added = explored.report.suite.map_or(0, |suite| suite.added);
    captured.notes.extend(explored.masked);
    Ok(explored.not_kept)
}

fn trouble(Ended { exit, was_stopped, .. }: &Ended, was_interrupted: bool) -> Option<String> {
    let what = match (was_stopped, was_interrupted) {
        (_, true) => "was interrupted".to_owned(),
        (true, _) => "did not end within --time, and was stopped".to_owned(),
        _ if exit.is_success() => return None,
        _ => format!("failed ({exit})"),
    };
    Some(format!("the command {what}; its calls until then are kept"))
}

fn notes(calls: &[Call], ended: &Ended, name: &str) -> Vec<String> {
    let cut = Vec::from_iter(BTreeSet::from_iter(calls.iter().flat_map(|call| &call.cut).map(|path| visible(path))));
    let cut = (!cut.is_empty()).then(|| {
        format!(
            "past the limits of 400 files and 4 MiB, so only what a call names and the small files at the top were taken: {}",
            abridged(&cut, MAX_NAMED)
        )
    });
    let unseen =
        ended.unseen.iter().map(|why| format!("calls by a path cannot be seen here ({why}); call it as `{name}`"));
    cut.into_iter().chain(unseen).collect()
}

impl Captured {
    pub fn text(&self) -> String {
        let Captured { suite, calls, cases, added, lost, .. } = self;
        let mut lines =
            vec![format!("Captured {} as {}; {added} added to {suite}.", count(*calls, "call"), count(*cases, "case"))];
        lines.extend((!lost.is_empty()).then(|| format!("{} gave no case:", count(lost.len(), "call"))));
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for Lost { number, call, reason } in lost {
            by_reason.entry(reason).or_default().push(format!("    {number}. {call}"));
        }
        lines.extend(by_reason.into_iter().flat_map(|(reason, calls)| [vec![format!("  {reason}:")], calls].concat()));
        lines.extend(self.trouble.iter().map(|trouble| format!("Trouble: {trouble}.")));
        lines.iter().map(|line| visible(line.as_bytes()) + "\n").collect()
    }
}
