//! Mines the docs for the pieces of a program's own languages.

use model::Vocabulary;
use model::text::pattern;

use super::{Document, argument_rule, bnf, keys, kinds_for, limits};

/// Longer code is a whole program or a listing, and too big to vary as one value.
const MAX_FRAGMENT_BYTES: usize = 1500;
const MAX_SPAN_BYTES: usize = 200;
/// The start of a value is enough to tell which parts of a language it uses.
const MAX_TOKENS: usize = 60;
/// Docs that list this many single letters describe a language of one-letter commands.
const MIN_COMMAND_LETTERS: usize = 10;
const MAX_WORD_BYTES: usize = 60;
const MAX_PARAMETERS: usize = 8;

/// The words of a value or of data that tell which part of a language it uses.
pub fn keywords_in<'a>(text: &'a str, vocabulary: &'a Vocabulary, is_argument: bool) -> impl Iterator<Item = &'a str> {
    let token = pattern!(concat!(
        // A class, a special group, an escape or a conversion.
        r"\[:[a-z]+:\]|\(\?<?[=!:a-z]|\\[!-~]|%[-+ #0-9.]*[A-Za-z%]",
        // A name.
        r"|[@.]?[A-Za-z_][A-Za-z0-9_]*(?:\.[A-Za-z_][A-Za-z0-9_]*)?",
        // An operator.
        r"|[-+*/<>=!|&^$?%~]{1,3}",
    ));
    let is_code = is_argument || text.contains('(') || text.starts_with('.');
    token.find_iter(if is_code { text } else { "" }).take(MAX_TOKENS).filter_map(move |found| {
        let token = found.as_str();
        match token.as_bytes() {
            [b'\\', ..] | [b'[', b':', ..] | [b'(', ..] => is_argument.then_some(token),
            // Flags and widths are too many to tell apart.
            [b'%', .., b'A'..=b'z'] => is_argument.then_some(if token.len() == 2 { token } else { "%…" }),
            [b'a'..=b'z' | b'A'..=b'Z'] => {
                let begins_command =
                    text[..found.start()].chars().next_back().is_none_or(|before| "0123456789$;{!\n".contains(before));
                let letters = || {
                    vocabulary.keywords.iter().filter(|word| word.len() == 1 && word.as_bytes()[0].is_ascii_lowercase())
                };
                (is_argument
                    && begins_command
                    && vocabulary.keywords.contains(token)
                    && letters().nth(MIN_COMMAND_LETTERS - 1).is_some())
                .then_some(token)
            }
            _ => vocabulary.keywords.get(token).map(String::as_str).filter(|_| is_argument || token.len() > 2),
        }
    })
}

pub fn mine(document: &Document, vocabulary: &mut Vocabulary) {
    for span in &document.spans {
        add_code(&span.split_whitespace().collect::<Vec<_>>().join(" "), vocabulary);
    }
    for block in document.blocks.iter().filter(|block| !block.contains("::=") && block.len() <= MAX_FRAGMENT_BYTES) {
        let lines = block
            .lines()
            .map(str::trim)
            .filter(|line| pattern!(r"[(=;{]").is_match(line) && !line.starts_with(['$', '-', '=']));
        vocabulary
            .fragments
            .extend(lines.map(str::to_owned).chain([block.trim().to_owned()]).filter(|code| code.len() > 2));
    }
    // The left column of a table: a short tag, then a gap or an indented line.
    let tag = pattern!(r"(?m)^[ \t]{1,8}([^\s-](?:\S| \S){0,40}?)(?:[ \t]{2,}[A-Za-z(]|\t|\n {9,}\S)");
    for found in tag.captures_iter(&document.text) {
        add_tag(&found[1], vocabulary);
    }
    for (name, choices) in bnf::rules(&document.text) {
        vocabulary.rules.entry(name).or_insert(choices);
    }
    vocabulary.speaks_of_git |=
        pattern!(r"(?i)gitignore|git (repo|diff|commit|branch|status|log|index)|usage: git").is_match(&document.text);
    vocabulary.keys.extend(keys::documented_keys(&document.text));
    let route = pattern!(concat!(
        r"\b(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)\s+(?:https?://[^/\s]+)?(/[\w/{}<>:.?=&-]*)",
        r"|()https?://(?:localhost|127\.0\.0\.1)[^/\s]*(/[\w/.?=&-]*)",
    ));
    vocabulary.routes.extend(route.captures_iter(&document.text).map(|found| {
        let (_, [method, path]) = found.extract();
        let path =
            pattern!(r"\{\w*\}|<\w+>|(/):\w+|\b(?:ID|N)\b").replace_all(path.trim_end_matches(['.', ':']), "${1}{id}");
        (if method.is_empty() { "GET" } else { method }.to_owned(), path.into_owned())
    }));
}

/// What a help text could want typed, with no guess at its layout: its words, and the letters of each `-abc`.
pub fn words_in(help: &str) -> impl Iterator<Item = String> {
    let words = help.split(|letter: char| letter.is_whitespace() || "[]()<>|,=\"'`‘’".contains(letter));
    words.map(|word| word.strip_suffix(['.', ':']).filter(|rest| !rest.is_empty()).unwrap_or(word)).flat_map(|word| {
        let letters = word.chars().skip(1).filter(move |_| pattern!("^-[A-Za-z0-9]{2,}$").is_match(word));
        letters.map(|letter| format!("-{letter}")).chain((1..MAX_WORD_BYTES).contains(&word.len()).then(|| word.into()))
    })
}

pub fn add_code(code: &str, vocabulary: &mut Vocabulary) {
    if code.is_empty() || code.len() > MAX_SPAN_BYTES || pattern!("^--?[A-Za-z]").is_match(code) {
        return;
    }
    if let Some(call) = pattern!(r"^([A-Za-z_@][\w.:]*) ?\(([\w\s,;.\[\]$·…]*)\)$").captures(code) {
        vocabulary.keywords.insert(call[1].to_owned());
        add_signature(&call[1], &call[2], vocabulary);
    } else if pattern!(r"^([@.%\\]?[A-Za-z_][\w.]*|[^\w\s]{1,3}|\[:\w+:\])$").is_match(code) {
        vocabulary.keywords.insert(code.to_owned());
    } else if pattern!(r"[^\w\s]").is_match(code) {
        vocabulary.keywords.extend(pattern!(r"([A-Za-z_]\w+)\(").captures_iter(code).map(|call| call[1].to_owned()));
        vocabulary.fragments.insert(code.to_owned());
    }
}

fn add_rule(name: &str, choice: String, vocabulary: &mut Vocabulary) {
    let choices = vocabulary.rules.entry(name.to_owned()).or_default();
    if choices.len() <= limits::PIECES.most && !choices.contains(&choice) {
        choices.push(choice);
    }
}

/// One call for each number of optional parameters.
fn add_signature(name: &str, parameters: &str, vocabulary: &mut Vocabulary) {
    let separator = if parameters.contains(';') { "; " } else { ", " };
    let required = parameters
        .split('[')
        .next()
        .unwrap_or_default()
        .split([',', ';'])
        .filter(|part| !part.trim().is_empty())
        .count();
    let names = parameters.split([',', ';', '[', ']']).map(str::trim).filter(|part| !part.is_empty());
    let arguments: Vec<&str> = names
        .map(|name| if pattern!("^[.·…]+$").is_match(name) { "<arguments>" } else { argument_rule(name) })
        .take(MAX_PARAMETERS)
        .collect();
    for count in required.min(arguments.len())..=arguments.len() {
        add_rule("documented-call", format!("{name}({})", arguments[..count].join(separator)), vocabulary);
    }
}

/// A tag such as `%s`, `CHAR1-CHAR2`, `s/<regexp>/<replacement>/` or `length STRING`.
fn add_tag(tag: &str, vocabulary: &mut Vocabulary) {
    let placeholder = pattern!(r"<([A-Za-z][\w -]*)>|\b([A-Z]{3,}[A-Z_]*\d?)\b");
    let fill = |text: &str| {
        let rule = |found: &regex::Captures| {
            kinds_for(found[0].trim_matches(['<', '>']), "")
                .into_iter()
                .next()
                .filter(|rule| rule != "file" && rule != "output")
        };
        placeholder
            .replace_all(text, |found: &regex::Captures| format!("<{}>", rule(found).as_deref().unwrap_or("operand")))
            .into_owned()
    };
    let words: Vec<&str> = tag.split(' ').collect();
    let fixed: Vec<&str> = words.iter().copied().filter(|word| !placeholder.is_match(word)).collect();
    let is_prose = fixed.iter().filter(|word| pattern!("^[A-Za-z]{2,}").is_match(word)).count() > 1;
    if is_prose || tag.ends_with(['.', ',']) || placeholder.find(tag).is_some_and(|found| found.len() == tag.len()) {
        return;
    }
    fixed.iter().for_each(|word| add_code(word, vocabulary));
    let is_assignment = pattern!("^[a-z]+=[A-Z]+$").is_match(tag);
    if is_assignment || (words.len() > 1 && fixed.len() < words.len() && !fixed.is_empty()) {
        vocabulary.phrases.insert(words.iter().map(|word| fill(word)).collect());
    }
    add_rule("documented-form", fill(tag), vocabulary);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_need_no_layout() {
        let words = Vec::from_iter(words_in("x [-ab] --c[=N], or `d|+e'."));
        assert_eq!(words, ["x", "-a", "-b", "-ab", "--c", "N", "or", "d", "+e", "."]);
    }

    #[test]
    fn tables_and_signatures_become_rules() {
        let mut vocabulary = Vocabulary::default();
        mine(
            &Document::parse("  ARG1 + ARG2    the sum\n  [:word:]    letters\nCall `pad(s [, n])`.\n"),
            &mut vocabulary,
        );
        assert_eq!(
            vocabulary.rules["documented-call"],
            ["pad(<string-argument>)", "pad(<string-argument>, <number-argument>)"]
        );
        assert_eq!(vocabulary.phrases.first().unwrap(), &["<text>", "+", "<text>"]);
        assert_eq!(keywords_in("pad(x) + [:word:]", &vocabulary, true).collect::<Vec<_>>(), ["pad", "+", "[:word:]"]);
    }
}
