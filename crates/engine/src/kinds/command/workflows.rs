//! Goes on from the state that a kept case left behind.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::one_in;
use generate::{Draft, Parent};
use learn::{Item, Line};
use model::text::pattern;
use model::{Bytes, Case, FileKind, Outcome, StepOutcome};

use super::CommandGenerator;
use super::priors::workflow::{CROSS, PLAIN_STEP, SAME_CALL_ONE_IN, STATEFUL_STEP};

const MAX_STEPS: usize = 10;
/// What one step offers to later ones: short arguments, a few files, and ids from the start of its output.
const MAX_NAME_BYTES: usize = 40;
const MAX_FILES: usize = 4;
const MAX_IDS: usize = 3;
const HEAD_BYTES: usize = 200;

#[derive(Clone, Copy, Hash, PartialEq)]
enum Move {
    Stay,
    /// Add a step.
    Extend,
    /// Start from the files that the original wrote, so that the rebuild must read those.
    Cross,
}

/// The names that the first `steps` steps were given or wrote, and the ids that they printed.
pub fn seen(case: &Case, outcome: &Outcome, steps: usize) -> Vec<Bytes> {
    let mut seen: Vec<Bytes> = Vec::new();
    for (step, result) in case.steps.iter().zip(&outcome.steps).take(steps) {
        seen.extend(
            step.args.iter().skip(1).filter(|arg| !arg.starts_with(b"-") && arg.len() < MAX_NAME_BYTES).cloned(),
        );
        let written = result.files.iter().filter(|file| {
            file.kind != FileKind::Removed && !file.path.starts_with(b"~") && !file.path.starts_with(b"/")
        });
        seen.extend(written.take(MAX_FILES).flat_map(|file| [file.path.clone(), file.path.clone()]));
        let head = result.stdout[..result.stdout.len().min(HEAD_BYTES)].to_str_lossy();
        seen.extend(
            pattern!(r"\b[0-9a-f]*[0-9][0-9a-f]*\b").find_iter(&head).take(MAX_IDS).map(|id| id.as_str().into()),
        );
    }
    if steps > 0 {
        seen.push("1".into());
    }
    seen
}

pub fn seen_before_last(case: &Case, outcome: &Outcome) -> Vec<Bytes> {
    seen(case, outcome, case.steps.len() - 1)
}

/// False if the case is better changed in another way.
pub fn go_on(generator: &CommandGenerator, draft: &mut Draft, parent: &Parent, rng: &mut Rng) -> bool {
    let result = parent.outcome.last();
    let state: Vec<_> = result.files.iter().filter(|file| file.path != *StepOutcome::REQUESTS).collect();
    if state.is_empty() || !result.exit.is_success() {
        return false;
    }
    let depth = draft.case.steps.len();
    let is_portable = state.iter().all(|file| !file.path.starts_with(b"~") && file.kind != FileKind::Special);
    let is_stateful = generator.interface.commands.len() > 1;
    let extend = if depth >= MAX_STEPS {
        0.0
    } else if is_stateful {
        STATEFUL_STEP
    } else {
        PLAIN_STEP / depth as f64
    };
    let moves = [(Move::Stay, 1.0), (Move::Extend, extend), (Move::Cross, if is_portable { CROSS } else { 0.0 })];
    let chosen = generator.values.bandit.decide("workflow", moves, draft, rng).unwrap_or(Move::Stay);
    if chosen == Move::Stay {
        return false;
    }
    let seen = seen(&draft.case, parent.outcome, depth);
    let mut step = match rng.u8(..8) {
        0 | 1 => draft.case.steps[rng.usize(..depth)].clone(),
        2 if parent.donor.files.is_empty() => parent.donor.last_step().clone(),
        _ => generator.step(&seen, draft, rng),
    };
    if !is_stateful {
        keep_written_names(generator, &draft.case, result, &mut step.args, rng);
    }
    if one_in(SAME_CALL_ONE_IN, rng) && !is_stateful {
        // The same call with one option changed often reads what it wrote before.
        step = draft.case.last_step().clone();
    }
    let case = &mut draft.case;
    if chosen == Move::Cross {
        case.files.retain(|file| state.iter().all(|written| written.path != file.path));
        case.files.extend(state.into_iter().filter(|file| file.kind != FileKind::Removed).cloned());
        case.steps.clear();
    }
    let is_repeat = case.steps.last() == Some(&step) || case.steps.is_empty();
    case.steps.push(step);
    if is_repeat && !is_stateful {
        super::mutator::edit(generator, draft, parent, rng);
    }
    true
}

/// Gives the new step the options by which the last one named what it wrote, such as an archive.
fn keep_written_names(
    generator: &CommandGenerator,
    case: &Case,
    result: &StepOutcome,
    args: &mut Vec<Bytes>,
    rng: &mut Rng,
) {
    let mut line = Line::parse(args, &generator.interface);
    for flag in Line::parse(&case.last_step().args, &generator.interface).flags() {
        if flag.values.iter().any(|value| result.files.iter().any(|file| file.path == *value)) && rng.bool() {
            line.items.insert(0, Item::Flag(flag.clone()));
        }
    }
    *args = line.render();
}
