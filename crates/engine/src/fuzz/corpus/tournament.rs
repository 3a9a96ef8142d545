//! Picks the case to mutate next: the best of a few that are new, accepted, small, quick and seldom picked.

use std::collections::VecDeque;

use foldhash::HashMap;
use libafl::corpus::{Corpus, CorpusId, Testcase};
use libafl::schedulers::{Scheduler, TestcaseScore};
use libafl::state::{HasCorpus, HasRand};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::Rand;

use super::feedback::Kept;
use super::{CaseInput, State};

const TOURNAMENT: usize = 5;
/// A case's score halves once it has been picked this often.
const HALVING_PICKS: usize = 4;
/// A new case with this appeal gets its first few turns at once, out of this share of all.
const NEWCOMER_APPEAL: f64 = 1.5;
const NEWCOMER_TURNS: usize = 3;
const NEWCOMER_SHARE: f64 = 0.3;
const MAX_NEWCOMERS: usize = 300;
/// Of the other turns, this share goes round the features, so that one with many cases cannot take them all.
const FEATURE_SHARE: f64 = 0.5;
/// The corpus holds about this much, however long a campaign lasts. Each case takes some beyond its data.
const MAX_BYTES: usize = 24 << 20;
const BYTES_A_CASE: usize = 3000;

fn bytes_of(testcase: &Testcase<CaseInput>) -> Result<usize, Error> {
    let case = testcase.input().as_ref().map_or(0, |CaseInput(case)| case.size());
    let Kept { outcome, derived, .. } = testcase.metadata()?;
    Ok(BYTES_A_CASE + case + outcome.size() + derived.iter().map(|it| it.tree.bytes()).sum::<usize>())
}

fn score(state: &State, id: CorpusId) -> Result<(f64, CorpusId), Error> {
    Ok((Appeal::compute(state, &mut state.corpus().get(id)?.borrow_mut())?, id))
}

fn any_case(state: &mut State) -> Option<CorpusId> {
    let count = state.corpus().count();
    state.rand_mut().choose(0..count).map(|at| state.corpus().nth(at))
}

struct Appeal;

impl TestcaseScore<CaseInput, State> for Appeal {
    fn compute(_: &State, testcase: &mut Testcase<CaseInput>) -> Result<f64, Error> {
        Ok(testcase.metadata::<Kept>()?.appeal / (HALVING_PICKS + testcase.scheduled_count()) as f64)
    }
}

#[derive(Default)]
pub struct TournamentScheduler {
    newcomers: VecDeque<CorpusId>,
    /// For each feature, the cases in which it worked.
    by_feature: Vec<Vec<CorpusId>>,
    positions: HashMap<u64, usize>,
    bytes: usize,
}

impl TournamentScheduler {
    fn entrants(&mut self, state: &mut State) -> Vec<CorpusId> {
        let rand = state.rand_mut();
        if let Some(newcomer) = self.newcomers.pop_back_if(|_| rand.coinflip(NEWCOMER_SHARE)) {
            return vec![newcomer];
        }
        let cases = rand.choose(&self.by_feature).filter(|cases| rand.coinflip(FEATURE_SHARE) && !cases.is_empty());
        let entrant = |_| match cases {
            Some(cases) => state.rand_mut().choose(cases).copied(),
            None => any_case(state),
        };
        (0..TOURNAMENT).filter_map(entrant).collect()
    }

    /// Drops the losers of tournaments until the corpus fits. The last case of a feature loses only to others of its sort.
    pub fn make_room(&mut self, state: &mut State) -> Result<(), Error> {
        while self.bytes > MAX_BYTES {
            let entrants = Vec::from_iter((0..TOURNAMENT).filter_map(|_| any_case(state)));
            let standing = |id: CorpusId| {
                let appeal = score(state, id)?.0;
                let is_last = |feature: &u64| self.by_feature[self.positions[feature]] == [id];
                Ok(((state.corpus().get(id)?.borrow().metadata::<Kept>()?.features.iter().any(is_last), appeal), id))
            };
            let standings = entrants.into_iter().map(standing).collect::<Result<Vec<_>, Error>>()?;
            let Some((_, id)) = standings.into_iter().reduce(|a, b| if b.0 < a.0 { b } else { a }) else { break };
            let gone = state.corpus_mut().remove(id)?;
            self.bytes -= bytes_of(&gone)?;
            self.newcomers.retain(|other| *other != id);
            for feature in &gone.metadata::<Kept>()?.features {
                self.by_feature[self.positions[feature]].retain(|other| *other != id);
            }
        }
        Ok(())
    }
}

impl Scheduler<CaseInput, State> for TournamentScheduler {
    fn on_add(&mut self, state: &mut State, id: CorpusId) -> Result<(), Error> {
        let testcase = state.corpus().get(id)?.borrow();
        let kept = testcase.metadata::<Kept>()?;
        self.bytes += bytes_of(&testcase)?;
        for feature in &kept.features {
            let at = *self.positions.entry(*feature).or_insert(self.by_feature.len());
            self.by_feature.resize_with(self.positions.len(), Vec::new);
            self.by_feature[at].push(id);
        }
        if kept.appeal > NEWCOMER_APPEAL {
            self.newcomers.extend([id; NEWCOMER_TURNS]);
            self.newcomers.drain(..self.newcomers.len().saturating_sub(MAX_NEWCOMERS));
        }
        Ok(())
    }

    fn next(&mut self, state: &mut State) -> Result<CorpusId, Error> {
        let entrants = self.entrants(state);
        let scores = entrants.into_iter().map(|id| score(state, id)).collect::<Result<Vec<_>, Error>>()?;
        let (_, id) =
            scores.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).ok_or_else(|| Error::empty("no case is kept yet"))?;
        self.set_current_scheduled(state, Some(id))?;
        let mut testcase = state.corpus().get(id)?.borrow_mut();
        let picks = testcase.scheduled_count();
        testcase.set_scheduled_count(picks + 1);
        Ok(id)
    }

    fn set_current_scheduled(&mut self, state: &mut State, id: Option<CorpusId>) -> Result<(), Error> {
        *state.corpus_mut().current_mut() = id;
        Ok(())
    }
}
