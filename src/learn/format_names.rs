//! The formats of data that a text names.

use crate::model::text::pattern;

/// The shapes that have a name of their own, each with the words for it.
const FORMATS: [(&str, &str); 9] = [
    ("csv", "[ct]sv"),
    ("json", "json"),
    ("yaml", "ya?ml"),
    ("toml", "toml"),
    ("xml", "xml|html"),
    ("sql", "sql"),
    ("markdown", "markdown|commonmark"),
    ("shell", "shell (?:program|script|code)s?"),
    ("source", "source code"),
];

/// One item for each mention.
pub fn kinds_named_in(text: &str) -> impl Iterator<Item = &'static str> {
    let name = pattern!(&format!(r"(?i-u)\b(?:{})\b", FORMATS.map(|(_, words)| format!("({words})")).join("|")));
    let kind = |found: regex::Captures| Some(FORMATS[found.iter().skip(1).position(|group| group.is_some())?].0);
    name.captures_iter(text).filter_map(kind)
}

/// The shape that an option such as `--icsv`, or a value such as `json`, is about.
pub fn kind_in_word(word: &str) -> Option<&'static str> {
    // "Shell" and "source" name a format only in a phrase.
    FORMATS.into_iter().find(|(kind, words)| !words.contains(' ') && word.contains(kind)).map(|(kind, _)| kind)
}
