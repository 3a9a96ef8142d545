//! Decides how much of the work goes to confirming and shrinking, and how much to the search for more.

use std::time::Duration;

use model::Kind;

use crate::triage::{Subject, TriageJob};

/// The shares of the work that may go to triage: before the first finding, and for the first few.
/// After those the share falls with each finding, since a long list is seldom read to its end.
const FIRST_SHARE: f64 = 0.8;
const EARLY_SHARE: f64 = 0.55;
const LEAST_SHARE: f64 = 0.17;
const FIRST_FEW: usize = 10;
/// Of cases that a bucket explains, and of messages once the first few findings are listed.
const DOUBT_SHARE: f64 = 0.2;
const WORDING_SHARE: f64 = 0.08;
/// One hang takes seconds to confirm, so the next waits until the run is this much longer.
const HANG_SHARE: f64 = 0.1;
/// A slow case is run dozens of times to confirm it, so it waits until the run has lasted this many times as long as it.
const DELAYS_TO_WAIT: f64 = 100.0;
/// So many jobs in a row that find no new cause halve a share, down to this part of it.
const HALVING_JOBS: f64 = 8.0;
const LEAST_PART: f64 = 0.3;

/// Work is counted in cases, or with a budget in time in seconds.
#[derive(Default)]
pub struct TriageBudget {
    all: f64,
    triage: f64,
    /// The part of that which went to candidates of each kind.
    by_kind: [f64; Kind::COUNT],
    findings: usize,
    /// Jobs since the last new cause: on candidates, and on cases that a bucket explains.
    barren: [u32; 2],
}

impl TriageBudget {
    pub fn note_work(&mut self, job: Option<&TriageJob>, work: f64) {
        self.all += work;
        let Some(job) = job else { return };
        self.triage += work;
        if let Subject::Candidate(candidate) = &job.subject {
            self.by_kind[candidate.mismatch.symptom.kind as usize] += work;
        }
    }

    pub fn note_result(&mut self, was_doubted: bool, is_new: bool) {
        let barren = &mut self.barren[usize::from(was_doubted)];
        *barren = if is_new { 0 } else { *barren + 1 };
        self.findings += usize::from(is_new);
    }

    fn is_below(&self, share: f64, barren: u32) -> bool {
        self.triage <= self.all * share * (1.0 / (1.0 + f64::from(barren) / HALVING_JOBS)).max(LEAST_PART)
    }

    fn share(&self) -> f64 {
        (EARLY_SHARE * FIRST_FEW as f64 / self.findings.max(FIRST_FEW) as f64).max(LEAST_SHARE)
    }

    pub fn allows_first(&self) -> bool {
        self.is_below(FIRST_SHARE, 0)
    }

    pub fn allows_candidate(&self) -> bool {
        self.is_below(self.share(), self.barren[0])
    }

    pub fn allows_doubt(&self) -> bool {
        self.is_below(DOUBT_SHARE.min(self.share()), self.barren[1])
    }

    pub fn allows_delay(&self, delay: Duration) -> bool {
        delay.as_secs_f64() * DELAYS_TO_WAIT <= self.all
    }

    pub fn allows_kind(&self, kind: Kind) -> bool {
        let share = match kind {
            Kind::Wording if self.findings >= FIRST_FEW => WORDING_SHARE,
            Kind::Hang => HANG_SHARE,
            _ => return true,
        };
        self.by_kind[kind as usize] <= self.all * share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triage_that_finds_only_known_causes_gives_way_to_the_search_until_it_finds_a_new_one() {
        let mut budget = TriageBudget { all: 100.0, triage: 30.0, ..TriageBudget::default() };
        assert!(budget.allows_candidate());
        (0..8).for_each(|_| budget.note_result(false, false));
        assert!(!budget.allows_candidate());
        budget.note_result(false, true);
        assert!(budget.allows_candidate());
    }

    #[test]
    fn a_slow_case_is_confirmed_only_in_a_run_that_is_long_enough() {
        let allows = |all| TriageBudget { all, ..TriageBudget::default() }.allows_delay(Duration::from_millis(500));
        assert_eq!([10.0, 60.0].map(allows), [false, true]);
    }

    #[test]
    fn a_second_hang_waits_for_its_share_and_holds_up_no_other_kind() {
        let mut budget = TriageBudget { all: 10.0, ..TriageBudget::default() };
        assert!(budget.allows_kind(Kind::Hang));
        budget.by_kind[Kind::Hang as usize] = 5.0;
        assert!(!budget.allows_kind(Kind::Hang) && budget.allows_kind(Kind::WrongOutput));
        budget.note_work(None, 41.0);
        assert!(budget.allows_kind(Kind::Hang));
    }
}
