//! Walks a planned neighbourhood of each simple case that works, so that no edge is left to chance.

mod data;
mod histories;
mod values;
mod walks;

pub use data::moves as traits_of_data;
pub use histories::Histories;
pub use walks::interleave;
pub use walks::{Lane, Sweep};
