//! Joins findings whose cases run the same code of the rebuild, where no agreeing case runs it.

use std::collections::BTreeSet;

use model::{Finding, Kind};

use super::merging::may_share_code;

/// Of the smaller of two findings' untrusted code, this share must be in the other's.
const SHARED: f64 = 0.8;

/// The probes that a finding's case meets and no agreeing case does.
pub type Untrusted = BTreeSet<usize>;

/// `keeps_its_id` names those that must not become a variant, nor take one in.
pub fn join_by_code(mut findings: Vec<(Finding, Untrusted)>, keeps_its_id: impl Fn(&Finding) -> bool) -> Vec<Finding> {
    findings.sort_by_cached_key(|(finding, _)| finding.rank());
    let mut groups: Vec<(Finding, Untrusted)> = Vec::new();
    for (finding, code) in findings {
        tracing::debug!(id = finding.id, ?code, "untrusted code");
        let is_same = |(head, theirs): &&mut (Finding, Untrusted)| {
            let shared = code.intersection(theirs).count() as f64;
            shared > 0.0
                && shared >= SHARED * code.len().min(theirs.len()) as f64
                && !(keeps_its_id(head) || keeps_its_id(&finding) || are_apart(head, &finding))
        };
        match groups.iter_mut().find(is_same) {
            Some((head, _)) => head.take_in(finding),
            None => groups.push((finding, code)),
        }
    }
    groups.into_iter().map(|(finding, _)| finding).collect()
}

/// Each lacking option is a piece of work of its own, though one line refuses them all.
fn are_apart(one: &Finding, other: &Finding) -> bool {
    let lacks = |finding: &Finding| finding.cause.kind == Kind::MissingOption;
    lacks(one)
        || lacks(other)
        || one.shows_another_edit_than(other)
        || one.broke != other.broke
        || !may_share_code(one, other)
}
