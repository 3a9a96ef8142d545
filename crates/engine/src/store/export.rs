//! The folder that `export` fills. Its archives keep each test file as it was written, so an edit can be told.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use model::ExportedFile;
use model::text::{decode, pattern, read_bytes};

use super::folder::{Folder, MAX_FILE_BYTES, remove};
use super::ownership::{is_ours, refuse_unless};

pub struct ExportFolder {
    folder: Folder,
    /// Those of an earlier export.
    archives: HashSet<PathBuf>,
    /// By their paths, the files in them.
    packed: HashMap<PathBuf, HashSet<Vec<u8>>>,
}

impl ExportFolder {
    pub fn open(path: &Path) -> ExportFolder {
        let mut export = ExportFolder { folder: Folder::at(path), archives: HashSet::new(), packed: HashMap::new() };
        for entry in fs::read_dir(path.join("tests")).into_iter().flatten().flatten() {
            let is_branch = pattern!(r"^[0-9a-f]{12}\.tar\.gz$").is_match(&entry.file_name().to_string_lossy());
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if let Some(files) = (is_branch && is_file).then(|| unpack_ours(&entry.path())).flatten() {
                export.archives.insert(entry.path());
                files
                    .into_iter()
                    .for_each(|(path, content)| _ = export.packed.entry(path).or_default().insert(content));
            }
        }
        export
    }

    /// A file that the user may have filled in, and that the new one must take over from.
    pub fn text_of(&self, name: &str) -> Result<Option<String>> {
        let path = self.folder.path.join(name);
        path.exists().then(|| read_bytes(&path, MAX_FILE_BYTES).map(|bytes| decode(&bytes))).transpose()
    }

    /// Writes nothing unless it may write all. The archives of tests that are no longer exported go.
    pub fn fill(&self, files: &[ExportedFile]) -> Result<()> {
        let path_of = |file: &ExportedFile| self.folder.path.join(&file.path);
        files.iter().try_for_each(|file| refuse_unless(self.may_write(file), &path_of(file)))?;
        for file in files {
            self.folder.replace(&file.path, &file.content, if file.is_executable { 0o777 } else { 0o666 })?;
        }
        let written: HashSet<PathBuf> = files.iter().map(path_of).collect();
        self.archives.difference(&written).try_for_each(|stale| remove(stale).map(drop))
    }

    fn may_write(&self, file: &ExportedFile) -> bool {
        let path = self.folder.path.join(&file.path);
        let is_unedited = |there: Vec<u8>| {
            let packed = self.packed.get(Path::new(&file.path)).into_iter().flatten();
            // The archives have the cases in parts.
            let is_joined =
                || there.lines().collect::<HashSet<_>>() == packed.clone().flat_map(|part| part.lines()).collect();
            file.takes_over
                || there == file.content
                || packed.clone().any(|copy| *copy == there)
                || (file.path == ExportedFile::CASES && is_joined())
        };
        is_ours(&path)
            || self.archives.contains(&path)
            || (!path.is_symlink() && read_bytes(&path, u64::from(u32::MAX)).is_ok_and(is_unedited))
    }
}

/// Nothing for another's archive, or for one that was packed anew with an edit.
fn unpack_ours(path: &Path) -> Option<HashMap<PathBuf, Vec<u8>>> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(path).ok()?).take(u32::MAX.into()));
    let mut files = HashMap::new();
    for entry in archive.entries().ok()? {
        let mut entry = entry.ok().filter(|entry| entry.header().mtime().ok() == Some(ExportedFile::TIME))?;
        entry.read_to_end(files.entry(entry.path().ok()?.into_owned()).or_default()).ok()?;
    }
    files.contains_key(Path::new(ExportedFile::CASES)).then_some(files)
}
