//! The parts of a report that say what a run left out, and what would take the next one further.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the user narrowed a run to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Narrowing {
    pub focus: Vec<String>,
    pub skipped: Vec<String>,
    /// The fixed arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// What the interface file says is never given.
    pub never: Vec<String>,
    /// The score of what was tested. With a focus, a skip or a template, `coverage` has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equivalence: Option<f64>,
}

/// An option or a subcommand that the original refused in most cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    pub feature: String,
    pub cases: u64,
    pub refused: u64,
    /// An example of the commonest error.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NextStep {
    pub remedy: Remedy,
    /// What holds the search back, and what to do, in words.
    pub text: String,
    /// For a shell, in the folder of this run.
    pub command: String,
    /// What the original said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The features that it would help to reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Valid input, for `--seeds`.
    Sample,
    /// Working command lines, for `--seeds`.
    CommandLines,
    /// A program that makes valid input, or a grammar of it.
    Generator,
    Docs,
    /// Values, operands and needs, for `--interface`.
    Interface,
    Focus,
    Time,
}

impl Narrowing {
    /// Whether a score would be one of a part.
    pub fn is_partial(&self) -> bool {
        !self.focus.is_empty() || !self.skipped.is_empty() || self.template.is_some()
    }
}
