//! The formats of text that a rule of the same name in `corpora/` makes whole.

use bstr::ByteSlice;
use fastrand::Rng;

use super::{Format, RARE, SPECIAL, UNCOMMON};
use crate::{Grammar, edges, one_in};

pub struct Written {
    name: &'static str,
    endings: &'static [&'static str],
    prior: f64,
    words: Option<&'static str>,
    /// An option with its name in it is about it. Other names mostly mean something else there.
    has_own_name: bool,
    /// Docs that show a language may be showing this one.
    is_code: bool,
    /// What may stand for a space between two tokens.
    gaps: &'static [&'static str],
}

const DATA: Written = Written {
    name: "",
    endings: &[".txt"],
    prior: UNCOMMON,
    words: None,
    has_own_name: true,
    is_code: false,
    gaps: &[],
};
const OWN_LANGUAGE: Written = Written { prior: RARE, is_code: true, ..DATA };
const LANGUAGE: Written = Written { prior: SPECIAL, has_own_name: false, ..DATA };
const BRACED_GAPS: &[&str] = &["  ", "\t", "\n", "\n\n", " /* note */ "];

pub const ALL: &[Written] = &[
    Written { name: "yaml", endings: &[".yaml", ".yml"], words: Some("ya?ml"), ..DATA },
    Written { name: "toml", endings: &[".toml"], words: Some("toml"), ..DATA },
    Written { name: "markdown", endings: &[".md", ".markdown"], words: Some("markdown|commonmark"), ..DATA },
    Written { name: "encoded", ..DATA },
    Written { name: "source", endings: &[".c", ".h"], words: Some("source code"), has_own_name: false, ..DATA },
    Written { name: "script", ..OWN_LANGUAGE },
    Written { name: "calculation", ..OWN_LANGUAGE },
    Written { name: "fragment", ..OWN_LANGUAGE },
    Written {
        name: "sql",
        endings: &[".sql"],
        words: Some("sql"),
        gaps: &["  ", "\t", "\n", "\n\n", "\r\n", " -- note\n", "\n-- note\n", " /* note */ ", "/* note */"],
        ..OWN_LANGUAGE
    },
    Written {
        name: "shell",
        endings: &[".sh", ".bash"],
        prior: RARE,
        words: Some("shell (?:program|script|code)s?"),
        gaps: &["  ", "\t", " \\\n"],
        ..LANGUAGE
    },
    // The bare name of a language mostly says what the program itself is written in.
    Written {
        name: "python",
        endings: &[".py"],
        words: Some("python (?:source|code|file|program|script)s?"),
        ..LANGUAGE
    },
    Written {
        name: "javascript",
        endings: &[".js", ".mjs"],
        words: Some("javascript (?:source|code|file|program|engine)s?|ecmascript"),
        gaps: BRACED_GAPS,
        ..LANGUAGE
    },
    Written {
        name: "c",
        endings: &[".c", ".h"],
        words: Some("c (?:source|code|file|program|compiler)s?"),
        gaps: &["  ", "\t", " /* note */ "],
        ..LANGUAGE
    },
    Written {
        name: "stylesheet",
        endings: &[".css", ".scss"],
        words: Some("style ?sheets?|scss|sass|css files?"),
        gaps: BRACED_GAPS,
        ..LANGUAGE
    },
];

impl Format for Written {
    fn name(&self) -> &'static str {
        self.name
    }

    fn endings(&self) -> &'static [&'static str] {
        self.endings
    }

    fn prior(&self) -> f64 {
        self.prior
    }

    fn is_code(&self) -> bool {
        self.is_code
    }

    fn words(&self) -> Option<&'static str> {
        self.words
    }

    fn is_named_by(&self, word: &str) -> bool {
        self.has_own_name && self.words.is_some() && word.contains(self.name)
    }

    /// Code is mostly laid out anew, which keeps its meaning.
    fn mutate(&self, data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
        if self.gaps.is_empty() || one_in(4, rng) {
            return edges::roughen(data, grammar, rng);
        } else if one_in(3, rng) {
            data.make_ascii_lowercase();
        }
        let rarity = 1 << rng.u32(2..6);
        let mut gap = || if one_in(rarity, rng) { self.gaps[rng.usize(..self.gaps.len())] } else { " " };
        let mut words = data.split_str(" ");
        let first = words.next().unwrap_or_default().to_vec();
        *data = words.fold(first, |text, word| [&text, gap().as_bytes(), word].concat());
    }
}
