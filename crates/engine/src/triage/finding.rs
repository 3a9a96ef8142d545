//! Makes the finding that reports a confirmed mismatch.

use bstr::ByteSlice;
use model::{Case, Cause, Channel, Diff, Edits, Finding, Parting, StepKind};

use super::Reproducer;
use crate::oracle::Mismatch;
use crate::report;

const MAX_SHOWN_BYTES: usize = 64 << 10;
/// Of a long common beginning, this much is kept before the difference.
const LEAD_BYTES: usize = 200;
/// In a longer output, a reader needs to be told where the difference is.
const LONG_BYTES: usize = 1000;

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
        boundary: None,
        edits: Edits::new(),
        beside: Edits::new(),
        variants: Vec::new(),
        examples: Vec::new(),
        ordinary: 0,
        own: 0,
        broke: false,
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
    let texts = [&diff.original, &diff.rebuilt];
    let is_hard_to_read = texts.iter().all(|text| !text.is_empty())
        && texts.iter().any(|text| text.len() > LONG_BYTES || !text.is_utf8() || text.contains(&0));
    let parting = is_hard_to_read.then(|| Parting {
        same_start: common,
        same_end: texts[0][common..]
            .iter()
            .rev()
            .zip(texts[1][common..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count(),
        line: 1 + texts[0][..common].find_iter("\n").count(),
        sizes: texts.map(|text| text.len()),
    });
    Diff { channel: diff.channel, label: report::label_from_byte(label, skipped), original, rebuilt, parting }
}
