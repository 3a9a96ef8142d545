//! The panel: a few ordinary uses of each documented feature, chosen by what the original does and nothing else.

use foldhash::HashMap;
use generate::Purpose;
use model::{Case, Entry, Expectation, Feature, Form, Outcome, Trait, quick_hash};

use super::trial::{Trial, Tried};
use crate::oracle::{Behaviour, Comparison, Grading, Oracle};

/// About so many cases are shared among the features, within these bounds for each.
const CASES: usize = 400;
const CASES_A_FEATURE: (usize, usize) = (2, 24);
/// A feature is drawn at most this many times its number of cases.
const DRAWS_A_CASE: usize = 2;
const CASES_AN_ERROR: usize = 2;
const MAX_ERRORS: usize = 60;
const MAX_OPTIONS: usize = 3;
const MAX_CASE_BYTES: usize = 2000;
/// With less than this share of the stored panel replayed, there is no estimate.
const LEAST_REPLAYED: f64 = 0.9;

/// A case of the panel on which the rebuild has run.
struct Member {
    stratum: String,
    case: Case,
    expected: Expectation,
    actual: Outcome,
    is_stored: bool,
}

pub struct Panel {
    /// A comparison leaves a suite's panel as it is, so that `check` gives the same estimate.
    is_open: bool,
    quota: usize,
    filled: HashMap<String, usize>,
    drawn: HashMap<Feature, usize>,
    errors: usize,
    stored: usize,
    members: HashMap<u64, Member>,
}

impl Panel {
    pub fn new(suite: &[Entry], has_rebuild: bool, oracle: &Oracle) -> Self {
        let interface = &oracle.interface;
        let features = interface.option_count() + interface.commands.len() + interface.terms.len();
        let mut filled: HashMap<String, usize> = HashMap::default();
        suite
            .iter()
            .flat_map(|entry| entry.stands_for.clone())
            .for_each(|label| *filled.entry(label).or_default() += 1);
        let is_refused =
            |entry: &&Entry| entry.stands_for.is_some() && !entry.expected.outcome.last().exit.is_success();
        Panel {
            is_open: (filled.is_empty() || !has_rebuild) && !oracle.scope.narrowing.is_partial(),
            quota: (CASES / features).clamp(CASES_A_FEATURE.0, CASES_A_FEATURE.1),
            errors: suite.iter().filter(is_refused).count(),
            stored: filled.values().sum(),
            filled,
            drawn: HashMap::default(),
            members: HashMap::default(),
        }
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
    pub fn offer(&mut self, trial: &Trial, tried: &mut Tried, oracle: &Oracle) -> Option<String> {
        let (stratum, stored) = match &trial.draft.purpose {
            Purpose::Replay(entry) => (entry.stands_for.clone()?, Some(entry.expected.clone())),
            _ => (self.admit(trial, tried)?, None),
        };
        if let Some((first, actual)) = tried.rebuilt.as_mut().and_then(|it| Some((&it.comparison, it.actual.take()?))) {
            let seen = || match first {
                Comparison::Differs(mismatch) => oracle.for_any_moment(mismatch.expected.clone()),
                _ => Expectation::exactly(actual.clone()),
            };
            let (case, is_stored) = (trial.draft.case.clone(), stored.is_some());
            if is_stored || !matches!(first, Comparison::Inconclusive(_)) {
                let expected = stored.unwrap_or_else(seen);
                self.members
                    .insert(quick_hash(&case), Member { stratum: stratum.clone(), case, expected, actual, is_stored });
            }
        }
        Some(stratum)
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

    /// The suite now holds this expectation, which `check` will go by.
    pub fn note_stored(&mut self, entry: &Entry) {
        if let Some(member) = entry.stands_for.as_ref().and_then(|_| self.members.get_mut(&quick_hash(&entry.case))) {
            (member.expected, member.is_stored) = (entry.expected.clone(), true);
        }
    }

    /// With a suite, only what it holds counts.
    pub fn gradings(&self, oracle: &Oracle, stores: bool) -> Vec<Grading> {
        let grade = |Member { stratum, case, expected, actual, .. }: &Member| {
            let behaviour = Behaviour::of(case, &expected.outcome, &Default::default(), &oracle.interface);
            match oracle.compare(case, expected, actual) {
                Comparison::Inconclusive(_) => None,
                comparison => Some(Grading::new(stratum, &behaviour, comparison.mismatch().as_deref())),
            }
        };
        let is_whole = self.members.len() as f64 >= self.stored as f64 * LEAST_REPLAYED;
        self.members.values().filter(|member| is_whole && (member.is_stored || !stores)).filter_map(grade).collect()
    }
}

/// What a person would write as a first test of a feature.
fn is_ordinary(trial: &Trial) -> bool {
    let (case, profile) = (&trial.draft.case, &trial.profile);
    let is_odd = |feature: &Feature| match feature {
        Feature::Trait(Trait::Form(form)) => {
            !matches!(form, Form::SeveralInputs | Form::Folder | Form::OptionAfterOperand)
        }
        _ => false,
    };
    let options = profile.features.iter().filter(|feature| matches!(feature, Feature::Option(_))).count();
    let is_example = matches!(trial.draft.about, Some(Feature::Example(_)));
    case.is_on_pipes()
        && (is_example
            || (case.size() < MAX_CASE_BYTES && options <= MAX_OPTIONS && !profile.traits.iter().any(is_odd)))
}
