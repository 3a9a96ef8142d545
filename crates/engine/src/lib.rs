//! The search, and all that judges, shrinks, stores and reports its cases.

pub mod audit;
pub mod craft;
pub mod fuzz;
pub mod kinds;
pub mod oracle;
pub mod rebuild;
pub mod report;
pub mod shrink;
pub mod store;
pub mod triage;
