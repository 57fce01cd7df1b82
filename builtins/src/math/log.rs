//! Logarithms and the inverse hyperbolic functions: `x = 2^e (1 + f)`, with `1 + f` within a
//! factor of `sqrt(2)` of 1.

use super::coefficients::*;
use super::{from_exponent_field, power_of_two};
use crate::expr::Val;
use crate::host::Slow;
use crate::types::Scalar;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

/// The bits of `x`, shifted so that the exponent field is `e`.
fn centred(x: Val) -> Val {
    x.bits() - x.constant(FRAC_1_SQRT_2).bits()
}

/// `e` and `f` of a positive normal number.
pub(super) fn split(x: Val) -> [Val; 2] {
    let (ty, width) = (x.ty, x.ty.mantissa_bits());
    let fraction = (x.bits() - (centred(x) & (-1i64 << width))).cast(ty) - 1.0;
    if ty == Scalar::Float {
        return [(centred(x).cast(Scalar::Int) >> width).to(ty), fraction];
    }
    // AVX2 can neither shift nor convert a signed 64-bit lane. Flipping the sign bit of the
    // 12-bit field adds 2048, and a large enough number has that field as its last digits.
    let holder = x.constant(power_of_two(width as i32) + 2048.0);
    [((centred(x) >> width) ^ holder.bits()).cast(ty) - holder, fraction]
}

/// As [`split`], for denormals too. Both parts are finite whatever `x` is.
pub(super) fn split_denormal(x: Val) -> [Val; 2] {
    let (is_denormal, width) = (x.lt(x.ty.min_normal()), x.ty.mantissa_bits() as i32);
    let [exponent, fraction] = split(x.unless(is_denormal, x * power_of_two(width)));
    [exponent.unless(is_denormal, exponent - width), fraction]
}

/// As [`split`], for any number. Where the logarithm is infinite or NaN, so is `e`.
fn split_any(x: Val) -> [Val; 2] {
    x.cx.rarely(!x.is_finite_from(x.ty.min_normal()), split(x), || {
        let [exponent, fraction] = split_denormal(x);
        let exponent = x.lt(f64::INFINITY).select(exponent, x);
        [exponent.unless(x.eq(0), f64::NEG_INFINITY).unless(x.lt(0), f64::NAN), fraction]
    })
}

/// `ln(1 + f)`.
fn series(f: Val) -> Val {
    if f.ty == Scalar::Float {
        return (f * f).fma(LOG.at(f), f);
    }
    // One division saves a dozen terms. With s = f / (2 + f), 2s is f - s f.
    let s = f / (f + 2.0);
    s.fma((s * s).fma(LOG_RATIO.at(s * s), -f), f)
}

pub(super) fn log(x: Val) -> Val {
    let [exponent, fraction] = split_any(x);
    exponent.fma(LN_2, series(fraction))
}

pub(super) fn log2(x: Val) -> Val {
    let [exponent, fraction] = split_any(x);
    series(fraction).fma(LOG2_E, exponent)
}

pub(super) fn log10(x: Val) -> Val {
    let [exponent, fraction] = split_any(x);
    // Kernels count digits with this, so powers of ten must come out whole. Both parts of log10(2) are positive,
    // or an infinite exponent would give NaN.
    let (high, low) = (LOG10_2_PARTS.of(x)[0] - x.ty.epsilon(), LOG10_2_PARTS.of(x)[1] + x.ty.epsilon());
    exponent.fma(high, series(fraction).fma(LOG10_E, exponent * low))
}

/// Below this, neither a number's square nor its reciprocal leaves the normal range.
fn moderate_limit(x: Val) -> f64 {
    power_of_two(x.ty.exponent_bias() / 2 - 1)
}

/// `ln(1 + x)`. The rounded sum only chooses `e`: `f` comes from `x` itself, and loses nothing.
fn moderate_log1p(x: Val) -> Val {
    let field = x.bits().constant(x.ty.exponent_bias()) - (centred(x + 1.0) >> x.ty.mantissa_bits());
    let scale = from_exponent_field(field, x.ty);
    split(x + 1.0)[0].fma(LN_2, series(x.fma(scale, scale - 1.0)))
}

pub(super) fn log1p(x: Val) -> Val {
    moderate_log1p(x).copysign(x).or_host(x.gt(-1.0) & x.lt(moderate_limit(x)), Slow::Log1p, &[x])
}

pub(super) fn asinh(x: Val) -> Val {
    let a = x.abs();
    let sum = a.fma(a / (a.fma(a, 1.0).sqrt() + 1.0), a);
    moderate_log1p(sum).flip(x.sign()).or_host(a.lt(moderate_limit(x)), Slow::Asinh, &[x])
}

pub(super) fn acosh(x: Val) -> Val {
    let excess = x - 1.0;
    let sum = excess + excess.fma(excess, excess + excess).sqrt();
    moderate_log1p(sum).or_host(x.ge(1.0) & x.lt(moderate_limit(x)), Slow::Acosh, &[x])
}

pub(super) fn atanh(x: Val) -> Val {
    let a = x.abs();
    let ratio = (a + a) / (a.constant(1.0) - a);
    (moderate_log1p(ratio) * 0.5).flip(x.sign()).or_host(a.lt(1.0), Slow::Atanh, &[x])
}
