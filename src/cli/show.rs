//! `show`: looks an id up in the last results, then in the suite.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use engine::report::{case_in_full, finding_in_full};
use engine::store::{Results, Suite};
use model::text::visible;
use model::{Finding, Report};
use serde_json::json;

use super::output::{Output, TROUBLE, complain};
use crate::workflow::Settings;

pub fn run(settings: &Settings, output: &Output, id: &str) -> Result<u8> {
    let id = id.trim().to_lowercase();
    ensure!(!id.is_empty(), "the id is empty");
    let results = Results::at(&settings.out);
    let (last, unfinished) = (results.report(), results.unfinished()?);
    if let Some(unfinished) = &unfinished {
        complain(&unfinished.to_string());
        complain("the id is looked up in what was stored before it ended, which may be out of date");
    }
    let report = if settings.suite.is_some() { last.unwrap_or_default() } else { last? };
    look_up(settings, output, &report, &id)?;
    Ok(if unfinished.is_some() { TROUBLE } else { 0 })
}

fn look_up(settings: &Settings, output: &Output, report: &Report, id: &str) -> Result<()> {
    if show_findings(output, report, report.every_finding(), id)? {
        return Ok(());
    }
    let parts = || [report].into_iter().chain(&report.pairs);
    let named = parts()
        .filter_map(|part| Some(PathBuf::from(&part.suite.as_ref()?.path)))
        .filter(|path| Suite::exists(path) && settings.suite.is_none());
    for path in settings.suite.clone().into_iter().chain(named) {
        for (_, suite) in Suite::all_under(&path)? {
            let name = &suite.manifest.name;
            let (findings, entries) = (suite.history()?.findings(), suite.entries()?);
            suite.folder.take_notes().iter().for_each(|note| complain(note));
            if show_findings(output, &Report { name: name.clone(), ..Report::default() }, findings.iter(), id)? {
                return Ok(());
            }
            match entries.iter().filter(|entry| entry.case.id().starts_with(id)).collect::<Vec<_>>()[..] {
                [] => {}
                [entry] => {
                    return output.either(&case_in_full(&entry.case, name, Some(&entry.expected.outcome)), entry);
                }
                _ => bail!("several cases have an id that begins with {id}; give more of it"),
            }
        }
    }
    match parts()
        .flat_map(|part| part.unstable.iter().chain(&part.behaviours).map(move |example| (part, example)))
        .find(|(_, example)| example.id.starts_with(id))
    {
        Some((part, example)) => output.either(
            &format!("{}\n{}", visible(example.title.as_bytes()), case_in_full(&example.case, &part.name, None)),
            &json!(example),
        ),
        None => bail!("no finding or case has the id {id}; ids are in the last report (--out) or in a suite (--suite)"),
    }
}

/// Several pairs of a campaign may share a finding.
fn show_findings<'a>(
    output: &Output,
    report: &Report,
    findings: impl Iterator<Item = &'a Finding>,
    id: &str,
) -> Result<bool> {
    let matching: Vec<&Finding> = findings
        .filter(|finding| finding.id.starts_with(id) || finding.variants.iter().any(|variant| variant.id == id))
        .collect();
    let Some(first) = matching.first() else { return Ok(false) };
    ensure!(
        matching.iter().all(|finding| finding.id == first.id),
        "several findings have an id that begins with {id}; give more of it"
    );
    output
        .either(&matching.iter().map(|finding| finding_in_full(report, finding)).collect::<Vec<_>>().join("\n"), first)
        .map(|()| true)
}
