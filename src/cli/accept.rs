//! `accept`: adds findings to the file of accepted ones.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::output::Output;
use crate::model::text::visible;
use crate::model::{Finding, Report};
use crate::store::{Accepted, Results, Suite, add_accepted};
use crate::workflow::Settings;

/// A finding's variants are accepted with it, since a later run may list one by itself.
pub fn run(settings: &Settings, output: &Output, file: &Path, ids: &[String], reason: &str) -> Result<()> {
    output.ensure_text_or_json()?;
    ensure!(!reason.trim().is_empty(), "--reason is empty");
    let last = Results::at(&settings.out).report();
    let last = if settings.suite.is_some() { last.unwrap_or_default() } else { last? };
    let mut known: Vec<Finding> = last.every_finding().cloned().collect();
    for (name, suite) in
        settings.suite.iter().map(|path| Suite::all_under(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        let pair = name.to_str().filter(|name| !name.is_empty()).map(str::to_owned);
        known.extend(suite.history()?.findings().into_iter().map(|finding| Finding { pair: pair.clone(), ..finding }));
    }
    let (mut entries, mut text) = (Vec::new(), String::new());
    for given in ids.iter().map(|id| id.trim().to_lowercase()) {
        let own: Vec<&Finding> =
            known.iter().filter(|finding| !given.is_empty() && finding.id.starts_with(&given)).collect();
        ensure!(
            !own.is_empty(),
            "no finding has the id {given}; ids are in the last report (--out) or in a suite (--suite)"
        );
        ensure!(
            own.iter().all(|one| one.id == own[0].id),
            "several findings have an id that begins with {given}; give more of it"
        );
        for finding in &own {
            let ids = [&finding.id].into_iter().chain(finding.variants.iter().map(|variant| &variant.id));
            entries.extend(ids.map(|id| Accepted::new(id, finding.pair.clone(), reason)));
        }
        text += &format!("Accepted {}\n", visible(format!("{} {}", own[0].id, own[0].title).as_bytes()));
    }
    let added = add_accepted(file, &entries)?;
    text += &format!(
        "{} has {}.\n",
        visible(file.as_os_str().as_encoded_bytes()),
        if added == 0 { "them already" } else { "them now" }
    );
    output.either(&text, &json!({"schema": Report::SCHEMA, "file": file.to_string_lossy(), "added": added}))
}
