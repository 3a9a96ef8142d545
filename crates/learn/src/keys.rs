//! The keys of a keyboard, by name and by the bytes that they send.

use model::text::{pattern, visible};

pub const USUAL_KEYS: [(&str, &str); 14] = [
    ("Down", "\x1b[B"),
    ("Up", "\x1b[A"),
    ("Right", "\x1b[C"),
    ("Left", "\x1b[D"),
    ("Enter", "\r"),
    ("Space", " "),
    ("Tab", "\t"),
    ("Backspace", "\x7f"),
    ("Esc", "\x1b"),
    ("Home", "\x1b[1~"),
    ("End", "\x1b[4~"),
    ("PageUp", "\x1b[5~"),
    ("PageDown", "\x1b[6~"),
    ("Delete", "\x1b[3~"),
];

pub fn key_name(keys: &[u8]) -> String {
    match (USUAL_KEYS.iter().find(|(_, bytes)| bytes.as_bytes() == keys), keys) {
        (Some((name, _)), _) => (*name).to_owned(),
        (_, [control @ 1..=26]) => format!("Ctrl-{}", char::from(b'A' + control - 1)),
        _ => visible(keys),
    }
}

/// The keys that a text lists in a table, or tells the reader to press.
pub fn documented_keys(text: &str) -> Vec<String> {
    let single = pattern!(
        r#"(?m)^\s+([!-~])(?:\s{2,}\S|\t|$|,? or |, \S| +[-:] )|(?i:press|key|hit|type) ['"`‘]?([!-~])['"`’]?[\s.,]"#
    );
    let control = pattern!(r"(?:\^|(?i:ctrl)[-+]|\bC-)([A-Ya-y])\b");
    let singles =
        single.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()));
    singles
        .chain(control.captures_iter(text).map(|found| char::from(found[1].as_bytes()[0] & 0x1f).to_string()))
        .collect()
}
