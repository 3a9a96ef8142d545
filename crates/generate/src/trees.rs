//! Puts folder trees into a case, and notices a program that walks them.

use bstr::ByteSlice;
use fastrand::Rng;
use model::{Bytes, Case, FileEntry, FileKind, Mode, Step};

use super::bandit::one_in;
use super::paths::put;

const TEXT: &[u8] = b"pear\nfig\n";

/// What listing, searching and counting programs tell apart: kind, size, depth, letter case, and being hidden.
fn entries(folder: &str, content: &[u8]) -> [FileEntry; 15] {
    let at = |name: &str| format!("{folder}{name}");
    [
        FileEntry::file(at("a.txt"), content),
        FileEntry::file(at("B.csv"), "a,b\n1,2\n"),
        FileEntry::file(at("sub/c.c"), "int c; // apple\n"),
        FileEntry::file(at(".hidden"), "fig\n"),
        FileEntry::file(at(".cache/h.py"), "print(1)  # apple\n"),
        FileEntry::file(at(".ignore"), "*.c\n"),
        FileEntry::file(at(".gitignore"), "*.sh\n"),
        FileEntry::file(at("x 10"), ""),
        FileEntry::file(at("x 9"), "plum\n".repeat(220)),
        FileEntry::file(at("a.txt~"), TEXT),
        FileEntry::of_kind(at("empty"), FileKind::Dir),
        FileEntry::symlink(at("link"), "a.txt"),
        FileEntry::symlink(at("broken"), "missing"),
        FileEntry::symlink(at("way"), "sub"),
        FileEntry { mode: Some(Mode(0o755)), ..FileEntry::file(at("run.sh"), "#!/bin/sh\n") },
    ]
}

/// `folder` is empty or ends with a slash.
pub fn plant(case: &mut Case, folder: &str, content: &[u8], rng: &mut Rng) {
    let sparseness = rng.u32(1..=4);
    let chosen = entries(folder, content).into_iter().enumerate().filter(|(at, _)| *at == 0 || one_in(sparseness, rng));
    chosen.for_each(|(_, file)| drop(put(case, file)));
}

/// The argument that names a new folder.
pub fn folder(case: &mut Case, content: &[u8], rng: &mut Rng) -> Bytes {
    if one_in(5, rng) {
        return put(case, FileEntry::of_kind("into", FileKind::Dir));
    }
    plant(case, "d/", content, rng);
    ["d", "d", "d", "d/", "."][rng.usize(..5)].into()
}

/// Input for programs that read the names of their files, one a line.
pub fn listing(case: &mut Case, rng: &mut Rng) -> Vec<u8> {
    folder(case, TEXT, rng);
    case.files.iter().take(8).flat_map(|file| [file.path.as_slice(), b"\n"].concat()).collect()
}

/// A whole tree as the work folder, and as the only operand.
pub fn openers() -> [Case; 2] {
    [("", Step::default()), ("d/", Step::with_args(["d"]))]
        .map(|(folder, step)| Case { files: entries(folder, TEXT).into(), steps: vec![step] })
}

/// Which folders the program was seen to read.
#[derive(Clone, Copy, Default)]
pub struct Walks {
    pub operands: bool,
    pub work_folder: bool,
    /// The ready-made folders, such as a repository.
    pub fixtures: bool,
}

impl Walks {
    /// The sign is the name of a file of which neither an argument nor any data has told.
    pub fn learn(&mut self, case: &Case, output: &[u8]) {
        let head = &output[..output.len().min(2000)];
        let args = || case.steps.iter().flat_map(|step| &step.args);
        let is_found = |file: &&FileEntry| {
            let name = file.path.rsplit_str("/").next().unwrap_or_default();
            let is_told = || args().chain(case.data()).any(|text| text.contains_str(name));
            name.len() > 4 && name.contains(&b'.') && head.contains_str(name) && !is_told()
        };
        if let Some(file) = case.files.iter().find(is_found) {
            let is_named = args().any(|arg| arg.starts_with(b".") || arg.first() == file.path.first());
            *if is_named { &mut self.operands } else { &mut self.work_folder } = true;
        }
    }
}
