//! Makes the finding that reports a confirmed mismatch.

use bstr::ByteSlice;
use model::{Case, Cause, Channel, Diff, Edits, Feature, Finding, Form, Kind, Parting, Sign, StepKind};

use super::Reproducer;
use crate::oracle::{Mismatch, Profile};
use crate::report;

const MAX_SHOWN_BYTES: usize = 64 << 10;
/// Of a long common beginning, this much is kept before the difference.
const LEAD_BYTES: usize = 200;
/// In a longer output, a reader needs to be told where the difference is.
const LONG_BYTES: usize = 1000;

pub fn finding(case: &Case, profile: &Profile, mismatch: &Mismatch, cause: Cause, reproducer: &Reproducer) -> Finding {
    let case = mismatch.difference.cut(case);
    let show = |diff: &Diff| shown(diff, &case.last_step().kind);
    let own = Vec::from_iter(mismatch.difference.diffs.iter().map(show));
    // A stream that only other findings spoil is left out. The others are shown as they were written.
    let is_own = |diff: &&Diff| mismatch.difference.diffs.iter().any(|own| own.label == diff.label);
    let written = Vec::from_iter(mismatch.as_written.iter().filter(is_own).map(show));
    let (diffs, mended_diffs) = if written.is_empty() || written == own { (own, Vec::new()) } else { (written, own) };
    let mut finding = Finding {
        id: cause.id(),
        title: String::new(),
        reproduce: reproducer.command(&case, mismatch),
        exits: mismatch.exits(),
        channels: mismatch.difference.channels.clone(),
        step: mismatch.difference.step,
        diffs,
        mended_diffs,
        covers: Default::default(),
        always_with: Default::default(),
        has_option_elsewhere: false,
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
    finding.cover(&finding.cause.needs.clone());
    if finding.cause.kind == Kind::Rejects {
        finding.always_with = profile.verbs_and_options().map(Feature::to_string).collect();
    }
    finding
}

/// Of a case that is not shrunk, only a subcommand or a lone option surely has a part in the finding.
pub fn cover(finding: &mut Finding, profile: &Profile) {
    finding.always_with.retain(|name| profile.features.iter().any(|feature| feature.to_string() == *name));
    let options = profile.features.iter().filter(|feature| matches!(feature, Feature::Option(_))).count();
    finding.cover(profile.features.iter().filter(|feature| options < 2 || matches!(feature, Feature::Verb(_))));
}

/// A rebuild does not lack an option that it has `taken` in some case.
pub fn note_option_elsewhere<'a>(finding: &mut Finding, mut taken: impl Iterator<Item = &'a Profile>) {
    // After an operand or beside `--help`, the rebuild may never have looked at it.
    let is_read = |profile: &Profile| {
        profile.spellings.len() == 1
            && ![Form::OptionAfterOperand, Form::EndOfOptions].iter().any(|it| profile.has(&(*it).into()))
    };
    if let Sign::Spelling(spelling) = &finding.cause.sign
        && taken.any(|profile| {
            profile.spellings.contains(spelling) && profile.meets(&finding.cause.needs) && is_read(profile)
        })
    {
        (finding.title, finding.has_option_elsewhere) = (report::title_of_refused_use(spelling), true);
    }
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
