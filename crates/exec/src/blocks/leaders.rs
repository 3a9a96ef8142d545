//! Where the basic blocks of one function begin.

use std::collections::BTreeSet;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind};

/// Adds the numbers that the function compares with to `constants`. Gives nothing for a function
/// that may hold data, since a trap there would change what the program computes.
pub fn leaders(code: &[u8], start: u64, constants: &mut BTreeSet<u64>) -> BTreeSet<u64> {
    let instructions: Vec<Instruction> = Decoder::with_ip(64, code, start, DecoderOptions::NONE).into_iter().collect();
    let inside = start + 1..start + code.len() as u64;
    let reads_itself =
        |one: &Instruction| one.is_ip_rel_memory_operand() && inside.contains(&one.ip_rel_memory_address());
    if instructions.iter().any(|one| one.is_invalid() || reads_itself(one)) {
        return BTreeSet::new();
    }
    let has_jump_table = instructions.iter().any(|one| one.flow_control() == FlowControl::IndirectBranch);
    let is_padding = |one: &&Instruction| matches!(one.mnemonic(), Mnemonic::Nop | Mnemonic::Int3);
    let mut leaders = BTreeSet::from([start]);
    for (at, one) in instructions.iter().enumerate() {
        match one.flow_control() {
            FlowControl::ConditionalBranch => leaders.extend([one.near_branch_target(), one.next_ip()]),
            FlowControl::UnconditionalBranch => _ = leaders.insert(one.near_branch_target()),
            _ => {}
        }
        if has_jump_table
            && matches!(
                one.flow_control(),
                FlowControl::UnconditionalBranch | FlowControl::IndirectBranch | FlowControl::Return
            )
        {
            leaders.extend(instructions[at + 1..].iter().find(|next| !is_padding(next)).map(Instruction::ip));
        }
        if one.mnemonic() == Mnemonic::Cmp && !matches!(one.op1_kind(), OpKind::Register | OpKind::Memory) {
            constants.extend(one.try_immediate(1));
        }
    }
    let is_instruction = |address: &u64| {
        instructions
            .binary_search_by_key(address, Instruction::ip)
            .is_ok_and(|at| instructions[at].mnemonic() != Mnemonic::Int3)
    };
    leaders.retain(is_instruction);
    leaders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_of_a_branch_are_blocks_and_its_constant_is_noted() {
        let code = [0x83, 0xff, 0x2a, 0x74, 0x01, 0xc3, 0xc3]; // cmp edi, 42; je +1; ret; ret
        let mut constants = BTreeSet::new();
        assert_eq!(leaders(&code, 100, &mut constants), [100, 105, 106].into());
        assert_eq!(constants, [42].into());
    }

    #[test]
    fn a_function_that_reads_its_own_bytes_gets_no_trap() {
        let code = [0x8b, 0x05, 0x01, 0, 0, 0, 0xc3, 0x90, 0x90, 0x90, 0x90]; // mov eax, [rip+1]; ret; data
        assert!(leaders(&code, 100, &mut BTreeSet::new()).is_empty());
    }
}
