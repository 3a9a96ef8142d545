//! The user's own cases. Each gets the time that it needs, and must be judged.

use exec::{Clock, Patience};
use foldhash::{HashMap, HashSet};
use model::{Case, Counts, Entry, Judged, Judgement, Reason, Unjudged, Watched, quick_hash};

/// A sample input may not suit a use that was guessed for it, so that gets only a quarter of the time.
const GUESS_HALVINGS: usize = 2;

#[derive(Default)]
pub struct OwnCases {
    /// The user set the time limit, which then holds for every case.
    has_timeout: bool,
    /// A case is its own one use, and a sample input has several.
    seeds: Vec<Vec<Case>>,
    guesses: HashSet<u64>,
    given: HashSet<u64>,
    /// Those of the suite, which are to be replayed.
    stored: Vec<Case>,
    patience: HashMap<u64, Option<Patience>>,
    waits_in_vain: usize,
    /// The cases that the suite holds.
    kept: HashSet<u64>,
    /// Those of the user's that were stored with all of a stream masked.
    pub masked: Vec<Case>,
}

impl OwnCases {
    pub fn new(has_timeout: bool) -> Self {
        OwnCases { has_timeout, ..OwnCases::default() }
    }

    pub fn add_seed(&mut self, uses: Vec<Case>) {
        self.patience.extend(uses.iter().map(|case| (quick_hash(case), None)));
        self.guesses.extend(uses.iter().filter(|_| uses.len() > 1).map(quick_hash));
        self.given.extend(uses.iter().filter(|_| uses.len() == 1).map(quick_hash));
        self.seeds.push(uses);
    }

    pub fn add_stored(&mut self, entry: &Entry, is_replayed: bool) {
        self.note_kept(&entry.case);
        self.patience.extend(entry.may_be_slow().then(|| (quick_hash(&entry.case), None)));
        self.given.extend((entry.source == Reason::User).then(|| quick_hash(&entry.case)));
        self.stored.extend((is_replayed && entry.source == Reason::User).then(|| entry.case.clone()));
    }

    pub fn note_kept(&mut self, case: &Case) {
        self.kept.insert(quick_hash(case));
    }

    /// The case of a finding may be as slow as the one that it was shrunk from.
    pub fn add_shrunk(&mut self, from: &Case, case: &Case) {
        if self.patience.contains_key(&quick_hash(from)) {
            self.patience.entry(quick_hash(case)).or_default();
        }
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.seeds.iter().flatten().chain(&self.stored)
    }

    /// The user's very cases, each once. The uses of a sample input are only guessed.
    pub fn given(&self) -> impl Iterator<Item = &Case> {
        let mut seen = HashSet::default();
        self.cases().filter(move |case| self.is_given(case) && seen.insert(quick_hash(case)))
    }

    pub fn is_given(&self, case: &Case) -> bool {
        self.given.contains(&quick_hash(case))
    }

    pub fn tally(&self, watched: &Watched) -> Option<Judged> {
        let mut counts = Counts::default();
        self.given().for_each(|case| counts.count(watched.judgement(case), 1));
        (counts.total() > 0).then_some(counts.judged)
    }

    pub fn has(&self, case: &Case) -> bool {
        self.patience.contains_key(&quick_hash(case))
    }

    pub fn patience_for(&self, case: &Case, clock: &Clock) -> Patience {
        let key = quick_hash(case);
        let halvings = self.waits_in_vain + GUESS_HALVINGS * usize::from(self.guesses.contains(&key));
        let fresh = || if self.has_timeout { Patience::timing() } else { Patience::new(clock, halvings) };
        self.patience.get(&key).map(|known| known.unwrap_or_else(fresh)).unwrap_or_default()
    }

    pub fn note_patience(&mut self, case: &Case, mut patience: Patience) {
        self.waits_in_vain += usize::from(std::mem::take(&mut patience.was_in_vain));
        self.patience.entry(quick_hash(case)).and_modify(|known| *known = Some(patience));
    }

    /// A sample input counts as judged once all of its uses have run and one of them was.
    pub fn unjudged(&self, watched: &Watched) -> Vec<(Case, Unjudged)> {
        let gap = |case: &Case| match watched.judgement(case) {
            Judgement::Unjudged(reason) => Some((case.clone(), reason)),
            _ => None,
        };
        let of_seed = |uses: &Vec<Case>| {
            let mut gaps = Vec::from_iter(uses.iter().filter_map(gap));
            let is_judged = gaps.len() < uses.len();
            gaps.retain(|(_, reason)| !is_judged || matches!(reason, Unjudged::NotRun | Unjudged::Unconfirmed));
            gaps
        };
        // A stored case asks for no more than what its masks leave.
        let stored = self.stored.iter().filter_map(gap).filter(|(_, reason)| *reason != Unjudged::StreamVaries);
        let mut seen = HashSet::default();
        self.seeds.iter().flat_map(of_seed).chain(stored).filter(|(case, _)| seen.insert(quick_hash(case))).collect()
    }

    /// One case for each seed of which the suite holds nothing: first the user's cases, then their sample inputs.
    pub fn not_kept(&self) -> [Vec<Case>; 2] {
        let is_lost = |uses: &&Vec<Case>| uses.iter().all(|case| !self.kept.contains(&quick_hash(case)));
        let lost = self.seeds.iter().filter(is_lost).filter_map(|uses| uses.first().cloned());
        let (samples, cases) = lost.partition(|case| self.guesses.contains(&quick_hash(case)));
        [cases, samples]
    }
}
