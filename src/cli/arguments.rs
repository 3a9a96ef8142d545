//! The command line. Help, completions and the manual page all come from this definition.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use super::options::Options;

/// Finds minimal differences between a program and its rebuild
#[derive(Parser)]
#[command(version, args_override_self = true, max_term_width = 110)]
#[command(after_help = "Exit status: 0 no difference found, 1 differences, 2 trouble.\n\
    Example: equivfuzz compare sort busybox --name sort")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
    /// The same settings as TOML; flags win [default: equivfuzz.toml, if present]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Generate cases, run both programs, and report differences and coverage
    Compare {
        original: PathBuf,
        rebuilt: PathBuf,
        /// How a server is started; $PORT is filled in
        #[arg(last = true)]
        server_args: Vec<OsString>,
    },
    /// Run one given case on both programs and show the diff
    ///
    /// What is piped in becomes the case's stdin, and files that the arguments name are copied into its folder.
    Try {
        original: PathBuf,
        rebuilt: PathBuf,
        /// Take the whole case from a JSON file, or from stdin with `-`
        #[arg(long, value_name = "FILE", conflicts_with_all = ["args", "env"])]
        case: Option<PathBuf>,
        /// Set a variable; repeatable
        #[arg(long, value_name = "NAME=VALUE")]
        env: Vec<String>,
        #[arg(last = true)]
        args: Vec<OsString>,
    },
    /// Show one finding or case in full
    Show {
        /// Its id, or the beginning of it
        id: String,
    },
    /// Mine a suite of verified cases from the original alone; run again, it extends the suite
    Record {
        original: PathBuf,
        /// How a server is started; $PORT is filled in
        #[arg(last = true)]
        server_args: Vec<OsString>,
    },
    /// Replay a suite, with no original present, and score it
    Check {
        rebuilt: PathBuf,
        /// Run only the cases of this finding; repeatable
        #[arg(long, value_name = "ID")]
        finding: Vec<String>,
        /// Run only the cases that use this option, value or subcommand; repeatable
        #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
        feature: Vec<String>,
    },
    /// Write a suite for another runner, under --out
    Export {
        #[arg(id = "runner", value_name = "FORMAT")]
        runner: Runner,
    },
    /// Build a ProgramBench submission offline, then check it; writes eval.json under --out
    Grade {
        /// A tar archive or a folder, with compile.sh at its top
        submission: PathBuf,
        /// A program that the submission must not ship or call, besides the suite's original; repeatable
        #[arg(long, value_name = "PROGRAM")]
        reference: Vec<PathBuf>,
    },
    /// A long, resumable compare that grows the suite, for one pair or for those in --config
    Campaign {
        #[arg(requires = "rebuilt")]
        original: Option<PathBuf>,
        rebuilt: Option<PathBuf>,
        /// Submit N shards and their merge to Slurm
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), conflicts_with = "shard")]
        slurm: Option<u16>,
        /// How a server is started; $PORT is filled in
        #[arg(last = true)]
        server_args: Vec<OsString>,
    },
    /// Join suites, such as those of shards, into --suite
    Merge {
        #[arg(required = true, value_name = "DIR")]
        sources: Vec<PathBuf>,
        /// Each of N shards must have finished since the last merge; a DIR that is absent is a missing shard
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        shards: Option<u16>,
    },
    /// Shrink a suite without losing coverage or findings
    Prune,
    /// Say which behaviours of a suite a removed feature breaks, and whether the whole program restores them
    Task {
        /// The program with the feature removed
        removed: PathBuf,
        whole: PathBuf,
    },
    /// Render the last results again in another format
    Report,
    /// Say which sandbox tier works here, why the others don't, and the remedy
    Doctor,
    /// Serve the self-check loop over the Model Context Protocol, on stdio
    Mcp,
    /// Print shell completions, the manual page, or the JSON schema of reports
    Generate { what: Generated },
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
}
