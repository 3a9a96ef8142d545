//! Learns from stored cases, without running them.

use anyhow::Result;
use generate::{Draft, Observation, Purpose};
use model::{Entry, Judgement, Reason, Unjudged, quick_hash};
use rayon::prelude::*;

use super::{Explorer, appeal, own_signal};
use crate::fuzz::Stored;
use crate::fuzz::corpus::Run;
use crate::fuzz::recorder::SuiteRecorder;
use crate::oracle::{Behaviour, Oracle, Scoreboard};

impl Explorer<'_> {
    pub(super) fn add_suite(
        &mut self,
        mut suite: Stored,
        (shard, shards): (usize, usize),
        scoreboard: &mut Scoreboard,
        recorder: &mut SuiteRecorder,
    ) -> Result<()> {
        let oracle = self.oracle;
        let is_ours = |entry: &Entry| quick_hash(&entry.case) as usize % shards == shard;
        let describe =
            |entry: &Entry| Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &oracle.interface);
        let learn_from = |mut entries: Vec<Entry>| {
            for entry in &entries {
                recorder.note_stored(entry);
                self.stock().panel.note_stored(entry, self.has_rebuild);
            }
            entries.retain(|entry| oracle.scope.covers(&entry.case, &oracle.interface));
            for (entry, behaviour) in entries.iter().zip(entries.par_iter().map(describe).collect::<Vec<_>>()) {
                scoreboard.note(&entry.case, &behaviour, Judgement::Unjudged(Unjudged::NotRun), true);
                recorder.illustrate(&entry.case, &entry.expected.outcome, &behaviour.features);
                self.recall(entry, behaviour)?;
                self.own.add_stored(entry, is_ours(entry));
            }
            entries.retain(is_ours);
            Ok(entries)
        };
        suite.narrow(learn_from)?;
        suite.arrange(&mut self.rng);
        self.stock().stored = suite;
        Ok(())
    }

    /// Goes on from what another shard has found.
    pub fn adopt(&mut self, entry: &Entry) -> Result<()> {
        let Oracle { scope, interface, .. } = self.oracle;
        self.own.note_kept(&entry.case);
        let behaviour = || Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, interface);
        if scope.covers(&entry.case, interface) { self.recall(entry, behaviour()) } else { Ok(()) }
    }

    /// Learns from a stored case as if it had just been run.
    fn recall(&mut self, entry: &Entry, mut behaviour: Behaviour) -> Result<()> {
        let purpose = if entry.source == Reason::User { Purpose::Seed } else { Purpose::Explore };
        let (draft, outcome) = (&self.parsed(Draft::of(entry.case.clone()).with(purpose)), &entry.expected.outcome);
        if matches!(entry.source, Reason::User | Reason::Blocks) {
            behaviour.signals.push(own_signal(&entry.case));
        }
        let appeal = appeal(&behaviour, entry.source == Reason::User);
        let novelty =
            self.corpus.evaluate(Run { draft, outcome, behaviour: &behaviour, difference: None, appeal })?.worth;
        let novelty = if behaviour.accepted { novelty } else { 0.0 };
        self.tell(
            &Observation { novelty, ..Observation::of(draft, outcome, behaviour.does_work(), &entry.effects) },
            None,
        );
        self.ablation.note_effects(&entry.effects);
        self.tried.insert(quick_hash(&entry.case));
        Ok(())
    }
}
