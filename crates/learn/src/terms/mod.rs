//! Reads the terms that the docs list, asks the original where they go, and finds them in cases.

mod catalogue;
mod confirm;
mod frames;
mod language;
mod lists;
mod occurrence;
mod shown;
mod signature;
mod stand_in;
mod tag;
mod unconfirmed;

pub use catalogue::read_terms;
pub use occurrence::TermUses;
pub use signature::asked_for as form_asked_for;
pub use stand_in::{are_alike, is_complaint, is_refusal, made_up};
