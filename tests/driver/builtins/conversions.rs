//! `convert_*` between every two types in every mode, the functions on stored halves, and `as_*`.

use half::f16;

use super::{Float, Integer, Number, PRELUDE, assert_values, map};
use crate::harness::Test;

/// A way to round to a whole number.
type Round = fn(f64) -> f64;

const MODES: [(&str, Round); 4] =
    [("_rte", f64::round_ties_even), ("_rtz", f64::trunc), ("_rtp", f64::ceil), ("_rtn", f64::floor)];

/// Checks `convert_D<prefix><mode>` of each input.
fn check<S: Number, D: Number>(inputs: &[S], prefix: &str, exact: impl Fn(S, Round) -> D) {
    let expected: Vec<D> = inputs.iter().flat_map(|&x| MODES.map(|(_, round)| exact(x, round))).collect();
    let expressions = MODES.map(|(mode, _)| format!("convert_{}{prefix}{mode}(x)", D::NAME));
    map::<S, D>(&inputs.iter().map(|&x| [x; 3]).collect::<Vec<_>>(), &expressions).expect(&expected).run();
}

fn floats<T: Float>() -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(3);
    let powers = (-26..66).flat_map(|n| [1.0, -1.0].map(|sign| T::nearest(libm::ldexp(sign, n)).bits()));
    let edges = powers.flat_map(|bits| [bits.wrapping_sub(1), bits]).map(T::with_bits);
    // Just either side of a tie between two halves, where rounding twice goes wrong.
    let ties = [-1e-12, 0.0, 1e-12]
        .into_iter()
        .flat_map(|off| [2049.0, 2051.0, 65520.0].map(|tie| tie * (1.0 + off)));
    edges
        .chain(ties.map(T::nearest))
        .chain(T::specials())
        .chain((0..500).map(|_| T::random(&mut random)))
        .collect()
}

fn float_to_float<D: Float>(x: f64, round: Round) -> D {
    if !x.is_finite() || x == 0.0 {
        return D::nearest(x);
    }
    // Far beyond the range, a mode still tells the greatest finite number from infinity.
    let most = libm::ldexp(1.0, D::DIGITS) - 0.25;
    let steps = (x / D::ulp(x)).abs().max(0.01);
    D::nearest(round(if steps > most + 0.125 { most } else { steps }.copysign(x)) * D::ulp(x))
}

fn integer_to_float<D: Float>(x: i128, round: Round) -> D {
    let dropped = (128 - x.unsigned_abs().leading_zeros()).saturating_sub(D::DIGITS as u32);
    // Only the last kept bit and the dropped ones decide, and a double holds those closely enough.
    let (upper, lower) = (x.abs() >> (dropped + 1) << 1, x.abs() & ((2 << dropped) - 1));
    let steps = upper as f64 + round(libm::ldexp(lower as f64, -(dropped as i32)).copysign(x as f64)).abs();
    float_to_float(libm::ldexp(steps, dropped as i32).copysign(x as f64), round)
}

macro_rules! for_types {
    (integers $T:ident $body:expr) => { for_types!([i8 u8 i16 u16 i32 u32 i64 u64] $T $body) };
    (floats $T:ident $body:expr) => { for_types!([f16 f32 f64] $T $body) };
    ([$($type:ty)*] $T:ident $body:expr) => {{ $({ type $T = $type; $body; })* }};
}

#[test]
fn integers_to_integers() {
    for_types!(integers S for_types!(integers D {
        check(&S::samples(), "", |x, _| D::wrapping(x.into()));
        check(&S::samples(), "_sat", |x, _| D::saturating(x.into()));
    }));
}

#[test]
fn integers_to_floats() {
    for_types!(integers S for_types!(floats D check(&S::samples(), "", |x, round| integer_to_float::<D>(x.into(), round))));
}

fn floats_to<S: Float, D: Integer>() {
    let exact = |x: S, round: Round| D::saturating(round(x.into()) as i128);
    let fits = |x: &S| (D::LEAST as f64..D::GREATEST as f64).contains(&(*x).into());
    check(&floats::<S>(), "_sat", exact);
    check(&floats::<S>().into_iter().filter(fits).collect::<Vec<_>>(), "", exact);
}

#[test]
fn floats_to_integers() {
    for_types!(floats S for_types!(integers D floats_to::<S, D>()));
}

fn floats_to_float<S: Float, D: Float>() {
    check(&floats::<S>(), "", |x, round| float_to_float::<D>(x.into(), round));
}

#[test]
fn floats_to_floats() {
    for_types!(floats S for_types!(floats D floats_to_float::<S, D>()));
}

#[test]
fn halves_are_stored_with_each_rounding_and_stride() {
    let source = "kernel void k(global half *out, global float *back, global const half *in, float x) {
        vstore_half_rtp(x, 0, out);
        vstore_half_rtz((double)-x, 1, out);
        vstore_half2_rtn((float2)(x, -x), 1, out);
        vstorea_half3((float3)(1, 2, x), 1, out);
        vstore_half3((float3)(3, 4, 5), 3, out);
        vstore3(vload_half3(1, in), 0, back);
        vstore3(vloada_half3(1, in), 1, back);
    }";
    let stored = [2050, -2048, 2048, -2050, 1, 2, 2048, 0, 0, 3, 4, 5].map(|n: i16| f16::from_f32(n.into()));
    let counting = [0u8, 1, 2, 3, 4, 5, 6, 7].map(f16::from);
    let test = Test::new(PRELUDE.to_owned() + source).update(&[f16::ZERO; 12], &stored);
    test.expect(&[3f32, 4.0, 5.0, 4.0, 5.0, 6.0]).buffer(&counting).scalar(2048.5f32).run();
}

#[test]
fn reinterpreting_keeps_the_bytes() {
    assert_values::<i64>(&[
        ("as_int(y)", 0x3f80_0000),
        ("as_char4(-y).w", -0x41),
        ("as_ushort2(-y).y", 0xbf80),
        ("as_long((float2)(x, y))", 0x3f80_0000 << 32),
        ("as_int((char4)(-1, 2, -3, (char)y))", 0x01fd_02ff),
        ("as_short((half)-y)", -0x4400),
        ("as_int3((float4)(x, x, y, x)).z", 0x3f80_0000),
        ("as_double((int2)(0, as_int(2 * y)))", 2),
    ]);
}
