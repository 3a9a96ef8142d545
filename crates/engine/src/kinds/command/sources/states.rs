//! Tries each subcommand from each new state.

use fastrand::Rng;
use foldhash::HashSet;
use generate::{Draft, Observation};
use learn::Line;
use model::{Exit, Interface, Outcome, quick_hash};

use super::agenda::{Agenda, MAX_BASE_BYTES, MAX_MOVES, MAX_WAITING};
use super::workflows;
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::Move;

const MAX_DEPTH: usize = 6;
/// A new step often gets its operands wrong at first.
const TRIES_A_STEP: usize = 3;
const FIRST_TRIES: usize = 5;

/// Starts with a few tries of each subcommand.
pub fn agenda(interface: &Interface) -> Agenda {
    let mut agenda = Agenda::new(watch);
    let tries = (0..FIRST_TRIES).flat_map(|_| 1..interface.commands.len()).take(MAX_WAITING / 2);
    agenda.plan(&Draft::default(), tries.map(|command| Move::Step(command, Vec::new())));
    agenda
}

fn watch(agenda: &mut Agenda, generator: &CommandGenerator, observed: &Observation) {
    let (draft, result) = (observed.draft, observed.outcome.last());
    let (case, command) = (&draft.case, draft.line.command);
    if !observed.accepted {
        return;
    } else if generator.interface.commands.len() > 1 && !result.files.is_empty() && result.exit != Exit::Running {
        go_on_from_state(agenda, &generator.interface, draft, observed.outcome);
    }
    if command != 0 && case.is_on_pipes() && !(result.stdout.is_empty() && result.files.is_empty()) {
        if agenda.is_new(("works", command)) {
            agenda.cancel(|base, next| {
                base.case.steps.is_empty() && matches!(next, Move::Step(own, _) if *own == command)
            });
        }
        // Each subcommand may be the one that colours its output, and only once there is state to show.
        let may_show = !result.stdout.is_empty() && generator.screens.is_possible && case.size() < MAX_BASE_BYTES;
        if may_show && agenda.is_new(("terminal", command, case.steps.len() > 1)) {
            agenda.plan(draft, [Move::Terminal]);
        }
    }
}

fn go_on_from_state(agenda: &mut Agenda, interface: &Interface, draft: &Draft, outcome: &Outcome) {
    let case = &draft.case;
    let states: Vec<_> = [&[][..]].into_iter().chain(outcome.steps.iter().map(|step| &step.files[..])).collect();
    let each_step_counts = states.windows(2).all(|pair| pair[0] != pair[1]);
    let mut used = HashSet::default();
    let history = case.steps.iter().map(|step| Line::parse(&step.args, interface).command);
    let place: Vec<usize> = history.filter(|command| used.insert(*command)).collect();
    if case.steps.len() < MAX_DEPTH && each_step_counts && agenda.is_new(place) {
        let seen = workflows::seen(case, outcome, case.steps.len());
        let subcommands = 1..interface.commands.len();
        let next = Rng::with_seed(quick_hash(case)).choose_multiple(subcommands, MAX_MOVES).repeat(TRIES_A_STEP);
        agenda.plan(draft, next.into_iter().map(|command| Move::Step(command, seen.clone())));
    }
}
