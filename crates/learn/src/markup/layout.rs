//! Writes headings, lists, tables and code as help text would show them.

use model::text::pattern;

use crate::Document;

/// How far the rows of a table and the items of a list stand from the margin.
pub const ITEM_INDENT: usize = 2;
/// How far a definition stands from its term. A line so deep is never taken for an option of its own.
pub const DEFINITION_INDENT: usize = 8;
/// Nesting without end must not make the text grow with its square.
const MAX_INDENT: usize = 64;
const COLUMN_GAP: &str = "  ";

#[derive(Default)]
pub struct Layout {
    pub document: Document,
    line: String,
    indent: usize,
    /// In the first line of a list item: where the code that it begins with ends.
    tag_end: Option<usize>,
}

impl Layout {
    pub fn is_at_line_start(&self) -> bool {
        self.line.is_empty()
    }

    /// Sets the indent of the line, unless it has begun.
    pub fn indent(&mut self, indent: usize) {
        if self.line.is_empty() {
            self.indent = indent.min(MAX_INDENT);
        }
    }

    pub fn write(&mut self, text: &str) {
        self.line += &text.replace('\u{a0}', " ");
    }

    /// A space between words, where there is none yet.
    pub fn space(&mut self) {
        if !self.line.is_empty() && !self.line.ends_with(' ') {
            self.line.push(' ');
        }
    }

    pub fn code(&mut self, code: &str) {
        let goes_on = self.tag_end.is_some_and(|end| pattern!(r"^(?:[ ,/|=]*| or )$").is_match(&self.line[end..]));
        self.write(code);
        self.tag_end = if goes_on { Some(self.line.len()) } else { self.tag_end };
        self.document.spans.push(code.to_owned());
    }

    pub fn start_item(&mut self) {
        self.end_line();
        self.tag_end = Some(0);
    }

    pub fn next_column(&mut self) {
        if !self.line.is_empty() {
            self.tag_end = None;
            self.line.truncate(self.line.trim_end().len());
            self.line += COLUMN_GAP;
        }
    }

    pub fn end_line(&mut self) {
        if self.line.is_empty() {
            return;
        }
        let mut line = std::mem::take(&mut self.line);
        // An item such as "`--all` - takes all" is a row of two columns.
        if let Some(end) = self.tag_end.take().filter(|end| *end > 0)
            && let Some(joint) = pattern!(r"^( *[-–—:]+ +)|^( )[A-Za-z][a-z]+ \w").captures(&line[end..])
        {
            let length = joint.get(1).or(joint.get(2)).map_or(0, |joint| joint.len());
            line.replace_range(end..end + length, COLUMN_GAP);
        }
        self.document.text += &format!("{:1$}{2}\n", "", self.indent, line.trim_end());
    }

    pub fn end_paragraph(&mut self) {
        self.end_line();
        if !self.document.text.is_empty() && !self.document.text.ends_with("\n\n") {
            self.document.text.push('\n');
        }
    }

    pub fn block(&mut self, code: &str, indent: usize) {
        self.end_paragraph();
        let text = &mut self.document.text;
        let start = text.len();
        for line in code.lines() {
            *text += &format!("{:1$}{line}\n", "", if line.is_empty() { 0 } else { indent.min(MAX_INDENT) });
        }
        self.document.block_ranges.push(start..text.len());
        self.document.blocks.push(code.to_owned());
        self.end_paragraph();
    }

    pub fn finish(mut self) -> Document {
        self.end_line();
        self.document
    }
}
