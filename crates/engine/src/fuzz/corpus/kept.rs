//! Evaluates each run, and hands out the kept cases as parents.

use std::cell::RefCell;

use anyhow::{Result, anyhow};
use fastrand::Rng;
use generate::{Draft, Parent, Parents, Purpose};
use libafl::corpus::{Corpus as _, CorpusId};
use libafl::events::NopEventManager;
use libafl::executors::ExitKind;
use libafl::fuzzer::{ExecuteInputResult, ExecutionProcessor, HasFeedback, HasScheduler, NopInputFilter, StdFuzzer};
use libafl::inputs::BytesInputConverter;
use libafl::mutators::Tokens;
use libafl::schedulers::Scheduler;
use libafl::state::{HasCorpus, HasMaxSize, HasSolutions};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::StdRand;
use model::{Bytes, Outcome};

use super::feedback::{DifferenceObjective, Kept, NoveltyFeedback, RunObserver};
use super::havoc::Havoc;
use super::tournament::TournamentScheduler;
use super::{CaseInput, Cases, State};
use crate::oracle::{Behaviour, Symptom};

const MAX_DATA_BYTES: usize = 400 << 10;

/// What one case showed.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub draft: &'a Draft,
    pub outcome: &'a Outcome,
    pub behaviour: &'a Behaviour,
    pub difference: Option<&'a Symptom>,
    /// As a parent, before novelty and size count.
    pub appeal: f64,
}

pub struct Novelty {
    pub worth: f64,
    /// With each family of signals counted once.
    pub breadth: f64,
}

pub struct Corpus(RefCell<Parts>);

struct Parts {
    state: State,
    fuzzer: StdFuzzer<TournamentScheduler, NoveltyFeedback, BytesInputConverter, NopInputFilter, DifferenceObjective>,
    havoc: Havoc,
}

impl Corpus {
    pub fn new(seed: u64, tokens: impl Iterator<Item = Bytes>) -> Result<Self> {
        let (mut feedback, mut objective) = (NoveltyFeedback::default(), DifferenceObjective::default());
        let mut state = State::new(StdRand::with_seed(seed), Cases::new(), Cases::new(), &mut feedback, &mut objective)
            .map_err(trouble)?;
        state.set_max_size(MAX_DATA_BYTES);
        state.add_metadata(Tokens::from(Vec::from_iter(tokens.map(|token| token.0))));
        let fuzzer = StdFuzzer::new(TournamentScheduler::default(), feedback, objective);
        Ok(Corpus(RefCell::new(Parts { state, fuzzer, havoc: Havoc::new() })))
    }

    /// Keeps the case if it gives a new signal or a new kind of difference.
    pub fn evaluate(&self, run: Run) -> Result<Novelty> {
        let Parts { state, fuzzer, .. } = &mut *self.0.borrow_mut();
        let (input, observers) = (CaseInput(run.draft.case.clone()), (RunObserver { run: Some(run) }, ()));
        let mut evaluate = || {
            let events = &mut NopEventManager::new();
            fuzzer.evaluate_execution(state, events, &input, &observers, &ExitKind::Ok, false).map_err(trouble)
        };
        // LibAFL asks nothing more of a solution, whose behaviour may be new too.
        if evaluate()?.0 == ExecuteInputResult::Solution {
            evaluate()?;
        }
        HasScheduler::<CaseInput, State>::scheduler_mut(fuzzer).make_room(state).map_err(trouble)?;
        Ok(Novelty { worth: fuzzer.feedback().worth(), breadth: fuzzer.feedback().breadth() })
    }

    /// The first case of some kind of difference.
    pub fn any_solution(&self, rng: &mut Rng) -> Option<Parent> {
        let state = &self.0.borrow().state;
        parent(state, state.solutions(), rng.choice(0..state.solutions().count())?.into(), rng)
    }

    /// A kept case, with the bytes of one input or argument mutated.
    pub fn havoc(&self, rng: &mut Rng) -> Option<Draft> {
        let mut draft = self.pick(rng)?.draft;
        let Parts { state, havoc, .. } = &mut *self.0.borrow_mut();
        havoc.mutate(state, &mut draft.case, rng).then_some(draft.with(Purpose::Guess))
    }
}

impl Parents for Corpus {
    fn pick(&self, rng: &mut Rng) -> Option<Parent> {
        let Parts { state, fuzzer, .. } = &mut *self.0.borrow_mut();
        let id = HasScheduler::<CaseInput, State>::scheduler_mut(fuzzer).next(state).ok()?;
        parent(state, state.corpus(), id, rng)
    }
}

fn parent(state: &State, cases: &Cases, id: CorpusId, rng: &mut Rng) -> Option<Parent> {
    let read = |cases: &Cases, id| {
        let testcase = cases.get(id).ok()?.borrow();
        let Kept { line, derived, outcome, .. } = testcase.metadata().ok()?;
        let draft = Draft::of(testcase.input().clone()?.0);
        Some((Draft { line: line.clone(), derived: derived.clone(), ..draft }, outcome.clone()))
    };
    let (draft, outcome) = read(cases, id)?;
    let (donor, _) = read(state.corpus(), state.corpus().nth(rng.choice(0..state.corpus().count())?))?;
    Some(Parent { draft, outcome, donor })
}

fn trouble(error: Error) -> anyhow::Error {
    anyhow!("the fuzzing engine failed: {error}")
}

#[cfg(test)]
mod tests {
    use model::Features;

    use super::*;
    use crate::oracle::fakes::{case, oracle, prints};
    use crate::oracle::{Family, Signal};

    #[test]
    fn a_full_corpus_grows_no_more_and_keeps_its_better_cases() {
        let (corpus, oracle) = (Corpus::new(1, std::iter::empty()).unwrap(), oracle(""));
        let outcome = &Outcome { steps: vec![prints("a")] };
        let mut behaviour = Behaviour::of(&case(&[], ""), outcome, &Features::new(), &oracle.interface);
        for number in 0..600 {
            let (name, appeal) = if number % 30 == 0 { ("good", 8.0) } else { ("poor", 0.1) };
            let draft = &Draft::of(case(&[name], &"a".repeat(200 << 10)));
            behaviour.signals = vec![Signal::new(Family::Effect, number)];
            corpus.evaluate(Run { draft, outcome, behaviour: &behaviour, difference: None, appeal }).unwrap();
        }
        let mut rng = Rng::with_seed(1);
        assert!((0..1000).all(|_| corpus.pick(&mut rng).is_some()));
        let state = &corpus.0.borrow().state;
        let is_good = |id: &CorpusId| state.corpus().cloned_input_for_id(*id).unwrap().0.steps[0].args[0] == *"good";
        assert!((100..130).contains(&state.corpus().count()));
        assert_eq!(state.corpus().ids().filter(is_good).count(), 20);
    }
}
