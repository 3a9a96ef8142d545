//! Scores a replay, and makes findings of its failures.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use engine::oracle::{AcceptanceCounter, Behaviour, Mismatch, Oracle, Profile, Scoreboard, sample_bound};
use engine::report::unjudged_reason;
use engine::triage::{Waivers, cover, note_option_elsewhere};
use exec::{Executor, RunMode, Runner, Side};
use model::text::count;
use model::{
    CaseKey, Cause, Counts, Coverage, Entry, Finding, Judgement, Reason, Report, Status, SuiteScore, Tally, Unjudged,
};

use super::gaps;
use super::grouping::{Failed, Group, Grouper};
use super::replay::Replayed;
use super::session::Session;

/// The ids of failing cases, each with that of its finding.
pub type Failures = BTreeMap<String, String>;

/// How the cases fared when they last ran.
pub struct Before<'a> {
    pub failures: &'a Failures,
    pub passes: &'a BTreeSet<String>,
    /// The causes whose ids the user has seen.
    pub causes: &'a [Cause],
}

pub struct Assessment {
    pub report: Report,
    pub failures: Failures,
}

/// Enough to tell what failures have in common and passing cases lack.
const MAX_PASSING: usize = 10_000;

struct Row {
    entry: Entry,
    profile: Profile,
    behaviour: Behaviour,
}

/// Takes the results of a replay one by one, and keeps only the failures whole.
#[derive(Default)]
pub struct Assessor {
    score: Score,
    failed: Vec<(Row, Box<Mismatch>)>,
    /// Of those that do the program's job.
    passing: Vec<Profile>,
    /// The cases that were judged.
    pub judged: Vec<CaseKey>,
    /// Those that were not, and should have been.
    owed: Counts,
}

#[derive(Default)]
struct Score {
    scoreboard: Scoreboard,
    tally: Tally,
    sample: Tally,
    counts: Counts,
    /// Of the user's own cases.
    own: Counts,
    acceptance: AcceptanceCounter,
}

impl Assessor {
    pub fn add(&mut self, oracle: &Oracle, entry: Entry, replayed: Replayed) {
        let behaviour = Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &oracle.interface);
        if !matches!(replayed, Replayed::Unjudged(_)) {
            self.judged.push(entry.case.key());
        }
        let row = Row { profile: Profile::of(&entry.case, &oracle.interface), entry, behaviour };
        match replayed {
            Replayed::Failed(mismatch) => self.failed.push((row, mismatch)),
            Replayed::Unjudged(reason) => {
                self.owed.count(Judgement::Unjudged(reason), u64::from(gaps::is_owed(&row.entry, reason)));
                self.score.note(&row, Judgement::Unjudged(reason));
            }
            Replayed::Passed(tolerated) => {
                tolerated.iter().for_each(|rule| self.score.counts.tolerate(rule, 1));
                self.score.note(&row, Judgement::Agreed);
                self.passing
                    .extend((row.behaviour.does_work() && self.passing.len() < MAX_PASSING).then_some(row.profile));
            }
        }
    }

    /// For cases that did not run, and were not even read.
    pub fn leave_out(&mut self, cases: usize) {
        for counts in [&mut self.score.counts, &mut self.owed] {
            counts.count(Judgement::Unjudged(Unjudged::NotRun), cases as u64);
        }
    }

    pub fn cases(&self) -> usize {
        self.score.counts.total() as usize + self.failed.len()
    }

    pub fn finish(
        mut self,
        session: &Session,
        oracle: &Oracle,
        before: Option<Before>,
        waivers: Waivers,
    ) -> Result<Assessment> {
        let failed = self.failed.iter().enumerate().map(|(at, (row, mismatch))| Failed {
            at,
            entry: &row.entry,
            profile: &row.profile,
            mismatch: mismatch.clone(),
        });
        let passing = self.passing.iter().collect();
        let groups = Grouper { oracle, reproducer: session.reproducer(), waivers, passing, before: before.as_ref() }
            .groups(failed.collect());
        let (mut findings, mut ignored, mut now, mut open) = (Vec::new(), Vec::new(), Failures::new(), BTreeSet::new());
        for Group { finding, members } in groups {
            let mut finding = Finding { cases: members.len() as u64, ..finding };
            if let Some(reason) = oracle.rules.reason_to_ignore(&finding) {
                ignored.push(Finding { reason: Some(reason.to_owned()), ..finding });
                continue;
            }
            let entries: Vec<&Entry> = members.iter().map(|at| &self.failed[*at].0.entry).collect();
            let ids: Vec<String> = entries.iter().map(|entry| entry.case.id()).collect();
            if let Some(Before { failures, passes, .. }) = &before {
                finding.status =
                    Some(if ids.iter().any(|id| failures.contains_key(id)) { Status::Open } else { Status::New });
                finding.broke = ids.iter().any(|id| passes.contains(id));
            }
            note_option_elsewhere(&mut finding, self.passing.iter());
            members.iter().for_each(|at| cover(&mut finding, &self.failed[*at].0.profile));
            illustrate(session, oracle, &entries, &mut finding);
            now.extend(ids.into_iter().map(|id| (id, finding.id.clone())));
            open.extend(members);
            findings.push(finding);
        }
        for (at, (row, mismatch)) in self.failed.iter().enumerate() {
            let differs = Judgement::differing_at(mismatch.difference.step, row.entry.case.steps.len());
            self.score.note(row, if open.contains(&at) { differs } else { Judgement::Ignored });
        }
        let own = (self.score.own.total() > 0).then_some(self.score.own.judged);
        let (counts, tally, coverage) = self.score.finish(oracle, &findings);
        if let Some(gap) = counts.not_judged.first().filter(|_| tally.total() == 0) {
            let cases = count(counts.total(), "case");
            let refusal = oracle.read_trouble().or(oracle.read_note());
            match gap.reason {
                Unjudged::NotRun => bail!(session.pool.clock.stop().before(&format!("any of {cases} was run"))),
                Unjudged::ReadRefused | Unjudged::SandboxRefused if refusal.is_some() => {
                    bail!(refusal.unwrap_or_default())
                }
                reason => bail!("none of {cases} could be judged, because {}", unjudged_reason(reason)),
            }
        }
        let suite = Some(SuiteScore { results: Some(tally), ..SuiteScore::default() });
        let mut report = session.report("check", oracle);
        report.trouble.extend(gaps::of_replay(&self.owed, &session.pool.clock));
        let report = Report { cases: counts.total(), counts, own, findings, ignored, coverage, suite, ..report };
        Ok(Assessment { report, failures: now })
    }
}

/// Adds what a finding's cases show: ordinary uses, documented examples and a screenshot.
fn illustrate(session: &Session, oracle: &Oracle, entries: &[&Entry], finding: &mut Finding) {
    for entry in entries {
        finding.ordinary += u64::from(entry.stands_for.is_some());
        finding.own += u64::from(entry.source == Reason::User);
        oracle.interface.example_as_shown(&entry.case).into_iter().for_each(|line| finding.add_example(line.into()));
    }
    if finding.case.last_step().action().is_some() {
        let photograph = |runner: &mut Runner| {
            runner.run(Side::Rebuilt, &finding.case, RunMode::Photographed, oracle.timeouts.rebuilt)
        };
        finding.screenshots.extend(session.pool.with_runner(photograph).ok().and_then(|ran| ran.screenshot));
    }
}

impl Score {
    fn note(&mut self, Row { entry, profile, behaviour }: &Row, judgement: Judgement) {
        self.scoreboard.note(&entry.case, behaviour, judgement, true);
        self.tally.count(judgement);
        self.counts.count(judgement, 1);
        self.own.count(judgement, u64::from(entry.source == Reason::User));
        self.acceptance.note(profile, behaviour, &entry.expected.outcome);
        if entry.source == Reason::Sample {
            self.sample.count(judgement);
        }
    }

    fn finish(self, oracle: &Oracle, findings: &[Finding]) -> (Counts, Tally, Coverage) {
        let Score { scoreboard, tally, sample, counts, acceptance, .. } = self;
        let mut coverage = scoreboard.coverage(&oracle.interface, findings);
        acceptance.finish(&mut coverage);
        // A part of the sample, taken in the order of last time's failures, says nothing of the whole.
        if counts.because(Unjudged::NotRun) == 0 {
            coverage.sample = sample_bound(sample.total(), sample.total() - sample.passed);
        }
        (counts, tally, coverage)
    }
}
