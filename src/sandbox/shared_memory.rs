//! Lends /dev/shm to one run at a time. Semaphores live there, and without namespaces there is no private one.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, access, geteuid};
use walkdir::WalkDir;

use super::Folders;

pub const SHARED_MEMORY: &str = "/dev/shm";

/// As in Docker.
pub fn memory_is_noexec() -> bool {
    statvfs(SHARED_MEMORY).is_ok_and(|system| system.flags().contains(FsFlags::ST_NOEXEC))
}

/// Holds the lock on the folder.
pub struct Loan(#[expect(dead_code)] File);

/// What the user keeps there or could change, at any depth.
fn at_stake() -> impl Iterator<Item = walkdir::DirEntry> {
    let entries = WalkDir::new(SHARED_MEMORY).min_depth(1).into_iter();
    entries.filter_entry(|entry| !Folders::is_root(entry.path())).flatten().filter(|entry| {
        entry.metadata().is_ok_and(|found| found.uid() == geteuid().as_raw())
            || access(entry.path(), AccessFlags::W_OK).is_ok()
    })
}

impl Loan {
    /// Nothing if a run could spoil something there.
    pub fn take() -> Option<Loan> {
        let folder = File::open(SHARED_MEMORY).ok()?;
        folder.lock().ok()?;
        at_stake().next().is_none().then(|| Loan(folder))
    }
}

impl Drop for Loan {
    /// The run's processes are gone, so a file that is still open is another program's.
    fn drop(&mut self) {
        let left = at_stake().filter(|entry| entry.file_type().is_file() && !is_open(entry.path()));
        left.for_each(|entry| _ = fs::remove_file(entry.path()));
    }
}

fn is_open(path: &Path) -> bool {
    let Ok(file) = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path) else {
        return false;
    };
    // SAFETY: the command takes a number. The lease ends with the descriptor.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_WRLCK) != 0 }
}
