//! What a command found: the shape of `--format json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Case, Counts, Finding, Judged, Judgement, Lines, Narrowing, NextStep, Refused};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub schema: u32,
    pub verdict: Verdict,
    /// The command that made this report.
    pub command: String,
    /// The programs' `argv[0]`, or the label of a pair in a campaign.
    pub name: String,
    /// The programs' `argv[0]`, where `name` is a label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argv0: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rebuilt: Option<String>,
    /// The first line that each program printed for `--version`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rebuilt_version: Option<String>,
    /// RFC 3339, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<String>,
    /// A digest of the channels, masks and tolerances. Results under other rules are not set beside these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    pub sandbox: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    pub cases: u64,
    #[serde(flatten)]
    pub counts: Counts,
    /// How the user's own cases ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own: Option<Judged>,
    /// Program runs really made.
    pub executions: u64,
    /// Keys, resizes and signals after which both screens were compared.
    #[serde(default, skip_serializing_if = "super::is_zero")]
    pub keys: u64,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow: Option<Slowness>,
    /// What makes the exit status 1, and nothing else.
    pub findings: Vec<Finding>,
    /// Findings that the file of accepted findings lists.
    pub known: Vec<Finding>,
    /// Findings that an ignore rule covers.
    pub ignored: Vec<Finding>,
    /// Earlier findings that no longer show.
    pub fixed: Vec<Finding>,
    /// Cases in which the original hangs, crashes or ends differently from run to run.
    pub unstable: Vec<Example>,
    /// Cases on which a worker died or a program could not be started.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub harness_failures: Vec<Example>,
    /// Why the run does not vouch for the rebuild, even if it has no finding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trouble: Vec<String>,
    pub coverage: Coverage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Narrowing>,
    /// What would help the search most, the best first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub next_steps: Vec<NextStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<SuiteScore>,
    /// What `record` learned about the original.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub behaviours: Vec<Example>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub curve: Vec<Discovery>,
    /// The campaigns on this suite, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trend: Vec<Night>,
    /// Each pair of a campaign. Their findings are in the lists above.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<Report>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Different,
    /// None was found, which proves nothing.
    #[default]
    NoDifference,
    Recorded,
    /// Nothing differs, but part of what was asked for could not be tested.
    Trouble,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub id: String,
    pub title: String,
    pub case: Case,
    /// The beginning of what the original printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Coverage {
    /// The share of the original's distinct behaviours that the rebuild matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equivalence: Option<f64>,
    pub behaviours: u64,
    pub features: Vec<FeatureScore>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<Acceptance>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refused>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<Sample>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depths: Vec<Depth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflows: Option<Tally>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocks: Option<BlockCoverage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// Documented subcommands, options and terms that the rebuild's code does not name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Feature")]
pub struct FeatureScore {
    pub name: String,
    pub kind: FeatureKind,
    pub status: FeatureStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FeatureKind {
    Subcommand,
    Option,
    Value,
    Variable,
    Setting,
    Terminal,
    Route,
    Action,
    Operation,
    Function,
    Operator,
    Keyword,
    Directive,
    Operand,
    Example,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FeatureStatus {
    Agrees,
    Differs,
    /// Shown on the original, and not judged on a rebuild.
    Reached,
    NotReached,
    /// Outside the scope that the user gave.
    LeftOut,
}

/// How often the original did its job, and neither refused the case nor printed its help.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Acceptance {
    pub cases: u64,
    pub worked: u64,
    /// An example of its commonest error, and how often that came.
    pub complaint: String,
    pub complaints: u64,
}

/// The cases in which the rebuild took far longer than the original, and the median times of those.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Slowness {
    pub cases: u64,
    /// All cases that both sides ran to an end.
    pub of: u64,
    pub original_seconds: f64,
    pub rebuilt_seconds: f64,
}

/// Cases drawn without feedback, apart from the search.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub cases: u64,
    pub differing: u64,
    /// With 95% confidence, at most this share of such cases differs.
    pub bound: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
    /// An earlier step differs, so the last one could not be judged.
    pub blocked: u64,
}

/// The behaviours that take this many steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Depth {
    pub depth: usize,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BlockCoverage {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Blocks>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebuilt: Option<Blocks>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Blocks {
    pub reached: usize,
    pub total: usize,
    /// The largest first, where there are symbols.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreached_functions: Vec<String>,
    /// The program has no debug information, and building it with this would give its lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build_for_lines: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SuiteScore {
    pub path: String,
    pub cases: u64,
    /// By this command.
    pub added: u64,
    /// Of the stored cases that were replayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Tally>,
    pub not_run: u64,
    /// Cases whose stored outcome the original no longer gives.
    pub stale: u64,
    /// Cases against the last `check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub fixed: u64,
    pub newly_failing: u64,
    pub still_failing: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Discovery {
    pub seconds: f64,
    pub cases: u64,
    pub behaviours: u64,
    pub findings: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Night {
    /// RFC 3339, in UTC.
    pub ended: String,
    pub equivalence: Option<f64>,
    pub findings: u64,
    /// A digest of all settings that decide what agrees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<String>,
}

impl Report {
    pub const SCHEMA: u32 = 1;

    pub fn is_different(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Whether all that was asked for was judged, or is known to agree.
    pub fn is_complete(&self) -> bool {
        // A pair in the results of release 0.1 may have its trouble only in its verdict.
        self.trouble.is_empty() && self.pairs.iter().all(|pair| pair.verdict != Verdict::Trouble)
    }

    /// Sorts the findings and decides the verdict, which nothing else sets.
    pub fn conclude(&mut self) {
        Finding::sort(&mut self.findings);
        self.verdict = match (self.command.as_str(), self.is_different(), self.is_complete()) {
            // Findings do not fail a merge, so they must not hide an absent shard.
            ("merge", _, false) | (_, false, false) => Verdict::Trouble,
            (_, true, _) => Verdict::Different,
            ("record", false, true) => Verdict::Recorded,
            (_, false, true) => Verdict::NoDifference,
        };
    }

    /// The report of a command, or of a pair, that has no result.
    pub fn of_trouble(command: &str, name: String, trouble: String) -> Self {
        let (schema, command, trouble) = (Report::SCHEMA, command.to_owned(), vec![trouble]);
        let mut report = Report { schema, command, name, trouble, ..Report::default() };
        report.conclude();
        report
    }

    /// The name under which the programs of a finding ran.
    pub fn argv0_for(&self, finding: &Finding) -> &str {
        let own = self.pairs.iter().find(|pair| Some(&pair.name) == finding.pair.as_ref()).unwrap_or(self);
        own.argv0.as_ref().unwrap_or(&own.name)
    }

    /// To the hundredth, as reports give times.
    pub fn seconds_in(duration: std::time::Duration) -> f64 {
        (duration.as_secs_f64() * 100.0).round() / 100.0
    }

    pub fn every_finding(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.known).chain(&self.ignored).chain(&self.fixed)
    }
}

impl Verdict {
    pub fn exit_status(self) -> u8 {
        match self {
            Verdict::NoDifference | Verdict::Recorded => 0,
            Verdict::Different => 1,
            Verdict::Trouble => 2,
        }
    }
}

impl Tally {
    pub fn count(&mut self, judgement: Judgement) {
        match judgement {
            Judgement::Unjudged(_) => {}
            Judgement::Agreed | Judgement::Ignored => self.passed += 1,
            Judgement::Blocked => self.blocked += 1,
            Judgement::Differed => self.failed += 1,
        }
    }

    pub fn total(&self) -> u64 {
        self.passed + self.failed + self.blocked
    }
}
