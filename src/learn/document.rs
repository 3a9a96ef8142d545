//! Documentation in any format, as plain text with its code set apart.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use crate::model::text::{self, pattern};

const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub text: String,
    /// Code inside sentences.
    pub spans: Vec<String>,
    /// Code that stands by itself.
    pub blocks: Vec<String>,
}

impl Document {
    /// Gives nothing for a file that is not text.
    pub fn read(path: &Path) -> Result<Option<Document>> {
        let mut bytes = text::read_bytes(path, MAX_BYTES)?;
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let mut unpacked = Vec::new();
            let unpack = flate2::read::GzDecoder::new(bytes.as_slice()).take(MAX_BYTES).read_to_end(&mut unpacked);
            unpack.with_context(|| format!("cannot unpack {}", path.display()))?;
            bytes = unpacked;
        }
        let source = text::decode(&bytes);
        Ok((!source.contains('\0')).then(|| Self::parse(&source)))
    }

    /// Tells the format by the content.
    pub fn parse(source: &str) -> Document {
        if pattern!(r"(?m)^\.(TH|SH|Dd|Sh) ").is_match(source) {
            super::roff::read(source)
        } else if pattern!(r"(?i)<(html|body)[ >]").is_match(source) {
            Self::from_html(source)
        } else {
            Self::from_markdown(source)
        }
    }

    /// What a program printed: colours and overstriking go.
    pub fn plain(printed: &str) -> Document {
        let struck = pattern!(".\x08").replace_all(printed, "");
        let text = anstream::adapter::strip_str(&struck).to_string();
        let quoted = pattern!(r"`([^`'\n]{1,80})[`']|‘([^’\n]{1,80})’|(?:^|\s)'([^'\n]{1,80})'");
        let spans = quoted
            .captures_iter(&text)
            .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
            .collect();
        Document { text, spans, blocks: Vec::new() }
    }

    fn from_markdown(source: &str) -> Document {
        let mut document = Document { spans: Self::plain(source).spans, ..Document::default() };
        let mut fenced: Option<String> = None;
        for line in source.lines() {
            if line.trim_start().starts_with("```") || line.starts_with("~~~") {
                match fenced.take() {
                    Some(block) => document.blocks.push(block),
                    None => fenced = Some(String::new()),
                }
                document.text.push('\n');
            } else if let Some(block) = &mut fenced {
                *block += &format!("{line}\n");
                document.text += &format!("{line}\n");
            } else {
                let bare = line.replace("**", "").replace('`', "");
                let bare = pattern!(r"^(\s*)[*+-] ").replace(&bare, "$1  ");
                let bare = if bare.starts_with('|') {
                    bare.replace("\\|", "¦").replace('|', "  ").replace('¦', "|")
                } else {
                    bare.into_owned()
                };
                document.text += &format!("{}\n", pattern!("^#+ +").replace(&bare, ""));
            }
        }
        document
    }

    fn from_html(source: &str) -> Document {
        let plain = |markup: &str| {
            html_escape::decode_html_entities(&pattern!("<[^>]*>").replace_all(markup, "")).replace('\u{a0}', " ")
        };
        let inside = |element: &regex::Regex| element.captures_iter(source).map(|found| plain(&found[1])).collect();
        let shown = pattern!(r"(?is)<script.*?</script>|<style.*?</style>").replace_all(source, "");
        Document {
            text: plain(&pattern!(r"(?i)<(dd|td)\b[^>]*>").replace_all(&shown, "          ")),
            spans: inside(pattern!(r"(?is)<(?:code|kbd|tt)\b[^>]*>(.*?)</(?:code|kbd|tt)>")),
            blocks: inside(pattern!(r"(?is)<pre\b[^>]*>(.*?)</pre>")),
        }
    }
}
