//! The suite's cases, which wait to be replayed. They stay on disk until then.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;
use foldhash::HashSet;
use model::Entry;

use crate::store::{Card, Suite};

#[derive(Default)]
pub struct Stored {
    suite: Option<Arc<Suite>>,
    cards: VecDeque<Card>,
    /// Those that could no longer be read when their turn came.
    lost: usize,
}

impl Stored {
    pub fn of(suite: Arc<Suite>) -> Result<Self> {
        Ok(Stored { cards: suite.cards(None)?.into(), suite: Some(suite), lost: 0 })
    }

    pub fn not_replayed(&self) -> usize {
        self.cards.len() + self.lost
    }

    /// Shows every case to `choose`, a batch at a time. It gives back those that are to be replayed.
    pub(super) fn narrow(&mut self, mut choose: impl FnMut(Vec<Entry>) -> Result<Vec<Entry>>) -> Result<()> {
        let (Some(suite), mut chosen) = (&self.suite, HashSet::default()) else { return Ok(()) };
        for batch in suite.batches(self.cards.make_contiguous()) {
            chosen.extend(choose(batch?)?.iter().map(|entry| entry.case.key()));
        }
        self.cards.retain(|card| chosen.contains(&card.key));
        Ok(())
    }

    /// If time does not allow them all, another run replays others.
    pub(super) fn arrange(&mut self, rng: &mut Rng) {
        rng.shuffle(self.cards.make_contiguous());
        self.cards.make_contiguous().sort_by_key(|card| (!card.is_the_users(), !card.is_in_panel()));
    }

    pub(super) fn next_if(&mut self, is_due: impl FnOnce() -> bool) -> Option<Entry> {
        let card = self.cards.pop_front_if(|_| is_due())?;
        let entry = self.suite.as_ref()?.entries_of([&card]).ok().and_then(|mut entries| entries.pop());
        self.lost += usize::from(entry.is_none());
        entry
    }
}
