//! Counts how often the original did its job, and what it said when it would not.

use foldhash::HashMap;

use super::Behaviour;
use crate::model::text::{clip, visible};
use crate::model::words::headline;
use crate::model::{Acceptance, Feature, Outcome};

const MAX_COMPLAINTS: usize = 2000;
const MAX_QUOTED: usize = 120;

#[derive(Default)]
pub struct AcceptanceCounter {
    cases: u64,
    worked: u64,
    /// For each error class, how often it came, and its shortest message.
    complaints: HashMap<Feature, (u64, Vec<u8>)>,
}

impl AcceptanceCounter {
    pub fn note(&mut self, behaviour: &Behaviour, outcome: &Outcome) {
        let result = outcome.last();
        // Some programs complain and still exit 0.
        let only_complains = result.stdout.is_empty() && result.files.is_empty() && !result.stderr.is_empty();
        self.cases += 1;
        self.worked += u64::from(behaviour.does_work() && !only_complains);
        for error in behaviour.features.iter().filter(|feature| matches!(feature, Feature::Error(..))) {
            let message = if result.stderr.is_empty() { &result.stdout } else { &result.stderr };
            if let Some((count, shortest)) = self.complaints.get_mut(error) {
                *count += 1;
                if message.len() < shortest.len() {
                    shortest.clone_from(message);
                }
            } else if self.complaints.len() < MAX_COMPLAINTS {
                self.complaints.insert(error.clone(), (1, headline(message)));
            }
        }
    }

    pub fn finish(self) -> Acceptance {
        let (complaints, message) = self.complaints.into_values().max().unwrap_or_default();
        let complaint = clip(&visible(&headline(&message)), MAX_QUOTED);
        Acceptance { cases: self.cases, worked: self.worked, complaint, complaints }
    }
}
