//! Puts the parts together, and chooses the stage for each case.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use anyhow::{Result, anyhow};
use fastrand::Rng;
use generate::{Bandit, Draft, Generator, Observation};
use libafl::corpus::{Corpus as _, HasCurrentCorpusId};
use libafl::events::NopEventManager;
use libafl::executors::ExitKind;
use libafl::feedbacks::ConstFeedback;
use libafl::fuzzer::{ExecutionProcessor, HasFeedback, HasScheduler, NopInputFilter, StdFuzzer};
use libafl::inputs::BytesInputConverter;
use libafl::mutators::Tokens;
use libafl::schedulers::Scheduler;
use libafl::state::{HasCorpus, HasMaxSize};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::StdRand;
use model::{Bytes, Outcome};

use super::feedback::{BehaviourObserver, NoveltyFeedback};
use super::scheduler::TournamentScheduler;
use super::stages::{SharedGenerator, Stage, Stages};
use super::{Corpus, State};
use crate::oracle::Behaviour;

/// Random search keeps a few turns, since it may find the input that the plans lack.
const URGENT_SHARE: f64 = 0.85;
const MAX_DATA_BYTES: usize = 400 << 10;
/// A smaller corpus has too little to mutate, so plans and fresh cases go first.
const YOUNG_CORPUS: usize = 8;
/// Where the bandit starts. Valid values and data are what is scarce, and havoc seldom makes those.
const STAGE_PRIORS: [(Stage, f64); 3] = [(Stage::Generation, 0.3), (Stage::Mutation, 0.65), (Stage::Havoc, 0.05)];

pub struct Engine {
    state: State,
    /// Differences are triaged apart, so no case is an objective.
    fuzzer: StdFuzzer<TournamentScheduler, NoveltyFeedback, BytesInputConverter, NopInputFilter, ConstFeedback>,
    stages: Stages,
    bandit: Bandit,
    generator: SharedGenerator,
}

impl Engine {
    pub fn new(generator: Box<dyn Generator>, seed: u64, tokens: &[Bytes]) -> Result<Self> {
        let (mut feedback, mut objective) = (NoveltyFeedback::default(), ConstFeedback::False);
        let mut state =
            State::new(StdRand::with_seed(seed), Corpus::new(), Corpus::new(), &mut feedback, &mut objective)
                .map_err(trouble)?;
        state.set_max_size(MAX_DATA_BYTES);
        state.add_metadata(Tokens::from(tokens.iter().map(|token| token.to_vec()).collect::<Vec<_>>()));
        let generator = Rc::new(RefCell::new(generator));
        let fuzzer = StdFuzzer::new(TournamentScheduler::default(), feedback, objective);
        Ok(Engine { state, fuzzer, stages: Stages::new(&generator), bandit: Bandit::default(), generator })
    }

    fn is_young(&self) -> bool {
        self.state.corpus().count() < YOUNG_CORPUS
    }

    /// The generator's plans get every other turn, and nearly all while they are urgent.
    pub fn planned(&mut self, rng: &mut Rng) -> Option<Draft> {
        let share = if self.generator.borrow().is_urgent() { URGENT_SHARE } else { 0.5 };
        (self.is_young() || rng.f64() < share).then(|| self.generator.borrow_mut().pressing(rng)).flatten()
    }

    /// A choice between something with this prior and the usual, which is learned like any other.
    pub fn prefers(&self, question: &str, prior: f64, decision: &mut Draft, rng: &mut Rng) -> bool {
        self.bandit.decide(question, [(true, prior), (false, 1.0)], decision, rng) == Some(true)
    }

    /// Nothing if the stage found nothing to change.
    pub fn draw(&mut self, rng: &mut Rng) -> Option<(Draft, Stage)> {
        let mut decision = Draft::default();
        let stage = match self.is_young() && rng.bool() {
            true => Stage::Generation,
            false => self.bandit.decide("stage", STAGE_PRIORS, &mut decision, rng)?,
        };
        if stage != Stage::Generation {
            let scheduler = HasScheduler::<Draft, State>::scheduler_mut(&mut self.fuzzer);
            let parent = scheduler.next(&mut self.state).ok()?;
            self.state.set_corpus_id(parent).ok()?;
        }
        let mut input = self.stages.perform(stage, &mut self.state).ok()??;
        input.choices.extend(decision.choices);
        Some((input, stage))
    }

    /// Keeps the case if it gives a new signal, and returns the worth of those.
    pub fn evaluate(&mut self, input: &Draft, outcome: &Outcome, behaviour: &Behaviour, appeal: f64) -> Result<f64> {
        let observers = (BehaviourObserver { run: Some((outcome, behaviour)), appeal }, ());
        let events = &mut NopEventManager::new();
        self.fuzzer
            .evaluate_execution(&mut self.state, events, input, &observers, &ExitKind::Ok, false)
            .map_err(trouble)?;
        Ok(self.fuzzer.feedback().worth())
    }

    pub fn learn(&mut self, input: &Draft, observed: &Observation) {
        self.bandit.learn(input, observed);
        self.generator.borrow_mut().learn(input, observed);
    }

    pub fn generator(&self) -> Ref<'_, Box<dyn Generator>> {
        self.generator.borrow()
    }

    pub fn add_compared(&mut self, values: Vec<Bytes>) {
        self.generator.borrow_mut().add_compared(values);
    }
}

fn trouble(error: Error) -> anyhow::Error {
    anyhow!("the fuzzing engine failed: {error}")
}
