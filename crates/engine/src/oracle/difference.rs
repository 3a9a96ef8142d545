//! Compares an outcome with what is expected, under the user's rules.

use bstr::ByteSlice;
use model::words::replace_word;
use model::{
    Case, Channel, Diff, Exit, Expectation, Finding, Gauge, Leeway, Limit, Mask, Outcome, Rule, Scale, Span, Step,
    StepOutcome, Stream, Tolerance, Unjudged, content_id, text,
};
use regex::bytes::Regex;

use super::gauges::annotated;
use super::leeway::aligned;
use super::masks::{fits, join, without_noise};
use super::wording::are_refusals;

/// The label of a diff of the files' times.
pub const TIMES: &str = "times of files";
pub const FACTS: &str = "links, holes and offsets";
const DIGEST_DIGITS: usize = 12;

#[derive(Clone, Debug)]
pub struct Rules {
    pub channels: Vec<Channel>,
    /// What these match may differ.
    pub masks: Vec<Regex>,
    pub ignores: Vec<Ignore>,
    pub tolerances: Vec<Tolerance>,
    /// `argv[0]`.
    pub name: String,
    /// The file name of the recorded original, if that very program is checked. A script's older recordings hold it in place of `name`.
    pub recorded_as: Option<String>,
}

/// Covers the findings that meet every condition it has.
#[derive(Clone, Debug, Default)]
pub struct Ignore {
    pub id: Option<String>,
    pub args: Option<Regex>,
    pub output: Option<Regex>,
    pub reason: String,
}

/// The first step that differs.
#[derive(Clone, Debug)]
pub struct Difference {
    pub step: usize,
    /// On a terminal, the events after which it shows, unless that is at the end of both runs.
    pub screen: Option<usize>,
    pub channels: Vec<Channel>,
    pub diffs: Vec<Diff>,
}

/// The tolerances, as they were written, without which a case would differ.
pub type Tolerated = Vec<String>;

fn leeways<'a>(tolerances: impl IntoIterator<Item = &'a Tolerance>, step: &Step) -> Vec<&'a Leeway> {
    tolerances.into_iter().filter(|tolerance| tolerance.applies_to(step)).map(|tolerance| &tolerance.leeway).collect()
}

impl Default for Rules {
    fn default() -> Self {
        Rules {
            channels: Channel::ALL.into(),
            masks: Vec::new(),
            ignores: Vec::new(),
            tolerances: Vec::new(),
            name: String::new(),
            recorded_as: None,
        }
    }
}

impl Difference {
    /// The case without what comes after it.
    pub fn cut(&self, case: &Case) -> Case {
        let mut case = case.up_to(self.step);
        if let Some((events, terminal)) = self.screen.zip(case.last_step_mut().terminal_mut()) {
            terminal.events.truncate(events);
        }
        case
    }

    pub fn diff(&self, channel: Channel) -> Option<&Diff> {
        self.diffs.iter().find(|diff| diff.channel == channel)
    }
}

impl Ignore {
    fn covers(&self, finding: &Finding) -> bool {
        let mut lines = finding.case.steps.iter().map(|step| bstr::join(" ", &step.args));
        let mut outputs = finding.own_diffs().iter().flat_map(|diff| [&diff.original, &diff.rebuilt]);
        self.id.as_ref().is_none_or(|id| id.eq_ignore_ascii_case(&finding.id))
            && self.args.as_ref().is_none_or(|pattern| lines.any(|line| pattern.is_match(&line)))
            && self.output.as_ref().is_none_or(|pattern| outputs.any(|output| pattern.is_match(output)))
    }
}

impl Rules {
    pub fn reason_to_ignore(&self, finding: &Finding) -> Option<&str> {
        self.ignores.iter().find(|rule| rule.covers(finding)).map(|rule| rule.reason.as_str())
    }

    /// Without tolerances, which are for judging a rebuild.
    pub fn difference(&self, expected: &Expectation, actual: &Outcome) -> Option<Difference> {
        self.difference_with(expected, actual, None, &[])
    }

    /// The difference that the tolerances leave, or else those of them that it takes to leave none.
    pub fn judge(&self, case: &Case, expected: &Expectation, actual: &Outcome) -> Result<Tolerated, Difference> {
        let Some(strict) = self.difference(expected, actual) else { return Ok(Tolerated::new()) };
        let applies = |tolerance: &&Tolerance| case.steps.iter().any(|step| tolerance.applies_to(step));
        let mut needed: Vec<&Tolerance> = self.tolerances.iter().filter(applies).collect();
        let under = |tolerances: &[&Tolerance]| self.difference_with(expected, actual, Some(case), tolerances);
        if let Some(difference) = if needed.is_empty() { Some(strict) } else { under(&needed) } {
            return Err(difference);
        }
        for at in (0..needed.len()).rev() {
            let spared = needed.remove(at);
            if under(&needed).is_some() {
                needed.insert(at, spared);
            }
        }
        Ok(needed.into_iter().map(|tolerance| tolerance.written.clone()).collect())
    }

    pub fn leeways(&self, step: &Step) -> Vec<&Leeway> {
        leeways(&self.tolerances, step)
    }

    /// Stands for all that decides whether two outcomes agree.
    pub fn digest(&self) -> String {
        let masks = Vec::from_iter(self.masks.iter().map(Regex::as_str));
        let tolerances = Vec::from_iter(self.tolerances.iter().map(|tolerance| &tolerance.written));
        let channels = Channel::ALL.map(|channel| self.channels.contains(&channel));
        content_id(&serde_json::to_vec(&(channels, masks, tolerances)).unwrap_or_default(), DIGEST_DIGITS)
    }

    /// The same with the ignore rules, which change a score too.
    pub fn digest_with_ignores(&self) -> String {
        let written = |pattern: &Option<Regex>| pattern.as_ref().map(Regex::to_string);
        let ignores =
            Vec::from_iter(self.ignores.iter().map(|rule| (&rule.id, written(&rule.args), written(&rule.output))));
        content_id(&serde_json::to_vec(&(self.digest(), ignores)).unwrap_or_default(), DIGEST_DIGITS)
    }

    fn difference_with(
        &self,
        expected: &Expectation,
        actual: &Outcome,
        case: Option<&Case>,
        tolerances: &[&Tolerance],
    ) -> Option<Difference> {
        if expected.outcome == *actual && expected.gauges.is_empty() {
            return None;
        }
        let actual = expected.comparable(actual);
        let mut steps = expected.outcome.steps.iter().zip(&actual.steps).enumerate();
        steps.find_map(|(at, (wanted, got))| {
            let step = case.map(|case| &case.steps[at]);
            let mut leeways = step.map(|step| leeways(tolerances.iter().copied(), step)).unwrap_or_default();
            let frees_words = leeways.extract_if(.., |leeway| **leeway == Leeway::Wording).count() > 0;
            let free = (frees_words && are_refusals(wanted, got, Stream::Stderr)).then_some(Stream::Stderr);
            self.in_step(expected, at, [wanted, got], &leeways, free)
        })
    }

    /// Why an outcome that fits the expectation has not been shown to agree with it.
    pub fn left_unchecked(&self, expected: &Expectation) -> Option<Unjudged> {
        let steps = &expected.outcome.steps;
        let hides_all = |mask: &Mask| match &mask.rule {
            Rule::Anything => true,
            Rule::Spans(spans) => {
                let text = steps.get(mask.step).map(|step| step.stream(mask.stream)).unwrap_or_default();
                let hides_lines = |span: &Span| {
                    span.pattern.is_none() && text.get(span.range()).is_some_and(|part| part.lines().nth(2).is_some())
                };
                // But for a final line break.
                matches!(spans[..], [Span { start: 0, end, multiline: true, .. }] if end + 1 >= text.len())
                    || (expected.edition > 0 && spans.iter().any(hides_lines))
            }
            _ => false,
        };
        let mut compared = expected.masks.iter().filter(|mask| self.channels.contains(&mask.stream.channel()));
        if steps.iter().any(|step| step.exit == Exit::Limit(Limit::Output)) {
            Some(Unjudged::OutputLimit)
        } else {
            compared.any(hides_all).then_some(Unjudged::StreamVaries)
        }
    }

    fn in_step(
        &self,
        expected: &Expectation,
        step: usize,
        [wanted, got]: [&StepOutcome; 2],
        leeways: &[&Leeway],
        free: Option<Stream>,
    ) -> Option<Difference> {
        let mut diffs = Vec::new();
        let mut compare = |stream: Stream, label: String, actual: &[u8]| {
            let (channel, text) = (stream.channel(), wanted.stream(stream));
            let rule = self.with_user_masks(&text, expected.rule(step, stream));
            let is_in_order = leeways.is_empty() && !matches!(rule, Some(Rule::ShuffledSpans(_)));
            let actual = &*annotated(Self::gauges(expected, step, stream, leeways), actual, got.period, is_in_order);
            if !self.channels.contains(&channel) || free == Some(stream) || self.matches(&text, rule.as_ref(), actual) {
                return true;
            }
            let is_strict = leeways.is_empty() || matches!(stream, Stream::Listing | Stream::Times | Stream::Facts);
            let [original, rebuilt] = match is_strict {
                true => without_noise(&text, rule.as_ref(), actual),
                false => aligned(&text, rule.as_ref(), actual, leeways),
            };
            let is_same = !is_strict && original == rebuilt;
            diffs.extend((!is_same).then(|| Diff {
                channel,
                label,
                original: original.into(),
                rebuilt: rebuilt.into(),
                parting: None,
            }));
            is_same
        };
        // What follows a screen that differs says nothing more.
        let [sent, taken] = [wanted, got].map(|outcome| outcome.screens.0.len());
        let screen = (0..sent.min(taken)).find(|at| !compare(Stream::Screen(*at), "stdout".into(), got.screen(*at)));
        let (is_endless, has_met_limit) =
            (wanted.exit == Exit::Limit(Limit::Output), matches!(got.exit, Exit::Limit(_)));
        if screen.is_some() {
            return Some(Difference { step, screen, channels: vec![Channel::Stdout], diffs });
        } else if is_endless && got.exit == Exit::Limit(Limit::Time) {
            // Slower, and so far the same.
            if wanted.stdout.starts_with(&got.stdout) {
                return None;
            }
        } else if has_met_limit && got.exit != wanted.exit && taken <= sent {
            // A run that never ended has no outcome, whichever channels count.
            let screen = (taken < sent).then_some(taken);
            return Some(Difference { step, screen, channels: vec![Channel::Exit], diffs: Vec::new() });
        } else if sent != taken {
            let at = sent.min(taken);
            let is_same =
                compare(if at < sent { Stream::Screen(at) } else { Stream::Stdout }, "stdout".into(), got.screen(at));
            let channels = (!is_same).then_some(Channel::Stdout).into_iter().chain([Channel::Exit]).collect();
            return Some(Difference { step, screen: Some(at), channels, diffs });
        }
        let mut is_same = compare(Stream::Stdout, "stdout".into(), &got.stdout);
        if !is_endless {
            is_same &= compare(Stream::Stderr, "stderr".into(), &got.stderr);
            let same_listing = compare(Stream::Listing, "changed files".into(), &got.stream(Stream::Listing));
            for (at, file) in wanted.files.iter().enumerate() {
                let by_name = got.files.iter().find(|other| other.path == file.path && other.kind == file.kind);
                if let Some(other) = by_name.or(got.files.get(at).filter(|_| same_listing)) {
                    let label = file
                        .path
                        .strip_prefix(b"/")
                        .map_or_else(|| format!("file {}", text::visible(&file.path)), text::visible);
                    is_same &= compare(Stream::Content(at), label, &other.content);
                }
            }
            // Any other mistake may change the times too.
            if is_same && same_listing && (wanted.exit == got.exit || !self.channels.contains(&Channel::Exit)) {
                compare(Stream::Times, TIMES.into(), &got.times);
                compare(Stream::Facts, FACTS.into(), &got.facts);
            }
        }
        let mut channels: Vec<Channel> = diffs.iter().map(|diff| diff.channel).collect();
        if wanted.exit != got.exit && self.channels.contains(&Channel::Exit) {
            channels.push(Channel::Exit);
        }
        channels.sort();
        channels.dedup();
        (!channels.is_empty()).then_some(Difference { step, screen: None, channels, diffs })
    }

    /// Those of a stream that the user has not set aside.
    pub fn gauges<'a>(
        expected: &'a Expectation,
        step: usize,
        stream: Stream,
        leeways: &[&Leeway],
    ) -> impl Iterator<Item = &'a Gauge> + use<'a> {
        let frees_numbers =
            leeways.iter().any(|leeway| matches!(leeway, Leeway::JsonField(_) | Leeway::Numbers { .. }));
        let own = expected.gauges.iter().filter(move |gauge| (gauge.step, gauge.stream) == (step, stream));
        own.filter(move |gauge| !(frees_numbers && gauge.scale == Scale::Epoch))
    }

    /// The rule of a stream, with what the user's masks match added to it.
    pub fn with_user_masks(&self, text: &[u8], rule: Option<&Rule>) -> Option<Rule> {
        let found = self.masks.iter().flat_map(|mask| mask.find_iter(text)).filter(|found| !found.is_empty());
        let mut spans: Vec<_> = found
            .map(|found| Span { multiline: found.as_bytes().contains(&b'\n'), ..Span::anything(found.range()) })
            .collect();
        match rule {
            Some(Rule::Spans(known)) => spans.extend_from_slice(known),
            Some(Rule::ShuffledSpans(known)) => {
                return Some(Rule::ShuffledSpans(join([spans, known.clone()].concat())));
            }
            Some(other) => return Some(other.clone()),
            None => {}
        }
        (!spans.is_empty()).then(|| Rule::Spans(join(spans)))
    }

    fn matches(&self, expected: &[u8], rule: Option<&Rule>, actual: &[u8]) -> bool {
        if fits(expected, rule, actual) {
            return true;
        }
        let unmasked = |text: &[u8]| {
            self.masks.iter().fold(text.to_vec(), |text, mask| mask.replace_all(&text, &b""[..]).into_owned())
        };
        if !self.masks.is_empty()
            && fits(
                &unmasked(expected),
                rule.filter(|rule| !matches!(rule, Rule::Spans(_) | Rule::ShuffledSpans(_))),
                &unmasked(actual),
            )
        {
            return true;
        }
        self.recorded_as.as_ref().is_some_and(|recorded| replace_word(expected, recorded, &self.name) == actual)
    }
}
