//! Plants mutants in a rebuild to see whether its suite notices, and looks for cases that would.

mod auditor;
mod hunt;
mod witnesses;

pub use auditor::Auditor;
pub use hunt::Hunt;
