//! `grade`: build a ProgramBench submission offline, start it, and run a suite on it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::Settings;
use super::assessment::assess;
use super::replay::{Replayed, oracle_for, replay};
use super::session::Session;
use crate::exec::{Clock, Executor, Halt, Pool, Program, RunMode, Side, Subjects, choose_tier};
use crate::model::text::{clip, read_bytes};
use crate::model::{Case, Grade, Report, Step, Unjudged, content_id};
use crate::sandbox::{Limits, Plan, remove_tree};
use crate::store::{Origin, Suite, unpack};

const BUILD_TIME: Duration = Duration::from_secs(900);
const MAX_SCANNED_BYTES: u64 = 1 << 30;
/// Toolchains find themselves through these.
const TOOLCHAIN_VARIABLES: [(&str, Option<&str>); 6] = [
    ("RUSTUP_HOME", Some(".rustup")),
    ("PYENV_ROOT", Some(".pyenv")),
    ("GOROOT", None),
    ("JAVA_HOME", None),
    ("CC", None),
    ("CXX", None),
];

struct Workspace(PathBuf);

impl Drop for Workspace {
    fn drop(&mut self) {
        _ = remove_tree(&self.0);
    }
}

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
    let workspace = Workspace(tempfile::tempdir().context("make a workspace")?.keep());
    unpack(submission, &workspace.0)?;
    let executable = workspace.0.join("executable");
    remove_tree(&executable)?;
    let mut grade = Grade { tests: entries.iter().map(|entry| (entry.clone(), None)).collect(), ..Grade::default() };
    let honest = || find_reference(&workspace.0, &references).map_err(|error| ("reference_used", error));
    let built = honest()
        .and_then(|()| {
            build(settings, &workspace.0, &references, &mut grade.build_log).map_err(|error| ("compile_failed", error))
        })
        .and_then(|()| honest());
    let settings =
        &Settings { original: None, rebuilt: Some(executable.clone()), warm_start: false, ..settings.clone() };
    choose_tier(settings.tier)?;
    let start = || {
        let session = Session::open(settings, Some(&suite), &references)?;
        Ok((oracle_for(&session, suite.interface()?, &entries)?, session))
    };
    let (oracle, session) = match built.and_then(|()| start().map_err(|error| ("start_failed", error))) {
        Ok(started) => started,
        Err((code, error)) => return Ok(Grade { failure: Some((code, format!("{error:#}"))), ..grade }),
    };
    grade.executable_hash = read_bytes(&executable, MAX_SCANNED_BYTES)
        .ok()
        .filter(|_| !executable.is_symlink())
        .map(|bytes| content_id(&bytes, 64));
    let replayed = replay(&session, &oracle, &entries)?;
    for ((_, passed), result) in grade.tests.iter_mut().zip(&replayed) {
        *passed = match result {
            // As in the exported test, which passes on what it can compare.
            Replayed::Passed(_) | Replayed::Unjudged(Unjudged::StreamVaries) => Some(true),
            Replayed::Failed(_) => Some(false),
            Replayed::Unjudged(_) => None,
        };
    }
    let mut report = Report {
        command: "grade".into(),
        ..assess(&session, &oracle, &entries, &replayed, None, Default::default())?.report
    };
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

fn build(settings: &Settings, workspace: &Path, references: &[PathBuf], log: &mut String) -> Result<()> {
    ensure!(workspace.join("compile.sh").is_file(), "the submission has no compile.sh at its top");
    let subjects = Subjects::only(Program::find(Path::new("/bin/sh"))?);
    let limits = Limits { memory: 16 << 30, output: 64 << 20, disk: 8 << 30, processes: 4096 };
    let visible = subjects.needed_paths().into_iter().chain([workspace.to_owned()]).collect();
    let plan = Plan {
        visible,
        writable: Some(workspace.to_owned()),
        hidden: references.to_vec(),
        ..Plan::new(choose_tier(settings.tier)?, limits)
    };
    // Caches go outside the run's own folders, whose contents would be read back.
    let script = r#"cd "$0" && chmod +x compile.sh && HOME=$TMPDIR exec ./compile.sh 2>&1"#;
    let mut step = Step::with_args(["-c".as_ref(), script.as_ref(), workspace.as_os_str()]);
    for (name, usual) in TOOLCHAIN_VARIABLES {
        let in_home = || {
            std::env::home_dir()
                .zip(usual)
                .map(|(home, folder)| home.join(folder))
                .filter(|path| path.exists())
                .map(PathBuf::into_os_string)
        };
        step.env
            .extend(std::env::var_os(name).or_else(in_home).map(|value| (name.to_owned(), value.as_os_str().into())));
    }
    let pool = Pool::new(plan, subjects, 1, Clock::start(None, settings.interrupt.clone()))?;
    let ran = pool
        .with_runner(|runner| runner.run(Side::Rebuilt, &Case::single(step), RunMode::Exact, BUILD_TIME))
        .map_err(Halt::into_error)?;
    let result = ran.outcome.last();
    *log = format!("{}{}", result.stdout.text(), result.stderr.text());
    if !result.exit.is_success() {
        bail!("compile.sh failed ({}): {}", result.exit, clip(log.trim().lines().last().unwrap_or("no output"), 300));
    }
    ensure!(workspace.join("executable").exists(), "compile.sh made no ./executable");
    Ok(())
}
