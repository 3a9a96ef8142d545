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
        let effort = |case: &Case| {
            case.size() + case.last_step().args.len() * 20 + case.last_step().terminal.iter().count() * 200
        };
        for feature in features {
            let known = self.examples.get(feature);
            // One that prints something tells more than a smaller one that does not.
            let is_silent = result.stdout.is_empty() && result.stderr.is_empty();
            let is_better =
                |known: &Example| (is_silent, effort(case)) < (known.output.is_empty(), effort(&known.case));
            if known.map_or(self.examples.len() < MAX_EXAMPLES, is_better) {
                let is_message =
                    result.stdout.is_empty() || (feature.0 == FeatureKind::Error && !result.stderr.is_empty());
                let said = if is_message {
                    &headline(&result.stderr)
                } else {
                    &result.stdout[..result.stdout.len().min(2000)]
                };
                let output = visible(&anstream::adapter::strip_bytes(said).into_vec());
                self.examples.insert(
                    feature.clone(),
                    Example { id: case.id(), title: feature.1.clone(), case: case.clone(), output },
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
            example.output = clip(own.map_or(&example.output, |(_, rest)| rest), 120);
        }
        examples
    }
}
