//! What earlier cases have shown of the original's noise, for cases in which it is too rare to be seen.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use model::Feature;

/// A case is doubted if more than one in this many varied: of all cases, or of those with one of its features.
const DOUBTED_OF_ALL: u32 = 10;
const DOUBTED_OF_FEATURE: u32 = 30;
/// The order of lines is doubted if it varied twice, and in half of all cases or a quarter of a feature's.
const LEAST_SHUFFLES: u32 = 2;
const ORDERED_FOR_EACH_SHUFFLE: u32 = 3;

/// A clock, a process id and a counter are fewer.
const LIVE_ROWS: usize = 4;

/// So many cases must have been steady before the original is trusted not to draw lots.
const FIRST_CASES: u32 = 20;

/// How the runs of one case varied.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    None,
    /// In every run, as a time or a random signal does.
    Plain,
    /// Two runs were equal by chance, or may be in a smaller case.
    Elusive,
}

#[derive(Default)]
pub struct NoiseModel {
    pub reads_clock: AtomicBool,
    /// On a terminal it has neither read nor ended, as a watcher of files does, and is not waited for again.
    pub never_ends: AtomicBool,
    /// The original has been seen to vary, so rare variations are likely too.
    is_noisy: AtomicBool,
    /// The rows of first screens on which numbers have varied, and how many more such screens varied than were steady.
    figures: Mutex<(BTreeSet<usize>, i64)>,
    /// With no feature for all cases together.
    by_feature: Mutex<HashMap<Option<Feature>, Record>>,
}

#[derive(Clone, Copy, Default)]
struct Record {
    steady: u32,
    varied: u32,
    /// Of the outputs with several lines.
    ordered: u32,
    shuffled: u32,
}

impl NoiseModel {
    pub fn is_noisy(&self) -> bool {
        self.is_noisy.load(Relaxed)
    }

    pub fn note_noise(&self, varies: bool) {
        self.is_noisy.fetch_or(varies, Relaxed);
    }

    pub fn note_figures(&self, varying: Vec<usize>) {
        let (rows, lead) = &mut *self.figures.lock().unwrap_or_else(PoisonError::into_inner);
        *lead += if varying.is_empty() { -1 } else { 1 };
        rows.extend(varying);
    }

    /// Whether the original measures the machine, as a monitor of processes does.
    pub fn has_live_screens(&self) -> bool {
        let (rows, lead) = &*self.figures.lock().unwrap_or_else(PoisonError::into_inner);
        rows.len() >= LIVE_ROWS && *lead > 0
    }

    fn records(&self) -> MutexGuard<'_, HashMap<Option<Feature>, Record>> {
        self.by_feature.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn any(&self, features: &[Feature], holds: impl Fn(&Option<Feature>, Record) -> bool) -> bool {
        let records = self.records();
        with_any_case(features).any(|feature| records.get(&feature).is_some_and(|record| holds(&feature, *record)))
    }

    fn update(&self, features: &[Feature], change: impl Fn(&mut Record)) {
        let mut records = self.records();
        with_any_case(features).for_each(|feature| change(records.entry(feature).or_default()));
    }

    pub fn knows_little(&self) -> bool {
        self.records().get(&None).is_none_or(|record| record.steady < FIRST_CASES)
    }

    pub fn doubts(&self, features: &[Feature]) -> bool {
        self.any(features, |feature, record| {
            record.varied * if feature.is_none() { DOUBTED_OF_ALL } else { DOUBTED_OF_FEATURE } > record.steady
        })
    }

    /// Doubt costs runs, and is for what two runs may miss. So what shows at once casts none on unlike cases, and a
    /// feature that mostly varies takes the blame from those beside it.
    pub fn note_variation(&self, features: &[Feature], variation: Variation) {
        self.note_noise(variation != Variation::None);
        if variation == Variation::None {
            return self.update(features, |record| record.steady += 1);
        }
        let culprits = self.those(features, |record| record.varied > record.steady);
        let blamed = if culprits.is_empty() { features } else { &culprits };
        let mut records = self.records();
        for feature in with_any_case(blamed).filter(|feature| feature.is_some() || variation == Variation::Elusive) {
            records.entry(feature).or_default().varied += 1;
        }
    }

    fn those(&self, features: &[Feature], holds: impl Fn(&Record) -> bool) -> Vec<Feature> {
        let records = self.records();
        features.iter().filter(|feature| records.get(&Some((*feature).clone())).is_some_and(&holds)).cloned().collect()
    }

    /// Threads and hash tables keep one order in most runs of a small case, and not in all.
    pub fn shuffles(&self, features: &[Feature]) -> bool {
        self.any(features, |feature, record| {
            record.shuffled >= LEAST_SHUFFLES
                && record.shuffled * if feature.is_none() { 1 } else { ORDERED_FOR_EACH_SHUFFLE } > record.ordered
        })
    }

    /// A feature that is known to shuffle takes the blame from those beside it.
    pub fn note_order(&self, features: &[Feature], is_shuffled: bool) {
        let culprits = self.those(features, |record| record.shuffled > record.ordered);
        let concerned = if is_shuffled && !culprits.is_empty() { &culprits } else { features };
        self.update(concerned, |record| if is_shuffled { record.shuffled += 1 } else { record.ordered += 1 });
    }
}

fn with_any_case(features: &[Feature]) -> impl Iterator<Item = Option<Feature>> {
    features.iter().cloned().map(Some).chain([None])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variation_that_two_runs_may_miss_casts_doubt_on_unlike_cases() {
        let noise = NoiseModel::default();
        let features @ [timed, _] = &["--timed", "--wide"].map(Feature::from_label);
        noise.note_variation(&features[..1], Variation::Plain);
        noise.note_variation(features, Variation::Plain);
        assert!(noise.doubts(std::slice::from_ref(timed)) && !noise.doubts(&features[1..]));
        noise.note_variation(&features[..1], Variation::Elusive);
        assert!(noise.doubts(&features[1..]));
    }

    #[test]
    fn only_the_option_that_shuffles_is_taken_to() {
        let noise = NoiseModel::default();
        let [random, reverse] = ["--random", "--reverse"].map(Feature::from_label);
        (0..9).for_each(|_| noise.note_order(&[], false));
        noise.note_order(std::slice::from_ref(&random), true);
        (0..3).for_each(|_| noise.note_order(&[random.clone(), reverse.clone()], true));
        assert!(noise.shuffles(&[random]) && !noise.shuffles(&[reverse]));
    }
}
