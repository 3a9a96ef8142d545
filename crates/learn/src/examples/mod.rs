//! Turns the shell lines in the docs into cases, with the input that the docs give them.

mod call;
mod fitting;
mod invented;
mod script;
mod syntax;
mod transcript;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use exec::capture::{self, NUMBER_VARIABLE, Script, Shell};
use exec::{Pool, Program};
use fitting::Fitter;
pub use fitting::Original;
pub use invented::Sample;
use script::{Planned, Writer};
use transcript::{Entry, Setting};

use super::{Document, dialects, limits};
use model::text::pattern;
use model::{Case, Caveat, ExampleSource, Interface};

/// Each name that is tried means another reading of a document.
const MAX_OTHER_NAMES: usize = 6;

/// For all of a document's commands, and for one call of the original among them.
const SCRIPT_TIME: Duration = Duration::from_secs(10);
const CALL_TIME: Duration = Duration::from_secs(1);

/// What examples are tried with. Without a pool, only those count that need no shell.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub pool: Option<&'a Pool>,
    pub original: Original<'a>,
    pub samples: &'a [Sample],
}

/// Adds the examples of all the documents, each once, and the names by which they call the program.
pub fn add(name: &str, documents: &[Document], bench: Bench, interface: &mut Interface) {
    let other_names = other_names(documents);
    // The program's own help knows its name. A title may be any word, such as the name of another tool.
    let is_its_own = |other: &&String| {
        Program::on_path(other).is_none() || documents.first().and_then(name_in_usage).as_ref() == Some(other)
    };
    interface.names = other_names.iter().filter(is_its_own).cloned().collect();
    let mut seen = HashSet::new();
    let found = documents.iter().flat_map(|document| {
        // A program that was renamed, say to `executable`, keeps its old name in the docs.
        let is_renamed = !document.text.contains(&format!("{name} "));
        let names = [name].into_iter().chain(other_names.iter().map(String::as_str).filter(|_| is_renamed));
        let mut each = names.map(|name| examples(name, document, bench));
        each.find(|found| !found.is_empty()).unwrap_or_default()
    });
    let distinct = found.filter(|(case, _)| seen.insert(case.clone()));
    let found: Vec<_> = limits::EXAMPLES.take(distinct, &mut interface.notes);
    (interface.examples, interface.example_sources) = found.into_iter().unzip();
}

fn name_in_usage(document: &Document) -> Option<String> {
    Some(dialects::usages(&document.text).into_iter().next()?.program)
}

/// What the first usage line of each document calls the program, and the first word of a title.
fn other_names(documents: &[Document]) -> Vec<String> {
    let in_usage = documents.iter().filter_map(name_in_usage);
    let title = |document: &Document| {
        Some(pattern!(r"\A\s*([\w-]+)(?:\n|:| [-–—(v\d])").captures(&document.text)?[1].to_lowercase())
    };
    let mut names = Vec::new();
    let plausible =
        in_usage.chain(documents.iter().filter_map(title)).filter(|name| pattern!(r"^[a-z][\w.-]+$").is_match(name));
    super::help::extend_once(&mut names, plausible.take(MAX_OTHER_NAMES));
    names
}

fn examples(name: &str, document: &Document, bench: Bench) -> Vec<(Case, ExampleSource)> {
    let (entries, mut writer) = (transcript::entries(document, name), Writer::new(name));
    // A file may be printed only after its first use.
    let files = entries.iter().rev().filter(|entry| matches!(entry, Entry::File { .. }));
    for entry in files.chain(&entries) {
        match entry {
            Entry::Command(_) if writer.planned.len() > limits::EXAMPLES.most => break,
            Entry::Command(line) => writer.follow(line),
            Entry::File { path, content } => writer.show(path, content),
        }
    }
    let mut fitter = Fitter::new(bench.original, bench.samples);
    let example = |Planned { line, call, doubt, .. }: Planned| {
        // The bare name is a heading or a mention more often than an example.
        let is_bare = call.args.is_empty() && call.stdin.is_none() && !call.is_read;
        let fitted = (!is_bare).then(|| fitter.fit(call, line))??;
        let complains = pattern!(r"(?im)^(?:error|fatal)\b").is_match(&line.answer)
            || line.answer.lines().any(|said| said.starts_with(&format!("{name}: ")));
        let caveat = [doubt, fitted.caveat, complains.then_some(Caveat::ShowsFailure)].into_iter().flatten().min();
        let source = ExampleSource { line: line.source.clone(), caveat };
        (!(line.setting == Setting::Mention && fitted.is_refused)).then_some((fitted.case, source))
    };
    settled(writer, name, bench.pool).into_iter().filter_map(example).collect()
}

/// The calls whose words and input are known, once the script has run if any needs it.
fn settled<'a>(Writer { text, mut planned, .. }: Writer<'a>, name: &str, pool: Option<&Pool>) -> Vec<Planned<'a>> {
    let run = |pool: &Pool| {
        let limit = pool.clock.budget().map_or(SCRIPT_TIME, |budget| SCRIPT_TIME.min(budget / 10));
        let (files, links) = Default::default();
        let script = Script {
            interpreter: vec!["/bin/sh".into()],
            text: text.into(),
            files,
            links,
            call_limit: CALL_TIME,
            limit,
        };
        Shell { pool, names: &[name.to_owned()], show: &|_| {} }.run(script).ok()
    };
    if let Some((station, _)) = pool.filter(|_| planned.iter().any(|one| one.needs_shell)).and_then(run) {
        let number = |call: &capture::Call| call.step.env.get(NUMBER_VARIABLE)?.text().parse::<usize>().ok();
        let numbered = station.calls().into_iter().filter_map(|call| Some((number(&call)?, call)));
        for (number, seen) in HashMap::<_, _>::from_iter(numbered) {
            if let Some(one) = planned.get_mut(number).filter(|one| one.needs_shell) {
                one.call.settle(seen, &station);
                one.needs_shell = false;
            }
        }
    }
    planned.retain(|one| !one.needs_shell);
    planned
}

#[cfg(test)]
mod tests;
