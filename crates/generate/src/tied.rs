//! The rules that draw on the case. Where it has nothing to offer, corpora/ has a fallback.

use bstr::ByteSlice;
use fastrand::Rng;
use model::Bytes;
use model::words::{is_word, tokens};

/// Values are tied to the start of the data, which a shrunk case keeps.
const TIED_BYTES: usize = 400;

/// What a value may be tied to.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The input of the case.
    pub data: &'a [u8],
    /// Names and ids that earlier steps used or printed.
    pub seen: &'a [Bytes],
}

pub fn rule(name: &str, context: Context, rng: &mut Rng) -> Option<Vec<u8>> {
    let data = &context.data[..context.data.len().min(TIED_BYTES)];
    let near = |number: usize, rng: &mut Rng| Some((number + rng.usize(..3)).saturating_sub(1).to_string().into());
    let pieces: Vec<&[u8]> = match name {
        "data-word" => tokens(data).filter(|token| is_word(token)).collect(),
        "data-letter" => {
            data.char_indices().map(|(start, end, _)| &data[start..end]).filter(|letter| is_word(letter)).collect()
        }
        "data-delimiter" => data.chunks(1).filter(|byte| b" \t,;:|=/\n".contains(&byte[0])).collect(),
        "data-line" => data.lines().collect(),
        "data-first-line" => data.lines().take(1).collect(),
        "data-last-line" => {
            context.data.lines().next_back().into_iter().filter(|line| line.len() < TIED_BYTES).collect()
        }
        "data-key" => {
            let before_colon = data.split_str(":").filter_map(|part| tokens(part.strip_suffix(b"\"")?).last());
            let keys: Vec<_> = before_colon.filter(|token| is_word(token)).collect();
            let header = tokens(data.lines().next()?).filter(|token| token[0].is_ascii_alphabetic());
            if keys.is_empty() { header.collect() } else { keys }
        }
        "data-length" => return near(rng.choice(data.lines().chain([data]).collect::<Vec<_>>())?.len(), rng),
        "data-line-count" => return near(data.lines().count(), rng),
        "data-hex" => return Some(format!("{:02x}", rng.choice(data)?).into()),
        "data-decimal" => return Some(format!("{:03}", rng.choice(data)?).into()),
        "data-octal" => return Some(format!("{:03o}", rng.choice(data)?).into()),
        "seen" => context.seen.iter().map(|word| word.as_slice()).collect(),
        _ => return None,
    };
    rng.choice(pieces).map(<[u8]>::to_vec)
}
