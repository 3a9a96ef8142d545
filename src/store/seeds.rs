//! What users bring: sample inputs, cases and dictionaries.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::folder::parse;
use crate::model::text::{self, pattern};
use crate::model::{Bytes, Case};

const MAX_FILES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 24 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Seeds {
    pub cases: Vec<Case>,
    /// With their file names.
    pub samples: Vec<(Bytes, Bytes)>,
}

/// The file itself, or those in the folder but outside hidden folders, in order.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut paths = Vec::new();
    for entry in walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown) {
        paths.extend(Some(entry?.into_path()).filter(|path| path.is_file()));
        ensure!(paths.len() <= MAX_FILES, "{} holds more than {MAX_FILES} files", path.display());
    }
    Ok(paths)
}

/// A case by itself, or in the field `case` of a finding or of a suite's file.
pub fn read_case(bytes: &[u8]) -> Result<Case> {
    #[derive(serde::Deserialize)]
    struct Holder {
        case: Case,
    }
    let is_held = parse::<serde_json::Value>(bytes)?.get("case").is_some();
    let case = if is_held { parse::<Holder>(bytes)?.case } else { parse(bytes)? };
    case.validate().map(|()| case)
}

pub fn read_seeds(paths: &[PathBuf]) -> Result<Seeds> {
    let mut seeds = Seeds::default();
    let mut total = 0;
    for path in paths.iter().map(|path| files_under(path)).collect::<Result<Vec<_>>>()?.concat() {
        let bytes = text::read_bytes(&path, MAX_FILE_BYTES)?;
        total += bytes.len();
        ensure!(total <= MAX_TOTAL_BYTES, "the seeds are over {} MiB in all", MAX_TOTAL_BYTES >> 20);
        // Other JSON is input for the program.
        if pattern!(r#"(?is)\A\s*\{.*"steps"\s*:\s*\[\s*\{.*"(args|stdin|request|action)"\s*:"#)
            .is_match(&text::decode(&bytes))
        {
            seeds.cases.push(read_case(&bytes).with_context(|| format!("{} is not a valid case", path.display()))?);
        } else {
            seeds.samples.push((path.file_name().unwrap_or_default().into(), bytes.into()));
        }
    }
    Ok(seeds)
}

/// One entry a line; a line may also be `name="value"`, as in AFL's dictionaries.
pub fn read_dictionary(path: &Path) -> Result<Vec<String>> {
    let entry = |line: &str| match pattern!(r#"^(?:[\w@]+\s*=\s*)?"(.*)"$"#).captures(line) {
        Some(quoted) => pattern!(r#"\\x([0-9a-fA-F]{2})|\\([\\"])"#).replace_all(&quoted[1], unescape).into_owned(),
        None => line.to_owned(),
    };
    Ok(text::read(path, MAX_FILE_BYTES)?
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(entry)
        .collect())
}

fn unescape(escape: &regex::Captures) -> String {
    let code = escape.get(1).and_then(|digits| u8::from_str_radix(digits.as_str(), 16).ok());
    code.map_or_else(|| escape[0][1..].to_owned(), |code| char::from(code).to_string())
}
