//! A script prints the name of its file, whatever `argv[0]` is. Only an experiment tells that from the
//! same word in other output: the program is started again through a link that has the right name.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use model::words::whole_words;
use model::{Outcome, quick_hash};

use crate::Program;

const FOLDER: &str = ".bin";
/// A folder with more entries is one like /usr/bin, whose programs do not look for their siblings.
const MAX_SIBLINGS: usize = 200;
const MAX_REMEMBERED: usize = 10_000;

/// The lines that hold a program's file name, and were the same under another.
#[derive(Default)]
pub struct FixedLines(HashSet<u64>);

impl FixedLines {
    /// Whether the outcome shows the file's name in a line that may have come from it.
    pub fn doubts(&self, program: &Program, outcome: &Outcome) -> bool {
        lines_naming(program, outcome).any(|line| !self.0.contains(&line))
    }

    pub fn learn(&mut self, program: &Program, renamed: &Outcome) {
        if self.0.len() < MAX_REMEMBERED {
            self.0.extend(lines_naming(program, renamed));
        }
    }
}

fn lines_naming<'a>(program: &'a Program, outcome: &'a Outcome) -> impl Iterator<Item = u64> + 'a {
    let name = program.path.file_name().unwrap_or_default().as_encoded_bytes();
    let texts = outcome
        .steps
        .iter()
        .flat_map(|step| [&step.stdout, &step.stderr].into_iter().chain(step.files.iter().map(|file| &file.content)));
    let lines = texts.filter(move |text| text.contains_str(name)).flat_map(|text| text.lines());
    lines
        .filter(move |line| whole_words(line, name).next().is_some())
        .map(move |line| quick_hash((&program.path, line)))
}

pub fn link_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(FOLDER).join(Path::new(name).file_name().unwrap_or(name.as_ref()))
}

/// A wrapper finds its siblings through `dirname "$0"`, so they get links too.
pub fn make_link(program: &Program, link: &Path) -> io::Result<()> {
    let folder = link.with_file_name("");
    std::fs::create_dir(&folder)?;
    symlink(&program.path, link)?;
    let siblings = std::fs::read_dir(program.path.with_file_name("")).into_iter().flatten().flatten();
    siblings.take(MAX_SIBLINGS).for_each(|sibling| _ = symlink(sibling.path(), folder.join(sibling.file_name())));
    Ok(())
}
