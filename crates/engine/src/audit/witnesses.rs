//! The cases that can catch a mutant, and the order in which they are asked.

use std::sync::OnceLock;
use std::time::Duration;

use bstr::ByteSlice;
use exec::{Executor, Halt, Ran, RunMode, Side, Trace};
use foldhash::{HashMap, HashSet};
use model::{Case, Entry};

use crate::oracle::{Comparison, Oracle};
use crate::rebuild::Outline;

/// A mutant's clue is looked for in this much of each text of a case.
const SCANNED_BYTES: usize = 8 << 10;
/// A mutant in machine code is first cut off after this long, and this many times what the case took.
const LEAST_PATIENCE: Duration = Duration::from_millis(30);
const PATIENCE_FACTOR: u32 = 10;

/// A stored case, with the probes that it meets.
pub struct Witness {
    pub entry: Entry,
    pub trace: Trace,
    pub passes: bool,
    pub is_added: bool,
    /// For a run with a mutant.
    patience: Duration,
    /// What goes in and what comes out.
    text: Vec<u8>,
    /// Whether it passes when the code is built as for a mutant, but with none.
    is_sound: OnceLock<bool>,
}

#[derive(Default)]
pub struct Witnesses {
    pub all: Vec<Witness>,
    /// The probes of the passing cases, and of the failing ones.
    pub passed: Trace,
    pub failed: Trace,
}

/// What came of running some cases with a mutant.
#[derive(Default)]
pub struct Hearing {
    pub heard: Vec<usize>,
    pub caught_by: Option<usize>,
}

/// How long a mutant may run on a case that took this long. Python's zygote ends a mutant's endless loop by itself.
pub fn patience(oracle: &Oracle, took: Duration) -> Duration {
    let usual = oracle.timeouts.rebuilt;
    if oracle.has_copy { usual.min(LEAST_PATIENCE + took * PATIENCE_FACTOR) } else { usual }
}

pub fn run_mutated(
    executor: &mut dyn Executor,
    case: &Case,
    mutant: Option<u32>,
    patience: Duration,
) -> Result<Ran, Halt> {
    executor.run(Side::Rebuilt, case, RunMode::Mutated(mutant), patience)
}

impl Witness {
    pub fn new(entry: Entry, trace: Trace, passes: bool, patience: Duration) -> Self {
        let inputs = entry.case.steps.iter().flat_map(|step| &step.args).chain(entry.case.data());
        let outputs = entry.expected.outcome.steps.iter().flat_map(|step| [&step.stdout, &step.stderr]);
        let text = bstr::join("\n", inputs.chain(outputs).map(|text| &text[..text.len().min(SCANNED_BYTES)]));
        Witness { entry, trace, passes, is_added: false, patience, text, is_sound: OnceLock::new() }
    }

    /// Nothing if the case cannot be judged, or its lines cannot be known.
    pub fn of(oracle: &Oracle, executor: &mut dyn Executor, entry: &Entry) -> Result<Option<Self>, Halt> {
        let Entry { case, expected, .. } = entry;
        let probed = case.is_on_pipes().then(|| oracle.rebuilt(executor, case, RunMode::Quick)).transpose()?;
        let Some(Ran { outcome, trace: Some(trace), took, .. }) = probed else { return Ok(None) };
        let passes = matches!(oracle.compare(case, expected, &outcome), Comparison::Agrees(_));
        // A run with probes is not held against the rebuild.
        let fails = !passes && {
            let plain = oracle.rebuilt(executor, case, RunMode::Plain)?.outcome;
            oracle.compare(case, expected, &plain).mismatch().is_some()
        };
        Ok((passes || fails).then(|| Witness::new(entry.clone(), trace, passes, patience(oracle, took))))
    }

    /// It must fail with the mutant, and pass without.
    fn catches(&self, oracle: &Oracle, executor: &mut dyn Executor, mutant: u32) -> Result<bool, Halt> {
        let Entry { case, expected, .. } = &self.entry;
        let mut ran = run_mutated(executor, case, Some(mutant), self.patience)?;
        if ran.outcome.timed_out() {
            // The machine may have been busy, or the mutant only slow.
            ran = run_mutated(executor, case, Some(mutant), oracle.timeouts.rebuilt)?;
        }
        if !ran.was_warm || oracle.compare(case, expected, &ran.outcome).mismatch().is_none() {
            return Ok(false);
        }
        if let Some(is_sound) = self.is_sound.get() {
            return Ok(*is_sound);
        }
        let control = run_mutated(executor, case, None, self.patience)?.outcome;
        Ok(*self.is_sound.get_or_init(|| matches!(oracle.compare(case, expected, &control), Comparison::Agrees(_))))
    }
}

impl Witnesses {
    pub fn add(&mut self, witness: Witness) {
        if witness.passes { &mut self.passed } else { &mut self.failed }.add(&witness.trace);
        self.all.push(witness);
    }

    pub fn reaching(&self, probe: usize, passes: bool) -> impl Iterator<Item = (usize, &Witness)> {
        self.all.iter().enumerate().filter(move |(_, witness)| witness.passes == passes && witness.trace.has(probe))
    }

    /// The cases that reach the mutant and have not been heard, the likeliest first: one for each path through its
    /// function before a second of any, and those that hold its clue before those that don't.
    pub fn to_hear(&self, outline: &Outline, mutant: u32, heard: &HashSet<usize>, most: usize) -> Vec<usize> {
        let mutant = &outline.mutants[mutant as usize];
        let (near, clue) = (outline.surroundings(mutant.probe), bstr::Finder::new(&mutant.clue));
        let mut alike: HashMap<(bool, u64), usize> = HashMap::default();
        let mut ranked = Vec::from_iter(self.reaching(mutant.probe, true).map(|(at, witness)| {
            let lacks_clue = clue.find(witness.text.as_bytes()).is_none();
            let earlier = alike.entry((lacks_clue, witness.trace.part(near.clone()))).or_default();
            *earlier += 1;
            (*earlier + usize::from(lacks_clue), witness.is_added, lacks_clue, at)
        }));
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., at)| at).filter(|at| !heard.contains(at)).take(most).collect()
    }

    /// Ends at the first case that catches the mutant.
    pub fn hear(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        mutant: u32,
        cases: Vec<usize>,
    ) -> Result<Hearing, Halt> {
        let mut heard = Vec::new();
        for at in cases {
            heard.push(at);
            if self.all[at].catches(oracle, executor, mutant)? {
                return Ok(Hearing { heard, caught_by: Some(at) });
            }
        }
        Ok(Hearing { heard, caught_by: None })
    }
}
