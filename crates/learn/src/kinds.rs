//! Guesses what sort of value a name and a description ask for.

use std::sync::LazyLock;

use regex::RegexSet;
use serde::Deserialize;

#[derive(Deserialize)]
struct Table {
    kind: Vec<Kind>,
}

#[derive(Deserialize)]
struct Kind {
    rules: Vec<String>,
    name: String,
    text: String,
}

struct Guesser {
    kinds: Vec<Kind>,
    names: RegexSet,
    texts: RegexSet,
}

static GUESSER: LazyLock<Guesser> = LazyLock::new(|| {
    let Table { kind: kinds } = toml::from_str(include_str!("../../../corpora/kinds.toml")).expect("a valid table");
    let set = |sources: Vec<String>| RegexSet::new(sources).expect("valid patterns");
    let names = set(kinds.iter().map(|kind| format!("(^|[^a-z])({})s?($|[^a-z])", kind.name)).collect());
    let texts = set(kinds.iter().map(|kind| format!(r"(?-u:\b)({})", kind.text)).collect());
    Guesser { kinds, names, texts }
});

/// Grammar rules, the likeliest first: those that both name and text suggest, then name, then text.
pub fn kinds_for(name: &str, description: &str) -> Vec<String> {
    let Guesser { kinds, names, texts } = &*GUESSER;
    let (by_name, by_text) = (names.matches(&name.to_lowercase()), texts.matches(&description.to_lowercase()));
    let score = |at: usize| 2 * u8::from(by_name.matched(at)) + u8::from(by_text.matched(at));
    let mut order: Vec<usize> = (0..kinds.len()).filter(|at| score(*at) > 0).collect();
    order.sort_by_key(|at| std::cmp::Reverse(score(*at)));
    let mut rules = Vec::new();
    super::help::extend_once(&mut rules, order.into_iter().flat_map(|at| kinds[at].rules.clone()));
    rules
}
