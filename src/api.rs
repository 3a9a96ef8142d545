//! The library's public items. They wrap the inner types, which are free to change.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use engine::report;

use crate::workflow;
use crate::workflow::Settings;

/// The settings of one `compare`. It reads no settings file and stores nothing.
#[derive(Clone)]
#[must_use]
pub struct Comparison(Settings);

/// What a comparison found. It prints as the text report.
#[derive(Debug)]
pub struct Report(model::Report);

/// A confirmed, shrunk difference.
#[derive(Clone, Copy, Debug)]
pub struct Finding<'a>(&'a model::Finding);

/// Why there is no verdict.
#[derive(Debug)]
pub struct Error(String);

impl Comparison {
    /// Each program is a path, or a bare name in the current folder or on `PATH`.
    pub fn new(original: impl Into<PathBuf>, rebuilt: impl Into<PathBuf>) -> Self {
        Comparison(Settings { original: Some(original.into()), rebuilt: Some(rebuilt.into()), ..Settings::default() })
    }

    /// `argv[0]` for both sides. The default is the original's file name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Comparison(Settings { name: Some(name.into()), ..self.0 })
    }

    /// The wall budget. The default is 30 s.
    pub fn time(self, time: Duration) -> Self {
        Comparison(Settings { time: Some(time), ..self.0 })
    }

    /// A budget in cases, in place of time.
    pub fn cases(self, cases: u64) -> Self {
        Comparison(Settings { cases: Some(cases), ..self.0 })
    }

    /// With [`cases`](Self::cases) and deterministic programs, a seed gives the same findings every time.
    pub fn seed(self, seed: u64) -> Self {
        Comparison(Settings { seed, ..self.0 })
    }

    /// Adds a file or folder of documentation to learn from.
    pub fn docs(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.docs.push(path.into());
        self
    }

    /// Adds a file or folder that the programs may read, besides the system and their own projects.
    pub fn allow_read(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.readable.push(path.into());
        self
    }

    /// Fails if a setting is out of range, a program cannot start, or no sandbox works here. A run with no finding
    /// also fails if it left something unjudged, as `compare` then exits 2.
    pub fn run(&self) -> Result<Report, Error> {
        let compared = self.0.validate().and_then(|()| workflow::compare(&self.0));
        let report = compared.map_err(|error| Error(format!("{error:#}")))?;
        if report.verdict == model::Verdict::Trouble {
            Err(Error(report.trouble.join("; ")))
        } else {
            Ok(Report(report))
        }
    }
}

impl Report {
    /// Whether there is any finding. False is no proof of equivalence.
    pub fn is_different(&self) -> bool {
        self.0.is_different()
    }

    /// The gravest first.
    pub fn findings(&self) -> impl Iterator<Item = Finding<'_>> {
        self.0.findings.iter().map(Finding)
    }

    /// The share of the original's distinct behaviours that the rebuild matches.
    pub fn equivalence(&self) -> Option<f64> {
        self.0.coverage.equivalence
    }

    /// Everything, as `--format json` has it.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.0).unwrap_or_default()
    }
}

impl<'a> Finding<'a> {
    /// The same for the same cause, from run to run.
    pub fn id(self) -> &'a str {
        &self.0.id
    }

    /// One line that says what differs.
    pub fn title(self) -> &'a str {
        &self.0.title
    }

    /// A shell command that shows the difference.
    pub fn reproduce(self) -> &'a str {
        &self.0.reproduce
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        anstream::adapter::strip_str(&report::text(&self.0, "")).fmt(f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
