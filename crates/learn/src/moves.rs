//! The changes that can be made to a command line. The search, the scope and the shrinker all edit it through these.

use std::ops::Range;

use model::{Bytes, Interface, Takes};

use super::{Flag, Item, Line};

/// A value on a line: the position of its item, and its own among the item's values.
pub type Spot = (usize, usize);

impl Line {
    pub fn insert(&mut self, at: usize, item: Item) {
        self.items.insert(at.min(self.items.len()), item);
    }

    pub fn push(&mut self, item: Item) {
        self.items.push(item);
    }

    /// Where a command's options stand: after its own word, and before that of the next.
    pub fn options_of(&self, command: usize, interface: &Interface) -> Range<usize> {
        let words = self.positions(|item| matches!(item, Item::Word(_)));
        let own = words.into_iter().take(interface.commands[command].path.len()).next_back();
        let start = own.map_or(0, |at| at + 1);
        start..start + self.items[start..].iter().take_while(|item| item.is_flag()).count()
    }

    /// After the other options of its command.
    pub fn add_flag(&mut self, flag: Flag, interface: &Interface) {
        self.insert(self.options_of(flag.id.0, interface).end, Item::Flag(flag));
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.items.drain(range.start.min(self.items.len())..range.end.min(self.items.len()));
    }

    pub fn remove_flags(&mut self, is_unwanted: impl Fn(&Flag) -> bool) {
        self.items.retain(|item| !matches!(item, Item::Flag(flag) if is_unwanted(flag)));
    }

    pub fn remove_operands(&mut self, is_unwanted: impl Fn(&Bytes) -> bool) {
        self.items.retain(|item| !matches!(item, Item::Operand(operand) if is_unwanted(operand)));
    }

    /// Gives the value that stood there.
    pub fn put(&mut self, (at, position): Spot, value: Bytes) -> Option<Bytes> {
        let old = match self.items.get_mut(at)? {
            Item::Flag(flag) => flag.values.get_mut(position)?,
            Item::Operand(operand) => operand,
            Item::Word(_) | Item::EndOfOptions => return None,
        };
        Some(std::mem::replace(old, value))
    }

    /// For how options are written, and for their values.
    pub fn flags_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Flag> {
        self.items.iter_mut().filter_map(|item| if let Item::Flag(flag) = item { Some(flag) } else { None })
    }

    pub fn move_to_end(&mut self, at: usize) {
        self.items[at..].rotate_left(1);
    }

    pub fn options_first(&mut self) {
        let first = self.items.iter().position(Item::is_operand).unwrap_or(self.items.len());
        self.items[first..].sort_by_key(|item| !item.is_flag());
    }

    pub fn options_last(&mut self) {
        let own = self.items.iter().rposition(|item| matches!(item, Item::Word(_))).map_or(0, |at| at + 1);
        self.items[own..].sort_by_key(Item::is_flag);
    }

    /// Each option by itself, and by a whole name.
    pub fn spell_out(&mut self, interface: &Interface) {
        for flag in self.flags_mut() {
            flag.bundled = false;
            if flag.is_abbreviated(interface) {
                flag.spelled = flag.option(interface).name().to_owned();
            }
        }
    }

    /// Gives each option whose spelling is unwanted another of its names, where it has one.
    pub fn respell(&mut self, interface: &Interface, is_unwanted: impl Fn(&str) -> bool) {
        for flag in self.flags_mut().filter(|flag| is_unwanted(&flag.spelled)) {
            let option = flag.option(interface);
            if let Some(other) = option.names.iter().find(|name| !is_unwanted(name) && *name != "-#") {
                (flag.spelled, flag.attached, flag.bundled) = (other.clone(), option.takes == Takes::Optional, false);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Document, interface_from_docs};

    #[test]
    fn each_move_changes_only_what_it_names() {
        let interface = interface_from_docs("x", &[Document::plain("  -w, --width=N  width\n  -a, --all  all\n")]);
        let after = |change: &dyn Fn(&mut Line)| {
            let mut line = Line::parse(&["--width=3", "f", "--al"].map(Bytes::from), &interface);
            change(&mut line);
            String::from_utf8(bstr::join(" ", line.render())).unwrap()
        };
        assert_eq!(after(&|line| line.respell(&interface, |name| name == "--width")), "-w 3 f --al");
        assert_eq!(after(&|line| line.spell_out(&interface)), "--width=3 f --all");
        assert_eq!(after(&|line| line.options_first()), "--width=3 --al f");
        assert_eq!(after(&|line| line.options_last()), "f --width=3 --al");
        assert_eq!(after(&|line| drop(line.put((0, 0), "4".into()))), "--width=4 f --al");
        assert_eq!(after(&|line| line.remove(1..9)), "--width=3");
        let repeat_last = |line: &mut Line| line.add_flag(line.flags().last().unwrap().clone(), &interface);
        assert_eq!(after(&repeat_last), "--width=3 --al f --al");
    }
}
