//! Takes options, operands, variables and input away from a command.

use learn::Item;
use model::{Reply, Surroundings};

use crate::kinds::terminal;
use crate::shrink::{Pass, Shrinker};

/// An operation may go only with its arguments, as in `+ 1` or `-name a -o`.
const MAX_RUN: usize = 3;

pub const PASSES: [Pass; 6] = [
    terminal::PASS,
    Pass("usual surroundings", |shrinker| shrinker.each_step(usual_surroundings)),
    Pass("drop arguments", |shrinker| shrinker.each_step(drop_arguments)),
    Pass("drop variables", |shrinker| shrinker.each_step(drop_variables)),
    Pass("plain replies", |shrinker| shrinker.each_step(plain_replies)),
    Pass("drop stdin", |shrinker| {
        shrinker.attempt_each(shrinker.best().steps.len(), |case, step| case.steps[step].stdin.clear())
    }),
];

fn drop_arguments(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    shrinker.attempt_line(step, |line| line.remove_flags(|_| true))?;
    // One at a time, the operands of a whole world would use up the tries.
    for kept in [1, MAX_RUN] {
        shrinker.attempt_line(step, |line| {
            let operands = line.positions(Item::is_operand);
            if operands.len() > 2 * MAX_RUN {
                operands[kept..].iter().rev().for_each(|at| line.remove(*at..at + 1));
            }
        })?;
    }
    let goes_together = |run: &[Item]| {
        run.len() == 1 || run.iter().all(Item::is_operand) || (run.len() == 2 && !run.iter().any(Item::is_operand))
    };
    for width in 1..=MAX_RUN {
        for at in (0..shrinker.line(step).items().len()).rev() {
            shrinker.attempt_line(step, |line| {
                if line.items().get(at..at + width).is_some_and(goes_together) {
                    line.remove(at..at + width);
                }
            })?;
        }
    }
    Some(())
}

fn usual_surroundings(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    let resets: [fn(&mut Surroundings); 4] =
        [|it| it.stdin = None, |it| it.stdout = None, |it| it.umask = None, |it| it.signal = None];
    shrinker.attempt_each(resets.len(), |case, at| resets[at](&mut case.steps[step].surroundings))
}

fn drop_variables(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    let names: Vec<String> = shrinker.best().steps[step].env.keys().cloned().collect();
    shrinker.attempt_each(names.len(), |case, at| drop(case.steps[step].env.remove(&names[at])))
}

fn plain_replies(shrinker: &mut Shrinker, step: usize) -> Option<()> {
    if !shrinker.best().steps[step].replies.is_empty() {
        shrinker.attempt(|case| case.steps[step].replies = vec![Reply::ok("a\n")])?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use model::{Case, FileEntry, Interface, Step};
    use proptest::prelude::*;

    use super::*;
    use crate::shrink::shrink;

    #[test]
    fn many_operands_and_their_files_go_in_few_tries() {
        let names = Vec::from_iter((0..40).map(|number| format!("f{number}")));
        let files = names.iter().map(|name| FileEntry::file(name.as_str(), "text\n")).collect();
        let (case, mut tries) = (Case { files, steps: vec![Step::with_args(names)] }, 0..20);
        let test = &mut |case: &Case| tries.next().map(|_| case.steps[0].args.len() > 2);
        let shrunk = shrink(case, &[], &Interface::blank(), &PASSES, test);
        assert_eq!((shrunk.steps[0].args.len(), shrunk.files.len()), (3, 0));
    }

    proptest! {
        #[test]
        fn shrinking_keeps_the_difference_and_nothing_else(
            before in "[a-c \n(),]{0,40}",
            after in "[a-c \n(),]{0,40}",
            args in prop::collection::vec("[a-c]{1,3}", 0..4),
        ) {
            let differs = |case: &Case| case.steps[0].args.contains(&"Z".into()) && case.steps[0].stdin.contains(&b'Q');
            let args = args.into_iter().chain(["Z".to_owned()]);
            let step = Step { stdin: format!("{before}Q{after}").into(), ..Step::with_args(args) };
            let case = Case { files: vec![FileEntry::file("f", "x")], steps: vec![step] };
            let shrunk = shrink(case, &[], &Interface::blank(), &PASSES, &mut |case| Some(differs(case)));
            prop_assert!(differs(&shrunk));
            let Step { args, stdin, .. } = &shrunk.steps[0];
            prop_assert!(shrunk.files.is_empty() && args.len() == 1 && stdin.len() <= 2, "{shrunk:?}");
        }
    }
}
