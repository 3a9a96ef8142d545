//! What every kind of generator builds on: grammars, data, files and the bandit.

mod bandit;
mod computed;
mod derivation;
mod deriver;
mod edges;
pub mod formats;
mod generator;
mod grammar;
mod language;
pub mod overlay;
pub mod paths;
mod routes;
pub mod samples;
pub mod shapes;
mod table;
mod tied;
pub mod trees;
mod weights;

pub use bandit::{Bandit, one_in, remember, weighted};
pub use derivation::Derived;
pub use deriver::{Deriver, Site, TreeEdit};
pub use exec::reaches_host;
pub use generator::{Draft, Generator, GeneratorConfig, Observation, Parent, Purpose};
pub use grammar::{Grammar, Turn};
pub use language::learn_language;
pub use tied::Context;
