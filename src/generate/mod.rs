//! What every kind of generator builds on: grammars, data, files and the bandit.

mod bandit;
mod computed;
mod edges;
pub mod formats;
mod generator;
mod grammar;
pub mod paths;
pub mod samples;
pub mod shapes;
mod table;
pub mod trees;

pub use crate::exec::reaches_host;
pub use bandit::{Bandit, one_in, remember, weighted};
pub use edges::{EDGES, give_edge};
pub use generator::{FuzzInput, Generator, GeneratorConfig, Observation, Parent, Purpose};
pub use grammar::{Context, Grammar};
