//! One option a line, with its description beside or below it: GNU, clap, cobra, Go's `flag` and manual pages.

use model::text::pattern;

use super::Dialect;
use crate::help::indent_of;
use crate::option_line::{self, OptionLine};

/// A line this much deeper than an option describes it, even if it begins with a dash.
const DESCRIPTION_INDENT: usize = 8;
/// An option's own values are told at the start; a longer text is a chapter that happens to be indented.
const MAX_DESCRIPTION_BYTES: usize = 3000;

pub struct OptionList;

impl Dialect for OptionList {
    fn recognises(&self, text: &str) -> bool {
        pattern!(r"(?im)^\s+--?[a-z]\w*\b.*(\s\s|\t)").is_match(text)
    }

    fn is_common(&self) -> bool {
        true
    }

    fn options(&self, text: &str) -> Vec<OptionLine> {
        let mut entries: Vec<(usize, OptionLine)> = Vec::new();
        let mut is_open = false;
        // Long spellings of one option may each have a line.
        let joined = pattern!(r"(?m)^([ \t]*-\S+(?: \S+)?,)\n[ \t]*(--)").replace_all(text, "$1 $2");
        for line in joined.lines().filter(|line| !line.trim().is_empty()) {
            let indent = indent_of(line);
            let owner = entries.last_mut().filter(|(own, _)| is_open && indent > *own);
            let is_deep = owner.as_ref().is_some_and(|(own, _)| indent >= own + DESCRIPTION_INDENT);
            match (option_line::read(line).filter(|_| !is_deep), owner) {
                (Some(mut entry), _) => {
                    // Some manuals give the short and the long name a tag each, and describe the second.
                    let is_long = entry.options[0].names.iter().all(|name| name.starts_with("--"));
                    let is_twin = |(own, last): &mut (usize, OptionLine)| {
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
        entries.into_iter().map(|(_, entry)| entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_on_two_lines_are_one_option() {
        for text in ["  -k {a,b},\n  --kind={a,b}\n        The kind.\n", "  -k\n\n  --kind\n        The kind.\n"] {
            assert_eq!(OptionList.options(text)[0].options[0].names, ["-k", "--kind"]);
        }
    }
}
