//! A case under search, and what became of it.

use std::hash::Hash;
use std::sync::Arc;

use bstr::ByteSlice;
use learn::Line;
use model::{Bytes, Case, Entry, Feature, Features, Interface, Kind, Outcome, quick_hash};

use super::Derived;

/// In ordinary runs. What is built on a case mostly costs as much as it did.
const MOST_BASE_COST: f64 = 30.0;
const IDLE_PRODUCTIVITY: f64 = 0.4;

/// A case, with its parsed command line and the decisions that made it.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub case: Case,
    /// Of the last step. [`Draft::edit`] keeps the two alike.
    pub line: Line,
    pub choices: Vec<u64>,
    pub policy: Policy,
    /// Values to remember for their slots if the case is accepted.
    pub values: Vec<(u64, Bytes)>,
    /// The trees of those texts in the case that came from a grammar.
    pub derived: Vec<Derived>,
    pub purpose: Purpose,
    /// The feature of which it was planned as an ordinary use.
    pub about: Option<Feature>,
}

/// How a draft's decisions are made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Policy {
    /// Towards what has been accepted and new.
    #[default]
    Learned,
    /// As the docs suggest. What has always failed so far may only have lacked its setting.
    Documented,
    /// The same, with the values that a person would try first.
    Plain,
    /// Towards what is seldom refused.
    Safe,
}

#[derive(Clone, Debug, Default)]
pub enum Purpose {
    #[default]
    Explore,
    /// It is made blindly, so a refusal of it says nothing about what was learned.
    Guess,
    /// A guess whose source waits for the answer to this very case.
    Question,
    /// The effect of this feature is to be tested.
    Prove(Feature),
    /// An ordinary use, which is kept if it works even though it shows nothing new.
    Illustrate,
    /// One planned change to a simple case.
    Sweep,
    /// The user gave it.
    Seed,
    /// The user's generator printed it.
    Supplied,
    /// The suite holds it.
    Replay(Arc<Entry>),
    /// It was drawn without feedback.
    Sample,
}

/// What became of a draft.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub draft: &'a Draft,
    pub outcome: &'a Outcome,
    /// And did more than print its help.
    pub accepted: bool,
    /// The worth of its new signals.
    pub novelty: f64,
    /// In ordinary runs, beyond the first.
    pub cost: f64,
    pub tested: &'a [Feature],
    pub effects: &'a Features,
    /// How the rebuild seemed to differ, if it ran and did.
    pub difference: Option<Kind>,
    /// The events after which a screen did, if that was before the end.
    pub differs_after: Option<usize>,
    /// Speed may steer the search.
    pub is_timed: bool,
}

impl<'a> Observation<'a> {
    /// Of a case that is known only by its outcome.
    pub fn of(draft: &'a Draft, outcome: &'a Outcome, accepted: bool, effects: &'a Features) -> Self {
        Observation {
            draft,
            outcome,
            accepted,
            novelty: 0.0,
            cost: 0.0,
            tested: &[],
            effects,
            difference: None,
            differs_after: None,
            is_timed: false,
        }
    }

    /// From 0 to 1. A run that prints and writes nothing, or only copies its input, can show few bugs.
    pub fn productivity(&self) -> f64 {
        f64::from(self.accepted) * productivity(&self.draft.case, self.outcome)
    }

    /// Too slow to make other cases from.
    pub fn is_costly(&self) -> bool {
        self.cost > MOST_BASE_COST
    }
}

pub fn productivity(case: &Case, outcome: &Outcome) -> f64 {
    let result = outcome.last();
    let is_idle = result.stdout.trim().is_empty() || case.data().any(|data| *data == result.stdout);
    if is_idle && result.files.is_empty() && case.last_step().is_command() { IDLE_PRODUCTIVITY } else { 1.0 }
}

impl Draft {
    /// For a case that goes out as it is, or that has no command line.
    pub fn of(case: Case) -> Self {
        Draft { case, ..Draft::default() }
    }

    /// For a case whose command line is to be edited.
    pub fn parsed(case: Case, interface: &Interface) -> Self {
        let mut draft = Draft::of(case);
        draft.parse_again(interface);
        draft
    }

    /// After a change to the text of the arguments, or to which step is the last.
    pub fn parse_again(&mut self, interface: &Interface) {
        self.line = self.case.steps.last().map(|step| Line::parse(&step.args, interface)).unwrap_or_default();
    }

    pub fn edit<R>(&mut self, change: impl FnOnce(&mut Line) -> R) -> R {
        let result = change(&mut self.line);
        self.case.last_step_mut().args = self.line.render();
        result
    }

    pub fn with(self, purpose: Purpose) -> Self {
        Draft { purpose, ..self }
    }

    pub fn under(self, policy: Policy) -> Self {
        Draft { policy, ..self }
    }

    /// A copy to go on from. What is made of it answers for its own decisions only.
    pub fn as_base(&self) -> Self {
        let mut derived = Vec::from_iter(self.derived.iter().filter(|tree| tree.is_in(&self.case)).cloned());
        derived.iter_mut().for_each(|tree| tree.is_new = false);
        Draft { derived, line: self.line.clone(), ..Draft::of(self.case.clone()) }
    }

    /// The trees that were grown for this very case, and that no later change has spoiled.
    pub fn new_trees(&self) -> impl Iterator<Item = &Derived> {
        self.derived.iter().filter(|derived| derived.is_new && derived.is_in(&self.case))
    }

    pub fn chose(&mut self, choice: impl Hash) {
        self.choices.push(quick_hash(choice));
    }
}
