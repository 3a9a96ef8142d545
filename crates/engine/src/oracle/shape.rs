//! Names the way in which two outputs differ.

use bstr::ByteSlice;
use model::Shape;
use model::text::pattern;

use super::masks::{sorted_lines, sorted_words};

/// Numbers are looked for only this far.
const SCANNED_BYTES: usize = 16 << 10;

pub fn shape(original: &[u8], rebuilt: &[u8]) -> Shape {
    let alike_without = |dropped: fn(&u8) -> bool| {
        original.iter().filter(|byte| !dropped(byte)).eq(rebuilt.iter().filter(|byte| !dropped(byte)))
    };
    let plain = |text: &[u8]| anstream::adapter::strip_bytes(text).into_vec();
    if let Some(shape) = super::screens::shape(original, rebuilt) {
        shape
    } else if rebuilt.is_empty() {
        Shape::Missing
    } else if original.is_empty() {
        Shape::Unexpected
    } else if original.strip_suffix(b"\n") == Some(rebuilt) || rebuilt.strip_suffix(b"\n") == Some(original) {
        Shape::FinalNewline
    } else if sorted_lines(original) == sorted_lines(rebuilt)
        && original.split_str("\0").count() == rebuilt.split_str("\0").count()
        && !alike_without(u8::is_ascii_whitespace)
    {
        Shape::LineOrder
    } else if alike_without(u8::is_ascii_whitespace) {
        Shape::WhiteSpace
    } else if original.to_str_lossy() == rebuilt.to_str_lossy() {
        Shape::InvalidBytes
    } else if [original, rebuilt].iter().any(|text| text.contains_str("\x1b[") && text.is_utf8())
        && plain(original) == plain(rebuilt)
    {
        Shape::Colours
    } else if original.len() == rebuilt.len()
        && sorted_words(original) == sorted_words(rebuilt)
        && original.find_byte(0).is_some() == rebuilt.find_byte(0).is_some()
    {
        Shape::PartOrder
    } else if original.eq_ignore_ascii_case(rebuilt) {
        Shape::LetterCase
    } else if original.starts_with(rebuilt) {
        Shape::Short
    } else if rebuilt.starts_with(original) {
        Shape::Long
    } else if without_numbers(original) == without_numbers(rebuilt) {
        Shape::Numbers
    } else {
        Shape::Other
    }
}

fn without_numbers(text: &[u8]) -> String {
    let number = pattern!(r" *[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?");
    number.replace_all(&text[..text.len().min(SCANNED_BYTES)].to_str_lossy(), "0").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_byte_is_neither_a_number_nor_a_colour() {
        for original in [&b"\xa0\n"[..], b"\x1b[\xcc\n"] {
            assert_eq!(shape(original, original.to_str_lossy().as_bytes()), Shape::InvalidBytes);
        }
        assert_eq!(shape(b"\xa0 1\n", b"\xa0 2\n"), Shape::Numbers);
    }
}
