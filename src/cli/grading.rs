//! `export` and `grade`: what they print, and where ProgramBench finds the result.

use std::path::{Path, PathBuf};

use anyhow::Result;
use engine::report;
use engine::store::{Folder, OWN_FOLDER, Results, Unfinished};
use model::text::count;
use model::{Report, Standing};

use super::arguments::Command;
use super::output::{Output, TROUBLE, complain};
use crate::workflow;
use crate::workflow::Settings;

/// Whether the current folder may be the work of whoever is being scored, who must not choose what is compared.
pub fn is_judged_here(command: &Command) -> bool {
    let holds_here = |folder: &Path| Some(std::env::current_dir().ok()?.starts_with(folder.canonicalize().ok()?));
    match command {
        // An archive may have been packed or unpacked here.
        Command::Grade { submission, .. } => holds_here(submission) == Some(true) || Path::new("compile.sh").exists(),
        // So may any patch.
        Command::Score { .. } => true,
        _ => false,
    }
}

pub fn export(settings: &Settings, output: &Output, references: &[PathBuf]) -> Result<u8> {
    output.ensure_text_or_json()?;
    let (export, notes) = workflow::export(settings, references)?;
    notes.iter().for_each(|note| complain(note));
    let text = format!(
        "Wrote {} under {}. They also check {} that a dummy program passes. Left out: {} that need a browser, a /tmp of their own, or a resize or a signal on a terminal.\n",
        count(export.tests, "test"),
        settings.out.display(),
        count(export.trivial, "case"),
        export.unsupported
    );
    let counts = serde_json::json!({
        "schema": Report::SCHEMA,
        "tests": export.tests,
        "branches": export.branches,
        "trivial": export.trivial,
        "unsupported": export.unsupported,
    });
    output.either(&text, &counts).map(|()| 0)
}

pub fn grade(
    settings: &Settings,
    output: &Output,
    this: &Unfinished,
    submission: &Path,
    references: &[PathBuf],
) -> Result<u8> {
    output.ensure_text_or_json()?;
    let (folder, results) = (Folder::at(&settings.out), Results::at(&settings.out));
    let names = Vec::from_iter(programbench_name(&settings.out, submission).into_iter().chain(["eval.json".into()]));
    // However this ends, an earlier score cannot pass for its own.
    names.iter().try_for_each(|name| folder.remove(name))?;
    let grade = workflow::grade(settings, submission, references)?;
    let eval = report::eval_json(&grade);
    let json = serde_json::to_vec_pretty(&eval)?;
    names.iter().try_for_each(|name| folder.write(name, &json))?;
    match &grade.report {
        Some(report) => results.save(this, report)?,
        None => {
            let failure = grade.failure.as_ref().map(|(_, reason)| reason.clone());
            results.mark(&Unfinished { failure, ..this.clone() })?;
        }
    }
    output.either(&report::grade_text(&grade), &eval)?;
    Ok(match grade.standing() {
        Standing::Resolved => 0,
        Standing::Almost | Standing::Unresolved => 1,
        Standing::NotJudged => TROUBLE,
    })
}

/// ProgramBench reads `RUN/ID/ID.eval.json`, and its ids have `__` in them. `out` is `RUN` if only the submission's
/// folder is named like a task, and else `RUN/ID`.
fn programbench_name(out: &Path, submission: &Path) -> Option<PathBuf> {
    let name = |folder: &Path| Some(folder.canonicalize().ok()?.file_name()?.to_str()?.to_owned());
    let own = name(out)?;
    let folder = if submission.is_dir() { submission.to_owned() } else { Path::new(".").join(submission.parent()?) };
    match name(&folder).filter(|id| id.contains("__") && !own.contains("__")) {
        Some(id) => Some(format!("{id}/{id}.eval.json").into()),
        None => (own != OWN_FOLDER).then(|| format!("{own}.eval.json").into()),
    }
}
