//! The folder that `craft` fills: whole tasks, and what a later run need not do again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::folder::{Folder, MAX_FILE_BYTES};
use super::{Suite, read_tree, write_tree};
use crate::model::text::read_bytes;
use crate::model::{Crafted, CraftedTask, Drops, Entry, Recipe, TaskManifest, Tree};
use crate::sandbox::remove_tree;

const PROVENANCE: &str = "progress/made-from.json";
const MANIFEST: &str = "manifest.json";
const SOURCE: &str = "visible/source";
const HIDDEN_SUITE: &str = "hidden/suite";
const GOLD_PATCH: &str = "hidden/gold.patch";

/// What the tasks of a folder were made from.
#[derive(Serialize, Deserialize)]
pub struct Provenance {
    pub source_id: String,
    pub recipe: Recipe,
    pub has_masker: bool,
    /// The source and the suite, which an attempt must not read.
    pub answers: Vec<PathBuf>,
}

/// By a case's id, the statements that it runs. Nothing if the source does not pass it.
pub type Measured = BTreeMap<String, Option<Vec<usize>>>;

pub struct TaskSet {
    folder: Folder,
    _lock: File,
}

impl TaskSet {
    pub fn open(path: &Path, provenance: &Provenance) -> Result<TaskSet> {
        let (folder, shown) = (Folder::at(path), path.display());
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
        folder.write(PROVENANCE, &serde_json::to_vec(provenance)?)?;
        remove_tree(&path.join("progress/unfinished"))?;
        Ok(TaskSet { folder, _lock: lock })
    }

    pub fn measured(&self) -> Result<Measured> {
        Ok(self.folder.read_all::<Measured>("progress/coverage")?.into_iter().flatten().collect())
    }

    pub fn add_measured(&self, batch: &Measured) -> Result<()> {
        self.folder.add("progress/coverage", batch).map(drop)
    }

    /// By their ids, the behaviours whose tasks are all made or dropped.
    pub fn finished(&self) -> Result<BTreeMap<String, Drops>> {
        Ok(self.folder.read_all("progress/behaviours")?.into_iter().collect())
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
        let unfinished = self.folder.path.join("progress/unfinished");
        fs::create_dir_all(&unfinished)?;
        let top = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o777)).tempdir_in(unfinished)?;
        let folder = Folder::at(top.path());
        write_tree(&task.source, &top.path().join(SOURCE))?;
        folder.write("visible/statement.md", statement.as_bytes())?;
        copy_suite(suite, task.examples.iter().map(|example| &example.entry), &top.path().join("visible/examples"))?;
        copy_suite(suite, &task.hidden, &top.path().join(HIDDEN_SUITE))?;
        folder.write(GOLD_PATCH, &task.gold_patch)?;
        folder.write(MANIFEST, &serde_json::to_vec_pretty(&task.manifest)?)?;
        match fs::rename(top.path(), self.path_of(&task.manifest.id)) {
            Err(_) if self.has(&task.manifest.id) => Ok(false),
            moved => moved.map(|()| true).with_context(|| format!("cannot write {}", self.folder.path.display())),
        }
    }

    pub fn save_report(&self, report: &Crafted) -> Result<()> {
        self.folder.write("craft.json", &serde_json::to_vec_pretty(report)?)
    }
}

fn copy_suite<'a>(suite: &Suite, entries: impl IntoIterator<Item = &'a Entry>, path: &Path) -> Result<()> {
    let copy = Suite::open_or_create(path, suite.manifest.clone())?;
    copy.add_subject(&suite.interface()?, None)?;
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

    pub fn source(&self) -> Result<Tree> {
        read_tree(&self.path.join(SOURCE), &[])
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
        let provenance: Option<Provenance> = Folder::at(set).read(PROVENANCE).ok().flatten();
        let beside =
            provenance.into_iter().flat_map(|provenance| provenance.answers.into_iter().chain([set.to_owned()]));
        beside.chain([self.path.clone()]).collect()
    }
}
