//! Shrinks a text along the tree that it was derived from, so that every try is still in the language.

use super::Shrinker;

/// What is left of a larger tree goes to the passes that cut text.
const MAX_TRIES: usize = 60;

impl Shrinker<'_> {
    /// From the root down, since one try there may save all those below.
    pub(super) fn prune_trees(&mut self) -> Option<()> {
        for tree in std::mem::take(&mut self.derived) {
            let (mut tree, mut position, mut tries) = (tree.clone(), 0, 0);
            while tries < MAX_TRIES
                && tree.is_in(&self.best)
                && let Some(simpler) = tree.simpler(position)
            {
                position += 1;
                for other in simpler {
                    tries += 1;
                    if self.attempt(|case| _ = tree.replace(&other, case))? {
                        (tree, position) = (other, position - 1);
                        break;
                    }
                }
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;
    use fastrand::Rng;
    use generate::{Context, Deriver, Grammar, Site};
    use model::{Case, Interface, Step};

    use crate::shrink::shrink;

    #[test]
    fn a_document_shrinks_in_a_few_tries_that_are_all_valid() {
        let (grammar, rng) = (Grammar::default(), &mut Rng::with_seed(1));
        let site = Site { grammar: &grammar, slot: 0, context: Context::default() };
        let is_json = |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).is_ok();
        let mut trees = std::iter::from_fn(|| Deriver::default().derive("json", &[], site, rng));
        let tree =
            trees.find(|tree| tree.text.len() > 150 && tree.text.contains_str("true") && is_json(&tree.text)).unwrap();
        let case = Case::single(Step { stdin: [&tree.text[..], b"\n"].concat().into(), ..Step::default() });
        let mut tries = 0..12;
        let mut differs = |case: &Case| {
            let text = &case.steps[0].stdin;
            tries.next().filter(|_| is_json(text)).map(|_| text.contains_str("true"))
        };
        let shrunk = shrink(case, &[tree], &Interface::blank(), &[], &mut differs);
        assert!(shrunk.steps[0].stdin.len() < 50, "{shrunk:?}");
    }
}
