//! Which files of a folder stay out of suites, reports and tasks: those that Git ignores, and those that only their
//! owner may read. What the user names is never asked about.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use ignore::{IncrementalIgnore, WalkBuilder};

use crate::model::text::abridged;

const MAX_NAMED: usize = 4;
const READ_BY_OTHERS: u32 = 0o044;
const ENTERED_BY_OTHERS: u32 = 0o011;

/// How far a link may lead.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// For a project's folder, which may be a stranger's: within it, or within its repository.
    Project,
    /// For a folder that the user has put together.
    Anywhere,
}

pub struct Privacy {
    top: PathBuf,
    /// The folder from which Git's rules for `top` are read.
    root: PathBuf,
    rules: HashMap<PathBuf, GitRules>,
    withheld: Vec<PathBuf>,
}

impl Privacy {
    /// For what lies in a folder that the user has named.
    pub fn under(folder: &Path) -> Result<Privacy> {
        let top = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        let mut privacy = Privacy { root: top.clone(), top: top.clone(), rules: HashMap::new(), withheld: Vec::new() };
        // To name an ignored folder is to name what is in it.
        if let Some(root) = repository_of(&top).filter(|root| !privacy.is_ignored(root, &top)) {
            privacy.root = root.to_owned();
        }
        Ok(privacy)
    }

    /// Judges a link as itself.
    pub fn admits(&mut self, path: &Path) -> bool {
        let is_open = place_of(path).is_none_or(|place| self.is_open(&place));
        self.remember(path, is_open)
    }

    /// Judges a link as itself and as what it leads to.
    pub fn admits_followed(&mut self, path: &Path, reach: Reach) -> bool {
        let Ok(target) = path.canonicalize() else { return true };
        let is_open = (reach == Reach::Anywhere || target.starts_with(&self.root))
            && place_of(path).is_none_or(|place| place == target || self.is_open(&place))
            && self.is_open(&target);
        self.remember(path, is_open)
    }

    /// Names what was left out, if anything was.
    pub fn note(&self) -> Option<String> {
        let names: Vec<_> = self.withheld.iter().map(|path| path.display()).collect();
        let why = "ignored by Git, readable only by the owner, or a link that leads out";
        (!names.is_empty()).then(|| format!("left out unless named, as {why}: {}", abridged(&names, MAX_NAMED)))
    }

    fn remember(&mut self, path: &Path, is_open: bool) -> bool {
        if !is_open && self.withheld.last().is_none_or(|last| last != path) {
            self.withheld.push(path.to_owned());
        }
        is_open
    }

    fn is_open(&mut self, place: &Path) -> bool {
        let shared = place.ancestors().find(|folder| self.top.starts_with(folder)).unwrap_or(place);
        let is_closed = |path: &Path| {
            let others = |is_folder| if is_folder { ENTERED_BY_OTHERS } else { READ_BY_OTHERS };
            path.symlink_metadata().is_ok_and(|found| found.mode() & others(found.is_dir()) == 0)
        };
        let root = if shared == self.top { &self.root } else { repository_of(place).unwrap_or(shared) }.to_owned();
        !place.ancestors().take_while(|path| *path != shared).any(is_closed) && !self.is_ignored(&root, place)
    }

    fn is_ignored(&mut self, root: &Path, place: &Path) -> bool {
        let rules = self.rules.entry(root.to_owned()).or_insert_with(|| GitRules::at(root));
        let is_folder = place.is_dir() && !place.is_symlink();
        place.strip_prefix(root).is_ok_and(|below| rules.ignore(below, is_folder))
    }
}

/// The path with no link in it, but for its last name.
fn place_of(path: &Path) -> Option<PathBuf> {
    Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

fn repository_of(place: &Path) -> Option<&Path> {
    place.ancestors().find(|folder| folder.join(".git").exists())
}

struct GitRules {
    patterns: IncrementalIgnore,
    /// With their folders. Git is asked only once a pattern has matched.
    tracked: Option<HashSet<PathBuf>>,
}

impl GitRules {
    /// A `.gitignore` counts also where no repository is, as in an unpacked archive.
    fn at(root: &Path) -> GitRules {
        let mut builder = WalkBuilder::new(root);
        builder.standard_filters(false).git_ignore(true).git_exclude(true).git_global(true).current_dir(root);
        builder.require_git(root.join(".git").exists());
        GitRules { patterns: builder.build_matchers().remove(0), tracked: None }
    }

    fn ignore(&mut self, below: &Path, is_folder: bool) -> bool {
        self.patterns.matched(below, is_folder).is_ignore()
            && !self.tracked.get_or_insert_with(|| tracked_in(self.patterns.root())).contains(below)
    }
}

/// None if Git cannot say, so that in doubt a file stays out.
fn tracked_in(root: &Path) -> HashSet<PathBuf> {
    let mut git = Command::new("git");
    // A repository's settings could name a monitor for Git to run.
    git.args(["-c", "core.fsmonitor=", "ls-files", "-z"]).current_dir(root).stdin(Stdio::null());
    let listed = git.output().map(|output| output.stdout).unwrap_or_default();
    let files = listed.split_str("\0").flat_map(|name| name.to_path());
    files.flat_map(Path::ancestors).map(Path::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::super::copies::copy_of;
    use super::super::walk::{files_under, files_within};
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
