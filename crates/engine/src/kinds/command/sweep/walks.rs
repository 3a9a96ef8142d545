//! Takes the walks of one lane in turn, so that every subject has its first moves before any has many.

use std::collections::VecDeque;
use std::rc::Rc;

use fastrand::Rng;
use generate::{Draft, Parents, Policy, Purpose, Source};
use learn::Item;
use model::Interface;

use super::{data, values};
use crate::kinds::command::CommandGenerator;
use crate::kinds::command::bases::{Base, Subject};
use crate::kinds::command::moves::{Editor, Move};

/// A walk waits so many runs after its first base, for a simpler one to turn up.
const RIPENING_RUNS: u64 = 20;

/// What a sweep changes. Suites keep their progress under these names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Operands,
    Input,
    Values,
    Options,
}

struct Walk {
    name: String,
    base: Rc<Draft>,
    moves: VecDeque<Move>,
}

/// Walks that take turns. Each goes on from where an earlier run of the suite left it, and round again.
#[derive(Default)]
pub struct Walks(VecDeque<Walk>);

pub struct Sweep {
    lane: Lane,
    walks: Walks,
    /// The subjects before this one were seen.
    cursor: usize,
}

/// The first of each list, then the second of each, and so on.
pub fn interleave<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<(usize, T)> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}

impl Walks {
    pub fn begin(&mut self, name: &str, base: Rc<Draft>, moves: Vec<Move>, generator: &CommandGenerator) {
        let (name, mut moves) = (name.trim_end().to_owned(), VecDeque::from(moves));
        moves.rotate_left(generator.swept.get(&name).and_then(|done| done.checked_rem(moves.len())).unwrap_or(0));
        self.0.push_front(Walk { name, base, moves });
    }

    /// `is_idle` tells the moves that have nothing left to show.
    pub fn next(
        &mut self,
        generator: &mut CommandGenerator,
        is_idle: impl Fn(&CommandGenerator, &Draft, &Move) -> bool,
        rng: &mut Rng,
    ) -> Option<Draft> {
        loop {
            let mut walk = self.0.pop_front()?;
            let Some(next) = walk.moves.pop_front() else { continue };
            let done = generator.swept.entry(walk.name.clone()).or_default();
            *done = done.wrapping_add(1);
            let base = walk.base.clone();
            self.0.push_back(walk);
            if !is_idle(generator, &base, &next) {
                let draft = Draft::clone(&base).under(Policy::Documented).with(Purpose::Sweep);
                if let Some(draft) = Editor::new(generator, draft, rng).once(next) {
                    return Some(draft);
                }
            }
        }
    }
}

impl Sweep {
    pub fn new(lane: Lane) -> Self {
        Sweep { lane, walks: Walks::default(), cursor: 0 }
    }

    /// Nothing if this lane has no walk for it.
    fn name_for(&self, subject: &Subject, interface: &Interface) -> Option<String> {
        let path = |command: &usize| interface.commands[*command].path.join(" ");
        let about = match (self.lane, subject) {
            (Lane::Operands, Subject::Operands(command, count)) => format!("{count} {}", path(command)),
            (Lane::Input | Lane::Options, Subject::Input(command, sort))
            | (Lane::Options, Subject::Refusal(command, sort)) => format!("{sort} {}", path(command)),
            (Lane::Values, Subject::Effect((command, option))) => {
                let command = &interface.commands[*command];
                command.feature(&command.options[*option]).to_string()
            }
            _ => return None,
        };
        Some(format!("{:?} {about}", self.lane))
    }
}

impl Source<CommandGenerator> for Sweep {
    type Ticket = ();

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, ())> {
        let (bases, lane) = (&generator.bases, self.lane);
        while let Some((subject, _)) = bases.found.get(self.cursor).filter(|(_, run)| run + RIPENING_RUNS <= bases.runs)
        {
            self.cursor += 1;
            if let Some(name) = self.name_for(subject, &generator.interface)
                && let Some(base) = bases.get(subject).filter(|base| !base.is_refused)
            {
                self.walks.begin(&name, base.draft.clone(), moves_of(lane, subject, base, generator, rng), generator);
                break;
            }
        }
        let is_idle = |generator: &CommandGenerator, base: &Draft, next: &Move| match lane {
            Lane::Input => base.case.files.is_empty() && !generator.reads_stdin(),
            Lane::Options => matches!(next, Move::Add(id) if generator.settled.contains(id)),
            Lane::Operands | Lane::Values => false,
        };
        Some((self.walks.next(generator, is_idle, rng)?, ()))
    }
}

fn moves_of(lane: Lane, subject: &Subject, base: &Base, generator: &CommandGenerator, rng: &mut Rng) -> Vec<Move> {
    let interface = &generator.interface;
    match (lane, subject) {
        (Lane::Values, Subject::Effect(id)) => {
            let mut moves =
                values::moves(generator, &base.draft, |item| matches!(item, Item::Flag(flag) if flag.id == *id), rng);
            moves.insert(0, Move::Add(*id));
            moves
        }
        (Lane::Options, Subject::Input(command, _) | Subject::Refusal(command, _)) => {
            let own = |command: usize| {
                let options = interface.commands[command].options.iter().enumerate();
                options.filter(|(_, option)| !option.is_informative()).map(move |(at, _)| Move::Add((command, at)))
            };
            interface.lineage(*command).flat_map(own).collect()
        }
        (Lane::Operands, _) => values::moves(generator, &base.draft, Item::is_operand, rng),
        _ => data::moves(&base.draft, &base.written, &generator.values.grammar, rng),
    }
}
