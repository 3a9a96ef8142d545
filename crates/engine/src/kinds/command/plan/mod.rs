//! Before random search, finds one working use of each subcommand, term and option, and then a few telling ones.

mod attempt;
mod experience;
mod goal;
mod illustrations;
mod mover;
mod ordinary;
mod phrase;
mod planner;
mod repairs;

pub use planner::Planner;
