//! `craft` and `score`: tasks from a working program, and the verdict on an attempt at one.

mod checkout;
mod forge;
mod masker;
mod run;
mod score;
mod survey;

pub use run::{CraftOrder, craft};
pub use score::score;
