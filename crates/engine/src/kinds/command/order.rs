//! Learns which options must follow the operands, as the tests of an expression follow the paths that they test.

use fastrand::Rng;
use foldhash::HashMap;
use generate::Observation;
use learn::{Item, OptionId};

/// The odds of a place after the operands: as a rule, for an option that has only been refused, and for one that needs it.
const SELDOM: f64 = 0.035;
const IN_DOUBT: f64 = 1.0;
const MOSTLY: f64 = 30.0;
/// So many refusals raise a doubt. Once one option is known to follow the operands, none is needed.
const REFUSALS: u32 = 2;

#[derive(Clone, Copy, Default)]
struct Seen {
    works_before: bool,
    works_after: bool,
    refused_before: u32,
}

#[derive(Clone, Default)]
pub struct Order(HashMap<OptionId, Seen>);

impl Seen {
    fn must_follow(&self) -> bool {
        self.works_after && !self.works_before && self.refused_before >= REFUSALS
    }
}

impl Order {
    pub fn learn(&mut self, Observation { draft, accepted, .. }: &Observation) {
        let Some(first) = draft.line.items().iter().position(Item::is_operand) else { return };
        for (at, item) in draft.line.items().iter().enumerate() {
            let Item::Flag(flag) = item else { continue };
            let seen = self.0.entry(flag.id).or_default();
            seen.works_before |= *accepted && at < first;
            seen.works_after |= *accepted && at > first;
            seen.refused_before += u32::from(!accepted && at < first);
        }
    }

    /// Draws whether the option goes after the operands this time.
    pub fn follows(&self, id: OptionId, rng: &mut Rng) -> bool {
        let seen = self.0.get(&id).copied().unwrap_or_default();
        let odds = match seen.works_before {
            true => SELDOM,
            false => match self.0.values().any(Seen::must_follow) {
                true if seen.works_after || seen.refused_before > 0 => MOSTLY,
                false if seen.refused_before < REFUSALS => SELDOM,
                _ => IN_DOUBT,
            },
        };
        rng.f64() * (1.0 + odds) < odds
    }
}
