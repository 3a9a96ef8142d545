//! The kinds of value in corpora/kinds.toml, and which of them a name, a description or a complaint asks for.

use std::sync::LazyLock;

use regex::RegexSet;
use serde::Deserialize;

#[derive(Deserialize)]
struct Table {
    kind: Vec<ValueKind>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ValueKind {
    rules: Vec<String>,
    name: Option<String>,
    parameter: Option<String>,
    text: Option<String>,
    /// Its rule inside code.
    argument: Option<String>,
    plain: Vec<String>,
    code: Vec<String>,
    /// Most arguments are of such a kind.
    pub is_usual: bool,
}

struct Guesser {
    kinds: Vec<ValueKind>,
    names: RegexSet,
    parameters: RegexSet,
    texts: RegexSet,
}

static GUESSER: LazyLock<Guesser> = LazyLock::new(|| {
    let Table { kind: kinds } = toml::from_str(include_str!("../../../corpora/kinds.toml")).expect("a valid table");
    let set = |field: fn(&ValueKind) -> &Option<String>, before: &str, after: &str| {
        let source = |kind| field(kind).as_ref().map_or(r"\z.".into(), |own| format!("{before}({own}){after}"));
        RegexSet::new(kinds.iter().map(source).map(|source| source.replace(r"\w", "[a-z0-9_]")))
            .expect("valid patterns")
    };
    let names = set(|kind| &kind.name, "(^|[^a-z])", "s?($|[^a-z])");
    let parameters = set(|kind| &kind.parameter, "(^|[-_ ,])", "[0-9]?$");
    let texts = set(|kind| &kind.text, r"(?-u:\b)", "");
    Guesser { kinds, names, parameters, texts }
});

/// Grammar rules, the likeliest first: those that both name and text suggest, then name, then text.
pub fn kinds_for(name: &str, description: &str) -> Vec<String> {
    let Guesser { kinds, names, texts, .. } = &*GUESSER;
    let (by_name, by_text) = (names.matches(&name.to_lowercase()), texts.matches(&description.to_lowercase()));
    let score = |at: usize| 2 * u8::from(by_name.matched(at)) + u8::from(by_text.matched(at));
    let mut order: Vec<usize> = (0..kinds.len()).filter(|at| score(*at) > 0).collect();
    order.sort_by_key(|at| std::cmp::Reverse(score(*at)));
    let mut rules = Vec::new();
    super::help::extend_once(&mut rules, order.into_iter().flat_map(|at| kinds[at].rules.clone()));
    rules
}

/// The rule for a function's parameter, by its name.
pub fn argument_rule(parameter: &str) -> &'static str {
    ValueKind::of_parameter(parameter).and_then(|kind| kind.argument.as_deref()).unwrap_or("<any-argument>")
}

impl ValueKind {
    pub fn of_parameter(name: &str) -> Option<&'static ValueKind> {
        GUESSER.parameters.matches(&name.to_lowercase()).iter().next().map(|at| &GUESSER.kinds[at])
    }

    pub fn of_rule(rule: &str) -> Option<&'static ValueKind> {
        GUESSER.kinds.iter().find(|kind| !kind.plain.is_empty() && kind.rules.iter().any(|own| own == rule))
    }

    /// Those that have plain values, each with whether the text speaks of it.
    pub fn all_for(text: &str) -> impl Iterator<Item = (&'static ValueKind, bool)> + use<> {
        let spoken = GUESSER.texts.matches(text);
        let kinds = GUESSER.kinds.iter().enumerate().filter(|(_, kind)| !kind.plain.is_empty());
        kinds.map(move |(at, kind)| (kind, spoken.matched(at)))
    }

    /// Its plain values, for the command line or for a script. There is at least one.
    pub fn values(&self, is_code: bool) -> &[String] {
        if is_code && !self.code.is_empty() { &self.code } else { &self.plain }
    }

    pub fn is(&self, parameter: &str) -> bool {
        ValueKind::of_parameter(parameter).is_some_and(|kind| std::ptr::eq(kind, self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_leads_to_values_of_its_kind() {
        let first = |name| ValueKind::of_parameter(name).map(|kind| kind.values(false)[0].as_str());
        assert_eq!(["FILE1", "BUCKET-SIZE", "fld", "zzz"].map(first), [Some("a.txt"), Some("2"), Some("1"), None]);
        assert_eq!(["fmt", "zzz"].map(argument_rule), ["<format-argument>", "<any-argument>"]);
        assert!(GUESSER.kinds.iter().all(|kind| kind.parameter.is_none() || !kind.plain.is_empty()));
    }
}
