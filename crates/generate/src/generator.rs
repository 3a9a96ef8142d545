//! What the sources of one kind of program share: all that has been learned of it.

use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;
use learn::Line;
use model::{Action, Bytes, Case, Feature, FileEntry, Step, Swept};

use super::samples::SampleFile;
use super::{Draft, Listed, Observation, Parent};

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
    /// No key can lead a program to the user's files.
    pub confines_files: bool,
    /// The original runs outside the sandbox, perhaps as root, whom a file's mode does not stop.
    pub may_be_privileged: bool,
    /// This shard's number, and how many there are.
    pub shard: Option<(usize, usize)>,
    /// How far earlier runs of the suite got.
    pub swept: Swept,
}

pub struct Producers {
    pub generator: Rc<RefCell<dyn Generator>>,
    pub sources: Vec<Listed>,
}

pub trait Generator {
    /// A case from nothing.
    fn fresh(&self, rng: &mut Rng) -> Draft;

    /// Any change to a kept case. Nothing if it found nothing to change.
    fn mutate(&mut self, parent: Parent, rng: &mut Rng) -> Option<Draft>;

    /// Is told of every case, before any source is.
    fn learn(&mut self, observed: &Observation);

    /// The last step's command line. Other steps than commands have an empty one.
    fn parse(&self, _case: &Case) -> Line {
        Line::default()
    }

    /// Adds what any generated case must have, whichever source made it.
    fn complete(&self, _draft: &mut Draft, _rng: &mut Rng) {}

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

    /// The share of the work that is due to its leading source.
    fn lead(&self) -> f64 {
        0.0
    }

    /// A copy that learns no more, from which an independent sample can be drawn.
    fn frozen(&self) -> Option<Box<dyn Generator>>;
}
