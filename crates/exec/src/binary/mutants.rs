//! The faults that can be planted in machine code without moving any of it.

use foldhash::HashMap;
use iced_x86::{ConditionCode, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use model::text::pattern;

use super::flow::{Body, immediate, is_branch, named_address, stops};
use super::image::Image;
use super::lines::Place;
use super::probes::{Probed, Subject};
use super::rewrite::condition_of;
use crate::trace::Mutant;

/// Of a string, this much is shown.
const SHOWN_BYTES: usize = 24;
/// A larger constant is a mask, a hash's factor or the inverse of a divisor.
const LARGEST_CONSTANT: i64 = 1 << 20;
/// A call's result, or a string's length, is looked for in this many instructions.
const NEAR: usize = 4;
/// Less text in a row may be other data.
const LEAST_RUN: usize = 6;
const NOP: u8 = 0x90;

/// An image's number, an offset in its file, and the bytes that go there.
pub type Patch = (usize, usize, Vec<u8>);

#[derive(Default)]
pub struct Mutants {
    all: Vec<Planned>,
    /// All copies of a piece of source change together.
    by_source: HashMap<(u32, Place, String), usize>,
    /// For each string, the probe of the line that uses it, unless several do.
    strings: HashMap<(usize, usize), Option<u32>>,
}

struct Planned {
    mutant: Mutant,
    patches: Vec<Patch>,
    /// A condition may be kept in a register and then branched on. To invert both would change nothing.
    is_branch: bool,
}

struct Change {
    words: String,
    clue: String,
    address: u64,
    bytes: Vec<u8>,
}

impl Mutants {
    pub fn add(&mut self, (number, image): (usize, &Image), subject: &Subject, plan: &[Probed]) {
        let body = subject.body;
        for at in ordinary(subject) {
            let (one, Some((place, probe))) = (&body.code[at], plan[at].source) else { continue };
            let column = if place.column > 0 { format!(" at column {}", place.column) } else { String::new() };
            let conditions = conditions(subject, at).map(|one| Change { words: one.words + &column, ..one });
            let others = [constant(image, subject, at), letter(image, body, at), dropped_call(subject, at)];
            for Change { words, clue, address, bytes } in conditions.chain(others.into_iter().flatten()) {
                let Some(offset) = image.place(address).map(|place| place.start) else { continue };
                if !image.text.contains(&address) {
                    let user = self.strings.entry((number, offset)).or_insert(Some(probe));
                    user.take_if(|user| *user != probe);
                }
                let index = *self.by_source.entry((probe, place, words.clone())).or_insert(self.all.len());
                if index == self.all.len() {
                    let mutant = Mutant { probe: probe as usize, line: place.line as usize, change: words, clue };
                    self.all.push(Planned { mutant, patches: Vec::new(), is_branch: is_branch(one) });
                }
                let planned = &mut self.all[index];
                planned.patches.extend((planned.is_branch == is_branch(one)).then_some((number, offset, bytes)));
            }
        }
    }

    /// A string that several lines share is left alone: a case might catch its change on another line.
    pub fn finish(self) -> (Vec<Mutant>, Vec<Vec<Patch>>) {
        let is_shared = |(image, offset, _): &Patch| self.strings.get(&(*image, *offset)) == Some(&None);
        let kept = self.all.into_iter().filter(|planned| !planned.patches.iter().any(is_shared));
        kept.map(|planned| (planned.mutant, planned.patches)).unzip()
    }
}

/// The instructions that run when no check of the compiler's fails and nothing unwinds.
fn ordinary(Subject { body, functions, targets, .. }: &Subject) -> Vec<usize> {
    let mut is_ordinary = vec![false; body.code.len()];
    let mut open =
        Vec::from_iter((0..body.code.len()).filter(|at| *at == 0 || targets.is_distant(body.code[*at].ip())));
    while let Some(at) = open.pop() {
        let Some(one) = body.code.get(at).filter(|_| !is_ordinary[at] && !body.leads_to_guard(functions, at)) else {
            continue;
        };
        is_ordinary[at] = true;
        open.extend((!stops(one)).then_some(at + 1));
        open.extend(body.at(one.near_branch_target()));
    }
    (0..body.code.len()).filter(|at| is_ordinary[*at]).collect()
}

fn conditions(Subject { body, functions, .. }: &Subject, at: usize) -> impl Iterator<Item = Change> {
    let one = &body.code[at];
    let is_compilers =
        matches!(one.condition_code(), ConditionCode::o | ConditionCode::no | ConditionCode::p | ConditionCode::np)
            || (is_branch(one) && body.is_guard(functions, at));
    let source = body.code[..at].iter().rfind(|before| before.rflags_modified() != 0);
    let is_order = source.is_some_and(|source| !matches!(source.mnemonic(), Mnemonic::Add | Mnemonic::Bt));
    let changes = condition_of(body, one).filter(|_| !is_compilers).map(|(offset, byte)| {
        let change = |words: &str, flipped: u8| Change {
            words: words.into(),
            clue: String::new(),
            address: one.ip() + offset as u64,
            bytes: vec![byte ^ flipped],
        };
        // The bit that parts "less" from "less or equal", with a sign and without.
        let boundary = match byte & 0xf {
            0xc..=0xf if is_order => Some(2),
            2 | 3 | 6 | 7 if is_order => Some(4),
            _ => None,
        };
        [
            Some(change("invert the condition", 1)),
            boundary.map(|bit| change("move the condition's boundary by one", bit)),
        ]
    });
    changes.into_iter().flatten().flatten()
}

fn constant(image: &Image, Subject { body, functions, .. }: &Subject, at: usize) -> Option<Change> {
    let one = &body.code[at];
    let number = immediate(one)?;
    let old = if one.op_kind(one.op_count() - 1) == OpKind::Immediate32 { number as i32 as i64 } else { number as i64 };
    let width = if one.op0_kind() == OpKind::Register { one.op0_register().size() } else { one.memory_size().size() };
    let next_calls = body.code.get(at + 1).is_some_and(|next| next.mnemonic() == Mnemonic::Call);
    let is_length = || {
        let call = (at..body.code.len()).take(NEAR + 2).find(|next| body.code[*next].mnemonic() == Mnemonic::Call);
        let callee = call.and_then(|call| functions.callee(&body.code[..=call])).unwrap_or_default();
        pattern!(r"^mem(cpy|move|set)$|alloc|^runtime\.").is_match(&callee)
            || (at.saturating_sub(2)..at)
                .any(|before| string_at(image, body, before).is_some_and(|(_, text)| text.len() as i64 == old))
    };
    let is_written = match one.mnemonic() {
        // The size of a value or of a string is the compiler's.
        Mnemonic::Mov if is_length() => false,
        // With zero, and with one in a byte, compilers test and keep truth values.
        // Two letters of a word are compared as one number.
        Mnemonic::Cmp if width == 2 && old > 0x2020 => false,
        Mnemonic::Cmp => old != 0 && (width > 1 || old > 1),
        Mnemonic::Mov => (width > 1 || old > 1) && !(next_calls && one.op0_register() == Register::EAX && old < 9),
        // In eight bytes, a multiple of four is most likely the place of a field.
        Mnemonic::Add | Mnemonic::Sub | Mnemonic::Imul => width < 8 || old % 4 != 0,
        _ => false,
    };
    if !is_written || old.unsigned_abs() > LARGEST_CONSTANT as u64 || named_address(image, one) == Some(number) {
        return None;
    }
    let mut decoder = Decoder::new(64, body.bytes_of(one), DecoderOptions::NONE);
    let again = decoder.decode();
    let offsets = decoder.get_constant_offsets(&again);
    let new = if matches!(old, 127 | 255 | 32767 | 65535) { old - 1 } else { old + 1 };
    let shown = |number: i64| match u8::try_from(number) {
        Ok(letter @ b' '..=b'~') if width == 1 => format!("{:?}", char::from(letter)),
        _ => number.to_string(),
    };
    Some(Change {
        words: format!("replace {} with {}", shown(old), shown(new)),
        clue: if old > 9 { old.to_string() } else { String::new() },
        address: one.ip() + offsets.immediate_offset() as u64,
        bytes: new.to_le_bytes().get(..offsets.immediate_size()).filter(|bytes| !bytes.is_empty())?.to_vec(),
    })
}

/// The string whose address the instruction takes.
fn string_at<'a>(image: &Image<'a>, body: &Body, at: usize) -> Option<(u64, &'a str)> {
    let one = &body.code[at];
    let takes_address =
        one.mnemonic() == Mnemonic::Lea || (one.mnemonic() == Mnemonic::Mov && immediate(one).is_some());
    let address = named_address(image, one).filter(|_| takes_address)?;
    let is_text = |byte: &&u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    // Rust and Go also keep a string as its address and its length.
    if let Some(start) = image.pointer(address).filter(|start| image.is_constant(*start)) {
        let text = image.from(start).get(..image.pointer(address + 8)? as usize)?;
        let is_string = text.iter().all(|byte| is_text(&byte)) && !text.ends_with(b".rs");
        return Some((start, std::str::from_utf8(text).ok().filter(|_| is_string)?));
    }
    let data = if image.is_constant(address) { image.from(address) } else { return None };
    // Rust puts the length of each piece of a format before it.
    let (skipped, stated) = match data {
        [length @ 2..9 | length @ 14..32, ..] => (1, Some(usize::from(*length))),
        _ => (0, None),
    };
    let length = data.iter().skip(skipped).take_while(is_text).count();
    // Rust's and Go's strings run into each other, and the code has their lengths.
    let near = body.code[at + 1..].iter().take(NEAR).take_while(|next| next.flow_control() == FlowControl::Next);
    let loaded = near.filter(|next| next.mnemonic() == Mnemonic::Mov).find_map(immediate).map(|length| length as usize);
    let terminated = Some(length).filter(|length| *length > 1 && data.get(*length) == Some(&0));
    let stands_alone = image.from(address.saturating_sub(1)).first() == Some(&0);
    let told = stated.or(loaded.filter(|_| length >= LEAST_RUN)).filter(|told| *told <= length);
    let length = terminated.filter(|_| stands_alone).or(told).or(terminated)?;
    Some((address + skipped as u64, std::str::from_utf8(&data[skipped..][..length]).ok()?))
}

fn letter(image: &Image, body: &Body, at: usize) -> Option<Change> {
    let (address, whole) = string_at(image, body, at)?;
    let old = &whole[..whole.len().min(SHOWN_BYTES)];
    // A letter of a conversion, such as `%ld`, would only crash.
    let found = pattern!(r"%[-+ #\d.*hlzj]*.|([a-zA-Z])").captures_iter(old).find_map(|found| found.get(1))?.start();
    let letter = old.as_bytes()[found];
    let other = if letter.eq_ignore_ascii_case(&b'z') { letter - 1 } else { letter + 1 };
    let new = format!("{}{}{}", &old[..found], char::from(other), &old[found + 1..]);
    let more = if whole.len() > SHOWN_BYTES { "…" } else { "" };
    Some(Change {
        words: format!("replace {old:?}{more} with {new:?}{more}"),
        clue: old.split(['%', '\n']).max_by_key(|part| part.len()).unwrap_or_default().to_owned(),
        address: address + found as u64,
        bytes: vec![other],
    })
}

/// Only a call whose result is not used, and which does more than free memory.
fn dropped_call(Subject { body, functions, .. }: &Subject, at: usize) -> Option<Change> {
    let (one, name) = (&body.code[at], functions.callee(&body.code[..=at])?);
    let is_plumbing = pattern!(
        r"^(free|_?exit|abort|f?close(dir)?|mem(cpy|move))$|^(runtime\.|operator delete|_)|::(drop|drop_in_place|~)|^core::|as core::|::new$"
    );
    let is_result = |register: Register| matches!(register.full_register(), Register::RAX | Register::ZMM0);
    let reads_result = |next: &Instruction| {
        let is_overwritten = matches!(next.mnemonic(), Mnemonic::Mov | Mnemonic::Lea | Mnemonic::Movzx);
        let operands = (u32::from(is_overwritten)..next.op_count()).map(|operand| next.op_register(operand));
        next.mnemonic() == Mnemonic::Cdqe || operands.chain([next.memory_base(), next.memory_index()]).any(is_result)
    };
    let after =
        body.code.get(at + 1..).filter(|after| after.first().is_some_and(|next| next.mnemonic() != Mnemonic::Ud2))?;
    let first_use =
        after.iter().take(NEAR).find(|next| reads_result(next) || is_result(next.op0_register()) || stops(next));
    if is_plumbing.is_match(&name) || first_use.is_some_and(reads_result) {
        return None;
    }
    Some(Change {
        words: format!("drop the call of `{name}`"),
        clue: String::new(),
        address: one.ip(),
        bytes: vec![NOP; one.len()],
    })
}
