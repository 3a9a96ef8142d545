//! One report over several pairs.

use model::text::{abridged, count};
use model::{Coverage, Report, Verdict};

use super::compare::UNEXAMINED;

/// The pairs that one note names. The report's table has them all.
const MAX_NAMED: usize = 8;

pub fn combine(command: &str, mut pairs: Vec<Report>) -> Report {
    let mut whole = Report {
        schema: Report::SCHEMA,
        command: command.into(),
        name: count(pairs.len(), "pair"),
        ..Report::default()
    };
    for pair in &mut pairs {
        whole.findings.append(&mut pair.findings);
        whole.known.append(&mut pair.known);
        whole.ignored.append(&mut pair.ignored);
        whole.fixed.append(&mut pair.fixed);
        whole.keys += pair.keys;
        (whole.cases, whole.executions) = (whole.cases + pair.cases, whole.executions + pair.executions);
        whole.counts.add(&pair.counts);
        if !pair.sandbox.is_empty() {
            whole.sandbox.clone_from(&pair.sandbox);
        }
    }
    whole.notes = gather(&pairs, |pair| &pair.notes);
    whole.trouble = gather(&pairs, |pair| &pair.trouble);
    let scores: Vec<f64> = pairs.iter().filter_map(|pair| pair.coverage.equivalence).collect();
    let equivalence = (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64);
    whole.coverage = Coverage {
        equivalence,
        behaviours: pairs.iter().map(|pair| pair.coverage.behaviours).sum(),
        ..Coverage::default()
    };
    whole.pairs = pairs;
    whole.conclude();
    whole
}

/// Each sentence once, with the pairs that have it. Only the first few are printed, so pairs in trouble lead.
fn gather(pairs: &[Report], sentences: fn(&Report) -> &Vec<String>) -> Vec<String> {
    let mut all: Vec<_> = pairs
        .iter()
        .flat_map(|pair| sentences(pair).iter().enumerate().map(move |(at, note)| (pair, at, note)))
        .collect();
    all.sort_by_key(|(pair, at, _)| (pair.verdict != Verdict::Trouble, *at));
    let mut shared: Vec<(&String, Vec<&String>)> = Vec::new();
    for (pair, _, note) in all.into_iter().filter(|(_, _, note)| !note.starts_with(UNEXAMINED)) {
        match shared.iter_mut().find(|(known, _)| *known == note) {
            Some((_, names)) => names.push(&pair.name),
            None => shared.push((note, vec![&pair.name])),
        }
    }
    shared.into_iter().map(|(note, names)| format!("{}: {note}", abridged(&names, MAX_NAMED))).collect()
}
