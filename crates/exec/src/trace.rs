//! The probes and mutants that a rebuild can have, and what a run with probes notes about itself.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use model::{Bytes, quick_hash};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Probe {
    pub file: usize,
    /// Zero where it is not known.
    pub line: usize,
    pub function: usize,
    /// Otherwise it stands for a block, or for one way in which a condition can come out.
    pub is_statement: bool,
    /// Its line is written in another function.
    #[serde(default)]
    pub is_inlined: bool,
}

/// A small change that could be planted.
#[derive(Deserialize)]
pub struct Mutant {
    /// That of its statement.
    pub probe: usize,
    pub line: usize,
    pub change: String,
    /// Cases that hold this text are the likeliest to catch it. It may be empty.
    pub clue: String,
}

/// The probes that were met.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    marks: FixedBitSet,
    /// The case may also have used code without probes.
    pub is_partial: bool,
}

/// One comparison that a run made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    /// Which of the rebuild's comparisons it was.
    pub place: u32,
    pub relation: Relation,
    /// The operand that is likelier to come from the case. Numbers are in decimal.
    pub seen: Bytes,
    pub wanted: Bytes,
    /// The probe with the number of its place, and the next one, are the two ways that it decides between.
    pub is_branch: bool,
}

/// In the order of tracer.py.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Text,
    Prefix,
    Suffix,
    Part,
    Number,
    /// The length of the text that was seen.
    Length,
    /// The length of a list or of a long text, which is all that was seen.
    Count,
}

impl Trace {
    /// From a byte for each probe.
    pub fn of(bytes: &[u8]) -> Self {
        const STRIDE: usize = 32;
        let mut marks = FixedBitSet::with_capacity(bytes.len());
        for (number, stride) in bytes.chunks(STRIDE).enumerate().filter(|(_, stride)| **stride != [0; STRIDE]) {
            marks.extend((number * STRIDE..).zip(stride).filter(|(_, mark)| **mark != 0).map(|(probe, _)| probe));
        }
        Trace { marks, is_partial: false }
    }

    pub fn has(&self, probe: usize) -> bool {
        self.marks.contains(probe)
    }

    pub fn probes(&self) -> impl Iterator<Item = usize> {
        self.marks.ones()
    }

    /// Equal for runs that met the same ones of these probes.
    pub fn part(&self, probes: Range<usize>) -> u64 {
        quick_hash(Vec::from_iter(probes.filter(|probe| self.has(*probe))))
    }

    /// Its probes that `known` lacks.
    pub fn beyond<'a>(&'a self, known: &'a Trace) -> impl Iterator<Item = usize> {
        self.marks.difference(&known.marks)
    }

    pub fn exceeds(&self, known: &Trace) -> bool {
        !self.marks.is_subset(&known.marks)
    }

    pub fn add(&mut self, other: &Trace) {
        self.marks.union_with(&other.marks);
    }
}

impl Compared {
    /// Whether its branch has gone both ways.
    pub fn is_settled(&self, known: &Trace) -> bool {
        self.is_branch && known.has(self.place as usize) && known.has(self.place as usize + 1)
    }

    /// Each record is the place in four bytes, the relation, the lengths of the two operands, and those.
    pub(super) fn read_all(mut log: &[u8]) -> impl Iterator<Item = Compared> {
        use Relation::*;
        std::iter::from_fn(move || {
            let (place, rest) = log.split_first_chunk()?;
            let ([relation, seen, wanted], rest) = rest.split_first_chunk()?;
            let (seen, rest) = rest.split_at_checked(usize::from(*seen))?;
            let (wanted, rest) = rest.split_at_checked(usize::from(*wanted))?;
            log = rest;
            let relation = *[Text, Prefix, Suffix, Part, Number, Length, Count].get(usize::from(*relation))?;
            Some(Compared {
                place: u32::from_le_bytes(*place),
                relation,
                seen: seen.into(),
                wanted: wanted.into(),
                is_branch: false,
            })
        })
    }
}
