//! `export`: a suite as a ProgramBench task.

use std::path::PathBuf;

use anyhow::{Context, Result};
use engine::oracle::Rules;
use engine::report::{Export, programbench, task_yaml};
use engine::store::{ExportFolder, Suite};

use super::references::References;
use super::{Settings, Steered};

/// Also gives notes.
pub fn export(settings: &Settings, references: &[PathBuf]) -> Result<(Export, Vec<String>)> {
    let suite = Suite::open(settings.suite()?)?;
    let (rules, folder) = (rules_for(settings, &suite)?, ExportFolder::open(&settings.out));
    let listed = folder.text_of(Export::LIST)?;
    let mut export = programbench(suite.every_entry()?, &rules, listed.as_deref())
        .with_context(|| format!("cannot export to {}", settings.out.display()))?;
    let mut notes = suite.folder.take_notes();
    let (hashes, earlier) = (References::of(&suite, references)?.hashes(), folder.text_of(Export::TASK)?);
    let task = task_yaml(&rules.name, &hashes, earlier.as_deref());
    let kept = earlier.filter(|_| task.is_none());
    if hashes.is_empty() {
        notes.push(
            "the original cannot be read, so its hash is not known; name a readable copy with --reference".into(),
        );
    }
    let lacks = hashes.iter().filter(|hash| kept.as_ref().is_some_and(|kept| !kept.contains(*hash)));
    notes.extend(lacks.map(|hash| format!("your {} was kept; add {hash} to its eval_clean_hashes", Export::TASK)));
    export.files.extend(task);
    folder.fill(&export.files)?;
    Ok((export, notes))
}

/// What the exported tests and `grade` both judge by.
pub(super) fn rules_for(settings: &Settings, suite: &Suite) -> Result<Rules> {
    let tolerances = Steered::of(settings, Some(suite))?.tolerances;
    let mut rules = Rules { name: suite.manifest.name.clone(), tolerances, ..settings.rules.clone() };
    rules.channels.retain(|channel| suite.manifest.channels.contains(channel));
    Ok(rules)
}
