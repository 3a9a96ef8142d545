//! The candidates that wait to be confirmed and shrunk, the most promising first.

use std::time::Duration;

use generate::Derived;
use model::{Case, Edits, Judgement, Kind, Sign};

use super::buckets::{Buckets, STRONG_SUSPICION};
use crate::oracle::{Behaviour, Mismatch, Profile, Scoreboard};

const MAX_WAITING: usize = 400;
const MAX_DOUBTED: usize = 60;
/// For the outcomes that each of the two lists holds, though a few may be of any size.
const MAX_BYTES: usize = 8 << 20;
const FEW: usize = 8;
/// A larger case that a bucket explains is too slow to shrink on suspicion alone.
const MAX_DOUBTED_SIZE: usize = 4000;
const WORTH_DOUBTING: f64 = 0.1;
/// In choosing the simplest candidate, a feature weighs as much as this many bytes.
const FEATURE_BYTES: usize = 40;

/// A case that seemed to differ in one run of each side.
pub struct Candidate {
    pub case: Case,
    pub derived: Vec<Derived>,
    pub profile: Profile,
    /// What differs beyond the edits of the buckets in `under`, and the edits of that.
    pub mismatch: Box<Mismatch>,
    pub edits: Edits,
    pub under: Vec<usize>,
    pub behaviour: Behaviour,
    /// What it counts as if it is confirmed.
    pub judgement: Judgement,
    /// The rebuild started cold and ended by itself, so it really did this once.
    pub is_real: bool,
    pub is_distinct: bool,
    pub is_sample: bool,
    /// It is of the panel.
    pub is_ordinary: bool,
    /// The documented example that it is.
    pub example: Option<String>,
    /// The user gave it.
    pub is_own: bool,
    /// It agreed when it last ran.
    pub broke: bool,
    /// How long it took, if that is far longer than usual and speed may steer.
    pub delay: Option<Duration>,
    /// Whom the search pays if it is a new finding.
    pub source: usize,
}

/// Which of the cases that a bucket seems to explain are looked into.
#[derive(Clone, Copy)]
pub enum Doubt {
    Any,
    /// Those with an edit or a feature that no finding accounts for.
    Strong,
}

struct Waiting {
    candidate: Candidate,
    complexity: usize,
    bytes: usize,
}

#[derive(Default)]
pub struct TriageQueue {
    /// No bucket explains these.
    waiting: Vec<Waiting>,
    /// The bucket at this position seems to explain these, but they may hide another bug.
    doubted: Vec<(usize, Candidate)>,
    /// The symptoms being looked into right now.
    open: Vec<(Kind, Sign)>,
    /// How often each kind has been looked into.
    turns: [u32; Kind::COUNT],
}

impl Candidate {
    fn key(&self) -> (Kind, Sign) {
        (self.mismatch.symptom.kind, self.mismatch.symptom.sign.clone())
    }

    fn bytes(&self) -> usize {
        self.mismatch.expected.outcome.size() + self.mismatch.actual.size()
    }

    /// Its kind gets one turn in this many. Grave kinds get more turns, and no kind gets them all.
    fn spacing(&self) -> u32 {
        match self.mismatch.symptom.kind {
            _ if self.broke => 0,
            // Quick to settle, and each one lets the search steer round it.
            Kind::MissingOption if self.mismatch.symptom.original_succeeds => 1,
            Kind::Crash | Kind::WrongOutput | Kind::WrongFiles => 2,
            Kind::Rejects | Kind::Accepts | Kind::ExitCode => 3,
            Kind::Wording => 16,
            Kind::Hang | Kind::MissingOption => 20,
        }
    }
}

impl TriageQueue {
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Lower goes first.
    fn rank(&self, at: usize) -> (u32, usize) {
        let Waiting { candidate, complexity, .. } = &self.waiting[at];
        let turn = (1 + self.turns[candidate.mismatch.symptom.kind as usize]) * candidate.spacing();
        (turn, *complexity)
    }

    /// Returns the candidates for which there is no room. A large one is given up only if the verdict `is_decided`.
    pub fn add(&mut self, candidate: Candidate, is_decided: bool) -> Vec<Candidate> {
        let complexity = candidate.profile.all().count() * FEATURE_BYTES + candidate.case.size();
        self.waiting.push(Waiting { complexity, bytes: candidate.bytes(), candidate });
        let crowd_out = || {
            let (places, bytes) = (0..self.waiting.len(), self.waiting.iter().map(|one| one.bytes).sum::<usize>());
            let at = match is_decided && places.len() > FEW && bytes > MAX_BYTES {
                true => places.max_by_key(|at| self.waiting[*at].bytes),
                false => (places.len() > MAX_WAITING).then(|| places.max_by_key(|at| self.rank(*at)))?,
            };
            Some(self.waiting.swap_remove(at?).candidate)
        };
        std::iter::from_fn(crowd_out).collect()
    }

    pub fn doubt(&mut self, explanation: usize, candidate: Candidate) {
        let symptom = &candidate.mismatch.symptom;
        let is_quick = symptom.kind != Kind::Hang && candidate.delay.is_none();
        if symptom.needs.is_none() && is_quick && candidate.case.size() < MAX_DOUBTED_SIZE {
            self.doubted.push((explanation, candidate));
            let bytes: usize = self.doubted.iter().map(|(_, one)| one.bytes()).sum();
            let room = if bytes > MAX_BYTES { FEW } else { MAX_DOUBTED };
            self.doubted.drain(..self.doubted.len().saturating_sub(room));
        }
    }

    pub fn next_waiting(&mut self, allows: impl Fn(&Candidate) -> bool) -> Option<Candidate> {
        let is_free = |one: &Candidate| allows(one) && !self.open.contains(&one.key());
        let free = (0..self.waiting.len()).filter(|at| is_free(&self.waiting[*at].candidate));
        let Waiting { candidate, .. } = self.waiting.swap_remove(free.min_by_key(|at| self.rank(*at))?);
        self.turns[candidate.mismatch.symptom.kind as usize] += 1;
        self.open.push(candidate.key());
        Some(candidate)
    }

    pub fn next_doubted(&mut self, doubt: Doubt, buckets: &Buckets, scoreboard: &Scoreboard) -> Option<Candidate> {
        let least = match doubt {
            Doubt::Any => WORTH_DOUBTING,
            Doubt::Strong => STRONG_SUSPICION,
        };
        let suspicions =
            self.doubted.iter().map(|(bucket, candidate)| buckets.suspicion(*bucket, candidate, scoreboard));
        let (at, _) = suspicions.enumerate().filter(|(_, it)| *it > least).max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(self.doubted.remove(at).1)
    }

    pub fn close(&mut self, candidate: &Candidate) {
        self.open.retain(|key| *key != candidate.key());
    }

    pub fn leftovers(&mut self) -> Vec<Candidate> {
        self.waiting.drain(..).map(|one| one.candidate).collect()
    }
}
