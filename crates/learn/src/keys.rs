//! The keys of a keyboard: by name, by the bytes that they send, and as docs and help screens write them.

use bstr::ByteSlice;
use model::text::{byte_pattern, pattern, visible};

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

pub const RARER_KEYS: [(&str, &str); 22] = [
    ("F1", "\x1bOP"),
    ("F2", "\x1bOQ"),
    ("F3", "\x1bOR"),
    ("F4", "\x1bOS"),
    ("F5", "\x1b[15~"),
    ("F6", "\x1b[17~"),
    ("F7", "\x1b[18~"),
    ("F8", "\x1b[19~"),
    ("F9", "\x1b[20~"),
    ("F10", "\x1b[21~"),
    ("F11", "\x1b[23~"),
    ("F12", "\x1b[24~"),
    ("Insert", "\x1b[2~"),
    ("Shift-Tab", "\x1b[Z"),
    ("Shift-Up", "\x1b[1;2A"),
    ("Shift-Down", "\x1b[1;2B"),
    ("Shift-Right", "\x1b[1;2C"),
    ("Shift-Left", "\x1b[1;2D"),
    ("Ctrl-Up", "\x1b[1;5A"),
    ("Ctrl-Down", "\x1b[1;5B"),
    ("Ctrl-Right", "\x1b[1;5C"),
    ("Ctrl-Left", "\x1b[1;5D"),
];

const OTHER_NAMES: [(&str, &str); 9] = [
    ("Return", "Enter"),
    ("CR", "Enter"),
    ("Escape", "Esc"),
    ("BS", "Backspace"),
    ("Del", "Delete"),
    ("Ins", "Insert"),
    ("PgUp", "PageUp"),
    ("PgDn", "PageDown"),
    ("PgDown", "PageDown"),
];

fn named() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    USUAL_KEYS.iter().chain(&RARER_KEYS)
}

/// Whether the key writes one character.
pub fn is_letter(keys: &[u8]) -> bool {
    keys.chars().count() == 1 && keys.is_utf8() && !keys.chars().any(char::is_control)
}

/// The text between the marks of a bracketed paste.
pub fn pasted(keys: &[u8]) -> Option<&[u8]> {
    keys.strip_prefix(b"\x1b[200~")?.strip_suffix(b"\x1b[201~")
}

/// The name of a paste or of the mouse's button, and its text or its place.
fn name_and_detail(keys: &[u8]) -> (String, Option<String>) {
    if let Some(report) = byte_pattern!(r"^\x1b\[<([0-9]+);([0-9]+);([0-9]+)([Mm])$").captures(keys) {
        let name = match (&report[1], &report[4]) {
            (_, b"m") => "Release",
            (b"0", _) => "Click",
            (b"2", _) => "RightClick",
            (b"32", _) => "Drag",
            (b"64", _) => "WheelUp",
            (b"65", _) => "WheelDown",
            _ => "Mouse",
        };
        return (name.into(), Some(format!("at {},{}", report[3].as_bstr(), report[2].as_bstr())));
    } else if let Some(text) = pasted(keys) {
        return ("Paste".into(), Some(format!("of ‘{}’", visible(text))));
    }
    let name = match (named().find(|(_, bytes)| bytes.as_bytes() == keys), keys) {
        (Some((name, _)), _) => (*name).to_owned(),
        (_, [control @ (0..=26 | 28..=31)]) => format!("Ctrl-{}", char::from(b'@' + control)),
        (_, [0x1b, _]) => format!("Alt-{}", key_name(&keys[1..])),
        _ => visible(keys),
    };
    (name, None)
}

pub fn key_name(keys: &[u8]) -> String {
    let (name, detail) = name_and_detail(keys);
    detail.map_or(name.clone(), |detail| format!("{name} {detail}"))
}

/// The same for every click, and for every paste.
pub fn key_sort(keys: &[u8]) -> String {
    name_and_detail(keys).0
}

/// A sequence such as `gg`, key by key.
pub fn strokes(keys: &str) -> impl Iterator<Item = &str> {
    pattern!(r"(?s)\x1b\[[0-9;]*[~A-Z]|\x1bO[P-S]|\x1b?.").find_iter(keys).map(|stroke| stroke.as_str())
}

/// The bytes of one key, written as `x`, `^X`, `<C-x>`, `Alt+x` or `PgDn`.
fn stroke(written: &str) -> Option<String> {
    let name = written.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).unwrap_or(written);
    let is_same = |known: &str| known.eq_ignore_ascii_case(&name.replace('+', "-"));
    let usual = OTHER_NAMES.iter().find(|(other, _)| is_same(other)).map(|(_, usual)| *usual);
    if let Some((_, bytes)) = named().find(|(known, _)| is_same(known) || Some(*known) == usual) {
        Some((*bytes).to_owned())
    } else if let Some(control) = pattern!(r"^(?:\^|(?i:c|ctrl|control)[-+])([@-_a-z])$").captures(name) {
        Some(char::from(control[1].as_bytes()[0] & 0x1f).to_string())
    } else if let Some(meta) = pattern!(r"^(?i:m|a|alt|meta|esc)[-+](.+)$").captures(name) {
        stroke(&meta[1]).filter(|key| key.len() == 1).map(|key| format!("\x1b{key}"))
    } else {
        (name.len() == 1).then(|| name.to_owned())
    }
}

/// One key, or a few that are written as one word: `gg`, `^X^V`, `<C-w>h`.
fn sequence(written: &str) -> Option<String> {
    let parts = Vec::from_iter(pattern!(r"<[^<>]+>|\^[@-_]|.").find_iter(written).map(|part| stroke(part.as_str())));
    let is_short = parts.len() == 2 && !pattern!(r"^-|^[0-9]|[.,:)]$").is_match(written);
    stroke(written).or_else(|| is_short.then(|| parts.into_iter().collect())?)
}

/// The keys that the left column of a table lists.
fn listed(line: &str) -> Vec<String> {
    let mut keys = Vec::new();
    for column in pattern!(r"\s{2,}|\t| [-:|–] |: ").split(line.trim().trim_start_matches("| ")) {
        let each = pattern!(r",? or |, | / ").split(column).map(|written| {
            let words =
                written.split(' ').map(|word| if word.len() > 2 { word.trim_matches(['`', '\'']) } else { word });
            words.map(sequence).collect::<Option<Vec<String>>>().map(|parts| match &parts[..] {
                // Only a key with a modifier begins a sequence that is written with spaces.
                [first, _] if first.len() <= 2 && first.starts_with(char::is_control) => vec![parts.concat()],
                _ => parts,
            })
        });
        let Some(found) = each.collect::<Option<Vec<_>>>() else { break };
        keys.extend(found.concat());
    }
    keys
}

/// The keys and sequences that a text lists in a table or tells the reader to press, and commands such as `:sort`.
pub fn documented_keys(text: &str) -> Vec<String> {
    let anywhere = pattern!(concat!(
        r#"(?i:press|key|hit|type) ['"`‘]?([!-~])['"`’]?[\s.,]"#,
        r"|((?:\^|\b(?:(?i:ctrl|alt|meta)|[CM])[-+])[A-Za-z]\b|\bF[0-9]{1,2})",
    ));
    let named = anywhere.captures_iter(text).filter_map(|found| stroke(found.extract::<1>().1[0]));
    // Brackets hold the letters that may be left out, or a range.
    let commands = pattern!(r"(?m)(?:^|[\s`'‘]):(?:\[\w+\])?([a-z]+)(?:\[([a-z]+)\])?").captures_iter(text);
    let commands = commands.map(|found| format!(":{}{}", &found[1], found.get(2).map_or("", |rest| rest.as_str())));
    text.lines().flat_map(listed).chain(named).chain(commands).filter(|keys| !keys.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_in_the_usual_notations() {
        let notations: [(&str, &[&str]); 9] = [
            ("  e  ^E  CR  *  Forward one line", &["e", "\x05", "\r", "*"]),
            ("gg or Home - go to the top", &["gg", "\x1b[1~"]),
            ("   Ctrl-x Ctrl-s   save", &["\x18\x13"]),
            ("| `<C-w>h` | left pane |", &["\x17h"]),
            ("  ESC-n, M-U\tagain", &["\x1bn", "\x1bU"]),
            ("F1Help  F10Quit", &["\x1bOP", "\x1b[21~"]),
            (":[range]d[elete] removes, and so does :rm.", &[":delete", ":rm"]),
            ("it is no table of keys", &[]),
            ("  -a  all", &[]),
        ];
        for (text, wanted) in notations {
            let found = documented_keys(text);
            assert!(wanted.iter().all(|keys| found.iter().any(|own| own == keys)), "{text}: {found:?}");
            assert_eq!(found.is_empty(), wanted.is_empty(), "{text}: {found:?}");
        }
    }

    #[test]
    fn a_sequence_is_sent_key_by_key() {
        let names = Vec::from_iter(strokes("g\x18\x1bn\x1b[6~\x1bOP").map(|stroke| key_name(stroke.as_bytes())));
        assert_eq!(names, ["g", "Ctrl-X", "Alt-n", "PageDown", "F1"]);
    }
}
