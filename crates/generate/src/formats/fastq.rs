//! FASTQ: reads of DNA with the quality of each base.

use fastrand::Rng;

use super::fasta::{DNA, sequence, title};
use super::{Format, SPECIAL};
use crate::{Grammar, one_in};

pub struct Fastq;

impl Format for Fastq {
    fn name(&self) -> &'static str {
        "fastq"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".fq", ".fastq"]
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"fastq|fasta/q|phred")
    }

    fn make(&self, _: &Grammar, rng: &mut Rng) -> Vec<u8> {
        // Any score, high ones, low ones, and the older scale that starts at 64.
        let (least, most) = [(b'!', b'J'), (b'!', b'J'), (b'?', b'I'), (b'!', b'+'), (b'@', b'h')][rng.usize(..5)];
        let mut data = Vec::new();
        for number in 1..=rng.usize(1..=6) {
            let (title, bases) = (title(number, rng), sequence(DNA, rng));
            let scores: Vec<u8> = bases.iter().map(|_| rng.u8(least..=most)).collect();
            let again = if one_in(8, rng) { title.as_str() } else { "" };
            data.extend(
                [b"@", title.as_bytes(), b"\n", &bases, b"\n+", again.as_bytes(), b"\n", &scores, b"\n"].concat(),
            );
        }
        data
    }
}
