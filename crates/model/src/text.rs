//! Reads text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Refuses a larger file, and anything that could block or never end.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let found = path.metadata()?;
        ensure!(found.is_file(), "it is not a regular file");
        ensure!(found.len() <= limit, "it is over the limit of {} MiB", limit >> 20);
        let mut bytes = Vec::with_capacity(found.len() as usize + 1);
        File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub struct Decoded {
    /// With LF line ends, and U+FFFD for each byte that is not text.
    pub text: String,
    pub is_lossy: bool,
}

impl Decoded {
    /// Takes UTF-8, or what a BOM names.
    pub fn of(bytes: &[u8]) -> Decoded {
        let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
        Decoded { text, is_lossy }
    }
}

/// For prose, in which a stray byte does no harm.
pub fn decode(bytes: &[u8]) -> String {
    Decoded::of(bytes).text
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// The time now in RFC 3339, which sorts as text.
pub fn timestamp() -> String {
    humantime::format_rfc3339_micros(std::time::SystemTime::now()).to_string()
}

/// The first `most` items, and how many more there are.
pub fn abridged(items: &[impl ToString], most: usize) -> String {
    let shown = items.iter().take(most).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

/// At most `most` characters, with an ellipsis for what is cut.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// One line in which every byte can be seen, and none acts on a terminal.
pub fn visible(bytes: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                '\n' => shown.push_str("\\n"),
                '\t' => shown.push_str("\\t"),
                '\r' => shown.push_str("\\r"),
                _ if super::shell::is_printable(letter) => shown.push(letter),
                '\0'..='\x7f' => shown.push_str(&format!("\\x{:02x}", letter as u32)),
                _ => shown.extend(letter.escape_unicode()),
            }
        }
        shown.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    shown
}

/// "1 case", "2 cases".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The known name that `wrong` may be a typo of.
pub fn nearest<'a>(wrong: &str, known: &'a [impl AsRef<str>]) -> Option<&'a str> {
    /// Below this Jaro-Winkler similarity, a suggestion would mislead.
    const ALIKE: f64 = 0.75;
    let plain = |name: &str| name.trim_start_matches('-').to_lowercase();
    let wrong = plain(wrong);
    let rated = known.iter().rev().map(|name| (name.as_ref(), strsim::jaro_winkler(&plain(name.as_ref()), &wrong)));
    rated.filter(|(_, likeness)| *likeness >= ALIKE).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| name)
}

/// What to tell someone who wrote `wrong`: the nearest known name, or else which there are.
pub fn advice(wrong: &str, noun: &str, known: &[impl AsRef<str>]) -> String {
    const MAX_LISTED: usize = 50;
    match nearest(wrong, known) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => format!("no {noun} is known"),
        None => {
            format!("the {noun}s here are {}", abridged(&Vec::from_iter(known.iter().map(AsRef::as_ref)), MAX_LISTED))
        }
    }
}

/// A user's regular expression.
pub fn compile(source: &str) -> Result<regex::bytes::Regex, String> {
    regex::bytes::Regex::new(source).map_err(|error| invalid_pattern(source, &error))
}

pub fn invalid_pattern(source: &str, error: &impl ToString) -> String {
    format!("the pattern {source:?} is invalid: {}", error.to_string().lines().last().unwrap_or_default())
}

/// Spells `\w` and `\d` with a few ranges: ASCII, and the blocks that hold the letters of living scripts. Unicode's own
/// classes take a millisecond and a third of a megabyte for each use, and there are hundreds. A long range
/// with a letter that has two cases would be folded letter by letter.
#[doc(hidden)]
pub fn with_light_classes(source: &str) -> String {
    const WORD: &str =
        r"[0-9A-Za-z_\u{AA}\u{B5}\u{BA}\u{C0}-\u{D6}\u{D8}-\u{F6}\u{F8}-\u{1FFF}\u{3040}-\u{9FFF}\u{AC00}-\u{D7FF}]";
    if source.contains("-u)") || source.contains("-u:") {
        return source.to_owned();
    }
    let parts = source.split(r"\\").map(|part| part.replace(r"\w", WORD).replace(r"\d", "[0-9]"));
    Vec::from_iter(parts).join(r"\\")
}

/// A regular expression that is compiled once.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {
        $crate::pattern!($source, regex::Regex)
    };
    ($source:expr, $kind:ty) => {{
        static PATTERN: std::sync::LazyLock<$kind> = std::sync::LazyLock::new(|| {
            <$kind>::new(&$crate::text::with_light_classes($source)).expect("a valid pattern")
        });
        &*PATTERN
    }};
}
pub use pattern;

#[macro_export]
macro_rules! byte_pattern {
    ($source:expr) => {
        $crate::pattern!($source, regex::bytes::Regex)
    };
}
pub use byte_pattern;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_has_the_letters_of_any_script_and_no_signs() {
        let words = pattern!(r"[\w-]+|\\w").find_iter("‘né-1’│Ωж×漢字 \\w").map(|word| word.as_str());
        assert_eq!(Vec::from_iter(words), ["né-1", "Ωж", "漢字", r"\w"]);
    }

    #[test]
    fn every_usual_encoding_reads_alike() {
        let utf16: Vec<u8> = "aé\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let with_bom = [&[0xff, 0xfe][..], &utf16].concat();
        for saved in [&b"a\xc3\xa9\nb"[..], b"\xef\xbb\xbfa\xc3\xa9\r\nb", b"a\xc3\xa9\rb", &with_bom] {
            assert_eq!(decode(saved), "aé\nb");
        }
    }

    #[test]
    fn a_stray_byte_spoils_only_itself() {
        assert_eq!(decode(b"\xc3\xa9 \xff \xc3\xa9"), "é \u{fffd} é");
    }

    #[test]
    fn control_codes_and_invalid_bytes_are_spelled_out() {
        assert_eq!(visible(b"\x1b[0m\xff\t\xe2\x80\xae"), "\\x1b[0m\\xff\\t\\u{202e}");
    }
}
