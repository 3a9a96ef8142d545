//! One record a line: pairs, JSON objects or log entries.

use fastrand::Rng;

use super::Format;
use crate::Grammar;
use crate::table::{pick, table};

pub struct Records;

impl Format for Records {
    fn name(&self) -> &'static str {
        "records"
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        table(&[pick(&["key-values", "json-record", "log-line"], rng)], "", grammar, rng)
    }
}
