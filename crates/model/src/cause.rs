//! The cause under which differences are grouped. Its stored form is what a finding's id hashes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::label::labelled;
use super::{Exit, Feature, Features, content_id, labels};

const ID_DIGITS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "StoredCause", into = "StoredCause")]
pub struct Cause {
    pub kind: Kind,
    pub sign: Sign,
    /// What a case must use to bring it about.
    pub needs: Features,
    /// Tells it from an accepted bug of the same kind, sign and needs.
    pub variant: Option<String>,
    /// Tells it from other wrong results of the same sign and needs.
    pub detail: Option<String>,
    /// `argv[0]` and the rebuild's file name. Ids that users hold from release 0.1 have none.
    pub pair: Option<String>,
    /// How many fixed findings of this pair had the same cause.
    pub recurrence: u32,
}

/// In the order of reports: the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Crash,
    Hang,
    WrongOutput,
    WrongFiles,
    Rejects,
    Accepts,
    ExitCode,
    MissingOption,
    Wording,
}

/// What differences of one kind are told apart by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sign {
    Shape(Shape),
    /// The wording of the telling message, or the place that a stack trace names.
    Message(String),
    /// The rebuild hangs or crashes.
    Ends(Exit),
    Exits {
        rebuilt: Exit,
        original: Exit,
    },
    /// The spelling of an option that the rebuild lacks.
    Spelling(String),
    General(General),
}

labelled! {
    /// The way in which two outputs differ.
    pub enum Shape {
        Other = "differs",
        Missing = "is missing",
        Unexpected = "should be empty",
        Short = "ends early",
        Long = "goes on too long",
        FinalNewline = "differs in its final newline",
        LineOrder = "has its lines in another order",
        WhiteSpace = "differs in white space",
        InvalidBytes = "differs in bytes that are not UTF-8",
        Colours = "differs in colours",
        PartOrder = "has its parts in another order",
        LetterCase = "differs in letter case",
        Numbers = "has other numbers",
        Cursor = "differs in its cursor",
        Title = "has another title",
        Modes = "is left in other modes",
    }
}

labelled! {
    /// Signs that name no particular message or output.
    pub enum General {
        Abbreviations = "abbreviations",
        HelpText = "help or version text",
        Punctuation = "quoting or punctuation",
        LaterLines = "the lines after the first",
        BesideAnError = "differs beside an error",
        FileTimes = "leaves files with other times",
        FileFacts = "leaves other hard links, holes or another offset in stdin",
        /// The rebuild is wrong in only some runs.
        Flaky = "varies from run to run",
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct StoredCause {
    kind: Kind,
    /// The wording of the telling message, or the way in which the outputs differ.
    sign: String,
    /// The options, values, words and traits of the data that bring it about.
    needs: BTreeSet<String>,
    /// The words that tell it from an accepted finding of the same kind, sign and needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    variant: Option<String>,
    /// The punctuation that the input needs, or the edit, that tells it from other wrong results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    /// `argv[0]` and the rebuild's file name, so that no two pairs share an id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pair: Option<String>,
    /// How many fixed findings of this pair had the same cause.
    #[serde(default, skip_serializing_if = "is_first")]
    recurrence: u32,
}

fn is_first(recurrence: &u32) -> bool {
    *recurrence == 0
}

impl Cause {
    pub fn new(kind: Kind, sign: Sign, needs: Features) -> Self {
        Cause { kind, sign, needs, variant: None, detail: None, pair: None, recurrence: 0 }
    }

    pub fn id(&self) -> String {
        content_id(&serde_json::to_vec(self).unwrap_or_default(), ID_DIGITS)
    }
}

impl Kind {
    pub const COUNT: usize = Kind::Wording as usize + 1;

    /// Both programs did their job, with other results.
    pub fn is_result(self) -> bool {
        matches!(self, Kind::WrongOutput | Kind::WrongFiles)
    }

    /// What one side says names the cause, so a case of it is only an example.
    pub fn is_told_by_message(self) -> bool {
        !matches!(self, Kind::Crash | Kind::Hang) && !self.is_result()
    }
}

impl Sign {
    /// It says how much is wrong, not what, and changes as a case shrinks.
    pub fn is_vague(&self) -> bool {
        use Shape::{Long, Missing, Other, Short, Unexpected};
        matches!(self, Sign::Shape(Other | Missing | Unexpected | Short | Long))
    }

    pub fn is(&self, general: General) -> bool {
        *self == Sign::General(general)
    }

    pub fn message(&self) -> Option<&str> {
        if let Sign::Message(message) = self { Some(message) } else { None }
    }

    fn from_label(kind: Kind, label: String) -> Sign {
        let exits = |(rebuilt, original)| {
            Some(Sign::Exits { rebuilt: Exit::from_label(rebuilt)?, original: Exit::from_label(original)? })
        };
        let particular = || match kind {
            Kind::Crash | Kind::Hang => Exit::from_label(&label).map(Sign::Ends),
            Kind::WrongOutput | Kind::WrongFiles => Shape::from_label(&label).map(Sign::Shape),
            Kind::ExitCode => label.split_once(" for ").and_then(exits),
            Kind::MissingOption => Some(Sign::Spelling(label.clone())),
            Kind::Rejects | Kind::Accepts | Kind::Wording => None,
        };
        General::from_label(&label).map(Sign::General).or_else(particular).unwrap_or(Sign::Message(label))
    }
}

impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Sign::Shape(shape) => f.write_str(shape.label()),
            Sign::General(general) => f.write_str(general.label()),
            Sign::Message(text) | Sign::Spelling(text) => f.write_str(text),
            Sign::Ends(exit) => exit.fmt(f),
            Sign::Exits { rebuilt, original } => write!(f, "{rebuilt} for {original}"),
        }
    }
}

impl From<Cause> for StoredCause {
    fn from(Cause { kind, sign, needs, variant, detail, pair, recurrence }: Cause) -> Self {
        StoredCause { kind, sign: sign.to_string(), needs: labels(&needs), variant, detail, pair, recurrence }
    }
}

impl From<StoredCause> for Cause {
    fn from(StoredCause { kind, sign, needs, variant, detail, pair, recurrence }: StoredCause) -> Self {
        let needs = needs.iter().map(|label| Feature::from_label(label)).collect();
        Cause { kind, sign: Sign::from_label(kind, sign), needs, variant, detail, pair, recurrence }
    }
}

impl JsonSchema for Cause {
    fn schema_name() -> Cow<'static, str> {
        "Cause".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        StoredCause::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limit;

    #[test]
    fn each_sort_of_sign_reads_back_as_it_was_stored() {
        for (kind, sign) in [
            (Kind::WrongFiles, Sign::Shape(Shape::Colours)),
            (Kind::Rejects, Sign::Message("differs".into())),
            (Kind::Crash, Sign::Message("KeyError in main".into())),
            (Kind::Crash, Sign::Ends(Exit::Signal(libc::SIGSEGV))),
            (Kind::Hang, Sign::Ends(Exit::Limit(Limit::Memory))),
            (Kind::ExitCode, Sign::Exits { rebuilt: Exit::Status(500), original: Exit::Code(1) }),
            (Kind::MissingOption, Sign::Spelling("-z".into())),
            (Kind::MissingOption, Sign::General(General::Abbreviations)),
        ] {
            let cause = Cause::new(kind, sign, Features::new());
            assert_eq!(serde_json::from_value::<Cause>(serde_json::json!(cause)).unwrap(), cause);
        }
    }

    #[test]
    fn a_plain_wrong_output_has_its_released_id() {
        assert_eq!(Cause::new(Kind::WrongOutput, Sign::Shape(Shape::Other), Features::new()).id(), "645a03");
    }
}
