//! What a program did with a case.

use std::borrow::Cow;
use std::fmt;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Bytes, Case, FileEntry, FileKind, Pauses, Period, Picture, Screens};

/// One entry a step. A run ends early at a step that hits a limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Outcome {
    pub steps: Vec<StepOutcome>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StepOutcome {
    pub exit: Exit,
    /// Also the screen of a terminal, the reply of a server and the page of a web app.
    #[serde(skip_serializing_if = "Bytes::is_empty")]
    pub stdout: Bytes,
    /// On a terminal, the screen before each event that was sent.
    #[serde(skip_serializing_if = "Screens::is_empty")]
    pub screens: Screens,
    #[serde(skip_serializing_if = "Bytes::is_empty")]
    pub stderr: Bytes,
    /// How the folder now differs from the case's files, by path. `~/` is the home folder. Of the files
    /// outside both, it holds those that an argument names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileEntry>,
    /// A line for each file whose time the program chose, with that time and the path.
    #[serde(skip_serializing_if = "Bytes::is_empty")]
    pub times: Bytes,
    /// A line for each hard link and each sparse file, if the case has one, and for the offset of a file as stdin.
    #[serde(skip_serializing_if = "Bytes::is_empty")]
    pub facts: Bytes,
    /// What a page answers to, besides the usual use of its controls. It guides the search and is never compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gestures: Vec<Action>,
    /// When its case ran. It is never compared, and no suite keeps it.
    #[serde(skip_serializing_if = "Period::is_unknown")]
    pub period: Period,
    #[serde(skip_serializing_if = "Pauses::is_empty")]
    #[schemars(skip)]
    pub pauses: Pauses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// The sandbox ended the run.
    Limit(Limit),
    /// The HTTP status of a server's reply.
    Status(u16),
    /// Waiting for more input, on a terminal or in a browser.
    Running,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Time,
    Memory,
    Output,
    Disk,
    Processes,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Stdout,
    Stderr,
    Exit,
    Files,
}

/// A part of a step's outcome that is compared, and masked, as one run of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    Stderr,
    /// A line for each changed file: its kind, mode, path and link target.
    Listing,
    /// The content of the changed file at this position.
    Content(usize),
    Times,
    Facts,
    /// The screen after so many events, where more followed.
    Screen(usize),
}

impl Default for Exit {
    fn default() -> Self {
        Exit::Code(0)
    }
}

impl Exit {
    pub fn is_success(self) -> bool {
        matches!(self, Exit::Code(0) | Exit::Running | Exit::Status(..400))
    }

    /// The exit that prints as this text.
    pub(super) fn from_label(label: &str) -> Option<Exit> {
        let number = label.rsplit(' ').next().and_then(|digits| digits.parse::<i32>().ok());
        let numbered = number.into_iter().flat_map(|number| [Exit::Code(number), Exit::Status(number as u16)]);
        let limits = [Limit::Time, Limit::Memory, Limit::Output, Limit::Disk, Limit::Processes].map(Exit::Limit);
        let signals = (1..=libc::SIGRTMAX()).map(Exit::Signal);
        numbered.chain(limits).chain([Exit::Running]).chain(signals).find(|exit| exit.to_string() == label)
    }

    /// Killed by a fault of its own, not by a signal that a case sent.
    pub fn is_crash(self) -> bool {
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        matches!(self, Exit::Signal(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV | SIGSYS | SIGTRAP))
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Exit::Code(code) => write!(f, "exit {code}"),
            Exit::Signal(number) => match nix::sys::signal::Signal::try_from(*number) {
                Ok(signal) => write!(f, "killed by {signal}"),
                Err(_) => write!(f, "killed by signal {number}"),
            },
            Exit::Limit(Limit::Time) => write!(f, "timed out"),
            Exit::Limit(Limit::Memory) => write!(f, "over the memory limit"),
            Exit::Limit(Limit::Output) => write!(f, "over the output limit"),
            Exit::Limit(Limit::Disk) => write!(f, "over the disk limit"),
            Exit::Limit(Limit::Processes) => write!(f, "over the process limit"),
            Exit::Status(status) => write!(f, "HTTP {status}"),
            Exit::Running => write!(f, "still running"),
        }
    }
}

impl Channel {
    pub const ALL: [Channel; 4] = [Channel::Stdout, Channel::Stderr, Channel::Exit, Channel::Files];
}

impl Stream {
    pub fn channel(self) -> Channel {
        match self {
            Stream::Stdout | Stream::Screen(_) => Channel::Stdout,
            Stream::Stderr => Channel::Stderr,
            Stream::Listing | Stream::Content(_) | Stream::Times | Stream::Facts => Channel::Files,
        }
    }
}

impl FileEntry {
    /// Whether it lies in neither the case's folder nor its home.
    pub fn is_outside(&self) -> bool {
        self.path.starts_with(b"/") || self.path.starts_with(b"../")
    }
}

impl StepOutcome {
    pub fn has_files_outside(&self) -> bool {
        self.files.iter().any(FileEntry::is_outside)
    }

    /// The pseudo-file that holds what a client sent to the scripted server.
    pub const REQUESTS: &str = "/requests sent";
    /// Begins the line of each alert, confirm or prompt. These lines end a page.
    pub const DIALOG: &str = "\n‹dialog: ";

    pub fn ended(exit: Exit) -> Self {
        StepOutcome { exit, ..Self::default() }
    }

    pub fn streams(&self) -> impl Iterator<Item = Stream> + use<> {
        let contents = (0..self.files.len()).map(Stream::Content);
        [Stream::Stdout, Stream::Stderr, Stream::Listing]
            .into_iter()
            .chain(contents)
            .chain([Stream::Times, Stream::Facts])
            .chain((0..self.screens.0.len()).map(Stream::Screen))
    }

    /// The screen after so many events, or the last one.
    pub fn screen(&self, events: usize) -> &Bytes {
        self.screens.0.get(events).unwrap_or(&self.stdout)
    }

    /// The screen of a stream on the channel of stdout.
    pub fn shown(&self, stream: Stream) -> &[u8] {
        if let Stream::Screen(events) = stream { self.screen(events) } else { &self.stdout }
    }

    /// All of them in order, the last one too.
    pub fn each_screen(&self) -> impl Iterator<Item = &Bytes> {
        self.screens.0.iter().chain([&self.stdout])
    }

    /// The events after which a screen first lists this machine's own folders, and not the case's text.
    pub fn leaves_its_folder(&self, case: &Case) -> Option<usize> {
        let without_data = |screen: &Bytes| {
            let text = screen.text();
            let is_given = |row: &&str| case.data().any(|data| data.contains_str(row.trim()));
            String::from_iter(
                Picture::plain(&text).lines().filter(|row| !is_given(row)).map(|row| format!(" {row} \n")),
            )
        };
        let is_outside =
            |screen: &Bytes| Picture::shows_outside(screen) && Picture::shows_outside(without_data(screen).as_bytes());
        self.each_screen().take_while(|_| !self.screens.is_empty()).position(is_outside).filter(|at| *at > 0)
    }

    /// As it stood after so many events, or at its end.
    pub fn after(&self, events: Option<usize>) -> Cow<'_, StepOutcome> {
        match events.and_then(|events| self.screens.0.get(events)) {
            Some(screen) => Cow::Owned(StepOutcome { stdout: screen.clone(), ..Self::ended(Exit::Running) }),
            None => Cow::Borrowed(self),
        }
    }

    pub fn stream(&self, stream: Stream) -> Cow<'_, [u8]> {
        match stream {
            Stream::Stdout | Stream::Screen(_) => Cow::Borrowed(self.shown(stream)),
            Stream::Stderr => Cow::Borrowed(&self.stderr),
            Stream::Times => Cow::Borrowed(&self.times),
            Stream::Facts => Cow::Borrowed(&self.facts),
            Stream::Listing => Cow::Owned(self.files.iter().flat_map(listing_line).collect()),
            Stream::Content(at) => Cow::Borrowed(self.files.get(at).map_or(&[], |file| &file.content)),
        }
    }
}

fn listing_line(file: &FileEntry) -> Vec<u8> {
    let mode = file.permissions();
    let (head, arrow) = match file.kind {
        FileKind::File | FileKind::Hardlink => (format!("file {mode:04o} "), ""),
        FileKind::Dir => (format!("dir {mode:04o} "), ""),
        FileKind::Special | FileKind::Fifo => (format!("special {mode:04o} "), ""),
        FileKind::Symlink => ("symlink ".to_owned(), " -> "),
        FileKind::Removed => ("removed ".to_owned(), ""),
    };
    [head.as_bytes(), &file.path, arrow.as_bytes(), &file.target, b"\n"].concat()
}

impl Outcome {
    pub fn last(&self) -> &StepOutcome {
        static NOTHING: StepOutcome = StepOutcome {
            exit: Exit::Limit(Limit::Time),
            stdout: Bytes(Vec::new()),
            stderr: Bytes(Vec::new()),
            files: Vec::new(),
            times: Bytes(Vec::new()),
            facts: Bytes(Vec::new()),
            gestures: Vec::new(),
            period: Period(None),
            screens: Screens(Vec::new()),
            pauses: Pauses {
                each: Vec::new(),
                processes: Vec::new(),
                asleep: std::time::Duration::ZERO,
                has_pager: false,
            },
        };
        self.steps.last().unwrap_or(&NOTHING)
    }

    /// Why this outcome of the original says nothing about what a rebuild should do.
    /// Endless output still does, by its beginning.
    pub fn breakdown(&self) -> Option<Exit> {
        let is_broken = |step: &&StepOutcome| {
            let says = |text: &str| step.stderr.contains_str(text) || step.stdout.contains_str(text);
            match step.exit {
                Exit::Limit(limit) => limit != Limit::Output,
                // How Rust and Go end after a panic.
                Exit::Code(101) => says("thread '"),
                Exit::Code(2) => says("panic: ") && says("goroutine "),
                // No message could be told from the frames of a traceback that keys have led to.
                Exit::Code(1) => !step.screens.is_empty() && says("Traceback (most recent call last)"),
                exit => exit.is_crash(),
            }
        };
        self.steps.iter().find(is_broken).map(|step| step.exit)
    }

    pub fn ends_like(&self, other: &Outcome) -> bool {
        let ending = |step: &StepOutcome| (step.exit, step.screens.0.len());
        self.steps.iter().map(ending).eq(other.steps.iter().map(ending))
    }

    pub fn exits(&self) -> Vec<Exit> {
        self.steps.iter().map(|step| step.exit).collect()
    }

    pub fn timed_out(&self) -> bool {
        self.last().exit == Exit::Limit(Limit::Time)
    }

    pub fn size(&self) -> usize {
        let files =
            |step: &StepOutcome| step.files.iter().map(|file| file.path.len() + file.content.len()).sum::<usize>();
        let shown = |step: &StepOutcome| step.each_screen().map(|screen| screen.len()).sum::<usize>();
        self.steps.iter().map(|step| shown(step) + step.stderr.len() + files(step)).sum()
    }
}
