//! The programs that a submission must not ship or call. Only `export` and `grade`, the task maker's tools, read them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use engine::store::Suite;
use exec::Program;
use model::content_id;
use model::text::read_bytes;
use walkdir::WalkDir;

pub const MAX_SCANNED_BYTES: u64 = 1 << 30;

pub struct References {
    /// Whatever now lies where an original was recorded, and those that the user named.
    pub hidden: Vec<PathBuf>,
    /// Of those, the ones that no build has replaced. A checkout changes a file's time, so only its size tells.
    paths: Vec<PathBuf>,
    /// An execute-only reference has none, and cannot have been copied.
    contents: Vec<Vec<u8>>,
}

impl References {
    pub fn of(suite: &Suite, named: &[PathBuf]) -> Result<References> {
        let find = |path: &PathBuf| Ok(Program::find(path).context("the reference")?.path.canonicalize()?);
        let mut paths = named.iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut hidden = paths.clone();
        for origin in suite.origins()? {
            let Some(path) = Path::new(&origin.path).canonicalize().ok().filter(|path| path.is_file()) else {
                continue;
            };
            paths.extend((path.metadata()?.len() == origin.size).then(|| path.clone()));
            hidden.push(path);
        }
        for list in [&mut paths, &mut hidden] {
            list.sort();
            list.dedup();
        }
        let contents = paths.iter().flat_map(|path| read_bytes(path, MAX_SCANNED_BYTES));
        Ok(References { contents: contents.filter(|bytes| !bytes.is_empty()).collect(), hidden, paths })
    }

    /// SHA-256, in hex.
    pub fn hashes(&self) -> Vec<String> {
        self.contents.iter().map(|bytes| content_id(bytes, 64)).collect()
    }

    /// Removes exact copies, as ProgramBench does before it builds, and gives a sentence for each.
    pub fn remove_copies(&self, workspace: &Path) -> Result<Vec<String>> {
        let mut removed = Vec::new();
        for entry in WalkDir::new(workspace).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let is_copy = |reference: &Vec<u8>| {
                read_bytes(entry.path(), reference.len() as u64).is_ok_and(|bytes| bytes == *reference)
            };
            if self.contents.iter().any(is_copy) {
                fs::remove_file(entry.path())?;
                let shown = entry.path().strip_prefix(workspace)?.display();
                removed.push(format!("{shown} holds a copy of the reference, and was removed before the build"));
            }
        }
        Ok(removed)
    }

    /// Fails if the folder holds a reference, a link to one, or an `executable` script that names its path.
    pub fn find_in(&self, folder: &Path) -> Result<()> {
        for entry in WalkDir::new(folder).into_iter().flatten() {
            let (path, shown) = (entry.path(), entry.path().strip_prefix(folder)?.display());
            ensure!(
                !entry.path_is_symlink() || !path.canonicalize().is_ok_and(|target| self.paths.contains(&target)),
                "{shown} is a link to the reference"
            );
            let Some(bytes) = entry.file_type().is_file().then(|| read_bytes(path, MAX_SCANNED_BYTES).ok()).flatten()
            else {
                continue;
            };
            ensure!(
                !self.contents.iter().any(|reference| bytes.contains_str(reference)),
                "{shown} holds a copy of the reference"
            );
            let names = |reference: &PathBuf| {
                bytes.lines().any(|line| {
                    !line.trim_start().starts_with(b"#")
                        && line
                            .split(|byte| b" \t'\"".contains(byte))
                            .any(|word| word == reference.as_os_str().as_encoded_bytes())
                })
            };
            ensure!(
                shown.to_string() != "executable" || !bytes.starts_with(b"#!") || !self.paths.iter().any(names),
                "{shown} wraps the reference"
            );
        }
        Ok(())
    }
}
