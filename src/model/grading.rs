//! The results of `grade` and of `task`.

use serde::Serialize;

use super::{Case, Entry, Report};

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
    /// The cases that count, and whether each passed.
    pub tests: Vec<(Entry, Option<bool>)>,
    pub report: Option<Report>,
}

impl Grade {
    pub fn passed(&self) -> usize {
        self.tests.iter().filter(|(_, passed)| *passed == Some(true)).count()
    }

    pub fn score(&self) -> f64 {
        self.passed() as f64 / self.tests.len() as f64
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
