//! `check`: replay a suite, score it, and say what has changed since the last time.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::Settings;
use super::replay::{Replayed, referee_for, replay};
use super::session::Session;
use crate::judge::{Behaviour, Dispute, Failure, Judgement, Ledger, Profile, Referee, blame, sample_bound};
use crate::model::text::count;
use crate::model::{Change, Entry, Finding, Interface, Report, Source, Status, SuiteScore, Tally};
use crate::run::{Manner, Side};
use crate::store::{Results, Suite};

/// The ids of failing cases, each with that of its finding.
type Failures = BTreeMap<String, String>;

#[derive(Default)]
pub struct Focus {
    pub findings: Vec<String>,
    pub features: Vec<String>,
}

pub fn check(settings: &Settings, focus: &Focus) -> Result<Report> {
    let suite = Suite::open(settings.suite()?)?;
    let settings = &Settings { original: None, ..settings.clone() };
    let session = Session::open(settings, Some(&suite), &[])?;
    let results = Results::at(&settings.out);
    let (last_report, before) = (results.report().ok(), results.failures(&suite.folder.path));
    let (interface, mut entries) = (suite.interface()?, suite.entries()?);
    let total = entries.len() as u64;
    ensure!(total > 0, "suite {} has no case to run", suite.folder.path.display());
    let earlier = before.clone().unwrap_or_default();
    narrow(&mut entries, focus, &earlier, last_report.as_ref(), &interface)?;
    entries.sort_by_cached_key(|entry| (!earlier.contains_key(&entry.case.id()), entry.case.size()));
    entries.truncate(settings.cases.map_or(usize::MAX, |cases| cases as usize));
    let referee = referee_for(&session, interface, &entries)?;
    let replayed = replay(&session, &referee, &entries)?;
    let (mut report, now) = assess(&session, &referee, &entries, &replayed, &earlier)?;
    let passed: BTreeSet<String> = entries
        .iter()
        .zip(&replayed)
        .filter(|(_, result)| !matches!(result, Replayed::NotRun))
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
    results.save_failures(&suite.folder.path, &failures)?;
    let score = report.suite.take().unwrap_or_default();
    report.suite = Some(SuiteScore {
        path: suite.folder.path.display().to_string(),
        cases: total,
        not_run: total - report.cases,
        change: before.map(|_| change),
        ..score
    });
    report.notes.extend(suite.folder.take_notes());
    settings.conclude(&mut report);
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
        let names: Vec<String> = spelled.chain(focus.features.iter().cloned()).collect();
        entries.retain(|entry| {
            let features = Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, interface).features;
            let profile = Profile::of(&entry.case, interface);
            names.iter().any(|name| profile.has(name) || features.iter().any(|(_, feature)| feature == name))
        });
        ensure!(!entries.is_empty(), "the suite has no case that uses {}", focus.features.join(" or "));
    }
    Ok(())
}

/// Scores a replay and groups its failures.
pub fn assess(
    session: &Session,
    referee: &Referee,
    entries: &[Entry],
    replayed: &[Replayed],
    earlier: &Failures,
) -> Result<(Report, Failures)> {
    let interface = &referee.interface;
    let profiles: Vec<Profile> = entries.iter().map(|entry| Profile::of(&entry.case, interface)).collect();
    let behaviours: Vec<_> = entries
        .iter()
        .map(|entry| Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, interface))
        .collect();
    let failed: Vec<(usize, &Dispute)> = replayed
        .iter()
        .enumerate()
        .filter_map(|(at, result)| if let Replayed::Failed(dispute) = result { Some((at, &**dispute)) } else { None })
        .collect();
    let failures: Vec<_> = failed
        .iter()
        .map(|(at, dispute)| Failure {
            profile: &profiles[*at],
            symptom: &dispute.symptom,
            size: entries[*at].case.size() + entries[*at].expected.outcome.size() / 20,
        })
        .collect();
    let passing: Vec<&Profile> = (0..entries.len())
        .filter(|at| matches!(replayed[*at], Replayed::Passed) && behaviours[*at].does_work())
        .map(|at| &profiles[at])
        .collect();
    let mut judgements: Vec<Judgement> = replayed
        .iter()
        .map(|result| if matches!(result, Replayed::NotRun) { Judgement::Unjudged } else { Judgement::Passed })
        .collect();
    let (mut findings, mut ignored, mut now) = (Vec::<Finding>::new(), Vec::new(), Failures::new());
    for (cause, members) in blame(&failures, &passing) {
        let (at, dispute) = failed[members[0]];
        let mut finding =
            Finding { cases: members.len() as u64, ..referee.finding(&entries[at].case, dispute, Some(cause)) };
        if let Some(reason) = referee.rules.reason_to_ignore(&finding) {
            ignored.push(Finding { reason: Some(reason.to_owned()), ..finding });
            continue;
        }
        let ids: Vec<String> = members.iter().map(|member| entries[failed[*member].0].case.id()).collect();
        finding.status = Some(if ids.iter().any(|id| earlier.contains_key(id)) { Status::Open } else { Status::New });
        if entries[at].case.last_step().action.is_some() {
            let photograph = session.pool.with_runner(|runner| {
                runner.run(Side::Rebuilt, &finding.case, Manner::Photographed, referee.patience.rebuilt)
            });
            finding.screenshots.extend(photograph.ok().and_then(|ran| ran.screenshot));
        }
        for (member, id) in members.iter().zip(ids) {
            let (at, dispute) = failed[*member];
            judgements[at] = Judgement::differing_at(dispute.difference.step, entries[at].case.steps.len());
            now.insert(id, finding.id.clone());
        }
        match findings.iter_mut().find(|known| known.id == finding.id) {
            Some(known) => known.cases += finding.cases,
            None => findings.push(finding),
        }
    }
    let (mut ledger, mut tally, mut sample) = (Ledger::default(), Tally::default(), Tally::default());
    for ((entry, behaviour), judgement) in entries.iter().zip(&behaviours).zip(judgements) {
        ledger.note(&entry.case, behaviour, judgement, true);
        judgement.count_in(&mut tally);
        if entry.source == Source::Sample {
            judgement.count_in(&mut sample);
        }
    }
    ensure!(
        tally.total() > 0,
        "time ran out before any of {} was run; allow more with --time",
        count(entries.len(), "case")
    );
    let mut coverage = ledger.coverage(interface, &findings);
    // A part of the sample, taken in the order of last time's failures, is no sample.
    let is_whole = replayed.iter().all(|result| !matches!(result, Replayed::NotRun));
    coverage.sample = sample_bound(sample.total(), sample.total() - sample.passed).filter(|_| is_whole);
    let suite = Some(SuiteScore { results: Some(tally), ..SuiteScore::default() });
    Ok((Report { cases: tally.total(), findings, ignored, coverage, suite, ..session.report("check", referee) }, now))
}
