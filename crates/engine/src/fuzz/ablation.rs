//! Decides which features of a case are taken out to see their effect. Each test costs a run.

use fastrand::Rng;
use foldhash::HashMap;
use generate::one_in;
use model::{Case, Feature, Features, quick_hash};

use crate::oracle::{Profile, Scoreboard};

/// Tests for each case tried. A search with no rebuild has nothing better to spend them on.
const CREDIT: f64 = 0.2;
const CREDIT_WHEN_RECORDING: f64 = 0.8;
/// The test of a term takes several runs, and the generator asks for those that are likely to succeed.
const FREE_TERM_TESTS: u32 = 3;
/// Every other feature gets this many. Without credit, its chance of another then falls with each.
const FREE_TESTS: u32 = 4;
/// A case with many options would otherwise cost as many runs.
const MAX_TESTS_A_CASE: usize = 3;
/// A feature that has shown its effect only where the rebuild differs needs more chances to agree.
const UNPROVEN_ONE_IN: u32 = 3;
/// Sweeps and configuration files start from a case in which a feature has its effect with no other beside it.
const LONE_TESTS: u32 = 6;
const MAX_LONE_BYTES: usize = 600;
const PAIR_TESTS: u32 = 2;
const PAIRED_FEATURES: usize = 3;
/// A recorded case this small may become a feature's example, which must show the effect.
const EXAMPLE_FEATURES: usize = 2;
const EXAMPLE_SIZE: usize = 70;
const STDIN_TESTS: u32 = 100;
const STDIN_TESTS_WITHOUT_CREDIT: u32 = 30;
/// Stands for the number of tests once an effect was seen.
const SHOWN: u32 = u32::MAX;

#[derive(Default)]
pub struct Ablation {
    has_rebuild: bool,
    /// How often the effect of a feature or of a pair was looked for.
    tests: HashMap<u64, u32>,
    lone_tests: HashMap<Feature, u32>,
    total: usize,
}

impl Ablation {
    pub fn new(has_rebuild: bool) -> Self {
        Ablation { has_rebuild, ..Ablation::default() }
    }

    fn tests_of(&self, one: &Feature, other: &Feature) -> u32 {
        self.tests.get(&quick_hash((one, other))).copied().unwrap_or(0)
    }

    /// It has shown an effect, or had its first chances to.
    pub fn has_settled(&self, feature: &Feature) -> bool {
        matches!(feature, Feature::Verb(_)) || self.tests_of(feature, feature) >= FREE_TESTS
    }

    /// Features and pairs are tested until they have shown an effect. `tried` is the number of cases so far.
    pub fn wanted(
        &self,
        case: &Case,
        profile: &Profile,
        tried: u64,
        scoreboard: &Scoreboard,
        rng: &mut Rng,
    ) -> Vec<Feature> {
        let features = removable(profile);
        let has_credit =
            (self.total as f64) < tried as f64 * if self.has_rebuild { CREDIT } else { CREDIT_WHEN_RECORDING };
        let is_example =
            !self.has_rebuild && features.len() <= EXAMPLE_FEATURES && case.size() < EXAMPLE_SIZE && has_credit;
        let is_lone = lone(case, profile).is_some_and(|one| self.lone_tests.get(one).unwrap_or(&0) < &LONE_TESTS);
        if features.len() > PAIRED_FEATURES && !has_credit {
            return Vec::new();
        }
        let mut wanted = Features::new();
        for feature in features.iter().copied().chain(&profile.terms) {
            let is_wanted = match self.tests_of(feature, feature) {
                ..FREE_TESTS if !profile.terms.contains(feature) => true,
                ..FREE_TERM_TESTS => true,
                SHOWN => self.has_rebuild && !scoreboard.has_agreed(feature) && one_in(UNPROVEN_ONE_IN, rng),
                tests if profile.terms.contains(feature) => has_credit && one_in(tests, rng),
                tests => has_credit || one_in(tests / 2, rng),
            };
            if profile.terms.contains(feature) {
                wanted.extend(is_wanted.then(|| feature.clone()));
                continue;
            }
            let is_paired = |other: &&&Feature| {
                has_credit
                    && features.len() <= PAIRED_FEATURES
                    && **other < feature
                    && self.tests_of(other, feature) < PAIR_TESTS
            };
            wanted.extend((is_wanted || is_example || is_lone).then(|| feature.without_value()));
            wanted.extend(
                features.iter().filter(is_paired).flat_map(|other| [feature, other].map(|one| one.without_value())),
            );
        }
        if case.is_long_session() {
            wanted.retain(|feature| self.tests_of(feature, feature) < FREE_TESTS * 2);
            return Vec::from_iter(rng.choice(wanted));
        }
        let mut wanted = Features::from_iter(rng.choose_multiple(wanted, MAX_TESTS_A_CASE));
        let stdin_tests = if has_credit { STDIN_TESTS } else { STDIN_TESTS_WITHOUT_CREDIT };
        if !case.last_step().stdin.is_empty() && self.tests_of(&Feature::Stdin, &Feature::Stdin) < stdin_tests {
            wanted.insert(Feature::Stdin);
        }
        wanted.into_iter().collect()
    }

    pub fn note_tests(&mut self, case: &Case, profile: &Profile, tested: &[Feature], effects: &Features) {
        self.total += tested.len();
        if let Some(lone) = lone(case, profile).filter(|lone| tested.contains(lone)) {
            let tests = self.lone_tests.entry(lone.clone()).or_default();
            *tests = if effects.contains(lone) { SHOWN } else { tests.saturating_add(1) };
        }
        let with_values = profile.features.iter().filter(|feature| tested.contains(&feature.without_value()));
        for key in combinations(&tested.iter().chain(with_values).cloned().collect()) {
            let tests = self.tests.entry(key).or_default();
            *tests = tests.saturating_add(1);
        }
    }

    pub fn note_effects(&mut self, effects: &Features) {
        self.tests.extend(combinations(effects).map(|key| (key, SHOWN)));
    }
}

fn removable(profile: &Profile) -> Vec<&Feature> {
    profile.features.iter().filter(|feature| !matches!(feature, Feature::Verb(_))).collect()
}

fn lone<'a>(case: &Case, profile: &'a Profile) -> Option<&'a Feature> {
    let [lone] = removable(profile)[..] else { return None };
    (case.size() < MAX_LONE_BYTES).then_some(lone)
}

/// The keys of each feature and of each pair.
fn combinations(features: &Features) -> impl Iterator<Item = u64> {
    features.iter().flat_map(|one| features.range(one..).map(move |other| quick_hash((one, other))))
}
