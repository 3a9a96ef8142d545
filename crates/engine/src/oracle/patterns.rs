//! The shape that a varying part keeps, from what stood there in each run of the original.
//! The exported tests match these patterns too, so they keep to what Python's `re` reads alike.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use model::text::byte_pattern;

pub const NUMBER: &str = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?";
/// A slower run may be told in another unit, or in two.
pub const DURATION: &str =
    r"(?:[0-9]+(?:\.[0-9]+)? ?(?:[num]?s|\xc2\xb5s|\xce\xbcs|m|h|(?:nano|micro|milli)?sec(?:ond)?s?))+";
const SIZE: &str = r"[0-9]+(?:\.[0-9]+)?(?:[kKMGT]i?B?|B)?";
pub const UUID: &str = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
/// Shorter words are all hexadecimal, or all of one length, by chance.
const TELLING_LENGTH: usize = 6;
/// Once in 65,536 runs, a number that is not padded loses more hexadecimal digits than this.
const LOST_DIGITS: usize = 3;
/// A number that belongs to a worker, as its device's does, shows at most so many values.
const FEW_VALUES: usize = 3;

/// Matches just these bytes.
pub fn literal(text: &[u8]) -> String {
    let spelled = |byte: &u8| match byte {
        b' '..=b'~' => regex::escape(&char::from(*byte).to_string()),
        _ => format!(r"\x{byte:02x}"),
    };
    text.iter().map(spelled).collect()
}

/// Matches any bytes, if there are so many.
pub fn of_length(length: usize) -> String {
    format!(".{{{length}}}")
}

/// Nothing if the texts have no shape in common. There is at least one.
pub fn shared_by(texts: &[&[u8]]) -> Option<String> {
    let words: Vec<&[u8]> = texts.iter().map(|text| text.trim_with(|letter| letter == ' ')).collect();
    if words.iter().any(|word| word.is_empty()) {
        return None;
    }
    let shape =
        number(&words).or_else(|| measure(&words)).or_else(|| digits_in_text(&words)).or_else(|| name(&words))?;
    // Padding changes with the width.
    Some(match short_hexadecimal(&words) {
        Some(other) => format!(" *(?:{shape}|{other}) *"),
        None => format!(" *{shape} *"),
    })
}

/// A short number with few values, such as a device's, may be hexadecimal and have shown no letter yet.
fn short_hexadecimal(words: &[&[u8]]) -> Option<String> {
    let parts = |word| Some(byte_pattern!("^(0x|)([0-9a-fA-F]{1,4})(h|)$").captures(word)?.extract().1);
    let seen: BTreeSet<[&[u8]; 3]> = words.iter().copied().map(parts).collect::<Option<_>>()?;
    let lengths = seen.iter().map(|[_, digits, _]| digits.len());
    let ([before, _, after], longest) = (seen.first()?, lengths.clone().max()?);
    let is_padded = seen.iter().any(|[_, digits, _]| digits.len() > 1 && digits[0] == b'0');
    let shortest = if is_padded { lengths.min()? } else { 1 };
    let digits = format!("(?:[0-9a-fA-F]{{{shortest},{longest}}}|[0-9][0-9a-fA-F]{{{longest}}})");
    (seen.len() <= FEW_VALUES).then(|| format!("{}{digits}{}", literal(before), literal(after)))
}

fn all(words: &[&[u8]], pattern: &regex::bytes::Regex) -> bool {
    words.iter().all(|word| pattern.is_match(word))
}

fn common_length<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> Option<usize> {
    let length = words.next()?.len();
    words.all(|word| word.len() == length).then_some(length)
}

/// Only a zero that could have been left out shows that a width is fixed.
fn number(words: &[&[u8]]) -> Option<String> {
    if !all(words, byte_pattern!(r"^[0-9]+(\.[0-9]+)?$")) {
        return all(words, byte_pattern!(&format!("^{NUMBER}$"))).then(|| NUMBER.into());
    }
    let (wholes, fractions): (Vec<&[u8]>, Vec<&[u8]>) =
        words.iter().map(|word| word.split_once_str(".").unwrap_or((word, b""))).unzip();
    let is_padded = wholes.iter().any(|whole| whole.len() > 1 && whole[0] == b'0');
    let is_epoch = all(&wholes, byte_pattern!(r"^(1[7-9]|2[0-9])[0-9]{8}([0-9]{3}){0,3}$"))
        && wholes.iter().all(|whole| whole[..5] == wholes[0][..5]);
    let whole = match common_length(wholes.iter().copied()) {
        Some(length) if is_epoch => format!("[0-9]{{{length}}}"),
        Some(length) if is_padded => format!("[0-9]{{{length},}}"),
        _ => "[0-9]+".into(),
    };
    let has_spare_zero = fractions.iter().any(|fraction| fraction.len() > 1 && fraction.ends_with(b"0"));
    Some(match common_length(fractions.iter().copied()) {
        Some(0) => whole,
        Some(length) if has_spare_zero => format!(r"{whole}\.[0-9]{{{length}}}"),
        _ => format!(r"{whole}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"),
    })
}

fn measure(words: &[&[u8]]) -> Option<String> {
    let is_duration = all(words, byte_pattern!(&format!("(?-u)^{DURATION}$")));
    is_duration.then_some(DURATION).or(all(words, byte_pattern!(&format!("^{SIZE}$"))).then_some(SIZE)).map(Into::into)
}

/// Such as `job17` or `10.0.0.7`. Hexadecimal words may look so by chance.
fn digits_in_text(words: &[&[u8]]) -> Option<String> {
    let around = |word| byte_pattern!("[0-9]+").split(word);
    let is_so = !all(words, byte_pattern!("^(0x)?[0-9a-fA-F]+$"))
        && words.iter().all(|word| around(word).eq(around(words[0])) && word.iter().any(u8::is_ascii_digit));
    is_so.then(|| around(words[0]).map(literal).collect::<Vec<_>>().join("[0-9]+"))
}

fn name(words: &[&[u8]]) -> Option<String> {
    let Some(length) = common_length(words.iter().copied()).filter(|length| *length >= TELLING_LENGTH) else {
        // One of a list of words or phrases may be any other.
        let is_made_up = words.iter().any(|word| word.iter().any(u8::is_ascii_digit));
        return Some(if is_made_up && all(words, byte_pattern!(r"(?-u)^\S+$")) { r"\S+" } else { r"\S.*" }.into());
    };
    let is_padded = words.iter().any(|word| word[0] == b'0');
    let lengths = format!("{{{},{length}}}", if is_padded { length } else { length - LOST_DIGITS });
    if all(words, byte_pattern!("^[0-9a-f]+$")) {
        Some(format!("[0-9a-f]{lengths}"))
    } else if all(words, byte_pattern!("^[0-9A-F]+$")) {
        Some(format!("[0-9A-F]{lengths}"))
    } else if all(words, byte_pattern!(r"(?-u)^\S+$")) {
        Some(format!(r"\S{{{},{}}}", length - LOST_DIGITS, length + LOST_DIGITS))
    } else {
        None
    }
}
