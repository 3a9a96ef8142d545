//! The tree of rules from which a text was made. It is kept, so that the text is changed and shrunk by whole parts.

use std::sync::Arc;

use bstr::ByteSlice;
use model::{Bytes, Case};

/// The rule `define.x` is written only where the tree also has `use.x`, so each name is defined before it is used.
pub(super) const DEFINES: &str = "define.";
pub(super) const USES: &str = "use.";
/// Ends the name of a rule whose lines are all written further in.
const INDENTED: &str = ".indented";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Derivation {
    pub(super) rule: Arc<str>,
    /// Nothing where the text was computed, or taken from the case.
    pub(super) choice: Option<usize>,
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Text(Vec<u8>),
    Node(Derivation),
}

/// The positions of the parts that lead from the root to a node.
pub(super) type Path = Vec<usize>;

/// A text in a case, with its tree.
#[derive(Clone, Debug, Hash)]
pub struct Derived {
    /// What it was made for, such as the value of one option.
    pub slot: u64,
    pub tree: Arc<Derivation>,
    pub text: Bytes,
    /// It was made for this case, and not inherited from a parent.
    pub is_new: bool,
}

impl Derivation {
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        self.write(&self.used_names(), &mut text);
        text
    }

    /// What it takes in memory, which is far more than its text.
    pub fn bytes(&self) -> usize {
        let of_part = |part: &Part| match part {
            Part::Text(text) => text.capacity(),
            Part::Node(node) => node.bytes(),
        };
        self.parts.capacity() * size_of::<Part>() + self.parts.iter().map(of_part).sum::<usize>()
    }

    fn write(&self, used: &[&str], text: &mut Vec<u8>) {
        for part in &self.parts {
            match part {
                Part::Text(own) => text.extend(own),
                Part::Node(node) if node.rule.ends_with(INDENTED) => text.extend(node.text().replace("\n", "\n    ")),
                Part::Node(node) if node.is_written(used) => node.write(used, text),
                Part::Node(_) => {}
            }
        }
    }

    fn is_written(&self, used: &[&str]) -> bool {
        self.rule.strip_prefix(DEFINES).is_none_or(|name| used.contains(&name))
    }

    fn used_names(&self) -> Vec<&str> {
        /// From the end, so that a definition counts if anything after it uses its name.
        fn gather<'a>(node: &'a Derivation, used: &mut Vec<&'a str>) {
            if node.is_written(used) {
                used.extend(node.rule.strip_prefix(USES));
                node.children().rev().for_each(|(_, child)| gather(child, used));
            }
        }
        let mut used = Vec::new();
        gather(self, &mut used);
        used
    }

    pub(super) fn children(&self) -> impl DoubleEndedIterator<Item = (usize, &Derivation)> {
        let parts = self.parts.iter().enumerate();
        parts.filter_map(|(at, part)| if let Part::Node(node) = part { Some((at, node)) } else { None })
    }

    /// Every node that is written, each before those inside it.
    pub(super) fn nodes(&self) -> Vec<(Path, &Derivation)> {
        let used = self.used_names();
        let (mut nodes, mut open) = (Vec::new(), vec![(Path::new(), self)]);
        while let Some((path, node)) = open.pop() {
            let written = node.children().rev().filter(|(_, child)| child.is_written(&used));
            open.extend(written.map(|(at, child)| ([&path[..], &[at]].concat(), child)));
            nodes.push((path, node));
        }
        nodes
    }

    pub(super) fn at(&self, path: &[usize]) -> &Derivation {
        match path.split_first().map(|(at, rest)| (&self.parts[*at], rest)) {
            Some((Part::Node(child), rest)) => child.at(rest),
            _ => self,
        }
    }

    pub(super) fn with(&self, path: &[usize], node: Derivation) -> Derivation {
        let Some((at, rest)) = path.split_first() else { return node };
        let mut changed = self.clone();
        changed.parts[*at] = Part::Node(self.at(&[*at]).with(rest, node));
        changed
    }

    /// The nodes inside this one that have its rule, and so can take its place.
    pub(super) fn recurrences(&self) -> Vec<(Path, &Derivation)> {
        self.nodes().into_iter().skip(1).filter(|(_, inner)| inner.rule == self.rule).collect()
    }
}

impl Derived {
    pub fn new(slot: u64, tree: Derivation) -> Self {
        Derived { slot, text: tree.text().into(), tree: Arc::new(tree), is_new: true }
    }

    pub fn rule(&self) -> &str {
        &self.tree.rule
    }

    /// A text of one word or number is better made anew than edited.
    pub fn has_parts(&self) -> bool {
        self.text.len() > 3 && !self.text.iter().all(u8::is_ascii_alphanumeric) && self.tree.children().next().is_some()
    }

    /// As an argument, which can hold no NUL.
    pub fn value(&self) -> Bytes {
        self.text.replace("\0", "").into()
    }

    /// As input, which ends its last line.
    pub fn data(&self) -> Vec<u8> {
        [&self.text[..], b"\n"].concat()
    }

    fn is_data(&self, data: &[u8]) -> bool {
        data.strip_suffix(b"\n") == Some(&self.text)
    }

    /// How much of an argument stands before the text. An option may.
    fn start_in(&self, arg: &[u8]) -> Option<usize> {
        let before = arg.strip_suffix(self.value().as_slice()).filter(|_| !self.text.is_empty())?;
        (before.is_empty() || (before[0] == b'-' && (before.len() == 2 || before.ends_with(b"="))))
            .then_some(before.len())
    }

    pub fn is_in(&self, case: &Case) -> bool {
        case.data().any(|data| self.is_data(data))
            || case.last_step().args.iter().any(|arg| self.start_in(arg).is_some())
    }

    /// Puts `other` in one place where the case has this text.
    pub fn replace(&self, other: &Derived, Case { files, steps }: &mut Case) -> Option<()> {
        let step = steps.last_mut()?;
        if let Some((start, arg)) = step.args.iter_mut().rev().find_map(|arg| Some((self.start_in(arg)?, arg))) {
            *arg = [&arg[..start], &other.value()].concat().into();
            return Some(());
        }
        let mut inputs = [&mut step.stdin].into_iter().chain(files.iter_mut().map(|file| &mut file.content));
        *inputs.find(|data| self.is_data(data))? = other.data().into();
        Some(())
    }
}
