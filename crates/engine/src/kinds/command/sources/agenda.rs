//! A source of moves that are tried one by one, since chance would take too long to get to them all.

use std::collections::VecDeque;
use std::hash::Hash;
use std::rc::Rc;

use fastrand::Rng;
use foldhash::HashSet;
use generate::{Draft, Observation, Parents, Policy, Source};
use model::quick_hash;

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{Editor, Move};

pub const MAX_WAITING: usize = 600;
pub const MAX_MOVES: usize = 16;
/// A larger case is too slow, and too hard to read, to build on.
pub const MAX_BASE_BYTES: usize = 2000;

/// Sees each result, and plans what should follow from it.
type Watcher = fn(&mut Agenda, &CommandGenerator, &Observation);

pub struct Agenda {
    /// A case with no move runs as it is.
    waiting: VecDeque<(Rc<Draft>, Option<Move>)>,
    visited: HashSet<u64>,
    watcher: Watcher,
}

impl Agenda {
    pub fn new(watcher: Watcher) -> Self {
        Agenda { waiting: VecDeque::new(), visited: HashSet::default(), watcher }
    }

    /// `place` tells states apart, so that each is gone on from once.
    pub fn is_new(&mut self, place: impl Hash) -> bool {
        self.waiting.len() < MAX_WAITING && self.visited.insert(quick_hash(place))
    }

    pub fn add(&mut self, draft: Draft) {
        self.waiting.push_back((Rc::new(draft), None));
    }

    pub fn plan(&mut self, base: &Draft, moves: impl IntoIterator<Item = Move>) {
        let base = Rc::new(base.as_base());
        self.waiting.extend(moves.into_iter().map(|next| (base.clone(), Some(next))));
    }

    pub fn plan_first(&mut self, base: &Draft, moves: impl IntoIterator<Item = Move>) {
        let before = self.waiting.len();
        self.plan(base, moves);
        self.waiting.rotate_left(before);
    }

    pub fn cancel(&mut self, is_needless: impl Fn(&Draft, &Move) -> bool) {
        self.waiting.retain(|(base, next)| !next.as_ref().is_some_and(|next| is_needless(base, next)));
    }
}

impl Source<CommandGenerator> for Agenda {
    type Ticket = ();

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, ())> {
        let draft = std::iter::from_fn(|| self.waiting.pop_front()).find_map(|(base, next)| {
            let draft = Rc::unwrap_or_clone(base).under(Policy::Documented);
            match next {
                Some(next) => Editor::new(generator, draft, rng).once(next),
                None => Some(draft),
            }
        });
        Some((draft?, ()))
    }

    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        (self.watcher)(self, generator, observed);
    }
}
