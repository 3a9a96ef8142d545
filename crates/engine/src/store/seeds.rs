//! The files that `--seeds` names, each taken as a case, as command lines or as a sample input.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use exec::Reach;
use model::text::{abridged, count};
use model::{Bytes, Case};

use super::case_file::{Reading, read_seed};
use super::trees::read_whole;
use super::walk::files_within;

const MAX_FILE_BYTES: u64 = 24 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// The files of each kind that a note names.
const MAX_NAMED: usize = 4;

#[derive(Default)]
pub struct Seeds {
    pub cases: Vec<Case>,
    /// With their file names.
    pub samples: Vec<(Bytes, Bytes)>,
    /// What the files were taken as, and what was passed over.
    pub notes: Vec<String>,
}

/// `takes_script` is offered each file that is no case, and says whether it holds command lines.
pub fn read_seeds(
    given: &[PathBuf],
    is_original: impl Fn(&Path) -> bool,
    mut takes_script: impl FnMut(&Path, &[u8]) -> bool,
) -> Result<Seeds> {
    let mut seeds = Seeds::default();
    let mut paths = Vec::new();
    for given in given {
        let listing = files_within(given, Reach::Anywhere)?;
        seeds.notes.extend(listing.notes());
        if listing.files.is_empty() {
            seeds.notes.push(format!("--seeds {} holds no file, so it gave no seed", given.display()));
        }
        paths.extend(listing.files);
    }
    let (mut total, mut case_files, mut sample_files, mut lookalikes) = (0, Vec::new(), Vec::new(), Vec::new());
    let mut scripts = Vec::new();
    for path in &paths {
        let shown = path.display().to_string();
        if is_original(path) {
            seeds.notes.push(format!("{shown} is the original, which is never read, so it is no seed"));
            continue;
        }
        let bytes = read_whole(path, MAX_FILE_BYTES)?;
        total += bytes.len();
        ensure!(total <= MAX_TOTAL_BYTES, "the seeds are over {} MiB in all", MAX_TOTAL_BYTES >> 20);
        match read_seed(&bytes).with_context(|| format!("{shown} is not a valid case"))? {
            Reading::Case(case) => {
                seeds.cases.push(case);
                case_files.push(shown);
            }
            Reading::Sample { .. } if takes_script(path, &bytes) => scripts.push(shown),
            Reading::Sample { why_no_case } => {
                lookalikes.extend(why_no_case.map(|why| format!("{shown} ({why})")));
                seeds.samples.push((path.file_name().unwrap_or_default().into(), bytes.into()));
                sample_files.push(shown);
            }
        }
    }
    let kinds = [(case_files, "case"), (scripts, "command-line script"), (sample_files, "sample input")]
        .into_iter()
        .filter(|(files, _)| !files.is_empty());
    let kinds: Vec<String> =
        kinds.map(|(files, noun)| format!("{} ({})", count(files.len(), noun), abridged(&files, MAX_NAMED))).collect();
    if !kinds.is_empty() {
        seeds.notes.push(format!("the seeds were taken as {}", kinds.join(" and ")));
    }
    if !lookalikes.is_empty() {
        seeds.notes.push(format!("taken as sample input, though it looks like a case: {}", abridged(&lookalikes, 2)));
    }
    Ok(seeds)
}
