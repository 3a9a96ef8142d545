//! Sentences, with blank and indented lines.

use fastrand::Rng;

use super::Format;
use crate::Grammar;
use crate::table::table;

pub struct Prose;

impl Format for Prose {
    fn name(&self) -> &'static str {
        "prose"
    }

    fn prior(&self) -> f64 {
        2.0
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        table(&["sentence"], "", grammar, rng)
    }
}
