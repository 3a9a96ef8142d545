//! Follows a traced run, and lets it go on past one-shot traps.

use std::os::fd::{AsFd, BorrowedFd};

use model::Exit;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::Child;
use super::jail::exit_of;
use super::seccomp::Pass;

/// Where the instruction pointer lies in x86-64's `user_regs_struct`.
const POINTER_OFFSET: i64 = 16 * 8;

pub struct Tracer {
    /// Readable when a traced thread has stopped or ended.
    stops: SignalFd,
}

impl Tracer {
    pub fn new() -> nix::Result<Self> {
        Ok(Tracer {
            stops: SignalFd::with_flags(
                &SigSet::from(Signal::SIGCHLD),
                SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC,
            )?,
        })
    }

    pub fn event(&self) -> BorrowedFd<'_> {
        self.stops.as_fd()
    }

    /// Lets every stopped thread go on, and gives `child`'s exit once it has ended. For a thread
    /// at a trap, `lookup` is given its id and the address, and returns the byte that belongs there.
    pub fn attend(
        &self,
        child: &Child,
        has_started: &mut bool,
        lookup: &mut impl FnMut(i32, u64) -> Option<u8>,
    ) -> Option<Exit> {
        while let Ok(Some(_)) = self.stops.read_signal() {}
        let mut exit = None;
        loop {
            let mut status = 0;
            // SAFETY: `status` outlives the call. nix cannot report real-time signals.
            let thread = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) };
            if thread <= 0 {
                return exit;
            } else if !libc::WIFSTOPPED(status) {
                exit = exit.or((thread == child.pid.as_raw()).then(|| exit_of(status)));
                continue;
            }
            let signal = libc::WSTOPSIG(status);
            let is_ours = if !std::mem::replace(has_started, true) {
                let follow = libc::PTRACE_O_TRACECLONE
                    | libc::PTRACE_O_TRACEFORK
                    | libc::PTRACE_O_TRACEVFORK
                    | libc::PTRACE_O_TRACEEXEC
                    | libc::PTRACE_O_EXITKILL;
                self.tell(libc::PTRACE_SETOPTIONS as _, thread, 0, follow.into()).is_some()
            } else {
                // A new thread starts with SIGSTOP, and an event has its number above the signal's.
                signal == libc::SIGSTOP
                    || status >> 16 != 0
                    || (signal == libc::SIGTRAP && self.step_back(thread, lookup).is_some())
            };
            self.tell(libc::PTRACE_CONT as _, thread, 0, if is_ours { 0 } else { signal.into() });
        }
    }

    fn step_back(&self, thread: i32, lookup: &mut impl FnMut(i32, u64) -> Option<u8>) -> Option<()> {
        let trap = self.peek(libc::PTRACE_PEEKUSER as _, thread, POINTER_OFFSET)? - 1;
        let byte = lookup(thread, trap as u64)?;
        // An aligned word never crosses into a page that is not there.
        let (address, shift) = (trap & !7, (trap & 7) * 8);
        let word = self.peek(libc::PTRACE_PEEKTEXT as _, thread, address)?;
        self.tell(libc::PTRACE_POKETEXT as _, thread, address, word & !(0xff << shift) | i64::from(byte) << shift)?;
        self.tell(libc::PTRACE_POKEUSER as _, thread, POINTER_OFFSET, trap)
    }

    fn tell(&self, request: i64, thread: i32, address: i64, data: i64) -> Option<()> {
        // SAFETY: every request passed here takes plain numbers, and touches only the traced process.
        unsafe { Pass::own().call(libc::SYS_ptrace, [request, thread.into(), address, data]) }.ok().map(drop)
    }

    fn peek(&self, request: i64, thread: i32, address: i64) -> Option<i64> {
        let mut word = 0i64;
        // SAFETY: the raw call stores one word through its last argument, which outlives it.
        unsafe { Pass::own().call(libc::SYS_ptrace, [request, thread.into(), address, (&raw mut word) as i64]) }
            .ok()
            .map(|_| word)
    }
}
