//! Decides which of the docs' lists hold terms, and adds those to the interface.

use model::text::{clip, pattern};
use model::words::is_usage;
use model::{Interface, Operand, Opt, Place, Syntax, Takes, Term, TermKind, Value};

use super::confirm::{Answer, Ask, Examiner, Verdict, sample};
use super::frames::{self, Site};
use super::language::Evaluator;
use super::lists::{self, Entry, List};
use super::shown::{self, MAX_SAMPLES};
use super::{tag, unconfirmed};
use crate::help::extend_once;
use crate::{Document, Sample, kinds_for, limits, options_named_in};

const MAX_FORMS: usize = 5;
const MAX_RELATED: usize = 4;
const MAX_TITLE: usize = 50;
const MAX_DESCRIPTION: usize = 100;
/// Each word of a list up to this long is put to the original; of a longer one, only if the sample is mixed.
const SHORT_LIST: usize = 20;
const LONG_LIST: usize = 6;
/// The sites tried for a list that nothing but its layout recommends.
const FEW_SITES: usize = 3;

pub(super) struct Catalogue<'a, 'b> {
    pub interface: &'b mut Interface,
    pub examiner: Examiner<'a>,
    /// Where earlier lists were confirmed.
    pub sites: Vec<Site>,
    pub evaluator: Option<Evaluator>,
    /// A file in the format that the program is made for.
    input: Option<&'a Sample>,
}

/// `documents` are about the program, and `helps` holds the help of each command.
pub fn read_terms(interface: &mut Interface, documents: &[Document], helps: &[String], samples: &[Sample], ask: &Ask) {
    let texts = helps.iter().enumerate().skip(1).chain(documents.iter().map(|document| (0, &document.text)));
    let mut found: Vec<(usize, List)> =
        texts.flat_map(|(command, text)| lists::read(text).into_iter().map(move |list| (command, list))).collect();
    found.extend((0..interface.commands.len()).flat_map(|at| usage_lists(interface, at)));
    for (command, list) in &mut found {
        *command = interface.child(*command, &list.heading).unwrap_or(*command);
        hand_over_known(interface, *command, list);
    }
    // Time may run out, and keys must be known before their values.
    let has_keys = |list: &List| list.entries.iter().any(|entry| pattern!(r"\w=$").is_match(&entry.word));
    found.sort_by_key(|(_, list)| (!list.is_promising(), !has_keys(list), list.entries.len() < LONG_LIST));
    let entries = || found.iter().flat_map(|(_, list)| &list.entries);
    let calls_with =
        |mark| entries().filter(|entry| entry.forms.iter().any(|form| form.is_call() && form.0.contains(mark))).count();
    let separator = if calls_with(';') > calls_with(',') { ';' } else { ',' };
    let examiner = Examiner::new(ask, entries().map(|entry| entry.word.clone()).collect(), separator);
    let input = samples.iter().find(|sample| sample.is_suggested);
    let mut catalogue = Catalogue { interface, examiner, sites: Vec::new(), evaluator: None, input };
    for (command, list) in &found {
        catalogue.consider(*command, list);
    }
    catalogue.read_language(&found, documents);
    catalogue.finish();
    shown::add_samples(&mut interface.terms, documents);
    unconfirmed::note(interface, &found);
}

/// The words that a usage line offers for an operand, as in `{start|stop}`.
fn usage_lists(interface: &Interface, command: usize) -> Vec<(usize, List)> {
    let operands = interface.commands[command].forms.iter().flatten();
    let entry =
        |word: &String| Entry { word: word.clone(), forms: vec![Syntax(word.clone())], description: String::new() };
    let entries =
        operands.flat_map(|operand| &operand.value.listed).filter(|word| !tag::read(word).is_empty()).map(entry);
    vec![(command, List { heading: "Operands".into(), entries: entries.collect(), ..List::default() })]
}

/// Options, their listed values and subcommands are features already. A subcommand may still lack its operands.
fn hand_over_known(interface: &mut Interface, command: usize, list: &mut List) {
    for entry in std::mem::take(&mut list.entries) {
        let mut options = interface.lineage(command).flat_map(|at| &interface.commands[at].options);
        let is_option = options.any(|option| {
            let may_own = list.owner.as_ref().is_none_or(|owner| option.is_spelled(owner));
            let is_about =
                list.owner.is_some() || format!("{} {}", list.heading, list.introduction).contains(&option.value.name);
            (option.is_spelled(&entry.word) && !option.hidden)
                || (may_own && is_about && option.value.listed.contains(&entry.word))
        });
        drop(options);
        if let Some(child) =
            interface.child(command, &entry.word).filter(|_| list.owner.is_none() && !list.speaks_of_functions())
        {
            list.subcommands += 1;
            let operand = |name: &str| Operand {
                value: Value { name: name.into(), kinds: kinds_for(name, ""), ..Value::default() },
                ..Operand::default()
            };
            let forms = entry.forms.iter().map(|form| form.parameters().map(operand).collect::<Vec<_>>());
            if interface.commands[child].forms.is_empty() {
                interface.commands[child].forms.extend(forms.filter(|form| !form.is_empty()));
            }
        } else if !is_option {
            list.entries.push(entry);
        }
    }
}

/// How well a site suits a sample. Nothing if it does not.
fn score(verdicts: &[Verdict], is_trusted: bool) -> Option<usize> {
    let count = |least: Answer| verdicts.iter().filter(|verdict| verdict.answer >= least).count();
    let is_enough = match is_trusted {
        true => count(Answer::Doubtful) > 0,
        false => count(Answer::Doubtful) >= 2 && count(Answer::Known) > 0,
    };
    is_enough.then(|| [Answer::Doubtful, Answer::Known, Answer::Accepted, Answer::Printed].map(count).iter().sum())
}

impl Catalogue<'_, '_> {
    fn consider(&mut self, command: usize, list: &List) {
        if list.is_example() || list.entries.is_empty() || (list.entries.len() < 2 && !list.is_promising()) {
            return;
        }
        let own = &self.interface.commands[command];
        let owned = frames::owned(list, own, self.interface);
        let mut free = if list.owner.is_some() { Vec::new() } else { frames::free(list, own, self.interface) };
        free.truncate(match (list.is_promising(), self.sites.is_empty()) {
            _ if list.entries.len() < 2 => 0,
            (true, is_first) if is_first || list.entries.len() >= LONG_LIST => usize::MAX,
            (false, false) => 0,
            _ => FEW_SITES,
        });
        if let Some(input) = self.input.filter(|_| free.len() > FEW_SITES) {
            free.extend(frames::with_own_input(own, input));
        }
        let is_script =
            |site: &Site| self.sites.iter().any(|known| known.place == Place::Script && known.frame == site.frame);
        free.retain(|site| !is_script(site));
        let text = format!("{} {}", list.heading, list.introduction);
        let is_named = |option: &&Opt| {
            let words = option.name().trim_start_matches('-').replace('-', " ");
            options_named_in(&text).any(|name| option.is_spelled(name))
                || (words.contains(' ') && text.contains(&words))
        };
        let flags = own.options.iter().filter(|option| option.takes == Takes::Nothing && !option.is_informative());
        let needs: Vec<&str> = flags.filter(is_named).map(Opt::name).take(2).collect();
        let trusted = self.sites.iter().filter(|site| match site.place {
            Place::Value(_) => false,
            Place::Argument => list.owner.is_none() && !list.entries.iter().any(|entry| entry.forms[0].is_call()),
            Place::Script | Place::Input => list.owner.is_none(),
        });
        let likeliest = trusted.clone().next().filter(|_| list.is_said_to_hold_terms()).cloned();
        let mut sites: Vec<Site> = owned.iter().chain(trusted).cloned().collect();
        let with_needs: Vec<Site> =
            sites.iter().flat_map(|site| needs.iter().map(|name| site.with_option(name))).collect();
        sites.extend(with_needs.into_iter().chain(free));
        // Help and manual often hold the same list, and a key's value may be spelled like another key's.
        let is_keyed = |site: &Site| matches!(&site.place, Place::Value(owner) if owner.ends_with('='));
        let keyed: Vec<&Site> = owned.iter().filter(|site| is_keyed(site)).collect();
        let mut entries: Vec<&Entry> = Vec::new();
        for entry in &list.entries {
            let is_same = |term: &&mut Term| {
                term.word == entry.word
                    && (owned.iter().any(|site| site.place == term.place)
                        || (list.owner.is_none() && keyed.is_empty() && !matches!(term.place, Place::Value(_))))
            };
            match self.interface.terms.iter_mut().find(is_same) {
                Some(term) => describe(term, entry),
                None => entries.push(entry),
            }
        }
        let is_partly_known = entries.len() < list.entries.len();
        let Some((site, verdicts)) = self.best_site(&sites, &entries, list, is_partly_known) else {
            if let Some(site) = likeliest.filter(|_| self.examiner.was_cut_short && entries.len() >= LONG_LIST) {
                self.add_list(&site, list, &entries, &[]);
            }
            return;
        };
        self.look_for_evaluator(&site);
        self.add_list(&site, list, &entries, &verdicts);
        for other in keyed.into_iter().filter(|other| **other != site && is_keyed(&site)) {
            self.add_list(other, list, &entries, &[]);
        }
    }

    fn best_site(
        &mut self,
        sites: &[Site],
        entries: &[&Entry],
        list: &List,
        is_partly_known: bool,
    ) -> Option<(Site, Vec<Verdict>)> {
        let sample = sample(entries);
        let mut best: Option<(usize, Site, Vec<Verdict>)> = None;
        for site in sites.iter().filter(|_| !sample.is_empty()) {
            let is_alike = |known: &Site| known.place == site.place && known.command == site.command;
            let is_trusted =
                self.sites.iter().any(is_alike) || (is_partly_known && matches!(site.place, Place::Value(_)));
            let verdicts = self.examiner.judge_sample(site, &sample, list.speaks_of_functions());
            let Some(score) = score(&verdicts, is_trusted) else { continue };
            // Each word scores from 1 to 4. A place that is known already needs only that the words are known there.
            let is_plain = score > 3 * sample.len() || (self.sites.contains(site) && score >= 2 * sample.len());
            // A program may name an unknown word before it looks at its input, so that any site seems to do.
            let is_ready = !site.frame.files.is_empty() && self.examiner.accepts_without_term(site);
            let score = score + if is_ready { sample.len() } else { 0 };
            if best.as_ref().is_none_or(|(known, ..)| score > *known) {
                best = Some((score, site.clone(), verdicts));
            }
            if is_plain {
                break;
            }
        }
        best.map(|(_, site, verdicts)| (site, verdicts))
    }

    fn add_list(&mut self, site: &Site, list: &List, entries: &[&Entry], verdicts: &[Verdict]) {
        let is_whole = entries.len() > SHORT_LIST
            && !verdicts.is_empty()
            && verdicts.iter().all(|verdict| verdict.answer >= Answer::Known);
        let is_called = verdicts.iter().all(|verdict| verdict.form.is_call());
        let title = self.title(list);
        for entry in entries {
            let is_plain = pattern!(r"^[%@]?\w+$").is_match(&entry.word);
            let verdict = match is_whole && is_plain {
                true if is_called && !entry.forms[0].is_call() => {
                    Verdict { form: Syntax::call(&entry.word, 1, self.examiner.separator), ..verdicts[0].clone() }
                }
                true => Verdict { form: entry.forms[0].clone(), ..verdicts[0].clone() },
                false => self.examiner.judge(site, entry, list.speaks_of_functions()),
            };
            if verdict.answer > Answer::Unknown
                && (verdict.answer >= Answer::Accepted || list.entries.len() > 1 || is_plain)
            {
                self.add(site, &title, entry, verdict);
            } else if self.examiner.was_cut_short && is_plain {
                // There was no time to ask, so the search must show that the original knows it.
                self.add(site, &title, entry, Verdict { is_checked: false, ..verdict });
            }
        }
        if !self.sites.contains(site) {
            self.sites.push(site.clone());
        }
    }

    /// One that no other list has.
    pub(super) fn title(&self, list: &List) -> String {
        let lead_in = list.introduction.strip_suffix(':').and_then(|text| text.rsplit(". ").next()).map(str::trim);
        let heading = Some(list.heading.as_str()).filter(|heading| !is_usage(heading.as_bytes()));
        let name =
            clip(list.owner.as_deref().or(lead_in).or(heading).unwrap_or("Operands").trim_end_matches(':'), MAX_TITLE);
        let numbered = (2..).map(|number| format!("{name} ({number})"));
        let mut titles = [name.clone()].into_iter().chain(numbered);
        titles.find(|title| self.interface.terms.iter().all(|term| term.list != *title)).unwrap_or_default()
    }

    pub(super) fn add(&mut self, site: &Site, title: &str, entry: &Entry, verdict: Verdict) {
        let terms = &mut self.interface.terms;
        if let Some(known) = terms.iter_mut().find(|term| term.word == entry.word && term.place == site.place) {
            return describe(known, entry);
        }
        let mut term = Term {
            word: entry.word.clone(),
            kind: kind_of(&entry.word, &verdict.form, &site.place, title),
            command: site.command.clone(),
            list: title.to_owned(),
            place: site.place.clone(),
            frame: site.frame.clone(),
            forms: vec![verdict.form],
            is_checked: verdict.is_checked,
            ..Term::default()
        };
        describe(&mut term, entry);
        terms.push(term);
    }

    fn finish(self) {
        let Interface { terms, commands, notes, .. } = self.interface;
        *terms = limits::TERMS.take(std::mem::take(terms), notes);
        if self.examiner.was_cut_short && !terms.is_empty() {
            notes.insert(
                "the docs list more words than could be put to the original; some operations may be missing".into(),
            );
        }
        // A word by itself is also a whole script.
        let scripts: Vec<_> =
            terms.iter().filter(|term| term.place == Place::Script).map(|term| term.frame.clone()).collect();
        let words: Vec<String> = terms.iter().map(|term| term.word.clone()).collect();
        let options: Vec<&String> =
            commands.iter().flat_map(|command| &command.options).flat_map(|option| &option.names).collect();
        let phrased: Vec<String> =
            terms.iter().filter(|term| term.forms[0].0.contains(' ')).map(|term| term.list.clone()).collect();
        for term in terms.iter_mut() {
            if term.place == Place::Argument && scripts.contains(&term.frame) && !phrased.contains(&term.list) {
                term.place = Place::Script;
            }
            let known = |name: &String| {
                let key = format!("{name}=");
                words.iter().chain(options.iter().copied()).find(|word| **word == *name || **word == key).cloned()
            };
            term.related =
                term.related.iter().filter_map(known).filter(|word| *word != term.word).take(MAX_RELATED).collect();
        }
        for command in commands {
            command.options.retain(|option| !(option.hidden && words.contains(&option.names[0])));
        }
    }
}

pub(super) fn kind_of(word: &str, form: &Syntax, place: &Place, title: &str) -> TermKind {
    match place {
        _ if word.len() > 1 && word.starts_with(['%', '\\']) && word != "%=" => TermKind::Directive,
        Place::Value(_) => TermKind::Value,
        _ if !word.contains(char::is_alphanumeric) || form.0.starts_with('<') || word == "not" => TermKind::Operator,
        _ if word.ends_with('=') => TermKind::Operand,
        _ if pattern!("(?i)keyword|statement").is_match(title) => TermKind::Keyword,
        _ if form.is_call() || pattern!("(?i)function").is_match(title) => TermKind::Function,
        _ => TermKind::Operation,
    }
}

/// Adds what an entry says of a term.
fn describe(term: &mut Term, entry: &Entry) {
    let (word, text) = (&entry.word, &entry.description);
    let count = pattern!(r"(?i)\b(?:args|arguments|arity) ?[=:] ?(\d)\b")
        .captures(text)
        .and_then(|found| found[1].parse().ok());
    if let Some(count) = count.filter(|_| term.forms[0].is_call()) {
        let separator = if term.forms[0].0.contains(';') { ';' } else { ',' };
        term.forms[0] = Syntax::call(word, count, separator);
    }
    // A row of words leaves out the arguments that an entry elsewhere requires.
    if term.forms[0].0 == *word && entry.forms[0].0.contains(" <") && !term.forms.contains(&entry.forms[0]) {
        term.forms.insert(0, entry.forms[0].clone());
    }
    for form in &entry.forms {
        let is_no_call = term.forms[0].is_call() && form.0 == *word && entry.forms.len() == 1;
        if term.forms.len() < MAX_FORMS && !term.forms.contains(form) && !is_no_call {
            term.forms.push(form.clone());
        }
    }
    let call = pattern!(r#"([\w.@]+)\((?:"[^"\n]*"|\((?:"[^"\n]*"|[^()"\n])*\)|[^()"\n])*\)"#);
    let is_sample = |found: &regex::Captures| {
        found[1] == **word && tag::read(&found[0]).is_empty() && term.forms.iter().any(Syntax::is_call)
    };
    let samples: Vec<String> = call.captures_iter(text).filter(is_sample).map(|found| found[0].to_owned()).collect();
    extend_once(&mut term.samples, samples);
    term.samples.truncate(MAX_SAMPLES);
    let names = pattern!(r"[a-z]\w{2,}").find_iter(text).map(|name| name.as_str());
    extend_once(&mut term.related, options_named_in(text).chain(names).map(str::to_owned));
    if term.description.is_empty() {
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        term.description = clip(line.split(". ").next().unwrap_or_default(), MAX_DESCRIPTION);
    }
}

#[cfg(test)]
mod tests {
    use model::{Case, Exit, StepOutcome};

    use super::*;
    use crate::interface_from_docs;

    const HELP: &str = "Usage: x [OPTION] OP FIELD\n\nOperations:\n  total, least, most, gone\n\nThanks to:\n  ann, bob, eve\n\n\
        Options:\n  --show=FORMAT  how to print\n\nFORMAT may hold:\n  %n  the name\n  %s  the size\n";

    fn terms_of(program: impl Fn(&[String]) -> Result<String, String>) -> Vec<(String, Place)> {
        let documents = [Document::plain(HELP)];
        let mut interface = interface_from_docs("x", &documents);
        let ask = |case: &Case| {
            let args: Vec<String> = case.last_step().args.iter().map(|arg| arg.text().into_owned()).collect();
            Some(match program(&args) {
                Ok(printed) => StepOutcome { stdout: printed.into(), ..StepOutcome::default() },
                Err(said) => StepOutcome { exit: Exit::Code(1), stderr: said.into(), ..StepOutcome::default() },
            })
        };
        read_terms(&mut interface, &documents, &[], &[], &ask);
        interface.terms.into_iter().map(|term| (term.word, term.place)).collect()
    }

    #[test]
    fn only_the_words_that_the_original_knows_are_terms_each_in_its_place() {
        let found = terms_of(|args| match args {
            [show, format, ..] if show == "--show" => Ok(format.replace("%n", "pear").replace("%s", "4")),
            [word, ..] if ["total", "least", "most"].contains(&word.as_str()) => Err("x: missing field".into()),
            _ => Err(format!("x: invalid operation '{}'", args.join(" "))),
        });
        let in_format = |word: &str| (word.to_owned(), Place::Value("--show".into()));
        let operations = ["total", "least", "most"].map(|word| (word.to_owned(), Place::Argument));
        assert_eq!(found, [&operations[..], &[in_format("%n"), in_format("%s")]].concat());
    }

    #[test]
    fn a_program_that_repeats_or_hashes_its_arguments_has_no_terms() {
        assert_eq!(terms_of(|args| Ok(args.join(" "))), []);
        assert_eq!(terms_of(|args| Ok(model::quick_hash(args).to_string())), []);
    }
}
