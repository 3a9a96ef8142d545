//! One spelling for JSON values that are equal. Numbers stay exact, and a key that comes twice stays twice.

use std::iter::Peekable;

use model::text::pattern;
use serde::de::IgnoredAny;

use super::masks::VARIES;

const MAX_DEPTH: usize = 128;
/// A number that would need more zeros than this is written with an exponent.
const MAX_ZEROS: i64 = 30;

/// Any value may stand in the `free` fields. Nothing if the text is no JSON.
pub fn canonical(text: &[u8], free: &[&[String]], one_a_line: bool) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(text).ok()?;
    serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().try_for_each(|value| value.map(drop)).ok()?;
    // serde_json's values would round numbers. The text is valid, so its commas and colons say nothing more.
    let tokens = pattern!(r#""(?:[^"\\]|\\.)*"|[\[\]{}]|[^\[\]{}\s,:"]+"#).find_iter(text).map(|token| token.as_str());
    let mut speller = Speller { tokens: tokens.peekable(), path: Vec::new(), free, one_a_line };
    let mut spelled = String::new();
    while speller.tokens.peek().is_some() {
        spelled += &(speller.value(0)? + "\n");
    }
    Some(spelled.into())
}

/// The shortest decimal of the same value.
pub fn exact_number(written: &str) -> String {
    let (mantissa, exponent) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
    let Ok(exponent) = exponent.parse::<i32>() else { return written.into() };
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let digits = all.trim_matches('0');
    // The number of digits before the point, which may be more than there are, or below zero.
    let point = all.trim_start_matches('0').len() as i64 - fraction.len() as i64 + i64::from(exponent);
    let (zeros, length) = (|count: i64| "0".repeat(count as usize), digits.len() as i64);
    match point {
        _ if digits.is_empty() => "0".into(),
        _ if point < -MAX_ZEROS || point > length + MAX_ZEROS => format!("{sign}{digits}e{}", point - length),
        ..=0 => format!("{sign}0.{}{digits}", zeros(-point)),
        _ if point >= length => format!("{sign}{digits}{}", zeros(point - length)),
        _ => format!("{sign}{}.{}", &digits[..point as usize], &digits[point as usize..]),
    }
}

struct Speller<'a, T: Iterator> {
    tokens: Peekable<T>,
    /// The keys that lead to the next value.
    path: Vec<String>,
    free: &'a [&'a [String]],
    one_a_line: bool,
}

fn quoted(text: &str) -> Option<String> {
    serde_json::to_string(text).ok()
}

impl<'a, T: Iterator<Item = &'a str>> Speller<'_, T> {
    fn value(&mut self, depth: usize) -> Option<String> {
        let token = self.tokens.next().filter(|_| depth < MAX_DEPTH)?;
        let spelled = match token.as_bytes()[0] {
            b'[' => {
                let mut items = Vec::new();
                while self.tokens.next_if_eq(&"]").is_none() {
                    items.push(self.value(depth + 1)?);
                }
                format!("[{}]", self.list(items, depth))
            }
            b'{' => {
                let mut fields = Vec::new();
                while let Some(key) = self.tokens.next().filter(|token| *token != "}") {
                    self.path.push(serde_json::from_str(key).ok()?);
                    let value = self.value(depth + 1)?;
                    fields.push((quoted(&self.path.pop()?)?, value));
                }
                fields.sort_by(|one, other| one.0.cmp(&other.0));
                format!(
                    "{{{}}}",
                    self.list(fields.iter().map(|(key, value)| format!("{key}: {value}")).collect(), depth)
                )
            }
            b'"' => quoted(&serde_json::from_str::<String>(token).ok()?)?,
            b'-' | b'0'..=b'9' => exact_number(token),
            _ => token.into(),
        };
        if self.free.iter().any(|keys| self.path.ends_with(keys)) { quoted(VARIES) } else { Some(spelled) }
    }

    fn list(&self, items: Vec<String>, depth: usize) -> String {
        if self.one_a_line || items.is_empty() {
            return items.join(", ");
        }
        let indent = "  ".repeat(depth);
        format!("\n{indent}  {}\n{indent}", items.join(&format!(",\n{indent}  ")))
    }
}
