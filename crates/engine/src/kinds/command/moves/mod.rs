//! The one set of changes that sources make to the last step of a case. Each respects its structure.

mod data;
mod editor;
mod fitting;
mod options;
mod terms;
mod values;

use std::ops::Range;
use std::rc::Rc;

pub use data::{Division, input, input_mut, move_to_files};
pub use editor::Editor;
use generate::{TreeEdit, Turn};
use learn::{OptionId, Spot};
use model::{Bytes, Case, FileEntry};

/// What a move leaves open is drawn by the draft's policy.
#[derive(Clone)]
pub enum Move {
    Add(OptionId),
    /// With the listed value at this position.
    AddListed(OptionId, usize),
    AddOption,
    SwapOption,
    /// An option of another kept case, with the value that worked there.
    BorrowOption,
    /// An option or an operand.
    Remove,
    /// Says the same thing another way, or nearly.
    Respell,
    OptionsLast,

    Put(Spot, Bytes),
    /// In place of a value, what a rule gives along this route. The number is the value's slot.
    Derive(Spot, u64, Rc<str>, Vec<Turn>),
    /// This file, with its name in place of a value.
    PutFile(Spot, FileEntry),
    /// In place of a value, a file in this format and with this ending.
    PutFormat(Spot, &'static str, &'static str),
    NewValue,
    TweakValue,
    /// A value, or a part of one, from the case's files or from what it printed.
    Fit,
    /// A path that is the same as another, inside it, above it or beside it.
    Relate,
    AddOperand,
    /// A small change to the item at this position, or to the input if there is none.
    Vary(usize),

    /// This text in place of a part of the input.
    Splice(Range<usize>, Bytes),
    NewData,
    Roughen,
    TweakData,
    /// More records like those that are there, and with the words of the arguments.
    Enrich,
    /// More inputs of the same sort, one after another.
    Join,
    /// The input gains the characters that the arguments spell as escapes.
    ShowEscapes,
    IntoFiles,
    /// The input of another kept case.
    BorrowData,
    /// Some lines of another kept case's input, among its own.
    BorrowLines,

    SwapTerm,
    /// The term with this number, in place of one that stands where it belongs.
    PutTerm(usize),
    AddTerm,
    TermArgument,
    Combine,
    Tree(TreeEdit),

    Set(String),
    SetVariable,
    /// A configuration file of patterns, of code, or in a notation that is not known.
    ConfigFile,
    NewReplies,
    Terminal,
    /// A further step of this subcommand, with the names that earlier steps have shown.
    Step(usize, Vec<Bytes>),
    Become(Box<Case>),
}
