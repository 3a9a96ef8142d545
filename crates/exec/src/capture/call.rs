//! One call of the original, as a stand-in saw it. Paths are those of the place where it ran.

use std::time::Duration;

use model::{Bytes, Exit, FileEntry, Step};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Call {
    /// With the variables that were set for it, and its stdin as far as it was read.
    pub step: Step,
    pub folder: Bytes,
    /// Its own, if it was given one.
    pub home: Option<Bytes>,
    pub named: Vec<Named>,
    pub files: Vec<Found>,
    /// The file that was its stdin, without content.
    pub stdin_file: Option<Found>,
    /// What it read through paths such as /dev/fd/63.
    pub streams: Vec<(Bytes, Bytes)>,
    /// The folders that were too large to take whole.
    pub cut: Vec<Bytes>,
    /// It stopped at some point inside the file that was its stdin.
    pub leaves_stdin_midway: bool,
    /// Nothing if the original was not run, or was cut off.
    pub exit: Option<Exit>,
    pub took: Duration,
    pub flaw: Option<Flaw>,
}

/// A word of the arguments or the variables that is a path.
#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    pub word: Bytes,
    pub path: Bytes,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    /// Its path is absolute. It has no content until [`Station::fill`](super::Station::fill) gives that.
    pub entry: FileEntry,
    pub(super) copy: Option<String>,
    /// Equal for hard links to one file.
    pub inode: (u64, u64),
    /// It was made since the station was, and so by the command.
    pub is_new: bool,
    /// Someone chose its time, and not the clock.
    pub is_dated: bool,
}

/// Why a call gives no case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Flaw {
    Unfinished,
    TooMuchInput,
    TooLarge(Bytes),
    Unreadable(Bytes),
    ReadsFifo(Bytes),
    NamesHostFile(Bytes),
    NamesOriginal,
    Password,
    Private(Bytes),
    /// It holds the value of this variable of the user's.
    Secret(String),
    /// It is affected by this variable of the command's, which looks like a secret.
    NeedsSecret(String),
    Invalid(String),
    /// How it ended where it was made, how in the sandbox, and what it said there.
    EndsOtherwise(Exit, Exit, Bytes),
    Unsteady,
}
