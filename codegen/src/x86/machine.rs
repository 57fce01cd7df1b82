//! x86 instructions on virtual registers.
//!
//! An instruction is a mnemonic and operands in the manual's order. Its encoding is chosen last, by
//! `forms`, so one table of mnemonics serves every register size and both instruction sets.

use ferrocl_ir::{Func, Loc};
use iced_x86::{ConditionCode, Mnemonic};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    General,
    /// Vectors and scalar floats.
    Vector,
    /// AVX-512's `k` registers.
    Mask,
}

impl Class {
    pub const ALL: [Class; 3] = [Class::General, Class::Vector, Class::Mask];
}

/// A class and a number: that of a virtual register, which is defined once, until allocation makes it real.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(u32);

impl VReg {
    pub fn new(index: usize, class: Class) -> VReg {
        VReg((index as u32) << 2 | class as u32)
    }

    pub fn index(self) -> usize {
        (self.0 >> 2) as usize
    }

    pub fn class(self) -> Class {
        match self.0 & 3 {
            0 => Class::General,
            1 => Class::Vector,
            _ => Class::Mask,
        }
    }
}

pub const RAX: u8 = 0;
pub const RDX: u8 = 2;
/// The System V convention's general registers, by number and as sets.
pub const ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
pub const CALLER_SAVED: u32 = 0b0000_1111_1100_0111;
/// Without the stack and frame pointers.
pub const CALLEE_SAVED: u32 = 0b1111_0000_0000_1000;

/// The offsets of what a frame holds.
pub mod frame {
    pub const SLOT_BYTES: i32 = 64;
    /// What `Alloca` names.
    pub const SPARE: i32 = 0;
    /// Two slots for the allocator's moves.
    pub const MOVES: i32 = SPARE + SLOT_BYTES;
    pub const SPILLS: i32 = MOVES + 2 * SLOT_BYTES;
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
    /// The spill slot of a web, until the frame is laid out.
    Slot(VReg),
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

    pub fn registers_mut(&mut self) -> impl Iterator<Item = &mut VReg> {
        let base = if let Base::Reg(base) = &mut self.base { Some(base) } else { None };
        base.into_iter().chain(self.index.as_mut().map(|index| &mut index.vreg))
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
    /// A general register that the encoding does not name.
    FixedUse(VReg, u8),
    FixedDef(VReg, u8),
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
    /// Calls the address in `rax`.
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
    pub predecessors: SmallVec<[usize; 2]>,
    pub cold: bool,
}

/// The blocks are those of the [`crate::cfg::Cfg`].
#[derive(Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    /// For each virtual register that stands for a constant, where the pool holds it. No instruction defines
    /// these.
    pub constants: Vec<Option<i32>>,
}

impl Function {
    pub fn new_vreg(&mut self, class: Class) -> VReg {
        self.constants.push(None);
        VReg::new(self.constants.len() - 1, class)
    }

    pub fn constant(&self, vreg: VReg) -> Option<i32> {
        self.constants[vreg.index()]
    }

    pub fn vreg_count(&self) -> usize {
        self.constants.len()
    }
}
