//! Groups a suite's failures into causes. With no original there is no shrinking, so the
//! passing cases tell which parts of a failing one are to blame.

use model::{Cause, Feature, Features, Shape, Sign};

use super::sameness::may_group;
use crate::oracle::{Profile, Symptom};

/// Needs that are met by this share of failing cases, or more, count as a cause.
const CONVINCING: f64 = 0.8;
const MOST: f64 = 2.0 / 3.0;
const NEARLY_ALL: f64 = 0.9;
/// Past this many causes, the rest are told apart by their signs alone.
const MAX_CAUSES: usize = 300;
const MAX_NEEDS: usize = 3;
/// A need must part failing from passing cases by at least this much information, in nats.
const LEAST_GAIN: f64 = 0.3;
/// In choosing the simplest failure, a feature weighs as much as this many bytes.
const FEATURE_BYTES: usize = 30;

pub struct Failure<'a> {
    pub profile: &'a Profile,
    pub symptom: &'a Symptom,
    pub size: usize,
}

/// Each cause with the positions of its failures, the smallest case first.
pub fn blame(failures: &[Failure], passing: &[&Profile]) -> Vec<(Cause, Vec<usize>)> {
    let mut left: Vec<usize> = (0..failures.len()).collect();
    left.sort_by_key(|at| {
        (
            failures[*at].profile.has(&Feature::Terminal),
            failures[*at].profile.all().count() * FEATURE_BYTES + failures[*at].size,
        )
    });
    let mut causes = Vec::new();
    while let Some(&simplest) = left.first() {
        let Failure { profile, symptom, .. } = failures[simplest];
        let alike = |at: &usize| may_group(symptom, failures[*at].symptom);
        let failing: Vec<&Profile> = left.iter().filter(|at| alike(at)).map(|at| failures[*at].profile).collect();
        let mut cause = symptom.cause(profile);
        if symptom.needs.is_none() {
            cause.needs =
                if causes.len() < MAX_CAUSES { culprits(profile, &failing, passing) } else { Features::new() };
        }
        let (members, rest): (Vec<usize>, Vec<usize>) =
            left.iter().partition(|at| **at == simplest || (alike(at) && failures[**at].profile.meets(&cause.needs)));
        if members.iter().any(|at| failures[*at].symptom.sign != symptom.sign) && symptom.sign.is_vague() {
            cause.sign = Sign::Shape(Shape::Other);
        }
        causes.push((cause, members));
        left = rest;
    }
    causes
}

/// Adds the feature that best parts failing cases from passing ones, until few of those are left.
fn culprits(profile: &Profile, failing: &[&Profile], passing: &[&Profile]) -> Features {
    let (mut failing, mut passing) = (failing.to_vec(), passing.to_vec());
    let precision = |failing: usize, passing: usize| failing as f64 / (failing + passing) as f64;
    let mut needs = Features::new();
    loop {
        let now = precision(failing.len(), passing.len());
        let gain = |feature: &Feature| {
            let [wrong, right] =
                [&failing, &passing].map(|cases| cases.iter().filter(|case| case.has(feature)).count());
            // A second need that most of the failures lack would only cut one cause into pieces.
            // Any rich input has many traits, so those must be commoner still.
            let least = if matches!(feature, Feature::Trait(_)) { NEARLY_ALL } else { MOST };
            let is_common = needs.is_empty() || wrong as f64 >= failing.len() as f64 * least;
            if is_common { wrong as f64 * (precision(wrong, right) / now).ln() } else { 0.0 }
        };
        let best = profile.all().map(|feature| (gain(feature), feature)).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, feature)) =
            best.filter(|(gain, _)| *gain > LEAST_GAIN && now < CONVINCING && needs.len() < MAX_NEEDS)
        else {
            return needs;
        };
        failing.retain(|case| case.has(feature));
        passing.retain(|case| case.has(feature));
        needs.insert(feature.clone());
    }
}
