//! `score`: runs a task's hidden cases on an attempt, which can read neither them nor the answer.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, anyhow, bail, ensure};
use bstr::ByteSlice;
use engine::oracle::Comparison;
use engine::store::{TaskFolder, patched, read_movable};
use exec::choose_tier;
use model::text::read_bytes;
use model::{Entry, Leaf, Passed, Report, Score, TaskManifest, Tree};

use super::checkout::{Workshop, judge};
use crate::workflow::Settings;
use crate::workflow::replay::{Replayed, oracle_for, replay};

const MAX_PATCH_BYTES: u64 = 64 << 20;

/// Whether each case passed, and what kept the source from running as it wished.
struct Tried {
    passes: Vec<bool>,
    failure: Option<String>,
}

/// `attempt` is a folder or a patch. Without one, the task's own source is taken as it now is.
pub fn score(settings: &Settings, task: &Path, attempt: Option<&Path>) -> Result<Score> {
    let folder = TaskFolder::open(task)?;
    let (task, suite, masked) = (&folder.manifest, folder.suite()?, folder.source()?);
    let entries = suite.every_entry()?;
    let targets = entries.iter().filter(|entry| task.link_of(entry).is_some()).count();
    ensure!(
        targets == task.chain.iter().map(|link| link.targets.len()).sum::<usize>(),
        "the task has lost some of its hidden cases"
    );
    let is_untouched = masked.id() == task.id;
    let attempt = match attempt {
        None if is_untouched => Ok(masked.clone()),
        None => Ok(read_movable(&folder.source_path())?),
        Some(path) if path.is_dir() => Ok(read_movable(path)?),
        Some(path) => {
            ensure!(is_untouched, "the task's visible/source was changed, so no patch can be applied to it");
            patched(&masked, &read_bytes(path, MAX_PATCH_BYTES)?)?
                .map_err(|said| format!("the patch does not apply: {said}"))
        }
    };
    let settings = Settings {
        must_confine: true,
        suite: Some(suite.folder.path.clone()),
        out: folder.path.clone(),
        warm_start: false,
        ..settings.clone()
    };
    settings.validate()?;
    choose_tier(settings.tier)?;
    let own = masked.0.get(&task.recipe.program).and_then(Leaf::content).filter(|_| is_untouched);
    let trusted =
        Some(own.and_then(|own| own.lines().next()).map(|line| line.to_str_lossy().into_owned()).unwrap_or_default());
    let workshop =
        Workshop { settings: &settings, suite: &suite, recipe: &task.recipe, hidden: folder.answers(), trusted };
    let tried = match attempt {
        Ok(mut tree) => {
            let cut = tree.cut_links_out(|path, link| is_untouched && masked.0.get(path) == Some(link));
            let tried = run(&workshop, task, &tree, &entries)?;
            let cut = cut.first().filter(|_| tried.passes.contains(&false));
            let said =
                cut.map(|link| format!("{} is a link that leads out of the attempt, and was left out", link.display()));
            Tried { failure: said.or(tried.failure), ..tried }
        }
        Err(failure) => Tried { passes: vec![false; entries.len()], failure: Some(failure) },
    };

    // A machine on which the answer fails too would blame every attempt.
    let failed: Vec<Entry> =
        entries.iter().zip(&tried.passes).filter(|(_, passes)| !**passes).map(|(entry, _)| entry.clone()).collect();
    if is_untouched && !failed.is_empty() {
        let gold = patched(&masked, &folder.gold_patch()?)?
            .map_err(|said| anyhow!("the gold patch does not apply: {said}"))?;
        let Tried { passes, failure } = run(&workshop, task, &gold, &failed)?;
        if passes.contains(&false) {
            bail!(
                "the gold patch fails here too, so no attempt can be scored: {}",
                failure.unwrap_or("its outcomes differ".into())
            );
        }
    }

    let (mut depths, mut guards) = (vec![Passed::default(); task.chain.len()], Passed::default());
    for (entry, passes) in entries.iter().zip(tried.passes) {
        let tally = task.link_of(entry).map_or(&mut guards, |link| &mut depths[link]);
        (tally.passed, tally.cases) = (tally.passed + usize::from(passes), tally.cases + 1);
    }
    let restored = depths.iter().take_while(|depth| depth.is_all()).count();
    Ok(Score {
        schema: Report::SCHEMA,
        task: task.id.clone(),
        resolved: failed.is_empty(),
        restored,
        share: restored as f64 / depths.len() as f64,
        depths,
        guards,
        failure: tried.failure,
    })
}

fn run(workshop: &Workshop, task: &TaskManifest, tree: &Tree, entries: &[Entry]) -> Result<Tried> {
    let checkout = workshop.checkout(workshop.settings.jobs)?;
    let replayed = checkout.fill(tree)?.map_err(|said| anyhow!(said)).and_then(|_| {
        let session = checkout.start()?;
        let oracle = oracle_for(&session, workshop.suite.interface()?, entries)?;
        let passes = |(entry, replayed): (&Entry, Replayed)| match replayed {
            Replayed::Passed(_) => true,
            Replayed::Failed(failure) => matches!(judge(&oracle, task, entry, &failure.actual), Comparison::Agrees(_)),
            Replayed::Unjudged(_) => false,
        };
        let passes = entries.iter().zip(replay(&session, &oracle, entries)?).map(passes).collect();
        Ok(Tried { passes, failure: oracle.read_trouble() })
    });
    ensure!(!workshop.settings.interrupt.load(Relaxed), "interrupted before the attempt was scored");
    Ok(replayed
        .unwrap_or_else(|error| Tried { passes: vec![false; entries.len()], failure: Some(format!("{error:#}")) }))
}
