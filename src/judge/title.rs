//! Says in one line what a finding is.

use super::Dispute;
use super::symptom::{HELP_TEXT, LATER_LINES, PUNCTUATION};
use crate::model::text::{clip, visible};
use crate::model::words::headline;
use crate::model::{Case, Cause, Channel, Kind};

const MAX_NAMED_NEEDS: usize = 5;

pub fn title(case: &Case, cause: &Cause, dispute: &Dispute) -> String {
    let [wanted, got] = dispute.steps();
    let [original, rebuilt] = [wanted, got].map(|outcome| {
        let message =
            if outcome.stderr.is_empty() && !outcome.exit.is_success() { &outcome.stdout } else { &outcome.stderr };
        clip(&visible(&headline(message)), 90)
    });
    let with = with(cause, None);
    let sign = cause.sign.as_str();
    let label = |channel| dispute.difference.diff(channel).map_or("", |diff| &diff.label);
    let what = match cause.kind {
        Kind::Crash => format!("crashes ({sign}){with}"),
        Kind::Hang => format!("does not finish ({sign}){with}"),
        Kind::WrongOutput => format!("{} {sign}{with}", label(Channel::Stdout)),
        Kind::WrongFiles if label(Channel::Files) == "changed files" => format!("changes other files{with}"),
        Kind::WrongFiles => format!("{} {sign}{with}", label(Channel::Files)),
        Kind::Rejects if dispute.symptom.needs.is_some() => format!("rejects what the original accepts: {rebuilt}"),
        Kind::Rejects => format!("rejects what the original accepts{with}"),
        Kind::Accepts => format!("accepts what the original rejects: {original}"),
        Kind::ExitCode => format!("{} where the original has {}{with}", got.exit, wanted.exit),
        Kind::MissingOption if sign.starts_with(['-', '+']) => {
            format!("lacks the option {}", if sign == "-" { "-NUMBER" } else { sign })
        }
        Kind::MissingOption => "lacks abbreviations of long options".to_owned(),
        Kind::Wording if sign == HELP_TEXT => {
            format!("the text of {} differs", Vec::from_iter(cause.needs.clone()).join(" "))
        }
        Kind::Wording if sign == PUNCTUATION || sign == LATER_LINES => format!("messages differ in {sign}"),
        Kind::Wording if original.is_empty() => format!("an extra message: {rebuilt}"),
        Kind::Wording if rebuilt.is_empty() => format!("a missing message: {original}"),
        Kind::Wording => format!("other wording for: {original}"),
    };
    let place = if case.steps.len() > 1 { format!("step {}: ", dispute.difference.step + 1) } else { String::new() };
    visible(format!("{place}{what}").as_bytes())
}

pub fn title_of_ignored(feature: &str, cause: &Cause) -> String {
    visible(format!("{feature} has no effect{}", with(cause, Some(feature))).as_bytes())
}

fn with(cause: &Cause, named_already: Option<&str>) -> String {
    // `--color=never` says `--color` too, and `add --force` says `add`.
    let is_implied = |need: &str| {
        let mut rests = cause.needs.iter().filter_map(|other| other.strip_prefix(need));
        rests.any(|rest| rest.starts_with('=') || rest.starts_with(" -"))
    };
    let needs = cause.needs.iter().map(String::as_str);
    let mut named: Vec<&str> = needs.filter(|need| Some(*need) != named_already && !is_implied(need)).collect();
    named.sort_by_key(|need| !need.starts_with('-'));
    match named.len() {
        0 => String::new(),
        1..=MAX_NAMED_NEEDS => format!(" with {}", named.join(", ")),
        _ => format!(" with {}, …", named[..MAX_NAMED_NEEDS].join(", ")),
    }
}
