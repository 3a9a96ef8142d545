//! Turns help, manuals and probes into a model of the interface, and makes data to fit it.

mod bnf;
mod data;
mod document;
mod examples;
mod grammar;
mod help;
mod keys;
mod kinds;
mod line;
mod manual;
mod messages;
mod option_line;
mod probe;
mod roff;
mod survey;
mod usage;
mod vocabulary;

pub use data::{EDGES, data_kinds, give_edge, kind_in_word, make_data, roughen};
pub use document::Document;
pub use grammar::{Context, Grammar};
pub use keys::{USUAL_KEYS, key_name};
pub use kinds::kinds_for;
pub use line::{Flag, Item, Line, OptionId};
pub use manual::installed_manual;
pub use messages::{choices_in, options_named_in, says_unknown_option};
pub use survey::{interface_from_docs, survey};
pub use vocabulary::keywords_in;
