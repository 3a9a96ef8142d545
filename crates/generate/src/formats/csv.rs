//! CSV and its kin, with a header.

use fastrand::Rng;

use super::Format;
use crate::Grammar;
use crate::table::{pick, table};

pub struct Csv;

impl Format for Csv {
    fn name(&self) -> &'static str {
        "csv"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".csv"]
    }

    fn prior(&self) -> f64 {
        1.0
    }

    fn words(&self) -> Option<&'static str> {
        Some("[ct]sv")
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let count = rng.usize(2..=4);
        let separator = pick(&[",", ",", ",", ",", "\t", ";"], rng);
        let rows = table(&["csv-cell", "small", "any-number", "word"][..count], separator, grammar, rng);
        [["a", "b", "x", "name"][..count].join(separator).as_bytes(), b"\n", &rows].concat()
    }
}
