//! Exponentials and the hyperbolic functions: `x = n ln 2 + r`, so `e^x = 2^n e^r` with `r` small.

use super::coefficients::*;
use super::{Table, Whole, from_exponent_field, polynomial, subtract_multiple};
use crate::expr::Val;
use crate::host::Slow;
use crate::types::Scalar;
use std::f64::consts::{LOG2_10, LOG2_E};

/// Powers of two beyond this, either way, overflow or round to zero.
pub(super) fn exponent_limit(x: Val) -> f64 {
    x.by_precision(152.0, 1077.0)
}

/// The whole number nearest `x * factor`, in the form that [`scaled_series`] takes.
pub(super) fn exponent(x: Val, factor: f64) -> Whole {
    Whole::nearest(x, factor, 2 * x.ty.exponent_bias())
}

/// `2^n (1 + r P(r))`. Scaling in two halves reaches infinity and the denormals with no branch.
pub(super) fn scaled_series<'a>(n: Whole<'a>, r: Val<'a>, series: &Table) -> Val<'a> {
    let half = n.bits >> 1;
    series.at(r).fma(r, 1.0) * from_exponent_field(half, r.ty) * from_exponent_field(n.bits - half, r.ty)
}

/// `base^x`, given `log2(base)` and the parts of its reciprocal (none for base 2).
fn exponential<'a>(x: Val<'a>, log2_base: f64, step: Option<&Table>, series: &Table) -> Val<'a> {
    let limit = exponent_limit(x) / log2_base;
    let x = x.at_least(-limit).at_most(limit);
    let n = exponent(x, log2_base);
    if x.cx.mode.is_relaxed && x.ty == Scalar::Float {
        // The allowed error grows with `x`, but the least normal results may not vanish, as they do in `native`.
        return scaled_series(n, x.fma(log2_base, -n.value), &EXP2);
    }
    let r = step.map_or_else(|| x - n.value, |step| subtract_multiple(x, n.value, step, 1.0));
    scaled_series(n, r, series)
}

pub(super) fn exp(x: Val) -> Val {
    exponential(x, LOG2_E, Some(&LN_2_PARTS), &EXP)
}

pub(super) fn exp2(x: Val) -> Val {
    exponential(x, 1.0, None, &EXP2)
}

pub(super) fn exp10(x: Val) -> Val {
    exponential(x, LOG2_10, Some(&LOG10_2_PARTS), &EXP10)
}

/// `2^(x * factor)`. For `float` it scales in one step, so results below `2^-125.5` are zero.
pub(super) fn native(x: Val, factor: f64) -> Val {
    if x.ty == Scalar::Double {
        return exp2(x * factor);
    }
    let x = x.at_least(-126.0 / factor).at_most(129.0 / factor);
    // With half the scale and twice the series, the largest floats are in reach.
    let n = Whole::nearest(x, factor, x.ty.exponent_bias() - 1);
    let doubled: Vec<f64> = [1.0].iter().chain(EXP2.of(x)).map(|term| 2.0 * term).collect();
    polynomial(x.fma(factor, -n.value), &doubled) * from_exponent_field(n.bits, x.ty)
}

/// `n`, biased as an exponent field, and `r`.
fn reduce(x: Val) -> (Whole, Val) {
    let n = Whole::nearest(x, LOG2_E, x.ty.exponent_bias());
    (n, subtract_multiple(x, n.value, &LN_2_PARTS, 1.0))
}

/// Whether `2^n` and `2^-n` are both normal for this positive `x`.
fn is_moderate(x: Val) -> Val {
    x.lt(x.by_precision(86.0, 707.0))
}

/// Past this, `e^-x` vanishes beside 1.
const SATURATION: f64 = 40.0;

fn moderate_expm1(x: Val) -> Val {
    let (n, r) = reduce(x);
    let scale = from_exponent_field(n.bits, x.ty);
    (r * r).fma(EXPM1.at(r), r).fma(scale, scale - 1.0)
}

pub(super) fn expm1(x: Val) -> Val {
    moderate_expm1(x.at_least(-SATURATION)).copysign(x).or_host(is_moderate(x), Slow::Expm1, &[x])
}

pub(super) fn tanh(x: Val) -> Val {
    let grown = moderate_expm1((x.abs() * 2.0).at_most(SATURATION));
    (grown / (grown + 2.0)).flip(x.sign())
}

/// `sinh` and `cosh` of a moderate positive `x`, by the addition formulas on `n ln 2` and `r`.
fn hyperbolic(x: Val) -> [Val; 2] {
    let (n, r) = reduce(x);
    let up = from_exponent_field(n.bits - 1, x.ty);
    let down = from_exponent_field(n.bits.constant(2 * x.ty.exponent_bias() - 1) - n.bits, x.ty);
    let sinh = super::odd_series(r, &SINH);
    let cosh_less_one = COSH.at(r * r) * (r * r);
    [(up - down, up + down), (up + down, up - down)]
        .map(|(own, other)| other.fma(sinh, own.fma(cosh_less_one, own)))
}

pub(super) fn sinh(x: Val) -> Val {
    hyperbolic(x.abs())[0].flip(x.sign()).or_host(is_moderate(x.abs()), Slow::Sinh, &[x])
}

pub(super) fn cosh(x: Val) -> Val {
    hyperbolic(x.abs())[1].or_host(is_moderate(x.abs()), Slow::Cosh, &[x])
}
