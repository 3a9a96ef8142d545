//! What the binary formats share: how their files are made, changed and shrunk.

use fastrand::Rng;

use super::writer::Writer;
use super::{Format, SPECIAL, has_word_of};
use crate::Grammar;

/// Most of what a reader checks lies this near the start.
const HEADER_BYTES: usize = 64;
/// What is at fault may be an optional part, so a few sets of them are tried beside the plainest.
const SHRINK_SEEDS: u64 = 3;

/// What a file holds, apart from how its format stores that.
pub trait Content: Sized {
    fn invent(out: &mut Writer) -> Self;

    fn vary(&mut self, out: &mut Writer) {
        *self = Self::invent(out);
    }

    fn is_tarball(&self) -> bool {
        false
    }

    fn simpler(&self) -> Vec<Self> {
        Vec::new()
    }
}

/// For a format that makes up its content as it writes.
impl Content for () {
    fn invent(_: &mut Writer) {}
}

/// A format that is written field by field. The constants are as in `Format`.
pub trait Structured: Sync {
    type Content: Content;
    const NAME: &str;
    const ENDINGS: &[&str];
    /// How many of the last `ENDINGS` are for a compressed tar archive.
    const TARBALL_ENDINGS: usize = 0;
    const WORDS: &str;

    fn has_signature(data: &[u8]) -> bool;

    fn invent(out: &mut Writer) -> Self::Content {
        Content::invent(out)
    }

    fn write(content: &Self::Content, out: &mut Writer);

    fn read(_data: &[u8]) -> Option<Self::Content> {
        None
    }

    /// A whole new file.
    fn file(out: &mut Writer) -> Vec<u8> {
        let content = Self::invent(out);
        out.part(|out| Self::write(&content, out))
    }
}

impl<T: Structured> Format for T {
    fn name(&self) -> &'static str {
        T::NAME
    }

    fn endings(&self) -> &'static [&'static str] {
        T::ENDINGS
    }

    fn endings_of(&self, data: &[u8]) -> &'static [&'static str] {
        let (plain, tarball) = T::ENDINGS.split_at(T::ENDINGS.len() - T::TARBALL_ENDINGS);
        if !tarball.is_empty() && T::read(data).is_some_and(|content| content.is_tarball()) { tarball } else { plain }
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(T::WORDS)
    }

    fn is_named_by(&self, word: &str) -> bool {
        has_word_of(self, word)
    }

    fn is_binary(&self) -> bool {
        true
    }

    fn recognises(&self, data: &[u8]) -> bool {
        T::has_signature(data)
    }

    fn make(&self, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
        T::file(&mut Writer::new(Some(grammar), rng.u64(..)))
    }

    /// Damages the bytes, or writes the content anew: changed, or with one field wrong.
    fn mutate(&self, data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
        let mut out = Writer::new(Some(grammar), rng.u64(..));
        let mut content = || T::read(data).unwrap_or_else(|| T::invent(&mut out));
        match rng.u8(if data.is_empty() { 4..12 } else { 0..12 }) {
            0 => data.truncate(rng.usize(..data.len())),
            1 => data.extend(vec![b"trailing".to_vec(), vec![0; 8], data.clone()].swap_remove(rng.usize(..3))),
            roll @ (2 | 3) => {
                let at = rng.usize(..if roll == 2 { data.len() } else { data.len().min(HEADER_BYTES) });
                data[at] ^= 1 << rng.u8(..8);
            }
            4..8 => {
                let content = content();
                *data = Writer::with_fault(grammar, rng, |out| T::write(&content, out));
            }
            _ => {
                let mut content = content();
                content.vary(&mut out);
                *data = out.part(|out| T::write(&content, out));
            }
        }
    }

    fn shrink(&self, data: &[u8]) -> Vec<Vec<u8>> {
        let writers = || [Writer::default()].into_iter().chain((0..SHRINK_SEEDS).map(|seed| Writer::new(None, seed)));
        let mut files = match T::read(data) {
            Some(content) => {
                let forms = |content: &T::Content| -> Vec<_> {
                    writers().map(|mut out| out.part(|out| T::write(content, out))).collect()
                };
                content.simpler().iter().chain([&content]).flat_map(forms).collect()
            }
            None => writers().map(|mut out| T::file(&mut out)).collect::<Vec<_>>(),
        };
        files.retain(|file| file.len() < data.len());
        files.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
        files.dedup();
        files
    }
}
