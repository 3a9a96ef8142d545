//! Other time limits than the usual ones, which come from quick probes: for a case that the user wrote, and for a hang.

use std::time::Duration;

use model::{Case, Entry};

use super::{Clock, Executor, Halt, Ran, RunMode, Side};

/// For a first run of the original, where no budget bounds it.
const LONGEST: Duration = Duration::from_secs(120);
/// A first run of the rebuild gets this long, or this many times the original's time.
const REBUILT_LEAST: Duration = Duration::from_secs(10);
const REBUILT_SLACK: u32 = 10;
/// A later run may take this many times as long as the longest so far.
const LATER_SLACK: u32 = 4;
const MOST_HALVINGS: usize = 16;
const HURRIED_PART: u32 = 6;

/// Gives a rebuild that is expected to hang only a part of its time. Runs on which a verdict rests get all of theirs.
pub struct Hurried<'a>(pub &'a mut dyn Executor);

impl Executor for Hurried<'_> {
    fn run(&mut self, side: Side, case: &Case, mode: RunMode, timeout: Duration) -> Result<Ran, Halt> {
        let is_hurried = side == Side::Rebuilt && mode.is_hasty();
        self.0.run(side, case, mode, if is_hurried { timeout / HURRIED_PART } else { timeout })
    }

    fn is_over(&self) -> bool {
        self.0.is_over()
    }
}

/// What is known of one case's time. The default adds nothing to the usual limits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Patience {
    /// For the original's first run. Without it, no limit is raised.
    most: Option<Duration>,
    is_timed: bool,
    /// The longest run of each side.
    took: [Option<Duration>; 2],
    /// A first run used up all of its time.
    pub was_in_vain: bool,
}

/// An executor whose limits are raised for one case, and for those that are made from it.
pub struct Patient<'a> {
    executor: &'a mut dyn Executor,
    patience: &'a mut Patience,
}

impl Patience {
    /// Half of the time that is left, halved again for each earlier wait that was in vain.
    pub fn new(clock: &Clock, waits_in_vain: usize) -> Self {
        let most = clock.budget().map_or(LONGEST, |budget| budget.saturating_sub(clock.elapsed()) / 2);
        Patience { most: Some(most / (1 << waits_in_vain.min(MOST_HALVINGS))), ..Patience::timing() }
    }

    /// Under a limit that the user set, a case is only timed.
    pub fn timing() -> Self {
        Patience { is_timed: true, ..Patience::default() }
    }

    /// Where the original does not run, the suite says how long it took.
    pub fn recorded(self, entry: &Entry) -> Self {
        Patience { took: [Some(Duration::from_secs(entry.seconds.into())), None], ..self }
    }

    /// The original's time, as a suite keeps it.
    pub fn seconds(&self) -> u32 {
        self.took[Side::Original as usize].unwrap_or_default().as_secs_f64().round() as u32
    }

    pub fn over<'a>(&'a mut self, executor: &'a mut dyn Executor) -> Patient<'a> {
        Patient { executor, patience: self }
    }

    fn limit(&self, side: Side) -> Duration {
        let Some(most) = self.most else { return Duration::ZERO };
        let original = self.took[Side::Original as usize].unwrap_or_default();
        match (side, self.took[side as usize]) {
            (_, Some(took)) => took * LATER_SLACK,
            (Side::Original, None) => most,
            (Side::Rebuilt, None) => (original * REBUILT_SLACK).max(REBUILT_LEAST.min(most / 2)),
        }
    }
}

impl Executor for Patient<'_> {
    fn run(&mut self, side: Side, case: &Case, mode: RunMode, timeout: Duration) -> Result<Ran, Halt> {
        let patience = &mut *self.patience;
        if !patience.is_timed {
            return self.executor.run(side, case, mode, timeout);
        }
        let limit = timeout.max(patience.limit(side));
        let ran = self.executor.run(side, case, mode, limit)?;
        let (original, longest) = (patience.took[Side::Original as usize], &mut patience.took[side as usize]);
        if !ran.outcome.timed_out() {
            *longest = (*longest).max(Some(ran.took));
        } else if longest.is_none() {
            // A hang is waited for only once.
            (*longest, patience.was_in_vain) = (Some(original.unwrap_or_default()), ran.took >= limit);
        }
        Ok(ran)
    }

    fn is_over(&self) -> bool {
        self.executor.is_over()
    }
}

#[cfg(test)]
mod tests {
    use model::{Exit, Limit, Outcome, Step, StepOutcome};

    use super::*;

    /// Each side takes so many seconds. Keeps the limits that it was given.
    struct Timed([u64; 2], Vec<u64>);

    impl Executor for Timed {
        fn run(&mut self, side: Side, _: &Case, _: RunMode, timeout: Duration) -> Result<Ran, Halt> {
            self.1.push(timeout.as_secs());
            let needs = Duration::from_secs(self.0[side as usize]);
            let exit = if needs > timeout { Exit::Limit(Limit::Time) } else { Exit::Code(0) };
            Ok(Ran {
                outcome: Outcome { steps: vec![StepOutcome::ended(exit)] },
                took: needs.min(timeout),
                ..Ran::default()
            })
        }

        fn is_over(&self) -> bool {
            false
        }
    }

    fn limits(mut patience: Patience, needs: [u64; 2]) -> (Vec<u64>, bool) {
        let (mut programs, case) = (Timed(needs, Vec::new()), Case::single(Step::default()));
        for side in [Side::Original, Side::Rebuilt, Side::Original, Side::Rebuilt] {
            patience.over(&mut programs).run(side, &case, RunMode::Exact, Duration::from_secs(1)).unwrap();
        }
        (programs.1, patience.was_in_vain)
    }

    #[test]
    fn a_slow_case_keeps_its_time_and_a_hang_is_waited_for_once() {
        let after = |waits| Patience::new(&Clock::start(None, Default::default()), waits);
        assert_eq!(limits(after(0), [3, 20]), (vec![120, 30, 12, 80], false));
        assert_eq!(limits(after(0), [0, 999]), (vec![120, 10, 1, 1], true));
        assert_eq!(limits(after(4), [999, 0]), (vec![7, 3, 1, 1], true));
        assert_eq!(limits(Patience::default(), [3, 3]), (vec![1; 4], false));
        assert_eq!(limits(Patience::timing(), [1, 1]), (vec![1; 4], false));
    }
}
