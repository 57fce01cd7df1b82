//! Conversions out of simpler ones, each rounding once.

use ferrocl_ir::{Builder, Convert, Isa, Type, Value};

use super::Expander;

const TWO_32: f64 = (1u64 << 32) as f64;
/// From here to twice this, doubles are the whole numbers, which their low bits count.
const TWO_52: f64 = (1u64 << 52) as f64;
const TWO_63: f64 = (1u64 << 63) as f64;

impl Expander {
    pub(super) fn conversion(&mut self, op: Convert, x: Value, to: Type) -> Value {
        let (from, b) = (self.b.ty(x), &mut self.b);
        let signed = op == Convert::FromSigned;
        match (op, from.bits(), to.bits()) {
            (Convert::FromHalf, ..) => from_half(b, x),
            (Convert::ToHalf, ..) => to_half(b, x),
            (Convert::FromUnsigned, 32, 32) => {
                let [high, low] =
                    [b.ushr(x, 16), b.and(x, 0xffff)].map(|part| b.convert(Convert::FromSigned, part, to));
                let high = b.mul(high, 65536.0);
                b.add(high, low)
            }
            (Convert::FromUnsigned, 32, _) => {
                let centred = b.xor(x, 1u32 << 31);
                let float = b.convert(Convert::FromSigned, centred, to);
                b.add(float, TWO_32 / 2.0)
            }
            (Convert::FromSigned | Convert::FromUnsigned, _, 64) => long_to_double(b, x, signed),
            (Convert::FromSigned | Convert::FromUnsigned, ..) => {
                // Bits that a double would round away stick to the lowest that it keeps.
                let lost = b.and(x, 0x7ff);
                let sticky = b.add(lost, 0x7ff);
                let odd = b.or(x, sticky);
                let odd = b.and(odd, !0x7ffu64);
                let magnitude = b.add(x, u64::from(signed) << 52);
                let top = b.ushr(magnitude, 53);
                let exact = b.eq(top, 0);
                let x = b.select(exact, x, odd);
                let double = long_to_double(b, x, signed);
                b.convert(Convert::Resize, double, to)
            }
            (Convert::ToUnsigned, ..) => {
                let sign = 1u64 << (to.bits() - 1);
                let (large, reduced) = (b.ge(x, sign), b.sub(x, sign));
                let small = b.select(large, reduced, x);
                let (above, below) = (b.gt(x, -1.0), b.lt(x, 2.0 * sign as f64));
                let in_range = b.and(above, below);
                let whole = self.convert(Convert::ToSigned, small, to);
                let b = &mut self.b;
                let restored = b.xor(whole, sign);
                let whole = b.select(large, restored, whole);
                b.select(in_range, whole, u64::MAX)
            }
            (_, _, 64) if self.target.isa != Isa::Cranelift => {
                let double = b.convert(Convert::Resize, x, Type::F64);
                double_to_long(b, double)
            }
            _ => self.by_lane(&[x], |s, lane| s.convert(op, lane[0], to)),
        }
    }
}

/// An `I64` whose low 32 bits are those of a whole double of less than 51 bits.
pub(super) fn whole_bits(b: &mut Builder, whole: Value) -> Value {
    let shifted = b.add(whole, 1.5 * TWO_52);
    b.to_bits(shifted)
}

/// Puts each half of the integer under an exponent that gives it its weight, and adds them.
fn long_to_double(b: &mut Builder, x: Value, signed: bool) -> Value {
    let high_base = TWO_52 * TWO_32 + if signed { TWO_63 } else { 0.0 };
    let (low, high) = (b.and(x, u32::MAX), b.ushr(x, 32));
    let [low, high] = [b.or(low, TWO_52.to_bits()), b.xor(high, high_base.to_bits())]
        .map(|bits| b.bitcast(bits, Type::F64));
    let high = b.sub(high, high_base + TWO_52);
    b.add(high, low)
}

fn double_to_long(b: &mut Builder, x: Value) -> Value {
    let whole = b.trunc(x);
    let scaled = b.mul(whole, TWO_32.recip());
    let high = b.floor(scaled);
    let low = b.fma(high, -TWO_32, whole);
    let [low, high] = [low, high].map(|part| whole_bits(b, part));
    let (low, high) = (b.and(low, u32::MAX), b.shl(high, 32));
    let (long, magnitude) = (b.or(low, high), b.abs(x));
    let in_range = b.lt(magnitude, TWO_63);
    b.select(in_range, long, 1u64 << 63)
}

fn from_half(b: &mut Builder, half: Value) -> Value {
    let magnitude = b.and(half, 0x7fff);
    let moved = b.shl(magnitude, 13);
    let (normal, special) = (b.add(moved, (127 - 15) << 23), b.or(moved, 0xff << 23));
    let count = b.convert(Convert::FromSigned, magnitude, Type::F32);
    let tiny = b.mul(count, 0.5f64.powi(24));
    let tiny = b.to_bits(tiny);
    let (is_tiny, is_finite) = (b.lt(magnitude, 0x400), b.lt(magnitude, 0x7c00));
    let bits = b.select(is_finite, normal, special);
    let bits = b.select(is_tiny, tiny, bits);
    let sign = b.xor(half, magnitude);
    let sign = b.shl(sign, 16);
    let bits = b.or(bits, sign);
    b.bitcast(bits, Type::F32)
}

fn to_half(b: &mut Builder, x: Value) -> Value {
    let (bits, size) = (b.to_bits(x), b.abs(x));
    let magnitude = b.to_bits(size);
    // Adding a half leaves a subnormal half's bits, rounded, at the bottom of the sum.
    let tiny = b.add(size, 0.5);
    let tiny = b.to_bits(tiny);
    let tiny = b.sub(tiny, 0.5f32.to_bits());
    let kept = b.ushr(magnitude, 13);
    let odd = b.and(kept, 1);
    let rounded = b.add(magnitude, odd);
    let rounded = b.add(rounded, 0xfff - ((127 - 15) << 23));
    let normal = b.ushr(rounded, 13);
    let normal = b.umin(normal, 0x7c00);
    let (is_tiny, is_nan) = (b.lt(magnitude, (127 - 14) << 23), b.ne(x, x));
    let half = b.select(is_tiny, tiny, normal);
    let half = b.select(is_nan, 0x7e00, half);
    let sign = b.xor(bits, magnitude);
    let sign = b.ushr(sign, 16);
    b.or(half, sign)
}
