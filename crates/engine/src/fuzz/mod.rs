//! The fuzzing loop: chooses cases, hands them to the workers, and keeps to the budget.

mod ablation;
mod aiming;
mod budget;
mod config;
mod dispatch;
mod engine;
mod explorer;
mod guide;
mod own_cases;
mod panel;
mod progress;
mod recorder;
mod supply;
mod trial;
mod waste;

pub use config::{FuzzConfig, FuzzResult, Listener};
pub use dispatch::fuzz;
pub use progress::Progress;
pub use recorder::RIPENING;
pub use supply::Supply;
