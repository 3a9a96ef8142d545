//! The last results, kept for `show`, `report` and the next `check`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use model::text::{read_bytes, timestamp};
use model::{Report, content_id};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, to_json};
use super::ownership::{claim, is_ours};

const REPORT: &str = "report.json";
const OLDER_REPORT: &str = "older-report.json";
const UNFINISHED: &str = "unfinished.json";
const MAX_CACHE_BYTES: u64 = 1 << 30;

pub struct Results(Folder);

/// What is kept about a suite only to save time. It can be made again, so its form may change with any build.
#[derive(Clone, Copy)]
pub enum Cache {
    Index,
    /// What the calls of a `check` that is not through yet have found.
    Unfinished,
    /// The same for the last one that judged the whole suite.
    FullCheck,
}

impl Cache {
    fn file(self, suite: &Path) -> String {
        let part = match self {
            Cache::Index => "index",
            Cache::Unfinished => "unfinished",
            Cache::FullCheck => "full",
        };
        format!("cache/{part}-1-{}", name_of(suite))
    }
}

/// A command that began and has left no report, so that the stored one is older than it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unfinished {
    pub command: String,
    pub began: String,
    /// None while it runs, and after a kill.
    pub failure: Option<String>,
}

impl Unfinished {
    pub fn now(command: &str) -> Self {
        Unfinished { command: command.to_owned(), began: timestamp(), failure: None }
    }
}

impl std::fmt::Display for Unfinished {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (command, began) = (&self.command, self.began.split('.').next().unwrap_or_default());
        write!(f, "the last `{command}`, begun at {began}Z, ")?;
        match &self.failure {
            Some(failure) => write!(f, "failed: {failure}"),
            None => write!(f, "has not finished: it was killed, or is still under way"),
        }
    }
}

impl Results {
    pub fn at(path: &Path) -> Self {
        Results(Folder::at(path))
    }

    /// Whether equivfuzz keeps results in this folder.
    pub fn exist(path: &Path) -> bool {
        [REPORT, UNFINISHED].map(|name| path.join(name)).iter().any(|file| file.is_file() && is_ours(file))
    }

    /// Marks the stored report as older than `run`. It also finds out before a long run that results could not be kept.
    pub fn mark(&self, run: &Unfinished) -> Result<()> {
        claim(&self.0.path, &[REPORT, UNFINISHED])?;
        self.0.write(UNFINISHED, &to_json(run)?).inspect_err(|_| self.mark_without_room()).with_context(|| {
            format!("cannot keep results in {}; choose another folder with --out", self.0.path.display())
        })
    }

    /// An empty mark takes no block. Where even that fails, the stored report is moved out of the way.
    fn mark_without_room(&self) {
        let [mark, report, older] = [UNFINISHED, REPORT, OLDER_REPORT].map(|name| self.0.path.join(name));
        if self.report().is_ok() && File::create_new(&mark).is_err() && !mark.exists() && is_ours(&older) {
            _ = std::fs::rename(report, older);
        }
    }

    /// Stores the report of `run`. The mark of a command that began later stays.
    pub fn save(&self, run: &Unfinished, report: &Report) -> Result<()> {
        self.0.write(REPORT, &to_json(report)?)?;
        if !self.unfinished().is_ok_and(|marked| marked.is_some_and(|marked| marked.began > run.began)) {
            self.0.remove(UNFINISHED)?;
        }
        Ok(())
    }

    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        match self.0.path.join(UNFINISHED).metadata() {
            Ok(mark) if mark.is_file() && mark.len() == 0 => Ok(Some(Unfinished {
                command: "run".into(),
                began: humantime::format_rfc3339_millis(mark.modified()?).to_string(),
                failure: Some("there was no room for its results".into()),
            })),
            _ => self.0.read(UNFINISHED),
        }
    }

    /// Says how to reach the report that a mark hides, or why there is none.
    pub fn way_to_older(&self) -> String {
        let [report, mark] = [REPORT, UNFINISHED].map(|name| self.0.path.join(name).display().to_string());
        match self.report() {
            Ok(_) => format!("the results from before it are kept in {report}; to render those, remove {mark}"),
            Err(error) => format!("{error:#}"),
        }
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
            .flat_map(|finding| {
                let others = finding.variants.iter().map(|variant| &variant.case);
                others.chain(finding.boundary.iter().map(|near| &near.case)).chain([&finding.case])
            })
            .chain(report.unstable.iter().chain(&report.behaviours).map(|example| &example.case));
        cases
            .into_iter()
            .try_for_each(|case| case.validate())
            .with_context(|| format!("{shown}/{REPORT} is damaged"))?;
        Ok(report)
    }

    /// Nothing if it is missing or damaged.
    pub fn cached<T: DeserializeOwned>(&self, cache: Cache, suite: &Path) -> Option<T> {
        rmp_serde::from_slice(&read_bytes(&self.0.path.join(cache.file(suite)), MAX_CACHE_BYTES).ok()?).ok()
    }

    pub fn cache(&self, cache: Cache, suite: &Path, value: &impl Serialize) {
        // By name, since an outcome leaves out its empty fields.
        _ = rmp_serde::to_vec_named(value).map(|bytes| self.0.write(cache.file(suite), &bytes));
    }

    /// The cases of a suite that failed when they last ran, each with its finding.
    pub fn failures(&self, suite: &Path) -> Option<BTreeMap<String, String>> {
        self.0.read(&file_for("failures", suite)).ok()?
    }

    /// The cases of a suite that passed when they last ran.
    pub fn passes(&self, suite: &Path) -> BTreeSet<String> {
        self.0.read(&file_for("passes", suite)).ok().flatten().unwrap_or_default()
    }

    /// Stores the digest of the rules by which the passes and failures are judged now, and gives the one before.
    pub fn note_rules(&self, suite: &Path, rules: &str) -> Result<Option<String>> {
        let before = self.0.read(&file_for("rules", suite)).ok().flatten();
        self.0.write(file_for("rules", suite), &to_json(&rules)?)?;
        Ok(before)
    }

    pub fn save_passes(&self, suite: &Path, passes: &BTreeSet<String>) -> Result<()> {
        self.0.write(file_for("passes", suite), &to_json(passes)?)
    }

    pub fn save_failures(&self, suite: &Path, failures: &BTreeMap<String, String>) -> Result<()> {
        self.0.write(file_for("failures", suite), &to_json(failures)?)
    }
}

fn name_of(suite: &Path) -> String {
    content_id(suite.canonicalize().unwrap_or_default().as_os_str().as_encoded_bytes(), 12)
}

fn file_for(part: &str, suite: &Path) -> String {
    format!("{part}/{}.json", name_of(suite))
}
