//! Where the original has shown to want files, and the worlds that are laid there.

use fastrand::Rng;
use generate::{Bandit, Draft, project};
use model::{Bytes, Case, FileEntry};

use super::lists::List;

const OWN_FILES: usize = 3;

#[derive(Clone, Default)]
pub struct Places {
    /// The kinds of path that slots have shown to take.
    taken: Vec<(u64, &'static str)>,
    /// The files that the original looks for by itself.
    own_files: Vec<Bytes>,
}

impl Places {
    pub fn note_taken(&mut self, slot: u64, kind: &'static str) {
        self.taken.extend((!self.taken.contains(&(slot, kind))).then_some((slot, kind)));
    }

    pub fn taken_by(&self, slot: u64) -> impl Iterator<Item = &'static str> {
        self.taken.iter().filter(move |(own, _)| *own == slot).map(|(_, kind)| *kind)
    }

    /// Says whether it is a new one, and there was room for it.
    pub fn note_own_file(&mut self, name: &Bytes) -> bool {
        let is_new = !self.own_files.contains(name) && self.own_files.len() < OWN_FILES;
        self.own_files.extend(is_new.then(|| name.clone()));
        is_new
    }

    pub fn has_own_file(&self, case: &Case) -> bool {
        self.own_files.iter().any(|name| case.file(name).is_some())
    }

    pub fn fill_own_files(&self, data: &[u8], bandit: &Bandit, draft: &mut Draft, rng: &mut Rng) {
        for name in &self.own_files {
            if bandit.decide(("own file", name), [(true, 3.0), (false, 1.0)], draft, rng) == Some(true) {
                draft.case.files.retain(|known| known.path != *name);
                draft.case.files.insert(0, FileEntry::file(name.clone(), data));
            }
        }
    }
}

pub fn plant_project(folder: &str, lists: &[List], bandit: &Bandit, draft: &mut Draft, rng: &mut Rng) {
    match bandit.decide("whole project", [(true, 2.0), (false, 1.0)], draft, rng) {
        Some(false) => _ = plant_sources(folder, lists, bandit, draft, rng),
        _ => project::plant(&mut draft.case, folder),
    }
}

/// In many languages, or with the endings that the original has listed. Gives their names.
pub fn plant_sources(folder: &str, lists: &[List], bandit: &Bandit, draft: &mut Draft, rng: &mut Rng) -> Vec<Bytes> {
    let listed = (0..lists.len()).map(|at| (Some(at), 1.0 / lists.len() as f64));
    let list = bandit.decide("endings", listed.chain([(None, 1.0)]), draft, rng).flatten();
    project::plant_sources(&mut draft.case, folder, list.map_or(&[], |at| &lists[at].words), rng)
}
