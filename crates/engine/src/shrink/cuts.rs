//! Makes a text shorter: by lines, brackets, items of lists, words and letters.

use bstr::ByteSlice;
use generate::formats;
use model::words::tokens;

use super::places::Place;
use super::shrinker::{FINE_BYTES, Shrinker};

/// Each piece costs a run, so a text is never cut into more at once.
const MAX_PIECES: usize = 24;
const MAX_BRACKETS: usize = 12;
/// Text up to this long is cut word by word.
const WORDS_BYTES: usize = 4 * FINE_BYTES;
/// How much of long data is kept in one bold try: a few lines, a buffer, many buffers.
const HEADS: [usize; 3] = [FINE_BYTES, 16 * FINE_BYTES, 256 * FINE_BYTES];

impl Shrinker<'_> {
    /// Data in a format such as PNG is no longer valid once bytes are cut from it.
    pub(super) fn simplify_by_format(&mut self) -> Option<()> {
        for place in self.places() {
            'again: loop {
                let data = self.text(place);
                for simpler in formats::of(&data).shrink(&data) {
                    if self.put(place, simpler)? {
                        continue 'again;
                    }
                }
                break;
            }
        }
        Some(())
    }

    /// Every later try is quicker once long data is gone.
    pub(super) fn keep_heads(&mut self) -> Option<()> {
        for place in self.places() {
            let text = self.text(place);
            for length in HEADS {
                if text.len() > 4 * length && self.put(place, text[..length].to_vec())? {
                    break;
                }
            }
        }
        Some(())
    }

    pub(super) fn cut_lines(&mut self) -> Option<()> {
        self.places().into_iter().try_for_each(|place| self.cut(place, |text| text.lines_with_terminator().collect()))
    }

    pub(super) fn cut_words(&mut self) -> Option<()> {
        self.places().into_iter().rev().try_for_each(|place| self.cut_finely(place))
    }

    /// Removes runs of pieces, halving their length.
    fn cut(&mut self, place: Place, split: fn(&[u8]) -> Vec<&[u8]>) -> Option<()> {
        let mut width = split(&self.text(place)).len();
        while width > 0 {
            let mut at = 0;
            loop {
                let text = self.text(place);
                let pieces = split(&text);
                if at >= pieces.len() || pieces.len() / width > MAX_PIECES {
                    break;
                }
                if !self.put(place, [&pieces[..at], pieces.get(at + width..).unwrap_or_default()].concat().concat())? {
                    at += width;
                }
            }
            width = if width == 1 { 0 } else { width.div_ceil(2) };
        }
        Some(())
    }

    fn cut_finely(&mut self, place: Place) -> Option<()> {
        let plainest: &[&str] =
            if matches!(place, Place::Value(..)) { &["1", "a", ".", "2"] } else { &["a\n", "1\n", "b\na\n"] };
        for plain in plainest {
            let text = self.text(place);
            if text.is_empty()
                || text == plain.as_bytes()
                || (text.len() >= plain.len() && self.put(place, plain.as_bytes().to_vec())?)
            {
                return Some(());
            }
        }
        if self.text(place).len() <= WORDS_BYTES {
            self.hoist(place)?;
            self.cut(place, |text| tokens(text).collect())?;
        }
        if self.text(place).len() <= FINE_BYTES {
            self.cut_windows(place)?;
        }
        if std::str::from_utf8(&self.text(place)).is_ok() {
            self.cut(place, |text| text.char_indices().map(|(start, end, _)| &text[start..end]).collect())
        } else {
            self.cut(place, |text| text.chunks(1).collect())
        }
    }

    /// Tries what stands in brackets in place of the whole, and a plain value in place of the brackets.
    fn hoist(&mut self, place: Place) -> Option<()> {
        'again: loop {
            let text = self.text(place);
            for (start, end) in bracketed(&text).into_iter().take(MAX_BRACKETS) {
                let candidates = [
                    text[start..=end].to_vec(),
                    text[start + 1..end].to_vec(),
                    [&text[..start], b"1", &text[end + 1..]].concat(),
                ];
                for candidate in candidates.into_iter().filter(|candidate| candidate.len() + 1 < text.len()) {
                    if self.put(place, candidate)? {
                        continue 'again;
                    }
                }
            }
            return Some(());
        }
    }

    /// An item of a list goes only with its separator, at any offset.
    fn cut_windows(&mut self, place: Place) -> Option<()> {
        let mut at = 0;
        loop {
            let text = self.text(place);
            let pieces: Vec<&[u8]> = tokens(&text).collect();
            if at >= pieces.len() {
                return Some(());
            }
            let separates = |piece: &&[u8]| b",;| \t\n".contains(&piece[0]);
            let closes = |piece: &&[u8]| separates(piece) && piece[0] != b' ' || b")]}".contains(&piece[0]);
            let length = pieces[at + 1..].iter().position(closes).map_or(pieces.len() - at, |length| length + 1);
            let end =
                at + length + usize::from(!separates(&pieces[at]) && pieces.get(at + length).is_some_and(separates));
            let starts_item = separates(&pieces[at]) || at == 0 || b"([{".contains(&pieces[at - 1][0]);
            if !(starts_item && self.put(place, [&pieces[..at], &pieces[end..]].concat().concat())?) {
                at += 1;
            }
        }
    }
}

/// The positions of each pair of brackets, the outer ones first.
fn bracketed(text: &[u8]) -> Vec<(usize, usize)> {
    let (mut open, mut pairs) = (Vec::new(), Vec::new());
    for (at, byte) in text.iter().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => pairs.extend(open.pop().map(|start| (start, at))),
            _ => {}
        }
    }
    pairs.sort_unstable();
    pairs
}
