//! What happens inside a worker: fresh folders, pipes, warm starts and traps, around a kind's driver.

mod context;
mod dispatch;
pub mod files;
mod launcher;
pub mod laying;
mod own_name;
mod piped;
pub mod pipes;
mod port;
mod prefix;
mod replica;
mod starter;
mod warm;

pub use context::{Driven, Driver, Drivers, RunContext, c_path, c_string};
pub use dispatch::Harness;
pub use launcher::{Launcher, Process};
pub(crate) use replica::Loaded;
pub use starter::HASH_ORDER;
