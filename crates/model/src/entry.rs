//! A verified case, as a suite keeps it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::feature::by_label;
use super::{Case, Channel, Expectation, Features, Rule, Step, StepOutcome, Stream, Terminal};

/// For each walk of the sweep, by its name, how many moves it has made.
pub type Swept = std::collections::BTreeMap<String, usize>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub case: Case,
    pub expected: Expectation,
    /// The options and variables whose removal changes the outcome.
    #[serde(default, skip_serializing_if = "Features::is_empty", serialize_with = "by_label")]
    pub effects: Features,
    /// The id of the case without its last step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Reason::is_search")]
    pub source: Reason,
    /// For a case of the panel, the label of the feature or the error of which it is an ordinary use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<String>,
    /// Goes up when a changed original is recorded anew; the highest counts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: u32,
    /// How long the original takes, to the nearest second. It is measured only for the user's cases and their findings.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub seconds: u32,
}

/// Why a case is in the suite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    /// It showed something new.
    #[default]
    Search,
    /// It reached new blocks or lines, kills a mutant, or is a new sort from the user's generator. Its outcome does not tell that.
    Blocks,
    /// It was drawn without feedback.
    Sample,
    Finding,
    User,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Reason {
    fn is_search(&self) -> bool {
        *self == Reason::Search
    }
}

impl Entry {
    pub fn new(case: Case, expected: Expectation, source: Reason) -> Self {
        let parent = case.parent().map(|parent| parent.id());
        Entry { case, expected, effects: Features::new(), parent, source, stands_for: None, revision: 0, seconds: 0 }
    }

    /// Whether the usual time limits may be too short for it.
    pub fn may_be_slow(&self) -> bool {
        self.source == Reason::User || self.seconds > 0
    }

    /// The entry that ends with the step at `last`.
    pub fn up_to(&self, last: usize) -> Entry {
        let mut expected = self.expected.clone();
        expected.outcome.steps.truncate(last + 1);
        expected.masks.retain(|mask| mask.step <= last);
        expected.gauges.retain(|gauge| gauge.step <= last);
        Entry::new(self.case.up_to(last), expected, Reason::Search)
    }

    /// Whether pytest and tmux can run it: with no browser, no /tmp of its own, and no resize, at which tmux wraps rows
    /// anew. Earlier editions say too little of a screen to know when it is ready.
    pub fn is_exportable(&self) -> bool {
        // Each terminal draws those in its own way.
        let shows_invalid_bytes = |(step, outcome): (&Step, &StepOutcome)| {
            step.terminal().is_some() && outcome.each_screen().any(|screen| screen.text().contains('\u{fffd}'))
        };
        let is_playable = |terminal: &Terminal| {
            self.expected.edition >= Expectation::EDITION && terminal.events.iter().all(|event| event.keys().is_some())
        };
        self.case.steps.iter().all(|step| step.terminal().is_none_or(is_playable) && step.action().is_none())
            && !self.expected.outcome.steps.iter().any(|step| step.has_files_outside())
            && !self.case.steps.iter().zip(&self.expected.outcome.steps).any(shows_invalid_bytes)
    }

    /// Whether a program that succeeds and prints nothing, or only copies its input, must fail it.
    pub fn defeats_dummies(&self, channels: &[Channel]) -> bool {
        self.expected.outcome.steps.iter().zip(&self.case.steps).enumerate().any(|(at, (outcome, step))| {
            let must_fail = channels.contains(&Channel::Exit) && !outcome.exit.is_success();
            must_fail
                || outcome.streams().filter(|stream| channels.contains(&stream.channel())).any(|stream| {
                    let text = outcome.stream(stream);
                    let fixed_bytes = match self.expected.rule(at, stream) {
                        Some(Rule::Anything) => 0,
                        // They also tell of the links and holes that the case itself laid.
                        _ if stream == Stream::Facts => 0,
                        Some(Rule::AnyWordOrder | Rule::AnyItemOrder) => {
                            text.iter().filter(|byte| byte.is_ascii_alphanumeric()).count()
                        }
                        Some(Rule::Spans(spans) | Rule::ShuffledSpans(spans)) => {
                            text.len() - spans.iter().map(|span| span.end - span.start).sum::<usize>()
                        }
                        _ => text.len(),
                    };
                    let is_echo = stream == Stream::Stdout && outcome.exit.is_success() && *text == **step.stdin;
                    // A lone line break is what `echo` prints.
                    fixed_bytes > usize::from(text.ends_with(b"\n")) && !is_echo
                })
        })
    }

    pub fn validate(&self) -> Result<()> {
        self.case.validate()?;
        ensure!(self.expected.outcome.steps.len() == self.case.steps.len(), "it needs one expected outcome a step");
        ensure!(self.expected.is_consistent(), "a mask lies outside its stream, or has an invalid pattern");
        Ok(())
    }
}
