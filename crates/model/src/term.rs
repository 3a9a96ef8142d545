//! Documented words that are neither options nor subcommands, such as `sum`, `-eq`, `conv=` and `%Y`.

use serde::{Deserialize, Serialize};

use super::text::pattern;
use super::{Bytes, Case, Feature, FeatureKind, FileEntry, Step};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Term {
    /// The key of a `key=value` operand ends with its `=`.
    pub word: String,
    pub kind: TermKind,
    /// The words that select its command; none for the program itself.
    pub command: Vec<String>,
    /// The title of the list that it is in. The others in that list are its siblings.
    pub list: String,
    pub place: Place,
    pub frame: Frame,
    /// The likeliest first.
    pub forms: Vec<Syntax>,
    /// Uses that its description shows, such as `pad("a", 3)`.
    pub samples: Vec<String>,
    /// The options and terms that its description names.
    pub related: Vec<String>,
    pub description: String,
    /// The original refuses a made-up word in its place.
    pub is_checked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TermKind {
    #[default]
    Operation,
    Function,
    Operator,
    Keyword,
    Directive,
    /// The key of a `key=value` operand.
    Operand,
    /// One of the values that an option or a key takes.
    Value,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// An operand by itself, as each of its arguments is.
    #[default]
    Argument,
    /// Inside a script or a format on the command line.
    Script,
    /// Inside the value of this option or key.
    Value(String),
    /// Inside the program that is read from stdin or a file.
    Input,
}

/// A command line and input in which the original knew the term. [`Frame::HOLE`] stands for the term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub args: Vec<String>,
    pub stdin: String,
    /// Input in a format of the program's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileEntry>,
}

/// How a term is written, with `<name>` for each of its arguments: `substr <STRING> <POS>`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Syntax(pub String);

/// A word that the docs list, and that the original never showed to know. Nothing tests it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unconfirmed {
    /// A subcommand has the words of those above it too.
    pub word: String,
    pub kind: FeatureKind,
}

impl Unconfirmed {
    pub fn feature(&self) -> Feature {
        match self.kind {
            FeatureKind::Subcommand => Feature::Verb(self.word.clone()),
            _ => Feature::Keyword(self.word.clone()),
        }
    }
}

impl From<TermKind> for FeatureKind {
    fn from(kind: TermKind) -> Self {
        match kind {
            TermKind::Operation => FeatureKind::Operation,
            TermKind::Function => FeatureKind::Function,
            TermKind::Operator => FeatureKind::Operator,
            TermKind::Keyword => FeatureKind::Keyword,
            TermKind::Directive => FeatureKind::Directive,
            TermKind::Operand => FeatureKind::Operand,
            TermKind::Value => FeatureKind::Value,
        }
    }
}

impl Term {
    pub fn feature(&self) -> Feature {
        Feature::Keyword(self.word.clone())
    }

    /// Whether a sibling can take its place with the same arguments.
    pub fn is_written_like(&self, other: &Term) -> bool {
        let shape = |term: &Term| term.forms[0].respelled(&term.word, "").words(|_| "_".into());
        shape(self) == shape(other)
    }

    pub fn is_sibling_of(&self, other: &Term) -> bool {
        self.list == other.list && self.place == other.place && self.word != other.word
    }

    /// What may stand between it and another term in the same text.
    pub fn joints(&self) -> &'static [&'static str] {
        match self.place {
            _ if self.kind == TermKind::Directive => &[" ", "-"],
            Place::Argument => &[" "],
            Place::Value(_) => &[","],
            Place::Input => &["\n"],
            Place::Script => &[";", " | ", "\n"],
        }
    }

    pub fn is_sound(&self) -> bool {
        !self.word.is_empty() && !self.forms.is_empty()
    }
}

impl Frame {
    pub const HOLE: &str = "<term>";
    /// An argument with this name is a file that holds [`Frame::DATA`].
    pub const FILE: &str = "a.txt";
    /// Lines, a column of numbers and JSON at once.
    pub const DATA: &str = "3\n1\n2\n";

    pub fn case(&self) -> Case {
        let has_file = self.files.is_empty() && self.args.iter().any(|arg| arg == Self::FILE);
        Case {
            files: has_file
                .then(|| FileEntry::file(Self::FILE, Self::DATA))
                .into_iter()
                .chain(self.files.clone())
                .collect(),
            steps: vec![Step {
                stdin: self.stdin.as_str().into(),
                ..Step::with_args(self.args.iter().map(String::as_str))
            }],
        }
    }

    /// The frame with code around its hole. `statement` has a hole of its own.
    pub fn inside(&self, statement: &str) -> Frame {
        let mut frame = self.clone();
        frame.args.iter_mut().chain([&mut frame.stdin]).for_each(|text| *text = text.replace(Self::HOLE, statement));
        frame
    }

    /// Whether it has code around its hole.
    pub fn is_statement(&self) -> bool {
        self.args.iter().chain([&self.stdin]).any(|text| pattern!(r"[ (]<term>").is_match(text))
    }

    /// Puts `words` into the hole of a case's last step: as arguments, or as text with spaces between them.
    pub fn fill(case: &mut Case, words: &[String], place: &Place) {
        use bstr::ByteSlice;
        let (step, text) = (case.last_step_mut(), words.join(" "));
        let fill = |arg: &Bytes| match *place == Place::Argument && arg == Self::HOLE {
            true => words.iter().map(|word| word.as_str().into()).collect(),
            false => vec![Bytes(arg.replace(Self::HOLE, &text))],
        };
        step.args = step.args.iter().flat_map(fill).collect();
        step.stdin = Bytes(step.stdin.replace(Self::HOLE, &text));
    }
}

impl Syntax {
    fn placeholder() -> &'static regex::Regex {
        pattern!("<([A-Za-z][A-Za-z0-9_-]*)>")
    }

    /// The names of its arguments.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        Self::placeholder().captures_iter(&self.0).map(|found| found.extract::<1>().1[0])
    }

    /// Its words, with `argument(name)` for each placeholder in turn.
    pub fn words(&self, mut argument: impl FnMut(&str) -> String) -> Vec<String> {
        let fill = |word| Self::placeholder().replace_all(word, |found: &regex::Captures| argument(&found[1])).into();
        self.0.split(' ').map(fill).collect()
    }

    /// The same form for another word.
    pub fn respelled(&self, word: &str, other: &str) -> Syntax {
        let is_in_placeholder =
            |at: &usize| Self::placeholder().find_iter(&self.0).any(|name| name.range().contains(at));
        match self.0.match_indices(word).map(|(at, _)| at).find(|at| !is_in_placeholder(at)) {
            Some(at) => Syntax([&self.0[..at], other, &self.0[at + word.len()..]].concat()),
            None => self.clone(),
        }
    }

    /// A call with `count` arguments of unknown kinds.
    pub fn call(word: &str, count: usize, separator: char) -> Syntax {
        Syntax(format!("{word}({})", vec!["<x>"; count].join(&format!("{separator} "))))
    }

    pub fn is_call(&self) -> bool {
        pattern!(r"^[\w.@]+\(.*\)$").is_match(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_is_filled_and_respelled_outside_its_placeholders() {
        let form = Syntax("<a> < <b>".into());
        assert_eq!(form.words(|name| name.repeat(2)), ["aa", "<", "bb"]);
        assert_eq!(form.respelled("<", "<=").0, "<a> <= <b>");
        assert_eq!(Syntax("<a> a".into()).respelled("a", "z").0, "<a> z");
    }
}
