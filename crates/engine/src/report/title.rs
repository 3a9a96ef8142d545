//! Says in one line what a finding is.

use generate::formats;
use model::text::{clip, visible};
use model::words::headline;
use model::{Cause, Channel, Feature, Finding, General, Kind, Marks, Quality, Sign, StepKind, Trait, Unjudged};

use crate::oracle::{Inconclusive, Mismatch};

const MAX_NAMED_NEEDS: usize = 5;
const MAX_QUOTED: usize = 90;

pub fn title(finding: &Finding, mismatch: &Mismatch) -> String {
    let [wanted, got] = mismatch.steps().map(|step| step.after(mismatch.difference.screen));
    let [original, rebuilt] = [&wanted, &got].map(|outcome| {
        let message =
            if outcome.stderr.is_empty() && !outcome.exit.is_success() { &outcome.stdout } else { &outcome.stderr };
        clip(&visible(&headline(message)), MAX_QUOTED)
    });
    let Cause { kind, sign, variant, .. } = &finding.cause;
    let needed = if finding.cause.needs.is_empty() { String::new() } else { with(finding, None) };
    let with = match variant.as_deref() {
        None => with(finding, None),
        Some("") => format!("{needed} beyond what was accepted"),
        Some(words) => format!("{needed} beyond what was accepted, at ‘{words}’"),
    };
    let label = |channel| finding.diffs.iter().find(|diff| diff.channel == channel).map_or("", |diff| &diff.label);
    let beyond = if variant.is_some() { " beyond what was accepted" } else { "" };
    let message = if original.is_empty() { &rebuilt } else { &original };
    let what = match (kind, sign) {
        (Kind::Rejects | Kind::Accepts, _) if finding.kind() != *kind => match finding.kind() {
            Kind::ExitCode => format!("{} where the original has {}: {message}", got.exit, wanted.exit),
            _ if *kind == Kind::Rejects => format!("fails as the original does, with an extra message: {rebuilt}"),
            _ => format!("fails as the original does, with nothing on stderr for: {original}"),
        },
        (Kind::WrongOutput, _) => format!("{} {sign}{with}", label(Channel::Stdout)),
        (_, Sign::General(General::Flaky)) => format!("{sign}, where the original does not"),
        (Kind::Crash, _) => format!("crashes ({sign}){with}"),
        (Kind::Hang, _) => format!("does not finish ({sign}){with}"),
        (_, Sign::General(General::FileTimes | General::FileFacts)) => format!("{sign}{with}"),
        (Kind::WrongFiles, _) if label(Channel::Files) == "changed files" => format!("changes other files{with}"),
        (Kind::WrongFiles, _) => format!("{} {sign}{with}", label(Channel::Files)),
        (Kind::Rejects, _) if mismatch.symptom.needs.is_some() => {
            format!("rejects what the original accepts{beyond}: {rebuilt}")
        }
        (Kind::Rejects, _) => format!("rejects what the original accepts{with}"),
        (Kind::Accepts, _) => format!("accepts what the original rejects{with}: {original}"),
        (Kind::ExitCode, _) => format!("{} where the original has {}{with}", got.exit, wanted.exit),
        (Kind::MissingOption, Sign::Spelling(spelling)) if spelling == "-" => "lacks the option -NUMBER".to_owned(),
        (Kind::MissingOption, Sign::Spelling(spelling)) => format!("lacks the option {spelling}"),
        (Kind::MissingOption, _) => "lacks abbreviations of long options".to_owned(),
        (Kind::Wording, Sign::General(General::HelpText)) => {
            format!("the text of {} differs", Vec::from_iter(model::labels(&finding.cause.needs)).join(" "))
        }
        (Kind::Wording, Sign::General(_)) => format!("messages differ in {sign}"),
        (Kind::Wording, _) if original.is_empty() => format!("an extra message: {rebuilt}"),
        (Kind::Wording, _) if rebuilt.is_empty() => format!("a missing message: {original}"),
        (Kind::Wording, _) => format!("other wording for: {original}"),
    };
    let place = if finding.step > 0 { format!("step {}: ", finding.step + 1) } else { String::new() };
    visible(format!("{place}{what}").as_bytes())
}

/// `has_worked` says that the feature had its effect on the rebuild in some other case.
pub fn title_of_ignored(feature: &Feature, finding: &Finding, has_worked: bool) -> String {
    let how_often = if has_worked { "sometimes " } else { "" };
    visible(format!("{feature} {how_often}has no effect{}", with(finding, Some(feature))).as_bytes())
}

pub fn title_of_refused_use(spelling: &str) -> String {
    let spelling = if spelling == "-" { "-NUMBER" } else { spelling };
    visible(format!("refuses one use of {spelling}, and takes others").as_bytes())
}

/// For a case in which the original gives nothing to judge by.
pub fn unstable_title(Inconclusive { reason, exit }: Inconclusive) -> Option<String> {
    match (reason, exit) {
        (_, Some(exit)) => Some(format!("the original ends badly ({exit})")),
        (Unjudged::OriginalVaries, _) => Some("the original ends differently from run to run".to_owned()),
        _ => None,
    }
}

/// What stands in the place of stdout.
pub fn output_name(kind: &StepKind) -> &'static str {
    match kind {
        StepKind::Pipes => "stdout",
        StepKind::Terminal(_) => "screen",
        StepKind::Request(_) => "reply",
        StepKind::Action(_) => "page",
    }
}

pub fn label_from_byte(label: &str, skipped: usize) -> String {
    if skipped > 0 { format!("{label} from byte {skipped}") } else { label.to_owned() }
}

fn with(Finding { cause, case, .. }: &Finding, named_already: Option<&Feature>) -> String {
    // Any picture or archive has a NUL, and what the bug needs is the format.
    let binary =
        case.data().find_map(|data| formats::recognised(data).filter(|it| it.is_binary() || !formats::is_text(data)));
    let is_of_format = |need: &Feature| {
        binary.is_some() && matches!(need, Feature::Trait(Trait::Input(quality)) if *quality != Quality::ManyBytes)
    };
    // `--color=never` says `--color` too, and `add --force` says `add`.
    let implies = |other: &Feature, need: &Feature| match (other, need) {
        (Feature::Value { .. }, _) => other.without_value() == *need,
        (Feature::Option(option), Feature::Verb(verb)) => option.starts_with(&format!("{verb} -")),
        _ => false,
    };
    let is_implied = |need: &Feature| cause.needs.iter().any(|other| implies(other, need));
    let needs =
        cause.needs.iter().filter(|need| Some(*need) != named_already && !is_implied(need) && !is_of_format(need));
    let mut named: Vec<String> = needs.map(Feature::to_string).collect();
    named.sort_by_key(|need| (!need.starts_with('-'), need.clone()));
    named.extend(
        binary.filter(|_| cause.needs.iter().any(is_of_format)).map(|format| format!("{} data", format.name())),
    );
    let (marks, edit): (Vec<_>, Vec<_>) = cause.detail.iter().partition(|it| Marks::from_label(it).is_some());
    named.extend(marks.into_iter().cloned());
    let needs = match named.len() {
        0 => String::new(),
        1..=MAX_NAMED_NEEDS => format!(" with {}", named.join(", ")),
        _ => format!(" with {}, …", named[..MAX_NAMED_NEEDS].join(", ")),
    };
    // The edit of a cause that goes beyond an accepted one may be the accepted part.
    needs + &String::from_iter(edit.into_iter().filter(|_| cause.variant.is_none()).map(|edit| format!(": {edit}")))
}
