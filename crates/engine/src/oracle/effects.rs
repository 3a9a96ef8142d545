//! Ablation: takes a feature out of a case, to see whether it had an effect.

use bstr::ByteSlice;
use exec::{Executor, Halt, RunMode};
use learn::{Flag, Line, TermUses, are_alike, is_complaint, is_refusal, made_up};
use model::text::pattern;
use model::words::headline;
use model::{Case, ConfigKey, Exit, Expectation, Feature, Features, Interface, Outcome, StepOutcome};

use super::noise::expectation_of;
use super::{Oracle, Rules};

/// Runs of the case itself, so that noise does not pass for an effect: where they are alike, and where not.
const STEADY_SAMPLES: usize = 2;
const VARYING_SAMPLES: usize = 5;
/// Neighbours in a list often agree on simple data, as `=` and `<=` do.
const MAX_SIBLINGS: usize = 3;
/// More output scrolls off a screen.
const SCREEN_BYTES: usize = 2000;

impl Oracle {
    /// The features among `tested` whose removal changes an outcome that the original accepted.
    pub fn effects(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        outcome: &Outcome,
        tested: &[Feature],
    ) -> Result<Features, Halt> {
        let mut effects = Features::new();
        let result = outcome.last();
        if outcome.breakdown().is_some() || !(result.exit.is_success() || result.stderr.is_empty()) {
            return Ok(effects);
        }
        let mut ablation = Ablation { oracle: self, executor, case, outcome, expected: None };
        for feature in tested {
            match feature {
                Feature::Keyword(word) => effects.extend(ablation.term_works(word)?.then(|| feature.clone())),
                _ => effects.extend(ablation.effects_of(feature)?),
            }
        }
        Ok(effects)
    }

    fn with_noise_masked(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        outcome: &Outcome,
    ) -> Result<Option<Expectation>, Halt> {
        let mut samples = vec![outcome.clone()];
        let shows_the_same =
            |sample: &Outcome| case.is_long_session() && sample.last().each_screen().eq(outcome.last().each_screen());
        while samples.len()
            < if samples.last().is_some_and(|last| last == outcome || shows_the_same(last)) {
                STEADY_SAMPLES
            } else {
                VARYING_SAMPLES
            }
        {
            samples.push(self.original(executor, case, RunMode::Plain)?.outcome);
        }
        Ok(expectation_of(&samples))
    }
}

/// One accepted case, to be run again with parts changed.
struct Ablation<'a> {
    oracle: &'a Oracle,
    executor: &'a mut dyn Executor,
    case: &'a Case,
    outcome: &'a Outcome,
    /// Made once another outcome is not simply equal.
    expected: Option<Option<Expectation>>,
}

impl Ablation<'_> {
    fn differs(&mut self, other: &Outcome) -> Result<bool, Halt> {
        // The files of a session are seen too seldom to tell their noise from an effect.
        if self.case.is_long_session() && other.last().each_screen().eq(self.outcome.last().each_screen()) {
            return Ok(false);
        } else if other != self.outcome && self.expected.is_none() {
            self.expected = Some(self.oracle.with_noise_masked(self.executor, self.case, self.outcome)?);
        }
        let mut expected = self.expected.iter().flatten();
        Ok(other != self.outcome && expected.any(|expected| Rules::default().difference(expected, other).is_some()))
    }

    /// The feature if it has an effect, and its listed value if that has one.
    fn effects_of(&mut self, feature: &Feature) -> Result<Vec<Feature>, Halt> {
        let (oracle, result) = (self.oracle, self.outcome.last());
        let Some(without) = without(self.case, feature, &oracle.interface) else { return Ok(Vec::new()) };
        let other = oracle.cached_original(self.executor, &without)?;
        let line = Line::parse(&self.case.last_step().args, &oracle.interface);
        let mut flags = line.flags().filter(|flag| flag.feature(&oracle.interface) == *feature);
        if flags.any(|flag| is_value_in_vain(flag, &oracle.interface, result, other.last())) {
            return Ok(Vec::new());
        }
        let matters = match feature {
            Feature::Terminal => looks_different(result, other.last()),
            // A warning that a key is unknown is no effect of it.
            Feature::ConfigKey(_) if is_complaint(&result.stderr) => false,
            _ => self.differs(&other)?,
        };
        let mut effects = Vec::from_iter(matters.then(|| feature.clone()));
        // A listed value has an effect when its option has one. The default shows against another value.
        if let Some((value, swapped)) = with_another_value(self.case, feature, &oracle.interface)
            && (matters || (!oracle.is_noisy() && *oracle.cached_original(self.executor, &swapped)? != *self.outcome))
        {
            effects.push(value);
        }
        Ok(effects)
    }

    /// The case has real output, which is another without the term or with a sibling in its place.
    fn term_works(&mut self, word: &str) -> Result<bool, Halt> {
        let (oracle, result) = (self.oracle, self.outcome.last());
        let terms = &oracle.interface.terms;
        let uses = TermUses::of(self.case, &oracle.interface);
        let Some(at) = uses.occurrences.iter().map(|one| one.term).find(|at| terms[*at].word == word) else {
            return Ok(false);
        };
        let (term, with) = (&terms[at], |other: &str| uses.replaced(|one| terms[one.term].word == word, other));
        if is_refusal(result) || prints_error(self.case, result) {
            return Ok(false);
        }
        // A word that is only copied to the output, or skipped, does what any word would.
        if !term.is_checked || (word.len() > 1 && result.stdout.contains_str(word)) {
            let stand_in = made_up(word, 0, |other| oracle.interface.term(other).is_some());
            let case = with(&stand_in);
            let other = oracle.cached_original(self.executor, &case)?;
            if are_alike([word, &stand_in], [self.case, &case], [result, other.last()]) {
                return Ok(false);
            }
        }
        let siblings = terms[at..]
            .iter()
            .chain(&terms[..at])
            .filter(|other| other.is_sibling_of(term) && other.is_written_like(term));
        for replacement in [""].into_iter().chain(siblings.map(|other| other.word.as_str()).take(MAX_SIBLINGS)) {
            let other = oracle.cached_original(self.executor, &with(replacement))?;
            let is_accepted = !is_refusal(other.last());
            let is_telling = match has_output(result) {
                true => is_accepted || replacement.is_empty(),
                // Some programs answer by their exit status alone.
                false => is_accepted && !has_output(other.last()),
            };
            if is_telling && self.differs(&other)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn has_output(result: &StepOutcome) -> bool {
    !result.stdout.is_empty() || !result.files.is_empty() || !result.times.is_empty()
}

/// Some languages put an error where the result would be.
fn prints_error(case: &Case, result: &StepOutcome) -> bool {
    let head = result.stdout[..result.stdout.len().min(SCREEN_BYTES)].to_str_lossy();
    pattern!(r"(?im)\(error\)|^\W*error\b").is_match(&head) && !case.data().any(|data| data.contains_str("rror"))
}

/// The value was refused, only a message speaks of it, or it had nothing to work on. `other` is the run without it.
fn is_value_in_vain(flag: &Flag, interface: &Interface, result: &StepOutcome, other: &StepOutcome) -> bool {
    let Some(value) = flag.values.last() else { return false };
    let quotes = |text: &[u8]| !value.is_empty() && headline(text).contains_str(value);
    let message = if result.stderr.is_empty() && !result.exit.is_success() { &result.stdout } else { &result.stderr };
    let has_same_output = (result.exit, &result.stdout, &result.files) == (other.exit, &other.stdout, &other.files)
        && (&result.times, &result.facts) == (&other.times, &other.facts);
    let is_refused =
        is_complaint(message) && headline(message) != headline(&other.stderr) && (quotes(message) || has_same_output);
    let is_only_repeated =
        has_same_output && quotes(&result.stderr) && !quotes(&other.stderr) && flag.listed_feature(interface).is_none();
    let is_idle = result.exit.is_success() && !has_output(result) && result.stderr.is_empty() && is_refusal(other);
    is_refused || is_only_repeated || is_idle
}

/// Nothing if the last step lacks the feature, or cannot do without it.
pub fn without(case: &Case, feature: &Feature, interface: &Interface) -> Option<Case> {
    let mut smaller = case.clone();
    let step = smaller.last_step_mut();
    match feature {
        Feature::Terminal => step.drop_terminal(),
        Feature::Stdin => step.stdin.clear(),
        Feature::Variable(name) => _ = step.env.remove(name),
        Feature::ConfigKey(name) => {
            for file in smaller.files.iter_mut().filter(|file| interface.is_config(file)) {
                file.content = ConfigKey::removed_from(&file.content, name);
            }
        }
        Feature::Option(_) => {
            let mut line = Line::parse(&step.args, interface);
            line.remove_flags(|flag| flag.feature(interface) == *feature);
            step.args = line.render();
        }
        _ => {}
    }
    (smaller != *case).then_some(smaller)
}

/// The feature of the option's listed value, and the case with another one.
fn with_another_value(case: &Case, feature: &Feature, interface: &Interface) -> Option<(Feature, Case)> {
    let mut line = Line::parse(&case.last_step().args, interface);
    let flag = line.flags_mut().rfind(|flag| flag.feature(interface) == *feature)?;
    let value = flag.listed_feature(interface)?;
    let listed = &flag.option(interface).value.listed;
    if let Some(other) = listed.iter().cycle().skip_while(|one| flag.values[0] != *one.as_str()).nth(1) {
        flag.values[0] = other.as_str().into();
    }
    let mut swapped = case.clone();
    swapped.last_step_mut().args = line.render();
    Some((value, swapped))
}

/// Whether a screen is more than the same text as through a pipe.
fn looks_different(screen: &StepOutcome, piped: &StepOutcome) -> bool {
    if screen.exit == Exit::Running {
        // A filter that waits for more input has shown the beginning of what it prints anyway.
        let waits_for_input = piped.stdout.fields().take(screen.stdout.fields().count()).eq(screen.stdout.fields());
        return !waits_for_input && (piped.stderr.is_empty() || !piped.exit.is_success());
    }
    let printed = [piped.stdout.as_slice(), &piped.stderr].concat();
    let shows_as_it_is =
        printed.iter().all(|byte| byte.is_ascii_graphic() || b" \n\t".contains(byte)) && printed.len() < SCREEN_BYTES;
    let letters = |text: &[u8]| {
        let mut letters: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        letters.sort_unstable();
        letters
    };
    let is_rearranged =
        piped.stderr.is_empty() && screen.stdout.trim_end().lines().count() < printed.trim_end().lines().count();
    screen.exit != piped.exit || (shows_as_it_is && (letters(&screen.stdout) != letters(&printed) || is_rearranged))
}
