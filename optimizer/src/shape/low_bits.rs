//! What is known of an integer's lowest bits.

use ferrocl_ir::{Binary, Convert, Op, Type, Unary};

/// The lowest `count` bits are those of `bits`, which has no others set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LowBits {
    pub count: u32,
    pub bits: u64,
}

impl LowBits {
    pub const NONE: LowBits = LowBits { count: 0, bits: 0 };

    pub fn new(count: u32, bits: u64) -> LowBits {
        let count = count.min(64);
        LowBits { count, bits: bits & u64::MAX.checked_shr(64 - count).unwrap_or(0) }
    }

    /// All the bits of a value of this type, if they are known.
    pub fn constant(self, ty: Type) -> Option<u64> {
        (self.count >= ty.bits()).then_some(self.bits & ty.ones())
    }

    pub fn plus(self, offset: i64) -> LowBits {
        LowBits::new(self.count, self.bits.wrapping_add_signed(offset))
    }

    /// What holds for both.
    pub fn join(self, other: LowBits) -> LowBits {
        LowBits::new(self.count.min(other.count).min((self.bits ^ other.bits).trailing_zeros()), self.bits)
    }

    pub fn zeros(self) -> u32 {
        self.bits.trailing_zeros().min(self.count)
    }

    /// What is known of the result of an operation whose last operand has type `from`.
    pub fn of(op: Op, args: &[LowBits], from: Type, to: Type) -> LowBits {
        let known = match (op, args) {
            (Op::Const(bits), _) => LowBits::new(64, bits),
            (Op::Outer { zeros, .. }, _) => LowBits::new(zeros.into(), 0),
            _ if !to.is_int() || !from.is_int() => LowBits::NONE,
            (Op::Binary(op), &[a, b]) => LowBits::binary(op, a, b, to),
            (Op::Unary(Unary::Neg), &[a]) => LowBits::new(a.count, a.bits.wrapping_neg()),
            (Op::Unary(Unary::Not), &[a]) => LowBits::new(a.count, !a.bits),
            (Op::Convert(Convert::ZExt), &[a]) if a.count >= 32 => LowBits::new(64, a.bits),
            (Op::Convert(Convert::SExt | Convert::ZExt | Convert::Truncate), &[a]) => a,
            (Op::Select, &[_, a, b]) => a.join(b),
            _ => LowBits::NONE,
        };
        LowBits::new(known.count.min(to.bits()), known.bits)
    }

    fn binary(op: Binary, a: LowBits, b: LowBits, ty: Type) -> LowBits {
        let both = a.count.min(b.count);
        let shift = b.constant(ty).map(|count| count as u32 % ty.bits());
        match (op, shift) {
            (Binary::Add, _) => LowBits::new(both, a.bits.wrapping_add(b.bits)),
            (Binary::Sub, _) => LowBits::new(both, a.bits.wrapping_sub(b.bits)),
            (Binary::Mul, _) => {
                LowBits::new((a.count + b.zeros()).min(b.count + a.zeros()), a.bits.wrapping_mul(b.bits))
            }
            (Binary::And, _) if b.constant(ty).is_some_and(|mask| 64 - mask.leading_zeros() <= a.count) => {
                LowBits::new(64, a.bits & b.bits)
            }
            (Binary::And, _) => LowBits::new(both.max(a.zeros()).max(b.zeros()), a.bits & b.bits),
            (Binary::Or, _) => LowBits::new(both, a.bits | b.bits),
            (Binary::Xor, _) => LowBits::new(both, a.bits ^ b.bits),
            (Binary::Shl, Some(shift)) => LowBits::new(a.count + shift, a.bits << shift),
            (Binary::UShr, Some(shift)) if a.count >= ty.bits() => LowBits::new(64, a.bits >> shift),
            (Binary::Shr | Binary::UShr, Some(shift)) => {
                LowBits::new(a.count.saturating_sub(shift), a.bits >> shift)
            }
            (Binary::Min | Binary::Max | Binary::UMin | Binary::UMax, _) => a.join(b),
            _ => LowBits::NONE,
        }
    }
}
