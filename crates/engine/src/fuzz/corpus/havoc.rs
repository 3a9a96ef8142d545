//! LibAFL's mutations of bytes, on one text of a case: its havoc, its tokens, and crossover with other cases' input.

use fastrand::Rng;
use libafl::mutators::{
    HavocScheduledMutator, MutationResult, Mutator, havoc_crossover_with_corpus_mapper, havoc_mutations_no_crossover,
    tokens_mutations,
};
use libafl_bolts::tuples::Merge;
use model::{Bytes, Case};

use super::{CaseInput, State};

/// At most 2 to the power of this many mutations are stacked. The default of 128 leaves nothing of a short input.
const STACK_POWER: usize = 1;
/// Later files are those of a tree, and seldom read.
const FILES: usize = 3;

type ByteMutator = Box<dyn Mutator<Vec<u8>, State>>;

pub struct Havoc([ByteMutator; 2]);

impl Havoc {
    pub fn new() -> Self {
        let pieces = havoc_crossover_with_corpus_mapper(first_input).merge(tokens_mutations());
        Havoc([
            Box::new(HavocScheduledMutator::with_max_stack_pow(havoc_mutations_no_crossover(), STACK_POWER)),
            Box::new(HavocScheduledMutator::with_max_stack_pow(pieces, STACK_POWER)),
        ])
    }

    pub fn mutate(&mut self, state: &mut State, case: &mut Case, rng: &mut Rng) -> bool {
        let mutated = any_text(case, rng).map(|text| self.0[rng.usize(..2)].mutate(state, text));
        matches!(mutated, Some(Ok(MutationResult::Mutated)))
    }
}

fn first_input(CaseInput(case): &CaseInput) -> &Vec<u8> {
    &case.data().find(|data| !data.is_empty()).unwrap_or(&case.last_step().stdin).0
}

/// A server's arguments are the user's, and a web app's cases have no bytes.
fn any_text<'a>(Case { files, steps }: &'a mut Case, rng: &mut Rng) -> Option<&'a mut Bytes> {
    let step = steps.last_mut()?;
    let texts = match step.is_command() {
        true => [Some(&mut step.stdin), rng.choice(step.args.iter_mut())],
        false => [Some(step.input_mut()), None],
    };
    let contents = files.iter_mut().take(FILES).map(|file| &mut file.content);
    rng.choice(texts.into_iter().flatten().chain(contents).filter(|text| !text.is_empty()).collect::<Vec<_>>())
}
