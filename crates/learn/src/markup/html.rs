//! Lays out HTML.

use bstr::ByteSlice;
use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::layout::{DEFINITION_INDENT, ITEM_INDENT, Layout};
use crate::Document;

struct Page<'a> {
    layout: &'a mut Layout,
    /// For each open list, the indent of the text around it.
    lists: Vec<usize>,
    indent: usize,
    /// In a row of a table, where paragraphs run on.
    in_row: bool,
    is_hidden: bool,
    /// In `<var>`, which is written in capitals as help text would.
    in_placeholder: bool,
    /// The text so far of the open `<pre>`, and of the open `<code>`.
    block: Option<String>,
    code: Option<String>,
}

pub fn read(source: &str) -> Document {
    let mut layout = Layout::default();
    lay_out(source, &mut layout);
    layout.finish()
}

pub fn lay_out(source: &str, layout: &mut Layout) {
    let (lists, indent, in_row, is_hidden, in_placeholder, block, code) = Default::default();
    let mut page = Page { layout, lists, indent, in_row, is_hidden, in_placeholder, block, code };
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    for Ok(token) in Tokenizer::new_with_emitter(source, emitter) {
        match token {
            Token::StartTag(tag) => page.tag(&tag.name.to_str_lossy(), true),
            Token::EndTag(tag) => page.tag(&tag.name.to_str_lossy(), false),
            Token::String(text) if !page.is_hidden => page.text(&text.to_str_lossy()),
            _ => {}
        }
    }
    page.tag("pre", false);
    page.end_code();
}

impl Page<'_> {
    fn text(&mut self, text: &str) {
        let text = if self.in_placeholder { text.to_uppercase() } else { text.to_owned() };
        if let Some(open) = self.block.as_mut().or(self.code.as_mut()) {
            return open.push_str(&text.replace('\u{a0}', " "));
        }
        self.layout.indent(self.indent);
        for (at, word) in text.split(|letter: char| letter.is_ascii_whitespace()).enumerate() {
            if at > 0 {
                self.layout.space();
            }
            self.layout.write(word);
        }
    }

    fn end_code(&mut self) {
        if let Some(code) = self.code.take() {
            self.layout.indent(self.indent);
            self.layout.code(&code.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }

    fn tag(&mut self, name: &str, opens: bool) {
        match name {
            "script" | "style" | "title" => self.is_hidden = opens,
            "var" => self.in_placeholder = opens,
            "pre" if opens => self.block = Some(String::new()),
            "pre" => {
                if let Some(block) = self.block.take() {
                    self.layout.block(&format!("{}\n", block.trim_start_matches('\n').trim_end()), self.indent);
                }
            }
            "br" | "div" if self.block.is_some() => self.text(if name == "br" || !opens { "\n" } else { "" }),
            _ if self.block.is_some() => {}
            "code" | "kbd" | "tt" | "samp" if opens => _ = self.code.get_or_insert_default(),
            "code" | "kbd" | "tt" | "samp" => self.end_code(),
            _ => self.structure(name, opens),
        }
    }

    /// Closing tags may be left out, so an opening tag also ends what came before it.
    fn structure(&mut self, name: &str, opens: bool) {
        let margin = self.lists.last().copied().unwrap_or(0);
        match name {
            "ul" | "ol" | "dl" | "table" => {
                self.layout.end_paragraph();
                self.in_row = false;
                match opens {
                    true => self.lists.push(self.indent),
                    false => self.indent = self.lists.pop().unwrap_or(0),
                }
            }
            "li" | "dt" | "dd" | "tr" if opens => {
                self.end_code();
                if name == "li" {
                    self.layout.start_item()
                } else {
                    self.layout.end_line()
                }
                self.indent = margin + ITEM_INDENT + if name == "dd" { DEFINITION_INDENT } else { 0 };
                self.in_row = name == "tr";
            }
            "td" | "th" if opens => self.layout.next_column(),
            "p" | "div" | "br" if self.in_row => self.layout.space(),
            "br" | "div" | "summary" => self.layout.end_line(),
            "p" | "blockquote" | "section" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.layout.end_paragraph(),
            _ => {}
        }
    }
}
