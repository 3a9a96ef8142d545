//! A test case: the files of a fresh folder, and the steps that run in it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Bytes, FileEntry, FileKind, Step, StepKind, content_id};

const MAX_STEPS: usize = 256;
const FEW_EVENTS: usize = 8;
const MAX_FILES: usize = 5000;
const MAX_CASE_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileEntry>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ProgramKind {
    #[default]
    Cli,
    Service,
    Web,
}

impl std::fmt::Display for ProgramKind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A case's id as a number, for tables of all the cases of a suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CaseKey(u64);

impl std::fmt::Display for CaseKey {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Case {
    pub fn single(step: Step) -> Self {
        Case { files: Vec::new(), steps: vec![step] }
    }

    pub fn kind(&self) -> ProgramKind {
        self.last_step().program_kind()
    }

    /// Whether every step is a command without a terminal. Those are quick, and depend least on timing.
    pub fn is_on_pipes(&self) -> bool {
        self.steps.iter().all(|step| step.kind == StepKind::Pipes)
    }

    /// How many keys, resizes and signals its terminals get.
    pub fn events(&self) -> usize {
        self.steps.iter().filter_map(Step::terminal).map(|terminal| terminal.events.len()).sum()
    }

    /// Whether it has so many events that a patient wait for each screen would add up.
    pub fn is_long_session(&self) -> bool {
        self.events() > FEW_EVENTS
    }

    pub fn id(&self) -> String {
        content_id(&serde_json::to_vec(self).unwrap_or_default(), 16)
    }

    pub fn key(&self) -> CaseKey {
        CaseKey(u64::from_str_radix(&self.id(), 16).unwrap_or_default())
    }

    /// One line for the log.
    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The case without its last step: what must work before that step can be judged.
    pub fn parent(&self) -> Option<Case> {
        (self.steps.len() > 1).then(|| self.up_to(self.steps.len() - 2))
    }

    /// How many things are done one after another.
    pub fn depth(&self) -> usize {
        self.steps.iter().filter(|step| !step.action().is_some_and(Action::prepares)).count().max(1)
    }

    /// The case that ends with the step at `last`.
    pub fn up_to(&self, last: usize) -> Case {
        Case { files: self.files.clone(), steps: self.steps[..=last].to_vec() }
    }

    /// A validated case has at least one step.
    pub fn last_step(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    pub fn last_step_mut(&mut self) -> &mut Step {
        let last = self.steps.len() - 1;
        &mut self.steps[last]
    }

    pub fn file(&self, path: &[u8]) -> Option<&FileEntry> {
        self.files.iter().find(|file| file.path.as_slice() == path)
    }

    /// Its entries as they are read back while nothing has changed them.
    pub fn files_as_laid(&self) -> impl Iterator<Item = Cow<'_, FileEntry>> {
        self.files.iter().map(|file| {
            let source = (file.kind == FileKind::Hardlink).then(|| self.file(&file.target)).flatten().unwrap_or(file);
            let path = || file.path.clone();
            match file.kind {
                FileKind::Fifo => {
                    Cow::Owned(FileEntry { kind: FileKind::Special, content: Bytes::default(), ..file.clone() })
                }
                kind if kind == FileKind::Hardlink || file.hole > 0 => {
                    let content = [&vec![0; source.hole as usize][..], &source.content].concat().into();
                    Cow::Owned(FileEntry { path: path(), content, hole: 0, ..source.clone() })
                }
                _ => Cow::Borrowed(file),
            }
        })
    }

    /// Every stdin, request body and file content.
    pub fn data(&self) -> impl Iterator<Item = &Bytes> {
        let inputs = self.steps.iter().map(Step::input);
        inputs.chain(self.files.iter().filter(|file| file.kind.is_file()).map(|file| &file.content))
    }

    /// How much there is to read; smaller cases are preferred everywhere.
    pub fn size(&self) -> usize {
        let files = self.files.iter().map(|file| {
            let oddities = [file.mode.is_some(), file.time.is_some(), file.hole > 0, file.kind == FileKind::Fifo];
            8 + file.path.len() + file.content.len() + file.target.len() + oddities.iter().filter(|is| **is).count()
        });
        files.chain(self.steps.iter().map(Step::size)).sum()
    }

    /// Refuses whatever could not be run, or would be laid outside the run's folder.
    pub fn validate(&self) -> Result<()> {
        ensure!((1..=MAX_STEPS).contains(&self.steps.len()), "a case needs 1 to {MAX_STEPS} steps");
        ensure!(self.files.len() <= MAX_FILES, "a case has more than {MAX_FILES} files");
        let holes: usize = self.files.iter().map(|file| file.hole as usize).sum();
        ensure!(self.size() + holes <= MAX_CASE_BYTES, "a case is over 32 MiB");
        self.steps.iter().try_for_each(Step::validate)?;
        ensure!(
            self.steps.iter().all(|step| step.program_kind() == self.kind()),
            "the steps of a case must be all commands, all requests or all actions"
        );
        let mut paths = BTreeSet::new();
        let mut leaves = BTreeSet::new();
        for file in &self.files {
            file.validate()?;
            ensure!(paths.insert(&file.path), "file {:?} is listed twice", file.path);
            ensure!(
                file.kind != FileKind::Hardlink || self.file(&file.target).is_some_and(|target| target.kind.is_file()),
                "hardlink {:?} needs a plain file of the case as its target",
                file.path
            );
            if file.kind != FileKind::Dir {
                leaves.insert(file.path.as_slice());
            }
        }
        match self.files.iter().find(|file| file.parents().any(|parent| leaves.contains(parent))) {
            Some(file) => bail!("file {:?} lies under a symlink or a file", file.path),
            None => Ok(()),
        }
    }
}
