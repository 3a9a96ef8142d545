//! The interface file: what the user lays over the learned interface. Its comments become the JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Feature, FileEntry, Step, Takes};

/// Corrections and additions to what equivfuzz learns of a program. Every key may be left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "equivfuzz interface file")]
pub struct Overlay {
    /// What the program reads: built-in formats, or rules of `grammar`.
    pub input: Words,
    /// For the files that hold input, such as ".scm".
    pub ending: Option<String>,
    /// The environment variables to try, in place of the learned ones.
    pub variables: Option<Words>,
    /// The configuration files to try, in place of the learned ones.
    pub config_files: Option<Words>,
    /// Runs of the program that come first in every case.
    pub setup: Vec<SetUp>,
    /// The operands of each way to call the program, such as "PATTERN [FILE]...".
    pub usage: Option<Words>,
    /// By their names in `usage`.
    pub operands: BTreeMap<String, Slot>,
    /// By one spelling or several, such as "-w, --width".
    pub options: BTreeMap<String, Slot>,
    /// Subcommands by their words, such as "remote add".
    pub commands: BTreeMap<String, Subcommand>,
    /// Files that every case gets, by path.
    pub files: BTreeMap<String, Fixture>,
    /// Each rule is a list of choices, in which `<name>` stands for a rule.
    pub grammar: BTreeMap<String, Words>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Subcommand {
    pub aliases: Option<Words>,
    /// The operands of each way to call it.
    pub usage: Option<Words>,
    pub operands: BTreeMap<String, Slot>,
    pub options: BTreeMap<String, Slot>,
    /// Only "never" applies to a subcommand.
    pub given: Option<Given>,
}

/// An option or an operand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Slot {
    /// How many values an option takes.
    pub takes: Option<Takes>,
    /// Its values, one by one.
    pub values: Option<Words>,
    /// The least and the greatest whole number.
    pub range: Option<[i64; 2]>,
    /// A regular expression that its values match.
    pub pattern: Option<String>,
    /// Texts in which `<name>` stands for a rule.
    pub grammar: Option<Words>,
    /// Built-in kinds of value, such as "number" or "file", or rules of `grammar`.
    pub kind: Option<Words>,
    /// Like `kind`, but other kinds are tried too.
    pub guess: Option<Words>,
    pub given: Option<Given>,
    /// The options that are given whenever this one is.
    pub needs: Option<Words>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Given {
    Always,
    Never,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected the file's text, or { from = \"PATH\" }")]
pub enum Fixture {
    Text(String),
    Copy {
        /// A file or a folder, relative to the interface file.
        from: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected arguments in one text, or { args = [...], stdin = \"...\", env = {...} }")]
pub enum SetUp {
    /// The arguments, quoted as in a shell.
    Line(String),
    Step(Step),
}

/// One text or a list of them. A number stands for its digits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "OneOrMany")]
pub struct Words(pub Vec<String>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text, a number, or a list of them")]
enum OneOrMany {
    One(Scalar),
    Many(Vec<Scalar>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Truth(bool),
}

/// What an overlay asks of every generated case.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// Options, each with the only values that it may have, if those are listed.
    pub always: Vec<(Feature, Vec<String>)>,
    pub never: Vec<Feature>,
    /// The first option of each pair needs the second.
    pub needs: Vec<(Feature, Feature)>,
    pub setup: Vec<Step>,
    pub fixtures: Vec<FileEntry>,
}

/// Something wrong in an overlay.
#[derive(Debug)]
pub struct Mistake {
    /// The keys that lead to it.
    pub at: Vec<String>,
    pub message: String,
}

impl From<OneOrMany> for Words {
    fn from(given: OneOrMany) -> Self {
        let text = |scalar| match scalar {
            Scalar::Text(text) => text,
            Scalar::Number(number) => number.to_string(),
            Scalar::Truth(truth) => truth.to_string(),
        };
        Words(match given {
            OneOrMany::One(one) => vec![text(one)],
            OneOrMany::Many(many) => many.into_iter().map(text).collect(),
        })
    }
}

impl Overlay {
    /// The program itself under the empty name, then each subcommand after its parent.
    pub fn sections(&self) -> Vec<(&str, Subcommand)> {
        let (usage, operands, options) = (self.usage.clone(), self.operands.clone(), self.options.clone());
        let root = ("", Subcommand { usage, operands, options, ..Subcommand::default() });
        [root].into_iter().chain(self.commands.iter().map(|(name, own)| (name.as_str(), own.clone()))).collect()
    }

    /// The spellings in a key of `options`.
    pub fn spellings(key: &str) -> impl Iterator<Item = &str> {
        key.split([',', ' ']).filter(|name| !name.is_empty())
    }
}

impl Mistake {
    pub fn at(keys: &[&str], message: impl Into<String>) -> Self {
        Mistake { at: keys.iter().map(|key| (*key).to_owned()).collect(), message: message.into() }
    }

    /// The same mistake, seen from the table that holds `keys`.
    pub fn under(self, keys: &[&str]) -> Self {
        Mistake { at: [Mistake::at(keys, "").at, self.at].concat(), ..self }
    }
}
