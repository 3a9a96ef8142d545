//! The text of `audit`.

use model::text::{clip, count};
use model::{Audit, AuditedCases, Survival, Survivor};

use super::phrases::{listing, percent, safe};

/// In bytes, so that the whole stays within what an agent is shown. JSON has every survivor.
const UNNOTICED_ROOM: usize = 5000;
const LIST_ROOM: usize = 700;
const LINE_LETTERS: usize = 200;
/// As `show` takes it.
const ID_LETTERS: usize = 8;

pub fn audit_text(audit: &Audit) -> String {
    let Audit { planted, possible, caught_by_added, .. } = *audit;
    let caught = audit.caught + caught_by_added;
    let share = |caught: usize| percent(caught as f64 / planted as f64);
    let mut lines = vec![format!("Caught {caught} of {} ({})", count(planted, "mutant"), share(caught))];
    let which = if planted < possible { format!("a random sample of the {possible}") } else { "all".into() };
    lines.push(format!("They are {which} that `{}` has room for; seed {}.", safe(&audit.rebuilt), audit.seed));
    if caught_by_added > 0 {
        lines.push(format!("The suite as it was caught {} ({}).", audit.caught, share(audit.caught)));
    }
    lines.extend(cases(&audit.cases));
    let survivors = |reason: Survival| audit.survivors.iter().filter(move |survivor| survivor.reason == reason);
    lines.extend(unnoticed(survivors(Survival::Unnoticed).collect()));
    for (reason, title) in [(Survival::OnlyFailing, "Run only by failing cases"), (Survival::Unreached, "Never run")] {
        let mut places = Vec::from_iter(survivors(reason).map(|survivor| safe(&survivor.place.to_string())));
        let mutants = places.len();
        places.dedup();
        lines.extend((mutants > 0).then(|| format!("\n{title} ({mutants}): {}", listing(&places, LIST_ROOM))));
    }
    if !audit.searched && !audit.survivors.is_empty() {
        lines.push("\nWith --original, audit looks for cases that catch these, and adds them to the suite.".into());
    }
    lines.join("\n") + "\n"
}

fn cases(cases: &AuditedCases) -> Vec<String> {
    let left_out = [
        (cases.failed, "that fail with no mutant"),
        (cases.unusable, "that cannot be traced or judged, such as those on a terminal"),
        (cases.not_run, "that there was no time for"),
    ];
    let left_out = left_out.iter().filter(|(cases, _)| *cases > 0).map(|(cases, why)| format!("{cases} {why}"));
    let left_out = Some(Vec::from_iter(left_out).join(", ")).filter(|list| !list.is_empty());
    let left_out = left_out.map_or(String::new(), |list| format!(" Left out: {list}."));
    let failing = match cases.added_failing {
        0 => String::new(),
        failing => format!(" The rebuild fails {failing} of them: run `check`."),
    };
    let added = (cases.added > 0).then(|| format!("Added {} to the suite.{failing}", count(cases.added, "case")));
    [format!("Used {} that the rebuild passes.{left_out}", count(cases.passed, "case"))]
        .into_iter()
        .chain(added)
        .collect()
}

/// Where room is short, those that met every case come first, since the others may yet be caught.
fn unnoticed(mut survivors: Vec<&Survivor>) -> Vec<String> {
    survivors.sort_by_key(|survivor| (survivor.failing_case.is_none(), survivor.cases_run < survivor.cases_reaching));
    let mut room = UNNOTICED_ROOM;
    let fits = |line: &String| room.checked_sub(line.len()).inspect(|left| room = *left).is_some();
    let mut lines = Vec::from_iter(survivors.iter().copied().map(survivor).take_while(fits));
    let more = survivors.len() - lines.len();
    lines.extend((more > 0).then(|| format!("  and {more} more, which --format json lists")));
    let title = (!lines.is_empty()).then(|| format!("\nRun, and not noticed ({}):", survivors.len()));
    title.into_iter().chain(lines).collect()
}

fn survivor(Survivor { place, change, cases_reaching, cases_run, failing_case, .. }: &Survivor) -> String {
    let part = if cases_run < cases_reaching { format!("{cases_run} of ") } else { String::new() };
    let failing = failing_case.as_ref().map(|id| format!("; the failing case {} tells it apart", &id[..ID_LETTERS]));
    let what = clip(&safe(&format!("{place}: {change}")), LINE_LETTERS);
    format!("  {what} ({part}{}{})", count(*cases_reaching, "case"), failing.unwrap_or_default())
}
