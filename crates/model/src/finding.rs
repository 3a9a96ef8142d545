//! A confirmed difference, as reports and suites hold it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Case, Cause, Channel, Edits, Exit, Feature, General, Kind, SourceLine, Trait};

const MAX_VARIANTS: usize = 50;
const MAX_EXAMPLES: usize = 5;
const MAX_COVERED: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Made from the pair's name and the cause, so the same bug keeps it from run to run.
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
    /// What the two programs wrote.
    pub diffs: Vec<Diff>,
    /// The same with the edits in `beside` undone, if there are any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mended_diffs: Vec<Diff>,
    /// The subcommands, options, values and words under which it shows.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub covers: BTreeSet<String>,
    /// For a refusal, the subcommands and options that all of its cases use.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub always_with: BTreeSet<String>,
    /// The rebuild calls an option unknown here, and takes it in other cases.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_option_elsewhere: bool,
    /// The nearest case on which the programs agree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boundary: Option<Boundary>,
    /// What the rebuild writes in place of what, where that is the same in other cases.
    #[serde(default, skip_serializing_if = "Edits::is_empty")]
    pub edits: Edits,
    /// The edits of other findings that the case shows too.
    #[serde(default, skip_serializing_if = "Edits::is_empty")]
    pub beside: Edits,
    /// Other forms in which the same cause shows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
    /// The documented examples that fail for this cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// How many of its cases are ordinary uses, from the panel.
    #[serde(default, skip_serializing_if = "super::is_zero")]
    pub ordinary: u64,
    /// How many are the user's own.
    #[serde(default, skip_serializing_if = "super::is_zero")]
    pub own: u64,
    /// One of its cases agreed when it last ran.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broke: bool,
    /// Lines of the rebuild that the case runs and agreeing cases mostly don't, the likeliest first.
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exits: Option<[Exit; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<Diff>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    New,
    Open,
    Fixed,
    Regressed,
}

impl Finding {
    /// In the order to fix them.
    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by_cached_key(Finding::rank);
    }

    /// What broke, then what the user's own cases show, then failures of ordinary uses, lacking options, failures of
    /// odd uses, of refusals, and of wording. Within those, what spoils the most ordinary cases, the gravest kind, and
    /// what most cases show.
    pub fn rank(&self) -> impl Ord + use<> {
        const WORDING: u8 = 4;
        let is_odd = |need: &Feature| match need {
            Feature::Trait(Trait::Form(form)) => !form.is_ordinary(),
            need => matches!(need, Feature::Trait(_)),
        };
        let is_odd = self.cause.needs.iter().any(is_odd) && self.ordinary == 0;
        // A comparison or a search may do its job, and end with status 1.
        let tier = match self.kind() {
            Kind::Wording => WORDING,
            Kind::MissingOption => 1,
            Kind::Accepts | Kind::ExitCode if !self.exits[0].is_success() => 3,
            _ if self.cause.sign.is(General::BesideAnError) => 3,
            _ => 2 * u8::from(is_odd),
        };
        let worth = Reverse(self.ordinary + self.examples.len() as u64);
        (!self.broke, self.own == 0 || tier == WORDING, tier, worth, self.kind(), Reverse(self.cases), self.id.clone())
    }

    /// The kind that its own case bears out. The cause goes by who complains, since ids hash it.
    pub fn kind(&self) -> Kind {
        let [original, rebuilt] = self.exits;
        match self.cause.kind {
            Kind::MissingOption if !self.has_option_elsewhere => Kind::MissingOption,
            Kind::Rejects | Kind::MissingOption if original.is_success() => Kind::Rejects,
            Kind::Accepts if rebuilt.is_success() => Kind::Accepts,
            Kind::Rejects | Kind::Accepts | Kind::MissingOption => match self.channels.as_slice() {
                _ if original != rebuilt => Kind::ExitCode,
                channels if channels.contains(&Channel::Stdout) => Kind::WrongOutput,
                channels if channels.contains(&Channel::Files) => Kind::WrongFiles,
                _ => Kind::Wording,
            },
            kind => kind,
        }
    }

    /// What is wrong beyond the edits of other findings.
    pub fn own_diffs(&self) -> &[Diff] {
        if self.mended_diffs.is_empty() { &self.diffs } else { &self.mended_diffs }
    }

    pub fn cover<'a>(&mut self, features: impl IntoIterator<Item = &'a Feature>) {
        let is_listed = |feature: &&Feature| {
            matches!(feature, Feature::Verb(_) | Feature::Option(_) | Feature::Value { .. } | Feature::Keyword(_))
        };
        let room = MAX_COVERED.saturating_sub(self.covers.len());
        self.covers.extend(features.into_iter().filter(is_listed).take(room).map(Feature::to_string));
    }

    /// Counts a finding of the same cause under this one.
    pub fn take_in(&mut self, other: Finding) {
        (self.cases, self.ordinary) = (self.cases + other.cases, self.ordinary + other.ordinary);
        self.own += other.own;
        self.broke |= other.broke;
        other.examples.into_iter().for_each(|example| self.add_example(example));
        self.covers.extend(other.covers);
        self.always_with.retain(|name| other.cause.kind != Kind::Rejects || other.always_with.contains(name));
        let Finding { id, title, case, exits, diffs, variants, .. } = other;
        for variant in [Variant { id, title, case, exits: Some(exits), diffs }].into_iter().chain(variants) {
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
}
