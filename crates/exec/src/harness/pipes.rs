//! The worker's ends of a run's three pipes. Nothing here blocks.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use model::{Bytes, Limit};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::PollFlags;
use nix::unistd::{pipe2, read, write};
use sandbox::Watch;

const PIPE_BYTES: usize = 64 << 10;

/// Feeds stdin, and closes it at the end of the data.
pub struct Feed<'a> {
    pipe: Option<OwnedFd>,
    rest: &'a [u8],
    /// Keeps the pipe open past the data.
    held: Option<OwnedFd>,
}

impl<'a> Feed<'a> {
    /// Also returns the program's end. Data goes in before the program starts, so that what
    /// it gets from each read does not depend on timing.
    pub fn new(data: &'a [u8]) -> io::Result<(Self, OwnedFd)> {
        Self::holding(data, false)
    }

    fn holding(data: &'a [u8], stays_open: bool) -> io::Result<(Self, OwnedFd)> {
        let (theirs, ours) = pipe2(OFlag::O_CLOEXEC)?;
        let mut feed = Feed { pipe: None, rest: data, held: stays_open.then(|| ours.try_clone()).transpose()? };
        if !data.is_empty() {
            if data.len() > PIPE_BYTES {
                let _ = fcntl(&ours, FcntlArg::F_SETPIPE_SZ(data.len().min(1 << 20) as i32));
            }
            fcntl(&ours, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
            feed.pipe = Some(ours);
            feed.push();
        }
        Ok((feed, theirs))
    }

    pub fn interest(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        self.pipe.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::POLLOUT))
    }

    pub fn push(&mut self) {
        let Some(pipe) = &self.pipe else { return };
        match write(pipe, self.rest) {
            Ok(written) if written < self.rest.len() => self.rest = &self.rest[written..],
            Err(Errno::EAGAIN) => {}
            _ => self.pipe = None,
        }
    }
}

/// Collects stdout or stderr, up to a limit.
pub struct Drain {
    pipe: Option<OwnedFd>,
    pub bytes: Bytes,
    limit: usize,
}

impl Drain {
    pub fn over(pipe: OwnedFd, limit: usize) -> Self {
        Drain { pipe: Some(pipe), bytes: Bytes::default(), limit }
    }

    pub fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    pub fn interest(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        self.pipe.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::POLLIN))
    }

    /// Reads once; call it only when the descriptor is ready.
    pub fn pull(&mut self) -> Result<(), Limit> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        let had = self.bytes.len();
        // Most outputs are short, and zeroing a large buffer for each would show in a profile.
        self.bytes.resize(had + had.clamp(4096, PIPE_BYTES), 0);
        let got = read(pipe, &mut self.bytes[had..]);
        self.bytes.truncate(had + got.unwrap_or(0));
        if got != Err(Errno::EAGAIN) && self.bytes.len() == had {
            self.pipe = None;
        }
        if self.bytes.len() > self.limit {
            self.bytes.truncate(self.limit);
            return Err(Limit::Output);
        }
        Ok(())
    }
}

pub struct Pipes<'a> {
    stdin: Feed<'a>,
    pub stdout: Drain,
    pub stderr: Drain,
}

impl<'a> Pipes<'a> {
    /// Also returns the program's three ends, to be dropped once it has them.
    pub fn new(data: &'a [u8], limit: usize) -> io::Result<(Self, [OwnedFd; 3])> {
        Self::holding(data, limit, false)
    }

    /// If it `stays_open`, stdin does not end until [`Pipes::end_stdin`].
    pub fn holding(data: &'a [u8], limit: usize, stays_open: bool) -> io::Result<(Self, [OwnedFd; 3])> {
        let (stdin, their_stdin) = Feed::holding(data, stays_open)?;
        let (stdout, their_stdout) = pipe2(OFlag::O_CLOEXEC)?;
        let (stderr, their_stderr) = pipe2(OFlag::O_CLOEXEC)?;
        let pipes = Pipes { stdin, stdout: Drain::over(stdout, limit), stderr: Drain::over(stderr, limit) };
        Ok((pipes, [their_stdin, their_stdout, their_stderr]))
    }

    pub fn end_stdin(&mut self) {
        self.stdin.held = None;
    }

    pub fn is_fed(&self) -> bool {
        self.stdin.pipe.is_none()
    }

    pub fn are_open(&self) -> bool {
        self.stdout.is_open() || self.stderr.is_open()
    }

    /// Moves data once, and says whether `event` is readable.
    pub fn pump(&mut self, watch: &mut Watch, event: Option<BorrowedFd>, patience: Duration) -> Result<bool, Limit> {
        let wanted = [
            self.stdin.interest(),
            self.stdout.interest(),
            self.stderr.interest(),
            event.map(|fd| (fd, PollFlags::POLLIN)),
        ];
        let [stdin, stdout, stderr, event] = watch.wait(wanted, patience)?;
        if stdin {
            self.stdin.push();
        }
        if stdout {
            self.stdout.pull()?;
        }
        if stderr {
            self.stderr.pull()?;
        }
        Ok(event)
    }
}

pub fn borrowed(ends: &[OwnedFd; 3]) -> [BorrowedFd<'_>; 3] {
    ends.each_ref().map(AsFd::as_fd)
}
