//! Keeps a suite as it was before its truth is replaced, so that the step can be undone. Nothing is ever lost by it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use model::Entry;

use super::folder::remove;
use super::ownership::has_our_name;
use super::suite::PARTS;
use super::{Origin, Suite};

/// Each holds whole suites, numbered from 1: those that an undo goes back to, and those that it has replaced.
const EARLIER: &str = "earlier";
const UNDONE: &str = "undone";

impl Suite {
    /// The highest number in that part.
    fn last_in(&self, part: &str) -> Option<u64> {
        let entries = std::fs::read_dir(self.folder.path.join(part)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).max()
    }

    /// The copy gets its number only once it is whole.
    fn keep_in(&self, part: &str) -> Result<PathBuf> {
        let folder = self.folder.path.join(part);
        let place = folder.join(self.last_in(part).unwrap_or(0).saturating_add(1).to_string());
        let failed = || format!("cannot write {}", place.display());
        let unfinished =
            std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(folder)).with_context(failed)?;
        let copy = unfinished.path().join("suite");
        Suite::open_or_create(&copy, self.manifest.clone())?.absorb(self)?;
        std::fs::rename(copy, &place).with_context(failed)?;
        Ok(place)
    }

    /// Makes `origin` the suite's original. `renewed` are its outcomes where they differ, and `dropped` the cases in
    /// which it has no steady one. Returns where the suite as it was is kept, unless that original was its own already.
    pub fn take_original(
        &self,
        origin: Option<Origin>,
        renewed: &[Entry],
        dropped: &[&Entry],
    ) -> Result<Option<PathBuf>> {
        let known = self.origins()?;
        if renewed.is_empty() && dropped.is_empty() && origin.as_ref().is_none_or(|origin| known.contains(origin)) {
            return Ok(None);
        }
        let kept = Some(self.keep_in(EARLIER)?);
        renewed.iter().try_for_each(|entry| self.add_entry(entry).map(drop))?;
        let dropped: BTreeSet<String> = dropped.iter().map(|entry| entry.case.id()).collect();
        let cases = self.files()?.into_iter().filter(|(_, entry)| dropped.contains(&entry.case.id()));
        let outdated = cases.map(|(path, _)| path).chain(self.folder.list("originals")?);
        outdated.filter(|path| has_our_name(path)).try_for_each(|path| remove(&path).map(drop))?;
        self.add_origin(origin).map(|()| kept)
    }

    /// Goes one step back. Returns where the suite as it is now is kept.
    pub fn put_back(&self) -> Result<PathBuf> {
        let nothing = || format!("suite {} has nothing to undo", self.folder.path.display());
        let number = self.last_in(EARLIER).with_context(nothing)?.to_string();
        let earlier = Suite::open(&self.folder.path.join(EARLIER).join(number))?;
        earlier.every_entry()?;
        let kept = self.keep_in(UNDONE)?;
        self.absorb(&earlier)?;
        for part in PARTS {
            for path in self.folder.list(part)?.into_iter().filter(|path| has_our_name(path)) {
                if !earlier.folder.path.join(path.strip_prefix(&self.folder.path)?).exists() {
                    remove(&path)?;
                }
            }
        }
        // It is moved and not removed, since the user may have put something in it.
        std::fs::rename(&earlier.folder.path, kept.with_extension("restored"))?;
        Ok(kept)
    }
}
