//! A few runs of bytes: zeros, one byte, a rising series, the ends of ranges, or noise.

use fastrand::Rng;

use super::Format;
use crate::Grammar;

pub struct Binary;

impl Format for Binary {
    fn name(&self) -> &'static str {
        "binary"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".bin"]
    }

    fn prior(&self) -> f64 {
        1.5
    }

    fn make(&self, _: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let mut data = Vec::new();
        for _ in 0..rng.usize(1..=3) {
            let length = if rng.bool() { rng.usize(1..20) } else { (8 << rng.usize(..4)) + rng.usize(..3) - 1 };
            let start = rng.u8(..);
            match rng.u8(..5) {
                0 => data.extend(std::iter::repeat_n(0, length * 2)),
                1 => data.extend(std::iter::repeat_n(start, length * 2)),
                2 => data.extend((0..length).map(|at| start.wrapping_add(at as u8))),
                3 => data
                    .extend((0..length).map(|_| [0, 9, 10, 12, 13, 31, 32, 126, 127, 128, 255, b'a'][rng.usize(..12)])),
                _ => data.extend((0..length).map(|_| rng.u8(..))),
            }
        }
        data
    }
}
