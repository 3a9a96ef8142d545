//! Notices a failure that is the sandbox's doing. Two programs that are refused alike have not agreed.

use crate::model::text::pattern;
use crate::model::{Case, Outcome};
use crate::sandbox::Tier;

/// Without namespaces there is no private /tmp, /dev/shm, /dev/pts or loopback, so their use is refused.
/// The sign is a complaint about permission which the case's own files do not explain.
pub fn shows(tier: Tier, case: &Case, outcome: &Outcome) -> bool {
    if tier == Tier::Namespaces || case.files.iter().any(|file| file.mode.is_some()) {
        return false;
    }
    let denial = pattern!(r"(?i)permission denied|operation not permitted|\bE(ACCES|PERM)\b|out of pty devices");
    case.steps.iter().zip(&outcome.steps).any(|(step, result)| {
        let is_on_stdout = step.terminal().is_some() || result.stderr.is_empty();
        let complaint = if is_on_stdout && !result.exit.is_success() { &result.stdout } else { &result.stderr };
        let made_modes =
            || outcome.steps.iter().flat_map(|step| &step.files).any(|file| file.permissions() & 0o600 != 0o600);
        denial.is_match(&complaint.text()) && !made_modes()
    })
}
