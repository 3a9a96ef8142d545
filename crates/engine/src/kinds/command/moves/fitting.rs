//! The moves that tie arguments to the case's own files.

use generate::{fitting, one_in, paths};
use learn::{Item, Spot};
use model::Bytes;

use super::Editor;

impl Editor<'_> {
    fn spots(&self) -> Vec<Spot> {
        let items = self.draft.line.items().iter().enumerate();
        items.flat_map(|(at, item)| (0..item.values().len()).map(move |position| (at, position))).collect()
    }

    fn is_path(&self, spot: Spot) -> bool {
        self.draft.line.value(spot).is_some_and(|value| fitting::is_path(value, &self.draft.case))
    }

    /// Nothing for a path, and for a value out of a list.
    pub(super) fn fit(&mut self, spot: Spot) -> Option<()> {
        let (old, (_, value)) = (self.draft.line.value(spot)?, self.generator.slot_at(&self.draft.line, spot)?);
        (!self.is_path(spot) && value.listed.is_empty() && !value.is_stated).then_some(())?;
        let new = fitting::value(old, &self.draft.case, &self.result.stdout, self.rng)?;
        self.put(spot, &new)
    }

    pub(super) fn fit_any(&mut self) -> Option<()> {
        let mut spots = self.spots();
        self.rng.shuffle(&mut spots);
        spots.into_iter().find_map(|spot| self.fit(spot))
    }

    /// In place of a path or after the operands, one that is related to a path of the line or to what was written.
    pub(super) fn relate(&mut self) -> Option<()> {
        let is_written =
            |spot: &Spot| self.result.files.iter().any(|file| Some(&file.path) == self.draft.line.value(*spot));
        let spots = Vec::from_iter(self.spots().into_iter().filter(|spot| self.is_path(*spot) || is_written(spot)));
        let other: Bytes = self.draft.line.value(*self.rng.choice(&spots)?)?.clone();
        if let Some(written) = self.result.files.iter().find(|file| file.path == other && file.kind.is_file()) {
            paths::put(&mut self.draft.case, written.clone());
        }
        let path = fitting::related(&other, &mut self.draft.case, self.rng)?;
        match self.rng.choice(spots).filter(|_| !one_in(3, self.rng)) {
            Some(spot) => self.draft.edit(|line| line.put(spot, path)).map(drop),
            None => {
                let last = self.draft.line.positions(Item::is_operand).last().copied();
                let at = last.filter(|_| self.rng.bool()).unwrap_or(usize::MAX);
                self.draft.edit(|line| line.insert(at, Item::Operand(path)));
                Some(())
            }
        }
    }
}
