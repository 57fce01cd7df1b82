//! Vector loads and stores, and copies between global and local memory.

use ferrocl_ir::Query;

use crate::call::{Address, Call};
use crate::expr::Vals;
use crate::hooks::Hook;
use crate::table::{Body::*, FIXED, NUMBERS, Row, row};
use crate::types::Rounding;
use crate::types::Scalar::*;

pub(crate) const ROWS: &[Row] = &[
    row("vload#", NUMBERS, "Tn(ulong, const T*)", Whole(load)),
    row("vstore#", NUMBERS, "void(Tn, ulong, T*)", Action(store)),
    row("vload{|a}_half#", FIXED, "floatn(ulong, const half*)", Whole(load)),
    row("vstore{|a}_half#{|_rte|_rtz|_rtp|_rtn}", &[Float, Double], "void(Tn, ulong, half*)", Action(store)),
    row(
        "async_work_group_copy",
        NUMBERS,
        "event_t(local Tn*, const global Tn*, ulong, event_t); event_t(global Tn*, const local Tn*, ulong, event_t)",
        Whole(copy),
    ),
    row(
        "async_work_group_strided_copy",
        NUMBERS,
        "event_t(local Tn*, const global Tn*, ulong, ulong, event_t);\
         event_t(global Tn*, const local Tn*, ulong, ulong, event_t)",
        Whole(copy),
    ),
    row("wait_group_events", FIXED, "void(int, event_t*)", Action(wait)),
    // It is only a hint, and the processor's own prefetcher needs none.
    row("prefetch", FIXED, "void(const global void*, ulong)", Action(|_| ())),
];

/// The vector that the last two arguments name. The aligned functions give three components the room of four.
fn vector<'a>(call: &Call<'a>, width: usize) -> Address<'a> {
    let last = call.args.len() - 1;
    let stride = if call.name.contains("a_half") { width.next_power_of_two() } else { width };
    call.pointer(last).advance(call.arg(last - 1), stride)
}

fn load<'a>(call: &Call<'a>) -> Vals<'a> {
    let source = vector(call, call.result_width());
    (0..call.result_width()).map(|at| source.load(at)).collect()
}

fn store(call: &Call) {
    let target = vector(call, call.args[0].len());
    let mode = Rounding::of(call.name).unwrap_or(Rounding::NearestEven);
    let values: Vals = call.args[0].iter().map(|x| x.rounded_to(target.element, mode)).collect();
    values.iter().enumerate().for_each(|(at, &value)| target.store(at, value));
}

/// The work-items share the copy and do it at once. Waiting for it is a barrier.
fn copy<'a>(call: &Call<'a>) -> Vals<'a> {
    let (cx, width) = (call.cx, call.pointer(0).width.next_power_of_two());
    let is_strided = call.args.len() == 5;
    let is_sparse = |pointer: Address| is_strided && pointer.space == ferrocl_ir::Space::Global;
    if cx.mode.is_checked {
        let [target, source] = [0, 1].map(|at| call.pointer(at));
        let stride = |pointer| if is_sparse(pointer) { call.arg(3) } else { cx.constant(ULong, 1) };
        let size = cx.constant(ULong, width as u32 * target.element.size());
        let event = call.arg(call.args.len() - 1);
        let operands = [target.base, source.base, call.arg(2), size, stride(target), stride(source), event];
        return cx.hook(Hook::Copy, &operands).into_iter().collect();
    }
    // Without a stride, components are as good as elements, and neighbours in memory stay neighbours in lanes.
    let (count, unit) = if is_strided { (call.arg(2), width) } else { (call.arg(2) * width, 1) };
    let step = |[index]: [_; 1]| {
        let [target, source] = [0, 1].map(|at| call.pointer(at)).map(|pointer| {
            pointer.advance(if is_sparse(pointer) { call.arg(3) * index } else { index }, unit)
        });
        let values: Vals = (0..unit).map(|at| source.load(at)).collect();
        values.iter().enumerate().for_each(|(at, &value)| target.store(at, value));
    };
    cx.repeat(
        [cx.constant(ULong, 0)],
        |[start]| start.lt(count),
        |[start]| {
            let index = start + cx.local_index();
            cx.when(index.lt(count), || step([index]));
            [start + cx.volume(Query::LocalSize)]
        },
    );
    call.args[call.args.len() - 1].clone()
}

fn wait(call: &Call) {
    let (cx, events) = (call.cx, Address { element: ULong, ..call.pointer(1) });
    if cx.mode.is_checked {
        cx.repeat(
            [cx.constant(Int, 0)],
            |[index]| index.lt(call.arg(0)),
            |[index]| {
                cx.hook(Hook::Wait, &[events.advance(index, 1).load(0)]);
                [index + 1]
            },
        );
    }
    cx.barrier();
}
