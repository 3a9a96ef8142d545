//! Stores the files that many cases share once. A large case names pieces under `trees/` in place of its files.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use model::content_id;
use model::text::{pattern, read_bytes};
use serde_json::Value;

use super::folder::{Folder, MAX_FILE_BYTES, to_json};
use super::syntax::exact_text;

pub const PART: &str = "trees";
/// Smaller or fewer files stay in the case, where they are easier to read.
const LEAST_BYTES: usize = 2000;
const LEAST_FILES: usize = 5;
/// A file of this size is a piece of its own.
const LARGE_BYTES: usize = 16 << 10;
/// A piece ends after one name in this many, so that a change to one file leaves the other pieces as they are.
const FILES_A_PIECE: u64 = 8;
const MAX_KEPT_BYTES: usize = 32 << 20;

/// The pieces that were read, each with its size, and the sum of those.
#[derive(Default)]
pub struct Pieces(Mutex<(HashMap<String, Piece>, usize)>);

type Piece = (Arc<Vec<Value>>, usize);

impl Folder {
    /// `json` holds a case in its field `case`. The pieces are written first, so that no reader misses one.
    pub(super) fn share_files(&self, json: Vec<u8>) -> Result<Vec<u8>> {
        if json.len() < LEAST_BYTES {
            return Ok(json);
        }
        let mut holder: Value = serde_json::from_slice(&json)?;
        let Some(Value::Array(files)) = holder["case"].as_object_mut().and_then(|case| case.remove("files")) else {
            return Ok(json);
        };
        let sized = Vec::from_iter(files.into_iter().map(|file| (file.to_string().len(), file)));
        let total: usize = sized.iter().map(|(size, _)| size).sum();
        if total < LARGE_BYTES && (total < LEAST_BYTES || sized.len() < LEAST_FILES) {
            return Ok(json);
        }
        let ends = |file: &Value| u64::from_str_radix(&content_id(file["path"].to_string().as_bytes(), 8), 16);
        let goes_on = |(size, file): &(usize, Value), next: &(usize, Value)| {
            next.0.max(*size) < LARGE_BYTES && !ends(file).is_ok_and(|hash| hash.is_multiple_of(FILES_A_PIECE))
        };
        let store = |piece: &[(usize, Value)]| -> Result<Value> {
            let files = Vec::from_iter(piece.iter().map(|(_, file)| file));
            self.add(PART, &files)?;
            Ok(content_id(&to_json(&files)?, 20).into())
        };
        holder["case"][PART] = sized.chunk_by(goes_on).map(store).collect::<Result<_>>()?;
        to_json(&holder)
    }

    /// The same JSON with its files in it. Nothing if it names no piece.
    pub(super) fn with_files(&self, json: &[u8]) -> Result<Option<Value>> {
        if !json.contains_str("\"trees\"") {
            return Ok(None);
        }
        let mut holder: Value = serde_json::from_str(&exact_text(json)?)?;
        let Some(case) = holder.get_mut("case").and_then(Value::as_object_mut) else { return Ok(None) };
        let Some(Value::Array(names)) = case.remove(PART) else { return Ok(None) };
        let mut files = case.remove("files").and_then(|own| own.as_array().cloned()).unwrap_or_default();
        let mut total = 0;
        for name in &names {
            let name = name.as_str().filter(|name| pattern!("^[0-9a-f]{20}$").is_match(name));
            let (piece, size) = self.piece(name.context("a piece of its files has no valid name")?)?;
            total += size;
            ensure!(total as u64 <= MAX_FILE_BYTES, "its files are over {} MiB", MAX_FILE_BYTES >> 20);
            files.extend(piece.iter().cloned());
        }
        case.insert("files".into(), files.into());
        Ok(Some(holder))
    }

    fn piece(&self, name: &str) -> Result<Piece> {
        let known = || self.pieces.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(piece) = known().0.get(name) {
            return Ok(piece.clone());
        }
        let relative = format!("{PART}/{name}.json");
        let files: Vec<Value> = self.read(&relative)?.with_context(|| format!("{relative} is missing"))?;
        let piece = (Arc::new(files), self.path.join(relative).metadata()?.len() as usize);
        let (pieces, size) = &mut *known();
        if *size > MAX_KEPT_BYTES {
            (*pieces, *size) = Default::default();
        }
        *size += piece.1;
        pieces.insert(name.to_owned(), piece.clone());
        Ok(piece)
    }
}

/// What the user names as a case or a seed. A suite's file comes with the pieces that it names.
pub fn read_whole(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let bytes = read_bytes(path, limit)?;
    let real = path.canonicalize().unwrap_or(path.to_owned());
    let suite = real.ancestors().skip(2).take(2).find(|folder| folder.join(PART).is_dir());
    let whole = suite.and_then(|suite| Folder::at(suite).with_files(&bytes).ok().flatten());
    whole.map_or(Ok(bytes), |whole| to_json(&whole))
}

#[cfg(test)]
mod tests {
    use model::{Case, Channel, Entry, Expectation, FileEntry, Outcome, ProgramKind, Reason, Step, StepOutcome};

    use super::super::{Manifest, Suite, read_case};
    use super::*;

    fn on_tree(number: usize) -> Entry {
        let content = |at: usize| format!("{} {}\n", at, if at == number % 100 { number } else { 0 }).repeat(100);
        let files = (0..100).map(|at| FileEntry::file(format!("d/{at}.txt"), content(at))).collect();
        let expected = Expectation::exactly(Outcome { steps: vec![StepOutcome::default()] });
        Entry::new(Case { files, steps: vec![Step::with_args([number.to_string()])] }, expected, Reason::User)
    }

    fn suite_of(path: &Path, entries: &[Entry]) -> Suite {
        let suite = Suite::open_or_create(path, Manifest::new("x", ProgramKind::Cli, Channel::ALL.into())).unwrap();
        entries.iter().for_each(|entry| _ = suite.add_entry(entry).unwrap());
        suite
    }

    #[test]
    fn cases_on_one_tree_store_only_what_differs_and_read_back_whole() {
        let (top, entries) = (tempfile::tempdir().unwrap(), Vec::from_iter((0..40).map(on_tree)));
        let suite = suite_of(&top.path().join("one"), &entries);
        let paths = ["cases", PART].map(|part| suite.folder.list(part).unwrap());
        let stored: u64 = paths.iter().flatten().map(|path| path.metadata().unwrap().len()).sum();
        assert!(stored * 3 < to_json(&entries).unwrap().len() as u64, "{stored}");
        let copy = suite_of(&top.path().join("other"), &[]);
        copy.absorb(&suite).unwrap();
        let read = copy.entries().unwrap();
        assert!(read.len() == entries.len() && entries.iter().all(|entry| read.contains(entry)));
        assert_eq!(read_case(&read_whole(&paths[0][0], 1 << 20).unwrap()).unwrap().files.len(), 100);
    }

    #[test]
    fn a_case_whose_piece_is_gone_is_damaged_and_does_not_run_without_it() {
        let top = tempfile::tempdir().unwrap();
        let suite = suite_of(top.path(), &[on_tree(1)]);
        std::fs::remove_file(&suite.folder.list(PART).unwrap()[0]).unwrap();
        let error = Suite::open(top.path()).unwrap().every_entry().unwrap_err().to_string();
        assert!(error.contains("is missing"), "{error}");
    }
}
