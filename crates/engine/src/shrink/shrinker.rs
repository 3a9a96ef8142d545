//! Runs the passes in rounds, and keeps the best case so far.

use std::collections::HashSet;

use generate::{Derived, reaches_host};
use learn::Line;
use model::{Case, Interface, quick_hash};

/// Longer text is cut only in large pieces.
pub(super) const FINE_BYTES: usize = 160;
/// One pass may open the way for an earlier one, but seldom more often than this.
const MAX_ROUNDS: usize = 4;

/// Says whether a smaller case still shows the difference, or with nothing that shrinking must end.
pub type Test<'a> = &'a mut dyn FnMut(&Case) -> Option<bool>;

/// One way to make a case simpler, with its name for the log. It gives nothing when shrinking must end.
pub struct Pass(pub &'static str, pub fn(&mut Shrinker) -> Option<()>);

/// Cheap passes that remove much come first, since time may run out. Those of the case's kind follow these.
const FIRST: [Pass; 4] = [
    Pass("drop steps", |shrinker| shrinker.drop_steps()),
    Pass("prune trees", |shrinker| shrinker.prune_trees()),
    Pass("by format", |shrinker| shrinker.simplify_by_format()),
    Pass("keep heads", |shrinker| shrinker.keep_heads()),
];
const LAST: [Pass; 10] = [
    Pass("drop files", |shrinker| shrinker.drop_files()),
    Pass("file to stdin", |shrinker| shrinker.inline_file()),
    Pass("plain files", |shrinker| shrinker.make_files_plain()),
    Pass("end lines", |shrinker| shrinker.end_lines()),
    Pass("cut lines", |shrinker| shrinker.cut_lines()),
    Pass("tame bytes", |shrinker| shrinker.tame_bytes()),
    Pass("cut words", |shrinker| shrinker.cut_words()),
    // What is still odd after these is needed, and so belongs to the cause.
    Pass("spell plainly", |shrinker| shrinker.spell_plainly().and_then(|()| shrinker.end_lines())),
    Pass("replace odd words", |shrinker| shrinker.replace_odd_tokens()),
    Pass("vary lines", |shrinker| shrinker.vary_lines()),
];

pub struct Shrinker<'a> {
    pub(super) best: Case,
    /// The trees of its texts, until they have been pruned.
    pub(super) derived: &'a [Derived],
    pub(super) interface: &'a Interface,
    test: Test<'a>,
    tried: HashSet<u64>,
    pass: &'static str,
}

/// `own` are the passes of the case's kind.
pub fn shrink(case: Case, derived: &[Derived], interface: &Interface, own: &[Pass], test: Test) -> Case {
    let mut shrinker = Shrinker { tried: [quick_hash(&case)].into(), best: case, derived, interface, test, pass: "" };
    // Every try of a long session costs all of its keys, so its kind's first pass goes before any other.
    if let Some(Pass(name, run)) = own.first().filter(|_| shrinker.best.is_long_session()) {
        shrinker.pass = name;
        run(&mut shrinker);
    }
    for _ in 0..MAX_ROUNDS {
        let before = shrinker.best.clone();
        let round = FIRST.iter().chain(own).chain(&LAST).try_for_each(|Pass(name, run)| {
            shrinker.pass = name;
            run(&mut shrinker)
        });
        if round.is_none() || shrinker.best == before {
            break;
        }
    }
    shrinker.best
}

impl Shrinker<'_> {
    pub fn best(&self) -> &Case {
        &self.best
    }

    /// Keeps the change if the test still holds, and says whether it does.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Case)) -> Option<bool> {
        let mut smaller = self.best.clone();
        change(&mut smaller);
        let is_worth_a_run = self.tried.insert(quick_hash(&smaller))
            && smaller.validate().is_ok()
            && (!reaches_host(&smaller, self.interface) || reaches_host(&self.best, self.interface));
        let holds = is_worth_a_run && (self.test)(&smaller)?;
        if holds {
            tracing::debug!(pass = self.pass, tries = self.tried.len() - 1, case = %smaller.json(), "shrunk");
            self.best = smaller;
        }
        Some(holds)
    }

    /// Tries `change` at each position below `count`, the last first.
    pub fn attempt_each(&mut self, count: usize, change: impl Fn(&mut Case, usize)) -> Option<()> {
        (0..count).rev().try_for_each(|at| self.attempt(|case| change(case, at)).map(drop))
    }

    pub fn each_step(&mut self, pass: impl Fn(&mut Self, usize) -> Option<()>) -> Option<()> {
        (0..self.best.steps.len()).try_for_each(|step| pass(self, step))
    }

    pub fn line(&self, step: usize) -> Line {
        // A server's arguments are the user's.
        let step = &self.best.steps[step];
        if step.is_command() { Line::parse(&step.args, self.interface) } else { Line::default() }
    }

    pub fn attempt_line(&mut self, step: usize, change: impl FnOnce(&mut Line)) -> Option<bool> {
        let mut line = self.line(step);
        let before = line.clone();
        change(&mut line);
        if line == before { Some(false) } else { self.attempt(|case| case.steps[step].args = line.render()) }
    }
}

#[cfg(test)]
mod tests {
    use model::{FileEntry, Step};

    use super::*;

    #[test]
    fn long_data_goes_in_the_first_few_tries() {
        let step = Step { stdin: format!("Q{}", "a".repeat(300_000)).into(), ..Step::with_args(["a"; 20]) };
        let mut tries = 0..3;
        let mut differs = |case: &Case| tries.next().map(|_| case.steps[0].stdin.contains(&b'Q'));
        assert!(shrink(Case::single(step), &[], &Interface::blank(), &[], &mut differs).size() < 400);
    }

    #[test]
    fn an_image_shrinks_to_a_smaller_valid_one() {
        let size = |data: &[u8]| {
            let mut reader = png::Decoder::new(std::io::Cursor::new(data)).read_info().ok()?;
            reader.next_frame(&mut vec![0; reader.output_buffer_size()?]).ok().map(|frame| (frame.width, frame.height))
        };
        let mut image = Vec::new();
        png::Encoder::new(&mut image, 32, 32).write_header().unwrap().write_image_data(&[7; 1024]).unwrap();
        let case = Case::single(Step { stdin: image.into(), ..Step::default() });
        let mut differs = |case: &Case| Some(size(&case.steps[0].stdin).is_some_and(|(width, _)| width > 2));
        assert_eq!(size(&shrink(case, &[], &Interface::blank(), &[], &mut differs).steps[0].stdin), Some((4, 1)));
    }

    #[test]
    fn a_file_stays_empty_only_if_it_must() {
        let files = vec![FileEntry::file("a", "a\n"), FileEntry::file("b", "")];
        let case = Case { files, steps: vec![Step::with_args(["a", "b"])] };
        let differs = |case: &Case| case.files.len() == 2 && case.files[0].content != case.files[1].content;
        let shrunk = shrink(case, &[], &Interface::blank(), &[], &mut |case| Some(differs(case)));
        assert!(shrunk.files.iter().all(|file| !file.content.is_empty()), "{shrunk:?}");
    }
}
