//! `check`: replay a suite, score it, and say what has changed since the last time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::PoisonError;

use anyhow::{Result, bail, ensure};

use super::Settings;
use super::reading::{self, Interest};
use super::replay::{Replayed, oracle_for, replay};
use super::session::Session;
use crate::exec::{Executor, RunMode, Side};
use crate::model::text::count;
use crate::model::{
    Cause, Change, Counts, Entry, Feature, Finding, Interface, Judgement, Report, Source, Status, SuiteScore, Tally,
    Unjudged,
};
use crate::oracle::{AcceptanceCounter, Behaviour, Mismatch, Oracle, Profile, Scoreboard, sample_bound};
use crate::report::unjudged_reason;
use crate::store::{Results, Suite};
use crate::triage::{self, Failure, Waivers, blame};

/// In choosing the simplest failure, this many bytes of output weigh as much as one of the case.
const OUTPUT_BYTES: usize = 20;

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
    let (mut report, now) = assess(&session, &oracle, &entries, &replayed, &earlier, settings.waivers(&known))?;
    reading::describe(&session, &oracle, &session.lines.lock().unwrap_or_else(PoisonError::into_inner), &mut report);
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
    oracle.describe(&mut report);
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

/// Scores a replay and groups its failures.
pub fn assess(
    session: &Session,
    oracle: &Oracle,
    entries: &[Entry],
    replayed: &[Replayed],
    earlier: &Failures,
    mut waivers: Waivers,
) -> Result<(Report, Failures)> {
    let interface = &oracle.interface;
    let profiles: Vec<Profile> = entries.iter().map(|entry| Profile::of(&entry.case, interface)).collect();
    let behaviours: Vec<_> = entries
        .iter()
        .map(|entry| Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, interface))
        .collect();
    let failed: Vec<(usize, &Mismatch)> = replayed
        .iter()
        .enumerate()
        .filter_map(|(at, result)| if let Replayed::Failed(mismatch) = result { Some((at, &**mismatch)) } else { None })
        .collect();
    let failures: Vec<_> = failed
        .iter()
        .map(|(at, mismatch)| Failure {
            profile: &profiles[*at],
            symptom: &mismatch.symptom,
            size: entries[*at].case.size() + entries[*at].expected.outcome.size() / OUTPUT_BYTES,
        })
        .collect();
    let passing: Vec<&Profile> = (0..entries.len())
        .filter(|at| matches!(replayed[*at], Replayed::Passed(_)) && behaviours[*at].does_work())
        .map(|at| &profiles[at])
        .collect();
    let judgement = |result: &Replayed| {
        if let Replayed::Unjudged(reason) = result {
            Judgement::Unjudged(*reason)
        } else if let Replayed::Passed(_) = result {
            Judgement::Agreed
        } else {
            Judgement::Ignored
        }
    };
    let mut judgements: Vec<Judgement> = replayed.iter().map(judgement).collect();
    let reproducer = session.reproducer();
    let finding_of = |member: usize, cause: Cause| {
        let (at, mismatch) = failed[member];
        triage::finding(&entries[at].case, mismatch, cause, &reproducer)
    };
    // A waived id covers the bug that it was given for, and the rest of its failures are a cause of their own.
    let mut groups: Vec<(Cause, Vec<usize>)> = Vec::new();
    for (cause, members) in blame(&failures, &passing) {
        let first = groups.len();
        for member in members {
            let (at, mismatch) = failed[member];
            let cause = waivers.distinguish(cause.clone(), &entries[at].case, &mismatch.difference.diffs);
            if let Some((_, members)) = groups[first..].iter_mut().find(|(own, _)| *own == cause) {
                members.push(member);
                continue;
            }
            if !waivers.has_pinned(&cause) {
                let finding = finding_of(member, cause.clone());
                waivers.pin(&finding, oracle.rules.reason_to_ignore(&finding).is_some());
            }
            groups.push((cause, vec![member]));
        }
    }
    let (mut findings, mut ignored, mut now) = (Vec::<Finding>::new(), Vec::new(), Failures::new());
    for (cause, members) in groups {
        let mut finding = Finding { cases: members.len() as u64, ..finding_of(members[0], cause) };
        if let Some(reason) = oracle.rules.reason_to_ignore(&finding) {
            ignored.push(Finding { reason: Some(reason.to_owned()), ..finding });
            continue;
        }
        let ids: Vec<String> = members.iter().map(|member| entries[failed[*member].0].case.id()).collect();
        finding.status = Some(if ids.iter().any(|id| earlier.contains_key(id)) { Status::Open } else { Status::New });
        if finding.case.last_step().action().is_some() {
            let photograph = session.pool.with_runner(|runner| {
                runner.run(Side::Rebuilt, &finding.case, RunMode::Photographed, oracle.timeouts.rebuilt)
            });
            finding.screenshots.extend(photograph.ok().and_then(|ran| ran.screenshot));
        }
        for (member, id) in members.iter().zip(ids) {
            let (at, mismatch) = failed[*member];
            judgements[at] = Judgement::differing_at(mismatch.difference.step, entries[at].case.steps.len());
            now.insert(id, finding.id.clone());
        }
        match findings.iter_mut().find(|known| known.id == finding.id) {
            Some(known) => known.cases += finding.cases,
            None => findings.push(finding),
        }
    }
    let (mut scoreboard, mut tally, mut sample) = (Scoreboard::default(), Tally::default(), Tally::default());
    let (mut counts, mut acceptance) = (Counts::default(), AcceptanceCounter::default());
    for (at, ((entry, behaviour), judgement)) in entries.iter().zip(&behaviours).zip(judgements).enumerate() {
        if let Replayed::Passed(tolerated) = &replayed[at] {
            tolerated.iter().for_each(|rule| counts.tolerate(rule, 1));
        }
        scoreboard.note(&entry.case, behaviour, judgement, true);
        tally.count(judgement);
        counts.count(judgement, 1);
        acceptance.note(&profiles[at], behaviour, &entry.expected.outcome);
        if entry.source == Source::Sample {
            sample.count(judgement);
        }
    }
    if let Some(gap) = counts.not_judged.first().filter(|_| tally.total() == 0) {
        let cases = count(entries.len(), "case");
        match gap.reason {
            Unjudged::NotRun => bail!(session.pool.clock.stop().before(&format!("any of {cases} was run"))),
            reason => bail!("none of {cases} could be judged, because {}", unjudged_reason(reason)),
        }
    }
    let mut coverage = scoreboard.coverage(interface, &findings);
    acceptance.finish(&mut coverage);
    // A part of the sample, taken in the order of last time's failures, is no sample.
    let is_whole = counts.because(Unjudged::NotRun) == 0;
    coverage.sample = sample_bound(sample.total(), sample.total() - sample.passed).filter(|_| is_whole);
    let suite = Some(SuiteScore { results: Some(tally), ..SuiteScore::default() });
    Ok((
        Report { cases: counts.total(), counts, findings, ignored, coverage, suite, ..session.report("check", oracle) },
        now,
    ))
}
