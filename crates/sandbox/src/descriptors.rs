//! What a stand-in does with the descriptors and signals that it shares with its caller.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::errno::Errno;
use nix::sys::signal::{SigHandler, SigSet, Signal, raise, signal};

/// One that this process was started with, unless it is closed.
pub fn inherited(number: RawFd) -> Option<BorrowedFd<'static>> {
    // SAFETY: the first call only asks about the number. What is open without CLOEXEC was not opened here, and so is
    // never closed here.
    unsafe { (number >= 0 && libc::fcntl(number, libc::F_GETFD) == 0).then(|| BorrowedFd::borrow_raw(number)) }
}

/// The bytes that wait in a pipe or a socket.
pub fn unread(fd: BorrowedFd) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: the request stores one integer, which outlives it.
    unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONREAD, &mut count) };
    count as usize
}

/// Copies what waits in one pipe into another, and takes none of it away. It never blocks.
pub fn tee(from: BorrowedFd, to: BorrowedFd, most: usize) -> nix::Result<usize> {
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::tee(from.as_raw_fd(), to.as_raw_fd(), most, libc::SPLICE_F_NONBLOCK) })
        .map(|count| count as usize)
}

/// Rows and columns.
pub fn terminal_size(terminal: BorrowedFd) -> (u16, u16) {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the request fills one `winsize`, which outlives it.
    unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCGWINSZ, &mut size) };
    (size.ws_row, size.ws_col)
}

/// Has a command start as this process did, with `mask` for its signals, but with each first descriptor of `moves` in
/// place of the second. A `terminal` controls a new session. It dies with this process.
pub fn hand_down(command: &mut Command, moves: Vec<(RawFd, RawFd)>, mask: SigSet, terminal: Option<RawFd>) {
    // SAFETY: no handler is involved. From here on, a reader that has gone must not end this process.
    let on_broken_pipe = unsafe { signal(Signal::SIGPIPE, SigHandler::SigIgn) }.unwrap_or(SigHandler::SigDfl);
    // SAFETY: the closure makes plain system calls only, and the disposition that it sets is no handler.
    unsafe {
        command.pre_exec(move || -> io::Result<()> {
            moves.iter().try_for_each(|(from, to)| Errno::result(libc::dup2(*from, *to)).map(drop))?;
            if let Some(terminal) = terminal {
                Errno::result(libc::setsid())?;
                Errno::result(libc::ioctl(terminal, libc::TIOCSCTTY, 0))?;
            }
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
            signal(Signal::SIGPIPE, on_broken_pipe)?;
            Ok(mask.thread_set_mask()?)
        })
    };
}

/// Ends this process as a signal has ended its child, but with no dump of its own memory.
pub fn die_by(number: i32) {
    if let Ok(fatal) = Signal::try_from(number) {
        _ = nix::sys::prctl::set_dumpable(false);
        // SAFETY: no handler is involved.
        _ = unsafe { signal(fatal, SigHandler::SigDfl) };
        _ = SigSet::from(fatal).thread_unblock().and_then(|()| raise(fatal));
    }
}
