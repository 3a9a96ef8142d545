//! The last results, kept for `show`, `report` and the next `check`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::folder::{Folder, to_json};
use crate::model::{Report, content_id};

const REPORT: &str = "report.json";

pub struct Results(Folder);

impl Results {
    pub fn at(path: &Path) -> Self {
        Results(Folder::at(path))
    }

    /// Finds out before a long run that its results could not be kept.
    pub fn prepare(&self) -> Result<()> {
        let path = &self.0.path;
        let probe = std::fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path));
        probe
            .map(drop)
            .with_context(|| format!("cannot keep results in {}; choose another folder with --out", path.display()))
    }

    pub fn save(&self, report: &Report) -> Result<()> {
        self.0.write(REPORT, &to_json(report)?)
    }

    pub fn report(&self) -> Result<Report> {
        let shown = self.0.path.display();
        let stored: serde_json::Value = self.0.read(REPORT)?.with_context(|| {
            format!("there are no results in {shown}; run `compare` or `check` first, or give --out")
        })?;
        let schema = stored["schema"].as_u64().with_context(|| format!("{shown}/{REPORT} has no schema version"))?;
        ensure!(
            schema <= u64::from(Report::SCHEMA),
            "{shown}/{REPORT} has schema version {schema}, and this equivfuzz reads up to {}; upgrade equivfuzz",
            Report::SCHEMA
        );
        let report: Report = serde_json::from_value(stored).with_context(|| format!("{shown}/{REPORT} is damaged"))?;
        let cases = report
            .every_finding()
            .map(|finding| &finding.case)
            .chain(report.unstable.iter().chain(&report.behaviours).map(|example| &example.case));
        cases
            .into_iter()
            .try_for_each(|case| case.validate())
            .with_context(|| format!("{shown}/{REPORT} is damaged"))?;
        Ok(report)
    }

    /// The cases of a suite that failed when they last ran, each with its finding.
    pub fn failures(&self, suite: &Path) -> Option<BTreeMap<String, String>> {
        self.0.read(&failures_file(suite)).ok()?
    }

    pub fn save_failures(&self, suite: &Path, failures: &BTreeMap<String, String>) -> Result<()> {
        self.0.write(failures_file(suite), &to_json(failures)?)
    }
}

fn failures_file(suite: &Path) -> String {
    format!("failures/{}.json", content_id(suite.canonicalize().unwrap_or_default().as_os_str().as_encoded_bytes(), 12))
}
