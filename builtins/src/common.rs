//! The common functions.

use std::f64::consts::PI;

use crate::expr::Val;
use crate::math::{constant_last, fmax, fmin};
use crate::table::{Body::*, FLOATS, Row, row};

pub(crate) const ROWS: &[Row] = &[
    row("clamp", FLOATS, "Tn(Tn, Tn, Tn); Tn(Tn, T, T)", Ternary(|x, low, high| fmin(fmax(x, low), high))),
    row("degrees", FLOATS, "Tn(Tn)", Unary(|x| x.widened() * (180.0 / PI))),
    row("radians", FLOATS, "Tn(Tn)", Unary(|x| x.widened() * (PI / 180.0))),
    row("max", FLOATS, "Tn(Tn, {Tn|T})", Binary(|x, y| extreme(x, y, Val::max))),
    row("min", FLOATS, "Tn(Tn, {Tn|T})", Binary(|x, y| extreme(x, y, Val::min))),
    row("mix", FLOATS, "Tn(Tn, Tn, {Tn|T})", Ternary(mix)),
    row("step", FLOATS, "Tn({Tn|T}, Tn)", Binary(|edge, x| (!x.lt(edge)).to(x.ty))),
    row("smoothstep", FLOATS, "Tn(Tn, Tn, Tn); Tn(T, T, Tn)", Ternary(smoothstep)),
    row(
        "sign",
        FLOATS,
        "Tn(Tn)",
        Unary(|x| x.constant(1).copysign(x).unless(x.eq(0), x).unless(x.is_nan(), 0)),
    ),
];

/// NaN is undefined here, but GPUs ignore it. One instruction does that for `max(best, new)` and `max(x, 0)`.
fn extreme<'a>(x: Val<'a>, y: Val<'a>, choose: fn(Val<'a>, Val<'a>) -> Val<'a>) -> Val<'a> {
    let (new, fallback) = constant_last(y, x);
    choose(new, fallback)
}

fn mix<'a>(x: Val<'a>, y: Val<'a>, weight: Val<'a>) -> Val<'a> {
    (y.widened() - x.widened()).fma(weight.widened(), x.widened())
}

fn smoothstep<'a>(start: Val<'a>, end: Val<'a>, x: Val<'a>) -> Val<'a> {
    let [start, end, x] = [start, end, x].map(Val::widened);
    let t = ((x - start) / (end - start)).max(0).min(1);
    t * t * t.fma(-2, 3)
}
