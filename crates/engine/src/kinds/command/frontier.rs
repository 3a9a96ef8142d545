//! Next moves that are tried one by one, since chance would take too long to get to them all.

use std::collections::VecDeque;
use std::hash::Hash;

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashSet;
use generate::{Draft, Observation};
use learn::{Line, OptionId};
use model::{Bytes, Case, Event, Exit, Interface, Outcome, Step, StepKind, StepOutcome, Terminal, quick_hash};

use super::CommandGenerator;
use super::mutator::Addition;
use super::{mutator, workflows};

const MAX_WAITING: usize = 600;
pub(super) const MAX_MOVES: usize = 16;
const MAX_DEPTH: usize = 6;
/// Variations of examples must leave room for the other moves.
const MAX_VARIED: usize = MAX_WAITING / 3;
/// A larger case is too slow, and too hard to read, to build on.
pub(super) const MAX_BASE_BYTES: usize = 2000;
/// A new step often gets its operands wrong at first.
const TRIES_A_STEP: usize = 3;
const FIRST_TRIES: usize = 5;

#[derive(Clone)]
pub(super) enum Move {
    AsItIs,
    Add(Addition),
    /// A step of this subcommand, with the names that earlier steps have shown.
    Step(usize, Vec<Bytes>),
    Terminal,
    Key(Bytes),
    /// Changes the option or operand at this position of an example.
    Vary(usize),
}

#[derive(Clone, Default)]
pub struct Frontier {
    waiting: VecDeque<(Case, Move)>,
    visited: HashSet<u64>,
    /// The commands that have printed or written something.
    working: HashSet<usize>,
    has_seen_archive: bool,
    varied: usize,
}

impl Frontier {
    /// Starts with a few tries of each subcommand.
    pub fn opening(interface: &Interface) -> Self {
        let mut frontier = Frontier::default();
        let tries = (0..FIRST_TRIES).flat_map(|_| 1..interface.commands.len()).take(MAX_WAITING / 2);
        frontier.plan(&Case::default(), tries.map(|command| Move::Step(command, Vec::new())));
        frontier
    }

    pub fn add_option(&mut self, case: &Case, option: OptionId) {
        self.plan_first(case, Move::Add(Addition::Option(option)));
    }

    /// `place` tells states apart, so that each is gone on from once.
    pub(super) fn is_new(&mut self, place: impl Hash) -> bool {
        self.waiting.len() < MAX_WAITING && self.visited.insert(quick_hash(place))
    }

    pub(super) fn plan_first(&mut self, case: &Case, next: Move) {
        self.waiting.push_front((case.clone(), next));
    }

    pub(super) fn plan(&mut self, case: &Case, moves: impl IntoIterator<Item = Move>) {
        self.waiting.extend(moves.into_iter().map(|next| (case.clone(), next)));
    }

    /// Goes on from an accepted case that shows a new screen or state, or is the first to read input.
    pub fn extend(&mut self, generator: &CommandGenerator, case: &Case, observed: &Observation) {
        let (step, result) = (case.last_step(), observed.outcome.last());
        if let Some(terminal) = step.terminal().filter(|_| result.exit == Exit::Running) {
            if observed.novelty > 0.0 && terminal.events.len() < MAX_DEPTH && self.is_new(&result.stdout) {
                let keys = generator.screens.likely_keys(&mut Rng::with_seed(quick_hash(case)));
                self.plan(case, keys.into_iter().map(Move::Key));
            }
        } else if generator.interface.commands.len() > 1 && !result.files.is_empty() {
            self.go_on_from_state(generator, case, observed.outcome);
        } else if is_plain_filtering(case, result) {
            self.go_on_from_input(&generator.interface, case, &result.stdout);
        } else if !self.has_seen_archive && is_archive_of_files(case, &result.stdout) {
            self.has_seen_archive = true;
            self.feed_back(&generator.interface, &Step::default(), &result.stdout);
        }
        if generator.interface.examples.contains(case) && self.varied < MAX_VARIED {
            let parts = Line::parse(&step.args, &generator.interface).items.len();
            // The position past the last stands for the input.
            self.plan(case, (0..=parts).map(Move::Vary));
            self.varied += parts + 1;
        }
        if observed.novelty > 0.0 && case.is_on_pipes() && !(result.stdout.is_empty() && result.files.is_empty()) {
            self.working.insert(Line::parse(&step.args, &generator.interface).command);
            self.try_to_undo(&generator.interface, case, &result.stdout);
            self.hand_on(generator, case, result);
            self.try_on_terminal(generator, case, result);
        }
    }

    fn go_on_from_state(&mut self, generator: &CommandGenerator, case: &Case, outcome: &Outcome) {
        let states: Vec<_> = [&[][..]].into_iter().chain(outcome.steps.iter().map(|step| &step.files[..])).collect();
        let each_step_counts = states.windows(2).all(|pair| pair[0] != pair[1]);
        let mut used = HashSet::default();
        let history = case.steps.iter().map(|step| Line::parse(&step.args, &generator.interface).command);
        let place: Vec<usize> = history.filter(|command| used.insert(*command)).collect();
        if case.steps.len() < MAX_DEPTH && each_step_counts && self.is_new(place) {
            let seen = workflows::seen(case, outcome, case.steps.len());
            let subcommands = 1..generator.interface.commands.len();
            let next = Rng::with_seed(quick_hash(case)).choose_multiple(subcommands, MAX_MOVES).repeat(TRIES_A_STEP);
            self.plan(case, next.into_iter().map(|command| Move::Step(command, seen.clone())));
        }
    }

    fn go_on_from_input(&mut self, interface: &Interface, case: &Case, output: &Bytes) {
        let step = case.last_step();
        if self.is_new("variables") {
            let variables = interface.variables.iter().take(MAX_MOVES).cloned();
            self.plan(case, variables.map(Addition::Variable).map(Move::Add));
        }
        if *output != step.stdin && self.is_new(("output", step.args.len())) {
            self.feed_back(interface, step, output);
        }
    }

    /// Each subcommand may be the one that colours its output, and only once there is state to show.
    fn try_on_terminal(&mut self, generator: &CommandGenerator, case: &Case, result: &StepOutcome) {
        let command = Line::parse(&case.last_step().args, &generator.interface).command;
        let prints = command != 0 && !result.stdout.is_empty() && generator.screens.is_possible;
        if prints && case.size() < MAX_BASE_BYTES && self.is_new(("terminal", command, case.steps.len() > 1)) {
            self.plan(case, [Move::Terminal]);
        }
    }

    pub fn next(&mut self, generator: &CommandGenerator, rng: &mut Rng) -> Option<Draft> {
        let is_needless = |(case, next): &(Case, Move)| matches!(next, Move::Step(command, _) if case.steps.is_empty() && self.working.contains(command));
        let (case, next) = std::iter::from_fn(|| self.waiting.pop_front()).find(|planned| !is_needless(planned))?;
        let mut draft = Draft { by_the_book: true, ..Draft::of(case) };
        match next {
            Move::AsItIs => {}
            Move::Add(addition) => mutator::add(generator, &mut draft, &addition, rng),
            Move::Step(command, seen) => {
                let step = generator.step_of(command, &seen, &mut draft, rng);
                draft.case.steps.push(step);
            }
            Move::Vary(position) => mutator::vary_part(generator, &mut draft, position, rng),
            Move::Terminal => draft.case.last_step_mut().kind = StepKind::Terminal(Terminal::default()),
            Move::Key(keys) => draft.case.last_step_mut().terminal_mut()?.events.push(Event::Keys(keys)),
        }
        Some(draft)
    }
}

/// Stdin in and stdout out, with next to no arguments.
fn is_plain_filtering(case: &Case, result: &StepOutcome) -> bool {
    let step = case.last_step();
    let has_few_args = step.args.len() < 3 && step.args.iter().all(|arg| arg.len() < 4);
    let filters = !step.stdin.is_empty() && !result.stdout.is_empty();
    let is_bare = case.files.is_empty() && step.terminal().is_none();
    has_few_args && filters && is_bare
}

fn is_archive_of_files(case: &Case, output: &[u8]) -> bool {
    output.contains(&0)
        && case
            .files
            .iter()
            .any(|file| file.content.len() > 2 && output.contains_str(&file.path) && output.contains_str(&file.content))
}
