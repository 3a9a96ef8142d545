//! What a case uses, and so what a finding can need.
//!
//! Each feature has a label. Suites store it and finding ids hash it, so no label may be reworded.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::label::labelled;
use super::text::pattern;
use super::{Exit, FeatureKind, ProgramKind};

pub type Features = BTreeSet<Feature>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    /// What a step does: a subcommand, a route, or an action on a control.
    Verb(String),
    /// Its usual name, after the words of its subcommand.
    Option(String),
    /// One of an option's listed values.
    Value {
        option: String,
        value: String,
    },
    Variable(String),
    /// A key in a configuration file.
    ConfigKey(String),
    Terminal,
    /// The program reads its standard input.
    Stdin,
    /// A word of the program's own languages.
    Keyword(String),
    /// A key that is pressed, by name.
    Key(String),
    Resize,
    Signal(i32),
    Trait(Trait),
    /// A command line that the docs show, run as written.
    Example(String),
    /// A refusal, by how the original ends and by the wording of its message.
    Error(Exit, String),
}

/// Something unusual about a case's data or its form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Trait {
    Input(Quality),
    Argument(Quality),
    Form(Form),
    /// A request has this header.
    Header(String),
    /// The scripted server answers with this status.
    Reply(u16),
}

labelled! {
    /// What a text holds.
    pub enum Quality {
        Empty = "nothing",
        LoneDash = "a lone dash",
        Zero = "zero",
        Newline = "a newline",
        NonAscii = "non-ASCII text",
        Unit = "a unit",
        PlusSign = "a plus sign",
        NoFinalNewline = "no final newline",
        InvalidUtf8 = "invalid UTF-8",
        Nul = "a NUL",
        CarriageReturn = "a carriage return",
        Tab = "a tab",
        Bom = "a BOM",
        ControlCharacter = "a control character",
        EmptyLine = "an empty line",
        OuterSpaces = "outer spaces",
        EqualLines = "equal lines",
        ManyBytes = "many bytes",
        NegativeNumber = "a negative number",
        HugeNumber = "a huge number",
        Fraction = "a fraction",
        Hexadecimal = "a hexadecimal number",
        Exponent = "an exponent",
        LeadingZero = "a leading zero",
    }
}

labelled! {
    /// How a case's files and command line are laid out.
    pub enum Form {
        SeveralInputs = "several inputs",
        Symlink = "a symlink",
        Folder = "a folder",
        FileMode = "a file's mode",
        EmptyFile = "an empty file",
        RepeatedOption = "a repeated option",
        AbbreviatedOption = "an abbreviated option",
        OptionAfterOperand = "an option after an operand",
        EndOfOptions = "a `--` argument",
        FileTime = "a file's time",
        Hardlink = "a hard link",
        Fifo = "a FIFO",
        Hole = "a sparse file",
        StdinFile = "a file as stdin",
        StdinClosed = "a closed stdin",
        StdoutFull = "a full stdout",
        StdoutClosed = "a closed stdout",
        Umask = "another umask",
    }
}

impl Form {
    /// A first test of a feature may well have it.
    pub fn is_ordinary(self) -> bool {
        matches!(self, Form::SeveralInputs | Form::Folder | Form::OptionAfterOperand)
    }
}

impl From<Form> for Feature {
    fn from(form: Form) -> Self {
        Feature::Trait(Trait::Form(form))
    }
}

impl Feature {
    /// The list in which reports show it, if they do.
    pub fn kind(&self, program: ProgramKind) -> Option<FeatureKind> {
        Some(match (self, program) {
            (Feature::Verb(_), ProgramKind::Cli) => FeatureKind::Subcommand,
            (Feature::Verb(_), ProgramKind::Service) => FeatureKind::Route,
            (Feature::Verb(_), ProgramKind::Web) => FeatureKind::Action,
            (Feature::Option(_), _) => FeatureKind::Option,
            (Feature::Value { .. }, _) => FeatureKind::Value,
            (Feature::Variable(_), _) => FeatureKind::Variable,
            (Feature::ConfigKey(_), _) => FeatureKind::Setting,
            (Feature::Terminal, _) => FeatureKind::Terminal,
            (Feature::Example(_), _) => FeatureKind::Example,
            (Feature::Error(..), _) => FeatureKind::Error,
            _ => return None,
        })
    }

    /// The option of a listed value, and any other feature as it is.
    pub fn without_value(&self) -> Feature {
        match self {
            Feature::Value { option, .. } => Feature::Option(option.clone()),
            other => other.clone(),
        }
    }

    /// The feature with this label. Any text reads as a feature that has it as its label.
    pub fn from_label(label: &str) -> Feature {
        let option = pattern!(r"^((?:[a-z][\w-]* )*[-+][^\s=]+)(?s:=(.*))?$");
        let number = |text: &str| text.parse::<u16>().ok().filter(|number| number.to_string() == text);
        let between = |before: &str, after: &str| label.strip_prefix(before)?.strip_suffix(after);
        let quality = |place: &str| Quality::from_label(label.strip_suffix(place)?);
        let is_word = |name: &&str| pattern!(r"^[a-z][\w-]+( [a-z][\w-]*)*$").is_match(name);
        let of_trait = (Form::from_label(label).map(Trait::Form))
            .or_else(|| quality(IN_INPUT).map(Trait::Input))
            .or_else(|| quality(IN_ARGUMENT).map(Trait::Argument))
            .or_else(|| between("an HTTP ", " reply").and_then(number).map(Trait::Reply))
            .or_else(|| between("a ", " header").map(|name| Trait::Header(name.into())));
        let of_option = |found: regex::Captures| match found.get(2) {
            Some(value) => Feature::Value { option: found[1].into(), value: value.as_str().into() },
            None => Feature::Option(label.into()),
        };
        (of_trait.map(Feature::Trait))
            .or_else(|| [Feature::Terminal, Feature::Resize].into_iter().find(|fixed| fixed.to_string() == label))
            .or_else(|| between("$ ", "").map(|line| Feature::Example(line.into())))
            .or_else(|| between("$", "").map(|name| Feature::Variable(name.into())))
            .or_else(|| between("`", "`").map(|word| Feature::Keyword(word.into())))
            .or_else(|| between("setting `", "`").map(|name| Feature::ConfigKey(name.into())))
            .or_else(|| option.captures(label).map(of_option))
            .or_else(|| between("signal ", "").and_then(number).map(|number| Feature::Signal(number.into())))
            .or_else(|| between("key ", "").filter(|name| !is_word(name)).map(|name| Feature::Key(name.into())))
            .unwrap_or_else(|| Feature::Verb(label.into()))
    }
}

const IN_INPUT: &str = " in the input";
const IN_ARGUMENT: &str = " in an argument";

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Feature::Verb(name) | Feature::Option(name) => f.write_str(name),
            Feature::Value { option, value } => write!(f, "{option}={value}"),
            Feature::Variable(name) => write!(f, "${name}"),
            Feature::ConfigKey(name) => write!(f, "setting `{name}`"),
            Feature::Terminal => f.write_str("a terminal"),
            Feature::Stdin => f.write_str("stdin"),
            Feature::Keyword(word) => write!(f, "`{word}`"),
            Feature::Key(name) => write!(f, "key {name}"),
            Feature::Resize => f.write_str("a resize"),
            Feature::Signal(number) => write!(f, "signal {number}"),
            Feature::Trait(Trait::Input(quality)) => write!(f, "{}{IN_INPUT}", quality.label()),
            Feature::Trait(Trait::Argument(quality)) => write!(f, "{}{IN_ARGUMENT}", quality.label()),
            Feature::Trait(Trait::Form(form)) => f.write_str(form.label()),
            Feature::Trait(Trait::Header(name)) => write!(f, "a {name} header"),
            Feature::Trait(Trait::Reply(status)) => write!(f, "an HTTP {status} reply"),
            Feature::Example(line) => write!(f, "$ {line}"),
            Feature::Error(exit, message) => write!(f, "{exit}: {message}"),
        }
    }
}

/// In the order in which they are stored and hashed.
pub fn labels(features: &Features) -> BTreeSet<String> {
    features.iter().map(Feature::to_string).collect()
}

/// For `serialize_with`, so that a set is stored in the order of its labels.
pub(super) fn by_label<S: Serializer>(features: &Features, serializer: S) -> Result<S::Ok, S::Error> {
    labels(features).serialize(serializer)
}

impl Serialize for Feature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Feature {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|label| Feature::from_label(&label))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_sort_of_feature_reads_back_from_its_label() {
        for feature in [
            Feature::Verb("key gen".into()),
            Feature::Verb("GET /a-b/{id}".into()),
            Feature::Verb("click button Add".into()),
            Feature::Option("key --size".into()),
            Feature::Option("-#".into()),
            Feature::Value { option: "add --color".into(), value: "a=b".into() },
            Feature::Variable("NO_COLOR".into()),
            Feature::ConfigKey("max-width".into()),
            Feature::Example("seq 3 | tool -x".into()),
            Feature::Terminal,
            Feature::Keyword("`".into()),
            Feature::Key("j".into()),
            Feature::Key("-".into()),
            Feature::Key("Ctrl-C".into()),
            Feature::Resize,
            Feature::Signal(2),
            Feature::Trait(Trait::Input(Quality::Tab)),
            Feature::Trait(Trait::Argument(Quality::Empty)),
            Feature::Trait(Trait::Header("range".into())),
            Feature::Trait(Trait::Reply(404)),
            Form::EndOfOptions.into(),
        ] {
            assert_eq!(Feature::from_label(&feature.to_string()), feature);
        }
    }

    proptest! {
        #[test]
        fn no_stored_label_changes(label in "(a |key |signal |an HTTP |add |-|\\$|`)?[-a0=` \n]{0,5}( header| reply)?") {
            prop_assert_eq!(Feature::from_label(&label).to_string(), label);
        }
    }
}
