//! A user's list of words and values to try.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use model::{Bytes, text};
use regex::bytes::{Captures, Regex};

const MAX_BYTES: u64 = 24 << 20;

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)^(?:[\w@]+\s*=\s*)?"(.*)"$"#).expect("a valid pattern"));
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\\x([0-9a-fA-F]{2})|\\([\\"])"#).expect("a valid pattern"));

/// One entry a line; a line may also be `name="value"`, as in AFL's dictionaries.
pub fn read_dictionary(path: &Path) -> Result<Vec<Bytes>> {
    let mut bytes = text::read_bytes(path, MAX_BYTES)?;
    // Entries are bytes for the program, unless the file declares itself to be text.
    if encoding_rs::Encoding::for_bom(&bytes).is_some() {
        bytes = text::decode(&bytes).into_bytes();
    }
    ensure!(
        !bytes.contains(&0),
        "{} holds a NUL byte; save it as UTF-8, and write that byte as \"\\x00\" in quotes",
        path.display()
    );
    let lines = bytes.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).map(entry).collect())
}

fn entry(line: &[u8]) -> Bytes {
    QUOTED.captures(line).map_or(line.into(), |quoted| ESCAPE.replace_all(&quoted[1], unescape).into_owned().into())
}

fn unescape(escape: &Captures) -> [u8; 1] {
    let code = escape.get(1).and_then(|digits| u8::from_str_radix(str::from_utf8(digits.as_bytes()).ok()?, 16).ok());
    [code.unwrap_or(escape[0][1])]
}
