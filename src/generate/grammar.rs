//! Expands the rules of corpora/, and those mined from the docs, into values and data.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bstr::ByteSlice;
use fastrand::Rng;

use super::computed;
use crate::model::text::pattern;
use crate::model::words::{is_word, tokens};
use crate::model::{Bytes, Vocabulary};

/// Past this depth each rule takes its first choice, which is the simplest.
const FREE_DEPTH: usize = 6;
/// A grammar from the docs may have no choice that ends.
const MAX_DEPTH: usize = 24;
/// Past this length each rule takes its first choice too.
const MAX_BYTES: usize = 4000;
/// Values are tied to the start of the data, which a shrunk case keeps.
const TIED_BYTES: usize = 400;

type Rules = BTreeMap<String, Vec<String>>;

static BUILT_IN: LazyLock<Rules> = LazyLock::new(|| {
    let sources = [
        include_str!("../../corpora/values.toml"),
        include_str!("../../corpora/languages.toml"),
        include_str!("../../corpora/formats.toml"),
    ];
    sources.iter().flat_map(|source| toml::from_str::<Rules>(source).expect("valid rules")).collect()
});

pub struct Grammar {
    /// Those from the docs and the user. Each adds to a built-in rule of the same name.
    learned: Rules,
    /// The rule `dictionary`. Its entries are used as they are, and need not be text.
    dictionary: Vec<Bytes>,
}

/// What a value may be tied to.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The input of the case.
    pub data: &'a [u8],
    /// Names and ids that earlier steps used or printed.
    pub seen: &'a [Bytes],
}

struct Expansion<'a> {
    grammar: &'a Grammar,
    context: Context<'a>,
    /// Within the rule `sql`, a reference to `literal` means `sql.literal` if that exists.
    dialect: &'a str,
    rng: &'a mut Rng,
    text: Vec<u8>,
}

impl Grammar {
    pub fn new(vocabulary: &Vocabulary, dictionary: &[Bytes]) -> Self {
        let mut learned = vocabulary.rules.clone();
        let keywords =
            |form: &regex::Regex| vocabulary.keywords.iter().filter(|word| form.is_match(word)).cloned().collect();
        learned.insert("documented-name".into(), keywords(pattern!(r"^@?[a-z_][\w.]+$")));
        learned.insert("documented-operator".into(), keywords(pattern!(r"^[-+*/%<>=!|&^~.?]+$")));
        learned.insert("documented-directive".into(), keywords(pattern!(r"^%.")));
        learned.insert("documented-keyword".into(), vocabulary.keywords.iter().cloned().collect());
        learned.insert("documented-code".into(), vocabulary.fragments.iter().cloned().collect());
        learned.retain(|_, choices| !choices.is_empty());
        Grammar { learned, dictionary: dictionary.to_vec() }
    }

    /// Whether the docs or the user supplied this rule.
    pub fn has_learned(&self, rule: &str) -> bool {
        self.learned.contains_key(rule) || (rule == "dictionary" && !self.dictionary.is_empty())
    }

    pub fn learn(&mut self, rule: &str, choices: impl IntoIterator<Item = String>) {
        let mut choices = choices.into_iter().peekable();
        if choices.peek().is_some() {
            self.learned.entry(rule.to_owned()).or_default().extend(choices);
        }
    }

    pub fn expand(&self, rule: &str, context: Context, rng: &mut Rng) -> Vec<u8> {
        self.fill(&format!("<{rule}>"), rule, context, rng)
    }

    /// Replaces each `<rule>` in a template.
    pub fn fill(&self, template: &str, dialect: &str, context: Context, rng: &mut Rng) -> Vec<u8> {
        let mut expansion = Expansion { grammar: self, context, dialect, rng, text: Vec::new() };
        expansion.template(template, 0);
        expansion.text
    }

    fn choices(&self, rule: &str) -> Option<&Vec<String>> {
        self.learned.get(rule).or_else(|| BUILT_IN.get(rule))
    }
}

impl Expansion<'_> {
    fn template(&mut self, template: &str, depth: usize) {
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('<') {
            self.text.extend(before.bytes());
            let length = after
                .find(|letter: char| !letter.is_ascii_alphanumeric() && !"-._".contains(letter))
                .unwrap_or(after.len());
            if after[length..].starts_with('>') && self.rule(&after[..length], depth) {
                rest = &after[length + 1..];
            } else {
                self.text.push(b'<');
                rest = after;
            }
        }
        self.text.extend(rest.bytes());
    }

    /// False if there is no such rule.
    fn rule(&mut self, name: &str, depth: usize) -> bool {
        if let Some(piece) = self.tied(name).or_else(|| computed::rule(name, self.rng)) {
            self.text.extend(piece);
            return true;
        }
        if let Some(inner) = name.strip_prefix("twice.").filter(|inner| BUILT_IN.contains_key(*inner)) {
            let start = self.text.len();
            let exists = self.rule(inner, depth + 1);
            self.text.extend_from_within(start..);
            return exists;
        }
        let grammar = self.grammar;
        let Some(choices) = grammar.choices(&format!("{}.{name}", self.dialect)).or_else(|| grammar.choices(name))
        else {
            return false;
        };
        let is_spent = depth > FREE_DEPTH + self.rng.usize(..4) || self.text.len() > MAX_BYTES;
        let choice = &choices[self.rng.usize(..choices.len())];
        if depth < MAX_DEPTH && self.text.len() < 2 * MAX_BYTES {
            self.template(if is_spent && choice.contains('<') { &choices[0] } else { choice }, depth + 1);
        }
        true
    }

    /// The rules that draw on the case. Where it has nothing to offer, corpora/ has a fallback.
    fn tied(&mut self, name: &str) -> Option<Vec<u8>> {
        let data = &self.context.data[..self.context.data.len().min(TIED_BYTES)];
        let pieces: Vec<&[u8]> = match name {
            "data-word" => tokens(data).filter(|token| is_word(token)).collect(),
            "data-letter" => {
                data.char_indices().map(|(start, end, _)| &data[start..end]).filter(|letter| is_word(letter)).collect()
            }
            "data-delimiter" => data.chunks(1).filter(|byte| b" \t,;:|=/\n".contains(&byte[0])).collect(),
            "data-line" => data.lines().collect(),
            "data-key" => {
                let before_colon = data.split_str(":").filter_map(|part| tokens(part.strip_suffix(b"\"")?).last());
                let keys: Vec<_> = before_colon.filter(|token| is_word(token)).collect();
                let header = tokens(data.lines().next()?).filter(|token| token[0].is_ascii_alphabetic());
                if keys.is_empty() { header.collect() } else { keys }
            }
            "data-length" => {
                return Some(
                    (self.rng.choice(data.lines().chain([data]).collect::<Vec<_>>())?.len() + self.rng.usize(..3))
                        .saturating_sub(1)
                        .to_string()
                        .into(),
                );
            }
            "data-line-count" => {
                return Some((data.lines().count() + self.rng.usize(..3)).saturating_sub(1).to_string().into());
            }
            "data-hex" => return Some(format!("{:02x}", self.rng.choice(data)?).into()),
            "data-decimal" => return Some(format!("{:03}", self.rng.choice(data)?).into()),
            "data-octal" => return Some(format!("{:03o}", self.rng.choice(data)?).into()),
            "dictionary" => return self.rng.choice(&self.grammar.dictionary).map(|entry| entry.to_vec()),
            "seen" => self.context.seen.iter().map(|word| word.as_slice()).collect(),
            _ => return None,
        };
        self.rng.choice(pieces).map(<[u8]>::to_vec)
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
        let grammar = Grammar::new(&Vocabulary::default(), &[]);
        let context = Context { data: b"plum;plum", seen: &[] };
        assert_eq!(
            grammar.fill("<data-word><data-delimiter><x y>", "", context, &mut Rng::with_seed(1)),
            b"plum;<x y>"
        );
    }
}
