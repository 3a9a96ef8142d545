//! Expands the rules of corpora/, and those mined from the docs, into values and data.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use foldhash::HashMap;
use model::text::pattern;
use model::{Bytes, Vocabulary};

use super::derivation::{Derivation, Part, USES};
use super::weights::{Nesting, Weights};
use super::{Context, computed, tied};

/// Past this depth, and a few more by chance, each rule takes its plainest choice.
const FREE_DEPTH: usize = 6;
/// A grammar from the docs may have no choice that ends.
const MAX_DEPTH: usize = 24;
/// A user's rule must be able to end within this many levels, and gets them on top of those.
pub(super) const MAX_OWN_LEVELS: usize = 100;
/// Begins the name of a user's rule.
pub(super) const OWN: &str = "own.";
/// Past this length each rule takes its plainest choice too.
const MAX_BYTES: usize = 4000;

/// A user's rules may branch for ever and write nothing.
const MAX_NODES: usize = 20_000;

type Rules = HashMap<Arc<str>, Vec<String>>;

static BUILT_IN: LazyLock<Rules> = LazyLock::new(|| {
    let sources = [
        include_str!("../../../corpora/values.toml"),
        include_str!("../../../corpora/edges.toml"),
        include_str!("../../../corpora/languages.toml"),
        include_str!("../../../corpora/formats.toml"),
    ];
    let languages = [
        ("c", include_str!("../../../corpora/code/c.toml")),
        ("javascript", include_str!("../../../corpora/code/javascript.toml")),
        ("python", include_str!("../../../corpora/code/python.toml")),
        ("shell", include_str!("../../../corpora/code/shell.toml")),
        ("sql", include_str!("../../../corpora/code/sql.toml")),
        ("stylesheet", include_str!("../../../corpora/code/stylesheet.toml")),
    ];
    let read = |source: &str| toml::from_str::<Rules>(source).expect("valid rules");
    let own = languages.into_iter().flat_map(|(name, source)| within(name, &read(source)));
    sources.into_iter().flat_map(read).chain(own).collect()
});

/// A language's rules, with its name before each of theirs but the root's.
fn within(language: &str, rules: &Rules) -> Rules {
    let full = |name: &str| match name != language && rules.contains_key(name) {
        true => format!("{language}.{name}"),
        false => name.to_owned(),
    };
    let renamed = |choice: &String| {
        let parts = references(choice)
            .map(|(text, name)| [text.into(), name.map_or(String::new(), |name| format!("<{}>", full(name)))]);
        parts.flatten().collect()
    };
    rules.iter().map(|(name, choices)| (full(name).into(), choices.iter().map(renamed).collect())).collect()
}

#[derive(Clone, Default)]
pub struct Grammar {
    /// Those from the docs and the user. Each takes the place of a built-in rule of the same name.
    learned: Rules,
    /// The rule `dictionary`. Its entries are used as they are, and need not be text.
    dictionary: Vec<Bytes>,
}

/// One step of a way to a choice: the choice to take, and the reference in it to follow.
pub type Turn = (usize, usize);

#[derive(Clone, Copy)]
pub(super) enum Manner<'a> {
    Free,
    /// Among the choices that the original is known to accept.
    Cautious,
    /// The first choice that the original is not known to refuse.
    Plain,
    /// Along these turns, and plain beside them.
    Along(&'a [Turn]),
}

/// One text in the making.
pub(super) struct Expansion<'a> {
    pub grammar: &'a Grammar,
    pub context: Context<'a>,
    /// Within the rule `filter`, a reference to `variable` means `filter.variable` if that exists.
    pub dialect: &'a str,
    /// What has been learned, and for which slot.
    pub weights: Option<(&'a Weights, u64)>,
    pub rng: &'a mut Rng,
    pub written: usize,
    pub nodes: usize,
}

impl Grammar {
    pub fn new(vocabulary: &Vocabulary, dictionary: &[Bytes]) -> Self {
        let mut grammar = Grammar { learned: Rules::default(), dictionary: dictionary.to_vec() };
        vocabulary.rules.iter().for_each(|(rule, choices)| grammar.learn(rule, choices.iter().cloned()));
        let keywords =
            |form: &'static regex::Regex| vocabulary.keywords.iter().filter(|word| form.is_match(word)).cloned();
        grammar.learn("documented-name", keywords(pattern!(r"^@?[a-z_][A-Za-z0-9_.]+$")));
        grammar.learn("documented-setting", keywords(pattern!(r"^[A-Z][A-Z_]+$")));
        grammar.learn("documented-operator", keywords(pattern!(r"^[-+*/%<>=!|&^~.?#]+$")));
        grammar.learn("documented-directive", keywords(pattern!(r"^%.")));
        grammar.learn("documented-keyword", vocabulary.keywords.iter().cloned());
        grammar.learn("documented-code", vocabulary.fragments.iter().cloned());
        grammar
    }

    pub fn dictionary(&self) -> &[Bytes] {
        &self.dictionary
    }

    /// Whether the docs or the user supplied this rule.
    pub fn has_learned(&self, rule: &str) -> bool {
        self.learned.contains_key(rule) || (rule == "dictionary" && !self.dictionary.is_empty())
    }

    pub fn learn(&mut self, rule: &str, choices: impl IntoIterator<Item = String>) {
        let mut choices = choices.into_iter().peekable();
        if choices.peek().is_some() {
            self.learned.entry(rule.into()).or_default().extend(choices);
        }
    }

    pub fn expand(&self, rule: &str, context: Context, rng: &mut Rng) -> Vec<u8> {
        self.fill(&format!("<{rule}>"), rule, context, rng)
    }

    /// Replaces each `<rule>` in a template.
    pub fn fill(&self, template: &str, dialect: &str, context: Context, rng: &mut Rng) -> Vec<u8> {
        let mut expansion = Expansion { grammar: self, context, dialect, weights: None, rng, written: 0, nodes: 0 };
        expansion.node(dialect.into(), None, template, Manner::Free, 0).text()
    }

    /// None for a rule that does not exist.
    pub fn choices(&self, rule: &str) -> &[String] {
        self.find(rule).map_or(&[], |(_, choices)| choices)
    }

    pub(super) fn learned_choices(&self, rule: &str) -> &[String] {
        self.learned.get(rule).map_or(&[], Vec::as_slice)
    }

    fn find(&self, rule: &str) -> Option<(&Arc<str>, &Vec<String>)> {
        self.learned.get_key_value(rule).or_else(|| BUILT_IN.get_key_value(rule))
    }

    /// The rule that a reference means in a dialect. One with variables of its own uses those for every name.
    pub(super) fn resolve(&self, name: &str, dialect: &str) -> Option<(&Arc<str>, &Vec<String>)> {
        let own = if name.starts_with(USES) { "variable" } else { name };
        self.find(&[dialect, ".", own].concat()).or_else(|| self.find(name))
    }
}

/// The names that a user may refer to, in order.
pub(super) fn built_in_rules<'a>() -> Vec<&'a str> {
    let mut names: Vec<&str> = BUILT_IN.keys().map(|name| &**name).filter(|name| !name.contains('.')).collect();
    names.sort_unstable();
    names
}

/// Splits a template before each `<name>`: the text before it, and the name. The last has no name.
pub(super) fn references(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut rest = Some(template);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        for (start, _) in text.match_indices('<') {
            let after = &text[start + 1..];
            let length = after.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(byte)).count();
            if let Some(next) = after[length..].strip_prefix('>') {
                rest = Some(next);
                return Some((&text[..start], Some(&after[..length])));
            }
        }
        Some((text, None))
    })
}

impl Expansion<'_> {
    /// Nothing if there is no such rule.
    pub fn rule(&mut self, name: &str, nesting: Nesting, manner: Manner, depth: usize) -> Option<Derivation> {
        let grammar = self.grammar;
        let own = match name.strip_prefix("twice.").filter(|inner| BUILT_IN.contains_key(*inner)) {
            Some(inner) => Some(self.rule(inner, nesting, manner, depth + 1)?.text().repeat(2)),
            None if name == "dictionary" => self.rng.choice(&grammar.dictionary).map(|entry| entry.to_vec()),
            None => tied::rule(name, self.context, self.rng).or_else(|| computed::rule(name, self.rng)),
        };
        if let Some(text) = own {
            self.written += text.len();
            return Some(Derivation { rule: name.into(), choice: None, parts: vec![Part::Text(text)] });
        }
        let (rule, choices) = grammar.resolve(name, self.dialect)?;
        self.nodes += 1;
        let deepest = MAX_DEPTH + if rule.starts_with(OWN) { MAX_OWN_LEVELS } else { 0 };
        if depth >= deepest || self.written >= 2 * MAX_BYTES || self.nodes > MAX_NODES {
            return Some(Derivation { rule: rule.clone(), choice: None, parts: Vec::new() });
        }
        let is_spent = depth > FREE_DEPTH + self.rng.usize(..4) || self.written > MAX_BYTES;
        let scope = self.weights.map(|(weights, slot)| weights.scope(slot, self.dialect, rule, nesting));
        let plain = || scope.as_ref().map_or(0, |scope| scope.plainest(choices.len()));
        let choice = match manner {
            Manner::Along([(choice, _), ..]) if *choice < choices.len() => *choice,
            Manner::Plain => plain(),
            _ => {
                let drawn = match &scope {
                    Some(scope) => scope.draw(choices.len(), matches!(manner, Manner::Cautious), self.rng),
                    None => self.rng.usize(..choices.len()),
                };
                if is_spent && choices[drawn].contains('<') { plain() } else { drawn }
            }
        };
        Some(self.node(rule.clone(), Some(choice), &choices[choice], manner, depth + 1))
    }

    fn node(
        &mut self,
        rule: Arc<str>,
        choice: Option<usize>,
        template: &str,
        manner: Manner,
        depth: usize,
    ) -> Derivation {
        let mut parts = Vec::new();
        for (at, (text, name)) in references(template).enumerate() {
            self.written += text.len();
            parts.extend((!text.is_empty()).then(|| Part::Text(text.into())));
            let Some(name) = name else { break };
            let (inner, depth) = match manner {
                // What the last choice holds is free, but shallow.
                Manner::Along([_]) => (Manner::Free, FREE_DEPTH - 1),
                Manner::Along([(_, next), rest @ ..]) if *next == at => (Manner::Along(rest), 0),
                Manner::Along(_) | Manner::Plain => (Manner::Plain, depth),
                Manner::Free | Manner::Cautious => (manner, depth),
            };
            // A built-in rule far down a user's grammar still has room to end.
            let depth = if rule.starts_with(OWN) && !name.starts_with(OWN) { depth.min(FREE_DEPTH * 2) } else { depth };
            let child = self.rule(name, Nesting::of(&rule, choice, parts.len()), inner, depth);
            parts.push(child.map_or_else(|| Part::Text(format!("<{name}>").into()), Part::Node));
        }
        parts.shrink_to_fit();
        Derivation { rule, choice, parts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reference_in_the_corpora_names_a_rule() {
        let markup = "a b blockquote body br code dd dl dt em h1 head hr html i item li n name p pre root select style \
            td th title tr ul";
        for (rule, choices) in BUILT_IN.iter() {
            for found in choices.iter().flat_map(|choice| pattern!("<([a-z][a-z0-9.-]*)>").captures_iter(choice)) {
                let name = found[1].trim_start_matches("twice.");
                assert!(
                    BUILT_IN.contains_key(name)
                        || computed::rule(name, &mut Rng::with_seed(0)).is_some()
                        || markup.split(' ').any(|tag| *tag == found[1]),
                    "{rule} refers to {}",
                    &found[0]
                );
            }
        }
    }

    #[test]
    fn a_value_can_be_tied_to_the_data() {
        let context = Context { data: b"plum;plum", seen: &[] };
        assert_eq!(
            Grammar::default().fill("<data-word><data-delimiter><x y><no-rule>", "", context, &mut Rng::with_seed(1)),
            b"plum;<x y><no-rule>"
        );
    }

    #[test]
    fn a_name_is_defined_if_and_only_if_it_is_used() {
        let fill = |template| Grammar::default().fill(template, "script", Context::default(), &mut Rng::with_seed(1));
        let text = String::from_utf8(fill("<define.a><define.b>f(<use.b>)")).unwrap();
        assert!(pattern!(r"^(\w+ )?b = [^=]*f\(b\)$").is_match(&text), "{text}");
    }
}
