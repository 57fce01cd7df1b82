//! Integer division by multiplying, where the divisor is a constant or the same for a whole vector.

use ferrocl_ir::{Binary, Builder, Op, Type, Value};

/// Emits a pure operation on scalars.
pub fn scalar_op(b: &mut Builder, op: Op, args: &[Value], ty: Type) -> Value {
    let divisor = args.get(1).filter(|&&divisor| ty.is_int() && b.known(divisor).is_some());
    divisor.and_then(|&divisor| by_uniform(b, op, args[0], divisor)).unwrap_or_else(|| b.pure(op, args, ty))
}

/// If `op` is a division, the quotient of an integer, wide or not, by a scalar.
pub fn by_uniform(b: &mut Builder, op: Op, dividend: Value, divisor: Value) -> Option<Value> {
    match op {
        Op::Binary(Binary::UDiv) => Some(unsigned(b, dividend, divisor, b.bound(dividend))),
        Op::Binary(Binary::Div) => Some(signed(b, dividend, divisor)),
        _ => None,
    }
}

fn like(b: &mut Builder, scalar: Value, other: Value) -> Value {
    if b.ty(other).wide { b.splat(scalar) } else { scalar }
}

fn signed(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let top = b.ty(dividend).bits() - 1;
    let (size, own_sign) = (b.abs(dividend), b.shr(dividend, top));
    let (by, other_sign) = (b.abs(divisor), b.shr(divisor, top));
    let quotient = unsigned(b, size, by, 1 << top);
    let other_sign = like(b, other_sign, dividend);
    let sign = b.xor(own_sign, other_sign);
    let flipped = b.xor(quotient, sign);
    b.sub(flipped, sign)
}

/// `bound` is the most that the dividend can be.
fn unsigned(b: &mut Builder, dividend: Value, divisor: Value, bound: u64) -> Value {
    let (ty, divisor) = (b.ty(dividend), b.umax(divisor, 1));
    match b.known(divisor) {
        Some(by) if by.is_power_of_two() || by > bound => return b.udiv(dividend, by),
        Some(by) => {
            // Rounding the reciprocal up is exact if its error, times the dividend, stays below one step.
            for shift in 0..by.ilog2() + 1 {
                let scale = 1u128 << (ty.bits() + shift);
                let factor = scale.div_ceil(by.into());
                if factor <= ty.ones().into() && (factor * u128::from(by) - scale) * u128::from(bound) < scale
                {
                    let high = b.umul_hi(dividend, factor as u64);
                    return b.ushr(high, shift);
                }
            }
        }
        None => {}
    }
    // With the reciprocal rounded down, the estimate is short by at most one.
    let reciprocal = b.udiv(u64::MAX, divisor);
    let (reciprocal, divisor) = (like(b, reciprocal, dividend), like(b, divisor, dividend));
    let estimate = b.umul_hi(dividend, reciprocal);
    let product = b.mul(estimate, divisor);
    let rest = b.sub(dividend, product);
    let is_short = b.uge(rest, divisor);
    let minus_one = b.sext(is_short, ty);
    b.sub(estimate, minus_one)
}
