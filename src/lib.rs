//! Finds minimal differences between a program and its rebuild.
//!
//! The command line is the main interface. This API runs a comparison from a Rust test:
//!
//! ```
//! let report = equivfuzz::Comparison::new("echo", "printf").cases(100).seed(1).run()?;
//! for finding in report.findings() {
//!     println!("{} {}\n{}", finding.id(), finding.title(), finding.reproduce());
//! }
//! assert!(report.is_different());
//! # Ok::<(), equivfuzz::Error>(())
//! ```
//!
//! Workers are copies of the calling executable, which this crate takes over before `main`.

mod api;
mod cli;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod workflow;

pub use api::{Comparison, Error, Finding, Report};
#[doc(hidden)]
pub use cli::main;
