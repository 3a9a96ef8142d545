//! The sentences that every format shares. They are plain text, free of control codes.

use std::collections::BTreeMap;

use learn::key_name;
use model::text::{clip, count, visible};
use model::{
    Case, Counts, Depth, Event, Exit, FeatureKind, FeatureStatus, Finding, Judged, Kind, Report, Slowness, Step, Tally,
    Verdict, shell,
};

use super::names::{kind_name, plural, status_name, unjudged_reason};
use super::{reach, source};

const FEW_LACKING: usize = 2;

pub fn safe(text: &str) -> String {
    visible(text.as_bytes())
}

/// Rounded down, so that 100% means all.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", (share * 1000.0 + 1e-9).floor() / 10.0).replace(".0%", "%")
}

/// As many of the items as fit, and how many are left out.
pub fn listing(items: &[String], room: usize) -> String {
    let mut used = 0;
    let shown = items.iter().take_while(|item| {
        used += item.len() + 2;
        used <= room
    });
    let shown: Vec<&str> = shown.map(String::as_str).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest if shown.is_empty() => format!("{rest} not named here"),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// For a table of pairs.
pub fn score(report: &Report) -> Option<String> {
    let partial = || Some(format!("{} of a part", percent(report.scope.as_ref()?.equivalence?)));
    report.coverage.equivalence.map(percent).or_else(partial)
}

pub fn subject(report: &Report) -> String {
    let programs: Vec<&str> = report.original.iter().chain(&report.rebuilt).map(String::as_str).collect();
    safe(&if programs.is_empty() {
        report.name.clone()
    } else {
        format!("{}: {}", report.name, programs.join(" against "))
    })
}

pub fn verdict(report: &Report) -> String {
    let skips_cases = report.suite.as_ref().is_some_and(|suite| suite.results.is_some() && suite.not_run > 0);
    let is_partial = skips_cases || report.scope.as_ref().is_some_and(|scope| scope.is_partial());
    match report.verdict {
        Verdict::NoDifference if is_partial => "No difference found in the part that was tested".to_owned(),
        Verdict::Different if report.findings.is_empty() => "Different".to_owned(),
        Verdict::Different => format!("Different: {}", count(report.findings.len(), "finding")),
        Verdict::NoDifference if report.known.is_empty() => "No difference found".to_owned(),
        Verdict::NoDifference => "No new difference found".to_owned(),
        Verdict::Recorded => format!("Recorded {}", count(report.coverage.behaviours, "behaviour")),
        Verdict::Trouble => "Trouble: not everything could be tested".to_owned(),
    }
}

fn tally(tally: &Tally) -> String {
    let blocked =
        if tally.blocked > 0 { format!(", {} blocked by a prerequisite", tally.blocked) } else { String::new() };
    format!("{} of {} pass{blocked}", tally.passed, tally.total())
}

/// How the cases ended, and why some were not judged.
fn judged(report: &Report) -> Vec<String> {
    let Counts { judged, not_judged, tolerated } = &report.counts;
    if report.verdict == Verdict::Recorded || report.counts.total() == 0 {
        return Vec::new();
    }
    let counts =
        format!("Cases: {} agreed, {} differed, {} not judged.", judged.agreed, judged.differed, judged.unjudged);
    let reasons = not_judged.iter().map(|gap| format!("{} because {}", gap.cases, unjudged_reason(gap.reason)));
    let reasons = Vec::from_iter(reasons).join("; ");
    let tolerated = tolerated.iter().map(|one| format!("{} by `{}`", count(one.cases, "case"), safe(&one.rule)));
    let tolerated = Vec::from_iter(tolerated).join("; ");
    let lines = [("Not judged", reasons), ("Agreed only under a tolerance", tolerated)].into_iter();
    let lines = lines.filter(|(_, list)| !list.is_empty()).map(|(title, list)| format!("{title}: {list}."));
    [counts].into_iter().chain(lines).collect()
}

/// What has changed since the last run: what broke, and the score.
pub fn news(report: &Report) -> Vec<String> {
    let broken =
        Vec::from_iter(report.findings.iter().filter(|finding| finding.broke).map(|finding| safe(&finding.id)));
    let broken = (!broken.is_empty())
        .then(|| format!("Broke: cases that agreed last time differ now, in {}.", listing(&broken, 160)));
    let change = |part: &Report| match &part.trend[..] {
        [.., then, now] if then.basis.is_none() || then.basis == now.basis => {
            Some((now.equivalence? - then.equivalence?) * 100.0)
        }
        _ => None,
    };
    let changes: Vec<f64> = [report].into_iter().chain(&report.pairs).filter_map(change).collect();
    let mean = (!changes.is_empty()).then(|| changes.iter().sum::<f64>() / changes.len() as f64);
    broken
        .into_iter()
        .chain(mean.map(|mean| format!("Equivalence {mean:+.1} points since the last campaign.")))
        .collect()
}

/// What a reader should know of a finding beside its diff. Of its examples, `most` are named.
pub fn remarks(finding: &Finding, name: &str, most: usize) -> Vec<String> {
    let typed = |case: &Case| steps(case, name).join("; ").replace("; $ ", "; ");
    let mut lines = Vec::from_iter(finding.diffs.first().and_then(super::diff::parting));
    let beside = finding.beside.first().filter(|_| !finding.mended_diffs.is_empty());
    lines.extend(beside.map(|edit| format!("a part of the diff is another finding's: {edit}")));
    lines.extend(finding.boundary.iter().map(|near| {
        let printed = if near.output.is_empty() { String::new() } else { format!("  → {}", safe(&near.output)) };
        format!("but both agree on: {}{printed}", typed(&near.case))
    }));
    lines
        .extend(finding.examples.iter().take(most).map(|line| format!("a documented example differs: {}", safe(line))));
    lines
}

/// Nothing if the title has named it all.
pub fn covers(finding: &Finding, room: usize) -> Option<String> {
    let (needs, all) = (model::labels(&finding.cause.needs), Vec::from_iter(finding.covers.iter().map(|it| safe(it))));
    (all.len() > 1 && !finding.covers.is_subset(&needs)).then(|| format!("its cases use: {}", listing(&all, room)))
}

/// The options that each pair's rebuild lacks, in a line. Nothing if they are few enough to be told as findings.
pub fn lacking(findings: &[&Finding], room: usize) -> Vec<String> {
    let mut by_pair = BTreeMap::<_, Vec<String>>::new();
    for finding in findings.iter().filter(|finding| is_plainly_lacking(finding)) {
        let item = format!("{} ({})", finding.cause.sign, finding.id);
        by_pair.entry(&finding.pair).or_default().push(safe(&item));
    }
    let room = room / by_pair.len().max(1);
    let line = |(pair, options): (&Option<String>, Vec<String>)| {
        let whose = pair.as_ref().map_or(String::new(), |pair| format!(" of {}", safe(pair)));
        format!("The rebuild{whose} lacks: {}", listing(&options, room))
    };
    let is_long = by_pair.values().map(Vec::len).sum::<usize>() > FEW_LACKING;
    by_pair.into_iter().filter(|_| is_long).map(line).collect()
}

pub fn is_plainly_lacking(finding: &Finding) -> bool {
    finding.kind() == Kind::MissingOption && !finding.broke
}

fn slowness(Slowness { cases, of, original_seconds, rebuilt_seconds }: Slowness) -> String {
    let [original, rebuilt] = [original_seconds, rebuilt_seconds].map(|seconds| (seconds * 1000.0).ceil());
    format!(
        "The rebuild is far slower in {cases} of {of} cases: typically {rebuilt} ms, where the original takes {original} ms."
    )
}

/// The score, what it leaves out, the effort and the suite, a sentence each. `room` is for names, in bytes.
pub fn summary(report: &Report, room: usize) -> Vec<String> {
    let coverage = &report.coverage;
    let mut lines = Vec::from_iter(reach::warning(report));
    lines.extend(report.own.map(|Judged { agreed, differed, unjudged }| {
        let rest = [(differed, "differ"), (unjudged, "not judged")].into_iter().filter(|(number, _)| *number > 0);
        let rest = String::from_iter(rest.map(|(number, what)| format!(", {number} {what}")));
        format!("Your own cases: {agreed} of {} agree{rest}.", agreed + differed + unjudged)
    }));
    lines.extend(coverage.equivalence.filter(|_| coverage.behaviours > 0).map(|share| {
        format!(
            "Equivalence {} of {} seen in the original.",
            percent(share),
            count(coverage.behaviours, "distinct behaviour")
        )
    }));
    lines.extend(report.slow.map(slowness));
    lines
        .extend(report.pairs.iter().filter_map(|pair| Some(format!("{}: {}", safe(&pair.name), slowness(pair.slow?)))));
    lines.extend(reach::scope(report, room / 2));
    lines.extend(reach::worked(report).into_iter().chain(reach::not_reached(report, room)));
    lines.extend(source::absent(coverage));
    lines.extend(report.trouble.iter().map(|trouble| format!("Trouble: {}.", safe(trouble))));
    lines.extend(judged(report));
    if let Some(suite) = &report.suite {
        let parts = [
            Some(suite.results.as_ref().map_or(count(suite.cases, "case"), tally)),
            (suite.added > 0).then(|| format!("{} added", suite.added)),
            (suite.not_run > 0).then(|| format!("{} not run", suite.not_run)),
            suite.change.map(|change| {
                format!(
                    "since the last check {} fixed, {} newly failing, {} still failing",
                    change.fixed, change.newly_failing, change.still_failing
                )
            }),
        ];
        lines.push(format!(
            "Suite {}: {}.",
            safe(&suite.path),
            parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
        ));
    }
    if report.executions > 0 {
        let seed = report.seed.map_or(String::new(), |seed| format!(", seed {seed}"));
        let keys = if report.keys > 0 { format!(" with {}", count(report.keys, "key")) } else { String::new() };
        lines.push(format!(
            "{}{keys}, {} in {:.1} s; {} sandbox{seed}.",
            count(report.cases, "case"),
            count(report.executions, "run"),
            report.seconds,
            safe(&report.sandbox)
        ));
    }
    let apart = [(report.fixed.len(), "fixed"), (report.known.len(), "accepted"), (report.ignored.len(), "ignored")];
    let apart: Vec<String> = apart
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!("{} {what}", count(*number, "finding")))
        .collect();
    lines.extend((!apart.is_empty()).then(|| format!("Besides: {}.", apart.join(", "))));
    lines
}

/// What was covered, and how far that can be trusted.
pub fn coverage(report: &Report) -> Vec<String> {
    let coverage = &report.coverage;
    let statuses = [
        (FeatureStatus::Agrees, "agree"),
        (FeatureStatus::Differs, "differ"),
        (FeatureStatus::Reached, "reached"),
        (FeatureStatus::NotReached, "not reached"),
        (FeatureStatus::LeftOut, "left out"),
    ];
    let mut lines = Vec::new();
    for features in coverage
        .features
        .chunk_by(|a, b| a.kind == b.kind)
        .filter(|all| all[0].kind != FeatureKind::Terminal && !reach::is_documented(all[0].kind))
    {
        let number = |status| features.iter().filter(|feature| feature.status == status).count();
        let parts: Vec<String> = statuses
            .iter()
            .filter(|(status, _)| number(*status) > 0)
            .map(|(status, word)| format!("{} {word}", number(*status)))
            .collect();
        lines.push(format!("{}: {}", plural(features[0].kind), parts.join(", ")));
    }
    if let Some(workflows) = &coverage.workflows {
        lines.push(format!("whole workflows: {}", tally(workflows)));
        let depth = |depth: &Depth| {
            format!(
                "{}: {}/{}{}",
                depth.depth,
                depth.tally.passed,
                depth.tally.total(),
                if depth.tally.blocked > 0 { format!(" ({} blocked)", depth.tally.blocked) } else { String::new() }
            )
        };
        lines.push(format!(
            "passing by depth: {}",
            coverage.depths.iter().take(12).map(depth).collect::<Vec<_>>().join(", ")
        ));
    }
    for (side, blocks) in
        coverage.blocks.iter().flat_map(|blocks| [("original", &blocks.original), ("rebuild", &blocks.rebuilt)])
    {
        let Some(blocks) = blocks else { continue };
        let functions = if blocks.unreached_functions.is_empty() {
            String::new()
        } else {
            format!("; never entered: {}", clip(&safe(&blocks.unreached_functions.join(", ")), 200))
        };
        lines.push(format!("blocks of the {side}: {} of {} reached{functions}", blocks.reached, blocks.total));
        let build = blocks.build_for_lines.as_ref().filter(|_| side == "rebuild");
        lines.extend(build.map(|build| format!("for its lines, build it with {}", safe(build))));
    }
    lines.extend(source::lines(coverage));
    if let Some(sample) = coverage.sample {
        let bound = percent((sample.bound * 1000.0).ceil() / 1000.0);
        lines.push(format!(
            "independent sample: {} of {} differ, so at most {bound} of such cases do (95% confidence; not a proof)",
            sample.differing, sample.cases
        ));
    }
    lines
}

/// The kind, the status and how many cases it accounts for.
pub fn tags(finding: &Finding) -> String {
    let status = finding.status.map(|status| status_name(status).to_owned());
    let parts = [
        finding.pair.as_deref().map(safe),
        Some(kind_name(finding.kind()).to_owned()),
        if finding.broke { Some("broke".to_owned()) } else { status },
        (finding.cases > 1).then(|| count(finding.cases, "case")),
        (finding.own > 0).then(|| format!("{} of your own", finding.own)),
        (!finding.variants.is_empty()).then(|| count(finding.variants.len(), "variant")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn exits([original, rebuilt]: [Exit; 2]) -> Option<String> {
    (original != rebuilt).then(|| format!("original: {original}; rebuild: {rebuilt}"))
}

/// A case in plain steps. Commands are shell, with `name` for the program.
pub fn steps(case: &Case, name: &str) -> Vec<String> {
    let files = Vec::from_iter(shell::make_files(case).into_iter().chain(shell::set_times(case)));
    let mut lines: Vec<String> = (!files.is_empty()).then(|| format!("$ {}", files.join("; "))).into_iter().collect();
    for (at, step) in case.steps.iter().enumerate() {
        if let Some(action) = step.action() {
            lines.push(format!("{}. {action}", at + 1));
        } else if let Some(request) = step.request() {
            let headers: String = request.headers.iter().map(|(name, value)| format!(" [{name}: {value}]")).collect();
            lines.push(
                format!("{}. {} {}{headers} {}", at + 1, request.method, request.path, visible(&request.body))
                    .trim_end()
                    .to_owned(),
            );
        } else {
            lines.push(format!("$ {}", shell::pipeline(step, None, &shell::quote(name))));
            lines.extend(circumstances(step).map(|line| format!("  {line}")));
        }
    }
    // A line break inside quotes would break the layout; shells that know $'…' read this form.
    lines.iter().map(|line| safe(&line.replace("\n'", "'$'\\n'").replace("''$'", "$'"))).collect()
}

fn circumstances(step: &Step) -> impl Iterator<Item = String> {
    let terminal = step.terminal().map(|terminal| {
        let is_letter = |event: &Event| matches!(event, Event::Keys(keys) if learn::is_letter(keys));
        let runs = terminal.events.chunk_by(|one, next| is_letter(one) && is_letter(next));
        let events = runs.map(|run| match &run[0] {
            Event::Keys(keys) if run.len() == 1 => format!(", press {}", key_name(keys)),
            Event::Keys(_) => format!(", type ‘{}’", visible(&bstr::concat(run.iter().filter_map(Event::keys)))),
            Event::Resize { rows, cols } => format!(", resize to {cols}×{rows}"),
            Event::Signal(number) => format!(", send signal {number}"),
        });
        format!("on a terminal of {}×{}{}", terminal.cols, terminal.rows, events.collect::<String>())
    });
    let replies: Vec<String> = step
        .replies
        .iter()
        .map(|reply| format!("{} {:?} {:?}", reply.status, reply.headers, reply.body).replace(" {}", ""))
        .collect();
    terminal.into_iter().chain((!replies.is_empty()).then(|| format!("the server answers {}", replies.join(", then "))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_says_how_many_items_do_not_fit() {
        let items = ["pear", "fig"].map(String::from);
        assert_eq!([20, 6, 5].map(|room| listing(&items, room)), ["pear, fig", "pear and 1 more", "2 not named here"]);
    }
}
