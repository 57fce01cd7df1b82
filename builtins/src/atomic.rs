//! The atomic functions of OpenCL 1.x and of C11. Every order and scope gets the strongest.

use ferrocl_ir::{Atomic, Binary};

use crate::call::{Address, Call};
use crate::expr::{Val, Vals};
use crate::table::{Body::*, FIXED, Row, row};
use crate::types::Scalar::{self, *};

const WORDS: &[Scalar] = &[Int, UInt, Long, ULong];
const ALL: &[Scalar] = &[Int, UInt, Long, ULong, Float, Double];

pub(crate) const ROWS: &[Row] = &[
    row("{atomic|atom}_{add|sub|min|max|and|or|xor}", WORDS, "T(T*, T)", Whole(update)),
    row("{atomic|atom}_{inc|dec}", WORDS, "T(T*)", Whole(update)),
    row("{atomic|atom}_xchg", ALL, "T(T*, T)", Whole(exchange)),
    row(
        "{atomic|atom}_cmpxchg",
        WORDS,
        "T(T*, T, T)",
        Whole(|call| apply(Atomic::CompareExchange, call.pointer(0), &[call.arg(1), call.arg(2)])),
    ),
    row("atomic_init", ALL, "void(atomic T*, T)", Action(|call| call.pointer(0).store(0, call.arg(1)))),
    row("atomic_load", ALL, "T(atomic T*)", Whole(load)),
    row("atomic_load_explicit", ALL, "T(atomic T*, int{|, int})", Whole(load)),
    row("atomic_store", ALL, "void(atomic T*, T)", Whole(store)),
    row("atomic_store_explicit", ALL, "void(atomic T*, T, int{|, int})", Whole(store)),
    row("atomic_exchange", ALL, "T(atomic T*, T)", Whole(exchange)),
    row("atomic_exchange_explicit", ALL, "T(atomic T*, T, int{|, int})", Whole(exchange)),
    row("atomic_compare_exchange_{strong|weak}", ALL, "bool(atomic T*, T*, T)", Whole(compare_exchange)),
    row(
        "atomic_compare_exchange_{strong|weak}_explicit",
        ALL,
        "bool(atomic T*, T*, T, int, int{|, int})",
        Whole(compare_exchange),
    ),
    row("atomic_fetch_{add|sub|min|max}", ALL, "T(atomic T*, T)", Whole(update)),
    row("atomic_fetch_{add|sub|min|max}_explicit", ALL, "T(atomic T*, T, int{|, int})", Whole(update)),
    row("atomic_fetch_{and|or|xor}", WORDS, "T(atomic T*, T)", Whole(update)),
    row("atomic_fetch_{and|or|xor}_explicit", WORDS, "T(atomic T*, T, int{|, int})", Whole(update)),
    row("atomic_flag_test_and_set", FIXED, "bool(atomic int*)", Whole(set_flag)),
    row("atomic_flag_test_and_set_explicit", FIXED, "bool(atomic int*, int{|, int})", Whole(set_flag)),
    row("atomic_flag_clear", FIXED, "void(atomic int*)", Whole(clear_flag)),
    row("atomic_flag_clear_explicit", FIXED, "void(atomic int*, int{|, int})", Whole(clear_flag)),
];

/// The old value, unless it is a store.
pub(crate) fn apply<'a>(atomic: Atomic, target: Address<'a>, values: &[Val<'a>]) -> Vals<'a> {
    let (cx, values) = (target.base.cx, values.iter().map(|value| value.raw).collect::<Vec<_>>());
    let old = cx.build(|b| b.atomic(atomic, target.access(0), target.base.raw, &values));
    old.map(|old| cx.val(target.element, old)).into_iter().collect()
}

fn load<'a>(call: &Call<'a>) -> Vals<'a> {
    apply(Atomic::Load, call.pointer(0), &[])
}

fn store<'a>(call: &Call<'a>) -> Vals<'a> {
    apply(Atomic::Store, call.pointer(0), &[call.arg(1)])
}

fn exchange<'a>(call: &Call<'a>) -> Vals<'a> {
    apply(Atomic::Exchange, call.pointer(0), &[call.arg(1)])
}

fn set_flag<'a>(call: &Call<'a>) -> Vals<'a> {
    apply(Atomic::Exchange, call.pointer(0), &[call.cx.constant(Int, 1)])
}

fn clear_flag<'a>(call: &Call<'a>) -> Vals<'a> {
    apply(Atomic::Store, call.pointer(0), &[call.cx.constant(Int, 0)])
}

fn update<'a>(call: &Call<'a>) -> Vals<'a> {
    let target = call.pointer(0);
    let is_unsigned = matches!(target.element, UInt | ULong);
    let op = match call.name.trim_end_matches("_explicit").rsplit('_').next() {
        Some("add" | "inc") => Binary::Add,
        Some("sub" | "dec") => Binary::Sub,
        Some("min") if is_unsigned => Binary::UMin,
        Some("max") if is_unsigned => Binary::UMax,
        Some("min") => Binary::Min,
        Some("max") => Binary::Max,
        Some("and") => Binary::And,
        Some("or") => Binary::Or,
        _ => Binary::Xor,
    };
    let operand = call.args.get(1).map_or_else(|| call.cx.constant(target.element, 1), |arg| arg[0]);
    apply(Atomic::Update(op), target, &[operand])
}

/// Floats are compared by their bits.
fn compare_exchange<'a>(call: &Call<'a>) -> Vals<'a> {
    let (target, expectation) = (call.pointer(0), call.pointer(1));
    let expected = expectation.load(0).bits();
    let target = Address { element: expected.ty, ..target };
    let old = apply(Atomic::CompareExchange, target, &[expected, call.arg(2).bits()])[0];
    call.cx.when(old.ne(expected), || expectation.store(0, old.cast(expectation.element)));
    old.eq(expected).into()
}
