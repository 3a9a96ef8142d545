//! `craft`: reads the source, surveys the suite, and forges tasks on every core until nothing or no time is left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, anyhow, bail, ensure};
use engine::craft::Project;
use engine::oracle::Oracle;
use engine::store::{Provenance, Suite, TaskSet, read_source, read_tree};
use exec::Clock;
use model::text::count;
use model::{Crafted, Dropped, Drops, Entry, Recipe, Report, TaskManifest, TasksAtDepth, Tree};

use super::bench::Bench;
use super::checkout::Workshop;
use super::forge::{Forge, Quota, Remover};
use super::masker::Masker;
use super::setback::Setback;
use super::survey::beginnings;
use crate::workflow::Settings;
use crate::workflow::replay::oracle_for;

pub struct CraftOrder {
    pub source: PathBuf,
    pub program: Option<PathBuf>,
    /// Files and folders of the source that go into the tasks even if they are private.
    pub included: Vec<PathBuf>,
    pub build: Option<String>,
    pub masker: Option<String>,
    pub most_tasks: Option<usize>,
}

pub fn craft(settings: &Settings, order: &CraftOrder, tell: &(dyn Fn(&str) + Sync)) -> Result<Crafted> {
    let clock = Clock::start(settings.time, settings.interrupt.clone());
    let suite = Suite::open(settings.suite()?)?;
    let folder =
        order.source.canonicalize().with_context(|| format!("cannot read the source {}", order.source.display()))?;
    let find = |given: &PathBuf| {
        let found = places_of(given, &folder).find(|path| folder.join(path).exists());
        found.with_context(|| format!("--include {} is not in the source", given.display()))
    };
    let mut named = order.included.iter().map(find).collect::<Result<Vec<_>>>()?;
    named.extend(order.program.iter().flat_map(|given| places_of(given, &folder)));
    let is_named = |path: &Path| named.iter().any(|named| path.starts_with(named) || named.starts_with(path));
    let (whole, notes) = read_source(&folder, &[suite.folder.path.canonicalize()?], is_named)?;
    // What was left out may be why the copy does not work.
    forge_tasks(settings, order, &suite, whole, notes.clone(), clock, tell)
        .map_err(|error| anyhow!([vec![format!("{error:#}")], notes].concat().join("\n")))
}

fn forge_tasks(
    settings: &Settings,
    order: &CraftOrder,
    suite: &Suite,
    mut whole: Tree,
    mut notes: Vec<String>,
    clock: Arc<Clock>,
    tell: &(dyn Fn(&str) + Sync),
) -> Result<Crafted> {
    let quota = Quota::of(suite.manifest.mode);
    let entries = beginnings(&suite.entries()?, quota.samples);
    ensure!(!entries.is_empty(), "suite {} has no case to run", suite.folder.path.display());
    let suite_path = suite.folder.path.canonicalize()?;
    let folder = order.source.canonicalize()?;
    let out = std::path::absolute(&settings.out)?.ancestors().find_map(|path| path.canonicalize().ok());
    ensure!(
        !out.is_some_and(|out| out.starts_with(&folder)),
        "--out lies in the source, which is never changed; give another"
    );
    let recipe = Recipe { program: program(order, &folder, &whole, suite)?, build: order.build.clone() };
    let originals: Vec<PathBuf> = suite.origins()?.into_iter().map(|origin| origin.path.into()).collect();
    let workshop = Workshop { settings, suite, recipe: &recipe, hidden: originals.clone(), trusted: None };

    let built = built_files(&workshop, &whole)?;
    whole.0.retain(|path, _| !built.iter().any(|built| path.starts_with(built)));
    let remover = match &order.masker {
        Some(command) => Remover::Masker(Masker::new(command, &whole, built)?),
        None => Remover::Syntax(
            Project::parse(whole.clone()).with_context(|| format!("in the source {}", order.source.display()))?,
        ),
    };
    let oracle = oracle(&workshop, &whole, &entries)?;
    let answers = [vec![folder, suite_path], originals].concat();
    let provenance =
        Provenance { source_id: whole.id(), recipe: recipe.clone(), has_masker: order.masker.is_some(), answers };
    let tasks = TaskSet::open(&settings.out, &provenance)?;
    let (made, most_tasks) = (tasks.manifests()?.len().into(), order.most_tasks.unwrap_or(usize::MAX));
    let bench = Bench {
        workshop,
        oracle,
        tasks,
        clock,
        tell,
        vouched: Default::default(),
        made,
        most_tasks,
        has_failed: false.into(),
    };

    let source = if let Remover::Syntax(source) = &remover { Some(source) } else { None };
    let total = entries.len();
    let (samples, is_surveyed) = bench.survey(&whole, source, entries)?;
    let (name, passed) = (recipe.program.display(), samples.all.len());
    ensure!(passed > 0 || is_surveyed, bench.clock.stop().before("a case was run"));
    ensure!(passed > 0, "{name} passes no case of the suite; `equivfuzz check` says why");
    ensure!(
        source.is_none() || !samples.parts_of(0..passed).is_clear(),
        "{name} runs no Python or JavaScript of its copy of the source; it must find its code from its own path, as with $(dirname \"$0\")"
    );
    let forge = Forge::new(&bench, &whole, &remover, &samples, quota);
    bench.forge_all(&forge)?;

    notes.extend(suite.folder.take_notes());
    if is_surveyed && passed * 10 < total * 9 {
        notes.push(format!("the source passes only {passed} of {}; the others are not used", count(total, "case")));
    }
    if let Remover::Masker(masker) = &remover {
        notes.extend(masker.first_failure.get().cloned());
    }
    let mut report = Crafted { cases: passed, notes, ..bench.report(&forge)? };
    report.complete &= is_surveyed;
    bench.tasks.save_report(&report)?;
    Ok(report)
}

/// The path from `folder`, if it lies there.
fn inside(path: &Path, folder: &Path) -> Option<PathBuf> {
    let resolved = path.parent()?.canonicalize().unwrap_or(path.parent()?.to_owned()).join(path.file_name()?);
    Some(resolved.strip_prefix(folder).ok()?.to_owned())
}

/// A flag may give a path from the current folder, or from the source.
fn places_of(given: &Path, folder: &Path) -> impl Iterator<Item = PathBuf> {
    let from_here = std::path::absolute(given).ok().filter(|path| path.exists()).and_then(|path| inside(&path, folder));
    from_here.into_iter().chain(inside(&folder.join(given), folder))
}

/// The one that was given, else the one that was recorded, else one with the suite's name, else the only one.
fn program(order: &CraftOrder, folder: &Path, whole: &Tree, suite: &Suite) -> Result<PathBuf> {
    let is_there = |path: &PathBuf| whole.0.contains_key(path) || order.build.is_some();
    if let Some(given) = &order.program {
        let found = places_of(given, folder).find(is_there);
        return found.with_context(|| format!("--program {} is not a file of the source", given.display()));
    }
    let recorded =
        suite.origins()?.into_iter().filter_map(|origin| inside(Path::new(&origin.path), folder)).find(is_there);
    let executables: Vec<&PathBuf> =
        whole.0.iter().filter(|(_, leaf)| leaf.is_executable()).map(|(path, _)| path).collect();
    let named = executables.iter().find(|path| path.ends_with(&suite.manifest.name));
    match recorded.as_ref().or(named.or(executables.first().filter(|_| executables.len() == 1)).copied()) {
        Some(found) => Ok(found.clone()),
        None => {
            bail!("it is not clear which file of {} starts the program; name it with --program", order.source.display())
        }
    }
}

/// The files and folders that the build writes. Left in a task, they would hold its answer.
fn built_files(workshop: &Workshop, whole: &Tree) -> Result<Vec<PathBuf>> {
    if workshop.recipe.build.is_none() {
        return Ok(Vec::new());
    }
    let checkout = workshop.checkout(1)?;
    let mut built = checkout.fill(whole)?.map_err(|said| anyhow!(said))?;
    let is_cache = |tag: &Path| tag.ends_with("CACHEDIR.TAG") && tag.components().count() > 1;
    let after = read_tree(&checkout.source)?;
    built.extend(after.0.keys().filter(|path| is_cache(path)).filter_map(|tag| Some(tag.parent()?.to_owned())));
    built.extend(after.0.into_keys().filter(|path| !whole.0.contains_key(path)));
    Ok(built)
}

fn oracle(workshop: &Workshop, whole: &Tree, entries: &[Entry]) -> Result<Arc<Oracle>> {
    let checkout = workshop.checkout(1)?;
    checkout.fill(whole)?.map_err(|said| anyhow!("without the files that it wrote before, {said}"))?;
    let oracle = checkout.start().and_then(|session| oracle_for(&session, workshop.suite.interface()?, entries));
    oracle.context("in a copy of the source, where the program must find its code from its own path")
}

/// A masker that failed, as when its model was out of reach, may work next time.
fn is_final(drops: &Drops) -> bool {
    !drops.contains_key(&Dropped::MaskerFailed)
}

impl Bench<'_> {
    fn forge_all(&self, forge: &Forge) -> Result<()> {
        let (tried, all, next) = (self.tasks.tried()?, &forge.behaviours.all, AtomicUsize::new(0));
        self.in_lanes(|| {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|at| *at < all.len());
            for at in turns.filter(|at| !tried.get(&all[*at].id).is_some_and(is_final)) {
                (self.tell)(&format!("{} from {at} of {}", count(self.made(), "task"), count(all.len(), "behaviour")));
                match forge.tasks_from(at) {
                    Ok(drops) => self.tasks.finish(&all[at].id, &drops)?,
                    Err(Setback::Trouble(error)) if !self.clock.is_interrupted() => return Err(error),
                    Err(_) => break,
                }
            }
            Ok(())
        })
    }

    fn report(&self, forge: &Forge) -> Result<Crafted> {
        let (tries, mut tasks) = (self.tasks.tried()?, self.tasks.manifests()?);
        let tried: Vec<&Drops> = forge.behaviours.all.iter().filter_map(|behaviour| tries.get(&behaviour.id)).collect();
        let mut dropped: Drops = BTreeMap::new();
        tried.iter().copied().flatten().for_each(|(reason, count)| *dropped.entry(*reason).or_default() += count);
        tasks.sort_by_key(|task| (task.depth, task.size.lines, task.id.clone()));
        let row = |alike: &[TaskManifest]| TasksAtDepth {
            depth: alike[0].depth,
            tasks: alike.len(),
            median_lines: alike[alike.len() / 2].size.lines,
        };
        Ok(Crafted {
            schema: Report::SCHEMA,
            complete: tried.iter().filter(|drops| is_final(drops)).count() == forge.behaviours.all.len(),
            seconds: Report::seconds_in(self.clock.elapsed()),
            cases: 0,
            behaviours: forge.behaviours.all.len(),
            behaviours_tried: tried.len(),
            depths: tasks.chunk_by(|one, other| one.depth == other.depth).map(row).collect(),
            dropped,
            tasks,
            notes: Vec::new(),
        })
    }
}
