//! A test case: the files of a fresh folder, and the steps that run in it.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Bytes, Step, StepKind, content_id};

const MAX_STEPS: usize = 256;
const MAX_FILES: usize = 5000;
const MAX_CASE_BYTES: usize = 32 << 20;
const MAX_PATH_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileEntry>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileEntry {
    pub path: Bytes,
    #[serde(default, skip_serializing_if = "FileKind::is_file")]
    pub kind: FileKind,
    #[serde(default, skip_serializing_if = "Bytes::is_empty")]
    pub content: Bytes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(default, skip_serializing_if = "Bytes::is_empty")]
    pub target: Bytes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    #[default]
    File,
    Dir,
    Symlink,
    /// A FIFO or socket. Only in outcomes.
    Special,
    /// Only in outcomes.
    Removed,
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

impl FileKind {
    pub fn is_file(&self) -> bool {
        *self == FileKind::File
    }
}

/// Permission bits, written in octal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Mode(pub u32);

impl TryFrom<String> for Mode {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        match u32::from_str_radix(&text, 8) {
            Ok(bits) if bits <= 0o7777 => Ok(Mode(bits)),
            _ => Err(format!("mode {text:?} is not octal, such as \"0644\"")),
        }
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> String {
        format!("{:04o}", mode.0)
    }
}

impl FileEntry {
    pub fn file(path: impl Into<Bytes>, content: impl Into<Bytes>) -> Self {
        FileEntry { content: content.into(), ..Self::of_kind(path, FileKind::File) }
    }

    pub fn symlink(path: impl Into<Bytes>, target: impl Into<Bytes>) -> Self {
        FileEntry { target: target.into(), ..Self::of_kind(path, FileKind::Symlink) }
    }

    pub fn of_kind(path: impl Into<Bytes>, kind: FileKind) -> Self {
        FileEntry { path: path.into(), kind, ..Self::default() }
    }

    /// The mode in force: the given one, or what umask 022 leaves.
    pub fn permissions(&self) -> u32 {
        let usual = if self.kind == FileKind::Dir { 0o755 } else { 0o644 };
        self.mode.map_or(usual, |mode| mode.0)
    }

    /// The folders that hold this entry, outermost first.
    pub fn parents(&self) -> impl Iterator<Item = &[u8]> {
        let slashes = self.path.iter().enumerate().filter(|(_, byte)| **byte == b'/');
        slashes.map(|(at, _)| &self.path[..at])
    }

    pub fn validate(&self) -> Result<()> {
        let path = &self.path;
        let plain = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&0);
        ensure!(
            path.split(|byte| *byte == b'/').all(plain),
            "file path {path:?} must be relative, without `.`, `..` or empty parts"
        );
        ensure!(
            path.len() <= MAX_PATH_BYTES && path.split(|byte| *byte == b'/').all(|name| name.len() <= MAX_NAME_BYTES),
            "a file path is over {MAX_PATH_BYTES} bytes, or a name in it over {MAX_NAME_BYTES}"
        );
        match self.kind {
            FileKind::Special | FileKind::Removed => {
                bail!("file {path:?}: kind must be file, dir or symlink")
            }
            FileKind::Symlink => ensure!(
                (1..=MAX_PATH_BYTES).contains(&self.target.len()) && !self.target.contains(&0),
                "symlink {path:?} needs a target of 1 to {MAX_PATH_BYTES} bytes without NUL"
            ),
            FileKind::File | FileKind::Dir => {}
        }
        Ok(())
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

    /// Every stdin, request body and file content.
    pub fn data(&self) -> impl Iterator<Item = &Bytes> {
        let inputs = self.steps.iter().map(Step::input);
        inputs.chain(self.files.iter().filter(|file| file.kind.is_file()).map(|file| &file.content))
    }

    /// How much there is to read; smaller cases are preferred everywhere.
    pub fn size(&self) -> usize {
        let files = self.files.iter().map(|file| {
            8 + file.path.len() + file.content.len() + file.target.len() + usize::from(file.mode.is_some())
        });
        files.chain(self.steps.iter().map(Step::size)).sum()
    }

    /// Refuses whatever could not be run, or would be laid outside the run's folder.
    pub fn validate(&self) -> Result<()> {
        ensure!((1..=MAX_STEPS).contains(&self.steps.len()), "a case needs 1 to {MAX_STEPS} steps");
        ensure!(self.files.len() <= MAX_FILES, "a case has more than {MAX_FILES} files");
        ensure!(self.size() <= MAX_CASE_BYTES, "a case is over 32 MiB");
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
