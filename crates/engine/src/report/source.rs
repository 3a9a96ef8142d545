//! What a report says of the rebuild's own code.

use model::text::count;
use model::{Coverage, Finding, Stretch};

use super::phrases::{listing, percent, safe};

/// In bytes, for each list. JSON has all of it.
const LIST_ROOM: usize = 320;
const SHOWN_SUSPECTS: usize = 3;

/// Goes above the findings, since it needs no search.
pub fn absent(coverage: &Coverage) -> Option<String> {
    let names: Vec<String> = coverage.absent.iter().map(|name| safe(name)).collect();
    (!names.is_empty())
        .then(|| format!("Documented, but nowhere in the rebuild's code: {}.", listing(&names, LIST_ROOM)))
}

pub fn lines(coverage: &Coverage) -> Vec<String> {
    let Some(lines) = &coverage.lines else { return Vec::new() };
    let share = percent(lines.reached as f64 / lines.total as f64);
    let untraced = match lines.untraced_cases {
        0 => String::new(),
        cases => format!("; {} ran without probes", count(cases, "case")),
    };
    let reached = format!("lines of the rebuild: {} of {} run ({share}){untraced}", lines.reached, lines.total);
    let stretches: Vec<String> = lines.unreached.iter().map(stretch).collect();
    let unreached = format!("never run, so not tested: {}", listing(&stretches, LIST_ROOM));
    [reached].into_iter().chain((!stretches.is_empty()).then_some(unreached)).collect()
}

fn stretch(Stretch { start, last_line, function, .. }: &Stretch) -> String {
    let end = if *last_line > start.line { format!("-{last_line}") } else { String::new() };
    safe(&format!("{start}{end}{}", function.as_ref().map_or(String::new(), |name| format!(" in {name}"))))
}

pub fn suspects(finding: &Finding) -> Option<String> {
    let lines: Vec<String> = finding.lines.iter().take(SHOWN_SUSPECTS).map(|line| safe(&line.to_string())).collect();
    (!lines.is_empty()).then(|| format!("runs what agreeing cases seldom do: {}", lines.join(", ")))
}
