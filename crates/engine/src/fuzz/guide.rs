//! Lets the rebuild guide the search, by the code that a case reaches and by the values that it compares.

use std::collections::VecDeque;
use std::sync::Arc;

use exec::{Compared, Trace};
use fastrand::Rng;
use foldhash::HashSet;
use generate::Purpose;
use model::{Bytes, Case, quick_hash};

use super::trial::{Trial, Tried, Untraced};
use crate::oracle::{Comparison, Family, Profile, Signal};
use crate::rebuild::{Hints, LineTally};

/// A case that enters a function meets dozens of new probes, and is not worth dozens of others.
const MOST_SIGNALS: usize = 2;
/// To trace a binary takes a run of its own. The first cases get one, and so do hints, seeds and new features.
const FIRST_TRACES: u64 = 40;
/// Of the other cases, one in so many is traced, and one in so many brings along an earlier one that was new.
const TRACED_EVERY: u64 = 16;
const OVERDUE_EVERY: u64 = 8;
const MAX_OVERDUE: usize = 2000;
const MAX_OVERDUE_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct Guide {
    pub tally: LineTally,
    hints: Hints,
    /// The tally's probes, as the jobs get them.
    pub known: Arc<Trace>,
    cases: u64,
    /// The next case is a hint.
    is_hinted: bool,
    traced_features: HashSet<u64>,
    overdue: VecDeque<Untraced>,
}

impl Guide {
    pub fn next_hint(&mut self, rng: &mut Rng) -> Option<Case> {
        self.hints.next(rng).inspect(|_| self.is_hinted = true)
    }

    /// For a compiled rebuild: whether the next case is traced, and which earlier one is.
    pub fn ration(&mut self, purpose: &Purpose, profile: &Profile) -> (bool, Option<Untraced>) {
        self.cases += 1;
        let features = self.traced_features.len();
        self.traced_features.extend(profile.all().map(quick_hash));
        let is_traced = std::mem::take(&mut self.is_hinted)
            || self.cases <= FIRST_TRACES
            || self.cases.is_multiple_of(TRACED_EVERY)
            || self.traced_features.len() > features
            || matches!(purpose, Purpose::Seed | Purpose::Replay(_));
        (is_traced, self.cases.is_multiple_of(OVERDUE_EVERY).then(|| self.overdue.pop_back()).flatten())
    }

    pub fn trace_later(&mut self, case: &Case, tried: &Tried) {
        let Some(run) = tried.rebuilt.as_ref().filter(|_| case.size() <= MAX_OVERDUE_BYTES) else { return };
        let agrees = match run.comparison {
            Comparison::Inconclusive(_) => return,
            ref judged => matches!(judged, Comparison::Agrees(_)),
        };
        self.overdue.push_back(Untraced { case: case.clone(), gist: run.gist.clone(), agrees });
        self.overdue.drain(..self.overdue.len().saturating_sub(MAX_OVERDUE));
    }

    /// Adds the signals of new code to the case, and returns the compared values that are new.
    pub fn learn(&mut self, trial: &Trial, tried: &mut Tried, rng: &mut Rng) -> Vec<Bytes> {
        let mut values = Vec::new();
        if let Some((Untraced { case, agrees, .. }, (trace, compared))) =
            trial.overdue.as_ref().zip(tried.overdue.take())
        {
            self.tally.note_late(&trace, *agrees);
            values = self.follow(case, compared, rng);
        }
        let Some(run) = tried.rebuilt.as_mut().filter(|one| !matches!(one.comparison, Comparison::Inconclusive(_)))
        else {
            return values;
        };
        let trace = run.trace.as_ref();
        let new: Vec<usize> = trace.iter().flat_map(|trace| trace.beyond(&self.known)).take(MOST_SIGNALS).collect();
        let is_first_to_agree = self.tally.note(trace, matches!(run.comparison, Comparison::Agrees(_)));
        tried.tests_new_code = is_first_to_agree || !new.is_empty();
        tried.behaviour.signals.extend(new.iter().map(|probe| Signal::new(Family::Block, ("probe", probe))));
        if trace.is_some() {
            values.extend(self.follow(&trial.draft.case, std::mem::take(&mut run.compared), rng));
        }
        values
    }

    fn follow(&mut self, case: &Case, mut log: Vec<Compared>, rng: &mut Rng) -> Vec<Bytes> {
        if self.tally.reached.exceeds(&self.known) {
            self.known = Arc::new(self.tally.reached.clone());
        }
        log.retain(|compared| !compared.is_settled(&self.known));
        self.hints.learn(case, log, rng)
    }
}
