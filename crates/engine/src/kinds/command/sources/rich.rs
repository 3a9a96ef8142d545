//! Tests much in one run: many options on much data. A run costs the same whatever it holds, and the shrinker makes
//! a difference small afterwards.

use fastrand::Rng;
use generate::{Draft, Parent, Parents, Policy};
use model::StepOutcome;

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{Editor, Move};
use crate::kinds::command::values::RICH_BYTES;

const ADDED_OPTIONS: std::ops::Range<usize> = 0..6;
const DRAWS: usize = 3;

pub fn next(generator: &mut CommandGenerator, parents: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
    // Where little is accepted, a case from nothing is refused.
    let mut decision = Draft::default();
    let goes_on = generator.values.bandit.decide("rich from", [(true, 1.0), (false, 1.0)], &mut decision, rng)?;
    let works =
        |result: &StepOutcome| result.exit.is_success() && !(result.stdout.is_empty() && result.files.is_empty());
    let is_fit = |Parent { draft, outcome, .. }: &Parent| {
        works(outcome.last()) && draft.case.is_on_pipes() && draft.line.informative(&generator.interface).is_none()
    };
    let mut editor = match (0..DRAWS).filter(|_| goes_on).find_map(|_| parents.pick(rng).filter(is_fit)) {
        Some(mut parent) => {
            parent.draft.policy = Policy::Safe;
            let mut editor = Editor::on(generator, parent, rng);
            _ = editor.rng.bool().then(|| editor.apply(Move::NewData));
            editor
        }
        None => Editor::new(generator, generator.compose(Policy::Safe, rng), rng),
    };
    editor.draft.choices.extend(decision.choices);
    let (interface, line) = (&generator.interface, &editor.draft.line);
    let options = interface.lineage(line.command).flat_map(|at| &interface.commands[at].options);
    let room =
        options.filter(|option| !option.is_informative()).count().div_ceil(2).saturating_sub(line.flags().count());
    for _ in 0..editor.rng.usize(ADDED_OPTIONS).min(room) {
        editor.apply(Move::AddOption);
    }
    let is_rich = editor.draft.case.data().any(|data| data.len() > RICH_BYTES);
    if !is_rich && (generator.reads_stdin() || !editor.draft.case.files.is_empty()) {
        editor.apply_one_of(&[(Move::Enrich, 2.0), (Move::Join, 1.0)]);
    }
    Some(editor.draft)
}
