//! Lists the files in a folder of seeds or docs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use exec::{Privacy, Reach};
use model::text::abridged;
use walkdir::{DirEntry, WalkDir};

const MAX_FILES: usize = 20_000;
const MAX_NAMED: usize = 3;

#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// Broken links, pipes, sockets and devices.
    unreadable: Vec<PathBuf>,
    withheld: Option<String>,
}

impl Listing {
    pub fn notes(&self) -> Vec<String> {
        let names: Vec<_> = self.unreadable.iter().map(|path| path.display()).collect();
        let skipped = (!names.is_empty())
            .then(|| format!("skipped, as broken links or not regular files: {}", abridged(&names, MAX_NAMED)));
        skipped.into_iter().chain(self.withheld.clone()).collect()
    }
}

/// For a project's docs or source.
pub fn files_under(path: &Path) -> Result<Listing> {
    files_within(path, Reach::Project)
}

/// The file itself, or those in the folder that are neither hidden nor private, in order. Links are followed, to each
/// folder once.
pub fn files_within(path: &Path, reach: Reach) -> Result<Listing> {
    let unreadable = || format!("cannot read {}", path.display());
    if !path.metadata().with_context(unreadable)?.is_dir() {
        return Ok(Listing { files: vec![path.to_owned()], ..Listing::default() });
    }
    // A link to a folder above leads round to this one, through everything beside it.
    let mut seen: HashSet<PathBuf> = path.canonicalize()?.ancestors().map(Path::to_owned).collect();
    let mut privacy = Privacy::under(path)?;
    let is_wanted = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut is_new = || entry.path().canonicalize().is_ok_and(|folder| seen.insert(folder));
        entry.depth() == 0
            || (!is_hidden && privacy.admits_followed(entry.path(), reach) && (!entry.file_type().is_dir() || is_new()))
    };
    let mut listing = Listing::default();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.file_type().is_file() => listing.files.push(entry.into_path()),
            Ok(entry) => listing.unreadable.push(entry.into_path()),
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().filter(|path| path.is_symlink() && !path.exists()) {
                Some(link) => listing.unreadable.push(link.to_owned()),
                None => return Err(error).with_context(unreadable),
            },
        }
        ensure!(listing.files.len() <= MAX_FILES, "{} holds more than {MAX_FILES} files", path.display());
    }
    Ok(Listing { withheld: privacy.note(), ..listing })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::super::copies::copy_of;
    use super::*;

    const PROJECT: &str = "umask 022; mkdir -p project/docs project/build project/closed other; cd project
        printf '*.key\\nbuild/\\n' > .gitignore; echo local.md > docs/.gitignore
        touch README docs/guide docs/local.md docs/a.key docs/mine build/page closed/plan ../other/diary ../other/id
        chmod 600 docs/mine ../other/id; chmod 700 closed
        ln -s ../README docs/readme; ln -s a.key docs/alias; ln -s ../build/page docs/page
        ln -s ../../other/diary docs/diary; ln -s ../../other/id docs/id";

    fn project(then: &str) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        let script = format!("set -e; {PROJECT}; {then}");
        assert!(Command::new("sh").args(["-c", &script]).current_dir(&top).status().unwrap().success());
        top
    }

    fn listed(top: &tempfile::TempDir, given: &str, reach: Reach) -> String {
        let files = files_within(&top.path().join("project").join(given), reach).unwrap().files;
        Vec::from_iter(files.iter().map(|path| path.file_name().unwrap().to_str().unwrap())).join(" ")
    }

    #[test]
    fn ignored_and_owner_only_files_stay_out_also_behind_links() {
        let top = project("mkdir .git");
        assert_eq!(listed(&top, "", Reach::Project), "README guide readme");
        assert_eq!(listed(&top, "docs", Reach::Project), "guide readme");
        assert_eq!(listed(&top, "docs", Reach::Anywhere), "diary guide readme");
        assert!(files_under(&top.path().join("project")).unwrap().notes().concat().contains("project/build"));
    }

    #[test]
    fn rules_count_without_a_repository_and_what_is_named_is_taken() {
        assert_eq!(listed(&project("true"), "", Reach::Project), "README guide readme");
        let top = project("mkdir .git");
        for (given, file) in [("build", "page"), ("closed", "plan"), ("docs/a.key", "a.key"), ("docs/mine", "mine")] {
            assert_eq!(listed(&top, given, Reach::Project), file);
        }
    }

    #[test]
    fn git_s_own_list_counts_and_a_tracked_file_is_not_ignored() {
        let top = project(
            "git init -q --template= .; mkdir .git/info; echo guide > .git/info/exclude; git add -f docs/a.key",
        );
        assert_eq!(listed(&top, "docs", Reach::Project), "a.key alias readme");
    }

    #[test]
    fn a_folder_that_is_copied_into_a_case_leaves_them_behind() {
        let (top, mut notes) = (project("mkdir .git"), Vec::new());
        let copied = copy_of(&top.path().join("project/docs"), Path::new("d"), &mut notes).unwrap();
        let files = copied.iter().filter(|file| file.kind.is_file()).map(|file| file.path.text());
        assert_eq!(Vec::from_iter(files), ["d/.gitignore", "d/guide"]);
        assert!(notes.concat().contains("a.key"));
    }
}
