//! `compare` and `record`: learn, search, and report.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::session::Session;
use super::{Settings, knowledge, preflight};
use crate::model::text::count;
use crate::model::{BlockCoverage, Entry, FeatureKind, Finding, ProgramKind, Report, SuiteScore, Verdict, quick_hash};
use crate::run::Side;
use crate::search::{Harvest, Listener, Mission, Progress, search};
use crate::store::{Manifest, Origin, Suite};

const USUAL_BUDGET: Duration = Duration::from_secs(30);
/// Begins a note that holds for one search, and not for a campaign that goes on from it.
pub const UNEXAMINED: &str = "time ran out before";

/// A search's report, and what a campaign needs besides.
pub struct Explored {
    pub report: Report,
    /// The earlier findings that no longer show.
    pub gone: BTreeSet<String>,
    /// Those that turned out to have the cause of another.
    pub folded: BTreeSet<String>,
}

struct Recorder<'a> {
    settings: &'a Settings,
    name: &'a str,
    suite: Option<&'a Suite>,
    added: u64,
}

impl Listener for Recorder<'_> {
    fn case(&mut self, entry: &Entry) -> Result<()> {
        self.added += u64::from(self.suite.map_or(Ok(false), |suite| suite.add_entry(entry))? && entry.revision == 0);
        Ok(())
    }

    fn finding(&mut self, finding: &Finding) -> Result<()> {
        self.suite.map_or(Ok(()), |suite| suite.add_finding(finding).map(drop))
    }

    fn progress(&mut self, progress: Progress) {
        (self.settings.on_progress)(self.name, progress);
    }
}

pub fn compare(settings: &Settings) -> Result<Report> {
    let mut report = explore(&settings.or_for(USUAL_BUDGET), "compare")?.report;
    settings.conclude(&mut report);
    Ok(report)
}

pub fn record(settings: &Settings) -> Result<Report> {
    settings.suite()?;
    let report = explore(&Settings { rebuilt: None, ..settings.or_for(USUAL_BUDGET) }, "record")?.report;
    ensure!(
        report.suite.as_ref().is_some_and(|suite| suite.cases > 0),
        "no case of the original was stable enough to record"
    );
    Ok(Report { verdict: Verdict::Recorded, ..report })
}

pub fn explore(settings: &Settings, command: &str) -> Result<Explored> {
    let existing = settings.suite.as_deref().filter(|path| Suite::exists(path)).map(Suite::open).transpose()?;
    let session = Session::open(settings, existing.as_ref(), &[])?;
    let patience = preflight::measure(&session, &session.launch())?;
    let known = knowledge::gather(&session, &patience)?;
    let manifest = Manifest::new(&session.subjects.name, session.mode, session.channels.clone());
    let suite = settings.suite.as_deref().map(|path| Suite::open_or_create(path, manifest)).transpose()?;
    let has_rebuild = session.subjects.rebuilt.is_some();
    let (mut entries, mut earlier, mut established) = Default::default();
    if let Some(suite) = &suite {
        let origin = session
            .subjects
            .original
            .as_ref()
            .filter(|program| program.prefix.is_empty())
            .and_then(|program| Origin::of(&program.path));
        let origins = suite.origins()?;
        if origin.as_ref().is_some_and(|now| {
            !origins.is_empty() && !origins.iter().any(|then| (then.size, then.modified) == (now.size, now.modified))
        }) {
            session.note("the original's file has changed since this suite was recorded".into());
        }
        suite.add_subject(&known.interface, origin)?;
        let history = suite.history()?;
        (entries, established) = (suite.entries()?, history.established());
        earlier = history.findings().into_iter().filter(|_| has_rebuild).collect();
    }
    let stored = Vec::len(&entries) as u64;
    let referee = session.referee(known.interface, patience);
    let mission = Mission {
        proposer: known.proposer,
        // A suite that has grown is explored further, not again.
        seed: if settings.shard.is_none() && stored == 0 {
            settings.seed
        } else {
            quick_hash((settings.seed, settings.shard, stored))
        },
        cases: settings.cases,
        has_rebuild,
        stores: suite.is_some(),
        tokens: known.dictionary,
        seeds: known.seeds,
        suite: entries,
        earlier,
        established,
        shard: settings.shard,
    };
    let name = settings.label.as_ref().unwrap_or(&session.subjects.name);
    let mut recorder = Recorder { settings, name, suite: suite.as_ref(), added: 0 };
    let harvest = search(&session.pool, &referee, mission, &mut recorder)?;
    ensure_tested(&harvest, has_rebuild)?;
    let mut report = Report { seed: Some(settings.seed), cases: harvest.cases, ..session.report(command, &referee) };
    if let Some(suite) = &suite {
        let path = suite.folder.path.display().to_string();
        report.suite = Some(SuiteScore {
            path,
            cases: stored + recorder.added,
            added: recorder.added,
            not_run: harvest.not_replayed,
            stale: harvest.stale,
            ..SuiteScore::default()
        });
        report.notes.extend(suite.folder.take_notes());
    }
    report.notes.extend(notes(
        &harvest,
        &session,
        referee.interface.option_count() == 0 && referee.interface.commands.len() == 1,
    ));
    let blocks = |side: Side| {
        let (_, blueprint) = session.blueprints.iter().find(|(own, _)| *own == side)?;
        Some(blueprint.coverage(harvest.blocks.iter().filter(|(own, _)| *own == side).map(|(_, block)| *block)))
    };
    let blocks = (!session.blueprints.is_empty())
        .then(|| BlockCoverage { original: blocks(Side::Original), rebuilt: blocks(Side::Rebuilt) });
    let Harvest { findings, ignored, unstable, behaviours, mut coverage, curve, gone, folded, .. } = harvest;
    coverage.blocks = blocks;
    let behaviours = if has_rebuild { Vec::new() } else { behaviours };
    Ok(Explored { report: Report { findings, ignored, unstable, behaviours, coverage, curve, ..report }, gone, folded })
}

/// A run that tested nothing must not look like one that found nothing.
fn ensure_tested(harvest: &Harvest, has_rebuild: bool) -> Result<()> {
    if !harvest.findings.is_empty() {
        return Ok(());
    }
    if harvest.ended == 0 || (has_rebuild && harvest.compared == 0) {
        bail!(
            "nothing could be tested: {}",
            harvest.unstable.first().map_or("time ran out; allow more with --time", |example| &example.title)
        );
    }
    if let [only] =
        harvest.coverage.features.iter().filter(|feature| feature.kind == FeatureKind::Error).collect::<Vec<_>>()[..]
        && harvest.accepted == 0
    {
        bail!("nothing could be tested: the original fails in the same way on every case ({})", only.name);
    }
    ensure!(
        harvest.unexamined == 0 || !harvest.ignored.is_empty() || harvest.unexamined * 20 < harvest.compared,
        "{} seemed to differ, but time ran out before any was confirmed; allow more with --time",
        count(harvest.unexamined, "case")
    );
    Ok(())
}

fn notes(harvest: &Harvest, session: &Session, knows_nothing: bool) -> Vec<String> {
    let notes = [
        (
            harvest.stale > 0,
            format!(
                "the original no longer gives the stored outcome in {}: \
                 recorded anew, and not held against the rebuild",
                count(harvest.stale, "case")
            ),
        ),
        (
            harvest.unexamined > 0,
            format!(
                "{UNEXAMINED} {} could be looked into; a longer --time may find more causes",
                count(harvest.unexamined, "differing case")
            ),
        ),
        (
            harvest.accepted == 0,
            "the original accepted no case; give sample inputs or cases with --seeds, or its documentation with --docs"
                .into(),
        ),
        (
            knows_nothing && session.mode == ProgramKind::Cli,
            "no option was learned from the original's help; --docs can supply its documentation".into(),
        ),
        (session.pool.clock.is_interrupted(), "interrupted: this is what was found so far".into()),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note).collect()
}
