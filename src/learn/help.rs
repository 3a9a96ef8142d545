//! Reads a help text or a manual as a whole: options with their descriptions, and subcommands.

use super::messages::{choices_in, options_named_in};
use super::{kinds_for, option_line};
use crate::model::text::pattern;
use crate::model::{Command, Opt, Takes, Value};

const MAX_OPTIONS: usize = 2000;
const MAX_HINTS: usize = 40;
const MAX_DESCRIPTION_BYTES: usize = 3000;

pub fn indent_of(line: &str) -> usize {
    line.chars().take_while(|letter| letter.is_whitespace()).map(|letter| if letter == '\t' { 8 } else { 1 }).sum()
}

pub fn options(text: &str) -> Vec<Opt> {
    let mut entries: Vec<(usize, option_line::OptionLine)> = Vec::new();
    let mut is_open = false;
    // Long spellings of one option may each have a line.
    let joined = pattern!(r"(?m)^([ \t]*-\S+(?: \S+)?,)\n[ \t]*(--)").replace_all(text, "$1 $2");
    for line in joined.lines().filter(|line| !line.trim().is_empty()) {
        let indent = indent_of(line);
        let owner = entries.last_mut().filter(|(own, _)| is_open && indent > *own);
        let is_deep = owner.as_ref().is_some_and(|(own, _)| indent >= own + 8);
        match (option_line::read(line).filter(|_| !is_deep), owner) {
            (Some(mut entry), _) => {
                // Some manuals give the short and the long name a tag each, and describe the second.
                let is_long = entry.options[0].names.iter().all(|name| name.starts_with("--"));
                let is_twin = |(own, last): &mut (usize, option_line::OptionLine)| {
                    is_open && *own == indent && last.description.is_empty() && last.options[0].name().len() == 2
                };
                if let Some((_, short)) =
                    entries.pop_if(|last| is_long && entry.description.is_empty() && is_twin(last))
                {
                    entry.options[0].names.splice(0..0, short.options[0].names.clone());
                }
                entries.push((indent, entry));
                is_open = true;
            }
            (None, Some((_, entry))) if entry.description.len() < MAX_DESCRIPTION_BYTES => {
                entry.description += &format!("\n{}", line.trim())
            }
            (None, owner) => is_open = owner.is_some(),
        }
    }
    let described = entries.into_iter().take(MAX_OPTIONS).flat_map(|(_, mut entry)| {
        describe(&mut entry.options[0], &entry.description, text);
        entry.options
    });
    described.collect()
}

fn describe(option: &mut Opt, description: &str, whole: &str) {
    option.related =
        options_named_in(description).filter(|name| !option.is_spelled(name)).take(6).map(str::to_owned).collect();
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
    for verb in [" is ", " may be", " can be", " must be", " argument ", " defaults "].into_iter().filter(|_| is_named)
    {
        if let Some(at) = whole.find(&format!("{}{verb}", value.name)) {
            let tags = table_after(&whole[at..]);
            let choices = tags.iter().filter(|tag| pattern!(r"^[a-z][\w-]*$").is_match(tag));
            extend_once(&mut value.listed, choices.map(|tag| tag.to_string()));
            extend_once(&mut value.hints, tags.into_iter().filter_map(with_numbers));
            about += &format!(
                "\n{}",
                whole[at..].split("\n\n").next().unwrap_or_default().chars().take(500).collect::<String>()
            );
        }
    }
    extend_once(&mut value.hints, with_numbers(&value.name).filter(|hint| hint.len() > 1));
    extend_once(&mut value.listed, choices_in(&about));
    let hint = pattern!(concat!(
        r#"(?i)default(?:s to|\s*[:=]| is|)\s*"?([^\s\])",;]+)"#,
        // In quotes.
        r#"|(?:^|[\s(])(?:'([^'\n]{1,30})'|"([^"\n]{1,30})"|`([^`'\n]{1,30})[`']|‘([^’\n]{1,30})’)"#,
        // A number, perhaps with a unit.
        r"|\b(\d+[A-Za-z]{0,3})\b",
        // An item of a list, or the left column of a table.
        r"|([\w-]+)(?: \([^)]*\))?(?:,|$)|(?m:^([\w-]+)(?:  |: ))",
    ));
    let hints = hint
        .captures_iter(&about)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().trim_end_matches('.').to_owned()));
    extend_once(
        &mut value.hints,
        hints.filter(|hint| !pattern!("^(|and|or|the|not|that|is|it|to|of)$").is_match(hint)).take(MAX_HINTS),
    );
    extend_once(&mut value.kinds, kinds_for(&value.name, &about));
}

/// The left column of the table that follows a line such as "STYLE is one of:".
fn table_after(text: &str) -> Vec<&str> {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    if !lines.next().is_some_and(|first| first.ends_with(':')) {
        return Vec::new();
    }
    let tags = lines.map_while(|line| pattern!(r"^\s+(\S+)(?:  |\t)").captures(line)?.get(1));
    tags.map(|tag| tag.as_str()).take(MAX_HINTS).collect()
}

/// An instance of a shape such as `l/K/N` or `START:END`, with rising numbers.
fn with_numbers(shape: &str) -> Option<String> {
    let placeholder = pattern!(r"\b(?:[A-Z]|NUM|START|END|FROM|TO|MIN|MAX|FIRST|LAST|WIDTH|HEIGHT|LINE|COL|LO|HI)\b");
    let mut numbers = 2..;
    let bare = shape.replace(['[', ']', '<', '>'], "");
    let filled = placeholder.replace_all(&bare, |_: &regex::Captures| numbers.next().unwrap_or(0).to_string());
    (filled != bare && !filled.contains(char::is_uppercase)).then(|| filled.into_owned())
}

pub fn extend_once(list: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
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
    extend_once(&mut known.related, option.related);
}

/// Each candidate with its aliases, from sections whose heading speaks of commands.
pub fn subcommands(text: &str) -> Vec<Vec<String>> {
    let heading = pattern!(r"(?i)^(?:[\w -]{0,30}\b)?(?:sub-?)?(?:commands?|verbs?|actions?)\b[\w ()]{0,30}:?$");
    let entry = pattern!(concat!(
        // A name, and aliases after commas or in brackets.
        r"^([a-z][a-z0-9_-]+)((?:(?:, ?|\|)[a-z][a-z0-9_-]*)*)(?: \(([a-z, ]+)\))?",
        // Its operands, and what parts it from the description.
        r"(?: [A-Z<\[][^ ]*)*(?:$|:?\s{2,}|\t|:? [-–:] |: )",
    ));
    let bare_names = pattern!(r"^[a-z][a-z0-9_-]*((, | {2,})[a-z][a-z0-9_-]*){3,},?$");
    let mut found: Vec<Vec<String>> = Vec::new();
    let mut section: Option<Option<usize>> = None;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (indent, line) = (indent_of(line), line.trim());
        if let Some(list) = pattern!(r"^\{([a-z][\w,-]+)\}").captures(line) {
            found.extend(list[1].split(',').map(|name| vec![name.to_owned()]));
        }
        if heading.is_match(line) && (line.ends_with(':') || indent == 0) {
            section = Some(None);
        } else if indent == 0 && (line.ends_with(':') || !line.contains(char::is_lowercase)) {
            section = None;
        } else if section.is_some() && bare_names.is_match(line) {
            found.extend(line.split([' ', ',']).filter(|name| !name.is_empty()).map(|name| vec![name.to_owned()]));
        } else if let Some(level) = section.as_mut().filter(|level| level.is_none_or(|level| indent <= level))
            && let Some(names) = entry.captures(line)
        {
            *level = Some(indent);
            let aliases = pattern!(r"\[aliases?: ([^\]]+)\]").captures(line).and_then(|found| found.get(1));
            let lists = names.iter().skip(1).chain([aliases]).flatten();
            found.push(
                lists
                    .flat_map(|list| list.as_str().split([',', '|', ' ']))
                    .filter(|name| !name.is_empty())
                    .map(str::to_owned)
                    .collect(),
            );
        }
    }
    found
}

/// The description under an operand's name, in sections such as `ARGS:`.
pub fn operand_description(text: &str, name: &str) -> String {
    let is_entry = |line: &&str| {
        let first = line.split_whitespace().next().unwrap_or_default();
        line.starts_with(' ') && first.trim_matches(['<', '>', '[', ']', '.']).eq_ignore_ascii_case(name)
    };
    let mut lines = text.lines().skip_while(|line| !is_entry(line));
    let Some(first) = lines.next() else { return String::new() };
    let below = lines.take_while(|line| indent_of(line) > indent_of(first)).take(6);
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
            is_inside = line.len() < 40 && line.to_lowercase().contains("environment");
        } else if is_inside {
            names.extend(
                pattern!(r"^\s+<?([A-Z][A-Z0-9_]{2,})>?(?:$|\s\s|\t|:)")
                    .captures(line)
                    .map(|found| found[1].to_owned()),
            );
        }
    }
    // These would break a run, or are the sandbox's to set.
    names.retain(|name| {
        !pattern!(r"^(LD_.*|PYTHON.*|PATH|HOME|PWD|TMPDIR|SHELL|USER|PORT|EQUIVFUZZ.*)$").is_match(name)
    });
    names
}

/// Relative to the work folder, which a case may also make its home.
pub fn config_files(text: &str) -> Vec<String> {
    let mention = pattern!(concat!(
        r"(?:~|\$HOME|\$\{HOME\})/(\.[\w./-]*\w)",
        r"|\$\{?XDG_CONFIG_HOME\}?/([\w./-]*\w)",
        r"|(?:^|[\s`'(])(\.[a-z][\w-]*(?:rc|ignore|config)|\.?[a-z][\w-]*\.(?:toml|ya?ml|ini|conf|cfg))\b",
    ));
    let path = |found: regex::Captures| match found.get(2) {
        Some(inner) => Some(format!(".config/{}", inner.as_str())),
        None => found.get(1).or(found.get(3)).map(|name| name.as_str().to_owned()),
    };
    mention.captures_iter(text).filter_map(path).filter(|path| !path.contains("..")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subcommands_are_found_in_clap_cobra_and_argparse_help() {
        assert_eq!(
            subcommands("Commands:\n  add   Adds [aliases: a]\n  list\n          shows all\n\nOptions:\n  none  x"),
            [vec!["add", "a"], vec!["list"]]
        );
        assert_eq!(subcommands("Available Commands:\n  get, g    Gets\n\nFlags:\n"), [["get", "g"]]);
        assert_eq!(subcommands("Standard commands\nab   cd   ef   gh\n"), [["ab"], ["cd"], ["ef"], ["gh"]]);
        assert_eq!(subcommands("positional arguments:\n  {up,down}\n"), [["up"], ["down"]]);
    }

    #[test]
    fn the_shape_of_a_value_gives_an_instance() {
        let found = options("  -r <N:M>  which\n  -n PARTS  how\nPARTS may be:\n  all  each\n  l/K/N  the Kth\n");
        assert!(found[0].value.hints.contains(&"2:3".into()) && found[1].value.hints.contains(&"l/2/3".into()));
        assert_eq!(found[1].value.listed, ["all"]);
    }

    #[test]
    fn spellings_on_two_lines_are_one_option() {
        assert_eq!(options("  -k {a,b},\n  --kind={a,b}\n        The kind.\n")[0].names, ["-k", "--kind"]);
        assert_eq!(options("  -k\n\n  --kind\n        The kind.\n")[0].names, ["-k", "--kind"]);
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
