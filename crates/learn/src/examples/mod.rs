//! Turns the shell lines in the docs into cases, with the input that the docs give them. The lines are
//! parsed, and nothing on them but the original is ever run.

mod call;
mod fitting;
mod invented;
mod producers;
mod seeds;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::HashSet;

use call::Data;
use fitting::Fitter;
pub use fitting::Original;
pub use invented::Sample;
pub use seeds::{Flaw, Neighbours, SeedScript};
use shell::Shell;
use transcript::Entry;

use super::{Document, dialects, limits};
use model::text::pattern;
use model::{Case, ExampleSource, Interface};

/// Each name that is tried means another reading of a document.
const MAX_OTHER_NAMES: usize = 6;

/// Adds the examples of all the documents, each once.
pub fn add(name: &str, documents: &[Document], samples: &[Sample], original: Original, interface: &mut Interface) {
    let other_names = other_names(documents);
    let mut seen = HashSet::new();
    let found = documents.iter().flat_map(|document| {
        // A program that was renamed, say to `executable`, keeps its old name in the docs.
        let is_renamed = !document.text.contains(&format!("{name} "));
        let names = [name].into_iter().chain(other_names.iter().map(String::as_str).filter(|_| is_renamed));
        let mut each = names.map(|name| examples(name, document, samples, original));
        each.find(|found| !found.is_empty()).unwrap_or_default()
    });
    let distinct = found.filter(|(case, _)| seen.insert(case.clone()));
    let found: Vec<_> = limits::EXAMPLES.take(distinct, &mut interface.notes);
    (interface.examples, interface.example_sources) = found.into_iter().unzip();
}

/// What the first usage line of each document calls the program, and the first word of a title.
fn other_names(documents: &[Document]) -> Vec<String> {
    let in_usage =
        documents.iter().filter_map(|document| Some(dialects::usages(&document.text).into_iter().next()?.program));
    let title = |document: &Document| {
        Some(pattern!(r"\A\s*([\w-]+)(?:\n|:| [-–—(v\d])").captures(&document.text)?[1].to_lowercase())
    };
    let mut names = Vec::new();
    let plausible =
        in_usage.chain(documents.iter().filter_map(title)).filter(|name| pattern!(r"^[a-z][\w.-]+$").is_match(name));
    super::help::extend_once(&mut names, plausible.take(MAX_OTHER_NAMES));
    names
}

fn examples(name: &str, document: &Document, samples: &[Sample], original: Original) -> Vec<(Case, ExampleSource)> {
    let entries = transcript::entries(document, name);
    let mut fitter = Fitter::new(original, samples);
    let mut shell = Shell::new(name, &mut fitter);
    let show = |shell: &mut Shell, entry: &Entry| {
        if let Entry::File { path, content } = entry {
            shell.files.insert(path.trim_start_matches("./").to_owned(), Data::Shown(content.clone().into()));
        }
    };
    // A file may be printed only after its first use.
    entries.iter().rev().for_each(|entry| show(&mut shell, entry));
    for entry in &entries {
        match entry {
            Entry::Command(_) if shell.found.len() > limits::EXAMPLES.most => break,
            Entry::Command(line) => shell.follow(line),
            file => show(&mut shell, file),
        }
    }
    shell.found
}
