//! Keeps a case in the corpus if it gives a signal that none gave before.

use foldhash::{HashMap, HashSet};
use generate::Draft;
use libafl::corpus::Testcase;
use libafl::executors::ExitKind;
use libafl::feedbacks::{Feedback, StateInitializer};
use libafl::observers::Observer;
use libafl::{Error, HasMetadata};
use model::{Exit, Feature, Outcome, quick_hash};
use serde::{Deserialize, Serialize};

use super::{State, named};
use crate::oracle::{Behaviour, Family, Signal};

/// Of an outcome that is kept to go on from: a screen or files whole up to this, and of other output its beginning.
const MAX_KEPT_BYTES: usize = 40 << 10;
const KEPT_OUTPUT_BYTES: usize = 200;
/// Novelty raises or lowers a case's appeal within these bounds, since one case may be first by luck.
const LEAST_WORTH: f64 = 0.5;
const MOST_WORTH: f64 = 4.0;
/// The size that halves a case's appeal.
const HALVING_SIZE: f64 = 1500.0;

/// What one run of the original showed. LibAFL wants it serialisable for other processes, of which there are none.
#[derive(Serialize, Deserialize)]
pub struct BehaviourObserver<'a> {
    #[serde(skip)]
    pub run: Option<(&'a Outcome, &'a Behaviour)>,
    /// As a parent, before novelty and size count.
    pub appeal: f64,
}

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
}

libafl_bolts::impl_serdeany!(Kept);
named!(BehaviourObserver<'_>, NoveltyFeedback);

impl Observer<Draft, State> for BehaviourObserver<'_> {}

impl StateInitializer<State> for NoveltyFeedback {}

impl NoveltyFeedback {
    /// Of the last case's new signals.
    pub fn worth(&self) -> f64 {
        self.new.iter().map(|family| family.worth()).sum()
    }
}

impl<EM> Feedback<EM, Draft, (BehaviourObserver<'_>, ()), State> for NoveltyFeedback {
    fn is_interesting(
        &mut self,
        _: &mut State,
        _: &mut EM,
        _: &Draft,
        (observer, ()): &(BehaviourObserver, ()),
        _: &ExitKind,
    ) -> Result<bool, Error> {
        self.new.clear();
        for Signal(family, key) in observer.run.iter().flat_map(|(_, behaviour)| &behaviour.signals) {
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
        (observer, ()): &(BehaviourObserver, ()),
        testcase: &mut Testcase<Draft>,
    ) -> Result<(), Error> {
        let (Some((outcome, behaviour)), Some(input)) = (observer.run, testcase.input_mut()) else { return Ok(()) };
        *input = std::mem::take(input).into_parent();
        let appeal = observer.appeal * self.worth().clamp(LEAST_WORTH, MOST_WORTH)
            / (1.0 + input.case.size() as f64 / HALVING_SIZE);
        tracing::debug!(new = ?self.new, appeal, case = %input.case.brief(), "kept");
        let has_worked = |feature: &&Feature| behaviour.does_work() && **feature != Feature::Terminal;
        let features = behaviour.features.iter().filter(has_worked).map(quick_hash).collect();
        testcase.add_metadata(Kept { appeal, features, outcome: abridged(outcome) });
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
        step.stderr = Default::default();
        if at < last {
            step.files.iter_mut().for_each(|file| file.content = Default::default());
        } else if is_large {
            step.files = Vec::new();
        }
    }
    outcome
}
