//! A call that the filter holds back, and the little that the worker may know of the process that made it.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2};

pub enum Reply {
    Proceed,
    Return(i32),
}

pub struct Call<'a> {
    listener: BorrowedFd<'a>,
    held: libc::seccomp_notif,
}

impl<'a> Call<'a> {
    /// Waits for one. It fails if its caller has died meanwhile.
    pub fn receive(listener: BorrowedFd<'a>) -> nix::Result<Self> {
        // SAFETY: plain data, which the kernel wants zeroed.
        let mut held: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request fills one `seccomp_notif`.
        Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut held) })?;
        Ok(Call { listener, held })
    }

    pub fn answer(self, reply: io::Result<Reply>) {
        let (val, error, flags) = match reply {
            Ok(Reply::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::Return(value)) => (value.into(), 0, 0),
            Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EPERM), 0),
        };
        let reply = libc::seccomp_notif_resp { id: self.held.id, val, error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`. It fails only if the caller has died.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
    }

    pub fn name(&self) -> &'static str {
        syscalls::Sysno::new(self.held.data.nr as usize).map_or("", |call| call.name())
    }

    pub fn thread(&self) -> i32 {
        self.held.pid as i32
    }

    pub fn number(&self, argument: usize) -> i32 {
        self.held.data.args[argument] as i32
    }

    /// The kernel shows nothing of a program whose file can be run but not read.
    pub fn is_opaque(&self) -> bool {
        self.memory().is_err()
    }

    fn memory(&self) -> io::Result<File> {
        File::open(format!("/proc/{}/mem", self.thread()))
    }

    /// Fills `bytes` with what an argument points at, as far as there is memory.
    pub fn read(&self, argument: usize, bytes: &mut [u8]) -> io::Result<()> {
        Ok(self.memory()?.read_at(bytes, self.held.data.args[argument]).map(drop).map_err(|_| Errno::EFAULT)?)
    }

    pub fn is_the_workers(&self) -> bool {
        Path::new(&format!("/proc/self/task/{}", self.thread())).exists()
    }

    /// The path that an argument points at. A null pointer gives an empty one.
    pub fn path(&self, argument: usize) -> io::Result<PathBuf> {
        let mut text = [0; libc::PATH_MAX as usize];
        if self.held.data.args[argument] != 0 {
            self.read(argument, &mut text)?;
        }
        let length = text.iter().position(|byte| *byte == 0).ok_or(Errno::ENAMETOOLONG)?;
        Ok(OsStr::from_bytes(&text[..length]).into())
    }

    /// The file that the caller means by `path`, seen from its descriptor `start`. An empty path means that one.
    pub fn locate(&self, start: i32, path: &Path, follows: bool) -> io::Result<File> {
        let (base, rest) = match descriptor_in(path) {
            Some((descriptor, rest)) => (self.own_file(&format!("fd/{descriptor}"))?, rest),
            None if start == libc::AT_FDCWD || path.is_absolute() => (self.own_file("cwd")?, path),
            None => (self.own_file(&format!("fd/{start}")).map_err(|_| Errno::EBADF)?, path),
        };
        if rest.as_os_str().is_empty() {
            return Ok(base);
        }
        let flags = OFlag::O_PATH | OFlag::O_CLOEXEC | if follows { OFlag::empty() } else { OFlag::O_NOFOLLOW };
        // Through a link to /proc/self, the worker would find its own files.
        Ok(openat2(&base, rest, OpenHow::new().flags(flags).resolve(ResolveFlag::RESOLVE_NO_MAGICLINKS))?.into())
    }

    fn own_file(&self, name: &str) -> io::Result<File> {
        File::options().read(true).custom_flags(libc::O_PATH).open(format!("/proc/{}/{name}", self.thread()))
    }

    /// Gives the caller a copy of `file`, and returns its number there.
    pub fn hand_over(&self, file: BorrowedFd, in_place_of: Option<i32>, flags: i32) -> io::Result<Reply> {
        let addition = libc::seccomp_notif_addfd {
            id: self.held.id,
            flags: in_place_of.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd() as u32,
            newfd: in_place_of.unwrap_or(0) as u32,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        // SAFETY: the request reads one `seccomp_notif_addfd`.
        let number = unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &addition) };
        Ok(Reply::Return(Errno::result(number)?))
    }
}

/// The descriptor through which a path begins, as in /dev/fd/3/name, and the rest.
fn descriptor_in(path: &Path) -> Option<(usize, &Path)> {
    let streams = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
    let stream = streams.iter().position(|stream| path == Path::new(stream)).map(|number| (number, Path::new("")));
    stream.or_else(|| {
        let tables = ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];
        let mut rest = tables.iter().find_map(|table| path.strip_prefix(table).ok())?.components();
        Some((rest.next()?.as_os_str().to_str()?.parse().ok()?, rest.as_path()))
    })
}
