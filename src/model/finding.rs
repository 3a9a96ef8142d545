//! A confirmed difference, as reports and suites hold it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Case, Cause, Channel, Exit, Feature, SourceLine};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Made from the cause, so the same bug keeps it from run to run.
    pub id: String,
    pub channels: Vec<Channel>,
    pub title: String,
    pub case: Case,
    /// A shell command that shows the difference.
    pub reproduce: String,
    pub cause: Cause,
    /// The rebuild does just what the original does without this option or variable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub ignores: Option<Feature>,
    /// The first step that differs, from 0.
    pub step: usize,
    /// How that step ended for the original and for the rebuild.
    pub exits: [Exit; 2],
    pub diffs: Vec<Diff>,
    /// Lines of a Python rebuild that the case runs and agreeing cases mostly don't, the likeliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<SourceLine>,
    /// How many cases are put down to this cause.
    pub cases: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The pair, in a campaign over several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pair: Option<String>,
    /// Why it is accepted or ignored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// PNG images of a web app: the original's if it was present, then the rebuild's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<Bytes>,
}

/// One stream or file on both sides. Parts that vary from run to run read `‹varies›`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    pub channel: Channel,
    pub label: String,
    pub original: Bytes,
    pub rebuilt: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    New,
    Open,
    Fixed,
    Regressed,
}

impl Finding {
    /// The gravest kind first, and within a kind the one that most cases show.
    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by_cached_key(|found| (found.cause.kind, std::cmp::Reverse(found.cases), found.id.clone()));
    }
}
