//! The maths functions, each written once for `float` and `double`. `half` is computed in `float`.
//!
//! Work-items fill SIMD lanes, so the usual path of each function has no branch and no table:
//! it reduces the argument, evaluates a minimax polynomial, and rebuilds the result with bit
//! operations. Arguments outside that path's range take one rarely-run branch, in some functions to the host.

mod coefficients;
mod exact;
mod exp;
mod inverse_trig;
mod log;
mod power;
mod root;
mod special;
mod trig;

use std::f64::consts::{LOG2_10, LOG2_E};

use crate::expr::Val;
use crate::host::Slow;
use crate::table::{Body::*, FLOATS, Row, row};
use crate::types::Scalar;
pub(crate) use exact::{constant_last, fmax, fmin};
pub(crate) use power::native_powr;
pub(crate) use root::{is_extreme, length, normal_rsqrt, rescaled, square};

const fn unary(names: &'static str, body: fn(Val) -> Val) -> Row {
    row(names, FLOATS, "Tn(Tn)", Unary(body))
}

const fn binary(names: &'static str, body: for<'a> fn(Val<'a>, Val<'a>) -> Val<'a>) -> Row {
    row(names, FLOATS, "Tn(Tn, Tn)", Binary(body))
}

pub(crate) const ROWS: &[Row] = &[
    unary("{|half_}exp", exp::exp).shared(),
    unary("native_exp", |x| exp::native(x, LOG2_E)).shared(),
    unary("{|half_}exp2", exp::exp2).shared(),
    unary("native_exp2", |x| exp::native(x, 1.0)).shared(),
    unary("{|half_}exp10", exp::exp10).shared(),
    unary("native_exp10", |x| exp::native(x, LOG2_10)).shared(),
    unary("expm1", exp::expm1).shared(),
    unary("sinh", exp::sinh).shared(),
    unary("cosh", exp::cosh).shared(),
    unary("tanh", exp::tanh).shared(),
    unary("{|native_|half_}log", log::log).shared(),
    unary("{|native_|half_}log2", log::log2).shared(),
    unary("{|native_|half_}log10", log::log10).shared(),
    unary("log1p", log::log1p).shared(),
    unary("asinh", log::asinh).shared(),
    unary("acosh", log::acosh).shared(),
    unary("atanh", log::atanh).shared(),
    binary("pow", power::pow),
    binary("{|half_}powr", power::powr).shared(),
    binary("native_powr", power::native_powr).shared(),
    row("pown", FLOATS, "Tn(Tn, intn)", Binary(power::pown)),
    row("rootn", FLOATS, "Tn(Tn, intn)", Binary(power::rootn)).shared(),
    unary("{|native_|half_}sqrt", |x| x.sqrt()),
    unary("{|half_}rsqrt", root::rsqrt).shared(),
    unary("native_rsqrt", root::native_rsqrt),
    unary("{native|half}_recip", |x| x.recip()),
    binary("{native|half}_divide", |x, y| x / y),
    unary("cbrt", root::cbrt).shared(),
    binary("hypot", root::hypot).shared(),
    unary("{|native_|half_}sin", trig::sin).shared(),
    unary("{|native_|half_}cos", trig::cos).shared(),
    unary("{|native_|half_}tan", trig::tan).shared(),
    row("sincos", FLOATS, "Tn(Tn, Tn*)", UnaryPair(trig::sincos)).shared(),
    unary("sinpi", trig::sinpi).shared(),
    unary("cospi", trig::cospi).shared(),
    unary("tanpi", trig::tanpi).shared(),
    unary("asin", |x| inverse_trig::asin(x, inverse_trig::RADIANS)).shared(),
    unary("acos", |x| inverse_trig::acos(x, inverse_trig::RADIANS)).shared(),
    unary("atan", |x| inverse_trig::atan(x, inverse_trig::RADIANS)).shared(),
    binary("atan2", |y, x| inverse_trig::atan2(y, x, inverse_trig::RADIANS)).shared(),
    unary("asinpi", |x| inverse_trig::asin(x, inverse_trig::HALF_TURNS)).shared(),
    unary("acospi", |x| inverse_trig::acos(x, inverse_trig::HALF_TURNS)).shared(),
    unary("atanpi", |x| inverse_trig::atan(x, inverse_trig::HALF_TURNS)).shared(),
    binary("atan2pi", |y, x| inverse_trig::atan2(y, x, inverse_trig::HALF_TURNS)).shared(),
    unary("erf", special::erf).shared(),
    unary("erfc", special::erfc).shared(),
    unary("lgamma", special::lgamma).shared(),
    row("lgamma_r", FLOATS, "Tn(Tn, intn*)", UnaryPair(special::lgamma_r)).shared(),
    unary("tgamma", special::tgamma).shared(),
    unary("fabs", |x| x.abs()),
    unary("ceil", |x| x.ceil()),
    unary("floor", |x| x.floor()),
    unary("trunc", |x| x.trunc()),
    unary("rint", |x| x.rint()),
    unary("round", exact::round),
    binary("copysign", |x, y| x.copysign(y)),
    binary("fdim", |x, y| (x - y).unless(x.le(y), 0.0)),
    row("fmax", FLOATS, "Tn(Tn, Tn); Tn(Tn, T)", Binary(fmax)),
    row("fmin", FLOATS, "Tn(Tn, Tn); Tn(Tn, T)", Binary(fmin)),
    binary("maxmag", |x, y| fmax(x, y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y)),
    binary("minmag", |x, y| fmin(x, y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y)),
    row("{fma|mad}", FLOATS, "Tn(Tn, Tn, Tn)", Ternary(|a, b, c| a.fma(b, c))),
    binary("fmod", exact::fmod).shared(),
    binary("remainder", |x, y| exact::remquo(x, y)[0]).shared(),
    row("remquo", FLOATS, "Tn(Tn, Tn, intn*)", BinaryPair(exact::remquo)).shared(),
    row("fract", FLOATS, "Tn(Tn, Tn*)", UnaryPair(exact::fract)),
    row("modf", FLOATS, "Tn(Tn, Tn*)", UnaryPair(exact::modf)),
    row("frexp", FLOATS, "Tn(Tn, intn*)", UnaryPair(exact::frexp)).shared(),
    row("ldexp", FLOATS, "Tn(Tn, intn); Tn(Tn, int)", Binary(exact::ldexp)).shared(),
    row("ilogb", FLOATS, "intn(Tn)", Unary(exact::ilogb)).shared(),
    unary("logb", exact::logb).shared(),
    binary("nextafter", exact::nextafter),
    row("nan", &[Scalar::Half], "Tn(Un)", Unary(|code| exact::nan(code, Scalar::Half))),
    row("nan", &[Scalar::Float], "Tn(Un)", Unary(|code| exact::nan(code, Scalar::Float))),
    row("nan", &[Scalar::Double], "Tn(Un)", Unary(|code| exact::nan(code, Scalar::Double))),
];

/// Numbers that differ between the two precisions.
pub(crate) struct Table {
    float: &'static [f64],
    double: &'static [f64],
}

impl Table {
    fn of(&self, x: Val) -> &'static [f64] {
        x.by_precision(self.float, self.double)
    }

    /// The polynomial with these coefficients, at `x`.
    fn at<'a>(&self, x: Val<'a>) -> Val<'a> {
        polynomial(x, self.of(x))
    }
}

fn polynomial<'a>(x: Val<'a>, coefficients: &[f64]) -> Val<'a> {
    /// Past this many terms, one more multiplication is worth halving the chain of dependent ones.
    const LONGEST_CHAIN: usize = 8;
    /// The terms that decide the rounding error stay in Horner's order.
    const LEADING: usize = 2;

    fn horner<'a, 'c>(x: Val<'a>, terms: impl DoubleEndedIterator<Item = &'c f64>) -> Val<'a> {
        let terms = terms.rev().map(|&term| x.constant(term));
        terms.reduce(|sum, term| sum.fma(x, term)).expect("a polynomial has a term")
    }

    if coefficients.len() <= LONGEST_CHAIN {
        return horner(x, coefficients.iter());
    }
    let (leading, rest) = coefficients.split_at(LEADING);
    let [even, odd] = [0, 1].map(|parity| horner(x * x, rest[parity..].iter().step_by(2)));
    leading.iter().rev().fold(odd.fma(x, even), |sum, &term| sum.fma(x, term))
}

/// `x + x^3 P(x^2)`.
fn odd_series<'a>(x: Val<'a>, table: &Table) -> Val<'a> {
    let square = x * x;
    (x * square).fma(table.at(square), x)
}

/// A whole number, held both as a floating-point value and in the low bits of an integer.
#[derive(Clone, Copy)]
struct Whole<'a> {
    value: Val<'a>,
    /// The number plus its bias, in all but the top bit of the mantissa field.
    bits: Val<'a>,
}

impl<'a> Whole<'a> {
    /// The whole number nearest to `x * factor`. Adding a number so large that it has no fraction
    /// bits does the rounding, and spares a conversion that AVX2 lacks for doubles.
    fn nearest(x: Val<'a>, factor: f64, bias: i32) -> Self {
        let shifter = 1.5 * power_of_two(x.ty.mantissa_bits() as i32) + f64::from(bias);
        let shifted = if factor == 1.0 { x + shifter } else { x.fma(factor, shifter) };
        Whole { value: shifted - shifter, bits: shifted.bits() }
    }

    /// Bit `index` of the number, in the place of a sign bit, with nothing else set.
    fn bit_as_sign(self, index: u32) -> Val<'a> {
        let moved = self.bits << (self.bits.ty.bits() - 1 - index);
        if index == 0 { moved } else { moved & self.bits.ty.sign_bit() }
    }
}

/// `x - n * sum(parts)`, with an error that is small beside the result even when most bits cancel.
fn subtract_multiple<'a>(x: Val<'a>, n: Val<'a>, parts: &Table, scale: f64) -> Val<'a> {
    parts.of(x).iter().fold(x, |rest, part| n.fma(-part * scale, rest))
}

/// The floating-point number whose exponent field is the low bits of `field`.
fn from_exponent_field(field: Val, ty: Scalar) -> Val {
    (field << ty.mantissa_bits()).cast(ty)
}

fn power_of_two(exponent: i32) -> f64 {
    libm::ldexp(1.0, exponent)
}

/// The layout of the floating types.
impl Scalar {
    pub(crate) fn mantissa_bits(self) -> u32 {
        match self {
            Scalar::Half => 10,
            Scalar::Float => 23,
            _ => 52,
        }
    }

    pub(crate) fn exponent_bias(self) -> i32 {
        (1 << (self.bits() - self.mantissa_bits() - 2)) - 1
    }

    pub(crate) fn min_normal(self) -> f64 {
        power_of_two(1 - self.exponent_bias())
    }

    /// Numbers from here up have a normal last place, so their rounding errors do not underflow.
    pub(crate) fn min_precise(self) -> f64 {
        self.min_normal() / self.epsilon()
    }

    pub(crate) fn max_finite(self) -> f64 {
        (2.0 - self.epsilon()) * power_of_two(self.exponent_bias())
    }

    pub(crate) fn epsilon(self) -> f64 {
        power_of_two(-(self.mantissa_bits() as i32))
    }

    pub(crate) fn sign_bit(self) -> i64 {
        1 << (self.bits() - 1)
    }
}

impl<'a> Val<'a> {
    fn by_precision<T>(self, float: T, double: T) -> T {
        if self.ty == Scalar::Double { double } else { float }
    }

    /// Whether this is a finite number no less than `least`, which is positive.
    pub(crate) fn is_finite_from(self, least: f64) -> Val<'a> {
        // Such numbers have consecutive bits. Moved to the bottom of the signed range, they take one comparison.
        let shift = self.bits().constant(self.ty.sign_bit()) - self.constant(least).bits();
        let [own, last] =
            [self, self.constant(self.ty.max_finite())].map(|x| (x.bits() + shift).cast(x.ty.signed()));
        own.le(last)
    }

    /// This value where `usual` holds, and the host's answer elsewhere.
    fn or_host(self, usual: Val<'a>, function: Slow, arguments: &[Val<'a>]) -> Val<'a> {
        self.or_rarely(!usual, || function.call(arguments))
    }

    /// The sign bit alone, as an integer.
    fn sign(self) -> Val<'a> {
        self.bits() & self.ty.sign_bit()
    }

    /// Negated where `sign` has its top bit set. It must have no other.
    fn flip(self, sign: Val<'a>) -> Val<'a> {
        (self.bits() ^ sign).cast(self.ty)
    }
}
