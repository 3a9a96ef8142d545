//! One number a line.

use fastrand::Rng;

use super::Format;
use crate::Grammar;
use crate::table::{pick, table};

pub struct Numbers;

impl Format for Numbers {
    fn name(&self) -> &'static str {
        "numbers"
    }

    fn prior(&self) -> f64 {
        2.0
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        table(&[pick(&["any-number", "any-number", "small", "integer", "sortable"], rng)], "", grammar, rng)
    }
}
