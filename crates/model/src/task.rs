//! What `craft` makes, and what `score` says of an attempt.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Bytes, ControlName, Entry, Feature, StepOutcome, Tree};

/// How a folder of source is run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// From the top of the folder.
    pub program: PathBuf,
    /// A shell command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskKind {
    Logic,
    /// The controls of a web app are gone with the logic.
    Controls,
    Masker,
}

/// Of the code that was removed, without blank lines and comments.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Size {
    pub lines: usize,
    pub files: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskManifest {
    pub format: u32,
    /// That of the masked source.
    pub id: String,
    pub kind: TaskKind,
    pub depth: usize,
    pub size: Size,
    #[serde(flatten)]
    pub recipe: Recipe,
    /// Each needs the one before it.
    pub chain: Vec<Link>,
}

/// A behaviour in a task's chain. A hidden case that is the target of none is a guard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// What its cases have in common.
    pub features: Vec<Feature>,
    /// The ids of hidden cases.
    pub targets: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<ControlName>,
}

/// A target that the statement shows.
pub struct ShownTarget {
    /// The position of its link.
    pub link: usize,
    pub entry: Entry,
    /// The steps before this one work already.
    pub first_step: usize,
    /// What its last step does when only its own link is missing.
    pub without: StepOutcome,
}

pub struct CraftedTask {
    pub manifest: TaskManifest,
    pub source: Tree,
    pub examples: Vec<ShownTarget>,
    pub hidden: Vec<Entry>,
    pub gold_patch: Bytes,
}

impl TaskManifest {
    pub const FORMAT: u32 = 1;

    /// The position of the link whose target a case is.
    pub fn link_of(&self, entry: &Entry) -> Option<usize> {
        let id = entry.case.id();
        self.chain.iter().position(|link| link.targets.contains(&id))
    }

    /// The controls that a case is not about: those of deeper links, and for a guard all.
    pub fn controls_beyond(&self, entry: &Entry) -> Vec<&ControlName> {
        let deeper = &self.chain[self.link_of(entry).map_or(0, |own| own + 1)..];
        deeper.iter().filter_map(|link| link.control.as_ref()).collect()
    }
}

/// Why a removal is no task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dropped {
    TooSmall,
    TooLarge,
    Duplicate,
    Leaks,
    NoControl,
    MaskerFailed,
    DoesNotStart,
    FewTargets,
    Unexplained,
    Untested,
    Trivial,
    BreaksOthers,
    TargetPasses,
    GoldFails,
    NotRepeated,
}

pub type Drops = BTreeMap<Dropped, usize>;

#[derive(Serialize)]
pub struct Crafted {
    pub schema: u32,
    /// Running again would add nothing.
    pub complete: bool,
    pub seconds: f64,
    /// The cases whose code is known, and that the source passes.
    pub cases: usize,
    pub behaviours: usize,
    pub behaviours_tried: usize,
    pub depths: Vec<TasksAtDepth>,
    pub dropped: Drops,
    pub tasks: Vec<TaskManifest>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct TasksAtDepth {
    pub depth: usize,
    pub tasks: usize,
    pub median_lines: usize,
}

#[derive(Serialize)]
pub struct Score {
    pub schema: u32,
    pub task: String,
    /// Every hidden case passes.
    pub resolved: bool,
    /// The links that pass, counted from the first until one fails, and their share of the chain.
    pub restored: usize,
    pub share: f64,
    pub depths: Vec<Passed>,
    pub guards: Passed,
    /// Why the attempt could not be run, or what it was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Passed {
    pub passed: usize,
    pub cases: usize,
}

impl Passed {
    pub fn is_all(&self) -> bool {
        self.passed == self.cases
    }
}
