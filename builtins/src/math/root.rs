//! Roots, and the lengths of vectors.

use ferrocl_ir::Unary;

use super::coefficients::RSQRT;
use super::{polynomial, power_of_two};
use crate::expr::{Val, Vals};
use crate::host::Slow;
use crate::types::Scalar;

/// Halving the exponent field gives a guess `y` with `x y^2` within 3/64 of 51/64, and a polynomial corrects it.
/// That is quicker than a root and a division, and unlike the processor's estimate is the same everywhere.
pub(crate) fn normal_rsqrt(x: Val) -> Val {
    let origin = (6 * i64::from(x.ty.exponent_bias()) - 1) << (x.ty.mantissa_bits() - 2);
    let guess = (x.bits().constant(origin) - (x.bits() >> 1)).cast(x.ty);
    let mut y = guess.fma(RSQRT.at((x * guess).fma(guess, -51.0 / 64.0)), guess);
    if x.ty == Scalar::Double {
        let e = (x * y).fma(y, -1);
        y = (y * e).fma(e.fma(0.375, -0.5), y);
    }
    y
}

pub(super) fn rsqrt(x: Val) -> Val {
    normal_rsqrt(x).or_rarely(!x.is_finite_from(x.ty.min_normal()), || x.sqrt().recip())
}

/// The processor's estimate and one Newton step, which leaves about 22 good bits.
pub(super) fn native_rsqrt(x: Val) -> Val {
    if x.ty != Scalar::Float {
        return rsqrt(x.widened());
    }
    let estimate = x.unary(Unary::RsqrtEstimate);
    // The correction is NaN at zero and infinity, where the estimate is already right.
    estimate * (x * estimate).fma(estimate * -0.5, 1.5).max(0.5)
}

/// Refines a guess at `x^(-1/3)`, made by dividing the exponent field by three.
pub(super) fn cbrt(x: Val) -> Val {
    /// `(1 - e)^(-1/3) = 1 + e P(e)`.
    const SERIES: [f64; 3] = [1.0 / 3.0, 2.0 / 9.0, 14.0 / 81.0];
    /// In units of the exponent: centres the guess's error, which is then under 4%.
    const SKEW: f64 = 0.066;

    let a = x.abs();
    let low_bits = x.ty.bits() - 32;
    let unit = power_of_two((x.ty.mantissa_bits() - low_bits) as i32);
    let top = (a.bits() >> low_bits).to(Scalar::Int).to(Scalar::Float);
    let guess = top.fma(-1.0 / 3.0, (f64::from(x.ty.exponent_bias()) * 4.0 / 3.0 - SKEW) * unit);
    let mut y = (guess.to(Scalar::Int).cast(Scalar::UInt).to(x.ty.unsigned()) << low_bits).cast(x.ty);
    for &terms in x.by_precision(&[3][..], &[3, 2]) {
        let e = (-(a * y)).fma(y * y, 1.0);
        y = (y * e).fma(polynomial(e, &SERIES[..terms]), y);
    }
    let root = a * (y * y);
    let root = (-(root * root)).fma(root, a).fma(y * y * SERIES[0], root);
    root.flip(x.sign()).or_host(a.is_finite_from(x.ty.min_precise()) | a.eq(0.0), Slow::Cbrt, &[x])
}

pub(crate) fn square<'a>(p: &[Val<'a>]) -> Val<'a> {
    p[1..].iter().fold(p[0] * p[0], |sum, &x| x.fma(x, sum))
}

/// Whether a sum of squares may have overflowed, or lost bits to underflow.
pub(crate) fn is_extreme(square: Val) -> Val {
    !square.is_finite_from(square.ty.min_precise())
}

/// An extreme vector times the power of two that brings it into range, and that power's reciprocal.
pub(crate) fn rescaled<'a>(p: &[Val<'a>]) -> (Vals<'a>, Val<'a>) {
    let (sum, exponent) = (square(p), p[0].ty.exponent_bias() * 3 / 4);
    let [factor, inverse] =
        [exponent, -exponent].map(|n| sum.constant(power_of_two(n)).unless(sum.gt(1), power_of_two(-n)));
    (p.iter().map(|&x| x * factor).collect(), inverse)
}

/// `amend` sees the length of each extreme vector.
pub(crate) fn length<'a>(p: &[Val<'a>], amend: impl FnOnce(Val<'a>) -> Val<'a>) -> Val<'a> {
    square(p).sqrt().or_rarely(is_extreme(square(p)), || {
        let (p, inverse) = rescaled(p);
        amend(square(&p).sqrt() * inverse)
    })
}

pub(super) fn hypot<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    length(&[x, y], |length| length.unless(x.is_infinite() | y.is_infinite(), f64::INFINITY))
}
