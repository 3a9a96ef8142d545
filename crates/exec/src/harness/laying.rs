//! Puts a case's files into the work folder.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use jiff::Timestamp;
use model::{Case, Exit, FileEntry, FileKind, FileTime, Outcome, ProgramKind, StepOutcome};
use sandbox::{Folders, remove_tree};

use super::files::implied_folders;
use crate::RunMode;
use crate::protocol::Order;

/// A postdated run's time zone, in its temporary folder. Only a file can hold an offset of over a day.
pub const ZONE_FILE: &str = ".postdated";
/// Fewer files are as quickly laid anew.
const LEAST_TREE: usize = 12;
const LOOK_FOR_READER: Duration = Duration::from_micros(300);

/// A TZif file whose offset holds only for the two hours around now. Fixed instants then stay as they are, and
/// Python, which refuses such an offset in January or July, still starts.
fn zone_file(by: i64) -> Vec<u8> {
    let header = |transitions: u32, kinds: u32| {
        [&b"TZif2"[..], &[0; 15], &[0, 0, 0, transitions, kinds, 4].map(u32::to_be_bytes).concat()].concat()
    };
    let kind = |offset: i64| [&(offset as i32).to_be_bytes()[..], &[0, 0]].concat();
    let transitions = [-3600, 3600].map(|seconds| (Timestamp::now().as_second() + seconds).to_be_bytes()).concat();
    let for_old_readers = [header(0, 1), kind(0), b"UTC\0".into()];
    let zone = [header(2, 2), transitions, vec![1, 0], kind(0), kind(by), b"UTC\0\nUTC0\n".into()];
    [for_old_readers.concat(), zone.concat()].concat()
}

fn place(folders: &Folders, path: &[u8]) -> PathBuf {
    folders.work.path.join(OsStr::from_bytes(path))
}

/// The case is validated and the folder is empty, so no path leads through a link. If the files `are_there` from the
/// last run, only their times are set again.
pub fn lay(folders: &Folders, order: &Order, are_there: bool) -> io::Result<()> {
    let case = &order.case;
    if let RunMode::Postdated(by) = order.mode {
        fs::write(folders.tmp.path.join(ZONE_FILE), zone_file(by))?;
    }
    if case.files.is_empty() {
        return Ok(());
    }
    // A tmpfs lists entries by age, so the order of making them is the order of reading them.
    let mut entries: Vec<&FileEntry> = case.files.iter().collect();
    if order.mode == RunMode::Shaken {
        entries.reverse();
    }
    entries.sort_by_key(|file| file.kind == FileKind::Hardlink);
    match are_there {
        true => reopen(folders)?,
        false => entries.iter().try_for_each(|file| make(folders, file))?,
    }
    implied_folders(case).into_iter().try_for_each(|folder| Folders::backdate(&place(folders, folder)))?;
    // Innermost first, since a folder's mode may lock out what is in it.
    entries.sort_by(|a, b| b.path.cmp(&a.path));
    for file in entries.into_iter().filter(|file| file.kind != FileKind::Hardlink) {
        let path = place(folders, &file.path);
        Folders::set_time(&path, file.time.unwrap_or(FileTime::USUAL))?;
        if file.has_mode() && !are_there {
            fs::set_permissions(path, Permissions::from_mode(file.permissions()))?;
        }
    }
    Folders::backdate(&folders.work.path)
}

fn make(folders: &Folders, file: &FileEntry) -> io::Result<()> {
    let path = place(folders, &file.path);
    if let Some(parent) = file.parents().last() {
        fs::create_dir_all(place(folders, parent))?;
    }
    match file.kind {
        FileKind::Dir => fs::create_dir_all(path),
        FileKind::Symlink => symlink(file.target.as_path(), path),
        FileKind::Hardlink => fs::hard_link(place(folders, &file.target), path),
        FileKind::Fifo => Ok(nix::unistd::mkfifo(&path, nix::sys::stat::Mode::from_bits_retain(0o644))?),
        _ => {
            let made = File::create_new(path)?;
            (file.hole > 0).then(|| made.set_len(file.hole.into())).transpose()?;
            made.write_all_at(&file.content, file.hole.into())
        }
    }
}

/// Whether its tree may serve the next run too.
pub fn is_worth_keeping(case: &Case) -> bool {
    let is_plain = |file: &FileEntry| match file.kind {
        FileKind::Dir => file.permissions() & 0o700 == 0o700,
        kind => matches!(kind, FileKind::File | FileKind::Symlink) && file.hole == 0,
    };
    case.files.len() >= LEAST_TREE && case.kind() == ProgramKind::Cli && case.files.iter().all(is_plain)
}

pub fn changes_nothing(outcome: &Outcome) -> bool {
    let is_idle = |step: &StepOutcome| step.files.is_empty() && step.times.is_empty() && step.facts.is_empty();
    outcome.steps.iter().all(|step| is_idle(step) && !matches!(step.exit, Exit::Limit(_)))
}

/// Lets the next step start, though the last one removed or locked the work folder.
pub fn reopen(folders: &Folders) -> io::Result<()> {
    let work = &folders.work.path;
    if work.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return fs::set_permissions(work, Permissions::from_mode(0o755));
    }
    remove_tree(work)?;
    fs::create_dir_all(work)
}

/// The case's FIFOs, with their contents. They are held from before any run, which could put a link in their place.
pub struct Fifos<'a>(Vec<(File, &'a [u8])>);

impl<'a> Fifos<'a> {
    pub fn of(folders: &Folders, case: &'a Case) -> Self {
        let hold = |file: &'a FileEntry| {
            let held = File::options().read(true).custom_flags(libc::O_PATH).open(place(folders, &file.path));
            Some((held.ok()?, file.content.as_slice()))
        };
        Fifos(case.files.iter().filter(|file| file.kind == FileKind::Fifo).filter_map(hold).collect())
    }

    /// Gives each its content as soon as it has a reader.
    pub fn feed_during<T>(&self, run: impl FnOnce() -> T) -> T {
        if self.0.is_empty() {
            return run();
        }
        let (running, ended) = mpsc::channel::<()>();
        let lacks_reader = |(held, content): &&(File, &[u8])| {
            let path = format!("/proc/self/fd/{}", held.as_raw_fd());
            let opened = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path);
            opened.map(|mut fifo| fifo.write_all(content)).is_err()
        };
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut waiting = Vec::from_iter(&self.0);
                while !waiting.is_empty() && ended.recv_timeout(LOOK_FOR_READER) == Err(RecvTimeoutError::Timeout) {
                    waiting.retain(lacks_reader);
                }
            });
            (run(), drop(running)).0
        })
    }
}
