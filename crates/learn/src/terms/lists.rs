//! Finds the lists in a text by its layout: tables, tagged paragraphs, headings and rows of words.

use model::Syntax;
use model::text::pattern;
use model::words::is_usage;

use super::tag::{self, Tagged};
use crate::help::indent_of;
use crate::option_line;

const MAX_DESCRIPTION_LINES: usize = 14;
const MAX_INTRODUCTION_LINES: usize = 3;
const MAX_HEADING_BYTES: usize = 70;
/// Fewer words in a row are as likely to be prose.
const MIN_ROW: usize = 3;
/// So many words in a row are no tag, so what stands below them is a legend and no description.
const LONG_ROW: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct List {
    pub heading: String,
    /// The text just above it.
    pub introduction: String,
    /// The option or key in whose description it stands.
    pub owner: Option<String>,
    pub entries: Vec<Entry>,
    /// How many more entries it had, which are subcommands.
    pub subcommands: usize,
}

impl List {
    fn is_about(&self, words: &regex::Regex) -> bool {
        words.is_match(&self.heading) || words.is_match(&self.introduction)
    }

    pub fn is_example(&self) -> bool {
        pattern!(r"(?i)\bexample").is_match(&self.heading)
    }

    pub fn speaks_of_functions(&self) -> bool {
        self.is_about(pattern!("(?i)function|built-?in|macro"))
    }

    /// By its heading, or by the sentence that leads into it.
    pub fn is_said_to_hold_terms(&self) -> bool {
        let lead_in = self.introduction.strip_suffix(':').and_then(|text| text.rsplit(". ").next());
        [&self.heading, lead_in.unwrap_or_default()].into_iter().any(|text| names_of_terms().is_match(text))
    }

    /// The text above it or the look of its entries suggests that it lists terms.
    pub fn is_promising(&self) -> bool {
        let is_code = |entry: &&Entry| entry.forms[0].0.contains(['%', '(', '=', '\\', '@', '<']);
        self.is_about(names_of_terms()) || self.entries.iter().filter(is_code).count() * 2 > self.entries.len().max(2)
    }
}

fn names_of_terms() -> &'static regex::Regex {
    pattern!(concat!(
        r"(?i)\b(operat(ion|or)|function|built-?in|command|action|predicate|test|primar|filter|expression|statement|keyword",
        r"|directive|sequence|specifier|operand|verb|effect|transform|macro|conversion|method|aggregat|modifier|symbol)",
    ))
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub word: String,
    pub forms: Vec<Syntax>,
    pub description: String,
}

#[derive(Clone, Copy)]
struct Row<'a> {
    indent: usize,
    text: &'a str,
    follows_gap: bool,
}

#[derive(Default)]
struct Reader<'a> {
    rows: Vec<Row<'a>>,
    lists: Vec<List>,
    /// The lists that may still grow, with the indent of their entries.
    open: Vec<(usize, usize)>,
    /// The list of the headings that are themselves terms.
    open_headings: Option<usize>,
    /// The entries in whose descriptions the reader is: indent, and the word if it takes listed values.
    above: Vec<(usize, Option<String>)>,
    /// The last heading in capitals, and the last of any kind.
    chapter: &'a str,
    heading: &'a str,
    prose: Vec<&'a str>,
}

pub fn read(text: &str) -> Vec<List> {
    let mut reader = Reader::default();
    let mut follows_gap = true;
    for line in text.lines() {
        let text = line.trim();
        if !text.is_empty() {
            reader.rows.push(Row { indent: indent_of(line), text, follows_gap });
        }
        follows_gap = text.is_empty();
    }
    let mut at = 0;
    while at < reader.rows.len() {
        at += reader.read_at(at);
    }
    reader.lists.retain(|list| !list.entries.is_empty());
    reader.lists
}

/// Such a part lists other things than the program's own words.
fn is_off_topic(heading: &str) -> bool {
    pattern!(concat!(
        r"(?i)\b(exit (status|code|value)|return (value|code)|suffix|environment|env var|key ?(bind|map|stroke)|keyboard|shortcut|hotkey)",
        r"|^(\w+ )?(name|files|keys|see also|authors?|history|bugs|copyright|licen[cs]e|standards|conformance|differences",
        r"|limits|signals|diagnostics|install\w*|changelog|contribut\w*|acknowledge?ments|dependencies|examples?):?$",
    ))
    .is_match(heading)
}

impl<'a> Reader<'a> {
    /// Returns how many rows it has read.
    fn read_at(&mut self, at: usize) -> usize {
        let row = self.rows[at];
        self.above.retain(|(indent, _)| *indent < row.indent);
        self.open.retain(|(indent, _)| *indent <= row.indent);
        if let Some(count) = self.read_words(at) {
            return count;
        }
        if let Some(option) = option_line::read(row.text).filter(|_| !row.text.starts_with('+')) {
            self.above.push((row.indent, Some(option.options[0].name().to_owned())));
        } else if !self.read_heading(at) && !self.read_entry(at) {
            self.open.retain(|(indent, _)| *indent < row.indent);
            if row.follows_gap {
                self.prose.clear();
            }
            self.prose.push(row.text);
        }
        1
    }

    fn read_heading(&mut self, at: usize) -> bool {
        let Row { indent, text, follows_gap } = self.rows[at];
        let next = self.rows.get(at + 1);
        let stands_alone = follows_gap && next.is_some_and(|next| next.follows_gap || next.indent > 0);
        if indent > 0 || !(stands_alone || text.ends_with(':')) || text.contains("  ") {
            return false;
        }
        // A name may come first, as in "Addition: +".
        let code = text.rsplit_once(": ").map_or(text, |(_, code)| code);
        let tagged =
            if is_usage(text.as_bytes()) || text.ends_with(':') || text.len() == 1 && text != text.to_lowercase() {
                Vec::new()
            } else {
                tag::read(code)
            };
        if tagged.is_empty() && (text.len() > MAX_HEADING_BYTES || text.ends_with('.')) {
            return false;
        }
        self.open.clear();
        self.prose.clear();
        if tagged.is_empty() {
            let is_chapter = !text.contains(char::is_lowercase);
            self.chapter = if is_chapter { text } else { self.chapter };
            self.open_headings = self.open_headings.filter(|_| !is_chapter && !self.chapter.is_empty());
        } else if !is_off_topic(self.chapter) {
            let heading = if self.chapter.is_empty() { self.heading } else { self.chapter };
            let list = *self.open_headings.get_or_insert(self.lists.len());
            if list == self.lists.len() {
                self.lists.push(List { heading: heading.to_owned(), ..List::default() });
            }
            let is_heading = |row: &Row| row.indent == 0 && row.follows_gap && !tag::read(row.text).is_empty();
            let description =
                self.text_below(at, |row| row.indent > 0 || (self.chapter.is_empty() && !is_heading(row)));
            self.add(list, tagged, &description);
        }
        self.heading = text;
        true
    }

    /// A tag with its description beside it or below it.
    fn read_entry(&mut self, at: usize) -> bool {
        let Row { indent, text, follows_gap } = self.rows[at];
        let next = self.rows.get(at + 1);
        let is_described = next.is_some_and(|next| next.indent > indent);
        let is_stacked = next.is_some_and(|next| next.indent == indent)
            && self.rows.get(at + 2).is_some_and(|row| row.indent > indent);
        let goes_on = self.open.last().is_some_and(|(own, _)| *own == indent);
        let gap = pattern!(r"\s{2,}|\t")
            .find(text)
            .filter(|gap| !text[..gap.start()].ends_with(['.', ',']) || gap.start() == 1);
        let (tag, beside) = match gap.or_else(|| pattern!(r": | [-–—]+ [A-Za-z]+ ").find(text)) {
            Some(gap) if !tag::read(&text[..gap.start()]).is_empty() || gap.as_str().trim().is_empty() => {
                (&text[..gap.start()], text[gap.start()..].trim_start_matches([' ', '\t', ':', '-', '–', '—']))
            }
            _ if is_described || (follows_gap && (goes_on || next.is_some_and(|next| next.follows_gap))) => (text, ""),
            // One space is all that is left after the longest tag of a table.
            _ if goes_on => text.split_once(' ').filter(|(tag, _)| tag.len() > 7).unwrap_or((text, "")),
            _ => return false,
        };
        let is_laid_out = !beside.is_empty() || (is_described && indent > 0 && !text.ends_with(':'));
        let tagged = if is_laid_out || (goes_on && is_stacked) { tag::read_loosely(tag) } else { tag::read(tag) };
        // A line of prose above an indented list introduces it.
        if tagged.is_empty() && beside.is_empty() && !(is_laid_out && goes_on) {
            return false;
        }
        let key = tagged.first().map(|first| first.word.clone()).filter(|word| word.len() > 1 && word.ends_with('='));
        if let Some(list) = self.list_for(indent) {
            let description = format!("{beside}\n{}", self.text_below(at, |row| row.indent > indent));
            self.add(list, tagged, description.trim());
            if let Some(key) = &key {
                self.read_key_description(list, key, &description);
            }
        }
        self.above.push((indent, key));
        true
    }

    /// It may name other keys, and quote the values of its own.
    fn read_key_description(&mut self, list: usize, key: &str, description: &str) {
        let keys = pattern!(r"\b[a-z]+=<?[A-Z]+").find_iter(description).flat_map(|other| tag::read(other.as_str()));
        self.add(list, keys.collect(), "");
        let quoted = pattern!(r#"['`‘"]([a-z][\w-]*)['’"]"#).captures_iter(description);
        self.lists.push(List { owner: Some(key.to_owned()), ..List::default() });
        self.add(self.lists.len() - 1, quoted.flat_map(|value| tag::read(&value[1])).collect(), "");
    }

    /// Rows that hold nothing but terms, perhaps after an introduction such as "Filters:".
    fn read_words(&mut self, at: usize) -> Option<usize> {
        let first = self.rows[at];
        let (introduction, rest) = match pattern!(r"^([A-Z][^:]{3,60}:) +(\S.*)").captures(first.text) {
            Some(found) => (found.get(1).map(|part| part.as_str()), found.get(2)?.as_str()),
            None => (None, first.text),
        };
        let before = at.checked_sub(1).map(|before| self.rows[before]);
        let is_introduced = before.is_some_and(|before| before.text.ends_with(':') || before.text == self.heading);
        if (!is_introduced && introduction.is_none()) || rest.ends_with(':') || is_usage(first.text.as_bytes()) {
            return None;
        }
        let is_alike = |row: &&Row| !row.follows_gap && row.indent.abs_diff(first.indent) <= 1;
        let more = self.rows[at + 1..].iter().take_while(is_alike).map_while(|row| words_of(row.text));
        let rows: Vec<Vec<Tagged>> = [words_of(rest)?].into_iter().chain(more).collect();
        // Lines that begin alike are commands.
        let begins_alike = rows.len() > 1 && rows[0][0] == rows[1][0];
        let (count, tagged) = (rows.len(), rows.concat());
        let is_described =
            tagged.len() < LONG_ROW && self.rows.get(at + count).is_some_and(|next| next.indent > first.indent);
        let is_prose = tagged.iter().filter(|one| tag::is_filler(&one.word)).count() * 6 > tagged.len();
        let stands_alone = self.rows.get(at + count).is_none_or(|next| next.follows_gap || next.indent < first.indent);
        let is_enough = tagged.len() >= MIN_ROW || (stands_alone && before?.text.ends_with(':'));
        if is_prose || begins_alike || is_described || !is_enough {
            return None;
        }
        self.open.retain(|(indent, _)| *indent < first.indent);
        if let Some(introduction) = introduction {
            self.prose = vec![introduction];
        }
        let list = self.list_for(first.indent)?;
        self.add(list, tagged, "");
        self.open.pop();
        Some(count)
    }

    /// Nothing inside the description of another term, or in a part that is off topic.
    fn list_for(&mut self, indent: usize) -> Option<usize> {
        let owner = match self.above.last() {
            Some((_, owner)) => Some(owner.clone()?),
            None => None,
        };
        if let Some((_, list)) = self.open.last().filter(|(own, _)| *own == indent) {
            return Some(*list);
        }
        let last = self.prose.last().copied().unwrap_or_default();
        let is_named_term = !tag::read(self.heading).is_empty() && !self.heading.ends_with(':');
        if is_off_topic(self.chapter)
            || (is_off_topic(self.heading) && !is_named_term)
            || (last.ends_with(':') && is_off_topic(last))
        {
            return None;
        }
        let introduction = self.prose[self.prose.len().saturating_sub(MAX_INTRODUCTION_LINES)..].join(" ");
        self.lists.push(List { heading: self.heading.to_owned(), introduction, owner, ..List::default() });
        self.open.push((indent, self.lists.len() - 1));
        Some(self.lists.len() - 1)
    }

    fn text_below(&self, at: usize, belongs: impl Fn(&Row) -> bool) -> String {
        let rows = self.rows[at + 1..].iter().take(MAX_DESCRIPTION_LINES).take_while(|row| belongs(row));
        rows.map(|row| row.text).collect::<Vec<_>>().join("\n")
    }

    fn add(&mut self, list: usize, tagged: Vec<Tagged>, description: &str) {
        let entry = |Tagged { word, forms }| Entry { word, forms, description: description.to_owned() };
        self.lists[list].entries.extend(tagged.into_iter().map(entry));
    }
}

/// The terms of a row such as `sum, min, max`, `abs acos` or `-name PATTERN -empty`.
fn words_of(row: &str) -> Option<Vec<Tagged>> {
    // A mark after a word points to a footnote.
    let row = pattern!(r"([a-z]{2})[*+#]( |$)").replace_all(row.trim_end_matches([',', '.']), "$1$2");
    let row = &*row;
    let cells: Vec<String> = if pattern!(r"\S {3,}\S+ .* {3,}\S").is_match(row) {
        pattern!(" {3,}").split(row).map(str::to_owned).collect()
    } else if pattern!(r"^-[a-z]\w").is_match(row) && !row.contains("  ") && !row.contains(',') {
        row[1..].split(" -").map(|cell| format!("-{cell}")).collect()
    } else if row.contains(", ") {
        pattern!(r",? (?:and|or) |, +").split(row).map(str::to_owned).collect()
    } else if pattern!(r"^[a-z][\w-]*( [a-z][\w-]*)*$|^[a-z][\w-]*( {2,}[a-z][\w-]*){3,}$").is_match(row) {
        row.split_whitespace().map(str::to_owned).collect()
    } else {
        vec![row.to_owned()]
    };
    let read = |cell: &String| Some(tag::read(cell)).filter(|tagged| !tagged.is_empty() && !cell.contains("  "));
    Some(cells.iter().map(read).collect::<Option<Vec<_>>>()?.concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Document;

    fn words(source: &str) -> Vec<String> {
        let words = |list: &List| list.entries.iter().map(|entry| entry.word.as_str()).collect::<Vec<_>>().join(" ");
        let lists = read(&Document::parse(source).text);
        lists
            .iter()
            .map(|list| format!("{}{}", list.owner.clone().map_or(String::new(), |owner| owner + ": "), words(list)))
            .collect()
    }

    #[test]
    fn rows_of_words_tables_and_nested_lists_are_read_from_help() {
        let help = "Usage: x OP\n\nSums:\n  total, least,\n  most\nOther operations:\n  flip\n\nFORMAT may hold:\n\n  \
            %n   the name\n  %s   the size,\n       in bytes\n\nOptions:\n  --by KEY   one of\n      age    oldest first\n      \
            size   largest first\n  -q  quiet\n";
        assert_eq!(words(help), ["total least most", "flip", "%n %s", "--by: age size"]);
    }

    #[test]
    fn a_row_of_words_may_have_footnotes() {
        let help = "FILTERS: blur crop edge* flip gray hue+ mask pad\n  * Deprecated filter\n";
        assert_eq!(words(help), ["blur crop edge flip gray hue mask pad"]);
    }

    #[test]
    fn tagged_paragraphs_and_headings_are_read_from_a_manual() {
        let manual = ".TH X 1\n.SH OPERATIONS\n.TP\n.B lo/hi\nThe ends.\n.TP\n.BI top \" count\"\nThe first.\n\
            .SH FUNCTIONS\n.SS \"pad(s; n)\"\nPads.\n.SS \"Addition: +\"\nAdds.\n";
        assert_eq!(words(manual), ["lo hi top", "pad +"]);
    }

    #[test]
    fn tables_and_bullets_are_read_from_markdown() {
        let page = "## Filters\n\n| Name | Does |\n|---|---|\n| `upper` | Capitals |\n| `cut N` | Shortens |\n\n\
            ## Tests\n\n- `odd`: is it odd\n- `even` - is it even\n";
        assert_eq!(words(page), ["upper cut", "odd even"]);
    }

    #[test]
    fn exit_codes_variables_files_keys_and_prose_are_no_lists() {
        let manual = ".TH X 1\n.SH DESCRIPTION\nreads the file and prints it\n.SH EXIT STATUS\n.TP\nzero\nfine\n\
            .SH ENVIRONMENT\n.TP\nhttp_proxy\nwhere\n.SH FILES\n.TP\nxrc\nsettings\n.SH KEY BINDINGS\n.TP\nq\nquits\n";
        assert_eq!(words(manual), [""; 0]);
    }
}
