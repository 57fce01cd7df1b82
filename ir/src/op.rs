//! The operations. Every one is total: none traps, and [`crate::fold`] gives its exact result.

use serde::{Deserialize, Serialize};

use crate::{Access, Func, Global, Label, Mem, Pattern, Space, Type, Variable};

/// What an instruction does. Arithmetic works lane by lane, on operands that are all scalar or all wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    // Every stage.
    /// These bits, in every lane.
    Const(u64),
    /// A value that nothing depends on. Back ends make it zero.
    Undef,
    Unary(Unary),
    Binary(Binary),
    /// Gives a `Bool`.
    Compare(Compare),
    /// Converts to the result's type.
    Convert(Convert),
    /// `a * b + c`, rounded once.
    Fma,
    /// `condition ? a : b`.
    Select,
    Load(Access),
    Store(Access),
    /// A sequentially consistent operation on one 32- or 64-bit scalar.
    Atomic(Atomic, Access),
    /// Orders all earlier memory accesses, streaming stores too, before all later ones.
    Fence,
    /// A call. In a [`crate::Unit`] it takes at most six `I64` and returns nothing.
    Call(Func),
    /// Runs its one region. Its results are the arguments of the `Break` that leaves it.
    Block(Label),
    /// Runs its first region if its scalar operand is true, else its second. Results as for `Block`.
    If(Label),
    /// Runs its one region, with its operands as the label's parameters. Results as for `Block`.
    Loop(Label),
    /// Ends a region by leaving an enclosing construct. Leaving the function's body returns.
    Break(Label),
    /// Starts the next iteration with new parameters. It can only end the loop's own region.
    Continue(Label),

    // Before widening.
    /// The address of private memory that lives until the end of this region.
    Alloca {
        size: u32,
        align: u16,
        variable: Option<Variable>,
    },
    /// The address of a variable.
    Global(Global),
    /// Reads the kernel's argument block.
    Arg {
        offset: u32,
        mem: Mem,
    },
    /// The address for a `local` pointer argument, whose place in the argument block is `offset`.
    LocalArg {
        offset: u32,
    },
    /// An `I64` fact about the launch or the work-item, along a dimension below 3.
    Query(Query, u8),
    /// Whether a generic pointer points into `Private` or `Local` memory.
    InSpace(Space),
    /// Waits for the work-items of the group that get here, and orders all memory among them.
    Barrier,
    /// Calls [`crate::abi::Launch::host`] once for each work-item with the bits of any number of operands. It
    /// has at most one result. A `pure` call is dropped when its result is unused.
    Host {
        function: u16,
        pure: bool,
    },

    // Inside the optimiser.
    /// The position along `axis` of the work-item in its item loop, or of its `group`. It is at most `max`,
    /// unless that is `u32::MAX`. Axis 3 counts the work-items of a tile.
    Coordinate {
        axis: u8,
        group: bool,
        max: u32,
    },
    /// The address of the worker's arena, plus an offset.
    Arena(u32),
    /// Whether several work-items run at once. It chooses between two ways to the same result.
    IsWide,
    /// In the code for a work-item, one of the values that the code for its group hands in. Its lowest `zeros`
    /// bits are clear.
    Outer {
        index: u32,
        zeros: u8,
    },

    // Wide code. The optimiser also uses `Extract`, `Any` and `All` on scalars, to speak of a whole tile.
    /// A wide constant.
    Lanes(Pattern),
    /// A scalar in every lane.
    Splat,
    /// One lane of a wide value that is not a mask.
    Extract(u8),
    /// Lane `i` is lane `pattern[i]` of the two operands, not masks, laid end to end. [`ANY_LANE`] leaves it
    /// unspecified.
    Shuffle(Pattern),
    /// Lane `i` is the first operand's (not a mask) lane `second[i] % lanes`; the second is a wide `I32`.
    Permute,
    /// Whether any lane of a mask is on.
    Any,
    /// Whether all lanes of a mask are on.
    All,
    /// A mask as an `I32` whose bit `i` is lane `i`.
    MaskBits,
    /// Calls the C function at the first operand with at most four more, all `I64`. Gives one `I64`.
    CallNative,
}

/// In a `Shuffle`'s pattern, a lane whose value does not matter.
pub const ANY_LANE: u64 = u64::MAX;

/// What limits moving, sharing and dropping an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The result depends on the operands alone.
    Pure,
    /// It stays where it is, but goes when its results are unused.
    Pinned,
    /// It always runs.
    Writes,
    /// A construct or a jump.
    Control,
}

impl Op {
    pub fn effect(self) -> Effect {
        match self {
            Op::Load(Access { volatile: false, .. }) | Op::Alloca { .. } | Op::Host { pure: true, .. } => {
                Effect::Pinned
            }
            Op::Load(_)
            | Op::Store(_)
            | Op::Atomic(..)
            | Op::Fence
            | Op::Call(_)
            | Op::Barrier
            | Op::Host { .. }
            | Op::CallNative => Effect::Writes,
            Op::Block(_) | Op::If(_) | Op::Loop(_) | Op::Break(_) | Op::Continue(_) => Effect::Control,
            _ => Effect::Pure,
        }
    }

    pub fn is_pure(self) -> bool {
        self.effect() == Effect::Pure
    }

    /// The label of a block, `if` or loop.
    pub fn construct(self) -> Option<Label> {
        match self {
            Op::Block(label) | Op::If(label) | Op::Loop(label) => Some(label),
            _ => None,
        }
    }

    /// The access of a load, store or atomic.
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// The same load, store or atomic with another access.
    pub fn with_access(self, access: Access) -> Op {
        match self {
            Op::Load(_) => Op::Load(access),
            Op::Store(_) => Op::Store(access),
            Op::Atomic(atomic, _) => Op::Atomic(atomic, access),
            other => other,
        }
    }

    /// A rough price, in simple instructions.
    pub fn cost(self) -> u32 {
        match self {
            Op::Const(_) | Op::Undef | Op::Lanes(_) | Op::Convert(Convert::Bitcast) => 0,
            Op::Arg { .. } | Op::Global(_) | Op::Alloca { .. } | Op::Arena(_) | Op::Coordinate { .. } => 0,
            Op::Outer { .. } | Op::Block(_) | Op::Break(_) => 0,
            Op::Binary(Binary::Div | Binary::UDiv) | Op::Unary(Unary::Sqrt) => 10,
            Op::Atomic(..) | Op::Call(_) | Op::Host { .. } | Op::CallNative | Op::Fence => 20,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    /// Integers (wrapping) and floats (flips the sign bit).
    Neg,
    /// Integers (wrapping) and floats (clears the sign bit).
    Abs,
    /// `Bool` and integers.
    Not,
    /// Integers; zero gives the width.
    Clz,
    /// Integers; zero gives the width.
    Ctz,
    Popcount,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest integer, ties to even.
    Nearest,
    /// `1 / x` of an `F32` to at least 11 bits. The bits differ between targets.
    RecipEstimate,
    /// `1 / sqrt(x)` of an `F32` to at least 11 bits. The bits differ between targets.
    RsqrtEstimate,
}

/// Both operands and the result have one type. Integers wrap, and are signed unless the name starts with `U`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Floats and integers. For integers `x / 0` is `x`, and `MIN / -1` is `MIN`.
    Div,
    /// `x / 0` is `x`.
    UDiv,
    /// The upper half of the full product.
    MulHi,
    UMulHi,
    /// `Bool` and integers, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// Shifts and rotates take their count modulo the width.
    Shl,
    Shr,
    UShr,
    Rotl,
    /// `a < b ? a : b`, for floats too: a NaN on either side, or two zeros, give `b`.
    Min,
    /// `a > b ? a : b`, likewise.
    Max,
    UMin,
    UMax,
}

impl Binary {
    pub fn commutes(self, float: bool) -> bool {
        use Binary::*;
        match self {
            Add | Mul | MulHi | UMulHi | And | Or | Xor | UMin | UMax => true,
            Min | Max => !float,
            Sub | Div | UDiv | Shl | Shr | UShr | Rotl => false,
        }
    }

    /// The operation that joins the right operands of two atomic updates into one.
    pub fn joined_by(self) -> Binary {
        if self == Binary::Sub { Binary::Add } else { self }
    }

    /// The integer with which a sum, a bitwise operation, a minimum or a maximum leaves its other operand alone.
    pub fn neutral(self, ty: Type) -> u64 {
        match self {
            Binary::And | Binary::UMin => ty.ones(),
            Binary::Min => ty.ones() >> 1,
            Binary::Max => 1 << (ty.bits() - 1),
            _ => 0,
        }
    }
}

/// Compares two integers or two floats. With a NaN, `Eq`, `Lt` and `Le` are false and the others true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    /// Unsigned for integers; unordered or less for floats.
    ULt,
    /// Unsigned for integers; unordered, less or equal for floats.
    ULe,
}

impl Compare {
    /// The comparison that gives the opposite answer once the operands are swapped.
    pub fn negated(self, float: bool) -> Compare {
        use Compare::*;
        match (self, float) {
            (Eq, _) => Ne,
            (Ne, _) => Eq,
            (Lt, false) | (ULt, true) => Le,
            (Le, false) | (ULe, true) => Lt,
            (ULt, false) | (Lt, true) => ULe,
            (ULe, false) | (Le, true) => ULt,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Convert {
    /// `I32` to `I64`, or `Bool` to either, where true is -1.
    SExt,
    /// `I32` to `I64`, or `Bool` to either, where true is 1.
    ZExt,
    /// `I64` to `I32`.
    Truncate,
    /// Either integer to either float, ties to even.
    FromSigned,
    FromUnsigned,
    /// Either float to either integer, towards zero. A NaN or a result out of range gives `MIN`.
    ToSigned,
    /// As `ToSigned`, but a NaN or a result out of range gives all ones.
    ToUnsigned,
    /// `F32` to `F64` or back, ties to even.
    Resize,
    /// Between the integer and the float of one size.
    Bitcast,
    /// The half in the low 16 bits of an `I32`, whose other bits are zero, as an `F32`.
    FromHalf,
    /// An `F32` to the nearest half, ties to even, zero-extended to `I32`.
    ToHalf,
}

/// All but `Store` give the old value. Floats allow `Load`, `Store`, `Exchange`, `Add`, `Sub`, `Min` and `Max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomic {
    Load,
    Store,
    Exchange,
    /// Takes the expected value, then the new one. It never fails spuriously.
    CompareExchange,
    /// Stores `old op value`; for floats, `Min` and `Max` prefer a number to a NaN. See
    /// [`crate::Builder::atomic_update`].
    Update(Binary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    EnqueuedLocalSize,
    NumGroups,
    GlobalOffset,
    /// Takes dimension 0.
    WorkDim,
    /// The address of the argument block, in `Constant` memory. Takes dimension 0.
    Arguments,
    /// The address and the size of the memory for local arguments. They take dimension 0.
    LocalMemory,
    LocalBytes,
    /// The address of `Local` memory for collectives, of [`crate::abi::scratch_bytes`]. It is not counted
    /// against the device's local memory. Takes dimension 0.
    Scratch,
}
