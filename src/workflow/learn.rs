//! `learn`: the interface, and what a short search shows of it.

use std::time::Duration;

use anyhow::{Result, ensure};
use engine::report::Learned;
use model::ProgramKind;

use super::Settings;
use super::compare::explore;

const USUAL_BUDGET: Duration = Duration::from_secs(10);

/// Stores nothing, also with a suite.
pub fn learn(settings: &Settings) -> Result<Learned> {
    ensure!(settings.mode.unwrap_or_default() == ProgramKind::Cli, "`learn` is for command-line programs");
    let explored = explore(&Settings { rebuilt: None, suite: None, ..settings.or_for(USUAL_BUDGET) }, "learn")?;
    let overlay = settings.steering.interface.as_ref().map(|file| file.overlay.clone()).unwrap_or_default();
    let (interface, formats) = (explored.oracle.interface.clone(), explored.formats);
    Ok(Learned { interface, overlay, formats, report: explored.report })
}
