//! What the search asks of a source of cases.

use std::hash::Hash;

use fastrand::Rng;
use model::{Action, Bytes, Case, Feature, Features, FileEntry, Kind, Outcome, Step, Swept, quick_hash};
use serde::{Deserialize, Serialize};

use super::Derived;
use super::samples::SampleFile;

/// What the run has to work with besides the interface.
#[derive(Clone, Default)]
pub struct GeneratorConfig {
    pub dictionary: Vec<Bytes>,
    /// Strings and numbers from the programs themselves, where they may be read.
    pub constants: Vec<String>,
    pub samples: Vec<SampleFile>,
    /// Ready-made folders, such as a Git repository.
    pub fixtures: Vec<Vec<FileEntry>>,
    /// How a server is started.
    pub launch: Step,
    /// What is done in a web app before anything else.
    pub sign_in: Vec<Action>,
    pub has_loopback: bool,
    pub has_terminal: bool,
    /// This shard's number, and how many there are.
    pub shard: Option<(usize, usize)>,
    /// How far earlier runs of the suite got.
    pub swept: Swept,
}

/// A case, with the decisions that made it.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Draft {
    pub case: Case,
    pub choices: Vec<u64>,
    /// Decide as the docs suggest. What has always failed so far may only have lacked its setting.
    pub by_the_book: bool,
    /// Values to remember for their slots if the case is accepted.
    pub values: Vec<(u64, Bytes)>,
    /// The trees of those texts in the case that came from a grammar.
    #[serde(skip)]
    pub derived: Vec<Derived>,
    pub purpose: Purpose,
    /// The feature of which it was planned as an ordinary use.
    pub about: Option<Feature>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub enum Purpose {
    #[default]
    Explore,
    /// The effect of this feature is to be tested.
    Prove(Feature),
    /// An ordinary use, which is kept if it works even though it shows nothing new.
    Illustrate,
    /// One planned change to a simple case.
    Sweep,
}

/// A kept case to go on from.
pub struct Parent<'a> {
    /// Cut short where it was large.
    pub outcome: &'a Outcome,
    /// Another kept case, to borrow from.
    pub donor: &'a Case,
}

/// What became of a draft.
pub struct Observation<'a> {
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
}

/// In ordinary runs. What is built on a case mostly costs as much as it did.
const MOST_BASE_COST: f64 = 30.0;

impl Observation<'_> {
    /// Too slow to make other cases from.
    pub fn is_costly(&self) -> bool {
        self.cost > MOST_BASE_COST
    }
}

pub trait Generator {
    /// A case that should be tried before any random one.
    fn pressing(&mut self, rng: &mut Rng) -> Option<Draft>;

    /// Whether random search should wait for the pressing cases.
    fn is_urgent(&self) -> bool {
        false
    }

    fn fresh(&mut self, rng: &mut Rng) -> Draft;

    /// Changes a kept case. False if it found nothing to change.
    fn vary(&mut self, draft: &mut Draft, parent: &Parent, rng: &mut Rng) -> bool;

    fn learn(&mut self, draft: &Draft, observed: &Observation);

    /// Gives the step at this position an option, a value or a variable, if it can have that and lacks it.
    fn add(&self, _draft: &mut Draft, _step: usize, _feature: &Feature, _rng: &mut Rng) {}

    /// One more ordinary use of a feature that works and is wanted.
    fn ordinary(&self, _is_wanted: &dyn Fn(&Feature) -> bool, _rng: &mut Rng) -> Option<Draft> {
        None
    }

    /// The formats of input that have done best, the best first.
    fn formats(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// How far its sweeps have got, earlier runs included.
    fn swept(&self) -> Swept {
        Swept::new()
    }

    /// Takes values that the rebuild compared with parts of its cases.
    fn add_compared(&mut self, _values: Vec<Bytes>) {}

    /// A copy that learns no more, from which an independent sample can be drawn.
    fn frozen(&self) -> Option<Box<dyn Generator>>;
}

impl Draft {
    pub fn of(case: Case) -> Self {
        Draft { case, ..Draft::default() }
    }

    /// What the corpus keeps. Its mutants answer for their own decisions only.
    pub fn into_parent(mut self) -> Self {
        self.derived.retain(|derived| derived.is_in(&self.case));
        self.derived.iter_mut().for_each(|derived| derived.is_new = false);
        Draft { derived: self.derived, ..Draft::of(self.case) }
    }

    /// The trees that were grown for this very case, and that no later change has spoiled.
    pub fn new_trees(&self) -> impl Iterator<Item = &Derived> {
        self.derived.iter().filter(|derived| derived.is_new && derived.is_in(&self.case))
    }

    pub fn chose(&mut self, choice: impl Hash) {
        self.choices.push(quick_hash(choice));
    }
}
impl libafl::inputs::Input for Draft {}
