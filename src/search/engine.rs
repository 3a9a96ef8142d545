//! The corpus, its scheduler, the mutators and the novelty feedback. LibAFL's types stay here.

use std::borrow::Cow;
use std::collections::VecDeque;

use anyhow::{Result, anyhow};
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use libafl::corpus::{Corpus, CorpusId, InMemoryCorpus};
use libafl::events::NopEventManager;
use libafl::executors::ExitKind;
use libafl::feedbacks::{ConstFeedback, Feedback, StateInitializer};
use libafl::fuzzer::{ExecutionProcessor, HasFeedback, HasScheduler, StdFuzzer};
use libafl::inputs::Input;
use libafl::mutators::{
    HavocScheduledMutator, MutationResult, Mutator, Tokens, havoc_mutations_no_crossover, tokens_mutations,
};
use libafl::observers::Observer;
use libafl::schedulers::Scheduler;
use libafl::state::{HasCorpus, HasMaxSize, HasRand, StdState};
use libafl::{Error, HasMetadata};
use libafl_bolts::Named;
use libafl_bolts::rands::{Rand, StdRand};
use libafl_bolts::tuples::{Merge, tuple_list};
use serde::{Deserialize, Serialize};

use super::propose::{Draft, Parent, Proposer};
use crate::judge::{Family, Signal};
use crate::model::{Case, Exit, Outcome, quick_hash};

const MAX_DATA_BYTES: usize = 400 << 10;
/// Of an outcome that is kept to go on from.
const MAX_KEPT_BYTES: usize = 40 << 10;
const TOURNAMENT: usize = 5;

impl Input for Case {}

type State = StdState<InMemoryCorpus<Case>, Case, StdRand, InMemoryCorpus<Case>>;
type Fuzzer =
    StdFuzzer<Rota, Novelty, libafl::inputs::BytesInputConverter, libafl::fuzzer::NopInputFilter, ConstFeedback>;

macro_rules! named {
    ($($type:ident),*) => {$(
        impl Named for $type {
            fn name(&self) -> &Cow<'static, str> {
                &Cow::Borrowed(stringify!($type))
            }
        }
    )*};
}
named!(Signals, Novelty);

#[derive(Serialize, Deserialize)]
struct Signals(Vec<Signal>);

impl Observer<Case, State> for Signals {}

#[derive(Default)]
struct Novelty {
    seen: HashSet<u64>,
    counts: HashMap<Family, usize>,
    /// Of the signals that the last case was the first to give.
    worth: f64,
}

impl StateInitializer<State> for Novelty {}

impl<EM> Feedback<EM, Case, (Signals, ()), State> for Novelty {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        _: &Case,
        observers: &(Signals, ()),
        _: &ExitKind,
    ) -> Result<bool, Error> {
        self.worth = 0.0;
        for Signal(family, key) in &observers.0.0 {
            let count = self.counts.entry(*family).or_default();
            if *count < family.capacity() && self.seen.insert(*key) {
                *count += 1;
                self.worth += family.worth();
            }
        }
        Ok(self.worth > 0.0)
    }
}

/// What is known of a kept case.
struct Kept {
    appeal: f64,
    picks: u32,
    outcome: Outcome,
}

/// Picks the best of a few random cases: new, accepted, small, quick and seldom picked.
#[derive(Default)]
struct Rota {
    kept: Vec<Kept>,
    /// Good new cases get their first turns at once.
    newcomers: VecDeque<usize>,
}

impl Scheduler<Case, State> for Rota {
    fn on_add(&mut self, _: &mut State, _: CorpusId) -> Result<(), Error> {
        self.kept.push(Kept { appeal: 0.0, picks: 0, outcome: Outcome::default() });
        Ok(())
    }

    fn next(&mut self, state: &mut State) -> Result<CorpusId, Error> {
        let rand = state.rand_mut();
        let score = |at: &usize| self.kept[*at].appeal / f64::from(4 + self.kept[*at].picks);
        let newcomer = if rand.coinflip(0.3) { self.newcomers.pop_back() } else { None };
        let entrants = (0..TOURNAMENT).map(|_| rand.below_or_zero(self.kept.len())).filter(|at| *at < self.kept.len());
        let at = newcomer
            .or(entrants.max_by(|a, b| score(a).total_cmp(&score(b))))
            .ok_or_else(|| Error::empty("no case is kept yet"))?;
        self.kept[at].picks += 1;
        self.set_current_scheduled(state, Some(at.into()))?;
        Ok(at.into())
    }

    fn set_current_scheduled(&mut self, state: &mut State, id: Option<CorpusId>) -> Result<(), Error> {
        *state.corpus_mut().current_mut() = id;
        Ok(())
    }
}

pub struct Engine {
    state: State,
    fuzzer: Fuzzer,
    havoc: Box<dyn Mutator<Vec<u8>, State>>,
    pub proposer: Box<dyn Proposer>,
    pub rng: Rng,
}

impl Engine {
    pub fn new(proposer: Box<dyn Proposer>, seed: u64, tokens: &[String]) -> Result<Self> {
        let (mut feedback, mut objective) = (Novelty::default(), ConstFeedback::False);
        let mut state = StdState::new(
            StdRand::with_seed(seed),
            InMemoryCorpus::new(),
            InMemoryCorpus::new(),
            &mut feedback,
            &mut objective,
        )
        .map_err(trouble)?;
        state.set_max_size(MAX_DATA_BYTES);
        state.add_metadata(Tokens::from(tokens.iter().map(|token| token.as_bytes().to_vec()).collect::<Vec<_>>()));
        // The default of up to 128 stacked mutations leaves nothing of a short input.
        let havoc = Box::new(HavocScheduledMutator::with_max_stack_pow(
            havoc_mutations_no_crossover().merge(tokens_mutations()),
            1,
        ));
        Ok(Engine {
            state,
            fuzzer: StdFuzzer::new(Rota::default(), feedback, objective),
            havoc,
            proposer,
            rng: Rng::with_seed(seed),
        })
    }

    pub fn kept(&self) -> usize {
        self.state.corpus().count()
    }

    /// Keeps the case if it gives a new signal, and returns the worth of those.
    pub fn evaluate(&mut self, case: &Case, outcome: &Outcome, signals: Vec<Signal>, appeal: f64) -> Result<f64> {
        let observers = tuple_list!(Signals(signals));
        let (_, id) = self
            .fuzzer
            .evaluate_execution(&mut self.state, &mut NopEventManager::new(), case, &observers, &ExitKind::Ok, false)
            .map_err(trouble)?;
        let Some(id) = id else { return Ok(0.0) };
        let worth = self.fuzzer.feedback().worth;
        let rota = HasScheduler::<Case, State>::scheduler_mut(&mut self.fuzzer);
        let appeal = appeal * worth.clamp(0.5, 4.0) / (1.0 + case.size() as f64 / 1500.0);
        rota.kept[id.0] = Kept { appeal, picks: 0, outcome: abridged(outcome) };
        if appeal > 1.5 {
            rota.newcomers.extend([id.0; 3]);
            rota.newcomers.drain(..rota.newcomers.len().saturating_sub(300));
        }
        Ok(worth)
    }

    /// A changed copy of a kept case.
    pub fn mutate(&mut self) -> Option<Draft> {
        let id = HasScheduler::<Case, State>::scheduler_mut(&mut self.fuzzer).next(&mut self.state).ok()?;
        let mut draft = Draft::of(self.state.corpus().cloned_input_for_id(id).ok()?);
        if draft.case.last_step().action.is_none() && self.rng.u8(..20) == 0 {
            return self.wreak_havoc(&mut draft.case).then_some(draft);
        }
        let donor = self.state.corpus().get(self.rng.usize(..self.kept()).into()).ok()?.borrow();
        let parent = Parent {
            outcome: &HasScheduler::<Case, State>::scheduler(&self.fuzzer).kept[id.0].outcome,
            donor: donor.input().as_ref()?,
        };
        self.proposer.vary(&mut draft, &parent, &mut self.rng).then_some(draft)
    }

    /// Mutates the bytes of one input or argument, blind to their structure.
    fn wreak_havoc(&mut self, case: &mut Case) -> bool {
        let Case { files, steps } = case;
        let Some(step) = steps.last_mut() else { return false };
        let arg = self.rng.choice(step.args.iter_mut()).filter(|_| step.request.is_none());
        let body = step.request.as_mut().map(|request| &mut request.body);
        let fields = [&mut step.stdin]
            .into_iter()
            .chain(body)
            .chain(files.iter_mut().take(3).map(|file| &mut file.content))
            .chain(arg);
        let Some(field) = self.rng.choice(fields.filter(|field| !field.is_empty()).collect::<Vec<_>>()) else {
            return false;
        };
        let before = quick_hash(&*field);
        self.havoc.mutate(&mut self.state, field).is_ok_and(|result| result == MutationResult::Mutated)
            && quick_hash(&*field) != before
    }
}

fn abridged(outcome: &Outcome) -> Outcome {
    let mut outcome = outcome.clone();
    let (is_large, last) = (outcome.size() > MAX_KEPT_BYTES, outcome.steps.len().saturating_sub(1));
    for (at, step) in outcome.steps.iter_mut().enumerate() {
        let is_page = at == last && step.exit == Exit::Running;
        step.stdout = step.stdout[..step.stdout.len().min(if is_page { MAX_KEPT_BYTES } else { 200 })].into();
        step.stderr = Default::default();
        if at < last {
            step.files.iter_mut().for_each(|file| file.content = Default::default());
        } else if is_large {
            step.files = Vec::new();
        }
    }
    outcome
}

fn trouble(error: Error) -> anyhow::Error {
    anyhow!("the fuzzing engine failed: {error}")
}
