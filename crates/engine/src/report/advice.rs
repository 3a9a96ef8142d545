//! Says what would take the search further, when the original refuses most cases or much stays unreached.

use std::collections::BTreeMap;

use learn::Section;
use model::text::{abridged, count, pattern};
use model::{Acceptance, FeatureKind, FeatureScore, FeatureStatus, NextStep, Remedy, Report, shell};

use super::phrases::safe;
use super::reach;

/// Fewer cases say little about what is accepted.
const LEAST_CASES: u64 = 20;
/// Much is unreached from one documented feature in this many.
const FEATURES_A_GAP: usize = 5;
const MAX_NAMED: usize = 4;
const MAX_ASKED: usize = 12;
const MAX_FEATURES: usize = 50;

/// What advice depends on besides the results.
pub struct Situation<'a> {
    /// The command of this run, with these arguments added.
    pub again: &'a dyn Fn(&str) -> String,
    /// The `learn` command for this original.
    pub learn: String,
    pub has_samples: bool,
    /// The user has given cases of their own, and these sections of the docs have none.
    pub has_uses: bool,
    pub unused: Vec<Section>,
    pub knows_nothing: bool,
    /// The search was still finding new behaviour at its end.
    pub is_rising: bool,
    /// The time of the whole command, of which a pair in a campaign has only a part.
    pub seconds: f64,
}

/// The most useful first.
pub fn next_steps(report: &Report, situation: &Situation) -> Vec<NextStep> {
    let docs = situation.knows_nothing.then(|| {
        let text = "No option was learned from the original's help. Give its documentation";
        step(Remedy::Docs, text.into(), (situation.again)("--docs docs/"))
    });
    let asked = missing_uses(report, situation);
    let unreached = asked.is_none().then(|| unreached(report, situation)).flatten();
    [refusals(report, situation), asked, docs, refused_features(report, situation), unreached]
        .into_iter()
        .flatten()
        .collect()
}

fn step(remedy: Remedy, text: String, command: String) -> NextStep {
    NextStep { remedy, text, command, message: None, features: Vec::new() }
}

fn refusals(report: &Report, situation: &Situation) -> Option<NextStep> {
    let Acceptance { cases, worked, complaint, complaints } = report.coverage.acceptance.as_ref()?;
    // The search makes some errors on purpose, so they are many even where it does well.
    if *cases < LEAST_CASES || *complaints == 0 || (worked * 3 >= *cases && complaints * 2 <= *cases) {
        return None;
    }
    let facts = match complaints * 2 > cases - worked {
        true => format!("{}% of cases were refused with ‘{complaint}’", complaints * 100 / cases),
        false => format!("{}% of cases were refused, most often with ‘{complaint}’", 100 - worked * 100 / cases),
    };
    let about_the_line = pattern!(r"(?i)\b(usage|option|argument|operand|flag|subcommand|command|--help)s?\b");
    let (remedy, what, flag) = match (about_the_line.is_match(complaint), situation.has_samples) {
        (true, _) => (Remedy::CommandLines, "Write a few command lines that work into calls.txt", "--seeds calls.txt"),
        (false, false) => (Remedy::Sample, "Add a sample of valid input to samples/", "--seeds samples/"),
        (false, true) => (
            Remedy::Generator,
            "Write a program that prints valid cases as JSON lines",
            "--generator 'python3 cases.py'",
        ),
    };
    Some(NextStep {
        message: Some(complaint.clone()),
        ..step(remedy, format!("{facts}. {what}"), (situation.again)(flag))
    })
}

/// Whoever has written some uses is asked for just those that are missing, until none is.
fn missing_uses(report: &Report, situation: &Situation) -> Option<NextStep> {
    let is_asked = |feature: &&FeatureScore| {
        feature.status == FeatureStatus::NotReached
            && !matches!(feature.kind, FeatureKind::Example | FeatureKind::Terminal | FeatureKind::Error)
    };
    let features = Vec::from_iter(report.coverage.features.iter().filter(is_asked).map(|gap| gap.name.clone()));
    let is_whole = !report.scope.as_ref().is_some_and(|scope| scope.is_partial());
    let sections = situation.unused.iter().filter(|_| is_whole).map(|Section { title, words }| {
        format!("‘{title}’ (with {})", Vec::from_iter(words.iter().take(3).map(String::as_str)).join(" or "))
    });
    let sections = Vec::from_iter(sections);
    let wishes = [
        (!features.is_empty())
            .then(|| format!("a call in which each of these has an effect: {}", abridged(&features, MAX_ASKED))),
        (!sections.is_empty())
            .then(|| format!("a call for each of these sections of the docs: {}", abridged(&sections, MAX_NAMED))),
    ];
    let wishes = Vec::from_iter(wishes.into_iter().flatten()).join("; and ");
    (situation.has_uses && !wishes.is_empty()).then(|| NextStep {
        features: features.into_iter().take(MAX_FEATURES).collect(),
        ..step(Remedy::CommandLines, format!("Write into more.sh {wishes}"), (situation.again)("--seeds more.sh"))
    })
}

fn gaps(report: &Report) -> Vec<&FeatureScore> {
    let (worked, all) = reach::total(report);
    let is_much = (all - worked) * FEATURES_A_GAP >= all;
    report.coverage.features.iter().filter(|feature| is_much && feature.status == FeatureStatus::NotReached).collect()
}

fn refused_features(report: &Report, situation: &Situation) -> Option<NextStep> {
    let gaps = gaps(report);
    let is_gap = |name: &String| gaps.iter().any(|gap| gap.name == *name);
    let refused: Vec<_> = report.coverage.refused.iter().filter(|one| is_gap(&one.feature)).collect();
    let first = refused.first().filter(|_| refused.len() * FEATURES_A_GAP >= gaps.len())?;
    let features: Vec<String> = refused.iter().map(|one| one.feature.clone()).take(MAX_FEATURES).collect();
    let text = format!(
        "The original refused {}, as in ‘{}’. State the right values and needs in an interface file, and give it with --interface",
        abridged(&features, MAX_NAMED),
        first.message
    );
    let command = format!("{} > interface.toml", situation.learn);
    Some(NextStep { message: Some(first.message.clone()), features, ..step(Remedy::Interface, text, command) })
}

fn unreached(report: &Report, situation: &Situation) -> Option<NextStep> {
    let mut gaps = gaps(report);
    let facts = format!("{} never worked", count(gaps.len(), "documented feature"));
    let features: Vec<String> = gaps.iter().map(|gap| gap.name.clone()).take(MAX_FEATURES).collect();
    gaps.retain(|gap| gap.kind != FeatureKind::Example);
    let subcommands = report.coverage.features.iter().filter(|feature| feature.kind == FeatureKind::Subcommand);
    let within =
        |name: &str| gaps.iter().filter(|gap| format!("{} ", gap.name).starts_with(&format!("{name} "))).count();
    let counts: BTreeMap<usize, &str> = subcommands.map(|command| (within(&command.name), &*command.name)).collect();
    let is_focused = report.scope.as_ref().is_some_and(|scope| !scope.focus.is_empty());
    let (remedy, what, flag) = match counts.last_key_value().filter(|(most, _)| **most > 1) {
        _ if gaps.len() < 2 => return None,
        Some((most, name)) if !is_focused && !situation.is_rising => (
            Remedy::Focus,
            format!("{most} of them in `{name}`. Aim at that"),
            format!("--focus {}", shell::quote(name)),
        ),
        _ if situation.is_rising => {
            let seconds = (situation.seconds.max(15.0) * 4.0).round();
            (Remedy::Time, "and new behaviour was still coming. Allow more time".into(), format!("--time {seconds}s"))
        }
        _ => {
            let what = format!(
                "such as {}. Write a command line that uses each into calls.txt",
                abridged(&features, MAX_ASKED)
            );
            (Remedy::CommandLines, what, "--seeds calls.txt".into())
        }
    };
    Some(NextStep { features, ..step(remedy, format!("{facts}, {what}"), (situation.again)(&flag)) })
}

/// The best step of a report, or of the first of its pairs that has one: a sentence and a command.
pub fn best(report: &Report) -> Option<[String; 2]> {
    let mut parts = [report].into_iter().chain(&report.pairs);
    let (part, step) = parts.find_map(|part| Some((part, part.next_steps.first()?)))?;
    let pair = if report.pairs.is_empty() { String::new() } else { format!(" for {}", part.name) };
    Some([format!("Next{pair}: {}:", step.text), format!("$ {}", step.command)].map(|line| safe(&line)))
}
