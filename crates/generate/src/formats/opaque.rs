//! Binary data of a format that is not known. It comes only from samples and from the original.

use fastrand::Rng;

use super::writer::{crc32, number};
use super::{Format, binary, lengths};
use crate::Grammar;

/// Most of what a reader checks lies this near the start.
const HEADER_BYTES: usize = 32;
const CHECKSUM_BYTES: usize = 4;

pub struct Opaque;

impl Format for Opaque {
    fn name(&self) -> &'static str {
        "opaque"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".bin"]
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        binary::Binary.make(grammar, rng)
    }

    /// Most changes keep the lengths true, and all but a cut keep a checksum at the end true.
    fn mutate(&self, data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
        if data.len() <= CHECKSUM_BYTES {
            return data.extend(self.make(grammar, rng));
        }
        let checksum = Checksum::at_end_of(data);
        let reach = if rng.bool() { data.len() } else { data.len().min(HEADER_BYTES) };
        let at = rng.usize(..reach);
        match rng.u8(..10) {
            0 => return data.truncate(at),
            1 => data[at] ^= 1 << rng.u8(..8),
            2 | 3 => {
                data[at] = [0, 1, 0x7f, 0x80, 0xff, data[at].wrapping_add(1), data[at].wrapping_sub(1)][rng.usize(..7)]
            }
            _ => lengths::resize(data, if checksum.is_some() { CHECKSUM_BYTES } else { 0 }, rng),
        }
        checksum.into_iter().for_each(|checksum| checksum.renew(data));
    }
}

/// A CRC-32 that ends the data, and covers all before it but for a header.
struct Checksum {
    start: usize,
    is_big_endian: bool,
}

impl Checksum {
    fn at_end_of(data: &[u8]) -> Option<Checksum> {
        let end = data.len() - CHECKSUM_BYTES;
        (0..end.min(HEADER_BYTES)).find_map(|start| {
            let sum = Some(crc32(&data[start..end]));
            let is_big_endian =
                [true, false].into_iter().find(|order| number(data, end, CHECKSUM_BYTES, *order) == sum)?;
            Some(Checksum { start, is_big_endian })
        })
    }

    fn renew(self, data: &mut [u8]) {
        let Some((covered, place)) = data.split_last_chunk_mut::<CHECKSUM_BYTES>() else { return };
        let sum = crc32(covered.get(self.start..).unwrap_or_default()) as u32;
        *place = if self.is_big_endian { sum.to_be_bytes() } else { sum.to_le_bytes() };
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use fastrand::Rng;
    use model::Vocabulary;
    use proptest::prelude::*;

    use super::*;

    /// The sizes of the records, among the mutants of a sample that `read` accepts and that differ from it in size.
    fn resized(sample: &[u8], read: impl Fn(&[u8]) -> Option<Vec<usize>>) -> (usize, HashSet<Vec<usize>>) {
        let (grammar, rng) = (Grammar::new(&Vocabulary::default(), &[]), &mut Rng::with_seed(1));
        let mutant = |_| {
            let mut data = sample.to_vec();
            Opaque.mutate(&mut data, &grammar, rng);
            read(&data).filter(|_| data.len() != sample.len())
        };
        let valid: Vec<_> = (0..200).filter_map(mutant).collect();
        (valid.len(), valid.into_iter().collect())
    }

    /// Records of a tag, a length and so many bytes.
    fn records(mut data: &[u8], width: usize, is_big_endian: bool) -> Option<Vec<usize>> {
        let mut sizes = Vec::new();
        while !data.is_empty() {
            sizes.push(number(data, 1, width, is_big_endian)?);
            data = data.get(1 + width + sizes.last()?..)?;
        }
        Some(sizes)
    }

    #[test]
    fn a_total_a_count_and_the_lengths_of_records_stay_true() {
        let sample = b"REC1\x1f\0\0\0\x03\0a\0\x05applez\0\x04pearq\0\x0bfig and nut";
        let (valid, kinds) = resized(sample, |data| {
            let sizes = records(data.get(10..)?, 2, true)?;
            (number(data, 4, 4, false)? == data.len() - 8 && number(data, 8, 2, false)? == sizes.len()).then_some(sizes)
        });
        assert!(valid > 80, "{valid}");
        assert!([2, 3, 4].iter().all(|count| kinds.iter().any(|sizes| sizes.len() == *count)), "{kinds:?}");
        assert!(kinds.iter().any(|sizes| sizes.contains(&0)) && kinds.iter().flatten().any(|size| *size > 255));
    }

    #[test]
    fn lengths_of_one_byte_and_a_checksum_stay_true() {
        let mut sample = b"\x89Z\x01\x05apple\x02\x04pear\x01\x03fig\x03\x06banana".to_vec();
        sample.extend((crc32(&sample[2..]) as u32).to_le_bytes());
        let (valid, _) = resized(&sample, |data| {
            let (body, sum) = data.get(2..)?.split_last_chunk::<4>()?;
            records(body, 1, false).filter(|_| *sum == (crc32(body) as u32).to_le_bytes())
        });
        assert!(valid > 70, "{valid}");
    }

    #[test]
    fn records_within_a_record_stay_true() {
        let sample = b"NESTa\x02\0hib\x18\0c\x05\0appled\x04\0peare\x06\0bananaf\x03\0fig";
        let (_, kinds) = resized(sample, |data| {
            let outer = records(data.get(4..)?, 2, false).filter(|sizes| sizes.len() == 3 && sizes[0] == 2)?;
            records(data.get(12..12 + outer[1])?, 2, false).filter(|_| outer[1] != 0x18)
        });
        assert!(kinds.len() > 5, "{kinds:?}");
    }

    proptest! {
        #[test]
        fn any_bytes_can_be_changed(mut data in prop::collection::vec(prop_oneof![0u8..4, 0u8..40, any::<u8>()], 0..50), seed: u64) {
            let before = data.len();
            Opaque.mutate(&mut data, &Grammar::new(&Vocabulary::default(), &[]), &mut Rng::with_seed(seed));
            prop_assert!(data.len() <= 2 * before + 1000);
        }
    }
}
