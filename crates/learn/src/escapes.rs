//! The backslash escapes of `printf`, `echo -e` and `$'…'`.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::{Captures, Regex};

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\\(?:x([[:xdigit:]]{1,2})|(0?[0-7]{1,3})|[uU]([[:xdigit:]]{8}|[[:xdigit:]]{4})|([abefnrtv\\'"]))"#)
        .expect("a valid pattern")
});

pub fn unescape(text: &[u8]) -> Vec<u8> {
    let meaning = |found: &Captures| {
        let number = |group, radix| u32::from_str_radix(found.get(group)?.as_bytes().to_str().ok()?, radix).ok();
        if let Some(byte) = number(1, 16).or(number(2, 8)) {
            return vec![byte as u8];
        }
        if let Some(code) = number(3, 16) {
            return char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).to_string().into_bytes();
        }
        let letter = found[0][1];
        vec![b"abefnrtv".find_byte(letter).map_or(letter, |at| b"\x07\x08\x1b\x0c\n\r\t\x0b"[at])]
    };
    ESCAPE.replace_all(text, meaning).into_owned()
}

/// The data with one more line, of the characters that the escapes in `text` stand for. Without them a program that
/// looks for `\a` has nothing to find. Nothing if the data has them all.
pub fn with_escaped(data: &[u8], text: &[u8]) -> Option<Vec<u8>> {
    let meant = ESCAPE.find_iter(text).map(|escape| unescape(escape.as_bytes()));
    let lacking: Vec<Vec<u8>> = meant.filter(|character| !data.contains_str(character)).collect();
    (!lacking.is_empty()).then(|| [data, b"p", &bstr::join("o", lacking), b"q\n"].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_gains_only_the_escaped_characters_that_it_lacks() {
        assert_eq!(with_escaped(b"a\tb\n", br"s/\x1b\t/\a/").unwrap(), b"a\tb\np\x1bo\x07q\n");
        assert_eq!(with_escaped(b"a\tb\n", br"\t\n\d"), None);
    }
}
