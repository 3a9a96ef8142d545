//! What the readers of users' TOML and JSON files share: exact text, and advice on a wrong name.

use anyhow::{Result, bail};
use model::text::{Decoded, advice, line_at, pattern};

pub const NOT_TEXT: &str = "this is not UTF-8 text; save the file as UTF-8";

/// For a file in which a changed byte would change what is tested.
pub fn exact_text(bytes: &[u8]) -> Result<String> {
    let Decoded { text, is_lossy } = Decoded::of(bytes);
    let stray = is_lossy.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten();
    match stray.or_else(|| text.find('\0')) {
        Some(at) => bail!("line {}: {NOT_TEXT}", line_at(&text, at)),
        None => Ok(text),
    }
}

/// Rewords serde's complaint of an unknown field or variant, with the nearest known one.
pub fn unknown_name(message: &str) -> Option<String> {
    let names: Vec<&str> =
        pattern!("`([^`]*)`").captures_iter(message).map(|found| found.extract::<1>().1[0]).collect();
    let (wrong, known) = names.split_first().filter(|_| message.starts_with("unknown"))?;
    let noun = if message.starts_with("unknown field") { "key" } else { "value" };
    Some(format!("unknown {noun} `{wrong}`; {}", advice(wrong, noun, known)))
}
