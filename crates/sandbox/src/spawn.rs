//! Starts a program with vfork semantics: no page table is copied, and few calls precede `exec`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::unistd::Pid;
use seccompiler::sock_filter;

use super::seccomp::Pass;

const STACK_BYTES: usize = 32 << 10;

pub struct Launch<'a> {
    pub program: &'a CStr,
    /// From `argv[0]` on.
    pub args: &'a [CString],
    pub env: &'a [CString],
    pub folder: &'a CStr,
    pub stdio: [BorrowedFd<'a>; 3],
    /// Which of those three it starts without.
    pub closed: [bool; 3],
    pub umask: Option<u32>,
    /// Make stdout the controlling terminal.
    pub terminal: bool,
    /// Further descriptors, each with the number that it gets. None of them may have such a number now.
    pub handed: &'a [(RawFd, RawFd)],
    pub is_browser: bool,
    /// Which of the plan's views it gets.
    pub view: usize,
}

pub struct Child {
    pub pid: Pid,
    /// Becomes readable when the process has ended.
    pub ended: OwnedFd,
}

struct Handover<'a> {
    launch: &'a Launch<'a>,
    args: Vec<*const c_char>,
    env: Vec<*const c_char>,
    ruleset: Option<RawFd>,
    filter: Option<&'a [sock_filter]>,
    pass: Pass,
    failure: Option<Errno>,
}

pub(super) fn spawn(launch: &Launch, ruleset: Option<&OwnedFd>, filter: Option<&[sock_filter]>) -> io::Result<Child> {
    let pointers =
        |strings: &[CString]| strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
    let mut handover = Handover {
        launch,
        args: pointers(launch.args),
        env: pointers(launch.env),
        ruleset: ruleset.map(AsRawFd::as_raw_fd),
        filter,
        pass: Pass::own(),
        failure: None,
    };
    let mut stack = [std::mem::MaybeUninit::<u128>::uninit(); STACK_BYTES / 16];
    let mut pidfd: c_int = -1;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD;
    // SAFETY: CLONE_VFORK holds this thread until the child has called `exec` or exited, so the
    // stack and the handover outlive the child's use of them and are not used meanwhile.
    let pid = Errno::result(unsafe {
        libc::clone(child_main, stack.as_mut_ptr_range().end.cast(), flags, (&raw mut handover).cast(), &raw mut pidfd)
    })?;
    // SAFETY: CLONE_PIDFD stored a new descriptor, which nothing else owns.
    let child = Child { pid: Pid::from_raw(pid), ended: unsafe { OwnedFd::from_raw_fd(pidfd) } };
    match handover.failure {
        None => Ok(child),
        Some(error) => {
            let _ = nix::sys::wait::waitpid(child.pid, None);
            Err(error.into())
        }
    }
}

extern "C" fn child_main(handover: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its own `Handover`, and is suspended while this runs.
    let handover = unsafe { &mut *handover.cast::<Handover>() };
    handover.failure = become_program(handover).err();
    127
}

/// Shares the worker's memory, so it makes plain system calls only: no allocation and no lock.
fn become_program(handover: &Handover) -> nix::Result<()> {
    let Handover { launch, pass, .. } = handover;
    // SAFETY: every pointer comes from a string or vector that `spawn` keeps alive, both vectors
    // end with a null pointer, and a zeroed `sigset_t` is the empty set.
    unsafe {
        // A session costs a scheduler group, and only a terminal needs one.
        pass.call(if launch.terminal { libc::SYS_setsid } else { libc::SYS_setpgid }, [0; 4])?;
        Errno::result(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))?;
        for (target, source) in launch.stdio.iter().enumerate() {
            Errno::result(libc::dup2(source.as_raw_fd(), target as c_int))?;
        }
        for (target, _) in launch.closed.iter().enumerate().filter(|(_, is_closed)| **is_closed) {
            libc::close(target as c_int);
        }
        if let Some(mask) = launch.umask {
            libc::umask(mask);
        }
        if launch.terminal {
            Errno::result(libc::ioctl(1, libc::TIOCSCTTY, 0))?;
        }
        Errno::result(libc::chdir(launch.folder.as_ptr()))?;
        if let Some(ruleset) = handover.ruleset {
            Errno::result(libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0))?;
        }
        for (source, target) in launch.handed {
            Errno::result(libc::dup2(*source, *target))?;
        }
        if let Some(filter) = handover.filter {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
            Errno::result(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program))?;
        }
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        libc::execve(launch.program.as_ptr(), handover.args.as_ptr(), handover.env.as_ptr());
    }
    Err(Errno::last())
}

/// The kernel tells the terminal's programs with SIGWINCH.
pub fn set_terminal_size(terminal: BorrowedFd, rows: u16, cols: u16) -> nix::Result<()> {
    let size = libc::winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: TIOCSWINSZ reads one `winsize`, which outlives the call.
    Errno::result(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCSWINSZ, &size) }).map(drop)
}
