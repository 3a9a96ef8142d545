//! A TOML file as people write it: any encoding, any letter case, `_` or `-` in keys.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Value;

use crate::model::text::{self, pattern};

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

impl Table {
    pub fn read(path: &Path) -> Result<Table> {
        let source = text::read(path, MAX_BYTES)?;
        let root = source.parse::<toml::Table>().map_err(|error| {
            let line = error
                .span()
                .and_then(|span| source.get(..span.start))
                .map_or(1, |before| before.matches('\n').count() + 1);
            anyhow!("{}, line {line}: {}", path.display(), error.message())
        })?;
        let Value::Table(root) = normalise(Value::Table(root), "") else {
            return Err(anyhow!("{} is not a table", path.display()));
        };
        Ok(Table { path: path.to_owned(), source, root })
    }

    /// An error names the line, and for an unknown key or value the nearest known one.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.root.clone().try_into().map_err(|error: toml::de::Error| {
            let message = error.message();
            let names: Vec<&str> =
                pattern!("`([^`]*)`").captures_iter(message).map(|found| found.extract::<1>().1[0]).collect();
            let whole = error.to_string();
            let key = pattern!(r"in `(?:[^`]*\.)?([^`.]*)`\s*$").captures(&whole).map(|found| found[1].to_owned());
            match names.split_first().filter(|_| message.starts_with("unknown")) {
                Some((wrong, known)) => {
                    let nearest = known
                        .iter()
                        .max_by(|a, b| strsim::jaro_winkler(a, wrong).total_cmp(&strsim::jaro_winkler(b, wrong)));
                    let noun = if message.starts_with("unknown field") { "key" } else { "value" };
                    self.complaint(
                        wrong,
                        &format!(
                            "unknown {noun} `{wrong}`{}",
                            nearest.map_or(String::new(), |name| format!("; did you mean `{name}`?"))
                        ),
                    )
                }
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
