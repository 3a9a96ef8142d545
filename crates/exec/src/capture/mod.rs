//! Notes each call of the original that a command or a script makes. A stand-in takes the call, notes what it meets,
//! and runs the original in its place.

mod call;
mod host;
mod input;
mod script;
mod snapshot;
mod stand_in;
mod station;
mod terminal;

pub use call::{Call, Flaw, Found, Named};
pub use host::{Ended, run_command};
pub use script::{Script, Shell};
pub use station::{NUMBER_VARIABLE, RUNS_VARIABLE, Station};

/// In a stand-in or a supervisor, does its work and gives the exit status.
pub(super) fn serve() -> Option<i32> {
    sandbox::stand_in_path().map(stand_in::serve).or_else(host::supervise)
}
