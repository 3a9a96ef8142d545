//! One round of `check` over the cases of a suite. It may take several calls, for as long as the build stays the same.

use std::mem::take;
use std::sync::PoisonError;

use anyhow::{Result, ensure};
use engine::oracle::Oracle;
use engine::store::{Cache, Card, Results, Suite};
use foldhash::HashMap;
use model::{CaseKey, Entry, Unjudged};

use super::Focus;
use super::assessment::{Assessor, Failures};
use super::ledger::{Known, Ledger};
use super::replay::{RecordedNoise, Replayed, Replayer};
use super::session::Session;

/// So many cases are in memory at once, and a kill loses no more.
const BATCH: usize = 1000;
const NOT_RUN: Replayed = Replayed::Unjudged(Unjudged::NotRun);

pub struct Round<'a> {
    session: &'a Session<'a>,
    oracle: &'a Oracle,
    suite: &'a Suite,
    all: &'a [Card],
    ledger: Ledger,
    /// The cases whose results come from earlier calls.
    pub carried: usize,
    /// Those that an earlier call saw fail in some of their runs.
    pub flaky: usize,
}

/// What one call has got through.
#[derive(Default)]
struct Call {
    assessor: Assessor,
    /// The versions of the cases within the focus and the scope.
    asked: Vec<u64>,
    started: usize,
    uses_feature: bool,
    is_unfinished: bool,
}

impl<'a> Round<'a> {
    pub fn resume(session: &'a Session<'a>, oracle: &'a Oracle, suite: &'a Suite, all: &'a [Card]) -> Result<Self> {
        let mut ledger = Ledger::new(session, suite)?;
        let earlier = Results::at(&session.settings.out).cached::<Ledger>(Cache::Unfinished, &suite.folder.path);
        if let Some(earlier) = earlier.filter(|earlier| !earlier.cases.is_empty()) {
            let is_mid_round = earlier.is_mid_round();
            if let Some(why) = ledger.go_on_from(earlier, session).err().filter(|_| is_mid_round) {
                session.note(format!("this does not go on from the unfinished `check` before it, since {why}"));
            }
        }
        if ledger.is_cold {
            oracle.start_cold();
        }
        Ok(Round { session, oracle, suite, all, ledger, carried: 0, flaky: 0 })
    }

    /// Judges those of the `chosen` that lie within the focus and the scope, as far as the budget goes.
    pub fn replay(&mut self, mut chosen: Vec<&Card>, earlier: &Failures, focus: &Focus) -> Result<Assessor> {
        let Round { session, oracle, suite, all, .. } = *self;
        chosen.sort_by_cached_key(|card| {
            let turn = match self.ledger.of(card) {
                None | Some(Known::Suspect) => 1,
                Some(Known::Failed(_)) => 2,
                Some(_) => 0,
            };
            (turn, !earlier.contains_key(&card.key.to_string()), card.size)
        });
        let noise = || {
            let masked =
                all.chunks(BATCH).flat_map(|batch| suite.entries_of(batch.iter().filter(|card| card.is_masked)));
            RecordedNoise::of(masked.flatten(), all.len(), &oracle.interface)
        };
        let call = Replayer::trusted(session, oracle, chosen.len(), &noise, |replayer| {
            if oracle.warm_start_failed() && !self.ledger.is_cold {
                self.ledger.reopen(&Vec::from_iter(self.ledger.cases.keys().copied()));
                (self.ledger.is_cold, self.carried, self.flaky) = (true, 0, 0);
            }
            let mut call = Call::default();
            for (at, batch) in chosen.chunks(BATCH).enumerate() {
                if at > 0 && !call.is_unfinished {
                    self.save(Cache::Unfinished);
                }
                self.replay_batch(replayer, batch, focus, &mut call)?;
                if replayer.is_void() {
                    break;
                }
            }
            Ok(call)
        })?;
        ensure!(call.uses_feature, "the suite has no case that uses {}", focus.features.join(" or "));
        ensure!(
            !call.asked.is_empty(),
            "the suite has no case within the focus, the skips and the template; record some"
        );
        if !call.is_unfinished {
            if call.asked.len() == all.len() && self.ledger.sources.is_some() {
                self.save(Cache::FullCheck);
            }
            // The next round asks again, since a rebuild may be flaky and the machine may change.
            self.ledger.reopen(&call.asked);
        }
        self.save(Cache::Unfinished);
        Ok(call.assessor)
    }

    fn replay_batch(&mut self, replayer: &mut Replayer, batch: &[&Card], focus: &Focus, call: &mut Call) -> Result<()> {
        let Round { session, oracle, .. } = *self;
        let is_spent = session.pool.clock.is_over() || session.settings.cases == Some(call.started as u64);
        let is_all_asked = focus.features.is_empty() && oracle.scope.is_open();
        if is_spent && is_all_asked && !call.asked.is_empty() && batch.iter().all(|card| self.ledger.of(card).is_none())
        {
            // Reading the rest of a large suite would take seconds.
            call.assessor.leave_out(batch.len());
            call.is_unfinished = true;
            return Ok(());
        }
        let cards: HashMap<CaseKey, &Card> = batch.iter().map(|card| (card.key, *card)).collect();
        let mut entries = self.suite.entries_of(batch.iter().copied())?;
        entries.retain(focus.feature_test(&oracle.interface));
        call.uses_feature |= !entries.is_empty();
        entries.retain(|entry| oracle.scope.covers(&entry.case, &oracle.interface));
        let with_card = |entry: Entry| Some((*cards.get(&entry.case.key())?, entry));
        let (known, open): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .filter_map(with_card)
            .partition(|(card, _)| self.ledger.of(card).is_some_and(Known::is_final));
        let (open_cards, open): (Vec<&Card>, Vec<Entry>) = open.into_iter().unzip();
        let allowed = session.settings.cases.map_or(open.len(), |most| open.len().min(most as usize - call.started));
        call.started += allowed;
        replayer.suspects =
            open_cards.iter().filter(|card| self.ledger.of(card).is_some()).map(|card| card.key).collect();
        let mut results = replayer.run(&open[..allowed])?.into_iter();
        let mut footprints = take(replayer.footprints.get_mut().unwrap_or_else(PoisonError::into_inner));
        for (card, entry) in open_cards.into_iter().zip(open).chain(known) {
            let replayed = match results.next().unwrap_or(NOT_RUN) {
                Replayed::Unjudged(Unjudged::NotRun) => {
                    let known = self.ledger.of(card).and_then(|known| known.replayed(oracle, &entry));
                    let has_failed = matches!(self.ledger.of(card), Some(Known::Flaky(_)));
                    *if has_failed { &mut self.flaky } else { &mut self.carried } += usize::from(known.is_some());
                    known.unwrap_or(NOT_RUN)
                }
                replayed => {
                    self.ledger.enter(card, &entry, &replayed, footprints.remove(&card.key));
                    replayed
                }
            };
            call.is_unfinished |= matches!(replayed, Replayed::Unjudged(Unjudged::NotRun | Unjudged::HarnessFailed));
            call.asked.push(card.version());
            call.assessor.add(oracle, entry, replayed);
        }
        Ok(())
    }

    /// Nothing is kept of a run during which the build changed.
    fn save(&mut self, cache: Cache) {
        let Round { session, suite, .. } = *self;
        let is_kept = !self.ledger.cases.is_empty() && session.fingerprint_so_far().trouble_with_files().is_none();
        self.ledger.build = if is_kept { session.fingerprint.build() } else { Default::default() };
        let kept = if is_kept { &self.ledger } else { &Ledger::default() };
        Results::at(&session.settings.out).cache(cache, &suite.folder.path, kept);
    }
}
