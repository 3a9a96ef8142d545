//! Which stored cases agreed when they last ran, so that a run can tell what broke from what was only found late.

use std::collections::BTreeSet;

use anyhow::Result;
use model::text::timestamp;
use serde::{Deserialize, Serialize};

use super::Suite;

pub(super) const PART: &str = "agreements";

/// The ids of the cases whose verdict one run changed.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Changes {
    /// RFC 3339, in UTC.
    ended: String,
    /// The digest of the rules by which they were judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rules: Option<String>,
    agree: BTreeSet<String>,
    differ: BTreeSet<String>,
}

impl Suite {
    /// What agreed under other `rules` does not count.
    pub fn agreeing(&self, rules: &str) -> Result<BTreeSet<String>> {
        let mut all: Vec<Changes> = self.folder.read_all(PART)?;
        all.retain(|changes| changes.rules.as_ref().is_none_or(|own| own == rules));
        all.sort_by(|one, other| one.ended.cmp(&other.ended));
        let mut agreeing = BTreeSet::new();
        for Changes { agree, differ, .. } in all {
            differ.iter().for_each(|id| _ = agreeing.remove(id));
            agreeing.extend(agree);
        }
        Ok(agreeing)
    }

    /// Takes the cases that agree and did not before, and the other way round.
    pub fn add_agreements(&self, rules: String, agree: BTreeSet<String>, differ: BTreeSet<String>) -> Result<()> {
        if !agree.is_empty() || !differ.is_empty() {
            self.folder.add(PART, &Changes { ended: timestamp(), rules: Some(rules), agree, differ })?;
        }
        Ok(())
    }
}
