//! The stages that make cases. A case runs later and on a worker, so a stage's evaluator only takes it.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use fastrand::Rng;
use generate::{Draft, Generator, Parent};
use libafl::corpus::{Corpus, CorpusId};
use libafl::fuzzer::{Evaluator, ExecuteInputResult};
use libafl::mutators::{
    HavocScheduledMutator, MutationResult, Mutator, havoc_mutations_no_crossover, tokens_mutations,
};
use libafl::stages::StdMutationalStage;
use libafl::stages::generation::GenStage;
use libafl::state::{HasCorpus, HasCurrentTestcase, HasRand};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::Rand;
use libafl_bolts::tuples::Merge;
use model::{Bytes, Case};

use super::feedback::Kept;
use super::{State, named};

/// Havoc stacks at most 2 to the power of this many mutations. The default of 128 leaves nothing of a short input.
const HAVOC_STACK_POWER: usize = 1;
/// Later files are those of a tree, and seldom read.
const HAVOC_FILES: usize = 3;

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Stage {
    /// A case from nothing.
    Generation,
    /// A change to a kept case that respects its structure.
    Mutation,
    /// LibAFL's mutations of the bytes of one input or argument.
    Havoc,
}

pub type SharedGenerator = Rc<RefCell<Box<dyn Generator>>>;
type AnyStage = Box<dyn libafl::stages::Stage<(), (), State, Outbox>>;

pub struct Stages([AnyStage; 3]);

impl Stages {
    pub fn new(generator: &SharedGenerator) -> Self {
        let bytes = havoc_mutations_no_crossover().merge(tokens_mutations());
        let havoc = FieldMutator(Box::new(HavocScheduledMutator::with_max_stack_pow(bytes, HAVOC_STACK_POWER)));
        Stages([
            Box::new(GenStage::new(Structured(generator.clone()))),
            Box::new(StdMutationalStage::with_max_iterations(Structured(generator.clone()), NonZeroUsize::MIN)),
            Box::new(StdMutationalStage::with_max_iterations(havoc, NonZeroUsize::MIN)),
        ])
    }

    /// Mutations start from the state's current case. Nothing if there was nothing to change.
    pub fn perform(&mut self, stage: Stage, state: &mut State) -> Result<Option<Draft>, Error> {
        let mut outbox = Outbox(None);
        self.0[stage as usize].perform(&mut outbox, &mut (), state, &mut ())?;
        Ok(outbox.0)
    }
}

struct Outbox(Option<Draft>);

type Evaluated = Result<(ExecuteInputResult, Option<CorpusId>), Error>;

impl Evaluator<(), (), Draft, State> for Outbox {
    fn evaluate_filtered(&mut self, state: &mut State, (): &mut (), (): &mut (), input: &Draft) -> Evaluated {
        self.evaluate_input(state, &mut (), &mut (), input)
    }

    fn evaluate_input(&mut self, _: &mut State, (): &mut (), (): &mut (), input: &Draft) -> Evaluated {
        self.0 = Some(input.clone());
        Ok((ExecuteInputResult::None, None))
    }

    fn add_input(&mut self, state: &mut State, (): &mut (), (): &mut (), input: Draft) -> Result<CorpusId, Error> {
        self.add_disabled_input(state, input)
    }

    fn add_disabled_input(&mut self, _: &mut State, _: Draft) -> Result<CorpusId, Error> {
        Err(Error::unsupported("a case joins the corpus only once it has run"))
    }
}

/// A kind's generator, as LibAFL's generator and mutator.
struct Structured(SharedGenerator);

/// Applies a mutator of bytes to one text of a case.
struct FieldMutator(Box<dyn Mutator<Vec<u8>, State>>);

named!(Structured, FieldMutator);

fn fork(state: &mut State) -> Rng {
    Rng::with_seed(state.rand_mut().next())
}

fn result(has_changed: bool) -> Result<MutationResult, Error> {
    Ok(if has_changed { MutationResult::Mutated } else { MutationResult::Skipped })
}

impl libafl::generators::Generator<Draft, State> for Structured {
    fn generate(&mut self, state: &mut State) -> Result<Draft, Error> {
        Ok(self.0.borrow_mut().fresh(&mut fork(state)))
    }
}

impl Mutator<Draft, State> for Structured {
    fn mutate(&mut self, state: &mut State, input: &mut Draft) -> Result<MutationResult, Error> {
        let mut rng = fork(state);
        let own = state.current_testcase()?;
        let donor = state.corpus().get(rng.usize(..state.corpus().count()).into())?.borrow();
        let Some(donor) = donor.input() else { return result(false) };
        let parent = Parent { outcome: &own.metadata::<Kept>()?.outcome, donor: &donor.case };
        result(self.0.borrow_mut().vary(input, &parent, &mut rng))
    }

    fn post_exec(&mut self, _: &mut State, _: Option<CorpusId>) -> Result<(), Error> {
        Ok(())
    }
}

impl Mutator<Draft, State> for FieldMutator {
    fn mutate(&mut self, state: &mut State, input: &mut Draft) -> Result<MutationResult, Error> {
        let Some(field) = any_field(&mut input.case, &mut fork(state)) else { return result(false) };
        self.0.mutate(state, field)
    }

    fn post_exec(&mut self, state: &mut State, id: Option<CorpusId>) -> Result<(), Error> {
        self.0.post_exec(state, id)
    }
}

/// A server's arguments are the user's, and a web app's cases have no bytes.
fn any_field<'a>(Case { files, steps }: &'a mut Case, rng: &mut Rng) -> Option<&'a mut Bytes> {
    let step = steps.last_mut()?;
    let texts = match step.is_command() {
        true => [Some(&mut step.stdin), rng.choice(step.args.iter_mut())],
        false => [Some(step.input_mut()), None],
    };
    let contents = files.iter_mut().take(HAVOC_FILES).map(|file| &mut file.content);
    rng.choice(texts.into_iter().flatten().chain(contents).filter(|field| !field.is_empty()).collect::<Vec<_>>())
}
