//! The command line. Help, completions and the manual page all come from this definition, through help.rs.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use super::options::Options;

const ORIGINAL: &str = "The program to match: a path, or a name in this folder or on PATH";
const REBUILT: &str = "The rebuild or port: a path, or a name in this folder or on PATH";
const FIXED_ARGS: &str = "Fixed arguments, with @@ for a generated file; without @@ the input goes to stdin. \
    With --mode service or web, the arguments that start the server; $PORT is filled in";

pub struct Arguments {
    pub command: Command,
    pub options: Options,
    pub config: Option<PathBuf>,
}

// help.rs gives each command those of these that apply to it.
#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    pub options: Options,
    /// Settings as TOML, with the flags' names as keys; flags win [default: equivfuzz.toml, if present]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

fn example(arguments: &str) -> String {
    format!("Example:\n  equivfuzz {arguments}")
}

/// Finds minimal differences between a program and its rebuild
#[derive(Parser)]
#[command(version, args_override_self = true, max_term_width = 110)]
#[command(after_help = "Examples:\n  \
    equivfuzz compare sort ./my-sort         look for differences\n  \
    equivfuzz record sort --suite suite      keep what the original does, and then\n  \
    equivfuzz check ./my-sort --suite suite  test each new build against it\n\n\
    `equivfuzz COMMAND --help` lists the settings of a command.\n\
    Exit status: 0 no difference found, 1 differences, 2 trouble.")]
pub enum Command {
    /// Generate cases, run both programs, and report differences and coverage
    #[command(after_help = example("compare sort busybox --name sort --time 10s"))]
    Compare {
        #[arg(help = ORIGINAL)]
        original: PathBuf,
        #[arg(help = REBUILT)]
        rebuilt: PathBuf,
        #[arg(last = true, help = FIXED_ARGS)]
        args: Vec<OsString>,
    },
    /// Mine a suite of verified cases from the original alone; run again, it extends the suite
    #[command(after_help = example("record sort --suite suite --time 2m"))]
    Record {
        #[arg(help = ORIGINAL)]
        original: PathBuf,
        #[arg(last = true, help = FIXED_ARGS)]
        args: Vec<OsString>,
    },
    /// Replay a suite, which needs no original, and score it
    #[command(after_help = example("check ./my-sort --suite suite --feature=--reverse"))]
    Check {
        #[arg(help = REBUILT)]
        rebuilt: PathBuf,
        /// Run only the cases of this finding; repeatable
        #[arg(long, value_name = "ID")]
        finding: Vec<String>,
        /// Run only the cases that use this option, value or subcommand; repeatable
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        feature: Vec<String>,
        /// Run only the cases that reach the lines of a Python rebuild that changed since the last full check
        #[arg(long)]
        changed: bool,
        /// Shrink every finding with this program [default: the first few, with the recorded original if it is there]
        #[arg(long, value_name = "PROGRAM")]
        original: Option<PathBuf>,
    },
    /// A long, resumable compare that grows the suite, for one pair or for those in --config
    #[command(after_help = example("campaign sort ./my-sort --suite suite --time 1h"))]
    Campaign {
        /// The program to match; leave both out to run each [[pair]] of the settings file
        #[arg(requires = "rebuilt")]
        original: Option<PathBuf>,
        #[arg(help = REBUILT)]
        rebuilt: Option<PathBuf>,
        /// Submit N shards and their merge to Slurm
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), conflicts_with = "shard")]
        slurm: Option<u16>,
        #[arg(last = true, help = FIXED_ARGS)]
        args: Vec<OsString>,
    },
    /// Print what is learned of the original's interface, as a file to correct and give to --interface
    #[command(after_help = example("learn sort > sort.toml"))]
    Learn {
        #[arg(help = ORIGINAL)]
        original: PathBuf,
    },
    /// Run one given case on both programs and show the diff
    #[command(after_help = example("try sort ./my-sort -- -r names.txt"))]
    Try {
        #[arg(help = ORIGINAL)]
        original: PathBuf,
        #[arg(help = REBUILT)]
        rebuilt: PathBuf,
        /// Take the whole case from a JSON file, or from stdin with `-`
        #[arg(long, value_name = "FILE", conflicts_with_all = ["args", "env"])]
        case: Option<PathBuf>,
        /// Set a variable; repeatable
        #[arg(long, value_name = "NAME=VALUE")]
        env: Vec<String>,
        /// The case's arguments. Files that they name are copied into its folder, and what is piped in is its stdin
        #[arg(last = true)]
        args: Vec<OsString>,
    },
    /// Show findings or cases in full
    #[command(after_help = example("show 645a03"))]
    Show {
        /// Their ids, or the beginnings of those
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Run a command of yours, such as a test suite or a shell, and keep each call of the original as a case
    #[command(after_help = example("capture ./tool --suite suite -- make check"))]
    Capture {
        #[arg(help = ORIGINAL)]
        original: PathBuf,
        /// A file or folder that cases may hold though Git ignores it or only you may read it; repeatable
        #[arg(long, value_name = "PATH")]
        include: Vec<PathBuf>,
        /// The command and its arguments. It runs as it is, outside the sandbox
        #[arg(last = true, required = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Make a changed program the suite's original, and store its outcomes; the suite as it was is kept
    #[command(after_help = example("rerecord sort --suite suite"))]
    Rerecord {
        /// The new original: a path, or a name in this folder or on PATH
        #[arg(required_unless_present = "undo")]
        original: Option<PathBuf>,
        /// Put back the suite that was kept last
        #[arg(long, conflicts_with = "original")]
        undo: bool,
    },
    /// Add findings to the file of accepted ones, so that they no longer make the exit status 1
    #[command(after_help = example("accept 645a03 --reason 'we print our own name'"))]
    Accept {
        /// Their ids, or the beginnings of them; PAIR:ID where several pairs have one id
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why the difference may stay
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Plant small faults in a copy of a Python or compiled rebuild, and say which of them the suite catches
    #[command(after_help = example("audit ./my-sort --suite suite --original sort"))]
    Audit {
        #[arg(help = REBUILT)]
        rebuilt: PathBuf,
        /// Search for cases that catch the surviving mutants, and add them to the suite with this program's outcomes
        #[arg(long, value_name = "PROGRAM")]
        original: Option<PathBuf>,
        /// Plant at most this many mutants [default: as many as time allows]
        #[arg(long = "slips", value_name = "N")]
        mutants: Option<NonZeroUsize>,
    },
    /// Write a suite for another runner, under --out
    #[command(after_help = example("export programbench --suite suite --out task"))]
    Export {
        /// The runner to write tests for
        #[arg(id = "runner", value_name = "RUNNER")]
        runner: Runner,
        /// A program whose copies the runner must remove from a submission, besides the suite's original; repeatable
        #[arg(long, value_name = "PROGRAM")]
        reference: Vec<PathBuf>,
    },
    /// Build a ProgramBench submission offline, then check it; with --out RUN/ID, `programbench info RUN` reads the result
    #[command(after_help = example("grade submission.tar.gz --suite suite"))]
    Grade {
        /// A tar archive or a folder, with compile.sh at its top
        submission: PathBuf,
        /// A program that the submission must not ship or call, besides the suite's original; repeatable
        #[arg(long, value_name = "PROGRAM")]
        reference: Vec<PathBuf>,
    },
    /// Join suites, such as those of shards, into --suite
    #[command(after_help = example("merge shard-0 shard-1 --suite suite"))]
    Merge {
        /// The suites to join, which are left as they are
        #[arg(required = true, value_name = "DIR")]
        sources: Vec<PathBuf>,
        /// Each of N shards must have finished since the last merge; a DIR that is absent is a missing shard
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        shards: Option<u16>,
    },
    /// Shrink a suite without losing coverage or findings
    #[command(after_help = example("prune --suite suite"))]
    Prune,
    /// Say which behaviours of a suite a removed feature breaks, and whether the whole program restores them
    #[command(after_help = example("task ./without-search ./app --suite suite"))]
    Task {
        /// The program with the feature removed
        removed: PathBuf,
        /// The program with the feature
        whole: PathBuf,
    },
    /// Turn a working program into verified tasks, each without a behaviour or a chain of them; run again, it goes on
    #[command(after_help = example("craft app --suite suite --out crafted --time 30m"))]
    Craft {
        /// The program's folder, which is only read
        #[arg(id = "folder", value_name = "SOURCE")]
        source: PathBuf,
        /// The file of SOURCE that starts it [default: the one that was recorded]
        #[arg(long, value_name = "FILE")]
        program: Option<PathBuf>,
        /// A file or folder of SOURCE to put in the tasks though Git ignores it or only you may read it; repeatable
        #[arg(long, value_name = "PATH")]
        include: Vec<PathBuf>,
        /// A shell command that builds a copy of SOURCE, in the sandbox
        #[arg(long, value_name = "COMMAND")]
        build: Option<String>,
        /// Your own command that makes each removal, for any language. It runs outside the sandbox
        #[arg(long, value_name = "COMMAND")]
        masker: Option<String>,
        /// Stop once there are this many
        #[arg(long, value_name = "N")]
        tasks: Option<NonZeroUsize>,
    },
    /// Score an attempt at a crafted task: all or nothing, and the share of its chain that is restored
    #[command(after_help = example("score crafted/tasks/3fa9c1d2e4b5 attempt.patch"))]
    Score {
        /// The task's folder
        task: PathBuf,
        /// A mended copy of its source, or a patch for `git apply` [default: its visible/source, as it now is]
        attempt: Option<PathBuf>,
    },
    /// Render the last results again in another format
    #[command(after_help = example("report --format html > report.html"))]
    Report,
    /// Say which sandbox tier works here, why the others don't, and the remedy
    #[command(after_help = example("doctor --sandbox landlock"))]
    Doctor,
    /// Serve learn, record, check, compare, audit, try and show over the Model Context Protocol, on stdio
    #[command(after_help = example("mcp"))]
    Mcp,
    /// Print shell completions, the manual page, the guide as an agent skill, or the JSON schema of reports or of interface files
    #[command(after_help = example("generate man > equivfuzz.1"))]
    Generate {
        /// What to print
        what: Generated,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Runner {
    Programbench,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Bash,
    Zsh,
    Fish,
    Man,
    Schema,
    InterfaceSchema,
    Skill,
}
