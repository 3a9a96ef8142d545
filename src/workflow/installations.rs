//! The environments outside the rebuild's project, such as those of pyenv or conda.
//!
//! They hold too many files to list at each start. So only their upper folders are watched, and one that is read from
//! counts as a whole: it has changed if anything in it is newer than the run.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use exec::needs;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::opened::{Paths, Reads};

/// Reaches `lib/python3.x/site-packages`, and the programs of a version manager's versions.
const WATCHED_DEPTH: usize = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Installations {
    tops: Paths,
    used: Paths,
    since: Duration,
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// No program runs from conda's store of packages, and bytecode follows its source.
fn is_cache(folder: &Path) -> bool {
    folder.ends_with("__pycache__")
        || folder.ends_with(".git")
        || (folder.ends_with("pkgs") && folder.with_file_name("conda-meta").exists())
}

impl Installations {
    pub fn from_now() -> Self {
        Installations { since: now(), ..Installations::default() }
    }

    /// One that lies in another counts by itself.
    pub fn watch(&mut self, top: &Path, reads: &Reads) {
        self.tops.insert(top.into());
        let mut folders = vec![(top.to_owned(), 0)];
        while let Some((folder, depth)) = folders.pop() {
            let entries = (depth < WATCHED_DEPTH).then(|| fs::read_dir(&folder).ok()).flatten().into_iter().flatten();
            let inner = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            for inner in inner.map(|entry| entry.path()).filter(|inner| !is_cache(inner)) {
                if inner.join("bin").exists() && needs::is_environment(&inner) {
                    self.watch(&inner, reads);
                } else {
                    folders.push((inner, depth + 1));
                }
            }
            if !reads.watch(&folder) {
                self.used.insert(top.into());
            }
        }
    }

    /// For one that came into view during the run, because the rebuild asked for it.
    pub fn add_used(&mut self, top: &Path) {
        self.tops.insert(top.into());
        self.used.insert(top.into());
    }

    pub fn hold(&self, file: &Path) -> bool {
        file.ancestors().any(|folder| self.tops.contains(folder.as_os_str()))
    }

    /// With no list, any file may have been read.
    pub fn note_reads(&mut self, read: Option<&Paths>) {
        let Some(read) = read else { return self.used.clone_from(&self.tops) };
        let top_of = |file| Path::new(file).ancestors().find(|folder| self.tops.contains(folder.as_os_str()));
        self.used.extend(read.iter().filter_map(top_of).map(Into::into));
    }

    pub fn go_on_from(&mut self, then: &Installations) {
        then.used.iter().for_each(|top| self.add_used(top.as_ref()));
    }

    /// One changed path for each that was used and has changed. What is `apart` is no part of them.
    pub fn changes(&self, is_apart: &dyn Fn(&Path, bool) -> bool) -> Vec<PathBuf> {
        let is_own = |entry: &DirEntry| {
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            let is_another = || is_cache(path) || self.tops.contains(path.as_os_str());
            entry.depth() == 0 || !((is_folder && is_another()) || is_apart(path, is_folder))
        };
        // A folder's time tells that something has gone from it. Every new shell makes a lock among the shims.
        let is_newer = |entry: &DirEntry| {
            let changed = entry.metadata().map(|found| Duration::new(found.ctime() as u64, found.ctime_nsec() as u32));
            entry.file_name() != "shims" && changed.is_ok_and(|changed| changed >= self.since && changed <= now())
        };
        let change = |top: &Path| {
            let mut entries = WalkDir::new(top).into_iter().filter_entry(is_own).flatten();
            if top.exists() { entries.find(is_newer).map(DirEntry::into_path) } else { Some(top.to_owned()) }
        };
        self.used.iter().filter_map(|top| change(top.as_ref())).collect()
    }
}
