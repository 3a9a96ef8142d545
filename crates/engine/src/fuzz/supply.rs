//! Takes cases from the user's generator, as long as it has new ones and does not take too much of the time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use exec::Clock;
use fastrand::Rng;
use generate::{Draft, Purpose};
use model::Case;

/// Running the generator holds up the search, so it gets at most this share of the time.
const TIME_SHARE: f64 = 0.25;
/// After so many calls in a row that gave nothing new, it has no more.
const BARREN_CALLS: u32 = 20;
/// Small enough for any language's generator of random numbers.
const MAX_SEED: u64 = 1 << 31;

/// Gives the cases for a seed.
pub type UserGenerator = Box<dyn FnMut(u64) -> Result<Vec<Case>>>;

pub struct Supply {
    generator: UserGenerator,
    waiting: VecDeque<Case>,
    barren: u32,
    spent: Duration,
    /// Speed may decide that there is no case for now.
    pub(super) is_timed: bool,
    /// Its cases that were handed out, and those of them that ran. The others were repeats, or outside the scope.
    pub(super) offered: u64,
    pub(super) taken: u64,
    pub(super) failure: Option<anyhow::Error>,
}

impl Supply {
    /// `first` are the cases of a call that was made before the search.
    pub fn new(generator: UserGenerator, first: Vec<Case>) -> Self {
        let (barren, spent, is_timed, offered, taken, failure) = Default::default();
        Supply { generator, waiting: first.into(), barren, spent, is_timed, offered, taken, failure }
    }

    pub(super) fn next(&mut self, clock: &Clock, rng: &mut Rng) -> Option<Draft> {
        let is_affordable = !self.is_timed || self.spent <= clock.elapsed().mul_f64(TIME_SHARE);
        if self.waiting.is_empty() && self.barren < BARREN_CALLS && is_affordable && self.failure.is_none() {
            let began = Instant::now();
            self.waiting =
                (self.generator)(rng.u64(..MAX_SEED)).map_err(|error| self.failure = Some(error)).ok()?.into();
            (self.spent, self.barren) = (self.spent + began.elapsed(), self.barren + 1);
        }
        let case = self.waiting.pop_front()?;
        self.offered += 1;
        Some(Draft::of(case).with(Purpose::Supplied))
    }

    pub(super) fn note_taken(&mut self) {
        (self.taken, self.barren) = (self.taken + 1, 0);
    }
}
