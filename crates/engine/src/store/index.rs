//! What is needed of a suite to choose and order its cases. It is cached with the results, so that a large suite
//! need be neither read before its first case runs nor held in memory.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use model::{CaseKey, Entry, Reason, quick_hash};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::results::Cache;
use super::suite::{Rank, current_of, rank};
use super::{Results, Suite};

/// So many cases are in memory at a time.
const BATCH: usize = 1000;

/// A file's length, and when its inode last changed, which no tool can set back.
type Stamp = (u64, i64, i64);

#[derive(Clone, Serialize, Deserialize)]
pub struct Card {
    /// Within the suite.
    file: Box<Path>,
    stamp: Stamp,
    rank: Rank,
    pub key: CaseKey,
    pub size: usize,
    pub is_masked: bool,
}

impl Card {
    pub fn is_the_users(&self) -> bool {
        self.rank.2 == Reason::User
    }

    pub fn is_in_panel(&self) -> bool {
        self.rank.1
    }

    /// Another for each case, and whenever its file is written.
    pub fn version(&self) -> u64 {
        quick_hash((self.key, &self.file, self.stamp))
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().map_or(Stamp::default(), |found| (found.len(), found.ctime(), found.ctime_nsec()))
}

impl Suite {
    /// One for each of the [`entries`](Self::entries), in the same order. Only files that are new to `results` are read.
    pub fn cards(&self, results: Option<&Results>) -> Result<Vec<Card>> {
        let root = &self.folder.path;
        let (listed, cached) = rayon::join(
            || self.folder.list("cases"),
            || results.and_then(|results| results.cached::<Vec<Card>>(Cache::Index, root)).unwrap_or_default(),
        );
        let (mut listed, mut cards) = (listed?, cached);
        listed.par_sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        let place_of = |path: &Path| listed.binary_search_by(|other| other.as_os_str().cmp(path.as_os_str())).ok();
        let mut unread: Vec<Option<Stamp>> = listed.par_iter().map(|path| Some(stamp(path))).collect();
        let known = cards.len();
        cards.retain(|card| {
            place_of(&root.join(&card.file)).is_some_and(|at| unread[at].take_if(|now| *now == card.stamp).is_some())
        });
        let kept = cards.len();
        let card_for = |path: &Path, entry: Entry| {
            entry.validate()?;
            let (file, is_masked) = (path.strip_prefix(root).unwrap_or(path).into(), !entry.expected.masks.is_empty());
            let (key, size, stamp) = (entry.case.key(), entry.case.size(), place_of(path).and_then(|at| unread[at]));
            Ok(Card { stamp: stamp.unwrap_or_default(), file, rank: rank(&entry), key, size, is_masked })
        };
        cards.reserve_exact(listed.len() - kept);
        for (paths, stamps) in listed.chunks(BATCH).zip(unread.chunks(BATCH)) {
            let wanted = paths.iter().zip(stamps).filter(|(_, stamp)| stamp.is_some()).map(|(path, _)| path.clone());
            cards.extend(self.folder.read_these(wanted.collect(), card_for)?);
        }
        drop((listed, unread));
        if kept != known || kept != cards.len() {
            cards.par_sort_unstable_by(|one, other| one.file.cmp(&other.file));
            results.inspect(|results| results.cache(Cache::Index, root, &cards));
        }
        let mut current = current_of(cards.iter().map(|card| (card.key, card.rank))).into_iter();
        cards.retain(|_| current.next() == Some(true));
        Ok(cards)
    }

    pub fn batches(&self, cards: &[Card]) -> impl Iterator<Item = Result<Vec<Entry>>> {
        cards.chunks(BATCH).map(|cards| self.entries_of(cards))
    }

    /// Like [`entries`](Self::entries), for a suite of any size.
    pub fn each_entry(&self, mut visit: impl FnMut(Entry)) -> Result<()> {
        self.batches(&self.cards(None)?).try_for_each(|batch| batch.map(|batch| batch.into_iter().for_each(&mut visit)))
    }

    pub fn entries_of<'a>(&self, cards: impl IntoIterator<Item = &'a Card>) -> Result<Vec<Entry>> {
        let paths: Vec<PathBuf> = cards.into_iter().map(|card| self.folder.path.join(&card.file)).collect();
        self.folder.read_these(paths, |_, entry: Entry| entry.validate().map(|()| entry))
    }
}
