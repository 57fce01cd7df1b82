//! The functions that a whole work-group or sub-group calls together.
//!
//! Each work-item puts its value in its slot of the scratch memory, reads what it needs after a barrier, and waits
//! again before the slots are reused. Values combine in the order of the work-items, so sums are reproducible.

use ferrocl_ir::{Query, Space};

use crate::call::{Address, Call};
use crate::constants::SUB_GROUP_SIZE;
use crate::expr::{Val, Vals};
use crate::math::{fmax, fmin};
use crate::table::{Body::Whole, FIXED, NUMBERS, Row, row};
use crate::types::Scalar::*;

pub(crate) const ROWS: &[Row] = &[
    row(
        "{work|sub}_group_{reduce|scan_inclusive|scan_exclusive}_{add|min|max}",
        NUMBERS,
        "T(T)",
        Whole(combine),
    ),
    row("{work|sub}_group_{all|any}", FIXED, "int(int)", Whole(combine)),
    row("work_group_broadcast", NUMBERS, "T(T, ulong{|, ulong|, ulong, ulong})", Whole(broadcast)),
    row(
        "sub_group_{broadcast|shuffle}",
        NUMBERS,
        "Tn(Tn, uint)",
        Whole(|call| shuffle(call, |_, lane| lane)),
    ),
    row("sub_group_shuffle_xor", NUMBERS, "T(T, uint)", Whole(|call| shuffle(call, |own, mask| own ^ mask))),
    row("sub_group_shuffle_up", NUMBERS, "T(T, uint)", Whole(|call| shuffle(call, |own, delta| own - delta))),
    row(
        "sub_group_shuffle_down",
        NUMBERS,
        "T(T, uint)",
        Whole(|call| shuffle(call, |own, delta| own + delta)),
    ),
];

/// Shares `value` with the group, for as long as `read` runs.
fn exchange<'a>(value: Val<'a>, read: impl FnOnce(Address<'a>) -> Val<'a>) -> Val<'a> {
    // Slots hold whole IR values, since processors gather no less than 32 bits.
    let (cx, element) = (value.cx, if value.ty.size() < 4 { UInt } else { value.ty });
    let slots = Address { base: cx.query(Query::Scratch, 0), space: Space::Local, element, width: 1 };
    slots.advance(cx.local_index(), 1).store(0, value);
    cx.barrier();
    let result = read(slots);
    cx.barrier();
    Val { ty: value.ty, ..result }
}

fn broadcast<'a>(call: &Call<'a>) -> Vals<'a> {
    let cx = call.cx;
    let ids = call.args[1..].iter().zip(0..3).rev();
    let index =
        ids.fold(cx.constant(ULong, 0), |index, (id, axis)| index * cx.query(Query::LocalSize, axis) + id[0]);
    let index = index.min(cx.volume(Query::LocalSize));
    exchange(call.arg(0), |slots| slots.advance(index, 1).load(0)).into()
}

fn shuffle<'a>(call: &Call<'a>, source: fn(Val<'a>, Val<'a>) -> Val<'a>) -> Vals<'a> {
    let lane = source(call.cx.local_index().to(UInt), call.arg(1)) & (SUB_GROUP_SIZE - 1);
    let index = call.cx.sub_group_start() + lane.to(ULong);
    call.args[0].iter().map(|&value| exchange(value, |slots| slots.advance(index, 1).load(0))).collect()
}

struct Operation<'a> {
    apply: fn(Val<'a>, Val<'a>) -> Val<'a>,
    identity: Val<'a>,
}

impl<'a> Operation<'a> {
    fn named(name: &str, like: Val<'a>) -> Self {
        let limits = match like.ty.is_float() {
            true => [f64::NEG_INFINITY, f64::INFINITY].map(|limit| like.constant(limit)),
            false => [like.ty.range().0, like.ty.range().1].map(|limit| like.constant(limit)),
        };
        match name.rsplit('_').next() {
            Some("min" | "all") => Operation { apply: fmin, identity: limits[1] },
            Some("max" | "any") => Operation { apply: fmax, identity: limits[0] },
            _ => Operation { apply: |x, y| x + y, identity: like.constant(0) },
        }
    }

    fn load(&self, slot: Address<'a>, offset: usize) -> Val<'a> {
        Val { ty: self.identity.ty, ..slot.load(offset) }
    }

    /// Every work-item combines the first `count` slots of its sub-group, so all lanes are busy.
    fn over_sub_group(&self, slots: Address<'a>, count: Val<'a>) -> Val<'a> {
        let first = slots.advance(count.cx.sub_group_start(), 1);
        let total = (1..SUB_GROUP_SIZE as usize).fold(self.load(first, 0), |total, at| {
            total.unless(count.to(Int).gt(at), (self.apply)(total, self.load(first, at)))
        });
        total.unless(count.eq(0), self.identity)
    }

    /// One work-item turns the slots into running totals, and each then reads that of the first `count`.
    fn over_work_group(&self, slots: Address<'a>, count: Val<'a>) -> Val<'a> {
        let cx = count.cx;
        cx.when(cx.local_index().eq(0), || {
            let start = [cx.constant(ULong, 1), self.load(slots, 0)];
            cx.repeat(
                start,
                |[index, _]| index.lt(cx.volume(Query::LocalSize)),
                |[index, total]| {
                    let total = (self.apply)(total, self.load(slots.advance(index, 1), 0));
                    slots.advance(index, 1).store(0, total);
                    [index + 1, total]
                },
            );
        });
        cx.barrier();
        let last = || [self.load(slots.advance(count - 1, 1), 0)];
        cx.branch(count.ne(0), ferrocl_ir::Hint::None, last, || [self.identity])[0]
    }
}

fn combine<'a>(call: &Call<'a>) -> Vals<'a> {
    let (cx, name) = (call.cx, call.name);
    let is_vote = name.ends_with("all") || name.ends_with("any");
    let value = if is_vote { call.arg(0).ne(0).to(Int) } else { call.arg(0) };
    let operation = Operation::named(name, value);
    let count = |own: Val<'a>, size: Val<'a>| match name {
        _ if name.contains("exclusive") => own,
        _ if name.contains("inclusive") => own + 1,
        _ => size,
    };
    let read = |slots| match name.starts_with("sub") {
        true => {
            let own = cx.local_index().to(UInt) & (SUB_GROUP_SIZE - 1);
            operation.over_sub_group(slots, count(own, cx.sub_group_size()))
        }
        false => operation.over_work_group(slots, count(cx.local_index(), cx.volume(Query::LocalSize))),
    };
    exchange(value, read).into()
}
