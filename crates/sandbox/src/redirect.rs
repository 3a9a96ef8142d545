//! Makes a command start one program where it asks for another, with no change to its files or its variables.
//!
//! Each `execve` waits for this process. A caller that names the program is stopped once, before that program is
//! loaded, and its call is given another path. So the program itself is never traced.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::caller::{Call, Reply};
use super::{STAND_IN, seccomp};

/// A function may use so many bytes below its stack pointer.
const RED_ZONE: u64 = 128;

pub struct Redirect(OwnedFd);

impl Redirect {
    /// For all that the calling thread starts from now on. Another thread must [serve](Self::serve) it.
    pub fn install() -> Result<Redirect> {
        seccomp::listen_for_exec().map(Redirect)
    }

    /// Waits this long for one call, and answers it. A call of `program` under one of `names` starts `stand_in`, or
    /// else goes on and gives the error. Nothing once no process is left that could call.
    pub fn serve(
        &self,
        milliseconds: u8,
        program: &Path,
        names: &[PathBuf],
        stand_in: &Path,
    ) -> Option<io::Result<()>> {
        let mut listener = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        _ = poll(&mut listener, milliseconds);
        let events = listener[0].revents().unwrap_or(PollFlags::empty());
        if !events.contains(PollFlags::POLLIN) {
            return (!events.contains(PollFlags::POLLHUP)).then_some(Ok(()));
        }
        let Ok(call) = Call::receive(self.0.as_fd()) else { return Some(Ok(())) };
        let identity = |found: std::fs::Metadata| (found.dev(), found.ino());
        let is_program = |path: PathBuf| {
            let file = || call.locate(libc::AT_FDCWD, &path, true)?.metadata().map(identity);
            names.iter().any(|name| path.ends_with(name))
                && file().is_ok_and(|own| program.metadata().is_ok_and(|found| identity(found) == own))
        };
        let is_stand_in = || {
            std::fs::read_to_string(format!("/proc/{}/comm", call.thread())).is_ok_and(|name| name.trim() == STAND_IN)
        };
        let is_wanted = call.path(0).is_ok_and(is_program) && !is_stand_in() && stand_in.exists();
        let turned = if is_wanted { turn(Pid::from_raw(call.thread()), stand_in) } else { Ok(()) };
        // A call that was turned has been withdrawn, and comes again.
        call.answer(Ok(Reply::Proceed));
        Some(turned)
    }
}

fn turn(thread: Pid, path: &Path) -> io::Result<()> {
    ptrace::seize(thread, ptrace::Options::empty())?;
    ptrace::interrupt(thread)?;
    let pending = match waitpid(thread, Some(WaitPidFlag::__WALL))? {
        WaitStatus::Stopped(_, signal) => Some(signal),
        _ => None,
    };
    let rewrite = || -> io::Result<()> {
        let (mut registers, text) = (ptrace::getregs(thread)?, [path.as_os_str().as_bytes(), b"\0"].concat());
        #[cfg(target_arch = "x86_64")]
        let (stack, argument) = (registers.rsp, &mut registers.rdi);
        #[cfg(target_arch = "aarch64")]
        let (stack, argument) = (registers.sp, &mut registers.regs[0]);
        *argument = stack - RED_ZONE - text.len() as u64;
        File::options().write(true).open(format!("/proc/{thread}/mem"))?.write_all_at(&text, *argument)?;
        Ok(ptrace::setregs(thread, registers)?)
    };
    rewrite().and(ptrace::detach(thread, pending).map_err(Into::into))
}
