//! OpenCL C's operations on one component, written from the specification and apart from the driver's.

use std::cmp::Ordering;

use super::Checked;
use crate::tree::Op;
use crate::types::{Scalar, Type};

/// Applies an operation to operands of type `from`, for a result of type `to`.
pub fn apply(op: Op, from: Scalar, to: Type, [a, b, c]: [u64; 3]) -> Checked<u64> {
    match op {
        Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual => {
            let truth = if to.lanes > 1 { u64::MAX } else { 1 };
            Ok(if compare(op, from, a, b) { truth } else { 0 })
        }
        Op::Convert | Op::Saturate => Ok(convert(op, from, to.scalar, a)),
        Op::Select => Ok(if (c as i64) < 0 { b } else { a }),
        _ if from.is_float() => float(op, from, [from.real(a), from.real(b), from.real(c)]),
        _ => integer(op, from, [from.integer(a), from.integer(b), from.integer(c)]),
    }
}

fn compare(op: Op, ty: Scalar, a: u64, b: u64) -> bool {
    let order = if ty.is_float() {
        ty.real(a).partial_cmp(&ty.real(b)).expect("a NaN stops the run where it is made")
    } else {
        ty.integer(a).cmp(&ty.integer(b))
    };
    match op {
        Op::Less => order == Ordering::Less,
        Op::LessEqual => order != Ordering::Greater,
        _ => (order == Ordering::Equal) == (op == Op::Equal),
    }
}

fn convert(op: Op, from: Scalar, to: Scalar, value: u64) -> u64 {
    if from.is_float() && to.is_float() {
        return to.round(from.real(value));
    }
    let number = if from.is_float() { from.real(value) as i128 } else { from.integer(value) };
    match to {
        Scalar::Float => (number as f32).to_bits().into(),
        Scalar::Double => (number as f64).to_bits(),
        _ if op == Op::Saturate => saturate(to, number),
        _ => to.wrap(number),
    }
}

fn saturate(ty: Scalar, number: i128) -> u64 {
    let (least, greatest) = ty.range();
    ty.wrap(number.clamp(least, greatest))
}

/// Single precision is done in double and rounded again, which is exact for all but `fma`.
fn float(op: Op, ty: Scalar, [a, b, c]: [f64; 3]) -> Checked<u64> {
    let result = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Min | Op::Max if a == b && a.to_bits() != b.to_bits() => return Err("either zero may be chosen"),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Fma if ty == Scalar::Float => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::Fabs => a.abs(),
        Op::Floor => a.floor(),
        Op::Sqrt => a.sqrt(),
        _ => unreachable!("{op:?} of a float"),
    };
    if result.is_nan() { Err("a NaN has no promised bits") } else { Ok(ty.round(result)) }
}

fn integer(op: Op, ty: Scalar, [a, b, c]: [i128; 3]) -> Checked<u64> {
    let bits = ty.bits();
    let (count, unsigned) = (b as u32 % bits, a & ((1 << bits) - 1));
    let exact = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::Div | Op::Rem if b == 0 || (a, b) == (ty.range().0, -1) => return Err("undefined division"),
        Op::Div => a / b,
        Op::Rem => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr => a >> count,
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp if b > c => return Err("the bounds of a clamp cross"),
        Op::Clamp => a.clamp(b, c),
        Op::Rotate => return Ok(ty.wrap(unsigned << count | unsigned >> (bits - count))),
        Op::AddSat => return Ok(saturate(ty, a + b)),
        Op::MulHi => a.wrapping_mul(b) >> bits,
        Op::Popcount => unsigned.count_ones().into(),
        Op::Clz => (unsigned.leading_zeros() - (128 - bits)).into(),
        _ => unreachable!("{op:?} of an integer"),
    };
    let value = ty.wrap(exact);
    if ty.is_signed() && ty.integer(value) != exact { Err("signed overflow") } else { Ok(value) }
}
