//! The work, home and temporary folders of a run, and making them fresh again.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use model::FileTime;
use nix::NixPath;
use nix::sys::statvfs::{FsFlags, Statvfs, fstatvfs, statvfs};
use nix::sys::time::TimeSpec;

use super::seccomp::Pass;
use super::shared_memory::SHARED_MEMORY;
use super::{Limits, Plan};

/// Where the folders are in the `namespaces` tier, and what outcomes call them in every tier.
pub const CANONICAL_ROOT: &str = "/tmp/equivfuzz";
/// Programs see it, as in `ls -la`, so stored outcomes depend on it.
const ROOT_MODE: u32 = 0o700;
/// On the host, a root's name is this and at least three random letters.
const ROOT_PREFIX: &str = "e_";
const LEAST_ROOM: u64 = 32 << 20;
const AMPLE_ROOM: u64 = 1 << 30;

/// Changes whenever a folder is read, written or replaced, since its times were set far back.
#[derive(PartialEq)]
struct Stamp([i64; 7]);

impl Stamp {
    fn of(folder: &fs::File) -> Option<Stamp> {
        let m = folder.metadata().ok()?;
        Some(Stamp([
            m.nlink() as i64,
            m.mode().into(),
            m.size() as i64,
            m.atime(),
            m.mtime(),
            m.ctime(),
            m.ctime_nsec(),
        ]))
    }
}

pub struct Folder {
    pub path: PathBuf,
    /// Held open, which spares a walk of the path. Moving or removing it changes its stamp too.
    fresh: Option<(fs::File, Stamp)>,
}

impl Folder {
    fn at(path: PathBuf) -> Self {
        Folder { path, fresh: None }
    }

    pub fn is_untouched(&self) -> bool {
        self.fresh.as_ref().is_some_and(|(folder, then)| Stamp::of(folder).as_ref() == Some(then))
    }

    fn seal(&mut self) -> io::Result<()> {
        Folders::backdate(&self.path)?;
        let folder = fs::File::open(&self.path)?;
        self.fresh = Stamp::of(&folder).map(|stamp| (folder, stamp));
        Ok(())
    }

    /// Removes every entry but those that `keep` accepts.
    fn sweep(&self, mode: u32, keep: impl Fn(&Path) -> bool) -> io::Result<()> {
        fs::set_permissions(&self.path, Permissions::from_mode(mode))?;
        for entry in fs::read_dir(&self.path)? {
            let path = entry?.path();
            if !keep(&path) {
                remove_tree(&path)?;
            }
        }
        Ok(())
    }
}

pub struct Folders {
    pub root: Folder,
    pub work: Folder,
    pub home: Folder,
    pub tmp: Folder,
    /// The sandbox's own /tmp, and the host's entries in it.
    private_tmp: Option<(Folder, BTreeSet<OsString>)>,
}

impl Folders {
    pub(super) fn in_private_tmp(host_entries: BTreeSet<OsString>) -> Self {
        let mut folders = Self::at(CANONICAL_ROOT.into());
        folders.private_tmp = Some((Folder::at("/tmp".into()), host_entries));
        folders
    }

    /// Prefers memory to disk, and a path as long as the canonical one, so that columns line up.
    /// A roomy plan goes where programs can run and there is most room.
    pub(super) fn on_host(plan: &Plan) -> Result<Self> {
        let mut parents = [PathBuf::from(SHARED_MEMORY), std::env::temp_dir(), "/var/tmp".into()];
        let judge = |parent: &PathBuf| {
            let Ok(system) = statvfs(parent) else { return (false, 0) };
            let room = system.blocks_available() * system.fragment_size();
            let is_fit = room >= LEAST_ROOM && !(plan.is_roomy && system.flags().contains(FsFlags::ST_NOEXEC));
            (is_fit, if plan.is_roomy { room.min(AMPLE_ROOM) } else { 0 })
        };
        if plan.is_roomy {
            parents.rotate_left(1);
        }
        parents.sort_by_cached_key(|parent| Reverse(judge(parent)));
        let make = |parent: &PathBuf| {
            let letters = CANONICAL_ROOT.len().saturating_sub(parent.as_os_str().len() + 1 + ROOT_PREFIX.len()).max(3);
            let mode = Permissions::from_mode(ROOT_MODE);
            tempfile::Builder::new().prefix(ROOT_PREFIX).rand_bytes(letters).permissions(mode).tempdir_in(parent).ok()
        };
        let root = parents.iter().find_map(make).context("no temporary folder can be written; set TMPDIR to one")?;
        Ok(Self::at(root.keep().canonicalize()?))
    }

    fn at(root: PathBuf) -> Self {
        let [work, home, tmp] = ["work", "home", "tmp"].map(|name| Folder::at(root.join(name)));
        Folders { root: Folder::at(root), work, home, tmp, private_tmp: None }
    }

    /// Leaves three empty folders. Those that the last run did not touch are kept, unless `anew`.
    pub fn reset(&mut self, anew: bool) -> io::Result<()> {
        self.reset_around(anew, false).map(drop)
    }

    /// With `spares_work`, the work folder keeps what it holds if it is still in its place. Says whether it does.
    pub fn reset_around(&mut self, anew: bool, spares_work: bool) -> io::Result<bool> {
        if let Some((tmp, host_entries)) = &mut self.private_tmp
            && (anew || !tmp.is_untouched())
        {
            let is_root = |path: &Path| !anew && path == self.root.path && !path.is_symlink() && path.is_dir();
            tmp.sweep(0o1777, |path| {
                is_root(path) || path.file_name().is_some_and(|name| host_entries.contains(name))
            })?;
            fs::create_dir_all(&self.root.path)?;
            tmp.seal()?;
        }
        let is_swept = !self.root.is_untouched();
        let mut changed = is_swept;
        if is_swept {
            self.root.sweep(ROOT_MODE, |_| false)?;
        }
        let is_spared = spares_work && !anew && !is_swept;
        for folder in [&mut self.work, &mut self.home, &mut self.tmp].into_iter().skip(is_spared.into()) {
            if anew || is_swept || !folder.is_untouched() {
                remove_tree(&folder.path)?;
                fs::create_dir(&folder.path)?;
                folder.seal()?;
                changed = true;
            }
        }
        if changed { self.root.seal() } else { Ok(()) }.map(|()| is_spared)
    }

    pub fn backdate(path: &Path) -> io::Result<()> {
        Self::set_time(path, FileTime::USUAL)
    }

    pub fn set_time(path: &Path, FileTime(time): FileTime) -> io::Result<()> {
        let times = [*TimeSpec::new(time.as_second(), time.subsec_nanosecond().into()).as_ref(); 2];
        let flags = libc::AT_SYMLINK_NOFOLLOW.into();
        // SAFETY: the path and both times outlive the call. The pass spares every run a few waits at the gate.
        let set = path.with_nix_path(|path| unsafe {
            Pass::own()
                .call(libc::SYS_utimensat, [libc::AT_FDCWD.into(), path.as_ptr() as _, times.as_ptr() as _, flags])
        });
        Ok(set?.map(drop)?)
    }

    /// A hash of what no listing of a run's changes shows: the order, identity, owner and attributes of each entry.
    pub fn identity_of_work(&self) -> u64 {
        let facts = |entry: walkdir::DirEntry| {
            // SAFETY: the path outlives the call, which only asks for a size.
            let attributes =
                entry.path().with_nix_path(|path| unsafe { libc::llistxattr(path.as_ptr(), std::ptr::null_mut(), 0) });
            entry.metadata().ok().map(|stat| (stat.ino(), stat.nlink(), stat.uid(), stat.gid(), attributes.ok()))
        };
        model::quick_hash(Vec::from_iter(walkdir::WalkDir::new(&self.work.path).into_iter().flatten().map(facts)))
    }

    /// Free bytes on their file system, which others may share.
    pub fn room(&self) -> u64 {
        let system = self.root.fresh.as_ref().map_or_else(|| statvfs(&self.root.path), |(root, _)| fstatvfs(root));
        let has_inodes = |system: &Statvfs| system.files() == 0 || system.files_available() > 0;
        system.ok().filter(has_inodes).map_or(0, |system| system.blocks_available() * system.fragment_size())
    }

    pub fn are_over(&self, limits: &Limits) -> bool {
        if self.private_tmp.is_some() {
            return self.room() == 0;
        }
        let (mut bytes, mut files) = (0, 0);
        walkdir::WalkDir::new(&self.root.path).into_iter().flatten().any(|entry| {
            files += 1;
            bytes += entry.metadata().map_or(0, |found| found.blocks() * 512);
            bytes >= limits.disk || files >= limits.files()
        })
    }
}

impl Drop for Folders {
    fn drop(&mut self) {
        let _ = remove_tree(&self.root.path);
    }
}

/// Removes whatever is at `path`, however deep or locked, and follows no link.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match fs::remove_dir(path).map_err(|error| error.kind()) {
        Ok(()) | Err(io::ErrorKind::NotFound) => return Ok(()),
        Err(io::ErrorKind::NotADirectory) => return fs::remove_file(path),
        Err(_) => {}
    }
    // Subfolders are moved up to the top, so neither paths nor open descriptors pile up.
    let unlock = |folder: &Path| fs::set_permissions(folder, Permissions::from_mode(0o700));
    let mut pending = vec![path.to_owned()];
    let mut moved = 0u64;
    unlock(path)?;
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(&folder)?.collect::<io::Result<Vec<_>>>()? {
            let mut inner = entry.path();
            if !entry.file_type()?.is_dir() {
                fs::remove_file(inner)?;
                continue;
            }
            unlock(&inner)?;
            if folder != path {
                let mut names = (moved..).map(|number| path.join(number.to_string()));
                let free = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
                moved += 1;
                fs::rename(&inner, &free)?;
                inner = free;
            }
            pending.push(inner);
        }
        if folder != path {
            fs::remove_dir(folder)?;
        }
    }
    fs::remove_dir(path)
}
