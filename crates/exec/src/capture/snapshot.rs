//! Notes the files that a call may meet, as they are just before it. This is paid for at every call, so a file is copied
//! only once while it stays the same.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;
use model::{Bytes, FileEntry, FileKind, FileTime, Mode};

use super::station::Orders;
use super::{Call, Flaw, Found, Named};

/// Entries and bytes: of what a call names, and of a folder that it only runs in or near.
const NAMED: Room = (4000, 24 << 20);
const NEARBY: Room = (400, 4 << 20);
/// Of a larger folder nearby, so many files of at most this size are taken from the top.
const TOP: Room = (100, 32 << 10);
const MAX_WORDS: usize = 2000;
const SYSTEM: &str = "/bin /boot /dev /etc /lib /lib64 /proc /run /sbin /sys /usr /var/log /var/mail /var/spool";
/// A file that changed so lately may change again and keep its time.
const RACY: Duration = Duration::from_millis(30);

type Room = (usize, u64);

pub struct Snapshot<'a> {
    orders: &'a Orders,
    original: Option<Metadata>,
    folder: PathBuf,
    found: BTreeMap<PathBuf, Metadata>,
}

/// An argument, and what may be a path inside it: `-oFILE`, `--to=FILE`, `@FILE`, `A:B`, or a word of some code.
fn words_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let glued = text.get(2..).filter(|_| text[0] == b'-');
    let assigned = text.split_once_str("=").map(|(_, value)| value);
    let parts = text.split(|byte| b" \t\n,:;=@'\"()<>|".contains(byte));
    [text]
        .into_iter()
        .chain(assigned)
        .chain(glued)
        .chain(parts)
        // Dots are as often a pattern or a filter, and their folder is taken anyway.
        .filter(|word| word.len() < 4000 && word.iter().any(|byte| *byte != b'.'))
}

/// A shell's here-document has no name any more.
fn stdin_file() -> Option<(PathBuf, Metadata)> {
    let link = Path::new("/proc/self/fd/0");
    link.read_link().ok().zip(link.metadata().ok().filter(|stat| stat.is_file() && stat.nlink() > 0))
}

impl<'a> Snapshot<'a> {
    /// `copies` is where contents go.
    pub fn take(call: &mut Call, orders: &'a Orders, copies: &Path) {
        let original = orders.original.as_ref().and_then(|path| path.as_path().metadata().ok());
        let mut snapshot =
            Snapshot { orders, original, folder: call.folder.as_path().to_owned(), found: BTreeMap::new() };
        if let Some((path, stat)) = stdin_file() {
            call.flaw = snapshot.may_be_original(&stat).then_some(Flaw::NamesOriginal);
            call.stdin_file = snapshot.describe(&path, &stat, None).ok();
        }
        let variables = call
            .step
            .env
            .iter()
            .filter(|(name, _)| !["HOME", "PATH", "PWD", "OLDPWD", "TMPDIR", "_"].contains(&name.as_str()));
        let texts = call.step.args.iter().map(|arg| (arg, true)).chain(variables.map(|(_, value)| (value, false)));
        let words = texts.flat_map(|(text, is_argument)| words_in(text).map(move |word| (!is_argument, word)));
        let mut nearby =
            BTreeSet::from_iter([&call.folder].into_iter().chain(&call.home).map(|it| it.as_path().to_owned()));
        for (is_variable, word) in BTreeSet::from_iter(words.take(MAX_WORDS)) {
            let Some(path) = snapshot.place_of(word) else { continue };
            let flaw = snapshot.take_named(&path, is_variable).err();
            // The program's bare name is most often just a word.
            if flaw == Some(Flaw::NamesOriginal) && !word.contains(&b'/') {
                continue;
            }
            // A variable may be there for other programs.
            call.flaw = call.flaw.take().or(flaw.filter(|_| !is_variable));
            if !snapshot.is_systems(&path) {
                nearby.extend(path.parent().filter(|_| !is_variable && path != snapshot.folder).map(Path::to_owned));
                call.named.push(Named { word: word.into(), path: path.as_os_str().into() });
            }
        }
        for folder in nearby {
            call.cut.extend(snapshot.take_nearby(&folder).is_none().then(|| folder.as_os_str().into()));
        }
        let is_given = |path: &Path| {
            let mut names = call.named.iter().filter(|named| named.path.as_path() == path);
            names.any(|named| call.step.args.iter().any(|arg| arg.contains_str(&named.word)))
        };
        for (path, stat) in &snapshot.found {
            match snapshot.describe(path, stat, Some(copies)) {
                Ok(found) => call.files.push(found),
                Err(_) if is_given(path) => {
                    call.flaw.get_or_insert(Flaw::Unreadable(path.as_os_str().into()));
                }
                Err(_) => {}
            }
        }
    }

    /// The real place of what a word names, or of what it may make in a folder that is there.
    fn place_of(&self, word: &[u8]) -> Option<PathBuf> {
        let path = self.folder.join(word.to_path().ok()?);
        let is_outside = word[0] == b'/' || word.starts_with(b"../");
        match path.file_name().filter(|_| !path.is_dir() || path.is_symlink()) {
            _ if !is_outside && path.symlink_metadata().is_err() => None,
            Some(name) => Some(path.parent()?.canonicalize().ok()?.join(name)),
            None => path.canonicalize().ok(),
        }
    }

    fn is_systems(&self, path: &Path) -> bool {
        let is_listed = SYSTEM.split(' ').any(|system| path.starts_with(system)) && !path.starts_with("/dev/shm");
        let is_shared = || self.is_shared(path) && path != self.folder;
        let is_ours = path.starts_with(&self.folder) && !self.is_shared(&self.folder);
        !is_ours
            && (is_listed || path.parent().is_none_or(|top| top == Path::new("/") && !path.exists()) || is_shared())
    }

    fn is_shared(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.orders.shared.iter().any(|shared| shared.as_path() == folder)
    }

    /// The original is never read, and neither is what may be a copy of it.
    fn may_be_original(&self, stat: &Metadata) -> bool {
        self.original.as_ref().is_some_and(|own| stat.is_file() && stat.len() == own.len() && stat.mode() & 0o111 != 0)
    }

    fn take_named(&mut self, path: &Path, is_variable: bool) -> Result<(), Flaw> {
        let name = || Bytes::from(path.as_os_str());
        let Ok(stat) = path.metadata().or_else(|_| path.symlink_metadata()) else { return Ok(()) };
        if self.may_be_original(&stat) {
            return Err(Flaw::NamesOriginal);
        } else if self.is_systems(path) {
            // Devices and tools are alike on every machine, and a lone slash is seldom the root.
            let is_tool = stat.is_file() && stat.mode() & 0o111 != 0;
            let is_alike = is_tool
                || !(stat.is_file() || stat.is_dir())
                || path.parent().is_none()
                || path.starts_with("/dev")
                || path.starts_with(format!("/proc/{}/fd", std::process::id()));
            return if is_alike { Ok(()) } else { Err(Flaw::NamesHostFile(name())) };
        } else if stat.file_type().is_fifo() {
            return Err(Flaw::ReadsFifo(name()));
        }
        let room = if is_variable { NEARBY } else { NAMED };
        let real = path.canonicalize().ok().filter(|real| real != path && !self.is_systems(real));
        for path in [path.to_owned()].into_iter().chain(real) {
            self.found.extend(self.walk(&path, room).ok_or_else(|| Flaw::TooLarge(name()))?);
        }
        Ok(())
    }

    /// Nothing if it is too large to take whole.
    fn take_nearby(&mut self, folder: &Path) -> Option<()> {
        if self.is_shared(folder)
            || self.is_systems(folder)
            || (folder != self.folder && folder.starts_with(&self.folder) && self.found.contains_key(&self.folder))
        {
            return Some(());
        } else if let Some(all) = self.walk(folder, NEARBY) {
            self.found.extend(all);
            return Some(());
        }
        let entries = fs::read_dir(folder).ok()?.flatten().take(NEARBY.0);
        let stats = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
        let is_small =
            |(_, stat): &(PathBuf, Metadata)| stat.is_file() && stat.len() <= TOP.1 && !self.may_be_original(stat);
        let small = Vec::from_iter(stats.filter(is_small).take(TOP.0));
        self.found.extend(small);
        None
    }

    /// Nothing if it has more than `room`.
    fn walk(&self, top: &Path, (mut entries, mut bytes): Room) -> Option<Vec<(PathBuf, Metadata)>> {
        let is_open = |entry: &walkdir::DirEntry| {
            // The user's own repository holds what they never meant to share, and is seldom what a test is about.
            let is_repository = entry.depth() > 0
                && entry.file_name() == ".git"
                && entry.metadata().is_ok_and(|stat| !self.is_new(&stat));
            !is_repository && !self.orders.hidden.iter().any(|hidden| entry.path().starts_with(hidden.as_path()))
        };
        let mut all = Vec::new();
        for entry in walkdir::WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(is_open).flatten() {
            if let Some(stat) = entry.metadata().ok().filter(|stat| !self.may_be_original(stat)) {
                entries = entries.checked_sub(1)?;
                bytes = bytes.checked_sub(if stat.is_file() { stat.len() } else { 0 })?;
                all.push((entry.into_path(), stat));
            }
        }
        Some(all)
    }

    fn is_new(&self, stat: &Metadata) -> bool {
        let born = stat.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let born = born.map(|time| (time.as_secs() as i64, i64::from(time.subsec_nanos())));
        born.unwrap_or((stat.mtime(), stat.mtime_nsec())) >= self.orders.began
    }

    fn describe(&self, path: &Path, stat: &Metadata, copies: Option<&Path>) -> std::io::Result<Found> {
        let (mut entry, mut copy) = (FileEntry::of_kind(path.as_os_str(), FileKind::File), None);
        match stat.file_type() {
            kind if kind.is_dir() => entry.kind = FileKind::Dir,
            kind if kind.is_fifo() => entry.kind = FileKind::Fifo,
            kind if kind.is_symlink() => entry = FileEntry::symlink(entry.path, path.read_link()?.as_os_str()),
            kind if !kind.is_file() => return Err(std::io::ErrorKind::Unsupported.into()),
            // What its caller cannot read is only a name to the original too.
            _ if stat.len() == 0 || stat.mode() & 0o444 == 0 => {}
            _ => copy = copies.map(|copies| keep_copy(path, stat, copies)).transpose()?,
        }
        let bits = stat.mode() & 0o7777;
        entry.mode = (!stat.is_symlink() && bits != entry.permissions()).then_some(Mode(bits));
        entry.time = FileTime::at(stat.mtime(), stat.mtime_nsec() as i32);
        // At most so many of its first bytes are a hole.
        entry.hole = if stat.is_file() { stat.len().saturating_sub(stat.blocks() * 512) as u32 } else { 0 };
        let is_dated = stat.ctime().abs_diff(stat.mtime()) > 2;
        Ok(Found { entry, copy, inode: (stat.dev(), stat.ino()), is_new: self.is_new(stat), is_dated })
    }
}

fn keep_copy(path: &Path, stat: &Metadata, copies: &Path) -> std::io::Result<String> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let changed = Duration::new(stat.ctime().max(0) as u64, stat.ctime_nsec() as u32);
    let own = format!("{}-{}", std::process::id(), now.as_nanos());
    let mark = if now < changed + RACY { &own } else { "" };
    let name = format!("{}-{}-{}-{}-{mark}", stat.dev(), stat.ino(), stat.len(), changed.as_nanos());
    if !copies.join(&name).exists() {
        let unfinished = copies.join(own);
        std::io::copy(&mut fs::File::open(path)?, &mut fs::File::create(&unfinished)?)?;
        fs::rename(unfinished, copies.join(&name))?;
    }
    Ok(name)
}
