//! Finds the edits that recur among a suite's failures, such as another prefix on every error.

use std::collections::{BTreeMap, BTreeSet};

use model::{Case, Edits, Zone, quick_hash};

use crate::oracle::{FEW_EDITS, Mismatch};

const MAX_HABITS: usize = 60;
/// Cases with so many different inputs must show nothing but these edits.
const LEAST_INPUTS: usize = 3;

pub struct Habit {
    pub edits: Edits,
    /// The failures that show nothing else, but for earlier habits.
    pub members: Vec<usize>,
}

/// The commonest first.
pub fn habits(failures: &[(&Case, &Mismatch)]) -> Vec<Habit> {
    let edits_of = |(case, mismatch): &(&Case, &Mismatch)| {
        let ([wanted, got], mut edits) = (mismatch.exits(), mismatch.edits().unwrap_or_default());
        edits.retain(|edit| edit.zone.is_none_or(|zone| zone == Zone::Cursor));
        if wanted == got && edits.iter().all(|edit| edit.is_fixed(case)) { edits } else { Edits::new() }
    };
    let mut left: Vec<Edits> = failures.iter().map(edits_of).collect();
    let input_of = |(case, _): &(&Case, _)| match Vec::from_iter(case.data()) {
        data if data.is_empty() => quick_hash(case),
        data => quick_hash(&data),
    };
    let inputs: Vec<u64> = failures.iter().map(input_of).collect();
    let mut found = Vec::new();
    while found.len() < MAX_HABITS {
        let mut alike: BTreeMap<&Edits, Vec<usize>> = BTreeMap::new();
        let few = left.iter().enumerate().filter(|(_, edits)| (1..=FEW_EDITS).contains(&edits.len()));
        few.for_each(|(at, edits)| alike.entry(edits).or_default().push(at));
        alike.retain(|_, members| BTreeSet::from_iter(members.iter().map(|at| inputs[*at])).len() >= LEAST_INPUTS);
        // A set that holds another is two habits.
        let is_simple = |edits: &Edits| !alike.keys().any(|other| other.len() < edits.len() && other.is_subset(edits));
        let best = alike.iter().filter(|(edits, _)| is_simple(edits)).max_by_key(|(_, members)| members.len());
        let Some((edits, members)) = best.map(|(edits, members)| ((*edits).clone(), members.clone())) else { break };
        left.iter_mut().for_each(|own| own.retain(|edit| !edits.contains(edit)));
        found.push(Habit { edits, members });
    }
    found
}
