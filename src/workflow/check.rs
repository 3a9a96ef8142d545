//! `check`: replay a suite, score it, and say what has changed since the last time.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::PoisonError;

use anyhow::{Result, ensure};
use engine::store::{Results, Suite};
use engine::triage::regroup;
use model::text::count;
use model::{Change, Finding, Judgement, Report, Status, SuiteScore, Unjudged};

use super::assessment::{Assessment, Before};
use super::reading::{self, Interest};
use super::replay::oracle_for;
use super::round::Round;
use super::session::Session;
use super::shrinking::shrink_examples;
use super::{Focus, Settings, gaps, selection};

pub fn check(settings: &Settings, focus: &Focus) -> Result<Report> {
    let suite = Suite::open(settings.suite()?)?;
    let (given, settings) = (settings, &Settings { original: None, ..settings.clone() });
    let results = Results::at(&settings.out);
    let (mut last_report, mut before) = (results.report().ok(), results.failures(&suite.folder.path));
    let earlier = before.clone().unwrap_or_default();
    let all = suite.cards(Some(&results))?;
    let (total, mut cards) = (all.len() as u64, all.iter().collect());
    ensure!(total > 0, "suite {} has no case to run", suite.folder.path.display());
    focus.keep_findings(&mut cards, &earlier, last_report.as_ref())?;
    let (mut session, mut skipped) = (None, 0);
    let mut notes = Vec::new();
    if focus.changed {
        // Reading the rebuild would take longer than the few cases do.
        let quick = Session::reading(settings, Some(&suite), Interest::Files)?;
        match selection::changed(&quick, &suite, &cards, &earlier) {
            Ok(kept) => (skipped, cards, session) = (cards.len() - kept.len(), kept, Some(quick)),
            Err(why) => notes.push(format!("--changed skipped no case, since {why:#}")),
        }
    }
    let session = session.map_or_else(|| Session::reading(settings, Some(&suite), Interest::Lines), Ok)?;
    let oracle = oracle_for(&session, suite.interface()?, &suite.entries_of(all.first())?)?;
    let mut round = Round::resume(&session, &oracle, &suite, &all)?;
    let mut assessor = round.replay(cards, &earlier, focus)?;
    let (chosen, judged) = (assessor.cases() as u64, take(&mut assessor.judged));
    let mut known = suite.history()?.findings();
    last_report.take_if(|last| last.name != session.pair_name());
    let seen = last_report.iter().flat_map(|last| last.findings.iter().chain(&last.known));
    known.extend(Vec::from_iter(seen.filter(|one| known.iter().all(|other| other.id != one.id)).cloned()));
    let accepted = settings
        .accepted
        .iter()
        .filter_map(|one| one.cause.as_ref().filter(|cause| one.id_for(None) == Some(&cause.id())));
    let (waivers, mut passes) = (session.waivers(&known), results.passes(&suite.folder.path));
    let accepted = accepted.filter(|cause| waivers.names.may_have_given(cause));
    let causes = Vec::from_iter(known.iter().map(|finding| &finding.cause).chain(accepted).cloned());
    // What passes under other rules was not fixed, and what fails under them did not break.
    let rules = oracle.rules.digest();
    if results.note_rules(&suite.folder.path, &rules)?.is_some_and(|then| then != rules) {
        (before, last_report, passes) = (None, None, BTreeSet::new());
        notes.push("the channels, masks or tolerances have changed, so this is not set beside the last `check`".into());
    }
    let before_now = Before { failures: &earlier, passes: &passes, causes: &causes };
    let Assessment { mut report, failures: now } =
        assessor.finish(&session, &oracle, Some(before_now), waivers.clone())?;
    // One example speaks for a whole group here, so nothing may join what is waived.
    let open = Vec::from_iter(report.findings.extract_if(.., |finding| !finding.broke && !waivers.waives(&finding.id)));
    report.findings.extend(regroup(open, &known.iter().map(|finding| finding.id.clone()).collect(), &[], &waivers));
    let tally = session.lines.lock().unwrap_or_else(PoisonError::into_inner);
    reading::describe(&session, &oracle, &tally, &mut report, |id| waivers.accepts(id));
    let passed: BTreeSet<String> = judged.iter().map(ToString::to_string).filter(|id| !now.contains_key(id)).collect();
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
    notes.extend((skipped > 0).then(|| {
        format!("--changed skipped {} that passed the last full check and ran no changed line", count(skipped, "case"))
    }));
    if report.counts.because(Unjudged::NotRun) > 0 {
        notes.push("the next `check` of this build goes on with the cases that did not run".into());
    }
    if round.carried > 0 {
        // The lines that those ran were counted then.
        report.coverage.lines = None;
        notes.push(format!(
            "the results of {} are from an unfinished `check` of this build",
            count(round.carried, "case")
        ));
    }
    notes.extend((round.flaky > 0).then(|| {
        let cases = count(round.flaky, "case");
        format!("an earlier `check` saw {cases} fail in some runs; that stands until the build changes")
    }));
    report.notes.extend(notes);
    if chosen != total {
        // The chosen cases may all be refusals, and what they leave out was not left out of the suite.
        (report.coverage.acceptance, report.coverage.lines) = (None, None);
        report.notes.push(format!(
            "only {} of the suite's {total} were chosen, so the score is for those",
            count(chosen, "case")
        ));
    }
    let damaged = suite.damaged_cases().len() as u64;
    report.counts.count(Judgement::Unjudged(Unjudged::Damaged), damaged);
    report.cases += damaged;
    report.trouble.extend(gaps::damage(&suite));
    report.notes.extend(suite.folder.take_notes());
    oracle.describe(&mut report);
    settings.conclude(&mut report);
    let left = session.pool.clock.budget().map(|budget| budget.saturating_sub(session.pool.clock.elapsed()));
    let renamed = shrink_examples(given, &suite, &known, focus.shrinks, left, &mut report)?;
    failures.values_mut().for_each(|id| renamed.get(id).into_iter().for_each(|new| id.clone_from(new)));
    for finding in &report.findings {
        let is_variant = |id: &&mut String| finding.variants.iter().any(|variant| variant.id == **id);
        failures.values_mut().filter(is_variant).for_each(|id| id.clone_from(&finding.id));
    }
    results.save_failures(&suite.folder.path, &failures)?;
    Ok(report)
}
