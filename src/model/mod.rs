//! Plain data that every other layer shares.

mod bytes;
mod case;
mod control;
mod digest;
mod entry;
mod expectation;
mod finding;
mod interface;
mod outcome;
mod results;
pub mod shell;
mod terminal;
pub mod text;
mod web;
pub mod words;

pub use bytes::Bytes;
pub use case::{Case, FileEntry, FileKind, Mode, ProgramKind, Step};
pub use control::Control;
pub use digest::{content_id, quick_hash};
pub use entry::{Entry, Source};
pub use expectation::{Expectation, Mask, Rule, Span};
pub use finding::{Cause, Diff, Finding, Kind, Status};
pub use interface::{Command, Interface, Operand, Opt, Takes, Value, Vocabulary};
pub use outcome::{Channel, Exit, Limit, Outcome, StepOutcome, Stream};
pub use results::*;
pub use terminal::{Event, Terminal};
pub use web::{Action, Reply, Request, Verb};

/// Property tests give the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
