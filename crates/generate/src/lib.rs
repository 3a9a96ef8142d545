//! What every kind of generator builds on: grammars, data, files and the bandit.

mod atlas;
mod bandit;
mod computed;
mod derivation;
mod deriver;
mod draft;
mod edges;
pub mod fitting;
pub mod formats;
mod generator;
mod grammar;
mod language;
pub mod overlay;
pub mod paths;
pub mod project;
pub mod records;
mod routes;
pub mod samples;
pub mod shapes;
mod source;
mod table;
mod tied;
pub mod trees;
mod weights;

pub use atlas::{Arrival, Atlas};
pub use bandit::{Bandit, one_in, remember, weighted};
pub use derivation::Derived;
pub use deriver::{Batch, Deriver, Site, TreeEdit};
pub use draft::{Draft, Observation, Policy, Purpose, productivity};
pub use exec::reaches_host;
pub use generator::{Generator, GeneratorConfig, Producers};
pub use grammar::{Grammar, Turn};
pub use language::learn_language;
pub use source::{Claim, Listed, Parent, Parents, Source, Ticket};
pub use tied::Context;
