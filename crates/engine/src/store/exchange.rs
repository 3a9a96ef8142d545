//! The cases that shards find while they run, for each other to learn from.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use model::{Entry, quick_hash};

use super::Folder;

const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// The pause is this many times as long as the last look, which a large or remote folder makes slow.
const PAUSE_FACTOR: u32 = 50;

/// A folder with `cases/` like that of a suite, and which may be one.
pub struct Exchange {
    folder: Folder,
    seen: HashSet<u64>,
    next_look: Instant,
}

impl Exchange {
    pub fn at(path: &Path) -> Self {
        Exchange { folder: Folder::at(path), seen: HashSet::new(), next_look: Instant::now() }
    }

    /// For a suite that the caller reads anyway: only what comes later is news.
    pub fn following(suite: &Path) -> Result<Self> {
        let exchange = Self::at(suite);
        Ok(Exchange { seen: exchange.folder.list("cases")?.iter().map(quick_hash).collect(), ..exchange })
    }

    pub fn publish(&self, entry: &Entry) -> Result<()> {
        self.folder.add("cases", entry).map(drop)
    }

    /// The cases that have come since the last look, the caller's own among them. A search can do without any.
    pub fn news(&mut self) -> Vec<Entry> {
        let began = Instant::now();
        if began < self.next_look {
            return Vec::new();
        }
        let mut paths = self.folder.list("cases").unwrap_or_default();
        paths.retain(|path| self.seen.insert(quick_hash(path)));
        self.next_look = began + LEAST_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
        self.folder.read_these(paths, |_, entry: Entry| entry.validate().map(|()| entry)).unwrap_or_default()
    }
}
