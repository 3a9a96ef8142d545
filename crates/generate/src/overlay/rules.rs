//! Takes the user's rules into the grammar, under names that hide no built-in rule.

use std::collections::{BTreeMap, BTreeSet};

use model::text::{advice, pattern};
use model::{Mistake, Words};

use super::super::grammar::{MAX_OWN_LEVELS, OWN, built_in_rules, references};
use super::super::{Context, Grammar};

/// A `<` that begins no reference.
pub const LESS_THAN: &str = "lt";

pub struct Rules {
    names: BTreeSet<String>,
    /// A name that the user also writes as `</name>` is markup.
    tags: BTreeSet<String>,
    pub all: BTreeMap<String, Vec<String>>,
}

impl Rules {
    pub fn new(grammar: &BTreeMap<String, Words>) -> Result<Self, Mistake> {
        let tags = grammar.values().flat_map(|choices| &choices.0).flat_map(|choice| closing_tags(choice));
        let mut rules = Rules { names: grammar.keys().cloned().collect(), tags: tags.collect(), all: BTreeMap::new() };
        for (name, Words(choices)) in grammar {
            let mistake = |message| Mistake::at(&[name], message);
            if !pattern!(r"^[A-Za-z0-9_.-]+$").is_match(name) {
                return Err(mistake(
                    "a rule's name has only letters, digits, `-`, `_` and `.`, and no brackets".into(),
                ));
            }
            let choices = rules.templates(choices).map_err(mistake)?;
            rules.all.insert(format!("{OWN}{name}"), choices);
        }
        rules.put_ends_first().map(|()| rules)
    }

    /// The user's rule of this name, or else a built-in one.
    pub fn find(&self, name: &str) -> Option<String> {
        let is_built_in = || {
            let text = Grammar::default().expand(name, Context::default(), &mut fastrand::Rng::with_seed(0));
            text != format!("<{name}>").as_bytes() || name == "dictionary"
        };
        if self.names.contains(name) { Some(format!("{OWN}{name}")) } else { is_built_in().then(|| name.to_owned()) }
    }

    /// `others` are further names that would have done.
    pub fn unknown(&self, noun: &str, name: &str, others: &[&str]) -> String {
        let own = self.names.iter().map(String::as_str).chain(others.iter().copied());
        let known: Vec<&str> = own.chain(built_in_rules()).collect();
        format!("unknown {noun} `{name}`; {}", advice(name, noun, &known))
    }

    /// Adds a rule that has no name in the file.
    pub fn add(&mut self, choices: Vec<String>) -> String {
        let name = format!("{OWN}.{}", self.all.len());
        self.all.insert(name.clone(), choices);
        name
    }

    /// The choices, with each reference under the name that its rule has here.
    pub fn templates(&self, choices: &[String]) -> Result<Vec<String>, String> {
        let template = |choice: &String| {
            let piece = |(text, name): (&str, Option<&str>)| match name.map(|name| (name, self.find(name))) {
                None => Ok(text.to_owned()),
                Some((name, rule)) if name.is_empty() || self.is_markup(name, choice, rule.is_some()) => {
                    Ok(format!("{text}<{LESS_THAN}>{name}>"))
                }
                Some((_, Some(rule))) => Ok(format!("{text}<{rule}>")),
                Some((name, None)) => Err(format!(
                    "{} For the text itself, write <{LESS_THAN}>{name}>",
                    ended(self.unknown("rule", name, &[]))
                )),
            };
            references(choice).map(piece).collect()
        };
        if choices.is_empty() {
            Err("a rule needs at least one choice".into())
        } else {
            choices.iter().map(template).collect()
        }
    }

    fn is_markup(&self, name: &str, choice: &str, is_rule: bool) -> bool {
        let is_closed_here = closing_tags(choice).any(|tag| tag == name);
        !self.names.contains(name) && (is_closed_here || (!is_rule && self.tags.contains(name)))
    }

    /// A deep text takes each rule's first choice, so that must lead to an end.
    fn put_ends_first(&mut self) -> Result<(), Mistake> {
        let mistake = |rule: &str, message: &str| Err(Mistake::at(&[&rule[OWN.len()..]], message));
        let mut users = BTreeMap::<String, Vec<String>>::new();
        for (name, choices) in &self.all {
            let used = choices.iter().flat_map(|choice| references(choice)).filter_map(|(_, used)| used);
            used.for_each(|used| users.entry(used.to_owned()).or_default().push(name.clone()));
        }
        let mut open: BTreeSet<String> = self.all.keys().cloned().collect();
        // Only a rule that uses one which has just been seen to end needs another look.
        let mut hopeful = open.clone();
        for level in 0.. {
            let ends =
                |choice: &String| references(choice).all(|(_, name)| name.is_none_or(|name| !open.contains(name)));
            let ending = |name: &String| Some((name.clone(), self.all[name].iter().position(ends)?));
            let found: Vec<(String, usize)> =
                hopeful.iter().filter(|name| open.contains(*name)).filter_map(ending).collect();
            match found.first() {
                None => break,
                Some((deep, _)) if level == MAX_OWN_LEVELS => {
                    return mistake(deep, &format!("this rule cannot end within {MAX_OWN_LEVELS} levels of rules"));
                }
                Some(_) => hopeful.clear(),
            }
            for (name, choice) in found {
                open.remove(&name);
                hopeful.extend(users.remove(&name).into_iter().flatten());
                self.all.entry(name).and_modify(|choices| choices[..=choice].rotate_right(1));
            }
        }
        open.first().map_or(Ok(()), |endless| mistake(endless, "this rule never ends; add a choice that does"))
    }
}

fn closing_tags(choice: &str) -> impl Iterator<Item = String> {
    pattern!(r"</([\w.-]+)>").captures_iter(choice).map(|found| found[1].to_owned())
}

fn ended(sentence: String) -> String {
    if sentence.ends_with('?') { sentence } else { sentence + "." }
}
