//! Makes the finding that reports a confirmed mismatch.

use super::Reproducer;
use crate::model::{Case, Cause, Channel, Diff, Finding, StepKind};
use crate::oracle::Mismatch;
use crate::report;

const MAX_SHOWN_BYTES: usize = 64 << 10;
/// Of a long common beginning, this much is kept before the difference.
const LEAD_BYTES: usize = 200;

pub fn finding(case: &Case, mismatch: &Mismatch, cause: Cause, reproducer: &Reproducer) -> Finding {
    let case = case.up_to(mismatch.difference.step);
    let mut finding = Finding {
        id: cause.id(),
        title: String::new(),
        reproduce: reproducer.command(&case, mismatch),
        exits: mismatch.steps().map(|step| step.exit),
        channels: mismatch.difference.channels.clone(),
        step: mismatch.difference.step,
        diffs: mismatch.difference.diffs.iter().map(|diff| shown(diff, &case.last_step().kind)).collect(),
        ignores: None,
        case,
        cause,
        lines: Vec::new(),
        cases: 1,
        status: None,
        pair: None,
        reason: None,
        screenshots: Vec::new(),
    };
    finding.title = report::title(&finding, mismatch);
    finding
}

fn shown(diff: &Diff, kind: &StepKind) -> Diff {
    let label = if diff.channel == Channel::Stdout { report::output_name(kind) } else { &diff.label };
    let common = diff.original.iter().zip(diff.rebuilt.iter()).take_while(|(a, b)| a == b).count();
    let skipped = if common > MAX_SHOWN_BYTES / 2 { common - LEAD_BYTES } else { 0 };
    let [original, rebuilt] =
        [&diff.original, &diff.rebuilt].map(|text| text[skipped..text.len().min(skipped + MAX_SHOWN_BYTES)].into());
    Diff { channel: diff.channel, label: report::label_from_byte(label, skipped), original, rebuilt }
}
