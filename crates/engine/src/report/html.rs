//! The report as one page. Its data goes in as JSON, and the page's script sets it only as text.

use base64::prelude::{BASE64_STANDARD, Engine};
use model::text::clip;
use model::{Diff, FeatureScore, Finding, Report};
use serde_json::{Value, json};

use super::diff::{label, rows};
use super::names::{feature_status_name, kind_name, status_name};
use super::phrases::{self, safe};
use super::{advice, reach};

const MAX_VARIANTS: usize = 20;
const MAX_ROWS: usize = 150;
/// For the names of what was not reached. All of them are further down the page.
const NAMES_BYTES: usize = 800;

fn finding(report: &Report, finding: &Finding, list: &str) -> Value {
    let diff = |diff: &Diff| {
        let mut rows = rows(diff, 400);
        let hidden = rows.drain(rows.len().min(MAX_ROWS)..).count();
        json!({"label": label(diff), "rows": rows, "hidden": hidden})
    };
    let steps = phrases::steps(&finding.case, report.argv0_for(finding));
    json!({
        "id": safe(&finding.id),
        "title": safe(&finding.title),
        "kind": kind_name(finding.cause.kind),
        "status": if finding.broke && list.is_empty() { "broke" } else if list.is_empty() { finding.status.map_or("", status_name) } else { list },
        "pair": finding.pair.as_deref().map(safe),
        "cases": finding.cases,
        "needs": model::labels(&finding.cause.needs),
        "reason": finding.reason.as_deref().map(safe),
        "steps": steps.iter().map(|line| clip(line, 2000)).collect::<Vec<_>>(),
        "exits": phrases::exits(finding), "suspects": super::source::suspects(finding),
        "diffs": finding.diffs.iter().take(10).map(diff).collect::<Vec<_>>(),
        "remarks": Vec::from_iter(phrases::remarks(finding, report.argv0_for(finding), MAX_VARIANTS).iter().map(|line| clip(line, 600))),
    "reproduce": finding.reproduce,
        "screenshots": finding.screenshots.iter().map(|png| BASE64_STANDARD.encode(png)).collect::<Vec<_>>(),
    })
}

fn part(report: &Report) -> Value {
    let feature =
        |feature: &FeatureScore| json!([safe(&feature.name), feature.kind, feature_status_name(feature.status)]);
    let summary =
        [phrases::summary(report, NAMES_BYTES), advice::best(report).map(Vec::from).unwrap_or_default()].concat();
    json!({
        "name": safe(&report.name),
        "subject": phrases::subject(report),
        "verdict": report.verdict,
        "headline": phrases::verdict(report),
        "score": phrases::score(report),
        "equivalence": report.coverage.equivalence,
        "cases": report.cases,
        "news": phrases::news(report),
    "summary": summary,
    "worked": reach::total(report),
        "coverage": phrases::coverage(report),
        "features": report.coverage.features.iter().map(feature).collect::<Vec<_>>(),
        "curve": report.curve,
        "trend": report.trend,
        "notes": report.notes.iter().map(|note| safe(note)).collect::<Vec<_>>(),
    })
}

pub fn html(report: &Report) -> String {
    let lists =
        [(&report.findings, ""), (&report.fixed, "fixed"), (&report.known, "accepted"), (&report.ignored, "ignored")];
    let findings: Vec<Value> = lists
        .into_iter()
        .flat_map(|(findings, list)| findings.iter().map(move |one| finding(report, one, list)))
        .collect();
    let pairs: Vec<Value> = report.pairs.iter().map(part).collect();
    let data = json!({"whole": part(report), "pairs": pairs, "findings": findings});
    include_str!("page.html")
        .replacen("/*style*/", include_str!("page.css"), 1)
        .replacen("/*script*/", include_str!("page.js"), 1)
        .replacen("/*data*/", &data.to_string().replace('<', "\\u003c"), 1)
}
