//! Notices a failure that is the sandbox's or the machine's doing. Two programs that are refused alike have not agreed.

use bstr::ByteSlice;
use regex::Regex;

use crate::model::text::pattern;
use crate::model::{Case, FileEntry, Outcome};
use crate::sandbox::Tier;

/// The first line in which a program says what matches.
fn complaint(case: &Case, outcome: &Outcome, about: &Regex) -> Option<String> {
    case.steps.iter().zip(&outcome.steps).find_map(|(step, result)| {
        let is_on_stdout = step.terminal().is_some() || result.stderr.is_empty();
        let said = if is_on_stdout && !result.exit.is_success() { &result.stdout } else { &result.stderr }.text();
        about.is_match(&said).then(|| said.lines().find(|line| about.is_match(line)).unwrap_or_default().to_owned())
    })
}

fn files<'a>(case: &'a Case, outcome: &'a Outcome) -> impl Iterator<Item = &'a FileEntry> {
    case.files.iter().chain(outcome.steps.iter().flat_map(|step| &step.files))
}

/// A complaint about permission which the case's own files do not explain. Landlock's first version
/// refuses every move to another folder as one to another device.
pub fn denial(case: &Case, outcome: &Outcome) -> Option<String> {
    let denied = pattern!(
        r"(?i)permission denied|operation not permitted|\bE(ACCES|PERM|XDEV)\b|out of pty devices|cross-device link"
    );
    let is_explained = || {
        case.files.iter().any(|file| file.mode.is_some() && !is_program(file))
            || files(case, outcome).any(|file| file.permissions() & 0o600 != 0o600)
    };
    complaint(case, outcome, denied).filter(|_| !is_explained())
}

/// Without namespaces there is no private /tmp or loopback, so their use is refused.
pub fn shows(tier: Tier, case: &Case, outcome: &Outcome) -> bool {
    tier != Tier::Namespaces && denial(case, outcome).is_some()
}

fn is_program(file: &FileEntry) -> bool {
    !file.content.is_empty() && file.permissions() & 0o700 == 0o700
}

/// Whether it would matter that nothing can be run from the folder. Not every program says so.
pub fn has_program(case: &Case, outcome: &Outcome) -> bool {
    files(case, outcome).any(is_program)
}

/// A complaint about a full disk which the case did not ask for.
pub fn lacks_room(case: &Case, outcome: &Outcome) -> bool {
    let asks = |text: &[u8]| text.contains_str("/dev/full") || text.contains_str("o space left");
    let given = || {
        let of_steps = case.steps.iter().flat_map(|step| step.args.iter().chain([&step.stdin]));
        of_steps.chain(case.files.iter().flat_map(|file| [&file.content, &file.target]))
    };
    let full = pattern!(r"(?i)no space left on device|\bENOSPC\b|disk (is full|quota exceeded)");
    complaint(case, outcome, full).is_some() && !given().any(|text| asks(text))
}
