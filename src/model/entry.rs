//! A verified case, as a suite keeps it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Case, Expectation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub case: Case,
    pub expected: Expectation,
    /// The options and variables whose removal changes the outcome.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub effects: BTreeSet<String>,
    /// The id of the case without its last step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Source::is_search")]
    pub source: Source,
    /// Goes up when a changed original is recorded anew; the highest counts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: u32,
}

/// Why a case is in the suite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// It showed something new.
    #[default]
    Search,
    /// It reached new blocks, which cannot be told from its outcome.
    Blocks,
    /// It was drawn without feedback.
    Sample,
    Finding,
    User,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Source {
    fn is_search(&self) -> bool {
        *self == Source::Search
    }
}

impl Entry {
    pub fn new(case: Case, expected: Expectation, source: Source) -> Self {
        let parent = case.parent().map(|parent| parent.id());
        Entry { case, expected, effects: BTreeSet::new(), parent, source, revision: 0 }
    }

    pub fn validate(&self) -> Result<()> {
        self.case.validate()?;
        ensure!(self.expected.outcome.steps.len() == self.case.steps.len(), "it needs one expected outcome a step");
        ensure!(self.expected.is_consistent(), "a mask lies outside its stream");
        Ok(())
    }
}
