//! Gives text the edges that rebuilds get wrong.

use bstr::ByteSlice;
use fastrand::Rng;

use super::{Context, Grammar};

const EDGES: u8 = 20;
pub const BUFFER_SIZES: [usize; 9] = [16, 64, 256, 512, 1024, 4096, 8192, 32768, 65536];

/// Adds one edge.
pub fn roughen(data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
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
    match rng.u8(..EDGES) {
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
