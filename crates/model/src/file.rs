//! One entry of a folder, as a case gives it or a run leaves it.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Bytes;

const MAX_PATH_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 255;
/// What a pipe holds.
pub const MAX_FIFO_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileEntry {
    pub path: Bytes,
    #[serde(default, skip_serializing_if = "FileKind::is_file")]
    pub kind: FileKind,
    #[serde(default, skip_serializing_if = "Bytes::is_empty")]
    pub content: Bytes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(default, skip_serializing_if = "Bytes::is_empty")]
    pub target: Bytes,
    /// When it was last changed and read, if not at 2000-01-01T00:00:00Z.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<FileTime>,
    /// So many zero bytes, which take no room, stand before the content.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub hole: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    #[default]
    File,
    Dir,
    Symlink,
    /// A FIFO or socket. Only in outcomes.
    Special,
    /// Only in outcomes.
    Removed,
    /// Whoever opens it first in a step reads its content. Only in cases.
    Fifo,
    /// Another name of the file `target`. Only in cases.
    Hardlink,
}

impl FileKind {
    pub fn is_file(&self) -> bool {
        *self == FileKind::File
    }
}

/// Permission bits, written in octal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Mode(pub u32);

impl TryFrom<String> for Mode {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        match u32::from_str_radix(&text, 8) {
            Ok(bits) if bits <= 0o7777 => Ok(Mode(bits)),
            _ => Err(format!("mode {text:?} is not octal, such as \"0644\"")),
        }
    }
}

impl From<Mode> for String {
    fn from(mode: Mode) -> String {
        format!("{:04o}", mode.0)
    }
}

/// Written as in RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct FileTime(pub Timestamp);

impl FileTime {
    /// Of every file that states none.
    pub const USUAL: FileTime = FileTime(Timestamp::constant(946_684_800, 0));

    /// Nothing outside the years that every file system can hold.
    pub fn at(seconds: i64, nanoseconds: i32) -> Option<Self> {
        Timestamp::new(seconds, nanoseconds).ok().filter(|_| (0..=i32::MAX.into()).contains(&seconds)).map(FileTime)
    }
}

impl TryFrom<String> for FileTime {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let time = text.parse::<Timestamp>().ok().and_then(|time| Self::at(time.as_second(), time.subsec_nanosecond()));
        time.ok_or_else(|| format!("time {text:?} is not one from 1970 to 2037, such as \"2021-03-04T05:06:07Z\""))
    }
}

impl From<FileTime> for String {
    fn from(time: FileTime) -> String {
        time.0.to_string()
    }
}

impl FileEntry {
    pub fn hardlink(path: impl Into<Bytes>, target: impl Into<Bytes>) -> Self {
        FileEntry { target: target.into(), ..Self::of_kind(path, FileKind::Hardlink) }
    }

    /// Its own mode and time count only where it is no link to another.
    pub fn has_mode(&self) -> bool {
        self.mode.is_some() && !matches!(self.kind, FileKind::Symlink | FileKind::Hardlink)
    }

    pub fn file(path: impl Into<Bytes>, content: impl Into<Bytes>) -> Self {
        FileEntry { content: content.into(), ..Self::of_kind(path, FileKind::File) }
    }

    pub fn symlink(path: impl Into<Bytes>, target: impl Into<Bytes>) -> Self {
        FileEntry { target: target.into(), ..Self::of_kind(path, FileKind::Symlink) }
    }

    pub fn of_kind(path: impl Into<Bytes>, kind: FileKind) -> Self {
        FileEntry { path: path.into(), kind, ..Self::default() }
    }

    /// The mode in force: the given one, or what umask 022 leaves.
    pub fn permissions(&self) -> u32 {
        let usual = if self.kind == FileKind::Dir { 0o755 } else { 0o644 };
        self.mode.map_or(usual, |mode| mode.0)
    }

    /// The folders that hold this entry, outermost first.
    pub fn parents(&self) -> impl Iterator<Item = &[u8]> {
        let slashes = self.path.iter().enumerate().filter(|(_, byte)| **byte == b'/');
        slashes.map(|(at, _)| &self.path[..at])
    }

    pub fn validate(&self) -> Result<()> {
        let path = &self.path;
        let plain = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&0);
        ensure!(
            path.split(|byte| *byte == b'/').all(plain),
            "file path {path:?} must be relative, without `.`, `..` or empty parts"
        );
        ensure!(
            path.len() <= MAX_PATH_BYTES && path.split(|byte| *byte == b'/').all(|name| name.len() <= MAX_NAME_BYTES),
            "a file path is over {MAX_PATH_BYTES} bytes, or a name in it over {MAX_NAME_BYTES}"
        );
        match self.kind {
            FileKind::Special | FileKind::Removed => {
                bail!("file {path:?}: kind must be file, dir, symlink, hardlink or fifo")
            }
            FileKind::Symlink => ensure!(
                (1..=MAX_PATH_BYTES).contains(&self.target.len()) && !self.target.contains(&0),
                "symlink {path:?} needs a target of 1 to {MAX_PATH_BYTES} bytes without NUL"
            ),
            FileKind::Fifo => ensure!(self.content.len() <= MAX_FIFO_BYTES, "fifo {path:?} holds over 64 KiB"),
            FileKind::File | FileKind::Dir | FileKind::Hardlink => {}
        }
        ensure!(self.hole == 0 || self.kind.is_file(), "{path:?} is no plain file, so it can have no hole");
        Ok(())
    }
}
