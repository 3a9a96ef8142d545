//! What a search is given, and what it gives back.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Proposer;
use crate::model::{Case, Coverage, Discovery, Entry, Example, Finding};
use crate::run::Side;

pub struct Mission {
    pub proposer: Box<dyn Proposer>,
    pub seed: u64,
    /// A budget in cases makes the search independent of speed and of the number of workers.
    pub cases: Option<u64>,
    pub has_rebuild: bool,
    /// Whether cases are verified and handed to the listener.
    pub stores: bool,
    pub tokens: Vec<String>,
    /// The user's own cases.
    pub seeds: Vec<Case>,
    pub suite: Vec<Entry>,
    /// Findings of earlier runs, to replay first.
    pub earlier: Vec<Finding>,
    /// The ids among them that people have seen, and that are therefore kept.
    pub established: BTreeSet<String>,
    pub shard: Option<(usize, usize)>,
}

/// Is told of things as they happen, so that nothing is lost if the run is killed.
pub trait Listener {
    fn case(&mut self, entry: &Entry) -> Result<()>;
    fn finding(&mut self, finding: &Finding) -> Result<()>;
    fn progress(&mut self, progress: Progress);
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub cases: u64,
    pub behaviours: usize,
    pub findings: usize,
}

#[derive(Default)]
pub struct Harvest {
    pub cases: u64,
    /// Of those, the ones that the original ran to an end.
    pub ended: u64,
    /// Of those, the ones that the rebuild ran too.
    pub compared: u64,
    pub accepted: u64,
    pub findings: Vec<Finding>,
    /// The ids of findings that turned out to have the cause of another.
    pub folded: BTreeSet<String>,
    pub ignored: Vec<Finding>,
    /// The ids of earlier findings that were replayed and no longer show.
    pub gone: BTreeSet<String>,
    pub unstable: Vec<Example>,
    pub behaviours: Vec<Example>,
    pub coverage: Coverage,
    pub curve: Vec<Discovery>,
    pub blocks: Vec<(Side, u32)>,
    pub stored: u64,
    pub stale: u64,
    pub not_replayed: u64,
    /// Differing cases for which time ran out.
    pub unexamined: u64,
}
