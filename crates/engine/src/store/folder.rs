//! A folder of JSON files that survives kills, full disks, other writers and hostile contents.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use model::{content_id, text};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::ownership::{has_our_name, is_ours, refuse_unless};
use super::syntax::exact_text;
use super::trees::Pieces;

pub const MAX_FILE_BYTES: u64 = 128 << 20;
const MAX_FILES: usize = 5_000_000;
const MAX_DEPTH: usize = 32;

pub struct Folder {
    pub path: PathBuf,
    /// Whether a damaged file is moved to `damaged/`. Only a command that writes may do that.
    pub(super) tidies: bool,
    damaged: Mutex<BTreeMap<PathBuf, Damaged>>,
    pub(super) pieces: Pieces,
}

/// A file that could not be read, and was passed over.
#[derive(Clone, Debug, PartialEq)]
pub struct Damaged {
    pub path: PathBuf,
    pub reason: String,
    moved_to: Option<PathBuf>,
}

impl std::fmt::Display for Damaged {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} is damaged ({})", self.path.display(), self.reason)?;
        match &self.moved_to {
            Some(place) => write!(f, " and was moved to {}", place.display()),
            None => write!(f, " and was not used; mend it or remove it"),
        }
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(serde_json::from_str(&exact_text(bytes)?)?)
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut json = serde_json::to_vec(value)?;
    json.push(b'\n');
    Ok(json)
}

impl Folder {
    pub fn at(path: &Path) -> Self {
        Folder { path: path.to_owned(), tidies: false, damaged: Mutex::default(), pieces: Pieces::default() }
    }

    /// The damaged files that reading has met so far, in order.
    pub fn damaged(&self) -> Vec<Damaged> {
        self.record().values().cloned().collect()
    }

    /// A sentence for each of them.
    pub fn take_notes(&self) -> Vec<String> {
        self.record().values().map(Damaged::to_string).collect()
    }

    /// Makes the folders on the way to `relative`, and refuses to pass through a link.
    fn prepare(&self, relative: &Path) -> Result<PathBuf> {
        fs::create_dir_all(&self.path)?;
        let mut folder = self.path.clone();
        for name in relative.parent().into_iter().flatten() {
            folder.push(name);
            match fs::create_dir(&folder) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                _ => ensure!(
                    folder.symlink_metadata()?.is_dir(),
                    "{} is a link or a file, not a folder",
                    folder.display()
                ),
            }
        }
        Ok(folder)
    }

    /// A reader sees the whole file or none of it. Fails in place of replacing a file that equivfuzz did not write.
    pub fn write(&self, relative: impl AsRef<Path>, content: &[u8]) -> Result<()> {
        let path = self.path.join(&relative);
        let is_same = || text::read_bytes(&path, content.len() as u64).is_ok_and(|there| there == content);
        refuse_unless(is_ours(&path) || is_same(), &path)?;
        self.replace(relative, content, 0o666)
    }

    pub fn remove(&self, relative: impl AsRef<Path>) -> Result<()> {
        let path = self.path.join(relative);
        refuse_unless(is_ours(&path), &path)?;
        remove(&path).map(drop)
    }

    /// For a caller that knows by other means that nothing is lost.
    pub(super) fn replace(&self, relative: impl AsRef<Path>, content: &[u8], mode: u32) -> Result<()> {
        let path = self.path.join(&relative);
        let write = || -> Result<()> {
            let folder = self.prepare(relative.as_ref())?;
            let mut file =
                tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(folder)?;
            file.write_all(content)?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Stores a value under a name made from its content. Says whether it is new.
    pub fn add(&self, part: &str, value: &impl Serialize) -> Result<bool> {
        let json = to_json(value)?;
        let json = if ["cases", "findings"].contains(&part) { self.share_files(json)? } else { json };
        let name = content_id(&json, 20);
        // A folder with very many entries is slow to list and to keep in git.
        let relative =
            if part == "cases" { format!("{part}/{}/{name}.json", &name[..2]) } else { format!("{part}/{name}.json") };
        let is_there = self
            .path
            .join(&relative)
            .symlink_metadata()
            .is_ok_and(|found| found.is_file() && found.len() >= json.len() as u64);
        if !is_there {
            self.write(relative, &json)?;
        }
        Ok(!is_there)
    }

    pub fn read<T: DeserializeOwned>(&self, relative: &str) -> Result<Option<T>> {
        let path = self.path.join(relative);
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Ok(found) if found.is_symlink() => bail!("{} is a link, which is not followed", path.display()),
            _ => parse(&text::read_bytes(&path, MAX_FILE_BYTES)?)
                .with_context(|| format!("{} is damaged", path.display()))
                .map(Some),
        }
    }

    /// In no order.
    pub fn list(&self, part: &str) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        let walk = walkdir::WalkDir::new(self.path.join(part)).follow_root_links(false).max_depth(MAX_DEPTH);
        for entry in walk {
            let entry = match entry {
                Err(error) if error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound) => continue,
                other => other?,
            };
            // Hidden files are unfinished writes, or an editor's or a file manager's.
            let is_read = !entry.file_name().as_encoded_bytes().starts_with(b".")
                && entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
            if entry.file_type().is_file() && is_read {
                paths.push(entry.into_path());
                ensure!(paths.len() <= MAX_FILES, "{} holds more than {MAX_FILES} files", self.path.display());
            } else if entry.path_is_symlink() {
                let (path, reason) = (entry.into_path(), "it is a link, which is not followed".into());
                self.record().insert(path.clone(), Damaged { path, reason, moved_to: None });
            }
        }
        Ok(paths)
    }

    /// Passes every JSON file under `part` through `take`. One that is damaged is noted and passed over.
    pub fn read_each<T: DeserializeOwned, R: Send>(
        &self,
        part: &str,
        take: impl Fn(&Path, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut paths = self.list(part)?;
        paths.sort();
        self.read_these(paths, take)
    }

    pub(super) fn read_these<T: DeserializeOwned, R: Send>(
        &self,
        paths: Vec<PathBuf>,
        take: impl Fn(&Path, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let read = |path: PathBuf| match text::read_bytes(&path, MAX_FILE_BYTES) {
            // Another process may have pruned it.
            Err(_) if !path.exists() => None,
            Err(error) => Some(Err(error)),
            Ok(bytes) => (self.with_files(&bytes))
                .and_then(|whole| whole.map_or_else(|| parse(&bytes), |whole| Ok(serde_json::from_value(whole)?)))
                .and_then(|value| take(&path, value))
                .map_err(|error| self.pass_over(&path, &error))
                .ok()
                .map(Ok),
        };
        paths.into_par_iter().filter_map(read).collect()
    }

    pub fn read_all<T: DeserializeOwned + Send>(&self, part: &str) -> Result<Vec<T>> {
        self.read_each(part, |_, value| Ok(value))
    }

    fn pass_over(&self, path: &Path, reason: &anyhow::Error) {
        // Sound JSON of another form, under a name that the user chose, is the user's own data.
        let is_sound = || fs::read(path).is_ok_and(|bytes| parse::<IgnoredAny>(&bytes).is_ok());
        let is_moved = self.tidies && (has_our_name(path) || !is_sound());
        let moved_to = is_moved.then(|| self.set_aside(path).ok()).flatten();
        self.record()
            .insert(path.to_owned(), Damaged { path: path.to_owned(), reason: format!("{reason:#}"), moved_to });
    }

    fn set_aside(&self, path: &Path) -> Result<PathBuf> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut names =
            (0..).map(|copy| format!("damaged/{name}{}", if copy == 0 { String::new() } else { format!(".{copy}") }));
        let free = names.find(|name| self.path.join(name).symlink_metadata().is_err()).unwrap_or_default();
        self.prepare(Path::new(&free))?;
        let place = self.path.join(free);
        fs::rename(path, &place)?;
        Ok(place)
    }

    fn record(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Damaged>> {
        self.damaged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Says whether the file was still there, since another process may remove it first.
pub fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).with_context(|| format!("cannot remove {}", path.display())),
    }
}
