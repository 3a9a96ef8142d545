//! Runs one case, finds which of its options matter, and takes a first look at the rebuild.

use std::collections::BTreeSet;
use std::time::Duration;

use bstr::ByteSlice;

use super::propose::STDIN;
use crate::judge::{Behaviour, Family, Referee, Rules, Ruling, Signal, TERMINAL, expectation_of};
use crate::learn::{Item, Line};
use crate::model::{Case, Exit, Expectation, Interface, Outcome, StepOutcome, quick_hash};
use crate::run::{Halt, Manner, Ran, Runner, Side};

pub struct Tried {
    pub outcome: Outcome,
    pub took: Duration,
    pub effects: BTreeSet<String>,
    pub behaviour: Behaviour,
    pub blocks: Vec<(Side, u32)>,
    /// With the time that the rebuild took.
    pub ruling: Option<(Ruling, Duration)>,
}

/// `tested` names the features whose effect is wanted.
pub fn try_case(
    referee: &Referee,
    runner: &mut Runner,
    case: &Case,
    tested: &[String],
    with_rebuild: bool,
) -> Result<Tried, Halt> {
    let Ran { outcome, took, blocks, .. } = referee.original(runner, case, Manner::Quick)?;
    let mut blocks: Vec<_> = blocks.into_iter().map(|block| (Side::Original, block)).collect();
    let mut ruling = None;
    if with_rebuild && outcome.breakdown().is_none() {
        let ran = referee.rebuilt(runner, case, Manner::Quick)?;
        blocks.extend(ran.blocks.iter().map(|block| (Side::Rebuilt, *block)));
        let mut glance = referee.glance(runner, case, &outcome, &ran.outcome)?;
        if matches!(glance, Ruling::Differs(_))
            && !referee.is_noisy()
            && quick_hash(case).is_multiple_of(4)
            && referee.varies(runner, case, &outcome)?
        {
            glance = referee.glance(runner, case, &outcome, &ran.outcome)?;
        }
        ruling = Some((glance, ran.took));
    }
    let mut effects = effects_of(referee, runner, case, &outcome, tested)?;
    let reads_stdin = effects.take(STDIN);
    let mut behaviour = Behaviour::of(case, &outcome, &effects, &referee.interface);
    effects.extend(reads_stdin);
    behaviour.signals.extend(blocks.iter().map(|(side, block)| Signal::new(Family::Block, (side.noun(), block))));
    Ok(Tried { outcome, took, effects, behaviour, blocks, ruling })
}

/// The features among `tested` whose removal changes an outcome that the original accepted.
pub fn effects_of(
    referee: &Referee,
    runner: &mut Runner,
    case: &Case,
    outcome: &Outcome,
    tested: &[String],
) -> Result<BTreeSet<String>, Halt> {
    let mut effects = BTreeSet::new();
    let result = outcome.last();
    if tested.is_empty() || outcome.breakdown().is_some() || !(result.exit.is_success() || result.stderr.is_empty()) {
        return Ok(effects);
    }
    let mut expected: Option<Option<Expectation>> = None;
    for feature in tested {
        let Some(without) = without(case, feature, &referee.interface) else { continue };
        let other = referee.remembered(runner, &without)?;
        let matters = if feature == TERMINAL {
            looks_different(result, other.last())
        } else if *other == *outcome {
            false
        } else {
            // Noise must not pass for an effect.
            if expected.is_none() {
                let mut samples = vec![outcome.clone()];
                while samples.len() < if samples.last() == Some(outcome) { 2 } else { 5 } {
                    samples.push(referee.original(runner, case, Manner::Plain)?.outcome);
                }
                expected = Some(expectation_of(&samples));
            }
            expected.iter().flatten().any(|expected| Rules::default().difference(expected, &other).is_some())
        };
        // A listed value has an effect when its option has one. The default shows against another value.
        if let Some((value, swapped)) = with_another_value(case, feature, &referee.interface)
            && (matters || (!referee.is_noisy() && *referee.remembered(runner, &swapped)? != *outcome))
        {
            effects.insert(value);
        }
        effects.extend(matters.then(|| feature.clone()));
    }
    Ok(effects)
}

pub fn without(case: &Case, feature: &str, interface: &Interface) -> Option<Case> {
    let mut smaller = case.clone();
    let step = smaller.last_step_mut();
    if feature == TERMINAL {
        step.terminal = None;
    } else if feature == STDIN {
        step.stdin.clear();
    } else if let Some(name) = feature.strip_prefix('$') {
        step.env.remove(name);
    } else {
        let mut line = Line::parse(&step.args, interface);
        line.items.retain(|item| !matches!(item, Item::Flag(flag) if flag.feature(interface) == feature));
        step.args = line.render();
    }
    (smaller != *case).then_some(smaller)
}

/// The feature of the option's listed value, and the case with another one.
fn with_another_value(case: &Case, feature: &str, interface: &Interface) -> Option<(String, Case)> {
    let mut line = Line::parse(&case.last_step().args, interface);
    let flag = line.items.iter_mut().rev().find_map(|item| match item {
        Item::Flag(flag) if flag.feature(interface) == feature => Some(flag),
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
        printed.iter().all(|byte| byte.is_ascii_graphic() || b" \n\t".contains(byte)) && printed.len() < 2000;
    let letters = |text: &[u8]| {
        let mut letters: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        letters.sort_unstable();
        letters
    };
    let is_rearranged =
        piped.stderr.is_empty() && screen.stdout.trim_end().lines().count() < printed.trim_end().lines().count();
    screen.exit != piped.exit || (shows_as_it_is && (letters(&screen.stdout) != letters(&printed) || is_rearranged))
}
