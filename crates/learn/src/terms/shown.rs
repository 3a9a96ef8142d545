//! Finds the arguments that the docs' command lines give to a term, such as `echo 0.8 0.9 60 0.4`.

use foldhash::HashMap;
use model::text::pattern;
use model::{Place, Term};

use crate::Document;
use crate::help::extend_once;

pub const MAX_SAMPLES: usize = 3;

/// Only for terms whose arguments are documented. Those of the others mostly point into the example's own input.
pub fn add_samples(terms: &mut [Term], documents: &[Document]) {
    let on_line = terms.iter().enumerate().filter(|(_, term)| term.place == Place::Argument);
    let positions: HashMap<String, usize> = on_line.map(|(at, term)| (term.word.clone(), at)).collect();
    for block in documents.iter().flat_map(|document| &document.blocks).filter(|_| !positions.is_empty()) {
        for line in block.replace("\\\n", " ").lines() {
            let words: Vec<&str> = line.trim_start_matches([' ', '$']).split_whitespace().collect();
            // The first word is the program, whichever of a family it is.
            for (at, word) in words.iter().enumerate().skip(1) {
                let Some(term) = positions.get(*word).map(|position| &mut terms[*position]) else { continue };
                let is_file = |word: &str| pattern!(r"[A-Za-z]\w*\.[a-z]\w{0,4}$").is_match(word);
                let is_argument = |word: &&&str| {
                    pattern!(r"^[\w.,:%=+@-]*\w%?$").is_match(word) && !positions.contains_key(**word) && !is_file(word)
                };
                let count = words[at + 1..].iter().take_while(is_argument).count();
                let required = term.forms[0].0.split(' ').count() - 1;
                let takes_some = term.forms.iter().any(|form| form.0.starts_with(&format!("{word} ")));
                if takes_some && count >= required.max(1) && term.samples.len() < MAX_SAMPLES {
                    extend_once(&mut term.samples, [words[at..=at + count].join(" ")]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use model::Syntax;

    use super::*;

    #[test]
    fn a_term_keeps_the_arguments_up_to_the_next_term_file_or_pipe() {
        let term = |form: &str| Term {
            word: form.split(' ').next().unwrap().into(),
            forms: vec![Syntax(form.into())],
            ..Term::default()
        };
        let mut terms = ["mix <a> <b>", "cut <n>", "flip"].map(term);
        let page = "```\nview a.png mix 0.5 \\\n  2 -s cut 3 b.png\n$ tool flip 9 mix 1 | cut $n\n```\n";
        add_samples(&mut terms, &[Document::parse(page)]);
        assert_eq!(terms.map(|term| term.samples.join(";")), ["mix 0.5 2 -s", "cut 3", ""]);
    }
}
