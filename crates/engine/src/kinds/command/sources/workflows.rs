//! Goes on from the state that a kept case left behind.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::one_in;
use generate::{Draft, Parent, Parents};
use model::text::pattern;
use model::{Bytes, Case, FileKind, Outcome, StepOutcome};

use super::any_mutation;
use crate::kinds::command::CommandGenerator;

const MAX_STEPS: usize = 10;
/// What one step offers to later ones: short arguments, a few files, and ids from the start of its output.
const MAX_NAME_BYTES: usize = 40;
const MAX_FILES: usize = 4;
const MAX_IDS: usize = 3;
const HEAD_BYTES: usize = 200;

/// Against 1 for starting from the files that the original wrote, so that the rebuild must read those: another step for
/// a program with subcommands, and for a plain one at the first step.
const STATEFUL_STEP: f64 = 8.0;
const PLAIN_STEP: f64 = 0.8;
const SAME_CALL_ONE_IN: u32 = 3;
/// Most kept cases may have left no state.
const DRAWS: usize = 4;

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

pub fn next(generator: &mut CommandGenerator, parents: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
    (0..DRAWS).filter(|_| generator.writes_files).find_map(|_| go_on(generator, parents.pick(rng)?, rng))
}

fn go_on(generator: &CommandGenerator, mut parent: Parent, rng: &mut Rng) -> Option<Draft> {
    let (draft, result, interface) = (&mut parent.draft, parent.outcome.last(), &*generator.interface);
    let state: Vec<_> = result.files.iter().filter(|file| file.path != *StepOutcome::REQUESTS).collect();
    if state.is_empty() || !result.exit.is_success() {
        return None;
    }
    let (depth, is_stateful) = (draft.case.steps.len(), interface.commands.len() > 1);
    let is_portable = state.iter().all(|file| !file.path.starts_with(b"~") && file.kind != FileKind::Special);
    let extend = f64::from(depth < MAX_STEPS) * if is_stateful { STATEFUL_STEP } else { PLAIN_STEP / depth as f64 };
    let crosses =
        generator.values.bandit.decide("cross", [(false, extend), (true, f64::from(is_portable))], draft, rng)?;
    let (last, before) = (draft.case.last_step().clone(), draft.line.clone());
    // The same call with one option changed often reads what it wrote before.
    let is_repeat = !is_stateful && one_in(SAME_CALL_ONE_IN, rng);
    match rng.u8(..8) {
        _ if is_repeat => draft.case.steps.push(last),
        0 | 1 => draft.case.steps.push(draft.case.steps[rng.usize(..depth)].clone()),
        2 if parent.donor.case.files.is_empty() => draft.case.steps.push(parent.donor.case.last_step().clone()),
        _ => generator.add_step(&seen(&draft.case, &parent.outcome, depth), draft, rng),
    }
    draft.parse_again(interface);
    // The options by which the last step named what it wrote, such as an archive.
    for flag in before.flags().filter(|_| !is_stateful && !is_repeat) {
        if flag.values.iter().any(|value| result.files.iter().any(|file| file.path == *value)) && rng.bool() {
            draft.edit(|line| line.add_flag(flag.clone(), interface));
        }
    }
    if crosses {
        let case = &mut draft.case;
        case.files.retain(|file| state.iter().all(|written| written.path != file.path));
        case.files.extend(state.into_iter().filter(|file| file.kind != FileKind::Removed).cloned());
        case.steps.drain(..depth);
    }
    if is_repeat || (crosses && !is_stateful) { any_mutation(generator, parent, rng) } else { Some(parent.draft) }
}
