//! Documentation in any format, as plain text with its code set apart.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use model::text::{self, pattern};

use super::markup::Markup;

const MAX_BYTES: u64 = 16 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// Laid out like help text: headings at the margin, and lists and tables as indented columns.
    pub text: String,
    /// Code inside sentences.
    pub spans: Vec<String>,
    /// Code that stands by itself.
    pub blocks: Vec<String>,
    /// Where those blocks lie in `text`. Plain text does not tell.
    pub block_ranges: Vec<Range<usize>>,
}

impl Document {
    /// Gives nothing for a file that is not text.
    pub fn read(path: &Path) -> Result<Option<Document>> {
        let mut bytes = text::read_bytes(path, MAX_BYTES)?;
        if bytes.starts_with(&GZIP_MAGIC) {
            let packed = std::mem::take(&mut bytes);
            let unpack = flate2::read::MultiGzDecoder::new(&*packed).take(MAX_BYTES + 1).read_to_end(&mut bytes);
            unpack.with_context(|| format!("cannot unpack {}", path.display()))?;
        }
        // Info pages mark their indexes with NUL.
        let source = text::decode(&bytes).replace("\0\u{8}", "");
        if source.contains('\0') {
            return Ok(None);
        }
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "cannot read {}: unpacked, it is over the limit of {} MiB",
            path.display(),
            MAX_BYTES >> 20
        );
        Ok(Some(Markup::named_by(path).unwrap_or_else(|| Markup::seen_in(&source)).read(&source)))
    }

    /// Tells the format by the content.
    pub fn parse(source: &str) -> Document {
        Markup::seen_in(source).read(source)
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
        Document { text, spans, ..Document::default() }
    }
}
