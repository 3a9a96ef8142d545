//! The report as one page. Its data goes in as JSON, and the page's script sets it only as text.

use base64::prelude::{BASE64_STANDARD, Engine};
use model::text::clip;
use model::{Case, Diff, Discovery, FeatureScore, Finding, Report, Variant};
use serde_json::{Value, json};

use super::diff::{label, rows};
use super::names::{feature_status_name, kind_name, status_name};
use super::phrases::{self, safe};
use super::screens::Screens;
use super::{advice, bug_report, reach};

const MAX_EXAMPLES: usize = 20;
const MAX_ROWS: usize = 150;
/// For the names of what was not reached. All of them are further down the page.
const NAMES_BYTES: usize = 800;

fn finding(report: &Report, finding: &Finding, list: &str) -> Value {
    let diff = |diff: &Diff| {
        if let Some(screens) = Screens::of(diff) {
            return json!({"label": label(diff), "screens": screens.in_runs()});
        }
        let mut rows = rows(diff, 400);
        let hidden = rows.drain(rows.len().min(MAX_ROWS)..).count();
        json!({"label": label(diff), "rows": rows, "hidden": hidden})
    };
    let steps = |case: &Case| {
        Vec::from_iter(phrases::steps(case, report.argv0_for(finding)).iter().map(|line| clip(line, 2000)))
    };
    let variant = |Variant { id, title, case, diffs, .. }: &Variant| json!({"id": safe(id), "title": safe(title), "steps": steps(case), "diffs": Vec::from_iter(diffs.iter().take(2).map(diff))});
    json!({
        "id": safe(&finding.id),
        "title": safe(&finding.title),
        "kind": kind_name(finding.kind()),
        "status": if finding.broke && list.is_empty() { "broke" } else if list.is_empty() { finding.status.map_or("", status_name) } else { list },
        "pair": finding.pair.as_deref().map(safe),
        "cases": finding.cases,
        "needs": Vec::from_iter(model::labels(&finding.cause.needs).iter().map(|need| safe(need))),
        "covers": Vec::from_iter(finding.covers.iter().map(|name| safe(name))),
        "variants": Vec::from_iter(finding.variants.iter().map(variant)),
        "bugReport": bug_report(report, finding),
        "reason": finding.reason.as_deref().map(safe),
        "steps": steps(&finding.case),
        "exits": phrases::exits(finding.exits),
        "suspects": super::source::suspects(finding),
        "diffs": finding.diffs.iter().take(10).map(diff).collect::<Vec<_>>(),
        "remarks": Vec::from_iter(phrases::remarks(finding, report.argv0_for(finding), MAX_EXAMPLES).iter().map(|line| clip(line, 600))),
        "reproduce": finding.reproduce,
        "screenshots": finding.screenshots.iter().map(|png| BASE64_STANDARD.encode(png)).collect::<Vec<_>>(),
    })
}

/// The search counted some findings that were later joined into the `causes`.
fn part(report: &Report, causes: u64) -> Value {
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
        "ended": report.ended,
        "trouble": Vec::from_iter(report.trouble.iter().map(|trouble| safe(trouble))),
        "worked": reach::total(report),
        "coverage": phrases::coverage(report),
        "features": report.coverage.features.iter().map(feature).collect::<Vec<_>>(),
        "curve": Vec::from_iter(report.curve.iter().map(|point| Discovery { findings: point.findings.min(causes), ..*point })),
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
    let causes = |pair: Option<&String>| {
        let met = report.findings.iter().chain(&report.known).chain(&report.ignored);
        met.filter(|finding| pair.is_none() || finding.pair.as_ref() == pair).count() as u64
    };
    let pairs = Vec::from_iter(report.pairs.iter().map(|pair| part(pair, causes(Some(&pair.name)))));
    let data = json!({"whole": part(report, causes(None)), "pairs": pairs, "findings": findings});
    include_str!("page.html")
        .replacen("/*style*/", include_str!("page.css"), 1)
        .replacen("/*script*/", include_str!("page.js"), 1)
        .replacen("/*data*/", &data.to_string().replace('<', "\\u003c"), 1)
}
