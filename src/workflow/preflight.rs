//! Makes sure that the programs start at all, and measures how long they take.

use std::time::Duration;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use engine::kinds::target;
use engine::oracle::Timeouts;
use exec::{Executor, Halt, RunMode, Runner, Side, Subjects};
use model::text::{clip, pattern, visible};
use model::words::headline;
use model::{Case, Exit, Limit, ProgramKind, Step, StepOutcome};
use sandbox::Tier;

use super::session::Session;

/// What a program that never ends is assumed to need for the cases in which it does.
const UNKNOWN: Duration = Duration::from_millis(5);

/// A run of the original may take this many times its usual time, and one of the rebuild this many times its own.
const ORIGINAL_SLACK: u32 = 20;
const REBUILT_SLACK: u32 = 10;
/// The least time limit for a command and for a server, since a quick probe says little about real work.
const LEAST_FOR_COMMAND: Duration = Duration::from_millis(200);
const LEAST_FOR_SERVER: Duration = Duration::from_secs(1);
const MAX_VERSION_LETTERS: usize = 120;

pub fn warnings(subjects: &Subjects, tier: Tier) -> Vec<String> {
    let mut warnings = Vec::new();
    let Some(original) = &subjects.original else { return warnings };
    if !original.prefix.is_empty() {
        warnings.push(
            "the original runs behind its prefix, with only that isolation and a time limit; \
            stdout, stderr and exit status are compared, files are not"
                .into(),
        );
    } else if original.file_name() == "executable" && original.path.with_file_name("compile.sh").exists() {
        warnings.push(
            "compile.sh will overwrite the reference `executable`; \
            first move it out of this folder, as `reference`, and give `--name executable`"
                .into(),
        );
    }
    if subjects.rebuilt.as_ref().is_some_and(|rebuilt| rebuilt.is_same_file(original)) {
        warnings.push(
            "the original and the rebuild are the same file, so no difference can show; \
            if a build replaced the reference, restore it or use `check` with a recorded suite"
                .into(),
        );
    }
    if tier == Tier::Seccomp {
        warnings.push("the seccomp sandbox does not confine files: use it only in a throw-away container".into());
    }
    warnings
}

/// `start` is how a server is started.
pub fn measure(session: &Session, start: &Step) -> Result<Timeouts> {
    let sides: Vec<Side> =
        [Side::Original, Side::Rebuilt].into_iter().filter(|side| session.subjects.program(*side).is_some()).collect();
    let times = session
        .pool
        .map(&sides, |runner, side| usual_time(session, start, runner, *side))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let of =
        |side: Side| sides.iter().position(|other| *other == side).map_or(Duration::from_micros(1), |at| times[at]);
    let (usual_original, usual_rebuilt) = (of(Side::Original), of(Side::Rebuilt));
    let least = if session.mode == ProgramKind::Cli { LEAST_FOR_COMMAND } else { LEAST_FOR_SERVER };
    let original = session.settings.timeout.unwrap_or((usual_original * ORIGINAL_SLACK).max(least));
    let rebuilt = session.settings.timeout.unwrap_or((usual_rebuilt * REBUILT_SLACK).max(original * 2));
    Ok(Timeouts { original, rebuilt, usual_original, usual_rebuilt })
}

fn usual_time(session: &Session, start: &Step, runner: &mut Runner, side: Side) -> Result<Duration> {
    let probes = target(session.mode).probes(start);
    let for_commands = session
        .settings
        .time
        .map_or(Duration::from_secs(3), |time| (time / 8).clamp(Duration::from_millis(500), Duration::from_secs(5)));
    let patience = session.settings.timeout.unwrap_or(if session.mode == ProgramKind::Cli {
        for_commands
    } else {
        Duration::from_secs(20)
    });
    let (mut quickest, mut failures) = (None::<Duration>, Vec::new());
    for (at, probe) in probes.iter().enumerate() {
        let ran = runner.run(side, &Case::single(probe.clone()), RunMode::Exact, patience).map_err(Halt::into_error)?;
        if ran.outcome.last().exit == Exit::Limit(Limit::Time) {
            break;
        }
        quickest = Some(quickest.map_or(ran.took, |known| known.min(ran.took)));
        if probe.args.iter().any(|arg| arg == "--version")
            && let Some(version) = version(ran.outcome.last())
        {
            _ = session.versions[side as usize].set(version);
        }
        failures.extend(failure_to_start(ran.outcome.last()));
        if at == 1 && failures.len() < 2 {
            break;
        }
    }
    if let (Some(reason), Some(program)) =
        (failures.first().filter(|_| failures.len() == probes.len()), session.subjects.program(side))
    {
        let is_confined = session.tier != Tier::Seccomp && program.prefix.is_empty();
        let remedy =
            if is_confined { ". If it needs a file from outside its project, add --allow-read PATH" } else { "" };
        bail!("the {} `{}` cannot start: {reason}{remedy}", side.noun(), program.path.display());
    }
    Ok(quickest.unwrap_or(UNKNOWN))
}

fn version(outcome: &StepOutcome) -> Option<String> {
    // A program without the option may still name its version above its usage.
    let lines = outcome.stdout.lines().take(1).chain(outcome.stderr.lines().take(2));
    let mut lines = lines.map(|line| clip(&visible(line.trim()), MAX_VERSION_LETTERS));
    lines.find(|line| pattern!(r"\d\.\d").is_match(line))
}

/// What a loader, a shell or an interpreter says when it cannot get to the program.
fn failure_to_start(outcome: &StepOutcome) -> Option<String> {
    let said = visible(&headline(&outcome.stderr));
    let stderr = outcome.stderr.text();
    let unloadable = pattern!(concat!(
        r"(?m)error while loading shared libraries|version `\w+_[\d.]+' not found",
        r"|^(ModuleNotFound|Import|Syntax|Indentation)Error: .*|Cannot find module .*",
        r"|Can't locate \S+ in @INC|can't open file .*|Unable to access jarfile",
    ));
    match unloadable.find(&stderr).filter(|_| !outcome.exit.is_success()) {
        Some(found) if !said.contains(found.as_str()) => {
            Some(format!("{said}: {}", visible(found.as_str().as_bytes())))
        }
        Some(_) => Some(said),
        None => (matches!(outcome.exit, Exit::Code(126 | 127)) && !said.is_empty()).then_some(said),
    }
}
