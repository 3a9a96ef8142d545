//! `craft` and `score`: tasks from a working program, and the verdict on an attempt at one.

mod bench;
mod checkout;
mod forge;
mod masker;
mod run;
mod score;
mod setback;
mod survey;
mod verify;

pub use run::{CraftOrder, craft};
pub use score::score;
