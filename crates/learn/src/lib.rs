//! Turns help, manuals and probes into a model of the interface.

mod bnf;
mod config;
mod dialects;
mod document;
mod escapes;
mod examples;
mod help;
mod keys;
mod kinds;
mod limits;
mod line;
mod manual;
mod markup;
mod messages;
mod moves;
mod option_line;
mod probe;
mod shape;
mod stated_shapes;
mod survey;
mod terms;
mod vocabulary;

pub use document::Document;
pub use escapes::with_escaped;
pub use examples::{Flaw, Sample, SeedScript};
pub use help::is_reserved_variable;
pub use keys::{USUAL_KEYS, key_name};
pub use kinds::{ValueKind, argument_rule, kinds_for};
pub use line::{Flag, Item, Line, OptionId};
pub use manual::installed_manual;
pub use messages::{choices_in, options_named_in, says_unknown_option};
pub use moves::Spot;
pub use shape::Shape;
pub use survey::{DataFormats, interface_from_docs, seed_cases, survey};
pub use terms::{TermUses, are_alike, form_asked_for, is_complaint, is_refusal, made_up};
pub use vocabulary::keywords_in;
