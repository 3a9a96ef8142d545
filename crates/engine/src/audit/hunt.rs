//! Makes new cases that may tell a surviving mutant apart, from the stored ones that come closest to it.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use exec::{Compared, Executor, Halt, Ran, RunMode, Trace, reaches_host};
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Draft, Generator, Observation, Parent};
use model::{Case, Entry, Interface, Outcome, Reason, quick_hash};

use super::witnesses::{Witness, Witnesses, patience, run_mutated};
use crate::oracle::{Behaviour, Comparison, Oracle};
use crate::rebuild::{Hints, Outline};

/// New cases in one turn of a survivor. Up to half of them follow what its statement compared.
const CASES_A_TURN: usize = 8;
/// A draw may repeat an earlier case, or find nothing to change.
const DRAWS_A_CASE: usize = 4;
/// Of this many stored cases the smallest is changed, since a small one is likelier to go on agreeing.
const PARENT_DRAWS: usize = 2;
/// A suite is no place for more than this from one case.
const MAX_STORED_BYTES: usize = 300 << 10;

pub struct Hunt {
    generator: Rc<RefCell<dyn Generator>>,
    hints: HashMap<u32, Hints>,
    stored: HashSet<u64>,
    /// Each with its mutant, since a case that missed one mutant may tell the next apart.
    tried: HashSet<(u32, u64)>,
    rng: Rng,
}

/// A case that is worth storing, once the original has given its outcome again in another second.
pub struct Find {
    /// The mutant that it tells apart, if it does more than pass through new code.
    pub mutant: Option<u32>,
    pub trace: Trace,
    pub agrees: bool,
    pub since: Instant,
    case: Case,
    original: Outcome,
    patience: Duration,
}

/// One survivor's new cases, and what makes one of them worth storing.
pub struct Attempt<'a> {
    pub mutant: u32,
    pub probe: usize,
    pub cases: Vec<Case>,
    /// The probes at which some case is known to agree.
    pub passed: &'a Trace,
    /// No stored case fails there yet.
    pub wants_failure: bool,
}

impl Hunt {
    /// The generator learns from the suite what the original accepts.
    pub fn new(generator: Rc<RefCell<dyn Generator>>, entries: &[Entry], interface: &Interface, seed: u64) -> Self {
        for Entry { case, expected, effects, .. } in entries {
            let outcome = &expected.outcome;
            let accepted = Behaviour::of(case, outcome, effects, interface).does_work();
            let draft = Draft { line: generator.borrow().parse(case), ..Draft::of(case.clone()) };
            generator.borrow_mut().learn(&Observation::of(&draft, outcome, accepted, effects));
        }
        let stored = entries.iter().map(|entry| quick_hash(&entry.case)).collect();
        Hunt { generator, hints: HashMap::default(), stored, tried: HashSet::default(), rng: Rng::with_seed(seed) }
    }

    /// The cases that reach the probe, or else the nearest before it in its function. Passing ones are preferred.
    pub(super) fn parents<'a>(witnesses: &'a Witnesses, outline: &Outline, probe: usize) -> Vec<&'a Witness> {
        let nearest = (outline.surroundings(probe).start..=probe).rev().find_map(|probe| {
            let passes = witnesses.passed.has(probe);
            (passes || witnesses.failed.has(probe)).then(|| witnesses.reaching(probe, passes))
        });
        nearest.into_iter().flatten().map(|(_, witness)| witness).collect()
    }

    pub(super) fn pick<'a>(&mut self, parents: &[&'a Witness]) -> Option<&'a Witness> {
        let drawn = (0..PARENT_DRAWS).filter_map(|_| self.rng.choice(parents).copied());
        drawn.min_by_key(|parent| parent.entry.case.size())
    }

    /// Takes what a case compared in the mutant's statement, or else in the last one before it that compares.
    pub(super) fn learn(&mut self, outline: &Outline, mutant: u32, case: &Case, mut log: Vec<Compared>) {
        let probe = outline.mutants[mutant as usize].probe;
        let statement = |compared: &Compared| outline.comparisons.get(compared.place as usize).copied();
        let nearest = log.iter().filter_map(statement).filter(|at| *at <= probe).max();
        log.retain(|compared| nearest.is_some() && statement(compared) == nearest);
        self.hints.entry(mutant).or_default().learn(case, log, &mut self.rng);
    }

    pub(super) fn cases(&mut self, mutant: u32, parents: &[&Witness], all: &[Witness], oracle: &Oracle) -> Vec<Case> {
        let (scope, known, mut cases) = (&oracle.scope, &oracle.interface, Vec::new());
        for _ in 0..CASES_A_TURN * DRAWS_A_CASE {
            let hints = self.hints.get_mut(&mutant).filter(|_| cases.len() < CASES_A_TURN / 2);
            let drawn = hints.and_then(|hints| hints.next(&mut self.rng)).or_else(|| self.varied(parents, all));
            let mut drawn = drawn.filter(|case| case.validate().is_ok()).map(Draft::of);
            drawn.iter_mut().for_each(|draft| scope.conform(draft, &*self.generator.borrow(), known, &mut self.rng));
            let drawn = drawn.map(|draft| draft.case).filter(|case| scope.covers(case, known));
            let is_fit = |case: &Case| case.is_on_pipes() && case.validate().is_ok() && !reaches_host(case, known);
            let mut is_new = |key: u64| !self.stored.contains(&key) && self.tried.insert((mutant, key));
            cases.extend(drawn.filter(|case| is_fit(case) && is_new(quick_hash(case))));
            if cases.len() == CASES_A_TURN {
                break;
            }
        }
        cases
    }

    fn varied(&mut self, parents: &[&Witness], all: &[Witness]) -> Option<Case> {
        let Entry { case, expected, .. } = &self.pick(parents)?.entry;
        let mut generator = self.generator.borrow_mut();
        let [draft, donor] = [case, &self.rng.choice(all)?.entry.case]
            .map(|case| Draft { line: generator.parse(case), ..Draft::of(case.clone()) });
        Some(generator.mutate(Parent { draft, outcome: expected.outcome.clone(), donor }, &mut self.rng)?.case)
    }
}

impl Attempt<'_> {
    /// Ends at the first agreeing case that tells the mutant apart.
    pub fn run(&self, oracle: &Oracle, executor: &mut dyn Executor) -> Result<Vec<Find>, Halt> {
        let mut finds: Vec<Find> = Vec::new();
        for case in &self.cases {
            if executor.is_over() || finds.last().is_some_and(|find| find.agrees && find.mutant.is_some()) {
                break;
            }
            finds.extend(self.try_case(oracle, executor, case)?);
        }
        Ok(finds)
    }

    fn try_case(&self, oracle: &Oracle, executor: &mut dyn Executor, case: &Case) -> Result<Option<Find>, Halt> {
        let original = oracle.original(executor, case, RunMode::Plain)?.outcome;
        if original.breakdown().is_some() || case.size() + original.size() > MAX_STORED_BYTES {
            return Ok(None);
        }
        let Ran { outcome, trace: Some(trace), took, .. } = oracle.rebuilt(executor, case, RunMode::Quick)? else {
            return Ok(None);
        };
        let agrees = match oracle.compare_quickly(executor, case, &original, &outcome)? {
            Comparison::Agrees(_) => true,
            Comparison::Differs(_) if self.wants_failure => false,
            _ => return Ok(None),
        };
        let patience = patience(oracle, took);
        let tells_apart = trace.has(self.probe)
            && run_mutated(executor, case, Some(self.mutant), patience)?.outcome != outcome
            && run_mutated(executor, case, None, patience)?.outcome == outcome;
        let is_wanted = tells_apart || (agrees && trace.exceeds(self.passed));
        let (mutant, since) = (tells_apart.then_some(self.mutant), Instant::now());
        Ok(is_wanted.then(|| Find { mutant, trace, agrees, since, case: case.clone(), original, patience }))
    }
}

impl Find {
    /// Nothing if the original is too unsteady, or a cold start of the rebuild belies the warm one.
    pub fn verify(&self, oracle: &Oracle, executor: &mut dyn Executor) -> Result<Option<Witness>, Halt> {
        let Some(expected) = oracle.settle(executor, &self.case, self.original.clone())? else { return Ok(None) };
        let is_borne_out = match oracle.compare(&self.case, &expected, &oracle.exact_rebuilt(executor, &self.case)?) {
            Comparison::Agrees(_) => self.agrees,
            Comparison::Differs(_) => !self.agrees,
            Comparison::Inconclusive(_) => false,
        };
        let entry = Entry::new(self.case.clone(), expected, Reason::Blocks);
        let mut witness = Witness::new(entry, self.trace.clone(), self.agrees, self.patience);
        witness.is_added = true;
        Ok(is_borne_out.then_some(witness))
    }
}
