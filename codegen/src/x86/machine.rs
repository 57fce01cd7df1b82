//! x86 instructions on virtual registers.
//!
//! An instruction is a mnemonic and operands in the manual's order. Its encoding is chosen last, by
//! `assembler`, so one table of mnemonics serves every register size and both instruction sets.

use ferrocl_ir::{Func, Loc};
use iced_x86::{ConditionCode, Mnemonic};
use regalloc2::{PReg, RegClass, VReg};
use smallvec::SmallVec;

pub const GENERAL: RegClass = RegClass::Int;
/// Vectors and scalar floats.
pub const VECTOR: RegClass = RegClass::Vector;
/// AVX-512's `k` registers.
pub const MASK: RegClass = RegClass::Float;

pub const RAX: PReg = PReg::new(0, GENERAL);
pub const RDX: PReg = PReg::new(2, GENERAL);
/// The System V convention's registers, by number.
pub const ARGUMENTS: [usize; 6] = [7, 6, 2, 1, 8, 9];
pub const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub const CALLEE_SAVED: [usize; 5] = [3, 12, 13, 14, 15];

/// What lies at the bottom of every frame, below the spill slots.
pub mod frame {
    /// The target, operands and result of a native call.
    pub const NATIVE_CALL: i32 = 0;
    pub const SPARE: i32 = 64;
    /// Vectors that are being read lane by lane.
    pub const SCRATCH: i32 = 128;
    pub const SCRATCH_SLOTS: usize = 4;
    pub const SLOT_BYTES: i32 = 64;
    pub const SPILLS: i32 = SCRATCH + SCRATCH_SLOTS as i32 * SLOT_BYTES;
}

/// The low bytes of a virtual register. An instruction that reads it from memory reads this many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub vreg: VReg,
    pub bytes: u8,
}

impl Reg {
    pub fn view(self, bytes: u8) -> Reg {
        Reg { bytes, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    None,
    Reg(VReg),
    Frame,
    Pool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub index: Option<Reg>,
    pub scale: u8,
    pub offset: i32,
    /// How much is read or written; 0 for `lea`.
    pub bytes: u8,
}

impl Address {
    pub fn new(base: Base, offset: i32) -> Address {
        Address { base, index: None, scale: 1, offset, bytes: 0 }
    }

    /// These bytes, this far on.
    pub fn at(self, offset: i32, bytes: u8) -> Arg {
        Arg::Mem(Address { offset: self.offset + offset, bytes, ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Def(Reg),
    /// A result that shares a register with no operand.
    Early(Reg),
    /// A result that overwrites an operand.
    Tied(Reg, VReg),
    Use(Reg),
    /// An operand that may also be in memory.
    Rm(Reg),
    Mem(Address),
    Imm(i64),
    /// AVX-512's mask on the result, and whether lanes that are off become zero.
    Mask(VReg, bool),
    /// An operand that the encoding does not name.
    FixedUse(VReg, PReg),
    FixedDef(VReg, PReg),
}

impl Arg {
    pub fn def(&self) -> Option<VReg> {
        match *self {
            Arg::Def(reg) | Arg::Early(reg) | Arg::Tied(reg, _) => Some(reg.vreg),
            Arg::FixedDef(vreg, _) => Some(vreg),
            _ => None,
        }
    }

    /// The register that is read, unless it is part of an address.
    pub fn source(&self) -> Option<VReg> {
        self.clone().source_mut().copied()
    }

    pub fn source_mut(&mut self) -> Option<&mut VReg> {
        match self {
            Arg::Use(reg) | Arg::Rm(reg) => Some(&mut reg.vreg),
            Arg::Tied(_, vreg) | Arg::Mask(vreg, _) | Arg::FixedUse(vreg, _) => Some(vreg),
            _ => None,
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = VReg> + use<> {
        let (first, second) = match *self {
            Arg::Mem(Address { base: Base::Reg(base), index, .. }) => (Some(base), index),
            Arg::Mem(address) => (None, address.index),
            _ => (self.source(), None),
        };
        first.into_iter().chain(second.map(|index| index.vreg))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Plain(Mnemonic),
    Locked(Mnemonic),
    /// The 231, 132 and 213 forms, and which operand is added, which chooses between them.
    Fma(&'static [Mnemonic; 3], u8),
    /// Its last operand is the mask, which it destroys. A gather first clears its result.
    Indexed(Mnemonic),
    /// Clears a vector.
    Zero,
    /// Turns a condition into 0 or 1.
    Set(ConditionCode),
    /// Defines the function's parameters.
    Enter,
    Call(Func),
    /// Calls what [`frame::NATIVE_CALL`] describes, and keeps every register.
    CallNative,
    Jump,
    /// To the block's first successor if the condition holds.
    Branch(ConditionCode),
    Return,
}

/// What passes may do with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It goes when its results are unused.
    Pure,
    /// Also, its two sources can change places.
    Commutes,
    /// Also, its result's low bytes are its source, so a user can read the source instead.
    Copy,
    /// It only sets the flags, which nothing changes until they are read.
    SetsFlags,
    ReadsFlags,
    /// It writes a scratch slot, which no `Copy` reads.
    Scratch,
    /// It stays, and no load moves past it.
    Effect,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub role: Role,
    pub args: SmallVec<[Arg; 4]>,
    pub loc: Loc,
}

impl Inst {
    pub fn uses(&self) -> impl Iterator<Item = VReg> {
        self.args.iter().flat_map(Arg::uses)
    }

    pub fn defs(&self) -> impl Iterator<Item = VReg> {
        self.args.iter().filter_map(Arg::def)
    }

    /// The place of the operand that may be in memory, while it is a register.
    pub fn memory_slot(&self) -> Option<usize> {
        self.args.iter().position(|arg| matches!(arg, Arg::Rm(_)))
    }

    /// Whether any two of its sources can change places.
    pub fn is_symmetric(&self) -> bool {
        self.role == Role::Commutes || matches!(self.op, Op::Fma(..))
    }

    /// Makes two sources of a symmetric instruction change places.
    pub fn exchange(&mut self, a: usize, b: usize) {
        let Ok([first, second]) = self.args.get_disjoint_mut([a, b]) else { return };
        let (Some(first), Some(second)) = (first.source_mut(), second.source_mut()) else {
            unreachable!("both are registers")
        };
        std::mem::swap(first, second);
        if let Op::Fma(_, addend) = &mut self.op
            && [a, b].contains(&usize::from(*addend))
        {
            *addend ^= (a ^ b) as u8;
        }
    }
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<VReg>,
    /// The last one leaves the block.
    pub insts: Vec<Inst>,
    /// What a jump passes to its target's parameters.
    pub args: Vec<VReg>,
    pub successors: SmallVec<[regalloc2::Block; 2]>,
    pub predecessors: SmallVec<[regalloc2::Block; 2]>,
    pub cold: bool,
}

/// The blocks are those of the [`crate::cfg::Cfg`].
#[derive(Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    /// For each virtual register that stands for a constant, where the pool holds it. No instruction defines
    /// these: `constants` replaces every use.
    pub constants: Vec<Option<i32>>,
}

impl Function {
    pub fn new_vreg(&mut self, class: RegClass) -> VReg {
        self.constants.push(None);
        VReg::new(self.constants.len() - 1, class)
    }

    pub fn vreg_count(&self) -> usize {
        self.constants.len()
    }
}
