//! Counts how often the original did its job, and what it said when it would not.

use foldhash::HashMap;
use model::text::{clip, visible};
use model::words::headline;
use model::{Acceptance, Coverage, Feature, Outcome, Refused};

use super::{Behaviour, Profile};

const MAX_COMPLAINTS: usize = 2000;
const MAX_COMPLAINTS_A_FEATURE: usize = 20;
const MAX_QUOTED: usize = 120;
/// A feature is mostly refused if, of at least this many cases, fewer than one in this many was accepted.
const LEAST_CASES: u64 = 4;
const CASES_AN_ACCEPTED: u64 = 4;

/// For each error class, how often it came, and its shortest message.
#[derive(Default)]
struct Complaints(HashMap<Feature, (u64, Vec<u8>)>);

#[derive(Default)]
struct Record {
    cases: u64,
    refused: u64,
    complaints: Complaints,
}

#[derive(Default)]
pub struct AcceptanceCounter {
    cases: u64,
    worked: u64,
    complaints: Complaints,
    /// Of the cases in which an option stands alone, or a subcommand has none.
    features: HashMap<Feature, Record>,
}

impl Complaints {
    fn note(&mut self, error: &Feature, message: &[u8], capacity: usize) {
        if let Some((count, shortest)) = self.0.get_mut(error) {
            *count += 1;
            if message.len() < shortest.len() {
                *shortest = message.to_vec();
            }
        } else if self.0.len() < capacity {
            self.0.insert(error.clone(), (1, headline(message)));
        }
    }

    /// Its class, its count and an example.
    fn commonest(&self) -> Option<(&Feature, u64, String)> {
        let (error, (count, message)) = self.0.iter().max_by_key(|(error, seen)| (*seen, *error))?;
        Some((error, *count, clip(&visible(&headline(message)), MAX_QUOTED)))
    }
}

impl AcceptanceCounter {
    pub fn note(&mut self, profile: &Profile, behaviour: &Behaviour, outcome: &Outcome) {
        let result = outcome.last();
        // Some programs complain and still exit 0.
        let only_complains = result.stdout.is_empty() && result.files.is_empty() && !result.stderr.is_empty();
        self.cases += 1;
        self.worked += u64::from(behaviour.does_work() && !only_complains);
        let message = if result.stderr.is_empty() { &result.stdout } else { &result.stderr };
        let error = behaviour.features.iter().find(|feature| matches!(feature, Feature::Error(..)));
        error.into_iter().for_each(|error| self.complaints.note(error, message, MAX_COMPLAINTS));
        for feature in suspects(profile, behaviour.accepted) {
            let record = self.features.entry(feature.clone()).or_default();
            (record.cases, record.refused) = (record.cases + 1, record.refused + u64::from(error.is_some()));
            error.into_iter().for_each(|error| record.complaints.note(error, message, MAX_COMPLAINTS_A_FEATURE));
        }
    }

    pub fn finish(self, coverage: &mut Coverage) {
        let commonest = self.complaints.commonest();
        // What most cases are told is about the input, and no fault of one option.
        let general = commonest.as_ref().filter(|(_, count, _)| count * 2 > self.cases).map(|(error, ..)| *error);
        let refused = |(feature, Record { cases, refused, complaints }): (&Feature, &Record)| {
            let (_, _, message) = complaints.commonest().filter(|(error, ..)| Some(*error) != general)?;
            let is_mostly = *cases >= LEAST_CASES && (cases - refused) * CASES_AN_ACCEPTED < *cases;
            is_mostly.then(|| Refused { feature: feature.to_string(), cases: *cases, refused: *refused, message })
        };
        coverage.refused = self.features.iter().filter_map(refused).collect();
        coverage.refused.sort_by(|one, other| (other.refused, &one.feature).cmp(&(one.refused, &other.feature)));
        let (complaints, complaint) = commonest.map(|(_, count, message)| (count, message)).unwrap_or_default();
        coverage.acceptance = Some(Acceptance { cases: self.cases, worked: self.worked, complaint, complaints });
    }
}

/// Acceptance speaks for all that a case has, and a refusal only against what stands alone in it.
fn suspects(profile: &Profile, is_accepted: bool) -> Vec<&Feature> {
    let those = |is: fn(&Feature) -> bool| Vec::from_iter(profile.features.iter().filter(|feature| is(feature)));
    let (options, verbs) = (those(|it| matches!(it, Feature::Option(_))), those(|it| matches!(it, Feature::Verb(_))));
    match (options.len(), verbs.len()) {
        _ if is_accepted => [options, verbs].concat(),
        (1, ..=1) => options,
        (0, 1) => verbs,
        _ => Vec::new(),
    }
}
