//! Turns outcomes into a verdict on one case, and verdicts into coverage and a score.

mod acceptance;
mod behaviour;
mod calendar;
mod confirm;
mod difference;
mod draws;
mod edits;
mod effects;
mod estimate;
#[cfg(test)]
pub mod fakes;
mod gauges;
mod identity;
mod json;
mod leeway;
mod masks;
mod moment;
mod noise;
mod noise_model;
mod offsets;
mod patterns;
mod profile;
mod refusals;
mod replies;
mod scope;
mod scoreboard;
mod settling;
mod shape;
mod stopwatch;
mod symptom;
mod verdict;

pub use acceptance::AcceptanceCounter;
pub use behaviour::{Behaviour, Family, Signal};
pub use confirm::is_timing_free;
pub use difference::{Ignore, Rules, Tolerated};
pub use edits::FEW_EDITS;
pub use effects::without;
pub use estimate::Grading;
pub use moment::Moment;
pub use noise::changes;
pub use profile::Profile;
pub use scope::{Aim, Scope};
pub use scoreboard::{Scoreboard, sample_bound};
pub use symptom::Symptom;
pub use verdict::{Comparison, Inconclusive, Mismatch, Oracle, Timeouts};
