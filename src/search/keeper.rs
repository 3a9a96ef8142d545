//! Holds new cases until they can be verified, which must be in another second than their first run.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use crate::judge::Referee;
use crate::model::text::{clip, visible};
use crate::model::words::headline;
use crate::model::{Case, Entry, Example, FeatureKind, Outcome, Source, quick_hash};
use crate::run::{Halt, Manner, Runner};

pub const RIPENING: Duration = Duration::from_millis(1050);
/// A suite is no place for more than this from one case.
const MAX_STORED_BYTES: usize = 700 << 10;
const MAX_EXAMPLES: usize = 2000;

pub struct Pending {
    pub case: Case,
    /// None for a case that has not run by itself yet.
    pub outcome: Option<Outcome>,
    pub effects: BTreeSet<String>,
    pub source: Source,
    pub revision: u32,
}

#[derive(Default)]
pub struct Keeper {
    queue: VecDeque<(Instant, Pending)>,
    taken: HashSet<u64>,
    /// The smallest case of each feature.
    examples: std::collections::BTreeMap<(FeatureKind, String), Example>,
}

impl Pending {
    pub fn verify(self, referee: &Referee, runner: &mut Runner) -> Result<Option<Entry>, Halt> {
        let earlier = self
            .outcome
            .map_or_else(|| referee.original(runner, &self.case, Manner::Exact).map(|ran| ran.outcome), Ok)?;
        let expected = referee.settle(runner, &self.case, earlier)?;
        Ok(expected.map(|expected| Entry {
            effects: self.effects,
            revision: self.revision,
            ..Entry::new(self.case, expected, self.source)
        }))
    }
}

impl Keeper {
    /// Marks a case as being in the suite.
    pub fn has(&mut self, case: &Case) {
        self.taken.insert(quick_hash(case));
    }

    pub fn offer(&mut self, pending: Pending) {
        let size = pending.case.size() + pending.outcome.as_ref().map_or(0, Outcome::size);
        let is_wanted = size <= MAX_STORED_BYTES || pending.source == Source::User;
        if is_wanted && (self.taken.insert(quick_hash(&pending.case)) || pending.revision > 0) {
            self.queue.push_back((Instant::now(), pending));
        }
    }

    pub fn waiting(&self) -> usize {
        self.queue.len()
    }

    /// With `hurry`, also a case that is not ripe.
    pub fn next(&mut self, hurry: bool) -> Option<Pending> {
        self.queue.pop_front_if(|(found, _)| hurry || found.elapsed() >= RIPENING).map(|(_, pending)| pending)
    }

    pub fn illustrate(&mut self, case: &Case, outcome: &Outcome, features: &[(FeatureKind, String)]) {
        let result = outcome.last();
        for feature in features {
            let is_better = self
                .examples
                .get(feature)
                .map_or(self.examples.len() < MAX_EXAMPLES, |known| case.size() < known.case.size());
            if is_better {
                let said = if feature.0 == FeatureKind::Error && !result.stderr.is_empty() {
                    headline(&result.stderr)
                } else {
                    result.stdout[..result.stdout.len().min(200)].to_vec()
                };
                self.examples.insert(
                    feature.clone(),
                    Example {
                        id: case.id(),
                        title: feature.1.clone(),
                        case: case.clone(),
                        output: clip(&visible(&said), 100),
                    },
                );
            }
        }
    }

    pub fn examples(self) -> Vec<Example> {
        self.examples.into_values().collect()
    }
}
