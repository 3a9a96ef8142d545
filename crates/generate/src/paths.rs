//! Puts the files that arguments name into a case.

use fastrand::Rng;
use model::{Bytes, Case, FileEntry, FileKind, Mode};

use super::bandit::one_in;

const PLAIN_NAMES: [&str; 6] = ["a", "b", "c", "e", "f", "g"];
const ODD_NAMES: [&str; 8] = ["a b", "é.txt", ".hidden", "d/inner", "A.TXT", "it's", "x.tar.gz", "new\nline"];

/// Does nothing if the path is taken, or lies under a file.
pub fn put(case: &mut Case, file: FileEntry) -> Bytes {
    let is_folder = |known: &FileEntry| known.kind == FileKind::Dir;
    let clashes = |known: &FileEntry| {
        known.path == file.path
            || (!is_folder(known) && file.parents().any(|parent| parent == known.path.as_slice()))
            || (!is_folder(&file) && known.parents().any(|parent| parent == file.path.as_slice()))
    };
    let path = file.path.clone();
    if !case.files.iter().any(clashes) {
        case.files.push(file);
    }
    path
}

fn unused_name(case: &Case, ending: &str) -> String {
    let names = PLAIN_NAMES.iter().map(|stem| format!("{stem}{ending}"));
    names
        .into_iter()
        .find(|name| case.file(name.as_bytes()).is_none())
        .unwrap_or_else(|| format!("f{}{ending}", case.files.len()))
}

pub fn plain_file(case: &mut Case, ending: &str, content: &[u8]) -> Bytes {
    put(case, FileEntry::file(unused_name(case, ending), content))
}

/// Mostly a new file with `content`, and sometimes what programs forget to expect.
pub fn input(case: &mut Case, ending: &str, content: &[u8], rng: &mut Rng) -> Bytes {
    match rng.u8(..40) {
        0 => "missing".into(),
        1 | 2 => "-".into(),
        4 => {
            let target = if one_in(4, rng) { "missing".into() } else { plain_file(case, ending, content) };
            put(case, FileEntry::symlink("link", target))
        }
        5 | 6 => put(case, FileEntry::file(ODD_NAMES[rng.usize(..ODD_NAMES.len())], content)),
        7 => plain_file(case, ending, b""),
        8 => {
            let mode = Some(Mode([0o000, 0o444, 0o755, 0o600][rng.usize(..4)]));
            put(case, FileEntry { mode, ..FileEntry::file(unused_name(case, ending), content) })
        }
        9 | 10 if !case.files.is_empty() => case.files[rng.usize(..case.files.len())].path.clone(),
        _ => plain_file(case, ending, content),
    }
}

pub fn output(case: &mut Case, rng: &mut Rng) -> Bytes {
    match rng.u8(..20) {
        0..=6 => put(case, FileEntry::file("old", "older and longer\ncontent\n")),
        7 | 8 => put(case, FileEntry::of_kind("into", FileKind::Dir)),
        9 => "missing/out".into(),
        10 => "-".into(),
        11 if !case.files.is_empty() => case.files[rng.usize(..case.files.len())].path.clone(),
        _ => "out".into(),
    }
}
