//! The moves that change values, operands and variables.

use bstr::ByteSlice;
use generate::{Context, TreeEdit, one_in, paths};
use learn::{Item, Spot};
use model::FileEntry;

use super::{Editor, terms};
use crate::kinds::command::values::Setting;

impl Editor<'_> {
    pub(super) fn put(&mut self, spot: Spot, text: &[u8]) -> Option<()> {
        self.draft.edit(|line| line.put(spot, text.replace("\0", "").into())).map(drop)
    }

    pub(super) fn put_file(&mut self, spot: Spot, file: FileEntry) -> Option<()> {
        self.put(spot, &file.path)?;
        self.draft.case.files.retain(|known| known.path != file.path);
        paths::put(&mut self.draft.case, file);
        Some(())
    }

    pub(super) fn change_any_value(&mut self, is_tweak: bool) -> Option<()> {
        let at = self.position(|item| !item.values().is_empty())?;
        self.change_value(at, is_tweak)
    }

    fn change_value(&mut self, at: usize, is_tweak: bool) -> Option<()> {
        let (values, line) = (&self.generator.values, &self.draft.line);
        let spot = (at, self.rng.choice(0..line.items()[at].values().len())?);
        let ((slot, value), old) = (self.generator.slot_at(line, spot)?, line.value(spot)?);
        if is_tweak && self.draft.case.file(old).is_none() {
            let new = values.tweak(old, slot, Context { data: &self.data, seen: &self.seen }, self.rng);
            self.draft.values.push((slot, new.replace("\0", "").into()));
            return self.put(spot, &new);
        }
        let setting = Setting { data: &self.data, ending: values.ending(&self.data, self.rng), seen: &self.seen };
        let mut made = values.make(slot, value, &setting, &mut self.draft, self.rng).into_iter();
        self.put(spot, &made.next()?)?;
        if self.draft.line.items()[at].is_operand() {
            self.draft.edit(|line| made.rev().for_each(|word| line.insert(at + 1, Item::Operand(word))));
        }
        Some(())
    }

    pub(super) fn add_operand(&mut self) {
        let (values, command, count) =
            (&self.generator.values, self.draft.line.command, self.draft.line.operands().count());
        let (slot, value) = self.generator.operand_slot(command, count, count + 1);
        let (data, ending) = values.data(command, &mut self.draft, self.rng);
        let made =
            values.make(slot, value, &Setting { data: &data, ending, seen: &self.seen }, &mut self.draft, self.rng);
        self.draft.edit(|line| made.into_iter().for_each(|word| line.push(Item::Operand(word))));
    }

    pub(super) fn vary(&mut self, at: usize) -> Option<()> {
        match self.draft.line.items().get(at) {
            None => self.tweak_data(),
            Some(Item::Operand(word)) if self.generator.interface.term(&word.text()).is_some() => {
                self.rewrite(terms::swap)
            }
            Some(Item::Flag(flag)) if flag.values.is_empty() => {
                self.draft.edit(|line| line.remove(at..at + 1));
                Some(())
            }
            Some(_) => self.change_value(at, true),
        }
    }

    pub(super) fn edit_tree(&mut self, edit: TreeEdit) -> Option<()> {
        let trees = self.draft.derived.iter().enumerate().filter(|(_, derived)| derived.has_parts());
        let (at, old) = self.rng.choice(trees.collect::<Vec<_>>())?;
        let new =
            self.generator.values.edit_tree(old, edit, Context { data: &self.data, seen: &self.seen }, self.rng)?;
        old.replace(&new, &mut self.draft.case)?;
        self.draft.derived[at] = new;
        self.draft.parse_again(&self.generator.interface);
        Some(())
    }

    pub(super) fn set_variable(&mut self, name: &str) {
        let values = &self.generator.values;
        // Some variables hold options.
        let option = self.draft.line.flags().next().filter(|_| one_in(4, self.rng)).map(|flag| flag.render());
        let text = match option {
            Some(args) => {
                self.draft.edit(|line| line.remove_flags(|_| true));
                bstr::join(" ", args).into()
            }
            None => {
                let setting =
                    Setting { data: &self.data, ending: values.ending(&self.data, self.rng), seen: &self.seen };
                values.variable(name, &setting, &mut self.draft, self.rng)
            }
        };
        self.draft.case.last_step_mut().env.insert(name.to_owned(), text);
    }
}
