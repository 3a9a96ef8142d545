//! Finds the command lines in a document, and the files that it prints.

use std::ops::Range;

use model::text::pattern;

use super::syntax::{self, Part, Script};
use crate::Document;
use crate::help::indent_of;

/// The most lines that one command, with its here-document, or one printed file may take.
const MAX_LINES: usize = 200;
/// A line with more plain words than this, and nothing else, is a sentence.
const MAX_PLAIN_WORDS: usize = 3;
/// Words that sentences have and command lines seldom do.
const FILLERS: &str = "a an and are as be by can does for from has have if in is it its not of on or that the this \
    to uses was when which will with";

pub enum Entry {
    Command(CommandLine),
    File { path: String, content: String },
}

pub struct CommandLine {
    /// As the docs write it, without the prompt.
    pub source: String,
    pub script: Script,
    pub setting: Setting,
    /// Commands of one passage are a session, in which one may build on another.
    pub passage: usize,
    /// Some manuals give the input on the next line, and the output after an arrow.
    pub input: Option<String>,
    /// What the docs show it to print.
    pub answer: String,
}

/// Where a line stands, which tells how surely it is a command.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Prompt,
    Code,
    Text,
    /// Code inside a sentence, which may be only a part of a command.
    Mention,
}

struct Line<'a> {
    text: &'a str,
    indent: usize,
    /// The number of the block of code that holds it.
    block: Option<usize>,
}

/// `program` is the name by which the document calls the program.
pub fn entries(document: &Document, program: &str) -> Vec<Entry> {
    let lines = lines_of(document);
    let mut entries = Vec::new();
    let (mut at, mut passage) = (0, 0);
    while let Some(line) = lines.get(at) {
        let is_new = at > 0 && (lines[at - 1].block != line.block || (line.block.is_none() && line.text.is_empty()));
        passage += usize::from(is_new);
        let Some((mut command, length)) = command_at(&lines[at..], program) else {
            entries.extend(captioned_file(&lines[at..]));
            at += 1;
            continue;
        };
        at += length;
        let below = &lines[at.min(lines.len())..];
        let shows = pattern!(r"^(?:cat|head|less|more|bat)(?: -n? ?\d+)? +([\w./-]+)$").captures(&command.source);
        if let Some(path) = shows.filter(|_| command.setting == Setting::Prompt) {
            let content = printed(below, line);
            entries.extend((!content.is_empty()).then(|| Entry::File { path: path[1].to_owned(), content }));
            continue;
        }
        if let [input, output, ..] = below
            && output.text.trim_start().starts_with("=>")
        {
            command.input = Some(format!("{}\n", input.text.trim()));
        }
        let answer = if command.setting == Setting::Prompt { printed(below, line) } else { String::new() };
        entries.push(Entry::Command(CommandLine { passage, answer, ..command }));
    }
    let quoted = pattern!(r#"``([^`'\n]+)''|[`‘]([^`'’\n]+)['’]|["“]([^"”\n]+)["”]"#).captures_iter(&document.text);
    // Quotes also hold messages and titles, so such a command must show an option.
    let quoted = quoted.map(|found| found.extract::<1>().1[0]).filter(|text| text.starts_with(&format!("{program} -")));
    let mentions = document.spans.iter().map(String::as_str).filter(|span| span.contains(program)).chain(quoted);
    let mentions = mentions.filter_map(|span| Some(command(span, Setting::Mention)?.0));
    entries.extend(mentions.map(|mention| Entry::Command(CommandLine { passage: usize::MAX, ..mention })));
    entries
}

fn lines_of(document: &Document) -> Vec<Line<'_>> {
    let mut blocks = document.block_ranges.iter().enumerate().peekable();
    let mut start = 0;
    let lines = document.text.split_inclusive('\n').map(|text| {
        while blocks.next_if(|(_, range): &(_, &Range<usize>)| range.end <= start).is_some() {}
        let block = blocks.peek().filter(|(_, range)| range.contains(&start)).map(|(number, _)| *number);
        start += text.len();
        let text = if text.trim().is_empty() { "" } else { text.trim_end_matches('\n') };
        Line { text, indent: indent_of(text), block }
    });
    lines.collect()
}

fn prompt(line: &str) -> Option<&str> {
    pattern!(r"^\s*(?:(?:\S*[@:~]\S*|\w*)\$|[%>❯➜]|(?i:examples?:|e\.g\.[:,]?)) +")
        .find(line)
        .map(|found| found.as_str())
}

/// The line without the indent of the one that it belongs to.
fn dedented<'a>(line: &Line<'a>, owner: &Line) -> &'a str {
    let margin = &owner.text[..owner.text.len() - owner.text.trim_start().len()];
    line.text.strip_prefix(margin).unwrap_or(line.text.trim_start())
}

/// The command that begins on the first line, and how many lines it takes.
fn command_at(lines: &[Line], program: &str) -> Option<(CommandLine, usize)> {
    let first = &lines[0];
    let prompt = prompt(first.text);
    let head = first.text[prompt.map_or(0, str::len)..].trim_start();
    // A root's prompt looks like a comment.
    let head = head.strip_prefix("# ").filter(|rest| rest.starts_with(&format!("{program} -"))).unwrap_or(head);
    let prepares = pattern!(r"^(?:(?:echo|printf|seq|cat|export|touch|mkdir) |[A-Za-z_]\w*=\S)|[\\|]$").is_match(head);
    if prompt.is_none() && !head.contains(program) && !prepares {
        return None;
    }
    let is_within = |line: &&Line| {
        line.block == first.block && (first.block.is_some() || line.text.is_empty() || line.indent >= first.indent)
    };
    let mut text = format!("{head}\n");
    for line in lines[1..].iter().take(MAX_LINES).take_while(is_within).map(|line| dedented(line, first)) {
        if prompt.is_some() && line.starts_with("$ ") {
            break;
        }
        text += line.strip_prefix("> ").filter(|_| prompt.is_some()).unwrap_or(line);
        text.push('\n');
    }
    let setting = match (prompt, first.block) {
        (Some(_), _) => Setting::Prompt,
        (None, Some(_)) => Setting::Code,
        (None, None) => Setting::Text,
    };
    command(&text, setting)
}

fn command(text: &str, setting: Setting) -> Option<(CommandLine, usize)> {
    let (script, length) = syntax::parse(text)?;
    let source = text[..length].trim_end();
    let is_command = |command: &syntax::Command| {
        let bare = command.words.iter().skip(1).filter_map(|word| match word.as_slice() {
            [Part::Bare(text)] => Some(text.as_str()),
            _ => None,
        });
        let (bare, count): (Vec<&str>, _) = (bare.collect(), command.words.len().saturating_sub(1));
        let is_talk = matches!(command.words.first().map(Vec::as_slice), Some([Part::Bare(name)]) if name == "echo");
        let opens_sentence = match command.words.first().and_then(|word| word.first()) {
            Some(Part::Bare(name)) => pattern!("^[A-Z][a-z]+$").is_match(name),
            other => matches!(other, Some(Part::Substitution { .. })),
        };
        if opens_sentence && setting != Setting::Prompt {
            return false;
        }
        is_talk || !(is_synopsis(&bare) || (setting != Setting::Prompt && is_prose(&bare, count, setting)))
    };
    if !script.iter().flatten().all(is_command) {
        return None;
    }
    let (input, answer) = Default::default();
    let line = CommandLine { source: source.to_owned(), script, setting, passage: 0, input, answer };
    Some((line, source.lines().count().max(1)))
}

fn is_synopsis(words: &[&str]) -> bool {
    let placeholder = pattern!(r"^(?:\[(?:-|$|[A-Za-z._-]{3,}\]?)|-\w+\[[a-z]+\]$|\{[a-z-]+$|[A-Z_]*(?:\.\.\.|…)$)");
    words.iter().any(|word| placeholder.is_match(word))
}

/// `words` are the arguments that have no quotes, of `count` in all.
fn is_prose(words: &[&str], count: usize, setting: Setting) -> bool {
    let is_filler = |word: &&&str| FILLERS.split(' ').any(|filler| filler == **word);
    let fillers = words.iter().filter(is_filler).count();
    let plain = words.iter().filter(|word| pattern!("^[A-Za-z]+[.,:]?$").is_match(word)).count();
    let has_option = words.iter().any(|word| pattern!(r"^--?\w").is_match(word));
    let ends_sentence = words.iter().any(|word| pattern!("^[A-Za-z]{2,}[.,:]+$").is_match(word));
    // A manual's first line, or a version.
    let is_title =
        words.first().is_some_and(|word| (*word == "-" && count > 2) || pattern!(r"^v?\d+\.\d+\.").is_match(word));
    is_title
        || ends_sentence
        || (fillers > 0 && plain > MAX_PLAIN_WORDS)
        || (setting == Setting::Text
            && !has_option
            && (plain > MAX_PLAIN_WORDS || (fillers > 0 && plain >= count.min(MAX_PLAIN_WORDS))))
}

/// The lines that `owner` printed, up to the next command.
fn printed(below: &[Line], owner: &Line) -> String {
    let belongs = |line: &&Line| match line.text {
        "" => line.block.is_some() && line.block == owner.block,
        text => line.block == owner.block && line.indent >= owner.indent && !text.trim_start().starts_with("$ "),
    };
    let lines: Vec<&str> = below.iter().take(MAX_LINES).take_while(belongs).map(|line| dedented(line, owner)).collect();
    // A comment after a gap is about the next command.
    let content = pattern!(r"\n\n(?:#.*\n*)*\z").replace(&lines.join("\n"), "").trim_end().to_owned();
    if content.is_empty() { content } else { content + "\n" }
}

/// A line such as `Given "a.csv":`, above a block of code or deeper lines.
fn captioned_file(lines: &[Line]) -> Option<Entry> {
    let caption = &lines[0];
    let named = pattern!(r#"(?:^|[\s"'‘“(])(\w[\w/-]*\.[a-z][a-z0-9]{1,4})(?:["'’”)]?[\sa-z,]*:|["'’”]?)$"#);
    let path = named.captures(caption.text.trim())?.get(1)?.as_str();
    let start = 1 + lines[1..].iter().take(2).position(|line| !line.text.is_empty())?;
    let first = &lines[start];
    let is_block = first.block.is_some() && first.block != caption.block;
    let is_caption = caption.text.ends_with(':') || caption.text.trim() == path;
    // "To convert a.csv:" is followed by a command that names it again.
    let is_content = prompt(first.text).is_none() && !first.text.contains(path);
    if !(is_caption && is_content && (is_block || first.indent > caption.indent)) {
        return None;
    }
    let is_inside = |line: &&Line| if is_block { line.block == first.block } else { line.indent > caption.indent };
    let inside = &lines[start..][..lines[start..].iter().take(MAX_LINES).take_while(is_inside).count()];
    let outermost = inside.iter().filter(|line| !line.text.is_empty()).min_by_key(|line| line.indent)?;
    Some(Entry::File { path: path.to_owned(), content: printed(inside, outermost) })
}
