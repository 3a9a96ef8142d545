//! Data of about the size of a buffer, partly repetitive and partly not.

use fastrand::Rng;

use super::Format;
use super::binary::Binary;
use super::prose::Prose;
use crate::Grammar;
use crate::edges::BUFFER_SIZES;

pub struct Bulk;

impl Format for Bulk {
    fn name(&self) -> &'static str {
        "bulk"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".bin"]
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let blocks = if rng.u8(..10) == 0 { rng.usize(2..=5) } else { 1 };
        let size = BUFFER_SIZES[rng.usize(3..BUFFER_SIZES.len())] * blocks + rng.usize(..3) - 1;
        let is_text = rng.bool();
        let mut data: Vec<u8> = Vec::new();
        while data.len() < size {
            match rng.u8(..4) {
                0 if !is_text => data.extend((0..rng.usize(..size / 4)).map(|_| rng.u8(..))),
                1 if !is_text => data.extend(Binary.make(grammar, rng).repeat(rng.usize(1..40))),
                _ if data.len() > 300 && rng.u8(..8) > 0 => {
                    let start = rng.usize(..data.len());
                    data.extend_from_within(start..data.len().min(start + rng.usize(4..size / 8 + 8)));
                }
                _ => data.extend(Prose.make(grammar, rng)),
            }
        }
        data.truncate(size);
        data
    }
}
