//! Scores a replay, and makes findings of its failures.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::grouping::{Failed, Group, Grouper};
use super::replay::Replayed;
use super::session::Session;
use crate::exec::{Executor, RunMode, Runner, Side};
use crate::model::text::count;
use crate::model::{Counts, Coverage, Entry, Finding, Judgement, Report, Source, Status, SuiteScore, Tally, Unjudged};
use crate::oracle::{AcceptanceCounter, Behaviour, Grading, Oracle, Profile, Scoreboard, sample_bound};
use crate::report::unjudged_reason;
use crate::triage::Waivers;

/// The ids of failing cases, each with that of its finding.
pub type Failures = BTreeMap<String, String>;

/// How the cases fared when they last ran.
pub struct Before<'a> {
    pub failures: &'a Failures,
    pub passes: &'a BTreeSet<String>,
}

pub struct Assessment {
    pub report: Report,
    pub failures: Failures,
    /// How the panel fared, if all of it ran.
    pub gradings: Vec<Grading>,
}

/// A stored case, and what became of it.
struct Row<'a> {
    entry: &'a Entry,
    replayed: &'a Replayed,
    profile: Profile,
    behaviour: Behaviour,
}

pub fn assess(
    session: &Session,
    oracle: &Oracle,
    entries: &[Entry],
    replayed: &[Replayed],
    before: Option<Before>,
    waivers: Waivers,
) -> Result<Assessment> {
    let rows = entries.iter().zip(replayed).map(|(entry, replayed)| Row {
        entry,
        replayed,
        profile: Profile::of(&entry.case, &oracle.interface),
        behaviour: Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &oracle.interface),
    });
    let rows: Vec<Row> = rows.collect();
    let failed = rows.iter().enumerate().filter_map(|(at, row)| {
        Some(Failed {
            at,
            entry: row.entry,
            profile: &row.profile,
            mismatch: Box::new(row.replayed.mismatch()?.clone()),
        })
    });
    let passing = rows.iter().filter(|row| matches!(row.replayed, Replayed::Passed(_)) && row.behaviour.does_work());
    let passing = passing.map(|row| &row.profile).collect();
    let groups = Grouper { oracle, reproducer: session.reproducer(), waivers, passing }.groups(failed.collect());
    let (mut findings, mut ignored, mut now, mut open) = (Vec::new(), Vec::new(), Failures::new(), BTreeSet::new());
    for Group { finding, members } in groups {
        let mut finding = Finding { cases: members.len() as u64, ..finding };
        if let Some(reason) = oracle.rules.reason_to_ignore(&finding) {
            ignored.push(Finding { reason: Some(reason.to_owned()), ..finding });
            continue;
        }
        let ids: Vec<String> = members.iter().map(|at| entries[*at].case.id()).collect();
        if let Some(Before { failures, passes }) = &before {
            finding.status =
                Some(if ids.iter().any(|id| failures.contains_key(id)) { Status::Open } else { Status::New });
            finding.broke = ids.iter().any(|id| passes.contains(id));
        }
        for entry in members.iter().map(|at| &entries[*at]) {
            finding.ordinary += u64::from(entry.stands_for.is_some());
            oracle
                .interface
                .example(&entry.case)
                .into_iter()
                .for_each(|source| finding.add_example(source.line.clone()));
        }
        if finding.case.last_step().action().is_some() {
            let photograph = |runner: &mut Runner| {
                runner.run(Side::Rebuilt, &finding.case, RunMode::Photographed, oracle.timeouts.rebuilt)
            };
            finding.screenshots.extend(session.pool.with_runner(photograph).ok().and_then(|ran| ran.screenshot));
        }
        now.extend(ids.into_iter().map(|id| (id, finding.id.clone())));
        open.extend(members);
        findings.push(finding);
    }
    let (counts, tally, coverage) = score(oracle, &rows, &open, &findings);
    if let Some(gap) = counts.not_judged.first().filter(|_| tally.total() == 0) {
        let cases = count(entries.len(), "case");
        match gap.reason {
            Unjudged::NotRun => bail!(session.pool.clock.stop().before(&format!("any of {cases} was run"))),
            reason => bail!("none of {cases} could be judged, because {}", unjudged_reason(reason)),
        }
    }
    let suite = Some(SuiteScore { results: Some(tally), ..SuiteScore::default() });
    let grade = |Row { entry, replayed, behaviour, .. }: &Row| {
        let stratum = entry.stands_for.as_ref().filter(|_| !matches!(replayed, Replayed::Unjudged(_)))?;
        Some(Grading::new(stratum, behaviour, replayed.mismatch()))
    };
    let gradings = rows.iter().filter(|_| counts.because(Unjudged::NotRun) == 0).filter_map(grade).collect();
    let report =
        Report { cases: counts.total(), counts, findings, ignored, coverage, suite, ..session.report("check", oracle) };
    Ok(Assessment { report, failures: now, gradings })
}

/// `open` has the positions of the failures that no ignore rule covers.
fn score(oracle: &Oracle, rows: &[Row], open: &BTreeSet<usize>, findings: &[Finding]) -> (Counts, Tally, Coverage) {
    let (mut scoreboard, mut tally, mut sample) = (Scoreboard::default(), Tally::default(), Tally::default());
    let (mut counts, mut acceptance) = (Counts::default(), AcceptanceCounter::default());
    for (at, Row { entry, replayed, profile, behaviour }) in rows.iter().enumerate() {
        let judgement = match replayed {
            Replayed::Unjudged(reason) => Judgement::Unjudged(*reason),
            Replayed::Passed(tolerated) => {
                tolerated.iter().for_each(|rule| counts.tolerate(rule, 1));
                Judgement::Agreed
            }
            Replayed::Failed(_) if !open.contains(&at) => Judgement::Ignored,
            Replayed::Failed(mismatch) => Judgement::differing_at(mismatch.difference.step, entry.case.steps.len()),
        };
        scoreboard.note(&entry.case, behaviour, judgement, true);
        tally.count(judgement);
        counts.count(judgement, 1);
        acceptance.note(profile, behaviour, &entry.expected.outcome);
        if entry.source == Source::Sample {
            sample.count(judgement);
        }
    }
    let mut coverage = scoreboard.coverage(&oracle.interface, findings);
    acceptance.finish(&mut coverage);
    // A part of the sample, taken in the order of last time's failures, says nothing of the whole.
    if counts.because(Unjudged::NotRun) == 0 {
        coverage.sample = sample_bound(sample.total(), sample.total() - sample.passed);
    }
    (counts, tally, coverage)
}
