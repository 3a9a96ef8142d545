//! The commands, as short recipes over the layers below.

mod audit;
mod campaign;
mod check;
mod compare;
mod grade;
mod knowledge;
mod merge;
mod pairs;
mod preflight;
mod prune;
mod reading;
mod replay;
mod samples;
mod session;
mod settings;
mod single;
mod slurm;
mod task;

pub use audit::audit;
pub use campaign::campaign;
pub use check::{Focus, check};
pub use compare::{compare, record};
pub use grade::grade;
pub use merge::merge;
pub use prune::prune;
pub use settings::{OnProgress, Settings, Tracing};
pub use single::try_one;
pub use slurm::submit;
pub use task::verify_task;
