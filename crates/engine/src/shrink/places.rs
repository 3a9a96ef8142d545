//! Finds, reads and replaces the texts of a case: its inputs, files and values.

use bstr::ByteSlice;
use learn::{Item, Line, Spot};
use model::{Bytes, Reply};

use super::Shrinker;

/// A text in a case, by step and position.
#[derive(Clone, Copy)]
pub enum Place {
    Input(usize),
    File(usize),
    Value(usize, Spot),
}

impl Shrinker<'_> {
    pub(super) fn places(&self) -> Vec<Place> {
        let mut places: Vec<_> =
            (0..self.best.steps.len()).map(Place::Input).chain((0..self.best.files.len()).map(Place::File)).collect();
        for step in 0..self.best.steps.len() {
            for (at, item) in self.line(step).items().iter().enumerate() {
                let values = match item {
                    Item::Flag(flag) if flag.listed_feature(self.interface).is_none() => flag.values.as_slice(),
                    Item::Operand(value) => std::slice::from_ref(value),
                    _ => &[],
                };
                let is_path = |value: &Bytes| {
                    self.best
                        .files
                        .iter()
                        .any(|file| file.path == *value || file.parents().any(|parent| parent == value.as_slice()))
                };
                places.extend(
                    (0..values.len())
                        .filter(|position| !is_path(&values[*position]))
                        .map(|position| Place::Value(step, (at, position))),
                );
            }
        }
        places
    }

    pub(super) fn text(&self, place: Place) -> Vec<u8> {
        let text = match place {
            Place::Input(step) => Some(self.best.steps[step].input().clone()),
            Place::File(at) => Some(self.best.files[at].content.clone()),
            Place::Value(step, spot) => self.line(step).value(spot).cloned(),
        };
        text.unwrap_or_default().0
    }

    pub(super) fn put(&mut self, place: Place, mut text: Vec<u8>) -> Option<bool> {
        let is_data = !matches!(place, Place::Value(..));
        if is_data && !text.is_empty() && !text.ends_with(b"\n") && self.text(place).ends_with(b"\n") {
            text.push(b'\n');
        }

        match place {
            Place::Input(step) => self.attempt(|case| case.steps[step].input_mut().0 = text),
            Place::File(at) => self.attempt(|case| case.files[at].content.0 = text),
            // An empty value is a case of its own, and seldom the same bug.
            Place::Value(..) if text.is_empty() => Some(false),
            Place::Value(..) if names_server(&self.text(place)) && !names_server(&text) => Some(false),
            Place::Value(step, spot) => self.attempt_line(step, |line| drop(line.put(spot, text.into()))),
        }
    }

    /// A delimiter must change in the arguments and in the data at once.
    pub(super) fn replace_everywhere(&mut self, from: &[u8], to: &[u8]) -> Option<bool> {
        let mut changed = self.best.clone();
        let mut lines: Vec<Line> = (0..changed.steps.len()).map(|step| self.line(step)).collect();
        for place in self.places() {
            let text = self.text(place).replace(from, to);
            match place {
                Place::Input(step) if changed.steps[step].is_command() => changed.steps[step].stdin.0 = text,
                Place::Input(_) => {}
                Place::File(at) => changed.files[at].content.0 = text,
                Place::Value(step, spot) => {
                    lines[step].put(spot, text.into());
                    changed.steps[step].args = lines[step].render();
                }
            }
        }
        self.attempt(|case| *case = changed)
    }
}

fn names_server(text: &[u8]) -> bool {
    text.contains_str(format!("{}/", Reply::ADDRESS))
}
