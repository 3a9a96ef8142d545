//! Tests much in one run: many options on much data. A run costs the same whatever it holds, and the shrinker makes
//! a difference small afterwards.

use fastrand::Rng;
use generate::{Draft, Parents, Policy};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{Editor, Move};

const ADDED_OPTIONS: std::ops::Range<usize> = 1..6;

pub fn next(generator: &mut CommandGenerator, parents: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
    let mut editor = match parents.pick(rng).filter(|parent| parent.outcome.last().exit.is_success() && rng.bool()) {
        Some(parent) if parent.draft.case.is_on_pipes() => Editor::on(generator, parent, rng),
        _ => Editor::new(generator, generator.compose(Policy::Safe, rng), rng),
    };
    editor.draft.policy = Policy::Safe;
    let (interface, line) = (&generator.interface, &editor.draft.line);
    let options: usize = interface.lineage(line.command).map(|at| interface.commands[at].options.len()).sum();
    let room = options.div_ceil(2).saturating_sub(line.flags().count());
    for _ in 0..editor.rng.usize(ADDED_OPTIONS).min(room) {
        editor.apply(Move::AddOption);
    }
    if generator.reads_stdin() || !editor.draft.case.files.is_empty() {
        editor.apply_one_of(&[(Move::Enrich, 1.0), (Move::Join, 1.0)]);
    }
    Some(editor.draft)
}
