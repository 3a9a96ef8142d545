//! From arguments to validated settings, and from results to output and an exit status.

mod accept;
mod arguments;
mod capture;
mod config;
mod doctor;
mod grading;
mod help;
mod learn;
mod log;
mod mcp;
mod options;
mod output;
mod relay;
mod rerecord;
mod show;
mod start;
mod trying;

pub use start::main;
