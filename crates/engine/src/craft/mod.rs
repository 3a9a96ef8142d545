//! Finds behaviours in coverage, and removes their code along the syntax tree. It runs nothing.

mod behaviours;
mod controls;
mod definitions;
mod draft;
mod hollows;
mod probes;
mod removal;
mod samples;
mod script;
mod source;
#[cfg(test)]
mod tests;

pub use behaviours::{Behaviour, Behaviours};
pub use controls::without_controls;
pub use probes::{NODE_HOOK, with_probes};
pub use removal::Removal;
pub use samples::{Lesson, Samples, Unseen};
pub use source::Project;
