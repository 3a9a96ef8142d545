//! How long runs usually take, and so what a case costs.

use std::time::Duration;

use model::{Case, Kind, Slowness};

use super::trial::Tried;
use crate::oracle::Timeouts;

/// A rebuild that takes this many times as long as the original gets at most half of the time.
const SLOW_REBUILD: f64 = 5.0;
/// Cases are sifted on a rebuild that is this many times quicker, for at most this share of the original's time.
const SLOW_ORIGINAL: f64 = 5.0;
const SIFTING_SHARE: f64 = 0.3;
/// The usual time of a run moves by this much towards each new one, and so follows the median.
const DRIFT: f64 = 0.02;
/// Costs, in ordinary runs. A run may take this many times the usual for free.
const FREE_DELAY: f64 = 2.0;
pub const LIMIT_COST: f64 = 100.0;
/// A case that the rebuild refuses can show no other bug, and no profile tells which value it minds.
const REFUSAL_COST: f64 = 3.0;
/// No case counts for less, so that no source seems free.
const LEAST_WORK: f64 = 0.25;
/// A run of the rebuild is far slower if it takes this long, and this many times as long as the original's.
const LONG_RUN: f64 = 0.2;
const FAR_SLOWER: f64 = 20.0;
/// That is told if it happens in so many cases, in one of so many, and so many times as often as the reverse, which is load.
const LEAST_SLOW_CASES: usize = 3;
const CASES_A_SLOW_ONE: u64 = 100;
const TIMES_THE_REVERSE: usize = 4;

pub struct Pace {
    /// Speed may steer the search, since the budget is in time.
    pub is_timed: bool,
    /// Seconds: a usual run of the original and of the rebuild, then all runs of each.
    usual: [f64; 2],
    total: [f64; 2],
    /// On cases that the sieve held back.
    sifting: f64,
    timed: u64,
    /// Of recent runs on a terminal: the seconds in which the original slept, and all of theirs.
    asleep: [f64; 2],
    /// For each side, both times of the cases in which it was far slower.
    slow: [Vec<[f64; 2]>; 2],
}

impl Pace {
    pub fn new(timeouts: &Timeouts, is_timed: bool) -> Self {
        let usual = [timeouts.usual_original, timeouts.usual_rebuilt].map(|usual| usual.as_secs_f64());
        Pace { is_timed, usual, total: [0.0; 2], sifting: 0.0, timed: 0, asleep: [0.0; 2], slow: Default::default() }
    }

    /// Of one case on both sides.
    pub fn usual_time(&self) -> Duration {
        Duration::from_secs_f64(self.usual[0] + self.usual[1])
    }

    pub fn can_afford_rebuild(&self) -> bool {
        !self.is_timed || self.usual[1] < SLOW_REBUILD * self.usual[0] || self.total[1] < self.total[0]
    }

    pub fn can_afford_sieve(&self) -> bool {
        self.is_timed && self.usual[0] > SLOW_ORIGINAL * self.usual[1] && self.sifting < self.total[0] * SIFTING_SHARE
    }

    pub fn note_sifted(&mut self, took: Duration) {
        self.sifting += took.as_secs_f64();
    }

    /// What a case cost beyond an ordinary one. Also notes how long it took.
    pub fn cost(&mut self, case: &Case, tried: &Tried) -> f64 {
        let times = [Some(tried.took), tried.rebuilt.as_ref().map(|run| run.took)];
        if let ([Some(original), Some(rebuilt)], false) = (times, tried.meets_limit() || !case.is_on_pipes()) {
            self.note_times([original, rebuilt].map(|took| took.as_secs_f64()));
        }
        if case.events() > 0 {
            let asleep: Duration = tried.outcome.steps.iter().map(|step| step.pauses.asleep).sum();
            self.asleep =
                [(0, asleep), (1, tried.took)].map(|(at, time)| self.asleep[at] * (1.0 - DRIFT) + time.as_secs_f64());
        }
        let (mut spent, mut usual, parts) = (0.0, 0.0, (case.steps.len() + case.events()) as f64);
        for (side, took) in times.into_iter().flatten().map(|took| took.as_secs_f64()).enumerate() {
            self.usual[side] *= if took > self.usual[side] { 1.0 + DRIFT } else { 1.0 - DRIFT };
            self.total[side] += took;
            (spent, usual) = (spent + took / parts, usual + self.usual[side]);
        }
        let delay = match self.is_timed {
            true => (spent / usual - FREE_DELAY).max(0.0),
            false => LIMIT_COST * f64::from(tried.meets_limit()),
        };
        let is_refused = tried.mismatch().is_some_and(|mismatch| mismatch.symptom.kind == Kind::Rejects);
        delay + if is_refused { REFUSAL_COST } else { 0.0 }
    }

    /// How many more sessions fit on a core beside one, since each sleeps between its keys.
    pub fn sessions_beside(&self) -> usize {
        (self.asleep[0] / (self.asleep[1] - self.asleep[0]).max(f64::EPSILON)).round() as usize
    }

    fn note_times(&mut self, times: [f64; 2]) {
        self.timed += 1;
        for side in (0..2).filter(|side| times[*side] >= LONG_RUN.max(times[1 - side] * FAR_SLOWER)) {
            self.slow[side].push(times);
        }
    }

    pub fn slowness(&self) -> Option<Slowness> {
        let [reverse, slow] = &self.slow;
        let median = |side: usize| {
            let mut times = Vec::from_iter(slow.iter().map(|times| times[side]));
            *times.select_nth_unstable_by(slow.len() / 2, f64::total_cmp).1
        };
        let cases = slow.len() as u64;
        (slow.len() >= LEAST_SLOW_CASES + TIMES_THE_REVERSE * reverse.len() && cases * CASES_A_SLOW_ONE >= self.timed)
            .then(|| Slowness { cases, of: self.timed, original_seconds: median(0), rebuilt_seconds: median(1) })
    }

    /// A job's time in ordinary cases, if speed may steer.
    pub fn work(&self, took: Duration) -> Option<f64> {
        let usual = self.usual_time().max(Duration::from_micros(1));
        self.is_timed.then(|| took.div_duration_f64(usual).max(LEAST_WORK))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_slower_rebuild_is_told_and_a_loaded_machine_or_an_interpreter_is_not() {
        let slow_cases = |runs: &[([f64; 2], usize)]| {
            let mut pace = Pace::new(&Timeouts::default(), true);
            runs.iter().for_each(|(times, count)| (0..*count).for_each(|_| pace.note_times(*times)));
            pace.slowness().map(|slow| slow.cases)
        };
        assert_eq!(slow_cases(&[([0.002, 0.5], 5), ([0.002, 0.002], 100)]), Some(5));
        assert_eq!(slow_cases(&[([0.002, 0.5], 5), ([0.5, 0.002], 3)]), None);
        assert_eq!(slow_cases(&[([0.001, 0.05], 100)]), None);
    }
}
