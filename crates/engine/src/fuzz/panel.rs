//! The panel: a few ordinary uses of each documented feature, chosen by what the original does and nothing else.
//! Findings are ranked by how many of these they spoil.

use foldhash::HashMap;
use generate::Purpose;
use model::{Entry, Feature, Trait};

use super::trial::{Trial, Tried};
use crate::oracle::Oracle;

/// About so many cases are shared among the features, within these bounds for each.
const CASES: usize = 400;
const CASES_A_FEATURE: (usize, usize) = (2, 24);
/// A feature is drawn at most this many times its number of cases.
const DRAWS_A_CASE: usize = 2;
const CASES_AN_ERROR: usize = 2;
const MAX_ERRORS: usize = 60;
const MAX_OPTIONS: usize = 3;
const MAX_CASE_BYTES: usize = 2000;

pub struct Panel {
    /// A comparison leaves a suite's panel as it is, so that `check` ranks by the same cases.
    is_open: bool,
    quota: usize,
    filled: HashMap<String, usize>,
    drawn: HashMap<Feature, usize>,
    errors: usize,
}

impl Panel {
    pub fn new(oracle: &Oracle) -> Self {
        let interface = &oracle.interface;
        let features = interface.option_count() + interface.commands.len() + interface.terms.len();
        let (errors, filled, drawn) = Default::default();
        let quota = (CASES / features).clamp(CASES_A_FEATURE.0, CASES_A_FEATURE.1);
        Panel { is_open: !oracle.scope.narrowing.is_partial(), quota, errors, filled, drawn }
    }

    pub fn note_stored(&mut self, entry: &Entry, has_rebuild: bool) {
        let Some(label) = &entry.stands_for else { return };
        *self.filled.entry(label.clone()).or_default() += 1;
        self.errors += usize::from(!entry.expected.outcome.last().exit.is_success());
        self.is_open &= !has_rebuild;
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn wants(&self, feature: &Feature) -> bool {
        self.drawn.get(feature).is_none_or(|drawn| *drawn < self.quota * DRAWS_A_CASE)
            && self.filled.get(&feature.to_string()).is_none_or(|filled| *filled < self.quota)
    }

    pub fn note_draw(&mut self, feature: &Feature) {
        *self.drawn.entry(feature.clone()).or_default() += 1;
    }

    /// The label of what the case stands for, if it is of the panel or joins it now.
    pub fn offer(&mut self, trial: &Trial, tried: &Tried) -> Option<String> {
        match &trial.draft.purpose {
            Purpose::Replay(entry) => entry.stands_for.clone(),
            _ => self.admit(trial, tried),
        }
    }

    fn admit(&mut self, trial: &Trial, tried: &Tried) -> Option<String> {
        let about = trial.draft.about.as_ref().filter(|_| self.is_open && is_ordinary(trial))?;
        let error = tried.behaviour.features.iter().find(|feature| matches!(feature, Feature::Error(..)));
        let (stratum, room) = match error {
            Some(error) => (error.to_string(), if self.errors < MAX_ERRORS { CASES_AN_ERROR } else { 0 }),
            None if tried.behaviour.does_work() => (about.to_string(), self.quota),
            None => (about.to_string(), usize::from(tried.behaviour.features.contains(about))),
        };
        let filled = self.filled.entry(stratum.clone()).or_default();
        (*filled < room && tried.outcome.breakdown().is_none()).then(|| {
            (*filled, self.errors) = (*filled + 1, self.errors + usize::from(error.is_some()));
            stratum
        })
    }
}

/// What a person would write as a first test of a feature.
fn is_ordinary(trial: &Trial) -> bool {
    let (case, profile) = (&trial.draft.case, &trial.profile);
    let is_odd = |feature: &Feature| matches!(feature, Feature::Trait(Trait::Form(form)) if !form.is_ordinary());
    let options = profile.features.iter().filter(|feature| matches!(feature, Feature::Option(_))).count();
    let is_example = matches!(trial.draft.about, Some(Feature::Example(_)));
    case.is_on_pipes()
        && (is_example
            || (case.size() < MAX_CASE_BYTES && options <= MAX_OPTIONS && !profile.traits.iter().any(is_odd)))
}
