//! The types of values and of memory.

use serde::{Deserialize, Serialize};

/// What one lane of a value holds. Pointers are `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

/// The type of a value: one scalar, or one for each of the target's lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    pub scalar: Scalar,
    pub wide: bool,
}

impl Type {
    pub const BOOL: Type = Type { scalar: Scalar::Bool, wide: false };
    pub const I32: Type = Type { scalar: Scalar::I32, wide: false };
    pub const I64: Type = Type { scalar: Scalar::I64, wide: false };
    pub const F32: Type = Type { scalar: Scalar::F32, wide: false };
    pub const F64: Type = Type { scalar: Scalar::F64, wide: false };

    /// The same scalar, wide or not.
    pub const fn with_wide(self, wide: bool) -> Type {
        Type { scalar: self.scalar, wide }
    }

    pub const fn widen(self) -> Type {
        self.with_wide(true)
    }

    /// The type of one lane.
    pub const fn lane(self) -> Type {
        self.with_wide(false)
    }

    /// The bits in one lane.
    pub const fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Bool => 1,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 => 64,
        }
    }

    /// A lane with every bit set. Constants never have a bit outside it.
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Reads a lane's bits as a signed integer.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }

    pub const fn is_bool(self) -> bool {
        matches!(self.scalar, Scalar::Bool)
    }

    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I32 | Scalar::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F32 | Scalar::F64)
    }

    /// The integer type of the same size; `I32` for `Bool`.
    pub const fn as_int(self) -> Type {
        if self.bits() == 64 { Type::I64 } else { Type::I32 }.with_wide(self.wide)
    }

    /// The floating-point type of the same size.
    pub const fn as_float(self) -> Type {
        if self.bits() == 64 { Type::F64 } else { Type::F32 }.with_wide(self.wide)
    }
}

/// How a value lies in memory. The narrow ones extend to `I32` on loading and truncate on storing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mem {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
}

impl Mem {
    /// The layout that holds all of a type. A `Bool` must be converted before it is stored.
    pub const fn of(ty: Type) -> Mem {
        match ty.scalar {
            Scalar::Bool | Scalar::I32 => Mem::I32,
            Scalar::I64 => Mem::I64,
            Scalar::F32 => Mem::F32,
            Scalar::F64 => Mem::F64,
        }
    }

    pub const fn bytes(self) -> u32 {
        match self {
            Mem::I8 | Mem::U8 => 1,
            Mem::I16 | Mem::U16 => 2,
            Mem::I32 | Mem::F32 => 4,
            Mem::I64 | Mem::F64 => 8,
        }
    }

    /// The type of the loaded value.
    pub const fn ty(self) -> Type {
        match self {
            Mem::I64 => Type::I64,
            Mem::F32 => Type::F32,
            Mem::F64 => Type::F64,
            _ => Type::I32,
        }
    }

    /// The value that a load gives for these bytes (little-endian, at most 8).
    pub fn decode(self, bytes: &[u8]) -> u64 {
        let size = self.bytes() as usize;
        let mut word = [0; 8];
        word[..size].copy_from_slice(&bytes[..size]);
        let bits = u64::from_le_bytes(word);
        match self {
            Mem::I8 => u64::from(bits as i8 as u32),
            Mem::I16 => u64::from(bits as i16 as u32),
            _ => bits,
        }
    }
}

/// An address space. A pointer has the same bits in its own space and in the generic one. An access to `Private`
/// or `Local` memory never overlaps one to `Global` or `Constant` memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

/// The fixed part of a load, store or atomic.
///
/// The operands are `base, [index], values..., [mask]`, and the address is
/// `base + sign_extend(index) + offset`, in bytes. No alignment is assumed, except by atomics.
///
/// The front end sets only `mem`, `space`, `offset` and `volatile`. In wide code, a wide value with a scalar
/// address occupies consecutive elements; a wide `base` or `index` gives each lane its own address, and where
/// a store's lanes collide the highest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub mem: Mem,
    pub space: Space,
    pub offset: i32,
    /// How many adjacent elements each address names, one value each. A back end sees more than 1 only with a
    /// wide address, and never more than 4.
    pub count: u8,
    /// Never removed, merged, moved or shared between work-items.
    pub volatile: bool,
    /// There is an `I32` index.
    pub indexed: bool,
    /// There is a mask; lanes that are off neither fault nor store, and load zero. A back end sees it only on
    /// wide values.
    pub masked: bool,
    /// An unmasked contiguous store of 32- or 64-bit lanes that may bypass the caches. Its address is a
    /// multiple of four times the lane count.
    pub streaming: bool,
    /// Advice within the optimiser: if the index is a value shifted left by this much, no bits were lost.
    pub exact_shift: u8,
}

impl Access {
    pub const fn new(mem: Mem, space: Space) -> Access {
        Access {
            mem,
            space,
            offset: 0,
            count: 1,
            volatile: false,
            indexed: false,
            masked: false,
            streaming: false,
            exact_shift: 0,
        }
    }

    /// The same access at another offset.
    pub const fn at(self, offset: i32) -> Access {
        Access { offset, ..self }
    }

    /// The bytes that one address names.
    pub const fn bytes(self) -> u32 {
        self.mem.bytes() * self.count as u32
    }

    /// Names the operands of an instruction with this access.
    pub fn operands<T: Copy>(self, args: &[T]) -> MemoryOperands<'_, T> {
        let (first, end) = (1 + usize::from(self.indexed), args.len() - usize::from(self.masked));
        MemoryOperands {
            base: args[0],
            index: self.indexed.then(|| args[1]),
            values: &args[first..end],
            mask: self.masked.then(|| args[end]),
        }
    }
}

/// The operands of a load, store or atomic.
#[derive(Clone, Copy, Debug)]
pub struct MemoryOperands<'a, T> {
    pub base: T,
    pub index: Option<T>,
    pub values: &'a [T],
    pub mask: Option<T>,
}
