//! Case in, outcome out: the worker pool, and the harness that runs inside each worker.

mod blocks;
mod clock;
mod compiled;
mod executor;
pub mod harness;
mod host;
mod keeper;
pub mod needs;
mod patience;
mod pool;
mod privacy;
mod program;
mod protocol;
mod python;
pub mod refusal;
mod runner;
pub mod showing;
mod tiers;
mod trace;
mod worker;

pub use blocks::Blueprint;
pub use clock::{Clock, Halt, Stop};
pub use compiled::can_fork;
pub use executor::Executor;
pub use host::reaches_host;
pub use keeper::{Kept, Scratch};
pub use patience::Patience;
pub use pool::Pool;
pub use privacy::{Privacy, Reach};
pub use program::{Program, Side, Subjects, search_path};
pub use protocol::{Failure, Ran, RunMode};
pub use python::Script;
pub use runner::Runner;
pub use tiers::{choose_tier, probe_tier, remedy};
pub use trace::{Compared, Relation, Trace};
pub use worker::serve;
