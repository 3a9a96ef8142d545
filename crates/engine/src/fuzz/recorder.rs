//! Holds new cases until they can be verified, which must be in another second than their first run.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use exec::{Executor, Halt, RunMode};
use foldhash::HashSet;
use generate::Purpose;
use model::text::{clip, visible};
use model::words::headline;
use model::{Case, Entry, Example, Feature, Features, Outcome, Reason, quick_hash};

use super::trial::Tried;
use crate::oracle::Oracle;

pub const RIPENING: Duration = Duration::from_millis(1050);
/// A suite is no place for more than this from one case.
const MAX_STORED_BYTES: usize = 700 << 10;
/// Enough for `check` to give a bound of 3%.
const STORED_SAMPLE: usize = 100;
const MAX_EXAMPLES: usize = 2000;
/// In choosing an example, an argument and a terminal weigh as much as this many bytes.
const ARGUMENT_BYTES: usize = 20;
const TERMINAL_BYTES: usize = 200;
/// How much of an example's output is looked at, and how much is kept.
const SCANNED_BYTES: usize = 2000;
const SHOWN_CHARACTERS: usize = 120;

pub struct Pending {
    pub case: Case,
    /// None for a case that has not run by itself yet.
    outcome: Option<Outcome>,
    effects: Features,
    reason: Reason,
    /// Of the case, if it comes from one of the search.
    pub source: Option<usize>,
    stands_for: Option<String>,
}

#[derive(Default)]
pub struct SuiteRecorder {
    queue: VecDeque<(Instant, Pending)>,
    taken: HashSet<u64>,
    /// The smallest case of each feature.
    examples: BTreeMap<Feature, Example>,
    sample: usize,
}

impl Pending {
    pub fn new(case: Case, reason: Reason) -> Self {
        Pending { case, outcome: None, effects: Features::new(), reason, source: None, stands_for: None }
    }

    pub fn verify(&self, oracle: &Oracle, executor: &mut dyn Executor) -> Result<Option<Entry>, Halt> {
        let earlier = match &self.outcome {
            Some(outcome) => outcome.clone(),
            None => oracle.original(executor, &self.case, RunMode::Exact)?.outcome,
        };
        Ok(oracle.settle(executor, &self.case, earlier)?.map(|expected| Entry {
            effects: self.effects.clone(),
            stands_for: self.stands_for.clone(),
            ..Entry::new(self.case.clone(), expected, self.reason)
        }))
    }
}

impl SuiteRecorder {
    pub fn note_stored(&mut self, entry: &Entry) {
        self.taken.insert(quick_hash(&entry.case));
        self.sample += usize::from(entry.source == Reason::Sample);
    }

    pub fn offer_tried(&mut self, case: &Case, tried: &Tried, (purpose, source): (&Purpose, usize), is_distinct: bool) {
        let reason = match purpose {
            Purpose::Replay(_) => return,
            Purpose::Seed => Reason::User,
            Purpose::Sample if self.sample < STORED_SAMPLE => {
                self.sample += 1;
                Reason::Sample
            }
            _ if tried.tests_new_code => Reason::Blocks,
            _ if !is_distinct && tried.stands_for.is_none() => return,
            Purpose::Supplied => Reason::Blocks,
            _ if tried.blocks.is_empty() => Reason::Search,
            _ => Reason::Blocks,
        };
        let (outcome, effects) = (Some(tried.outcome.clone()), tried.effects.clone());
        self.offer(Pending {
            case: case.clone(),
            outcome,
            effects,
            reason,
            source: Some(source),
            stands_for: tried.stands_for.clone(),
        });
    }

    pub fn offer(&mut self, pending: Pending) {
        let size = pending.case.size() + pending.outcome.as_ref().map_or(0, Outcome::size);
        let is_wanted = size <= MAX_STORED_BYTES || pending.reason == Reason::User;
        if is_wanted && self.taken.insert(quick_hash(&pending.case)) {
            self.queue.push_back((Instant::now(), pending));
        }
    }

    /// For a case that another shard has stored. Says whether it is new here.
    pub fn leave_to_another(&mut self, case: &Case) -> bool {
        self.taken.insert(quick_hash(case))
    }

    pub fn waiting(&self) -> usize {
        self.queue.len()
    }

    /// With `hurry`, also a case that is not ripe.
    pub fn next(&mut self, hurry: bool) -> Option<Pending> {
        self.queue.pop_front_if(|(found, _)| hurry || found.elapsed() >= RIPENING).map(|(_, pending)| pending)
    }

    pub fn illustrate(&mut self, case: &Case, outcome: &Outcome, features: &[Feature]) {
        let result = outcome.last();
        let effort = |case: &Case| {
            case.size()
                + case.last_step().args.len() * ARGUMENT_BYTES
                + usize::from(!case.is_on_pipes()) * TERMINAL_BYTES
        };
        for feature in features {
            let known = self.examples.get(feature);
            // One that prints something tells more than a smaller one that does not.
            let is_silent = result.stdout.is_empty() && result.stderr.is_empty();
            let is_better =
                |known: &Example| (is_silent, effort(case)) < (known.output.is_empty(), effort(&known.case));
            if known.map_or(self.examples.len() < MAX_EXAMPLES, is_better) {
                let is_message =
                    result.stdout.is_empty() || (matches!(feature, Feature::Error(..)) && !result.stderr.is_empty());
                let said = if is_message {
                    &headline(&result.stderr)
                } else {
                    &result.stdout[..result.stdout.len().min(SCANNED_BYTES)]
                };
                let output = visible(&anstream::adapter::strip_bytes(said).into_vec());
                self.examples.insert(
                    feature.clone(),
                    Example { id: case.id(), title: feature.to_string(), case: case.clone(), output },
                );
            }
        }
    }

    /// A first line that most outputs share tells nothing about one of them, and is left out.
    pub fn examples(self) -> Vec<Example> {
        let mut examples: Vec<Example> = self.examples.into_values().collect();
        let heads: Vec<String> =
            examples.iter().filter_map(|one| Some(one.output.split_once("\\n")?.0.to_owned())).collect();
        let is_common = |head: &str| heads.iter().filter(|other| *other == head).count() * 2 > heads.len().max(4);
        for example in &mut examples {
            let own = example.output.split_once("\\n").filter(|(head, _)| is_common(head));
            example.output = clip(own.map_or(&example.output, |(_, rest)| rest), SHOWN_CHARACTERS);
        }
        examples
    }
}
