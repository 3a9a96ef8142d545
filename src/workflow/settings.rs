//! Validated settings, whether they came from flags, from a file or from Rust code.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, ensure};
use engine::fuzz::Progress;
use engine::oracle::{Aim, Rules};
use engine::store::{Accepted, Steering};
use engine::triage::{Waived, Waivers};
use model::{Action, Bytes, Case, Finding, ProgramKind, Report};
use sandbox::{Limits, Tier};

use super::GeneratorCommand;

const MAX_JOBS: usize = 1024;

/// Which programs may be read and traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tracing {
    /// The rebuild is read, and its lines guide the search
    #[default]
    RebuiltLines,
    /// Neither: only what they print and write guides the search
    #[serde(alias = "behavior")]
    #[value(alias = "behavior")]
    Behaviour,
    /// Both
    Blocks,
    /// The rebuild alone
    RebuiltBlocks,
}

/// Is given the name of the pair too.
pub type OnProgress = Arc<dyn Fn(&str, Progress) + Send + Sync>;

#[derive(Clone)]
pub struct Settings {
    pub original: Option<PathBuf>,
    pub rebuilt: Option<PathBuf>,
    pub original_prefix: Option<String>,
    pub name: Option<String>,
    /// The name of this pair in a campaign over several.
    pub label: Option<String>,
    pub mode: Option<ProgramKind>,
    /// How a server is started.
    pub args: Vec<Bytes>,
    pub time: Option<Duration>,
    /// Of the campaign in which this is one turn.
    pub whole_time: Option<Duration>,
    pub cases: Option<u64>,
    pub seed: u64,
    pub jobs: usize,
    pub shard: Option<(usize, usize)>,
    /// Where shards with suites of their own exchange cases.
    pub share: Option<PathBuf>,
    pub docs: Vec<PathBuf>,
    pub seeds: Vec<PathBuf>,
    /// Seeds that `capture` has made.
    pub captured: Vec<Case>,
    pub dictionaries: Vec<PathBuf>,
    /// The rebuild's source, to take constants from.
    pub sources: Vec<PathBuf>,
    pub steering: Steering,
    pub aim: Aim,
    pub generator: Option<GeneratorCommand>,
    /// The command line, for a report to recommend again.
    pub invocation: Vec<Bytes>,
    pub rules: Rules,
    pub accepted: Vec<Accepted>,
    pub tier: Option<Tier>,
    /// What programs may read besides what they are known to need.
    pub readable: Vec<PathBuf>,
    /// Refuses the one tier that cannot confine reads.
    pub must_confine: bool,
    pub limits: Limits,
    /// For each step, in place of what a first run suggests.
    pub timeout: Option<Duration>,
    pub tracing: Tracing,
    pub warm_start: bool,
    pub browser: Option<PathBuf>,
    pub sign_in: Vec<Action>,
    pub suite: Option<PathBuf>,
    pub out: PathBuf,
    /// Whether to write a debug log under `out`.
    pub log: bool,
    pub interrupt: Arc<AtomicBool>,
    pub on_progress: OnProgress,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            original: None,
            rebuilt: None,
            original_prefix: None,
            name: None,
            label: None,
            mode: None,
            args: Vec::new(),
            time: None,
            whole_time: None,
            cases: None,
            seed: fastrand::u64(..1_000_000),
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            shard: None,
            share: None,
            docs: Vec::new(),
            seeds: Vec::new(),
            captured: Vec::new(),
            dictionaries: Vec::new(),
            sources: Vec::new(),
            steering: Steering::default(),
            aim: Aim::default(),
            generator: None,
            invocation: Vec::new(),
            rules: Rules::default(),
            accepted: Vec::new(),
            tier: None,
            readable: Vec::new(),
            must_confine: false,
            limits: Limits::default(),
            timeout: None,
            tracing: Tracing::default(),
            warm_start: true,
            browser: None,
            sign_in: Vec::new(),
            suite: None,
            out: ".equivfuzz".into(),
            log: false,
            interrupt: Arc::default(),
            on_progress: Arc::new(|_, _| {}),
        }
    }
}

impl Settings {
    /// Whether a budget or a time limit can be kept. A longer one would overflow a deadline.
    pub fn allows(span: Duration) -> bool {
        !span.is_zero() && span <= Duration::from_secs(365 * 86_400)
    }

    /// The command line and the Rust API both call this before they run anything.
    pub fn validate(&self) -> Result<()> {
        ensure!((1..=MAX_JOBS).contains(&self.jobs), "--jobs must be from 1 to {MAX_JOBS}");
        ensure!(self.cases != Some(0), "--cases must be at least 1");
        for (flag, span) in [("--time", self.time), ("--timeout", self.timeout)] {
            ensure!(span.is_none_or(Self::allows), "{flag} must be above zero and up to a year");
        }
        ensure!(
            self.name.as_ref().is_none_or(|name| !name.is_empty() && !name.contains('\0')),
            "--name must not be empty or hold a NUL byte"
        );
        ensure!(
            !self.must_confine || self.tier != Some(Tier::Seccomp),
            "--confine-reads needs the namespaces or the landlock sandbox"
        );
        let Limits { memory, output, disk, processes } = self.limits;
        ensure!(memory > 0 && output > 0 && disk > 0 && processes > 0, "every limit must be above zero");
        Ok(())
    }

    /// With `usual` as the budget, unless one was given.
    pub fn or_for(&self, usual: Duration) -> Settings {
        Settings { time: self.time.or(self.cases.is_none().then_some(usual)), ..self.clone() }
    }

    pub fn suite(&self) -> Result<&PathBuf> {
        self.suite.as_ref().ok_or_else(|| anyhow::anyhow!("this command needs a suite: give --suite DIR"))
    }

    /// `earlier` findings say which bugs the accepted and ignored ids stand for, where the file does not.
    pub fn waivers(&self, earlier: &[Finding]) -> Waivers {
        let ids = self.accepted.iter().filter_map(|accepted| accepted.id_for(self.label.as_deref()));
        let mut waivers =
            Waivers::new(ids.map(str::to_owned)).ignoring(self.rules.ignores.iter().filter_map(|rule| rule.id.clone()));
        for accepted in &self.accepted {
            if let Some((_, cause)) = accepted.id_for(self.label.as_deref()).zip(accepted.cause.as_ref()) {
                waivers.pin_refusal(cause, &accepted.needs);
            }
            if let Some((id, lines)) = accepted.id_for(self.label.as_deref()).zip(accepted.lines.as_ref()) {
                let Accepted { needs, rebuilt, words, .. } = accepted.clone();
                waivers.pin_lines(id, &Waived { needs, lines: lines.clone(), rebuilt, words });
            }
        }
        earlier.iter().for_each(|finding| waivers.pin(finding, self.rules.reason_to_ignore(finding).is_some()));
        waivers
    }

    /// Whether the finding is neither ignored nor accepted.
    pub fn fails_by(&self, finding: &Finding, program: &str) -> bool {
        let own = Finding { pair: finding.pair.clone().or(self.label.clone()), ..finding.clone() };
        self.rules.reason_to_ignore(finding).is_none()
            && !self.accepted.iter().any(|accepted| accepted.covers(&own, program))
    }

    /// Moves the accepted findings to their own list, and sets the verdict by the rest.
    pub fn conclude(&self, report: &mut Report) {
        for finding in report.findings.iter_mut().chain(&mut report.fixed).chain(&mut report.ignored) {
            finding.pair = finding.pair.take().or(self.label.clone());
        }
        let program = report.argv0.as_ref().unwrap_or(&report.name);
        for finding in &mut report.findings {
            finding.reason = self
                .accepted
                .iter()
                .find(|accepted| accepted.covers(finding, program))
                .map(|accepted| accepted.reason.clone());
        }
        report.known.extend(report.findings.extract_if(.., |finding| finding.reason.is_some()));
        report.conclude();
    }
}
