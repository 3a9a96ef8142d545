//! The ways from a rule to each choice below it, so that every one can be tried in a plain setting.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::grammar::{Grammar, Turn, references};

/// A rule is entered from this many places, since an escape means one thing in a pattern and another in its replacement.
const MAX_ENTRIES: usize = 2;
/// A rule with more choices than this is entered once.
const SHORT_RULE: usize = 30;
const MAX_ROUTES: usize = 2500;
/// Of a longer rule, the choices are taken at even steps.
const MAX_CHOICES: usize = 300;
/// Their choices differ in nothing that a program cares about.
const FILLER: [&str; 14] = [
    "word",
    "letter",
    "digit",
    "bit",
    "octal-digit",
    "hex-digit",
    "small",
    "round",
    "phrase",
    "sentence",
    "punctuation",
    "month",
    "documented-keyword",
    "definitions",
];

pub fn is_filler(rule: &str) -> bool {
    FILLER.contains(&rule) || rule.starts_with("data-")
}

impl Grammar {
    /// The nearest first. Each route ends with a choice of its own.
    pub fn routes(&self, root: &str) -> Vec<Vec<Turn>> {
        let mut routes = Vec::new();
        let mut entries: HashMap<&str, usize> = HashMap::default();
        let mut open = VecDeque::from([(self.choices(root), Vec::new())]);
        while let Some((choices, way)) = open.pop_front().filter(|_| routes.len() < MAX_ROUTES) {
            let (mut templates, mut entered) = (HashSet::default(), HashSet::default());
            let taken = choices.iter().enumerate().step_by(choices.len().div_ceil(MAX_CHOICES).max(1));
            for (choice, template) in taken.filter(|(_, template)| templates.insert(*template)) {
                let mut is_only_a_way = false;
                for (position, (_, name)) in references(template).enumerate() {
                    let Some((rule, inner)) = name.and_then(|name| self.resolve(name, root)) else { continue };
                    let count = entries.entry(rule).or_default();
                    let has_room = *count < if inner.len() > SHORT_RULE { 1 } else { MAX_ENTRIES };
                    if has_room && **rule != *root && !is_filler(rule) && entered.insert(rule) {
                        *count += 1;
                        open.push_back((inner, [&way[..], &[(choice, position)]].concat()));
                        is_only_a_way = name.is_some_and(|name| name.len() + 2 == template.len());
                    }
                }
                routes.extend((!is_only_a_way).then(|| [&way[..], &[(choice, 0)]].concat()));
            }
        }
        routes
    }
}
