//! Reads what may be read of the rebuild, and adds what it shows to a report.

use std::mem::take;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use engine::oracle::Oracle;
use engine::rebuild::{LineTally, Outline, Python, Survey, Wording};
use engine::store::{Origin, files_under};
use engine::triage::join_by_code;
use exec::{
    Blueprint, Clock, Depth, Executor, Halt, Pool, Program, RunMode, Runner, Script, Side, Subjects, Unmapped, can_fork,
};
use model::text::{clip, read_bytes, visible};
use model::{Case, Exit, Finding, Limit, ProgramKind, Report, Step};
use sandbox::{Plan, Tier, View};

use super::session::Session;
use super::{Settings, Tracing};

/// A larger file is data, or a binary with a whole runtime in it.
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_SOURCE_BYTES: u64 = 2 << 20;
const MAX_SOURCES_BYTES: u64 = 32 << 20;
/// Folders of build products and of other people's code.
const FOREIGN_FOLDERS: [&str; 5] = ["target", "node_modules", "vendor", "__pycache__", "site-packages"];
const PROSE_ENDINGS: [&str; 7] = ["md", "txt", "rst", "html", "json", "lock", "1"];
/// An outline takes about a second for each 2,000 lines. A search gives it no more than a part of its budget.
const OUTLINE_PATIENCE: Duration = Duration::from_secs(60);
const OUTLINE_PART: u32 = 2;
const TRIAL_PATIENCE: Duration = Duration::from_millis(500);
const LISTED_LETTERS: usize = 200;
const UNMEASURED: &str = "the rebuild's lines were not measured";

/// What a command wants to know of the rebuild's code.
#[derive(Clone, Copy, PartialEq)]
pub enum Interest {
    None,
    /// Which files it has, and none of their content.
    Files,
    Lines,
    Mutants,
}

#[derive(Default)]
pub struct Reading {
    pub outline: Option<Outline>,
    pub blueprints: Vec<(Side, Blueprint)>,
    pub wording: Wording,
    pub notes: Vec<String>,
}

pub struct Reader<'a> {
    pub settings: &'a Settings,
    pub subjects: &'a Subjects,
    /// The originals that a suite was recorded from.
    pub origins: &'a [Origin],
    pub mode: ProgramKind,
    pub tier: Tier,
    /// The rebuild's.
    pub view: &'a View,
    pub clock: &'a Arc<Clock>,
}

impl Reader<'_> {
    pub fn read(&self, interest: Interest) -> Result<Reading> {
        let mut reading = Reading::default();
        if matches!(interest, Interest::None | Interest::Files) {
            return Ok(reading);
        }
        for given in &self.settings.sources {
            self.read_sources(given, &mut reading)?;
        }
        if let Some(original) = self.subjects.original.as_ref().filter(|_| self.settings.tracing == Tracing::Blocks) {
            let blueprint = Blueprint::of(original, Side::Original, Depth::Blocks, |_| true);
            reading
                .blueprints
                .push((Side::Original, blueprint.map_err(|why| no_blocks(Side::Original, original, why))?));
        }
        let may_read = interest == Interest::Mutants || self.settings.tracing != Tracing::Behaviour;
        let Some(rebuilt) = self.subjects.rebuilt.as_ref().filter(|_| may_read && self.mode == ProgramKind::Cli) else {
            return Ok(reading);
        };
        self.read_binary(rebuilt, interest, &mut reading)?;
        let Some(script) = self.subjects.warm_script() else {
            // Source says more than a binary, which also holds the strings of its libraries.
            if self.settings.sources.is_empty() && !self.is_original(&rebuilt.path) {
                read_bytes(&rebuilt.path, MAX_FILE_BYTES).iter().for_each(|bytes| _ = reading.wording.add_file(bytes));
            }
            return Ok(reading);
        };
        let survey = Survey {
            python: python(&script, self.tier, self.view, self.clock),
            original: self.subjects.original.as_ref().map(|original| original.path.as_path()),
            mutant_seed: (interest == Interest::Mutants).then_some(self.settings.seed),
        };
        match survey.run() {
            Ok(outline) => {
                reading.wording.add_outline(&outline);
                reading.outline = Some(outline);
            }
            Err(error) if interest == Interest::Mutants => {
                return Err(error).with_context(|| format!("cannot read the rebuild `{}`", script.path.display()));
            }
            Err(error) => reading.notes.push(format!("{UNMEASURED}: {error:#}")),
        }
        Ok(reading)
    }

    fn read_binary(&self, rebuilt: &Program, interest: Interest, reading: &mut Reading) -> Result<()> {
        let tracing = self.settings.tracing;
        let depth = match tracing {
            _ if interest == Interest::Mutants => Depth::Mutants,
            Tracing::Blocks | Tracing::RebuiltBlocks => Depth::Blocks,
            _ => Depth::Lines,
        };
        let is_all_open = tracing == Tracing::Blocks && depth == Depth::Blocks;
        let may_read = |library: &Path| is_all_open || !(self.is_original(library) || self.may_be_originals(library));
        let blueprint = match depth {
            Depth::Blocks | Depth::Mutants if !is_all_open && self.is_original(&rebuilt.path) => {
                Err(anyhow!("it is the original, which is never read"))
            }
            Depth::Lines | Depth::Mutants if !self.is_compiled() => return Ok(()),
            _ => Blueprint::of(rebuilt, Side::Rebuilt, depth, may_read),
        };
        match (blueprint, depth) {
            (Ok(mut blueprint), _) => {
                let unprobed = clip(&visible(blueprint.unprobed.join(", ").as_bytes()), LISTED_LETTERS);
                let note = format!(
                    "these functions cannot take probes, so their lines are neither counted nor audited: {unprobed}"
                );
                reading.notes.extend((!unprobed.is_empty()).then_some(note));
                reading.outline = Some(Outline::of_binary(&mut blueprint, &rebuilt.path));
                reading.blueprints.push((Side::Rebuilt, blueprint));
            }
            (Err(why), Depth::Lines) => reading.notes.push(format!("{UNMEASURED}: {why:#}")),
            (Err(why), Depth::Blocks) if why.is::<Unmapped>() => reading.notes.push(format!("{UNMEASURED}: {why}")),
            (Err(why), Depth::Blocks) => return Err(no_blocks(Side::Rebuilt, rebuilt, why)),
            (Err(why), Depth::Mutants) => bail!("cannot plant mutants in `{}`: {why:#}", rebuilt.path.display()),
        }
        Ok(())
    }

    /// Starts the workers. They go without the copies if one of those does not run as its program does.
    pub fn pool(&self, plan: Plan, mut subjects: Subjects, interest: Interest, reading: &mut Reading) -> Result<Pool> {
        subjects.bundle = reading.outline.as_mut().map(|outline| take(&mut outline.bundle)).unwrap_or_default();
        subjects.replicas = reading.blueprints.iter_mut().flat_map(|(_, own)| take(&mut own.replicas)).collect();
        let start = |subjects| Pool::new(plan.clone(), subjects, self.settings.jobs, self.clock.clone());
        let pool = start(subjects.clone())?;
        let failure = |(side, _): &(Side, _)| Some((*side, pool.with_runner(|runner| try_copy(runner, *side)).err()?));
        let Some((side, why)) = reading.blueprints.iter().find_map(failure) else { return Ok(pool) };
        let program = subjects.program(side).context("there is no program to run")?;
        ensure!(interest != Interest::Mutants, "cannot plant mutants in `{}`: {why:#}", program.path.display());
        if self.settings.tracing != Tracing::RebuiltLines {
            return Err(no_blocks(side, program, why));
        }
        reading.notes.push(format!("{UNMEASURED}: {why:#}"));
        (reading.outline, reading.blueprints, subjects.replicas) = Default::default();
        start(subjects)
    }

    pub fn is_compiled(&self) -> bool {
        let is_binary = |rebuilt: &Program| !self.is_original(&rebuilt.path) && rebuilt.interpreter_line().is_none();
        self.subjects.rebuilt.as_ref().is_some_and(is_binary)
    }

    pub fn may_fork(&self) -> bool {
        self.subjects.rebuilt.as_ref().is_some_and(|rebuilt| !self.is_original(&rebuilt.path) && can_fork(rebuilt))
    }

    /// Under any name. With no original at hand, a suite knows it by its size and time.
    fn is_original(&self, path: &Path) -> bool {
        let file = Program { path: path.to_owned(), prefix: Vec::new() };
        let is_like =
            |now: Origin| self.origins.iter().any(|then| (then.size, then.modified) == (now.size, now.modified));
        self.subjects.original.as_ref().is_some_and(|original| original.is_same_file(&file))
            || Origin::of(path).is_some_and(is_like)
    }

    /// The original is not opened to see which libraries it has, so all that lie beside it are left alone.
    fn may_be_originals(&self, library: &Path) -> bool {
        let given = self.subjects.original.iter().map(|original| original.path.as_path());
        let originals = given.chain(self.origins.iter().map(|origin| Path::new(&origin.path)));
        let folders = Vec::from_iter(originals.filter_map(|path| Some(path.canonicalize().ok()?.parent()?.to_owned())));
        let beside =
            folders.iter().flat_map(|folder| [".", "lib", "../lib"].map(|way| folder.join(way).canonicalize()));
        let home = library.canonicalize().unwrap_or_default();
        beside.flatten().any(|folder| home.parent() == Some(&folder))
    }

    fn read_sources(&self, given: &Path, reading: &mut Reading) -> Result<()> {
        let shown = given.display();
        let listing = files_under(given).with_context(|| format!("--source {shown}"))?;
        reading.notes.extend(listing.notes());
        let size = |path: &Path| path.metadata().map_or(0, |found| found.len());
        let is_source = |path: &Path| {
            let is_foreign = |part: &std::ffi::OsStr| FOREIGN_FOLDERS.iter().any(|name| part == *name);
            let is_code = path.extension().is_some_and(|ending| PROSE_ENDINGS.iter().all(|prose| ending != *prose));
            is_code && size(path) <= MAX_SOURCE_BYTES && !path.strip_prefix(given).into_iter().flatten().any(is_foreign)
        };
        let mut paths = listing.files;
        ensure!(!self.is_original(given), "--source {shown} is the original, which is never read");
        paths.retain(|path| (path == given || is_source(path)) && !self.is_original(path));
        ensure!(
            paths.iter().map(|path| size(path)).sum::<u64>() <= MAX_SOURCES_BYTES,
            "--source {shown} holds over {} MiB of source; name the files or subfolders that matter",
            MAX_SOURCES_BYTES >> 20
        );
        let mut is_read = false;
        for path in paths {
            is_read |= reading.wording.add_file(&read_bytes(&path, MAX_SOURCES_BYTES)?);
        }
        ensure!(is_read, "--source {shown} holds no source code");
        Ok(())
    }
}

fn no_blocks(side: Side, program: &Program, why: anyhow::Error) -> anyhow::Error {
    // On another machine the rebuild would be refused as well.
    let has_remedy = side == Side::Original && cfg!(target_arch = "x86_64");
    let remedy = if has_remedy { "; --coverage rebuilt-blocks leaves the original alone" } else { "" };
    anyhow!("cannot measure blocks in the {} `{}`: {why:#}{remedy}", side.noun(), program.path.display())
}

/// Fails if the copy with probes cannot start here, or ends otherwise than the program.
fn try_copy(runner: &mut Runner, side: Side) -> Result<()> {
    let case = Case::single(Step::with_args(["--help"]));
    let probed = if side == Side::Original { RunMode::Quick } else { RunMode::Probed };
    let mut exit = |mode| runner.run(side, &case, mode, TRIAL_PATIENCE).map(|ran| ran.outcome.last().exit);
    match exit(probed) {
        Ok(Exit::Code(0) | Exit::Limit(Limit::Time)) | Err(Halt::Stopped(_)) => Ok(()),
        // A program that cannot start at all is refused later, with the reason.
        first => match (first, exit(RunMode::Exact)) {
            (Err(_), Ok(_)) => bail!("a copy of it cannot be run from memory here"),
            (Ok(first), Ok(plain)) if first != plain && exit(probed).is_ok_and(|again| again == first) => {
                bail!("a copy of it with probes does not run as it does")
            }
            _ => Ok(()),
        },
    }
}

pub fn python<'a>(script: &'a Script, tier: Tier, view: &'a View, clock: &'a Arc<Clock>) -> Python<'a> {
    let patience = clock.budget().map_or(OUTLINE_PATIENCE, |all| OUTLINE_PATIENCE.min(all / OUTLINE_PART));
    Python { script, tier, view, patience, clock }
}

/// Adds the lines that were not run, those that each finding points to, and the words that the rebuild lacks.
/// Findings that lie in the same code become one, but for those whose ids must stand.
pub fn describe(
    session: &Session,
    oracle: &Oracle,
    tally: &LineTally,
    report: &mut Report,
    stands: impl Fn(&str) -> bool,
) {
    if session.subjects.rebuilt.is_some() {
        report.coverage.absent = session.wording.absent(&oracle.interface, &report.coverage.features);
    }
    let Some(outline) = &session.outline else { return };
    report.coverage.lines = tally.lines(outline);
    let is_traced = tally.reached.probes().next().is_some();
    if let Some(blocks) = session.blocks_of(Side::Rebuilt, |probe| tally.reached.has(probe)).filter(|_| is_traced) {
        report.coverage.blocks.get_or_insert_default().rebuilt = Some(blocks);
    }
    let mode = if oracle.has_copy { RunMode::Probed } else { RunMode::Quick };
    let trace = |runner: &mut Runner, case: Option<&Case>| {
        runner.run(Side::Rebuilt, case.filter(|_| is_traced)?, mode, oracle.timeouts.rebuilt).ok()?.trace
    };
    let traces = session.pool.map(&report.findings, |runner, finding: &Finding| {
        trace(runner, Some(&finding.case).filter(|_| !matches!(finding.exits[1], Exit::Limit(_))))
    });
    let neighbours = session.pool.map(&report.findings, |runner, finding| {
        trace(runner, finding.boundary.as_ref().map(|boundary| &boundary.case))
    });
    let suspects = tally.suspects(outline, &traces, &neighbours);
    report.findings.iter_mut().zip(suspects).for_each(|(finding, lines)| finding.lines = lines);
    let untrusted = traces.iter().map(|trace| trace.iter().flat_map(|trace| tally.untrusted(trace)).collect());
    report.findings = join_by_code(report.findings.drain(..).zip(untrusted).collect(), |finding| stands(&finding.id));
    report.executions = session.pool.executions();
}
