//! Places in the source of a rebuild.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SourceLine {
    /// From the current folder if it lies under that, else from the script's.
    pub file: String,
    pub line: usize,
}

/// Of the rebuild's own source. A line counts if a statement begins on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lines {
    /// By a case that was compared.
    pub reached: usize,
    pub total: usize,
    /// The largest first.
    #[serde(default)]
    pub unreached: Vec<Stretch>,
    /// Compared cases whose lines are not known.
    #[serde(default)]
    pub untraced_cases: u64,
}

/// Lines in a row that no case ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stretch {
    #[serde(flatten)]
    pub start: SourceLine,
    pub last_line: usize,
    /// How many of them count.
    pub lines: usize,
    /// The one in which it begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
