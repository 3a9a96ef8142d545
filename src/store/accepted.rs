//! The committed list of findings that a team has accepted.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Folder, Table};
use crate::model::Finding;
use crate::model::text::{decode, read_bytes};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    id: String,
    pub reason: String,
    pair: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    #[serde(default)]
    accept: Vec<Accepted>,
}

impl Accepted {
    pub fn new(id: &str, pair: Option<String>, reason: &str) -> Self {
        Accepted { id: id.to_owned(), reason: reason.to_owned(), pair }
    }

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

/// Makes the file, or adds to its end and keeps its comments. Gives the number of entries that were new.
pub fn add_accepted(path: &Path, entries: &[Accepted]) -> Result<usize> {
    let (mut known, mut text) = (Vec::new(), String::new());
    if path.exists() {
        (known, text) = (read_accepted(path)?, decode(&read_bytes(path, u64::MAX)?));
    }
    let before = known.len();
    for entry in entries {
        let is_there =
            |other: &Accepted| other.id_for(entry.pair.as_deref()).is_some_and(|id| id.eq_ignore_ascii_case(&entry.id));
        known.extend((!known.iter().any(is_there)).then(|| entry.clone()));
    }
    let accept = known.split_off(before);
    let added = accept.len();
    if added > 0 {
        text = format!("{}\n\n{}", text.trim_end(), toml::to_string(&List { accept })?).trim_start().to_owned();
        let shown = path.display();
        ensure!(
            text.parse::<toml::Table>().is_ok(),
            "{shown} has `accept = [...]`; write its entries as [[accept]] tables"
        );
        // A link to a shared file stays one.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let (folder, name) = path.parent().zip(path.file_name()).with_context(|| format!("{shown} is not a file"))?;
        Folder::at(folder).replace(name, text.as_bytes(), 0o666)?;
    }
    Ok(added)
}
