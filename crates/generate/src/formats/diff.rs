//! Diffs in the unified, context and normal styles, and the files that they apply to.

use bstr::ByteSlice;
use fastrand::Rng;
use model::FileEntry;

use super::{Format, SPECIAL, diff_styles};
use crate::table::pick;
use crate::{Grammar, one_in};

pub struct Diff;

impl Format for Diff {
    fn name(&self) -> &'static str {
        "diff"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".diff", ".patch"]
    }

    fn prior(&self) -> f64 {
        SPECIAL
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"(?:unified|context|git) diffs?|diff (?:files?|listings?)|diffs|patch ?files?|patches|hunks?")
    }

    /// An option with the word mostly asks for one as output.
    fn is_named_by(&self, _word: &str) -> bool {
        false
    }

    fn make(&self, _: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let (first, is_git) = (rng.usize(..PATHS.len()), rng.bool());
        if one_in(OLDER_STYLE_ONE_IN, rng) {
            let (old, new) = versions(rng);
            return if one_in(3, rng) { diff_styles::normal } else { diff_styles::context }(PATHS[first], &old, &new)
                .into();
        }
        let paths = PATHS.iter().cycle().skip(first).take(if one_in(4, rng) { 2 } else { 1 });
        paths.map(|path| of_file(path, is_git, rng)).collect::<String>().into()
    }

    /// The old files, as the hunks show them or a little different.
    fn companions(&self, data: &[u8], rng: &mut Rng) -> Vec<FileEntry> {
        let fit = FITS[rng.usize(..FITS.len())];
        let file = |path: &&str| {
            if let Some(hunks) = diff_styles::old_side(data, path) {
                return Some(FileEntry::file(*path, old_file(&Vec::from_iter(hunks.lines_with_terminator()), fit)));
            }
            let names = |line: &&[u8]| line.starts_with(b"--- ") && line.contains_str(path);
            let lines = data.lines_with_terminator().skip_while(|line| !names(line)).skip(2);
            let hunks: Vec<_> =
                lines.take_while(|line| !line.starts_with(b"--- ") && !line.starts_with(b"diff ")).collect();
            (!hunks.is_empty()).then(|| FileEntry::file(*path, old_file(&hunks, fit)))
        };
        PATHS.iter().filter_map(file).collect()
    }
}

/// None is a part of another.
const PATHS: [&str; 3] = ["notes.txt", "main.c", "list"];
const LINES: [&str; 10] =
    ["apple", "pear", "", "int main(void) {", "\treturn 0;", "}", "fig  plum", "  kiwi ", "é", "- x"];
const MAX_LINES: usize = 24;
const OLDER_STYLE_ONE_IN: u32 = 5;
/// One that is repeated is likelier.
const FITS: [Fit; 9] = [
    Fit::Exact,
    Fit::Exact,
    Fit::Exact,
    Fit::Offset,
    Fit::Fuzzy,
    Fit::Respaced,
    Fit::Repeated,
    Fit::Applied,
    Fit::Conflicting,
];

/// How a file differs from the one that a diff was made from.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Exact,
    Offset,
    /// The first line of each hunk's context is another.
    Fuzzy,
    Respaced,
    /// Each hunk fits in two places.
    Repeated,
    Applied,
    /// The lines that the diff removes are others.
    Conflicting,
}

/// A text before and after a few edits.
fn versions(rng: &mut Rng) -> (String, String) {
    let (is_numbered, count) = (rng.bool(), rng.usize(1..=MAX_LINES));
    // Among lines that are mostly alike, a hunk fits in several places.
    let lines = &LINES[rng.usize(..3)..][..rng.usize(1..LINES.len() - 1)];
    let line = |number| if is_numbered { format!("line {number}\n") } else { format!("{}\n", pick(lines, rng)) };
    let old: Vec<String> = (1..=count).map(line).collect();
    let mut new = old.clone();
    for edit in 0..rng.usize(1..=3) {
        let at = rng.usize(..=new.len());
        let (removed, added) = if edit == 0 { (rng.usize(..2), 1) } else { (rng.usize(..3), rng.usize(..3)) };
        new.splice(at..new.len().min(at + removed), (0..added).map(|_| format!("{} new\n", pick(&LINES, rng))));
    }
    (old.concat(), new.concat())
}

fn of_file(path: &str, is_git: bool, rng: &mut Rng) -> String {
    let (mut old, mut new) = versions(rng);
    let (before, after) = if is_git || one_in(3, rng) { ("a/", "b/") } else { ("", "") };
    let (mut from, mut to, mut mode) = (format!("{before}{path}"), format!("{after}{path}"), "");
    let mut head =
        if is_git { format!("diff --git {from} {to}\n") } else { pick(&["", "", "A note.\n\n"], rng).into() };
    match rng.u8(..11) {
        0 => (old, from, mode) = (String::new(), "/dev/null".into(), "new file mode 100644\n"),
        1 => (new, to, mode) = (String::new(), "/dev/null".into(), "deleted file mode 100644\n"),
        2 => mode = "old mode 100644\nnew mode 100755\n",
        3 => _ = old.pop(),
        4 => _ = new.pop(),
        5 => _ = (old.pop(), new.pop()),
        _ => {}
    }
    if old == new {
        new += "last\n";
    }
    if is_git {
        head += &format!("{mode}index 1a2b3c4..5d6e7f8\n");
    } else if rng.bool() {
        from += "\t2021-03-04 05:06:07.000000000 +0000";
        to += "\t2021-03-05 05:06:07.000000000 +0000";
    }
    let context = [3, 3, 3, 2, 1, 0][rng.usize(..6)];
    format!("{head}--- {from}\n+++ {to}\n{}", diff_styles::unified(&old, &new, context))
}

fn old_file(hunks: &[&[u8]], fit: Fit) -> Vec<u8> {
    let kept = if fit == Fit::Applied { b'+' } else { b'-' };
    let mut lines: Vec<Vec<u8>> = Vec::new();
    for (at, line) in hunks.iter().enumerate() {
        let earlier = at.checked_sub(1).map(|at| hunks[at][0]);
        match line.split_first() {
            Some((b'@', _)) => {
                let range = line.fields().find_map(|field| field.strip_prefix(&[kept])).unwrap_or_default();
                let start = range.split_str(",").next().and_then(|start| start.to_str().ok()?.parse::<usize>().ok());
                // An empty range names the line before it.
                let above = start.unwrap_or(0).saturating_sub(usize::from(!range.ends_with(b",0"))).min(2 * MAX_LINES);
                lines.extend((lines.len()..above).map(|number| format!("other {number}\n").into()));
            }
            Some((b' ', _)) if fit == Fit::Fuzzy && earlier == Some(b'@') => lines.push("changed\n".into()),
            Some((b'-', _)) if fit == Fit::Conflicting => lines.push("changed\n".into()),
            Some((b'\\', _)) if earlier == Some(b' ') || earlier == Some(kept) => _ = lines.last_mut().map(Vec::pop),
            Some((mark, text)) if [b' ', kept].contains(mark) => lines.push(text.to_vec()),
            _ => {}
        }
    }
    let text = lines.concat();
    match fit {
        Fit::Offset => [b"one more\nand another\n", &text[..]].concat(),
        Fit::Respaced => text.replace(" ", "\t "),
        Fit::Repeated => [b"one more\n", &text[..], &text].concat(),
        _ => text,
    }
}
