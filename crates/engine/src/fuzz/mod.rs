//! The fuzzing loop: chooses cases, hands them to the workers, and keeps to the budget.

mod ablation;
mod budget;
mod config;
mod corpus;
mod dispatch;
mod explorer;
mod guide;
mod job;
mod lanes;
mod own_cases;
mod pace;
mod panel;
mod progress;
mod recorder;
mod scheduler;
mod scouting;
mod sieve;
mod sources;
mod stored;
mod supply;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_use;
mod trial;
mod waste;
mod workers;

pub use config::{FuzzConfig, FuzzResult, Listener};
pub use dispatch::fuzz;
pub use progress::Progress;
pub use recorder::RIPENING;
pub use stored::Stored;
pub use supply::Supply;
