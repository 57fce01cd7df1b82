//! The sub-group functions. A set of a sub-group's work-items is a `uint` with a bit for each.

use ferrocl_ir::{Atomic, Binary, Unary};

use super::{Fold, exchange, extent, scratch};
use crate::atomic;
use crate::call::Call;
use crate::constants::SUB_GROUP_SIZE;
use crate::expr::{Context, Val, Vals};
use crate::table::{Body::Whole, FIXED, INTEGERS, NUMBERS, Row, row};
use crate::types::Scalar::*;

pub(crate) const ROWS: &[Row] = &[
    row("sub_group_{reduce|scan_inclusive|scan_exclusive}_{add|min|max}", NUMBERS, "T(T)", Whole(combine)),
    row("sub_group_{all|any}", FIXED, "int(int)", Whole(combine)),
    row(
        "sub_group_non_uniform_{reduce|scan_inclusive|scan_exclusive}_{add|mul|min|max}",
        NUMBERS,
        "T(T)",
        Whole(combine),
    ),
    row(
        "sub_group_non_uniform_{reduce|scan_inclusive|scan_exclusive}_{and|or|xor}",
        INTEGERS,
        "T(T)",
        Whole(combine),
    ),
    row(
        "sub_group_non_uniform_{reduce|scan_inclusive|scan_exclusive}_logical_{and|or|xor}",
        FIXED,
        "int(int)",
        Whole(combine),
    ),
    row("sub_group_clustered_reduce_{add|mul|min|max}", NUMBERS, "T(T, uint)", Whole(combine)),
    row("sub_group_clustered_reduce_{and|or|xor}", INTEGERS, "T(T, uint)", Whole(combine)),
    row("sub_group_clustered_reduce_logical_{and|or|xor}", FIXED, "int(int, uint)", Whole(combine)),
    row(
        "sub_group_{broadcast|non_uniform_broadcast|shuffle}",
        NUMBERS,
        "Tn(Tn, uint)",
        Whole(|call| shuffle(call, call.arg(1))),
    ),
    row("sub_group_broadcast_first", NUMBERS, "Tn(Tn)", Whole(|call| shuffle(call, first(call.cx)))),
    row(
        "sub_group_shuffle_xor",
        NUMBERS,
        "T(T, uint)",
        Whole(|call| shuffle(call, call.cx.lane() ^ call.arg(1))),
    ),
    row(
        "sub_group_shuffle_up",
        NUMBERS,
        "T(T, uint)",
        Whole(|call| shuffle(call, call.cx.lane() - call.arg(1))),
    ),
    row(
        "sub_group_shuffle_down",
        NUMBERS,
        "T(T, uint)",
        Whole(|call| shuffle(call, call.cx.lane() + call.arg(1))),
    ),
    row("sub_group_rotate", NUMBERS, "T(T, int)", Whole(|call| rotate(call, call.cx.max_sub_group_size()))),
    row("sub_group_clustered_rotate", NUMBERS, "T(T, int, uint)", Whole(|call| rotate(call, call.arg(2)))),
    row("sub_group_elect", FIXED, "int()", Whole(|call| first(call.cx).eq(call.cx.lane()).into())),
    row("sub_group_non_uniform_all", FIXED, "int(int)", Whole(|call| ballot(call.arg(0).eq(0)).eq(0).into())),
    row("sub_group_non_uniform_any", FIXED, "int(int)", Whole(|call| ballot(call.arg(0).ne(0)).ne(0).into())),
    row(
        "sub_group_non_uniform_all_equal",
        NUMBERS,
        "int(T)",
        Whole(|call| ballot(shuffle(call, first(call.cx))[0].ne(call.arg(0))).eq(0).into()),
    ),
    row("sub_group_ballot", FIXED, "uint4(int)", Whole(|call| as_vector(ballot(call.arg(0).ne(0))))),
    row(
        "sub_group_inverse_ballot",
        FIXED,
        "int(uint4)",
        Whole(|call| ((call.arg(0) >> call.cx.lane()) & 1).into()),
    ),
    row(
        "sub_group_ballot_bit_extract",
        FIXED,
        "int(uint4, uint)",
        Whole(|call| ((call.arg(0) >> call.arg(1)) & 1).into()),
    ),
    row(
        "sub_group_ballot_{bit_count|inclusive_scan|exclusive_scan}",
        FIXED,
        "uint(uint4)",
        Whole(|call| (call.arg(0) & reach(call)).unary(Unary::Popcount).into()),
    ),
    row(
        "sub_group_ballot_find_lsb",
        FIXED,
        "uint(uint4)",
        Whole(|call| call.arg(0).unary(Unary::Ctz).into()),
    ),
    row(
        "sub_group_ballot_find_msb",
        FIXED,
        "uint(uint4)",
        Whole(|call| ((call.arg(0) & reach(call)).unary(Unary::Clz) ^ 31).into()),
    ),
    row("get_sub_group_{eq|ge|gt|le|lt}_mask", FIXED, "uint4()", Whole(relation_mask)),
];

/// The first `count` work-items.
fn below(count: Val) -> Val {
    (count.constant(1) << count) - 1
}

/// The work-items that a scan or reduction covers if they are all active. A ballot has bits for a full sub-group.
fn reach<'a>(call: &Call<'a>) -> Val<'a> {
    let size =
        if call.name.contains("ballot") { call.cx.max_sub_group_size() } else { call.cx.sub_group_size() };
    below(extent(call.name, call.cx.lane(), size))
}

fn as_vector(set: Val) -> Vals {
    [set, set.constant(0), set.constant(0), set.constant(0)].into()
}

fn relation_mask<'a>(call: &Call<'a>) -> Vals<'a> {
    let (lower, own) = (below(call.cx.lane()), below(call.cx.lane()) + 1);
    let higher = below(call.cx.max_sub_group_size()) & !(lower | own);
    as_vector(match call.name.rsplit('_').nth(1) {
        Some("eq") => own,
        Some("ge") => higher | own,
        Some("gt") => higher,
        Some("le") => lower | own,
        _ => lower,
    })
}

/// The active work-items for which a condition holds.
fn ballot(condition: Val) -> Val {
    let cx = condition.cx;
    let set = scratch(cx, UInt).advance(cx.sub_group_start(), 1);
    atomic::apply(Atomic::Store, set, &[cx.constant(UInt, 0)]);
    cx.barrier();
    atomic::apply(Atomic::Update(Binary::Or), set, &[condition.to(UInt) << cx.lane()]);
    cx.barrier();
    let result = set.load(0);
    cx.barrier();
    result
}

fn active<'a>(cx: &'a Context<'a>) -> Val<'a> {
    ballot(cx.constant(Bool, 1))
}

fn first<'a>(cx: &'a Context<'a>) -> Val<'a> {
    active(cx).unary(Unary::Ctz)
}

/// Each component of the first argument, from another work-item.
fn shuffle<'a>(call: &Call<'a>, source: Val<'a>) -> Vals<'a> {
    let index = call.cx.sub_group_start() + (source & (SUB_GROUP_SIZE - 1)).to(ULong);
    call.args[0].iter().map(|&value| exchange(value, |slots| slots.get(index, 0))).collect()
}

fn rotate<'a>(call: &Call<'a>, cluster: Val<'a>) -> Vals<'a> {
    let (lane, size) = (call.cx.lane(), cluster.to(Int));
    let steps = (call.arg(1).rem(size) + size).bits();
    shuffle(call, lane / cluster * cluster + (lane + steps).rem(cluster))
}

/// Every work-item goes over all the slots of its sub-group, so no lane idles.
fn combine<'a>(call: &Call<'a>) -> Vals<'a> {
    let (cx, fold) = (call.cx, Fold::of(call));
    let members = match call.args.get(1) {
        Some(cluster) => active(cx) & (below(cluster[0]) << (cx.lane() & -cluster[0])),
        None if call.name.contains("non_uniform") => active(cx) & reach(call),
        None => reach(call),
    };
    let read = |slots: super::Slots<'a>| {
        let start = fold.neutral.unless(members.eq(0), fold.identity);
        (0..SUB_GROUP_SIZE as usize).fold(start, |total, at| {
            total
                .unless((members & (1 << at)).ne(0), (fold.apply)(total, slots.get(cx.sub_group_start(), at)))
        })
    };
    exchange(fold.value, read).into()
}
