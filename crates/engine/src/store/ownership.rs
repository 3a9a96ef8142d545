//! equivfuzz changes only what it made. A file is known by its name or by how it begins, so no list of them is kept.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use model::text::pattern;
use regex::Regex;

/// The usual `--out`. No one else keeps files there.
pub const OWN_FOLDER: &str = ".equivfuzz";
const OPENING_BYTES: u64 = 16 << 10;

/// How each file with a fixed name begins, in every release. One that is missing here can be written only once.
fn opening(name: &str) -> Option<&'static Regex> {
    Some(match name {
        "report.json" | "older-report.json" => pattern!(r#"^\{\s*"schema":\s*\d+,\s*"verdict":"#),
        "unfinished.json" => pattern!(r#"^\{"command":"\w*","began":"#),
        "craft.json" => pattern!(r#"^\{\s*"schema": \d+,\s*"complete":"#),
        "made-from.json" => pattern!(r#"^\{"source_id":"#),
        "debug.log" => pattern!(r"^ *\d+\.\d{9}s "),
        _ if name.ends_with("eval.json") => pattern!(r#"^\{\s*"error_code": .*\s*"error_details":"#),
        _ => return None,
    })
}

/// Whether the name is a hash that equivfuzz gave: of the content, or for a cache, of a suite's path.
pub fn has_our_name(path: &Path) -> bool {
    pattern!(r"(^|/)([0-9a-f]{20}\.json|(cache|failures|passes|rules)/[\w-]*[0-9a-f]{12}(\.json)?)$")
        .is_match(&path.to_string_lossy())
}

/// Whether nothing of anyone else's is lost with what is at `path`.
pub fn is_ours(path: &Path) -> bool {
    let Ok(found) = path.symlink_metadata() else { return true };
    let begins_as_ours = || {
        let mut start = Vec::new();
        File::open(path).ok()?.take(OPENING_BYTES).read_to_end(&mut start).ok()?;
        Some(opening(path.file_name()?.to_str()?)?.is_match(&String::from_utf8_lossy(&start)))
    };
    has_our_name(path)
        || path.parent().is_some_and(|folder| folder.ends_with(OWN_FOLDER) && !folder.is_symlink())
        || (found.is_file() && (found.len() == 0 || begins_as_ours() == Some(true)))
}

pub fn refuse_unless(is_ours: bool, path: &Path) -> Result<()> {
    ensure!(is_ours, "{} is not as equivfuzz wrote it, so it stays; move it, or choose another folder", path.display());
    Ok(())
}

/// Fails if any of `names` in `folder` is or holds someone else's file. A command asks before it writes anything.
pub fn claim(folder: &Path, names: &[&str]) -> Result<()> {
    let walk = |name: &&str| {
        let entries = walkdir::WalkDir::new(folder.join(name)).follow_root_links(false).into_iter();
        // Hidden files are unfinished writes, or an editor's or a file manager's. Readers pass over them.
        entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".") || entry.depth() == 0)
    };
    let mut files = names.iter().flat_map(walk).flatten().filter(|entry| !entry.file_type().is_dir());
    files.try_for_each(|file| refuse_unless(is_ours(file.path()), file.path()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use model::{Case, Channel, Entry, Expectation, Outcome, ProgramKind, Reason, Report, Step, StepOutcome};

    use super::super::{Folder, Manifest, Results, Suite, Unfinished};
    use super::*;

    fn folder_with(name: &str, content: &str) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join(name).parent().unwrap()).unwrap();
        fs::write(top.path().join(name), content).unwrap();
        top
    }

    fn suite_at(path: &Path) -> Result<Suite> {
        Suite::open_or_create(path, Manifest::new("x", ProgramKind::Cli, Channel::ALL.into()))
    }

    #[test]
    fn no_file_of_the_user_s_is_replaced_or_removed() {
        for name in ["report.json", "unfinished.json", "craft.json", "debug.log", "eval.json", "a.eval.json", "notes"] {
            let top = folder_with(name, r#"{"schema": 1, "mine": true}"#);
            let folder = Folder::at(top.path());
            assert!(folder.write(name, b"new").is_err() && folder.remove(name).is_err(), "{name}");
            assert!(fs::read_to_string(top.path().join(name)).unwrap().contains("mine"));
        }
    }

    #[test]
    fn results_replace_those_of_any_release_and_stop_before_a_run_for_any_other() {
        let run = Unfinished::now("check");
        for old in [
            include_str!("../../../../tests/fixtures/release-0.1/results/report.json"),
            include_str!("../../../../tests/fixtures/format-1/results/report.json"),
        ] {
            let top = folder_with("report.json", old);
            let results = Results::at(top.path());
            for _ in 0..2 {
                (0..2).for_each(|_| results.mark(&run).unwrap());
                results.save(&run, &Report::default()).unwrap();
            }
        }
        let top = folder_with("report.json", r#"{"passed": 3}"#);
        assert!(Results::at(top.path()).mark(&run).is_err());
        assert_eq!(fs::read_dir(top.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_suite_is_not_made_around_the_user_s_files() {
        for name in ["cases/sums/one.json", "runs/first.json", "findings/list.json"] {
            let top = folder_with(name, "{}");
            assert!(suite_at(top.path()).is_err() && !Suite::exists(top.path()), "{name}");
        }
        for name in ["README.md", "cases/.gitkeep", "journal/events/0123456789abcdef0123.json"] {
            suite_at(folder_with(name, "{}").path()).unwrap();
        }
    }

    #[test]
    fn what_the_user_adds_to_a_suite_is_neither_moved_nor_pruned() {
        let top = tempfile::tempdir().unwrap();
        let suite = suite_at(top.path()).unwrap();
        let entry = |word: &str| {
            let expected = Expectation::exactly(Outcome { steps: vec![StepOutcome::default()] });
            Entry::new(Case::single(Step::with_args([word])), expected, Reason::Search)
        };
        suite.add_entry(&entry("stored")).unwrap();
        fs::write(top.path().join("cases/mine.json"), serde_json::to_vec(&entry("mine")).unwrap()).unwrap();
        fs::write(top.path().join("cases/plan.json"), r#"{"todo": []}"#).unwrap();
        assert_eq!(suite.prune(|entries| vec![false; entries.len()]).unwrap(), (1, 1));
        assert_eq!(suite.entries().unwrap(), [entry("mine")]);
        assert!(top.path().join("cases/plan.json").exists());
    }
}
