//! The settings that are both flags and keys of equivfuzz.toml, defined once.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use model::{Action, Channel, ProgramKind, Tolerance};
use serde::Deserialize;

use crate::workflow::{Settings, Tracing};

// The headings in `--help`. help.rs says which commands take each flag.
const BUDGET: &str = "Budget";
const INPUTS: &str = "Finding inputs";
const RUNNING: &str = "Running programs";
const JUDGING: &str = "What counts as a difference";
const RESULTS: &str = "Suite and results";

#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// Stop after this long, such as 30s or 5m [default: 30s, unless --cases is given]
    #[arg(long, help_heading = BUDGET, value_name = "DURATION")]
    pub time: Option<Span>,
    /// Stop after this many cases
    #[arg(long, help_heading = BUDGET, value_name = "N")]
    pub cases: Option<u64>,
    /// With --cases, the same seed gives the same findings [default: random]
    #[arg(long, help_heading = BUDGET, value_name = "N")]
    pub seed: Option<u64>,
    /// Cases to run at once [default: the cores available]
    #[arg(long, help_heading = BUDGET, value_name = "N")]
    pub jobs: Option<usize>,
    /// Do part K of N parts, with K from 0
    #[arg(long, help_heading = BUDGET, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// A folder through which shards with suites of their own pass each other new cases
    #[arg(long, help_heading = BUDGET, value_name = "DIR")]
    pub share: Option<PathBuf>,

    /// Documentation to learn from, file or folder; repeatable [default: the manual page]
    #[arg(long, help_heading = INPUTS, value_name = "PATH")]
    #[serde(deserialize_with = "one_or_many")]
    pub docs: Vec<PathBuf>,
    /// Sample inputs, cases, lists of command lines, or cram or trycmd tests; file or folder; repeatable
    #[arg(long, help_heading = INPUTS, value_name = "PATH")]
    #[serde(deserialize_with = "one_or_many")]
    pub seeds: Vec<PathBuf>,
    /// Corrections to the learned interface, as `learn` prints it; a suite remembers them
    #[arg(long, help_heading = INPUTS, value_name = "FILE")]
    pub interface: Option<PathBuf>,
    /// A shell command that prints cases as JSON lines; it gets a seed as its last argument
    #[arg(long, help_heading = INPUTS, value_name = "COMMAND")]
    pub generator: Option<String>,
    /// Test only around this subcommand, option, feature or finding; repeatable
    #[arg(long, help_heading = INPUTS, value_name = "NAME", allow_hyphen_values = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub focus: Vec<String>,
    /// Leave out this subcommand, option or feature; repeatable
    #[arg(long, help_heading = INPUTS, value_name = "NAME", allow_hyphen_values = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub skip: Vec<String>,
    /// Words and values to try, one a line; repeatable
    #[arg(long, help_heading = INPUTS, value_name = "FILE")]
    #[serde(deserialize_with = "one_or_many")]
    pub dictionary: Vec<PathBuf>,
    /// The rebuild's source in any language, file or folder, to take constants from; repeatable
    #[arg(long, help_heading = INPUTS, value_name = "PATH")]
    #[serde(deserialize_with = "one_or_many")]
    pub source: Vec<PathBuf>,
    /// What guides the search: rebuilt-lines (the rebuild's constants, lines and compared values), behaviour
    /// (only what the programs print and write), blocks (all code of both programs, which reads the original) or
    /// rebuilt-blocks (all code of the rebuild) [default: rebuilt-lines]
    #[arg(long, help_heading = INPUTS, value_name = "KIND", hide_possible_values = true)]
    pub coverage: Option<Tracing>,

    /// argv[0] for the programs; selects the applet of a multi-call binary [default: the original's file name]
    #[arg(long, help_heading = RUNNING)]
    pub name: Option<String>,
    /// Kind of program; a server gets its port in PORT [default: cli]
    #[arg(long, help_heading = RUNNING)]
    pub mode: Option<ProgramKind>,
    /// Time limit for one run [default: from the program's usual time]
    #[arg(long, help_heading = RUNNING, value_name = "DURATION")]
    pub timeout: Option<Span>,
    /// Isolation tier [default: auto]
    #[arg(long, help_heading = RUNNING, value_name = "TIER")]
    pub sandbox: Option<Sandbox>,
    /// Refuse --sandbox seccomp, the one tier that lets programs read your files
    #[arg(long, help_heading = RUNNING)]
    pub confine_reads: bool,
    /// A file or folder that programs may read, besides the system and their own project; repeatable
    #[arg(long, help_heading = RUNNING, value_name = "PATH")]
    #[serde(deserialize_with = "one_or_many")]
    pub allow_read: Vec<PathBuf>,
    /// Start the rebuild anew for every case, and never fork one that is loaded already
    #[arg(long, help_heading = RUNNING)]
    pub no_warm_start: bool,
    /// Command through which the original is reached, such as 'docker exec -i box'
    #[arg(long, help_heading = RUNNING, value_name = "COMMAND")]
    pub original_prefix: Option<String>,
    /// Chromium, for web apps [default: found on PATH]
    #[arg(long, help_heading = RUNNING, value_name = "PROGRAM")]
    pub browser: Option<PathBuf>,

    /// What must be equal, with commas between [default: all]
    #[arg(long, help_heading = JUDGING, value_delimiter = ',', value_name = "CHANNELS")]
    #[serde(deserialize_with = "one_or_many")]
    pub compare: Vec<Channel>,
    /// What may differ: line-order, json, json-field=NAME, numbers=MARGIN, trailing-space, wording or nothing, each perhaps
    /// with ` if PATTERN` on the arguments; repeatable; a suite remembers them
    #[arg(long, help_heading = JUDGING, value_name = "RULE")]
    #[serde(deserialize_with = "one_or_many")]
    pub tolerate: Vec<Tolerance>,
    /// TOML list of accepted findings, which do not make the exit status 1 [default: equivfuzz-accepted.toml, if present]
    #[arg(long, help_heading = JUDGING, value_name = "FILE")]
    pub accepted: Option<PathBuf>,

    /// A suite to start from and add to
    #[arg(long, help_heading = RESULTS, value_name = "DIR")]
    pub suite: Option<PathBuf>,
    /// Where results are kept [default: .equivfuzz]
    #[arg(long, help_heading = RESULTS, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// What goes to stdout [default: text]
    #[arg(long, help_heading = RESULTS)]
    pub format: Option<Format>,
    /// Write a debug log to the results folder
    #[arg(long, help_heading = RESULTS)]
    pub log: bool,

    #[arg(skip)]
    pub original: Option<PathBuf>,
    #[arg(skip)]
    pub rebuilt: Option<PathBuf>,
    #[arg(skip)]
    pub args: Vec<String>,
    #[arg(skip)]
    pub template: Vec<String>,
    /// Where the generator runs.
    #[arg(skip)]
    #[serde(skip)]
    pub generator_folder: PathBuf,
    #[arg(skip)]
    #[serde(deserialize_with = "one_or_many")]
    pub masks: Vec<String>,
    #[arg(skip)]
    pub ignore: Vec<IgnoreRule>,
    #[arg(skip)]
    pub limits: Option<LimitsTable>,
    #[arg(skip)]
    pub sign_in: Vec<Action>,
    #[arg(skip)]
    pub label: Option<String>,
    #[arg(skip)]
    pub pair: Vec<Options>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoreRule {
    pub id: Option<String>,
    pub args: Option<String>,
    pub output: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LimitsTable {
    pub memory_mib: Option<u32>,
    pub output_mib: Option<u8>,
    pub disk_mib: Option<u32>,
    pub processes: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    Auto,
    Namespaces,
    Landlock,
    Seccomp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Markdown,
    Html,
}

/// A duration; a bare number is seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Span(pub Duration);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Shard(pub usize, pub usize);

impl FromStr for Span {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let span = text
            .parse()
            .ok()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .or_else(|| humantime::parse_duration(text).ok());
        span.filter(|span| Settings::allows(*span))
            .map(Span)
            .ok_or(format!("{text:?} is not a duration above zero and up to a year, such as 30s or 5m"))
    }
}

impl TryFrom<toml::Value> for Span {
    type Error = String;
    fn try_from(value: toml::Value) -> Result<Self, String> {
        value.as_str().map_or(value.to_string(), str::to_owned).parse()
    }
}

impl FromStr for Shard {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(number, count)| Some(Shard(number.parse().ok()?, count.parse().ok()?)));
        numbers
            .filter(|Shard(number, count)| number < count)
            .ok_or(format!("{text:?} is not K/N with K from 0 to N-1, such as 0/4"))
    }
}

impl TryFrom<String> for Shard {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Takes a list, or one value. Channels may also be one string with commas, as in the flag.
fn one_or_many<'de, D: serde::Deserializer<'de>, T: serde::de::DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let each =
        |values: Vec<toml::Value>| values.into_iter().map(|value| value.try_into()).collect::<Result<Vec<T>, _>>();
    let read = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(values) => each(values),
        toml::Value::String(text) => {
            each(vec![text.clone().into()]).or_else(|_| each(text.split(',').map(|part| part.trim().into()).collect()))
        }
        other => each(vec![other]),
    };
    read.map_err(|error| serde::de::Error::custom(error.message()))
}
