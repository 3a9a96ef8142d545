//! Reads a word with its arguments written as in a usage line: `low|high [-q] cutoff[k] [width(2)]`.

use model::Syntax;
use model::text::pattern;

use super::tag::{Tagged, is_filler};

/// A longer text is a paragraph.
const MAX_BYTES: usize = 400;
/// Bounds the recursion.
const MAX_NESTING: usize = 8;

/// Which of the optional parts a form has.
#[derive(Clone, Copy, PartialEq)]
enum Optional {
    None,
    /// Those that are not inside another.
    Values,
    Flags,
}

/// Nothing for prose, and for code, whose punctuation is meant as it stands.
pub fn read(text: &str) -> Vec<Tagged> {
    let Some(found) = pattern!(r"^([a-z][\w-]+(?:\|[a-z][\w-]+)*)( .*)?$").captures(text.trim()) else {
        return Vec::new();
    };
    let arguments = found.get(2).map_or("", |rest| rest.as_str());
    let tagged = |word: &str| Some(Tagged { word: word.to_owned(), forms: forms(word, arguments)? });
    found[1].split('|').filter(|word| !is_filler(word)).filter_map(tagged).collect()
}

/// The form that a complaint such as `pad: usage: length [position]` asks for.
pub fn asked_for(word: &str, complaint: &str) -> Option<Syntax> {
    let found = pattern!(r"(?im)^(.*)\busage: *\n?(.+)$").captures(complaint)?;
    let is_own = |other: &str| other.trim_matches([':', '`', '\'']) == word;
    let words: Vec<&str> = found[2].split_whitespace().collect();
    let start = match words.iter().position(|other| is_own(other)) {
        Some(at) => at + 1,
        None => found[1].split_whitespace().any(is_own).then_some(0)?,
    };
    forms(word, &words[start..].join(" "))?.into_iter().next()
}

fn forms(word: &str, arguments: &str) -> Option<Vec<Syntax>> {
    if arguments.len() > MAX_BYTES {
        return None;
    }
    // A default follows its argument in parentheses.
    let arguments = pattern!(r" ?\([^\sa-z()]\w*[^\s()]*\)|\.\.\.").replace_all(arguments, "");
    if arguments.contains(['(', ')', ';', '"', '\\']) {
        return None;
    }
    let mut forms = Vec::new();
    for optional in [Optional::None, Optional::Values, Optional::Flags] {
        let form = Syntax([vec![word.to_owned()], spell(&arguments, optional, 0)?].concat().join(" "));
        forms.extend((!forms.contains(&form)).then_some(form));
    }
    Some(forms)
}

fn spell(text: &str, optional: Optional, nesting: usize) -> Option<Vec<String>> {
    let mut words = Vec::new();
    for group in split_outside_brackets(text, ' ').into_iter().filter(|_| nesting < MAX_NESTING) {
        let group = *split_outside_brackets(group, '|').first()?;
        match enclosed(group) {
            Some(('[', inside)) => {
                let inside = split_outside_brackets(inside.trim(), '|').first().copied().unwrap_or_default();
                let kind = if inside.starts_with('-') { Optional::Flags } else { Optional::Values };
                if kind == optional && !pattern!("(?i)options").is_match(inside) {
                    words.extend(spell(inside, Optional::None, nesting + 1)?);
                }
            }
            // One name may be two words, but not two that are hyphenated, nor two of a group.
            Some(('<', inside)) if nesting == 0 && pattern!("^[A-Za-z]+ [A-Za-z]+$").is_match(inside) => {
                words.push(format!("<{}>", inside.replace(' ', "-")));
            }
            Some((_, inside)) => words.extend(spell(inside, Optional::None, nesting + 1)?),
            None => words.push(argument(group)?),
        }
    }
    Some(words)
}

/// One argument, without the optional parts that are attached to it.
fn argument(text: &str) -> Option<String> {
    let mut text = text.to_owned();
    let attached = pattern!(r"\[[^\[\]]*\]|\{[^{}]*\}");
    while attached.is_match(&text) {
        text = attached.replace_all(&text, "").into_owned();
    }
    if pattern!(r"^--?\w[\w-]*$|^\d+$").is_match(&text) {
        return Some(text);
    }
    let text = text.replace(['<', '>'], "");
    if pattern!(r"^\w+\.[a-z]{1,4}$").is_match(&text) {
        return Some("<file>".into());
    }
    let is_shape = pattern!(r"^[A-Za-z][\w-]*([,:=@][A-Za-z][\w-]*)*$").is_match(&text) && !is_filler(&text);
    is_shape.then(|| pattern!(r"[A-Za-z][\w-]*").replace_all(&text, "<$0>").into_owned())
}

/// The bracket that stands around the whole text, and what is inside. A line may end before its bracket closes.
fn enclosed(text: &str) -> Option<(char, &str)> {
    let first = text.chars().next().filter(|first| "[{<".contains(*first))?;
    match depths(text).find(|(_, _, depth)| *depth == 0) {
        Some((at, ..)) => (at + 1 == text.len()).then(|| (first, &text[1..at])),
        None => Some((first, &text[1..])),
    }
}

/// Each letter with its position, and the number of brackets that are open after it.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices().scan(0usize, |depth, (at, letter)| {
        match letter {
            '[' | '{' | '<' => *depth += 1,
            ']' | '}' | '>' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((at, letter, *depth))
    })
}

fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let ends = depths(text).filter(|(_, letter, depth)| *letter == separator && *depth == 0).map(|(at, ..)| at);
    let mut start = 0;
    let parts = ends.chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
    parts.filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn required_arguments_come_first_and_then_optional_values_and_flags() {
        let summary =
            |text| Vec::from_iter(read(text).into_iter().flat_map(|one| one.forms).map(|form| form.0)).join(" or ");
        for (text, expected) in [
            ("lo|hi <cut>[k] width[h|q]", "lo <cut> <width> or hi <cut> <width>"),
            (
                "blur [-n <taps>|-q] <size> [<sigma>(2) [<bias>]]",
                "blur <size> or blur <size> <sigma> or blur -n <taps> <size>",
            ),
            ("mix <in-gain out-gain> <<lag fall>>", "mix <in-gain> <out-gain> <lag> <fall>"),
            ("warp { <from>,<to>[,<ease>] }", "warp <from>,<to>"),
            ("room [<size> (50%) [<damping>", "room or room <size>"),
            ("say <some text>", "say <some-text>"),
            ("if ( test ) action [else action]", ""),
            ("reads the file [again]", ""),
        ] {
            assert_eq!(summary(text), expected, "{text}");
        }
    }

    #[test]
    fn a_usage_in_a_complaint_counts_only_if_it_is_about_the_word() {
        let asked = |complaint| asked_for("pad", complaint).map(|form| form.0);
        assert_eq!(asked("x: pad: usage: length [place]").as_deref(), Some("pad <length>"));
        assert_eq!(asked("Usage: x pad [-r] WIDTH FILL\n").as_deref(), Some("pad <WIDTH> <FILL>"));
        assert_eq!(asked("Usage: x OPERATION FILE"), None);
    }

    proptest! {
        #[test]
        fn every_form_begins_with_its_word(rest in r"(\[|\]|\{|\}|<|>|\|| |é|ab|-|,){0,30}") {
            let forms = read(&format!("word {rest}")).into_iter().flat_map(|one| one.forms);
            prop_assert!(forms.into_iter().all(|form| form.0.starts_with("word")));
        }
    }
}
