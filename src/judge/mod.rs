//! Decides what differs: noise, diffs, causes, coverage and scores.

mod behaviour;
mod blame;
mod casebook;
mod coverage;
mod difference;
mod experience;
mod grouping;
mod identity;
mod masks;
mod moment;
mod noise;
mod profile;
mod referee;
mod reproducer;
mod settling;
mod shape;
mod stopwatch;
mod symptom;
mod title;

pub use behaviour::{Behaviour, Family, Signal};
pub use blame::{Failure, blame};
pub use casebook::Casebook;
pub use coverage::{Judgement, Ledger, sample_bound};
pub use difference::{Ignore, Rules};
pub use grouping::regroup;
pub use noise::expectation_of;
pub use profile::{Profile, TERMINAL};
pub use referee::{Dispute, Patience, Referee, Ruling};
pub use reproducer::Reproducer;
pub use shape::is_vague;
pub use symptom::Symptom;
