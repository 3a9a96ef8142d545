//! Gives a run a /dev/shm of its own without namespaces: the worker serves its names from the run's temporary folder.
//! Semaphores live there, and the real one holds other programs' files.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use nix::fcntl::{AtFlags, OFlag, openat};
use nix::sys::stat::Mode;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{UnlinkatFlags, linkat, unlinkat};

use super::caller::{Call, Reply};

pub const SHARED_MEMORY: &str = "/dev/shm";

/// All that `sem_open`, `shm_open` and their `unlink`s make use of.
pub const CALLS: [&str; 6] = ["open", "openat", "link", "linkat", "unlink", "unlinkat"];

/// As in Docker.
pub fn memory_is_noexec() -> bool {
    statvfs(SHARED_MEMORY).is_ok_and(|system| system.flags().contains(FsFlags::ST_NOEXEC))
}

/// The name in /dev/shm that an argument gives, unless another program has taken it.
fn name_in(call: &Call, argument: usize) -> Option<PathBuf> {
    let path = call.path(argument).ok().filter(|path| path.parent() == Some(Path::new(SHARED_MEMORY)))?;
    path.file_name().filter(|_| path.symlink_metadata().is_err()).map(PathBuf::from)
}

/// Any other file is left to Landlock.
pub fn serve(call: &Call, open_tmp: impl Fn() -> io::Result<File>) -> io::Result<Reply> {
    let at = usize::from(call.name().ends_with("at"));
    let Some(name) = name_in(call, at) else { return Ok(Reply::Proceed) };
    let tmp = open_tmp()?;
    match call.name() {
        "open" | "openat" => {
            // The run may have put a link or a FIFO there.
            let flags = OFlag::from_bits_truncate(call.number(at + 1)) | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
            let mode = Mode::from_bits_truncate(call.number(at + 2) as u32);
            return call.hand_over(openat(&tmp, &name, flags | OFlag::O_CLOEXEC, mode)?.as_fd(), None, flags.bits());
        }
        "link" | "linkat" => {
            let Some(new) = name_in(call, 1 + 2 * at) else { return Ok(Reply::Proceed) };
            linkat(&tmp, &name, &tmp, &new, AtFlags::empty())?;
        }
        _ => unlinkat(&tmp, &name, UnlinkatFlags::NoRemoveDir)?,
    }
    Ok(Reply::Return(0))
}
