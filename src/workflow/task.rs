//! `task`: does removing a feature break just what it should?

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Settings;
use super::replay::{Replayed, referee_for, replay};
use super::session::Session;
use crate::model::{Case, Entry};
use crate::store::Suite;

#[derive(Serialize)]
pub struct Task {
    pub schema: u32,
    /// Something breaks, and the whole program passes every case.
    pub valid: bool,
    pub cases: usize,
    pub unaffected: usize,
    /// Cases that go on past a broken behaviour.
    pub blocked: usize,
    /// Cases that the whole program fails.
    pub not_restored: usize,
    pub broken: Vec<Broken>,
}

/// A behaviour that the removal breaks. All its earlier steps still pass.
#[derive(Serialize)]
pub struct Broken {
    pub id: String,
    pub depth: usize,
    pub restored: bool,
    pub case: Case,
}

pub fn verify_task(settings: &Settings, removed: &Path, whole: &Path) -> Result<Task> {
    let suite = Suite::open(settings.suite()?)?;
    let entries = suite.entries()?;
    ensure!(!entries.is_empty(), "suite {} has no case to run", suite.folder.path.display());
    let first_differences = |program: &Path| -> Result<Vec<Option<usize>>> {
        let settings = Settings { original: None, rebuilt: Some(program.to_owned()), time: None, ..settings.clone() };
        let session = Session::open(&settings, Some(&suite), &[])?;
        let referee = referee_for(&session, suite.interface()?, &entries)?;
        let step = |result| match result {
            Replayed::Passed => Ok(None),
            Replayed::Failed(dispute) => Ok(Some(dispute.difference.step)),
            Replayed::NotRun => Err(anyhow::anyhow!("interrupted")),
        };
        replay(&session, &referee, &entries)?.into_iter().map(step).collect()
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
