//! A lifelike project tree, from corpora/project.toml.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;
use model::{Bytes, Case, FileEntry, FileKind};
use serde::Deserialize;

use super::paths::put;

/// So many endings are tried in one tree.
const ENDINGS: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Project {
    any_source: String,
    file: Vec<FileEntry>,
    sources: BTreeMap<String, String>,
}

static PROJECT: LazyLock<Project> =
    LazyLock::new(|| toml::from_str(include_str!("../../../corpora/project.toml")).expect("a valid table"));

/// `folder` is empty or ends with a slash.
pub fn plant(case: &mut Case, folder: &str) {
    let at = |path: &Bytes| Bytes::from([folder.as_bytes(), path].concat());
    for file in &PROJECT.file {
        let target = if file.kind == FileKind::Hardlink { at(&file.target) } else { file.target.clone() };
        if file.kind != FileKind::Hardlink || case.file(&target).is_some_and(|target| target.kind.is_file()) {
            put(case, FileEntry { path: at(&file.path), target, ..file.clone() });
        }
    }
}

/// Sources in many languages. Those in no language have these words as their endings. Gives their names.
pub fn plant_sources(case: &mut Case, folder: &str, words: &[Bytes], rng: &mut Rng) -> Vec<Bytes> {
    let known = PROJECT.sources.iter().map(|(ending, text)| (ending.as_bytes(), text)).filter(|_| words.is_empty());
    let others = words.iter().map(|word| (word.as_slice(), &PROJECT.any_source));
    let source =
        |(ending, text): (&[u8], &String)| FileEntry::file([folder.as_bytes(), b"a.", ending].concat(), text.as_str());
    rng.choose_multiple(known.chain(others), ENDINGS).into_iter().map(|one| put(case, source(one))).collect()
}

#[cfg(test)]
mod tests {
    use model::Step;

    use super::*;

    #[test]
    fn the_project_can_be_laid_in_any_folder_and_beside_other_files() {
        for (folder, other) in [("", "x"), ("d/", "x"), ("", "docs")] {
            let mut case = Case { files: vec![FileEntry::file(other, "")], steps: vec![Step::default()] };
            plant(&mut case, folder);
            case.validate().unwrap();
            assert!(!exec::reaches_host(&case, &model::Interface::blank()));
            assert!(case.file(format!("{folder}src/main.c").as_bytes()).is_some());
        }
    }
}
