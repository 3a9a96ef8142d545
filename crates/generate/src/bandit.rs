//! A bandit over all of the generator's decisions. It learns which decisions lead to cases that are accepted, new and quick.

use std::hash::Hash;

use fastrand::Rng;
use foldhash::HashMap;
use model::quick_hash;

use super::{Draft, Observation, Policy};

/// Past this many tries, older ones count for half.
const MEMORY: f64 = 300.0;
/// One lucky case must not decide, so its novelty counts up to this.
const MOST_NOVELTY: f64 = 3.0;
/// An untried decision counts as new in one try of ten, on the strength of three tries.
const PRIOR_TRIES: f64 = 3.0;
const PRIOR_NOVELTY: f64 = 0.3;
/// A decision that is always refused keeps this weight, since errors are behaviour too.
const REFUSED_WEIGHT: f64 = 0.02;
/// These make the weight of an untried decision about 1, and of one that is always new eleven times that of a stale one.
const ACCEPTED_WEIGHT: f64 = 2.0;
const STALE_WEIGHT: f64 = 0.6;
const NOVEL_WEIGHT: f64 = 6.0;
/// A safe case makes many decisions, and one that is refused spoils them all.
const CAUTION: i32 = 4;

#[derive(Clone, Copy, Default)]
struct Record {
    tries: f64,
    accepted: f64,
    novelty: f64,
    cost: f64,
}

#[derive(Clone, Default)]
pub struct Bandit(HashMap<u64, Record>);

impl Bandit {
    pub fn learn(&mut self, observed: &Observation) {
        let productivity = observed.productivity();
        for choice in &observed.draft.choices {
            let record = self.0.entry(*choice).or_default();
            let kept = if record.tries > MEMORY { 0.5 } else { 1.0 };
            record.tries = record.tries * kept + 1.0;
            record.accepted = record.accepted * kept + productivity;
            record.novelty = record.novelty * kept + observed.novelty.min(MOST_NOVELTY) / MOST_NOVELTY;
            record.cost = record.cost * kept + observed.cost;
        }
    }

    /// About 1 for a decision that was never tried.
    pub fn weight(&self, choice: impl Hash) -> f64 {
        let Record { tries, accepted, novelty, cost } = self.0.get(&quick_hash(choice)).copied().unwrap_or_default();
        let acceptance = (accepted + 1.0) / (tries + 2.0);
        let promise = (novelty + PRIOR_NOVELTY) / (tries + PRIOR_TRIES);
        (REFUSED_WEIGHT + ACCEPTED_WEIGHT * acceptance * acceptance.sqrt()) * (STALE_WEIGHT + NOVEL_WEIGHT * promise)
            / (1.0 + cost / (tries + 1.0))
    }

    pub fn weight_under(&self, policy: Policy, choice: impl Hash) -> f64 {
        match policy {
            Policy::Learned => self.weight(choice),
            Policy::Documented | Policy::Plain => 1.0,
            Policy::Safe => {
                let Record { tries, accepted, cost, .. } = self.0.get(&quick_hash(choice)).copied().unwrap_or_default();
                ((accepted + 1.0) / (tries + 2.0)).powi(CAUTION) / (1.0 + cost / (tries + 1.0))
            }
        }
    }

    pub fn tries(&self, choice: impl Hash) -> f64 {
        self.0.get(&quick_hash(choice)).map_or(0.0, |record| record.tries)
    }

    /// The `count` choices that `decide` is likeliest to pick.
    pub fn best<T: Hash + Copy>(
        &self,
        question: impl Hash,
        choices: impl Iterator<Item = (T, f64)>,
        count: usize,
    ) -> Vec<T> {
        let question = quick_hash(question);
        let mut weighed: Vec<_> =
            choices.map(|(choice, prior)| (choice, prior * self.weight((question, choice)))).collect();
        weighed.sort_by(|one, other| other.1.total_cmp(&one.1));
        weighed.into_iter().take(count).map(|(choice, _)| choice).collect()
    }

    /// Picks among `choices`, each with its prior, and notes the decision in the draft.
    pub fn decide<T: Hash + Copy>(
        &self,
        question: impl Hash,
        choices: impl IntoIterator<Item = (T, f64)>,
        draft: &mut Draft,
        rng: &mut Rng,
    ) -> Option<T> {
        let question = quick_hash(question);
        let choice = weighted(
            choices
                .into_iter()
                .map(|(choice, prior)| (choice, prior * self.weight_under(draft.policy, (question, choice)))),
            rng,
        )?;
        draft.chose((question, choice));
        Some(choice)
    }
}

pub fn weighted<T>(choices: impl IntoIterator<Item = (T, f64)>, rng: &mut Rng) -> Option<T> {
    let mut total = 0.0;
    let mut chosen = None;
    for (choice, weight) in choices.into_iter().filter(|(_, weight)| *weight > 0.0) {
        total += weight;
        if rng.f64() * total <= weight {
            chosen = Some(choice);
        }
    }
    chosen
}

pub fn one_in(count: u32, rng: &mut Rng) -> bool {
    rng.u32(..count) == 0
}

/// Keeps a bounded, random selection of what it is given.
pub fn remember<T: PartialEq>(pool: &mut Vec<T>, item: T, capacity: usize, rng: &mut Rng) {
    if pool.contains(&item) {
        return;
    }
    if pool.len() < capacity { pool.push(item) } else { pool[rng.usize(..capacity)] = item }
}
