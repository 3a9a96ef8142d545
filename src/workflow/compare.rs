//! `compare` and `record`: learn, search, and report.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use engine::fuzz::{FuzzConfig, FuzzResult, Listener, Progress, Stored, fuzz};
use engine::kinds::target;
use engine::oracle::Oracle;
use engine::store::{Exchange, Manifest, Suite};
use engine::triage::TriageResult;
use exec::{Side, Stop};
use model::text::{abridged, count};
use model::{
    BlockCoverage, Case, Entry, FeatureKind, Finding, ProgramKind, Report, Status, SuiteScore, Unjudged, quick_hash,
};

use super::reading::{self, Interest};
use super::session::Session;
use super::{Settings, advice, gaps, generator, knowledge, preflight, truth};

const USUAL_BUDGET: Duration = Duration::from_secs(30);
const MAX_NAMED: usize = 10;
/// Begins a note that holds for one search, and not for a campaign that goes on from it.
pub const UNEXAMINED: &str = "time ran out before";

/// A search's report, and what a campaign needs besides.
pub struct Explored {
    pub report: Report,
    /// The earlier findings on whose cases the programs now agree.
    pub gone: BTreeSet<String>,
    /// Those that turned out to have the cause of another.
    pub folded: BTreeSet<String>,
    /// The ids of those that were open, and were neither judged again nor found anew.
    pub unreplayed: Vec<String>,
    /// Why the search says nothing about the rebuild, if so. The report has that as its trouble.
    pub futility: Option<String>,
    pub oracle: Arc<Oracle>,
    /// Of input, the best first.
    pub formats: Vec<&'static str>,
    /// The seeds that the suite lacks.
    pub not_kept: Vec<Case>,
    /// Names those that it holds with all of a stream masked.
    pub masked: Option<String>,
}

struct Recorder<'a> {
    settings: &'a Settings,
    name: &'a str,
    suite: Option<&'a Suite>,
    added: u64,
    exchange: Option<Exchange>,
}

impl Listener for Recorder<'_> {
    fn case(&mut self, entry: &Entry) -> Result<()> {
        self.added += u64::from(self.suite.map_or(Ok(false), |suite| suite.add_entry(entry))? && entry.revision == 0);
        self.exchange.as_ref().map_or(Ok(()), |exchange| exchange.publish(entry))
    }

    fn finding(&mut self, finding: &Finding) -> Result<()> {
        self.suite.map_or(Ok(()), |suite| suite.add_finding(finding).map(drop))
    }

    fn progress(&mut self, progress: Progress) {
        (self.settings.on_progress)(self.name, progress);
    }

    fn news(&mut self) -> Vec<Entry> {
        self.exchange.as_mut().map(Exchange::news).unwrap_or_default()
    }
}

pub fn compare(settings: &Settings) -> Result<Report> {
    let Explored { mut report, unreplayed, .. } = explore(&settings.or_for(USUAL_BUDGET), "compare")?;
    report.trouble.extend((!unreplayed.is_empty()).then(|| {
        let (findings, ids) = (count(unreplayed.len(), "stored finding"), abridged(&unreplayed, MAX_NAMED));
        format!("{findings} could not be judged again, and may still be open: {ids}")
    }));
    settings.conclude(&mut report);
    Ok(report)
}

pub fn record(settings: &Settings) -> Result<Report> {
    settings.suite()?;
    let mut report = explore(&Settings { rebuilt: None, ..settings.or_for(USUAL_BUDGET) }, "record")?.report;
    ensure!(
        report.suite.as_ref().is_some_and(|suite| suite.cases > 0),
        report.trouble.first().cloned().unwrap_or("no case of the original was stable enough to record".into())
    );
    report.conclude();
    Ok(report)
}

pub fn explore(settings: &Settings, command: &str) -> Result<Explored> {
    let existing = settings.suite.as_deref().filter(|path| Suite::exists(path)).map(Suite::open).transpose()?;
    let session = Session::reading(settings, existing.as_ref(), Interest::Lines)?;
    let patience = preflight::measure(&session, &session.launch())?;
    let supply = settings.generator.as_ref().map(|command| generator::start(&session, command)).transpose()?;
    let known =
        knowledge::gather(&session, &patience, existing.as_ref().map(Suite::swept).transpose()?.unwrap_or_default())?;
    let oracle = session.oracle(known.interface.clone(), patience)?;
    if let Some(suite) = &existing {
        truth::vouch(&session, &oracle, suite)?;
    }
    let manifest = Manifest::new(&session.subjects.name, session.mode, session.channels.clone());
    let suite =
        settings.suite.as_deref().map(|path| Suite::open_or_create(path, manifest).map(Arc::new)).transpose()?;
    if suite.is_some() && existing.is_none() {
        session.pool.restart_workers();
    }
    let (has_rebuild, exchange) = (session.subjects.rebuilt.is_some(), exchange(settings)?);
    let (mut entries, mut earlier, mut established): (Stored, Vec<Finding>, BTreeSet<String>) = Default::default();
    if let Some(suite) = &suite {
        suite.add_interface(&known.interface)?;
        suite.add_origin(truth::origin(&session))?;
        suite.remember(&settings.steering)?;
        let history = suite.history()?;
        (entries, established) = (Stored::of(suite.clone())?, history.established());
        earlier = history.findings().into_iter().filter(|_| has_rebuild).collect();
    }
    let stored = entries.not_replayed() as u64;
    let waivers = session.waivers(&earlier);
    earlier.retain(|finding| oracle.scope.covers(&finding.case, &oracle.interface));
    let is_open =
        |finding: &&Finding| finding.status != Some(Status::Fixed) && settings.fails_by(finding, &oracle.rules.name);
    let mut unreplayed = Vec::from_iter(earlier.iter().filter(is_open).map(|finding| finding.id.clone()));
    let config = FuzzConfig {
        producers: target(session.mode).producers(&oracle.scope.narrowed(&oracle.interface), known.config),
        // A suite that has grown is explored further, not again.
        seed: if settings.shard.is_none() && stored == 0 {
            settings.seed
        } else {
            quick_hash((settings.seed, settings.shard, stored))
        },
        cases: settings.cases,
        has_rebuild,
        stores: suite.is_some(),
        tokens: known.dictionary.into_iter().chain(session.wording.constants().into_iter().map(Into::into)).collect(),
        seeds: known.seeds,
        has_timeout: settings.timeout.is_some(),
        supply,
        suite: entries,
        waivers: waivers.clone(),
        reproducer: session.reproducer(),
        earlier,
        established: established.clone(),
        agreed_before: suite
            .iter()
            .filter(|_| has_rebuild)
            .map(|suite| suite.agreeing(&oracle.rules.digest()))
            .next()
            .transpose()?
            .unwrap_or_default(),
        shard: settings.shard,
    };
    let name = session.pair_name();
    let mut recorder = Recorder { settings, name, suite: suite.as_deref(), added: 0, exchange };
    let mut result = fuzz(&session.pool, &oracle, config, &mut recorder)?;
    ensure_tested(&mut result, has_rebuild, session.pool.clock.stop())
        .map_err(|error| oracle.read_trouble().map_or(error, anyhow::Error::msg))?;
    let futility = futility(&result);
    let mut report = Report {
        seed: Some(settings.seed),
        cases: result.cases,
        keys: result.keys,
        own: result.own,
        ..session.report(command, &oracle)
    };
    if let Some(suite) = &suite {
        // Another scope has other walks under the same names.
        if !oracle.scope.narrowing.is_partial() {
            suite.add_swept(&result.swept)?;
        }
        suite.add_agreements(oracle.rules.digest(), take(&mut result.agreeing), take(&mut result.triage.broken))?;
        let path = suite.folder.path.display().to_string();
        report.suite = Some(SuiteScore {
            path,
            cases: stored + recorder.added,
            added: recorder.added,
            not_run: result.not_replayed,
            stale: result.stale,
            ..SuiteScore::default()
        });
        report.trouble.extend(gaps::damage(suite).filter(|_| has_rebuild));
        report.notes.extend(suite.folder.take_notes());
        report.notes.extend((result.stale > 0).then(|| {
            format!(
                "the original did not give the stored outcome in {}, which the suite keeps; if the original has changed: {}",
                count(result.stale, "case"),
                truth::way_to_rerecord(settings, suite)
            )
        }));
    }
    report.trouble.extend(result.failure.as_ref().map(|error| format!("the search ended early: {error:#}")));
    let masked = gaps::masked(&result.seeds_masked);
    if has_rebuild {
        report.trouble.extend(gaps::of_search(&result, settings, &oracle, &session.pool.clock));
    } else if suite.is_some() {
        // A later `check` would pass a rebuild that lacks them. The use of a sample input is only a guess.
        let [cases, samples] = &result.seeds_not_kept;
        report.trouble.extend(gaps::not_stored(cases, "seed"));
        report.notes.extend(gaps::not_stored(samples, "sample input"));
        report.notes.extend(masked.clone());
    }
    unreplayed.retain(|id| result.triage.unreplayed.contains(id));
    report.trouble.extend(futility.clone());
    report.notes.extend(notes(&result, &session, oracle.interface.is_bare()));
    let reached = foldhash::HashSet::from_iter(&result.blocks);
    let blocks = session.blocks_of(Side::Original, |probe| reached.contains(&(probe as u32)));
    let FuzzResult {
        triage,
        behaviours,
        curve,
        harness_failures,
        lines,
        formats,
        slow,
        own_cases,
        seeds_not_kept: [not_kept, _],
        ..
    } = result;
    let TriageResult { counts, findings, ignored, unstable, mut coverage, fixed: gone, mut folded, .. } = triage;
    coverage.blocks = blocks.map(|original| BlockCoverage { original: Some(original), rebuilt: None });
    coverage.equivalence.take_if(|_| futility.is_some());
    // The few cases that get by, such as those that skip the rebuild, must not pass for a whole search.
    if counts.because(Unjudged::HarnessFailed) > counts.compared() && has_rebuild {
        let first = harness_failures.first();
        report.trouble.extend(first.map(|failure| format!("the harness failed in most cases: {}", failure.title)));
    }
    let behaviours = if has_rebuild { Vec::new() } else { behaviours };
    let mut report =
        Report { counts, findings, ignored, unstable, harness_failures, behaviours, coverage, curve, slow, ..report };
    reading::describe(&session, &oracle, &lines, &mut report, |id| established.contains(id) || waivers.accepts(id));
    folded.extend(report.findings.iter().flat_map(|finding| &finding.variants).map(|variant| variant.id.clone()));
    oracle.describe(&mut report);
    advice::advise(&session, &oracle.interface, known.sections, &own_cases, &mut report);
    unreplayed.retain(|id| !folded.contains(id) && report.every_finding().all(|finding| finding.id != *id));
    Ok(Explored { report, gone, folded, unreplayed, futility, oracle, formats, not_kept, masked })
}

/// A budget in cases promises the same result each time, which news from elsewhere would break.
fn exchange(settings: &Settings) -> Result<Option<Exchange>> {
    let Some(suite) = settings.suite.as_deref().filter(|_| settings.cases.is_none()) else { return Ok(None) };
    match &settings.share {
        Some(folder) => Ok(Some(Exchange::at(&folder.join(settings.label.as_deref().unwrap_or_default())))),
        None => settings.shard.map(|_| Exchange::following(suite)).transpose(),
    }
}

/// A run that tested nothing must not look like one that found nothing.
fn ensure_tested(result: &mut FuzzResult, has_rebuild: bool, stop: Stop) -> Result<()> {
    let TriageResult { counts, findings, unstable, replayed, .. } = &result.triage;
    if !findings.is_empty() {
        return Ok(());
    }
    let (compared, unconfirmed) = (counts.compared() + replayed, counts.because(Unjudged::Unconfirmed));
    ensure!(
        unconfirmed == 0 || compared > 0,
        "{} seemed to differ, but {}",
        count(unconfirmed, "case"),
        stop.before("any was confirmed")
    );
    if result.ended == 0 || (has_rebuild && compared == 0) {
        let example = result.harness_failures.iter().chain(unstable).next().map(|example| example.title.clone());
        let commonest = counts.not_judged.first().map(|gap| engine::report::unjudged_reason(gap.reason).to_owned());
        let reason = result.failure.take().map(|error| format!("{error:#}")).or(example).or(commonest);
        bail!("nothing could be tested: {}", reason.unwrap_or_else(|| stop.before("any case had run")));
    }
    Ok(())
}

/// It is trouble with a report, since the report says what would help.
fn futility(result: &FuzzResult) -> Option<String> {
    let mut errors = result.triage.coverage.features.iter().filter(|feature| feature.kind == FeatureKind::Error);
    let only = errors.next().filter(|_| errors.next().is_none())?;
    (result.accepted == 0 && result.triage.findings.is_empty())
        .then(|| format!("nothing could be tested: the original fails in the same way on every case ({})", only.name))
}

fn notes(result: &FuzzResult, session: &Session, knows_nothing: bool) -> Vec<String> {
    let counts = &result.triage.counts;
    let unconfirmed = counts.because(Unjudged::Unconfirmed);
    let (supplied, passed_over) = result.supplied.unwrap_or_default();
    let notes = [
        (
            unconfirmed > 0,
            format!(
                "{UNEXAMINED} {} could be looked into; a longer --time may find more causes",
                count(unconfirmed, "differing case")
            ),
        ),
        (
            counts.because(Unjudged::SandboxRefused) > 0,
            format!(
                "the {} sandbox refused a program something, so its case was not judged; see `equivfuzz doctor`",
                session.tier
            ),
        ),
        (
            result.accepted == 0,
            "the original accepted no case; give sample inputs or cases with --seeds, or its documentation with --docs"
                .into(),
        ),
        (
            knows_nothing && session.mode == ProgramKind::Cli,
            "no option was learned from the original's help; --docs can supply its documentation".into(),
        ),
        (
            result.seeds_outside > 0,
            format!("{} from the seeds lay outside the scope", count(result.seeds_outside, "case")),
        ),
        (
            result.supplied.is_some(),
            format!(
                "{} of the generator ran; {passed_over} more were repeats, lay outside the scope or named a file of this machine",
                count(supplied, "case")
            ),
        ),
        (session.pool.clock.is_interrupted(), "interrupted: this is what was found so far".into()),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note).collect()
}
