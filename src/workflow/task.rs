//! `task`: does removing a feature break just what it should?

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use engine::report::unjudged_reason;
use engine::store::Suite;
use model::{Broken, Entry, Task, Unjudged};

use super::Settings;
use super::replay::{Replayed, oracle_for, replay};
use super::session::Session;

pub fn verify_task(settings: &Settings, removed: &Path, whole: &Path) -> Result<Task> {
    let suite = Suite::open(settings.suite()?)?;
    let entries = suite.every_entry()?;
    ensure!(!entries.is_empty(), "suite {} has no case to run", suite.folder.path.display());
    let first_differences = |program: &Path| -> Result<Vec<Option<usize>>> {
        let settings = Settings { original: None, rebuilt: Some(program.to_owned()), time: None, ..settings.clone() };
        let session = Session::open(&settings, Some(&suite))?;
        let oracle = oracle_for(&session, suite.interface()?, &entries)?;
        let step = |result| match result {
            Replayed::Passed(_) => Ok(None),
            Replayed::Failed(mismatch) => Ok(Some(mismatch.difference.step)),
            Replayed::Unjudged(Unjudged::StreamVaries) => Ok(None),
            Replayed::Unjudged(reason) => {
                Err(anyhow::anyhow!("a case was not judged, because {}", unjudged_reason(reason)))
            }
        };
        replay(&session, &oracle, &entries)?.into_iter().map(step).collect()
    };
    let (without, with) = (first_differences(removed)?, first_differences(whole)?);
    let mut broken = BTreeMap::new();
    let mut blocked = 0;
    for ((Entry { case, .. }, step), whole_step) in entries.iter().zip(&without).zip(&with) {
        let Some(step) = *step else { continue };
        blocked += usize::from(step + 1 < case.steps.len());
        let case = case.up_to(step);
        let restored = whole_step.is_none_or(|later| later > step);
        broken.insert(
            (case.depth(), case.size(), case.id()),
            Broken { id: case.id(), depth: case.depth(), restored, case },
        );
    }
    let not_restored = with.iter().flatten().count();
    let unaffected = without.iter().filter(|step| step.is_none()).count();
    Ok(Task {
        schema: 1,
        valid: !broken.is_empty() && not_restored == 0,
        cases: entries.len(),
        unaffected,
        blocked,
        not_restored,
        broken: broken.into_values().collect(),
    })
}
