//! A user's list of words and values to try.

use std::path::Path;

use anyhow::Result;

use crate::model::text::{self, pattern};

const MAX_BYTES: u64 = 24 << 20;

/// One entry a line; a line may also be `name="value"`, as in AFL's dictionaries.
pub fn read_dictionary(path: &Path) -> Result<Vec<String>> {
    let entry = |line: &str| match pattern!(r#"^(?:[\w@]+\s*=\s*)?"(.*)"$"#).captures(line) {
        Some(quoted) => pattern!(r#"\\x([0-9a-fA-F]{2})|\\([\\"])"#).replace_all(&quoted[1], unescape).into_owned(),
        None => line.to_owned(),
    };
    Ok(text::decode(&text::read_bytes(path, MAX_BYTES)?)
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(entry)
        .collect())
}

fn unescape(escape: &regex::Captures) -> String {
    let code = escape.get(1).and_then(|digits| u8::from_str_radix(digits.as_str(), 16).ok());
    code.map_or_else(|| escape[0][1..].to_owned(), |code| char::from(code).to_string())
}
