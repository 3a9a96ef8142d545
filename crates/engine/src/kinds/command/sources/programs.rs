//! Writes programs in the language that the original has shown to run, and gives them much data.
//!
//! A short program tries one choice of the grammar, so that a refusal shows what the language lacks. A long one puts
//! together many choices that have worked.

use fastrand::Rng;
use generate::{Batch, Context, Draft, Parents, Policy, Source, Turn, formats, one_in, records};
use model::quick_hash;

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::languages::Language;
use crate::kinds::command::moves::{Editor, Move};
use crate::kinds::command::values::Values;

/// So many choices are tried alone before any are put together.
const FIRST_ALONE: usize = 60;
const PIECES: [(usize, f64); 3] = [(3, 1.0), (8, 2.0), (20, 2.0)];
const WITH_OPTIONS_ONE_IN: u32 = 4;
const INPUT_PIECES: std::ops::Range<usize> = 1..40;

#[derive(Default)]
pub struct Programs {
    /// The last is taken next.
    routes: Option<Vec<Vec<Turn>>>,
    written: usize,
}

fn input_for(language: &Language, values: &Values, rng: &mut Rng) -> Vec<u8> {
    let scratch = &mut Draft::default();
    match language.reads {
        _ if language.input.is_empty() => Vec::new(),
        Some(format) => {
            (0..rng.usize(INPUT_PIECES)).filter_map(|_| values.data_in(format, scratch, rng)).flatten().collect()
        }
        None => match values.data(0, scratch, rng).0 {
            data if formats::is_text(&data) => records::enrich(&data, &[], rng),
            data => data,
        },
    }
}

impl Source<CommandGenerator> for Programs {
    type Ticket = ();

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, ())> {
        let (values, mut plan) = (&generator.values, Draft::default().under(Policy::Safe));
        let language = generator.stages.first()?.language;
        let routes = self.routes.get_or_insert_with(|| {
            let mut routes = values.grammar.routes(language.rule);
            // The short rules, which hold the syntax, go before the long lists of names.
            routes.sort_by_key(|route| route.last().map(|(choice, _)| *choice));
            routes.into_iter().rev().collect()
        });
        self.written += 1;
        let is_alone = self.written <= FIRST_ALONE || one_in(if routes.is_empty() { 4 } else { 2 }, rng);
        let route = routes.pop_if(|_| is_alone).unwrap_or_default();
        let count = if is_alone { 1 } else { values.bandit.decide("statements", PIECES, &mut plan, rng)? };
        let guard = language.guard.filter(|_| !one_in(4, rng));
        let batch = Batch { count, around: guard.unwrap_or_default(), joint: language.joint, is_cautious: !is_alone };
        let input = input_for(language, values, rng);
        // What is learned of a language holds wherever its code stands.
        let (slot, context) = (quick_hash(language.rule), Context { data: &input, seen: &[] });
        let mut code = values.derive_batch(slot, language.rule, &route, batch, context, rng)?;
        let stage = if is_alone { generator.stages.first() } else { rng.choice(&generator.stages) }?;
        let Draft { case, line, .. } = stage.draft(&code.text, &input, &generator.interface);
        let has_options = !is_alone && one_in(WITH_OPTIONS_ONE_IN, rng);
        // A refusal may then be an option's.
        code.is_new = !has_options;
        let mut editor = Editor::new(generator, Draft { case, line, derived: vec![code], ..plan }, rng);
        for _ in 0..if has_options { editor.rng.usize(1..=2) } else { 0 } {
            editor.apply(Move::AddOption);
        }
        Some((editor.draft, ()))
    }
}
