//! A confirmed difference, and the cause under which others like it are grouped.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Case, Channel, Exit, content_id};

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
    pub ignores: Option<String>,
    /// The first step that differs, from 0.
    pub step: usize,
    /// How that step ended for the original and for the rebuild.
    pub exits: [Exit; 2],
    pub diffs: Vec<Diff>,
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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    pub kind: Kind,
    /// The wording of the telling message, or the way in which the outputs differ.
    pub sign: String,
    /// The options, values, words and traits of the data that bring it about.
    pub needs: BTreeSet<String>,
}

/// In the order of reports: the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Crash,
    Hang,
    WrongOutput,
    WrongFiles,
    Rejects,
    Accepts,
    ExitCode,
    MissingOption,
    Wording,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    New,
    Open,
    Fixed,
    Regressed,
}

impl Kind {
    /// What one side says names the cause, so a case of it is only an example.
    pub fn is_told_by_message(self) -> bool {
        !matches!(self, Kind::Crash | Kind::Hang | Kind::WrongOutput | Kind::WrongFiles)
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Crash => "crash",
            Kind::Hang => "hang",
            Kind::WrongOutput => "wrong output",
            Kind::WrongFiles => "wrong files",
            Kind::Rejects => "rejects",
            Kind::Accepts => "accepts",
            Kind::ExitCode => "exit code",
            Kind::MissingOption => "missing option",
            Kind::Wording => "wording",
        }
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::New => "new",
            Status::Open => "still open",
            Status::Fixed => "fixed",
            Status::Regressed => "regressed",
        }
    }
}

impl Cause {
    pub fn id(&self) -> String {
        content_id(&serde_json::to_vec(self).unwrap_or_default(), 6)
    }
}

impl Finding {
    /// The gravest kind first, and within a kind the one that most cases show.
    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by_cached_key(|found| (found.cause.kind, std::cmp::Reverse(found.cases), found.id.clone()));
    }
}
