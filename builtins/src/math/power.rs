//! Powers and roots. `x^y` is `2^(y log2 x)`, with the logarithm carried as a sum of two numbers,
//! since `y` magnifies its error.

use ferrocl_ir::{Inline, Unary};

use super::coefficients::*;
use super::{exp, log, polynomial, power_of_two};
use crate::expr::Val;
use crate::host::Slow;
use crate::types::Scalar;

/// `a * b + c` and its rounding error, where `c` is zero or no smaller than the product.
fn exact_fma<'a>(a: Val<'a>, b: f64, c: Val<'a>) -> (Val<'a>, Val<'a>) {
    let sum = a.fma(b, c);
    (sum, a.fma(b, c - sum))
}

/// `log2(x)` of a positive normal number, as a large part and a small one.
fn extended_log2(x: Val) -> (Val, Val) {
    let parts = log::split(x);
    let f = parts.fraction;
    let inverse = (f + 2.0).recip();
    let s = f * inverse;
    let s_error = (-s).fma(f, s.fma(-2.0, f)) * inverse;
    let z = s * s;

    let linear = POW_LINEAR_PARTS.of(x);
    let (high, low) = exact_fma(s, linear[0], parts.exponent);
    let low = s_error.fma(z.fma(linear[0], linear[0]), low);
    if x.ty == Scalar::Float {
        return (high, s.fma(z.fma(POW_LOG2.at(z), linear[1]), low));
    }
    // Doubles have eight times the range of exponents, so the cubic term must be exact too.
    let cubic = POW_CUBIC_PARTS.of(x);
    let cube = s * z;
    let cube_error = s.fma(s.fma(s, -z), s.fma(z, -cube));
    let (high, error) = exact_fma(cube, cubic[0], high);
    let low = cube_error.fma(cubic[0], s.fma(linear[1], low + error));
    (high, cube.fma(z.fma(POW_LOG2_TAIL.at(z), cubic[1]), low))
}

/// `x^(y + y_error)` for a positive normal `x` and a finite `y`.
fn positive_power<'a>(x: Val<'a>, y: Val<'a>, y_error: Option<Val<'a>>) -> Val<'a> {
    let (high, low) = extended_log2(x);
    let limit = exp::exponent_limit(x);
    let n = exp::exponent(((high + low) * y).at_least(-limit).at_most(limit), 1.0);
    let r = y.fma(low, y.fma(high, -n.value));
    let r = y_error.map_or(r, |error| error.fma(high, r));
    // Only a clamped `n` leaves `r` out of range, and then any small `r` overflows or vanishes.
    exp::scaled_series(n, r.at_least(-1.0).at_most(1.0), &POW_EXP2)
}

/// A power of `x`, from that of its magnitude. Zero and negative bases are common enough to
/// stay in vector code. `parity` gives whether the exponent is odd, and whether it allows `x < 0`.
fn signed_power<'a>(
    [x, y]: [Val<'a>; 2],
    y_error: Option<Val<'a>>,
    y_is_usual: Val<'a>,
    parity: impl FnOnce() -> [Val<'a>; 2],
    host: impl FnOnce() -> Val<'a>,
) -> Val<'a> {
    let magnitude = positive_power(x.abs(), y, y_error);
    magnitude.or_rarely(!(x.is_finite_from(x.ty.min_normal()) & y_is_usual), || {
        let [is_odd, allows_negative] = parity();
        let of_zero = x.constant(1.0).unless(y.gt(0.0), 0.0).unless(y.lt(0.0), f64::INFINITY);
        let magnitude = magnitude.unless(x.eq(0.0), of_zero);
        let signed = magnitude.unless(is_odd, magnitude.flip(x.sign()));
        let is_covered = (x.abs().is_finite_from(x.ty.min_normal()) | x.eq(0.0)) & y_is_usual;
        signed.unless(x.lt(0.0) & !allows_negative, f64::NAN).or_rarely(!is_covered, host)
    })
}

/// `x^n` by repeated squaring, where `n` is known and the roundings stay well within the limit.
fn small_power(x: Val, n: f64) -> Option<Val> {
    fn squaring(x: Val, n: u32) -> Val {
        match n {
            0 => x.constant(1.0),
            1 => x,
            _ if n.is_multiple_of(2) => squaring(x * x, n / 2),
            _ => squaring(x * x, n / 2) * x,
        }
    }
    let x = x.widened();
    // The reciprocal comes first, so that nothing overflows on the way to a denormal result.
    (n.fract() == 0.0 && (-4.0..=8.0).contains(&n))
        .then(|| squaring(if n < 0.0 { x.recip() } else { x }, n.abs() as u32))
}

/// Calls `body` as a function of the module.
fn shared<'a>(
    name: &'static str,
    args: [Val<'a>; 2],
    body: impl FnOnce(Val<'a>, Val<'a>) -> Val<'a>,
) -> Val<'a> {
    args[0].cx.shared(name, Inline::Auto, &args.map(Val::widened), |args| body(args[0], args[1]).into())[0]
}

/// `x^y` to a few parts in a million, for a positive `x` near 1.
pub(crate) fn rough_power(x: Val, y: f64) -> Val {
    exp::exp(log::normal_log(x) * y)
}

pub(super) fn pow<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    if y.known() == Some(0.5) {
        return x.sqrt().abs().unless(x.eq(f64::NEG_INFINITY), f64::INFINITY);
    }
    y.known().and_then(|n| small_power(x, n)).unwrap_or_else(|| {
        shared("pow", [x, y], |x, y| {
            let parity = || {
                let is_whole = y.trunc().eq(y);
                [is_whole & (y * 0.5).trunc().ne(y * 0.5), is_whole]
            };
            signed_power([x, y], None, y.abs().lt(f64::INFINITY), parity, || Slow::Pow.call(&[x, y]))
        })
    })
}

pub(super) fn powr<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let of_zero = x.eq(0.0) & y.gt(0.0);
    let is_usual = x.is_finite_from(x.ty.min_normal()) & y.abs().lt(f64::INFINITY);
    positive_power(x, y, None).or_rarely(!is_usual, || x.constant(0.0).or_host(of_zero, Slow::Powr, &[x, y]))
}

/// Whether a `float` holds `n` exactly.
fn is_exact(n: Val) -> Val {
    n.abs().cast(Scalar::UInt).le(1 << 24)
}

pub(super) fn pown<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    n.known().and_then(|n| small_power(x, n)).unwrap_or_else(|| {
        shared("pown", [x, n], |x, n| {
            let parity = || [(n & 1).ne(0), x.cx.constant(Scalar::Bool, 1)];
            signed_power([x, n.to(x.ty)], None, is_exact(n), parity, || Slow::Pow.call(&[x, n]))
        })
    })
}

pub(super) fn rootn<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    let y = n.to(x.ty).recip();
    let y_error = (-y).fma(n.to(x.ty), 1.0) * y;
    let parity = || [(n & 1).ne(0); 2];
    signed_power([x, y], Some(y_error), is_exact(n) & n.ne(0), parity, || Slow::Rootn.call(&[x, n]))
}

pub(crate) fn rsqrt(x: Val) -> Val {
    x.widened().sqrt().recip()
}

/// The processor's estimate and one Newton step, which leaves about 22 good bits.
pub(super) fn native_rsqrt(x: Val) -> Val {
    if x.ty != Scalar::Float {
        return rsqrt(x);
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

pub(super) fn hypot<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let sum = x.fma(x, y * y);
    sum.sqrt().or_rarely(!sum.is_finite_from(x.ty.min_normal()), || {
        x.constant(0.0).or_host(x.eq(0.0) & y.eq(0.0), Slow::Hypot, &[x, y])
    })
}
