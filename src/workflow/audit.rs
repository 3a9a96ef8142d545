//! `audit`: show that a suite could have failed.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use engine::audit::{Auditor, Hunt};
use engine::kinds::target;
use engine::oracle::Oracle;
use engine::store::Suite;
use generate::GeneratorConfig;
use model::{Audit, Entry, ProgramKind, Report};

use super::reading::Interest;
use super::replay::oracle_for;
use super::session::Session;
use super::{Settings, truth};

const USUAL_BUDGET: Duration = Duration::from_secs(60);

pub fn audit(settings: &Settings, most_mutants: Option<usize>) -> Result<Audit> {
    let suite = Suite::open(settings.suite()?)?;
    let (path, mode) = (suite.folder.path.display().to_string(), suite.manifest.mode);
    ensure!(mode == ProgramKind::Cli, "cannot plant mutants in a server: suite {path} is in {mode} mode");
    let settings = &Settings { time: settings.time.or(Some(USUAL_BUDGET)), mode: None, ..settings.clone() };
    let entries = suite.entries()?;
    ensure!(!entries.is_empty(), "suite {path} holds no case");
    let session = Session::reading(settings, Some(&suite), Interest::Mutants)?;
    let (subjects, rebuilt) = (&session.subjects, session.subjects.rebuilt.as_ref().context("there is no rebuild")?);
    let shown = rebuilt.path.display().to_string();
    let Some(outline) = &session.outline else {
        ensure!(
            settings.warm_start,
            "cannot plant mutants with --no-warm-start: they are planted in a warm interpreter"
        );
        bail!(
            "cannot plant mutants in `{shown}`: it is not a Python script, a one-line shell wrapper around one, or a binary"
        )
    };
    if let Some(build) = session
        .blueprints
        .iter()
        .find_map(|(_, blueprint)| blueprint.build_for_lines)
        .filter(|_| outline.mutants.is_empty())
    {
        bail!("cannot plant mutants in `{shown}`: it has no lines to name them by; build it with {build}");
    }
    ensure!(!outline.mutants.is_empty(), "cannot plant mutants in `{shown}`: it has no token that could be changed");
    let oracle = oracle_for(&session, suite.interface()?, &entries)?;
    let hunt = subjects.original.is_some().then(|| hunt(&session, &oracle, &suite, &entries)).transpose()?;
    let on_progress = &|progress| (settings.on_progress)(&subjects.name, progress);
    let auditor = Auditor { pool: &session.pool, oracle: &oracle, outline, suite: &suite, on_progress };
    let audit = auditor.run(&entries, hunt, most_mutants.unwrap_or(usize::MAX), settings.seed)?;
    let Report { schema, seconds, executions, mut notes, trouble, .. } = session.report("audit", &oracle);
    ensure!(trouble.is_empty(), trouble.join("; "));
    notes.extend(suite.folder.take_notes());
    notes.extend(session.pool.clock.is_interrupted().then(|| "interrupted: this is what was found so far".into()));
    Ok(Audit { schema, rebuilt: shown, suite: path, seed: settings.seed, seconds, executions, notes, ..audit })
}

fn hunt(session: &Session, oracle: &Oracle, suite: &Suite, entries: &[Entry]) -> Result<Hunt> {
    truth::vouch(session, oracle, suite)?;
    let config = GeneratorConfig { constants: session.wording.constants(), ..GeneratorConfig::default() };
    let generator = target(ProgramKind::Cli).producers(&oracle.scope.narrowed(&oracle.interface), config).generator;
    Ok(Hunt::new(generator, entries, &oracle.interface, session.settings.seed))
}
