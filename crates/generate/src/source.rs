//! A source hands out cases with tickets, and is told their results. It knows no other source, and not its own share.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;
use model::Outcome;

use super::{Draft, Observation};

/// What a source wants to be reminded of with a case's result.
pub type Ticket = Box<dyn Any + Send>;

/// A kept case to go on from.
pub struct Parent {
    pub draft: Draft,
    /// Cut short where it was large.
    pub outcome: Outcome,
    /// Another kept case, to borrow from.
    pub donor: Draft,
}

pub trait Parents {
    /// Nothing while no case is kept.
    fn pick(&self, rng: &mut Rng) -> Option<Parent>;
}

/// For a source that is driven with no corpus.
impl Parents for () {
    fn pick(&self, _: &mut Rng) -> Option<Parent> {
        None
    }
}

/// `Shared` is what it reads and adds to together with other sources.
pub trait Source<Shared: ?Sized> {
    type Ticket: Send + 'static;

    /// Nothing if it has no case for now.
    fn next(&mut self, shared: &mut Shared, parents: &dyn Parents, rng: &mut Rng) -> Option<(Draft, Self::Ticket)>;

    /// Is called once for each ticket: with nothing if the case was a repeat, or could not run.
    fn redeem(&mut self, _shared: &mut Shared, _ticket: Self::Ticket, _observed: Option<&Observation>) {}

    /// Is told of every case, whichever source made it.
    fn observe(&mut self, _shared: &mut Shared, _observed: &Observation) {}
}

/// On what terms a source gets its turns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    /// Its cases must all run, and go before any other.
    First,
    /// It goes before the rest, up to the share that its generator asks for.
    Leading,
    /// By its yield, with a high floor, since the report answers for each feature that it tries.
    Promised,
    /// By its yield, with a high floor, since each of its cases tests far more than is new in it.
    Steady,
    /// By its yield.
    Earned,
    /// Its cases measure, and must not depend on yield. All such sources have one capped share.
    Capped,
}

/// One line of the scheduler's list.
pub struct Listed {
    pub name: &'static str,
    pub claim: Claim,
    source: Box<dyn Erased>,
}

trait Erased {
    fn next(&mut self, parents: &dyn Parents, rng: &mut Rng) -> Option<(Draft, Ticket)>;
    fn redeem(&mut self, ticket: Ticket, observed: Option<&Observation>);
    fn observe(&mut self, observed: &Observation);
}

impl<Shared: ?Sized, S: Source<Shared>> Erased for (Rc<RefCell<Shared>>, S) {
    fn next(&mut self, parents: &dyn Parents, rng: &mut Rng) -> Option<(Draft, Ticket)> {
        let (draft, ticket) = self.1.next(&mut self.0.borrow_mut(), parents, rng)?;
        Some((draft, Box::new(ticket)))
    }

    fn redeem(&mut self, ticket: Ticket, observed: Option<&Observation>) {
        let ticket = ticket.downcast().expect("a ticket goes back to the source that gave it");
        self.1.redeem(&mut self.0.borrow_mut(), *ticket, observed);
    }

    fn observe(&mut self, observed: &Observation) {
        self.1.observe(&mut self.0.borrow_mut(), observed);
    }
}

struct Function<F>(F);

impl<Shared: ?Sized, F: FnMut(&mut Shared, &dyn Parents, &mut Rng) -> Option<Draft>> Source<Shared> for Function<F> {
    type Ticket = ();

    fn next(&mut self, shared: &mut Shared, parents: &dyn Parents, rng: &mut Rng) -> Option<(Draft, ())> {
        Some((self.0(shared, parents, rng)?, ()))
    }
}

impl Listed {
    pub fn new<Shared: ?Sized + 'static>(
        name: &'static str,
        claim: Claim,
        shared: &Rc<RefCell<Shared>>,
        source: impl Source<Shared> + 'static,
    ) -> Self {
        Listed { name, claim, source: Box::new((shared.clone(), source)) }
    }

    /// For a source that needs no results.
    pub fn function<Shared: ?Sized + 'static>(
        name: &'static str,
        claim: Claim,
        shared: &Rc<RefCell<Shared>>,
        next: impl FnMut(&mut Shared, &dyn Parents, &mut Rng) -> Option<Draft> + 'static,
    ) -> Self {
        Listed::new(name, claim, shared, Function(next))
    }

    pub fn next(&mut self, parents: &dyn Parents, rng: &mut Rng) -> Option<(Draft, Ticket)> {
        self.source.next(parents, rng)
    }

    pub fn redeem(&mut self, ticket: Ticket, observed: Option<&Observation>) {
        self.source.redeem(ticket, observed);
    }

    pub fn observe(&mut self, observed: &Observation) {
        self.source.observe(observed);
    }
}
