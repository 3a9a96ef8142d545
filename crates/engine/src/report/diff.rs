//! Lays out the difference of two byte strings so that every byte can be seen.

use std::time::Duration;

use bstr::ByteSlice;
use model::text::{clip, count, pattern, visible};
use model::{Bytes, Diff, Parting, Picture, edits};
use serde::Serialize;
use similar::DiffTag;

const CONTEXT: usize = 2;
const HEX_ROW: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub enum Row {
    Same { text: String },
    Changed { original: Option<String>, rebuilt: Option<String> },
    Gap,
}

fn is_binary(bytes: &[u8]) -> bool {
    let odd = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum::<usize>()
        + bytes.iter().filter(|byte| **byte < 8).count();
    odd > 3 && (odd * 5 > bytes.len() || (odd * 20 > bytes.len() && !bytes.is_utf8()))
}

/// Spaces at the end of a line show as `·`.
pub fn lines(bytes: &[u8], as_hex: bool) -> Vec<String> {
    if as_hex {
        let row = |(at, bytes): (usize, &[u8])| {
            format!(
                "{:06x}: {}",
                at * HEX_ROW,
                bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
            )
        };
        return bytes.chunks(HEX_ROW).enumerate().map(row).collect();
    }
    let line = |line: &[u8]| {
        let body = line.strip_suffix(b"\n");
        let shown = visible(body.unwrap_or(line));
        let bare = shown.trim_end_matches(' ');
        format!("{bare}{}{}", "·".repeat(shown.len() - bare.len()), if body.is_none() { " (no newline)" } else { "" })
    };
    bytes.lines_with_terminator().map(line).collect()
}

pub fn plain_lines(bytes: &[u8]) -> Vec<String> {
    lines(bytes, is_binary(bytes))
}

/// Where the text itself differs, colour codes would only bury it.
fn without_colours(diff: &Diff) -> Option<[Vec<u8>; 2]> {
    let texts = [&diff.original, &diff.rebuilt];
    let strip = |text: &&Bytes| {
        Some(pattern!(r"\x1b\[[0-9;]*m").replace_all(text.to_str().ok()?, "").into_owned().into_bytes())
    };
    let plain = [strip(&texts[0])?, strip(&texts[1])?];
    (plain[0] != plain[1] && plain[0].len() < texts[0].len() && plain[1].len() < texts[1].len()).then_some(plain)
}

pub fn label(diff: &Diff) -> String {
    visible(diff.label.as_bytes()) + if without_colours(diff).is_some() { " without its colours" } else { "" }
}

/// For an output that is binary or long: where it first differs, and how.
pub fn parting(diff: &Diff) -> Option<String> {
    Picture::split(&diff.original).is_none().then_some(())?;
    let Parting { same_start, same_end, line, sizes } = diff.parting?;
    let [wanted, got] = sizes.map(|size| size.saturating_sub(same_start.saturating_add(same_end)));
    let how = match (wanted, got) {
        (_, 0) if same_end == 0 => "the rebuild's ends there".to_owned(),
        (0, _) if same_end == 0 => "the rebuild's goes on".to_owned(),
        (_, 0) => format!("the rebuild's lacks {}", count(wanted, "byte")),
        (0, _) => format!("the rebuild's has {} more", count(got, "byte")),
        _ if same_end == 0 => "they differ from there on".to_owned(),
        _ => format!("the rebuild's has {} in place of {wanted}, and the rest agrees", count(got, "other byte")),
    };
    let line = if is_binary(&diff.original) { String::new() } else { format!(", in line {line}") };
    Some(format!("first difference at byte {same_start}{line}: {how}; sizes {} and {}", sizes[0], sizes[1]))
}

/// A screen or a page is shown whole; other output only around what differs.
pub fn rows(diff: &Diff, width: usize) -> Vec<Row> {
    let plain = without_colours(diff);
    let texts = plain.as_ref().map_or([&diff.original[..], &diff.rebuilt], |[original, rebuilt]| [original, rebuilt]);
    let mut sides = texts.map(|bytes| lines(bytes, texts.iter().any(|bytes| is_binary(bytes))));
    if sides[0] == sides[1] {
        // Such as a tab on one side and `\t` on the other.
        sides = texts.map(|bytes| lines(bytes, true));
    }
    let [old, new] = &sides;
    let steps = edits(old, new, Some(Duration::from_millis(200)));
    let mut rows = Vec::new();
    for group in
        similar::group_diff_ops(steps, if matches!(diff.label.as_str(), "screen" | "page") { 60 } else { CONTEXT })
    {
        if !rows.is_empty() || group.first().is_some_and(|step| step.old_range().start > 0) {
            rows.push(Row::Gap);
        }
        for step in group {
            let (before, after) = (&old[step.old_range()], &new[step.new_range()]);
            for at in 0..before.len().max(after.len()) {
                let (original, rebuilt) = (before.get(at), after.get(at));
                let common = original
                    .zip(rebuilt)
                    .map_or(0, |(a, b)| a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count());
                let cut = |line: &String| window(line, if step.tag() == DiffTag::Equal { 0 } else { common }, width);
                rows.push(match step.tag() {
                    DiffTag::Equal => Row::Same { text: cut(&before[at]) },
                    _ => Row::Changed { original: original.map(cut), rebuilt: rebuilt.map(cut) },
                });
            }
        }
    }
    rows
}

/// At most `width` characters of a line, among them the one at `focus`.
fn window(line: &str, focus: usize, width: usize) -> String {
    let start = if focus + 10 > width && line.chars().count() > width { focus - focus.min(width / 2) } else { 0 };
    let rest: String = line.chars().skip(start).collect();
    format!("{}{}", if start > 0 { "…" } else { "" }, clip(&rest, width))
}

/// Each line with its mark: `-` for the original, `+` for the rebuild. Past `most` lines it is cut.
pub fn unified(diff: &Diff, width: usize, most: usize) -> Vec<(char, String)> {
    let rows = rows(diff, width);
    let mut lines = Vec::new();
    let is_changed = |row: &Row| matches!(row, Row::Changed { .. });
    let lead = rows.iter().position(is_changed).unwrap_or(0).saturating_sub(most / 3);
    for run in rows[lead..].chunk_by(|a, b| is_changed(a) && is_changed(b)) {
        let side = |mark: char| {
            let texts = run.iter().filter_map(move |row| match row {
                Row::Changed { original, rebuilt } => if mark == '-' { original } else { rebuilt }.clone(),
                _ => None,
            });
            let mut texts: Vec<String> = texts.collect();
            // Both sides get their share of a short diff.
            if texts.len() > most / 2 + 1 {
                // A stack trace ends with what went wrong.
                let hidden = (most / 2).saturating_sub(1)..texts.len() - 1;
                let note = format!("… {} more lines", hidden.len());
                texts.splice(hidden, [note]);
            }
            texts.into_iter().map(move |text| (mark, text))
        };
        if lines.len() >= most {
            lines.push((' ', "…".to_owned()));
            break;
        }
        match &run[0] {
            Row::Same { text } => lines.push((' ', text.clone())),
            Row::Gap => lines.push((' ', "…".to_owned())),
            Row::Changed { .. } => lines.extend(side('-').chain(side('+'))),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use model::Channel;

    use super::*;

    fn shown(original: &[u8], rebuilt: &[u8]) -> Vec<String> {
        let diff = Diff {
            channel: Channel::Stdout,
            label: "stdout".into(),
            original: original.into(),
            rebuilt: rebuilt.into(),
            parting: None,
        };
        unified(&diff, 30, 10).into_iter().map(|(mark, text)| format!("{mark}{text}")).collect()
    }

    #[test]
    fn invisible_and_binary_differences_can_be_seen() {
        assert_eq!(shown(b"a \r\nb \n", b"a\nb"), ["-a \\r", "-b·", "+a", "+b (no newline)"]);
        assert_eq!(shown(b"\0\x01\x02\xff", b"\0\x01\x02\xfe"), ["-000000: 00 01 02 ff", "+000000: 00 01 02 fe"]);
        assert_eq!(shown(b"\t\n", b"\\t\n"), ["-000000: 09 0a", "+000000: 5c 74 0a"]);
    }

    #[test]
    fn a_long_line_is_cut_around_its_difference() {
        let line = |last: &str| format!("{}{last}\n", "x".repeat(500));
        assert_eq!(shown(line("A").as_bytes(), line("B").as_bytes()), ["-…xxxxxxxxxxxxxxxA", "+…xxxxxxxxxxxxxxxB"]);
    }
}
