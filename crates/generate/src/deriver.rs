//! Grows trees, and changes them by regrowing, splicing and repeating subtrees, as Nautilus does.

use std::sync::Arc;

use fastrand::Rng;
use foldhash::HashMap;
use model::quick_hash;

use super::derivation::{DEFINES, Derivation, Derived, Part};
use super::grammar::{Expansion, Manner, Turn};
use super::routes::is_filler;
use super::weights::{Nesting, Weights};
use super::{Context, Grammar, remember, weighted};

/// Subtrees that are kept of each rule.
const SPARES: usize = 24;
const SPARES_A_TREE: usize = 6;
const MAX_TEXT_BYTES: usize = 6000;
const MAX_BATCH_BYTES: usize = 3000;
/// A subtree is nested in itself up to 2 to the power of this many times.
const MAX_DOUBLINGS: u32 = 5;
/// Bounds the recursion over a tree.
const MAX_TREE_DEPTH: usize = 300;
/// A regrown part starts at most this deep, and so stays small without being plain.
const REGROWN_DEPTH: usize = 4;
/// Simpler trees to try at one node.
const MAX_HOISTS: usize = 3;

#[derive(Clone, Copy, Hash)]
pub enum TreeEdit {
    Regrow,
    Splice,
    Repeat,
}

#[derive(Clone, Default)]
pub struct Deriver {
    weights: Weights,
    /// Parts of accepted texts, by the rule at their root and their own.
    spares: HashMap<(Arc<str>, Arc<str>), Vec<Derivation>>,
}

/// How many texts of one rule make a larger one, and what stands before each, after each and between two.
#[derive(Clone, Copy)]
pub struct Batch {
    pub count: usize,
    pub around: [&'static str; 2],
    pub joint: &'static str,
    /// One piece that is refused would spoil the others.
    pub is_cautious: bool,
}

impl Batch {
    pub fn of_lines(count: usize) -> Self {
        Batch { count, around: ["", ""], joint: "\n", is_cautious: false }
    }
}

/// Where a tree is grown.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub grammar: &'a Grammar,
    pub slot: u64,
    pub context: Context<'a>,
}

impl Deriver {
    fn expansion<'a>(&'a self, site: Site<'a>, dialect: &'a str, rng: &'a mut Rng) -> Expansion<'a> {
        let Site { grammar, slot, context } = site;
        Expansion { grammar, context, dialect, weights: Some((&self.weights, slot)), rng, written: 0, nodes: 0 }
    }

    /// Along `route`, or freely if that is empty. Nothing if there is no such rule.
    pub fn derive(&self, rule: &str, route: &[Turn], site: Site, rng: &mut Rng) -> Option<Derived> {
        let manner = if route.is_empty() { Manner::Free } else { Manner::Along(route) };
        Some(Derived::new(site.slot, self.expansion(site, rule, rng).rule(rule, Nesting::default(), manner, 0)?))
    }

    /// Stops early where the text grows too long.
    pub fn derive_batch(&self, rule: &str, route: &[Turn], batch: Batch, site: Site, rng: &mut Rng) -> Option<Derived> {
        if batch.count == 1 && batch.around == ["", ""] && !batch.is_cautious {
            return self.derive(rule, route, site, rng);
        }
        let free = if batch.is_cautious { Manner::Cautious } else { Manner::Free };
        let manner = if route.is_empty() { free } else { Manner::Along(route) };
        let (mut parts, mut size, text) = (Vec::new(), 0, |text: &str| Part::Text(text.into()));
        while size < MAX_BATCH_BYTES && parts.len() < 4 * batch.count {
            let piece = self.expansion(site, rule, rng).rule(rule, Nesting::default(), manner, 0)?;
            size += piece.text().len();
            parts.extend([text(batch.around[0]), Part::Node(piece), text(batch.around[1]), text(batch.joint)]);
        }
        parts.pop();
        Some(Derived::new(site.slot, Derivation { rule: rule.into(), choice: None, parts }))
    }

    pub fn mutate(&self, derived: &Derived, edit: TreeEdit, site: Site, rng: &mut Rng) -> Option<Derived> {
        let tree = &*derived.tree;
        let nodes = tree.nodes();
        let appeal = |node: &Derivation| match edit {
            TreeEdit::Repeat => f64::from(!node.rule.starts_with(DEFINES) && !node.recurrences().is_empty()),
            _ if is_filler(&node.rule) => 0.3,
            _ => 1.0,
        };
        let (path, node) = weighted(nodes.iter().map(|found| (found, appeal(found.1))), rng)?;
        let new = match edit {
            TreeEdit::Regrow => {
                let (nesting, depth) = (Nesting::at(tree, path), path.len().min(REGROWN_DEPTH));
                self.expansion(site, &tree.rule, rng).rule(&node.rule, nesting, Manner::Free, depth)?
            }
            TreeEdit::Splice => rng.choice(self.spares.get(&(tree.rule.clone(), node.rule.clone()))?)?.clone(),
            TreeEdit::Repeat => {
                let (inner, _) = rng.choice(node.recurrences())?;
                let fit = (MAX_TEXT_BYTES / node.text().len().max(1)).min(MAX_TREE_DEPTH / 2 / inner.len());
                (0..fit.min(1 << rng.u32(..=MAX_DOUBLINGS))).fold((*node).clone(), |grown, _| node.with(&inner, grown))
            }
        };
        let changed = Derived::new(derived.slot, tree.with(path, new));
        let is_fit = changed.text.len() <= MAX_TEXT_BYTES && changed.text != derived.text;
        (is_fit && changed.tree.nodes().iter().all(|(path, _)| path.len() < MAX_TREE_DEPTH)).then_some(changed)
    }

    /// `complaint` is nothing if the original accepted the text.
    pub fn learn(&mut self, derived: &Derived, complaint: Option<&[u8]>, is_novel: bool) {
        // Among many pieces, the blame for one would fall on all.
        if complaint.is_none() || derived.tree.choice.is_some() || derived.tree.children().count() < 2 {
            self.weights.learn(derived, complaint);
        }
        if complaint.is_none() && is_novel {
            let rng = &mut Rng::with_seed(quick_hash(&derived.text));
            let parts = derived.tree.nodes().into_iter().skip(1).filter(|(_, node)| !is_filler(&node.rule));
            for (_, node) in rng.choose_multiple(parts, SPARES_A_TREE) {
                let spares = self.spares.entry((derived.tree.rule.clone(), node.rule.clone())).or_default();
                remember(spares, node.clone(), SPARES, rng);
            }
        }
    }
}

impl Derived {
    /// Shorter texts in which the node at this position, counted from the root, is simpler: the plainest of its
    /// rule, or a part of itself. Nothing past the last node.
    pub fn simpler(&self, position: usize) -> Option<Vec<Derived>> {
        let (tree, grammar, rng) = (&*self.tree, &Grammar::default(), &mut Rng::with_seed(0));
        let (path, node) = tree.nodes().into_iter().nth(position)?;
        if is_filler(&node.rule) {
            return Some(Vec::new());
        }
        let mut expansion = Expansion {
            grammar,
            context: Context::default(),
            dialect: &tree.rule,
            weights: None,
            rng,
            written: 0,
            nodes: 0,
        };
        let plainest = expansion.rule(&node.rule, Nesting::default(), Manner::Plain, 0);
        let inner = node.recurrences().into_iter().take(MAX_HOISTS).map(|(_, inner)| inner.clone());
        let simpler = plainest.into_iter().chain(inner).map(|new| Derived::new(self.slot, tree.with(&path, new)));
        // A text that is only a little shorter is left to the passes that cut words.
        Some(simpler.filter(|simpler| simpler.text.len() + 2 < self.text.len()).collect())
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    fn grammar() -> Grammar {
        let mut grammar = Grammar::default();
        grammar.learn("t", ["<leaf>", "<leaf>", "(<t> <t>)", "begin <t> end"].map(String::from));
        grammar.learn("leaf", ["x", "y", "nil"].map(String::from));
        grammar
    }

    fn site(grammar: &Grammar) -> Site<'_> {
        Site { grammar, slot: 1, context: Context::default() }
    }

    #[test]
    fn what_the_original_refuses_becomes_rare_and_the_rest_stays() {
        let (grammar, mut deriver, rng) = (grammar(), Deriver::default(), &mut Rng::with_seed(1));
        let mut texts = Vec::new();
        for _ in 0..400 {
            let derived = deriver.derive("t", &[], site(&grammar), rng).unwrap();
            let is_refused = derived.text.contains_str("begin") || derived.text.contains_str("nil");
            deriver.learn(&derived, is_refused.then_some(b"syntax error"), true);
            texts.push((derived.text, is_refused));
        }
        let late = &texts[200..];
        assert!(late.iter().filter(|(_, is_refused)| *is_refused).count() < 15);
        assert!(late.iter().filter(|(text, _)| text.contains_str("(") && text.contains_str("y")).count() > 15);
    }

    #[test]
    fn a_batch_joins_whole_texts_and_its_refusal_blames_none_of_them() {
        let (grammar, mut deriver, rng) = (grammar(), Deriver::default(), &mut Rng::with_seed(1));
        let batch = Batch { count: 6, around: ["[", "]"], joint: ",", is_cautious: false };
        for _ in 0..200 {
            let derived = deriver.derive_batch("leaf", &[], batch, site(&grammar), rng).unwrap();
            assert!(model::text::pattern!(r"^(\[(x|y|nil)\],){5}\[(x|y|nil)\]$").is_match(&derived.text.text()));
            deriver.learn(&derived, Some(b"nil is wrong"), true);
        }
        let nils = (0..300).filter(|_| deriver.derive("leaf", &[], site(&grammar), rng).unwrap().text == *"nil");
        assert!(nils.count() > 70);
    }

    #[test]
    fn every_edit_gives_another_text_of_the_language() {
        let (grammar, mut deriver, rng) = (grammar(), Deriver::default(), &mut Rng::with_seed(1));
        let pair = deriver.derive("t", &[(2, 0)], site(&grammar), rng).unwrap();
        let other = deriver.derive("t", &[(3, 0)], site(&grammar), rng).unwrap();
        deriver.learn(&other, None, true);
        for edit in [TreeEdit::Regrow, TreeEdit::Splice, TreeEdit::Repeat] {
            let texts: Vec<_> =
                (0..50).filter_map(|_| Some(deriver.mutate(&pair, edit, site(&grammar), rng)?.text)).collect();
            let count = |text: &[u8], word| text.find_iter(word).count();
            assert!(!texts.is_empty() && texts.iter().all(|text| *text != pair.text));
            assert!(
                texts
                    .iter()
                    .all(|text| count(text, "(") == count(text, ")") && count(text, "begin") == count(text, "end"))
            );
            assert!(!matches!(edit, TreeEdit::Repeat) || texts.iter().any(|text| count(text, "(") > 16));
        }
    }

    #[test]
    fn routes_reach_each_notation_of_a_character_inside_a_pattern() {
        let (grammar, rng) = (Grammar::default(), &mut Rng::with_seed(1));
        let site = Site { context: Context { data: b"p", seen: &[] }, ..site(&grammar) };
        let derive = |route: &Vec<Turn>| Deriver::default().derive("edit-script", route, site, rng).unwrap().text;
        let texts: Vec<_> = grammar.routes("edit-script").iter().map(derive).collect();
        for wanted in [r"s/\x70/X/", r"s/\160/X/", r"s/p/\x70/", "s/p/X/2"] {
            assert!(texts.iter().any(|text| text == wanted), "{wanted}");
        }
    }
}
