//! Lays out Markdown. Lines keep their columns, since help text is often pasted in without a fence.

use std::collections::HashSet;

use model::text::pattern;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::html;
use super::layout::{DEFINITION_INDENT, ITEM_INDENT, Layout};
use crate::Document;
use crate::help::indent_of;

const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_DEFINITION_LIST)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

struct Page<'a> {
    source: &'a str,
    layout: Layout,
    /// The elements that the source closes somewhere. Any other `<name>` is a placeholder.
    elements: HashSet<String>,
    /// Added to the columns of the source, inside a definition list.
    shift: usize,
}

pub fn read(source: &str) -> Document {
    let closed = pattern!(r"</(\w+)>").captures_iter(source).map(|found| found[1].to_lowercase());
    let elements = closed.chain(["br", "hr", "img"].map(String::from)).collect();
    let mut page = Page { source, layout: Layout::default(), elements, shift: 0 };
    let mut events = Parser::new_ext(source, EXTENSIONS).into_offset_iter();
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(tag @ (Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::MetadataBlock(_))) => {
                let inside = events.by_ref().map_while(|(event, _)| match event {
                    Event::Text(text) | Event::Html(text) => Some(text.into_string()),
                    _ => None,
                });
                page.verbatim(&tag, &inside.collect::<String>(), range.start);
            }
            event => page.show(event, range.start),
        }
    }
    // Docs also quote code as help text does.
    let quoted = Document::plain(&pattern!("`+[^`\n]*`+").replace_all(source, "")).spans;
    page.layout.document.spans.extend(quoted);
    page.layout.finish()
}

impl Page<'_> {
    fn show(&mut self, event: Event, at: usize) {
        if self.layout.is_at_line_start() && matches!(event, Event::Text(_) | Event::Code(_) | Event::InlineHtml(_)) {
            self.layout.indent(self.column(at));
        }
        match event {
            Event::Text(text) => self.layout.write(&text),
            Event::Code(code) => self.layout.code(&code),
            Event::InlineHtml(tag) if !self.is_markup(&tag) => self.layout.write(&tag.replace('\n', " ")),
            Event::InlineHtml(tag) if tag.starts_with("<br") => self.layout.space(),
            Event::SoftBreak | Event::HardBreak => self.layout.end_line(),
            Event::Start(Tag::Item) => self.layout.start_item(),
            Event::Start(Tag::TableCell) => self.layout.next_column(),
            Event::Start(Tag::DefinitionListTitle) => self.shift += ITEM_INDENT,
            Event::Start(Tag::DefinitionListDefinition) => self.shift += DEFINITION_INDENT,
            Event::End(TagEnd::DefinitionListTitle) => self.end_shifted(ITEM_INDENT),
            Event::End(TagEnd::DefinitionListDefinition) => self.end_shifted(DEFINITION_INDENT),
            // A link to the program's own server names one of its routes.
            Event::Start(Tag::Link { dest_url, .. }) if pattern!(r"//(localhost|127\.)").is_match(&dest_url) => {
                self.layout.indent(self.column(at));
                self.layout.write(&format!("{dest_url} "));
            }
            Event::End(TagEnd::Item | TagEnd::TableHead | TagEnd::TableRow) => self.layout.end_line(),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::List(_) | TagEnd::Table) => {
                self.layout.end_paragraph();
            }
            _ => {}
        }
    }

    fn end_shifted(&mut self, shift: usize) {
        self.layout.end_line();
        self.shift -= shift;
    }

    fn verbatim(&mut self, tag: &Tag, content: &str, at: usize) {
        match tag {
            Tag::CodeBlock(_) => self.layout.block(content, self.column(at)),
            Tag::HtmlBlock if self.is_markup(content.trim_start()) => html::lay_out(content, &mut self.layout),
            Tag::HtmlBlock => {
                for line in content.lines() {
                    self.layout.indent(indent_of(line));
                    self.layout.write(line.trim());
                    self.layout.end_line();
                }
            }
            _ => {}
        }
        self.layout.end_paragraph();
    }

    fn is_markup(&self, html: &str) -> bool {
        let name = pattern!(r"^</?(\w+)[\s/>]").captures(html).map(|found| found[1].to_lowercase());
        html.starts_with("<!") || name.is_some_and(|name| self.elements.contains(&name))
    }

    /// The indent for a line whose text begins at this place in the source.
    fn column(&self, at: usize) -> usize {
        let line = self.source[..at].rsplit('\n').next().unwrap_or_default();
        match line.trim_start().chars().next() {
            Some('#') => 0,
            Some('|') => ITEM_INDENT,
            _ => {
                let markers = pattern!(r"^(?:\s*(?:>|[-*+:]\s|\d+[.)]\s))*\s*").find(line);
                self.shift + markers.map_or(0, |markers| indent_of(&markers.as_str().replace(|c| c != '\t', " ")))
            }
        }
    }
}
