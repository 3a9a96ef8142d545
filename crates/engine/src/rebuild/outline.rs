//! The outline of a rebuild. That of a script is made by its own interpreter, in the sandbox, which knows its syntax.

use std::mem::take;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use exec::harness::HASH_ORDER;
use exec::{Blueprint, Clock, Executor, Halt, Mutant, Pool, Probe, Program, RunMode, Script, Side, Subjects};
use model::text::{read_bytes, visible};
use model::{Bytes, Case, SourceLine, Step};
use sandbox::{Limits, Plan, Tier, View};
use serde::Deserialize;

/// The rewritten code is some ten times as large as its source.
const MAX_ANSWER_BYTES: usize = 128 << 20;

/// What survey.py prints, or what was read from a binary.
#[derive(Default, Deserialize)]
pub struct Outline {
    /// The user's own source files.
    pub files: Vec<String>,
    /// For Python, the full path and the content of each.
    #[serde(skip)]
    pub(super) sources: Vec<(PathBuf, Bytes)>,
    /// Their names. The first stands for the code outside any function.
    pub(super) functions: Vec<String>,
    /// In the order of the code.
    pub(super) probes: Vec<Probe>,
    /// For each comparison, a probe of its statement.
    pub comparisons: Vec<usize>,
    pub mutants: Vec<Mutant>,
    pub(super) strings: Vec<String>,
    pub(super) numbers: Vec<String>,
    pub(super) names: Vec<String>,
    /// The rewritten code, for the workers.
    pub bundle: Bytes,
}

/// The rebuild's own interpreter, in the sandbox.
pub struct Python<'a> {
    pub script: &'a Script,
    pub tier: Tier,
    /// The rebuild's.
    pub view: &'a View,
    pub patience: Duration,
    pub clock: &'a Arc<Clock>,
}

/// How an outline is made.
pub struct Survey<'a> {
    pub python: Python<'a>,
    /// It is not read, even if the script imports it.
    pub original: Option<&'a Path>,
    /// Mutants are listed only if there is a seed for them.
    pub mutant_seed: Option<u64>,
}

impl Python<'_> {
    /// Gives what the code prints.
    pub fn run(&self, code: &str, args: Vec<Bytes>, stdin: Bytes) -> Result<Bytes> {
        let (python, flags) = self.script.interpreter.split_first().context("it has no interpreter")?;
        // Python finds its library through `argv[0]`.
        let subjects = Subjects { name: python.clone(), ..Subjects::only(Program::find(Path::new(python))?) };
        let plan = Plan::new(self.tier, Limits { output: MAX_ANSWER_BYTES, ..Limits::default() }, self.view.clone());
        let start = flags.iter().map(String::as_str).chain(["-c", code]).map(Bytes::from);
        let case = Case::single(Step { stdin, ..Step::with_args(start.chain(args)) });
        let ran = Pool::new(plan, subjects, 1, self.clock.clone())?
            .with_runner(|runner| runner.run(Side::Rebuilt, &case, RunMode::Exact, self.patience))
            .map_err(Halt::into_error)?;
        let answer = ran.outcome.last();
        let complaint = answer.stderr.lines().next_back().map_or(format!("Python {}", answer.exit), visible);
        ensure!(answer.exit.is_success(), complaint);
        Ok(answer.stdout.clone())
    }
}

impl Survey<'_> {
    pub fn run(&self) -> Result<Outline> {
        let script = &self.python.script.path;
        let forbidden = self.original.and_then(|path| path.metadata().ok());
        let forbidden = forbidden.map_or(String::new(), |found| format!("{}:{}", found.dev(), found.ino()));
        let seed = self.mutant_seed.map_or(String::new(), |seed| seed.to_string());
        let rest = [&forbidden, &seed, include_str!("probes.py"), include_str!("mutants.py"), HASH_ORDER];
        let args = [script.as_os_str().into()].into_iter().chain(rest.map(Bytes::from)).collect();
        let answer = self.python.run(include_str!("survey.py"), args, Bytes::default())?;
        let mut outline: Outline = serde_json::from_slice(&answer).context("Python gave no outline")?;
        outline.sources = outline.files.iter().map(|file| (file.into(), source_bytes(file.as_ref()))).collect();
        outline.shorten_files(script);
        Ok(outline)
    }
}

/// Empty if the file is gone.
pub(super) fn source_bytes(path: &Path) -> Bytes {
    read_bytes(path, MAX_ANSWER_BYTES as u64).unwrap_or_default().into()
}

impl Outline {
    /// Takes the probes and mutants out of the blueprint of `program`.
    pub fn of_binary(blueprint: &mut Blueprint, program: &Path) -> Self {
        let Blueprint { files, probes, mutants, .. } = blueprint;
        let (files, probes, mutants) = (take(files), take(probes), take(mutants));
        let (functions, comparisons) = (blueprint.functions.clone(), (0..probes.len()).collect());
        let mut outline = Outline { files, functions, probes, comparisons, mutants, ..Outline::default() };
        outline.shorten_files(program);
        outline
    }

    /// Spells them from the current folder, or else from the program's, or else from the one that holds them all.
    fn shorten_files(&mut self, program: &Path) {
        let beside = program.canonicalize().ok().and_then(|program| Some(program.parent()?.to_owned()));
        let holds_all = |folder: &&Path| self.files.iter().all(|file| Path::new(file).starts_with(folder));
        let common = self.files.first().and_then(|first| Path::new(first).ancestors().skip(1).find(holds_all));
        let common = common.filter(|folder| folder.is_absolute()).map(Path::to_owned);
        let folders = [std::env::current_dir().ok(), beside, common].into_iter().flatten();
        let folders = Vec::from_iter(folders.filter(|folder| folder.parent().is_some()));
        for file in &mut self.files {
            let short = folders.iter().find_map(|folder| Path::new(file).strip_prefix(folder).ok());
            *file = short.unwrap_or(Path::new(file)).components().collect::<PathBuf>().display().to_string();
        }
    }

    /// Only a script's edits can be traced to cases.
    pub fn is_script(&self) -> bool {
        !self.sources.is_empty()
    }

    /// Nothing for code without debug information.
    pub fn place_of(&self, probe: usize) -> Option<SourceLine> {
        let Probe { file, line, .. } = self.probes[probe];
        (line > 0).then(|| SourceLine { file: self.files[file].clone(), line })
    }

    pub fn place_of_mutant(&self, mutant: &Mutant) -> SourceLine {
        SourceLine { file: self.files[self.probes[mutant.probe].file].clone(), line: mutant.line }
    }

    /// The probes of the function that holds this one, or all if it lies outside any.
    pub fn surroundings(&self, probe: usize) -> Range<usize> {
        let function = self.probes[probe].function;
        let is_inside = |other: &Probe| function == 0 || other.function == function;
        let first = self.probes.iter().position(is_inside).unwrap_or(probe);
        first..self.probes.iter().rposition(is_inside).unwrap_or(probe) + 1
    }
}
