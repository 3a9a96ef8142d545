//! Makes input of many shapes, and gives it the edges that rebuilds get wrong.

use bstr::ByteSlice;
use fastrand::Rng;

use super::{Context, Grammar};
use crate::model::Vocabulary;

/// Each shape, with how likely it is to suit a program of which nothing is known.
const DATA_KINDS: [(&str, f64); 21] = [
    ("lines", 3.0),
    ("columns", 3.0),
    ("numbers", 2.0),
    ("prose", 2.0),
    ("binary", 1.5),
    ("bulk", 0.3),
    ("csv", 1.0),
    ("json", 0.8),
    ("records", 0.3),
    ("yaml", 0.3),
    ("toml", 0.3),
    ("xml", 0.3),
    ("markdown", 0.3),
    ("source", 0.3),
    ("shell", 0.1),
    ("encoded", 0.3),
    ("paths", 0.2),
    ("sql", 0.1),
    ("script", 0.1),
    ("calculation", 0.1),
    ("fragment", 0.1),
];

/// Data that is itself a program.
const CODE_KINDS: [&str; 4] = ["sql", "script", "calculation", "fragment"];
pub const EDGES: u8 = 20;
const BUFFER_SIZES: [usize; 9] = [16, 64, 256, 512, 1024, 4096, 8192, 32768, 65536];

/// Each shape with its prior. Most programs accept any text, so acceptance cannot tell which shape
/// they are made for; the docs can.
pub fn data_kinds(vocabulary: &Vocabulary, grammar: &Grammar) -> Vec<(&'static str, f64)> {
    let has_language = grammar.has_learned("documented-call") || grammar.has_learned("bnf.statement");
    let mentions: f64 = vocabulary.formats.values().copied().map(f64::from).sum();
    let prior = |(kind, usual): (&'static str, f64)| {
        let named = f64::from(vocabulary.formats.get(kind).copied().unwrap_or(0)) / (mentions + 3.0);
        (kind, if has_language && CODE_KINDS.contains(&kind) { 1.0 } else { usual } + 25.0 * named)
    };
    DATA_KINDS.map(prior).into()
}

pub fn make_data(kind: &str, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
    let cells = |rules: &[&'static str], rng: &mut Rng| rules[rng.usize(..rules.len())];
    const MIXED: [&str; 8] = ["word", "word", "small", "cell", "any-number", "odd-text", "sortable", "phrase"];
    match kind {
        "lines" => table(&[cells(&MIXED, rng)], "", grammar, rng),
        "numbers" => {
            table(&[cells(&["any-number", "any-number", "small", "integer", "sortable"], rng)], "", grammar, rng)
        }
        "columns" => {
            let columns: Vec<_> = (0..rng.usize(2..=4)).map(|_| cells(&MIXED[..7], rng)).collect();
            table(&columns, cells(&[" ", " ", "\t", "\t", ",", ":", "  ", ";", "|"], rng), grammar, rng)
        }
        "csv" => {
            let count = rng.usize(2..=4);
            let separator = cells(&[",", ",", ",", ",", "\t", ";"], rng);
            let rows = table(&["csv-cell", "small", "any-number", "word"][..count], separator, grammar, rng);
            [["a", "b", "x", "name"][..count].join(separator).as_bytes(), b"\n", &rows].concat()
        }
        "prose" => table(&["sentence"], "", grammar, rng),
        "records" => table(&[cells(&["key-values", "json-record", "log-line"], rng)], "", grammar, rng),
        "paths" => table(&["path"], "", grammar, rng),
        "binary" => binary(rng),
        "bulk" => bulk(grammar, rng),
        rule => [grammar.expand(rule, Context::default(), rng), b"\n".to_vec()].concat(),
    }
}

/// Cells often repeat, since ties are where orders and counts go wrong.
fn table(columns: &[&str], separator: &str, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
    let count = if rng.u8(..8) == 0 { rng.usize(8..30) } else { rng.usize(1..=6) };
    let mut rows: Vec<Vec<Vec<u8>>> = Vec::new();
    for _ in 0..count {
        let cell = |(at, rule): (usize, &&str)| match rng.choice(&rows).filter(|_| rng.u8(..4) == 0) {
            Some(earlier) => earlier[at].clone(),
            None => grammar.expand(rule, Context::default(), rng),
        };
        let row = columns.iter().enumerate().map(cell).collect();
        rows.push(row);
    }
    if rng.u8(..5) == 0 {
        rows.sort();
    }
    rows.iter().flat_map(|row| [bstr::join(separator, row), b"\n".to_vec()]).flatten().collect()
}

fn binary(rng: &mut Rng) -> Vec<u8> {
    let mut data = Vec::new();
    for _ in 0..rng.usize(1..=3) {
        let length = if rng.bool() { rng.usize(1..20) } else { (8 << rng.usize(..4)) + rng.usize(..3) - 1 };
        let start = rng.u8(..);
        match rng.u8(..5) {
            0 => data.extend(std::iter::repeat_n(0, length * 2)),
            1 => data.extend(std::iter::repeat_n(start, length * 2)),
            2 => data.extend((0..length).map(|at| start.wrapping_add(at as u8))),
            3 => {
                data.extend((0..length).map(|_| [0, 9, 10, 12, 13, 31, 32, 126, 127, 128, 255, b'a'][rng.usize(..12)]))
            }
            _ => data.extend((0..length).map(|_| rng.u8(..))),
        }
    }
    data
}

/// Around the size of a buffer, partly repetitive and partly not.
fn bulk(grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
    let blocks = if rng.u8(..10) == 0 { rng.usize(2..=5) } else { 1 };
    let size = BUFFER_SIZES[rng.usize(3..BUFFER_SIZES.len())] * blocks + rng.usize(..3) - 1;
    let is_text = rng.bool();
    let mut data: Vec<u8> = Vec::new();
    while data.len() < size {
        match rng.u8(..4) {
            0 if !is_text => data.extend((0..rng.usize(..size / 4)).map(|_| rng.u8(..))),
            1 if !is_text => data.extend(binary(rng).repeat(rng.usize(1..40))),
            _ if data.len() > 300 && rng.u8(..8) > 0 => {
                let start = rng.usize(..data.len());
                data.extend_from_within(start..data.len().min(start + rng.usize(4..size / 8 + 8)));
            }
            _ => data.extend(make_data("prose", grammar, rng)),
        }
    }
    data.truncate(size);
    data
}

/// Adds one edge.
pub fn roughen(data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
    give_edge(rng.u8(..EDGES), data, grammar, rng);
}

pub fn give_edge(edge: u8, data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
    let mut lines: Vec<Vec<u8>> = data.lines_with_terminator().map(<[u8]>::to_vec).collect();
    if lines.is_empty() {
        return data.push(b'\n');
    }
    let line = rng.usize(..lines.len());
    let places: Vec<usize> = lines[line].char_indices().take(500).map(|(start, ..)| start).collect();
    let place = places[rng.usize(..places.len())];
    let end = lines[line].trim_end_with(|letter| letter == '\n').len();
    let mut piece = |rule: &str| grammar.expand(rule, Context::default(), &mut rng.fork());
    let (oddity, blank, number) = (piece("oddity"), piece("blank"), piece("any-number"));
    match edge {
        0..=2 => lines.last_mut().into_iter().for_each(|last| _ = last.pop_if(|byte| *byte == b'\n')),
        3 => lines = vec![data.replace("\n", "\r\n")],
        4 => lines.insert(0, "\u{feff}".into()),
        5 => lines = vec![data.replace("\n", "\0")],
        6 | 7 => lines.insert(rng.usize(..=lines.len()), b"\n".repeat(rng.usize(1..=3))),
        8 => lines.insert(line, lines[line].clone()),
        9 => lines.insert(line, lines[line].to_ascii_uppercase()),
        10 => drop(lines[line].splice(0..0, blank)),
        11 => drop(lines[line].splice(end..end, blank)),
        12 => {
            let sizes = if rng.u8(..6) == 0 { BUFFER_SIZES.len() } else { 3 };
            let length = BUFFER_SIZES[rng.usize(..sizes)] + rng.usize(..20);
            let filler = lines[line][..end].iter().copied().chain(*b"x").cycle().take(length).collect::<Vec<_>>();
            drop(lines[line].splice(end..end, filler));
        }
        13 => lines.clear(),
        14 => lines = vec![data[..rng.usize(..data.len())].to_vec()],
        15 | 16 => {
            let digits = lines[line].iter().position(u8::is_ascii_digit).unwrap_or(0);
            let length = lines[line][digits..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            drop(lines[line].splice(digits..digits + length, number));
        }
        _ => drop(lines[line].splice(place..place, oddity)),
    }
    *data = lines.concat();
}
