//! The moves that add, remove and respell options.

use generate::{Policy, formats, paths};
use learn::{Flag, Item, OptionId};

use super::{Editor, data};
use crate::kinds::command::values::Setting;

/// A longer line has so many ways to fail that it teaches little.
const MAX_OPTIONS: usize = 9;

impl Editor<'_> {
    pub(super) fn add(&mut self, id: OptionId) {
        let ending = self.generator.values.ending(&self.data, self.rng);
        let setting = Setting { data: &self.data, ending, seen: &self.seen };
        let flag = self.generator.add_option(id, &setting, &mut self.draft, self.rng);
        self.fit_data(&flag);
        let at = self.draft.line.positions(|item| matches!(item, Item::Flag(own) if *own == flag)).pop();
        let (bandit, odds) = (&self.generator.values.bandit, [(true, 1.0), (false, 2.0)]);
        if let (Some(at), Some(position)) = (at, self.rng.choice(0..flag.values.len()))
            && self.draft.policy != Policy::Plain
            && bandit.decide((id, "fits"), odds, &mut self.draft, self.rng) == Some(true)
        {
            self.fit((at, position));
        }
    }

    pub(super) fn add_listed(&mut self, id: OptionId, at: usize) -> Option<()> {
        let value = self.generator.interface.commands[id.0].options[id.1].value.listed.get(at)?;
        self.draft.edit(|line| line.remove_flags(|flag| flag.id == id));
        self.add(id);
        self.draft.edit(|line| line.flags_mut().find(|flag| flag.id == id).map(|flag| flag.set_value(value)))
    }

    pub(super) fn add_any(&mut self, replaces: bool) -> Option<()> {
        if replaces || self.draft.line.flags().count() >= MAX_OPTIONS {
            self.remove(Item::is_flag);
        }
        self.generator.pick_option(&self.draft, self.rng).map(|id| self.add(id))
    }

    /// An option that names a format may be about the input.
    fn fit_data(&mut self, flag: &Flag) -> Option<()> {
        let values = &self.generator.values;
        let name = flag.option(&self.generator.interface).name();
        let format = formats::named_by(name).or_else(|| formats::named_by(&flag.values.first()?.text()))?;
        if values.bandit.decide((flag.id, "fits data"), [(true, 2.0), (false, 1.0)], &mut self.draft, self.rng)? {
            self.data = format.make(&values.grammar, self.rng);
            data::inputs(&mut self.draft.case).into_iter().for_each(|input| input.0.clone_from(&self.data));
        }
        Some(())
    }

    pub(super) fn remove(&mut self, is_wanted: impl Fn(&Item) -> bool) -> Option<()> {
        self.position(is_wanted).map(|at| self.draft.edit(|line| line.remove(at..at + 1)))
    }

    pub(super) fn borrow(&mut self) -> Option<()> {
        let (interface, line) = (&self.generator.interface, &self.draft.line);
        let applies = |flag: &&Flag| {
            interface.lineage(line.command).any(|at| at == flag.id.0) && !flag.option(interface).is_informative()
        };
        let flags = Vec::from_iter(self.donor.line.flags().filter(applies));
        let flag = self.rng.choice(flags).filter(|_| line.flags().count() < MAX_OPTIONS)?;
        for file in flag.values.iter().filter_map(|value| self.donor.case.file(value)) {
            paths::put(&mut self.draft.case, file.clone());
        }
        self.draft.edit(|line| line.add_flag(flag.clone(), interface));
        self.draft.chose(flag.id);
        Some(())
    }

    pub(super) fn respell(&mut self) -> Option<()> {
        let (interface, roll) = (&*self.generator.interface, self.rng.u8(..10));
        if roll == 0 {
            let first = self.draft.line.positions(Item::is_operand).first().copied().unwrap_or(usize::MAX);
            self.draft.edit(|line| line.insert(first, Item::EndOfOptions));
            return Some(());
        }
        let flags = self.draft.line.positions(Item::is_flag);
        let number = self.rng.choice(0..flags.len())?;
        if matches!(roll, 3 | 4 | 8) {
            let flag = self.draft.line.flags().nth(number)?.clone();
            if roll == 8 {
                self.draft.edit(|line| line.add_flag(flag, interface))
            } else {
                self.add(flag.id)
            }
            return Some(());
        }
        let rng = &mut *self.rng;
        self.draft.edit(|line| {
            let flag = line.flags_mut().nth(number)?;
            match roll {
                1 => flag.attached = !flag.attached && flag.values.len() == 1,
                2 if flag.spelled.len() > 4 => flag.spelled.truncate(rng.usize(3..flag.spelled.len())),
                5 => line.move_to_end(flags[number]),
                6 => line.flags_mut().for_each(|flag| {
                    let short = flag.option(interface).names.iter().find(|name| name.len() == 2 && *name != "-#");
                    (flag.spelled, flag.bundled) = (short.unwrap_or(&flag.spelled).clone(), true);
                }),
                7 => flag.values.pop().map(drop)?,
                _ => flag.spelled.clone_from(rng.choice(&flag.option(interface).names).filter(|name| *name != "-#")?),
            }
            Some(())
        })
    }
}
