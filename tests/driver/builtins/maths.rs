//! The error of each maths function, against references that round correctly in double precision.
//!
//! With `--nocapture` it prints the table of `docs/builtins.md`. `FERROCL_TEST_SAMPLES` sets the number of inputs.

use half::f16;
use pxfm::*;

use super::{Float, assert_values, map};

/// An expression of `x`, `y` and `z`; the limits in ulps for `half` and for the wider types; and its exact value.
type Case = (&'static str, [f64; 2], fn(f64, f64, f64) -> f64);

const EXACT: [f64; 2] = [0.0; 2];
const ROUNDED: [f64; 2] = [0.5; 2];

/// An integer that kernels and references both derive from an input, as `N(y)`.
const N: &str = "-DN(y)=convert_int_sat_rte(y)";

fn whole(y: f64) -> f64 {
    f64::from(y.round_ties_even() as i32)
}

const APPROXIMATE: &[Case] = &[
    ("acos(x)", [2.0, 4.0], |x, _, _| f_acos(x)),
    ("acosh(x)", [2.0, 4.0], |x, _, _| f_acosh(x)),
    ("acospi(x)", [2.0, 5.0], |x, _, _| f_acospi(x)),
    ("asin(x)", [2.0, 4.0], |x, _, _| f_asin(x)),
    ("asinh(x)", [2.0, 4.0], |x, _, _| f_asinh(x)),
    ("asinpi(x)", [2.0, 5.0], |x, _, _| f_asinpi(x)),
    ("atan(x)", [2.0, 5.0], |x, _, _| f_atan(x)),
    ("atan2(x, y)", [2.0, 6.0], |x, y, _| f_atan2(x, y)),
    ("atan2pi(x, y)", [2.0, 6.0], |x, y, _| f_atan2pi(x, y)),
    ("atanh(x)", [2.0, 5.0], |x, _, _| f_atanh(x)),
    ("atanpi(x)", [2.0, 5.0], |x, _, _| f_atanpi(x)),
    ("cbrt(x)", [2.0, 2.0], |x, _, _| f_cbrt(x)),
    ("cos(x)", [2.0, 4.0], |x, _, _| f_cos(x)),
    ("cosh(x)", [2.0, 4.0], |x, _, _| f_cosh(x)),
    ("cospi(x)", [2.0, 4.0], |x, _, _| f_cospi(x) + 0.0),
    ("erf(x)", [4.0, 16.0], |x, _, _| f_erf(x)),
    ("erfc(x)", [4.0, 16.0], |x, _, _| f_erfc(x)),
    ("exp(x)", [2.0, 3.0], |x, _, _| f_exp(x)),
    ("exp2(x)", [2.0, 3.0], |x, _, _| f_exp2(x)),
    ("exp10(x)", [2.0, 3.0], |x, _, _| f_exp10(x)),
    ("expm1(x)", [2.0, 3.0], |x, _, _| f_expm1(x)),
    ("hypot(x, y)", [2.0, 4.0], |x, y, _| libm::hypot(x, y)),
    // The specification sets no limit.
    ("lgamma(fabs(x))", [2.0, 16.0], |x, _, _| f_lgamma(x.abs())),
    ("log(x)", [2.0, 3.0], |x, _, _| f_log(x)),
    ("log2(x)", [2.0, 3.0], |x, _, _| f_log2(x)),
    ("log10(x)", [2.0, 3.0], |x, _, _| f_log10(x)),
    ("log1p(x)", [2.0, 2.0], |x, _, _| f_log1p(x)),
    ("pow(x, y)", [4.0, 16.0], |x, y, _| pow(x, y)),
    ("pown(x, N(y))", [4.0, 16.0], |x, y, _| pow(x, whole(y))),
    ("powr(x, y)", [4.0, 16.0], |x, y, _| powr(x, y)),
    ("rootn(x, N(y))", [4.0, 16.0], |x, y, _| rootn(x, whole(y))),
    ("rsqrt(x)", [1.0, 2.0], |x, _, _| f_rsqrt(x)),
    ("sin(x)", [2.0, 4.0], |x, _, _| f_sin(x)),
    ("sincos(x, &part)", [2.0, 4.0], |x, _, _| f_sin(x)),
    ("(sincos(x, &part), part)", [2.0, 4.0], |x, _, _| f_cos(x)),
    ("sinh(x)", [2.0, 4.0], |x, _, _| f_sinh(x)),
    ("sinpi(x)", [2.0, 4.0], |x, _, _| sinpi(x)),
    ("tan(x)", [2.0, 5.0], |x, _, _| f_tan(x)),
    ("tanh(x)", [2.0, 5.0], |x, _, _| f_tanh(x)),
    (
        "tanpi(x)",
        [2.0, 6.0],
        |x, _, _| if x * 2.0 % 1.0 == 0.0 { sinpi(x) / (f_cospi(x) + 0.0) } else { f_tanpi(x) },
    ),
    ("tgamma(x)", [4.0, 16.0], |x, _, _| if x > 1e-300 && x < 171.0 { f_tgamma(x) } else { libm::tgamma(x) }),
];

/// Powers with a literal exponent take other code.
const LITERAL_POWERS: &[Case] = &[
    ("pow(x, (T)2)", [4.0, 16.0], |x, _, _| pow(x, 2.0)),
    ("pow(x, (T)0.5f)", [4.0, 16.0], |x, _, _| pow(x, 0.5)),
    ("pow(x, (T)-3)", [4.0, 16.0], |x, _, _| pow(x, -3.0)),
    ("pown(x, 0)", EXACT, |_, _, _| 1.0),
    ("pown(x, -4)", [4.0, 16.0], |x, _, _| pow(x, -4.0)),
    ("pown(x, 7)", [4.0, 16.0], |x, _, _| pow(x, 7.0)),
];

const CORRECTLY_ROUNDED: &[Case] = &[
    ("sqrt(x)", ROUNDED, |x, _, _| x.sqrt()),
    ("fma(x, y, z)", ROUNDED, f64::mul_add),
    ("fdim(x, y)", ROUNDED, |x, y, _| libm::fdim(x, y)),
    ("ldexp(x, N(y))", ROUNDED, |x, y, _| libm::ldexp(x, whole(y) as i32)),
    ("fabs(x)", EXACT, |x, _, _| x.abs()),
    ("ceil(x)", EXACT, |x, _, _| x.ceil()),
    ("floor(x)", EXACT, |x, _, _| x.floor()),
    ("trunc(x)", EXACT, |x, _, _| x.trunc()),
    ("rint(x)", EXACT, |x, _, _| x.round_ties_even()),
    ("round(x)", EXACT, |x, _, _| x.round()),
    ("copysign(x, y)", EXACT, |x, y, _| x.copysign(y)),
    ("fmax(x, y) + 0", EXACT, |x, y, _| x.max(y) + 0.0),
    ("fmin(x, y) + 0", EXACT, |x, y, _| x.min(y) + 0.0),
    ("fmod(x, y)", EXACT, |x, y, _| x % y),
    ("remainder(x, y)", EXACT, |x, y, _| libm::remainder(x, y)),
    ("(remquo(x, y, &n), n)", EXACT, |x, y, _| f64::from(libm::remquo(x, y).1 % 128)),
    ("modf(x, &part)", EXACT, |x, _, _| libm::modf(x).0),
    ("(modf(x, &part), part)", EXACT, |x, _, _| x.trunc()),
    ("frexp(x, &n)", EXACT, |x, _, _| libm::frexp(x).0),
    ("(frexp(x, &n), n)", EXACT, |x, _, _| libm::frexp(x).1.into()),
    (
        "logb(x)",
        EXACT,
        |x, _, _| if x == 0.0 || !x.is_finite() { x.abs().ln() } else { libm::ilogb(x).into() },
    ),
];

fn pow(x: f64, y: f64) -> f64 {
    if x.is_normal() && y.is_normal() { f_pow(x, y) } else { libm::pow(x, y) }
}

fn powr(x: f64, y: f64) -> f64 {
    if x < 0.0 || (x.ln() * y).is_nan() { f64::NAN } else { pow(x.abs(), y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let is_odd = n % 2.0 != 0.0;
    if n == 0.0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    let root = pow(x.abs(), n.recip());
    // The power magnifies the rounding error of the reciprocal.
    let excess = if root.is_normal() { root * (n.recip().mul_add(n, -1.0) / n * x.abs().ln()) } else { 0.0 };
    (root - excess).copysign(if is_odd { x } else { 1.0 })
}

fn sinpi(x: f64) -> f64 {
    if x % 1.0 == 0.0 { 0f64.copysign(x) } else { f_sinpi(x) }
}

fn inputs<T: Float>() -> Vec<[T; 3]> {
    let count = std::env::var("FERROCL_TEST_SAMPLES").map_or(4000, |count| count.parse().unwrap());
    let (specials, mut random) = (T::specials(), fastrand::Rng::with_seed(1));
    let pairs = specials.iter().flat_map(|&x| specials.iter().map(move |&y| [x, y, x]));
    pairs.chain((0..count).map(|_| [(); 3].map(|()| T::random(&mut random)))).collect()
}

/// In ulps. A special value, or a zero's sign, is either right or infinitely wrong.
fn error<T: Float>(got: T, exact: f64) -> f64 {
    let (number, overflow) = (got.into(), libm::ldexp(1.0, 2 - T::LEAST_EXPONENT).min(f64::MAX));
    if !exact.is_finite() || (exact == 0.0 && number == 0.0) || number.is_nan() {
        return if got.same(&T::nearest(exact)) { 0.0 } else { f64::INFINITY };
    }
    (number.clamp(-overflow, overflow) - exact.clamp(-overflow, overflow)).abs() / T::ulp(exact)
}

/// The largest error of each case, with a complaint for each that passes its limit.
fn measure<T: Float>(cases: &[Case], faults: &mut Vec<String>) -> Vec<f64> {
    let inputs = inputs::<T>();
    let measure = |&(expression, limits, exact): &Case| {
        let results =
            map::<T, T>(&inputs, &[expression]).options(N).output::<T>(inputs.len()).run().get::<T>(1);
        let errors = inputs.iter().zip(results).map(|(&[x, y, z], got)| {
            let exact = exact(x.into(), y.into(), z.into());
            (error(got, exact), [x, y, z], got, exact)
        });
        let (worst, input, got, exact) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        if worst > limits[usize::from(size_of::<T>() > 2)] {
            faults.push(format!(
                "{} {expression} of {input:?} is {got:?}, {worst} ulp from {exact:?}",
                T::NAME
            ));
        }
        worst
    };
    cases.iter().map(measure).collect()
}

#[track_caller]
fn assert_within_limits(cases: &[Case]) {
    let mut faults = Vec::new();
    let errors = [measure::<f16>, measure::<f32>, measure::<f64>].map(|measure| measure(cases, &mut faults));
    for (at, (expression, [narrow, wide], _)) in cases.iter().enumerate() {
        let [half, float, double] = [0, 1, 2].map(|column| errors[column][at]);
        println!("| `{expression}` | {half:.2} | {narrow} | {float:.2} | {double:.0} | {wide} |");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn approximations_are_within_the_limits() {
    assert_within_limits(APPROXIMATE);
}

#[test]
fn powers_with_literal_exponents_are_within_the_limits() {
    assert_within_limits(LITERAL_POWERS);
}

#[test]
fn exact_functions_are_exact() {
    assert_within_limits(CORRECTLY_ROUNDED);
}

#[test]
fn native_functions_are_accurate_on_moderate_numbers() {
    type Exact = fn(f64, f64) -> f64;
    let cases: &[(&str, Exact)] = &[
        ("native_sin(x)", |x, _| x.sin()),
        ("native_cos(x)", |x, _| x.cos()),
        ("native_tan(x)", |x, _| x.tan()),
        ("native_exp(x)", |x, _| x.exp()),
        ("native_exp2(-x)", |x, _| (-x).exp2()),
        ("native_exp10(y)", |_, y| f_exp10(y)),
        ("native_log(x)", |x, _| x.ln()),
        ("native_powr(x, y)", f64::powf),
        ("native_rsqrt(x)", |x, _| f_rsqrt(x)),
        ("native_divide(x, y)", |x, y| x / y),
    ];
    let inputs: Vec<[f32; 3]> =
        (1..2000).map(|i| [i as f32 * 0.0441, (i % 61) as f32 * 0.1 - 3.05, 0.0]).collect();
    for (expression, exact) in cases {
        for outputs in map::<f32, f32>(&inputs, &[expression]).output::<f32>(inputs.len()).run_each() {
            for (&[x, y, _], got) in inputs.iter().zip(outputs.get::<f32>(1)) {
                assert!(error(got, exact(x.into(), y.into())) < 32.0, "{expression} of {x}, {y} is {got}");
            }
        }
    }
}

#[test]
fn relaxed_exponentials_keep_to_their_limit_at_both_ends() {
    type Exact = fn(f64) -> f64;
    // Between these arguments the results are normal.
    let cases: [(&str, Exact, [f32; 2]); 2] =
        [("exp(x)", f_exp, [-87.33, 88.72]), ("exp2(x)", f_exp2, [-126.0, 127.99])];
    for (expression, exact, [least, greatest]) in cases {
        let inputs: Vec<[f32; 3]> =
            (0..=2000).map(|i| [least + (greatest - least) * (i as f32 / 2000.0); 3]).collect();
        let test = map::<f32, f32>(&inputs, &[expression]).options("-cl-fast-relaxed-math");
        for outputs in test.output::<f32>(inputs.len()).run_each() {
            for (&[x, ..], got) in inputs.iter().zip(outputs.get::<f32>(1)) {
                let limit = 3.0 + f64::from(2.0 * x).abs().floor();
                assert!(error(got, exact(x.into())) <= limit, "{expression} of {x} is {got}");
            }
        }
    }
}

#[test]
fn powers_of_ten_have_whole_logarithms() {
    fn check<T: Float>(exponents: std::ops::RangeInclusive<i32>) {
        let inputs: Vec<[T; 3]> = exponents.clone().map(|n| [T::nearest(f_exp10(n.into())); 3]).collect();
        map::<T, T>(&inputs, &["log10(x)"])
            .expect(&exponents.map(|n| T::nearest(n.into())).collect::<Vec<_>>())
            .run();
    }
    check::<f32>(0..=38);
    check::<f64>(0..=308);
}

#[test]
fn round_numbers_give_round_results() {
    // Here `x` is 0, `y` is 1 and `z` is NaN.
    assert_values::<f32>(&[
        ("exp(x)", 1.0),
        ("native_exp(x)", 1.0),
        ("native_exp(-200 * y)", 0.0),
        ("native_exp(200 * y)", f32::INFINITY),
        ("native_powr(x, y)", 0.0),
        ("exp2(10 * y)", 1024.0),
        ("log2(1024 * y)", 10.0),
        ("pow(2 * y, 10 * y)", 1024.0),
        ("cos(x)", 1.0),
        ("sin(M_PI_2_F * y)", 1.0),
        ("rsqrt(y)", 1.0),
        ("rsqrt(4 * y)", 0.5),
        ("cbrt(27 * y)", 3.0),
        ("hypot(3 * y, 4 * y)", 5.0),
        ("tgamma(6 * y)", 120.0),
        ("fract(-1e-30f * y, &part)", 1.0 - f32::EPSILON / 2.0),
        ("fract(-1.25f * y, &part) + part", -1.25),
        ("nextafter(x, -y)", -1e-45),
        ("nextafter(y, 2 * y)", 1.0 + f32::EPSILON),
        ("maxmag(-2 * y, y)", -2.0),
        ("minmag(-2 * y, z)", -2.0),
        ("ilogb(1e-40f * y)", -133.0),
        ("ilogb(x) == FP_ILOGB0 && ilogb(z) == FP_ILOGBNAN", 1.0),
        ("(lgamma_r(-0.5f * y, &n), n)", -1.0),
        ("nan(7u)", f32::NAN),
    ]);
}
