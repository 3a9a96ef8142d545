//! Worlds that give a full-screen program something to show: long text, several files, a tree, a repository, a list.

use fastrand::Rng;
use generate::{one_in, project};
use model::{Bytes, Case, FileEntry, Step};

use super::keyboard::pick;

const WORDS: [&str; 14] =
    ["pear", "fig", "apple", "plum", "Pear", "the", "of", "a", "kiwi,", "ripe.", "(lime)", "42", "date", "quince"];
/// What a screen must take care to draw, to wrap and to move across.
const ODD_WORDS: [&[u8]; 12] = [
    "界面".as_bytes(),
    "é".as_bytes(),
    "e\u{301}".as_bytes(),
    "🍐".as_bytes(),
    b"\t",
    b"\x1b[1;31mred\x1b[m",
    b"b\x08bo\x08o _\x08u",
    b"\x01",
    b"\xff",
    b"\r",
    b"{ [",
    b"] }",
];
const INDENTS: [&str; 8] = ["", "", "", "", "  ", "\t", "# ", "> "];

/// Some lines are blank, and some wider than a screen or than several.
fn text(lines: usize, is_odd: bool) -> Bytes {
    let (rng, mut text) = (&mut Rng::with_seed(lines as u64), Vec::new());
    for _ in 0..lines {
        let length = pick(&[0, 0, 1, 3, 5, 8, 10, 12, 18, 20, 40], rng);
        text.extend(pick(&INDENTS, rng).bytes().filter(|_| length > 0));
        let word = |_| if is_odd && one_in(4, rng) { pick(&ODD_WORDS, rng) } else { pick(&WORDS, rng).as_bytes() };
        text.extend(bstr::join(" ", (0..length).map(word)));
        text.push(b'\n');
    }
    text.truncate(text.len() - usize::from(is_odd));
    text.into()
}

/// Each has one step, whose arguments are only operands.
pub fn worlds(fixtures: &[Vec<FileEntry>]) -> Vec<Case> {
    let world = |files: &[FileEntry], operands: &[&str]| Case {
        files: files.to_vec(),
        steps: vec![Step::with_args(operands.iter().copied())],
    };
    let [long, odd, short] = [("a.txt", 90, false), ("b.txt", 45, true), ("c.txt", 6, false)]
        .map(|(name, lines, is_odd)| FileEntry::file(name, text(lines, is_odd)));
    let mut tree = world(&[long.clone(), odd.clone()], &[]);
    project::plant(&mut tree, "");
    let piped = |stdin: Bytes| Case::single(Step { stdin, ..Step::default() });
    let paths = bstr::concat(tree.files.iter().flat_map(|file| [&file.path[..], b"\n"]));
    let repositories = fixtures.iter().flat_map(|files| [world(files, &[]), world(files, &["a.txt"])]);
    let mut worlds = vec![
        world(std::slice::from_ref(&long), &["a.txt"]),
        world(std::slice::from_ref(&odd), &["b.txt"]),
        world(&[long.clone(), odd, short], &["c.txt", "a.txt", "b.txt"]),
        world(&tree.files, &[]),
        world(&tree.files, &["."]),
        world(&tree.files, &["src/main.c"]),
        piped(long.content),
        piped(paths.into()),
    ];
    worlds.extend(repositories);
    worlds
}
