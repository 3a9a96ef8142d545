//! Keeps a case that gives a signal which none gave before, and as a solution one that differs in a new way.

use foldhash::{HashMap, HashSet};
use generate::Derived;
use learn::Line;
use libafl::corpus::Testcase;
use libafl::executors::ExitKind;
use libafl::feedbacks::{Feedback, StateInitializer};
use libafl::observers::Observer;
use libafl::{Error, HasMetadata};
use model::{Exit, Feature, Kind, Outcome, quick_hash};
use serde::{Deserialize, Serialize};

use super::{CaseInput, Run, State, named};
use crate::oracle::{Family, Signal};

/// Of an outcome that is kept to go on from: a screen or files whole up to this, and of other output its beginning.
const MAX_KEPT_BYTES: usize = 40 << 10;
const KEPT_OUTPUT_BYTES: usize = 500;
/// Novelty raises or lowers a case's appeal within these bounds, since one case may be first by luck.
const LEAST_WORTH: f64 = 0.5;
const MOST_WORTH: f64 = 4.0;
/// The size that halves a case's appeal.
const HALVING_SIZE: f64 = 4000.0;
const MAX_SOLUTIONS: usize = 500;

/// LibAFL wants it serialisable for other processes, of which there are none.
#[derive(Serialize, Deserialize)]
pub struct RunObserver<'a> {
    #[serde(skip)]
    pub run: Option<Run<'a>>,
}

#[derive(Default)]
pub struct DifferenceObjective(HashSet<u64>);

#[derive(Default)]
pub struct NoveltyFeedback {
    seen: HashSet<u64>,
    counts: HashMap<Family, usize>,
    /// The families of the signals that the last case was the first to give.
    new: Vec<Family>,
}

/// What the corpus knows of a case.
#[derive(Debug, Serialize, Deserialize)]
pub struct Kept {
    pub appeal: f64,
    /// The keys of the features that worked in it.
    pub features: Vec<u64>,
    pub outcome: Outcome,
    #[serde(skip)]
    pub line: Line,
    #[serde(skip)]
    pub derived: Vec<Derived>,
}

libafl_bolts::impl_serdeany!(Kept);
named!(RunObserver<'_>, NoveltyFeedback, DifferenceObjective);

impl Observer<CaseInput, State> for RunObserver<'_> {}

impl StateInitializer<State> for NoveltyFeedback {}

impl StateInitializer<State> for DifferenceObjective {}

impl Kept {
    fn of(Run { draft, outcome, behaviour, .. }: Run, appeal: f64) -> Self {
        let has_worked = |feature: &&Feature| behaviour.does_work() && **feature != Feature::Terminal;
        let features = behaviour.features.iter().filter(has_worked).map(quick_hash).collect();
        let generate::Draft { line, derived, .. } = draft.as_base();
        Kept { appeal, features, outcome: abridged(outcome), line, derived }
    }
}

impl NoveltyFeedback {
    /// Of the last case's new signals, with each family counted once. Many options make many signals, and show no more.
    pub fn breadth(&self) -> f64 {
        self.new
            .iter()
            .enumerate()
            .filter(|(at, family)| !self.new[..*at].contains(family))
            .map(|(_, family)| family.worth())
            .sum()
    }

    /// Of all of them.
    pub fn worth(&self) -> f64 {
        self.new.iter().map(|family| family.worth()).sum()
    }
}

impl<EM> Feedback<EM, CaseInput, (RunObserver<'_>, ()), State> for NoveltyFeedback {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        _: &CaseInput,
        (observer, ()): &(RunObserver, ()),
        _: &ExitKind,
    ) -> Result<bool, Error> {
        self.new.clear();
        for Signal(family, key) in observer.run.iter().flat_map(|run| &run.behaviour.signals) {
            let count = self.counts.entry(*family).or_default();
            if *count < family.capacity() && self.seen.insert(*key) {
                *count += 1;
                self.new.push(*family);
            }
        }
        Ok(!self.new.is_empty())
    }

    fn append_metadata(
        &mut self,
        _: &mut State,
        _: &mut EM,
        (observer, ()): &(RunObserver, ()),
        testcase: &mut Testcase<CaseInput>,
    ) -> Result<(), Error> {
        let Some(run) = observer.run else { return Ok(()) };
        let size = run.draft.case.size() as f64;
        let appeal = run.appeal * self.worth().clamp(LEAST_WORTH, MOST_WORTH) / (1.0 + size / HALVING_SIZE);
        tracing::debug!(new = ?self.new, appeal, "kept");
        testcase.add_metadata(Kept::of(run, appeal));
        Ok(())
    }
}

impl<EM> Feedback<EM, CaseInput, (RunObserver<'_>, ()), State> for DifferenceObjective {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        _: &CaseInput,
        (observer, ()): &(RunObserver, ()),
        _: &ExitKind,
    ) -> Result<bool, Error> {
        // Near a hang lie other hangs, each of which costs seconds, and near a message only other wordings.
        let symptom =
            observer.run.and_then(|run| run.difference).filter(|it| !matches!(it.kind, Kind::Hang | Kind::Wording));
        Ok(self.0.len() < MAX_SOLUTIONS && symptom.is_some_and(|it| self.0.insert(quick_hash((it.kind, &it.sign)))))
    }

    fn append_metadata(
        &mut self,
        _: &mut State,
        _: &mut EM,
        (observer, ()): &(RunObserver, ()),
        testcase: &mut Testcase<CaseInput>,
    ) -> Result<(), Error> {
        observer.run.into_iter().for_each(|run| testcase.add_metadata(Kept::of(run, run.appeal)));
        Ok(())
    }
}

fn abridged(outcome: &Outcome) -> Outcome {
    let mut outcome = outcome.clone();
    let (is_large, last) = (outcome.size() > MAX_KEPT_BYTES, outcome.steps.len().saturating_sub(1));
    for (at, step) in outcome.steps.iter_mut().enumerate() {
        let is_page = at == last && step.exit == Exit::Running;
        step.stdout =
            step.stdout[..step.stdout.len().min(if is_page { MAX_KEPT_BYTES } else { KEPT_OUTPUT_BYTES })].into();
        (step.stderr, step.screens, step.pauses) = Default::default();
        if at < last {
            step.files.iter_mut().for_each(|file| file.content = Default::default());
        } else if is_large {
            step.files = Vec::new();
        }
    }
    outcome
}
