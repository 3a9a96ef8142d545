//! `check`: replay a suite, score it, and say what has changed since the last time.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::PoisonError;

use anyhow::{Result, ensure};

use super::assessment::{Assessment, Assessor, Before};
use super::reading::{self, Interest};
use super::replay::{RecordedNoise, Replayer, oracle_for};
use super::selection::keep_changed;
use super::session::Session;
use super::shrinking::shrink_examples;
use super::{Focus, Settings};
use crate::model::text::count;
use crate::model::{Change, Finding, Judgement, Report, Status, SuiteScore, Unjudged};
use crate::oracle::Oracle;
use crate::rebuild::Footprints;
use crate::store::{Cache, Card, Results, Suite};

/// So many cases are in memory at once.
const BATCH: usize = 1000;

pub fn check(settings: &Settings, focus: &Focus) -> Result<Report> {
    let suite = Suite::open(settings.suite()?)?;
    let (given, settings) = (settings, &Settings { original: None, ..settings.clone() });
    let results = Results::at(&settings.out);
    let (last_report, before) = (results.report().ok(), results.failures(&suite.folder.path));
    let earlier = before.clone().unwrap_or_default();
    let all = suite.cards(&results)?;
    let (total, mut cards) = (all.len() as u64, all.iter().collect());
    ensure!(total > 0, "suite {} has no case to run", suite.folder.path.display());
    focus.keep_findings(&mut cards, &earlier, last_report.as_ref())?;
    let changed = focus.changed.then(|| keep_changed(settings, &mut cards, &earlier)).transpose()?;
    // Reading the rebuild would take longer than the few cases do.
    let interest = if changed.as_ref().is_some_and(|changed| changed.skips) { Interest::None } else { Interest::Lines };
    let session = Session::reading(settings, Some(&suite), interest)?;
    let oracle = oracle_for(&session, suite.interface()?, &suite.entries_of(all.first())?)?;
    cards.sort_by_cached_key(|card| (!earlier.contains_key(&card.key.to_string()), card.size));
    let mut assessor = replay_cards(&session, &oracle, &suite, &all, &cards, focus)?;
    let (chosen, judged) = (assessor.cases() as u64, take(&mut assessor.judged));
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
        assessor.finish(&session, &oracle, Some(before_now), waivers.clone())?;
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
    report.notes.extend(changed.map(|changed| changed.note));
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
    report.trouble.extend((damaged > 0).then(|| {
        format!("{} of the suite cannot be read; mend or remove what the notes name", count(damaged, "case"))
    }));
    report.notes.extend(suite.folder.take_notes());
    oracle.describe(if chosen == total { &gradings } else { &[] }, &mut report);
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

/// Replays those of the `chosen` that lie within the focus, the scope and the budget.
fn replay_cards(
    session: &Session,
    oracle: &Oracle,
    suite: &Suite,
    all: &[Card],
    chosen: &[&Card],
    focus: &Focus,
) -> Result<Assessor> {
    let settings = session.settings;
    let most = settings.cases.map_or(chosen.len(), |cases| chosen.len().min(cases as usize));
    let uses_feature = focus.feature_test(&oracle.interface);
    let noise = || {
        let masked = all.chunks(BATCH).flat_map(|batch| suite.entries_of(batch.iter().filter(|card| card.is_masked)));
        RecordedNoise::of(masked.flatten(), all.len(), &oracle.interface)
    };
    Replayer::trusted(session, oracle, most, &noise, |replayer| {
        let (mut assessor, mut is_used) = (Assessor::default(), false);
        for batch in chosen.chunks(BATCH) {
            let mut entries = suite.entries_of(batch.iter().copied())?;
            entries.retain(&uses_feature);
            is_used |= !entries.is_empty();
            entries.retain(|entry| oracle.scope.covers(&entry.case, &oracle.interface));
            entries.truncate(most - assessor.cases());
            let replayed = replayer.run(&entries)?;
            entries.into_iter().zip(replayed).for_each(|(entry, replayed)| assessor.add(oracle, entry, replayed));
            if assessor.cases() == most || replayer.is_void() {
                break;
            }
        }
        ensure!(is_used, "the suite has no case that uses {}", focus.features.join(" or "));
        ensure!(
            assessor.cases() > 0,
            "the suite has no case within the focus, the skips and the template; record some"
        );
        let footprints = take(replayer.footprints.get_mut().unwrap_or_else(PoisonError::into_inner));
        if let Some((outline, rebuilt)) = session.outline.as_ref().zip(session.subjects.rebuilt.as_ref())
            && footprints.len() == all.len()
        {
            let footprints = Footprints::new(rebuilt.path.clone(), outline, footprints);
            Results::at(&settings.out).cache(Cache::Footprints, &suite.folder.path, &footprints);
        }
        Ok(assessor)
    })
}
