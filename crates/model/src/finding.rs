//! A confirmed difference, as reports and suites hold it.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Case, Cause, Channel, Edits, Exit, Feature, Kind, SourceLine};

const MAX_VARIANTS: usize = 50;
const MAX_EXAMPLES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Made from the cause, so the same bug keeps it from run to run.
    pub id: String,
    pub channels: Vec<Channel>,
    pub title: String,
    pub case: Case,
    /// A shell command that shows the difference.
    pub reproduce: String,
    pub cause: Cause,
    /// The rebuild does just what the original does without this option or variable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub ignores: Option<Feature>,
    /// The first step that differs, from 0.
    pub step: usize,
    /// How that step ended for the original and for the rebuild.
    pub exits: [Exit; 2],
    pub diffs: Vec<Diff>,
    /// The nearest case on which the programs agree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boundary: Option<Boundary>,
    /// What the rebuild writes in place of what, where that is the same in other cases.
    #[serde(default, skip_serializing_if = "Edits::is_empty")]
    pub edits: Edits,
    /// The edits of other findings that the case shows too. `diffs` leaves them out.
    #[serde(default, skip_serializing_if = "Edits::is_empty")]
    pub beside: Edits,
    /// Other forms in which the same cause shows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
    /// The documented examples that fail for this cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// How many of its cases are ordinary uses, from the panel.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ordinary: u64,
    /// How many are the user's own.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub own: u64,
    /// One of its cases agreed when it last ran.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broke: bool,
    /// Lines of a Python rebuild that the case runs and agreeing cases mostly don't, the likeliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<SourceLine>,
    /// How many cases are put down to this cause.
    pub cases: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The pair, in a campaign over several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pair: Option<String>,
    /// Why it is accepted or ignored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// PNG images of a web app: the original's if it was present, then the rebuild's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<Bytes>,
}

/// One stream or file on both sides. Parts that vary from run to run read `‹varies›`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    pub channel: Channel,
    pub label: String,
    pub original: Bytes,
    pub rebuilt: Bytes,
    /// Only for output that is binary or long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parting: Option<Parting>,
}

/// Where two whole outputs part, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parting {
    /// What they share at the start, and then at the end.
    pub same_start: usize,
    pub same_end: usize,
    /// From 1.
    pub line: usize,
    /// The original's, then the rebuild's.
    pub sizes: [usize; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Boundary {
    pub case: Case,
    /// The beginning of what both print.
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variant {
    pub id: String,
    pub title: String,
    pub case: Case,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    New,
    Open,
    Fixed,
    Regressed,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Finding {
    /// In the order to fix them.
    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by_cached_key(Finding::rank);
    }

    /// What broke, then what the user's own cases show, then failures of ordinary uses, of odd ones, and of wording. Within those, what spoils the most
    /// ordinary cases, the gravest kind, and what most cases show.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_odd =
            self.cause.needs.iter().any(|need| matches!(need, Feature::Trait(_))) || !self.exits[0].is_success();
        let tier = match self.cause.kind {
            Kind::Wording => 3,
            _ if !self.exits[0].is_success() && self.cause.kind != Kind::Crash => 2,
            _ => u8::from(is_odd && self.ordinary == 0),
        };
        let worth = Reverse(self.ordinary + self.examples.len() as u64);
        (!self.broke, self.own == 0 || tier == 3, tier, worth, self.cause.kind, Reverse(self.cases), self.id.clone())
    }

    /// Counts a finding of the same cause under this one.
    pub fn take_in(&mut self, other: Finding) {
        (self.cases, self.ordinary) = (self.cases + other.cases, self.ordinary + other.ordinary);
        self.own += other.own;
        self.broke |= other.broke;
        other.examples.into_iter().for_each(|example| self.add_example(example));
        for variant in
            [Variant { id: other.id, title: other.title, case: other.case }].into_iter().chain(other.variants)
        {
            let is_new = variant.id != self.id && self.variants.iter().all(|known| known.id != variant.id);
            self.variants.extend((is_new && self.variants.len() < MAX_VARIANTS).then_some(variant));
        }
    }

    pub fn add_example(&mut self, line: String) {
        self.examples.extend((self.examples.len() < MAX_EXAMPLES && !self.examples.contains(&line)).then_some(line));
    }

    /// Whether the two are known to differ in separate places of an output.
    pub fn shows_another_edit_than(&self, other: &Finding) -> bool {
        (!self.edits.is_empty() && !other.edits.is_empty() && self.edits.is_disjoint(&other.edits))
            || !self.beside.is_disjoint(&other.edits)
            || !other.beside.is_disjoint(&self.edits)
    }

    /// Gives a wrong result an id of its own, where it has the id of another that makes another edit.
    pub fn set_apart_from(&mut self, twin: &Finding) {
        if self.cause.kind.is_result() && !twin.edits.is_empty() && self.edits.is_disjoint(&twin.edits) {
            let edit = self.edits.first().map(ToString::to_string);
            self.title.extend(edit.iter().map(|edit| format!(": {edit}")));
            self.cause.detail = Some(edit.unwrap_or("another difference".into()));
            self.id = self.cause.id();
        }
    }
}
