//! Draws an argument from the case's own files and from what the original printed, exactly or nearly.

use bstr::ByteSlice;
use fastrand::Rng;
use model::text::byte_pattern;
use model::words::{is_word, tokens};
use model::{Bytes, Case, FileEntry, FileKind, FileTime};

use super::{formats, one_in, paths};

/// A value is drawn from the start of a text, which a shrunk case keeps.
const READ_BYTES: usize = 2000;
const MAX_VALUE_BYTES: usize = 80;
/// What programs add to a name for a backup or for their own work.
const SUFFIXES: [&str; 5] = ["~", "~", ".bak", ".orig", ".~1~"];

/// A value in the shape of `old`, with one part of it drawn from the case.
pub fn value(old: &[u8], case: &Case, printed: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let texts = case.data().map(|data| data.as_slice()).chain([printed]);
    let texts = Vec::from_iter(texts.filter(|text| !text.is_empty() && formats::is_text(text)));
    let text = rng.choice(texts).map_or(&[][..], |text| &text[..text.len().min(READ_BYTES)]);
    if byte_pattern!(r"^(\d{4}-\d\d-\d\d|@\d|\d{8})").is_match(old) {
        return Some(time(old, case, rng).into());
    }
    let parts = Vec::from_iter(byte_pattern!(r"[0-9]+|[A-Za-z]{2,}").find_iter(old));
    let Some(part) = rng.choice(&parts).filter(|part| part.len() == old.len() || !one_in(4, rng)) else {
        return phrase(text, case, rng);
    };
    let new = match part.as_bytes()[0].is_ascii_digit() {
        true => (measure(text, case, rng)? + rng.u64(..3)).saturating_sub(1).to_string().into(),
        false => phrase(text, case, rng)?,
    };
    Some([&old[..part.start()], &new, &old[part.end()..]].concat())
}

/// A file's time or one next to it, written as `old` is.
fn time(old: &[u8], case: &Case, rng: &mut Rng) -> String {
    let own = rng.choice(&case.files).and_then(|file| file.time).unwrap_or(FileTime::USUAL).0;
    let time = own + jiff::SignedDuration::from_millis([0, 0, 1000, -1000, 500, 86_400_000][rng.usize(..6)]);
    let format = match old {
        [b'@', ..] => "@%s%.f",
        _ if !old.contains(&b'-') => "%Y%m%d%H%M",
        _ if old.contains(&b'T') => "%FT%T%.fZ",
        _ if old.contains(&b':') => "%F %T%.f",
        _ => "%F",
    };
    time.strftime(format).to_string()
}

/// A size, a count, a depth, a position, or a number that the text holds.
fn measure(text: &[u8], case: &Case, rng: &mut Rng) -> Option<u64> {
    let (line, file) = (rng.choice(Vec::from_iter(text.lines())).unwrap_or_default(), rng.choice(&case.files));
    let number = rng.choice(Vec::from_iter(tokens(text).filter_map(|token| token.to_str().ok()?.parse::<u32>().ok())));
    let measures = [
        Some(line.len()),
        Some(text.lines().count()),
        Some(line.split(|byte| b" \t,;:|".contains(byte)).count()),
        Some(rng.usize(..=line.len())),
        Some(text.len()),
        number.map(|number| number as usize),
        file.map(|file| file.content.len() + file.hole as usize),
        file.map(|file| file.parents().count() + 1),
    ];
    rng.choice(Vec::from_iter(measures.into_iter().flatten())).map(|measure| measure as u64)
}

/// A word, some tokens in a row, a line or a file's name.
fn phrase(text: &[u8], case: &Case, rng: &mut Rng) -> Option<Vec<u8>> {
    let line = rng.choice(Vec::from_iter(text.lines().filter(|line| !line.is_empty())));
    let exact = match (line, rng.choice(&case.files).filter(|_| line.is_none() || one_in(3, rng))) {
        (_, Some(file)) => name(&file.path, rng),
        (line, None) => {
            let parts = Vec::from_iter(tokens(line?));
            let word = rng.choice(Vec::from_iter((0..parts.len()).filter(|at| is_word(parts[*at]))));
            match (rng.u8(..9), word) {
                (0, _) | (_, None) => parts.concat(),
                (8, _) => across_lines(text, rng).unwrap_or_else(|| parts.concat()),
                (1 | 2, Some(at)) => parts[at..parts.len().min(at + 3)].concat(),
                (_, Some(at)) => parts[at].to_vec(),
            }
        }
    };
    (exact.len() <= MAX_VALUE_BYTES).then(|| if rng.bool() { exact } else { near(&exact, rng) })
}

/// The end of one line and the start of the next, as a pattern spells them.
fn across_lines(text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let joint = rng.choice(Vec::from_iter(byte_pattern!(r"[a-zA-Z0-9]{1,3}\n[a-zA-Z0-9]").find_iter(text)))?;
    Some(joint.as_bytes().replace("\n", r"\n"))
}

fn name(path: &[u8], rng: &mut Rng) -> Vec<u8> {
    let parts = Vec::from_iter(path.split_str("/"));
    let (base, any) = (parts[parts.len() - 1], parts[rng.usize(..parts.len())]);
    let (stem, ending) = base.rsplit_once_str(".").unwrap_or((base, base));
    let forms: [&[&[u8]]; 8] =
        [&[path], &[base], &[any], &[stem], &[ending], &[b"*.", ending], &[stem, b"*"], &[parts[0], b"/*"]];
    forms[rng.usize(..forms.len())].concat()
}

fn near(exact: &[u8], rng: &mut Rng) -> Vec<u8> {
    let cut = rng.choice(exact.char_indices().skip(1).map(|(at, ..)| at).collect::<Vec<_>>()).unwrap_or(exact.len());
    match rng.u8(..8) {
        0 | 1 | 6 if exact.iter().any(u8::is_ascii_uppercase) => exact.to_ascii_lowercase(),
        0 | 6 | 7 => exact.to_ascii_uppercase(),
        1 => [exact[..exact.len().min(1)].to_ascii_uppercase(), exact[exact.len().min(1)..].to_vec()].concat(),
        2 | 3 => exact[..cut].to_vec(),
        4 => exact[cut % exact.len().max(1)..].to_vec(),
        _ => [exact, b"s"].concat(),
    }
}

/// Whether the argument names a file or a folder of the case.
pub fn is_path(arg: &[u8], case: &Case) -> bool {
    let path = arg.strip_suffix(b"/").unwrap_or(arg);
    (path == b"." && !case.files.is_empty())
        || case.files.iter().any(|file| *file.path == *path || file.parents().any(|parent| parent == path))
}

/// A path that stands in some relation to `other`, which is one of the case. What it names is laid.
pub fn related(other: &[u8], case: &mut Case, rng: &mut Rng) -> Option<Bytes> {
    let other = other.strip_suffix(b"/").unwrap_or(other);
    let file = case.file(other).filter(|file| file.kind.is_file()).cloned();
    let inside = case.files.iter().filter(|file| other == b"." || file.parents().any(|parent| parent == other));
    let inside = rng.choice(Vec::from_iter(inside)).map(|file| file.path.clone());
    let beside = |suffix: &str| [other, suffix.as_bytes()].concat();
    Some(match (rng.u8(..13), file, inside) {
        (0 | 1, ..) => other.into(),
        (2, ..) => [b"./", other].concat().into(),
        (3, ..) => beside(rng.choice(["/", "/", "/.", "//"])?).into(),
        (4, ..) => other.rsplit_once_str("/").map_or(&b"."[..], |(folder, _)| folder).into(),
        (5, ..) => paths::put(case, FileEntry::symlink("to", other)),
        (6, Some(_), _) => paths::put(case, FileEntry::hardlink("same", other)),
        (7 | 8, Some(_), _) => paths::put(case, FileEntry::file(beside(rng.choice(SUFFIXES)?), "older\n")),
        (9, Some(file), _) => paths::put(case, FileEntry { path: beside("2").into(), ..file }),
        (10, Some(file), _) => {
            paths::put(case, FileEntry::file([b"into/", other].concat(), [&file.content, &b"more\n"[..]].concat()));
            "into".into()
        }
        (11, Some(_), _) => paths::put(case, FileEntry::file("nothing", "")),
        (6, None, _) => beside("/new").into(),
        (7, None, Some(inside)) => inside.rsplit_once_str("/").map_or(other, |(folder, _)| folder).into(),
        (8..=10, None, Some(inside)) => inside,
        _ => rng.choice(Vec::from_iter(case.files.iter().filter(|file| file.kind != FileKind::Fifo)))?.path.clone(),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use model::Step;

    use super::*;

    fn case() -> Case {
        let log = FileEntry { time: FileTime::at(1_614_834_367, 0), ..FileEntry::file("d/run.log", "quince 77\n") };
        Case { files: vec![log], steps: vec![Step::default()] }
    }

    fn all_of(draw: impl Fn(&mut Rng) -> Option<Vec<u8>>) -> BTreeSet<String> {
        (0..3000).filter_map(|seed| String::from_utf8(draw(&mut Rng::with_seed(seed))?).ok()).collect()
    }

    #[test]
    fn a_value_keeps_its_shape_and_meets_the_data_exactly_and_nearly() {
        let wanted: [(&str, &[&str]); 4] = [
            ("^pear$", &["^quince$", "^QUINCE$", "^qui$", "^medlar$", "*.log", "run"]),
            ("+5k", &["+76k", "+77k", "+78k", "+10k"]),
            ("1999-12-31 23:59:59", &["2021-03-04 05:06:07", "2021-03-04 05:06:08"]),
            ("@0", &["@1614834367", "@1614834367.5"]),
        ];
        for (old, values) in wanted {
            let made = all_of(|rng| value(old.as_bytes(), &case(), b"medlar\n", rng));
            assert!(values.iter().all(|value| made.contains(*value)), "{old}: {made:?}");
        }
    }

    #[test]
    fn a_related_path_is_the_same_inside_beside_or_above() {
        let made = |other: &'static str| {
            all_of(move |rng| {
                let mut case = case();
                let path = related(other.as_bytes(), &mut case, rng)?;
                case.validate().unwrap();
                Some(path.0)
            })
        };
        assert!(["d/run.log", "./d/run.log", "d/run.log~", "d"].iter().all(|path| made("d/run.log").contains(*path)));
        assert!(["d", "d/", "d/run.log", "d/new", "."].iter().all(|path| made("d").contains(*path)));
    }
}
