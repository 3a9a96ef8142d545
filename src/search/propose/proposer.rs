//! What the search asks of a source of cases.

use std::collections::BTreeSet;
use std::hash::Hash;

use fastrand::Rng;

use crate::model::{Bytes, Case, Outcome, quick_hash};

/// Stands among effects for "the program reads its standard input".
pub const STDIN: &str = "stdin";

/// A case, with the decisions that made it.
#[derive(Clone, Default)]
pub struct Draft {
    pub case: Case,
    pub choices: Vec<u64>,
    /// Decide as the docs suggest. What has always failed so far may only have lacked its setting.
    pub by_the_book: bool,
    /// Values to remember for their slots if the case is accepted.
    pub values: Vec<(u64, Bytes)>,
}

/// A kept case to go on from.
pub struct Parent<'a> {
    /// Cut short where it was large.
    pub outcome: &'a Outcome,
    /// Another kept case, to borrow from.
    pub donor: &'a Case,
}

/// What became of a draft.
pub struct Lesson<'a> {
    pub outcome: &'a Outcome,
    /// And did more than print its help.
    pub accepted: bool,
    /// The worth of its new signals.
    pub novelty: f64,
    /// In ordinary runs, beyond the first.
    pub cost: f64,
    pub tested: &'a [String],
    pub effects: &'a BTreeSet<String>,
}

pub trait Proposer {
    /// A case that should be tried before any random one.
    fn pressing(&mut self, rng: &mut Rng) -> Option<Draft>;

    fn fresh(&mut self, rng: &mut Rng) -> Draft;

    /// Changes a kept case. False if it found nothing to change.
    fn vary(&mut self, draft: &mut Draft, parent: &Parent, rng: &mut Rng) -> bool;

    fn learn(&mut self, draft: &Draft, lesson: &Lesson);

    /// A copy that learns no more, from which an independent sample can be drawn.
    fn frozen(&self) -> Option<Box<dyn Proposer>>;
}

impl Draft {
    pub fn of(case: Case) -> Self {
        Draft { case, ..Draft::default() }
    }

    pub fn chose(&mut self, choice: impl Hash) {
        self.choices.push(quick_hash(choice));
    }
}
