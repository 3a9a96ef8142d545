//! Says plainly what was tested and what was not. Every format shows this beside the score.

use model::text::count;
use model::{Acceptance, FeatureKind, FeatureScore, FeatureStatus, Report, Verdict};

use super::names::plural;
use super::phrases::{listing, percent, safe};

/// Below one working case in this many, the score says little about the program's job.
const CASES_A_SUCCESS: u64 = 20;

/// Goes before all else.
pub fn warning(report: &Report) -> Option<String> {
    let Acceptance { cases, worked, complaint, complaints } = report.coverage.acceptance.as_ref()?;
    let said =
        if complaint.is_empty() { String::new() } else { format!(" It said {complaints} times: {}", safe(complaint)) };
    let advice = "Give it a sample of its input with --seeds.";
    (*cases >= CASES_A_SUCCESS && worked * CASES_A_SUCCESS < *cases).then(|| {
        format!("Almost no input was accepted: the original did its job in {worked} of {cases} cases. {advice}{said}")
    })
}

/// Error classes and the like are only ever seen, so they have no total.
fn documented(report: &Report) -> impl Iterator<Item = &[FeatureScore]> {
    report.coverage.features.chunk_by(|a, b| a.kind == b.kind).filter(|features| is_documented(features[0].kind))
}

pub fn is_documented(kind: FeatureKind) -> bool {
    !matches!(kind, FeatureKind::Error | FeatureKind::Terminal | FeatureKind::Action)
}

fn is_untested(feature: &&FeatureScore) -> bool {
    feature.status == FeatureStatus::NotReached
}

fn is_in_scope(feature: &&FeatureScore) -> bool {
    feature.status != FeatureStatus::LeftOut
}

/// What the user narrowed the run to, its score, and what that left out, in about `room` bytes.
pub fn scope(report: &Report, room: usize) -> Vec<String> {
    let Some(scope) = &report.scope else { return Vec::new() };
    let names = |names: &[String]| listing(&Vec::from_iter(names.iter().map(|name| safe(name))), room);
    let template = Vec::from_iter(scope.template.clone());
    let parts = [
        ("focus on", &scope.focus),
        ("arguments", &template),
        ("skipped", &scope.skipped),
        ("never given", &scope.never),
    ];
    let parts = parts.iter().filter(|(_, list)| !list.is_empty()).map(|(what, list)| format!("{what} {}", names(list)));
    let mut lines = vec![format!("Scope: {}.", Vec::from_iter(parts).join("; "))];
    lines.extend(scope.equivalence.map(|share| {
        let behaviours = count(report.coverage.behaviours, "distinct behaviour");
        format!("In this part, {} of {behaviours} agree. That is no score of the whole program.", percent(share))
    }));
    let left_out = |features: &[FeatureScore]| {
        let number = features.len() - features.iter().filter(is_in_scope).count();
        (number > 0).then(|| format!("{number} of {} {}", features.len(), plural(features[0].kind)))
    };
    let left_out = Vec::from_iter(documented(report).filter_map(left_out)).join(", ");
    lines.extend((!left_out.is_empty()).then(|| format!("Left out, so not tested: {left_out}.")));
    lines
}

/// Such as "15 of 67 operations worked" of a recording, and "Operations: 4 agree, 11 differ" of a comparison.
fn shares(report: &Report) -> Vec<String> {
    let share = |features: &[FeatureScore]| {
        let (all, kind) = (features.iter().filter(is_in_scope).count(), plural(features[0].kind));
        let number = |status| features.iter().filter(|feature| feature.status == status).count();
        let statuses = [
            (FeatureStatus::Agrees, "agree"),
            (FeatureStatus::Differs, "differ"),
            (FeatureStatus::Reached, "not judged"),
            (FeatureStatus::NotReached, "not reached"),
        ];
        let parts = statuses.iter().filter(|(status, _)| number(*status) > 0 || *status == FeatureStatus::Agrees);
        let parts = Vec::from_iter(parts.map(|(status, word)| format!("{} {word}", number(*status))));
        (all > 0).then(|| match report.verdict {
            Verdict::Recorded => format!("{} of {all} {kind} worked.", all - number(FeatureStatus::NotReached)),
            _ => format!("{}{}: {}.", kind[..1].to_uppercase(), &kind[1..], parts.join(", ")),
        })
    };
    documented(report).filter_map(share).collect()
}

/// How many documented features were reached, and how many there are, in a report and its pairs.
pub fn total(report: &Report) -> (usize, usize) {
    let all = || [report].into_iter().chain(&report.pairs).flat_map(documented).flatten().filter(is_in_scope);
    (all().count() - all().filter(is_untested).count(), all().count())
}

pub fn worked(report: &Report) -> Option<String> {
    match (total(report), &shares(report)[..]) {
        ((_, 0), _) => None,
        ((reached, all), []) => Some(format!("{reached} of {all} documented features were reached.")),
        (_, shares) => Some(shares.join(" ")),
    }
}

/// The features that never worked, by name, in about `room` bytes. Each kind gets its share of that.
pub fn not_reached(report: &Report, room: usize) -> Option<String> {
    let names = |features: &[FeatureScore]| {
        Vec::from_iter(features.iter().filter(is_untested).map(|feature| safe(&feature.name)))
    };
    let mut lists: Vec<_> = documented(report).map(|features| (features[0].kind, names(features))).collect();
    lists.retain(|(_, names)| !names.is_empty());
    let length = |names: &[String]| names.iter().map(|name| name.len() + 2).sum::<usize>();
    // What a short list leaves goes to the longer ones.
    let mut order: Vec<usize> = (0..lists.len()).collect();
    order.sort_by_key(|at| length(&lists[*at].1));
    let (mut left, mut parts) = (room, vec![String::new(); lists.len()]);
    for (done, at) in order.into_iter().enumerate() {
        let (kind, names) = &lists[at];
        parts[at] = format!("{}: {}", plural(*kind), listing(names, left / (lists.len() - done)));
        left = left.saturating_sub(parts[at].len());
    }
    (!parts.is_empty()).then(|| format!("Not reached, so not tested: {}.", parts.join("; ")))
}

/// For a campaign, a line for each pair that has something to say.
pub fn by_pair(report: &Report, room: usize) -> Vec<String> {
    let room = room / report.pairs.len().max(1);
    let line =
        |pair: &Report| Some(format!("{}: {}", safe(&pair.name), warning(pair).or_else(|| not_reached(pair, room))?));
    report.pairs.iter().filter_map(line).collect()
}
