//! Rows of cells, of which most text formats are made.

use fastrand::Rng;

use super::{Context, Grammar, one_in};

/// Rules for the cells of a column. One that is repeated is likelier.
pub const CELLS: [&str; 10] =
    ["word", "word", "word", "small", "small", "cell", "any-number", "odd-text", "sortable", "month"];
/// Short tables are quick to shrink; one in eight is longer than the ten lines that many tools show.
const USUAL_ROWS: std::ops::Range<usize> = 1..7;
const MANY_ROWS: std::ops::Range<usize> = 8..30;
const MANY_ONE_IN: u32 = 8;
/// Cells often repeat, since ties are where orders and counts go wrong.
const TIE_ONE_IN: u32 = 4;
/// Some tools want their input in order.
const SORTED_ONE_IN: u32 = 5;

pub fn pick<'a>(choices: &[&'a str], rng: &mut Rng) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// `columns` has the rule for each column.
pub fn table(columns: &[&str], separator: &str, grammar: &Grammar, rng: &mut Rng) -> Vec<u8> {
    let count = if one_in(MANY_ONE_IN, rng) { MANY_ROWS } else { USUAL_ROWS };
    let mut rows: Vec<Vec<Vec<u8>>> = Vec::new();
    for _ in 0..rng.usize(count) {
        let cell = |(at, rule): (usize, &&str)| match rng.choice(&rows).filter(|_| one_in(TIE_ONE_IN, rng)) {
            Some(earlier) => earlier[at].clone(),
            None => grammar.expand(rule, Context::default(), rng),
        };
        let row = columns.iter().enumerate().map(cell).collect();
        rows.push(row);
    }
    if one_in(SORTED_ONE_IN, rng) {
        rows.sort();
    }
    bstr::concat(rows.iter().map(|row| [bstr::join(separator, row), b"\n".to_vec()].concat()))
}
