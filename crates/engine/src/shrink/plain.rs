//! Replaces what is odd in a case with what is usual.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use learn::Line;
use model::words::{is_word, tokens};

use super::places::Place;
use super::shrinker::{FINE_BYTES, Shrinker};

/// Each costs up to two runs.
const MAX_ODD_TOKENS: usize = 10;
/// Shorter data is cut down letter by letter anyway.
const TAMED_BYTES: usize = 40;
/// One line for each letter.
const RELETTERED_BYTES: usize = 26;

impl Shrinker<'_> {
    pub(super) fn spell_plainly(&mut self) -> Option<()> {
        for step in 0..self.best.steps.len() {
            let interface = self.interface;
            self.attempt_line(step, Line::options_first)?;
            self.attempt_line(step, |line| line.spell_out(interface))?;
        }
        Some(())
    }

    pub(super) fn replace_odd_tokens(&mut self) -> Option<()> {
        let texts: Vec<Vec<u8>> =
            self.places().into_iter().map(|place| self.text(place)).filter(|text| text.len() <= FINE_BYTES).collect();
        for text in texts.iter().filter(|text| text.len() > 1 && !text.ends_with(b"\n")) {
            if texts.iter().filter(|other| other.contains_str(text)).count() > 1 {
                self.replace_everywhere(text, b"a")?;
            }
        }
        let is_odd = |token: &&[u8]| {
            !token.is_ascii() || (!is_word(token) && !b" \n\"{}[]():,".contains(&token[0])) || token == b"0"
        };
        // Punctuation that only an argument has is the syntax of a little language.
        let data: Vec<u8> = self.best.data().flat_map(|data| data.iter().take(FINE_BYTES)).copied().collect();
        let is_syntax = |token: &&[u8]| token[0].is_ascii_punctuation() && !data.contains(&token[0]);
        let odd: BTreeSet<&[u8]> =
            texts.iter().flat_map(|text| tokens(text)).filter(|token| is_odd(token) && !is_syntax(token)).collect();
        for token in odd.into_iter().take(MAX_ODD_TOKENS) {
            let plainer: &[&str] = match token {
                b"0" => &["1"],
                b"\t" => &["a", " "],
                _ => &["a", ","],
            };
            for plain in plainer {
                if self.replace_everywhere(token, plain.as_bytes())? {
                    break;
                }
            }
        }
        Some(())
    }

    /// Replaces empty and equal lines, where any lines would do.
    pub(super) fn vary_lines(&mut self) -> Option<()> {
        for place in self.places() {
            let text = self.text(place);
            let numbered = text.lines().zip(b'a'..=b'z').flat_map(|(_, letter)| [letter, b'\n']);
            if !matches!(place, Place::Value(..))
                && text.len() <= RELETTERED_BYTES
                && !self.put(place, numbered.collect())?
            {
                self.put(
                    place,
                    text.lines_with_terminator()
                        .flat_map(|line| if line == b"\n" { b"z\n" } else { line })
                        .copied()
                        .collect(),
                )?;
            }
        }
        Some(())
    }

    /// Long data may be needed for its length alone, and would keep whatever bytes it has.
    pub(super) fn tame_bytes(&mut self) -> Option<()> {
        let sorts: [fn(&u8) -> bool; 5] = [
            |byte| !byte.is_ascii_alphanumeric() && *byte != b'\n',
            |byte| !byte.is_ascii(),
            |byte| byte.is_ascii_control() && !b"\t\n".contains(byte),
            |byte| *byte == b'\t',
            |byte| *byte == b' ',
        ];
        for place in self.places().into_iter().filter(|place| !matches!(place, Place::Value(..))) {
            for is_odd in sorts {
                let text = self.text(place);
                if text.len() > TAMED_BYTES {
                    self.put(place, text.iter().map(|byte| if is_odd(byte) { b'a' } else { *byte }).collect())?;
                }
            }
        }
        Some(())
    }

    /// An empty file and a last line without an end are odd, and stay only where they are needed.
    pub(super) fn end_lines(&mut self) -> Option<()> {
        for place in self.places() {
            let text = self.text(place);
            let is_file = matches!(place, Place::File(at) if self.best.files[at].kind.is_file());
            if is_file && text.is_empty() {
                // It may only have to differ from another file.
                if !self.put(place, b"a\n".into())? {
                    self.put(place, b"z\n".into())?;
                }
            } else if !matches!(place, Place::Value(..)) && !text.is_empty() && !text.ends_with(b"\n") {
                self.put(place, [text.as_slice(), b"\n"].concat())?;
            }
        }
        Some(())
    }
}
