//! The sections of the docs that tell how the program is used, each with the words that a use of it would have.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use model::text::pattern;
use model::{Case, Interface};

use super::Document;

/// A word that more sections have says little about any of them.
const MOST_SECTIONS_A_WORD: usize = 2;

pub struct Section {
    pub title: String,
    pub words: BTreeSet<String>,
}

/// A line by itself at the margin that is no sentence.
fn is_heading(line: &str, above: Option<&str>) -> bool {
    above.is_none_or(|above| above.trim().is_empty())
        && pattern!(r"^ {0,3}(#+ )?[A-Z][\w /&'-]{2,50}:?$").is_match(line)
        && line.split(' ').filter(|word| !word.is_empty()).count() <= 6
}

/// Options, operators and names, as they stand in a text or in a case.
fn words_of(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"--?[A-Za-z][\w-]*|[A-Za-z_][\w-]*|[^\w\s]{1,3}").find_iter(text).map(|word| word.as_str())
}

impl Section {
    pub fn all_in(documents: &[Document], interface: &Interface) -> Vec<Section> {
        let options = interface.commands.iter().flat_map(|command| &command.options).filter(|it| !it.is_informative());
        let verbs = interface.commands.iter().flat_map(|command| command.path.last());
        let terms = interface.terms.iter().map(|term| &term.word);
        let features =
            BTreeSet::from_iter(options.flat_map(|option| &option.names).chain(verbs).chain(&interface.variables));
        let terms = BTreeSet::from_iter(terms.map(String::as_str));
        let mut sections: Vec<Section> = Vec::new();
        for document in documents {
            let spans = BTreeSet::from_iter(document.spans.iter().flat_map(|span| words_of(span)));
            let (mut above, first) = (None, sections.len());
            for line in document.text.lines() {
                if is_heading(line, above.replace(line)) {
                    sections.push(Section { title: line.trim_matches([' ', '#', ':']).into(), words: BTreeSet::new() });
                } else if let Some(section) = sections[first..].last_mut() {
                    // A plain word counts only where the docs set it as code.
                    let is_feature = |word: &&str| {
                        let is_code = word.starts_with('-') || spans.contains(word) || word.contains('_');
                        is_code && (features.contains(&word.to_string()) || terms.contains(word))
                    };
                    section.words.extend(words_of(line).filter(is_feature).map(str::to_owned));
                    let shown = interface.example_sources.iter().zip(&interface.examples);
                    for (_, case) in
                        shown.filter(|(source, _)| source.line.lines().next().is_some_and(|it| line.ends_with(it)))
                    {
                        let args = case.last_step().args.iter().map(|arg| arg.text().into_owned());
                        let marks = args.flat_map(|arg| Vec::from_iter(words_of(&arg).map(str::to_owned)));
                        section.words.extend(marks.filter(|word| !word.starts_with(char::is_alphabetic)));
                    }
                }
            }
        }
        let is_aside = pattern!(
            r"(?i)^(name|synopsis|usage|see also|authors?|licen[sc]e|copyright|credits|contribut|bugs|reporting|history|change|release|install|build|compil|download|develop|test|bench|related|alternativ|table of|contents)"
        );
        sections.retain(|section| !is_aside.is_match(&section.title));
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        sections
            .iter()
            .flat_map(|section| &section.words)
            .for_each(|word| *counts.entry(word.clone()).or_default() += 1);
        sections.iter_mut().for_each(|section| section.words.retain(|word| counts[word] <= MOST_SECTIONS_A_WORD));
        sections.retain(|section| !section.words.is_empty());
        sections
    }

    /// Leaves those of which no case has a word.
    pub fn keep_unused(sections: &mut Vec<Section>, cases: &[Case], interface: &Interface) {
        let mut used = BTreeSet::new();
        for step in cases.iter().flat_map(|case| &case.steps) {
            let line = super::Line::parse(&step.args, interface);
            used.extend(
                line.flags().flat_map(|flag| flag.option(interface).names.clone()).chain(step.env.keys().cloned()),
            );
        }
        let args = cases.iter().flat_map(|case| &case.steps).flat_map(|step| &step.args);
        for text in args.chain(cases.iter().flat_map(Case::data)) {
            used.extend(words_of(&text[..text.len().min(4000)].to_str_lossy()).map(str::to_owned));
        }
        sections.retain(|section| section.words.is_disjoint(&used));
    }
}

#[cfg(test)]
mod tests {
    use model::Step;

    use super::*;
    use crate::interface_from_docs;

    #[test]
    fn a_section_is_unused_until_a_case_has_one_of_its_own_words() {
        let docs = [Document::parse(
            "# Options\n\n    -a, --all  everything\n    -n  no newline\n\n# Nested values\n\n```\n$ tool a[]=1\n```\n\n\
             # Installation\n\nRun `make -n`.\n\n# Why\n\nBecause.\n",
        )];
        let interface = interface_from_docs("tool", &docs);
        let unused = |args: &[&str]| {
            let mut sections = Section::all_in(&docs, &interface);
            Section::keep_unused(&mut sections, &[Case::single(Step::with_args(args.iter().copied()))], &interface);
            Vec::from_iter(sections.into_iter().map(|section| section.title))
        };
        assert_eq!(unused(&["x=1"]), ["Options", "Nested values"]);
        assert_eq!(unused(&["-a"]), ["Nested values"]);
        assert!(unused(&["--all", "b[]=2"]).is_empty());
    }
}
