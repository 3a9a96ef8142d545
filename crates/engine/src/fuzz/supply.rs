//! Takes cases from the user's generator, as long as it has new ones and does not take too much of the time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use exec::Clock;
use model::Case;

/// Running the generator holds up the search, so it gets at most this share of the time.
const TIME_SHARE: f64 = 0.25;
/// After so many calls in a row that gave nothing new, it has no more.
const BARREN_CALLS: u32 = 20;

/// Gives the cases for a seed.
pub type UserGenerator = Box<dyn FnMut(u64) -> Result<Vec<Case>>>;

pub struct Supply {
    generator: UserGenerator,
    waiting: VecDeque<Case>,
    barren: u32,
    spent: Duration,
    /// Its cases that were run, and those that were not: repeats, or outside the scope.
    pub taken: u64,
    pub passed_over: u64,
}

impl Supply {
    /// `first` are the cases of a call that was made before the search.
    pub fn new(generator: UserGenerator, first: Vec<Case>) -> Self {
        Supply { generator, waiting: first.into(), barren: 0, spent: Duration::ZERO, taken: 0, passed_over: 0 }
    }

    /// The next case that `fit` takes. With a `clock`, speed may decide that there is none for now.
    pub fn next<T>(
        &mut self,
        seed: u64,
        clock: Option<&Clock>,
        fit: impl FnMut(Case) -> Option<T>,
    ) -> Result<Option<T>> {
        let is_affordable = clock.is_none_or(|clock| self.spent <= clock.elapsed().mul_f64(TIME_SHARE));
        if self.waiting.is_empty() && self.barren < BARREN_CALLS && is_affordable {
            let began = Instant::now();
            self.waiting = (self.generator)(seed)?.into();
            (self.spent, self.barren) = (self.spent + began.elapsed(), self.barren + 1);
        }
        let before = self.waiting.len();
        let found = std::iter::from_fn(|| self.waiting.pop_front()).find_map(fit);
        self.passed_over += (before - self.waiting.len() - usize::from(found.is_some())) as u64;
        if found.is_some() {
            (self.taken, self.barren) = (self.taken + 1, 0);
        }
        Ok(found)
    }
}
