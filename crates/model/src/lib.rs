//! Plain data that every other layer shares.

mod advice;
mod audit;
mod bytes;
mod case;
mod cause;
mod config;
mod control;
mod digest;
mod edit;
mod edits;
mod entry;
mod expectation;
mod feature;
mod file;
mod finding;
mod gauge;
mod grading;
mod interface;
mod judged;
mod label;
mod outcome;
mod overlay;
mod results;
mod screen;
pub mod shell;
mod source;
mod step;
mod surroundings;
mod task;
mod term;
mod terminal;
pub mod text;
mod tolerance;
mod tree;
mod watched;
mod web;
pub mod words;

pub use advice::{Narrowing, NextStep, Refused, Remedy};
pub use audit::{Audit, AuditedCases, Survival, Survivor};
pub use bytes::Bytes;
pub use case::{Case, CaseKey, ProgramKind};
pub use cause::{Cause, General, Kind, Shape, Sign};
pub use config::{ConfigKey, Notation};
pub use control::{Control, ControlName};
pub use digest::{content_id, quick_hash};
pub use edit::{Edit, Edits, Marks};
pub use edits::edits;
pub use entry::{Entry, Reason, Swept};
pub use expectation::{Expectation, Mask, Rule, Span, compiled};
pub use feature::{Feature, Features, Form, Quality, Trait, labels};
pub use file::{FileEntry, FileKind, FileTime, MAX_FIFO_BYTES, Mode};
pub use finding::{Boundary, Diff, Finding, Parting, Status, Variant};
pub use gauge::{Gauge, Period, Scale};
pub use grading::{Broken, ExportedFile, Grade, Stage, Standing, Task, Test};
pub use interface::{Caveat, Command, ExampleSource, Interface, Operand, Opt, StatedInput, Takes, Value, Vocabulary};
pub use judged::{Counts, Judged, Judgement, NotJudged, Unjudged};
pub use outcome::{Channel, Exit, Limit, Outcome, StepOutcome, Stream};
pub use overlay::{Demands, Fixture, Given, Mistake, Overlay, SetUp, Slot, Subcommand, Words};
pub use results::*;
pub use screen::{Pauses, Picture, Screens, Zone};
pub use source::{Lines, SourceLine, Stretch};
pub use step::{Step, StepKind};
pub use surroundings::{StdinKind, StdoutKind, Surroundings};
pub use task::*;
pub use term::{Frame, Place, Syntax, Term, TermKind, Unconfirmed};
pub use terminal::{Event, Terminal};
pub use tolerance::{Leeway, Tolerance};
pub use tree::{Leaf, Tree};
pub use watched::Watched;
pub use web::{Action, Reply, Request, Verb};

fn is_zero<T: Default + PartialEq>(number: &T) -> bool {
    *number == T::default()
}
