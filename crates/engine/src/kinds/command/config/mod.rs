//! Finds out how a program reads configuration files, and then tries their keys, their faults and their order.

mod explorer;
mod file;

pub use explorer::Configs;
