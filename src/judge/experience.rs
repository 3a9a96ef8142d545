//! What earlier cases have shown of the original's noise, for cases in which it is too rare to be seen.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Stands for what is in every case.
const ANY_CASE: &str = "";

#[derive(Default)]
pub struct Experience {
    pub reads_clock: AtomicBool,
    by_feature: Mutex<HashMap<String, Record>>,
}

#[derive(Clone, Copy, Default)]
struct Record {
    steady: u32,
    varied: u32,
    /// Of the outputs with several lines.
    ordered: u32,
    shuffled: u32,
}

impl Experience {
    fn records(&self) -> MutexGuard<'_, HashMap<String, Record>> {
        self.by_feature.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn any(&self, features: &[String], holds: impl Fn(&str, Record) -> bool) -> bool {
        let records = self.records();
        with_any_case(features).any(|feature| records.get(feature).is_some_and(|record| holds(feature, *record)))
    }

    fn update(&self, features: &[String], change: impl Fn(&mut Record)) {
        let mut records = self.records();
        with_any_case(features).for_each(|feature| change(records.entry(feature.to_owned()).or_default()));
    }

    pub fn doubts(&self, features: &[String]) -> bool {
        self.any(features, |feature, record| record.varied * if feature == ANY_CASE { 10 } else { 30 } > record.steady)
    }

    pub fn note_variation(&self, features: &[String], varies: bool) {
        self.update(features, |record| if varies { record.varied += 1 } else { record.steady += 1 });
    }

    /// Threads and hash tables keep one order in most runs of a small case, and not in all.
    pub fn shuffles(&self, features: &[String]) -> bool {
        self.any(features, |feature, record| {
            record.shuffled >= 2 && record.shuffled * if feature == ANY_CASE { 1 } else { 3 } > record.ordered
        })
    }

    /// A feature that is known to shuffle takes the blame from those beside it.
    pub fn note_order(&self, features: &[String], is_shuffled: bool) {
        let culprits: Vec<String> = {
            let records = self.records();
            let shuffles = |feature: &&String| records.get(*feature).is_some_and(|own| own.shuffled > own.ordered);
            features.iter().filter(shuffles).cloned().collect()
        };
        let concerned = if is_shuffled && !culprits.is_empty() { &culprits } else { features };
        self.update(concerned, |record| if is_shuffled { record.shuffled += 1 } else { record.ordered += 1 });
    }
}

fn with_any_case(features: &[String]) -> impl Iterator<Item = &str> {
    features.iter().map(String::as_str).chain([ANY_CASE])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_option_that_shuffles_is_taken_to() {
        let experience = Experience::default();
        let [random, reverse] = ["--random", "--reverse"].map(String::from);
        (0..9).for_each(|_| experience.note_order(&[], false));
        experience.note_order(std::slice::from_ref(&random), true);
        (0..3).for_each(|_| experience.note_order(&[random.clone(), reverse.clone()], true));
        assert!(experience.shuffles(&[random]) && !experience.shuffles(&[reverse]));
    }
}
