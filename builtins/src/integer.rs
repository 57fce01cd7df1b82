//! The integer functions.

use ferrocl_ir::{Binary as Op, Unary as UnaryOp};

use crate::expr::Val;
use crate::table::{Body::*, INTEGERS, Row, row};
use crate::types::Scalar::*;

pub(crate) const ROWS: &[Row] = &[
    row("abs", INTEGERS, "Un(Tn)", Unary(|x| x.abs())),
    row("abs_diff", INTEGERS, "Un(Tn, Tn)", Binary(|x, y| x.max(y) - x.min(y))),
    row("add_sat", INTEGERS, "Tn(Tn, Tn)", Binary(add_sat)),
    row("sub_sat", INTEGERS, "Tn(Tn, Tn)", Binary(sub_sat)),
    row("hadd", INTEGERS, "Tn(Tn, Tn)", Binary(|x, y| (x & y) + ((x ^ y) >> 1))),
    row("rhadd", INTEGERS, "Tn(Tn, Tn)", Binary(|x, y| (x | y) - ((x ^ y) >> 1))),
    row("max", INTEGERS, "Tn(Tn, {Tn|T})", Binary(|x, y| x.max(y))),
    row("min", INTEGERS, "Tn(Tn, {Tn|T})", Binary(|x, y| x.min(y))),
    row("clamp", INTEGERS, "Tn(Tn, Tn, Tn); Tn(Tn, T, T)", Ternary(|x, low, high| x.max(low).min(high))),
    row(
        "clz",
        INTEGERS,
        "Tn(Tn)",
        Unary(|x| word(x).unary(UnaryOp::Clz) - (word(x).ty.bits() - x.ty.bits())),
    ),
    row("ctz", INTEGERS, "Tn(Tn)", Unary(ctz)),
    row("popcount", INTEGERS, "Tn(Tn)", Unary(|x| word(x).unary(UnaryOp::Popcount))),
    row("mul_hi", INTEGERS, "Tn(Tn, Tn)", Binary(mul_hi)),
    row("mad_hi", INTEGERS, "Tn(Tn, Tn, Tn)", Ternary(|x, y, z| mul_hi(x, y) + z)),
    row("mad_sat", INTEGERS, "Tn(Tn, Tn, Tn)", Ternary(mad_sat)),
    row("rotate", INTEGERS, "Tn(Tn, Tn)", Binary(rotate)),
    row("upsample", INTEGERS.split_at(6).0, "Wn(Tn, Un)", Binary(upsample)),
    // Operands beyond 24 bits give an implementation-defined result: here, that of the full multiplication.
    row("mul24", &[Int, UInt], "Tn(Tn, Tn)", Binary(|x, y| x * y)),
    row("mad24", &[Int, UInt], "Tn(Tn, Tn, Tn)", Ternary(|x, y, z| x * y + z)),
    row("bitfield_insert", INTEGERS, "Tn(Tn, Tn, uint, uint)", Nary(bitfield_insert)),
    row(
        "bitfield_extract_signed",
        INTEGERS,
        "Sn(Tn, uint, uint)",
        Ternary(|x, offset, count| bitfield_extract(x.cast(x.ty.signed()), offset, count)),
    ),
    row(
        "bitfield_extract_unsigned",
        INTEGERS,
        "Un(Tn, uint, uint)",
        Ternary(|x, offset, count| bitfield_extract(x.bits(), offset, count)),
    ),
    row("bit_reverse", INTEGERS, "Tn(Tn)", Unary(bit_reverse)),
];

/// The bits, in an unsigned type that the IR has.
fn word(x: Val) -> Val {
    x.bits().to(x.ty.unsigned().max(UInt))
}

fn ctz(x: Val) -> Val {
    if x.ty.size() < 4 { word(x) | (1 << x.ty.bits()) } else { x }.unary(UnaryOp::Ctz)
}

/// The limit of a signed type on the side of `x`.
fn limit(x: Val) -> Val {
    (x >> (x.ty.bits() - 1)) ^ x.ty.range().1
}

fn add_sat<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    match x.ty {
        Int | Long => (x + y).unless(((x ^ (x + y)) & (y ^ (x + y))).lt(0), limit(x)),
        UInt | ULong => x.min(!y) + y,
        _ => (x.to(Int) + y.to(Int)).saturated_to(x.ty),
    }
}

fn sub_sat<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    match x.ty {
        Int | Long => (x - y).unless(((x ^ y) & (x ^ (x - y))).lt(0), limit(x)),
        Char | Short => (x.to(Int) - y.to(Int)).saturated_to(x.ty),
        _ => x.max(y) - y,
    }
}

fn mul_hi<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    if x.ty.size() >= 4 {
        return x.binary(Op::MulHi, Op::UMulHi, y);
    }
    ((x.to(x.ty.doubled()) * y.to(x.ty.doubled())) >> x.ty.bits()).to(x.ty)
}

fn mad_sat<'a>(x: Val<'a>, y: Val<'a>, z: Val<'a>) -> Val<'a> {
    if x.ty.size() < 8 {
        let [a, b, c] = [x, y, z].map(|value| value.to(x.ty.doubled()));
        return (a * b + c).saturated_to(x.ty);
    }
    let low = x * y + z;
    let high = mul_hi(x, y) + low.bits().lt(z.bits()).to(x.ty);
    if x.ty == ULong {
        return low.unless(high.ne(0), u64::MAX);
    }
    let high = high + (z >> 63);
    low.unless(high.ne(low >> 63), limit(high))
}

fn rotate<'a>(x: Val<'a>, count: Val<'a>) -> Val<'a> {
    if x.ty.size() >= 4 {
        return x.binary(Op::Rotl, Op::Rotl, count);
    }
    (x.bits() << count.bits()) | (x.bits() >> -count.bits())
}

fn upsample<'a>(high: Val<'a>, low: Val<'a>) -> Val<'a> {
    (high.to(high.ty.doubled()) << high.ty.bits()) | low.to(high.ty.doubled())
}

fn bitfield_insert<'a>(args: &[Val<'a>]) -> Val<'a> {
    let (base, insert) = (args[0].bits(), args[1].bits());
    let (offset, count) = (args[2].to(base.ty), args[3].to(base.ty));
    let field = ((base.constant(-1) >> -count) << offset).unless(count.eq(0), 0);
    (base & !field) | ((insert << offset) & field)
}

fn bitfield_extract<'a>(x: Val<'a>, offset: Val<'a>, count: Val<'a>) -> Val<'a> {
    let (offset, count) = (offset.to(x.ty), count.to(x.ty));
    ((x << -(offset + count)) >> -count).unless(count.eq(0), 0)
}

/// Swaps neighbouring bits, then pairs, and so on up to halves.
fn bit_reverse(x: Val) -> Val {
    (0..x.ty.bits().ilog2()).map(|step| 1u32 << step).fold(x.bits(), |x, size| {
        let lower = u64::MAX / ((1 << size) + 1);
        ((x & lower) << size) | ((x >> size) & lower)
    })
}
