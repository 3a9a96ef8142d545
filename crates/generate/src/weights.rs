//! Learns which choices of a grammar the original accepts, and steers towards those that have not been covered.
//!
//! The built-in rules hold the shapes of many languages, and the docs add pieces that may be no code at all.
//! What is left once the refused choices have lost their weight is the program's own language.

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashMap;
use model::quick_hash;

use super::derivation::{Derivation, Derived, Part};
use super::weighted;

/// Of a longer rule, so many choices are drawn and weighed.
const CANDIDATES: usize = 12;
/// How much likelier a choice is until it has worked, and again until it has worked inside its parent.
const UNCOVERED: f64 = 3.0;
/// A refused choice keeps this weight, since errors are behaviour too.
const REFUSED: f64 = 0.004;
/// How much more of the blame a choice takes if the complaint quotes its text.
const QUOTED: f64 = 6.0;
/// A choice with less hope than this is no plain one. An untried choice has a half.
const PLAIN_HOPE: f64 = 0.2;
/// With caution a choice gains nothing past this hope, or the commonest would crowd out all others.
const TRUSTED: f64 = 0.7;
const UNTRIED: f64 = 0.5;
const CAUTION: i32 = 9;
const PLAIN_CHOICES: usize = 6;
/// Bounds the memory of a long run.
const MAX_RECORDS: usize = 500_000;

/// A place inside one choice of a rule.
#[derive(Clone, Copy, Default, Hash)]
pub struct Nesting(u64);

#[derive(Clone, Copy, Default)]
struct Record {
    worked: f64,
    /// Each refusal is shared out among the choices of its text.
    blame: f64,
}

#[derive(Clone, Default)]
pub struct Weights(HashMap<u64, Record>);

/// The records of one rule: anywhere, and in one place.
pub struct Scope<'a>(&'a Weights, [u64; 2]);

impl Nesting {
    pub fn of(rule: &str, choice: Option<usize>, position: usize) -> Self {
        Nesting(quick_hash((rule, choice, position)))
    }

    pub(super) fn at(tree: &Derivation, path: &[usize]) -> Self {
        path.split_last().map_or_else(Nesting::default, |(position, above)| {
            let parent = tree.at(above);
            // Each piece of a batch was grown as a whole text.
            parent.choice.map_or_else(Nesting::default, |_| Nesting::of(&parent.rule, parent.choice, *position))
        })
    }
}

impl Record {
    fn hope(self) -> f64 {
        (self.worked + 0.5) / (self.worked + self.blame + 1.0)
    }
}

fn scope_keys(slot: u64, dialect: &str, rule: &str, nesting: Nesting) -> [u64; 2] {
    let anywhere = quick_hash((slot, dialect, rule));
    [anywhere, quick_hash((anywhere, nesting))]
}

/// Each node with a choice, and the keys of that choice alone and inside its parent.
fn keyed(slot: u64, tree: &Derivation) -> Vec<(&Derivation, [u64; 2])> {
    let keys = |(path, node): &(Vec<usize>, &Derivation)| {
        let choice = node.choice?;
        Some(scope_keys(slot, &tree.rule, &node.rule, Nesting::at(tree, path)).map(|key| quick_hash((key, choice))))
    };
    tree.nodes().iter().filter_map(|found| Some((found.1, keys(found)?))).collect()
}

impl Derived {
    /// A key for each choice, and for each pair of nested choices. Words and digits are only filler.
    pub fn coverage(&self) -> impl Iterator<Item = u64> {
        let nodes = keyed(0, &self.tree).into_iter();
        nodes.filter(|(node, _)| !super::routes::is_filler(&node.rule)).flat_map(|(_, keys)| keys)
    }
}

impl Weights {
    pub fn scope(&self, slot: u64, dialect: &str, rule: &str, nesting: Nesting) -> Scope<'_> {
        Scope(self, scope_keys(slot, dialect, rule, nesting))
    }

    fn record(&self, key: u64) -> Record {
        self.0.get(&key).copied().unwrap_or_default()
    }

    /// `complaint` is nothing if the original accepted the text.
    pub fn learn(&mut self, derived: &Derived, complaint: Option<&[u8]>) {
        if self.0.len() > MAX_RECORDS {
            self.0.retain(|_, record| record.worked + record.blame > 2.0);
        }
        let nodes = keyed(derived.slot, &derived.tree);
        let Some(complaint) = complaint else {
            return nodes
                .iter()
                .flat_map(|(_, keys)| keys)
                .for_each(|key| self.0.entry(*key).or_default().worked += 1.0);
        };
        // A complaint that repeats the whole text points at no part of it.
        let points = !complaint.contains_str(derived.text.trim());
        let is_quoted = |part: &Part| match part {
            Part::Text(text) => points && text.trim().len() > 1 && complaint.contains_str(text.trim()),
            Part::Node(_) => false,
        };
        let suspicion = |(node, keys): &(&Derivation, [u64; 2])| {
            let doubt: f64 = keys.iter().map(|key| 1.0 - self.record(*key).hope()).product();
            // A word that is spelled out is seldom at fault.
            let share = if super::routes::is_filler(&node.rule) { 0.2 } else { 1.0 };
            share * doubt * if node.parts.iter().any(is_quoted) { QUOTED } else { 1.0 }
        };
        let suspicions: Vec<f64> = nodes.iter().map(suspicion).collect();
        // The likeliest culprit takes a whole refusal, so that a few tries settle it.
        let most = suspicions.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for ((_, keys), suspicion) in nodes.iter().zip(suspicions) {
            keys.iter().for_each(|key| self.0.entry(*key).or_default().blame += suspicion / most);
        }
    }
}

impl Scope<'_> {
    fn records(&self, choice: usize) -> [Record; 2] {
        self.1.map(|key| self.0.record(quick_hash((key, choice))))
    }

    /// With caution it keeps to what has worked.
    pub fn draw(&self, count: usize, is_cautious: bool, rng: &mut Rng) -> usize {
        let weight = |choice: usize| {
            let [anywhere, here] = self.records(choice);
            if is_cautious {
                return (anywhere.hope().min(TRUSTED) * here.hope().min(UNTRIED)).powi(CAUTION);
            }
            let is_open = |record: Record| if record.worked == 0.0 && record.blame < 2.0 { UNCOVERED } else { 1.0 };
            REFUSED + anywhere.hope().powi(2) * here.hope() * is_open(anywhere) * is_open(here)
        };
        let candidates: Vec<usize> = match count > CANDIDATES {
            true => (0..CANDIDATES).map(|_| rng.usize(..count)).collect(),
            false => (0..count).collect(),
        };
        weighted(candidates.into_iter().map(|choice| (choice, weight(choice))), rng).unwrap_or(0)
    }

    /// The first choice, unless it is refused and one of the next few is known to work.
    pub fn plainest(&self, count: usize) -> usize {
        let first = self.records(0)[0];
        let works = |choice: &usize| self.records(*choice)[0].hope() > 0.5;
        (0..count.min(PLAIN_CHOICES)).find(works).filter(|_| first.hope() < PLAIN_HOPE).unwrap_or(0)
    }
}
