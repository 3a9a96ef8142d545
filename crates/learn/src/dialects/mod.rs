//! The styles in which help is written. A new style is one file here, and one line in the list below.

use super::option_line::OptionLine;
use model::{Operand, Opt};

/// Declares the module of each dialect, and lists the dialects in `ALL`.
macro_rules! register {
    ($($module:ident::$dialect:ident,)+) => {
        $(mod $module;)+
        const ALL: &[&dyn Dialect] = &[$(&$module::$dialect),+];
    };
}

// Where two dialects disagree on whether an option takes a value, the earlier one is believed.
register! {
    option_list::OptionList,
    command_list::CommandList,
    argparse::Argparse,
    synopsis::Synopsis,
    boxed::Boxed,
    side_by_side::SideBySide,
}

/// One text may be in several styles, each of which describes a part of the interface. What a dialect
/// reads is only a guess: the original is asked about every option and subcommand afterwards.
pub trait Dialect {
    /// Whether this is help in this style, as opposed to an error message or help in another.
    fn recognises(&self, text: &str) -> bool;

    /// A common style is also looked for in text that it does not recognise as a whole, such as a README.
    fn is_common(&self) -> bool {
        false
    }

    fn options(&self, _text: &str) -> Vec<OptionLine> {
        Vec::new()
    }

    /// The name of each, followed by its aliases.
    fn subcommands(&self, _text: &str) -> Vec<Vec<String>> {
        Vec::new()
    }

    fn usages(&self, _text: &str) -> Vec<Usage> {
        Vec::new()
    }
}

/// One way to call the program.
#[derive(Default)]
pub struct Usage {
    /// What the docs call the program.
    pub program: String,
    /// Bare words after the program's name: subcommands, or operands in the BSD style.
    pub words: Vec<String>,
    /// With those words first.
    pub operands: Vec<Operand>,
    pub options: Vec<Opt>,
}

fn readers(text: &str) -> impl Iterator<Item = &'static dyn Dialect> {
    ALL.iter().copied().filter(|dialect| dialect.is_common() || dialect.recognises(text))
}

pub fn is_help(text: &str) -> bool {
    ALL.iter().any(|dialect| dialect.recognises(text))
}

pub fn options(text: &str) -> Vec<OptionLine> {
    readers(text).flat_map(|dialect| dialect.options(text)).collect()
}

pub fn subcommands(text: &str) -> Vec<Vec<String>> {
    readers(text).flat_map(|dialect| dialect.subcommands(text)).collect()
}

pub fn usages(text: &str) -> Vec<Usage> {
    readers(text).flat_map(|dialect| dialect.usages(text)).collect()
}
