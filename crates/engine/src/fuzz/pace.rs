//! How long runs usually take, and so what a case costs.

use std::time::Duration;

use model::{Case, Kind};

use super::trial::Tried;
use crate::oracle::Timeouts;

/// A rebuild that takes this many times as long as the original gets at most half of the time.
const SLOW_REBUILD: f64 = 5.0;
/// The usual time of a run moves by this much towards each new one, and so follows the median.
const DRIFT: f64 = 0.02;
/// Costs, in ordinary runs. A run may take this many times the usual for free.
const FREE_DELAY: f64 = 2.0;
pub const LIMIT_COST: f64 = 100.0;
/// A case that the rebuild refuses can show no other bug, and no profile tells which value it minds.
const REFUSAL_COST: f64 = 3.0;
/// No case counts for less, so that no source seems free.
const LEAST_WORK: f64 = 0.25;

pub struct Pace {
    /// Speed may steer the search, since the budget is in time.
    is_timed: bool,
    /// Seconds: a usual run of the original and of the rebuild, then all runs of each.
    usual: [f64; 2],
    total: [f64; 2],
}

impl Pace {
    pub fn new(timeouts: &Timeouts, is_timed: bool) -> Self {
        let usual = [timeouts.usual_original, timeouts.usual_rebuilt].map(|usual| usual.as_secs_f64());
        Pace { is_timed, usual, total: [0.0; 2] }
    }

    /// Of one case on both sides.
    pub fn usual_time(&self) -> Duration {
        Duration::from_secs_f64(self.usual[0] + self.usual[1])
    }

    pub fn can_afford_rebuild(&self) -> bool {
        !self.is_timed || self.usual[1] < SLOW_REBUILD * self.usual[0] || self.total[1] < self.total[0]
    }

    /// What a case cost beyond an ordinary one. Also notes how long it took.
    pub fn cost(&mut self, case: &Case, tried: &Tried) -> f64 {
        let times = [Some(tried.took), tried.rebuilt.as_ref().map(|run| run.took)];
        let (mut spent, mut usual) = (0.0, 0.0);
        for (side, took) in times.into_iter().flatten().map(|took| took.as_secs_f64()).enumerate() {
            self.usual[side] *= if took > self.usual[side] { 1.0 + DRIFT } else { 1.0 - DRIFT };
            self.total[side] += took;
            (spent, usual) = (spent + took / case.steps.len() as f64, usual + self.usual[side]);
        }
        let delay = match self.is_timed {
            true => (spent / usual - FREE_DELAY).max(0.0),
            false => LIMIT_COST * f64::from(tried.meets_limit()),
        };
        let is_refused = tried.mismatch().is_some_and(|mismatch| mismatch.symptom.kind == Kind::Rejects);
        delay + if is_refused { REFUSAL_COST } else { 0.0 }
    }

    /// A job's time in ordinary cases, if speed may steer.
    pub fn work(&self, took: Duration) -> Option<f64> {
        let usual = self.usual_time().max(Duration::from_micros(1));
        self.is_timed.then(|| took.div_duration_f64(usual).max(LEAST_WORK))
    }
}
