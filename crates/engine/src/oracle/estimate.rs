//! Estimates the share of a hidden test suite that a rebuild would pass, from the panel of ordinary uses.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use model::words::{is_word, tokens};
use model::{Channel, Diff, Estimate, Feature, Interface, Kind};

use super::scoreboard::documented;
use super::{Behaviour, Mismatch};

/// How tests divide among the sorts of use.
const SHARES: [(Use, f64); 3] = [(Use::Work, 0.7), (Use::Error, 0.2), (Use::Help, 0.1)];
/// The share of tests that look only for a part of an output, and of a message.
const LOOSE_ON_OUTPUT: f64 = 0.3;
const LOOSE_ON_MESSAGES: f64 = 0.8;
/// Written tests are gentler than generated cases: their odds of passing are this many times better.
const GENTLENESS: f64 = 4.0;
/// What the model itself may be off by, at a share of one half. It shrinks towards both ends.
const MODEL_ERROR: f64 = 0.12;
/// A smaller panel gives no estimate.
const LEAST_CASES: usize = 12;
const COMPARED_BYTES: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Work,
    Error,
    Help,
}

/// How one case of the panel fared.
pub struct Grading {
    /// The label of the feature that it stands for.
    stratum: String,
    sort: Use,
    /// The chance that a test of this case would pass.
    credit: f64,
}

impl Grading {
    pub fn new(stratum: &str, behaviour: &Behaviour, mismatch: Option<&Mismatch>) -> Self {
        let sort = match (behaviour.accepted, behaviour.does_work()) {
            (false, _) => Use::Error,
            (true, false) => Use::Help,
            (true, true) => Use::Work,
        };
        Grading { stratum: stratum.to_owned(), sort, credit: mismatch.map_or(1.0, credit) }
    }
}

fn credit(mismatch: &Mismatch) -> f64 {
    let [wanted, got] = mismatch.steps().map(|step| step.exit);
    if wanted.is_success() != got.is_success() || matches!(mismatch.symptom.kind, Kind::Crash | Kind::Hang) {
        return 0.0;
    }
    let of_one = |diff: &Diff| match diff.channel {
        Channel::Stderr if wanted.is_success() => 1.0,
        Channel::Stderr => LOOSE_ON_MESSAGES * likeness(diff),
        _ => LOOSE_ON_OUTPUT * likeness(diff),
    };
    mismatch.difference.diffs.iter().map(of_one).fold(if wanted == got { 1.0 } else { LOOSE_ON_OUTPUT }, f64::min)
}

/// The share of the original's words that the rebuild has too: the chance that a check for one of them passes.
fn likeness(diff: &Diff) -> f64 {
    let [wanted, got] = [&diff.original, &diff.rebuilt].map(|text| {
        let head = &text[..text.len().min(COMPARED_BYTES)];
        // Nobody reads words in a binary output.
        BTreeSet::from_iter(tokens(head).filter(|token| is_word(token) && head.is_utf8()))
    });
    if wanted.is_empty() { 1.0 } else { wanted.intersection(&got).count() as f64 / wanted.len() as f64 }
}

/// The share of written tests that pass, where this share of the panel does.
fn as_tested(passed: f64) -> f64 {
    GENTLENESS * passed / (GENTLENESS * passed + 1.0 - passed)
}

/// Nothing if the panel is too small, or never shows the program at its work.
pub fn estimate(gradings: &[Grading], interface: &Interface) -> Option<Estimate> {
    let mut strata: BTreeMap<(Use, &str), Vec<f64>> = BTreeMap::new();
    gradings.iter().for_each(|one| strata.entry((one.sort, &one.stratum)).or_default().push(one.credit));
    // The sums must not depend on the order in which the cases ran.
    strata.values_mut().for_each(|credits| credits.sort_by(f64::total_cmp));
    let of_sort = |sort: Use| strata.iter().filter(move |((own, _), _)| *own == sort).map(|(_, credits)| credits);
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let features = of_sort(Use::Work).count();
    if gradings.len() < LEAST_CASES || features == 0 {
        return None;
    }
    let is_testable =
        |feature: &Feature| matches!(feature, Feature::Verb(_) | Feature::Option(_) | Feature::Keyword(_));
    let labels = BTreeSet::from_iter(documented(interface).iter().filter(|it| is_testable(it)).map(Feature::to_string));
    let is_reached = |label: &str| [Use::Work, Use::Help].iter().any(|sort| strata.contains_key(&(*sort, label)));
    let unreached = labels.iter().filter(|label| !is_reached(label)).count();
    let present = SHARES.iter().filter(|(sort, _)| of_sort(*sort).next().is_some());
    let whole: f64 = present.clone().map(|(_, share)| share).sum();
    let (mut share, mut at_best, mut variance) = (0.0, 0.0, 0.0);
    for (sort, weight) in present.map(|(sort, share)| (*sort, share / whole)) {
        let means: Vec<f64> = of_sort(sort).map(|credits| mean(credits)).collect();
        // An unreached feature counts as failed, and at best as passed.
        let missing = if sort == Use::Work { unreached as f64 } else { 0.0 };
        let (sum, all) = (means.iter().sum::<f64>(), means.len() as f64 + missing);
        // benches/estimate.py fits the factor on the odds to these.
        tracing::debug!(weight, passed = sum / all, "panel");
        share += weight * as_tested(sum / all);
        at_best += weight * as_tested((sum + missing) / all);
        let spread = as_tested(mean(&means)) * (1.0 - as_tested(mean(&means)));
        variance += of_sort(sort).map(|credits| (weight / all).powi(2) * spread / credits.len() as f64).sum::<f64>();
    }
    let margin = (4.0 * variance + MODEL_ERROR.powi(2) * 4.0 * share * (1.0 - share)).sqrt();
    // Even a panel without a fault leaves room for one in this many tests.
    let margin = margin.max(3.0 / gradings.len() as f64);
    let [share, low, high] =
        [share, share - margin, at_best + margin].map(|value| (value.clamp(0.0, 1.0) * 1000.0).round() / 1000.0);
    Some(Estimate { share, low, high, cases: gradings.len(), features, unreached })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::fakes::oracle;

    fn estimated(help: &str, panel: &[(&str, usize, f64)]) -> Option<Estimate> {
        let cases = |(stratum, count, credit): &(&str, usize, f64)| {
            Vec::from_iter((0..*count).map(|_| Grading {
                stratum: (*stratum).into(),
                sort: Use::Work,
                credit: *credit,
            }))
        };
        estimate(&Vec::from_iter(panel.iter().flat_map(cases)), &oracle(help).interface)
    }

    #[test]
    fn each_feature_weighs_the_same_however_many_cases_it_has() {
        let found = estimated("  -a  one\n  -b  two\n", &[("-a", 90, 1.0), ("-b", 10, 0.0)]).unwrap();
        assert_eq!((found.share, found.unreached), (as_tested(0.5), 0));
        assert_eq!(estimated("  -a  one\n", &[("-a", 20, 0.0)]).unwrap().share, 0.0);
        assert!(estimated("  -a  one\n", &[("-a", 3, 1.0)]).is_none());
    }

    #[test]
    fn an_unreached_feature_widens_the_interval_and_lowers_the_figure() {
        let panel = [("-a", 50, 0.8)];
        let [whole, part] = ["  -a  one\n", "  -a  one\n  -b  two\n"].map(|help| estimated(help, &panel).unwrap());
        assert!(part.share < whole.share && part.high - part.low > whole.high - whole.low + 0.2, "{part:?}");
    }
}
