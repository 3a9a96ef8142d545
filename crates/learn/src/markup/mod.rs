//! The languages that docs are written in, each laid out as plain text.

mod html;
mod layout;
mod markdown;
mod roff;

use std::path::Path;

use super::Document;
use model::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Markup {
    Markdown,
    Html,
    Roff,
    Text,
}

impl Markup {
    /// Other endings, such as `.txt` and `.1`, are given to several languages.
    pub fn named_by(path: &Path) -> Option<Markup> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
            "md" | "markdown" | "ronn" => Some(Markup::Markdown),
            "html" | "htm" | "xhtml" => Some(Markup::Html),
            _ => None,
        }
    }

    pub fn seen_in(source: &str) -> Markup {
        if pattern!(r"(?is)\A\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype html|html|head|body)[\s>]").is_match(source)
        {
            Markup::Html
        } else if pattern!(r"(?m)^\.(TH|SH|Dd|Sh) ").is_match(source) {
            Markup::Roff
        } else if pattern!(r"(?m)\A\s*# |^(\s*```|~~~\w*$|#{2,6} \w|\|[ :]*---)").is_match(source) {
            Markup::Markdown
        } else {
            Markup::Text
        }
    }

    pub fn read(self, source: &str) -> Document {
        match self {
            Markup::Markdown => markdown::read(source),
            Markup::Html => html::read(source),
            Markup::Roff => roff::read(source),
            Markup::Text => read_text(source),
        }
    }
}

/// Plain text keeps its layout, and loses the bullets and marks that it shares with light markup.
fn read_text(source: &str) -> Document {
    let unmarked = pattern!(r"``?([^`\n]+)``?|\*\*([^*\n]+)\*\*").replace_all(source, "$1$2");
    let text = pattern!(r"(?m)^([ \t]*)[*+-] ").replace_all(&unmarked, "$1  ").into_owned();
    Document { text, blocks: blocks_in(source), ..Document::plain(source) }
}

/// The listings of AsciiDoc, Org and reStructuredText. A line of dashes under a heading opens none.
fn blocks_in(source: &str) -> Vec<String> {
    let listing = pattern!(concat!(
        r"(?im)^(?:\+|\[.*\])?\n(?:-{4,}|\.{4,})\n((?s:.*?)\n)(?:-{4,}|\.{4,})$",
        r"|^ *#\+begin_(?:src|example).*\n((?: *(?:[^ #\n].*|#[^+\n].*|#)?\n)+) *#\+end_",
        r"|(?:::|^ *\.\. code.*)\n\n((?:[ \t]+.*\n|\n)+)",
    ));
    let dedented = |block: &str| {
        let indent = block
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.len() - line.trim_ascii_start().len())
            .min()
            .unwrap_or(0);
        block.lines().map(|line| format!("{}\n", line.get(indent..).unwrap_or_default())).collect::<String>()
    };
    listing.captures_iter(&source.replace('\r', "")).map(|found| dedented(found.extract::<1>().1[0])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_and_html_give_the_same_columns() {
        let markdown = "# Tool\n\n- `-a`, `--all` - takes **all**\n\n| Name | Use |\n|---|---|\n| `a\\|b` | x &lt; y |\n\n\
            ```sh\n$ tool <in\n```\n";
        let html = "<html><head><style>p {}</style></head><h1>Tool</h1><ul><li><code>-a</code>,\n<code>--all</code> - \
            takes <b>all</b></ul><table><tr><th>Name<th>Use<tr><td><p><code>a|b</code></p><td>x &lt; y</table>\
            <pre>\n$ tool &lt;in\n</pre><script>if (a<b) {}</script>";
        for source in [markdown, html] {
            let document = Document::parse(source);
            assert_eq!(document.text, "Tool\n\n  -a, --all  takes all\n\n  Name  Use\n  a|b  x < y\n\n$ tool <in\n\n");
            assert_eq!(document.blocks, ["$ tool <in\n"]);
            assert_eq!(&document.text[document.block_ranges[0].clone()], "$ tool <in\n");
            assert!(document.spans.contains(&"--all".into()));
        }
    }

    #[test]
    fn help_that_is_pasted_into_markdown_stays_as_it_is() {
        let help = "Usage: x <a> <body>\n\n<body>\n\nOptions:\n  --width <N>   unless N < 3\n      and <b> more\n\n    -q  quiet\n";
        assert_eq!(Markup::Markdown.read(help).text.trim_end(), help.trim_end());
        assert_eq!(Markup::seen_in(help), Markup::Text);
    }

    #[test]
    fn html_inside_markdown_is_laid_out() {
        let source =
            "<table><tr><td><code>-a</code></td><td>all</td></tr></table>\n\n| x |\n|-|\n| <kbd>q</kbd><br>quits |\n";
        assert_eq!(Markup::Markdown.read(source).text, "  -a  all\n\n  x\n  q quits\n\n");
    }

    #[test]
    fn light_markup_has_listings_and_a_heading_is_none() {
        let source = "Use\n----\n\nSo:\n\n----\na = 1\n----\n\nOr::\n\n\tb\n\t  c\nOr\n#+BEGIN_SRC x\nd\n#+END_SRC\n";
        assert_eq!(Markup::Text.read(source).blocks, ["a = 1\n", "b\n  c\n", "d\n"]);
    }

    #[test]
    fn a_name_outweighs_the_content() {
        assert_eq!(Markup::named_by(Path::new("d/Read Me.MD.gz")), Some(Markup::Markdown));
        assert_eq!(Markup::named_by(Path::new("tool.1")), None);
    }
}
