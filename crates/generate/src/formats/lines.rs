//! One word, number or phrase a line.

use fastrand::Rng;

use super::Format;
use crate::Grammar;
use crate::table::{CELLS, pick, table};

pub struct Lines;

impl Format for Lines {
    fn name(&self) -> &'static str {
        "lines"
    }

    fn prior(&self) -> f64 {
        3.0
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        table(&[pick(&[&CELLS[..], &["phrase"]].concat(), rng)], "", grammar, rng)
    }
}
