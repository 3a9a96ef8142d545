//! Finds one working use of each subcommand, term and option, and then a few telling ones.

mod attempt;
mod experience;
mod goal;
mod idioms;
mod illustrations;
mod mover;
mod ordinary;
mod phrase;
mod planner;
mod repairs;

pub use experience::Experience;
pub use illustrations::ordinary;
pub use planner::Planner;
