//! Powers. `x^y` is `2^(y log2 x)`, with the logarithm carried as a sum of two numbers,
//! since `y` magnifies its error.

use ferrocl_ir::Inline;

use super::coefficients::*;
use super::{exp, log};
use crate::expr::Val;
use crate::types::Scalar;

/// `a * b + c` and its rounding error, where `c` is zero or no smaller than the product.
fn exact_fma<'a>(a: Val<'a>, b: f64, c: Val<'a>) -> (Val<'a>, Val<'a>) {
    let sum = a.fma(b, c);
    (sum, a.fma(b, c - sum))
}

/// `exponent + log2(1 + f)`, as a large part and a small one.
fn extended_log2<'a>(exponent: Val<'a>, f: Val<'a>) -> (Val<'a>, Val<'a>) {
    let inverse = (f + 2.0).recip();
    let s = f * inverse;
    let s_error = (-s).fma(f, s.fma(-2.0, f)) * inverse;
    let z = s * s;

    let linear = POW_LINEAR_PARTS.of(f);
    let (high, low) = exact_fma(s, linear[0], exponent);
    let low = s_error.fma(z.fma(linear[0], linear[0]), low);
    if f.ty == Scalar::Float {
        return (high, s.fma(z.fma(POW_LOG2.at(z), linear[1]), low));
    }
    // Doubles have eight times the range of exponents, so the cubic term must be exact too.
    let cubic = POW_CUBIC_PARTS.of(f);
    let cube = s * z;
    let cube_error = s.fma(s.fma(s, -z), s.fma(z, -cube));
    let (high, error) = exact_fma(cube, cubic[0], high);
    let low = cube_error.fma(cubic[0], s.fma(linear[1], low + error));
    (high, cube.fma(z.fma(POW_LOG2_TAIL.at(z), cubic[1]), low))
}

/// `x^(y + y_error)`.
///
/// For an `x` that is not positive and normal, or an unusual `y`, the result is a factor times an ordinary power.
/// The factor is 1, or where either is at a limit it is the whole result. `amend` applies each function's rules to it.
fn power<'a>(
    x: Val<'a>,
    y: Val<'a>,
    y_error: Option<Val<'a>>,
    y_is_usual: Val<'a>,
    amend: impl FnOnce(Val<'a>) -> Val<'a>,
) -> Val<'a> {
    let ([exponent, fraction], one) = (log::split(x), x.constant(1));
    let is_rare = !x.is_finite_from(x.ty.min_normal()) | !y_is_usual;
    let [exponent, fraction, exact_y, factor] = x.cx.rarely(is_rare, [exponent, fraction, y, one], || {
        let (a, [exponent, fraction]) = (x.abs(), log::split_denormal(x.abs()));
        let is_ordinary = a.gt(0) & a.lt(f64::INFINITY) & y_is_usual;
        let growth = (a - 1.0) * y;
        let limit = x.constant(f64::NAN).unless(growth.gt(0), f64::INFINITY).unless(growth.lt(0), 0);
        let [exponent, fraction, y] = [exponent, fraction, y].map(|value| is_ordinary.select(value, 0));
        [exponent, fraction, y, amend(is_ordinary.select(one, limit))]
    });
    let (high, low) = extended_log2(exponent, fraction);
    let limit = exp::exponent_limit(x);
    let n = exp::exponent(((high + low) * exact_y).max(-limit).min(limit), 1.0);
    let r = exact_y.fma(low, exact_y.fma(high, -n.value));
    let r = y_error.map_or(r, |error| error.fma(high, r));
    // Only a clamped `n` leaves `r` out of range, and then any small `r` overflows or vanishes.
    exp::scaled_series(n, r.max(-1.0).min(1.0), &POW_EXP2) * factor
}

fn signed<'a>(magnitude: Val<'a>, x: Val<'a>, is_odd: Val<'a>) -> Val<'a> {
    magnitude.unless(is_odd, magnitude.flip(x.sign()))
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

pub(super) fn pow<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    if y.known() == Some(0.5) {
        return x.sqrt().abs().unless(x.eq(f64::NEG_INFINITY), f64::INFINITY);
    }
    y.known().and_then(|n| small_power(x, n)).unwrap_or_else(|| {
        shared("pow", [x, y], |x, y| {
            power(x, y, None, y.abs().lt(f64::INFINITY), |factor| {
                let is_whole = y.trunc().eq(y);
                let is_odd = is_whole & (y * 0.5).trunc().ne(y * 0.5);
                let is_one = y.eq(0) | x.eq(1) | (x.eq(-1) & y.is_infinite());
                let is_complex = x.lt(0) & x.gt(f64::NEG_INFINITY) & !is_whole;
                signed(factor, x, is_odd).unless(is_complex, f64::NAN).unless(is_one, 1)
            })
        })
    })
}

pub(super) fn powr<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    power(x, y, None, y.abs().lt(f64::INFINITY), |factor| factor.unless(x.lt(0), f64::NAN))
}

pub(crate) fn native_powr<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    exp::native(log::log2(x) * y, 1.0)
}

pub(super) fn pown<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    n.known().and_then(|n| small_power(x, n)).unwrap_or_else(|| {
        shared("pown", [x, n], |x, n| {
            let y = n.to(x.ty);
            let y_error = (x.ty == Scalar::Float).then(|| (n & -256).to(x.ty) - y + (n & 255).to(x.ty));
            power(x, y, y_error, n.ne(0), |factor| signed(factor, x, (n & 1).ne(0)).unless(n.eq(0), 1))
        })
    })
}

pub(super) fn rootn<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    let (y, is_odd) = (n.to(x.ty).recip(), (n & 1).ne(0));
    power(x, y, Some((-y).fma(n.to(x.ty), 1.0) * y), n.ne(0), |factor| {
        signed(factor, x, is_odd).unless(n.eq(0) | (x.lt(0) & !is_odd), f64::NAN)
    })
}
