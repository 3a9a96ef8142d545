//! Finds the basic blocks of x86-64 programs, for `--coverage blocks`.

mod blueprint;
mod functions;
mod leaders;

pub use blueprint::{Blueprint, Traps};
