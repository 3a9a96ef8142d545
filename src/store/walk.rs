//! Lists the files in a folder of seeds or docs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::privacy::{Privacy, Reach};
use crate::model::text::abridged;

const MAX_FILES: usize = 20_000;
const MAX_NAMED: usize = 3;

#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// Broken links, pipes, sockets and devices.
    unreadable: Vec<PathBuf>,
    withheld: Option<String>,
}

impl Listing {
    pub fn notes(&self) -> Vec<String> {
        let names: Vec<_> = self.unreadable.iter().map(|path| path.display()).collect();
        let skipped = (!names.is_empty())
            .then(|| format!("skipped, as broken links or not regular files: {}", abridged(&names, MAX_NAMED)));
        skipped.into_iter().chain(self.withheld.clone()).collect()
    }
}

/// For a project's docs or source.
pub fn files_under(path: &Path) -> Result<Listing> {
    files_within(path, Reach::Project)
}

/// The file itself, or those in the folder that are neither hidden nor private, in order. Links are followed, to each
/// folder once.
pub fn files_within(path: &Path, reach: Reach) -> Result<Listing> {
    let unreadable = || format!("cannot read {}", path.display());
    if !path.metadata().with_context(unreadable)?.is_dir() {
        return Ok(Listing { files: vec![path.to_owned()], ..Listing::default() });
    }
    // A link to a folder above leads round to this one, through everything beside it.
    let mut seen: HashSet<PathBuf> = path.canonicalize()?.ancestors().map(Path::to_owned).collect();
    let mut privacy = Privacy::under(path)?;
    let is_wanted = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut is_new = || entry.path().canonicalize().is_ok_and(|folder| seen.insert(folder));
        entry.depth() == 0
            || (!is_hidden && privacy.admits_followed(entry.path(), reach) && (!entry.file_type().is_dir() || is_new()))
    };
    let mut listing = Listing::default();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.file_type().is_file() => listing.files.push(entry.into_path()),
            Ok(entry) => listing.unreadable.push(entry.into_path()),
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().filter(|path| path.is_symlink() && !path.exists()) {
                Some(link) => listing.unreadable.push(link.to_owned()),
                None => return Err(error).with_context(unreadable),
            },
        }
        ensure!(listing.files.len() <= MAX_FILES, "{} holds more than {MAX_FILES} files", path.display());
    }
    Ok(Listing { withheld: privacy.note(), ..listing })
}
