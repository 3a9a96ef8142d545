//! The three styles in which a diff is written.

use std::ops::Range;

use bstr::ByteSlice;
use model::edits;
use model::text::pattern;
use similar::{DiffOp, DiffTag};

const CONTEXT_LINES: usize = 3;

/// Counted from 1. An empty range names the line before it.
fn span(lines: &Range<usize>) -> String {
    if lines.len() > 1 { format!("{},{}", lines.start + 1, lines.end) } else { lines.end.to_string() }
}

fn marked(mark: &str, text: &str, lines: Range<usize>) -> String {
    text.lines().take(lines.end).skip(lines.start).map(|line| format!("{mark} {line}\n")).collect()
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn changes(old: &str, new: &str) -> Vec<DiffOp> {
    edits(&lines(old), &lines(new), None)
}

/// The hunks, each with so many lines of context.
pub fn unified(old: &str, new: &str, context: usize) -> String {
    let (mut text, before, after) = (String::new(), lines(old), lines(new));
    for hunk in similar::group_diff_ops(changes(old, new), context) {
        let sides =
            [DiffOp::old_range, DiffOp::new_range].map(|side| side(&hunk[0]).start..side(&hunk[hunk.len() - 1]).end);
        let [from, to] = sides.map(|lines| match lines.len() {
            1 => lines.end.to_string(),
            count => format!("{},{count}", lines.start + count.min(1)),
        });
        text += &format!("@@ -{from} +{to} @@\n");
        for line in hunk.iter().flat_map(|change| change.iter_changes(&before, &after)) {
            let remark = if line.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            text += &format!("{}{}{remark}", line.tag(), line.value());
        }
    }
    text
}

pub fn context(path: &str, old: &str, new: &str) -> String {
    let mut text = format!("*** {path}\n--- {path}\n");
    for hunk in similar::group_diff_ops(changes(old, new), CONTEXT_LINES) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let (mut before, mut after) = (String::new(), String::new());
        for change in &hunk {
            let mark = match change.tag() {
                DiffTag::Equal => " ",
                DiffTag::Delete => "-",
                DiffTag::Insert => "+",
                DiffTag::Replace => "!",
            };
            before += &marked(mark, old, change.old_range());
            after += &marked(mark, new, change.new_range());
        }
        let [from, to] = [first.old_range().start..last.old_range().end, first.new_range().start..last.new_range().end];
        text += &format!("***************\n*** {} ****\n{before}--- {} ----\n{after}", span(&from), span(&to));
    }
    text
}

/// The style has no header, so the file is named as version control systems do it.
pub fn normal(path: &str, old: &str, new: &str) -> String {
    let mut text = format!("Index: {path}\n");
    for change in changes(old, new) {
        let (command, joint) = match change.tag() {
            DiffTag::Equal => continue,
            DiffTag::Delete => ('d', ""),
            DiffTag::Insert => ('a', ""),
            DiffTag::Replace => ('c', "---\n"),
        };
        let (from, to) = (change.old_range(), change.new_range());
        text += &format!("{}{command}{}\n", span(&from), span(&to));
        text += &[marked("<", old, from), marked(">", new, to)].join(joint);
    }
    text
}

/// What a diff of this file in an older style shows of its old version, as unified hunks.
pub fn old_side(data: &[u8], path: &str) -> Option<Vec<u8>> {
    let mut lines = data.to_str().ok()?.lines();
    lines.next().filter(|first| [format!("*** {path}"), format!("Index: {path}")].iter().any(|head| head == first))?;
    let (mut hunks, mut is_old) = (String::new(), false);
    for line in lines {
        if let Some(range) = pattern!(r"^(?:\*\*\* )?(\d+)[\d,]*( \*\*\*\*$|[acd]\d)").captures(line) {
            hunks += &format!("@@ -{}{}\n", &range[1], if range[2].starts_with('a') { ",0" } else { "" });
            is_old = true;
        } else if let Some(("-" | "!" | "<", text)) = line.split_once(' ').filter(|_| is_old) {
            hunks += &format!("-{text}\n");
        } else if let Some(text) = line.strip_prefix("  ").filter(|_| is_old) {
            hunks += &format!(" {text}\n");
        } else {
            is_old = false;
        }
    }
    Some(hunks.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_styles_show_the_old_lines() {
        let (old, new) = ("a\nb\nc\n", "a\nx\nc\nd\n");
        assert_eq!(normal("f", old, new), "Index: f\n2c2\n< b\n---\n> x\n3a4\n> d\n");
        let expected = "*** f\n--- f\n***************\n*** 1,3 ****\n  a\n! b\n  c\n--- 1,4 ----\n  a\n! x\n  c\n+ d\n";
        assert_eq!(context("f", old, new), expected);
        assert_eq!(old_side(expected.as_bytes(), "f").unwrap(), b"@@ -1\n a\n-b\n c\n");
        assert_eq!(old_side(normal("f", old, new).as_bytes(), "f").unwrap(), b"@@ -2\n-b\n@@ -3,0\n");
        assert_eq!(old_side(expected.as_bytes(), "g"), None);
    }
}
