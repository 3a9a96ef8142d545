//! Names the way in which two outputs differ.

use bstr::ByteSlice;

use super::masks::{sorted_lines, sorted_words};
use crate::model::text::pattern;

pub const OTHER: &str = "differs";
const MISSING: &str = "is missing";
const UNEXPECTED: &str = "should be empty";
const SHORT: &str = "ends early";
const LONG: &str = "goes on too long";

/// These say how much is wrong, not what, and change as a case shrinks.
pub fn is_vague(shape: &str) -> bool {
    [OTHER, MISSING, UNEXPECTED, SHORT, LONG].iter().any(|vague| shape.ends_with(vague))
}

pub fn shape(original: &[u8], rebuilt: &[u8]) -> &'static str {
    let alike_without = |dropped: fn(&u8) -> bool| {
        original.iter().filter(|byte| !dropped(byte)).eq(rebuilt.iter().filter(|byte| !dropped(byte)))
    };
    let plain = |text: &[u8]| anstream::adapter::strip_bytes(text).into_vec();
    if rebuilt.is_empty() {
        MISSING
    } else if original.is_empty() {
        UNEXPECTED
    } else if original.strip_suffix(b"\n") == Some(rebuilt) || rebuilt.strip_suffix(b"\n") == Some(original) {
        "differs in its final newline"
    } else if sorted_lines(original) == sorted_lines(rebuilt)
        && original.split_str("\0").count() == rebuilt.split_str("\0").count()
        && !alike_without(u8::is_ascii_whitespace)
    {
        "has its lines in another order"
    } else if alike_without(u8::is_ascii_whitespace) {
        "differs in white space"
    } else if original.to_str_lossy() == rebuilt.to_str_lossy() {
        "differs in bytes that are not UTF-8"
    } else if [original, rebuilt].iter().any(|text| text.contains_str("\x1b[") && text.is_utf8())
        && plain(original) == plain(rebuilt)
    {
        "differs in colours"
    } else if original.len() == rebuilt.len()
        && sorted_words(original) == sorted_words(rebuilt)
        && original.find_byte(0).is_some() == rebuilt.find_byte(0).is_some()
    {
        "has its parts in another order"
    } else if original.eq_ignore_ascii_case(rebuilt) {
        "differs in letter case"
    } else if original.starts_with(rebuilt) {
        SHORT
    } else if rebuilt.starts_with(original) {
        LONG
    } else if without_numbers(original) == without_numbers(rebuilt) {
        "has other numbers"
    } else {
        OTHER
    }
}

fn without_numbers(text: &[u8]) -> String {
    let number = pattern!(r" *[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?");
    number.replace_all(&text[..text.len().min(16 << 10)].to_str_lossy(), "0").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_byte_is_neither_a_number_nor_a_colour() {
        for original in [&b"\xa0\n"[..], b"\x1b[\xcc\n"] {
            assert_eq!(shape(original, original.to_str_lossy().as_bytes()), "differs in bytes that are not UTF-8");
        }
        assert_eq!(shape(b"\xa0 1\n", b"\xa0 2\n"), "has other numbers");
    }
}
