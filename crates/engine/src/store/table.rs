//! A TOML file as people write it: any line ends, any letter case, `_` or `-` in keys.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use model::Mistake;
use model::text::{self, Decoded, clip, line_at};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::syntax::{NOT_TEXT, unknown_name};

const MAX_BYTES: u64 = 8 << 20;
/// Their values are names that this program defines.
const CASELESS: [&str; 9] = ["takes", "given", "compare", "sandbox", "coverage", "mode", "format", "do", "time"];
/// The keys in these tables are the user's own names.
const VERBATIM: [&str; 6] = ["options", "operands", "commands", "files", "grammar", "env"];
/// Of the line that a complaint quotes.
const MAX_QUOTED: usize = 80;

pub struct Table {
    path: PathBuf,
    source: Decoded,
}

impl Table {
    pub fn read(path: &Path) -> Result<Table> {
        Ok(Table { path: path.to_owned(), source: Decoded::of(&text::read_bytes(path, MAX_BYTES)?) })
    }

    /// An error names and quotes the line, and for an unknown key or value gives the nearest known one.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(Deserializer::from(self.root()?)).map_err(|error| {
            let advice = unknown_name(error.message());
            self.complaint(error.span(), advice.as_deref().unwrap_or(error.message()))
        })
    }

    /// For a mistake that shows only after parsing. It names the line of the last key that is there.
    pub fn complaint_about(&self, mistake: &Mistake) -> anyhow::Error {
        let root = self.root().ok();
        let (mut table, mut span) = (root.as_ref().map(Spanned::get_ref), None);
        for name in &mistake.at {
            let Some((key, value)) = table.and_then(|table| table.get_key_value(name.as_str())) else { break };
            (table, span) = (value.get_ref().as_table(), Some(key.span()));
        }
        self.complaint(span, &mistake.message)
    }

    fn root(&self) -> Result<Spanned<DeTable<'_>>> {
        let mut root = DeTable::parse(&self.source.text).map_err(|error| {
            let message = if self.source.text.contains('\0') { NOT_TEXT } else { error.message() };
            self.complaint(error.span(), message)
        })?;
        self.normalise_table(root.get_mut(), false)?;
        Ok(root)
    }

    fn normalise_table(&self, table: &mut DeTable, is_verbatim: bool) -> Result<()> {
        if is_verbatim {
            return table.iter_mut().try_for_each(|(_, value)| self.normalise(value, ""));
        }
        for (key, mut value) in std::mem::take(table) {
            let name = key.get_ref().trim().to_lowercase().replace('_', "-");
            self.normalise(&mut value, &name)?;
            if table.insert(Spanned::new(key.span(), name.clone().into()), value).is_some() {
                return Err(self.complaint(Some(key.span()), &format!("`{name}` is given twice, in two spellings")));
            }
        }
        Ok(())
    }

    fn normalise(&self, value: &mut Spanned<DeValue>, key: &str) -> Result<()> {
        let span = value.span();
        // A reason is only shown, so it may lose a byte.
        let is_garbled =
            |text: &str| self.source.is_lossy && key != "reason" && text.contains(char::REPLACEMENT_CHARACTER);
        match value.get_mut() {
            DeValue::Table(table) => self.normalise_table(table, VERBATIM.contains(&key))?,
            DeValue::Array(items) => items.iter_mut().try_for_each(|item| self.normalise(item, key))?,
            DeValue::String(text) if is_garbled(text) => return Err(self.complaint(Some(span), NOT_TEXT)),
            DeValue::String(word) if CASELESS.contains(&key) => *word = word.to_lowercase().into(),
            _ => {}
        }
        Ok(())
    }

    fn complaint(&self, span: Option<Range<usize>>, message: &str) -> anyhow::Error {
        let number = line_at(&self.source.text, span.map_or(0, |span| span.start));
        let line = self.source.text.lines().nth(number - 1).unwrap_or_default();
        // Text pasted from a web page may hold one, and it looks like a space.
        let line = clip(line, MAX_QUOTED).replace('\u{a0}', "‹no-break space›");
        anyhow!("{}, line {number}: {message}\n  {line}", self.path.display())
    }
}
