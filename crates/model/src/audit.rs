//! What an audit found: the shape of its `--format json`.

use serde::Serialize;

use super::SourceLine;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Audit {
    pub schema: u32,
    pub rebuilt: String,
    pub suite: String,
    pub seed: u64,
    pub seconds: f64,
    pub executions: u64,
    pub cases: AuditedCases,
    /// Mutants that the rebuild has room for. Those planted are a random sample of them.
    pub possible: usize,
    pub planted: usize,
    /// By a case that the suite had, and by one that the audit added.
    pub caught: usize,
    pub caught_by_added: usize,
    pub survivors: Vec<Survivor>,
    /// Whether an original was there to make new cases with.
    pub searched: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct AuditedCases {
    /// Only these can catch a mutant.
    pub passed: usize,
    pub failed: usize,
    /// They cannot be judged, or need a terminal or a cold start.
    pub unusable: usize,
    pub not_run: usize,
    pub added: usize,
    /// Of the added ones.
    pub added_failing: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Survivor {
    #[serde(flatten)]
    pub place: SourceLine,
    pub change: String,
    pub reason: Survival,
    /// The passing cases that run its statement, and how many of those were run with the mutant.
    pub cases_reaching: usize,
    pub cases_run: usize,
    /// The id of an added case that tells it apart, and that the rebuild fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_case: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Survival {
    /// Cases run it, and pass all the same.
    Unnoticed,
    /// The cases that run it fail without it too.
    OnlyFailing,
    Unreached,
}

impl Audit {
    pub fn is_clean(&self) -> bool {
        self.survivors.is_empty() && self.cases.failed + self.cases.added_failing == 0
    }
}
