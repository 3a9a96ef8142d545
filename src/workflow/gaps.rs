//! What a run was asked for and did not judge. Each gap is trouble.

use engine::fuzz::FuzzResult;
use engine::oracle::Oracle;
use engine::report::unjudged_reason;
use engine::store::Suite;
use engine::triage::TriageResult;
use exec::Clock;
use model::text::{abridged, clip, count};
use model::{Case, Counts, Entry, NotJudged, Reason, Unjudged};

use super::Settings;

/// Noise and waived bugs make cases seem to differ until the last moment. They may account for one case in this many.
const CASES_AN_UNCONFIRMED: u64 = 20;
const MAX_NAMED: usize = 3;
const MAX_CASE_LETTERS: usize = 60;

/// Of the cases that were read so far.
pub fn damage(suite: &Suite) -> Option<String> {
    let (damaged, path) = (suite.damaged_cases().len(), suite.folder.path.display());
    (damaged > 0).then(|| {
        format!("{} of the suite {path} cannot be read; mend or remove what the notes name", count(damaged, "case"))
    })
}

/// A search is asked for the user's cases, and to look into what seems to differ.
pub fn of_search(result: &FuzzResult, settings: &Settings, oracle: &Oracle, clock: &Clock) -> Vec<String> {
    let TriageResult { counts, findings, ignored, .. } = &result.triage;
    let mut gaps = own_cases(&result.own_unjudged);
    // Beside a finding, the verdict is the same whatever else there is.
    if findings.iter().any(|finding| settings.fails_by(finding, &oracle.rules.name)) {
        return gaps;
    }
    let unconfirmed = counts.because(Unjudged::Unconfirmed);
    let has_excuse = oracle.is_noisy() || !findings.is_empty() || !ignored.is_empty();
    if unconfirmed > 0 && !(has_excuse && unconfirmed * CASES_AN_UNCONFIRMED < counts.compared()) {
        let cases = count(unconfirmed, "case");
        gaps.push(format!("{cases} seemed to differ, but {}", clock.stop().before("any was confirmed")));
    }
    if clock.is_interrupted() && result.not_replayed > 0 {
        gaps.push(clock.stop().before(&format!("{} had run", count(result.not_replayed, "stored case"))));
    }
    gaps
}

/// Whether a stored case must yet be judged. Noise is no gap: the case ran, and all that the suite asks of it agreed.
pub fn is_owed(entry: &Entry, reason: Unjudged) -> bool {
    match reason {
        Unjudged::StreamVaries => false,
        Unjudged::OriginalVaries | Unjudged::NotRepeated | Unjudged::MixedScreen => entry.source == Reason::User,
        _ => true,
    }
}

/// A replay is asked for every case.
pub fn of_replay(owed: &Counts, clock: &Clock) -> Vec<String> {
    let sentence = |gap: &NotJudged| {
        let cases = count(gap.cases, "case");
        let why = match gap.reason {
            Unjudged::NotRun if clock.is_interrupted() => "it was interrupted",
            Unjudged::NotRun if clock.is_over() => "time ran out",
            Unjudged::NotRun => "--cases allowed no more",
            reason => return format!("{cases} could not be judged, because {}", unjudged_reason(reason)),
        };
        format!("{cases} did not run, because {why}")
    };
    owed.not_judged.iter().map(sentence).collect()
}

/// One sentence for each reason.
pub fn own_cases(unjudged: &[(Case, Unjudged)]) -> Vec<String> {
    let mut sorted = Vec::from_iter(unjudged);
    sorted.sort_by_key(|(_, reason)| *reason);
    let sentence = |alike: &[&(Case, Unjudged)]| {
        let (cases, named) = (count(alike.len(), "case"), named(alike.iter().map(|(case, _)| case)));
        match alike[0].1 {
            Unjudged::NotRun => format!("{cases} from the seeds did not run; allow more with --time or --cases"),
            reason => format!("{cases} of your own could not be judged, because {}: {named}", unjudged_reason(reason)),
        }
    };
    sorted.chunk_by(|one, next| one.1 == next.1).map(sentence).collect()
}

pub fn not_stored(seeds: &[Case], noun: &str) -> Option<String> {
    let (number, named) = (count(seeds.len(), noun), named(seeds));
    (!seeds.is_empty())
        .then(|| format!("the suite lacks {number}, which did not run, did not end or did not repeat: {named}"))
}

pub fn masked(seeds: &[Case]) -> Option<String> {
    let (number, named) = (count(seeds.len(), "case"), named(seeds));
    (!seeds.is_empty())
        .then(|| format!("in {number} of yours all of an output varies, so `check` cannot judge it: {named}"))
}

pub fn named<'a>(cases: impl IntoIterator<Item = &'a Case>) -> String {
    let briefs = cases.into_iter().map(|case| format!("`{}`", clip(&case.json(), MAX_CASE_LETTERS)));
    abridged(&Vec::from_iter(briefs), MAX_NAMED)
}
