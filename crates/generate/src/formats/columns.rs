//! A few columns, without a header.

use fastrand::Rng;

use super::Format;
use crate::Grammar;
use crate::table::{CELLS, pick, table};

/// One that is repeated is likelier.
const SEPARATORS: [&str; 9] = [" ", " ", "\t", "\t", ",", ":", "  ", ";", "|"];

pub struct Columns;

impl Format for Columns {
    fn name(&self) -> &'static str {
        "columns"
    }

    fn prior(&self) -> f64 {
        3.0
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let columns: Vec<_> = (0..rng.usize(2..=4)).map(|_| pick(&CELLS, rng)).collect();
        table(&columns, pick(&SEPARATORS, rng), grammar, rng)
    }
}
