//! The differing cases that wait to be looked into, the most promising first.

use crate::judge::{Behaviour, Casebook, Judgement, Profile, Symptom};
use crate::model::{Case, Kind};

const MAX_WAITING: usize = 400;
const MAX_DOUBTED: usize = 60;

pub struct Suspect {
    pub case: Case,
    pub profile: Profile,
    pub symptom: Symptom,
    pub behaviour: Behaviour,
    /// What it counts as if it is confirmed.
    pub judgement: Judgement,
    pub is_distinct: bool,
    pub is_sample: bool,
}

#[derive(Default)]
pub struct Docket {
    /// No known cause explains these.
    waiting: Vec<Suspect>,
    /// A known cause seems to explain these, but they may hide another.
    doubted: Vec<(usize, Suspect)>,
    /// The symptoms being looked into right now.
    open: Vec<(Kind, String)>,
    /// How often each kind has been looked into.
    turns: [u32; 9],
}

impl Suspect {
    fn key(&self) -> (Kind, String) {
        (self.symptom.kind, self.symptom.sign.clone())
    }
}

impl Docket {
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Lower goes first. Grave kinds get more turns, and no kind gets them all.
    fn rank(&self, suspect: &Suspect) -> (u32, usize) {
        let kind = suspect.symptom.kind;
        let patience = match kind {
            // Quick to settle, and each one lets the search steer round it.
            Kind::MissingOption if suspect.symptom.original_succeeds => 1,
            Kind::Crash | Kind::WrongOutput | Kind::WrongFiles => 2,
            Kind::Rejects | Kind::Accepts | Kind::ExitCode => 3,
            Kind::Hang | Kind::MissingOption => 20,
            Kind::Wording => 16,
        };
        ((1 + self.turns[kind as usize]) * patience, suspect.profile.all().count() * 40 + suspect.case.size())
    }

    /// Returns a suspect for which there is no room.
    pub fn add(&mut self, suspect: Suspect) -> Option<Suspect> {
        self.waiting.push(suspect);
        let last = (self.waiting.len() > MAX_WAITING)
            .then(|| (0..self.waiting.len()).max_by_key(|at| self.rank(&self.waiting[*at])))?;
        last.map(|at| self.waiting.swap_remove(at))
    }

    pub fn doubt(&mut self, explanation: usize, suspect: Suspect) {
        if suspect.symptom.needs.is_none() && suspect.symptom.kind != Kind::Hang && suspect.case.size() < 2000 {
            self.doubted.push((explanation, suspect));
            self.doubted.drain(..self.doubted.len().saturating_sub(MAX_DOUBTED));
        }
    }

    /// Removes those that a cause found since then explains, each with that cause.
    pub fn explained(&mut self, casebook: &Casebook) -> Vec<(usize, Suspect)> {
        let mut explained = Vec::new();
        for suspect in std::mem::take(&mut self.waiting) {
            match casebook.explanation(&suspect.symptom, &suspect.profile) {
                Some(cause) => explained.push((cause, suspect)),
                None => self.waiting.push(suspect),
            }
        }
        explained
    }

    pub fn next_waiting(&mut self) -> Option<Suspect> {
        let free = (0..self.waiting.len()).filter(|at| !self.open.contains(&self.waiting[*at].key()));
        let suspect = self.waiting.swap_remove(free.min_by_key(|at| self.rank(&self.waiting[*at]))?);
        self.turns[suspect.symptom.kind as usize] += 1;
        self.open.push(suspect.key());
        Some(suspect)
    }

    pub fn next_doubted(&mut self, casebook: &Casebook) -> Option<Suspect> {
        let suspicion = |at: &usize| casebook.suspicion(self.doubted[*at].0, &self.doubted[*at].1.profile);
        let at = (0..self.doubted.len())
            .max_by(|a, b| suspicion(a).total_cmp(&suspicion(b)))
            .filter(|at| suspicion(at) > 0.1)?;
        Some(self.doubted.remove(at).1)
    }

    pub fn close(&mut self, suspect: &Suspect) {
        self.open.retain(|key| *key != suspect.key());
    }

    pub fn leftovers(&mut self) -> Vec<Suspect> {
        std::mem::take(&mut self.waiting)
    }
}
