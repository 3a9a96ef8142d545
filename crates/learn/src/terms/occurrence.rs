//! Finds the terms in a step, and rewrites them.

use std::ops::Range;

use bstr::ByteSlice;
use model::{Bytes, Case, Interface, Place, Step, Term, TermKind};

use super::frames::is_script;
use crate::{Item, Line};

/// Terms are looked for in the beginning of a longer text.
const SCANNED_BYTES: usize = 1500;
const MAX_OCCURRENCES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Text {
    /// An operand, or the last value of an option.
    Item(usize),
    Stdin,
    File(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Occurrence {
    /// Its position among the interface's terms.
    pub term: usize,
    text: Text,
    range: Range<usize>,
}

/// The terms that one step of a case uses.
pub struct TermUses<'a> {
    case: &'a Case,
    interface: &'a Interface,
    line: Line,
    pub occurrences: Vec<Occurrence>,
}

impl<'a> TermUses<'a> {
    pub fn of(case: &'a Case, interface: &'a Interface) -> Self {
        Self::of_step(case, case.last_step(), interface)
    }

    pub fn of_step(case: &'a Case, step: &Step, interface: &'a Interface) -> Self {
        let mut usage = TermUses { case, interface, line: Line::default(), occurrences: Vec::new() };
        if interface.terms.is_empty() || !step.is_command() {
            return usage;
        }
        usage.line = Line::parse(&step.args, interface);
        let path = &interface.commands[usage.line.command].path;
        let mut found = Vec::new();
        for (index, term) in interface.terms.iter().enumerate() {
            let is_in_reach = path.starts_with(&term.command) || term.place == Place::Script;
            let mut add = |text: Text, range| found.push(Occurrence { term: index, text, range });
            for (at, item) in usage.line.items.iter().enumerate().filter(|_| is_in_reach) {
                usage.find_in_item(term, item).into_iter().for_each(|range| add(Text::Item(at), range));
            }
            if term.place == Place::Input && is_in_reach {
                let named = case.files.iter().enumerate().filter(|(_, file)| step.args.contains(&file.path));
                for (text, content) in
                    named.map(|(at, file)| (Text::File(at), &file.content)).chain([(Text::Stdin, &step.stdin)])
                {
                    find_in_code(term, content, 0).into_iter().for_each(|range| add(text, range));
                }
            }
        }
        // Of `<` and `<=`, the longer is meant.
        found.sort_by_key(|one| (one.text, one.range.start, std::cmp::Reverse(one.range.end)));
        found.dedup_by(|next, kept| next.text == kept.text && next.range.start < kept.range.end);
        found.truncate(MAX_OCCURRENCES);
        usage.occurrences = found;
        usage
    }

    fn find_in_item(&self, term: &Term, item: &Item) -> Vec<Range<usize>> {
        let word = term.word.as_bytes();
        match (item, &term.place) {
            (Item::Operand(operand), Place::Argument) => {
                let is_whole = |rest: &[u8]| {
                    matches!(rest, [] | [b':', ..])
                        || term.kind == TermKind::Operand
                        || (rest[0] == b'=' && word[0].is_ascii_alphabetic())
                };
                operand.strip_prefix(word).is_some_and(is_whole).then_some(0..word.len()).into_iter().collect()
            }
            (Item::Operand(operand), Place::Script)
                if operand.contains_str(word) && self.case.file(operand).is_none() =>
            {
                find_in_code(term, operand, 0)
            }
            (Item::Operand(operand), Place::Value(key))
                if key.ends_with('=') && operand.starts_with(key.as_bytes()) =>
            {
                find_in_code(term, operand, key.len())
            }
            (Item::Flag(flag), place) => {
                let option = flag.option(self.interface);
                let Some(value) = flag.values.last().filter(|value| value.contains_str(word)) else {
                    return Vec::new();
                };
                let is_its_place = match place {
                    // Options that name their value alike take the same language.
                    Place::Value(owner) => {
                        let options = &self.interface.commands[flag.id.0].options;
                        let is_twin = || {
                            options.iter().any(|other| other.is_spelled(owner) && other.value.name == option.value.name)
                        };
                        option.is_spelled(owner) || (term.kind == TermKind::Directive && is_twin())
                    }
                    Place::Script | Place::Input => is_script(&option.value),
                    Place::Argument => false,
                };
                if is_its_place { find_in_code(term, value, 0) } else { Vec::new() }
            }
            _ => Vec::new(),
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = &'a Term> {
        self.occurrences.iter().map(|one| &self.interface.terms[one.term])
    }

    /// The case with `other` in the place of each occurrence that is `chosen`. An empty one removes them.
    pub fn replaced(&self, chosen: impl Fn(&Occurrence) -> bool, other: &str) -> Case {
        let (mut case, mut line) = (self.case.clone(), self.line.clone());
        for one in self.occurrences.iter().rev().filter(|one| chosen(one)) {
            let term = &self.interface.terms[one.term];
            let text: Option<&mut Bytes> = match one.text {
                Text::Stdin => Some(&mut case.last_step_mut().stdin),
                Text::File(at) => Some(&mut case.files[at].content),
                Text::Item(at) => match line.items.get_mut(at) {
                    Some(Item::Operand(operand)) => Some(operand),
                    Some(Item::Flag(flag)) => flag.values.last_mut(),
                    _ => None,
                },
            };
            let Some(text) = text.filter(|text| text.len() >= one.range.end) else { continue };
            let mut range = one.range.clone();
            if other.is_empty() && term.kind == TermKind::Value {
                match (text.get(range.end), range.start.checked_sub(1).map(|before| text[before])) {
                    (Some(b','), _) => range.end += 1,
                    (_, Some(b',')) => range.start -= 1,
                    _ => {}
                }
            }
            text.0.splice(range, other.bytes());
            let is_emptied = match &term.place {
                Place::Argument => true,
                Place::Value(owner) => text.is_empty() || text == owner.as_str(),
                Place::Script | Place::Input => false,
            };
            if let (Text::Item(at), true) = (one.text, other.is_empty() && is_emptied) {
                line.items.remove(at);
            }
        }
        case.last_step_mut().args = line.render();
        case
    }
}

fn find_in_code(term: &Term, code: &[u8], start: usize) -> Vec<Range<usize>> {
    let (word, code) = (term.word.as_bytes(), &code[..code.len().min(SCANNED_BYTES)]);
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let stands = |at: &usize| {
        let (before, after) = (&code[..*at], &code[at + word.len()..]);
        let is_quoted = || before.iter().filter(|byte| **byte == b'"').count() % 2 == 1;
        let runs_on = after.first().is_some_and(is_name);
        match word {
            _ if term.kind == TermKind::Directive => true,
            _ if is_quoted() => false,
            // A command of one letter follows an address or a number, and may have its argument attached.
            [letter] if letter.is_ascii_alphabetic() => {
                let is_attached = term.forms[0].0[1..].starts_with('<') && !after.get(1).is_some_and(is_name);
                let is_in_pattern = before.ends_with(b"/") && after.starts_with(b"/");
                !before.last().is_some_and(|byte| byte.is_ascii_alphabetic() || b"_.\\%".contains(byte))
                    && (!after.first().is_some_and(u8::is_ascii_alphabetic) || is_attached)
                    && !is_in_pattern
            }
            _ => {
                let is_joined =
                    is_name(&word[0]) && before.last().is_some_and(|byte| is_name(byte) || b"$.@".contains(byte));
                let is_sign = word == b"-" && runs_on && before.last().is_none_or(|byte| b" ([,;=".contains(byte));
                !(is_joined || is_sign || (word.last().is_some_and(is_name) && runs_on))
            }
        }
    };
    code.find_iter(word)
        .filter(|at| *at >= start)
        .filter(stands)
        .take(MAX_OCCURRENCES)
        .map(|at| at..at + word.len())
        .collect()
}

#[cfg(test)]
mod tests {
    use model::Syntax;

    use super::*;

    fn interface(terms: &[(&str, TermKind, Place)]) -> Interface {
        let term = |(word, kind, place): &(&str, TermKind, Place)| Term {
            word: word.to_string(),
            kind: *kind,
            place: place.clone(),
            forms: vec![Syntax(word.to_string())],
            ..Term::default()
        };
        Interface { terms: terms.iter().map(term).collect(), ..Interface::blank() }
    }

    #[test]
    fn a_term_counts_only_in_its_place_and_as_a_whole_word() {
        let script = |word| (word, TermKind::Function, Place::Script);
        let interface = interface(&["min", "<", "<=", "p"].map(script));
        for (code, expected) in [("min(1) <= 2", "min <="), (r#".min, "min", minus"#, ""), ("2p", "p"), ("s/p/up/", "")]
        {
            let case = Case::single(Step::with_args([code]));
            let words: Vec<&str> = TermUses::of(&case, &interface).terms().map(|term| term.word.as_str()).collect();
            assert_eq!(words.join(" "), expected, "{code}");
        }
    }

    #[test]
    fn a_value_is_removed_with_its_comma_or_with_its_key() {
        let value = |word| (word, TermKind::Value, Place::Value("as=".into()));
        let interface = interface(&["upper", "wide"].map(value));
        for (arg, expected) in [("as=upper,wide", &["as=wide"][..]), ("as=wide,upper", &["as=wide"]), ("as=upper", &[])]
        {
            let case = Case::single(Step::with_args([arg]));
            let without = TermUses::of(&case, &interface).replaced(|one| one.term == 0, "");
            assert_eq!(without, Case::single(Step::with_args(expected.iter().copied())));
        }
    }
}
