//! Ablation: takes a feature out of a case, to see whether it had an effect.

use bstr::ByteSlice;

use super::noise::expectation_of;
use super::{Oracle, Rules};
use crate::exec::{Executor, Halt, RunMode};
use crate::learn::{Item, Line};
use crate::model::{Case, Exit, Expectation, Feature, Features, Interface, Outcome, StepOutcome};

/// Runs of the case itself, so that noise does not pass for an effect: where they are alike, and where not.
const STEADY_SAMPLES: usize = 2;
const VARYING_SAMPLES: usize = 5;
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
        let mut expected: Option<Option<Expectation>> = None;
        for feature in tested {
            let Some(without) = without(case, feature, &self.interface) else { continue };
            let other = self.cached_original(executor, &without)?;
            let matters = if *feature == Feature::Terminal {
                looks_different(result, other.last())
            } else if *other == *outcome {
                false
            } else {
                if expected.is_none() {
                    expected = Some(self.with_noise_masked(executor, case, outcome)?);
                }
                expected.iter().flatten().any(|expected| Rules::default().difference(expected, &other).is_some())
            };
            // A listed value has an effect when its option has one. The default shows against another value.
            if let Some((value, swapped)) = with_another_value(case, feature, &self.interface)
                && (matters || (!self.is_noisy() && *self.cached_original(executor, &swapped)? != *outcome))
            {
                effects.insert(value);
            }
            effects.extend(matters.then(|| feature.clone()));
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
        while samples.len() < if samples.last() == Some(outcome) { STEADY_SAMPLES } else { VARYING_SAMPLES } {
            samples.push(self.original(executor, case, RunMode::Plain)?.outcome);
        }
        Ok(expectation_of(&samples))
    }
}

/// Nothing if the last step lacks the feature, or cannot do without it.
pub fn without(case: &Case, feature: &Feature, interface: &Interface) -> Option<Case> {
    let mut smaller = case.clone();
    let step = smaller.last_step_mut();
    match feature {
        Feature::Terminal => step.drop_terminal(),
        Feature::Stdin => step.stdin.clear(),
        Feature::Variable(name) => _ = step.env.remove(name),
        Feature::Option(_) => {
            let mut line = Line::parse(&step.args, interface);
            line.items.retain(|item| !matches!(item, Item::Flag(flag) if flag.feature(interface) == *feature));
            step.args = line.render();
        }
        _ => {}
    }
    (smaller != *case).then_some(smaller)
}

/// The feature of the option's listed value, and the case with another one.
fn with_another_value(case: &Case, feature: &Feature, interface: &Interface) -> Option<(Feature, Case)> {
    let mut line = Line::parse(&case.last_step().args, interface);
    let flag = line.items.iter_mut().rev().find_map(|item| match item {
        Item::Flag(flag) if flag.feature(interface) == *feature => Some(flag),
        _ => None,
    })?;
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
