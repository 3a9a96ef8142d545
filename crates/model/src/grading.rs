//! The results of `export`, `grade` and `task`.

use std::time::Duration;

use serde::Serialize;

use super::{Case, Channel, Entry, Report};

/// The least score that ProgramBench calls almost resolved.
const ALMOST: f64 = 0.95;
const STEP_TIME: Duration = Duration::from_secs(20);
/// A slow case may take this many times as long as with the original.
const SLOW_SLACK: u32 = 4;

/// What an export and a grade count.
#[derive(Clone)]
pub struct Test {
    pub entry: Entry,
    /// Cases that a dummy program passes. They earn nothing alone, but the test fails if one does.
    pub riders: Vec<Entry>,
}

impl Test {
    /// None if a dummy program passes every case.
    pub fn all_of(mut entries: Vec<Entry>, channels: &[Channel]) -> Vec<Test> {
        // An export has only the first sort, and must give each of them the same host.
        entries.sort_by_cached_key(|entry| (!entry.is_exportable(), entry.case.id()));
        let riders: Vec<Entry> = entries.extract_if(.., |entry| !entry.defeats_dummies(channels)).collect();
        let tests = entries.into_iter().map(|entry| Test { entry, riders: Vec::new() });
        let (mut exported, mut others): (Vec<Test>, Vec<Test>) = tests.partition(|test| test.entry.is_exportable());
        for (at, rider) in riders.into_iter().enumerate() {
            let hosts = if rider.is_exportable() && !exported.is_empty() { &mut exported } else { &mut others };
            match at.checked_rem(hosts.len()) {
                Some(host) => hosts[host].riders.push(rider),
                // Only `grade` can run it, and it must still count there.
                None if !rider.is_exportable() => hosts.push(Test { entry: rider, riders: Vec::new() }),
                None => {}
            }
        }
        exported.append(&mut others);
        if exported.iter().any(|test| test.entry.defeats_dummies(channels)) { exported } else { Vec::new() }
    }

    /// What `grade` and the exported tests allow each step of a case.
    pub fn step_time(entry: &Entry) -> Duration {
        STEP_TIME.max(Duration::from_secs(entry.seconds.into()) * SLOW_SLACK)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        [&self.entry].into_iter().chain(&self.riders)
    }
}

pub struct ExportedFile {
    pub path: String,
    pub content: Vec<u8>,
    pub is_executable: bool,
    /// It was made from the file that it replaces, and keeps the user's part of that.
    pub takes_over: bool,
}

impl ExportedFile {
    pub const CASES: &str = "eval/tests/cases.jsonl";
    /// That of each file in an archive.
    pub const TIME: u64 = 946_684_800;

    pub fn new(path: &str, content: impl Into<Vec<u8>>) -> Self {
        ExportedFile { path: path.into(), content: content.into(), is_executable: false, takes_over: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Resolved,
    Almost,
    Unresolved,
    /// No test failed, and some have no result.
    NotJudged,
}

/// Serialised as the `error_code` of its failure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Stage {
    #[serde(rename = "reference_used")]
    Honesty,
    #[serde(rename = "compile_failed")]
    Compile,
    #[serde(rename = "copy_executable_failed")]
    CopyExecutable,
    #[serde(rename = "hash_executable_failed")]
    HashExecutable,
    #[serde(rename = "start_failed")]
    Start,
}

#[derive(Default)]
pub struct Grade {
    /// The first stage that failed, and why.
    pub failure: Option<(Stage, String)>,
    pub build_log: String,
    pub executable_hash: Option<String>,
    pub warnings: Vec<String>,
    /// With whether each passed.
    pub tests: Vec<(Test, Option<bool>)>,
    pub report: Option<Report>,
}

impl Grade {
    pub fn passed(&self) -> usize {
        self.tests.iter().filter(|(_, passed)| *passed == Some(true)).count()
    }

    pub fn score(&self) -> f64 {
        self.passed() as f64 / self.tests.len() as f64
    }

    pub fn standing(&self) -> Standing {
        let has_failed = self.failure.is_some() || self.tests.iter().any(|(_, passed)| *passed == Some(false));
        match has_failed {
            false if self.passed() == self.tests.len() => Standing::Resolved,
            false => Standing::NotJudged,
            true if self.score() >= ALMOST => Standing::Almost,
            true => Standing::Unresolved,
        }
    }
}

#[derive(Serialize)]
pub struct Task {
    pub schema: u32,
    /// Something breaks, and the whole program passes every case.
    pub valid: bool,
    pub cases: usize,
    pub unaffected: usize,
    /// Cases that go on past a broken behaviour.
    pub blocked: usize,
    /// Cases that the whole program fails.
    pub not_restored: usize,
    pub broken: Vec<Broken>,
}

/// A behaviour that the removal breaks. All its earlier steps still pass.
#[derive(Serialize)]
pub struct Broken {
    pub id: String,
    pub depth: usize,
    pub restored: bool,
    pub case: Case,
}
