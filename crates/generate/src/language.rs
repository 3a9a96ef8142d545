//! Adds to a grammar what the docs and the samples show of the program's own language.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use learn::argument_rule;
use model::text::pattern;
use model::{Interface, Term, TermKind};

use super::Grammar;

/// Of one piece of code, this many literals and lists of arguments are each made variable.
const VARIANTS_A_FRAGMENT: usize = 3;
const MAX_VARIANTS: usize = 3000;
const MAX_SAMPLE_LINES: usize = 400;
const MAX_LINE_BYTES: usize = 200;
const MAX_MODES: usize = 12;
/// Fewer functions that the original has confirmed are only a part of those that the docs show.
const LEAST_CONFIRMED: usize = 10;
/// Fewer functions under one name make no library.
const LEAST_LIBRARY: usize = 3;

pub fn learn_language(grammar: &mut Grammar, interface: &Interface, samples: &[&[u8]]) {
    let known: BTreeSet<String> = grammar.learned_choices("documented-call").iter().cloned().collect();
    let functions = || interface.terms.iter().filter(|term| term.kind == TermKind::Function);
    grammar.learn("documented-call", functions().flat_map(calls).filter(|call| !known.contains(call)));
    grammar.learn("documented-name", functions().filter(|term| !term.forms[0].is_call()).map(|term| term.word.clone()));
    let bare = functions().filter(|term| !term.forms[0].is_call()).map(|term| term.word.clone());
    if functions().count() >= LEAST_CONFIRMED {
        grammar.learn("confirmed-call", functions().flat_map(calls).chain(bare));
    }
    let operators = interface.terms.iter().filter(|term| term.kind == TermKind::Operator);
    grammar.learn("documented-operator", operators.map(|term| term.word.clone()));
    grammar.learn("documented-code", functions().flat_map(|term| term.samples.iter().cloned()));
    let lines = samples.iter().filter_map(|sample| sample.to_str().ok()).flat_map(str::lines).map(str::trim);
    let code = lines.filter(|line| line.len() < MAX_LINE_BYTES && pattern!(r"[a-z]\(|[a-z] = ").is_match(line));
    grammar.learn("documented-code", code.take(MAX_SAMPLE_LINES).map(str::to_owned));
    let fragments = grammar.learned_choices("documented-code").to_vec();
    grammar.learn("documented-variant", fragments.iter().flat_map(|code| variants(code)).take(MAX_VARIANTS));
    learn_libraries(grammar);
    grammar.learn("edge.own-argument", interface.literals.iter().cloned());
    // Names with leading underscores are hooks, which a record gives to the language.
    let hooks = interface.vocabulary.keywords.iter().filter(|word| pattern!("^__[a-z]+$").is_match(word));
    let entries: Vec<String> = hooks.map(|hook| format!("{hook} = <use.f>")).collect();
    grammar.learn("documented-record", (!entries.is_empty()).then(|| format!("{{{}}}", entries.join(", "))));
    grammar.learn("documented-record", entries.iter().map(|entry| format!("{{{entry}}}")));
}

/// Each documented form, and the first with each word that the description quotes in place of a string.
fn calls(term: &Term) -> Vec<String> {
    let fill = |form: &model::Syntax| form.words(|name| argument_rule(&name.to_lowercase()).to_owned()).join(" ");
    let mut calls: Vec<String> = term.forms.iter().filter(|form| form.is_call()).map(fill).collect();
    let quoted = pattern!(r#"["'‘`]([!-~]{1,14}?)["'’`]"#).captures_iter(&term.description);
    let with_string: Vec<String> = calls.iter().filter(|call| call.contains("<string-argument>")).cloned().collect();
    for mode in quoted.take(MAX_MODES) {
        let last = with_string.iter().filter_map(|call| call.rsplit_once("<string-argument>"));
        calls.extend(last.take(2).map(|(before, after)| format!("{before}\"{}\"{after}", &mode[1])));
    }
    calls
}

/// The code with one literal, or what one pair of brackets holds, left open.
fn variants(code: &str) -> impl Iterator<Item = String> {
    let parts =
        pattern!(r#"("[^"\\\n]*")|(?-u:\b)([0-9]+(?:\.[0-9]+)?)(?-u:\b)|[a-z]\(([^()"0-9]+)\)"#).captures_iter(code);
    parts.take(VARIANTS_A_FRAGMENT).filter_map(move |found| {
        let rules = ["<string-argument>", "<number-argument>", "<arguments>"].into_iter();
        let (part, rule) = found.iter().skip(1).zip(rules).find_map(|(part, rule)| Some((part?, rule)))?;
        Some([&code[..part.start()], rule, &code[part.end()..]].concat())
    })
}

/// What one function of a library gives, the others take: a handle, a stream or a thread. A method, which the
/// docs write as `file:read`, belongs to the library before it.
fn learn_libraries(grammar: &mut Grammar) {
    let mut libraries: Vec<(String, Vec<String>)> = Vec::new();
    for call in grammar.learned_choices("documented-call") {
        let Some(found) = pattern!("^([a-z]+)([.:])([a-z_].*)$").captures(call) else { continue };
        let own = call.replacen("<any-argument>", "<use.r>", 1);
        match (libraries.iter().rposition(|(name, _)| *name == found[1] || &found[2] == ":"), &found[2]) {
            (Some(at), ":") => libraries[at].1.push(format!("<use.r>:{}", &found[3])),
            (Some(at), _) => libraries[at].1.push(own),
            (None, _) => libraries.push((found[1].to_owned(), vec![own])),
        }
    }
    for (name, calls) in libraries.into_iter().filter(|(_, calls)| calls.len() >= LEAST_LIBRARY) {
        let (makers, users) = (format!("makers.{name}"), format!("users.{name}"));
        grammar.learn(&makers, calls.iter().filter(|call| !call.contains("<use.r>")).cloned());
        grammar.learn(&users, calls);
        let session = (1..=3).map(|count| format!("r = <{makers}>{}", format!("\nprint(<{users}>)").repeat(count)));
        grammar.learn("documented-session", session.filter(|_| grammar.has_learned(&makers)).collect::<Vec<_>>());
    }
}

#[cfg(test)]
mod tests {
    use learn::{Document, interface_from_docs};

    use super::*;

    #[test]
    fn docs_and_samples_give_calls_variants_and_libraries() {
        let docs = "Call `db.open(name)`, `db.close(handle)` and `cursor:next()`, as in `db.open(\"a\") + 12`.";
        let interface = interface_from_docs("x", &[Document::parse(docs)]);
        let mut grammar = Grammar::new(&interface.vocabulary, &[]);
        learn_language(&mut grammar, &interface, &[b"show(total)\nplain words\n"]);
        let variants = ["db.open(<string-argument>) + 12", "db.open(\"a\") + <number-argument>", "show(<arguments>)"];
        assert_eq!(grammar.choices("documented-variant"), variants);
        assert_eq!(grammar.choices("makers.db"), ["db.open(<string-argument>)"]);
        assert_eq!(grammar.choices("users.db")[1..], ["db.close(<use.r>)", "<use.r>:next()"]);
    }
}
