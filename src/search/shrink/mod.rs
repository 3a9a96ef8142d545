//! Makes a case as small and as plain as it can be while a test still holds.

mod cuts;
mod places;
mod plain;
mod steps;

use std::collections::HashSet;

use bstr::ByteSlice;

use super::propose::reaches_host;
use crate::learn::{Item, Line};
use crate::model::{Case, Interface, Step, Verb, quick_hash};

/// Longer text is cut only in large pieces.
const FINE_BYTES: usize = 160;

/// Says whether a candidate still shows the difference, or with nothing that shrinking must end.
pub type Test<'a> = &'a mut dyn FnMut(&Case) -> Option<bool>;

struct Shrinker<'a> {
    best: Case,
    interface: &'a Interface,
    test: Test<'a>,
    tried: HashSet<u64>,
}

pub fn shrink(case: Case, interface: &Interface, test: Test) -> Case {
    let mut shrinker = Shrinker { tried: [quick_hash(&case)].into(), best: case, interface, test };
    for _ in 0..4 {
        let before = shrinker.best.clone();
        if shrinker.round().is_none() || shrinker.best == before {
            break;
        }
    }
    shrinker.best
}

impl Shrinker<'_> {
    /// Cheap passes that remove much come first, since time may run out.
    fn round(&mut self) -> Option<()> {
        // A web app is opened in any case.
        let opens = |step: &Step| step.action.as_ref().is_some_and(|action| action.verb == Verb::Open);
        let kept = usize::from(self.best.steps.len() > 1 && opens(&self.best.steps[0]));
        self.attempt(|case| drop(case.steps.drain(kept..case.steps.len() - 1)))?;
        self.drop_each(|case| case.steps.len() - 1 - kept, |case, at| drop(case.steps.remove(kept + at)))?;
        self.keep_heads()?;
        for step in 0..self.best.steps.len() {
            self.trim_step(step)?;
        }
        self.attempt(|case| case.files.clear())?;
        self.drop_each(|case| case.files.len(), |case, at| drop(case.files.remove(at)))?;
        self.inline_file()?;
        self.drop_each(|case| case.files.len(), |case, at| case.files[at].mode = None)?;
        self.end_lines()?;
        for place in self.places() {
            self.cut(place, |text| text.lines_with_terminator().collect())?;
        }
        self.tame_bytes()?;
        for place in self.places().into_iter().rev() {
            self.cut_finely(place)?;
        }
        self.make_plain()
    }

    fn attempt(&mut self, change: impl FnOnce(&mut Case)) -> Option<bool> {
        let mut candidate = self.best.clone();
        change(&mut candidate);
        let is_worth_a_run = self.tried.insert(quick_hash(&candidate))
            && candidate.validate().is_ok()
            && (!reaches_host(&candidate) || reaches_host(&self.best));
        let holds = is_worth_a_run && (self.test)(&candidate)?;
        if holds {
            self.best = candidate;
        }
        Some(holds)
    }

    fn drop_each(&mut self, count: impl Fn(&Case) -> usize, remove: impl Fn(&mut Case, usize)) -> Option<()> {
        (0..count(&self.best)).rev().try_for_each(|at| self.attempt(|case| remove(case, at)).map(drop))
    }

    fn line(&self, step: usize) -> Line {
        // A server's arguments are the user's.
        let step = &self.best.steps[step];
        if step.is_command() { Line::parse(&step.args, self.interface) } else { Line::default() }
    }

    fn attempt_line(&mut self, step: usize, change: impl FnOnce(&mut Vec<Item>)) -> Option<bool> {
        let mut line = self.line(step);
        let before = line.clone();
        change(&mut line.items);
        if line == before { Some(false) } else { self.attempt(|case| case.steps[step].args = line.render()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::FileEntry;

    #[test]
    fn long_data_goes_in_the_first_few_tries() {
        let step = Step { stdin: format!("Q{}", "a".repeat(300_000)).into(), ..Step::with_args(["a"; 20]) };
        let mut tries = 0..3;
        let mut differs = |case: &Case| tries.next().map(|_| case.steps[0].stdin.contains(&b'Q'));
        assert!(shrink(Case::single(step), &Interface::blank(), &mut differs).size() < 400);
    }

    #[test]
    fn a_file_stays_empty_only_if_it_must() {
        let files = vec![FileEntry::file("a", "a\n"), FileEntry::file("b", "")];
        let case = Case { files, steps: vec![Step::with_args(["a", "b"])] };
        let differs = |case: &Case| case.files.len() == 2 && case.files[0].content != case.files[1].content;
        let shrunk = shrink(case, &Interface::blank(), &mut |case| Some(differs(case)));
        assert!(shrunk.files.iter().all(|file| !file.content.is_empty()), "{shrunk:?}");
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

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
            let shrunk = shrink(case, &Interface::blank(), &mut |case| Some(differs(case)));
            prop_assert!(differs(&shrunk));
            let Step { args, stdin, .. } = &shrunk.steps[0];
            prop_assert!(shrunk.files.is_empty() && args.len() == 1 && stdin.len() <= 2, "{shrunk:?}");
        }
    }
}
