//! `show`: looks ids up in the last results, then in the suite.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use engine::report::{bug_report, case_in_full, finding_in_full};
use engine::store::{Results, Suite};
use model::text::visible;
use model::{Finding, Report};
use serde_json::{Value, json};

use super::options::Format;
use super::output::{Output, TROUBLE, complain, print};
use crate::workflow::Settings;

struct Shown {
    text: String,
    json: Value,
    /// Only a finding has one.
    bug_report: Option<String>,
}

pub fn run(settings: &Settings, output: &Output, ids: &[String]) -> Result<u8> {
    ensure!(ids.iter().all(|id| !id.trim().is_empty()), "the id is empty");
    let results = Results::at(&settings.out);
    let (last, unfinished) = (results.report(), results.unfinished()?);
    if let Some(unfinished) = &unfinished {
        complain(&unfinished.to_string());
        complain("the id is looked up in what was stored before it ended, which may be out of date");
    }
    let report = if settings.suite.is_some() { last.unwrap_or_default() } else { last? };
    let shown = ids.iter().map(|id| look_up(settings, &report, id.trim())).collect::<Result<Vec<_>>>()?;
    if output.format == Format::Markdown {
        let reports = shown.into_iter().map(|shown| shown.bug_report).collect::<Option<Vec<_>>>();
        print(&reports.context("--format markdown is for findings; a case is shown as text or json")?.concat())?;
    } else {
        let (texts, mut values): (Vec<_>, Vec<_>) = shown.into_iter().map(|shown| (shown.text, shown.json)).unzip();
        output.either(&texts.join("\n"), &if values.len() == 1 { values.remove(0) } else { values.into() })?;
    }
    Ok(if unfinished.is_some() { TROUBLE } else { 0 })
}

fn look_up(settings: &Settings, report: &Report, given: &str) -> Result<Shown> {
    let (pair, id) = given.rsplit_once(':').map_or((None, given), |(pair, id)| (Some(pair), id));
    let (pair, id) = (pair.filter(|pair| *pair != report.name), &id.to_lowercase());
    ensure!(!id.is_empty(), "the id is empty");
    let of_pair = report.every_finding().filter(|finding| pair.is_none() || finding.pair.as_deref() == pair);
    if let Some(shown) = among(report, of_pair, id)? {
        return Ok(shown);
    }
    let parts = || [report].into_iter().chain(&report.pairs);
    let named = parts()
        .filter_map(|part| Some(PathBuf::from(&part.suite.as_ref()?.path)))
        .filter(|path| Suite::exists(path) && settings.suite.is_none());
    for path in settings.suite.clone().into_iter().chain(named) {
        let suites = Suite::all_under(&path)?.into_iter();
        for (_, suite) in suites.filter(|(name, _)| pair.is_none_or(|pair| path.join(name).ends_with(pair))) {
            let name = &suite.manifest.name;
            let (findings, entries) = (suite.history()?.findings(), suite.entries()?);
            suite.folder.take_notes().iter().for_each(|note| complain(note));
            if let Some(shown) = among(&Report { name: name.clone(), ..Report::default() }, findings.iter(), id)? {
                return Ok(shown);
            }
            match entries.iter().filter(|entry| entry.case.id().starts_with(id)).collect::<Vec<_>>()[..] {
                [] => {}
                [entry] => {
                    let text = case_in_full(&entry.case, name, Some(&entry.expected.outcome));
                    return Ok(Shown { text, json: json!(entry), bug_report: None });
                }
                _ => bail!("several cases have an id that begins with {id}; give more of it"),
            }
        }
    }
    match parts()
        .flat_map(|part| part.unstable.iter().chain(&part.behaviours).map(move |example| (part, example)))
        .find(|(_, example)| example.id.starts_with(id))
    {
        Some((part, example)) => {
            let text =
                format!("{}\n{}", visible(example.title.as_bytes()), case_in_full(&example.case, &part.name, None));
            Ok(Shown { text, json: json!(example), bug_report: None })
        }
        None => bail!("no finding or case has the id {id}; ids are in the last report (--out) or in a suite (--suite)"),
    }
}

/// Several pairs of a campaign may share an id from release 0.1.
fn among<'a>(report: &Report, findings: impl Iterator<Item = &'a Finding>, id: &str) -> Result<Option<Shown>> {
    let matching: Vec<&Finding> = findings
        .filter(|finding| finding.id.starts_with(id) || finding.variants.iter().any(|variant| variant.id == id))
        .collect();
    let Some(first) = matching.first() else { return Ok(None) };
    ensure!(
        matching.iter().all(|finding| finding.id == first.id),
        "several findings have an id that begins with {id}; give more of it"
    );
    Ok(Some(Shown {
        text: Vec::from_iter(matching.iter().map(|finding| finding_in_full(report, finding))).join("\n"),
        json: json!(first),
        bug_report: Some(matching.iter().map(|finding| bug_report(report, finding)).collect()),
    }))
}
