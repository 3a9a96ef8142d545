//! Writes a function anew with its probes, and leads the old one into it.
//!
//! Wherever control can come into the old function, a jump to the new one takes the place of five bytes: a *door*. No
//! door covers another way in, so the old code stays right where there is no room for one. Every call returns into the
//! old function, so unwind tables and Go's stack maps stay true. A probe changes no register, no flag and no stack.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Mnemonic, OpKind, Register};
use sandbox::probing::{self, Routine};

use super::comparisons::{Site, Value};
use super::flow::{Body, is_branch};
use super::functions::Role;
use super::probes::{Probed, Subject};

const JUMP: u8 = 0xe9;
const CALL: u8 = 0xe8;
const JUMP_BYTES: u64 = 5;
/// A function that calls none may keep data this far below the stack pointer.
const RED_ZONE: i64 = 128;

type Written<T = ()> = Result<T, IcedError>;

pub struct Rewriter {
    /// The address of the memory that is shared with the worker. The new code follows it.
    shared: u64,
    pub code: Vec<u8>,
    /// By address in the old code.
    pub doors: Vec<(u64, [u8; 5])>,
    encoder: Encoder,
}

impl Rewriter {
    /// `name` and `path` are what the program is to take for its own.
    pub fn new(shared: u64, name: &[u8], path: &[u8]) -> Self {
        Rewriter { shared, code: probing::routines(name, path), doors: Vec::new(), encoder: Encoder::new(64) }
    }

    pub fn here(&self) -> u64 {
        self.shared + (probing::SHARED_BYTES + self.code.len()) as u64
    }

    /// Adds code that calls these, and goes on at `next`. Gives its address.
    pub fn prelude(&mut self, routines: &[Routine], next: u64) -> u64 {
        let start = self.here();
        routines.iter().for_each(|routine| self.call(*routine));
        self.relative(&[JUMP], next);
        start
    }

    pub fn string(&mut self, text: &[u8]) -> u64 {
        let start = self.here();
        self.code.extend(text.iter().chain(&[0]));
        start
    }

    pub fn function(&mut self, subject: &Subject, plan: &[Probed]) -> Written {
        let Subject { body, targets, .. } = *subject;
        let is_entry = Vec::from_iter((0..body.code.len()).map(|at| is_entry(subject, at)));
        let end_of = |at: usize| {
            body.code[(at + 1..plan.len()).find(|next| is_entry[*next]).unwrap_or(plan.len()) - 1].next_ip()
        };
        let has_room = |at: usize| end_of(at) - body.code[at].ip() >= JUMP_BYTES;
        let mut has_door = false;
        let (mut labels, mut jumps, mut logs, mut covered) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (at, (one, probed)) in body.code.iter().zip(plan).enumerate() {
            labels.push(self.here());
            if is_entry[at] {
                // The door that was moved into the call before serves too.
                has_door = has_room(at) || covered > one.ip();
                covered = if has_room(at) { self.door(one.ip()) } else { covered };
            }
            probed.marks.iter().for_each(|probe| self.mark(*probe));
            if let Some((site, place)) = &probed.site {
                // The flags are free here: the next instruction sets them, or calls.
                self.put(Instruction::with2(Code::Cmp_rm8_imm8, self.shared(probing::BUDGETS, *place), 0)?)?;
                self.relative(&[0x0f, 0x85], 0);
                logs.push((self.code.len(), self.here(), one, site, *place));
            }
            if one.mnemonic() == Mnemonic::Call {
                // Where too little follows a call for a door, the door begins within the call, which returns there.
                // Unwinders look up the byte before a return address, and that is still one of the call's.
                let is_cramped = body.code.get(at + 1).is_some_and(|next| !targets.has(next.ip()) && !has_room(at + 1));
                let early = (has_door && is_cramped).then(|| end_of(at + 1).saturating_sub(JUMP_BYTES));
                match early.filter(|back| *back > one.ip() && *back >= covered) {
                    Some(back) => {
                        self.imitate_call(one, back)?;
                        covered = self.door(back);
                    }
                    None if one.ip() < covered => self.imitate_call(one, one.next_ip())?,
                    None => self.relative(&[JUMP], one.ip()),
                }
            } else if one.op0_kind() == OpKind::NearBranch64 {
                let end = self.jump(body, one, probed.ways);
                jumps.extend(body.at(one.near_branch_target()).map(|target| (end, target)));
            } else {
                self.copy(body, one)?;
            }
        }
        self.relative(&[JUMP], body.addresses.end);
        jumps.into_iter().for_each(|(end, target)| self.aim(end, labels[target]));
        for (end, back, one, site, place) in logs {
            self.aim(end, self.here());
            self.log(one, site, place)?;
            self.relative(&[JUMP], back);
        }
        Ok(())
    }

    /// Leads from this old address to here. Gives the door's end.
    fn door(&mut self, address: u64) -> u64 {
        let [a, b, c, d] = distance(address + JUMP_BYTES, self.here());
        self.doors.push((address, [JUMP, a, b, c, d]));
        address + JUMP_BYTES
    }

    fn copy(&mut self, body: &Body, one: &Instruction) -> Written {
        if one.is_ip_rel_memory_operand() {
            return self.put(*one);
        }
        self.code.extend(body.bytes_of(one));
        Ok(())
    }

    /// Gives the end of the instruction that jumps.
    fn jump(&mut self, body: &Body, one: &Instruction, ways: Option<u32>) -> usize {
        const MARK_AND_JUMP: u8 = 12;
        let condition = condition_of(body, one).map(|(_, code)| code & 0xf);
        match (condition, ways) {
            (Some(condition), Some(taken)) => {
                self.code.extend([0x70 | condition ^ 1, MARK_AND_JUMP]);
                self.mark(taken);
                self.relative(&[JUMP], one.near_branch_target());
                let end = self.code.len();
                self.mark(taken + 1);
                return end;
            }
            (Some(condition), None) => self.relative(&[0x0f, 0x80 | condition], one.near_branch_target()),
            (None, _) => self.relative(&[JUMP], one.near_branch_target()),
        }
        self.code.len()
    }

    /// For a call that a door has covered.
    fn imitate_call(&mut self, call: &Instruction, back: u64) -> Written {
        let push = Instruction::with1(Code::Push_r64, Register::RAX)?;
        let back = MemoryOperand::with_base_displ(Register::RIP, back as i64);
        self.put(push)?;
        self.put(push)?;
        self.put(Instruction::with2(Code::Lea_r64_m, Register::RAX, back)?)?;
        self.put(Instruction::with2(
            Code::Mov_rm64_r64,
            MemoryOperand::with_base_displ(Register::RSP, 8),
            Register::RAX,
        )?)?;
        self.put(Instruction::with1(Code::Pop_r64, Register::RAX)?)?;
        match call.op0_kind() {
            OpKind::NearBranch64 => self.relative(&[JUMP], call.near_branch_target()),
            OpKind::Register => self.put(Instruction::with1(Code::Jmp_rm64, call.op0_register())?)?,
            _ => self.put(Instruction::with1(Code::Jmp_rm64, memory_of(call, 8))?)?,
        }
        Ok(())
    }

    fn log(&mut self, one: &Instruction, site: &Site, place: u32) -> Written {
        let move_stack =
            |by| Instruction::with2(Code::Lea_r64_m, Register::RSP, MemoryOperand::with_base_displ(Register::RSP, by));
        self.put(Instruction::with1(Code::Dec_rm8, self.shared(probing::BUDGETS, place))?)?;
        self.put(move_stack(-RED_ZONE)?)?;
        let (tag, mut depth) = (Value::Number((place << 8) as i32 | site.kind as i32), RED_ZONE);
        for value in site.values.into_iter().chain([tag]) {
            self.put(match value {
                Value::Register(register) => Instruction::with1(Code::Push_r64, register)?,
                Value::Memory => Instruction::with1(Code::Push_rm64, memory_of(one, depth))?,
                Value::Field(base, at) => {
                    Instruction::with1(Code::Push_rm64, MemoryOperand::with_base_displ(base, at))?
                }
                Value::Number(number) => Instruction::with1(Code::Pushq_imm32, number)?,
            })?;
            depth += 8;
        }
        self.call(if site.is_numeric() { Routine::NoteNumbers } else { Routine::NoteTexts });
        self.put(move_stack(depth)?)
    }

    /// `mov byte [rip + mark], 1`. It is by far the most frequent, so it skips the encoder.
    fn mark(&mut self, probe: u32) {
        self.relative(&[0xc6, 0x05], self.shared + probing::MARKS as u64 + u64::from(probe) - 1);
        self.code.push(1);
    }

    fn shared(&self, part: usize, probe: u32) -> MemoryOperand {
        MemoryOperand::with_base_displ(Register::RIP, (self.shared + part as u64 + u64::from(probe)) as i64)
    }

    fn call(&mut self, routine: Routine) {
        self.relative(&[CALL], self.shared + (probing::SHARED_BYTES + routine.offset()) as u64);
    }

    fn relative(&mut self, opcode: &[u8], target: u64) {
        self.code.extend(opcode);
        self.code.extend(distance(self.here() + 4, target));
    }

    /// Gives a new target to the jump that ends here.
    fn aim(&mut self, end: usize, target: u64) {
        let from = self.here() - (self.code.len() - end) as u64;
        self.code[end - 4..end].copy_from_slice(&distance(from, target));
    }

    fn put(&mut self, one: Instruction) -> Written {
        let address = self.here();
        self.encoder.set_buffer(std::mem::take(&mut self.code));
        let written = self.encoder.encode(&one, address);
        self.code = self.encoder.take_buffer();
        written.map(drop)
    }
}

/// Landing pads are not jumped to, but each follows a call or a stop.
fn is_entry(Subject { body, functions, targets, .. }: &Subject, at: usize) -> bool {
    at == 0
        || targets.has(body.code[at].ip())
        || body.code[at - 1].mnemonic() == Mnemonic::Call
        || body.follows_a_stop(at)
        || functions.role(&body.code[..=at]) == Role::Resumption
}

/// For an instruction that branches, moves or sets by a condition: the byte whose low half is the condition, and its place.
pub fn condition_of(body: &Body, one: &Instruction) -> Option<(usize, u8)> {
    let bytes = body.bytes_of(one);
    let at = match one.condition_code() {
        iced_x86::ConditionCode::None => return None,
        _ if is_branch(one) => bytes.len() - if one.is_jcc_short() { 2 } else { 5 },
        _ => bytes.iter().position(|byte| *byte == 0x0f)? + 1,
    };
    Some((at, *bytes.get(at)?))
}

/// The instruction's operand in memory, for a stack pointer that is lower by `depth`.
fn memory_of(one: &Instruction, depth: i64) -> MemoryOperand {
    let shift = if one.memory_base() == Register::RSP { depth } else { 0 };
    let displacement = (one.memory_displacement64() as i64).wrapping_add(shift);
    let (base, index, scale) = (one.memory_base(), one.memory_index(), one.memory_index_scale());
    MemoryOperand::new(base, index, scale, displacement, 8, false, one.segment_prefix())
}

/// An image is small enough for any distance to fit.
fn distance(from: u64, to: u64) -> [u8; 4] {
    (to.wrapping_sub(from) as u32).to_le_bytes()
}
