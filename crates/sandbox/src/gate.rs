//! Answers the calls that the filter holds back, where no namespace keeps a run to its own files and processes.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat};
use nix::pty::{posix_openpt, unlockpt};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, getpgid, getpid};

use super::caller::{Call, Reply};
use super::metadata::{self, Naming};
use super::seccomp::Pass;
use super::{loopback, shared_memory};

/// The flags with which `tmpfile()` opens /tmp, whatever `TMPDIR` says.
pub const TMPFILE_FLAGS: i32 = libc::O_RDWR | libc::O_TMPFILE | libc::O_EXCL;
/// Each takes a process first.
pub const SCHEDULING: [&str; 4] = ["sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"];
/// Each takes a kind of target and its number. With each, its number for a process; the next is that for a group.
pub const PRIORITIES: [(&str, i32); 2] = [("setpriority", 0), ("ioprio_set", 1)];

pub struct Gate {
    /// The folders that runs may change.
    pub own: Vec<PathBuf>,
    pub tmp: PathBuf,
    /// Whether to let through a change of metadata whose file cannot be known.
    pub trusts_opaque: Arc<AtomicBool>,
    pub lease: Arc<loopback::Lease>,
    /// The browser has no rules for ports but the gate's.
    pub has_browser: bool,
}

impl Gate {
    /// Starts a thread, which waits to be sent the listener. Being older than the filter, it is never held back itself.
    pub fn open(self) -> io::Result<Sender<OwnedFd>> {
        let (sender, listeners) = channel::<OwnedFd>();
        std::thread::Builder::new().spawn(move || {
            let Ok(listener) = listeners.recv() else { return };
            loop {
                match Call::receive(listener.as_fd()) {
                    Ok(call) => {
                        let reply = self.decide(&call);
                        call.answer(reply);
                    }
                    Err(Errno::ENOENT | Errno::EINTR) => {}
                    // With the listener gone, every such call fails.
                    Err(_) => return,
                }
            }
        })?;
        Ok(sender)
    }

    fn decide(&self, call: &Call) -> io::Result<Reply> {
        let name = call.name();
        let on_metadata = metadata::CALLS.iter().find(|(known, _)| *known == name).map(|(_, naming)| *naming);
        let priority = PRIORITIES.iter().find(|(known, _)| *known == name);
        match (name, on_metadata, priority) {
            _ if call.thread() == getpid().as_raw() => Ok(Reply::Proceed),
            ("connect", ..) if call.is_the_workers() || (call.is_opaque() && !self.has_browser) => Ok(Reply::Proceed),
            ("connect", ..) => loopback::approve(call, &self.lease),
            ("openat", ..) if call.number(2) == TMPFILE_FLAGS => self.open_nameless_file(call),
            ("ioctl", ..) if call.number(1) == libc::TIOCGPTPEER as i32 => swap_terminal(call),
            ("ioctl", ..) => self.approve_change(call, Naming::Descriptor),
            ("truncate", ..) => self.approve_change(call, Naming::Path),
            (_, Some(naming), _) => self.approve_change(call, naming),
            (.., Some((_, process))) => match call.number(0) - process {
                0 if call.number(1) >= 0 => approve_target(call, call.number(1)),
                1 if call.number(1) >= 0 => approve_target(call, -call.number(1)),
                _ => Err(Errno::EPERM.into()),
            },
            _ if shared_memory::CALLS.contains(&name) => shared_memory::serve(call, || self.open_tmp()),
            _ => approve_target(call, call.number(0)),
        }
    }

    fn approve_change(&self, call: &Call, naming: Naming) -> io::Result<Reply> {
        match call.is_opaque() {
            false => metadata::approve(call, naming, &self.own),
            true if self.trusts_opaque.load(Ordering::Relaxed) => Ok(Reply::Proceed),
            true => Err(Errno::EPERM.into()),
        }
    }

    /// A run may have put a link in its place.
    fn open_tmp(&self) -> io::Result<File> {
        File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW).open(&self.tmp)
    }

    /// Such a file can never get a name, so it does not matter in which folder it was asked for.
    fn open_nameless_file(&self, call: &Call) -> io::Result<Reply> {
        let flags = OFlag::from_bits_retain(TMPFILE_FLAGS) | OFlag::O_CLOEXEC;
        call.hand_over(openat(self.open_tmp()?, ".", flags, Mode::S_IRUSR | Mode::S_IWUSR)?.as_fd(), None, 0)
    }
}

/// A process, or with a negative number a group, must be of the caller's own run.
fn approve_target(call: &Call, target: i32) -> io::Result<Reply> {
    let group_of = |pid: i32| getpgid(Some(Pid::from_raw(pid))).map(Pid::as_raw);
    let group = match target {
        0 => return Ok(Reply::Proceed),
        group @ ..0 => group.checked_neg(),
        process => Some(group_of(process)?),
    };
    if group == Some(group_of(call.thread())?) { Ok(Reply::Proceed) } else { Err(Errno::EPERM.into()) }
}

/// `openpty()` asks for the other end of its new terminal. Allowing /dev/pts would open the user's
/// terminals too, so both ends are swapped for those of one that the worker makes.
fn swap_terminal(call: &Call) -> io::Result<Reply> {
    let (master, slave) = open_terminal(OFlag::empty())?;
    call.hand_over(master.as_fd(), Some(call.number(0)), 0)?;
    call.hand_over(slave.as_fd(), None, call.number(2))
}

/// The master and the slave of a new pseudo-terminal. `flags` are for the master.
pub fn open_terminal(flags: OFlag) -> io::Result<(OwnedFd, OwnedFd)> {
    let usual = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let master = posix_openpt(usual | flags)?;
    unlockpt(&master)?;
    let arguments = [master.as_raw_fd().into(), libc::TIOCGPTPEER as _, usual.bits().into(), 0];
    // SAFETY: the request takes flags, and returns a new descriptor, which nothing else owns.
    let slave = unsafe { OwnedFd::from_raw_fd(Pass::own().call(libc::SYS_ioctl, arguments)? as i32) };
    Ok((master.into(), slave))
}
