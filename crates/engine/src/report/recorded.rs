//! The list that `record` prints: each feature with its smallest working case.

use model::text::clip;
use model::{Example, FeatureKind, Report, shell};

use super::phrases::{self, listing, safe};

/// Characters for a case's input and for its output, from the most generous layout to the tightest.
const LAYOUTS: [(usize, usize); 5] = [(70, 80), (44, 44), (28, 24), (16, 12), (0, 0)];
/// Kept for the error classes, which come last, and for the names of what does not fit.
const TAIL_BYTES: usize = 900;
const ID_DIGITS: usize = 6;
const MAX_TITLE: usize = 40;
/// A longer argument is cut, unless the feature stands in it.
const MAX_ARGUMENT: usize = 40;

/// Each line as an id and the rest, then the features for which there was no room.
pub fn lines(report: &Report, room: usize) -> (Vec<(String, String)>, Option<String>) {
    let is_of = |kind, example: &Example| {
        report.coverage.features.iter().any(|feature| feature.kind == kind && feature.name == example.title)
    };
    let (errors, features): (Vec<&Example>, Vec<&Example>) =
        report.behaviours.iter().partition(|example| is_of(FeatureKind::Error, example));
    // An example's name is its command line, which follows anyway.
    let feature_line = |example: &Example, layout| {
        let title = if is_of(FeatureKind::Example, example) { "example" } else { &example.title };
        line(example, title, &report.name, layout)
    };
    let size = |(id, rest): &(String, String)| id.len() + rest.len() + 12;
    let fits = |layout: &(usize, usize)| {
        features.iter().map(|example| size(&feature_line(example, *layout))).sum::<usize>() + TAIL_BYTES <= room
    };
    let layout = LAYOUTS.into_iter().find(fits).unwrap_or(LAYOUTS[LAYOUTS.len() - 1]);
    let error_line = |example: &&Example| {
        line(
            example,
            example.title.split(": ").next().unwrap_or_default(),
            &report.name,
            (layout.0.min(LAYOUTS[2].0), LAYOUTS[0].1),
        )
    };
    let all = features.iter().map(|example| feature_line(example, layout)).chain(errors.iter().map(error_line));
    let mut left = room.saturating_sub(if fits(&layout) { TAIL_BYTES / 8 } else { TAIL_BYTES });
    let lines: Vec<_> = all.take_while(|line| left.checked_sub(size(line)).map(|rest| left = rest).is_some()).collect();
    let names: Vec<String> = features.iter().skip(lines.len()).map(|example| safe(&example.title)).collect();
    let more_errors = (features.len() + errors.len() - lines.len()).min(errors.len());
    let rest = [
        (!names.is_empty()).then(|| format!("Also worked: {}.", listing(&names, TAIL_BYTES * 3 / 4))),
        (more_errors > 0).then(|| format!("The JSON report has {more_errors} more error classes.")),
    ];
    (lines, Some(Vec::from_iter(rest.into_iter().flatten()).join(" ")).filter(|rest| !rest.is_empty()))
}

/// Input and output are cut to fit. The command's own words never are, since the feature is among them.
fn line(example: &Example, title: &str, name: &str, (input, output): (usize, usize)) -> (String, String) {
    let mut bare = example.case.clone();
    let mut given = shell::make_files(&bare).join("; ");
    bare.files.clear();
    let word = title.trim_matches('`').rsplit([' ', '=']).next().unwrap_or_default();
    for step in &mut bare.steps {
        if !step.stdin.is_empty() {
            given += &format!(
                "{}{} |",
                if given.is_empty() { "" } else { "; " },
                shell::printf(&std::mem::take(&mut step.stdin))
            );
        }
        for arg in step.args.iter_mut().filter(|arg| arg.len() > MAX_ARGUMENT && !arg.text().contains(word)) {
            *arg = clip(&arg.text(), MAX_ARGUMENT).into();
        }
    }
    let steps = phrases::steps(&bare, name);
    let call = Vec::from_iter(steps.iter().map(|step| step.trim_start_matches("$ ").trim())).join("; ");
    let joint = if given.ends_with('|') { " |" } else { ";" };
    let given = match given.trim_end_matches(" |") {
        "" => String::new(),
        given => format!("{}{joint} ", clip(&safe(given), input)),
    };
    let printed = Vec::from_iter(example.output.split_whitespace()).join(" ");
    let printed = if output == 0 { String::new() } else { format!("  → {}", clip(&safe(&printed), output)) };
    let id = safe(&example.id[..example.id.floor_char_boundary(ID_DIGITS)]);
    (id, format!("{}  {given}{call}{printed}", clip(&safe(title), MAX_TITLE)))
}
