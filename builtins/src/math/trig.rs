//! Sine, cosine and tangent. The argument is reduced by a multiple of pi held in three parts;
//! those too large for that go to the host.

use super::coefficients::*;
use super::{Whole, odd_series, power_of_two, subtract_multiple};
use crate::expr::Val;
use crate::host::Slow;
use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, PI};

fn is_reducible(x: Val) -> Val {
    x.abs().lt(power_of_two(x.by_precision(20, 40)))
}

/// `sin(x - turns * pi)` for a result in the central half turn. One polynomial covers all of it,
/// and may round to just past 1, which `sqrt(1 - s * s)` or `acos` would turn into NaN.
fn central_sine<'a>(x: Val<'a>, turns: Val<'a>) -> Val<'a> {
    odd_series(subtract_multiple(x, turns, &PI_PARTS, 1.0), &SIN_HALF_TURN).max(-1.0).min(1.0)
}

pub(super) fn sin(x: Val) -> Val {
    let n = Whole::nearest(x.abs(), FRAC_1_PI, 0);
    let sine = central_sine(x.abs(), n.value).flip(n.bit_as_sign(0) ^ x.sign());
    sine.or_host(is_reducible(x), Slow::Sin, &[x])
}

pub(super) fn cos(x: Val) -> Val {
    let n = Whole::nearest(x.abs().fma(FRAC_1_PI, 0.5), 1.0, 0);
    let cosine = central_sine(x.abs(), n.value - 0.5).flip(n.bit_as_sign(0));
    cosine.or_host(is_reducible(x), Slow::Cos, &[x])
}

/// The sine and cosine of `n` quarter turns plus `r`, for `r` within an eighth of a turn.
fn by_quadrant<'a>(n: Whole<'a>, r: Val<'a>) -> [Val<'a>; 2] {
    let (sine, cosine) = (odd_series(r, &SIN), COS.at(r * r).fma(r * r, 1.0));
    let is_odd = (n.bits & 1).ne(0);
    let next = Whole { bits: n.bits + 1, ..n };
    [
        is_odd.select(cosine, sine).flip(n.bit_as_sign(1)),
        is_odd.select(sine, cosine).flip(next.bit_as_sign(1)),
    ]
}

fn reduced_sincos(x: Val) -> [Val; 2] {
    let n = Whole::nearest(x.abs(), FRAC_2_PI, 0);
    let [sine, cosine] = by_quadrant(n, subtract_multiple(x.abs(), n.value, &PI_PARTS, 0.5));
    [sine.flip(x.sign()), cosine]
}

pub(super) fn sincos(x: Val) -> [Val; 2] {
    x.cx.rarely(!is_reducible(x), reduced_sincos(x), || [Slow::Sin.call(&[x]), Slow::Cos.call(&[x])])
}

pub(super) fn tan(x: Val) -> Val {
    let [sine, cosine] = reduced_sincos(x);
    (sine / cosine).or_host(is_reducible(x), Slow::Tan, &[x])
}

/// The sine and cosine of `pi |x|`. The reduction is exact, and every zero is positive.
fn sincospi(x: Val) -> [Val; 2] {
    let a = x.abs();
    let within_turn = (a * 0.5).floor().fma(-2.0, a);
    let n = Whole::nearest(within_turn, 2.0, 0);
    by_quadrant(n, n.value.fma(-0.5, within_turn) * PI).map(|value| value + 0.0)
}

pub(super) fn sinpi(x: Val) -> Val {
    sincospi(x)[0].flip(x.sign())
}

pub(super) fn cospi(x: Val) -> Val {
    sincospi(x)[1]
}

pub(super) fn tanpi(x: Val) -> Val {
    sinpi(x) / cospi(x)
}
