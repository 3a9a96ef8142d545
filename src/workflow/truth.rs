//! Only a suite's own original may add to it, and only `rerecord` replaces what it holds.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use engine::fuzz::{Progress, RIPENING};
use engine::oracle::{Comparison, Oracle};
use engine::store::{Origin, Suite};
use exec::{Executor, Halt, Patience, Program, RunMode, Runner};
use model::shell::quote;
use model::text::count;
use model::{Channel, Entry, Outcome, Reason, quick_hash};

use super::Settings;
use super::replay::oracle_for;
use super::session::Session;

/// How many stored cases are put to the very file that was recorded, and for how long; and to any other.
const FOR_KNOWN: (usize, Duration) = (30, Duration::from_secs(1));
const FOR_UNKNOWN: (usize, Duration) = (500, Duration::from_secs(8));
/// They are chosen among so many.
const CANDIDATES: usize = 2000;
/// These many are run however slow they are.
const LEAST_ASKED: usize = 5;
/// The same file may fail fewer than one case in this many, as when a date in them has passed.
const CASES_A_STALE: usize = 10;
/// An outcome has changed only if so many runs in a row differ from it.
const RUNS: usize = 4;

pub struct Rerecorded {
    pub cases: usize,
    pub renewed: usize,
    pub dropped: usize,
    /// Where the suite as it was is kept, unless no outcome has changed.
    pub kept: Option<PathBuf>,
}

pub fn origin(session: &Session) -> Option<Origin> {
    session.subjects.original.as_ref().filter(|program| program.prefix.is_empty()).and_then(|own| Origin::of(&own.path))
}

/// The command that takes a changed original.
pub fn way_to_rerecord(settings: &Settings, suite: &Suite) -> String {
    let word = |path: &std::path::Path| quote(path.as_os_str().as_encoded_bytes());
    let original = settings.original.as_deref().map_or("ORIGINAL".into(), word);
    let prefix = settings.original_prefix.iter().map(|prefix| format!(" --original-prefix {}", quote(prefix)));
    format!("equivfuzz rerecord {original} --suite {}{}", word(&suite.folder.path), String::from_iter(prefix))
}

/// Fails unless the session's original is the suite's. It is never read, so its size must fit and so must its answers:
/// a rebuild that is nearly right may pass every stored case.
pub fn vouch(session: &Session, oracle: &Oracle, suite: &Suite) -> Result<()> {
    suite.ensure_is_for(&session.subjects.name, session.mode)?;
    ensure_reachable(session, suite)?;
    let (now, recorded) = (origin(session), suite.origins()?);
    let mut cards = suite.cards(None)?;
    cards.sort_unstable_by_key(|card| (!card.is_the_users(), quick_hash(card.key)));
    let entries = suite.entries_of(cards.iter().take(CANDIDATES))?;
    let has_size = |origin: &Origin| recorded.iter().any(|then| then.size == origin.size);
    let refuse = |why: String| {
        let rebuilt = session.subjects.rebuilt.as_ref().and_then(|Program { path, .. }| Origin::of(path));
        let guess = match rebuilt.is_some_and(|rebuilt| recorded.contains(&rebuilt)) {
            true => "The rebuild is the recorded file, so the two may be swapped",
            false => "If a build has overwritten it, restore it",
        };
        anyhow!(
            "`{}` is not the original that suite {} was recorded from: {why}. The suite is unchanged.\n\
             {guess}. To make it the suite's original, which can be undone: {}",
            session.settings.original.as_deref().unwrap_or("".as_ref()).display(),
            suite.folder.path.display(),
            way_to_rerecord(session.settings, suite)
        )
    };
    if let Some((now, then)) = now.as_ref().filter(|now| !has_size(now) && !entries.is_empty()).zip(recorded.last()) {
        return Err(refuse(format!("it has {} bytes, and {} had {}", now.size, then.path, then.size)));
    }
    if now.is_some() && recorded.is_empty() && !suite.manifest.channels.contains(&Channel::Files) {
        return Err(refuse("that ran behind --original-prefix".into()));
    }
    let is_known = now.is_some_and(|now| recorded.contains(&now));
    let (most, time) = if is_known { FOR_KNOWN } else { FOR_UNKNOWN };
    let time = session.pool.clock.budget().map_or(time, |budget| time.min(budget / 5));
    let mut asked = Vec::from_iter(entries.iter().filter(|entry| entry.seconds == 0));
    asked
        .sort_by_cached_key(|entry| (entry.source != Reason::User, !entry.case.is_on_pipes(), quick_hash(&entry.case)));
    let (asked, began) = (Vec::from_iter(asked.into_iter().take(most).enumerate()), Instant::now());
    let answers = session.pool.map(&asked, |runner, (at, entry)| {
        let has_time = *at < LEAST_ASKED || began.elapsed() < time;
        if has_time { has_changed(oracle, runner, entry).map_err(Halt::into_error) } else { Ok(None) }
    });
    let answers: Vec<bool> = answers.into_iter().flat_map(Result::transpose).collect::<Result<_>>()?;
    let changed = answers.iter().filter(|has_changed| **has_changed).count();
    if changed > 0 && (!is_known || changed * CASES_A_STALE >= answers.len()) {
        return Err(refuse(format!(
            "it gives another outcome in {changed} of {} tried",
            count(answers.len(), "stored case")
        )));
    }
    Ok(())
}

/// A prefix shows neither files nor a terminal, so its outcomes cannot stand beside those that hold them.
fn ensure_reachable(session: &Session, suite: &Suite) -> Result<()> {
    ensure!(
        session.channels == suite.manifest.channels,
        "suite {} holds the files that its original wrote, which cannot be seen through --original-prefix; use another folder",
        suite.folder.path.display()
    );
    Ok(())
}

/// Nothing if that cannot be told.
fn has_changed(oracle: &Oracle, executor: &mut dyn Executor, entry: &Entry) -> Result<Option<bool>, Halt> {
    for _ in 0..RUNS {
        let outcome = oracle.original(executor, &entry.case, RunMode::Exact)?.outcome;
        match oracle.compare(&entry.case, &entry.expected, &outcome) {
            Comparison::Agrees(_) => return Ok(Some(false)),
            Comparison::Differs(_) if !outcome.timed_out() => {}
            _ => return Ok(None),
        }
    }
    Ok(Some(true))
}

/// `rerecord`: runs every stored case on a changed original, and stores its outcomes in place of the old ones.
pub fn rerecord(settings: &Settings) -> Result<Rerecorded> {
    let suite = Suite::open(settings.suite()?)?;
    let entries = suite.every_entry()?;
    let settings = &Settings { rebuilt: None, time: None, name: None, mode: None, ..settings.clone() };
    let session = Session::open(settings, Some(&suite))?;
    ensure_reachable(&session, &suite)?;
    let (oracle, done) = (oracle_for(&session, suite.interface()?, &entries)?, AtomicUsize::new(0));
    let patience = |entry: &Entry| match entry.may_be_slow() && settings.timeout.is_none() {
        true => Patience::new(&session.pool.clock, 0),
        false => Patience::default(),
    };
    let differing = |runner: &mut Runner, entry: &Entry| -> Result<Option<Outcome>, Halt> {
        let outcome = oracle.original(&mut patience(entry).over(runner), &entry.case, RunMode::Exact)?.outcome;
        let progress = Progress { cases: done.fetch_add(1, Relaxed) as u64, behaviours: entries.len(), findings: 0 };
        (settings.on_progress)(&session.subjects.name, progress);
        Ok(oracle.rules.difference(&entry.expected, &outcome).map(|_| outcome))
    };
    let outcomes = session.pool.map(&entries, differing).into_iter().collect::<Result<Vec<_>, _>>();
    let outcomes = entries.iter().zip(outcomes.map_err(Halt::into_error)?);
    let changed = Vec::from_iter(outcomes.filter_map(|(entry, outcome)| Some((entry, outcome?))));
    std::thread::sleep(RIPENING);
    let settled = session.pool.map(&changed, |runner, (entry, outcome)| {
        oracle.settle(&mut patience(entry).over(runner), &entry.case, outcome.clone())
    });
    let (mut renewed, mut dropped) = (Vec::new(), Vec::new());
    for ((entry, _), expected) in changed.iter().zip(settled) {
        match expected.map_err(Halt::into_error)? {
            Some(expected) => {
                renewed.push(Entry { expected, revision: entry.revision.saturating_add(1), ..(*entry).clone() })
            }
            None => dropped.push(*entry),
        }
    }
    let trouble = session.report("rerecord", &oracle).trouble.into_iter().chain(oracle.read_trouble()).next();
    ensure!(trouble.is_none(), "{}; the suite is unchanged", trouble.unwrap_or_default());
    let kept = suite.take_original(origin(&session), &renewed, &dropped)?;
    Ok(Rerecorded { cases: entries.len(), renewed: renewed.len(), dropped: dropped.len(), kept })
}

/// Fails if suites that are to be joined were recorded from different programs, by their files or by their answers.
pub fn ensure_one_original<'a>(suites: impl Iterator<Item = &'a Suite>) -> Result<()> {
    let suites = Vec::from_iter(suites);
    let Some(first) = suites.first().filter(|_| suites.len() > 1) else { return Ok(()) };
    let (mut sizes, mut answers) = (Vec::new(), HashMap::new());
    for suite in &suites {
        let own = Vec::from_iter(suite.origins()?.into_iter().map(|origin| origin.size));
        let has_size = own.is_empty() || sizes.is_empty() || own.iter().any(|size| sizes.contains(size));
        let (mut shared, mut differing) = (0, 0);
        suite.each_entry(|Entry { case, expected, revision, .. }| {
            let answer = quick_hash(&expected.outcome);
            if expected.masks.is_empty()
                && let Some(other) = answers.insert((quick_hash(case), revision, expected.edition), answer)
            {
                (shared, differing) = (shared + 1, differing + usize::from(other != answer));
            }
        })?;
        ensure!(
            has_size && suite.manifest.channels == first.manifest.channels && differing * CASES_A_STALE < shared.max(1),
            "suites {} and {} were recorded from different originals, so nothing was merged; \
             give one of them the other's with `equivfuzz rerecord ORIGINAL --suite DIR`",
            first.folder.path.display(),
            suite.folder.path.display()
        );
        sizes.extend(own);
    }
    Ok(())
}
