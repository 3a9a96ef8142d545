//! What a run of a Python rebuild notes about itself.

use std::ops::Range;

use model::Bytes;
use serde::{Deserialize, Serialize};

/// The probes that were met.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// A byte for each.
    marks: Bytes,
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
    pub fn of(marks: Vec<u8>) -> Self {
        Trace { marks: marks.into(), is_partial: false }
    }

    pub fn has(&self, probe: usize) -> bool {
        self.marks.get(probe).is_some_and(|mark| *mark != 0)
    }

    pub fn probes(&self) -> impl Iterator<Item = usize> {
        self.marks.iter().enumerate().filter(|(_, mark)| **mark != 0).map(|(probe, _)| probe)
    }

    /// Equal for runs that met the same ones of these probes.
    pub fn part(&self, probes: Range<usize>) -> &[u8] {
        self.marks.get(probes).unwrap_or_default()
    }

    /// Whether it has a probe that `known` lacks.
    pub fn exceeds(&self, known: &Trace) -> bool {
        self.probes().any(|probe| !known.has(probe))
    }

    pub fn add(&mut self, other: &Trace) {
        if self.marks.is_empty() {
            return self.clone_from(other);
        }
        self.marks.iter_mut().zip(other.marks.iter()).for_each(|(own, mark)| *own |= mark);
    }
}

impl Compared {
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
            Some(Compared { place: u32::from_le_bytes(*place), relation, seen: seen.into(), wanted: wanted.into() })
        })
    }
}
