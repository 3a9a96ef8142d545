//! The path of a difference: observed, confirmed, shrunk, bucketed and reported. `pipeline.rs` has it in order.

mod blame;
mod boundary;
mod buckets;
mod by_code;
mod finding;
mod habits;
mod job;
mod merging;
mod naming;
mod pipeline;
mod queue;
mod reduction;
mod reproducer;
mod sameness;
#[cfg(test)]
mod tests;
mod tmux;
mod waiver;
mod wrong_lines;

pub use blame::{Failure, blame};
pub use by_code::join_by_code;
pub use finding::{cover, finding, note_option_elsewhere};
pub use habits::habits;
pub use job::{Subject, TriageJob, Triaged};
pub use merging::regroup;
pub use naming::{Names, describes};
pub use pipeline::{Triage, TriageResult};
pub use queue::{Candidate, Doubt};
pub use reproducer::Reproducer;

pub use waiver::{Waived, Waivers};
pub use wrong_lines::Wrong;
