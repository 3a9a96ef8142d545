//! Case in, outcome out: the worker pool, and the drivers that run inside each worker.

mod blocks;
mod clock;
mod drivers;
mod pool;
mod program;
mod protocol;
mod python;
mod runner;
mod tiers;
mod worker;

pub use blocks::Blueprint;
pub use clock::{Clock, Halt};
pub use pool::Pool;
pub use program::{Program, Side, Subjects};
pub use protocol::{Manner, Ran};
pub use runner::Runner;
pub use tiers::{choose_tier, probe_tier, remedy};
