//! The report for a terminal, short enough for an agent to see whole.

use anstyle::{AnsiColor, Style};
use model::text::{clip, count, visible};
use model::{Case, Diff, Exit, Finding, Outcome, Report, Status, Stream, Verdict};

use super::diff::{label, plain_lines, unified};
use super::phrases::{self, safe};
use super::screens::Screens;
use super::{advice, reach, recorded, source};

/// In bytes, which also bounds the characters. Notes on stderr must fit beside it.
const LIMIT: usize = 7400;
/// For the names of what was not reached, and for any other line above the findings.
const NAMES_BYTES: usize = 1100;
const PAIRS_BYTES: usize = 2400;
const ADVICE_BYTES: usize = 500;
/// For the same names, where findings need the room.
const FEW_NAMES_BYTES: usize = 300;
const LACKING_BYTES: usize = 900;
const TITLE_LETTERS: usize = 110;
/// Of the room for findings, one part in this many is kept for the titles of those that do not fit.
const TITLES_PART: usize = 4;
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

fn head(report: &Report, names: usize) -> String {
    let colour = if matches!(report.verdict, Verdict::Different | Verdict::Trouble) { RED } else { GREEN };
    let mut lines =
        vec![paint(BOLD, &clip(&phrases::subject(report), 300)), paint(colour.bold(), &phrases::verdict(report))];
    let mut summary = phrases::summary(report, names * 3 / 4).into_iter().map(|line| clip(&line, NAMES_BYTES));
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

fn shown(case: &Case, exits: Option<[Exit; 2]>, diffs: &[Diff], name: &str, room: Room) -> String {
    let steps = phrases::steps(case, name);
    let mut text =
        String::from_iter(steps.iter().take(room.lines * 2).map(|line| format!("  {}\n", clip(line, room.width * 2))));
    text.extend(exits.and_then(phrases::exits).map(|exits| format!("  {exits}\n")));
    for diff in diffs.iter().take(room.lines / 4) {
        if let Some(screens) = Screens::of(diff) {
            text.extend(screens.lines(room.width, room.lines).iter().map(|line| format!("  {line}\n")));
            continue;
        }
        text += &format!("  {}\n", paint(DIM, &format!("{} (- original, + rebuild)", clip(&label(diff), room.width))));
        let lines = if diff.channel == diffs[0].channel { room.lines } else { room.lines / 2 };
        for (mark, line) in unified(diff, room.width, lines) {
            let style = match mark {
                '-' => RED,
                '+' => GREEN,
                _ => Style::new(),
            };
            text += &format!("  {}\n", paint(style, &format!("{mark} {line}")));
        }
    }
    text
}

fn details(finding: &Finding, name: &str, room: Room) -> String {
    let mut text =
        heading(finding, room.width) + &shown(&finding.case, Some(finding.exits), &finding.diffs, name, room);
    let mut remarks = phrases::remarks(finding, name, room.lines / 8);
    remarks.extend(phrases::covers(finding, room.width / 2));
    text.extend(remarks.iter().map(|line| format!("  {}\n", clip(line, room.width * 3 / 2))));
    text.extend(source::suspects(finding).map(|lines| format!("  {}\n", paint(DIM, &clip(&lines, room.width)))));
    text
}

pub fn finding_in_full(report: &Report, finding: &Finding) -> String {
    let reason = finding.reason.as_ref().map_or(String::new(), |reason| format!("  reason: {}\n", safe(reason)));
    let reproduce: Vec<String> = finding.reproduce.split('\n').map(safe).collect();
    let name = report.argv0_for(finding);
    let variants = String::from_iter(finding.variants.iter().map(|variant| {
        let body = shown(&variant.case, variant.exits, &variant.diffs, name, BRIEF);
        format!("\nalso as {} {}\n{body}", paint(YELLOW, &safe(&variant.id)), safe(&variant.title))
    }));
    format!("{}{reason}\nTo reproduce:\n{}\n{variants}", details(finding, name, FULL), reproduce.join("\n"))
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
    let head = head(report, NAMES_BYTES);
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
            "More: `equivfuzz show ID...{show}` for some in full, `equivfuzz report --format html{show}` or `--format json` for all.\n"
        );
    }
    if let Some([step, command]) = advice::best(report) {
        foot += &format!("\n{}\n  {}\n", paint(BOLD, &clip(&step, ADVICE_BYTES)), clip(&command, ADVICE_BYTES));
    }
    let laid_out = |names: usize| {
        let by_pair = String::from_iter(reach::by_pair(report, names / 2).iter().map(|line| format!("  {line}\n")));
        let head = head(report, names) + &within(&pairs(report), PAIRS_BYTES) + &within(&by_pair, names);
        let room = LIMIT.saturating_sub(head.len() + foot.len());
        let (body, is_whole) =
            if report.verdict == Verdict::Recorded { (behaviours(report, room), true) } else { findings(report, room) };
        (within(&format!("{head}{}{foot}", within(&body, room)), LIMIT), is_whole)
    };
    match laid_out(NAMES_BYTES) {
        (text, true) => text,
        _ => laid_out(FEW_NAMES_BYTES).0,
    }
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
            format!("{score:>6}  {}, {fresh} new; {worked} of {all} features reached", count(own().count(), "finding"))
        };
        format!("  {:width$}  {state}\n", clip(&safe(&pair.name), 40))
    };
    report.pairs.iter().map(row).collect()
}

/// Also says whether each finding is shown with its case.
fn findings(report: &Report, room: usize) -> (String, bool) {
    let mut ordered: Vec<&Finding> = report.findings.iter().collect();
    // A morning's reader wants what is new.
    ordered.sort_by_key(|finding| report.command != "check" && finding.status == Some(Status::Open) && !finding.broke);
    let lacking = phrases::lacking(&ordered, LACKING_BYTES);
    let mut tail = String::new();
    if !lacking.is_empty() {
        ordered.retain(|finding| !phrases::is_plainly_lacking(finding));
        tail += &format!("\n{}\n", lacking.join("\n"));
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
    let titles = Vec::from_iter(ordered.iter().map(|finding| heading(finding, TITLE_LETTERS)));
    let (mut blocks, mut rest, mut used) = (Vec::new(), Vec::<&str>::new(), 0);
    for (at, finding) in ordered.iter().enumerate() {
        let block = format!("\n{}", details(finding, report.argv0_for(finding), BRIEF));
        let for_titles: usize =
            rest.iter().copied().chain(titles[at + 1..].iter().map(String::as_str)).map(str::len).sum();
        if at == 0 || used + block.len() + for_titles.min(room / TITLES_PART) <= room {
            used += block.len();
            blocks.push(block);
        } else {
            rest.push(&titles[at]);
        }
    }
    if let (Some(first), Some(block), true) = (ordered.first(), blocks.first_mut(), rest.is_empty()) {
        let line = format!("  {}\n  {}\n", paint(DIM, "to run it on both:"), safe(&first.reproduce));
        let fits = first.reproduce.len() < 700 && !first.reproduce.contains('\n') && used + line.len() <= room;
        *block += if fits && report.command == "compare" { &line } else { "" };
    }
    let mut text = blocks.concat() + if rest.is_empty() { "" } else { "\n" };
    let mut left = rest.iter().peekable();
    while let Some(title) = left.next_if(|title| text.len() + title.len() <= room) {
        text += title;
    }
    if left.len() > 0 {
        text += &format!("… and {} more.\n", left.len());
    }
    (text + &tail, rest.is_empty())
}

fn behaviours(report: &Report, room: usize) -> String {
    let (lines, rest) = recorded::lines(report, room);
    let lines = lines.into_iter().map(|(id, line)| format!("{} {line}", paint(YELLOW, &id))).chain(rest);
    format!("\n{}", lines.map(|line| line + "\n").collect::<String>())
}
