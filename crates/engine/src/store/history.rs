//! What earlier campaigns on a suite found.

use std::collections::{BTreeMap, BTreeSet};

use model::{Finding, Night, Status};
use serde::{Deserialize, Serialize};

/// The record of one campaign, or of one shard of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    #[serde(flatten)]
    pub night: Night,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
    /// The digest of the rules by which it judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    pub statuses: BTreeMap<String, Status>,
    /// Findings that turned out to have the cause of another.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub folded: BTreeSet<String>,
    /// Findings that an ignore rule covered, each with the rule's reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ignored: BTreeMap<String, String>,
}

pub struct History {
    /// Oldest first.
    runs: Vec<Run>,
    /// The smallest of each id.
    findings: BTreeMap<String, Finding>,
}

impl History {
    pub fn new(mut runs: Vec<Run>, mut findings: Vec<Finding>) -> Self {
        runs.sort_by(|a, b| a.night.ended.cmp(&b.night.ended));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.case.size()));
        History { runs, findings: findings.into_iter().map(|finding| (finding.id.clone(), finding)).collect() }
    }

    /// None for a finding that no campaign has reported.
    pub fn status(&self, id: &str) -> Option<Status> {
        self.runs.iter().rev().find_map(|run| run.statuses.get(id).copied())
    }

    /// The rules of the last campaign that gave a finding a status.
    pub fn rules_for(&self, id: &str) -> Option<&str> {
        self.runs.iter().rev().find(|run| run.statuses.contains_key(id))?.rules.as_deref()
    }

    /// Why the last campaign that met a finding ignored it, if it did.
    pub fn reason_to_ignore(&self, id: &str) -> Option<&str> {
        let last = self.runs.iter().rev().find(|run| run.statuses.contains_key(id) || run.ignored.contains_key(id))?;
        last.ignored.get(id).map(String::as_str)
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Each with its last status. A run that was killed left its findings without one.
    pub fn findings(&self) -> Vec<Finding> {
        let is_folded = |id: &String| {
            self.runs
                .iter()
                .rev()
                .find(|run| run.statuses.contains_key(id) || run.folded.contains(id))
                .is_some_and(|run| run.folded.contains(id))
        };
        let standing = self.findings.values().filter(|finding| !is_folded(&finding.id));
        standing.map(|finding| Finding { status: self.status(&finding.id), ..finding.clone() }).collect()
    }

    /// The ids that people have seen. Two shards may give a new cause two ids, of which one goes.
    pub fn established(&self) -> BTreeSet<String> {
        let statuses = self
            .runs
            .iter()
            .flat_map(|run| run.statuses.iter().filter(|(_, status)| run.shard.is_none() || **status != Status::New));
        statuses.map(|(id, _)| id.clone()).collect()
    }

    pub fn trend(&self) -> Vec<Night> {
        self.runs.iter().map(|run| run.night.clone()).collect()
    }
}
