//! Runs a case on both sides as often as it takes to tell a difference from noise.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use exec::{Executor, Halt, RunMode, Side};
use model::{Case, Exit, Expectation, General, Kind, Limit, Outcome, Step, Stream, Unjudged};

use super::masks::fits;
use super::{Comparison, Inconclusive, Mismatch, Oracle, stopwatch};

/// A case that takes longer gets fewer rounds.
const SLOW: Duration = Duration::from_millis(15);
/// Runs of a rebuild that was wrong once: until it is given up on, and at most once it is wrong again.
const FLAKY_PATIENCE: usize = 30;
const FLAKY_RUNS: usize = 100;
/// Seen this often, a failure is no accident.
const FLAKY_FAILURES: usize = 4;
/// The original then runs this many times as often as the rebuild. If both failed alike, the
/// chance that all four failures fell on the rebuild's tenth of the runs is 1 in 10,000.
const FLAKY_CONTROL: usize = 9;
const FLAKY_LEAST_CONTROL: usize = 60;
/// A case is not run those hundreds of times if two rounds in a row take this long, and this many times the usual.
const TOO_SLOW_TO_REPEAT: Duration = Duration::from_millis(200);
const TIMES_THE_USUAL: u32 = 20;

/// A rebuild is called steadily wrong after this many more runs. One that is wrong half of the time gets through
/// them, and the rounds before them, once in 500,000. A slow one gets the fewer runs, and no more after that time.
const STEADY_RUNS: usize = 16;
const FEWEST_STEADY_RUNS: usize = 8;
const STEADY_TIME: Duration = Duration::from_secs(1);
const HASTY_SAMPLES: usize = 2;
/// A longer time that a program reports is not waited for.
const LONGEST_STALL: Duration = Duration::from_secs(1);

/// A round is one run of the rebuild, then some of the original.
struct Effort {
    rounds: usize,
    originals: usize,
}

const STEADY: Effort = Effort { rounds: 3, originals: 3 };
const NOISY: Effort = Effort { rounds: 8, originals: 5 };
const STEADY_AND_SLOW: Effort = Effort { rounds: 2, originals: 2 };
const NOISY_AND_SLOW: Effort = Effort { rounds: 5, originals: 3 };

impl Oracle {
    /// The verdict. Runs alternate, so that the original sees whatever tick of the clock the rebuild saw.
    pub fn confirm(&self, executor: &mut dyn Executor, case: &Case) -> Result<Comparison, Halt> {
        let (comparison, samples) = self.alternate(executor, case, |is_slow| match (self.is_noisy(), is_slow) {
            (false, false) => STEADY,
            (true, false) => NOISY,
            (false, true) => STEADY_AND_SLOW,
            (true, true) => NOISY_AND_SLOW,
        })?;
        if let Comparison::Differs(mismatch) = &comparison
            && (self.is_only_late(executor, case, mismatch)? || self.is_only_early(executor, case, mismatch)?)
        {
            return Ok(Comparison::unjudged(Unjudged::TakenEarly));
        } else if let Comparison::Differs(mismatch) = &comparison
            && is_steady(&samples)
            && self.is_ever_right(executor, case, mismatch)?
        {
            return self.confirm_flaky(executor, case, true);
        }
        Ok(comparison)
    }

    /// Whether a rebuild that was wrong in a few runs is right in another. Only a cold start counts as right.
    pub fn is_ever_right(&self, executor: &mut dyn Executor, case: &Case, mismatch: &Mismatch) -> Result<bool, Halt> {
        let Mismatch { expected, actual, symptom, .. } = mismatch;
        let is_costly = actual.steps.iter().any(|step| matches!(step.exit, Exit::Limit(_)));
        if is_costly
            || !is_timing_free(case, [&expected.outcome, actual])
            || symptom.kind == Kind::MissingOption
            || symptom.sign.is(General::Flaky)
        {
            return Ok(false);
        }
        let (began, mut may_start_warm) = (Instant::now(), true);
        for runs in 0..STEADY_RUNS {
            if executor.is_over() || (runs >= FEWEST_STEADY_RUNS && began.elapsed() > STEADY_TIME) {
                break;
            }
            let ran = self.rebuilt(executor, case, if may_start_warm { RunMode::Plain } else { RunMode::Exact })?;
            if let Comparison::Agrees(_) = self.compare(case, expected, &ran.outcome) {
                if !ran.was_warm {
                    return Ok(true);
                }
                may_start_warm = false;
            }
        }
        Ok(false)
    }

    /// Whether a screen is right once it is waited for: one in the middle of a session as a last one is, and a last one
    /// until the rebuild has slept its fill.
    pub fn is_only_late(&self, executor: &mut dyn Executor, case: &Case, mismatch: &Mismatch) -> Result<bool, Halt> {
        let (step, wanted) = (mismatch.difference.step, mismatch.steps()[0]);
        let is_left_running = mismatch.steps()[1].exit == Exit::Running && wanted.exit != Exit::Running;
        if is_left_running && case.steps[step].terminal().is_some() {
            let late = executor.run(Side::Rebuilt, case, RunMode::Awaited, self.hang_time())?.outcome;
            if let Comparison::Agrees(_) = self.compare(case, &mismatch.expected, &late) {
                return Ok(true);
            }
        }
        let is_unchanged =
            |at: &usize| *at > 0 && mismatch.steps()[1].screen(*at) == mismatch.steps()[1].screen(at - 1);
        let Some(at) = mismatch.difference.screen.filter(is_unchanged).filter(|at| *at < wanted.screens.0.len()) else {
            return Ok(false);
        };
        let late = self.exact_rebuilt(executor, &mismatch.difference.cut(case))?;
        Ok(fits(wanted.screen(at), mismatch.expected.rule(step, Stream::Screen(at)), &late.last().stdout))
    }

    /// Whether the rebuild has done at once what the original does after a sleep.
    fn is_only_early(&self, executor: &mut dyn Executor, case: &Case, mismatch: &Mismatch) -> Result<bool, Halt> {
        let late = self.after_its_sleep(executor, case, &mismatch.expected.outcome)?.map(Expectation::exactly);
        Ok(late.is_some_and(|late| matches!(self.compare(case, &late, &mismatch.actual), Comparison::Agrees(_))))
    }

    /// Nothing unless the original was left running on a terminal, with no keys, and only slept before its end.
    pub(super) fn after_its_sleep(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        seen: &Outcome,
    ) -> Result<Option<Outcome>, Halt> {
        let is_left = seen.last().exit == Exit::Running && case.last_step().terminal().is_some() && case.events() == 0;
        if !is_left || self.noise.never_ends.load(Relaxed) {
            return Ok(None);
        }
        let late = executor.run(Side::Original, case, RunMode::Awaited, self.hang_time() * 2)?;
        let has_ended = late.outcome.last().exit != Exit::Running && late.outcome.breakdown().is_none();
        self.noise.never_ends.fetch_or(!has_ended && late.took > LONGEST_STALL, Relaxed);
        Ok(has_ended.then_some(late.outcome))
    }

    /// One round: enough to go on with, and too little for a finding.
    pub fn screen(&self, executor: &mut dyn Executor, case: &Case) -> Result<Comparison, Halt> {
        Ok(self.alternate(executor, case, |_| Effort { rounds: 1, originals: 1 + usize::from(self.is_noisy()) })?.0)
    }

    /// The same in haste, for a long session. A patient run of all its keys would take seconds.
    pub fn screen_hastily(&self, executor: &mut dyn Executor, case: &Case) -> Result<Comparison, Halt> {
        let mut samples = vec![self.original(executor, case, RunMode::Plain)?.outcome];
        let actual = self.rebuilt(executor, case, RunMode::Plain)?.outcome;
        for _ in 0..HASTY_SAMPLES {
            samples.push(self.original(executor, case, RunMode::Plain)?.outcome);
        }
        Ok(self.compare_with_samples(case, &samples, &actual))
    }

    /// Also gives the original's outcomes.
    fn alternate(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        effort: impl Fn(bool) -> Effort,
    ) -> Result<(Comparison, Vec<Outcome>), Halt> {
        let first = self.original(executor, case, RunMode::Exact)?;
        if let Some(broken) = Inconclusive::by_breakdown(&first.outcome) {
            return Ok((Comparison::Inconclusive(broken), Vec::new()));
        }
        let (mut samples, mut actuals) = (vec![first.outcome], Vec::new());
        loop {
            let Effort { rounds, originals } = effort(first.took > SLOW);
            let actual = self.exact_rebuilt(executor, case)?;
            for _ in 0..originals {
                self.sample_original(executor, case, &mut samples)?;
            }
            let comparison = self.compare_with_enough(executor, case, &mut samples, &actual)?;
            let Comparison::Differs(mismatch) = &comparison else {
                let has_failed = actuals.iter().any(|earlier| *earlier != actual) && is_steady(&samples);
                return Ok((if has_failed { self.confirm_flaky(executor, case, true)? } else { comparison }, samples));
            };
            // Each wait for a hang is long, and allows for the machine's load by itself. So is filling the memory.
            let hangs = actual.timed_out() || actual.breakdown() == Some(Exit::Limit(Limit::Memory));
            // No noise makes a program refuse an option that it knows.
            let is_plain = mismatch.symptom.kind == Kind::MissingOption && !actuals.is_empty();
            actuals.push(actual);
            if hangs || is_plain || actuals.len() >= rounds {
                let stands = actuals.iter().all(|actual| self.rules.difference(&mismatch.expected, actual).is_some());
                let is_sure = stands && self.masks_foretell(&samples, mismatch);
                return Ok((
                    if is_sure { comparison } else { Comparison::unjudged(Unjudged::OriginalVaries) },
                    samples,
                ));
            }
        }
    }

    /// `took` is for one run of each side.
    pub fn is_unusually_slow(&self, case: &Case, took: Duration) -> bool {
        let usual = (self.timeouts.usual_original + self.timeouts.usual_rebuilt) * case.steps.len() as u32;
        took > TOO_SLOW_TO_REPEAT.max(usual * TIMES_THE_USUAL)
    }

    /// Every other run is shaken. Where the original says how long it took, some are stalled, so that a real time varies.
    pub(super) fn sample_original(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        samples: &mut Vec<Outcome>,
    ) -> Result<(), Halt> {
        let turn = samples.len();
        let mut times = if matches!(turn % 4, 1 | 2) { stopwatch::times(case, &samples[0]) } else { Vec::new() };
        times.retain(|time| *time <= LONGEST_STALL);
        let mode = match turn % 2 {
            _ if !times.is_empty() && case.is_on_pipes() => RunMode::Stalled(times[turn / 2 % times.len()]),
            1 => RunMode::Shaken,
            _ => RunMode::Exact,
        };
        samples.push(self.original(executor, case, mode)?.outcome);
        Ok(())
    }

    /// Masks from half of the runs must fit the other half wherever the rebuild is said to differ.
    /// If they don't, the original has more variety than was seen.
    fn masks_foretell(&self, samples: &[Outcome], mismatch: &Mismatch) -> bool {
        let (early, late) = samples.split_at(samples.len().div_ceil(2));
        let Some(expected) = self.expectation(early) else { return false };
        let surprises: Vec<_> = late.iter().filter_map(|sample| self.rules.difference(&expected, sample)).collect();
        // A clock that ticks once is no surprise twice.
        let ticks_once = late.windows(2).filter(|pair| pair[0] != pair[1]).count() <= 1;
        let is_foretold = |channel| !surprises.iter().any(|surprise| surprise.channels.contains(channel));
        ticks_once || mismatch.difference.channels.iter().any(is_foretold)
    }

    /// For a rebuild that is right in some runs. It is flaky if it fails repeatedly on a case in which
    /// the original never varies. `is_expected` says that it has failed before, and is worth more runs.
    pub fn confirm_flaky(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        is_expected: bool,
    ) -> Result<Comparison, Halt> {
        let (mut samples, mut failures, mut runs) = (Vec::new(), Vec::new(), 0);
        let mut was_slow = false;
        loop {
            let began = Instant::now();
            self.sample_original(executor, case, &mut samples)?;
            let actual = self.exact_rebuilt(executor, case)?;
            let is_slow = self.is_unusually_slow(case, began.elapsed());
            let comparison = self.compare_with_samples(case, &samples, &actual);
            let is_timing_free = is_timing_free(case, [&samples[0], &actual]);
            runs += 1;
            match comparison {
                Comparison::Differs(_) if !is_steady(&samples) || !is_timing_free => {
                    return Ok(Comparison::unjudged(Unjudged::OriginalVaries));
                }
                Comparison::Differs(mismatch) => failures.push(mismatch),
                Comparison::Agrees(_) if is_steady(&samples) && is_timing_free => {}
                _ => return Ok(comparison),
            }
            if is_slow && was_slow {
                return Ok(Comparison::unjudged(Unjudged::NotRepeated));
            }
            was_slow = is_slow;
            if failures.len() == FLAKY_FAILURES
                || runs >= if is_expected || !failures.is_empty() { FLAKY_RUNS } else { FLAKY_PATIENCE }
            {
                break;
            }
            if failures.last().is_some_and(|failure| failure.actual.timed_out()) {
                break;
            }
        }
        let has_enough = failures.len() == FLAKY_FAILURES;
        let Some(mut mismatch) = failures.pop() else { return Ok(Comparison::Agrees(Vec::new())) };
        if !has_enough {
            return Ok(Comparison::unjudged(Unjudged::NotRepeated));
        }
        for _ in samples.len()..(runs * FLAKY_CONTROL).max(FLAKY_LEAST_CONTROL) {
            if self.original(executor, case, RunMode::Shaken)?.outcome != samples[0] {
                self.noise.note_noise(true);
                return Ok(Comparison::unjudged(Unjudged::OriginalVaries));
            }
        }
        mismatch.symptom.mark_flaky();
        Ok(Comparison::Differs(mismatch))
    }
}

/// A screen or a page may be caught between two drawings, on either side, and a key may come too early.
/// Neither can happen to a program that was sent nothing and has ended.
pub fn is_timing_free(case: &Case, outcomes: [&Outcome; 2]) -> bool {
    let is_left_alone = |step: &Step| step.is_command() && step.terminal().is_none_or(|own| own.events.is_empty());
    let has_ended = |outcome: &&Outcome| outcome.steps.iter().all(|step| step.exit != Exit::Running);
    case.is_on_pipes()
        || case.last_step().request().is_some()
        || (case.steps.iter().all(is_left_alone) && outcomes.iter().all(has_ended))
}

fn is_steady(samples: &[Outcome]) -> bool {
    samples.iter().all(|sample| *sample == samples[0])
}

#[cfg(test)]
mod tests {
    use model::StepOutcome;

    use super::*;
    use crate::oracle::fakes::{case, oracle, prints};

    /// Each side is given the number of its own runs so far.
    fn verdict(original: impl Fn(u32) -> StepOutcome, rebuilt: impl Fn(u32) -> StepOutcome) -> String {
        let mut runs = [0, 0];
        let mut programs = |side: Side, _: &Case| {
            runs[side as usize] += 1;
            if side == Side::Original { original(runs[0]) } else { rebuilt(runs[1]) }
        };
        match oracle("").confirm(&mut programs, &case(&[], "")).unwrap() {
            Comparison::Agrees(_) => "agrees".into(),
            Comparison::Differs(mismatch) => mismatch.symptom.sign.to_string(),
            Comparison::Inconclusive(inconclusive) => format!("{:?}", inconclusive.reason),
        }
    }

    #[test]
    fn noise_is_masked_and_what_stands_beside_it_is_judged() {
        let original = |run| prints(format!("pid {run} total 3\n"));
        assert_eq!(verdict(original, |run| prints(format!("pid 9{run} total 3\n"))), "agrees");
        assert_eq!(verdict(original, |run| prints(format!("pid 9{run} total 4\n"))), "has other numbers");
    }

    #[test]
    fn a_rebuild_that_fails_now_and_then_is_flaky() {
        let flaky = |run| prints(if run % 7 == 1 { "wrong\n" } else { "right\n" });
        assert_eq!(verdict(|_| prints("right\n"), flaky), General::Flaky.label());
    }

    #[test]
    fn a_rebuild_that_is_wrong_many_times_in_a_row_is_still_flaky() {
        let flaky = |run| prints(if run <= 10 || run % 3 == 0 { "wrong\n" } else { "right\n" });
        assert_eq!(verdict(|_| prints("right\n"), flaky), General::Flaky.label());
        assert_eq!(verdict(|_| prints("right\n"), |_| prints("wrong\n")), "differs");
    }

    #[test]
    fn a_time_that_never_changes_is_a_result_unless_it_is_too_short_to_measure() {
        let done = |time: &'static str| move |_| prints(format!("done in {time}\n"));
        assert_eq!(verdict(done("5ms"), done("6ms")), "has other numbers");
        assert_eq!(verdict(done("0ms"), done("1.2s")), "agrees");
        assert_eq!(verdict(done("0ms"), done("no time")), "differs");
    }

    #[test]
    fn a_failure_that_the_original_makes_too_or_that_never_recurs_is_not_judged() {
        let failures = |period: u32, at| move |run| prints(if run % period == at { "wrong\n" } else { "right\n" });
        assert_eq!(verdict(failures(90, 0), failures(7, 1)), "OriginalVaries");
        assert_eq!(verdict(|_| prints("right\n"), failures(60, 1)), "NotRepeated");
    }

    #[test]
    fn a_slow_case_is_not_repeated_for_long_and_is_not_judged() {
        let mut runs = 0;
        let mut programs = |side: Side, _: &Case| {
            if side == Side::Rebuilt {
                runs += 1;
                std::thread::sleep(TOO_SLOW_TO_REPEAT);
            }
            prints("right\n")
        };
        let comparison = oracle("").confirm_flaky(&mut programs, &case(&[], ""), false).unwrap();
        assert!(matches!(comparison, Comparison::Inconclusive(why) if why.reason == Unjudged::NotRepeated));
        assert_eq!(runs, 2);
    }

    #[test]
    fn a_rebuild_that_fills_the_memory_is_run_once_to_confirm_it() {
        let fills = |run| if run == 1 { StepOutcome::ended(Exit::Limit(Limit::Memory)) } else { panic!("run {run}") };
        assert!(verdict(|_| prints("right\n"), fills).contains("memory"));
    }

    #[test]
    fn equal_outcomes_that_could_not_be_compared_whole_do_not_agree() {
        let ends = |exit| move |_| StepOutcome { exit, ..prints("y\n") };
        assert_eq!(verdict(ends(Exit::Limit(Limit::Output)), ends(Exit::Limit(Limit::Output))), "OutputLimit");
        assert_eq!(verdict(ends(Exit::Signal(libc::SIGSEGV)), ends(Exit::Signal(libc::SIGSEGV))), "OriginalBroke");
        assert_eq!(verdict(|run| ends(Exit::Code(run as i32))(0), ends(Exit::Code(1))), "OriginalVaries");
        let random = |run: u32| prints(format!("{run}\n").repeat(run as usize));
        assert_eq!(verdict(random, |_| prints("anything\n")), "StreamVaries");
    }
}
