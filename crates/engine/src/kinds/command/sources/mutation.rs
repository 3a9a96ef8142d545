//! Changes a kept case by a move or two. Each group of moves, with their priors, is a source.

use fastrand::Rng;
use generate::{Derived, Draft, Parent, Parents, TreeEdit, one_in};
use learn::TermUses;
use model::{Place, Term};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{Editor, Move};

type Moves = Vec<(Move, f64)>;
/// The moves of a group that suit this case.
type Group = fn(&CommandGenerator, &Draft) -> Moves;

const SECOND_MOVE_ONE_IN: u32 = 3;

fn given(is_given: bool, moves: impl IntoIterator<Item = (Move, f64)>) -> Moves {
    moves.into_iter().filter(|_| is_given).collect()
}

pub fn options(generator: &CommandGenerator, _: &Draft) -> Moves {
    let moves = [(Move::AddOption, 5.0), (Move::SwapOption, 2.0), (Move::BorrowOption, 1.5), (Move::Respell, 0.8)];
    given(generator.interface.option_count() > 0, moves)
}

pub fn values(_: &CommandGenerator, _: &Draft) -> Moves {
    vec![(Move::NewValue, 4.0), (Move::TweakValue, 2.5), (Move::AddOperand, 0.6), (Move::Remove, 0.7)]
}

pub fn fitting(_: &CommandGenerator, draft: &Draft) -> Moves {
    vec![(Move::Fit, 3.0), (Move::Relate, if draft.case.files.is_empty() { 0.0 } else { 2.0 })]
}

pub fn data(generator: &CommandGenerator, Draft { case, .. }: &Draft) -> Moves {
    let has_escape = case.last_step().args.iter().any(|arg| arg.contains(&b'\\'));
    let moves = [
        (Move::NewData, 4.0),
        (Move::Roughen, 3.0),
        (Move::Enrich, 2.0),
        (Move::Join, 1.0),
        (Move::TweakData, 1.0),
        (Move::ShowEscapes, if has_escape { 2.0 } else { 0.0 }),
        (Move::IntoFiles, 0.8),
        (Move::BorrowData, 1.0),
        (Move::BorrowLines, 1.5),
    ];
    given(generator.reads_stdin() || !case.files.is_empty(), moves)
}

pub fn code(generator: &CommandGenerator, draft: &Draft) -> Moves {
    let has_terms = !TermUses::of(&draft.case, &generator.interface).occurrences.is_empty();
    let is_bracket = |term: &Term| term.place == Place::Argument && term.word == "(";
    let of_trees = [(TreeEdit::Regrow, 5.0), (TreeEdit::Splice, 2.5), (TreeEdit::Repeat, 0.5)];
    [
        given(has_terms, [(Move::SwapTerm, 5.0), (Move::AddTerm, 2.0), (Move::TermArgument, 2.0)]),
        given(generator.interface.terms.iter().any(is_bracket), [(Move::Combine, 6.0)]),
        given(draft.derived.iter().any(Derived::has_parts), of_trees.map(|(edit, prior)| (Move::Tree(edit), prior))),
    ]
    .concat()
}

pub fn setting(generator: &CommandGenerator, draft: &Draft) -> Moves {
    [
        given(!generator.interface.variables.is_empty(), [(Move::SetVariable, 0.5)]),
        given(!generator.interface.config_files.is_empty(), [(Move::ConfigFile, 0.2)]),
        given(!draft.case.last_step().replies.is_empty(), [(Move::NewReplies, 2.0)]),
    ]
    .concat()
}

fn every_move(generator: &CommandGenerator, draft: &Draft) -> Moves {
    [options, values, fitting, data, code, setting].iter().flat_map(|group| group(generator, draft)).collect()
}

/// The second move is of any group, since two changes may only matter together.
fn mutate(generator: &CommandGenerator, mut parent: Parent, group: Group, rng: &mut Rng) -> Option<Draft> {
    generator.screens.thin_out(&mut parent.draft.case, rng);
    let mut editor = Editor::on(generator, parent, rng);
    editor.apply_one_of(&group(generator, &editor.draft))?;
    if one_in(SECOND_MOVE_ONE_IN, editor.rng) {
        editor.apply_one_of(&every_move(generator, &editor.draft));
    }
    Some(editor.draft)
}

pub fn any_mutation(generator: &CommandGenerator, parent: Parent, rng: &mut Rng) -> Option<Draft> {
    mutate(generator, parent, every_move, rng)
}

pub fn by(group: Group) -> impl FnMut(&mut CommandGenerator, &dyn Parents, &mut Rng) -> Option<Draft> {
    move |generator, parents, rng| mutate(generator, parents.pick(rng)?, group, rng)
}
