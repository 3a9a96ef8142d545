//! Makes a case as small and as plain as it can be while a test still holds.

mod cuts;
mod layout;
mod places;
mod plain;
mod shrinker;
mod trees;

pub use shrinker::{Pass, Shrinker, shrink};
