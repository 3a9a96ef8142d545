//! Writes a binary file field by field, and makes the choices among its optional parts.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::{Context, Grammar, one_in};

/// How often a file has each optional part.
const OPTIONAL_ONE_IN: u32 = 4;

/// One field may be written wrong. Checksums that are taken afterwards stay true, so a reader gets as far as that field.
#[derive(Default)]
pub struct Writer<'a> {
    pub bytes: Vec<u8>,
    pub is_big_endian: bool,
    /// Without it, every choice is the first and plainest.
    rng: Option<Rng>,
    grammar: Option<&'a Grammar>,
    fields: usize,
    /// Which field is wrong, and the seed that says how.
    fault: Option<(usize, u64)>,
}

impl<'a> Writer<'a> {
    pub fn new(grammar: Option<&'a Grammar>, seed: u64) -> Self {
        Writer { rng: Some(Rng::with_seed(seed)), grammar, ..Writer::default() }
    }

    /// What `write` makes, but for one field.
    pub fn with_fault(grammar: &'a Grammar, rng: &mut Rng, write: impl Fn(&mut Writer)) -> Vec<u8> {
        let seed = rng.u64(..);
        let mut whole = Writer::new(Some(grammar), seed);
        write(&mut whole);
        let fault = Some((rng.usize(..whole.fields.max(1)), rng.u64(..)));
        Writer { fault, ..Writer::new(Some(grammar), seed) }.part(write)
    }

    pub fn sometimes(&mut self) -> bool {
        self.rng.as_mut().is_some_and(|rng| one_in(OPTIONAL_ONE_IN, rng))
    }

    pub fn either(&mut self) -> bool {
        self.rng.as_mut().is_some_and(Rng::bool)
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        let least = *range.start();
        self.rng.as_mut().map_or(least, |rng| rng.usize(range))
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.within(0..=choices.len() - 1)]
    }

    pub fn noise(&mut self, length: usize) -> Vec<u8> {
        (0..length).map(|_| self.within(0..=255) as u8).collect()
    }

    /// What `make` gives, or one letter if the choices are to be plain.
    pub fn generated(&mut self, make: impl FnOnce(&Grammar, &mut Rng) -> Vec<u8>) -> Vec<u8> {
        self.grammar.zip(self.rng.as_mut()).map_or_else(|| b"a".to_vec(), |(grammar, rng)| make(grammar, rng))
    }

    pub fn phrase(&mut self) -> Vec<u8> {
        self.generated(|grammar, rng| grammar.expand("phrase", Context::default(), rng))
    }

    pub fn at(&self) -> usize {
        self.bytes.len()
    }

    /// What `write` makes, kept apart. Its offsets count from its own start.
    pub fn part(&mut self, write: impl FnOnce(&mut Self)) -> Vec<u8> {
        let (outer, is_big_endian) = (std::mem::take(&mut self.bytes), self.is_big_endian);
        write(self);
        self.is_big_endian = is_big_endian;
        std::mem::replace(&mut self.bytes, outer)
    }

    /// Bytes that are no field.
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) {
        self.bytes.extend(bytes.as_ref());
    }

    /// Bytes that are cut or filled with zeros to a width.
    pub fn padded(&mut self, width: usize, bytes: impl AsRef<[u8]>) {
        let end = self.at() + width;
        self.raw(bytes);
        self.bytes.resize(end, 0);
    }

    pub fn align(&mut self, multiple: usize) {
        self.bytes.resize(self.at().next_multiple_of(multiple), 0);
    }

    /// Counts a field, and gives its value, or another of up to `most` if it is the faulty one.
    pub fn field(&mut self, value: usize, most: usize) -> usize {
        self.fields += 1;
        let Some((_, seed)) = self.fault.filter(|(field, _)| field + 1 == self.fields) else { return value };
        let near = [value.wrapping_add(1), value.wrapping_sub(1), value.wrapping_mul(2), value / 2, value ^ 8];
        let wrong = near.into_iter().chain([0, most, most / 2 + 1]).filter(|other| *other != value && *other <= most);
        Rng::with_seed(seed).choice(wrong.collect::<Vec<_>>()).unwrap_or(value)
    }

    /// A signature or a tag, as one field.
    pub fn magic(&mut self, bytes: impl AsRef<[u8]>) {
        self.raw(bytes);
        self.expose(self.at() - 1, 1);
    }

    pub fn int(&mut self, width: usize, value: usize) {
        self.padded(width, []);
        self.set(self.at() - width, width, value);
    }

    /// Several numbers of one width.
    pub fn ints(&mut self, width: usize, values: &[usize]) {
        values.iter().for_each(|value| self.int(width, *value));
    }

    /// One of several numbers.
    pub fn any(&mut self, width: usize, choices: &[usize]) {
        let value = self.pick(choices);
        self.int(width, value);
    }

    /// Fills in a number that was not known when its place was written.
    pub fn set(&mut self, at: usize, width: usize, value: usize) {
        let most = usize::MAX >> (usize::BITS as usize - 8 * width);
        let value = self.field(value & most, most);
        let place = &mut self.bytes[at..at + width];
        place.copy_from_slice(&value.to_le_bytes()[..width]);
        if self.is_big_endian {
            place.reverse();
        }
    }

    /// Makes a field of a number that an encoder wrote.
    pub fn expose(&mut self, at: usize, width: usize) {
        if let Some(value) = number(&self.bytes, at, width, self.is_big_endian) {
            self.set(at, width, value);
        }
    }

    /// A number in exactly so many octal digits.
    pub fn octal(&mut self, width: usize, value: usize) {
        let most = (1 << (3 * width)) - 1;
        let value = self.field(value & most, most);
        self.raw(format!("{value:0width$o}"));
    }
}

pub fn number(data: &[u8], at: usize, width: usize, is_big_endian: bool) -> Option<usize> {
    let (bytes, push) = (data.get(at..)?.get(..width)?.iter(), |value: usize, byte: &u8| value << 8 | *byte as usize);
    Some(if is_big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) })
}

pub fn crc32(data: &[u8]) -> usize {
    crc32fast::hash(data) as usize
}
