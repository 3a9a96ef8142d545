//! The report for a terminal, short enough for an agent to see whole.

use anstyle::{AnsiColor, Style};
use model::text::{clip, count, visible};
use model::{Case, Finding, Kind, Outcome, Report, Status, Stream, Verdict};

use super::diff::{label, plain_lines, unified};
use super::phrases::{self, listing, safe};
use super::{advice, reach, recorded, source};

/// In bytes, which also bounds the characters. Notes on stderr must fit beside it.
const LIMIT: usize = 7400;
/// For the names of what was not reached, and for any other line above the findings.
const NAMES_BYTES: usize = 1100;
const PAIRS_BYTES: usize = 2400;
const ADVICE_BYTES: usize = 500;
const DETAILED: usize = 6;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// How much of a finding is shown.
#[derive(Clone, Copy)]
struct Room {
    width: usize,
    lines: usize,
}

const BRIEF: Room = Room { width: 160, lines: 8 };
const FULL: Room = Room { width: 2000, lines: 400 };

fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

fn head(report: &Report) -> String {
    let colour = if matches!(report.verdict, Verdict::Different | Verdict::Trouble) { RED } else { GREEN };
    let mut lines =
        vec![paint(BOLD, &clip(&phrases::subject(report), 300)), paint(colour.bold(), &phrases::verdict(report))];
    let mut summary = phrases::summary(report, NAMES_BYTES * 3 / 4).into_iter().map(|line| clip(&line, NAMES_BYTES));
    lines.splice(
        1..1,
        reach::warning(report).and_then(|_| summary.next()).map(|warning| paint(YELLOW.bold(), &warning)),
    );
    lines.extend(phrases::news(report).iter().map(|line| paint(BOLD, line)));
    lines.into_iter().chain(summary).map(|line| line + "\n").collect()
}

fn heading(finding: &Finding, width: usize) -> String {
    format!(
        "{} {} {}\n",
        paint(YELLOW, &safe(&finding.id)),
        paint(BOLD, &clip(&safe(&finding.title), width)),
        paint(DIM, &format!("({})", phrases::tags(finding)))
    )
}

fn details(finding: &Finding, name: &str, room: Room) -> String {
    let mut text = heading(finding, room.width);
    let steps = phrases::steps(&finding.case, name);
    text.extend(steps.iter().take(room.lines * 2).map(|line| format!("  {}\n", clip(line, room.width * 2))));
    text.extend(phrases::exits(finding).map(|exits| format!("  {exits}\n")));
    for diff in finding.diffs.iter().take(room.lines / 4) {
        text += &format!("  {}\n", paint(DIM, &format!("{} (- original, + rebuild)", clip(&label(diff), room.width))));
        let lines = if diff.channel == finding.diffs[0].channel { room.lines } else { room.lines / 2 };
        for (mark, line) in unified(diff, room.width, lines) {
            let style = match mark {
                '-' => RED,
                '+' => GREEN,
                _ => Style::new(),
            };
            text += &format!("  {}\n", paint(style, &format!("{mark} {line}")));
        }
    }
    let remarks = phrases::remarks(finding, name, room.lines / 8);
    text.extend(remarks.iter().map(|line| format!("  {}\n", clip(line, room.width * 3 / 2))));
    text.extend(source::suspects(finding).map(|lines| format!("  {}\n", paint(DIM, &clip(&lines, room.width)))));
    text
}

pub fn finding_in_full(report: &Report, finding: &Finding) -> String {
    let reason = finding.reason.as_ref().map_or(String::new(), |reason| format!("  reason: {}\n", safe(reason)));
    let reproduce: Vec<String> = finding.reproduce.split('\n').map(safe).collect();
    format!("{}{reason}\nTo reproduce:\n{}\n", details(finding, report.argv0_for(finding), FULL), reproduce.join("\n"))
}

pub fn case_in_full(case: &Case, name: &str, outcome: Option<&Outcome>) -> String {
    case_as_run_by("the original", case, name, outcome)
}

fn case_as_run_by(side: &str, case: &Case, name: &str, outcome: Option<&Outcome>) -> String {
    let mut text: String = phrases::steps(case, name).into_iter().map(|line| line + "\n").collect();
    for (at, step) in outcome.iter().flat_map(|outcome| outcome.steps.iter().enumerate()) {
        let place = if case.steps.len() > 1 { format!("step {}, ", at + 1) } else { String::new() };
        text += &paint(DIM, &format!("{place}{side}: {}\n", step.exit));
        let files = step.files.iter().map(|file| (format!("file {}", visible(&file.path)), file.content.to_vec()));
        let streams = [("stdout", &step.stdout), ("stderr", &step.stderr)]
            .map(|(label, bytes)| (label.to_owned(), bytes.to_vec()));
        let listing = ("changed files".to_owned(), step.stream(Stream::Listing).into_owned());
        let times = ("times of files".to_owned(), step.times.to_vec());
        let facts = ("links, holes and offsets".to_owned(), step.facts.to_vec());
        for (label, bytes) in
            streams.into_iter().chain([listing, times, facts]).chain(files).filter(|(_, bytes)| !bytes.is_empty())
        {
            text += &format!("{}\n", paint(DIM, &format!("{label}:")));
            text.extend(plain_lines(&bytes).into_iter().map(|line| format!("  {line}\n")));
        }
    }
    text
}

/// For `try`: the difference, or else what both did.
pub fn tried(report: &Report, case: &Case, outcome: &Outcome) -> String {
    let body = match report.every_finding().next() {
        Some(finding) => details(finding, &report.name, Room { width: 300, lines: 60 }),
        None => case_as_run_by("both", case, &report.name, Some(outcome)),
    };
    let head = head(report);
    format!("{head}\n{}", within(&body, LIMIT.saturating_sub(head.len() + 1)))
}

fn within(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let kept = &text[..text.floor_char_boundary(room.saturating_sub(8))];
    format!("{}…\n", &kept[..kept.rfind('\n').map_or(0, |end| end + 1)])
}

pub fn text(report: &Report, show: &str) -> String {
    let mut foot = String::new();
    let coverage = phrases::coverage(report);
    if !coverage.is_empty() {
        foot += &format!("\n{}\n", paint(BOLD, "Coverage"));
        foot.extend(coverage.iter().map(|line| format!("  {line}\n")));
    }
    for (what, first) in [("set apart", report.unstable.first()), ("harness failures", report.harness_failures.first())]
    {
        let Some(first) = first else { continue };
        let steps = phrases::steps(&first.case, &report.name);
        let last = steps.iter().rposition(|line| !line.starts_with(' ')).unwrap_or(0);
        let example = steps[last..].join("");
        foot += &format!(
            "  {what}, such as {}: {}\n    {}\n",
            safe(&first.id[..first.id.floor_char_boundary(8)]),
            safe(&first.title),
            clip(&example, 120)
        );
    }
    if report.every_finding().next().is_some() || !report.behaviours.is_empty() {
        foot += &format!(
            "More: `equivfuzz show ID{show}` for one in full, `equivfuzz report --format html{show}` or `--format json` for all.\n"
        );
    }
    if let Some([step, command]) = advice::best(report) {
        foot += &format!("\n{}\n  {}\n", paint(BOLD, &clip(&step, ADVICE_BYTES)), clip(&command, ADVICE_BYTES));
    }
    let head = head(report) + &within(&pairs(report), PAIRS_BYTES);
    let by_pair: String = reach::by_pair(report, NAMES_BYTES / 2).iter().map(|line| format!("  {line}\n")).collect();
    let head = head + &within(&by_pair, NAMES_BYTES);
    let room = LIMIT.saturating_sub(head.len() + foot.len());
    let body = if report.verdict == Verdict::Recorded { behaviours(report, room) } else { findings(report, room) };
    within(&format!("{head}{}{foot}", within(&body, room)), LIMIT)
}

fn pairs(report: &Report) -> String {
    let width = report.pairs.iter().map(|pair| pair.name.chars().count()).max().unwrap_or(0).min(40);
    let row = |pair: &Report| {
        let own = || report.findings.iter().filter(|finding| finding.pair.as_ref() == Some(&pair.name));
        let fresh = own().filter(|finding| matches!(finding.status, Some(Status::New | Status::Regressed))).count();
        let score = phrases::score(pair).unwrap_or("-".to_owned());
        let state = if pair.verdict == Verdict::Trouble {
            "could not be tested".to_owned()
        } else {
            let (worked, all) = reach::total(pair);
            format!("{score:>6}  {}, {fresh} new; {worked} of {all} features worked", count(own().count(), "finding"))
        };
        format!("  {:width$}  {state}\n", clip(&safe(&pair.name), 40))
    };
    report.pairs.iter().map(row).collect()
}

fn findings(report: &Report, room: usize) -> String {
    let mut ordered: Vec<&Finding> = report.findings.iter().collect();
    // A morning's reader wants what is new.
    ordered.sort_by_key(|finding| report.command != "check" && finding.status == Some(Status::Open) && !finding.broke);
    let lacking: Vec<String> = ordered
        .iter()
        .filter(|finding| finding.cause.kind == Kind::MissingOption)
        .map(|finding| format!("{} ({})", safe(&finding.cause.sign.to_string()), safe(&finding.id)))
        .collect();
    let mut tail = String::new();
    if lacking.len() > 2 && report.pairs.is_empty() {
        ordered.retain(|finding| finding.cause.kind != Kind::MissingOption);
        tail += &format!("\n{} {}\n", paint(BOLD, "The rebuild lacks:"), listing(&lacking, 700));
    }
    if !report.fixed.is_empty() {
        tail += &format!("\n{}\n", paint(GREEN.bold(), "Fixed"));
        tail += &within(
            &report
                .fixed
                .iter()
                .map(|finding| format!("{} {}\n", safe(&finding.id), clip(&safe(&finding.title), 100)))
                .collect::<String>(),
            600,
        );
    }
    let room = room.saturating_sub(tail.len() + 60);
    let mut text = String::new();
    let mut shown = 0;
    for finding in ordered.iter().take(DETAILED) {
        let mut block = format!("\n{}", details(finding, report.argv0_for(finding), BRIEF));
        if shown == 0
            && finding.reproduce.len() < 700
            && report.command == "compare"
            && !finding.reproduce.contains('\n')
        {
            block += &format!("  {}\n  {}\n", paint(DIM, "to run it on both:"), safe(&finding.reproduce));
        }
        let kept_for_titles = ((ordered.len() - shown - 1) * 140).min(room / 3);
        if shown > 0 && text.len() + block.len() + kept_for_titles > room {
            break;
        }
        text += &block;
        shown += 1;
    }
    text += if shown < ordered.len() { "\n" } else { "" };
    while let Some(line) =
        ordered.get(shown).map(|finding| heading(finding, 110)).filter(|line| text.len() + line.len() <= room)
    {
        text += &line;
        shown += 1;
    }
    if shown < ordered.len() {
        text += &format!("… and {} more.\n", ordered.len() - shown);
    }
    text + &tail
}

fn behaviours(report: &Report, room: usize) -> String {
    let (lines, rest) = recorded::lines(report, room);
    let lines = lines.into_iter().map(|(id, line)| format!("{} {line}", paint(YELLOW, &id))).chain(rest);
    format!("\n{}", lines.map(|line| line + "\n").collect::<String>())
}
