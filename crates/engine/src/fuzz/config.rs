//! What a search is given, and what it gives back.

use std::collections::BTreeSet;

use anyhow::Result;
use generate::Producers;
use model::{Bytes, Case, Discovery, Entry, Example, Finding, Judged, Swept, Unjudged};

use super::{Progress, Stored, Supply};
use crate::rebuild::LineTally;
use crate::triage::{Reproducer, TriageResult, Waivers};

pub struct FuzzConfig {
    pub producers: Producers,
    pub seed: u64,
    /// A budget in cases makes the search independent of speed and of the number of workers.
    pub cases: Option<u64>,
    pub has_rebuild: bool,
    /// Whether cases are verified and handed to the listener.
    pub stores: bool,
    pub tokens: Vec<Bytes>,
    /// The user's own: each is one case, or the uses that were guessed for a sample input.
    pub seeds: Vec<Vec<Case>>,
    /// The user set the time limit.
    pub has_timeout: bool,
    pub supply: Option<Supply>,
    pub suite: Stored,
    /// Findings of earlier runs, to replay first.
    pub earlier: Vec<Finding>,
    /// The ids among them that people have seen, and that are therefore kept.
    pub established: BTreeSet<String>,
    /// The ids of the stored cases that agreed when they last ran.
    pub agreed_before: BTreeSet<String>,
    pub waivers: Waivers,
    pub reproducer: Reproducer,
    pub shard: Option<(usize, usize)>,
}

/// Is told of things as they happen, so that nothing is lost if the run is killed.
pub trait Listener {
    fn case(&mut self, entry: &Entry) -> Result<()>;
    fn finding(&mut self, finding: &Finding) -> Result<()>;
    fn progress(&mut self, progress: Progress);
    /// What other shards have stored since this was last asked.
    fn news(&mut self) -> Vec<Entry>;
}

#[derive(Default)]
pub struct FuzzResult {
    /// The events after which screens were compared.
    pub keys: u64,
    pub cases: u64,
    /// Of those, the ones that the original ran to an end, and that it accepted.
    pub ended: u64,
    pub accepted: u64,
    pub triage: TriageResult,
    /// The ids of the cases that agree, and are not known to have done so before.
    pub agreeing: BTreeSet<String>,
    pub slow: Option<model::Slowness>,
    pub behaviours: Vec<Example>,
    pub curve: Vec<Discovery>,
    /// The original's.
    pub blocks: Vec<u32>,
    pub lines: LineTally,
    /// Stored cases whose outcome the original no longer gives.
    pub stale: u64,
    pub not_replayed: u64,
    pub swept: Swept,
    /// The user's own cases, and how they ended.
    pub own_cases: Vec<Case>,
    pub own: Option<Judged>,
    /// Those that were not judged.
    pub own_unjudged: Vec<(Case, Unjudged)>,
    /// The seeds that the suite does not hold: cases, then sample inputs.
    pub seeds_not_kept: [Vec<Case>; 2],
    /// The user's cases that were stored with all of a stream masked.
    pub seeds_masked: Vec<Case>,
    /// The seeds that could not be brought within the scope.
    pub seeds_outside: usize,
    /// The cases of the user's generator that were run, and that were passed over.
    pub supplied: Option<(u64, u64)>,
    /// Of input, the best first.
    pub formats: Vec<&'static str>,
    pub harness_failures: Vec<Example>,
    /// What ended the search before its budget did.
    pub failure: Option<anyhow::Error>,
}
