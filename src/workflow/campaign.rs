//! `campaign`: long, resumable compares, with the budget going where discoveries still come.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use engine::store::{Attempt, History, Run, Suite};
use engine::triage::regroup;
use model::text::{abridged, count};
use model::{Discovery, Finding, Night, Report, Status};

use super::Settings;
use super::compare::{Explored, UNEXAMINED, explore};
use super::pairs::combine;

pub(super) const USUAL_BUDGET: Duration = Duration::from_secs(600);
/// The share of the budget that the first round divides evenly.
const EVEN_SHARE: f64 = 0.5;
/// A shorter turn would go on starting up.
const LEAST_TURN: Duration = Duration::from_secs(4);
/// The ids that one note lists.
const MAX_LISTED: usize = 10;
const UNDER_OTHER_RULES: &str = "it does not show under the present channels, masks and tolerances, which have changed";

struct Turn<'a> {
    settings: &'a Settings,
    /// The ids of findings that were stored by something other than a turn which ended well.
    unaccounted: BTreeSet<String>,
    explored: Result<Explored>,
    second_failure: Option<String>,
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
    // Every pair is entered at once, so that a kill leaves those that had no turn marked as unfinished.
    let attempts: Vec<Result<Attempt>> = pairs.iter().map(|pair| Attempt::begin(pair.suite()?, pair.shard)).collect();
    let mut turns: Vec<Turn> = Vec::new();
    for (at, (settings, attempt)) in pairs.iter().zip(&attempts).enumerate() {
        let time = left()
            .map(|left| (left.saturating_sub(reserve) / (pairs.len() - at) as u32).max(Duration::from_millis(300)));
        let cases = overall.cases.map(|cases| cases.div_ceil(pairs.len() as u64));
        let unaccounted = ids(&stored_findings(settings));
        let explored = match attempt {
            Err(error) => Err(anyhow!("{error:#}")),
            Ok(_) if is_stopped() => Err(anyhow!("not run, because the campaign was stopped")),
            Ok(_) => explore(&Settings { time, cases, whole_time: overall.time, ..settings.clone() }, "campaign"),
        };
        turns.push(Turn { settings, unaccounted, explored, second_failure: None });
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
            match explore(&Settings { time: Some(time), whole_time: overall.time, ..turn.settings.clone() }, "campaign")
            {
                Ok(second) => go_on(first, second),
                Err(error) => {
                    turn.unaccounted.extend(ids(&stored_findings(turn.settings)));
                    // A stop that comes while the second turn starts takes nothing from the first.
                    turn.second_failure = (!is_stopped()).then(|| format!("its second turn failed: {error:#}"));
                }
            }
        }
    }
    let mut closed: Vec<Result<Report>> =
        turns.into_iter().zip(attempts).map(|(turn, attempt)| close(turn, attempt.ok())).collect();
    if let [Settings { label: None, .. }] = pairs {
        return closed.remove(0);
    }
    let reports =
        closed.into_iter().zip(pairs).map(|(closed, pair)| closed.unwrap_or_else(|error| untested(pair, &error)));
    let whole = combine("campaign", reports.collect());
    Ok(Report { seed: Some(overall.seed), seconds: Report::seconds_in(began.elapsed()), ..whole })
}

/// None if the suite cannot be read, which the pair's own turn reports.
fn stored_findings(settings: &Settings) -> Vec<Finding> {
    let history = settings.suite().and_then(|path| Suite::open(path)?.history());
    history.map(|history| history.findings()).unwrap_or_default()
}

fn ids<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> BTreeSet<String> {
    findings.into_iter().map(|finding| finding.id.clone()).collect()
}

fn listed(findings: &[Finding]) -> String {
    format!("{} ({})", count(findings.len(), "stored finding"), abridged(&Vec::from_iter(ids(findings)), MAX_LISTED))
}

/// The report of a pair that has no result. Its findings are named, and keep their statuses.
fn untested(settings: &Settings, error: &anyhow::Error) -> Report {
    let mut open = Report { findings: stored_findings(settings), ..Report::default() };
    open.findings
        .retain(|finding| finding.status != Some(Status::Fixed) && settings.rules.reason_to_ignore(finding).is_none());
    settings.conclude(&mut open);
    let open = open.is_different().then(|| format!("{} may still be open", listed(&open.findings)));
    let name = settings.label.clone().unwrap_or_default();
    Report { notes: Vec::from_iter(open), ..Report::of_trouble("campaign", name, format!("{error:#}")) }
}

/// Discoveries a second in the later half of a turn. A finding is worth many behaviours.
fn promise(curve: &[Discovery]) -> f64 {
    let Some(last) = curve.last() else { return 0.0 };
    let middle = curve.iter().find(|point| point.seconds >= last.seconds / 2.0).unwrap_or(last);
    let gained = (last.behaviours - middle.behaviours) as f64 + 30.0 * (last.findings - middle.findings) as f64;
    (1.0 + gained / (last.seconds - middle.seconds).max(1.0)).sqrt()
}

/// The second turn stands for both, with whatever the first found and it did not show again.
fn go_on(first: &mut Explored, second: Explored) {
    let earlier = std::mem::replace(&mut first.report, second.report);
    let report = &mut first.report;
    let shown = ids(report.every_finding());
    let is_missed = |finding: &Finding| !shown.contains(&finding.id) && !second.folded.contains(&finding.id);
    report.findings.extend(earlier.findings.into_iter().filter(is_missed));
    report.ignored.extend(earlier.ignored.into_iter().filter(is_missed));
    first.gone.extend(second.gone);
    first.folded.retain(|id| !shown.contains(id));
    first.folded.extend(second.folded);
    let [behaviours, findings] = earlier.curve.last().map_or([0; 2], |last| [last.behaviours, last.findings]);
    // The second turn finds again what the first has stored.
    let later = report.curve.iter().map(|point| Discovery {
        seconds: point.seconds + earlier.seconds,
        cases: point.cases + earlier.cases,
        behaviours: point.behaviours.max(behaviours),
        findings: point.findings.max(findings),
    });
    report.curve = earlier.curve.iter().copied().chain(later).collect();
    report.keys += earlier.keys;
    (report.cases, report.executions, report.seconds) =
        (report.cases + earlier.cases, report.executions + earlier.executions, report.seconds + earlier.seconds);
    report.slow = report.slow.or(earlier.slow);
    report.counts.add(&earlier.counts);
    report
        .trouble
        .extend(earlier.trouble.into_iter().filter(|trouble| !report.trouble.contains(trouble)).collect::<Vec<_>>());
    report.harness_failures.extend(earlier.harness_failures);
    if let (Some(suite), Some(before)) = (&mut report.suite, earlier.suite) {
        (suite.added, suite.stale) = (suite.added + before.added, suite.stale + before.stale);
    }
    report.notes.extend(earlier.notes.into_iter().filter(|note| !note.starts_with(UNEXAMINED)));
    report.notes.sort();
    report.notes.dedup();
}

/// Concludes a pair, and enters in its journal how it ended.
fn close(turn: Turn, attempt: Option<Attempt>) -> Result<Report> {
    let Turn { settings, unaccounted, explored, second_failure } = turn;
    let mut closed = explored.and_then(|explored| add_night(settings, explored, &unaccounted));
    if let (Ok(report), Some(failure)) = (&mut closed, second_failure) {
        report.trouble.insert(0, failure);
        report.conclude();
    }
    let failure =
        closed.as_ref().map_or_else(|error| Some(format!("{error:#}")), |report| report.trouble.first().cloned());
    let entered = attempt.map_or(Ok(()), |attempt| attempt.end(failure));
    closed.and_then(|report| entered.map(|()| report))
}

/// Gives each finding its status, and adds the night to the suite's history.
fn add_night(settings: &Settings, explored: Explored, unaccounted: &BTreeSet<String>) -> Result<Report> {
    let Explored { mut report, gone, folded, futility, oracle, .. } = explored;
    futility.map_or(Ok(()), |why| Err(anyhow!(why)))?;
    let suite = Suite::open(settings.suite()?)?;
    let history = suite.history()?;
    let shown = ids(report.every_finding());
    let rules = oracle.rules.digest();
    let (mut statuses, mut unreplayed) = (BTreeMap::new(), Vec::new());
    for finding in
        history.findings().into_iter().filter(|finding| !shown.contains(&finding.id) && !folded.contains(&finding.id))
    {
        match (finding.status, gone.contains(&finding.id)) {
            (Some(Status::Fixed), _) => {}
            (None, true) => _ = statuses.insert(finding.id, Status::Fixed),
            (_, true) if history.rules_for(&finding.id).is_some_and(|then| then != rules) => {
                report.ignored.push(Finding { status: None, reason: Some(UNDER_OTHER_RULES.into()), ..finding })
            }
            (_, true) => report.fixed.push(Finding { status: Some(Status::Fixed), ..finding }),
            (None, false) if !unaccounted.contains(&finding.id) => {}
            (_, false) => unreplayed.push(finding),
        }
    }
    carry_over(unreplayed, settings, &history, &mut report);
    for finding in report.findings.iter().chain(&report.ignored) {
        suite.add_finding(finding)?;
    }
    for finding in &mut report.findings {
        finding.status = Some(match history.status(&finding.id) {
            None => Status::New,
            Some(Status::Fixed) => Status::Regressed,
            Some(_) => Status::Open,
        });
    }
    statuses.extend(
        report.findings.iter().chain(&report.fixed).filter_map(|finding| Some((finding.id.clone(), finding.status?))),
    );
    let ignored =
        report.ignored.iter().map(|finding| (finding.id.clone(), finding.reason.clone().unwrap_or_default())).collect();
    let night = Night {
        ended: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
        equivalence: report.coverage.equivalence,
        findings: report.findings.len() as u64,
        basis: Some(oracle.rules.digest_with_ignores()),
    };
    let shard = settings.shard.map(|(number, count)| format!("{number}/{count}"));
    suite.add_run(&Run { night: night.clone(), shard, rules: Some(rules), statuses, folded, ignored })?;
    report.trend = history.trend().into_iter().chain([night]).collect();
    settings.conclude(&mut report);
    Ok(report)
}

/// A stored finding that was not seen to be gone still stands, even if a kill left it without a status.
fn carry_over(unreplayed: Vec<Finding>, settings: &Settings, history: &History, report: &mut Report) {
    let mut open = Vec::new();
    for finding in unreplayed {
        match settings.rules.reason_to_ignore(&finding) {
            Some(reason) => report.ignored.push(Finding { reason: Some(reason.to_owned()), status: None, ..finding }),
            None => open.push(finding),
        }
    }
    if open.is_empty() {
        return;
    }
    let waivers = settings.waivers(&history.findings());
    let shown = ids(&report.findings);
    let reported = ids(open.iter().filter(|finding| history.status(&finding.id).is_some()));
    report.findings =
        regroup([std::mem::take(&mut report.findings), open].concat(), &(&shown | &reported), &[], &waivers);
    let carried: Vec<Finding> = report.findings.iter().filter(|found| !shown.contains(&found.id)).cloned().collect();
    if !carried.is_empty() {
        report
            .notes
            .push(format!("still counted as open, though this run did not get to judge them: {}", listed(&carried)));
    }
}
