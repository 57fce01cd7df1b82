//! The maths functions whose results are exact: rounding, remainders, and taking numbers apart.

use super::{from_exponent_field, power_of_two};
use crate::expr::Val;
use crate::host::Slow;
use crate::types::Scalar;

pub(crate) fn fmax<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    ignoring_nan(x, y, Val::max)
}

pub(crate) fn fmin<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    ignoring_nan(x, y, Val::min)
}

/// `choose` yields its second operand if either is NaN, so that is all it takes with a constant.
fn ignoring_nan<'a>(x: Val<'a>, y: Val<'a>, choose: fn(Val<'a>, Val<'a>) -> Val<'a>) -> Val<'a> {
    let (x, y) = constant_last(x, y);
    if x.ty.is_float() && !x.cx.mode.is_finite { choose(x, y).unless(y.is_nan(), x) } else { choose(x, y) }
}

pub(crate) fn constant_last<'a>(x: Val<'a>, y: Val<'a>) -> (Val<'a>, Val<'a>) {
    if x.known().is_some() { (y, x) } else { (x, y) }
}

/// The greatest number below 1.
fn almost_one(x: Val) -> f64 {
    1.0 - x.ty.epsilon() / 2.0
}

pub(super) fn round(x: Val) -> Val {
    // Adding a full half would carry the number just below one half up to 1.
    (x + x.constant(almost_one(x) / 2.0).copysign(x)).trunc()
}

pub(super) fn fract(x: Val) -> [Val; 2] {
    let fraction = (x - x.floor()).at_most(almost_one(x));
    [fraction.unless(x.is_infinite() | x.eq(0.0), x.constant(0.0).copysign(x)), x.floor()]
}

pub(super) fn modf(x: Val) -> [Val; 2] {
    [(x - x.trunc()).unless(x.is_infinite(), 0.0).copysign(x), x.trunc()]
}

/// The remainder of `|x| / |y|`, and a whole number with the quotient's low seven bits.
fn divide<'a>(x: Val<'a>, y: Val<'a>) -> (Val<'a>, Val<'a>) {
    let (a, b) = (x.abs(), y.abs());
    let a = a.or_host(a.lt(b * power_of_two(x.ty.mantissa_bits() as i32)), Slow::Fmod, &[a, b * 128.0]);
    // The rounded quotient is right or one too large, and either way the fused remainder is exact.
    let quotient = (a / b).trunc();
    let rest = (-quotient).fma(b.at_most(x.ty.max_finite()), a);
    let overshot = rest.lt(0.0);
    (rest.unless(overshot, rest + b), quotient.unless(overshot, quotient - 1.0))
}

pub(super) fn fmod<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    divide(x, y).0.flip(x.sign())
}

pub(super) fn remquo<'a>(x: Val<'a>, y: Val<'a>) -> [Val<'a>; 2] {
    let (rest, quotient) = divide(x, y);
    let low_bits = (quotient / 128.0).floor().fma(-128.0, quotient).max(0.0).to(Scalar::Int);
    let shortfall = y.abs() - rest;
    let rounds_up = rest.gt(shortfall) | (rest.eq(shortfall) & (low_bits & 1).ne(0));
    let low_bits = (low_bits + rounds_up.to(Scalar::Int)) & 127;
    let signs_differ = x.has_sign_bit() ^ y.has_sign_bit();
    [rest.unless(rounds_up, -shortfall).flip(x.sign()), low_bits.unless(signs_differ, -low_bits)]
}

/// Whether `x` is zero, infinite or NaN.
fn has_no_exponent(x: Val) -> Val {
    !(x.abs().gt(0.0) & x.abs().lt(f64::INFINITY))
}

/// The magnitude of `x`, scaled out of the denormals, and the exponent of `x`.
fn normalize(x: Val) -> (Val, Val) {
    let (a, width) = (x.abs(), x.ty.mantissa_bits());
    let is_denormal = a.lt(x.ty.min_normal());
    let scaled = a.unless(is_denormal, a * power_of_two(width as i32));
    let exponent = (scaled.bits() >> width).to(Scalar::Int) - x.ty.exponent_bias();
    (scaled, exponent.unless(is_denormal, exponent - width))
}

pub(super) fn frexp(x: Val) -> [Val; 2] {
    let (scaled, exponent) = normalize(x);
    let mantissa = scaled.bits() & ((1i64 << x.ty.mantissa_bits()) - 1);
    let fraction = (mantissa | x.constant(0.5).bits() | x.sign()).cast(x.ty);
    [fraction.unless(has_no_exponent(x), x), (exponent + 1).unless(has_no_exponent(x), 0)]
}

pub(super) fn ilogb(x: Val) -> Val {
    normalize(x).1.unless(has_no_exponent(x), i32::MAX).unless(x.eq(0.0), i32::MIN)
}

pub(super) fn logb(x: Val) -> Val {
    normalize(x).1.to(x.ty).unless(has_no_exponent(x), x.abs()).unless(x.eq(0.0), f64::NEG_INFINITY)
}

/// Scales in three steps with the largest last, so a step that rounds is the last to matter.
pub(super) fn ldexp<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    let bias = x.ty.exponent_bias();
    let mut rest = n;
    let steps = [(); 3].map(|()| {
        let step = rest.max(1 - bias).min(bias);
        rest = rest - step;
        from_exponent_field((step + bias).cast(Scalar::UInt).to(x.ty.unsigned()), x.ty)
    });
    x * steps[2] * steps[1] * steps[0]
}

pub(super) fn nextafter<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let grows = y.gt(x) ^ x.lt(0.0);
    let next = grows.select(x.bits() + 1, x.bits() - 1).unless(x.eq(0.0), y.sign() | 1).cast(x.ty);
    next.unless(x.eq(y), y).unless(x.is_nan() | y.is_nan(), f64::NAN)
}

pub(super) fn nan(code: Val, ty: Scalar) -> Val {
    let quiet = code.cx.constant(ty, f64::INFINITY).bits() | (1i64 << (ty.mantissa_bits() - 1));
    ((code | quiet) & (ty.sign_bit().wrapping_sub(1))).cast(ty)
}
