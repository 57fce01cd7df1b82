//! The atomic functions of OpenCL 1.x and of C11. Every order and scope gets the strongest.

use ferrocl_ir::{Access, Atomic, Binary, Builder, Hint, Mem, Value};

use crate::call::{Address, Call};
use crate::expr::{Context, Val, Vals};
use crate::math::{fmax, fmin};
use crate::table::{Body::*, FIXED, Row, row};
use crate::types::Scalar::{self, *};

const WORDS: &[Scalar] = &[Int, UInt, Long, ULong];
const WORDS_AND_FLOATS: &[Scalar] = &[Int, UInt, Long, ULong, Float, Double];
const ALL: &[Scalar] = &[Int, UInt, Long, ULong, Half, Float, Double];

pub(crate) const ROWS: &[Row] = &[
    row("{atomic|atom}_{add|sub|min|max|and|or|xor}", WORDS, "T(T*, T)", Whole(update)),
    row("{atomic|atom}_{inc|dec}", WORDS, "T(T*)", Whole(update)),
    row("{atomic|atom}_xchg", WORDS_AND_FLOATS, "T(T*, T)", Whole(exchange)),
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
    row(
        "atomic_compare_exchange_{strong|weak}",
        WORDS_AND_FLOATS,
        "bool(atomic T*, T*, T)",
        Whole(compare_exchange),
    ),
    row(
        "atomic_compare_exchange_{strong|weak}_explicit",
        WORDS_AND_FLOATS,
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
    // The checker must see which bytes an atomic on a `half` means, so it calls `emit_atomic` itself.
    let emit = if cx.mode.is_checked { Builder::atomic } else { emit_atomic };
    let old = cx.build(|b| emit(b, atomic, target.access(0), target.base.raw, &values));
    old.map(|old| cx.val(target.element, old)).into_iter().collect()
}

/// As [`Builder::atomic`], but an access of 16 bits is allowed too, and is to a `half`.
///
/// The IR has no atomic so narrow. The aligned word around the `half` is compared and exchanged instead, which
/// leaves the other half of it as it is.
pub fn emit_atomic(
    builder: &mut Builder,
    atomic: Atomic,
    access: Access,
    base: Value,
    values: &[Value],
) -> Option<Value> {
    if access.mem != Mem::U16 {
        return builder.atomic(atomic, access, base, values);
    }
    let cx = Context::new(builder);
    let address = cx.val(ULong, base) + access.offset;
    let (start, shift) = (address - (address & 2), (address & 2).to(UInt) * 8);
    let word = Address { base: start, space: access.space, element: UInt, width: 1 };
    let half_in = |word| Val::to(word >> shift, UShort).cast(Half);
    let first = apply(Atomic::Load, word, &[])[0];
    let &[operand] = values else { return Some(half_in(first).raw) };

    let (retry, seen) = cx.build(|b| b.begin_loop(&[first.raw], Hint::None));
    let (seen, operand) = (cx.val(UInt, seen[0]), cx.val(Half, operand));
    let old = half_in(seen);
    let new = match atomic {
        Atomic::Update(Binary::Add) => old + operand,
        Atomic::Update(Binary::Sub) => old - operand,
        Atomic::Update(Binary::Min) => fmin(old, operand),
        Atomic::Update(Binary::Max) => fmax(old, operand),
        _ => operand,
    };
    let changed = seen ^ ((old.bits() ^ new.bits()).to(UInt) << shift);
    let found = apply(Atomic::CompareExchange, word, &[seen, changed])[0];
    let is_done = found.eq(seen);
    let results = cx.build(|b| {
        b.brk_if(is_done.raw, retry, &[old.raw]);
        b.end_loop(&[found.raw])
    });
    results.first().copied().filter(|_| atomic != Atomic::Store)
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
