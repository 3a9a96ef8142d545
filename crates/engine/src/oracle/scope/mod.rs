//! Which cases a run is about: its focus, what it skips, its template, and what the interface file demands.

mod bounds;
mod conforming;
mod names;
mod narrowing;
mod template;
#[cfg(test)]
mod tests;

pub use bounds::{Aim, Scope};
