//! What the layers above ask of whatever runs a case.

use std::time::Duration;

use model::Case;

use super::{Halt, Ran, RunMode, Side};

/// A [`Runner`](super::Runner) runs real programs in the sandbox. In unit tests a function stands in.
pub trait Executor {
    /// `timeout` is for each step.
    fn run(&mut self, side: Side, case: &Case, mode: RunMode, timeout: Duration) -> Result<Ran, Halt>;

    /// Whether the budget is spent, so that no new work should begin.
    fn is_over(&self) -> bool;
}

impl<F: FnMut(Side, &Case) -> model::StepOutcome> Executor for F {
    fn run(&mut self, side: Side, case: &Case, _: RunMode, _: Duration) -> Result<Ran, Halt> {
        let steps = (0..case.steps.len()).map(|last| self(side, &case.up_to(last))).collect();
        Ok(Ran { outcome: model::Outcome { steps }, ..Ran::default() })
    }

    fn is_over(&self) -> bool {
        false
    }
}
