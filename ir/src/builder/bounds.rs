//! An upper bound on each integer, read as unsigned. It shows that a value is not negative, or fits fewer bits.

use super::Builder;
use crate::{Access, Binary, Convert, EntityRef, Mem, Op, Type, Unary, Value};

impl Builder {
    /// No lane of the value, read as unsigned, is above this.
    pub fn bound(&self, value: Value) -> u64 {
        self.facts[value.index()].bound
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.bound(value) <= self.ty(value).ones() >> 1
    }

    pub(super) fn bound_of(&self, op: Op, args: &[Value], ty: Type) -> u64 {
        if !ty.is_int() {
            return ty.ones();
        }
        let arg = |at: usize| self.bound(args[at]);
        let bound = match op {
            Op::Const(bits) => Some(bits),
            Op::Lanes(pattern) => self.function.patterns[pattern].iter().copied().max(),
            Op::Coordinate { max, .. } if max != u32::MAX => Some(max.into()),
            Op::Load(Access { mem: Mem::U8, .. }) | Op::Arg { mem: Mem::U8, .. } => Some(0xff),
            Op::Load(Access { mem: Mem::U16, .. }) | Op::Arg { mem: Mem::U16, .. } => Some(0xffff),
            Op::Convert(Convert::ToHalf) => Some(0xffff),
            Op::Convert(Convert::ZExt | Convert::Truncate) | Op::Splat | Op::Extract(_) => Some(arg(0)),
            Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => Some(ty.bits().into()),
            Op::Unary(Unary::Abs) => self
                .as_binary(Binary::Sub, args[0])
                .filter(|&(a, b)| self.is_non_negative(a) && self.is_non_negative(b))
                .map(|(a, b)| self.bound(a).max(self.bound(b))),
            Op::Select => Some(arg(1).max(arg(2))),
            Op::Binary(op) => self.binary_bound(op, args[0], args[1], ty),
            _ => None,
        };
        bound.unwrap_or(u64::MAX).min(ty.ones())
    }

    fn binary_bound(&self, op: Binary, a: Value, b: Value, ty: Type) -> Option<u64> {
        let (x, y) = (self.bound(a), self.bound(b));
        let count = self.known(b).map(|count| count as u32 % ty.bits());
        match op {
            Binary::Add => x.checked_add(y),
            Binary::Sub => match self.remainder_divisor(a, b) {
                Some(divisor) => {
                    Some(self.known(divisor).and_then(|n| n.checked_sub(1)).map_or(x, |n| n.min(x)))
                }
                None => self.known(a).filter(|&a| y <= a),
            },
            Binary::Mul => x.checked_mul(y),
            Binary::UDiv => Some(x / self.known(b).unwrap_or(1).max(1)),
            Binary::Shl => x.checked_mul(1 << count?),
            Binary::UShr => Some(x >> count.unwrap_or(0)),
            Binary::And | Binary::UMin => Some(x.min(y)),
            Binary::Or | Binary::Xor => Some(filled(x | y)),
            Binary::Max if self.is_non_negative(a) || self.is_non_negative(b) => {
                Some(x.max(y).min(ty.ones() >> 1))
            }
            Binary::UMax | Binary::Min | Binary::Max => Some(x.max(y)),
            _ => None,
        }
    }

    /// If `a - b` is the unsigned remainder of `a` by some divisor, that divisor.
    fn remainder_divisor(&self, a: Value, b: Value) -> Option<Value> {
        let (x, y) = self.as_binary(Binary::Mul, b)?;
        [(x, y), (y, x)]
            .into_iter()
            .find(|&(q, d)| self.as_binary(Binary::UDiv, q) == Some((a, d)))
            .map(|(_, d)| d)
    }
}

/// Sets every bit below the highest.
pub(super) fn filled(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}
