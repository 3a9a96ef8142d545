//! How a search is getting on, and where its time goes.

use std::time::Duration;

use model::{Discovery, Report};

/// Points of the curve lie at least this far apart, and this share of the time so far.
const LEAST_GAP_SECONDS: f64 = 0.1;
const GAP_SHARE: f64 = 1.0 / 12.0;

#[derive(Clone, Copy)]
pub struct Progress {
    pub cases: u64,
    pub behaviours: usize,
    pub findings: usize,
}

/// The workers' time by sort of job, and the coordinator's own.
#[derive(Default)]
pub struct TimeSpent {
    pub before_the_search: Duration,
    pub trying_cases: Duration,
    pub confirming_and_shrinking: Duration,
    pub verifying_for_the_suite: Duration,
    pub generating_and_learning: Duration,
}

impl TimeSpent {
    pub fn log(&self) {
        tracing::info!(
            before_the_search = ?self.before_the_search,
            trying_cases = ?self.trying_cases,
            confirming_and_shrinking = ?self.confirming_and_shrinking,
            verifying_for_the_suite = ?self.verifying_for_the_suite,
            generating_and_learning = ?self.generating_and_learning,
            "where the time went"
        );
    }
}

impl Progress {
    /// The last point is always the latest; earlier ones thin out as the run goes on.
    pub(super) fn add_to(self, curve: &mut Vec<Discovery>, elapsed: Duration) {
        if let [.., before, last] = curve.as_slice()
            && last.seconds - before.seconds < LEAST_GAP_SECONDS + before.seconds * GAP_SHARE
        {
            curve.pop();
        }
        curve.push(Discovery {
            seconds: Report::seconds_in(elapsed),
            cases: self.cases,
            behaviours: self.behaviours as u64,
            findings: self.findings as u64,
        });
    }
}
