//! Turns what the rebuild compared into cases that give the comparison its other answer.
//!
//! If `name == "x"` saw `fig`, and the case holds `fig`, then that case with `x` in its place is worth a try.

use std::ops::Range;

use bstr::ByteSlice;
use exec::{Compared, Relation};
use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use model::{Bytes, Case, quick_hash};

/// Each wanted value is tried this often at its place: for a number, at it and on either side.
const TRIES: usize = 3;
/// Where both operands come from the case, the wanted values have no end.
const WORD_TRIES_A_PLACE: usize = 150;
const NUMBER_TRIES_A_PLACE: usize = 9;
const MAX_WAITING: usize = 3000;
const MAX_PARENT_BYTES: usize = 16 << 10;
const MAX_MADE_BYTES: usize = 200 << 10;
const MAX_OCCURRENCES: usize = 50;
const SEPARATORS: [&str; 6] = ["\n", ",", "\t", " ", ":", ";"];

#[derive(Default)]
pub struct Hints {
    /// First tries come first, and words before numbers. Each has the key of what it is after.
    waiting: [Vec<(u64, Case)>; TRIES + 1],
    tries: HashMap<u64, usize>,
    tries_by_place: HashMap<u32, usize>,
    satisfied: HashSet<u64>,
}

impl Hints {
    /// Returns the wanted values that are new.
    pub fn learn(&mut self, case: &Case, mut log: Vec<Compared>, rng: &mut Rng) -> Vec<Bytes> {
        let key_of = |compared: &Compared| quick_hash((compared.place, &compared.wanted));
        self.satisfied.extend(log.iter().filter(|compared| is_satisfied(compared)).map(key_of));
        rng.shuffle(&mut log);
        let (mut values, mut served) = (Vec::new(), HashSet::default());
        for compared in log.iter().filter(|_| case.size() <= MAX_PARENT_BYTES) {
            let is_number = matches!(compared.relation, Relation::Number | Relation::Length | Relation::Count);
            let most = if is_number { NUMBER_TRIES_A_PLACE } else { WORD_TRIES_A_PLACE };
            let (key, spent) = (key_of(compared), self.tries_by_place.entry(compared.place).or_default());
            // A number is tried on all sides at once, since few cases may get this far.
            let first = self.tries.get(&key).copied().unwrap_or(0);
            for turn in first..if is_number { TRIES } else { TRIES.min(first + 1) } {
                let waiting = &mut self.waiting[turn + usize::from(is_number)];
                if *spent >= most || self.satisfied.contains(&key) || served.contains(&key) {
                    break;
                }
                let Some(made) = follow(case, compared, turn, rng).filter(|_| waiting.len() < MAX_WAITING) else {
                    continue;
                };
                waiting.push((key, made));
                *spent += 1;
                if self.tries.insert(key, turn + 1).is_none() {
                    values.push(compared.wanted.clone());
                }
                served.extend((!is_number).then_some(key));
            }
        }
        values
    }

    pub fn next(&mut self, rng: &mut Rng) -> Option<Case> {
        loop {
            let waiting = self.waiting.iter_mut().find(|waiting| !waiting.is_empty())?;
            let (key, case) = waiting.swap_remove(rng.usize(..waiting.len()));
            if !self.satisfied.contains(&key) {
                return Some(case);
            }
        }
    }
}

fn is_satisfied(Compared { relation, seen, wanted, .. }: &Compared) -> bool {
    match relation {
        Relation::Text => seen == wanted,
        Relation::Prefix => seen.starts_with(wanted),
        Relation::Suffix => seen.ends_with(wanted),
        Relation::Part => seen.contains_str(wanted),
        Relation::Number | Relation::Length | Relation::Count => false,
    }
}

/// Nothing if what was seen cannot be found in the case.
fn follow(case: &Case, compared: &Compared, turn: usize, rng: &mut Rng) -> Option<Case> {
    let (seen, wanted) = (compared.seen.as_slice(), compared.wanted.as_slice());
    let number = |text: &[u8]| text.to_str().ok()?.parse::<i128>().ok();
    let target = || number(wanted)?.checked_add([1, 0, -1][turn]);
    let size = || usize::try_from(target()?).ok().filter(|size| *size <= MAX_MADE_BYTES);
    let mut replaced = |old: &[u8], new: &[u8]| replace(case, old, new, rng);
    let made = match compared.relation {
        Relation::Text if turn > 0 && wanted.starts_with(b"-") => {
            insert_option(case, seen, wanted, turn == 1).or_else(|| replaced(seen, wanted))
        }
        Relation::Text => replaced(seen, wanted),
        Relation::Prefix => {
            replaced(seen, &[wanted, [seen.trim_start_with(|first| first == '-'), b"1", b""][turn]].concat())
        }
        Relation::Suffix => replaced(seen, &[[seen, b"1", b""][turn], wanted].concat()),
        Relation::Part => {
            replaced(seen, &[[seen, wanted, b"1"], [wanted, seen, b""], [seen, wanted, seen]][turn].concat())
        }
        Relation::Length => replaced(seen, &stretched(seen, size()?)),
        Relation::Count => resize(case, number(seen)?.try_into().ok()?, size()?, rng),
        Relation::Number => {
            let near = || Some(wanted.to_str().ok()?.parse::<f64>().ok()? + [0.0, 0.5, -0.5][turn]);
            let new = target().map(|target| target.to_string()).or_else(|| Some(near()?.to_string()))?;
            // It may also be the code of a letter, or a count of what has been read.
            let letter = |code: i128| Some(char::from_u32(code.try_into().ok()?)?.to_string());
            let letters = number(seen).filter(|code| *code >= 32).and_then(letter).zip(target().and_then(letter));
            replaced(seen.strip_suffix(b".0").unwrap_or(seen), new.as_bytes())
                .or_else(|| letters.and_then(|(old, new)| replaced(old.as_bytes(), new.as_bytes())))
                .or_else(|| resize(case, number(seen)?.try_into().ok()?, size()?, rng))
        }
    };
    made.filter(|made| made != case)
}

/// Arguments, variables, input and the contents of files.
fn texts(case: &mut Case) -> Vec<&mut Bytes> {
    let of_steps = case.steps.iter_mut().flat_map(|step| {
        step.args.iter_mut().chain(step.env.values_mut()).chain(Some(&mut step.stdin).filter(|input| !input.is_empty()))
    });
    of_steps.chain(case.files.iter_mut().map(|file| &mut file.content).filter(|content| !content.is_empty())).collect()
}

/// Changes one occurrence: a whole text if there is one, else a whole word, else any.
fn replace(case: &Case, old: &[u8], new: &[u8], rng: &mut Rng) -> Option<Case> {
    let mut made = case.clone();
    let mut texts = texts(&mut made);
    let needle = old.to_ascii_lowercase();
    let mut occurrences: Vec<(u8, usize, Range<usize>)> = Vec::new();
    for (at, text) in texts.iter().enumerate().filter(|(_, text)| text.is_empty() == old.is_empty()) {
        let is_word = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        // Programs often fold the case of a word before they compare it.
        for start in text.to_ascii_lowercase().find_iter(&needle).take(MAX_OCCURRENCES) {
            let range = start..start + old.len();
            let is_apart = !is_word(start.checked_sub(1)) && !is_word(Some(range.end));
            let fit = 2 * (u8::from(range.len() == text.len()) + u8::from(is_apart));
            occurrences.push((fit + u8::from(text[range.clone()] == *old), at, range));
        }
    }
    let best = occurrences.iter().map(|(fit, ..)| *fit).max()?;
    occurrences.retain(|(fit, ..)| *fit == best);
    let (_, at, range) = rng.choice(occurrences)?;
    let before = texts[at].clone();
    texts[at].splice(range, new.iter().copied());
    // An argument that named a file goes on naming it, unless it has become an option.
    let after = Some(texts[at].clone()).filter(|after| !after.starts_with(b"-"));
    let file = made.files.iter_mut().find(|file| file.path == before);
    file.zip(after).into_iter().for_each(|(file, after)| file.path = after);
    Some(made)
}

/// Puts an option before the argument that was compared with it, which keeps what the line did.
fn insert_option(case: &Case, seen: &[u8], option: &[u8], has_value: bool) -> Option<Case> {
    let mut made = case.clone();
    let args = &mut made.steps.last_mut()?.args;
    let at = args.iter().position(|arg| arg.starts_with(seen))?;
    args.splice(at..at, [option.into()].into_iter().chain(has_value.then(|| "1".into())));
    Some(made)
}

/// Repeats or cuts a text to this many letters.
fn stretched(text: &[u8], length: usize) -> Vec<u8> {
    let letters = text.char_indices().map(|(start, end, _)| &text[start..end]).filter(|letter| *letter != b"\n");
    letters.collect::<Vec<_>>().into_iter().cycle().take(length).flatten().copied().collect()
}

/// Finds a text with `count` bytes, lines or fields, and gives it `wanted` of them.
fn resize(case: &Case, count: usize, wanted: usize, rng: &mut Rng) -> Option<Case> {
    let mut made = case.clone();
    let resized = |text: &Bytes| {
        if text.len() == count && count > 1 {
            return Some(text.iter().cycle().take(wanted).copied().collect());
        }
        let body = text.strip_suffix(b"\n").unwrap_or(text);
        let end = &text[body.len()..];
        SEPARATORS.iter().find_map(|separator| {
            let (head, rest) =
                body.split_at(body.find_byte(b'\n').filter(|_| *separator != "\n").unwrap_or(body.len()));
            let parts: Vec<&[u8]> = head.split_str(separator).collect();
            // A table's header may not have been counted.
            let header = parts.len().checked_sub(count).filter(|more| *more <= usize::from(*separator == "\n"))?;
            let is_divided = parts.len() > 1 || (*separator == "\n" && !end.is_empty());
            let fits = count > 0 && is_divided && head.len() * wanted / count <= MAX_MADE_BYTES;
            let parts = parts[..header].iter().chain(parts[header..].iter().cycle().take(wanted));
            fits.then(|| [&bstr::join(separator, parts), rest, end].concat())
        })
    };
    let choices = texts(&mut made).into_iter().filter_map(|text| Some((resized(text)?, text)));
    let (new, text) = rng.choice(choices.collect::<Vec<_>>())?;
    text.0 = new;
    Some(made)
}

#[cfg(test)]
mod tests {
    use model::{FileEntry, Step};

    use super::*;

    fn case(line: &str, stdin: &str) -> Case {
        Case::single(Step { stdin: stdin.into(), ..Step::with_args(line.split(' ')) })
    }

    fn followed(case: &Case, relation: Relation, seen: &str, wanted: &str) -> Vec<Case> {
        let (mut hints, rng) = (Hints::default(), &mut Rng::with_seed(1));
        hints.learn(
            case,
            vec![Compared { place: 0, relation, seen: seen.into(), wanted: wanted.into(), is_branch: false }],
            rng,
        );
        std::iter::from_fn(|| hints.next(rng)).collect()
    }

    #[test]
    fn what_was_seen_becomes_what_was_wanted() {
        assert_eq!(followed(&case("-m FIG figs", ""), Relation::Text, "fig", "x"), [case("-m x figs", "")]);
        assert_eq!(followed(&case("a", "b,c\n"), Relation::Prefix, "c", "0x"), [case("a", "b,0xc\n")]);
        assert_eq!(followed(&case("a", ""), Relation::Text, "elsewhere", "x"), []);
        assert_eq!(followed(&case("a", ""), Relation::Text, "a", "a"), []);
    }

    #[test]
    fn a_number_a_length_and_a_count_are_tried_on_every_side() {
        let lines = ["-n 41 17", "-n 40 17", "-n 39 17"];
        assert_eq!(followed(&case("-n 7 17", ""), Relation::Number, "7", "40"), lines.map(|line| case(line, "")));
        assert_eq!(
            followed(&case("é!", ""), Relation::Length, "é!", "4"),
            ["é!é!é", "é!é!", "é!é"].map(|line| case(line, ""))
        );
        let tables = ["h\na\nb\na\nb\n", "h\na\nb\na\n"];
        assert_eq!(followed(&case("x", "h\na\nb\n"), Relation::Count, "2", "3"), tables.map(|table| case("x", table)));
        assert_eq!(followed(&case("x", "a\n"), Relation::Count, "1", "99999999999"), []);
    }

    #[test]
    fn a_file_follows_the_argument_that_names_it() {
        let with_file = |name: &str| Case { files: vec![FileEntry::file(name, "1")], ..case(name, "") };
        assert_eq!(followed(&with_file("in"), Relation::Suffix, "in", ".gz"), [with_file("in.gz")]);
    }
}
