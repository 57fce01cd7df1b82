//! Call frame information. gdb follows the frame pointers by itself, so this only says where a backtrace ends.

use ferrocl_codegen::Symbol;
use gimli::Register;
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry, FrameTable,
};

use super::{Addresses, ENCODING};

#[cfg(target_arch = "x86_64")]
const REGISTERS: [Register; 3] = [gimli::X86_64::RSP, gimli::X86_64::RBP, gimli::X86_64::RA];
#[cfg(target_arch = "aarch64")]
const REGISTERS: [Register; 3] = [gimli::AArch64::SP, gimli::AArch64::X29, gimli::AArch64::X30];

pub const STACK_POINTER: Register = REGISTERS[0];

/// Says that these functions have no caller, which keeps the driver's frames out of backtraces.
pub fn outermost<'a>(functions: impl Iterator<Item = &'a Symbol>, addresses: Addresses) -> FrameTable {
    let [_, frame_pointer, return_address] = REGISTERS;
    let mut common = CommonInformationEntry::new(ENCODING, 1, -8, return_address);
    common.add_instruction(CallFrameInstruction::Cfa(frame_pointer, 16));
    common.add_instruction(CallFrameInstruction::Undefined(return_address));
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for Symbol { range, .. } in functions {
        for copy in [addresses.code, addresses.code + addresses.second_copy] {
            let start = Address::Constant(copy + u64::from(range.start));
            table.add_fde(common, FrameDescriptionEntry::new(start, range.len() as u32));
        }
    }
    table
}
