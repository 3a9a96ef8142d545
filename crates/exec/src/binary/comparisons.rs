//! The places where machine code compares two values, and the log of what they were.

use bstr::ByteSlice;
use foldhash::HashSet;
use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use sandbox::probing::{RECORD_BYTES, TERMINATED, VALUE_BYTES};

use super::flow::{Body, immediate, is_branch};
use super::functions::{Convention, Functions, Role};
use crate::trace::{Compared, Relation};

/// What reads the flags of a comparison follows it within this many instructions.
const READER_DISTANCE: usize = 4;
/// How often a place is logged in one run. One call may go through a whole table of words.
const NUMBER_RECORDS: u8 = 2;
const TEXT_RECORDS: u8 = 120;
/// A larger number is most likely an address.
const LARGEST_NUMBER: u64 = 1 << 40;

/// For each kind from `Texts` on.
const RELATIONS: [Relation; 4] = [Relation::Text, Relation::Prefix, Relation::Suffix, Relation::Part];

#[derive(Clone, Copy)]
pub enum Value {
    Register(Register),
    /// That of the comparing instruction.
    Memory,
    Number(i32),
    /// At this offset from where the register points.
    Field(Register, i64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The second number stands in the code.
    Constant,
    Numbers,
    Texts,
    Prefix,
    Suffix,
    Search,
}

pub struct Site {
    pub kind: Kind,
    /// Two values, or two addresses, and then the length of each.
    pub values: [Value; 4],
    /// The instruction that branches on the result.
    pub branch: Option<usize>,
}

impl Site {
    pub fn at(body: &Body, functions: &Functions, at: usize) -> Option<Site> {
        if let Some(convention) = (at == 0).then(|| functions.rust_comparison(body.addresses.start)).flatten() {
            return Some(Self::of_texts(convention));
        }
        match body.code[at].mnemonic() {
            Mnemonic::Cmp | Mnemonic::Sub => Self::of_numbers(body, functions, at),
            Mnemonic::Call => match functions.role(&body.code[..=at]) {
                Role::Compares(convention) => Some(Self::of_texts(convention)),
                _ => None,
            },
            _ => None,
        }
    }

    fn of_numbers(body: &Body, functions: &Functions, at: usize) -> Option<Site> {
        let one = &body.code[at];
        let reader = reader_of_flags(body, at)?;
        let branch = is_branch(&body.code[reader]).then_some(reader);
        let constant = immediate(one).map(|number| number as i32);
        // Those test flags, pointers and errors.
        let is_dull = matches!(constant, Some(-1..=1)) || (one.mnemonic() == Mnemonic::Sub && constant.is_none());
        if is_dull || branch.is_some_and(|branch| body.is_guard(functions, branch)) {
            return None;
        }
        let operand = |number: u32| match (one.op_kind(number), one.op_register(number)) {
            (OpKind::Register, Register::AH | Register::BH | Register::CH | Register::DH | Register::RSP) => None,
            (OpKind::Register, register) => Some(Value::Register(register.full_register())),
            (OpKind::Memory, _) => Some(Value::Memory),
            _ => constant.map(Value::Number),
        };
        let width =
            if one.op0_kind() == OpKind::Register { one.op0_register().size() } else { one.memory_size().size() };
        let (kind, width) =
            (if constant.is_some() { Kind::Constant } else { Kind::Numbers }, Value::Number(width as i32));
        Some(Site { kind, values: [operand(0)?, operand(1)?, width, width], branch })
    }

    fn of_texts(convention: Convention) -> Site {
        use Register::*;
        let (registers, ended) = (|all: [Register; 4]| all.map(Value::Register), Value::Number(TERMINATED));
        let values = match convention {
            Convention::Terminated | Convention::Search => [Value::Register(RDI), Value::Register(RSI), ended, ended],
            Convention::Memory => registers([RDI, RSI, RDX, RDX]),
            Convention::RustSlices => registers([RDI, RDX, RSI, RCX]),
            // Should a compiler lay a `String` out otherwise, only a logged run suffers.
            Convention::RustString => {
                [Value::Field(RDI, 8), Value::Register(RSI), Value::Field(RDI, 16), Value::Register(RDX)]
            }
            Convention::RustStringAndReference => {
                [(RDI, 8), (RSI, 0), (RDI, 16), (RSI, 8)].map(|(base, at)| Value::Field(base, at))
            }
            Convention::RustPrefix | Convention::RustSuffix | Convention::RustSearch => registers([RDX, RDI, RCX, RSI]),
            Convention::GoMemory => registers([RAX, RBX, RCX, RCX]),
            Convention::GoStrings => registers([RAX, RCX, RBX, RDI]),
        };
        let kind = match convention {
            Convention::RustPrefix => Kind::Prefix,
            Convention::RustSuffix => Kind::Suffix,
            Convention::Search | Convention::RustSearch => Kind::Search,
            _ => Kind::Texts,
        };
        Site { kind, values, branch: Option::None }
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.kind, Kind::Constant | Kind::Numbers)
    }

    pub fn budget(&self) -> u8 {
        if self.is_numeric() { NUMBER_RECORDS } else { TEXT_RECORDS }
    }
}

fn reader_of_flags(body: &Body, comparison: usize) -> Option<usize> {
    let is_last = |one: &Instruction| one.rflags_read() != 0 || one.rflags_modified() != 0 || super::flow::stops(one);
    let ahead = body.code[comparison + 1..].iter().take(READER_DISTANCE).position(is_last)?;
    Some(comparison + 1 + ahead).filter(|at| body.code[*at].rflags_read() != 0)
}

/// A record is the place and the kind in four bytes, and twice a length and the room for a value.
pub fn read_log(log: &[u8]) -> Vec<Compared> {
    let (mut all, mut known) = (Vec::new(), HashSet::default());
    for record in log.as_chunks::<RECORD_BYTES>().0 {
        let Some((tag, values)) = record.split_first_chunk() else { continue };
        let (place, kind) = (u32::from_le_bytes(*tag) >> 8, tag[0]);
        let [first, second] = [0, 1 + VALUE_BYTES].map(|at| &values[at + 1..][..VALUE_BYTES.min(values[at].into())]);
        if !known.insert((place, first, second)) {
            continue;
        }
        let is_either = kind == Kind::Numbers as u8 || kind == Kind::Texts as u8;
        for (seen, wanted) in [(first, second), (second, first)].into_iter().take(1 + usize::from(is_either)) {
            let is_branch = kind <= Kind::Numbers as u8;
            let read = match kind.checked_sub(Kind::Texts as u8) {
                None => numbers(seen, wanted),
                Some(way) => RELATIONS
                    .get(usize::from(way))
                    .map(|way| (*way, before_nul(seen).into(), before_nul(wanted).into())),
            };
            all.extend(read.map(|(relation, seen, wanted)| Compared { place, relation, seen, wanted, is_branch }));
        }
    }
    all
}

fn before_nul(text: &[u8]) -> &[u8] {
    text.split_str("\0").next().unwrap_or_default()
}

/// A compiler compares a short word as one number.
fn numbers(seen: &[u8], wanted: &[u8]) -> Option<(Relation, model::Bytes, model::Bytes)> {
    let is_text = |bytes: &[u8]| bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    if is_text(seen) && is_text(wanted) {
        return Some((Relation::Text, seen.into(), wanted.into()));
    }
    let number = |bytes: &[u8]| {
        let sign = if bytes.len() > 1 && *bytes.last()? > 0x7f { -1 } else { 0 };
        let number = bytes.iter().rev().fold(sign, |number: i64, byte| number << 8 | i64::from(*byte));
        (number.unsigned_abs() < LARGEST_NUMBER).then(|| number.to_string().into())
    };
    Some((Relation::Number, number(seen)?, number(wanted)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: Kind, first: &[u8], second: &[u8]) -> Vec<String> {
        let value = |bytes: &[u8]| [&[bytes.len() as u8], bytes, &vec![7; VALUE_BYTES - bytes.len()]].concat();
        let record = [vec![kind as u8, 9, 0, 0], value(first), value(second)].concat();
        let shown =
            |one: &Compared| format!("{} {:?} {} {}", one.place, one.relation, one.seen.text(), one.wanted.text());
        read_log(&record.repeat(2)).iter().map(shown).collect()
    }

    #[test]
    fn a_record_gives_numbers_or_words_and_no_address() {
        assert_eq!(read(Kind::Constant, &(-3i32).to_le_bytes(), &700i32.to_le_bytes()), ["9 Number -3 700"]);
        assert_eq!(read(Kind::Constant, b"true", b"null"), ["9 Text true null"]);
        assert_eq!(read(Kind::Texts, b"a\0x", b"bcd"), ["9 Text a bcd", "9 Text bcd a"]);
        assert_eq!(read(Kind::Numbers, &0x7ffe_0000_1000u64.to_le_bytes(), &[0; 8]), [""; 0]);
    }
}
