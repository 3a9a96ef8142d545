//! Keeps the search within the user's scope, and looks outside a focus for the state that it works on.

use std::collections::VecDeque;

use bstr::ByteSlice;
use fastrand::Rng;
use generate::Draft;
use model::{Case, Outcome};

use super::engine::Engine;
use crate::oracle::Oracle;

/// At most one run in this many is outside the focus.
const RUNS_A_SCOUT: u64 = 8;
/// If so many leave no state, the program keeps none.
const BLIND_SCOUTS: u64 = 150;
const MAX_WAITING: usize = 200;

/// A case that is ready to run.
pub struct Dressed {
    pub input: Draft,
    /// The case as it was planned, if that is another. A plan knows its cases by their hashes.
    pub planned: Option<Case>,
}

impl From<Case> for Dressed {
    fn from(case: Case) -> Self {
        Dressed { input: Draft::of(case), planned: None }
    }
}

#[derive(Default)]
pub struct Aiming {
    /// Cases outside the focus, which run on the original alone and are not counted.
    scouts: VecDeque<Dressed>,
    sent: u64,
    has_seen_state: bool,
}

impl Aiming {
    /// Nothing if the case cannot be brought within the scope.
    pub fn dress(&mut self, mut input: Draft, engine: &Engine, oracle: &Oracle, rng: &mut Rng) -> Option<Dressed> {
        let (scope, interface) = (&oracle.scope, &oracle.interface);
        if scope.is_open() {
            return Some(Dressed { input, planned: None });
        }
        input.case.validate().ok()?;
        let bare = input.case.clone();
        scope.dress(&mut input, &**engine.generator(), interface, rng);
        let dressed = Dressed { planned: Some(bare).filter(|bare| *bare != input.case), input };
        if !scope.allows(&dressed.input.case, interface) {
            return None;
        } else if scope.is_in_focus(&dressed.input.case, interface) {
            return Some(dressed);
        }
        let is_worthwhile = scope.wants_state(interface) && (self.has_seen_state || self.sent < BLIND_SCOUTS);
        self.scouts.extend((is_worthwhile && self.scouts.len() < MAX_WAITING).then_some(dressed));
        None
    }

    /// `proposed` cases have been inside the focus.
    pub fn next_scout(&mut self, proposed: u64) -> Option<Dressed> {
        let scout = self.scouts.pop_front_if(|_| self.sent * RUNS_A_SCOUT <= proposed)?;
        self.sent += 1;
        Some(scout)
    }

    /// A file that the arguments name is output, and one that they do not is the program's memory.
    pub fn leaves_state(&mut self, case: &Case, outcome: &Outcome) -> bool {
        let (args, result) = (&case.last_step().args, outcome.last());
        let is_named = |path: &[u8]| args.iter().any(|arg| arg.ends_with_str(path));
        let leaves = result.exit.is_success() && result.files.iter().any(|file| !is_named(&file.path));
        self.has_seen_state |= leaves;
        leaves
    }
}
