//! Keeps the score: which features and behaviours agree, differ or were not reached.

use std::collections::{BTreeMap, HashMap, HashSet};

use model::{
    Case, ConfigKey, Coverage, Depth, ExampleSource, Feature, FeatureKind, FeatureScore, FeatureStatus, Finding,
    Interface, Judgement, ProgramKind, Sample, Tally, Term, Unconfirmed, quick_hash,
};

use super::Behaviour;
use super::profile::route;

/// The bound on the sample is wrong once in twenty times.
const SIGNIFICANCE: f64 = 0.05;
/// Enough to find the bound to twelve digits.
const BISECTIONS: usize = 40;

#[derive(Clone, Copy, Default)]
struct Seen {
    agreed: u64,
    differed: u64,
}

#[derive(Default)]
pub struct Scoreboard {
    program: ProgramKind,
    features: BTreeMap<Feature, Seen>,
    /// Each with its depth, and its worst case.
    behaviours: HashMap<u64, (usize, Judgement)>,
    /// The cases of several steps, and the parents among them.
    workflows: HashMap<u64, Judgement>,
    parents: HashSet<u64>,
}

fn gravity(judgement: &Judgement) -> u8 {
    match judgement {
        Judgement::Unjudged(_) => 0,
        Judgement::Agreed | Judgement::Ignored => 1,
        Judgement::Blocked => 2,
        Judgement::Differed => 3,
    }
}

impl Scoreboard {
    pub fn behaviours(&self) -> usize {
        self.behaviours.len()
    }

    fn seen(&self, feature: &Feature) -> Seen {
        self.features.get(feature).copied().unwrap_or_default()
    }

    pub fn has_agreed(&self, feature: &Feature) -> bool {
        self.seen(feature).agreed > 0
    }

    /// In two thirds of the cases in which it has an effect on the original.
    pub fn mostly_differs(&self, feature: &Feature) -> bool {
        let Seen { agreed, differed } = self.seen(feature);
        agreed * 2 <= differed
    }

    /// Only a `distinct` case adds a behaviour; others can still show that one of them differs.
    pub fn note(&mut self, case: &Case, behaviour: &Behaviour, judgement: Judgement, distinct: bool) {
        self.program = case.kind();
        if let Some((_, standing)) = self.behaviours.get_mut(&behaviour.key) {
            *standing = std::cmp::max_by_key(*standing, judgement, gravity);
        } else if distinct {
            self.behaviours.insert(behaviour.key, (behaviour.depth, judgement));
        }
        if distinct && let Some(parent) = case.parent() {
            self.workflows.insert(quick_hash(case), judgement);
            self.parents.insert(quick_hash(&parent));
        }
        for feature in &behaviour.features {
            if distinct && !self.features.contains_key(feature) {
                self.features.insert(feature.clone(), Seen::default());
            }
            if let Some(seen) = self.features.get_mut(feature) {
                seen.agreed += u64::from(judgement.passes());
                seen.differed += u64::from(judgement == Judgement::Differed);
            }
        }
    }

    pub fn coverage(&self, interface: &Interface, findings: &[Finding]) -> Coverage {
        let mut whole = Tally::default();
        let mut by_depth: BTreeMap<usize, Tally> = BTreeMap::new();
        for (depth, judgement) in self.behaviours.values() {
            whole.count(*judgement);
            by_depth.entry(*depth).or_default().count(*judgement);
        }
        let mut workflows = Tally::default();
        let longest = self.workflows.iter().filter(|(case, _)| !self.parents.contains(case));
        longest.for_each(|(_, judgement)| workflows.count(*judgement));
        let has_workflows = workflows.total() > 0;
        Coverage {
            equivalence: (whole.total() > 0).then(|| whole.passed as f64 / whole.total() as f64),
            behaviours: if whole.total() > 0 { whole.total() } else { self.behaviours.len() as u64 },
            features: self.feature_scores(interface, findings),
            depths: by_depth
                .into_iter()
                .filter(|(_, tally)| has_workflows && tally.total() > 0)
                .map(|(depth, tally)| Depth { depth, tally })
                .collect(),
            workflows: has_workflows.then_some(workflows),
            ..Coverage::default()
        }
    }

    fn feature_scores(&self, interface: &Interface, findings: &[Finding]) -> Vec<FeatureScore> {
        let blamed: HashSet<&Feature> = findings.iter().flat_map(|finding| &finding.cause.needs).collect();
        let status = |feature: &Feature| match self.features.get(feature) {
            _ if blamed.contains(feature) => FeatureStatus::Differs,
            Some(Seen { agreed: 1.., .. }) => FeatureStatus::Agrees,
            Some(Seen { differed: 1.., .. }) => FeatureStatus::Differs,
            Some(_) => FeatureStatus::Reached,
            None => FeatureStatus::NotReached,
        };
        let documented = documented(interface);
        let kind = |feature: &Feature| match feature {
            Feature::Keyword(word) => interface.kind_of(word),
            other => other.kind(self.program),
        };
        let row = |feature: &Feature| Some(((kind(feature)?, feature.to_string()), status(feature)));
        let rows: BTreeMap<(FeatureKind, String), _> =
            documented.iter().chain(self.features.keys()).filter_map(row).collect();
        rows.into_iter().map(|((kind, name), status)| FeatureScore { kind, name, status }).collect()
    }
}

pub(super) fn documented(interface: &Interface) -> Vec<Feature> {
    let mut features: Vec<_> = interface.variables.iter().cloned().map(Feature::Variable).collect();
    features.extend(interface.vocabulary.routes.iter().map(|(method, path)| route(method, path)));
    features.extend(interface.config_keys.iter().map(ConfigKey::feature));
    features.extend(interface.terms.iter().map(Term::feature));
    features.extend(interface.unconfirmed.iter().map(Unconfirmed::feature));
    features.extend(interface.example_sources.iter().map(ExampleSource::feature));
    for command in &interface.commands {
        features.extend(command.verb());
        for option in command.options.iter().filter(|option| !option.hidden) {
            features.extend(option.value.listed.iter().map(|value| command.value_feature(option, value)));
            features.push(command.feature(option));
        }
    }
    features
}

/// The one-sided Clopper–Pearson bound: the rate at which so few differing cases have a 5% chance.
pub fn sample_bound(cases: u64, differing: u64) -> Option<Sample> {
    let at_most = |rate: f64| {
        let mut log_term = cases as f64 * (1.0 - rate).ln();
        let mut sum = log_term.exp();
        for count in 1..=differing {
            log_term += ((cases - count + 1) as f64 / count as f64 * rate / (1.0 - rate)).ln();
            sum += log_term.exp();
        }
        sum
    };
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..BISECTIONS {
        let middle = f64::midpoint(low, high);
        if at_most(middle) > SIGNIFICANCE { low = middle } else { high = middle }
    }
    (cases > 0).then_some(Sample { cases, differing, bound: high })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_matches_the_closed_forms() {
        let bound = |cases, differing| sample_bound(cases, differing).unwrap().bound;
        assert!((bound(300, 0) - (1.0 - 0.05f64.powf(1.0 / 300.0))).abs() < 1e-9);
        assert!((bound(10, 9) - 0.95f64.powf(0.1)).abs() < 1e-9);
        assert_eq!(bound(5, 5), 1.0);
    }
}
