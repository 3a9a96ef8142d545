//! Reads what descriptions say in any dialect: values, related options and variables.

use model::text::pattern;
use model::{Command, Opt, Takes, Value};

use super::limits::{self, Notes};
use super::messages::{choices_in, options_named_in};
use super::{dialects, kinds_for, stated_shapes};

/// Hints and related options are guesses from prose, and the first are the best.
const MAX_HINTS: usize = 40;
const MAX_RELATED: usize = 6;
/// How much of the paragraph that explains a placeholder, and of an operand's entry, is about the value.
const EXPLANATION_CHARS: usize = 500;
const OPERAND_LINES: usize = 6;
/// A table about a value begins this soon after the value is named.
const INTRODUCTION_LINES: usize = 5;
/// A longer line is a sentence.
const MAX_HEADING_BYTES: usize = 40;
const TAB_WIDTH: usize = 8;

pub fn indent_of(line: &str) -> usize {
    line.chars()
        .take_while(|letter| letter.is_whitespace())
        .map(|letter| if letter == '\t' { TAB_WIDTH } else { 1 })
        .sum()
}

/// The options that any dialect finds in the text.
pub fn options(text: &str, notes: &mut Notes) -> Vec<Opt> {
    let entries: Vec<_> = limits::OPTIONS.take(dialects::options(text), notes);
    let described = entries.into_iter().flat_map(|mut entry| {
        describe(&mut entry.options[0], &entry.description, text);
        entry.options
    });
    described.collect()
}

fn describe(option: &mut Opt, description: &str, whole: &str) {
    option.related = options_named_in(description)
        .filter(|name| !option.is_spelled(name))
        .take(MAX_RELATED)
        .map(str::to_owned)
        .collect();
    // It may turn out to take a value after all, and its name may tell more than that of the value.
    describe_value(&mut option.value, description, whole);
    let by_name = kinds_for(option.name(), "");
    extend_once(&mut option.value.kinds, by_name);
    if option.takes == Takes::Nothing {
        option.value.listed.clear();
        // Go's flags that are on anyway do something only as `--flag=false`.
        if description.contains("(default true)") {
            (option.takes, option.value.listed) = (Takes::Optional, vec!["false".into()]);
        }
    }
}

/// A sentence elsewhere that begins with the value's name, such as "SIZE may be …", counts too.
pub fn describe_value(value: &mut Value, description: &str, whole: &str) {
    let is_named =
        value.name.len() > 2 && value.name.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_');
    let mut about = description.to_owned();
    let mut rows = Vec::new();
    for verb in [" is ", " may be", " can be", " must be", " argument ", " defaults "].into_iter().filter(|_| is_named)
    {
        if let Some(at) = whole.find(&format!("{}{verb}", value.name)) {
            let tags = table_after(&whole[at..]);
            let choices = tags.iter().filter(|tag| pattern!(r"^[a-z][\w-]*$").is_match(tag));
            extend_once(&mut value.listed, choices.map(|tag| tag.to_string()));
            rows.extend(tags);
            about += &format!(
                "\n{}",
                whole[at..]
                    .split("\n\n")
                    .next()
                    .unwrap_or_default()
                    .chars()
                    .take(EXPLANATION_CHARS)
                    .collect::<String>()
            );
        }
    }
    extend_once(&mut value.listed, choices_in(&about));
    let hint = pattern!(concat!(
        r#"(?i)default(?:s to|\s*[:=]| is|)\s*"?([^\s\])",;]+)"#,
        // In quotes.
        r#"|(?:^|[\s(])(?:'([^'\n]{1,30})'|"([^"\n]{1,30})"|`([^`'\n]{1,30})[`']|‘([^’\n]{1,30})’)"#,
        // A number, perhaps with a unit.
        r"|\b(\d+[A-Za-z]{0,3})\b",
        // An item of a list, or the left column of a table. A variable is neither.
        r"|\$\w+|([\w-]+)(?: \([^)]*\))?(?:,|$)|(?m:^([\w-]+)(?:  |: ))",
    ));
    let hints = hint
        .captures_iter(&about)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().trim_end_matches('.').to_owned()));
    extend_once(
        &mut value.hints,
        hints.filter(|hint| !pattern!("^(|and|or|the|not|that|is|it|to|of)$").is_match(hint)).take(MAX_HINTS),
    );
    extend_once(&mut value.kinds, kinds_for(&value.name, &about));
    let shapes = stated_shapes::shapes(value, &about, &rows, whole);
    extend_once(&mut value.shapes, shapes);
}

/// The left column of the table that follows a sentence such as "STYLE is one of:".
fn table_after(text: &str) -> Vec<&str> {
    let mut lines = text.lines();
    if !lines.by_ref().take(INTRODUCTION_LINES).take_while(|line| !line.is_empty()).any(|line| line.ends_with(':')) {
        return Vec::new();
    }
    let tags = lines
        .filter(|line| !line.trim().is_empty())
        .map_while(|line| pattern!(r"^\s+(\S+)(?:  |\t)").captures(line)?.get(1));
    tags.map(|tag| tag.as_str()).take(limits::CHOICES.most + 1).collect()
}

pub fn extend_once<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// Adds what another source says of an option. The first source has the last word on arity.
pub fn merge(command: &mut Command, mut option: Opt) {
    let owner = |name: &String| command.options.iter().position(|known| known.is_spelled(name));
    let Some(at) = option.names.iter().find_map(owner) else { return command.options.push(option) };
    option.names.retain(|name| owner(name).is_none());
    let known = &mut command.options[at];
    // `-C, --check=quiet` names one value of `--check`, and `-C` is not another spelling of it.
    let is_one_value = pattern!("^[a-z-]+$").is_match(&option.value.name)
        && known.takes != Takes::Nothing
        && option.value.name != known.value.name;
    if is_one_value {
        extend_once(&mut known.value.hints, [option.value.name]);
        if !option.names.is_empty() {
            command.options.push(Opt { names: option.names, ..Opt::default() });
        }
        return;
    }
    known.names.extend(option.names);
    if known.takes == Takes::Nothing && option.takes == Takes::Optional {
        (known.takes, known.value.name) = (option.takes, option.value.name);
    }
    if known.takes != Takes::Nothing {
        extend_once(&mut known.value.listed, option.value.listed);
    }
    extend_once(&mut known.value.kinds, option.value.kinds);
    extend_once(&mut known.value.hints, option.value.hints);
    extend_once(&mut known.value.shapes, option.value.shapes);
    extend_once(&mut known.related, option.related);
}

/// The description under an operand's name, in sections such as `ARGS:`.
pub fn operand_description(text: &str, name: &str) -> String {
    let is_entry = |line: &&str| {
        let first = line.split_whitespace().next().unwrap_or_default();
        line.starts_with(' ') && first.trim_matches(['<', '>', '[', ']', '.']).eq_ignore_ascii_case(name)
    };
    let mut lines = text.lines().skip_while(|line| !is_entry(line));
    let Some(first) = lines.next() else { return String::new() };
    let below = lines.take_while(|line| indent_of(line) > indent_of(first)).take(OPERAND_LINES);
    [first].into_iter().chain(below).collect::<Vec<_>>().join("\n")
}

pub fn variables(text: &str) -> Vec<String> {
    let mention = pattern!(concat!(
        r"\[env(?: var)?: ([A-Z][A-Z0-9_]+)|\$\{?([A-Z][A-Z0-9_]{2,})",
        r"|\b([A-Z][A-Z0-9_]{2,})[>`]?\s+(?:environment|env\b)",
        r"|(?:environment|env)\s+var\w*\s+[<`]?([A-Z][A-Z0-9_]{2,})",
    ));
    let mut names: Vec<String> = mention
        .captures_iter(text)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
        .collect();
    let mut is_inside = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if indent_of(line) == 0 {
            is_inside = line.len() < MAX_HEADING_BYTES && line.to_lowercase().contains("environment");
        } else if is_inside {
            names.extend(
                pattern!(r"^\s+<?([A-Z][A-Z0-9_]{2,})>?(?:$|\s\s|\t|:)")
                    .captures(line)
                    .map(|found| found[1].to_owned()),
            );
        }
    }
    names.retain(|name| !is_reserved_variable(name));
    names
}

/// These would break a run, or are the sandbox's to set.
pub fn is_reserved_variable(name: &str) -> bool {
    pattern!(r"^(LD_.*|PYTHON.*|PATH|HOME|PWD|TMPDIR|SHELL|USER|PORT|EQUIVFUZZ.*)$").is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(text: &str) -> Vec<Opt> {
        super::options(text, &mut Notes::new())
    }

    #[test]
    fn a_placeholder_or_a_table_gives_shapes() {
        let found = options("  -r <N:M>  which\n  -n PARTS  how\nPARTS may be:\n  all  each\n  l/K/N  the Kth\n");
        assert!(found[0].value.shapes == ["N:M"] && found[1].value.shapes == ["l/K/N"]);
        assert_eq!(found[1].value.listed, ["all"]);
    }

    #[test]
    fn a_description_gives_choices_defaults_and_related_options() {
        let option = options(
            "  --fit <HOW>\n          Needs --wide. [default: left]\n          [possible values: left, right]\n",
        )
        .remove(0);
        assert_eq!((option.value.listed, option.related), (vec!["left".into(), "right".into()], vec!["--wide".into()]));
        assert!(option.value.hints.contains(&"left".into()));
    }
}
