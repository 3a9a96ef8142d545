//! Groups a suite's failures into causes. With no original there is no shrinking, so the
//! passing cases tell which parts of a failing one are to blame.

use std::collections::BTreeSet;

use super::shape::{OTHER, is_vague};
use super::{Profile, Symptom};
use crate::model::Cause;

/// Needs that are met by this share of failing cases, or more, count as a cause.
const CONVINCING: f64 = 0.8;
const MAX_CAUSES: usize = 300;

pub struct Failure<'a> {
    pub profile: &'a Profile,
    pub symptom: &'a Symptom,
    pub size: usize,
}

/// Each cause with the positions of its failures, the smallest case first.
pub fn blame(failures: &[Failure], passing: &[&Profile]) -> Vec<(Cause, Vec<usize>)> {
    let mut left: Vec<usize> = (0..failures.len()).collect();
    left.sort_by_key(|at| {
        (failures[*at].profile.has(super::TERMINAL), failures[*at].profile.all().count() * 30 + failures[*at].size)
    });
    let mut causes = Vec::new();
    while let Some(&simplest) = left.first() {
        let Failure { profile, symptom, .. } = failures[simplest];
        let alike = |at: &usize| {
            let other = failures[*at].symptom;
            let signs_fit = other.sign == symptom.sign
                || (symptom.needs.is_none() && other.needs.is_none() && is_vague(&other.sign));
            other.kind == symptom.kind && signs_fit
        };
        let failing: Vec<&Profile> = left.iter().filter(|at| alike(at)).map(|at| failures[*at].profile).collect();
        let mut cause = symptom.cause(profile);
        if symptom.needs.is_none() {
            cause.needs =
                if causes.len() < MAX_CAUSES { culprits(profile, &failing, passing) } else { BTreeSet::new() };
        }
        let (members, rest): (Vec<usize>, Vec<usize>) =
            left.iter().partition(|at| **at == simplest || (alike(at) && failures[**at].profile.meets(&cause.needs)));
        if members.iter().any(|at| failures[*at].symptom.sign != symptom.sign) && is_vague(&symptom.sign) {
            cause.sign = OTHER.into();
        }
        causes.push((cause, members));
        left = rest;
    }
    causes
}

/// Adds the element that best parts failing cases from passing ones, until few of those are left.
fn culprits(profile: &Profile, failing: &[&Profile], passing: &[&Profile]) -> BTreeSet<String> {
    let (mut failing, mut passing) = (failing.to_vec(), passing.to_vec());
    let precision = |failing: usize, passing: usize| failing as f64 / (failing + passing) as f64;
    let mut needs = BTreeSet::new();
    loop {
        let now = precision(failing.len(), passing.len());
        let gain = |element: &String| {
            let [wrong, right] =
                [&failing, &passing].map(|cases| cases.iter().filter(|case| case.has(element)).count());
            // A second need that most of the failures lack would only cut one cause into pieces.
            let is_common = needs.is_empty() || wrong * 3 >= failing.len() * 2;
            if is_common { wrong as f64 * (precision(wrong, right) / now).ln() } else { 0.0 }
        };
        let best = profile.all().map(|element| (gain(element), element)).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, element)) = best.filter(|(gain, _)| *gain > 0.3 && now < CONVINCING && needs.len() < 3) else {
            return needs;
        };
        failing.retain(|case| case.has(element));
        passing.retain(|case| case.has(element));
        needs.insert(element.clone());
    }
}
