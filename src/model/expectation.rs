//! An outcome of the original, with the parts that may vary marked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Stream};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Expectation {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masks: Vec<Mask>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mask {
    pub step: usize,
    pub stream: Stream,
    pub rule: Rule,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// These byte ranges vary; they are sorted and apart.
    Spans(Vec<Span>),
    /// The same lines come in any order.
    AnyLineOrder,
    /// The lines come in any order, and these byte ranges vary, each within one line.
    ShuffledSpans(Vec<Span>),
    /// The same words come in any order.
    AnyWordOrder,
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    /// Whether what stands here may hold line breaks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub multiline: bool,
}

impl Expectation {
    pub fn exactly(outcome: Outcome) -> Self {
        Expectation { outcome, masks: Vec::new() }
    }

    pub fn rule(&self, step: usize, stream: Stream) -> Option<&Rule> {
        self.masks.iter().find(|mask| mask.step == step && mask.stream == stream).map(|mask| &mask.rule)
    }

    /// Whether every span lies inside its stream, in order.
    pub fn is_consistent(&self) -> bool {
        self.masks.iter().all(|mask| {
            let Some(step) = self.outcome.steps.get(mask.step) else { return false };
            let (Rule::Spans(spans) | Rule::ShuffledSpans(spans)) = &mask.rule else { return true };
            let edges = spans.iter().flat_map(|span| [span.start, span.end]);
            edges.chain([step.stream(mask.stream).len()]).is_sorted()
        })
    }
}
