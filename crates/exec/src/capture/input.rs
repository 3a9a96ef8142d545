//! Notes what a program reads from a descriptor, and takes no byte from it that the program has not read.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileExt, FileTypeExt};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{MsgFlags, recv};
use sandbox::descriptors::{tee, unread};

const MAX_BYTES: usize = 8 << 20;
const PIPE_BYTES: usize = 64 << 10;
/// So many milliseconds may pass until a pipe is closed.
const FOR_A_WRITER: u8 = 100;

pub struct Input {
    pub number: RawFd,
    source: File,
    way: Way,
    taken: Vec<u8>,
}

enum Way {
    /// The program reads a file itself, from this offset on.
    File(u64),
    /// It gets a pipe with a copy of what waits, so many bytes of it. Those that it has read are then taken from the source.
    Copied { theirs: OwnedFd, ours: Option<OwnedFd>, offered: usize },
    /// It reads a device itself, which is as good as empty.
    Device,
}

/// What a program was given.
pub struct Given {
    /// Nothing if it is too much for a case.
    pub bytes: Option<Vec<u8>>,
    /// Of a file, how many bytes the program went past.
    pub offset: Option<u64>,
}

impl Input {
    pub fn of(fd: BorrowedFd) -> io::Result<Input> {
        let mut source = File::from(fd.try_clone_to_owned()?);
        let way = match source.metadata()?.file_type() {
            kind if kind.is_file() => Way::File(source.stream_position()?),
            kind if kind.is_fifo() || kind.is_socket() => {
                let (theirs, ours) = io::pipe()?;
                Way::Copied { theirs: theirs.into(), ours: Some(ours.into()), offered: 0 }
            }
            _ => Way::Device,
        };
        Ok(Input { number: fd.as_raw_fd(), source, way, taken: Vec::new() })
    }

    /// What the program gets in place of the descriptor.
    pub fn replacement(&self) -> Option<RawFd> {
        if let Way::Copied { theirs, .. } = &self.way { Some(theirs.as_raw_fd()) } else { None }
    }

    /// Nothing tells when a pipe has been emptied, so it must be looked at again soon.
    pub fn is_offering(&self) -> bool {
        matches!(self.way, Way::Copied { offered: 1.., ours: Some(_), .. })
    }

    pub fn interest(&self) -> Option<BorrowedFd<'_>> {
        matches!(self.way, Way::Copied { offered: 0, ours: Some(_), .. }).then(|| self.source.as_fd())
    }

    /// Never blocks. Says whether the program has read more.
    pub fn relay(&mut self) -> bool {
        let Way::Copied { theirs, ours, offered } = &mut self.way else { return false };
        let read = offered.saturating_sub(unread(theirs.as_fd()));
        self.taken.truncate(MAX_BYTES + 1);
        // Another reader may have been quicker.
        _ = (&self.source).take(read.min(unread(self.source.as_fd())) as u64).read_to_end(&mut self.taken);
        *offered -= read;
        if let Some(pipe) = ours.as_ref().filter(|_| *offered == 0) {
            match tee(self.source.as_fd(), pipe.as_fd(), PIPE_BYTES).or_else(|error| peek(error, &self.source, pipe)) {
                Err(Errno::EAGAIN | Errno::EINTR) => {}
                Ok(0) | Err(_) => *ours = None,
                Ok(count) => *offered = count,
            }
        }
        let mut state = [PollFd::new(self.source.as_fd(), PollFlags::empty())];
        if poll(&mut state, PollTimeout::ZERO) == Ok(1) && unread(self.source.as_fd()) <= *offered {
            *ours = None;
        }
        read > 0
    }

    /// For a call whose program is not run.
    pub fn drain(&mut self) {
        if matches!(self.way, Way::Copied { .. }) {
            _ = (&self.source).take(MAX_BYTES as u64 + 1).read_to_end(&mut self.taken);
        }
    }

    /// A file is read before the program can change it.
    pub fn look_ahead(&mut self) -> io::Result<()> {
        if let Way::File(start) = self.way {
            self.taken =
                vec![0; self.source.metadata()?.len().saturating_sub(start).min(MAX_BYTES as u64 + 1) as usize];
            self.source.read_exact_at(&mut self.taken, start)?;
        }
        Ok(())
    }

    /// Also notes what the program has left in a pipe, and leaves it there.
    fn note_waiting(&mut self) -> io::Result<()> {
        _ = poll(&mut [PollFd::new(self.source.as_fd(), PollFlags::empty())], FOR_A_WRITER);
        let (mut copy, pipe) = io::pipe()?;
        tee(self.source.as_fd(), pipe.as_fd(), PIPE_BYTES)?;
        drop(pipe);
        copy.read_to_end(&mut self.taken).map(drop)
    }

    /// A script's input counts `as_offered`, since a rebuild may read what the original does not.
    pub fn finish(mut self, as_offered: bool) -> Given {
        if let Way::Copied { ours, .. } = &mut self.way {
            *ours = None;
            self.relay();
            _ = as_offered.then(|| self.note_waiting());
        }
        let offset = if let Way::File(start) = self.way {
            self.source.stream_position().ok().map(|end| end.saturating_sub(start))
        } else {
            None
        };
        Given { offset, bytes: Some(self.taken).filter(|taken| taken.len() <= MAX_BYTES) }
    }
}

/// `tee` refuses a socket with this `error`.
fn peek(error: Errno, socket: &File, pipe: &OwnedFd) -> nix::Result<usize> {
    if error != Errno::EINVAL {
        return Err(error);
    }
    let mut waiting = [0; libc::PIPE_BUF];
    let count = recv(socket.as_raw_fd(), &mut waiting, MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT)?;
    nix::unistd::write(pipe, &waiting[..count])
}
