//! The work-group functions.

use ferrocl_ir::{Hint, Query};

use super::{Fold, Slots, exchange, extent};
use crate::call::Call;
use crate::expr::Vals;
use crate::table::{Body::Whole, FIXED, NUMBERS, Row, row};
use crate::types::Scalar::ULong;

pub(crate) const ROWS: &[Row] = &[
    row("work_group_{reduce|scan_inclusive|scan_exclusive}_{add|min|max}", NUMBERS, "T(T)", Whole(combine)),
    row("work_group_{all|any}", FIXED, "int(int)", Whole(combine)),
    row("work_group_broadcast", NUMBERS, "T(T, ulong{|, ulong|, ulong, ulong})", Whole(broadcast)),
];

fn broadcast<'a>(call: &Call<'a>) -> Vals<'a> {
    let cx = call.cx;
    let ids = call.args[1..].iter().zip(0..3).rev();
    let index =
        ids.fold(cx.constant(ULong, 0), |index, (id, axis)| index * cx.query(Query::LocalSize, axis) + id[0]);
    exchange(call.arg(0), |slots| slots.get(index.min(cx.volume(Query::LocalSize) - 1), 0)).into()
}

/// One work-item turns the slots into running totals, and each then reads the one that it needs.
fn combine<'a>(call: &Call<'a>) -> Vals<'a> {
    let (cx, fold) = (call.cx, Fold::of(call));
    let (own, size) = (cx.local_index(), cx.volume(Query::LocalSize));
    let read = |slots: Slots<'a>| {
        cx.when(own.eq(0), || {
            let step = |[index, total]: [_; 2]| {
                let total = (fold.apply)(total, slots.get(index, 0));
                slots.set(index, total);
                [index + 1, total]
            };
            cx.repeat([own.constant(1), slots.get(own.constant(0), 0)], |[index, _]| index.lt(size), step);
        });
        cx.barrier();
        let count = extent(call.name, own, size);
        cx.branch(count.ne(0), Hint::None, || [slots.get(count - 1, 0)], || [fold.identity])[0]
    };
    exchange(fold.value, read).into()
}
