//! First looks at the program: bare, on a tree and on a terminal, then the docs' examples and small changes to them.

use generate::{Draft, Observation, Purpose, trees};
use model::{Case, ExampleSource, Feature, Step};

use super::Agenda;
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::Move;

/// So that a long dictionary does not delay all else.
const OPENING_WORDS: usize = 20;

pub fn openers(generator: &CommandGenerator) -> Agenda {
    let mut agenda = Agenda::new(|_, _, _| {});
    for step in [Step::default(), Step::with_args(["--no-such-option"])] {
        agenda.add(Draft { about: Some(Feature::Verb(String::new())), ..Draft::of(Case::single(step)) });
    }
    trees::openers()
        .into_iter()
        .chain(generator.screens.openers(&generator.fixtures))
        .for_each(|case| agenda.add(Draft::of(case)));
    agenda
}

pub fn agenda(generator: &CommandGenerator) -> Agenda {
    let (mut agenda, interface) = (Agenda::new(watch), &generator.interface);
    for word in generator.values.grammar.dictionary().iter().take(OPENING_WORDS) {
        agenda.add(Draft::of(Case::single(Step::with_args([word.clone()]))).with(Purpose::Illustrate));
    }
    for case in &interface.examples {
        // An example is kept even if an earlier one showed the same behaviour.
        let about = interface.example(case).map(ExampleSource::feature);
        agenda.add(Draft { about, ..Draft::of(case.clone()).with(Purpose::Illustrate) });
    }
    for command in &interface.commands {
        for option in command.options.iter().filter(|option| option.is_informative()) {
            for name in &option.names {
                let case = Case::single(Step::with_args(command.path.iter().chain([name]).map(String::as_str)));
                agenda.add(Draft { about: Some(command.feature(option)), ..Draft::of(case) });
            }
        }
    }
    agenda
}

fn watch(agenda: &mut Agenda, generator: &CommandGenerator, Observation { draft, accepted, .. }: &Observation) {
    if *accepted && generator.interface.examples.contains(&draft.case) && agenda.is_new(&draft.case) {
        // The position past the last stands for the input.
        agenda.plan(draft, (0..=draft.line.items().len()).map(Move::Vary));
    }
}
