//! Masks who recorded a suite, and where. Reruns cannot find it, and another user will replay it.

use std::sync::LazyLock;

use nix::unistd::{getegid, geteuid, gethostname};
use regex::bytes::Regex;

use crate::model::Span;
use crate::model::words::Echoes;

/// Small numbers, such as root's, are too common to stand for anyone.
static NAMES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let numbers = [geteuid().as_raw(), getegid().as_raw()].into_iter().filter(|id| *id > 1000).map(|id| id.to_string());
    let names = [
        name_in("/etc/passwd", geteuid().as_raw()),
        name_in("/etc/group", getegid().as_raw()),
        gethostname().ok().and_then(|name| name.into_string().ok()).filter(|name| name != "localhost"),
    ];
    let names: Vec<String> = names.into_iter().flatten().chain(numbers).filter(|name| name.len() > 2).collect();
    let choices = names.iter().map(|name| regex::escape(name)).collect::<Vec<_>>().join("|");
    Regex::new(&format!(r"(?-u:\b)({choices})(?-u:\b) *")).ok().filter(|_| !names.is_empty())
});

/// With the padding after each name, less the space that parts it from the next column.
pub fn spans(text: &[u8], echoes: &Echoes) -> Vec<Span> {
    let found = NAMES.iter().flat_map(|names| names.captures_iter(text)).filter(|found| !echoes.contains(&found[1]));
    let span = |whole: regex::bytes::Match| Span {
        start: whole.start(),
        end: whole.end() - usize::from(whole.as_bytes().ends_with(b" ") && text.get(whole.end()) != Some(&b']')),
        multiline: false,
    };
    found.filter_map(|found| found.get(0)).map(span).collect()
}

/// libc's own lookup loads shared libraries, which a static build cannot rely on.
fn name_in(table: &str, id: u32) -> Option<String> {
    let table = std::fs::read_to_string(table).ok()?;
    let row = table.lines().find(|row| row.split(':').nth(2) == Some(&id.to_string()))?;
    row.split(':').next().map(str::to_owned)
}
