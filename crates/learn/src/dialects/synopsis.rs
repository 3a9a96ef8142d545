//! Usage lines: the operands of each form, and the options that they mention.

use model::text::pattern;
use model::{Operand, Opt, Value};

use super::{Dialect, Usage};
use crate::{choices_in, kinds_for, option_line};

/// Brackets nested deeper than this are read as one operand, which bounds the recursion.
const MAX_NESTING: usize = 6;

pub struct Synopsis;

impl Dialect for Synopsis {
    fn recognises(&self, text: &str) -> bool {
        pattern!("(?i)usage").is_match(text)
    }

    fn is_common(&self) -> bool {
        true
    }

    fn usages(&self, text: &str) -> Vec<Usage> {
        read_all(text)
    }
}

/// Every usage line of a text, with its continuation lines joined.
fn read_all(text: &str) -> Vec<Usage> {
    let mut lines: Vec<(&str, String)> = Vec::new();
    let mut program: Option<String> = None;
    let mut is_inside = false;
    for line in text.lines() {
        let opening = pattern!(r"(?i)^\s*(?:usage\s*(?::|$)|synopsis:?\s*$|or:)").find(line);
        let rest = line[opening.map_or(0, |found| found.end())..].trim();
        let first = rest.split_whitespace().next().unwrap_or_default();
        if opening.is_some() {
            (is_inside, program) = (true, None);
        }
        if !is_inside || rest.is_empty() {
            continue;
        }
        if program.as_deref().is_none_or(|program| program == first) && !first.starts_with('-') {
            program = Some(first.to_owned());
            let before_comment = pattern!(r"\s{3,}[A-Za-z][a-z]+ ").split(&rest[first.len()..]).next();
            lines.push((first, before_comment.unwrap_or_default().to_owned()));
        } else if let Some((_, last)) = lines.last_mut().filter(|_| {
            line.starts_with([' ', '\t'])
                && pattern!(r"^([\[{<]|[A-Z_]+\b[^:]*$|\S+( \[\S+ \.\.\.\])?$)").is_match(rest)
                && !rest.ends_with(':')
        }) {
            *last += &format!(" {rest}");
        } else {
            is_inside = false;
        }
    }
    lines.iter().filter(|(_, line)| !is_prose(line)).map(|(program, line)| read(program, line)).collect()
}

/// A sentence may begin with the program's name, right under its usage.
fn is_prose(line: &str) -> bool {
    let is_filler =
        |word: &&str| ["a", "an", "and", "are", "can", "for", "is", "no", "of", "the", "with"].contains(word);
    groups(line).into_iter().filter(is_filler).count() > 1
}

fn read(program: &str, line: &str) -> Usage {
    let mut usage = Usage { program: program.to_owned(), ..Usage::default() };
    read_into(line, 0, &mut usage);
    // Where placeholders stand in angle brackets, a bare word is meant as it is.
    for (word, operand) in usage.words.iter().zip(&mut usage.operands).filter(|_| line.contains('<')) {
        operand.value.listed.push(word.clone());
    }
    usage
}

fn read_into(text: &str, nesting: usize, usage: &mut Usage) {
    let mut parts = groups(text).into_iter().peekable();
    while let Some(part) = parts.next() {
        let bare = part.trim_end_matches(['.', '…']);
        if let Some(inside) =
            bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|_| nesting < MAX_NESTING)
        {
            let before = usage.operands.len();
            read_into(inside, nesting + 1, usage);
            usage.operands[before..].iter_mut().for_each(|operand| operand.repeats |= bare != part);
        } else if bare.is_empty() {
            usage.operands.last_mut().into_iter().for_each(|operand| operand.repeats = true);
        } else if bare.starts_with('-') {
            let is_value = |next: &&str| !next.starts_with(['-', '[', '|', '.']) && (nesting > 0 || bare.len() == 2);
            let value = parts.next_if(is_value).map(|value| format!(" {value}")).unwrap_or_default();
            bare.split('|').for_each(|name| add_option(name, &value, usage));
        } else if !pattern!(r"(?i)^[<{]?(\||or|args?|(\w+[ -])?(options?|flags?|switches)|(sub)?command|verb)[>}]?$")
            .is_match(bare)
            || bare.to_lowercase().contains("arg")
        {
            if nesting == 0
                && usage.words.len() == usage.operands.len()
                && pattern!("^[a-z][a-z0-9_-]+$").is_match(part)
            {
                usage.words.push(bare.to_owned());
            }
            let name = option_line::unwrapped(bare).to_owned();
            let listed = choices_in(&format!("{{{name}}}"))
                .into_iter()
                .filter(|choice| !choice.chars().all(char::is_uppercase))
                .collect();
            let value = Value { kinds: kinds_for(&name, ""), name, listed, ..Value::default() };
            usage.operands.push(Operand {
                value,
                optional: nesting > 0,
                repeats: bare != part || part.ends_with("...>"),
            });
        }
    }
}

/// `-abc` may be one name or three; probing keeps what the program knows.
fn add_option(name: &str, value: &str, usage: &mut Usage) {
    if pattern!("^-[A-Za-z0-9]{2,}$").is_match(name) && value.is_empty() {
        usage
            .options
            .extend(name[1..].chars().map(|letter| Opt { names: vec![format!("-{letter}")], ..Opt::default() }));
    } else {
        usage.options.extend(option_line::read(&format!("{name}{value}")).into_iter().flat_map(|line| line.options));
    }
}

/// Splits at spaces that lie outside brackets.
fn groups(text: &str) -> Vec<&str> {
    let mut depth = 0usize;
    let splits = move |letter: char| {
        match letter {
            '[' | '<' | '{' | '(' => depth += 1,
            ']' | '>' | '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && letter.is_whitespace()
    };
    text.split(splits).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(text: &str) -> Vec<String> {
        let operand = |operand: &Operand| {
            format!(
                "{}{}{}",
                operand.value.name,
                if operand.optional { "?" } else { "" },
                if operand.repeats { "*" } else { "" }
            )
        };
        let parts = |usage: &Usage| {
            usage
                .options
                .iter()
                .map(|option| option.names[0].clone())
                .chain(usage.operands.iter().map(operand))
                .collect::<Vec<_>>()
        };
        read_all(text).iter().map(|usage| parts(usage).join(" ")).collect()
    }

    #[test]
    fn gnu_bsd_and_argparse_usage_lines_are_read() {
        assert_eq!(
            summary("Usage: cp [OPTION]... SOURCE DEST\n  or:  cp [OPTION]... [FILE]...\nCopy."),
            ["SOURCE DEST", "FILE?*"]
        );
        assert_eq!(summary("Usage: x FILE\n\nx is a tool for text.\n"), ["FILE"]);
        assert_eq!(summary("usage: x [-ab] [-w width] file ...\n"), ["-a -b -w file*"]);
        assert_eq!(summary("usage: x [-h] [--n N]\n         [-q] path\n\nText"), ["-h --n -q path"]);
        assert_eq!(summary("USAGE:\n    x [OPTIONS] <FIND> [FILES]...\n\nARGS:\n"), ["FIND FILES?*"]);
    }
}
