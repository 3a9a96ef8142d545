//! Keeps the score: which features and behaviours agree, differ or were not reached.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Behaviour;
use super::profile::request_label;
use crate::model::{
    Case, Coverage, Depth, Feature, FeatureKind, FeatureStatus, Finding, Interface, Sample, Tally, quick_hash,
};

/// From best to worst: a behaviour stands as its worst case does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Judgement {
    Unjudged,
    Passed,
    /// A step before the last differs.
    Blocked,
    Failed,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    agreed: u64,
    differed: u64,
}

#[derive(Default)]
pub struct Ledger {
    features: BTreeMap<(FeatureKind, String), Seen>,
    behaviours: HashMap<u64, (usize, Judgement)>,
    /// The cases of several steps, and the parents among them.
    workflows: HashMap<u64, Judgement>,
    parents: HashSet<u64>,
}

impl Judgement {
    /// `step` is the first that differs.
    pub fn differing_at(step: usize, depth: usize) -> Self {
        if step + 1 < depth { Judgement::Blocked } else { Judgement::Failed }
    }

    pub fn count_in(self, tally: &mut Tally) {
        match self {
            Judgement::Unjudged => {}
            Judgement::Passed => tally.passed += 1,
            Judgement::Blocked => tally.blocked += 1,
            Judgement::Failed => tally.failed += 1,
        }
    }
}

impl Ledger {
    pub fn behaviours(&self) -> usize {
        self.behaviours.len()
    }

    fn seen(&self, feature: &str) -> Seen {
        let kinds = [FeatureKind::Option, FeatureKind::Value, FeatureKind::Variable, FeatureKind::Terminal];
        kinds.into_iter().find_map(|kind| self.features.get(&(kind, feature.to_owned())).copied()).unwrap_or_default()
    }

    pub fn has_agreed(&self, feature: &str) -> bool {
        self.seen(feature).agreed > 0
    }

    /// Of the cases in which it has an effect on the original.
    pub fn mostly_differs(&self, feature: &str) -> bool {
        let Seen { agreed, differed } = self.seen(feature);
        agreed * 2 <= differed
    }

    /// Only a `distinct` case adds a behaviour; others can still show that one of them differs.
    pub fn note(&mut self, case: &Case, behaviour: &Behaviour, judgement: Judgement, distinct: bool) {
        if let Some((_, standing)) = self.behaviours.get_mut(&behaviour.key) {
            *standing = judgement.max(*standing);
        } else if distinct {
            self.behaviours.insert(behaviour.key, (behaviour.depth, judgement));
        }
        if distinct && let Some(parent) = case.parent() {
            self.workflows.insert(quick_hash(case), judgement);
            self.parents.insert(quick_hash(&parent));
        }
        for feature in &behaviour.features {
            let seen = if distinct {
                Some(self.features.entry(feature.clone()).or_default())
            } else {
                self.features.get_mut(feature)
            };
            if let Some(seen) = seen {
                seen.agreed += u64::from(judgement == Judgement::Passed);
                seen.differed += u64::from(judgement == Judgement::Failed);
            }
        }
    }

    pub fn coverage(&self, interface: &Interface, findings: &[Finding]) -> Coverage {
        let mut statuses: BTreeMap<_, _> =
            documented(interface).map(|feature| (feature, FeatureStatus::NotReached)).collect();
        for (feature, seen) in &self.features {
            let status = match seen {
                Seen { agreed: 1.., .. } => FeatureStatus::Agrees,
                Seen { differed: 1.., .. } => FeatureStatus::Differs,
                _ => FeatureStatus::Reached,
            };
            statuses.insert(feature.clone(), status);
        }
        let blamed: HashSet<&String> = findings.iter().flat_map(|finding| &finding.cause.needs).collect();
        let feature = |((kind, name), status): ((FeatureKind, String), _)| Feature {
            status: if blamed.contains(&name) { FeatureStatus::Differs } else { status },
            kind,
            name,
        };
        let mut whole = Tally::default();
        let mut by_depth: BTreeMap<usize, Tally> = BTreeMap::new();
        for (depth, judgement) in self.behaviours.values() {
            judgement.count_in(&mut whole);
            judgement.count_in(by_depth.entry(*depth).or_default());
        }
        let mut workflows = Tally::default();
        self.workflows
            .iter()
            .filter(|(case, _)| !self.parents.contains(case))
            .for_each(|(_, judgement)| judgement.count_in(&mut workflows));
        let has_workflows = workflows.total() > 0;
        Coverage {
            equivalence: (whole.total() > 0).then(|| whole.passed as f64 / whole.total() as f64),
            behaviours: if whole.total() > 0 { whole.total() } else { self.behaviours.len() as u64 },
            features: statuses.into_iter().map(feature).collect(),
            depths: by_depth
                .into_iter()
                .filter(|(_, tally)| has_workflows && tally.total() > 0)
                .map(|(depth, tally)| Depth { depth, tally })
                .collect(),
            workflows: has_workflows.then_some(workflows),
            sample: None,
            blocks: None,
        }
    }
}

fn documented(interface: &Interface) -> impl Iterator<Item = (FeatureKind, String)> {
    let mut features: Vec<_> =
        interface.variables.iter().map(|name| (FeatureKind::Variable, format!("${name}"))).collect();
    let route = |(method, path): &(String, String)| (FeatureKind::Route, request_label(method, path));
    features.extend(interface.vocabulary.routes.iter().map(route));
    for command in &interface.commands {
        if !command.path.is_empty() {
            features.push((FeatureKind::Subcommand, command.path.join(" ")));
        }
        for option in command.options.iter().filter(|option| !option.hidden) {
            let name = command.feature(option);
            features.extend(option.value.listed.iter().map(|value| (FeatureKind::Value, format!("{name}={value}"))));
            features.push((FeatureKind::Option, name));
        }
    }
    features.into_iter()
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
    for _ in 0..40 {
        let middle = f64::midpoint(low, high);
        if at_most(middle) > 0.05 { low = middle } else { high = middle }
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
