//! One change to a base, and the case that it gives.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Context, Draft, Purpose, Turn, formats, paths};
use learn::{Item, Line, OptionId};
use model::{Bytes, Case, FileEntry, FileKind, Interface};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::mutator::{self, Addition};

/// A value on the last step's line: the position of its item, and its own among the item's values.
pub type Spot = (usize, usize);

#[derive(Clone)]
pub enum Move {
    /// This text in place of a value.
    Put(Spot, Bytes),
    /// In place of a value, what a rule gives along this route. The number is the value's slot.
    Derive(Spot, u64, Rc<str>, Vec<Turn>),
    /// In place of the input, likewise.
    DeriveInput(Rc<str>, Vec<Turn>),
    /// This file, with its name in place of a value.
    PutFile(Spot, FileEntry),
    /// In place of a value, a file in this format and with this ending.
    PutFormat(Spot, &'static str, &'static str),
    /// This text in place of a part of the input.
    Splice(Range<usize>, Bytes),
    /// The option is added, unless it has shown its effects meanwhile.
    Try(OptionId),
    Repeat(OptionId),
    Ready(Box<Case>),
}

pub fn value_at(line: &mut Line, (item, position): Spot) -> Option<&mut Bytes> {
    match line.items.get_mut(item)? {
        Item::Flag(flag) => flag.values.get_mut(position),
        Item::Operand(value) => Some(value),
        Item::Word(_) | Item::EndOfOptions => None,
    }
}

/// The position of the first file that the last step names, if it has one with content; else it reads stdin.
fn input_file(case: &Case) -> Option<usize> {
    let step = case.last_step();
    let is_read = |file: &FileEntry| !file.content.is_empty() && step.args.iter().any(|arg| arg.ends_with(&file.path));
    let is_operand = |file: &FileEntry| step.stdin.is_empty() || step.args.last() == Some(&file.path);
    case.files.iter().position(|file| file.kind == FileKind::File && is_read(file) && is_operand(file))
}

pub fn input(case: &Case) -> &Bytes {
    input_file(case).map_or(&case.last_step().stdin, |at| &case.files[at].content)
}

pub fn input_mut(case: &mut Case) -> &mut Bytes {
    match input_file(case) {
        Some(at) => &mut case.files[at].content,
        None => &mut case.last_step_mut().stdin,
    }
}

pub fn put(case: &mut Case, spot: Spot, text: &[u8], interface: &Interface) -> Option<()> {
    let mut line = Line::parse(&case.last_step().args, interface);
    let old = std::mem::replace(value_at(&mut line, spot)?, text.replace("\0", "").into());
    case.last_step_mut().args = line.render();
    let is_named = case.steps.iter().any(|step| step.args.iter().any(|arg| arg.ends_with(&old)));
    case.files.retain(|file| file.path != old || is_named);
    Some(())
}

impl Move {
    pub fn apply(self, base: &Case, generator: &CommandGenerator, rng: &mut Rng) -> Option<Draft> {
        let mut draft = Draft { by_the_book: true, purpose: Purpose::Sweep, ..Draft::of(base.clone()) };
        let (values, interface) = (&generator.values, &generator.interface);
        let context = Context { data: input(base), seen: &[] };
        match self {
            Move::Put(spot, text) => put(&mut draft.case, spot, &text, interface)?,
            Move::Derive(spot, slot, rule, route) => {
                let text = values.derive(slot, &rule, &route, context, &mut draft, rng)?;
                put(&mut draft.case, spot, &text, interface)?;
            }
            Move::DeriveInput(rule, route) => {
                let text = values.derive_data(&rule, &route, &mut draft, rng)?;
                input_mut(&mut draft.case).0 = text;
            }
            Move::PutFile(spot, file) => {
                put(&mut draft.case, spot, &file.path, interface)?;
                draft.case.files.retain(|known| known.path != file.path);
                paths::put(&mut draft.case, file);
            }
            Move::PutFormat(spot, format, ending) => {
                let content = formats::by_name(format)?.make(&values.grammar, rng);
                return Move::PutFile(spot, FileEntry::file(format!("p{ending}"), content)).apply(base, generator, rng);
            }
            Move::Splice(range, text) => drop(input_mut(&mut draft.case).0.splice(range, text.0)),
            Move::Try(id) if generator.settled.contains(&id) => return None,
            Move::Try(id) | Move::Repeat(id) => mutator::add(generator, &mut draft, &Addition::Option(id), rng),
            Move::Ready(case) => draft.case = *case,
        }
        Some(draft)
    }
}
