//! Lets the rebuild guide the search, by the code that a case reaches and by the values that it compares.

use std::sync::Arc;

use exec::Trace;
use fastrand::Rng;
use model::{Bytes, Case};

use super::trial::Tried;
use crate::oracle::{Comparison, Family, Signal};
use crate::rebuild::{Hints, LineTally};

/// A case that enters a function meets dozens of new probes, and is not worth dozens of others.
const MOST_SIGNALS: usize = 2;

#[derive(Default)]
pub struct Guide {
    pub tally: LineTally,
    pub hints: Hints,
    /// The tally's probes, as the jobs get them.
    pub known: Arc<Trace>,
}

impl Guide {
    /// Adds the signals of new code to the case, and returns the compared values that are new.
    pub fn learn(&mut self, case: &Case, tried: &mut Tried, rng: &mut Rng) -> Vec<Bytes> {
        let Some(run) = tried.rebuilt.as_mut().filter(|one| !matches!(one.comparison, Comparison::Inconclusive(_)))
        else {
            return Vec::new();
        };
        let trace = run.trace.as_ref();
        let new: Vec<usize> = trace.iter().flat_map(|trace| trace.beyond(&self.known)).collect();
        let is_first_to_agree = self.tally.note(trace, matches!(run.comparison, Comparison::Agrees(_)));
        tried.tests_new_code = is_first_to_agree || !new.is_empty();
        if !new.is_empty() {
            self.known = Arc::new(self.tally.reached.clone());
        }
        let signals = new.iter().take(MOST_SIGNALS).map(|probe| Signal::new(Family::Block, ("probe", probe)));
        tried.behaviour.signals.extend(signals);
        run.compared.retain(|compared| !compared.is_settled(&self.known));
        self.hints.learn(case, std::mem::take(&mut run.compared), rng)
    }
}
