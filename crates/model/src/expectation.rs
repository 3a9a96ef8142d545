//! An outcome of the original, with the parts that may vary marked.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Gauge, Outcome, Pauses, Period, Picture, StepOutcome, Stream};

const MAX_COMPILED: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Expectation {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masks: Vec<Mask>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gauges: Vec<Gauge>,
    /// An outcome of edition 0 says nothing of the times of files, of files outside its folders, or of the dialogs of pages.
    /// One of edition 1 has only the last screen of a terminal, and nothing on its cursor, modes and title.
    #[serde(default, skip_serializing_if = "super::is_zero")]
    pub edition: u8,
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
    /// The same items, parted by commas, brackets or line breaks, come in any order.
    AnyItemOrder,
    /// The same words come in any order.
    AnyWordOrder,
    Anything,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    /// Whether what stands here may hold line breaks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub multiline: bool,
    /// A regular expression over bytes, which all that stands here must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
}

/// The same few patterns serve a whole suite.
pub fn compiled(pattern: &str) -> Option<Arc<Regex>> {
    static COMPILED: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());
    let mut known = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains_key(pattern) {
        let regex = RegexBuilder::new(pattern).unicode(false).dot_matches_new_line(true).build();
        if known.len() == MAX_COMPILED {
            known.clear();
        }
        known.insert(pattern.to_owned(), Arc::new(regex.ok()?));
    }
    known.get(pattern).cloned()
}

fn compiled_whole(pattern: &str) -> Option<Arc<Regex>> {
    compiled(&format!("^(?:{pattern})$"))
}

impl Span {
    /// Anything within a line.
    pub fn anything(Range { start, end }: Range<usize>) -> Self {
        Span { start, end, multiline: false, pattern: None }
    }

    pub fn matching(range: Range<usize>, pattern: String) -> Self {
        Span { pattern: Some(pattern), ..Span::anything(range) }
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// A test of whether a text has the span's pattern.
    pub fn admits(&self) -> impl Fn(&[u8]) -> bool + use<> {
        let regex = self.pattern.as_deref().map(compiled_whole);
        move |text| regex.as_ref().is_none_or(|regex| regex.as_ref().is_some_and(|regex| regex.is_match(text)))
    }
}

impl Rule {
    pub fn spans(&self) -> &[Span] {
        if let Rule::Spans(spans) | Rule::ShuffledSpans(spans) = self { spans } else { &[] }
    }
}

impl Expectation {
    pub const EDITION: u8 = 2;

    pub fn exactly(mut outcome: Outcome) -> Self {
        outcome.steps.iter_mut().for_each(|step| (step.period, step.pauses) = (Period(None), Pauses::default()));
        Expectation { outcome, masks: Vec::new(), gauges: Vec::new(), edition: Self::EDITION }
    }

    /// An outcome without what this edition says nothing of.
    pub fn comparable<'a>(&self, actual: &'a Outcome) -> Cow<'a, Outcome> {
        let dialogs_at = |step: &StepOutcome| step.stdout.find(StepOutcome::DIALOG).map(|at| at + 1);
        let has_more =
            |step: &StepOutcome| !step.times.is_empty() || step.has_files_outside() || dialogs_at(step).is_some();
        let has_screens = |step: &StepOutcome| !step.screens.is_empty() || Picture::split(&step.stdout).is_some();
        let is_whole = |step: &StepOutcome| !has_screens(step) && (self.edition > 0 || !has_more(step));
        if self.edition >= Self::EDITION || actual.steps.iter().all(is_whole) {
            return Cow::Borrowed(actual);
        }
        let mut actual = actual.clone();
        for step in &mut actual.steps {
            step.screens.0.clear();
            if let Some(rows) = Picture::split(&step.stdout).map(|(rows, _)| rows.trim_end_with(|end| end == '\n')) {
                step.stdout = if rows.is_empty() { Default::default() } else { [rows, b"\n"].concat().into() };
            }
            if self.edition == 0 {
                let end = dialogs_at(step).unwrap_or(step.stdout.len());
                step.stdout.truncate(end);
                step.times.clear();
                step.files.retain(|file| !file.is_outside());
            }
        }
        Cow::Owned(actual)
    }

    pub fn rule(&self, step: usize, stream: Stream) -> Option<&Rule> {
        self.masks.iter().find(|mask| mask.step == step && mask.stream == stream).map(|mask| &mask.rule)
    }

    /// Whether every span lies inside its stream, in order, and has a valid pattern.
    pub fn is_consistent(&self) -> bool {
        let are_gauges_valid = self.gauges.iter().all(|gauge| compiled(&gauge.pattern).is_some());
        are_gauges_valid
            && self.masks.iter().all(|mask| {
                let Some(step) = self.outcome.steps.get(mask.step) else { return false };
                let spans = mask.rule.spans();
                let edges = spans.iter().flat_map(|span| [span.start, span.end]);
                edges.chain([step.stream(mask.stream).len()]).is_sorted()
                    && spans
                        .iter()
                        .filter_map(|span| span.pattern.as_deref())
                        .all(|pattern| compiled_whole(pattern).is_some())
            })
    }
}
