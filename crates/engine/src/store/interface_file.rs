//! Reads an interface file, with the fixtures that it names.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use model::{Case, FileEntry, Fixture, Mistake, Overlay, Step};
use serde::{Deserialize, Serialize};

use super::Table;
use super::copies::copy_of;

/// Every case carries them, and a suite stores no large case.
const MAX_FIXTURE_BYTES: usize = 512 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InterfaceFile {
    pub overlay: Overlay,
    pub fixtures: Vec<FileEntry>,
    /// On the files that were left out of them.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// None for one that a suite remembers.
    #[serde(skip)]
    source: Option<Arc<Table>>,
}

impl InterfaceFile {
    pub fn read(path: &Path) -> Result<Self> {
        let table = Table::read(path)?;
        let mut file = InterfaceFile { overlay: table.parse()?, source: Some(Arc::new(table)), ..Self::default() };
        let mut case = Case::single(Step::default());
        for (name, fixture) in &file.overlay.files {
            let added = add(&mut case, name, fixture, path.parent().unwrap_or(Path::new("")), &mut file.notes);
            added.map_err(|error| file.complaint(&Mistake::at(&["files", name], format!("{error:#}"))))?;
        }
        file.fixtures = case.files;
        Ok(file)
    }

    pub fn complaint(&self, mistake: &Mistake) -> anyhow::Error {
        match &self.source {
            Some(table) => table.complaint_about(mistake),
            None => anyhow!(
                "the interface file that the suite remembers no longer fits, at {}: {}; give a new one with --interface",
                mistake.at.join("."),
                mistake.message
            ),
        }
    }
}

fn add(case: &mut Case, name: &str, fixture: &Fixture, folder: &Path, notes: &mut Vec<String>) -> Result<()> {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    match fixture {
        Fixture::Text(text) => case.files.push(FileEntry::file(name, text.as_str())),
        Fixture::Copy { from } => {
            let files = copy_of(&folder.join(from), Path::new(name), notes)?;
            ensure!(!files.is_empty(), "{from} is a program, and programs are not copied");
            case.files.extend(files);
        }
    }
    ensure!(case.size() <= MAX_FIXTURE_BYTES, "the files are over {} KiB in all", MAX_FIXTURE_BYTES >> 10);
    case.validate()
}
