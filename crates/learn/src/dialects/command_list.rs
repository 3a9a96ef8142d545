//! Subcommands in a section whose heading speaks of commands, as clap, cobra and git write them.

use model::text::pattern;

use super::Dialect;
use crate::help::indent_of;

pub struct CommandList;

impl Dialect for CommandList {
    fn recognises(&self, text: &str) -> bool {
        pattern!(r"(?im)^\w*\s*command(s:|s$|: +\w+  )").is_match(text)
    }

    fn is_common(&self) -> bool {
        true
    }

    fn subcommands(&self, text: &str) -> Vec<Vec<String>> {
        let heading = pattern!(r"(?i)^(?:[\w -]{0,30}\b)?(?:sub-?)?(?:commands?|verbs?|actions?)\b[\w ()]{0,30}:?$");
        let entry = pattern!(concat!(
            // A name, and aliases after commas or in brackets.
            r"^([a-z][\w-]+)((?:(?:, ?|\|)[a-z][a-z0-9_-]*)*)(?: \(([a-z, ]+)\))?",
            // Its operands, and what parts it from the description.
            r"(?: [A-Z<\[][^ ]*)*(?:$|:?\s{2,}|\t|:? [-–:] |: )",
        ));
        let bare_names = pattern!(r"^[a-z][a-z0-9_-]*((, | {2,})[a-z][a-z0-9_-]*){3,},?$");
        let mut found: Vec<Vec<String>> = Vec::new();
        let mut section: Option<Option<usize>> = None;
        // The first entry may stand on the heading's own line, in the column of the others.
        let text = pattern!(r"(?im)^((?:sub-?)?commands?:)( +[\w-]+  )")
            .replace_all(text, |found: &regex::Captures| {
                format!("{}\n{}{}", &found[1], " ".repeat(found[1].len()), &found[2])
            });
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let (indent, line) = (indent_of(line), line.trim());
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subcommands_are_found_in_clap_and_cobra_help() {
        assert_eq!(
            CommandList.subcommands(
                "Commands:\n  add   Adds [aliases: a]\n  list\n          shows all\n\nOptions:\n  none  x"
            ),
            [vec!["add", "a"], vec!["list"]]
        );
        assert_eq!(CommandList.subcommands("Available Commands:\n  get, g    Gets\n\nFlags:\n"), [["get", "g"]]);
        assert_eq!(CommandList.subcommands("Command: ab   One\n\n         cdE  Two\n"), [["ab"], ["cdE"]]);
        assert_eq!(CommandList.subcommands("Standard commands\nab   cd   ef   gh\n"), [["ab"], ["cd"], ["ef"], ["gh"]]);
    }
}
