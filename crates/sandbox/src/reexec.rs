//! Starts this same executable again as a worker.

use std::os::unix::process::CommandExt;
use std::process::Command;

pub const WORKER_VARIABLE: &str = "EQUIVFUZZ_WORKER";

/// Runs `$serve` in place of `main` in a process made by [`worker_command`]. The hook runs
/// before `main`, so it also works in a test binary that merely links this library, and the
/// worker has a single thread, as `unshare` demands.
#[macro_export]
macro_rules! worker_entry {
    ($serve:path) => {
        // SAFETY: the C runtime calls each pointer in `.init_array` once, after libc is ready;
        // the function takes no arguments and either returns at once or exits.
        #[allow(unsafe_code)]
        #[used]
        #[unsafe(link_section = ".init_array")]
        static WORKER_ENTRY: extern "C" fn() = {
            extern "C" fn enter() {
                if std::env::var_os($crate::WORKER_VARIABLE).is_some() {
                    std::process::exit($serve());
                }
            }
            enter
        };
    };
}

/// The caller connects stdin and stdout.
pub fn worker_command() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("equivfuzz-worker").env(WORKER_VARIABLE, "1");
    command
}
