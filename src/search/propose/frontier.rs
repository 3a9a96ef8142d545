//! Next moves that are tried one by one, since chance would take too long to get to them all.

use std::collections::VecDeque;
use std::hash::Hash;

use fastrand::Rng;
use foldhash::HashSet;

use super::commands::Commands;
use super::proposer::{Draft, Lesson};
use super::{edits, paths, workflows};
use crate::learn::{Context, EDGES, Line, OptionId, give_edge};
use crate::model::text::pattern;
use crate::model::{Bytes, Case, Event, Exit, quick_hash};

const MAX_WAITING: usize = 600;
const MAX_MOVES: usize = 16;
const MAX_DEPTH: usize = 6;
const NUMBERS: [&str; 6] = ["huge", "huge", "huge", "fraction", "odd-number", "odd-number"];

#[derive(Clone)]
enum Move {
    Option(OptionId),
    /// A step of this subcommand, with the names that earlier steps have shown.
    Step(usize, Vec<Bytes>),
    Variable(String),
    Key(Bytes),
    Edge(u8),
    Number(&'static str),
    /// Two files in place of stdin, the first without its final newline.
    Split,
}

#[derive(Clone, Default)]
pub struct Frontier {
    waiting: VecDeque<(Case, Move)>,
    visited: HashSet<u64>,
}

impl Frontier {
    pub fn add_option(&mut self, case: &Case, option: OptionId) {
        self.waiting.push_front((case.clone(), Move::Option(option)));
    }

    /// `place` tells states apart, so that each is gone on from once.
    fn open(&mut self, place: impl Hash, case: &Case, moves: impl IntoIterator<Item = Move>) {
        if self.waiting.len() < MAX_WAITING && self.visited.insert(quick_hash(place)) {
            self.waiting.extend(moves.into_iter().map(|next| (case.clone(), next)));
        }
    }

    /// Goes on from an accepted case that shows a new screen or state, or is the first to read input.
    pub fn extend(&mut self, commands: &Commands, case: &Case, lesson: &Lesson) {
        let (step, result) = (case.last_step(), lesson.outcome.last());
        let rng = &mut Rng::with_seed(quick_hash(case));
        let lines = || case.steps.iter().map(|step| Line::parse(&step.args, &commands.interface));
        if let Some(terminal) = step.terminal.as_ref().filter(|_| result.exit == Exit::Running) {
            if lesson.novelty > 0.0 && terminal.events.len() < MAX_DEPTH {
                self.open(&result.stdout, case, commands.screens.likely_keys(rng).into_iter().map(Move::Key));
            }
        } else if commands.interface.commands.len() > 1 && !result.files.is_empty() {
            let states = [&[][..]].into_iter().chain(lesson.outcome.steps.iter().map(|step| step.files.as_slice()));
            if case.steps.len() < MAX_DEPTH && states.collect::<Vec<_>>().windows(2).all(|pair| pair[0] != pair[1]) {
                let seen = workflows::seen(case, lesson.outcome, case.steps.len());
                let next = rng.choose_multiple(1..commands.interface.commands.len(), MAX_MOVES).repeat(3);
                let mut used = HashSet::default();
                let place: Vec<usize> =
                    lines().map(|line| line.command).filter(|command| used.insert(*command)).collect();
                self.open(place, case, next.into_iter().map(|command| Move::Step(command, seen.clone())));
            }
        } else if case.files.is_empty() && step.args.len() < 3 && !step.stdin.is_empty() && !result.stdout.is_empty() {
            let options = &commands.interface.commands[0].options;
            let is_plain =
                step.terminal.is_none() && lines().all(|line| line.informative(&commands.interface).is_none());
            if is_plain && step.args.iter().all(|arg| arg.len() < 4) {
                let moves =
                    NUMBERS.map(Move::Number).into_iter().chain([Move::Split]).chain((0..EDGES).map(Move::Edge));
                self.open(("input", step.args.len()), case, moves);
                let variables = commands.interface.variables.iter().take(MAX_MOVES).cloned().map(Move::Variable);
                let each_option = (0..options.len()).filter(|at| !options[*at].is_informative()).take(MAX_WAITING / 6);
                self.open("each option", case, each_option.map(|at| Move::Option((0, at))).chain(variables));
                // What the program wrote, it may also read.
                let mut fed = case.clone();
                fed.last_step_mut().stdin = result.stdout.clone();
                let undoes = |at: &usize| {
                    options[*at]
                        .names
                        .iter()
                        .any(|name| pattern!("^-[dlrtx]$|^--?(de[cs]|un|from|list|test|extract|revers)").is_match(name))
                };
                let moves = (0..options.len()).filter(undoes).take(MAX_MOVES).map(|at| Move::Option((0, at)));
                if result.stdout != step.stdin {
                    self.open(("output", step.args.len()), &fed, moves);
                }
            }
        }
    }

    pub fn next(&mut self, commands: &Commands, rng: &mut Rng) -> Option<Draft> {
        let (case, next) = self.waiting.pop_front()?;
        let mut draft = Draft { by_the_book: true, ..Draft::of(case) };
        let grammar = &commands.values.grammar;
        match next {
            Move::Option(id) => edits::add_this_option(commands, &mut draft, id, rng),
            Move::Step(command, seen) => {
                let step = commands.step_of(command, &seen, &mut draft, rng);
                draft.case.steps.push(step);
            }
            Move::Key(keys) => draft.case.last_step_mut().terminal.as_mut()?.events.push(Event::Keys(keys)),
            Move::Split => {
                draft.case.last_step_mut().stdin.clear();
                let names = ["1", "2\n"].map(|content| paths::plain_file(&mut draft.case, ".txt", content.as_bytes()));
                draft.case.last_step_mut().args.extend(names);
            }
            Move::Variable(name) => edits::set_this_variable(commands, &mut draft, &name, rng),
            Move::Edge(edge) => give_edge(edge, &mut draft.case.last_step_mut().stdin, grammar, rng),
            Move::Number(rule) => {
                draft.case.last_step_mut().stdin =
                    grammar.fill(&format!("<{rule}>\n"), "", Context::default(), rng).into();
            }
        }
        Some(draft)
    }
}
