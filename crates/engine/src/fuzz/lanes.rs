//! Lets further jobs use a worker's core while a session sleeps on it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use exec::SPARE_WORKERS;

/// A session that has lasted this long, and twice as long as most, waits for something.
pub const OVERDUE: Duration = Duration::from_millis(120);

const DRIFT: f64 = 1.15;

/// How much a job with a terminal sleeps.
#[derive(Clone, Copy, PartialEq)]
pub enum Sleep {
    AsUsual,
    /// It waits patiently after each key.
    Mostly,
}

struct Open {
    sleep: Option<Sleep>,
    is_spare: bool,
    since: Instant,
}

/// The jobs under way, by number.
pub struct Lanes {
    jobs: usize,
    open: BTreeMap<usize, Open>,
    /// Follows the median time of a session.
    usual: Duration,
}

impl Lanes {
    pub fn new(jobs: usize) -> Self {
        Lanes { jobs, open: BTreeMap::new(), usual: OVERDUE / 2 }
    }

    pub fn has_sessions(&self) -> bool {
        self.open.values().any(|job| job.sleep.is_some())
    }

    fn count(&self, is_spare: bool) -> usize {
        self.open.values().filter(|job| job.is_spare == is_spare).count()
    }

    /// `beside` is how many more sessions fit on a core, by how they usually sleep.
    fn has_spare(&self, beside: usize) -> bool {
        let sleeps = |job: &&Open| {
            job.sleep.is_some_and(|how| how == Sleep::Mostly || job.since.elapsed() > OVERDUE.max(self.usual * 2))
        };
        let room = (self.jobs * beside + self.open.values().filter(sleeps).count()).min(self.jobs * SPARE_WORKERS);
        self.has_sessions() && self.count(true) < room
    }

    /// Whether a job would start at once.
    pub fn has_room(&self, beside: usize) -> bool {
        self.count(false) < self.jobs || self.has_spare(beside)
    }

    /// Says whether the job goes to a spare worker.
    pub fn open(&mut self, number: usize, sleep: Option<Sleep>, beside: usize) -> bool {
        let is_spare = self.count(false) >= self.jobs && self.has_spare(beside);
        self.open.insert(number, Open { sleep, is_spare, since: Instant::now() });
        is_spare
    }

    pub fn close(&mut self, number: usize) {
        if let Some(job) = self.open.remove(&number).filter(|job| job.sleep == Some(Sleep::AsUsual)) {
            self.usual = self.usual.mul_f64(if job.since.elapsed() > self.usual { DRIFT } else { 1.0 / DRIFT });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_job_that_sleeps_makes_room_for_another() {
        for (sleep, beside, spare) in [(None, 3, 0), (Some(Sleep::AsUsual), 2, 2), (Some(Sleep::Mostly), 0, 1)] {
            let mut lanes = Lanes::new(1);
            assert!(!lanes.open(0, sleep, beside));
            assert_eq!((1..9).filter(|number| lanes.open(*number, None, beside)).count(), spare);
        }
    }
}
