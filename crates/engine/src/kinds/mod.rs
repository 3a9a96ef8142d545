//! The kinds of program. Each has its generator, its driver and its shrink passes in one folder.

mod command;
mod kind;
mod service;
mod terminal;
mod web;

pub use kind::{TargetKind, target};
