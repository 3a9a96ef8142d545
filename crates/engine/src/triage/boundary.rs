//! Finds the case nearest to a shrunk one on which the programs agree. The pair states the rule that the rebuild lacks.

use std::collections::VecDeque;

use bstr::ByteSlice;
use model::text::{clip, visible};
use model::words::headline;
use model::{Boundary, Case, Outcome, shell};

/// The last tries of shrinking are the nearest to its result.
const REMEMBERED: usize = 80;
const MAX_CASE_BYTES: usize = 400;
const MAX_SHOWN: usize = 100;
/// In letters as they are typed. A case that is further off states no rule.
const FARTHEST: usize = 24;
const IDLE_PENALTY: usize = 6;

#[derive(Default)]
pub struct Neighbours(VecDeque<(Boundary, bool)>);

pub fn has_data(case: &Case) -> bool {
    case.data().any(|data| !data.is_empty())
}

impl Neighbours {
    /// If so, the bug needs something of its input.
    pub fn has_one_with_data(&self) -> bool {
        self.0.iter().any(|(near, is_telling)| *is_telling && has_data(&near.case))
    }

    pub fn note(&mut self, case: &Case, outcome: &Outcome) {
        let result = outcome.last();
        if case.size() <= MAX_CASE_BYTES {
            let printed = if result.stdout.is_empty() { headline(&result.stderr) } else { result.stdout.to_vec() };
            let printed = if printed.is_utf8() && !printed.contains(&0) { printed } else { Vec::new() };
            let output = clip(&visible(&printed[..printed.len().min(4 * MAX_SHOWN)]), MAX_SHOWN);
            let is_telling = result.exit.is_success() && !(result.stdout.is_empty() && result.files.is_empty());
            self.0.push_back((Boundary { case: case.clone(), output }, is_telling));
            self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
        }
    }

    /// One in which the programs do their job says more than one that both refuse, unless it is much further off.
    pub fn nearest_to(self, case: &Case) -> Option<Boundary> {
        let typed = |case: &Case| {
            let steps = case.steps.iter().map(|step| shell::pipeline(step, None, ""));
            String::from_iter(shell::make_files(case).into_iter().chain(steps))
        };
        let own = (case.size() <= MAX_CASE_BYTES && case.last_step().is_command()).then(|| typed(case))?;
        let others = self.0.into_iter().filter(|(near, _)| near.case != *case);
        let measured =
            others.map(|(near, is_telling)| (strsim::levenshtein(&own, &typed(&near.case)), is_telling, near));
        let near = measured.filter(|(distance, ..)| *distance <= FARTHEST.max(own.len() / 2));
        near.min_by_key(|(distance, is_telling, _)| distance * if *is_telling { 1 } else { IDLE_PENALTY })
            .map(|(.., near)| near)
    }
}
