//! Asks the original which languages it runs, and where. That it accepts a text shows little, since many a text is
//! some command in many a language. That it works out a sum does.

use fastrand::Rng;
use generate::{Draft, Observation, Parents, Purpose, Source};
use model::words::tokens;
use model::{Takes, Value};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::languages::{ANSWER, LANGUAGES, Place, Stage, is_language};
use crate::kinds::command::values::option_slot;

const MAX_OPTIONS: usize = 3;

/// The last is asked next.
pub struct Questions(Vec<Stage>);

impl Questions {
    pub fn new(generator: &CommandGenerator) -> Self {
        let (interface, root) = (&generator.interface, &generator.interface.commands[0]);
        let takes_code = |value: &Value| !value.is_stated && value.kinds.iter().any(|kind| is_language(kind));
        let rank = |value: &Value| value.kinds.iter().position(|kind| is_language(kind));
        let mut options = Vec::from_iter(root.options.iter().enumerate());
        options.retain(|(_, option)| option.takes == Takes::One && takes_code(&option.value));
        options.sort_by_key(|(_, option)| rank(&option.value));
        options.truncate(MAX_OPTIONS);
        let has_language = !(interface.terms.is_empty() && interface.unconfirmed.is_empty())
            || generator.values.grammar.has_learned("documented-call");
        let may_run_code = has_language
            || !options.is_empty()
            || root.forms.iter().flatten().any(|operand| takes_code(&operand.value));
        let places = options.iter().map(|(at, _)| Place::Option((0, *at))).chain([Place::Operand, Place::Stdin]);
        let places = Vec::from_iter(places.filter(|_| may_run_code && !root.is_stated));
        let ways = [false, true].into_iter().flat_map(|is_file| places.iter().map(move |place| (*place, is_file)));
        let all =
            ways.flat_map(|(place, is_file)| LANGUAGES.iter().map(move |language| Stage { language, place, is_file }));
        let is_possible = |stage: &Stage| stage.place != Place::Stdin || !stage.is_file;
        Questions(all.filter(is_possible).rev().collect())
    }
}

impl Source<CommandGenerator> for Questions {
    type Ticket = Stage;

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, _: &mut Rng) -> Option<(Draft, Stage)> {
        let stage @ Stage { language, .. } = self.0.pop()?;
        let draft = stage.draft(language.question.as_bytes(), language.input.as_bytes(), &generator.interface);
        Some((draft.with(Purpose::Question), stage))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, stage: Stage, observed: Option<&Observation>) {
        if !observed.is_some_and(|observed| tokens(&observed.outcome.last().stdout).any(|token| token == ANSWER)) {
            return;
        }
        // A program has one language, which it may take in other places too.
        self.0.retain(|other| other.language == stage.language);
        generator.stages.push(stage);
        let slot = match stage.place {
            Place::Operand if !stage.is_file => generator.operand_slot(0, 0, 1).0,
            Place::Option((command, at)) if !stage.is_file => {
                option_slot(&generator.interface.commands[command].options[at], 0)
            }
            _ if stage.language.input.is_empty() => return generator.values.note_read(stage.language.rule),
            _ => return,
        };
        generator.values.spoken.push((slot, stage.language));
    }
}
