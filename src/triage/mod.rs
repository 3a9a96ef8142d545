//! The path of a difference: observed, confirmed, shrunk, bucketed and reported. `pipeline.rs` has it in order.

mod blame;
mod buckets;
mod finding;
mod job;
mod pipeline;
mod queue;
mod reproducer;
mod sameness;
#[cfg(test)]
mod tests;
mod waiver;

pub use blame::{Failure, blame};
pub use finding::finding;
pub use job::{Subject, TriageJob, Triaged};
pub use pipeline::{Triage, TriageResult};
pub use queue::Candidate;
pub use reproducer::Reproducer;
pub use sameness::regroup;
pub use waiver::Waivers;
