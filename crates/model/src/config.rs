//! The keys of a program's configuration files, and where a case keeps such files.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::text::pattern;
use super::{Bytes, Feature, FileEntry, Interface, Value};

/// A key that the docs give for a configuration file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConfigKey {
    /// The table or section that it stands in; empty at the top.
    pub section: String,
    pub name: String,
    /// Its hints are the values that the docs show for it, without quotes.
    pub value: Value,
    /// How the docs write it, where they show a whole line.
    pub notation: Option<Notation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notation {
    Toml,
    Ini,
    Yaml,
    Json,
    /// `--key=value`, one on each line.
    Options,
    /// `set key value`
    Set,
    /// `key value`
    Words,
}

impl ConfigKey {
    /// A case has files only in its work folder, so these folders in it stand for the user's.
    pub const HOME: &str = ".home";
    pub const XDG_HOME: &str = ".xdg";
    /// The name, without its ending, of a file that an option or a variable points to.
    pub const NAMED_FILE: &str = ".settings";

    pub fn feature(&self) -> Feature {
        Feature::ConfigKey(self.name.clone())
    }

    /// The key that a line of a configuration file sets, in any notation.
    fn set_by(line: &[u8]) -> Option<&str> {
        let pair = pattern!(r#"^\x{feff}?\s*(?:--([\w.-]+)|(?:set +)?"?([A-Za-z][\w.-]*)"?(?: *=|:? +[^\s{]))"#);
        let found = pair.captures(line.to_str().ok()?)?;
        Some(found.get(1).or(found.get(2))?.as_str())
    }

    pub fn all_in(content: &[u8]) -> impl Iterator<Item = Feature> {
        content.lines().filter_map(Self::set_by).map(|name| Feature::ConfigKey(name.to_owned()))
    }

    /// The content without the lines that set this key.
    pub fn removed_from(content: &[u8], name: &str) -> Bytes {
        let kept = content.lines_with_terminator().filter(|line| Self::set_by(line) != Some(name));
        // JSON allows no comma after the last pair.
        bstr::concat(kept).replace(",\n}", "\n}").into()
    }
}

impl Interface {
    pub fn is_config(&self, file: &FileEntry) -> bool {
        let path = file.path.text();
        let inside = |folder: &str| path.strip_prefix(folder)?.strip_prefix('/');
        let is_documented = |name: &str| self.config_files.iter().any(|known| known == name);
        let is_placed = path.starts_with(ConfigKey::NAMED_FILE)
            || inside(ConfigKey::HOME).is_some_and(is_documented)
            || inside(ConfigKey::XDG_HOME).is_some_and(|name| is_documented(&format!(".config/{name}")));
        file.kind.is_file() && (is_placed || is_documented(&path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_and_taken_out_in_every_notation() {
        for (content, without) in [
            ("[ui]\nwidth = 3\nfit=1\n", "[ui]\nfit=1\n"),
            ("ui:\n  width: 3\n", "ui:\n"),
            ("{\n  \"fit\": 1,\n  \"width\": 3\n}\n", "{\n  \"fit\": 1\n}\n"),
            ("--width=3\n", ""),
            ("# width 2\nset width 3\n", "# width 2\n"),
        ] {
            assert!(ConfigKey::all_in(content.as_bytes()).any(|key| key == Feature::ConfigKey("width".into())));
            assert_eq!(ConfigKey::removed_from(content.as_bytes(), "width"), *without);
        }
    }
}
