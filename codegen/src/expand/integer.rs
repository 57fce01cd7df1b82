//! Integer operations out of simpler ones.

use ferrocl_ir::{Binary, Convert, Isa, Type, Unary, Value};

use super::{Expander, halves};

impl Expander {
    pub(super) fn integer_unary(&mut self, op: Unary, x: Value) -> Value {
        let (ty, b) = (self.b.ty(x), &mut self.b);
        match op {
            Unary::Abs => {
                let (negative, opposite) = (b.lt(x, 0), b.neg(x));
                b.select(negative, opposite, x)
            }
            Unary::Ctz => {
                let (inverse, below) = (b.not(x), b.sub(x, 1));
                let trailing = b.and(inverse, below);
                let leading = self.unary(Unary::Clz, trailing);
                self.b.sub(ty.bits(), leading)
            }
            Unary::Clz if ty.bits() == 64 => {
                let [low, high] = halves(b, x).map(|half| self.unary(Unary::Clz, half));
                let b = &mut self.b;
                let (empty, both) = (b.eq(high, 32), b.add(low, 32));
                let count = b.select(empty, both, high);
                b.zext(count, ty)
            }
            Unary::Clz => {
                // A float's exponent, once a cleared bit keeps the conversion from rounding up to the next.
                let lower = b.ushr(x, 8);
                let keep = b.not(lower);
                let sparse = b.and(x, keep);
                let float = b.convert(Convert::FromSigned, sparse, Type::F32);
                let bits = b.to_bits(float);
                let exponent = b.ushr(bits, 23);
                let count = b.sub(158, exponent);
                let count = b.max(count, 0);
                b.min(count, 32)
            }
            _ => self.popcount(x),
        }
    }

    /// Sums the bits in fields that double in size.
    fn popcount(&mut self, mut x: Value) -> Value {
        let b = &mut self.b;
        for (shift, mask) in [(1, u64::MAX / 3), (2, u64::MAX / 5), (4, u64::MAX / 17)] {
            let [even, odd] = [x, b.ushr(x, shift)].map(|fields| b.and(fields, mask));
            x = b.add(even, odd);
        }
        for shift in [8, 16, 32].into_iter().take(b.ty(x).bits().ilog2() as usize - 3) {
            let upper = b.ushr(x, shift);
            x = b.add(x, upper);
        }
        b.and(x, 0x7f)
    }

    pub(super) fn integer_binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let (ty, b) = (self.b.ty(x), &mut self.b);
        match op {
            Binary::Div | Binary::UDiv if ty == Type::I32.widen() => self.divide_as_floats(op, x, y),
            Binary::Div | Binary::UDiv => {
                let mut traps = b.eq(y, 0);
                if op == Binary::Div {
                    let (least, minus_one) = (b.eq(x, 1u64 << (ty.bits() - 1)), b.eq(y, -1));
                    let overflows = b.and(least, minus_one);
                    traps = b.or(traps, overflows);
                }
                let divisor = b.select(traps, 1, y);
                match ty.wide {
                    true => self.by_lane(&[x, divisor], |s, lane| s.b.binary(op, lane[0], lane[1])),
                    false => b.binary(op, x, divisor),
                }
            }
            Binary::MulHi | Binary::UMulHi if ty.bits() == 64 => self.upper_product(op, x, y),
            Binary::MulHi | Binary::UMulHi => {
                let extend = if op == Binary::MulHi { Convert::SExt } else { Convert::ZExt };
                let [x, y] = [x, y].map(|factor| b.convert(extend, factor, Type::I64));
                let product = b.mul(x, y);
                halves(b, product)[1]
            }
            Binary::Shr if self.target.isa != Isa::Cranelift => {
                let (shifted, sign) = (b.ushr(x, y), b.ushr(1u64 << 63, y));
                let flipped = b.xor(shifted, sign);
                b.sub(flipped, sign)
            }
            _ => self.by_lane(&[x, y], |s, lane| s.b.binary(op, lane[0], lane[1])),
        }
    }

    /// A rounded quotient cannot reach the next whole number while the operands leave the float a spare bit.
    fn divide_as_floats(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let b = &mut self.b;
        let float = if b.bound(x) | b.bound(y) < 1 << 23 { Type::F32 } else { Type::F64 };
        let signed = |value: Value| op == Binary::Div || b.is_non_negative(value);
        let [signed_x, signed_y] = [x, y].map(signed);
        let y = b.umax(y, 1);
        let [x, y] = [(x, signed_x), (y, signed_y)].map(|(value, signed)| {
            self.convert(if signed { Convert::FromSigned } else { Convert::FromUnsigned }, value, float)
        });
        let b = &mut self.b;
        let quotient = b.div(x, y);
        if signed_x {
            return self.convert(Convert::ToSigned, quotient, Type::I32);
        }
        let whole = b.floor(quotient);
        let bits = super::convert::whole_bits(b, whole);
        b.truncate(bits)
    }

    /// Long multiplication of 64-bit lanes in 32-bit digits.
    fn upper_product(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let b = &mut self.b;
        let [[x0, x1], [y0, y1]] = [x, y].map(|value| [b.and(value, u32::MAX), b.ushr(value, 32)]);
        let (low, first, second, high) = (b.mul(x0, y0), b.mul(x1, y0), b.mul(x0, y1), b.mul(x1, y1));
        let carry = b.ushr(low, 32);
        let first = b.add(first, carry);
        let carry = b.and(first, u32::MAX);
        let second = b.add(second, carry);
        let mut sum = [first, second].into_iter().fold(high, |sum, middle| {
            let carry = b.ushr(middle, 32);
            b.add(sum, carry)
        });
        if op == Binary::MulHi {
            for (factor, other) in [(x, y), (y, x)] {
                let negative = b.lt(factor, 0);
                let excess = b.select(negative, other, 0);
                sum = b.sub(sum, excess);
            }
        }
        sum
    }
}
