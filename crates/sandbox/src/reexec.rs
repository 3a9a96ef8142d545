//! Starts this same executable again, as a worker or as a stand-in.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

pub const WORKER_VARIABLE: &str = "EQUIVFUZZ_WORKER";
/// Through a link of this name it is a stand-in. The kernel keeps all 15 letters as the name of the process.
pub const STAND_IN: &str = "equivfuzz-stand";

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
                if std::env::var_os($crate::WORKER_VARIABLE).is_some() || $crate::stand_in_path().is_some() {
                    std::process::exit($serve());
                }
            }
            enter
        };
    };
}

/// The link through which this process was started, if it is a stand-in. Its arguments and variables are all the caller's.
pub fn stand_in_path() -> Option<&'static Path> {
    // SAFETY: the kernel leaves the address of a string there, which lasts as long as the process, or zero.
    let path = unsafe { CStr::from_ptr((libc::getauxval(libc::AT_EXECFN) as *const libc::c_char).as_ref()?) };
    Some(Path::new(OsStr::from_bytes(path.to_bytes()))).filter(|path| path.ends_with(STAND_IN))
}

/// The caller connects stdin and stdout.
pub fn worker_command() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("equivfuzz-worker").env(WORKER_VARIABLE, "1");
    command
}
