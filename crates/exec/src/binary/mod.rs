//! Reads an x86-64 program, and makes the copies of it that have probes or take mutants.

mod blueprint;
mod comparisons;
mod elf;
mod flow;
mod functions;
mod go;
mod image;
mod lines;
mod mutants;
mod probes;
mod rewrite;

pub use blueprint::{Blueprint, Depth, Replica, Unmapped, Use};
pub use comparisons::read_log;
pub use elf::Pieces;
pub use mutants::Patch;
