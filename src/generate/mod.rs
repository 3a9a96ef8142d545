//! What every kind of generator builds on: grammars, data, files and the bandit.

mod bandit;
mod data;
mod generator;
mod grammar;
mod host;
pub mod paths;
pub mod trees;

pub use bandit::{Bandit, one_in, remember, weighted};
pub use data::{EDGES, data_kinds, give_edge, make_data, roughen};
pub use generator::{FuzzInput, Generator, GeneratorConfig, Observation, Parent};
pub use grammar::{Context, Grammar};
pub use host::reaches_host;
