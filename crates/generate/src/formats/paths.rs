//! One path a line.

use fastrand::Rng;

use super::Format;
use crate::Grammar;
use crate::table::table;

pub struct Paths;

impl Format for Paths {
    fn name(&self) -> &'static str {
        "paths"
    }

    fn prior(&self) -> f64 {
        0.2
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        table(&["path"], "", grammar, rng)
    }
}
