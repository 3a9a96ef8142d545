//! The committed list of findings that a team has accepted.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Table;
use crate::model::Finding;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    id: String,
    pub reason: String,
    pair: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    #[serde(default)]
    accept: Vec<Accepted>,
}

impl Accepted {
    pub fn id_for(&self, pair: Option<&str>) -> Option<&str> {
        (self.pair.is_none() || self.pair.as_deref() == pair).then(|| self.id.trim())
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        self.id_for(finding.pair.as_deref()).is_some_and(|id| id.eq_ignore_ascii_case(&finding.id))
    }
}

pub fn read_accepted(path: &Path) -> Result<Vec<Accepted>> {
    let List { accept } = Table::read(path)?.parse()?;
    for accepted in &accept {
        ensure!(
            !accepted.reason.trim().is_empty(),
            "{}: finding {} is accepted without a reason",
            path.display(),
            accepted.id
        );
    }
    Ok(accept)
}
