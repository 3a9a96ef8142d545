//! Reads and writes folders of source, and makes and applies patches between them with Git.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::model::text::read_bytes;
use crate::model::{Bytes, Leaf, Tree};

const MAX_BYTES: u64 = 512 << 20;
const MAX_FILES: usize = 50_000;
/// History, caches and source maps, each of which holds another copy of the code.
const COPIES: [&str; 7] = [".git", ".hg", ".svn", ".equivfuzz", "__pycache__", ".mypy_cache", ".pytest_cache"];
const COPY_ENDINGS: [&str; 7] = [".pyc", ".js.map", ".mjs.map", ".orig", ".bak", ".swp", "~"];

/// Links are not followed. `skipped` are absolute paths.
pub fn read_tree(folder: &Path, skipped: &[PathBuf]) -> Result<Tree> {
    let read = || {
        let folder = folder.canonicalize()?;
        ensure!(folder.is_dir(), "it is not a folder");
        let is_kept = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_copy = COPIES.contains(&&*name) || COPY_ENDINGS.iter().any(|ending| name.ends_with(ending));
            !is_copy && !skipped.iter().any(|path| path == entry.path())
        };
        let (mut entries, mut total) = (Vec::new(), 0);
        for entry in WalkDir::new(&folder).min_depth(1).into_iter().filter_entry(is_kept) {
            let entry = entry?;
            total += entry.metadata()?.len();
            entries.extend((entry.file_type().is_file() || entry.path_is_symlink()).then_some(entry));
            ensure!(
                total <= MAX_BYTES && entries.len() <= MAX_FILES,
                "it holds more than 512 MiB or {MAX_FILES} files"
            );
        }
        let leaf = |entry: &DirEntry| {
            let leaf = match entry.path_is_symlink() {
                true => Leaf::Link(fs::read_link(entry.path())?),
                false => Leaf::File {
                    content: read_bytes(entry.path(), MAX_BYTES)?.into(),
                    is_executable: entry.metadata()?.permissions().mode() & 0o100 != 0,
                },
            };
            Ok((entry.path().strip_prefix(&folder)?.to_owned(), leaf))
        };
        entries.iter().map(leaf).collect::<Result<_>>().map(Tree)
    };
    read().with_context(|| format!("cannot read the source {}", folder.display()))
}

/// Into a folder that is new.
pub fn write_tree(tree: &Tree, folder: &Path) -> Result<()> {
    let write = |(path, leaf): (&PathBuf, &Leaf)| {
        let path = folder.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        match leaf {
            Leaf::Link(target) => symlink(target, path),
            Leaf::File { content, is_executable } => fs::write(&path, content).and_then(|()| {
                fs::set_permissions(path, PermissionsExt::from_mode(if *is_executable { 0o755 } else { 0o644 }))
            }),
        }
    };
    let written = fs::create_dir_all(folder).and_then(|()| tree.0.iter().try_for_each(write));
    written.with_context(|| format!("cannot write {}", folder.display()))
}

/// With none of the user's settings, and in no repository.
fn git(folder: &Path, args: &[&str]) -> Result<Output> {
    let mut git = Command::new("git");
    git.args(args)
        .current_dir(folder)
        .stdin(Stdio::null())
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    git.env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_DIR", "/dev/null")
        .output()
        .context("patches need `git`, which cannot be run")
}

pub fn patch_between(from: &Tree, to: &Tree) -> Result<Bytes> {
    let top = tempfile::tempdir()?;
    write_tree(&from.unlike(to), &top.path().join("a"))?;
    write_tree(&to.unlike(from), &top.path().join("b"))?;
    let diff = git(top.path(), &["diff", "--no-index", "--no-prefix", "--no-renames", "--binary", "a", "b"])?;
    ensure!(
        matches!(diff.status.code(), Some(0 | 1)),
        "git diff failed: {}",
        String::from_utf8_lossy(&diff.stderr).trim()
    );
    Ok(diff.stdout.into())
}

/// The inner error is why the patch does not apply. An empty one changes nothing.
pub fn patched(tree: &Tree, patch: &[u8]) -> Result<Result<Tree, String>> {
    if patch.trim_ascii().is_empty() {
        return Ok(Ok(tree.clone()));
    }
    let top = tempfile::tempdir()?;
    let folder = top.path().join("source");
    write_tree(tree, &folder)?;
    fs::write(top.path().join("patch"), patch)?;
    let applied = git(&folder, &["apply", "--whitespace=nowarn", "../patch"])?;
    match applied.status.success() {
        true => read_tree(&folder, &[]).map(Ok),
        false => Ok(Err(String::from_utf8_lossy(&applied.stderr).trim().to_owned())),
    }
}
