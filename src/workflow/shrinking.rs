//! Shrinks the examples of `check`'s findings, where the original is at hand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use engine::store::{Origin, Suite};
use engine::triage::{Subject, TriageJob, Triaged};
use exec::{Executor, Runner};
use model::{Edits, Finding, ProgramKind, Report};

use super::session::Session;
use super::{Settings, preflight};

/// Unasked, only the findings that a report shows in full are shrunk, and quickly.
const UNASKED: (usize, Duration) = (16, Duration::from_millis(1500));
const ASKED: (usize, Duration) = (usize::MAX, Duration::from_secs(30));
const JOBS_A_BUDGET: u32 = 4;

type Renamed = BTreeMap<String, String>;

/// The file that the suite was recorded from, if it is still there and unchanged.
fn recorded_original(suite: &Suite) -> Option<PathBuf> {
    let is_unchanged = |then: &Origin| Origin::of(then.path.as_ref()).as_ref() == Some(then);
    suite.origins().ok()?.into_iter().find(is_unchanged).map(|origin| origin.path.into())
}

/// A finding that is not `known` takes the id that `compare` would give it; the result has each old id with its new one.
/// Findings that shrink to one cause are joined.
/// `is_asked` says that the user named the original on the command line, so a failure is an error.
pub fn shrink_examples(
    settings: &Settings,
    suite: &Suite,
    known: &[Finding],
    is_asked: bool,
    left: Option<Duration>,
    report: &mut Report,
) -> Result<Renamed> {
    let original = settings.original.clone().or_else(|| recorded_original(suite));
    let (most, time) = if is_asked { ASKED } else { UNASKED };
    // A budget in cases promises the same findings at any speed.
    let time = if settings.cases.is_some() { ASKED.1 } else { time };
    let time = left.map_or(time, |left| left.min(time));
    if original.is_none() || report.findings.is_empty() || suite.manifest.mode != ProgramKind::Cli || time.is_zero() {
        return Ok(Renamed::new());
    }
    let shrunk = shrink(&Settings { original, time: Some(time), ..settings.clone() }, suite, known, most, report);
    if is_asked { shrunk } else { Ok(shrunk.unwrap_or_default()) }
}

fn shrink(settings: &Settings, suite: &Suite, known: &[Finding], most: usize, report: &mut Report) -> Result<Renamed> {
    let session = Session::open(settings, Some(suite))?;
    let oracle = session.oracle(suite.interface()?, preflight::measure(&session, &session.launch())?)?;
    let (reproducer, allowance) = (session.reproducer(), settings.time.map(|time| time / JOBS_A_BUDGET));
    let waived = || report.known.iter().chain(&report.ignored);
    let all: Edits = report.findings.iter().chain(waived()).flat_map(|finding| finding.edits.clone()).collect();
    let waivers = session.waivers(known);
    let smaller = |runner: &mut Runner, finding: &Finding| {
        let job = TriageJob {
            mended: &all - &finding.edits,
            allowance,
            waivers: waivers.clone(),
            ..TriageJob::of(finding.case.clone(), Subject::Doubted)
        };
        let began = Instant::now();
        let Ok(Triaged::Confirmed(small, ..)) = job.run(&oracle, &reproducer, runner) else { return None };
        let is_another = small.shows_another_edit_than(finding)
            || waivers.waives(&small.id)
            || waived().any(|other| other.id == small.id);
        // What is left of a case that time cut short is not what the bug needs.
        let is_whole = allowance.is_none_or(|allowance| began.elapsed() < allowance) && !runner.is_over();
        (small.cause.kind == finding.cause.kind && !is_another).then_some((small, is_whole))
    };
    let count = report.findings.len().min(most);
    let mut results = session.pool.map(&report.findings[..count], smaller).into_iter();
    // Each id of a shrunk case, with the position of the first finding that shrank to it.
    let mut heads: BTreeMap<String, usize> = BTreeMap::new();
    let (listed, mut renamed) = (BTreeSet::from_iter(report.every_finding().map(|it| it.id.clone())), Renamed::new());
    for mut finding in std::mem::take(&mut report.findings) {
        if let Some((small, is_whole)) = results.next().flatten() {
            let id = small.id;
            // A habit's title names what all of its cases have in common.
            let keeps_title = !finding.edits.is_empty() || finding.has_option_elsewhere;
            finding = Finding {
                title: if keeps_title { finding.title } else { small.title },
                case: small.case,
                reproduce: small.reproduce,
                step: small.step,
                exits: small.exits,
                diffs: small.diffs,
                mended_diffs: small.mended_diffs,
                beside: small.beside,
                channels: small.channels,
                boundary: small.boundary,
                ..finding
            };
            if is_whole
                && known.iter().all(|known| known.id != finding.id)
                && !listed.contains(&id)
                && !heads.contains_key(&id)
            {
                renamed.insert(std::mem::replace(&mut finding.id, id.clone()), id.clone());
                finding.cause = small.cause;
            }
            let head = *heads.entry(id).or_insert(report.findings.len());
            if let Some(head) = report.findings.get_mut(head).filter(|head| !head.shows_another_edit_than(&finding)) {
                head.take_in(finding);
                continue;
            }
        }
        report.findings.push(finding);
    }
    report.executions += session.pool.executions();
    Ok(renamed)
}
