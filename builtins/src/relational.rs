//! The relational functions, and those that choose among components.

use crate::call::Call;
use crate::expr::{Val, Vals};
use crate::table::{Body::*, FLOATS, INTEGERS, NUMBERS, Row, row};

const fn test(name: &'static str, body: fn(Val) -> Val) -> Row {
    row(name, FLOATS, "Rn(Tn)", Unary(body))
}

const fn relation(name: &'static str, body: for<'a> fn(Val<'a>, Val<'a>) -> Val<'a>) -> Row {
    row(name, FLOATS, "Rn(Tn, Tn)", Binary(body))
}

const SHUFFLE_WIDTHS: &[u8] = &[2, 4, 8, 16];

pub(crate) const ROWS: &[Row] = &[
    relation("isequal", |x, y| x.eq(y)),
    relation("isnotequal", |x, y| x.ne(y)),
    relation("isgreater", |x, y| x.gt(y)),
    relation("isgreaterequal", |x, y| x.ge(y)),
    relation("isless", |x, y| x.lt(y)),
    relation("islessequal", |x, y| x.le(y)),
    relation("islessgreater", |x, y| x.lt(y) | x.gt(y)),
    relation("isordered", |x, y| !x.is_nan() & !y.is_nan()),
    relation("isunordered", |x, y| x.is_nan() | y.is_nan()),
    test("isfinite", |x| x.abs().lt(f64::INFINITY)),
    test("isinf", |x| x.is_infinite()),
    test("isnan", |x| x.is_nan()),
    test("isnormal", |x| x.abs().is_finite_from(x.ty.min_normal())),
    test("signbit", |x| x.has_sign_bit()),
    row("any", INTEGERS, "int(Tn)", Whole(|call| top_bit(call, |x, y| x | y))),
    row("all", INTEGERS, "int(Tn)", Whole(|call| top_bit(call, |x, y| x & y))),
    row("bitselect", NUMBERS, "Tn(Tn, Tn, Tn)", Ternary(bitselect)),
    row("select", NUMBERS, "Tn(Tn, Tn, {Sn|Un})", Whole(select)),
    row("shuffle", NUMBERS, "Tn(Tm, Un)", Whole(shuffle)).widths(SHUFFLE_WIDTHS),
    row("shuffle2", NUMBERS, "Tn(Tm, Tm, Un)", Whole(shuffle)).widths(SHUFFLE_WIDTHS),
];

fn top_bit<'a>(call: &Call<'a>, combine: fn(Val<'a>, Val<'a>) -> Val<'a>) -> Vals<'a> {
    call.args[0].iter().map(|x| x.has_sign_bit()).reduce(combine).into_iter().collect()
}

fn bitselect<'a>(x: Val<'a>, y: Val<'a>, mask: Val<'a>) -> Val<'a> {
    (x.bits() ^ ((x.bits() ^ y.bits()) & mask.bits())).cast(x.ty)
}

fn select<'a>(call: &Call<'a>) -> Vals<'a> {
    let chooses = |x: Val<'a>| if call.result_width() == 1 { x.ne(0) } else { x.has_sign_bit() };
    (0..call.result_width())
        .map(|at| call.args[0][at].unless(chooses(call.args[2][at]), call.args[1][at]))
        .collect()
}

fn shuffle<'a>(call: &Call<'a>) -> Vals<'a> {
    /// A tree of selects, one level for each bit of the index.
    fn pick<'a>(values: &[Val<'a>], index: Val<'a>) -> Val<'a> {
        let (low, high) = values.split_at(values.len() / 2);
        if low.is_empty() {
            return high[0];
        }
        let is_high = (index & low.len()).ne(0);
        match is_high.known() {
            Some(bit) => pick(if bit == 0.0 { low } else { high }, index),
            None => is_high.select(pick(high, index), pick(low, index)),
        }
    }
    let (indices, sources) = call.args.split_last().expect("there is a mask");
    let values = sources.concat();
    indices.iter().map(|&index| pick(&values, index)).collect()
}
