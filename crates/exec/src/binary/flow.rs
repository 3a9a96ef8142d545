//! A function's instructions, and the places at which control can come into them.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::functions::{Functions, Role};
use super::image::{Image, Slot};

/// A guard's call follows its branch within this many instructions.
const GUARD_DISTANCE: usize = 24;

pub struct Body<'a> {
    pub addresses: Range<u64>,
    bytes: &'a [u8],
    pub code: Vec<Instruction>,
}

/// The addresses that are jumped to, in a whole image: a compiler may move a function's rare parts elsewhere.
pub struct Targets {
    start: u64,
    all: FixedBitSet,
    /// Through a table or a pointer, or from another function.
    distant: FixedBitSet,
    /// The functions that may hold data, or jump where it cannot be told. They stay as they are.
    opaque: FixedBitSet,
}

impl<'a> Body<'a> {
    pub fn decode(image: &Image<'a>, addresses: &Range<u64>) -> Self {
        let bytes = image.from(addresses.start).get(..(addresses.end - addresses.start) as usize).unwrap_or_default();
        let code = Decoder::with_ip(64, bytes, addresses.start, DecoderOptions::NONE).into_iter().collect();
        Body { addresses: addresses.clone(), bytes, code }
    }

    pub fn bytes_of(&self, one: &Instruction) -> &'a [u8] {
        &self.bytes[(one.ip() - self.addresses.start) as usize..][..one.len()]
    }

    pub fn at(&self, address: u64) -> Option<usize> {
        self.code.binary_search_by_key(&address, Instruction::ip).ok()
    }

    /// Whether the code from this instruction on only calls a guard.
    pub fn leads_to_guard(&self, functions: &Functions, mut at: usize) -> bool {
        for _ in 0..GUARD_DISTANCE {
            let Some(one) = self.code.get(at) else { break };
            at = match one.flow_control() {
                FlowControl::Next => at + 1,
                FlowControl::UnconditionalBranch => self.at(one.near_branch_target()).unwrap_or(usize::MAX),
                _ => return functions.role(&self.code[..=at]) == Role::Guard,
            };
        }
        false
    }

    /// Whether the branch is a check that the compiler added, such as that of an index.
    pub fn is_guard(&self, functions: &Functions, branch: usize) -> bool {
        let ways = [Some(branch + 1), self.at(self.code[branch].near_branch_target())];
        ways.into_iter().flatten().any(|way| self.leads_to_guard(functions, way))
    }

    /// Whether the instruction follows one that control does not pass, or padding after that.
    pub fn follows_a_stop(&self, at: usize) -> bool {
        let before = self.code[..at].iter().rfind(|one| one.mnemonic() != Mnemonic::Nop);
        !is_padding(&self.code[at]) && before.is_none_or(stops)
    }

    /// Whether it jumps to an address that it works out, rather than to a function whose address it was given.
    fn computes_jump(&self, at: usize) -> bool {
        let jump = &self.code[at];
        let is_source = |one: &&Instruction| one.op0_register().full_register() == jump.op0_register();
        jump.flow_control() == FlowControl::IndirectBranch
            && match jump.op0_kind() {
                OpKind::Register => self.code[..at].iter().rfind(is_source).is_some_and(|source| {
                    source.mnemonic() == Mnemonic::Add
                        || (source.mnemonic() == Mnemonic::Lea && source.memory_index() != Register::None)
                }),
                _ => jump.memory_index() != Register::None && jump.memory_base() == Register::None,
            }
    }
}

fn is_padding(one: &Instruction) -> bool {
    matches!(one.mnemonic(), Mnemonic::Nop | Mnemonic::Int3)
}

pub fn stops(one: &Instruction) -> bool {
    use FlowControl::*;
    matches!(one.flow_control(), UnconditionalBranch | IndirectBranch | Return | Exception | Interrupt)
}

pub fn is_branch(one: &Instruction) -> bool {
    one.is_jcc_short_or_near()
}

pub fn immediate(one: &Instruction) -> Option<u64> {
    one.try_immediate(one.op_count().checked_sub(1)?).ok()
}

/// The address that an instruction names outright.
pub fn named_address(image: &Image, one: &Instruction) -> Option<u64> {
    if one.is_ip_rel_memory_operand() {
        return Some(one.ip_rel_memory_address());
    }
    let displacement = Some(one.memory_displacement64()).filter(|_| one.memory_displ_size() >= 4);
    displacement.or_else(|| immediate(one)).filter(|address| image.is_fixed() && image.place(*address).is_some())
}

impl Targets {
    pub fn of(image: &Image, functions: &Functions) -> Self {
        let empty = FixedBitSet::with_capacity((image.text.end - image.text.start) as usize);
        let opaque = FixedBitSet::with_capacity(functions.all.len());
        let mut targets = Targets { start: image.text.start, all: empty.clone(), distant: empty, opaque };
        for slot in image.slots.values() {
            if let Slot::Address(address) = slot {
                targets.add(*address, true);
            }
        }
        for (number, addresses) in functions.all.iter().enumerate() {
            let is_clear = targets.scan(image, &Body::decode(image, addresses));
            targets.opaque.set(number, !is_clear);
        }
        targets
    }

    pub fn has(&self, address: u64) -> bool {
        self.all.contains(address.wrapping_sub(self.start) as usize)
    }

    pub fn is_distant(&self, address: u64) -> bool {
        self.distant.contains(address.wrapping_sub(self.start) as usize)
    }

    pub fn is_opaque(&self, function: usize) -> bool {
        self.opaque.contains(function)
    }

    /// False outside the code.
    fn add(&mut self, address: u64, is_distant: bool) -> bool {
        let at = address.wrapping_sub(self.start) as usize;
        let is_code = at < self.all.len();
        if is_code {
            self.all.insert(at);
            self.distant.set(at, is_distant || self.distant.contains(at));
        }
        is_code
    }

    /// Says whether all ways into the function are known, and all its instructions can be moved.
    fn scan(&mut self, image: &Image, body: &Body) -> bool {
        let (mut is_clear, mut named) = (!body.code.is_empty(), Vec::new());
        for one in &body.code {
            if one.op0_kind() == OpKind::NearBranch64 {
                let target = one.near_branch_target();
                let is_inside = body.addresses.contains(&target);
                self.add(target, !is_inside);
                is_clear &= is_branch(one) || one.is_jmp_short_or_near() || one.is_call_near();
                is_clear &= !is_inside || body.at(target).is_some();
            } else if let Some(address) = named_address(image, one) {
                let is_inside = body.addresses.contains(&address) && address != body.addresses.start;
                let is_label = one.mnemonic() == Mnemonic::Lea && body.at(address).is_some();
                is_clear &= is_label || !(is_inside && one.is_ip_rel_memory_operand());
                named.extend((!self.add(address, true)).then_some(address));
            }
            is_clear &= !one.is_invalid();
        }
        if body.code.iter().any(|one| one.flow_control() == FlowControl::IndirectBranch) {
            named.sort_unstable();
            named.dedup();
            let ends = named.iter().copied().skip(1).chain([u64::MAX]);
            let cases: usize =
                named.iter().zip(ends).map(|(start, end)| self.read_table(image, body, *start..end)).sum();
            is_clear &= cases > 0 || !(0..body.code.len()).any(|at| body.computes_jump(at));
        }
        is_clear
    }

    /// Takes the data for a jump table as far as it can be one, since a target too many does no harm.
    fn read_table(&mut self, image: &Image, body: &Body, table: Range<u64>) -> usize {
        let data = image.from(table.start);
        let data = &data[..data.len().min((table.end - table.start) as usize)];
        let relative = data.as_chunks().0.iter().map(|word| table.start.wrapping_add(i32::from_le_bytes(*word) as u64));
        let absolute = data.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let mut takes = |target: &u64| {
            (!body.addresses.contains(target) || body.at(*target).is_some())
                && (*target == body.addresses.end || self.add(*target, true))
        };
        relative.take_while(&mut takes).count() + absolute.take_while(&mut takes).count()
    }
}
