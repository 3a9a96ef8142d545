//! `check`: replay a suite, score it, and say what has changed since the last time.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use anyhow::{Result, ensure};

use super::Settings;
use super::assessment::{Assessment, Before, Failures, assess};
use super::reading::{self, Interest};
use super::replay::{Replayed, oracle_for, replay};
use super::session::Session;
use super::shrinking::shrink_examples;
use crate::model::text::count;
use crate::model::{Change, Entry, Feature, Finding, Interface, Judgement, Report, Status, SuiteScore, Unjudged};
use crate::oracle::{Behaviour, Profile};
use crate::store::{Results, Suite};

#[derive(Default)]
pub struct Focus {
    pub findings: Vec<String>,
    pub features: Vec<String>,
    /// The user named the original, and wants every finding shrunk.
    pub shrinks: bool,
}

pub fn check(settings: &Settings, focus: &Focus) -> Result<Report> {
    let suite = Suite::open(settings.suite()?)?;
    let (given, settings) = (settings, &Settings { original: None, ..settings.clone() });
    let session = Session::reading(settings, Some(&suite), Interest::Lines)?;
    let results = Results::at(&settings.out);
    let (last_report, before) = (results.report().ok(), results.failures(&suite.folder.path));
    let (interface, mut entries) = (suite.interface()?, suite.entries()?);
    let total = entries.len() as u64;
    ensure!(total > 0, "suite {} has no case to run", suite.folder.path.display());
    let earlier = before.clone().unwrap_or_default();
    let oracle = oracle_for(&session, interface, &entries)?;
    narrow(&mut entries, focus, &earlier, last_report.as_ref(), &oracle.interface)?;
    entries.retain(|entry| oracle.scope.covers(&entry.case, &oracle.interface));
    ensure!(!entries.is_empty(), "the suite has no case within the focus, the skips and the template; record some");
    entries.sort_by_cached_key(|entry| (!earlier.contains_key(&entry.case.id()), entry.case.size()));
    entries.truncate(settings.cases.map_or(usize::MAX, |cases| cases as usize));
    let replayed = replay(&session, &oracle, &entries)?;
    let mut known = suite.history()?.findings();
    known.extend(
        last_report
            .iter()
            .flat_map(|last| &last.known)
            .filter(|one| known.iter().all(|other| other.id != one.id))
            .cloned()
            .collect::<Vec<_>>(),
    );
    let (waivers, mut passes) = (settings.waivers(&known), results.passes(&suite.folder.path));
    let before_now = Before { failures: &earlier, passes: &passes };
    let Assessment { mut report, failures: now, gradings } =
        assess(&session, &oracle, &entries, &replayed, Some(before_now), waivers.clone())?;
    let tally = session.lines.lock().unwrap_or_else(PoisonError::into_inner);
    reading::describe(&session, &oracle, &tally, &mut report, |id| waivers.accepts(id));
    let passed: BTreeSet<String> = entries
        .iter()
        .zip(&replayed)
        .filter(|(_, result)| !matches!(result, Replayed::Unjudged(_)))
        .map(|(entry, _)| entry.case.id())
        .filter(|id| !now.contains_key(id))
        .collect();
    let still_failing = now.keys().filter(|id| earlier.contains_key(*id)).count() as u64;
    let change = Change {
        fixed: earlier.keys().filter(|id| passed.contains(*id)).count() as u64,
        newly_failing: now.len() as u64 - still_failing,
        still_failing,
    };
    let mut failures = earlier.clone();
    failures.retain(|id, _| !passed.contains(id));
    passes.retain(|id| !now.contains_key(id));
    passes.extend(passed.iter().cloned());
    results.save_passes(&suite.folder.path, &passes)?;
    failures.extend(now);
    let is_fixed = |finding: &Finding| {
        earlier.values().any(|id| *id == finding.id)
            && earlier.iter().all(|(case, id)| *id != finding.id || passed.contains(case))
    };
    report.fixed = last_report
        .into_iter()
        .flat_map(|last| last.findings)
        .filter(is_fixed)
        .map(|finding| Finding { status: Some(Status::Fixed), ..finding })
        .collect();
    if before.is_none() {
        report.findings.iter_mut().for_each(|finding| finding.status = None);
    }
    let score = report.suite.take().unwrap_or_default();
    report.suite = Some(SuiteScore {
        path: suite.folder.path.display().to_string(),
        cases: total,
        not_run: total - report.cases + report.counts.because(Unjudged::NotRun),
        change: before.map(|_| change),
        ..score
    });
    if entries.len() as u64 != total {
        // The chosen cases may all be refusals, and what they leave out was not left out of the suite.
        (report.coverage.acceptance, report.coverage.lines) = (None, None);
        report.notes.push(format!(
            "only {} of the suite's {total} were chosen, so the score is for those",
            count(entries.len(), "case")
        ));
    }
    let damaged = suite.damaged_cases().len() as u64;
    report.counts.count(Judgement::Unjudged(Unjudged::Damaged), damaged);
    report.cases += damaged;
    report.trouble.extend((damaged > 0).then(|| {
        format!("{} of the suite cannot be read; mend or remove what the notes name", count(damaged, "case"))
    }));
    report.notes.extend(suite.folder.take_notes());
    oracle.describe(if entries.len() as u64 == total { &gradings } else { &[] }, &mut report);
    settings.conclude(&mut report);
    let left = session.pool.clock.budget().map(|budget| budget.saturating_sub(session.pool.clock.elapsed()));
    shrink_examples(given, &suite, focus.shrinks, left, &mut report)?;
    for finding in &report.findings {
        let is_variant = |id: &&mut String| finding.variants.iter().any(|variant| variant.id == **id);
        failures.values_mut().filter(is_variant).for_each(|id| id.clone_from(&finding.id));
    }
    results.save_failures(&suite.folder.path, &failures)?;
    Ok(report)
}

fn narrow(
    entries: &mut Vec<Entry>,
    focus: &Focus,
    earlier: &Failures,
    last: Option<&Report>,
    interface: &Interface,
) -> Result<()> {
    if !focus.findings.is_empty() {
        let is_wanted = |id: &str| focus.findings.iter().any(|wanted| id.starts_with(&wanted.to_lowercase()));
        let own_cases = last
            .into_iter()
            .flat_map(Report::every_finding)
            .filter(|finding| is_wanted(&finding.id))
            .map(|finding| finding.case.id());
        let cases: BTreeSet<String> = earlier
            .iter()
            .filter(|(_, finding)| is_wanted(finding))
            .map(|(case, _)| case.clone())
            .chain(own_cases)
            .collect();
        entries.retain(|entry| cases.contains(&entry.case.id()) || is_wanted(&entry.case.id()));
        ensure!(
            !entries.is_empty(),
            "the suite has no case of finding {}; take an id from the last `check`",
            focus.findings.join(", ")
        );
    }
    if !focus.features.is_empty() {
        let spelled = interface.commands.iter().flat_map(|command| {
            command
                .options
                .iter()
                .filter(|option| focus.features.iter().any(|name| option.is_spelled(name)))
                .map(|option| command.feature(option))
        });
        let names: Vec<String> =
            spelled.map(|feature| feature.to_string()).chain(focus.features.iter().cloned()).collect();
        entries.retain(|entry| {
            let features = Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, interface).features;
            let profile = Profile::of(&entry.case, interface);
            profile.all().chain(&features).map(Feature::to_string).any(|label| names.contains(&label))
        });
        ensure!(!entries.is_empty(), "the suite has no case that uses {}", focus.features.join(" or "));
    }
    Ok(())
}
