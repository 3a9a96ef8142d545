//! A TOML file as people write it: any line ends, any letter case, `_` or `-` in keys.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Value;

use super::syntax::{NOT_TEXT, unknown_name};
use crate::model::text::{self, Decoded, line_at, pattern};

const MAX_BYTES: u64 = 8 << 20;
/// Their values are names that this program defines.
const CASELESS: [&str; 7] = ["compare", "sandbox", "coverage", "mode", "format", "do", "time"];

pub struct Table {
    path: PathBuf,
    source: String,
    pub root: toml::Table,
}

fn normal(key: &str) -> String {
    key.trim().to_lowercase().replace('_', "-")
}

fn normalise(value: Value, key: &str) -> Value {
    match value {
        Value::Table(table) => Value::Table(
            table.into_iter().map(|(key, value)| (normal(&key), normalise(value, &normal(&key)))).collect(),
        ),
        Value::Array(items) => Value::Array(items.into_iter().map(|item| normalise(item, key)).collect()),
        Value::String(word) if CASELESS.contains(&key) => Value::String(word.to_lowercase()),
        other => other,
    }
}

/// The first key whose value lost a byte in decoding. A reason is only shown, so it may.
fn garbled<'a>(value: &'a Value, key: &'a str) -> Option<&'a str> {
    match value {
        Value::Table(table) => table.iter().find_map(|(key, value)| garbled(value, key)),
        Value::Array(items) => items.iter().find_map(|item| garbled(item, key)),
        Value::String(text) if key != "reason" && text.contains(char::REPLACEMENT_CHARACTER) => Some(key),
        _ => None,
    }
}

impl Table {
    pub fn read(path: &Path) -> Result<Table> {
        let Decoded { text: source, is_lossy } = Decoded::of(&text::read_bytes(path, MAX_BYTES)?);
        let root = source.parse::<toml::Table>().map_err(|error| {
            let line = line_at(&source, error.span().map_or(0, |span| span.start));
            anyhow!(
                "{}, line {line}: {}",
                path.display(),
                if source.contains('\0') { NOT_TEXT } else { error.message() }
            )
        })?;
        let Value::Table(root) = normalise(Value::Table(root), "") else {
            return Err(anyhow!("{} is not a table", path.display()));
        };
        let table = Table { path: path.to_owned(), source, root };
        match table.root.iter().filter(|_| is_lossy).find_map(|(key, value)| garbled(value, key)) {
            Some(key) => Err(table.complaint(key, &format!("`{key}`: {NOT_TEXT}"))),
            None => Ok(table),
        }
    }

    /// An error names the line, and for an unknown key or value the nearest known one.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.root.clone().try_into().map_err(|error: toml::de::Error| {
            let message = error.message();
            let whole = error.to_string();
            let key = pattern!(r"in `(?:[^`]*\.)?([^`.]*)`\s*$").captures(&whole).map(|found| found[1].to_owned());
            match unknown_name(message) {
                Some((wrong, advice)) => self.complaint(wrong, &advice),
                None => self.complaint(
                    key.as_deref().unwrap_or_default(),
                    &format!("{}{message}", key.as_ref().map_or(String::new(), |key| format!("`{key}`: "))),
                ),
            }
        })
    }

    /// Points to the first line that holds `word`.
    fn complaint(&self, word: &str, message: &str) -> anyhow::Error {
        let holds = |line: &str| {
            normal(line.split('#').next().unwrap_or_default())
                .split(|letter: char| " \t=[]{},.\"'".contains(letter))
                .any(|part| part == word)
        };
        let line = self.source.lines().position(holds).unwrap_or(0) + 1;
        anyhow!("{}, line {line}: {message}", self.path.display())
    }
}
