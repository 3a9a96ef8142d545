//! `accept`: adds findings to the file of accepted ones.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use engine::store::{Accepted, Results, Suite, add_accepted};
use engine::triage::Waived;
use model::text::{abridged, visible};
use model::{Finding, Report};
use serde_json::json;

use super::output::Output;
use crate::workflow::Settings;

const MAX_NAMED: usize = 10;

/// A finding, and the `argv[0]` of its programs.
type Known = (Finding, String);

/// A finding's variants are accepted with it, since a later run may list one by itself.
pub fn run(settings: &Settings, output: &Output, file: &Path, ids: &[String], reason: &str) -> Result<()> {
    output.ensure_text_or_json()?;
    ensure!(!reason.trim().is_empty(), "--reason is empty");
    let last = Results::at(&settings.out).report();
    let last = if settings.suite.is_some() { last.unwrap_or_default() } else { last? };
    let reported = last.every_finding().map(|finding| (finding.clone(), last.argv0_for(finding).to_owned()));
    let (reported, mut stored): (Vec<_>, _) = (reported.collect(), Vec::new());
    for (name, suite) in
        settings.suite.iter().map(|path| Suite::all_under(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        let pair = name.to_str().filter(|name| !name.is_empty()).map(str::to_owned);
        let of_pair = |finding| (Finding { pair: pair.clone(), ..finding }, suite.manifest.name.clone());
        stored.extend(suite.history()?.findings().into_iter().map(of_pair));
    }
    let (mut entries, mut text) = (Vec::new(), String::new());
    for given in ids {
        let (finding, program) = named(given, &reported, &stored)?;
        let waived = Waived::of(finding);
        let has_lines = waived.is_some();
        let Waived { needs, lines, rebuilt, words } = waived.unwrap_or_default();
        let entry = Accepted {
            id: finding.id.clone(),
            reason: reason.to_owned(),
            pair: finding.pair.clone(),
            program: finding.pair.is_none().then(|| program.clone()),
            lines: has_lines.then_some(lines),
            rebuilt,
            needs: if has_lines { needs } else { Vec::from_iter(finding.always_with.clone()) },
            words,
            cause: Some(finding.cause.clone()),
        };
        let variants =
            finding.variants.iter().map(|variant| Accepted { id: variant.id.clone(), cause: None, ..entry.clone() });
        entries.extend([entry.clone()].into_iter().chain(variants));
        text += &format!("Accepted {}\n", visible(format!("{} {}", full_id(finding), finding.title).as_bytes()));
    }
    let added = add_accepted(file, &entries)?;
    text += &format!(
        "{} has {}.\n",
        visible(file.as_os_str().as_encoded_bytes()),
        if added == 0 { "them already" } else { "them now" }
    );
    output.either(&text, &json!({"schema": Report::SCHEMA, "file": file.to_string_lossy(), "added": added}))
}

fn full_id(finding: &Finding) -> String {
    finding.pair.iter().map(|pair| format!("{pair}:")).collect::<String>() + &finding.id
}

/// The one finding that `ID` or `PAIR:ID` names. Other bugs of other pairs may have the same id.
fn named<'a>(given: &str, reported: &'a [Known], stored: &'a [Known]) -> Result<&'a Known> {
    let (pair, id) = given.trim().rsplit_once(':').map_or((None, given.trim()), |(pair, id)| (Some(pair), id));
    let is_named = |(finding, _): &&Known| {
        !id.is_empty()
            && finding.id.starts_with(&id.to_lowercase())
            && (pair.is_none() || pair == finding.pair.as_deref())
    };
    let mut own: Vec<&Known> = reported.iter().filter(is_named).collect();
    if own.is_empty() {
        own.extend(stored.iter().filter(is_named));
    }
    let Some(first) = own.first() else {
        bail!("no finding has the id {given}; ids are in the last report (--out) or in a suite (--suite)")
    };
    let ids = Vec::from_iter(own.iter().map(|(finding, _)| full_id(finding)).collect::<BTreeSet<_>>());
    ensure!(
        ids.len() == 1,
        "several findings have an id that begins with {given}; give one of {}",
        abridged(&ids, MAX_NAMED)
    );
    Ok(first)
}
