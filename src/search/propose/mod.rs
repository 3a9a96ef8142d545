//! Comes up with cases: a proposer for each kind of program.

mod commands;
mod edits;
mod frontier;
mod host;
mod odds;
mod pages;
mod paths;
mod proposer;
mod requests;
mod screens;
mod trees;
mod values;
mod workflows;

pub use commands::{Commands, Means};
pub use host::reaches_host;
pub use pages::Pages;
pub use proposer::{Draft, Lesson, Parent, Proposer, STDIN};
pub use requests::Requests;
