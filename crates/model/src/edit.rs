//! Two things by which wrong results of one kind are told apart: a fixed edit, and the punctuation of the input.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{clip, visible};
use super::words::{is_word, tokens};
use super::{Bytes, Case, Channel, Zone};

/// Input that is longer, or has more sorts of punctuation, was not shrunk far enough to need all of it.
const MAX_SHRUNK_BYTES: usize = 120;
const MAX_MARKS: u32 = 6;
const SCANNED_BYTES: usize = 4000;
const MAX_QUOTED: usize = 30;

pub type Edits = BTreeSet<Edit>;

/// What the rebuild writes in place of a piece of the original's output.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// On a screen, an edit may stand for all of its form, and was first seen in this part. The texts then begin with the row, and may have
    /// `0` for numbers and `a` for words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<Zone>,
    pub channel: Channel,
    pub original: String,
    pub rebuilt: String,
}

/// A set of ASCII punctuation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u128);

impl Edit {
    /// Stands for every place of the cursor.
    pub fn any_cursor() -> Self {
        Edit { zone: Some(Zone::Cursor), channel: Channel::Stdout, original: String::new(), rebuilt: String::new() }
    }

    /// Whether it holds text of the program's own, and so would look the same with other data.
    pub fn is_fixed(&self, case: &Case) -> bool {
        if self.zone.is_some() {
            return false;
        }
        let args = case.steps.iter().flat_map(|step| &step.args).filter(|arg| !arg.starts_with(b"-"));
        let given: Vec<&Bytes> = args.chain(case.data()).collect();
        let is_own = |token: &[u8]| {
            let letters = token.iter().filter(|byte| !byte.is_ascii_digit()).count();
            let is_telling = match is_word(token) {
                true => letters > 1 && !token.iter().all(u8::is_ascii_hexdigit),
                // A sign or a point belongs to a number.
                false => token[0].is_ascii_punctuation() && !b"+-.".contains(&token[0]),
            };
            is_telling && !given.iter().any(|text| text.to_ascii_lowercase().contains_str(token.to_ascii_lowercase()))
        };
        let is_mode = |text: &str| text.len() == 4 && text.starts_with('0');
        // A rule or a border of another length follows from the data.
        let [wanted, got] = [&self.original, &self.rebuilt].map(|text| BTreeSet::from_iter(text.chars()));
        let is_stretched = wanted == got && !wanted.iter().any(|mark| mark.is_alphanumeric());
        (!is_stretched && [&self.original, &self.rebuilt].iter().any(|text| tokens(text.as_bytes()).any(is_own)))
            || (self.channel == Channel::Files && is_mode(&self.original) && is_mode(&self.rebuilt))
    }
}

impl std::fmt::Display for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.zone {
            Some(Zone::Top) => return f.write_str("other text in the first row"),
            Some(Zone::Body) => return f.write_str("other text in the middle"),
            Some(Zone::Bottom) => return f.write_str("other text in the last rows"),
            Some(Zone::Cursor) => return f.write_str("the cursor stands elsewhere"),
            None => {}
        }
        match [&self.original, &self.rebuilt].map(|text| clip(&visible(text.as_bytes()), MAX_QUOTED)) {
            [original, rebuilt] if rebuilt.is_empty() => write!(f, "no ‘{original}’"),
            [original, rebuilt] if original.is_empty() => write!(f, "an extra ‘{rebuilt}’"),
            [original, rebuilt] => write!(f, "‘{rebuilt}’ for ‘{original}’"),
        }
    }
}

impl Marks {
    pub fn in_data(case: &Case) -> Marks {
        let marks =
            case.data().flat_map(|data| data.iter().take(SCANNED_BYTES)).filter(|byte| byte.is_ascii_punctuation());
        Marks(marks.fold(0, |set, mark| set | 1 << mark))
    }

    /// Those of a shrunk case, if it is small enough for each to be needed.
    pub fn needed_by(case: &Case) -> Marks {
        let is_small =
            case.data().map(|data| data.len()).sum::<usize>() <= MAX_SHRUNK_BYTES && case.last_step().is_command();
        // In binary data they are only bytes.
        let is_text = case.data().all(|data| std::str::from_utf8(data).is_ok() && !data.contains(&0));
        Some(Marks::in_data(case))
            .filter(|marks| is_small && is_text && marks.0.count_ones() <= MAX_MARKS)
            .unwrap_or_default()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn is_within(self, other: Marks) -> bool {
        self.0 & !other.0 == 0
    }

    pub fn from_label(label: &str) -> Option<Marks> {
        let marks = label.strip_prefix('‘')?.strip_suffix("’ in the input")?;
        Some(Marks(marks.bytes().filter(u8::is_ascii_punctuation).fold(0, |set, mark| set | 1 << mark)))
    }

    /// As a cause's detail, which ids hash.
    pub fn label(self) -> Option<String> {
        let marks = String::from_iter((0..128u8).filter(|mark| self.0 >> mark & 1 == 1).map(char::from));
        (!self.is_empty()).then(|| format!("‘{marks}’ in the input"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Step;

    #[test]
    fn only_text_needs_its_marks() {
        let needs_none =
            |data: &[u8]| Marks::needed_by(&Case::single(Step { stdin: data.into(), ..Step::default() })).is_empty();
        assert_eq!([&b"*a*"[..], b"*\0*", b"*\xff*"].map(needs_none), [false, true, true]);
    }
}
