//! Makes a few records into many that are partly alike, since ties and near matches are where programs go wrong.

use bstr::ByteSlice;
use fastrand::Rng;
use model::words::{is_word, tokens};

use super::one_in;

const RECORDS: std::ops::Range<usize> = 4..30;
const MAX_BYTES: usize = 4000;

/// A word that is nearly the same.
fn near(word: &[u8], rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..8) {
        0 => word.to_ascii_uppercase(),
        1 => word.repeat(2),
        2 => [word, b"1"].concat(),
        3 => [b"b", word].concat(),
        4 => [b" ", word].concat(),
        5 => [word, b" ", word].concat(),
        6 => word[..word.len().div_ceil(2)].to_vec(),
        _ => word.to_vec(),
    }
}

/// Adds records in the shape of those that are there. `wanted` are words that some of them should hold.
pub fn enrich(data: &[u8], wanted: &[&[u8]], rng: &mut Rng) -> Vec<u8> {
    let mut records: Vec<Vec<Vec<u8>>> = data.lines().map(|line| tokens(line).map(<[u8]>::to_vec).collect()).collect();
    let mut size = data.len();
    for _ in 0..rng.usize(RECORDS) {
        let Some(at) = rng.choice(0..records.len()).filter(|_| size < MAX_BYTES) else { break };
        let mut record = records[at].clone();
        let is_copy = one_in(8, rng);
        for (position, word) in record.iter_mut().enumerate().filter(|(_, token)| is_word(token) && !is_copy) {
            let above = rng.choice(&records).and_then(|other| other.get(position)).filter(|token| is_word(token));
            match (rng.u8(..8), rng.choice(wanted), above) {
                (0, ..) => *word = near(word, rng),
                (1, Some(wanted), _) => *word = near(wanted, rng),
                (2, Some(wanted), _) => *word = wanted.to_vec(),
                (3..=5, _, Some(above)) => word.clone_from(above),
                _ => {}
            }
        }
        size += record.iter().map(Vec::len).sum::<usize>() + 1;
        // The first may be a header.
        records.insert(if rng.bool() { at + 1 } else { rng.usize(1..=records.len()) }, record);
    }
    records.iter().flat_map(|record| [record.concat(), b"\n".to_vec()]).flatten().collect()
}

/// Splits a text before each line that is not indented and lies outside all brackets. They add up to `text`.
pub fn statements(text: &[u8]) -> Vec<&[u8]> {
    let (mut starts, mut offset, mut depth, mut goes_on) = (vec![0], 0, 0usize, true);
    for line in text.lines_with_terminator() {
        let is_inner = line[0].is_ascii_whitespace() || b"{)]}".contains(&line[0]);
        starts.extend((depth == 0 && !is_inner && !goes_on).then_some(offset));
        let count = |marks: &[u8]| line.iter().filter(|byte| marks.contains(byte)).count();
        depth = (depth + count(b"([{")).saturating_sub(count(b")]}"));
        (offset, goes_on) = (offset + line.len(), line.trim_end().ends_with(b"\\"));
    }
    starts.push(text.len());
    starts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_has_its_indented_lines_and_what_its_brackets_hold() {
        let all = ["rule a\n  b = 1\n\n", "f()\n{\nx;\n}\n", "a = \\\nb\n", "end"];
        assert_eq!(statements(all.concat().as_bytes()), all.map(str::as_bytes));
    }

    #[test]
    fn records_keep_their_shape_and_gain_ties_and_the_wanted_words() {
        let rich =
            Vec::from_iter((0..50).map(|seed| enrich(b"a,1\nc,2\ne,3\n", &[b"pear"], &mut Rng::with_seed(seed))));
        assert!(rich.iter().all(|data| data.starts_with(b"a,1\n") && data.lines().count() >= 7));
        assert!(rich.iter().flat_map(|data| data.lines()).all(|line| line.split_str(",").count() == 2));
        let share = |is_so: &dyn Fn(&[u8]) -> bool| rich.iter().filter(|data| data.lines().any(is_so)).count();
        assert!(share(&|line| line.contains_str("pear")) > 40 && share(&|line| line == b"c,1" || line == b"a,2") > 15);
    }
}
