//! A file of Python or JavaScript with its syntax tree, and the edits that keep its layout.

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use foldhash::HashMap;
use model::text::byte_pattern;
use tree_sitter::{Node, Parser, Point};

pub type Span = Range<usize>;
pub type Edit = (Span, Vec<u8>);

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    /// The scripts inside a page or a template.
    Html,
}

pub struct Script {
    pub language: Language,
    pub text: Vec<u8>,
    tree: tree_sitter::Tree,
    pub comments: Vec<Span>,
    /// Where each word stands, outside comments and docstrings.
    pub mentions: HashMap<Vec<u8>, Vec<usize>>,
}

impl Language {
    pub fn of(path: &Path, text: &[u8]) -> Option<Language> {
        let starts = |name: &str| text.starts_with(b"#!") && text.lines().take(1).any(|line| line.contains_str(name));
        match path.extension().and_then(|ending| ending.to_str()) {
            Some("py") => Some(Language::Python),
            Some("js" | "mjs" | "cjs" | "jsx") => Some(Language::JavaScript),
            Some("html" | "htm") => Some(Language::Html),
            _ if starts("python") => Some(Language::Python),
            _ => starts("node").then_some(Language::JavaScript),
        }
    }

    fn parse(self, text: &[u8], spans: &[Span]) -> Option<tree_sitter::Tree> {
        let mut parser = Parser::new();
        let grammar =
            if self == Language::Python { tree_sitter_python::LANGUAGE } else { tree_sitter_javascript::LANGUAGE };
        parser.set_language(&grammar.into()).ok()?;
        let point = |at: usize| Point::new(text[..at].find_iter("\n").count(), at - line_start(text, at));
        let range = |span: &Span| tree_sitter::Range {
            start_byte: span.start,
            end_byte: span.end,
            start_point: point(span.start),
            end_point: point(span.end),
        };
        parser.set_included_ranges(&Vec::from_iter(spans.iter().map(range))).ok()?;
        parser.parse(text, None)
    }

    /// Nothing stands for the whole file. A script that holds a template's tags does not parse, and is passed over.
    fn spans_of_code(self, text: &[u8]) -> Vec<Span> {
        let element = byte_pattern!(r"(?is-u)<script\b([^>]*)>(.*?)</script");
        let is_code =
            |tag: &[u8]| !tag.contains_str("type") || tag.contains_str("javascript") || tag.contains_str("module");
        let parses =
            |span: &Span| self.parse(&text[span.clone()], &[]).is_some_and(|tree| !tree.root_node().has_error());
        let inline = element.captures_iter(text).filter(|found| is_code(&found[1]));
        let inline = inline.filter_map(|found| Some(found.get(2)?.range())).filter(parses);
        if self == Language::Html { std::iter::once(0..0).chain(inline).collect() } else { Vec::new() }
    }
}

impl Script {
    /// The error is the line that does not parse.
    pub fn parse(language: Language, text: Vec<u8>) -> Result<Script, usize> {
        let tree = language.parse(&text, &language.spans_of_code(&text)).ok_or(1usize)?;
        if tree.root_node().has_error() {
            let fault = under(tree.root_node()).find(|node| node.is_error() || node.is_missing());
            return Err(fault.map_or(1, |node| node.start_position().row + 1));
        }
        let prose: Vec<Node> =
            under(tree.root_node()).filter(|node| is_comment(*node) || is_docstring(*node)).collect();
        let comments = prose.iter().filter(|node| is_comment(**node)).map(Node::byte_range).collect();
        let mut mentions: HashMap<Vec<u8>, Vec<usize>> = HashMap::default();
        for word in words(&text) {
            let next = prose.get(prose.partition_point(|node| node.end_byte() <= word.start));
            if next.is_none_or(|node| word.start < node.start_byte()) {
                mentions.entry(text[word.clone()].to_vec()).or_default().push(word.start);
            }
        }
        Ok(Script { language, text, tree, comments, mentions })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text_of(&self, node: Node) -> &[u8] {
        &self.text[node.byte_range()]
    }

    pub fn mentions_of(&self, word: &[u8]) -> &[usize] {
        self.mentions.get(word).map_or(&[], Vec::as_slice)
    }

    /// The statements that do something when they are reached, in order.
    pub fn statements(&self) -> impl Iterator<Item = Node<'_>> {
        let is_hoisted = |node: &Node| {
            node.kind() == "future_import_statement"
                || (self.language != Language::Python
                    && (node.kind().ends_with("function_declaration")
                        || matches!(node.kind(), "import_statement" | "export_statement" | "empty_statement")))
        };
        under(self.root()).filter(move |node| is_statement(*node) && !is_docstring(*node) && !is_hoisted(node))
    }

    /// Nothing if something else comes first on its line.
    pub fn indent_at(&self, at: usize) -> Option<&[u8]> {
        let before = &self.text[line_start(&self.text, at)..at];
        Some(before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before)).filter(|indent| is_blank(indent))
    }

    pub fn line_end(&self) -> &'static [u8] {
        if self.text.contains_str("\r\n") { b"\r\n" } else { b"\n" }
    }

    /// Where the comments begin that stand directly above `at`.
    pub fn lead(&self, mut at: usize) -> usize {
        for comment in self.comments[..self.comments.partition_point(|comment| comment.end <= at)].iter().rev() {
            let gap = &self.text[comment.end..at];
            let is_next = is_blank(gap) && gap.find_iter("\n").count() <= 1;
            if !is_next || self.indent_at(comment.start).is_none() || self.text[comment.start..].starts_with(b"#!") {
                break;
            }
            at = comment.start;
        }
        at
    }

    /// Where the comment ends that follows `at` on its line.
    pub fn trail(&self, at: usize) -> usize {
        let next = self.comments.get(self.comments.partition_point(|comment| comment.start < at));
        let is_beside = |comment: &&Span| self.text[at..comment.start].iter().all(|byte| b" \t".contains(byte));
        let end = next.filter(is_beside).map_or(at, |comment| comment.end);
        // Python's comments take in the carriage return.
        end - usize::from(end > at && self.text[end - 1] == b'\r')
    }

    /// Deletes a span with its comments.
    pub fn deletion(&self, span: Span) -> Edit {
        (with_lines(&self.text, self.lead(span.start)..self.trail(span.end)), Vec::new())
    }
}

/// If a span is alone on its lines: those, and the blank lines that would be doubled without them.
pub fn with_lines(text: &[u8], span: Span) -> Span {
    let start = line_start(text, span.start);
    let end = text[span.end..].find_byte(b'\n').map_or(text.len(), |rest| span.end + rest + 1);
    if !is_blank(&text[start..span.start]) || !is_blank(&text[span.end..end]) {
        return span;
    }
    let blank = |lines: &mut dyn Iterator<Item = &[u8]>| {
        Vec::from_iter(lines.take_while(|line| is_blank(line)).map(<[u8]>::len))
    };
    let (above, below) =
        (blank(&mut text[..start].lines_with_terminator().rev()), blank(&mut text[end..].lines_with_terminator()));
    let is_first = above.is_empty() && text[..start].trim_ascii_end().last().is_none_or(|last| b":{".contains(last));
    let is_last = text[end..].trim_ascii_start().first().is_none_or(|next| *next == b'}');
    match is_first {
        true => start..end + below.iter().sum::<usize>(),
        false => start - above.iter().take(if is_last { usize::MAX } else { below.len() }).sum::<usize>()..end,
    }
}

/// An edit that overlaps an earlier or a wider one is left out.
pub fn edited(text: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    for (span, replacement) in edits {
        if span.start >= done {
            result.extend([&text[done..span.start], &replacement].concat());
            done = span.end;
        }
    }
    [&result, &text[done..]].concat()
}

pub fn words(text: &[u8]) -> impl Iterator<Item = Span> {
    byte_pattern!(r"(?-u)[A-Za-z_$\x80-\xff][\w$\x80-\xff]*").find_iter(text).map(|word| word.range())
}

fn line_start(text: &[u8], at: usize) -> usize {
    text[..at].rfind_byte(b'\n').map_or(0, |end| end + 1)
}

fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}

/// A node and all below it, in order.
pub fn under(top: Node) -> impl Iterator<Item = Node> {
    let mut cursor = top.walk();
    std::iter::successors(Some(top), move |_| {
        let mut has_moved = cursor.goto_first_child() || cursor.goto_next_sibling();
        while !has_moved && cursor.goto_parent() {
            has_moved = cursor.goto_next_sibling();
        }
        has_moved.then(|| cursor.node())
    })
}

pub fn above(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

/// The named children that are no comments.
pub fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

pub fn is_comment(node: Node) -> bool {
    node.kind() == "comment"
}

/// Or a directive, such as "use strict".
pub fn is_docstring(node: Node) -> bool {
    node.kind() == "expression_statement" && matches!(parts(node)[..], [only] if only.kind() == "string")
}

pub fn is_block(node: Node) -> bool {
    matches!(node.kind(), "module" | "block" | "program" | "statement_block" | "switch_case" | "switch_default")
}

pub fn is_function(node: Node) -> bool {
    let kind = node.kind();
    node.is_named() && (kind.contains("function") || kind == "method_definition")
}

/// One in a block, or the whole body of a JavaScript branch or loop without braces.
pub fn is_statement(node: Node) -> bool {
    let holds = |parent: Node| {
        let is_body = ["consequence", "body"].iter().any(|field| parent.child_by_field_name(field) == Some(node));
        is_block(parent) || parent.kind() == "else_clause" || (is_body && parent.kind() != "labeled_statement")
    };
    ["_statement", "_declaration", "_definition"].iter().any(|ending| node.kind().ends_with(ending))
        && node.parent().is_some_and(holds)
}
