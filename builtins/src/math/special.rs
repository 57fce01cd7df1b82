//! The error functions and the gamma functions, from ratios of polynomials.

use super::coefficients::*;
use super::{exp, log};
use crate::expr::Val;
use crate::host::Slow;
use crate::types::Scalar;

pub(super) fn erf(x: Val) -> Val {
    let a = x.abs();
    let ratio = a * (ERF.at(a * a) / ERF_DENOMINATOR.at(a * a));
    ratio.at_most(1.0).unless(a.gt(x.by_precision(3.9, 5.9)), 1.0).flip(x.sign())
}

pub(super) fn erfc(x: Val) -> Val {
    let a = x.abs().at_most(x.by_precision(10.1, 27.3));
    let square = a * a;
    let ratio = ERFC.at(a) / ERFC_DENOMINATOR.at(a);
    // The exponential magnifies the square's rounding error, which one more factor takes back.
    let tail = (-a).fma(a, square).fma(ratio, ratio) * exp::exp(-square);
    tail.unless(x.lt(0.0), x.constant(2.0) - tail)
}

/// `lgamma(1 + t)`, for `t` from 0 to 7.
fn shifted_lgamma(t: Val) -> Val {
    t * (t - 1.0) * (LGAMMA.at(t) / LGAMMA_DENOMINATOR.at(t))
}

/// Multiplies up from between 1 and 2, which keeps factorials exact.
pub(super) fn tgamma(x: Val) -> Val {
    // Past this, the roundings of the product add up to too much, and a float overflows.
    let is_usual = x.ge(x.ty.min_normal()) & x.lt(36);
    let (a, fraction) = (is_usual.select(x, 1), x - x.floor());
    let start = [a - 1.0, exp::exp(shifted_lgamma(fraction)) / a.min(1)];
    let [_, product] =
        x.cx.repeat(start, |[factor, _]| factor.ge(1), |[factor, product]| [factor - 1.0, product * factor]);
    product.or_host(is_usual, Slow::Tgamma, &[x])
}

pub(super) fn lgamma(x: Val) -> Val {
    /// `(ln 2pi - 1) / 2`.
    const STIRLING_CONSTANT: f64 = 0.418_938_533_204_672_7;

    let log = log::log(x);
    let is_small = x.lt(1.0);
    let t = is_small.select(x, x - 1.0);
    let near = shifted_lgamma(t) - is_small.select(log, x.constant(-0.0));
    let inverse = x.recip();
    let far = (x - 0.5).fma(log - 1.0, inverse.fma(STIRLING.at(inverse * inverse), STIRLING_CONSTANT));
    near.unless(x.ge(8.0), far).or_host(x.is_finite_from(x.ty.min_normal()), Slow::Lgamma, &[x])
}

pub(super) fn lgamma_r(x: Val) -> [Val; 2] {
    let half_floor = x.floor() * 0.5;
    let is_negative = x.lt(0.0) & half_floor.floor().ne(half_floor);
    let is_pole = x.le(0.0) & x.floor().eq(x);
    [lgamma(x), x.cx.constant(Scalar::Int, 1).unless(is_negative, -1).unless(is_pole, 0)]
}
