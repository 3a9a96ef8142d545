//! Puts a submission into a workspace, which none of its paths can leave.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::unistd::{AccessFlags, access};

use super::OWN_FOLDER;

const MAX_BYTES: u64 = 4 << 30;
const MAX_ENTRIES: usize = 500_000;

/// Takes a folder, or a tar archive with or without gzip. What is `skipped` in a folder is left behind.
pub fn unpack(submission: &Path, workspace: &Path, skipped: &[PathBuf]) -> Result<()> {
    let unpacked =
        if submission.is_dir() { copy(submission, workspace, skipped) } else { untar(submission, workspace) };
    unpacked.with_context(|| format!("cannot unpack the submission {}", submission.display()))
}

fn untar(archive: &Path, workspace: &Path) -> Result<()> {
    let mut file = BufReader::new(File::open(archive)?);
    let reader: Box<dyn Read> = if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        Box::new(flate2::read::MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut total = 0u64;
    for (count, entry) in tar::Archive::new(reader).entries()?.enumerate() {
        let mut entry = entry?;
        total = total.saturating_add(entry.size());
        ensure!(total <= MAX_BYTES && count < MAX_ENTRIES, "it holds more than 4 GiB or {MAX_ENTRIES} entries");
        let path = entry.path()?.into_owned();
        let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        // `unpack_in` also refuses a path that leads out through a link.
        ensure!(stays_inside && entry.unpack_in(workspace)?, "its path {} leads out of the workspace", path.display());
        if entry.header().entry_type().is_dir() && !workspace.join(&path).is_symlink() {
            fs::set_permissions(workspace.join(path), fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

fn copy(folder: &Path, workspace: &Path, skipped: &[PathBuf]) -> Result<()> {
    let folder = &folder.canonicalize()?;
    let skipped: Vec<PathBuf> = skipped.iter().flat_map(|path| path.canonicalize()).collect();
    let mut total = 0;
    for (count, entry) in walkdir::WalkDir::new(folder)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != OWN_FOLDER && !skipped.iter().any(|path| path == entry.path()))
        .enumerate()
    {
        let entry = entry?;
        let target = workspace.join(entry.path().strip_prefix(folder)?);
        total += entry.metadata()?.len();
        ensure!(total <= MAX_BYTES && count < MAX_ENTRIES, "it holds more than 4 GiB or {MAX_ENTRIES} entries");
        if entry.file_type().is_dir() {
            fs::create_dir(target)?;
        } else if entry.path_is_symlink() {
            symlink(fs::read_link(entry.path())?, target)?;
        } else if entry.file_type().is_file() && access(entry.path(), AccessFlags::R_OK).is_ok() {
            // An execute-only reference beside the sources is left behind.
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
