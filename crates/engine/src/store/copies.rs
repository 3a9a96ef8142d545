//! Copies the user's files into a case.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use exec::Privacy;
use model::text::read_bytes;
use model::{Bytes, FileEntry, FileKind};
use nix::unistd::{AccessFlags, access};

const MAX_COPIED_BYTES: u64 = 64 << 20;
/// One more than a case may have, so that too many are refused and not cut short.
const MAX_COPIED_FILES: usize = 5001;

/// A file, or a folder with all in it, as entries under `name`. Programs are left out, since one may be the original.
pub fn copy_of(path: &Path, name: &Path, notes: &mut Vec<String>) -> Result<Vec<FileEntry>> {
    let mut privacy = Privacy::under(path)?;
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| entry.depth() == 0 || privacy.admits(entry.path())).flatten();
    let copy = |entry: walkdir::DirEntry| {
        let below = entry.path().strip_prefix(path)?.components();
        let name: PathBuf = name.components().chain(below).filter(|part| *part != Component::CurDir).collect();
        Ok(match entry.file_type() {
            kind if kind.is_dir() => FileEntry::of_kind(name.as_os_str(), FileKind::Dir),
            kind if kind.is_symlink() && entry.depth() > 0 => {
                FileEntry::symlink(name.as_os_str(), std::fs::read_link(entry.path())?.as_os_str())
            }
            _ => FileEntry::file(name.as_os_str(), read_bytes(entry.path(), MAX_COPIED_BYTES)?),
        })
    };
    let is_program = |path: &Path| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let copied = entries.filter(|entry| !is_program(entry.path())).take(MAX_COPIED_FILES).map(copy).collect();
    notes.extend(privacy.note());
    copied
}

/// The files and folders here that these arguments name, each once.
pub fn files_named_in(args: &[Bytes], notes: &mut Vec<String>) -> Result<Vec<FileEntry>> {
    let mut files: Vec<FileEntry> = Vec::new();
    for path in args.iter().map(Bytes::as_path).filter(|path| path.is_relative() && path.exists()) {
        if path.components().any(|part| matches!(part, Component::Normal(_))) {
            let new = copy_of(path, path, notes)?
                .into_iter()
                .filter(|file| files.iter().all(|known| known.path != file.path));
            files.extend(new.collect::<Vec<_>>());
        }
    }
    Ok(files)
}
