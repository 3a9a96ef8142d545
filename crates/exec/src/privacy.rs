//! Which files of a folder stay out of suites, reports and tasks: those that Git ignores, and those that only their
//! owner may read. What the user names is never asked about.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use ignore::{IncrementalIgnore, WalkBuilder};
use model::text::abridged;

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

    /// For a real path in the folder.
    pub fn ignores(&mut self, place: &Path, is_folder: bool) -> bool {
        let rules = self.rules.entry(self.root.clone()).or_insert_with(|| GitRules::at(&self.root));
        place.strip_prefix(&self.root).is_ok_and(|below| rules.ignore(below, is_folder))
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
