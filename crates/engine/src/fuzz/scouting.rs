//! Looks outside the user's focus for the state that it works on.

use std::collections::VecDeque;

use bstr::ByteSlice;
use generate::Claim;
use model::{Case, Outcome};

use super::trial::Trial;

/// At most one run in this many is outside the focus.
const RUNS_A_SCOUT: u64 = 8;
/// If so many leave no state, the program keeps none.
const BLIND_SCOUTS: u64 = 150;
/// A planned case comes only once, so it may wait behind more others than a random one.
const MAX_WAITING: usize = 200;
const MAX_WAITING_AT_RANDOM: usize = 2;

/// A scout is a case outside the focus. It runs on the original alone, and is not counted.
#[derive(Default)]
pub struct Scouting {
    waiting: VecDeque<Trial>,
    sent: u64,
    has_seen_state: bool,
}

impl Scouting {
    pub fn has_room(&self, claim: Claim) -> bool {
        let most = match claim {
            Claim::Promised => MAX_WAITING,
            Claim::Steady | Claim::Earned | Claim::Leading => MAX_WAITING_AT_RANDOM,
            Claim::First | Claim::Capped => 0,
        };
        (self.has_seen_state || self.sent < BLIND_SCOUTS) && self.waiting.len() < most
    }

    pub fn add(&mut self, scout: Trial) {
        self.waiting.push_back(scout);
    }

    /// `proposed` cases have been inside the focus.
    pub fn next(&mut self, proposed: u64) -> Option<Trial> {
        let scout = self.waiting.pop_front_if(|_| self.sent * RUNS_A_SCOUT <= proposed)?;
        self.sent += 1;
        Some(scout)
    }

    /// A file that the arguments name is output, and one that they do not is the program's memory.
    /// Only the last step counts, or one that does nothing would be built on after one that does.
    pub fn leaves_state(&mut self, case: &Case, outcome: &Outcome) -> bool {
        let (args, result) = (&case.last_step().args, outcome.last());
        let is_named = |path: &[u8]| args.iter().any(|arg| arg.ends_with_str(path));
        let before = outcome.steps.iter().nth_back(1).map_or(&[][..], |step| &step.files);
        let leaves =
            result.exit.is_success() && result.files.iter().any(|file| !is_named(&file.path) && !before.contains(file));
        self.has_seen_state |= leaves;
        leaves
    }
}
