//! Finds the user's files that a script names, since it runs in a folder of its own.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use exec::{Privacy, Program, Reach};
use generate::paths;
use globset::{GlobBuilder, GlobSet};
use model::text::{pattern, read_bytes};
use model::{Bytes, Case, FileEntry};

use super::session::Session;

const MAX_FILES: usize = 500;
const MAX_BYTES: usize = 16 << 20;
/// Where patterns are looked for.
const LEVELS: usize = 3;
const MOST_LISTED: usize = 20_000;

fn folders_of(seed: &Path) -> [PathBuf; 3] {
    [seed.with_extension("in"), seed.with_file_name(""), PathBuf::new()]
}

/// A file that a seed names in `folder`. The user has named it too only if they named that very seed.
pub fn neighbour(session: &Session, seed: &Path, folder: &Path, name: &Path) -> Option<Vec<u8>> {
    let file = folder.join(name);
    let size = file.metadata().ok().filter(|stat| stat.is_file())?.len();
    let has_size = |program: &Program| program.path.metadata().is_ok_and(|stat| stat.len() == size);
    let may_be_program = Program::is_executable(&file) && session.subjects.programs().any(has_size);
    let is_named = session.settings.seeds.iter().any(|given| given == seed);
    (!may_be_program && (is_named || is_public(session, folder, &file)))
        .then(|| read_bytes(&file, MAX_BYTES as u64).ok())?
}

fn is_public(session: &Session, folder: &Path, file: &Path) -> bool {
    Privacy::under(&Path::new(".").join(folder)).is_ok_and(|mut privacy| {
        let is_admitted = privacy.admits_followed(file, Reach::Anywhere);
        privacy.note().into_iter().for_each(|note| session.note(note));
        is_admitted
    })
}

/// A pattern names no private file, and a lone star nothing at all.
fn matched(session: &Session, text: &str, folders: &[PathBuf]) -> Vec<String> {
    let words = pattern!(r"(?m)(?:^|[ \t])(?:\./)?((?:[\w./+-]+/[\w.+-]*\*|\*\.\w|\w[\w.+-]*\*)[\w./*+-]*)")
        .captures_iter(text);
    let globs = Vec::from_iter(words.flat_map(|word| GlobBuilder::new(&word[1]).literal_separator(true).build()));
    let Some(globs) = GlobSet::new(globs).ok().filter(|globs| !globs.is_empty()) else { return Vec::new() };
    let in_folder = |folder: &PathBuf| {
        let folder = &Path::new(".").join(folder);
        let is_shown = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(LEVELS).into_iter().filter_entry(is_shown);
        Vec::from_iter(entries.flatten().take(MOST_LISTED).filter_map(|entry| {
            let name = entry.path().strip_prefix(folder).ok()?.to_str()?;
            (globs.is_match(name) && is_public(session, folder, entry.path())).then(|| name.to_owned())
        }))
    };
    folders.iter().flat_map(in_folder).collect()
}

/// From beside the script or from the current folder. `links` are paths that the stand-in takes.
pub fn named_in(session: &Session, seed: &Path, text: &str, links: &[String]) -> Vec<FileEntry> {
    let (text, folders) = (text.replace("$TESTDIR", ".").replace("${TESTDIR}", "."), folders_of(seed));
    let spellings = [pattern!(r"[\w.][\w./+-]*"), pattern!(r#"'[^'\n]+'|"[^"\n]+""#)];
    let words = spellings.iter().flat_map(|spelling| spelling.find_iter(&text));
    let words = words.map(|word| word.as_str().trim_matches(['"', '\'']).trim_start_matches("./").to_owned());
    let is_free = |name: &String| {
        !links.iter().any(|link| Path::new(link).starts_with(name) || Path::new(name).starts_with(link))
    };
    let mut case = Case::default();
    for name in BTreeSet::from_iter(words.chain(matched(session, &text, &folders))).into_iter().filter(is_free) {
        let mut folders = folders.iter().filter(|_| FileEntry::file(name.as_str(), "").validate().is_ok());
        let content = folders.find_map(|folder| neighbour(session, seed, folder, Path::new(&name)));
        if let Some(content) = content.filter(|it| case.files.len() < MAX_FILES && case.size() + it.len() <= MAX_BYTES)
        {
            paths::put(&mut case, FileEntry::file(name, content));
        }
    }
    case.files
}

/// An argument that names something of the user's which the case lacks, and which was not `taken` for its script.
pub fn missed_by<'a>(case: &'a Case, seed: &Path, taken: &HashSet<Bytes>) -> Option<&'a Bytes> {
    case.last_step().args.iter().find(|arg| {
        let name = arg.as_path().strip_prefix(".").unwrap_or(arg.as_path());
        let is_there = |path: &Bytes| path.as_path().starts_with(name);
        name.is_relative()
            && name.file_name().is_some()
            && !case.files.iter().map(|file| &file.path).chain(taken).any(is_there)
            && folders_of(seed).iter().any(|folder| folder.join(name).exists())
    })
}
