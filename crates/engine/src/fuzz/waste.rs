//! Learns what makes a program slow, or run into a limit. Such a case costs as much as hundreds, and shows no other bug.

use foldhash::HashMap;
use model::Feature;

use crate::oracle::Profile;

/// One such case may be chance.
const LEAST_BREAKDOWNS: u32 = 2;
/// A feature is avoided altogether once one of this many of its cases breaks down.
const COST_RATIO: f64 = 4.0;

#[derive(Default)]
pub struct Waste {
    /// The cases with each feature or trait, and those of them that broke down.
    counts: HashMap<Feature, (u32, u32)>,
    breakdowns: u32,
}

impl Waste {
    pub fn note(&mut self, profile: &Profile, has_broken_down: bool) {
        self.breakdowns += u32::from(has_broken_down);
        // Every case of a command has its verb, and so the verb tells none of them apart.
        for feature in profile.all().filter(|feature| !matches!(feature, Feature::Verb(_))) {
            let (cases, broken) = self.counts.entry(feature.clone()).or_default();
            (*cases, *broken) = (*cases + 1, *broken + u32::from(has_broken_down));
        }
    }

    pub fn is_known(&self) -> bool {
        self.breakdowns >= LEAST_BREAKDOWNS
    }

    /// How much reason there is to pass a case over, from 0 to 1.
    pub fn risk(&self, profile: &Profile) -> f64 {
        let known = profile.all().filter_map(|feature| self.counts.get(feature));
        let suspects = known.filter(|(_, broken)| *broken >= LEAST_BREAKDOWNS);
        suspects.map(|(cases, broken)| COST_RATIO * f64::from(*broken) / f64::from(*cases)).fold(0.0, f64::max).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use model::{Case, Interface, Step};

    use super::*;

    #[test]
    fn only_cases_like_those_that_broke_down_are_risky() {
        let of = |arg: &str| Profile::of(&Case::single(Step::with_args([arg])), &Interface::blank());
        let mut waste = Waste::default();
        (1..30).for_each(|small| waste.note(&of(&small.to_string()), false));
        waste.note(&of("4294967296"), true);
        assert_eq!(waste.risk(&of("99999999999")), 0.0);
        waste.note(&of("9007199254740993"), true);
        assert_eq!(waste.risk(&of("99999999999")), 1.0);
        assert!(waste.risk(&of("7")) < 0.3);
    }
}
