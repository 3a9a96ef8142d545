//! A suite: a manifest, and files that are named by their content and never changed.

use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use model::text::abridged;
use model::{Channel, Entry, Finding, Interface, ProgramKind, Reason, Swept, content_id, quick_hash};
use serde::{Deserialize, Serialize};

use super::agreements::{self, Changes};
use super::folder::{Damaged, Folder, remove, to_json};
use super::ownership::claim;
use super::steering::{self, Dated};
use super::{History, Journal, Run, trees};

const MANIFEST: &str = "manifest.json";
/// Format 2 adds `trees/` and fields of cases to format 1, whose files it reads as they are.
const FORMAT: u32 = 2;
pub(super) const PARTS: [&str; 8] =
    ["cases", "findings", "runs", "interfaces", "sweeps", steering::PART, agreements::PART, "originals"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// The `argv[0]` with which the outcomes were recorded.
    pub name: String,
    pub mode: ProgramKind,
    /// The channels that the outcomes hold.
    pub channels: Vec<Channel>,
}

/// An original from which cases were recorded, known without reading it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub path: String,
    pub size: u64,
    pub modified: i64,
}

pub struct Suite {
    pub folder: Folder,
    pub manifest: Manifest,
    /// The manifest on disk has this release's format.
    is_current: AtomicBool,
}

impl Manifest {
    pub fn new(name: &str, mode: ProgramKind, channels: Vec<Channel>) -> Self {
        Manifest { format: FORMAT, name: name.to_owned(), mode, channels }
    }
}

impl Origin {
    pub fn of(path: &Path) -> Option<Origin> {
        let found = path.metadata().ok()?;
        Some(Origin { path: path.to_str()?.to_owned(), size: found.len(), modified: found.mtime() })
    }
}

impl Suite {
    pub fn exists(path: &Path) -> bool {
        path.join(MANIFEST).symlink_metadata().is_ok()
    }

    /// For reading, which changes nothing.
    pub fn open(path: &Path) -> Result<Suite> {
        let folder = Folder::at(path);
        let shown = path.display();
        let missing = || {
            format!(
                "{shown} is not a suite: it has no {MANIFEST}; make one with `equivfuzz record ORIGINAL --suite {shown}`"
            )
        };
        let manifest: serde_json::Value = folder.read(MANIFEST)?.with_context(missing)?;
        match manifest["format"].as_u64() {
            Some(format) if format > u64::from(FORMAT) => bail!(
                "suite {shown} has format version {format}, and this equivfuzz reads up to {FORMAT}; upgrade equivfuzz"
            ),
            Some(1..) => {}
            _ => bail!("{shown}/{MANIFEST} has no format version, so it is no suite's; choose another folder"),
        }
        let manifest: Manifest =
            serde_json::from_value(manifest).with_context(|| format!("{shown}/{MANIFEST} is damaged"))?;
        ensure!(!manifest.name.contains('\0') && manifest.name.len() < 4096, "{shown}/{MANIFEST} has an unusable name");
        Ok(Suite { folder, is_current: (manifest.format == FORMAT).into(), manifest })
    }

    /// For a command that writes: from here on, a damaged file is moved to `damaged/`.
    pub fn tidied(mut self) -> Suite {
        self.folder.tidies = true;
        self
    }

    /// Fails unless `path` is a suite that this release can write, or can become one and take in no file of the user's.
    pub fn claim(path: &Path) -> Result<()> {
        if Self::exists(path) {
            Self::open(path).map(drop)
        } else {
            claim(path, &[&PARTS[..], &["journal", trees::PART]].concat())
        }
    }

    pub fn open_or_create(path: &Path, manifest: Manifest) -> Result<Suite> {
        if !Self::exists(path) {
            Self::claim(path)?;
            Folder::at(path).write(MANIFEST, &to_json(&manifest)?)?;
        }
        let suite = Self::open(path)?.tidied();
        suite.ensure_is_for(&manifest.name, manifest.mode).map(|()| suite)
    }

    pub fn ensure_is_for(&self, other_name: &str, other_mode: ProgramKind) -> Result<()> {
        let Manifest { name, mode, .. } = &self.manifest;
        ensure!(
            (name.as_str(), *mode) == (other_name, other_mode),
            "suite {} is for `{name}` in {mode} mode, not for `{other_name}` in {other_mode} mode; \
             use another folder, or --name and --mode",
            self.folder.path.display()
        );
        Ok(())
    }

    /// The suite at `path`, or the suites of a campaign's pairs directly under it, by name.
    pub fn all_under(path: &Path) -> Result<Vec<(PathBuf, Suite)>> {
        let mut names = Self::names_under(path);
        names.retain(|name| Self::exists(&path.join(name)));
        if names.is_empty() {
            names.push(PathBuf::new());
        }
        names.into_iter().map(|name| Ok((name.clone(), Self::open(&Self::path_of(path, &name))?))).collect()
    }

    /// The empty name for `path` itself, or else those of its pairs. A campaign that failed
    /// before it made its suite left only a journal, which counts here.
    pub fn names_under(path: &Path) -> Vec<PathBuf> {
        let is_begun = |path: &Path| Self::exists(path) || Journal::exists(path);
        let inner = std::fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()) && is_begun(&entry.path()));
        let mut names: Vec<PathBuf> = inner.map(|entry| entry.file_name().into()).collect();
        names.sort();
        if Self::exists(path) || (names.is_empty() && is_begun(path)) { vec![PathBuf::new()] } else { names }
    }

    /// Where the suite with one of those names lies.
    pub fn path_of(root: &Path, name: &Path) -> PathBuf {
        root.components().chain(name.components()).collect()
    }

    /// The case files that [`entries`](Self::entries) could not read. Call that first.
    pub fn damaged_cases(&self) -> Vec<Damaged> {
        let cases = self.folder.path.join("cases");
        self.folder.damaged().into_iter().filter(|file| file.path.starts_with(&cases)).collect()
    }

    /// Every stored file, also those that a later revision replaces.
    pub fn files(&self) -> Result<Vec<(PathBuf, Entry)>> {
        self.folder.read_each("cases", |path, entry: Entry| entry.validate().map(|()| (path.to_owned(), entry)))
    }

    /// Each case once, in an order that depends only on the content.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut files = self.files()?;
        let mut current = current_files(&files).into_iter();
        files.retain(|_| current.next() == Some(true));
        Ok(files.into_iter().map(|(_, entry)| entry).collect())
    }

    /// For a score, which a lost case would raise. Fails if one is damaged.
    pub fn every_entry(&self) -> Result<Vec<Entry>> {
        let entries = self.entries()?;
        let damaged: Vec<String> = self.damaged_cases().iter().map(Damaged::to_string).collect();
        ensure!(damaged.is_empty(), "{}", abridged(&damaged, 4));
        Ok(entries)
    }

    /// Of several that were learned, the one that knows most.
    pub fn interface(&self) -> Result<Interface> {
        let sound = |_: &Path, interface: Interface| {
            if interface.is_sound() { Ok(interface) } else { bail!("it is not an interface") }
        };
        let known = self.folder.read_each("interfaces", sound)?;
        Ok(known
            .into_iter()
            .max_by_key(|interface| {
                (interface.option_count(), interface.commands.len(), interface.example_sources.len())
            })
            .unwrap_or_else(Interface::blank))
    }

    pub fn origins(&self) -> Result<Vec<Origin>> {
        self.folder.read_all("originals")
    }

    /// The furthest that any run got in each sweep.
    pub fn swept(&self) -> Result<Swept> {
        let mut furthest = Swept::new();
        for (walk, moves) in self.folder.read_all::<Swept>("sweeps")?.into_iter().flatten() {
            furthest.entry(walk).and_modify(|most| *most = moves.max(*most)).or_insert(moves);
        }
        Ok(furthest)
    }

    pub fn add_swept(&self, swept: &Swept) -> Result<()> {
        if swept.is_empty() { Ok(()) } else { self.folder.add("sweeps", swept).map(drop) }
    }

    pub fn history(&self) -> Result<History> {
        let findings =
            self.folder.read_each("findings", |_, finding: Finding| finding.case.validate().map(|()| finding))?;
        Ok(History::new(self.folder.read_all("runs")?, findings))
    }

    /// An older release must refuse the suite from here on, or it would set new cases aside as damaged.
    fn upgrade(&self) -> Result<()> {
        if !self.is_current.load(Relaxed) {
            self.folder.replace(MANIFEST, &to_json(&Manifest { format: FORMAT, ..self.manifest.clone() })?, 0o666)?;
            self.is_current.store(true, Relaxed);
        }
        Ok(())
    }

    pub fn add_entry(&self, entry: &Entry) -> Result<bool> {
        self.upgrade()?;
        self.folder.add("cases", entry)
    }

    /// What changes from run to run is left out, so that the same finding is the same file.
    pub fn add_finding(&self, finding: &Finding) -> Result<bool> {
        self.upgrade()?;
        self.folder.add(
            "findings",
            &Finding {
                cases: 1,
                status: None,
                pair: None,
                reason: None,
                screenshots: Vec::new(),
                lines: Vec::new(),
                variants: Vec::new(),
                covers: Default::default(),
                examples: Vec::new(),
                ordinary: 0,
                own: 0,
                broke: false,
                ..finding.clone()
            },
        )
    }

    pub fn add_run(&self, run: &Run) -> Result<bool> {
        self.folder.add("runs", run)
    }

    pub fn add_interface(&self, interface: &Interface) -> Result<()> {
        self.folder.add("interfaces", interface).map(drop)
    }

    pub fn add_origin(&self, origin: Option<Origin>) -> Result<()> {
        origin.map_or(Ok(()), |origin| self.folder.add("originals", &origin).map(drop))
    }

    /// Adds what `other` has and this lacks. Returns how many case files that was.
    pub fn absorb(&self, other: &Suite) -> Result<usize> {
        let mut cases = 0;
        for part in PARTS {
            // A failed write must not pass for a damaged source, so it is carried inside.
            let added = match part {
                "cases" => {
                    other.folder.read_each(part, |_, entry: Entry| entry.validate().map(|()| self.add_entry(&entry)))?
                }
                "findings" => other.folder.read_each(part, |_, finding: Finding| Ok(self.add_finding(&finding)))?,
                "runs" => other.folder.read_each(part, |_, run: Run| Ok(self.add_run(&run)))?,
                "interfaces" => {
                    other.folder.read_each(part, |_, interface: Interface| Ok(self.folder.add(part, &interface)))?
                }
                "sweeps" => other.folder.read_each(part, |_, swept: Swept| Ok(self.folder.add(part, &swept)))?,
                steering::PART => other.folder.read_each(part, |_, dated: Dated| Ok(self.folder.add(part, &dated)))?,
                agreements::PART => {
                    other.folder.read_each(part, |_, changes: Changes| Ok(self.folder.add(part, &changes)))?
                }
                _ => other.folder.read_each(part, |_, origin: Origin| Ok(self.folder.add(part, &origin)))?,
            };
            let added = added.into_iter().collect::<Result<Vec<bool>>>()?;
            cases += if part == "cases" { added.into_iter().filter(|is_new| *is_new).count() } else { 0 };
        }
        Ok(cases)
    }

    /// Removes the case files that `keeps` does not want, and those that are replaced. It is given the current ones.
    /// A file that the user put there stays.
    pub fn prune(&self, keeps: impl FnOnce(&[&Entry]) -> Vec<bool>) -> Result<(usize, usize)> {
        let files = self.files()?;
        let current = current_files(&files);
        let entries: Vec<&Entry> =
            files.iter().zip(&current).filter(|(_, is_current)| **is_current).map(|((_, entry), _)| entry).collect();
        let mut wanted = keeps(&entries).into_iter();
        let (mut kept, mut removed) = (0, 0);
        for ((path, _), is_current) in files.iter().zip(current) {
            if (is_current && wanted.next() == Some(true)) || !is_as_written(path) {
                kept += usize::from(is_current);
            } else {
                removed += usize::from(remove(path)?);
            }
        }
        Ok((kept, removed))
    }
}

/// A file is named by its content, so one that was edited is the user's.
fn is_as_written(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|json| path.file_stem().is_some_and(|stem| *stem == *content_id(&json, 20)))
}

/// Of the files that hold one case, the highest counts.
pub(super) type Rank = (u32, bool, Reason, usize);

pub(super) fn rank(entry: &Entry) -> Rank {
    (entry.revision, entry.stands_for.is_some(), entry.source, entry.effects.len())
}

/// For each file, whether it is the one that counts for its case.
pub(super) fn current_of<K: Hash + Eq>(files: impl ExactSizeIterator<Item = (K, Rank)>) -> Vec<bool> {
    let mut current = vec![false; files.len()];
    let mut best: HashMap<K, (Rank, usize)> = HashMap::default();
    for (at, (case, rank)) in files.enumerate() {
        let holder = best.entry(case).or_insert((rank, at));
        if rank > holder.0 {
            *holder = (rank, at);
        }
    }
    best.into_values().for_each(|(_, at)| current[at] = true);
    current
}

fn current_files(files: &[(PathBuf, Entry)]) -> Vec<bool> {
    current_of(files.iter().map(|(_, entry)| (quick_hash(&entry.case), rank(entry))))
}

#[cfg(test)]
mod tests {
    use model::{Bytes, Case, Expectation, FileEntry, Outcome, Step, StepOutcome};
    use proptest::prelude::*;

    use super::*;

    fn suite_with(entries: &[Entry]) -> (tempfile::TempDir, Suite) {
        let home = tempfile::tempdir().unwrap();
        let suite =
            Suite::open_or_create(home.path(), Manifest::new("x", ProgramKind::Cli, Channel::ALL.into())).unwrap();
        entries.iter().for_each(|entry| _ = suite.add_entry(entry).unwrap());
        (home, suite)
    }

    fn entry() -> impl Strategy<Value = Entry> {
        let bytes = |most: usize| prop::collection::vec(any::<u8>(), 0..most).prop_map(Bytes);
        ("[ab]", bytes(2), bytes(20), 0..2u32).prop_map(|(arg, content, stdout, revision)| {
            let case = Case { files: vec![FileEntry::file("f", content)], steps: vec![Step::with_args([arg])] };
            let outcome = Outcome { steps: vec![StepOutcome { stdout, ..StepOutcome::default() }] };
            Entry { revision, ..Entry::new(case, Expectation::exactly(outcome), Reason::Search) }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]

        #[test]
        fn a_stored_case_reads_back_the_same(entry in entry()) {
            prop_assert_eq!(suite_with(std::slice::from_ref(&entry)).1.entries().unwrap(), [entry]);
        }

        #[test]
        fn merging_commutes_and_is_idempotent(left in prop::collection::vec(entry(), 0..6), right in prop::collection::vec(entry(), 0..6)) {
            let ((_a, one), (_b, other)) = (suite_with(&left), suite_with(&right));
            one.absorb(&suite_with(&right).1).unwrap();
            other.absorb(&suite_with(&left).1).unwrap();
            prop_assert_eq!(one.entries().unwrap(), other.entries().unwrap());
            prop_assert_eq!(one.absorb(&other).unwrap(), 0);
        }
    }
}
