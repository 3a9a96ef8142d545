//! For a program that evaluates expressions: where their values show, and the parts of its language that no
//! list of words gives.

use bstr::ByteSlice;
use model::text::pattern;
use model::{Frame, Place, Syntax, Term, TermKind};

use super::catalogue::Catalogue;
use super::confirm::{Answer, Verdict};
use super::frames::Site;
use super::lists::{Entry, List};
use super::stand_in::is_refusal;
use super::tag;
use crate::Document;
use crate::help::extend_once;

/// The ways in which languages print a value. Awk's comes before an assignment to a field, which it takes too.
const PRINTS: [&str; 6] =
    ["<term>", "print(<term>)", "{print(<term>)}", "$y = <term>", "SELECT <term>;", "print <term>;"];
/// A sum whose result no message holds by chance.
const SUM: (&str, &str) = ("417 + 315", "732");
/// For each kind of value, its spellings in the usual languages.
const LITERALS: [&[&str]; 11] = [
    &["7"],
    &["\"pear\"", "'pear'"],
    &["2.5"],
    &["(-3)"],
    &["null", "nil"],
    &["[3,1,2]", "{3,1,2}"],
    &["{\"a\":1}", "{a=1}", "{a:1}"],
    &["true", "(1 < 2)"],
    &["0"],
    &["\"\"", "''"],
    &["function(x) return x end", "function(x) {return x}"],
];
/// Each costs a run or a few. No language has more.
const MAX_OPERATORS: usize = 60;
const MAX_MENTIONS: usize = 120;
/// The functions that are tried as the place of a list of directives.
const MAX_CARRIERS: usize = 4;
/// Has a letter of each case, a digit, a space and punctuation, for a pattern to find.
const SUBJECT: &str = "\"a1 B.c\"";

/// Code in which the value of an expression is printed.
#[derive(Clone)]
pub struct Evaluator {
    pub site: Site,
    statement: &'static str,
}

impl Catalogue<'_, '_> {
    /// Asks once about each site where code goes.
    pub(super) fn look_for_evaluator(&mut self, site: &Site) {
        if self.evaluator.is_some() || !matches!(site.place, Place::Script | Place::Input) || self.sites.contains(site)
        {
            return;
        }
        self.evaluator = PRINTS.into_iter().find_map(|statement| {
            let site = site.inside(statement);
            let (_, result) = self.examiner.reply(&site, &Syntax(SUM.0.into()))?;
            (result.stdout.contains_str(SUM.1) && !is_refusal(&result)).then_some(Evaluator { site, statement })
        });
    }

    /// What matters most comes first, since time may run out.
    pub(super) fn read_language(&mut self, lists: &[(usize, List)], documents: &[Document]) {
        if let Some(Evaluator { site, .. }) = self.evaluator.clone() {
            let mut accepted = |spellings: &[&str]| {
                spellings.iter().map(|text| text.to_string()).find(|text| self.evaluates(&site, &Syntax(text.clone())))
            };
            let literals = LITERALS.into_iter().filter_map(&mut accepted).collect();
            self.interface.literals = literals;
            self.add_operators(&site, lists, documents);
            self.add_directives(&site, lists, documents);
        }
        self.add_mentions(lists, documents);
        let Some(Evaluator { site, statement }) = &self.evaluator else { return };
        let is_expression = |term: &&mut Term| {
            let is_value = term.forms[0].is_call() || term.forms[0].0.starts_with('<');
            is_value && term.place == site.place && term.command == site.command && !term.frame.is_statement()
        };
        self.interface
            .terms
            .iter_mut()
            .filter(is_expression)
            .for_each(|term| term.frame = term.frame.inside(statement));
    }

    fn evaluates(&mut self, site: &Site, form: &Syntax) -> bool {
        let reply = self.examiner.reply(site, form);
        reply.is_some_and(|(_, result)| result.exit.is_success() && !is_refusal(&result) && !result.stdout.is_empty())
    }

    fn is_known(&self, word: &str) -> bool {
        self.interface.term(word).is_some()
    }

    /// Tables of precedence have every layout, so any symbol that the docs set apart is tried in an expression.
    fn add_operators(&mut self, site: &Site, lists: &[(usize, List)], documents: &[Document]) {
        let listed = lists.iter().flat_map(|(_, list)| &list.entries).map(|entry| entry.word.as_str());
        let quoted = documents.iter().flat_map(|document| &document.spans).map(String::as_str);
        let rows = documents.iter().flat_map(|document| document.text.lines()).flat_map(operators_in_row);
        let mut words = Vec::new();
        for word in rows.chain(listed).chain(quoted).filter(|word| is_operator(word) && !self.is_known(word)) {
            if words.len() < MAX_OPERATORS {
                extend_once(&mut words, [word.to_owned()]);
            }
        }
        for word in words {
            let is_assignment = word.ends_with('=') && !["==", "!=", "~=", "<=", ">="].contains(&word.as_str());
            let forms = match is_assignment {
                true => vec![format!("<var> {word} <y>")],
                false => vec![
                    format!("<x> {word} <y>"),
                    format!("{word} <x>"),
                    format!("<var> {word}"),
                    format!("{word} <string>"),
                ],
            };
            if let Some(form) = forms.into_iter().map(Syntax).find(|form| self.evaluates(site, form)) {
                let entry = Entry { word, forms: vec![form.clone()], description: String::new() };
                self.add(
                    site,
                    "Operators in the text",
                    &entry,
                    Verdict { answer: Answer::Printed, form, is_checked: false },
                );
            }
        }
    }

    /// They stand inside a string: escapes in any, and the others in the format or the pattern of a function.
    fn add_directives(&mut self, site: &Site, lists: &[(usize, List)], documents: &[Document]) {
        let in_sentences: Vec<List> = documents.iter().flat_map(|document| directives_in(&document.text)).collect();
        for list in lists.iter().map(|(_, list)| list).chain(&in_sentences) {
            for mark in ['%', '\\'] {
                let is_new = |entry: &&Entry| {
                    entry.word.len() == 2 && entry.word.starts_with(mark) && !self.is_known(&entry.word)
                };
                let entries: Vec<&Entry> = list.entries.iter().filter(is_new).collect();
                let carriers = if mark == '%' { self.carriers(list) } else { vec![format!("\"[{}]\"", Frame::HOLE)] };
                let mut best: Vec<(Entry, Verdict)> = Vec::new();
                for carrier in carriers.iter().filter(|_| entries.len() > 1) {
                    let carried = |entry: &&Entry| {
                        let entry = Entry {
                            forms: vec![Syntax(carrier.replace(Frame::HOLE, &entry.word))],
                            ..(*entry).clone()
                        };
                        let verdict = self.examiner.judge(site, &entry, false);
                        (verdict.answer >= Answer::Accepted).then_some((entry, verdict))
                    };
                    let known: Vec<_> = entries.iter().filter_map(carried).collect();
                    best = if known.len() > best.len() { known } else { best };
                    if best.len() == entries.len() {
                        break;
                    }
                }
                let title = self.title(list);
                best.into_iter().for_each(|(entry, verdict)| self.add(site, &title, &entry, verdict));
            }
        }
    }

    /// Calls with a hole in their format or pattern. Those that the list speaks of come first.
    fn carriers(&self, list: &List) -> Vec<String> {
        let about = format!("{} {}", list.heading, list.introduction).to_lowercase();
        let mut carriers: Vec<(bool, String)> = Vec::new();
        for term in self.interface.terms.iter().filter(|term| term.kind == TermKind::Function) {
            let Some(form) = term.forms.iter().take(2).rfind(|form| form.is_call()) else { continue };
            let Some(slot) = form.parameters().find(|name| pattern!("^(format|fmt|pattern)").is_match(name)) else {
                continue;
            };
            let is_pattern = slot.starts_with("pattern");
            let words = form.words(|name| match name {
                _ if name == slot => format!("\"{}\"", Frame::HOLE),
                _ if is_pattern && pattern!("^(s|str|string|text)$").is_match(name) => SUBJECT.into(),
                _ => format!("<{name}>"),
            });
            let speaks_of_patterns = pattern!("pattern|class").is_match(&about);
            carriers.push((!about.contains(&term.word) && is_pattern != speaks_of_patterns, words.join(" ")));
        }
        carriers.sort_by_key(|(is_unlikely, _)| *is_unlikely);
        carriers.into_iter().map(|(_, call)| call).take(MAX_CARRIERS).collect()
    }

    /// A language's manual names some of its words only in sentences, or among others that the original lacks.
    fn add_mentions(&mut self, lists: &[(usize, List)], documents: &[Document]) {
        let is_language = |term: &&Term| term.is_checked && term.forms[0].is_call();
        let Some(known) = self.interface.terms.iter().find(is_language) else { return };
        let site = Site { command: known.command.clone(), place: known.place.clone(), frame: known.frame.clone() };
        let listed = lists.iter().flat_map(|(_, list)| &list.entries).filter(|entry| entry.forms[0].is_call());
        let spans = documents.iter().flat_map(|document| &document.spans).flat_map(|span| tag::read(span));
        let quoted = spans.map(|found| Entry { word: found.word, forms: found.forms, description: String::new() });
        let mut entries: Vec<Entry> = Vec::new();
        for found in listed.cloned().chain(quoted) {
            let is_new = !self.is_known(&found.word) && entries.iter().all(|entry| entry.word != found.word);
            let is_plain = found.forms[0].is_call() || found.forms[0].0 == found.word;
            if is_new && is_plain && pattern!(r"^@?[a-z]\w{2,}(\.\w+)?$").is_match(&found.word) {
                entries.push(found);
            }
            if entries.len() == MAX_MENTIONS {
                break;
            }
        }
        for entry in &entries {
            let verdict = self.examiner.judge(&site, entry, false);
            if verdict.answer >= Answer::Known {
                self.add(&site, "Named in the text", entry, verdict);
            }
        }
    }
}

fn is_operator(word: &str) -> bool {
    pattern!(r"^([-+*/%^<>=!&|~?.#$]{1,3}|and|or|not|xor|mod|div)$").is_match(word)
}

/// The symbols of a row that ends with some after a gap, or has little else.
fn operators_in_row(row: &str) -> Vec<&str> {
    let is_symbol = |word: &&str| is_operator(word) && !word.contains(char::is_alphabetic);
    let symbols: Vec<&str> = row.split_whitespace().filter(is_symbol).collect();
    let is_column = row
        .trim()
        .split_once("  ")
        .and_then(|(_, rest)| rest.split_whitespace().next())
        .is_some_and(|first| is_symbol(&first));
    if is_column || symbols.len() * 2 > row.split_whitespace().count() { symbols } else { Vec::new() }
}

/// Runs such as "%c, %d and %s" in a sentence.
fn directives_in(text: &str) -> Vec<List> {
    let list = |run: regex::Match| {
        let entry = |word: regex::Match| Entry {
            word: word.as_str().into(),
            forms: vec![Syntax(word.as_str().into())],
            description: String::new(),
        };
        let entries = pattern!("%[A-Za-z%]").find_iter(run.as_str()).map(entry).collect();
        List { heading: "Conversions".into(), entries, ..List::default() }
    };
    pattern!(r"%[A-Za-z%](?:,?\s+(?:(?:and|or)\s+)?%[A-Za-z%]){2,}").find_iter(text).map(list).collect()
}
