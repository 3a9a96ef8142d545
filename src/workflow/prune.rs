//! `prune`: the fewest cases that keep every signal.

use std::path::Path;

use anyhow::Result;
use engine::oracle::Behaviour;
use engine::store::Suite;
use foldhash::HashSet;
use model::{Entry, Reason, quick_hash};

/// Returns how many cases are kept and removed, and notes.
pub fn prune(path: &Path) -> Result<(usize, usize, Vec<String>)> {
    let (mut kept, mut removed, mut notes) = (0, 0, Vec::new());
    for (_, suite) in Suite::all_under(path)? {
        let suite = suite.tidied();
        let interface = super::steering::interface_of(&suite)?;
        let of_findings: HashSet<u64> =
            suite.history()?.findings().iter().map(|finding| quick_hash(&finding.case)).collect();
        let counts = suite.prune(|entries| {
            let signals = |entry: &Entry| {
                let behaviour = Behaviour::of(&entry.case, &entry.expected.outcome, &entry.effects, &interface);
                behaviour
                    .signals
                    .iter()
                    .map(|signal| signal.1)
                    .chain(behaviour.features.iter().map(quick_hash))
                    .collect::<Vec<u64>>()
            };
            let is_protected = |entry: &Entry| {
                entry.source != Reason::Search
                    || entry.stands_for.is_some()
                    || of_findings.contains(&quick_hash(&entry.case))
            };
            cover(entries, signals, is_protected)
        })?;
        (kept, removed) = (kept + counts.0, removed + counts.1);
        notes.extend(suite.folder.take_notes());
    }
    Ok((kept, removed, notes))
}

/// Drops the largest cases first, as long as every signal keeps a witness.
fn cover(entries: &[&Entry], signals: impl Fn(&Entry) -> Vec<u64>, is_protected: impl Fn(&Entry) -> bool) -> Vec<bool> {
    let mut order: Vec<usize> = (0..entries.len()).collect();
    order.sort_by_cached_key(|at| std::cmp::Reverse(entries[*at].case.size()));
    let signals: Vec<HashSet<u64>> = entries.iter().map(|entry| signals(entry).into_iter().collect()).collect();
    let mut witnesses = foldhash::HashMap::<u64, usize>::default();
    signals.iter().flatten().for_each(|signal| *witnesses.entry(*signal).or_default() += 1);
    let mut keeps = vec![true; entries.len()];
    for at in order {
        if !is_protected(entries[at]) && signals[at].iter().all(|signal| witnesses[signal] > 1) {
            keeps[at] = false;
            signals[at].iter().for_each(|signal| *witnesses.entry(*signal).or_default() -= 1);
        }
    }
    keeps
}
