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

pub fn read(path: &Path, limit: u64) -> Result<String> {
    read_bytes(path, limit).map(|bytes| decode(&bytes))
}

/// Takes UTF-8, UTF-16 or Windows-1252, with or without a BOM, and gives LF line ends.
pub fn decode(bytes: &[u8]) -> String {
    let guess = match bytes {
        [1..=255, 0, _, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=255, 0, ..] => encoding_rs::UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    let text = guess.decode(bytes).0;
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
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

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_reads_alike() {
        let utf16: Vec<u8> = "aé\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let with_bom = [&[0xff, 0xfe][..], &utf16].concat();
        for saved in [&b"a\xc3\xa9\nb"[..], b"\xef\xbb\xbfa\xc3\xa9\r\nb", b"a\xe9\rb", &utf16, &with_bom] {
            assert_eq!(decode(saved), "aé\nb");
        }
    }

    #[test]
    fn control_codes_and_invalid_bytes_are_spelled_out() {
        assert_eq!(visible(b"\x1b[0m\xff\t\xe2\x80\xae"), "\\x1b[0m\\xff\\t\\u{202e}");
    }
}
