//! Adds to a case the options that its effects or its complaint point to, and tries each variable on plain input.

use generate::Observation;
use learn::{OptionId, options_named_in};
use model::words::before_usage;
use model::{Feature, Opt};

use super::agenda::{Agenda, MAX_MOVES};
use super::round_trips::is_plain_filtering;
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::Move;

/// The options that one effect or one complaint may lead to.
const MAX_FOLLOW_UPS: usize = 8;

pub fn watch(agenda: &mut Agenda, generator: &CommandGenerator, observed: &Observation) {
    let (draft, interface) = (observed.draft, &generator.interface);
    for flag in draft.line.flags() {
        let option = flag.option(interface);
        let mut is_first = |feature: &Feature| observed.effects.contains(feature) && agenda.is_new(feature);
        let is_new_option = is_first(&flag.feature(interface));
        let new_value = flag.listed_feature(interface).filter(is_first).map(|_| flag.values[0].text());
        // An option that restores a default, or refines this one or its value, shows only beside it.
        let refines = |other: &Opt| {
            let is_for_value = |value: &str| value.len() > 2 && other.name().split('-').any(|word| word == value);
            (is_new_option && other.is_related_to(option)) || new_value.as_deref().is_some_and(is_for_value)
        };
        if is_new_option || new_value.is_some() {
            let options = interface.commands[flag.id.0].options.iter().enumerate().filter(|(_, other)| refines(other));
            let waiting = options.map(|(at, _)| (flag.id.0, at)).filter(|id| !generator.settled.contains(id));
            agenda.plan_first(draft, waiting.take(MAX_FOLLOW_UPS).map(Move::Add));
        }
    }
    if !observed.accepted && observed.novelty > 0.0 {
        agenda.plan_first(draft, asked_for(generator, observed).into_iter().take(MAX_FOLLOW_UPS).map(Move::Add));
    } else if observed.accepted
        && is_plain_filtering(&draft.case, observed.outcome.last())
        && agenda.is_new("variables")
    {
        agenda.plan(draft, interface.variables.iter().take(MAX_MOVES).cloned().map(Move::Set));
    }
}

/// "--x requires --y" is worth one more try, with `--y`.
fn asked_for(generator: &CommandGenerator, observed: &Observation) -> Vec<OptionId> {
    let (line, said) = (&observed.draft.line, before_usage(&observed.outcome.last().stderr));
    let find = |name: &str| line.option_spelled(name, &generator.interface);
    // "One of -cxt" names three.
    let each = |name: &str| match find(name) {
        None if !name.starts_with("--") => name[1..].chars().filter_map(|letter| find(&format!("-{letter}"))).collect(),
        found => Vec::from_iter(found),
    };
    options_named_in(&said).flat_map(each).filter(|id| line.flags().all(|flag| flag.id != *id)).collect()
}
