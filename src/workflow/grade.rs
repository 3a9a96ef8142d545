//! `grade`: build a ProgramBench submission offline, start it, and run a suite on it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::Settings;
use super::assessment::Assessor;
use super::building::Workspace;
use super::replay::{Replayed, oracle_for, replay};
use super::session::Session;
use crate::exec::{Program, choose_tier};
use crate::model::text::read_bytes;
use crate::model::{Grade, Report, Stage, Unjudged, content_id};
use crate::sandbox::Plan;
use crate::store::{Origin, Suite};

const MAX_SCANNED_BYTES: u64 = 1 << 30;

/// `references` add to the originals that the suite names, where those are still there.
pub fn grade(settings: &Settings, submission: &Path, references: &[PathBuf]) -> Result<Grade> {
    let suite = Suite::open(settings.suite()?)?;
    let mut entries = suite.entries()?;
    entries.retain(|entry| entry.defeats_dummies(&settings.rules.channels));
    ensure!(!entries.is_empty(), "suite {} has no case that a dummy program would fail", suite.folder.path.display());
    let recorded = suite
        .origins()?
        .into_iter()
        .filter(|origin| Origin::of(Path::new(&origin.path)).as_ref() == Some(origin))
        .map(|origin| PathBuf::from(origin.path));
    let given = references
        .iter()
        .map(|path| Ok(Program::find(path).context("the reference")?.path))
        .collect::<Result<Vec<_>>>()?;
    let references: Vec<PathBuf> = recorded
        .filter(|path| Program::is_executable(path))
        .chain(given)
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let workspace = Workspace::holding(submission, choose_tier(settings.tier)?)?;
    let executable = workspace.executable();
    let mut grade = Grade { tests: entries.iter().map(|entry| (entry.clone(), None)).collect(), ..Grade::default() };
    let honest =
        || find_reference(&workspace.container.workspace, &references).map_err(|error| (Stage::Honesty, error));
    let mut built = honest();
    if built.is_ok() {
        built = workspace.build(settings, &references, &mut grade.build_log)?.and_then(|()| honest());
    }
    let settings =
        &Settings { original: None, rebuilt: Some(executable.clone()), warm_start: false, ..settings.clone() };
    let furnish = |plan: &mut Plan| {
        plan.hidden.clone_from(&references);
        workspace.furnish(plan);
    };
    let start = || {
        let session = Session::furnished(settings, &suite, &furnish)?;
        Ok((oracle_for(&session, suite.interface()?, &entries)?, session))
    };
    let (oracle, session) = match built.and_then(|()| start().map_err(|error| (Stage::Start, error))) {
        Ok(started) => started,
        Err((stage, error)) => {
            workspace.vouch_for_failure()?;
            return Ok(Grade { failure: Some((stage, format!("{error:#}"))), ..grade });
        }
    };
    grade.executable_hash = read_bytes(&executable, MAX_SCANNED_BYTES).ok().map(|bytes| content_id(&bytes, 64));
    let replayed = replay(&session, &oracle, &entries)?;
    for ((_, passed), result) in grade.tests.iter_mut().zip(&replayed) {
        *passed = match result {
            // As in the exported test, which passes on what it can compare.
            Replayed::Passed(_) | Replayed::Unjudged(Unjudged::StreamVaries) => Some(true),
            Replayed::Failed(_) => Some(false),
            Replayed::Unjudged(_) => None,
        };
    }
    let mut assessor = Assessor::default();
    entries.into_iter().zip(replayed).for_each(|(entry, replayed)| assessor.add(&oracle, entry, replayed));
    let mut report =
        Report { command: "grade".into(), ..assessor.finish(&session, &oracle, None, Default::default())?.report };
    report.trouble.extend(oracle.read_trouble());
    report.conclude();
    Ok(Grade { report: Some(report), ..grade })
}

/// Fails if the workspace holds a reference, a link to one, or a script that names its path.
fn find_reference(workspace: &Path, references: &[PathBuf]) -> Result<()> {
    // An execute-only reference cannot have been copied, and is hidden from the sandbox like the others.
    let contents: Vec<Vec<u8>> = references
        .iter()
        .filter_map(|path| read_bytes(path, MAX_SCANNED_BYTES).ok())
        .filter(|bytes| !bytes.is_empty())
        .collect();
    for entry in walkdir::WalkDir::new(workspace).into_iter().flatten() {
        let (path, shown) = (entry.path(), entry.path().strip_prefix(workspace)?.display());
        ensure!(
            !entry.path_is_symlink() || !path.canonicalize().is_ok_and(|target| references.contains(&target)),
            "{shown} is a link to the reference"
        );
        let Some(bytes) = entry.file_type().is_file().then(|| read_bytes(path, MAX_SCANNED_BYTES).ok()).flatten()
        else {
            continue;
        };
        ensure!(
            !contents.iter().any(|reference| bytes.contains_str(reference)),
            "{shown} holds a copy of the reference"
        );
        let names = |reference: &PathBuf| {
            bytes.lines().any(|line| {
                !line.trim_start().starts_with(b"#")
                    && line
                        .split(|byte| b" \t'\"".contains(byte))
                        .any(|word| word == reference.as_os_str().as_encoded_bytes())
            })
        };
        ensure!(
            shown.to_string() != "executable" || !bytes.starts_with(b"#!") || !references.iter().any(names),
            "{shown} wraps the reference"
        );
    }
    Ok(())
}
