//! Looks outside the user's focus for the state that it works on.

use bstr::ByteSlice;
use model::{Case, Outcome};

/// At most one run in this many is outside the focus.
const RUNS_A_SCOUT: u64 = 8;
/// If so many leave no state, the program keeps none.
const BLIND_SCOUTS: u64 = 150;

/// A scout is a case outside the focus. It runs on the original alone, and is not counted.
#[derive(Default)]
pub struct Scouting {
    sent: u64,
    has_seen_state: bool,
}

impl Scouting {
    /// `proposed` cases have been inside the focus.
    pub fn may_send(&self, proposed: u64) -> bool {
        (self.has_seen_state || self.sent < BLIND_SCOUTS) && self.sent * RUNS_A_SCOUT <= proposed
    }

    pub fn note_sent(&mut self) {
        self.sent += 1;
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
