//! The folder that `craft` fills: whole tasks, and what a later run need not do again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use model::text::read_bytes;
use model::{Crafted, CraftedTask, Dropped, Drops, Entry, Recipe, TaskManifest, Tree};
use sandbox::remove_tree;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, MAX_FILE_BYTES};
use super::ownership::claim;
use super::{Suite, read_tree, write_tree};

const PROVENANCE: &str = "progress/made-from.json";
/// A task's own copy, which goes with it wherever it is taken.
const TASK_PROVENANCE: &str = "hidden/made-from.json";
const UNFINISHED: &str = "progress/unfinished";
const REPORT: &str = "craft.json";
const MANIFEST: &str = "manifest.json";
const SOURCE: &str = "visible/source";
const HIDDEN_SUITE: &str = "hidden/suite";
const GOLD_PATCH: &str = "hidden/gold.patch";

/// What the tasks of a folder were made from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provenance {
    pub source_id: String,
    pub recipe: Recipe,
    pub has_masker: bool,
    /// The source, the suite and the tasks, which an attempt must not read.
    pub answers: Vec<PathBuf>,
}

/// By a case's id, the statements that it runs. Nothing if the source does not pass it.
pub type Measured = BTreeMap<String, Option<Vec<usize>>>;

pub struct TaskSet {
    folder: Folder,
    provenance: Vec<u8>,
    _lock: File,
}

impl TaskSet {
    pub fn open(path: &Path, provenance: &Provenance) -> Result<TaskSet> {
        let (folder, shown) = (Folder::at(path), path.display());
        claim(path, if path.join(PROVENANCE).exists() { &[REPORT] } else { &[REPORT, "progress", "tasks"] })?;
        let lock = fs::create_dir_all(path.join("tasks")).and_then(|()| File::open(path.join("tasks")));
        let lock = lock.with_context(|| format!("cannot write {shown}"))?;
        lock.try_lock().with_context(|| format!("another craft is filling {shown}"))?;
        if let Some(earlier) = folder.read::<Provenance>(PROVENANCE)? {
            let facts = |one: &Provenance| (one.source_id.clone(), one.recipe.clone(), one.has_masker);
            ensure!(
                facts(&earlier) == facts(provenance),
                "the tasks in {shown} are from another source, --program, --build or --masker; give another --out"
            );
        }
        let answers = provenance.answers.iter().cloned().chain([path.canonicalize()?]).collect();
        let provenance = serde_json::to_vec(&Provenance { answers, ..provenance.clone() })?;
        folder.write(PROVENANCE, &provenance)?;
        let left = fs::read_dir(path.join(UNFINISHED)).into_iter().flatten().flatten();
        let mut halves = left.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".tmp"));
        halves.try_for_each(|half| remove_tree(&half.path()))?;
        Ok(TaskSet { folder, provenance, _lock: lock })
    }

    pub fn measured(&self) -> Result<Measured> {
        Ok(self.folder.read_all::<Measured>("progress/coverage")?.into_iter().flatten().collect())
    }

    pub fn add_measured(&self, batch: &Measured) -> Result<()> {
        self.folder.add("progress/coverage", batch).map(drop)
    }

    /// By their ids, the behaviours that were tried. A try in which the masker worked counts over one in which it failed.
    pub fn tried(&self) -> Result<BTreeMap<String, Drops>> {
        let mut tries: Vec<(String, Drops)> = self.folder.read_all("progress/behaviours")?;
        tries.sort_by_key(|(_, drops)| !drops.contains_key(&Dropped::MaskerFailed));
        Ok(tries.into_iter().collect())
    }

    pub fn finish(&self, behaviour: &str, drops: &Drops) -> Result<()> {
        self.folder.add("progress/behaviours", &(behaviour, drops)).map(drop)
    }

    fn path_of(&self, id: &str) -> PathBuf {
        self.folder.path.join("tasks").join(id)
    }

    pub fn has(&self, id: &str) -> bool {
        self.path_of(id).exists()
    }

    pub fn manifests(&self) -> Result<Vec<TaskManifest>> {
        let folders = fs::read_dir(self.folder.path.join("tasks"))?.flatten().map(|entry| entry.path());
        folders.filter(|path| path.is_dir()).map(|path| Ok(TaskFolder::open(&path)?.manifest)).collect()
    }

    /// A kill leaves the whole task or nothing. Says whether it is new.
    pub fn add(&self, task: &CraftedTask, statement: &str, suite: &Suite) -> Result<bool> {
        let unfinished = self.folder.path.join(UNFINISHED);
        fs::create_dir_all(&unfinished)?;
        let top = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o777)).tempdir_in(unfinished)?;
        let folder = Folder::at(top.path());
        write_tree(&task.source, &top.path().join(SOURCE))?;
        folder.write("visible/statement.md", statement.as_bytes())?;
        copy_suite(suite, task.examples.iter().map(|example| &example.entry), &top.path().join("visible/examples"))?;
        copy_suite(suite, &task.hidden, &top.path().join(HIDDEN_SUITE))?;
        folder.write(GOLD_PATCH, &task.gold_patch)?;
        folder.write(TASK_PROVENANCE, &self.provenance)?;
        folder.write(MANIFEST, &serde_json::to_vec_pretty(&task.manifest)?)?;
        match fs::rename(top.path(), self.path_of(&task.manifest.id)) {
            Err(_) if self.has(&task.manifest.id) => Ok(false),
            moved => moved.map(|()| true).with_context(|| format!("cannot write {}", self.folder.path.display())),
        }
    }

    pub fn save_report(&self, report: &Crafted) -> Result<()> {
        self.folder.write(REPORT, &serde_json::to_vec_pretty(report)?)
    }
}

fn copy_suite<'a>(suite: &Suite, entries: impl IntoIterator<Item = &'a Entry>, path: &Path) -> Result<()> {
    let copy = Suite::open_or_create(path, suite.manifest.clone())?;
    copy.add_interface(&suite.interface()?)?;
    copy.remember(&suite.steering()?)?;
    entries.into_iter().try_for_each(|entry| copy.add_entry(entry).map(drop))
}

pub struct TaskFolder {
    pub path: PathBuf,
    pub manifest: TaskManifest,
}

impl TaskFolder {
    pub fn open(path: &Path) -> Result<TaskFolder> {
        let shown = path.display();
        let manifest: Option<serde_json::Value> = Folder::at(path).read(MANIFEST)?;
        let manifest = manifest.filter(|manifest| manifest.get("chain").is_some());
        let manifest =
            manifest.with_context(|| format!("{shown} is not a task; `equivfuzz craft` writes them under tasks/"))?;
        ensure!(
            manifest["format"].as_u64() <= Some(TaskManifest::FORMAT.into()),
            "the task {shown} has a newer format version; upgrade equivfuzz"
        );
        let manifest: TaskManifest =
            serde_json::from_value(manifest).with_context(|| format!("{shown}/{MANIFEST} is damaged"))?;
        let stays_inside = manifest.recipe.program.components().all(|part| matches!(part, Component::Normal(_)));
        let has_targets = !manifest.chain.is_empty() && manifest.chain.iter().all(|link| !link.targets.is_empty());
        ensure!(
            stays_inside && has_targets,
            "{shown}/{MANIFEST} is damaged: it needs targets, and a program in the source"
        );
        Ok(TaskFolder { path: path.canonicalize()?, manifest })
    }

    pub fn source_path(&self) -> PathBuf {
        self.path.join(SOURCE)
    }

    pub fn source(&self) -> Result<Tree> {
        read_tree(&self.source_path())
    }

    pub fn suite(&self) -> Result<Suite> {
        Suite::open(&self.path.join(HIDDEN_SUITE))
    }

    pub fn gold_patch(&self) -> Result<Vec<u8>> {
        read_bytes(&self.path.join(GOLD_PATCH), MAX_FILE_BYTES)
    }

    /// Every folder that is known to hold the answer. The other tasks of its set do.
    pub fn answers(&self) -> Vec<PathBuf> {
        let set = self.path.ancestors().nth(2).unwrap_or(&self.path);
        let answers = |folder: &Path, name| Some(Folder::at(folder).read::<Provenance>(name).ok()??.answers);
        let of_set = answers(set, PROVENANCE).map(|answers| [answers, vec![set.to_owned()]].concat());
        let others =
            self.path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let tasks = others.filter(|other| other.join(GOLD_PATCH).exists()).filter(|_| of_set.is_none());
        let tasks: Vec<PathBuf> = tasks.chain([self.path.clone()]).collect();
        of_set.into_iter().chain(answers(&self.path, TASK_PROVENANCE)).flatten().chain(tasks).collect()
    }
}
