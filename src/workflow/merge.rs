//! `merge`: joins suites, and says what stands and which shards are absent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use engine::oracle::{Behaviour, Scoreboard};
use engine::store::{Absence, History, Journal, RollCall, Suite};
use engine::triage::regroup;
use model::text::{abridged, count};
use model::{Entry, FeatureScore, Finding, Judgement, Report, Status, SuiteScore, Unjudged};

use super::Settings;
use super::gaps::damage;
use super::pairs::combine;

/// The shards that one note names.
const MAX_NAMED: usize = 32;

/// One suite among the sources. A campaign that could not start left only its journal.
struct Part {
    /// Without links, to tell a folder that was given twice.
    path: PathBuf,
    suite: Option<Suite>,
    journal: Journal,
}

/// `pairs` have their own rules. With `shards`, each of so many must have finished since the last merge.
pub fn merge(settings: &Settings, pairs: &[Settings], sources: &[PathBuf], shards: Option<usize>) -> Result<Report> {
    let target = settings.suite()?;
    // All are opened first, so that a wrong name changes nothing.
    let mut sources = open(sources, shards.is_some())?;
    let names: BTreeSet<PathBuf> = sources.keys().cloned().chain(Suite::names_under(target)).collect();
    ensure!(!names.is_empty(), "there is nothing to merge: no shard has stored anything");
    for (name, sources) in &sources {
        let own = open_if_made(&Suite::path_of(target, name))?;
        super::truth::ensure_one_original(own.iter().chain(sources.iter().flat_map(|source| &source.suite)))?;
    }
    let mut parts = Vec::new();
    for name in names {
        let label = name.to_str().filter(|name| !name.is_empty()).map(str::to_owned);
        let own = pairs.iter().find(|pair| pair.label == label).unwrap_or(settings);
        let path = Suite::path_of(target, &name);
        let sources = sources.remove(&name).unwrap_or_default();
        let (report, roll_call) = join(&path, &sources, &Settings { label, ..own.clone() }, shards)?;
        parts.push((path, report, roll_call));
    }
    let is_new_night = parts.iter().any(|(_, _, roll_call)| roll_call.is_new);
    let mut reports = Vec::new();
    for (path, mut report, roll_call) in parts {
        roll_call.enter(&path)?;
        // A shard enters all of its pairs as it begins, so this one has left the campaign.
        if is_new_night && !roll_call.is_new && roll_call.shards.is_some() {
            report.notes.push("no shard of this night has this pair; its findings are from an earlier one".into());
        } else {
            report.trouble.extend(absences(&roll_call));
        }
        report.conclude();
        reports.push(report);
    }
    if let [Report { argv0: None, .. }] = reports[..] {
        return Ok(reports.remove(0));
    }
    Ok(combine("merge", reports))
}

/// The sources of each pair, by its name.
fn open(folders: &[PathBuf], may_be_absent: bool) -> Result<BTreeMap<PathBuf, Vec<Part>>> {
    let mut sources = BTreeMap::<PathBuf, Vec<Part>>::new();
    for folder in folders {
        let names = Suite::names_under(folder);
        if names.is_empty() && !may_be_absent {
            Suite::open(folder)?;
        }
        for name in names {
            let given = Suite::path_of(folder, &name);
            let path = given.canonicalize()?;
            let known = sources.entry(name).or_default();
            if known.iter().all(|source| source.path != path) {
                known.push(Part { suite: open_if_made(&given)?, journal: Journal::read(&given)?, path });
            }
        }
    }
    Ok(sources)
}

fn open_if_made(path: &Path) -> Result<Option<Suite>> {
    Suite::exists(path).then(|| Suite::open(path)).transpose()
}

/// Adds the sources to the suite at `path`, and reports on the result.
fn join(path: &Path, sources: &[Part], settings: &Settings, shards: Option<usize>) -> Result<(Report, RollCall)> {
    let mut report =
        Report { schema: Report::SCHEMA, command: "merge".into(), sandbox: "none".into(), ..Report::default() };
    let (mut added, before) = (0, Journal::read(path)?);
    for Part { suite, journal, .. } in sources {
        if let Some(suite) = suite {
            added += Suite::open_or_create(path, suite.manifest.clone())?.absorb(suite)? as u64;
            report.trouble.extend(damage(suite));
            report.notes.extend(suite.folder.take_notes());
        }
        journal.copy_to(path)?;
        report.notes.extend(journal.notes.iter().cloned());
    }
    let mut journal = Journal::read(path)?;
    report.notes.append(&mut journal.notes);
    report.name = path.display().to_string();
    if let Some(suite) = open_if_made(path)? {
        let history = suite.history()?;
        journal = journal.or_from(history.runs());
        sort_out(&history, settings, &mut report);
        report.coverage.features = features(&suite, &report.findings)?;
        let cases = suite.folder.list("cases")?.len() as u64;
        report.suite = Some(SuiteScore { path: path.display().to_string(), cases, added, ..SuiteScore::default() });
        report.trouble.extend(damage(&suite).filter(|damage| !report.trouble.contains(damage)));
        report.notes.extend(suite.folder.take_notes());
        report.name = suite.manifest.name;
    }
    report.argv0 = settings.label.clone().map(|label| std::mem::replace(&mut report.name, label));
    settings.conclude(&mut report);
    // Several copies of the last merge were handed out for a night in which no shard even began.
    let are_unused_copies = sources.len() > 1
        && journal.merged_through().is_some()
        && sources.iter().all(|source| source.journal.merged_through() == journal.merged_through());
    // Or the sources are as the last merge left them. Only a first copy of a merged suite is neither.
    let is_repeat = before.has_all_of(&journal);
    let last = journal.roll_call(None);
    let expected = shards.or(last.shards.filter(|_| are_unused_copies || is_repeat));
    let is_own = |source: &Part| path.canonicalize().is_ok_and(|path| path == source.path);
    let has_campaigns = sources.iter().any(|source| !is_own(source) && !source.journal.is_empty());
    if expected.is_none() && is_repeat && has_campaigns && added == 0 {
        report.trouble.push("no campaign has run since the last merge; the results at hand are from before it".into());
    }
    Ok((report, journal.roll_call(expected)))
}

/// What the stored cases reach. Which of them agreed is not stored.
fn features(suite: &Suite, findings: &[Finding]) -> Result<Vec<FeatureScore>> {
    let (interface, mut scoreboard) = (super::steering::interface_of(suite)?, Scoreboard::default());
    suite.each_entry(|Entry { case, expected, effects, .. }| {
        let behaviour = Behaviour::of(&case, &expected.outcome, &effects, &interface);
        scoreboard.note(&case, &behaviour, Judgement::Unjudged(Unjudged::NotRun), true);
    })?;
    Ok(scoreboard.coverage(&interface, findings).features)
}

/// Lists the stored findings as fixed, ignored or open, each cause once.
fn sort_out(history: &History, settings: &Settings, report: &mut Report) {
    let reason_to_ignore = |finding: &Finding| {
        // A merge without rules of its own goes by those that the shards had.
        let has_rules = !settings.rules.ignores.is_empty();
        let reason =
            if has_rules { settings.rules.reason_to_ignore(finding) } else { history.reason_to_ignore(&finding.id) };
        reason.map(str::to_owned)
    };
    let (mut open, mut ignored) = (Vec::new(), Vec::new());
    for finding in history.findings() {
        match reason_to_ignore(&finding) {
            _ if finding.status == Some(Status::Fixed) => report.fixed.push(finding),
            None => open.push(finding),
            reason => ignored.push(Finding { reason, status: None, ..finding }),
        }
    }
    let waivers = settings.waivers(&history.findings());
    let established = history.established();
    (report.findings, report.ignored) =
        (regroup(open, &established, &[], &waivers), regroup(ignored, &established, &[], &waivers));
    report.trend = history.trend();
    report.coverage.equivalence = report.trend.last().and_then(|night| night.equivalence);
}

/// One sentence for the shards that are absent for the same reason.
fn absences(roll_call: &RollCall) -> Vec<String> {
    let mut alike = BTreeMap::<&Absence, Vec<usize>>::new();
    roll_call.absent.iter().for_each(|(number, absence)| alike.entry(absence).or_default().push(*number));
    let sentence = |(absence, numbers): (&Absence, Vec<usize>)| {
        let who = match (roll_call.shards, &numbers[..]) {
            (None, _) => "the last campaign".to_owned(),
            (_, [number]) => format!("shard {number}"),
            _ => format!("shards {}", abridged(&numbers, MAX_NAMED)),
        };
        match absence {
            Absence::Failed(reason) => format!("{who} failed: {reason}"),
            Absence::Unfinished => format!("{who} did not finish; what had been stored is merged"),
            Absence::Stale => format!("{who} did not run this night; the results at hand are from an earlier one"),
            Absence::Missing => {
                format!(
                    "{who} did not finish: missing from the sources, in a night of {}",
                    count(roll_call.shards.unwrap_or(1), "shard")
                )
            }
        }
    };
    alike.into_iter().map(sentence).collect()
}
