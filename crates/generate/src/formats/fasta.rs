//! FASTA: named sequences of DNA, RNA or protein.

use fastrand::Rng;

use super::{Format, SPECIAL};
use crate::table::pick;
use crate::{Grammar, one_in};

pub struct Fasta;

impl Format for Fasta {
    fn name(&self) -> &'static str {
        "fasta"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".fa", ".fasta", ".fna", ".faa"]
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"fasta|fastx|nucleotides?")
    }

    fn make(&self, _: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let letters = pick(&[DNA, DNA, DNA, "ACGTacgtN", "ACGU", "ACGTRYKMSWN-", "ACDEFGHIKLMNPQRSTVWY*"], rng);
        let (width, mut data) = ([60, 60, 10, usize::MAX][rng.usize(..4)], Vec::new());
        for number in 1..=rng.usize(1..=5) {
            data.extend(format!(">{}\n", title(number, rng)).bytes());
            data.extend(sequence(letters, rng).chunks(width).flat_map(|line| [line, b"\n"].concat()));
        }
        data
    }
}

pub const DNA: &str = "ACGT";

/// Names sometimes repeat.
pub fn title(number: usize, rng: &mut Rng) -> String {
    let stem = pick(&["seq", "seq", "seq", "chr"], rng);
    format!("{stem}{}{}", if one_in(8, rng) { 1 } else { number }, pick(&["", "", " a pear", "/1", "|x|y len=3"], rng))
}

/// Some have a start and a stop codon, or a run of one letter.
pub fn sequence(letters: &str, rng: &mut Rng) -> Vec<u8> {
    let length = [1, 4, 9, 12, 20, 30, 60, 61, 130][rng.usize(..9)];
    let middle: Vec<u8> = (0..length).map(|_| letters.as_bytes()[rng.usize(..letters.len())]).collect();
    let (start, end) = [("", ""), ("", ""), ("", ""), ("ATG", "TAA"), ("NNN", "AAAAAAAA")][rng.usize(..5)];
    [start.as_bytes(), &middle, end.as_bytes()].concat()
}
