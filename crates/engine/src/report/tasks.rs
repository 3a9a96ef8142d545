//! The statement of a task, and the text of `craft` and of `score`.

use std::path::Path;

use model::text::{count, visible};
use model::{
    Crafted, CraftedTask, Dropped, Entry, Exit, Link, ProgramKind, Score, ShownTarget, StepOutcome, Stream, TaskKind,
};
use similar::ChangeTag;

use super::diff::plain_lines;
use super::markdown::{escaped, fenced};
use super::phrases::{percent, safe, steps};

const COMMAND_LEGEND: &str = "In the output, `·` is a space at the end of a line, and `\\t`, `\\r` and `\\x1b` stand for those bytes. \
    Output, exit status and written files must match exactly.";
const PAGE_LEGEND: &str = "A page is written as its visible text, with each control in brackets. \
    After a step, `+` marks what appears and `-` what goes. Text and controls must match; markup and styling are free.";

pub fn statement(task: &CraftedTask, name: &str) -> String {
    let manifest = &task.manifest;
    let is_web = task.examples.iter().any(|example| example.entry.case.kind() == ProgramKind::Web);
    let lacks = match manifest.depth {
        1 => "one behaviour. Restore it".to_owned(),
        depth => format!("{depth} behaviours, each of which needs the one before it. Restore them"),
    };
    let build = manifest
        .recipe
        .build
        .iter()
        .map(|build| format!("Build it in that folder:\n\n{}", fenced("sh", &[safe(build)])));
    let mut text = format!(
        "# Restore what {} has lost\n\nThe program in `source/` lacks {lacks}, and keep the rest working. It starts with {}.\n\n{}\
        Hidden cases check your work: the examples below, and others like them. {} \
        `examples/` holds the examples as a suite for `equivfuzz check`.\n\n",
        escaped(name),
        escaped(&Path::new("source").join(&manifest.recipe.program).to_string_lossy()),
        build.collect::<String>(),
        if is_web { PAGE_LEGEND } else { COMMAND_LEGEND }
    );
    for (at, link) in manifest.chain.iter().enumerate() {
        text += &format!("## Behaviour {}\n\n{}", at + 1, description(link));
        for example in task.examples.iter().filter(|example| example.link == at) {
            text += &fenced("text", &if is_web { trace(example) } else { session(&example.entry, name) });
            text.extend(contrast(example).filter(|_| !is_web));
        }
    }
    text.trim_end().to_owned() + "\n"
}

fn description(link: &Link) -> String {
    let features: Vec<String> = link.features.iter().map(ToString::to_string).collect();
    let control =
        link.control.iter().map(|control| format!(" The {} that it needs is gone too.", escaped(&control.role)));
    let control: String = control.collect();
    match features.is_empty() {
        true => format!("It should work like this.{control}\n\n"),
        false => format!(
            "It is reached with:\n\n{}It should work like this.{control}\n\n",
            fenced("text", &Vec::from_iter(features.iter().map(|one| safe(one))))
        ),
    }
}

/// Beside a wrong result, the right one says what is missing. A crash says nothing, and would show the source.
fn contrast(ShownTarget { entry, without, .. }: &ShownTarget) -> Option<String> {
    let is_short = without.stdout.len() <= 2 * entry.expected.outcome.last().stdout.len() + 200;
    let lines = results(without);
    let is_telling = is_short && without.exit.is_success() && !lines.is_empty();
    is_telling.then(|| format!("Without the behaviour, that gives:\n\n{}", fenced("text", &lines)))
}

fn session(Entry { case, expected, .. }: &Entry, name: &str) -> Vec<String> {
    let (mut lines, mut told) = (Vec::new(), 0);
    for (at, outcome) in expected.outcome.steps.iter().enumerate() {
        let so_far = steps(&case.up_to(at), name);
        lines.extend_from_slice(&so_far[std::mem::replace(&mut told, so_far.len())..]);
        lines.extend(results(outcome));
    }
    lines
}

fn results(outcome: &StepOutcome) -> Vec<String> {
    let files = outcome.files.iter().map(|file| (format!("file {}", visible(&file.path)), file.content.to_vec()));
    let others = [
        ("stderr", Stream::Stderr),
        ("changed files", Stream::Listing),
        ("times of files", Stream::Times),
        ("links, holes and offsets", Stream::Facts),
    ]
    .map(|(label, stream)| (label.to_owned(), outcome.stream(stream).to_vec()));
    let mut lines = plain_lines(&outcome.stdout);
    for (label, bytes) in others.into_iter().chain(files).filter(|(_, bytes)| !bytes.is_empty()) {
        lines.push(format!("({label})"));
        lines.extend(plain_lines(&bytes));
    }
    lines.extend((outcome.exit != Exit::Code(0)).then(|| format!("({})", outcome.exit)));
    lines
}

/// The steps, with what each changes on the page from the first that needs the missing code.
fn trace(ShownTarget { entry, first_step, .. }: &ShownTarget) -> Vec<String> {
    let mut told = steps(&entry.case, "");
    let actions = told.split_off(told.len() - entry.case.steps.len());
    let page = |at: Option<usize>| at.map(|at| entry.expected.outcome.steps[at].stdout.text()).unwrap_or_default();
    for (at, action) in actions.into_iter().enumerate() {
        told.push(action);
        let (before, after) = (page(at.checked_sub(1)), page(Some(at)));
        let [before, after] = [&before, &after].map(|page| Vec::from_iter(page.lines()));
        let groups =
            if at < *first_step { continue } else { similar::group_diff_ops(model::edits(&before, &after, None), 1) };
        told.extend(groups.is_empty().then(|| "   (the page stays as it is)".to_owned()));
        for change in groups.iter().flatten().flat_map(|op| op.iter_changes(&before, &after)) {
            let mark = if change.tag() == ChangeTag::Equal {
                ' '
            } else if change.tag() == ChangeTag::Insert {
                '+'
            } else {
                '-'
            };
            told.push(format!("   {mark} {}", safe(change.value().trim_end())));
        }
    }
    told
}

fn reason(dropped: Dropped) -> &'static str {
    match dropped {
        Dropped::TooSmall => "too few lines were removed",
        Dropped::TooLarge => "too many lines were removed",
        Dropped::Duplicate => "another task has the same removal",
        Dropped::Leaks => "the removed code stands elsewhere in the source too",
        Dropped::NoControl => "no control of its own was found in the markup",
        Dropped::MaskerFailed => "the masker failed",
        Dropped::DoesNotStart => "the rest does not build or start",
        Dropped::FewTargets => "too few cases fail without it, or they hang",
        Dropped::Unexplained => "no failing case is small enough to show",
        Dropped::Untested => "the examples run less than half of the removed code",
        Dropped::Trivial => "the examples show every expected outcome",
        Dropped::BreaksOthers => "a prerequisite or an unrelated case fails",
        Dropped::TargetPasses => "a target still passes",
        Dropped::GoldFails => "the gold patch does not restore the source",
        Dropped::NotRepeated => "a second run gave another result",
    }
}

pub fn crafted_text(report: &Crafted, out: &Path) -> String {
    let mut text = format!(
        "{} in {}, from {} of {} in {}.\n",
        count(report.tasks.len(), "verified task"),
        safe(&out.join("tasks").to_string_lossy()),
        report.behaviours_tried,
        count(report.behaviours, "behaviour"),
        count(report.cases, "case")
    );
    let with_controls = report.tasks.iter().filter(|task| task.kind == TaskKind::Controls).count();
    text.extend((with_controls > 0).then(|| format!("In {with_controls} of them, controls are gone too.\n")));
    text.extend((!report.depths.is_empty()).then_some("\nDepth  Tasks  Median lines\n"));
    text.extend(report.depths.iter().map(|row| format!("{:5}  {:5}  {:12}\n", row.depth, row.tasks, row.median_lines)));
    text.extend((!report.dropped.is_empty()).then_some("\nDropped\n"));
    text.extend(report.dropped.iter().map(|(dropped, count)| format!("{count:7}  {}\n", reason(*dropped))));
    text + match (report.complete, report.tasks.is_empty()) {
        (false, _) => "\nThere is more to try. Run the same command again to go on.\n",
        (true, true) => "\nA larger suite tells more behaviours apart: record for longer, and run this again.\n",
        (true, false) => "",
    }
}

pub fn score_text(score: &Score) -> String {
    let mut text = format!(
        "{}: {} of the chain restored ({} of {}).\n",
        if score.resolved { "Resolved" } else { "Not resolved" },
        percent(score.share),
        score.restored,
        count(score.depths.len(), "behaviour")
    );
    let rows = score.depths.iter().zip(1..).map(|(tally, depth)| (format!("depth {depth}"), tally));
    for (label, tally) in rows.chain([("guards".to_owned(), &score.guards)]) {
        text += &format!("  {label}: {} of {} pass\n", tally.passed, tally.cases);
    }
    text.extend(score.failure.iter().map(|failure| safe(failure) + "\n"));
    text
}
