//! Tells a program that the sandbox stopped from one that failed by itself, and remembers what the user must be told.

use std::sync::OnceLock;

use exec::Side;
use exec::refusal::{self, Refusal};
use model::text::clip;
use model::{Case, Outcome, Unjudged};
use sandbox::{Tier, View};

use super::Oracle;

const MAX_QUOTED: usize = 200;

pub struct Refusals {
    tier: Tier,
    /// By side. None where reads are not confined.
    views: Vec<View>,
    trouble: OnceLock<String>,
    note: OnceLock<String>,
}

impl Refusals {
    pub fn new(tier: Tier, views: Vec<View>) -> Self {
        Refusals { tier, views, trouble: OnceLock::new(), note: OnceLock::new() }
    }

    fn of(&self, side: Side, case: &Case, outcome: &Outcome) -> Option<Refusal> {
        refusal::of(self.tier, self.views.get(side as usize), case, outcome)
    }

    /// Why the original's outcome is nothing to judge by, if so.
    pub(super) fn in_original(&self, case: &Case, outcome: &Outcome) -> Option<Unjudged> {
        if outcome.steps.iter().any(|step| step.leaves_its_folder(case).is_some()) {
            return Some(Unjudged::LeftItsFolder);
        }
        Some(match self.of(Side::Original, case, outcome)? {
            Refusal::Read { said, path } => {
                // A generated case may name a file of this machine by chance.
                let list = if refusal::is_named(case, &path) { &self.note } else { &self.trouble };
                list.get_or_init(|| read_advice(Side::Original, &said, &path));
                Unjudged::ReadRefused
            }
            Refusal::Call { .. } | Refusal::Unclear => Unjudged::SandboxRefused,
        })
    }

    /// The same for the rebuild, where the original was not refused. That is trouble, since the rebuild may be wrong.
    pub(super) fn in_rebuilt(&self, case: &Case, outcome: &Outcome) -> Option<Unjudged> {
        let (trouble, reason) = match self.of(Side::Rebuilt, case, outcome)? {
            Refusal::Read { said, path } => (read_advice(Side::Rebuilt, &said, &path), Unjudged::ReadRefused),
            Refusal::Call { said } => {
                let said = clip(&said, MAX_QUOTED);
                let remedy = "the namespaces sandbox allows more; see `equivfuzz doctor`";
                (format!("the {} sandbox refused the rebuild: ‘{said}’; {remedy}", self.tier), Unjudged::SandboxRefused)
            }
            Refusal::Unclear => return None,
        };
        _ = self.trouble.set(trouble);
        Some(reason)
    }

    /// A rebuild that misses a file and does not say which differs, but the cure may be a flag.
    pub(super) fn notice_difference(&self, case: &Case, expected: &Outcome, actual: &Outcome) {
        if !self.views.is_empty()
            && self.note.get().is_none()
            && expected.last().exit.is_success()
            && let Some(said) = refusal::misses_own_file(case, actual)
        {
            _ = self.note.set(format!(
                "the rebuild said ‘{}’. It sees the system and its own project, but not the original; \
                 if it needs another file, add --allow-read PATH",
                clip(&said, MAX_QUOTED)
            ));
        }
    }
}

fn read_advice(side: Side, said: &str, path: &str) -> String {
    let (side, said) = (side.noun(), clip(said, MAX_QUOTED));
    format!("the sandbox refused the {side} a file: ‘{said}’. If it should read that, add --allow-read {path}")
}

impl Oracle {
    /// A program that was stopped has not passed.
    pub fn read_trouble(&self) -> Option<String> {
        self.refusals.trouble.get().cloned()
    }

    pub fn read_note(&self) -> Option<String> {
        self.refusals.note.get().cloned()
    }
}
