//! Runs one case, finds which of its options matter, and takes a first look at the rebuild.

use std::sync::Arc;
use std::time::Duration;

use exec::{Compared, Executor, Halt, Ran, RunMode, Side, Trace};
use generate::{Draft, Purpose, Ticket};
use model::{Case, Edits, Exit, Feature, Features, Kind, Outcome, quick_hash};

use super::sieve::Sieve;
use crate::oracle::{Behaviour, Comparison, Family, Gist, Mismatch, Oracle, Profile, Signal};

/// Until the original has been seen to vary, it is run again on one differing case in this many.
const NOISE_CHECK_EVERY: u64 = 4;
/// The first case to reach a comparison may hold nothing to change, such as an empty name, so some others are logged too.
const LOGGED_EVERY: u64 = 13;

/// How much of the usual way a case goes.
pub enum Leg {
    Whole,
    /// It lies outside the focus, and runs only to see whether it leaves state.
    Scout,
    /// It was new on the original, with these effects, and now goes to a slow rebuild.
    Deferred(Features),
}

pub struct Trial {
    pub draft: Draft,
    /// As its source planned it, if the scope changed it.
    pub planned: Option<Draft>,
    /// The source's place in the scheduler's list.
    pub source: usize,
    /// Until it is redeemed.
    pub ticket: Option<Ticket>,
    pub leg: Leg,
    pub profile: Profile,
    /// The features whose effect is wanted.
    pub tested: Vec<Feature>,
    pub with_rebuild: bool,
    /// The rebuild's probes that were met before.
    pub known: Arc<Trace>,
    /// Where that takes a run of its own, not every case is traced.
    pub is_traced: bool,
    /// It is a session of the search's own, which ends early if the original grows slow.
    pub may_cut: bool,
    /// An earlier case that is to be traced now.
    pub overdue: Option<Untraced>,
    /// A known hang is likely in it, and is not waited for.
    pub is_hurried: bool,
    /// The case must pass it first.
    pub sieve: Option<Arc<Sieve>>,
}

/// A case that turned out to be new.
pub struct Untraced {
    pub case: Case,
    /// The rebuild's.
    pub gist: Gist,
    pub agrees: bool,
}

pub struct Tried {
    pub outcome: Outcome,
    pub took: Duration,
    pub effects: Features,
    pub behaviour: Behaviour,
    /// The original's that its worker had not seen, if it has probes.
    pub blocks: Vec<u32>,
    pub rebuilt: Option<RebuildRun>,
    pub overdue: Option<(Trace, Vec<Compared>)>,
    /// It is the first to reach some of the rebuild's code, or the first to agree there.
    pub tests_new_code: bool,
    /// What it stands for in the panel.
    pub stands_for: Option<String>,
}

/// A first look at the rebuild.
pub struct RebuildRun {
    pub comparison: Comparison,
    /// Of its mismatch.
    pub edits: Edits,
    pub took: Duration,
    /// It started cold on pipes, and ended by itself.
    pub is_real: bool,
    pub gist: Gist,
    pub trace: Option<Trace>,
    /// Logged for few cases, since that takes another run.
    pub compared: Vec<Compared>,
}

impl Tried {
    /// Either program ran out of time, memory or room for its output.
    pub fn meets_limit(&self) -> bool {
        self.outcome.steps.iter().any(|step| matches!(step.exit, Exit::Limit(_)))
            || self.mismatch().is_some_and(|mismatch| mismatch.symptom.kind == Kind::Hang)
    }

    pub fn mismatch(&self) -> Option<&Mismatch> {
        if let Comparison::Differs(mismatch) = &self.rebuilt.as_ref()?.comparison { Some(mismatch) } else { None }
    }
}

impl Trial {
    pub fn run(&mut self, oracle: &Oracle, executor: &mut dyn Executor) -> Result<Tried, Halt> {
        let mode = if self.may_cut { RunMode::Impatient } else { RunMode::Quick };
        let Ran { outcome, took, blocks, .. } = oracle.original(executor, &self.draft.case, mode)?;
        if let Some(terminal) = self.draft.case.last_step_mut().terminal_mut().filter(|_| self.may_cut)
            && outcome.last().exit == Exit::Running
            && outcome.last().screens.0.len() < terminal.events.len()
        {
            terminal.events.truncate(outcome.last().screens.0.len());
            (self.is_traced, self.tested) = (false, Vec::new());
            self.profile = Profile::of(&self.draft.case, &oracle.interface);
        }
        let case = &self.draft.case;
        let mut rebuilt = None;
        if self.with_rebuild && outcome.breakdown().is_none() {
            let ran = oracle.rebuilt(executor, case, if self.is_traced { RunMode::Quick } else { RunMode::Plain })?;
            let mut comparison = oracle.compare_quickly(executor, case, &outcome, &ran.outcome)?;
            if matches!(comparison, Comparison::Differs(_))
                && !oracle.is_noisy()
                && quick_hash(case).is_multiple_of(NOISE_CHECK_EVERY)
                && oracle.varies(executor, case, &outcome)?
            {
                comparison = oracle.compare_quickly(executor, case, &outcome, &ran.outcome)?;
            }
            // Now and then a screen is taken between two drawings, and triage would wait for it in vain.
            if let Comparison::Differs(mismatch) = &comparison
                && case.is_long_session()
                && mismatch.symptom.kind != Kind::Hang
            {
                let cut = mismatch.difference.cut(case);
                let again = [Side::Original, Side::Rebuilt]
                    .map(|side| executor.run(side, &cut, RunMode::Plain, oracle.timeouts.rebuilt));
                if let [Ok(original), Ok(rebuilt)] = again
                    && original.outcome == rebuilt.outcome
                {
                    comparison = oracle.screen_hastily(executor, case)?;
                }
            }
            let is_real = !ran.was_warm && case.is_on_pipes() && !ran.outcome.timed_out();
            let is_due = outcome.last().exit.is_success() && quick_hash(case).is_multiple_of(LOGGED_EVERY);
            let compared = self.log(oracle, executor, case, ran.trace.as_ref(), is_due)?;
            let gist = Gist::of(&ran.outcome);
            let edits = if let Comparison::Differs(mismatch) = &comparison { mismatch.edits() } else { None };
            let edits = edits.unwrap_or_default();
            rebuilt = Some(RebuildRun { comparison, edits, took: ran.took, is_real, gist, trace: ran.trace, compared });
        }
        let mut overdue = None;
        if let Some(Untraced { case, gist, .. }) = &self.overdue {
            let trace = oracle.trace_copy(executor, case, gist)?;
            let compared = self.log(oracle, executor, case, trace.as_ref(), false)?;
            overdue = trace.zip(Some(compared));
        }
        let mut effects = match (&self.draft.purpose, &self.leg) {
            (Purpose::Replay(entry), _) => entry.effects.clone(),
            (_, Leg::Deferred(effects)) => effects.clone(),
            _ => oracle.effects(executor, case, &outcome, &self.tested)?,
        };
        let reads_stdin = effects.take(&Feature::Stdin);
        let mut behaviour = Behaviour::of(case, &outcome, &effects, &oracle.interface);
        effects.extend(reads_stdin);
        behaviour.signals.extend(blocks.iter().map(|block| Signal::new(Family::Block, ("original", block))));
        Ok(Tried {
            outcome,
            took,
            effects,
            behaviour,
            blocks,
            rebuilt,
            overdue,
            tests_new_code: false,
            stands_for: None,
        })
    }

    fn log(
        &self,
        oracle: &Oracle,
        executor: &mut dyn Executor,
        case: &Case,
        trace: Option<&Trace>,
        is_due: bool,
    ) -> Result<Vec<Compared>, Halt> {
        // Hints change arguments and data, which seldom decide what keys do.
        Ok(match !case.is_long_session() && trace.is_some_and(|trace| is_due || trace.exceeds(&self.known)) {
            true => executor.run(Side::Rebuilt, case, RunMode::Logged, oracle.timeouts.rebuilt)?.compared,
            false => Vec::new(),
        })
    }
}
