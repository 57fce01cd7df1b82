//! Logarithms and the inverse hyperbolic functions: `x = 2^e (1 + f)`, with `1 + f` within a
//! factor of `sqrt(2)` of 1.

use super::coefficients::*;
use super::{from_exponent_field, power_of_two};
use crate::expr::Val;
use crate::host::Slow;
use crate::types::Scalar;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

pub(super) struct Split<'a> {
    /// `e`, as a floating-point value.
    pub exponent: Val<'a>,
    /// `e`, in the low bits of an integer.
    exponent_bits: Val<'a>,
    /// `f`.
    pub fraction: Val<'a>,
}

/// Splits a positive normal number.
pub(super) fn split(x: Val) -> Split {
    let (ty, width) = (x.ty, x.ty.mantissa_bits());
    let least = x.constant(FRAC_1_SQRT_2).bits();
    let offset = x.bits() - least;
    let fraction = ((offset & ((1i64 << width) - 1)) + least).cast(ty) - 1.0;
    if ty == Scalar::Float {
        let exponent_bits = offset.cast(Scalar::Int) >> width;
        return Split { exponent: exponent_bits.to(ty), exponent_bits, fraction };
    }
    // AVX2 can neither shift nor convert a signed 64-bit lane. Flipping the sign bit of the
    // 12-bit field adds 2048, and a large enough number has that field as its last digits.
    let exponent_bits = offset >> width;
    let holder = x.constant(power_of_two(width as i32) + 2048.0);
    Split { exponent: (exponent_bits ^ holder.bits()).cast(ty) - holder, exponent_bits, fraction }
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

/// The logarithm of a positive normal number.
pub(super) fn normal_log(x: Val) -> Val {
    let parts = split(x);
    parts.exponent.fma(LN_2, series(parts.fraction))
}

fn is_usual(x: Val) -> Val {
    x.is_finite_from(x.ty.min_normal())
}

pub(super) fn log(x: Val) -> Val {
    normal_log(x).or_host(is_usual(x), Slow::Log, &[x])
}

pub(super) fn log2(x: Val) -> Val {
    let parts = split(x);
    series(parts.fraction).fma(LOG2_E, parts.exponent).or_host(is_usual(x), Slow::Log2, &[x])
}

pub(super) fn log10(x: Val) -> Val {
    let parts = split(x);
    let sum = series(parts.fraction).fma(LOG10_E, parts.exponent * LOG10_2);
    sum.or_host(is_usual(x), Slow::Log10, &[x])
}

/// Below this, neither a number's square nor its reciprocal leaves the normal range.
fn moderate_limit(x: Val) -> f64 {
    power_of_two(x.ty.exponent_bias() / 2 - 1)
}

/// `ln(1 + x)`. The rounded sum only chooses `e`: `f` comes from `x` itself, and loses nothing.
fn moderate_log1p(x: Val) -> Val {
    let parts = split(x + 1.0);
    let field = parts.exponent_bits.constant(x.ty.exponent_bias()) - parts.exponent_bits;
    let scale = from_exponent_field(field, x.ty);
    parts.exponent.fma(LN_2, series(x.fma(scale, scale - 1.0)))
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
