//! The whole loop, with functions for programs. A test says how often a bug is found over many seeds.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use bstr::ByteSlice;
use exec::{Clock, Side};
use generate::GeneratorConfig;
use learn::{Item, Line};
use model::{Case, Entry, Finding, Interface, ProgramKind, StepOutcome};

use super::workers::{Task, Workers};
use super::{FuzzConfig, FuzzResult, Listener, Progress, Supply, fuzz};
use crate::kinds::target;
use crate::oracle::Oracle;
use crate::oracle::fakes::{case, oracle, prints, refuses};

const HELP: &str = "Usage: tool [OPTION]...\n  -r, --reverse  last line first\n  -u, --unique  no repeats\n  \
    -n, --number  with numbers\n  -q, --quiet  say nothing\n  -w, --width=N  cut lines to this width\n  \
    -p, --prefix=TEXT  put this text first\n";
const SEEDS: u64 = 12;

/// What a run was given.
struct Call {
    flags: BTreeSet<String>,
    width: Option<usize>,
    operands: Vec<String>,
    lines: Vec<Vec<u8>>,
}

type Bug = fn(&Call) -> bool;

pub(super) trait Program {
    fn run(&self, side: Side, case: &Case) -> StepOutcome;
}

struct Fakes<P> {
    clock: Arc<Clock>,
    program: P,
}

struct Filter {
    interface: Interface,
    bug: Bug,
}

impl Program for Filter {
    fn run(&self, side: Side, case: &Case) -> StepOutcome {
        let line = Line::parse(&case.last_step().args, &self.interface);
        let value = |name: &str| line.flags().find(|flag| flag.option(&self.interface).name() == name)?.values.first();
        let mut call = Call {
            flags: line.flags().map(|flag| flag.option(&self.interface).name().to_owned()).collect(),
            width: value("--width").and_then(|width| width.text().parse().ok()),
            operands: line
                .items()
                .iter()
                .filter(|item| item.is_operand())
                .flat_map(Item::values)
                .map(|it| it.text().into())
                .collect(),
            lines: case.last_step().stdin.lines().take(100).map(<[u8]>::to_vec).collect(),
        };
        let is_wrong = side == Side::Rebuilt && (self.bug)(&call);
        if call.flags.contains("--width") && call.width.is_none() {
            return refuses("tool: invalid width\n");
        } else if call.operands.iter().any(|operand| operand != "+loud") {
            return refuses("tool: extra operand\n");
        }
        call.lines.dedup_by(|one, other| call.flags.contains("--unique") && one == other);
        call.lines.truncate(if call.flags.contains("--quiet") { 0 } else { usize::MAX });
        if call.flags.contains("--reverse") {
            call.lines.reverse();
        }
        let shown = call.lines.iter().enumerate().flat_map(|(at, line)| {
            let number = if call.flags.contains("--number") { at.to_string() } else { String::new() };
            let kept = &line[..line.len().min(call.width.unwrap_or(usize::MAX))];
            [value("--prefix").map_or(&[][..], |text| text), number.as_bytes(), kept, b"\n"].concat()
        });
        prints(shown.chain(if is_wrong { "oops\n" } else { "" }.bytes()).collect::<Vec<u8>>())
    }
}

impl<P: Program> Workers for Fakes<P> {
    fn jobs(&self) -> usize {
        1
    }

    fn clock(&self) -> &Arc<Clock> {
        &self.clock
    }

    fn spawn(&self, task: Task) {
        task(&mut |side, case: &Case| self.program.run(side, case));
    }
}

/// Sets its flag at the first finding.
struct Alarm(Arc<AtomicBool>);

impl Listener for Alarm {
    fn case(&mut self, _: &Entry) -> Result<()> {
        Ok(())
    }

    fn finding(&mut self, _: &Finding) -> Result<()> {
        self.0.store(true, Relaxed);
        Ok(())
    }

    fn progress(&mut self, _: Progress) {}

    fn news(&mut self) -> Vec<Entry> {
        Vec::new()
    }
}

fn search(bug: Bug, cases: u64, seed: u64, adjust: impl FnOnce(&mut FuzzConfig)) -> FuzzResult {
    let mut oracle = oracle(HELP);
    oracle.interface.words = "Usage tool -r -u -w N With +loud it shouts".split(' ').map(String::from).collect();
    let filter = Filter { interface: oracle.interface.clone(), bug };
    search_on(filter, oracle, GeneratorConfig::default(), Run { cases, seed, is_whole: true }, adjust)
}

pub(super) struct Run {
    pub cases: u64,
    pub seed: u64,
    /// It goes on after the first finding.
    pub is_whole: bool,
}

pub(super) fn search_on(
    program: impl Program,
    oracle: Oracle,
    known: GeneratorConfig,
    Run { cases, seed, is_whole }: Run,
    adjust: impl FnOnce(&mut FuzzConfig),
) -> FuzzResult {
    let mut alarm = Alarm(Arc::default());
    let fakes = Fakes { clock: Clock::start(None, if is_whole { Arc::default() } else { alarm.0.clone() }), program };
    let mut config = FuzzConfig {
        producers: target(ProgramKind::Cli).producers(&oracle.interface, known),
        seed,
        cases: Some(cases),
        has_rebuild: true,
        stores: false,
        tokens: Vec::new(),
        seeds: Vec::new(),
        has_timeout: false,
        supply: None,
        suite: Default::default(),
        earlier: Vec::new(),
        established: BTreeSet::new(),
        agreed_before: BTreeSet::new(),
        waivers: Default::default(),
        reproducer: Default::default(),
        shard: None,
    };
    adjust(&mut config);
    fuzz(&fakes, &Arc::new(oracle), config, &mut alarm).unwrap()
}

/// With how many seeds the bug is found.
fn found(bug: Bug, cases: u64) -> u64 {
    (0..SEEDS).filter(|seed| !search(bug, cases, *seed, |_| {}).triage.findings.is_empty()).count() as u64
}

#[test]
fn a_right_rebuild_has_no_finding_and_every_case_is_judged() {
    for seed in 0..SEEDS {
        let FuzzResult { cases, triage, .. } = search(|_| false, 200, seed, |_| {});
        assert_eq!((cases, triage.counts.compared(), triage.findings.len()), (200, 200, 0));
    }
}

#[test]
fn a_bug_in_one_option_is_always_found_early() {
    assert_eq!(found(|call| call.flags.contains("--number") && !call.lines.is_empty(), 60), SEEDS);
}

#[test]
fn a_bug_that_needs_three_options_and_a_tie_is_mostly_found() {
    let bug: Bug = |call| {
        let has_all = ["--unique", "--reverse", "--width"].iter().all(|name| call.flags.contains(*name));
        has_all && call.lines.windows(2).any(|pair| pair[0] == pair[1])
    };
    let count = found(bug, 600);
    assert!(count >= SEEDS - 2, "{count}");
}

#[test]
fn a_bug_at_a_width_that_equals_the_number_of_lines_is_mostly_found() {
    let count = found(|call| call.lines.len() > 3 && call.width == Some(call.lines.len()), 600);
    assert!(count >= SEEDS - 2, "{count}");
}

#[test]
fn a_word_of_the_help_that_no_parser_took_is_tried() {
    let count = found(|call| call.operands == ["+loud"], 1000);
    assert!(count >= SEEDS - 2, "{count}");
}

#[test]
fn a_seed_gives_the_same_search_twice() {
    let titles = |seed| {
        let result = search(|call| call.flags.len() > 2 && call.lines.len() > 2, 300, seed, |_| {});
        (result.accepted, Vec::from_iter(result.triage.findings.into_iter().map(|finding| finding.case)))
    };
    assert_eq!(titles(1), titles(1));
    assert_ne!(titles(1), titles(2));
}

#[test]
fn the_users_cases_go_first_and_their_generator_keeps_a_share() {
    let bug: Bug = |call| call.lines.iter().any(|line| line == b"shibboleth");
    for seed in 0..SEEDS {
        let seeded = search(bug, 1, seed, |config| config.seeds = vec![vec![case(&[], "shibboleth\n")]]);
        assert_eq!(seeded.triage.findings.len(), 1);
        let numbered = Box::new(|number: u64| Ok(vec![case(&["-n"], &format!("{number}\n"))]));
        let (taken, _) =
            search(bug, 300, seed, |config| config.supply = Some(Supply::new(numbered, Vec::new()))).supplied.unwrap();
        assert!((10..200).contains(&taken), "{taken}");
    }
}

#[test]
fn a_generator_that_fails_ends_the_search_and_says_why() {
    let failing = Supply::new(Box::new(|_| anyhow::bail!("it broke")), Vec::new());
    let result = search(|_| false, 5000, 1, |config| config.supply = Some(failing));
    assert!(result.cases < 5000 && result.failure.is_some_and(|error| error.to_string() == "it broke"));
}
