//! `merge` and `prune`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;

use super::Settings;
use super::campaign::combine;
use crate::judge::{Behaviour, regroup};
use crate::model::{Entry, Report, Source, Status, SuiteScore, quick_hash};
use crate::store::Suite;

/// The report holds the findings that stand after regrouping.
pub fn merge(settings: &Settings, sources: &[PathBuf]) -> Result<Report> {
    let target = settings.suite()?;
    // All are opened first, so that a wrong name changes nothing.
    let sources = sources.iter().map(|source| Suite::all_under(source)).collect::<Result<Vec<_>>>()?;
    let (mut added, mut notes) = (std::collections::BTreeMap::<PathBuf, u64>::new(), Vec::new());
    for (name, source) in sources.into_iter().flatten() {
        *added.entry(name.clone()).or_default() +=
            Suite::open_or_create(&target.join(&name), source.manifest.clone())?.absorb(&source)? as u64;
        notes.extend(source.folder.take_notes());
    }
    let mut reports = Vec::new();
    for (name, suite) in Suite::all_under(target)? {
        let label = name.to_str().filter(|name| !name.is_empty()).map(str::to_owned);
        let mut report = standing(&suite, added.get(&name).copied().unwrap_or(0))?;
        report.argv0 = label.clone().map(|label| std::mem::replace(&mut report.name, label));
        Settings { label, ..settings.clone() }.conclude(&mut report);
        reports.push(report);
    }
    let mut report = if Suite::exists(target) { reports.remove(0) } else { combine("merge", reports) };
    report.notes.extend(notes);
    Ok(report)
}

fn standing(suite: &Suite, added: u64) -> Result<Report> {
    let history = suite.history()?;
    let (fixed, open): (Vec<_>, Vec<_>) =
        history.findings().into_iter().partition(|finding| finding.status == Some(Status::Fixed));
    let trend = history.trend();
    let mut report = Report {
        schema: Report::SCHEMA,
        command: "merge".into(),
        name: suite.manifest.name.clone(),
        sandbox: "none".into(),
        ..Report::default()
    };
    report.findings = regroup(open, &history.established(), &[]);
    report.coverage.equivalence = trend.last().and_then(|night| night.equivalence);
    report.suite = Some(SuiteScore {
        path: suite.folder.path.display().to_string(),
        cases: suite.folder.list("cases")?.len() as u64,
        added,
        ..SuiteScore::default()
    });
    Ok(Report { fixed, trend, notes: suite.folder.take_notes(), ..report })
}

/// Returns how many cases are kept and removed, and notes.
pub fn prune(path: &Path) -> Result<(usize, usize, Vec<String>)> {
    let (mut kept, mut removed, mut notes) = (0, 0, Vec::new());
    for (_, suite) in Suite::all_under(path)? {
        let interface = suite.interface()?;
        let of_findings: HashSet<u64> =
            suite.history()?.findings().iter().map(|finding| quick_hash(&finding.case)).collect();
        let counts = suite.prune(|entries| {
            let signals = |entry: &Entry| {
                let behaviour = Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &interface);
                behaviour
                    .signals
                    .iter()
                    .map(|signal| signal.1)
                    .chain(behaviour.features.iter().map(quick_hash))
                    .collect::<Vec<u64>>()
            };
            let is_protected =
                |entry: &Entry| entry.source != Source::Search || of_findings.contains(&quick_hash(&entry.case));
            cover(entries, signals, is_protected)
        })?;
        (kept, removed) = (kept + counts.0, removed + counts.1);
        notes.extend(suite.folder.take_notes());
    }
    Ok((kept, removed, notes))
}

/// Drops the largest cases first, as long as every signal keeps a witness.
fn cover(entries: &[&Entry], signals: impl Fn(&Entry) -> Vec<u64>, is_protected: impl Fn(&Entry) -> bool) -> Vec<bool> {
    let mut order: Vec<usize> = (0..entries.len()).collect();
    order.sort_by_cached_key(|at| std::cmp::Reverse(entries[*at].case.size()));
    let signals: Vec<HashSet<u64>> = entries.iter().map(|entry| signals(entry).into_iter().collect()).collect();
    let mut witnesses = foldhash::HashMap::<u64, usize>::default();
    signals.iter().flatten().for_each(|signal| *witnesses.entry(*signal).or_default() += 1);
    let mut keeps = vec![true; entries.len()];
    for at in order {
        if !is_protected(entries[at]) && signals[at].iter().all(|signal| witnesses[signal] > 1) {
            keeps[at] = false;
            signals[at].iter().for_each(|signal| *witnesses.entry(*signal).or_default() -= 1);
        }
    }
    keeps
}
