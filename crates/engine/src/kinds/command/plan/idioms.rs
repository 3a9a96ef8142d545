//! How the docs' own code uses a language's functions: what stands around a call, and what a call is given.

use std::collections::BTreeMap;

use model::text::pattern;
use model::{Frame, Interface, TermKind};

use super::ordinary::ORDINARY;

const MAX_STATEMENTS: usize = 10;
const MAX_ARGUMENTS: usize = 8;
/// Code around a call that is longer than this does a job of its own.
const MAX_STATEMENT_BYTES: usize = 24;
/// The names that ordinary inputs give their fields.
const FIELDS: [&str; 3] = ["a", "b", "x"];

#[derive(Clone, Default)]
pub struct Idioms {
    /// Each has a hole for a term. The docs' own come first.
    pub statements: Vec<String>,
    /// Ways to refer to the input, such as a field with its sigil.
    pub references: Vec<String>,
}

fn commonest(all: impl Iterator<Item = String>, count: usize) -> Vec<String> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    all.for_each(|one| *counts.entry(one).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(text, count)| (std::cmp::Reverse(*count), text.len()));
    counts.into_iter().map(|(text, _)| text).take(count).collect()
}

impl Idioms {
    /// `code` is what the docs show.
    pub fn new(interface: &Interface, code: &[String]) -> Self {
        let functions = interface.terms.iter().filter(|term| term.kind == TermKind::Function);
        let functions: foldhash::HashSet<&str> = functions.map(|term| term.word.as_str()).collect();
        let lines = || code.iter().filter(|line| !line.contains('\n'));
        let uses = || {
            let call = pattern!(r"([A-Za-z_][A-Za-z0-9_]*)(?:\(([^()]*)\))?");
            let all = lines().flat_map(move |line| call.captures_iter(line).map(move |found| (line, found)));
            all.filter(|(_, found)| functions.contains(&found[1]))
        };
        let statements = uses().filter_map(|(line, found)| {
            let around = [&line[..found.get(0)?.start()], &line[found.get(0)?.end()..]];
            (1..=MAX_STATEMENT_BYTES).contains(&around.concat().len()).then(|| around.join(Frame::HOLE))
        });
        let arguments = uses().filter_map(|(_, found)| found.get(2)).flat_map(|list| list.as_str().split([',', ';']));
        let reference = pattern!(r#"^([!#-&*./:<-@\[-^`{-~][^\sA-Za-z_"']{0,3})([A-Za-z_][A-Za-z0-9_]*)?$"#);
        let references = arguments.filter_map(|argument| reference.captures(argument.trim())).flat_map(|found| {
            let names = if found.get(2).is_some() { &FIELDS[..] } else { &[""] };
            Vec::from_iter(names.iter().map(|name| format!("{}{name}", &found[1])))
        });
        Idioms {
            statements: [commonest(statements, MAX_STATEMENTS), ORDINARY.statements.clone()].concat(),
            references: commonest(references, MAX_ARGUMENTS),
        }
    }
}

#[cfg(test)]
mod tests {
    use model::Term;

    use super::*;

    #[test]
    fn a_languages_idioms_come_from_its_docs() {
        let function = |word: &str| Term { word: word.into(), kind: TermKind::Function, ..Term::default() };
        let interface = Interface { terms: ["up", "pad"].map(function).into(), ..Interface::blank() };
        let code = ["say up(@name)!", "say pad(@name, 3)!", "each: up", "other(&x)"].map(String::from);
        let idioms = Idioms::new(&interface, &code);
        assert_eq!(idioms.statements[..2], ["say <term>!", "each: <term>"]);
        assert_eq!(idioms.references, ["@a", "@b", "@x"]);
    }
}
