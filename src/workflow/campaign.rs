//! `campaign`: long, resumable compares, with the budget going where discoveries still come.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};

use super::Settings;
use super::compare::{Explored, UNEXAMINED, explore};
use crate::model::text::count;
use crate::model::{Coverage, Discovery, Finding, Night, Report, Status, Verdict};
use crate::store::{Run, Suite};

const USUAL_BUDGET: Duration = Duration::from_secs(600);
/// The share of the budget that the first round divides evenly.
const EVEN_SHARE: f64 = 0.5;
/// A shorter turn would go on starting up.
const LEAST_TURN: Duration = Duration::from_secs(4);

struct Pair<'a> {
    settings: &'a Settings,
    explored: Result<Explored>,
}

/// `overall` has the budget, and each pair its own suite.
pub fn campaign(overall: &Settings, pairs: &[Settings]) -> Result<Report> {
    let overall = overall.or_for(USUAL_BUDGET);
    pairs.iter().try_for_each(|pair| pair.suite().map(drop))?;
    let began = Instant::now();
    let left = || overall.time.map(|time| time.saturating_sub(began.elapsed()));
    let is_stopped = || overall.interrupt.load(Ordering::Relaxed);
    let has_second_round = pairs.len() > 1 && overall.time > Some(LEAST_TURN * 4 * pairs.len() as u32);
    let reserve =
        overall.time.filter(|_| has_second_round).map_or(Duration::ZERO, |time| time.mul_f64(1.0 - EVEN_SHARE));
    let mut turns: Vec<Pair> = Vec::new();
    for (at, settings) in pairs.iter().enumerate().take_while(|(at, _)| *at == 0 || !is_stopped()) {
        let time = left()
            .map(|left| (left.saturating_sub(reserve) / (pairs.len() - at) as u32).max(Duration::from_millis(300)));
        let cases = overall.cases.map(|cases| cases.div_ceil(pairs.len() as u64));
        turns.push(Pair { settings, explored: explore(&Settings { time, cases, ..settings.clone() }, "campaign") });
    }
    let mut promises: Vec<f64> = turns
        .iter()
        .map(|turn| turn.explored.as_ref().map_or(0.0, |explored| promise(&explored.report.curve)))
        .collect();
    for turn in turns.iter_mut().filter(|_| has_second_round) {
        let share = promises[0] / promises.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        promises.remove(0);
        if let (Some(time), Ok(first)) = (
            left().map(|left| left.mul_f64(share)).filter(|time| *time >= LEAST_TURN && !is_stopped()),
            &mut turn.explored,
        ) {
            match explore(&Settings { time: Some(time), ..turn.settings.clone() }, "campaign") {
                Ok(second) => go_on(first, second),
                Err(error) => first.report.notes.push(format!("its second turn failed: {error:#}")),
            }
        }
    }
    if let [_] = pairs
        && pairs[0].label.is_none()
    {
        return close(turns.remove(0));
    }
    let trouble = |settings: &Settings, error: anyhow::Error| Report {
        verdict: Verdict::Trouble,
        name: settings.label.clone().unwrap_or_default(),
        notes: vec![format!("{error:#}")],
        ..Report::default()
    };
    let reports: Vec<Report> = turns
        .into_iter()
        .map(|turn| (turn.settings, close(turn)))
        .map(|(settings, closed)| closed.unwrap_or_else(|error| trouble(settings, error)))
        .collect();
    if let Some(first) = reports.first().filter(|_| reports.iter().all(|report| report.verdict == Verdict::Trouble)) {
        bail!("no pair could be tested; {}: {}", first.name, first.notes.join("; "));
    }
    Ok(Report {
        seed: Some(overall.seed),
        seconds: Report::seconds_in(began.elapsed()),
        ..combine("campaign", reports)
    })
}

/// Discoveries a second in the later half of a turn. A finding is worth many behaviours.
fn promise(curve: &[Discovery]) -> f64 {
    let Some(last) = curve.last() else { return 0.0 };
    let middle = curve.iter().find(|point| point.seconds >= last.seconds / 2.0).unwrap_or(last);
    let gained = (last.behaviours - middle.behaviours) as f64 + 30.0 * (last.findings - middle.findings) as f64;
    (1.0 + gained / (last.seconds - middle.seconds).max(1.0)).sqrt()
}

/// The second turn replayed the first one's findings and suite, so it stands for both.
fn go_on(first: &mut Explored, second: Explored) {
    let earlier = std::mem::replace(&mut first.report, second.report);
    first.gone.extend(second.gone);
    first.folded = second.folded;
    let report = &mut first.report;
    let later = report.curve.iter().map(|point| Discovery {
        seconds: point.seconds + earlier.seconds,
        cases: point.cases + earlier.cases,
        ..*point
    });
    report.curve = earlier.curve.iter().copied().chain(later).collect();
    (report.cases, report.executions, report.seconds) =
        (report.cases + earlier.cases, report.executions + earlier.executions, report.seconds + earlier.seconds);
    if let (Some(suite), Some(before)) = (&mut report.suite, earlier.suite) {
        (suite.added, suite.stale) = (suite.added + before.added, suite.stale + before.stale);
    }
    report.notes.extend(earlier.notes.into_iter().filter(|note| !note.starts_with(UNEXAMINED)));
    report.notes.sort();
    report.notes.dedup();
}

/// Gives each finding its status, and adds the night to the suite's history.
fn close(turn: Pair) -> Result<Report> {
    let Explored { mut report, gone, folded } = turn.explored?;
    let suite = Suite::open(turn.settings.suite()?)?;
    let history = suite.history()?;
    let shown: BTreeSet<String> =
        report.findings.iter().chain(&report.ignored).map(|finding| finding.id.clone()).collect();
    let mut statuses = BTreeMap::new();
    for finding in
        history.findings().into_iter().filter(|finding| !shown.contains(&finding.id) && !folded.contains(&finding.id))
    {
        match (finding.status, gone.contains(&finding.id)) {
            (Some(Status::Fixed), _) => {}
            (None, true) => _ = statuses.insert(finding.id, Status::Fixed),
            (_, true) => report.fixed.push(Finding { status: Some(Status::Fixed), ..finding }),
            // There was no time to replay it.
            (Some(_), false) => report.findings.push(finding),
            (None, false) => {}
        }
    }
    for finding in &mut report.findings {
        suite.add_finding(finding)?;
        finding.status = Some(match history.status(&finding.id) {
            None => Status::New,
            Some(Status::Fixed) => Status::Regressed,
            Some(_) => Status::Open,
        });
    }
    statuses.extend(
        report.findings.iter().chain(&report.fixed).filter_map(|finding| Some((finding.id.clone(), finding.status?))),
    );
    let night = Night {
        ended: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
        equivalence: report.coverage.equivalence,
        findings: report.findings.len() as u64,
    };
    let shard = turn.settings.shard.map(|(number, count)| format!("{number}/{count}"));
    suite.add_run(&Run { night: night.clone(), shard, statuses, folded })?;
    report.trend = history.trend().into_iter().chain([night]).collect();
    turn.settings.conclude(&mut report);
    Ok(report)
}

/// One report over several pairs.
pub fn combine(command: &str, mut pairs: Vec<Report>) -> Report {
    let mut whole = Report {
        schema: Report::SCHEMA,
        command: command.into(),
        name: count(pairs.len(), "pair"),
        ..Report::default()
    };
    for pair in &mut pairs {
        whole.findings.append(&mut pair.findings);
        whole.known.append(&mut pair.known);
        whole.ignored.append(&mut pair.ignored);
        whole.fixed.append(&mut pair.fixed);
        (whole.cases, whole.executions) = (whole.cases + pair.cases, whole.executions + pair.executions);
        whole.notes.extend(
            pair.notes.iter().filter(|note| !note.starts_with(UNEXAMINED)).map(|note| format!("{}: {note}", pair.name)),
        );
        if !pair.sandbox.is_empty() {
            whole.sandbox.clone_from(&pair.sandbox);
        }
    }
    let scores: Vec<f64> = pairs.iter().filter_map(|pair| pair.coverage.equivalence).collect();
    let equivalence = (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64);
    whole.coverage = Coverage {
        equivalence,
        behaviours: pairs.iter().map(|pair| pair.coverage.behaviours).sum(),
        ..Coverage::default()
    };
    whole.conclude();
    if pairs.iter().any(|pair| pair.verdict == Verdict::Trouble) && !whole.is_different() {
        whole.verdict = Verdict::Trouble;
    }
    Report { pairs, ..whole }
}
