//! Reads and writes folders of source, and makes and applies patches between them with Git.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use exec::Privacy;
use exec::Scratch;
use model::text::{abridged, read_bytes};
use model::{Bytes, Leaf, Tree};
use walkdir::{DirEntry, WalkDir};

const MAX_BYTES: u64 = 512 << 20;
const MAX_FILES: usize = 50_000;
/// History, caches and source maps, each of which holds another copy of the code.
const COPIES: [&str; 7] = [".git", ".hg", ".svn", ".equivfuzz", "__pycache__", ".mypy_cache", ".pytest_cache"];
const COPY_ENDINGS: [&str; 7] = [".pyc", ".js.map", ".mjs.map", ".orig", ".bak", ".swp", "~"];

/// Every file as it is, as in a stored task.
pub fn read_tree(folder: &Path) -> Result<Tree> {
    read_admitted(folder, |_| true)
}

/// The same, but a link to the folder's own files becomes relative, so that in a copy it leads to the copy's.
pub fn read_movable(folder: &Path) -> Result<Tree> {
    Ok(movable(read_tree(folder)?, &folder.canonicalize()?))
}

/// What a task may hold of the user's folder, and notes on the rest. `skipped` are absolute paths. What `is_named`
/// accepts, by its path from `folder`, is taken even if it is private. No link leads out of the result.
pub fn read_source(
    folder: &Path,
    skipped: &[PathBuf],
    is_named: impl Fn(&Path) -> bool,
) -> Result<(Tree, Vec<String>)> {
    let mut privacy = Privacy::under(folder)?;
    let top = folder.canonicalize()?;
    let admits = |path: &Path| {
        !skipped.iter().any(|other| other == path)
            && (path.strip_prefix(&top).is_ok_and(&is_named) || privacy.admits(path))
    };
    let mut tree = movable(read_admitted(folder, admits)?, &top);
    let cut = tree.cut_links_out(|_, _| false);
    let cut: Vec<_> = cut.iter().map(|path| path.display()).collect();
    let cut =
        (!cut.is_empty()).then(|| format!("left out, as links that lead out of the source: {}", abridged(&cut, 4)));
    let private = privacy.note().map(|note| format!("{note}; --include names one"));
    Ok((tree, private.into_iter().chain(cut).collect()))
}

fn movable(mut tree: Tree, top: &Path) -> Tree {
    for path in tree.clone().cut_links_out(|_, _| false) {
        let target = top.join(&path).canonicalize().ok();
        if let Some(below) = target.as_ref().and_then(|target| target.strip_prefix(top).ok()) {
            let up: PathBuf = path.components().skip(1).map(|_| "..").collect();
            let relative = Some(up.join(below)).filter(|path| !path.as_os_str().is_empty());
            tree.0.insert(path, Leaf::Link(relative.unwrap_or(".".into())));
        }
    }
    tree
}

/// Links are not followed.
fn read_admitted(folder: &Path, mut admits: impl FnMut(&Path) -> bool) -> Result<Tree> {
    let mut read = || {
        let folder = folder.canonicalize()?;
        ensure!(folder.is_dir(), "it is not a folder");
        let is_kept = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_copy = COPIES.contains(&&*name) || COPY_ENDINGS.iter().any(|ending| name.ends_with(ending));
            !is_copy && admits(entry.path())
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
    let top = Scratch::new()?;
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
    let patch = as_git_wrote(patch);
    if patch.trim_ascii().is_empty() {
        return Ok(Ok(tree.clone()));
    }
    let top = Scratch::new()?;
    let folder = top.path().join("source");
    write_tree(tree, &folder)?;
    fs::write(top.path().join("patch"), patch)?;
    // A patch whose line ends were all made alike may no longer have those of the source.
    let applied = git(&folder, &["apply", "--whitespace=nowarn", "--ignore-whitespace", "../patch"])?;
    match applied.status.success() {
        true => read_tree(&folder).map(Ok),
        false => Ok(Err(String::from_utf8_lossy(&applied.stderr).trim().to_owned())),
    }
}

/// Undoes what saving or trimming does to a patch: a BOM, CRLF, and the loss of its last line breaks.
fn as_git_wrote(patch: &[u8]) -> Vec<u8> {
    let decoded = encoding_rs::Encoding::for_bom(patch).map(|(encoding, _)| encoding.decode(patch).0);
    let patch = decoded.as_deref().map_or(patch, str::as_bytes);
    // Git ends its own lines with LF, whatever the files' lines end with.
    let is_header = |line: &&[u8]| line.starts_with(b"diff ") || line.starts_with(b"+++ ");
    let has_crlf = patch.split_str("\n").find(is_header).is_some_and(|line| line.ends_with(b"\r"));
    // Empty lines stand in for blank context that was trimmed, and Git passes over the rest.
    let patch = [patch, b"\n\n\n\n"].concat();
    if has_crlf { patch.replace("\r\n", "\n") } else { patch }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree_of(text: &str) -> Tree {
        let mut tree = Tree::default();
        tree.write(Path::new("f"), text.as_bytes());
        tree
    }

    #[test]
    fn a_patch_applies_however_it_was_saved() {
        for (old, new) in [("a\nb\n\n\n", "a\nc\nb\n\n\n"), ("a\r\nb\r\n", "a\r\nc\r\n"), ("a", "b"), ("\0a", "\0b")] {
            let patch = patch_between(&tree_of(old), &tree_of(new)).unwrap().text().into_owned();
            let trimmed = if old.contains('\r') { patch.trim_end_matches('\n') } else { patch.trim_end() };
            for saved in [&patch, trimmed, &patch.replace('\n', "\r\n"), &format!("\u{feff}{patch}")] {
                assert_eq!(patched(&tree_of(old), saved.as_bytes()).unwrap(), Ok(tree_of(new)), "{saved:?}");
            }
        }
    }

    #[test]
    fn a_source_has_no_private_file_and_no_link_to_the_user_s_own() {
        let top = tempfile::tempdir().unwrap();
        let script = r#"umask 022; mkdir -p app/bin app/lib; cd app; touch ../outside main .env lib/x; echo '.env
lib/' > .gitignore; ln -s "$PWD/main" bin/absolute; ln -s ../../app/main bin/round; ln -s main plain
            ln -s ../outside out; ln -s .. bin/up; ln -s bin/up/../outside sly"#;
        assert!(Command::new("sh").args(["-ec", script]).current_dir(&top).status().unwrap().success());
        let (tree, notes) = read_source(&top.path().join("app"), &[], |path| path.starts_with("lib")).unwrap();
        let shown = |(path, leaf): (&PathBuf, &Leaf)| match leaf {
            Leaf::Link(target) => format!("{}>{}", path.display(), target.display()),
            Leaf::File { .. } => path.display().to_string(),
        };
        assert_eq!(
            Vec::from_iter(tree.0.iter().map(shown)).join(" "),
            ".gitignore bin/absolute>../main bin/round>../main bin/up>.. lib/x main plain>main"
        );
        assert!(notes[0].contains(".env;") && notes[1].ends_with("out, sly"), "{notes:?}");
    }
}
