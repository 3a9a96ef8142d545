//! Keeps a suite as it was before its truth is replaced, so that the step can be undone. Nothing is ever lost by it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::folder::remove;
use super::ownership::has_our_name;
use super::suite::PARTS;
use super::{Origin, Suite};
use crate::model::Entry;

/// Holds whole suites, numbered from 1.
const PART: &str = "earlier";

impl Suite {
    fn last_kept(&self) -> Option<u64> {
        let entries = std::fs::read_dir(self.folder.path.join(PART)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).max()
    }

    fn kept_at(&self, number: u64) -> PathBuf {
        self.folder.path.join(PART).join(number.to_string())
    }

    /// The copy gets its number only once it is whole.
    fn keep(&self) -> Result<PathBuf> {
        let place = self.kept_at(self.last_kept().unwrap_or(0).saturating_add(1));
        let folder = self.folder.path.join(PART);
        let failed = || format!("cannot write {}", place.display());
        let unfinished =
            std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(folder)).with_context(failed)?;
        let copy = unfinished.path().join("suite");
        Suite::open_or_create(&copy, self.manifest.clone())?.absorb(self)?;
        std::fs::rename(copy, &place).with_context(failed)?;
        Ok(place)
    }

    /// Makes `origin` the suite's only original. `renewed` are its outcomes where they differ, and `dropped` the
    /// cases in which it has no steady one. Returns where the suite as it was is kept.
    pub fn take_original(&self, origin: Option<Origin>, renewed: &[Entry], dropped: &[&Entry]) -> Result<PathBuf> {
        let kept = self.keep()?;
        renewed.iter().try_for_each(|entry| self.add_entry(entry).map(drop))?;
        let dropped: BTreeSet<String> = dropped.iter().map(|entry| entry.case.id()).collect();
        let cases = self.files()?.into_iter().filter(|(_, entry)| dropped.contains(&entry.case.id()));
        let outdated = cases.map(|(path, _)| path).chain(self.folder.list("originals")?);
        outdated.filter(|path| has_our_name(path)).try_for_each(|path| remove(&path).map(drop))?;
        self.add_origin(origin).map(|()| kept)
    }

    /// Puts back the suite that was kept last. Returns where the suite as it is now is kept in turn.
    pub fn put_back(&self) -> Result<PathBuf> {
        let number =
            self.last_kept().with_context(|| format!("suite {} has nothing to undo", self.folder.path.display()))?;
        let earlier = Suite::open(&self.kept_at(number))?;
        earlier.every_entry()?;
        let kept = self.keep()?;
        self.absorb(&earlier)?;
        for part in PARTS {
            for path in self.folder.list(part)?.into_iter().filter(|path| has_our_name(path)) {
                if !earlier.folder.path.join(path.strip_prefix(&self.folder.path)?).exists() {
                    remove(&path)?;
                }
            }
        }
        Ok(kept)
    }
}
