//! Walks a planned neighbourhood of each simple case that works, so that no edge is left to chance.

mod bases;
mod data;
mod histories;
mod moves;
mod pairs;
mod values;
mod walks;

pub use walks::Sweep;
