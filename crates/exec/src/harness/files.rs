//! Reads back how a run changed a case's files.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use model::text::byte_pattern;
use model::{Bytes, Case, FileEntry, FileKind, FileTime, Mode};
use sandbox::{Jail, Tier};

/// A time that is rounded to two seconds, as in a zip file, is still the clock's.
pub const CLOCK_SLACK: Duration = Duration::from_secs(2);
/// A smaller file may take no block of its own on some file systems.
const LEAST_SPARSE: u64 = 32 << 10;

/// How a folder differs from the case's files.
pub struct Changes {
    pub files: Vec<FileEntry>,
    pub times: Bytes,
    pub facts: Bytes,
}

pub(super) fn implied_folders(case: &Case) -> BTreeSet<&[u8]> {
    case.files.iter().flat_map(FileEntry::parents).collect()
}

/// Nothing if there is more than the limits allow. The run's processes are gone by now.
pub fn changes(jail: &Jail, case: &Case, began: Instant) -> Option<Changes> {
    let folders = &jail.folders;
    let laid: Vec<Cow<FileEntry>> = case.files_as_laid().collect();
    let given: usize = laid.iter().map(|file| file.content.len()).sum();
    let mut reader = Reader {
        found: Vec::new(),
        began,
        bytes_left: jail.limits.output * 4 + given * 2,
        files_left: jail.limits.files(),
    };
    for (folder, prefix) in [(&folders.work, ""), (&folders.home, "~/")] {
        if !folder.is_untouched()
            && let Some(found) = folder.path.symlink_metadata().ok().filter(Metadata::is_dir)
        {
            unlocked(&folder.path, &found, 0o500, || reader.read_folder(&folder.path, prefix.as_bytes())).ok()?;
        }
    }
    // Other files there are temporary ones. What is on another device is the host's.
    let device = named_outside(case).next().and_then(|_| folders.root.path.metadata().ok()).map(|root| root.dev());
    for name in named_outside(case).collect::<BTreeSet<_>>() {
        let path = folders.work.path.join(OsStr::from_bytes(name));
        let is_runs = jail.tier == Tier::Namespaces || !name.starts_with(b"/");
        if is_runs && path.symlink_metadata().is_ok_and(|found| Some(found.dev()) == device) {
            reader.read_entry(&path, name.to_vec()).ok()?;
        }
    }
    let implied: Vec<_> =
        implied_folders(case).into_iter().map(|path| FileEntry::of_kind(path, FileKind::Dir)).collect();
    let mut before: BTreeMap<&Bytes, &FileEntry> =
        implied.iter().chain(laid.iter().map(Cow::as_ref)).map(|file| (&file.path, file)).collect();
    let (mut changed, mut times) = (Vec::new(), Vec::new());
    reader.found.sort_by(|a, b| a.0.path.cmp(&b.0.path));
    let facts = facts(case, &reader.found);
    for (now, time, _) in reader.found {
        let was = before.remove(&now.path).filter(|was| was.kind == now.kind);
        if !is_usual(time, was, &now) {
            let time = time.map_or("now".into(), |time| format!("{time:.9}"));
            times.extend([time.as_bytes(), b" ", &now.path, b"\n"].concat());
        }
        changed.extend((!was.is_some_and(|was| is_unchanged(was, &now))).then_some(now));
    }
    changed.extend(before.into_keys().map(|path| FileEntry::of_kind(path.clone(), FileKind::Removed)));
    changed.sort_by(|a, b| a.path.cmp(&b.path));
    Some(Changes { files: changed, times: times.into(), facts })
}

/// Only a case that has a hard link or a hole asks about them. Outcomes that were stored without then still hold.
fn facts(case: &Case, found: &[Found]) -> Bytes {
    let has_links = case.files.iter().any(|file| file.kind == FileKind::Hardlink);
    let has_holes = case.files.iter().any(|file| file.hole > 0);
    let (mut lines, mut first_names) = (Vec::new(), BTreeMap::new());
    for (file, _, stat) in found.iter().filter(|(file, ..)| file.kind.is_file() && (has_links || has_holes)) {
        let first: &Bytes = first_names.entry(stat.ino()).or_insert(&file.path);
        if has_links && *first != file.path {
            lines.extend([&file.path, &b" is a hard link to "[..], first, b"\n"].concat());
        }
        if has_holes && stat.len() >= LEAST_SPARSE && stat.blocks() * 512 * 2 <= stat.len() {
            lines.extend([&file.path, &b" is sparse\n"[..]].concat());
        }
    }
    lines.into()
}

/// The files in /tmp and beside the case's folder that an argument names, alone or as the value of an option.
fn named_outside(case: &Case) -> impl Iterator<Item = &[u8]> {
    let args = case.steps.iter().flat_map(|step| &step.args).filter(|arg| arg.contains(&b'/'));
    let named = args.filter_map(|arg| byte_pattern!(r"^(?:-\w|[\w-]+=)?((?:/tmp|\.\.)/([^/.][^/]*))/?$").captures(arg));
    let is_runs_own = |name: &[u8]| [&b"equivfuzz"[..], b"work", b"home", b"tmp"].contains(&name);
    named.filter(move |found| !is_runs_own(&found[2])).filter_map(|found| Some(found.get(1)?.as_bytes()))
}

/// A file that is new or has new content has the clock's time, and any other keeps its own.
/// A folder's time moves with every temporary file in it, so either is usual there.
fn is_usual(time: Option<Timestamp>, was: Option<&FileEntry>, now: &FileEntry) -> bool {
    let given = was.and_then(|was| was.time).unwrap_or(FileTime::USUAL).0;
    match was {
        Some(_) if now.kind != FileKind::File => time.is_none_or(|time| time == given),
        Some(was) if was.content == now.content => time == Some(given),
        _ => time.is_none(),
    }
}

/// Nothing if it is a time at which the case was running. The file system's own clock tells that.
fn chosen_time(found: &Metadata, began: Instant) -> Option<Timestamp> {
    let (slack, age) = (CLOCK_SLACK.as_secs() as i64, found.ctime().saturating_sub(found.mtime()));
    let is_the_clocks = (-slack..=slack + began.elapsed().as_secs() as i64).contains(&age);
    let furthest = if found.mtime() < 0 { Timestamp::MIN } else { Timestamp::MAX };
    (!is_the_clocks).then(|| Timestamp::new(found.mtime(), found.mtime_nsec() as i32).unwrap_or(furthest))
}

fn is_unchanged(was: &FileEntry, now: &FileEntry) -> bool {
    was.kind == now.kind
        && match now.kind {
            FileKind::Symlink => was.target == now.target,
            FileKind::File => was.content == now.content && was.permissions() == now.permissions(),
            _ => was.permissions() == now.permissions(),
        }
}

/// Grants the owner `needed` while `read` runs.
fn unlocked(path: &Path, found: &Metadata, needed: u32, read: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    if found.mode() & needed == needed {
        return read();
    }
    fs::set_permissions(path, Permissions::from_mode(found.mode() | needed))?;
    read().and(fs::set_permissions(path, found.permissions()))
}

/// An entry with its time, unless that is the clock's.
type Found = (FileEntry, Option<Timestamp>, Metadata);

struct Reader {
    found: Vec<Found>,
    began: Instant,
    bytes_left: usize,
    files_left: u64,
}

impl Reader {
    /// The kernel's limit on paths bounds the depth: past it, reading fails.
    fn read_folder(&mut self, folder: &Path, prefix: &[u8]) -> io::Result<()> {
        let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.iter().try_for_each(|name| self.read_entry(&folder.join(name), [prefix, name.as_bytes()].concat()))
    }

    fn read_entry(&mut self, path: &Path, name: Vec<u8>) -> io::Result<()> {
        let found = path.symlink_metadata()?;
        let mut entry = FileEntry::of_kind(name, FileKind::Special);
        let size = entry.path.len() + if found.is_file() { found.len() as usize } else { 0 };
        self.bytes_left = self.bytes_left.checked_sub(size).ok_or(io::ErrorKind::FileTooLarge)?;
        self.files_left = self.files_left.checked_sub(1).ok_or(io::ErrorKind::FileTooLarge)?;
        if found.is_symlink() {
            entry = FileEntry::symlink(entry.path, fs::read_link(path)?.as_os_str());
        } else if found.is_dir() {
            entry.kind = FileKind::Dir;
            unlocked(path, &found, 0o500, || self.read_folder(path, &[&entry.path, &b"/"[..]].concat()))?;
        } else if found.is_file() {
            entry.kind = FileKind::File;
            entry.content.resize(found.len() as usize, 0);
            unlocked(path, &found, 0o400, || File::open(path)?.read_exact(&mut entry.content))?;
        }
        let bits = found.mode() & 0o7777;
        entry.mode = (!found.is_symlink() && bits != entry.permissions()).then_some(Mode(bits));
        self.found.push((entry, chosen_time(&found, self.began), found));
        Ok(())
    }
}
