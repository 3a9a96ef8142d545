//! Reads what error messages say about the interface.

use bstr::ByteSlice;
use model::Bytes;
use model::text::{byte_pattern, pattern};
use model::words::headline;

use super::help::extend_once;

const READ_BYTES: usize = 2000;
/// A complaint with nothing like a name in it mostly ends with one.
const LAST_WORDS: usize = 3;

pub fn says_unknown_option(message: &[u8]) -> bool {
    let phrases = pattern!(concat!(
        r"(?i)(unknown|unrecogni[sz]ed|invalid|illegal|bad|unsupported|no such|unexpected) (\w+ )?(option|flag|switch)",
        // Not "invalid option argument" or "bad flag value".
        r"s?($|[^ ]| [^av]| a[^r])",
        r"|(unexpected|unrecogni[sz]ed|unknown|incorrect) (argument|parameter)s?:? ['`]?-",
        r"|argument '-.*wasn't expected|flag provided but not defined|option .*(not recognized|is unknown)",
    ));
    phrases.is_match(&headline(message).to_str_lossy())
}

pub fn says_value_is_missing(message: &[u8]) -> bool {
    let phrases = pattern!(concat!(
        r"(?i)(requires?|needs?|expect(s|ed)|takes|missing( required)?) ",
        r"(an? |one |two |\d |at least \w+ )?(\w+ )?(argument|value|parameter)",
        r"|value is required for|argument (required|missing|expected)",
    ));
    phrases.is_match(&headline(message).to_str_lossy())
}

/// What the start of a message quotes.
fn quoted_in(message: &[u8]) -> Vec<Bytes> {
    let quoted = byte_pattern!(r#"(?:^|[ (:])['"`‘“]([^'"`’”\n]+)['"`’”]"#);
    quoted.captures_iter(&message[..message.len().min(READ_BYTES)]).map(|found| found[1].into()).collect()
}

/// What a message may be saying is missing, the likeliest first. Only making a name shows whether it was meant.
pub fn missing_in(message: &[u8]) -> Vec<Bytes> {
    let absence = byte_pattern!(concat!(
        r"(?i)no such (file or directory|\w+)|not (found|exist|a directory)|n't exist|missing and|no rule to|know how to",
        r"|(can ?not|can't|could ?n[o']t|unable to|failed to) (find|open|read|stat|access|load|locate)|no [\w. ]+ found",
    ));
    let mut names: Vec<Bytes> = Vec::new();
    for line in message[..message.len().min(READ_BYTES)].lines().filter(|line| absence.is_match(line)) {
        // The first field is the program's own name.
        let rest = line.split_once_str(": ").filter(|(_, rest)| rest.contains_str(": ")).map_or(line, |(_, rest)| rest);
        let fields = rest.split_str(": ").filter(|field| !absence.is_match(field) && !field.ends_with(b"rror"));
        let words = || byte_pattern!(r"[\w./-]*\w").find_iter(rest).map(|word| word.as_bytes());
        let guesses = [
            quoted_in(line),
            words().filter(|word| word.contains(&b'.') || word.contains(&b'/')).map(Bytes::from).collect(),
            fields.filter(|_| rest.len() < line.len()).map(Bytes::from).collect(),
            Vec::from_iter(words()).into_iter().rev().take(LAST_WORDS).map(Bytes::from).collect(),
        ];
        let likeliest = guesses.into_iter().find(|names| !names.is_empty()).into_iter().flatten();
        extend_once(&mut names, likeliest.map(|name| name.strip_prefix(b"./").unwrap_or(&name).into()));
    }
    names
}

/// The options that a text mentions.
pub fn options_named_in(text: &str) -> impl Iterator<Item = &str> {
    let mention = pattern!(r#"(?:^|[\s(\[`'"‘/|,])(--[a-zA-Z0-9][a-zA-Z0-9-]*|-[a-zA-Z]+)"#);
    mention.captures_iter(text).filter_map(|found| found.get(1)).map(|name| name.as_str())
}

/// The values that a description or an error offers to choose from.
pub fn choices_in(text: &str) -> Vec<String> {
    let introduction = pattern!(concat!(
        r"(?i)(?:(?:possible|valid|allowed|available|accepted|supported) (?:\w+ )?",
        r"(?:values|arguments|options|choices|formats|modes|types)(?: are| include)?",
        r"|choose from|one of(?: the following)?|must be|can be|may be|expected|either)\s*:?\s*",
    ));
    let mut choices = Vec::new();
    for found in introduction.find_iter(text) {
        let rest = &text[found.end()..];
        if rest.starts_with("- ") {
            for line in rest.lines().map(str::trim).filter_map(|line| line.strip_prefix("- ")) {
                choices.extend(items(line.split(": ").next().unwrap_or_default()));
            }
        } else {
            let list = pattern!(r"\([^)]*\)").replace_all(rest.trim_start_matches(['[', '{', '(']), "");
            let listed = items(pattern!(r"[\]});]|\.(\s|$)|\n\s*\n").split(&list).next().unwrap_or_default());
            choices.extend(listed.iter().filter(|_| listed.len() > 1).cloned());
        }
    }
    for found in
        pattern!(r"[\[{(<]([\w.*-]+(?: ?\| ?[\w.*-]+)+)[\]})>]|\{([\w.-]+(?:, ?[\w.-]+)+)\}").captures_iter(text)
    {
        choices.extend(found.iter().skip(1).flatten().flat_map(|list| items(list.as_str())));
    }
    let mut seen = std::collections::HashSet::new();
    choices.retain(|choice| seen.insert(choice.clone()));
    // One more than is kept, so that the survey can tell that some were left out.
    choices.truncate(super::limits::CHOICES.most + 1);
    choices
}

/// The single words of a list, up to the first item that is prose.
fn items(list: &str) -> Vec<String> {
    let parts = pattern!(r"\s*(?:,\s*(?:or |and )?|\||\s+or\s+|\s+and\s+)\s*").split(list.trim());
    let bare =
        parts.map(|part| part.trim_matches(|letter: char| "'\"`‘’*<>".contains(letter) || letter.is_whitespace()));
    let is_value = |part: &&str| pattern!(r"^[A-Za-z0-9][\w.+/-]{0,30}$").is_match(part);
    bare.filter(|part| !part.is_empty()).take_while(is_value).map(str::to_owned).collect()
}

pub fn wants_terminal(message: &[u8]) -> bool {
    model::text::byte_pattern!(r"(?i-u)\b(terminal|tty|ioctl|terminfo)\b|no such device").is_match(&headline(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_are_read_from_every_usual_wording() {
        for text in [
            "bad [possible values: auto, never]",
            "Valid arguments are:\n  - ‘auto’\n  - ‘never’\nTry again",
            "invalid choice: 'x' (choose from 'auto', 'never')",
            "when to colour [auto|never]",
            "Possible values:\n - auto: if it is a terminal\n - never: not at all",
            "WHEN must be auto (the default) or never.",
        ] {
            assert_eq!(choices_in(text), ["auto", "never"], "{text}");
        }
        assert!(choices_in("can be used twice, which doubles it").is_empty());
    }

    #[test]
    fn what_is_missing_is_read_from_every_usual_wording() {
        for (text, name) in [
            ("x: error: loading 'x.plan': No such file or directory", "x.plan"),
            ("x: a b: No such file or directory", "a b"),
            ("x: cannot stat ‘./d/e’: No such file or directory", "d/e"),
            ("Error: cannot open d/e.txt", "d/e.txt"),
            ("x: *** No targets specified and no planfile found.  Stop.", "planfile"),
            ("FileNotFoundError: [Errno 2] No such file or directory: 'pear'", "pear"),
        ] {
            assert!(missing_in(text.as_bytes()).contains(&name.into()), "{text}: {:?}", missing_in(text.as_bytes()));
        }
        assert!(missing_in(b"x: 'a.txt': invalid number").is_empty());
    }

    #[test]
    fn a_bad_value_is_not_an_unknown_option() {
        assert!(says_unknown_option(b"sort: invalid option -- 'q'"));
        assert!(says_unknown_option(b"error: unexpected argument '--x' found"));
        assert!(!says_unknown_option(b"x: invalid option argument 'q'"));
        assert!(!says_unknown_option(b"error: unexpected argument 'file' found"));
    }
}
