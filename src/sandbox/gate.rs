//! Answers the calls that the filter holds back. It sees only their registers, never a program's memory.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::pty::{posix_openpt, unlockpt};
use nix::unistd::{Pid, getpgid};

use super::Jail;

/// The flags with which `tmpfile()` opens /tmp, whatever `TMPDIR` says.
pub const TMPFILE_FLAGS: i32 = libc::O_RDWR | libc::O_TMPFILE | libc::O_EXCL;

enum Reply {
    Proceed,
    Return(i32),
}

struct Call<'a> {
    listener: BorrowedFd<'a>,
    held: libc::seccomp_notif,
}

/// Answers one waiting call.
pub fn answer(listener: BorrowedFd, jail: &Jail) {
    // SAFETY: plain data, which the kernel wants zeroed.
    let mut held: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: the request fills one `seccomp_notif`.
    if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut held) } != 0 {
        return;
    }
    let call = Call { listener, held };
    let reply = match held.data.nr.into() {
        libc::SYS_openat => call.open_nameless_file(jail),
        libc::SYS_ioctl => call.open_terminal(jail),
        _ => call.approve_signal(),
    };
    let (val, error, flags) = match reply {
        Ok(Reply::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Ok(Reply::Return(value)) => (value.into(), 0, 0),
        Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EPERM), 0),
    };
    let reply = libc::seccomp_notif_resp { id: held.id, val, error, flags };
    // SAFETY: the request reads one `seccomp_notif_resp`. It fails only if the caller has died.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
}

impl Call<'_> {
    /// A signal must stay inside the run. The target is the first argument of every call that sends one.
    fn approve_signal(&self) -> io::Result<Reply> {
        let group_of = |pid: i32| getpgid(Some(Pid::from_raw(pid))).map(Pid::as_raw);
        let group = match self.held.data.args[0] as i32 {
            0 => return Ok(Reply::Proceed),
            group @ ..0 => group.checked_neg(),
            process => Some(group_of(process)?),
        };
        if group == Some(group_of(self.held.pid as i32)?) { Ok(Reply::Proceed) } else { Err(Errno::EPERM.into()) }
    }

    /// Such a file can never get a name, so it does not matter in which folder it was asked for.
    fn open_nameless_file(&self, jail: &Jail) -> io::Result<Reply> {
        let file: File = tempfile::tempfile_in(&jail.folders.tmp.path)?;
        self.hand_over(file.as_fd(), None, 0).map(Reply::Return)
    }

    /// `openpty()` asks for the other end of its new terminal. Allowing /dev/pts would open the user's
    /// terminals too, so both ends are swapped for those of one that the worker makes.
    fn open_terminal(&self, jail: &Jail) -> io::Result<Reply> {
        let [master, _, flags, ..] = self.held.data.args.map(|argument| argument as i32);
        let ends = jail.open_terminal(OFlag::empty())?;
        self.hand_over(ends.0.as_fd(), Some(master), 0)?;
        self.hand_over(ends.1.as_fd(), None, flags & libc::O_CLOEXEC).map(Reply::Return)
    }

    /// Gives the caller a copy of `file`, and returns its number there.
    fn hand_over(&self, file: BorrowedFd, in_place_of: Option<i32>, flags: i32) -> io::Result<i32> {
        let addition = libc::seccomp_notif_addfd {
            id: self.held.id,
            flags: in_place_of.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd() as u32,
            newfd: in_place_of.unwrap_or(0) as u32,
            newfd_flags: flags as u32,
        };
        // SAFETY: the request reads one `seccomp_notif_addfd`.
        let number = unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &addition) };
        Ok(Errno::result(number)?)
    }
}

impl Jail {
    /// The master and the slave of a new pseudo-terminal. `flags` are for the master.
    pub fn open_terminal(&self, flags: OFlag) -> io::Result<(OwnedFd, OwnedFd)> {
        let usual = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
        let master = posix_openpt(usual | flags)?;
        unlockpt(&master)?;
        let arguments = [master.as_raw_fd().into(), libc::TIOCGPTPEER as _, usual.bits().into(), 0];
        // SAFETY: the request takes flags, and returns a new descriptor, which nothing else owns.
        let slave = unsafe { OwnedFd::from_raw_fd(self.pass.call(libc::SYS_ioctl, arguments)? as i32) };
        Ok((master.into(), slave))
    }
}
