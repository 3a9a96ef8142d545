//! Gives the input each trait, as a whole and field by field, with its shape kept.

use std::ops::Range;

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Draft, Grammar, formats, paths};
use model::text::pattern;
use model::{Bytes, Case, FileEntry};

use super::values::Classes;
use super::walks::interleave;
use crate::kinds::command::moves::{Division, Move, input, input_mut, move_to_files};

/// The fields of a record that are swept.
const MAX_FIELDS: usize = 4;
/// Changes to data that is not text, which its format makes.
const BINARY_CHANGES: usize = 12;

struct Field {
    range: Range<usize>,
    kind: &'static str,
}

/// The values on the last line that has any. A header and keys stay, since they are the shape.
fn fields(text: &str) -> Vec<Field> {
    let value =
        pattern!(r#""((?:[^"\\\n]|\\.)*)"( *:)?|(-?[0-9]+(?:\.[0-9]+)?)(?-u:\b)|([A-Za-z][A-Za-z0-9]*)(=|: )?"#);
    let mut end = text.len();
    for line in text.split_inclusive('\n').rev() {
        let start = end - line.len();
        let values = value.captures_iter(line).filter(|found| found.get(2).or(found.get(5)).is_none());
        let field = |found: regex::Captures| {
            let own = found.get(1).or(found.get(3)).or(found.get(4))?;
            let kind = if found.get(3).is_some() { "number-field" } else { "word-field" };
            Some(Field { range: start + own.start()..start + own.end(), kind })
        };
        let fields: Vec<Field> = values.filter_map(field).take(MAX_FIELDS).collect();
        if !fields.is_empty() {
            return fields;
        }
        end = start;
    }
    Vec::new()
}

fn whole(data: &[u8]) -> Vec<Vec<u8>> {
    let lines: Vec<&[u8]> = data.lines_with_terminator().collect();
    let (first, last) = (lines.first().copied().unwrap_or_default(), lines.last().copied().unwrap_or_default());
    vec![
        Vec::new(),
        data.trim_end_with(|letter| letter == '\n').to_vec(),
        [data, first, last, &last.to_ascii_uppercase()].concat(),
        data.replace("\n", "\r\n"),
        [first, b"\n", &data[first.len()..], b"\n"].concat(),
        first.to_vec(),
        lines.iter().rev().copied().collect::<Vec<_>>().concat(),
        [b" ", first.trim_end(), b" \n", &data[first.len()..]].concat(),
        ["\u{feff}".as_bytes(), data].concat(),
        data.repeat(12),
    ]
}

/// `written` are the files that the case makes or changes.
pub fn moves(Draft { case, .. }: &Draft, written: &[Bytes], grammar: &Grammar, rng: &mut Rng) -> Vec<Move> {
    let data = input(case);
    let with_input = |case: &Case, data: Vec<u8>| {
        let mut case = case.clone();
        input_mut(&mut case).0 = data;
        Move::Become(Box::new(case))
    };
    let mut lists = Vec::new();
    // What it writes is there already, and is longer. With no input there may be nothing to write over it.
    if !written.is_empty() {
        let mut again = case.clone();
        let old = |path: &Bytes| FileEntry::file(path.clone(), "older and longer\ncontent\n".repeat(3));
        written.iter().for_each(|path| _ = paths::put(&mut again, old(path)));
        let mut emptied = case.clone();
        input_mut(&mut emptied).clear();
        written.iter().for_each(|path| _ = paths::put(&mut emptied, old(path)));
        lists.push([again, emptied].map(Box::new).map(Move::Become).into());
    }
    if data.is_empty() {
        return interleave(lists);
    }
    let Some(text) = data.to_str().ok().filter(|text| !text.contains('\0')) else {
        let changed = (0..BINARY_CHANGES).map(|_| {
            let mut changed = data.to_vec();
            formats::of(data).mutate(&mut changed, grammar, rng);
            changed
        });
        let edges = [Vec::new(), data.repeat(2), data[..data.len() - 1].to_vec(), [data, &b"tail\n"[..]].concat()];
        lists.push(edges.into_iter().chain(changed).map(|data| with_input(case, data)).collect());
        return interleave(lists);
    };
    lists.push(whole(data).into_iter().map(|data| with_input(case, data)).collect());
    let mut classes = Classes { grammar, data, rng };
    for Field { range, kind } in fields(text) {
        lists.push(classes.of(kind).into_iter().map(|value| Move::Splice(range.clone(), value)).collect());
    }
    if case.files.is_empty() {
        let divided = Division::ALL.map(|division| {
            let mut case = case.clone();
            move_to_files(&mut case, division, classes.rng);
            Move::Become(Box::new(case))
        });
        lists.push(divided.into());
    }
    interleave(lists)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_fields_and_keys_are_not() {
        let found = |text: &'static str| {
            fields(text).into_iter().map(|field| (&text[field.range], field.kind)).collect::<Vec<_>>()
        };
        assert_eq!(found("{\"a\": \"fig\", \"b\":-1.5}\n"), [("fig", "word-field"), ("-1.5", "number-field")]);
        assert_eq!(found("name,n\na=x1,b=7\n\n"), [("x1", "word-field"), ("7", "number-field")]);
    }
}
