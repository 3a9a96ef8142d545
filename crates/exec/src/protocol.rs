//! The messages between a runner and its worker, and their framing.

use std::borrow::Cow;
use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use model::{Bytes, Case, Outcome};
use sandbox::Plan;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Compared, Side, Subjects, Trace};

/// The first message. The worker answers with its folder, or with why it has no sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub plan: Plan,
    pub subjects: Subjects,
}

pub type Ready = Result<PathBuf, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunMode {
    /// For searching: may start warm, run an instrumented copy or wait less for a screen.
    Quick,
    /// Quick, but a last step that sleeps too much between its keys gets no more of them.
    Impatient,
    /// A run of a compiled rebuild's copy, for its trace. No verdict may rest on its outcome.
    Probed,
    /// Quick, but never instrumented.
    Plain,
    /// A run of a rebuild with probes that logs what it compares. Its outcome means nothing.
    Logged,
    /// A run of the rebuild with this mutant planted in its code, or with none, to compare with.
    Mutated(Option<u32>),
    /// The unmodified program, started cold. Verdicts rest on these.
    Exact,
    /// Exact, with what no program may rely on changed: process, device and inode numbers, directory order,
    /// and how soon a server answers.
    Shaken,
    /// Exact, but stopped again and again, so that whatever takes this long takes twice as long or more.
    Stalled(Duration),
    /// Exact, in a time zone that is so many seconds ahead, which may be years.
    Postdated(i64),
    /// Exact, where the names of users and groups cannot be looked up.
    Anonymous,
    /// Exact, but a last screen is not taken while the program sleeps. The rebuild's system calls tell that. The original
    /// is taken to sleep if it leaves the keyboard unread.
    Awaited,
    /// Exact, with a screenshot of the last page.
    Photographed,
}

impl RunMode {
    pub fn is_hasty(self) -> bool {
        matches!(self, RunMode::Quick | RunMode::Impatient | RunMode::Plain) || self.runs_altered_code()
    }

    pub fn runs_altered_code(self) -> bool {
        matches!(self, RunMode::Probed | RunMode::Logged | RunMode::Mutated(_))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Order<'a> {
    pub side: Side,
    pub case: Cow<'a, Case>,
    pub mode: RunMode,
    /// For each step.
    pub timeout: Duration,
    pub time_left: Duration,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ran {
    pub outcome: Outcome,
    pub took: Duration,
    /// It was no plain start of the program's own file, but a fork or a copy.
    pub was_warm: bool,
    /// Starts that were made again: a fork gave up, or they showed the name of the file.
    pub false_starts: usize,
    /// The original's probes that this worker had not seen before, or those that a page's scripts met.
    pub blocks: Vec<u32>,
    /// The probes of the rebuild that were met.
    pub trace: Option<Trace>,
    pub compared: Vec<Compared>,
    /// PNG.
    pub screenshot: Option<Bytes>,
}

#[derive(Serialize, Deserialize)]
pub enum Failure {
    /// `exec` failed with this error number.
    Exec(i32),
    /// The run had less room than its limit promises.
    DiskFull,
    Other(String),
}

pub type Answer = Result<Ran, Failure>;

/// A socket for each direction: on a shared one, whoever waits for an answer is also woken when its question is read.
pub struct Link {
    incoming: BufReader<UnixStream>,
    outgoing: UnixStream,
    buffer: Vec<u8>,
}

impl Link {
    pub fn new(incoming: UnixStream, outgoing: UnixStream) -> Self {
        Link { incoming: BufReader::with_capacity(64 << 10, incoming), outgoing, buffer: Vec::new() }
    }

    pub fn wait_at_most(&self, patience: Duration) -> io::Result<()> {
        self.incoming.get_ref().set_read_timeout(Some(patience))
    }

    pub fn close(&self) {
        _ = self.incoming.get_ref().shutdown(Shutdown::Both);
        _ = self.outgoing.shutdown(Shutdown::Both);
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.buffer.clear();
        self.buffer.extend([0; 4]);
        rmp_serde::encode::write_named(&mut self.buffer, message).map_err(io::Error::other)?;
        let length = u32::try_from(self.buffer.len() - 4).map_err(io::Error::other)?;
        self.buffer[..4].copy_from_slice(&length.to_le_bytes());
        self.outgoing.write_all(&self.buffer)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut length = [0; 4];
        self.incoming.read_exact(&mut length)?;
        self.buffer.resize(u32::from_le_bytes(length) as usize, 0);
        self.incoming.read_exact(&mut self.buffer)?;
        rmp_serde::from_slice(&self.buffer).map_err(io::Error::other)
    }
}
