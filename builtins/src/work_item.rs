//! The work-item functions, barriers, fences, and the questions that generic pointers answer.

use ferrocl_ir::{Op, Query, Space, Type};

use crate::call::Call;
use crate::constants::{GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE, ORDER_RELAXED, SUB_GROUP_SIZE};
use crate::expr::{Context, Val, Vals};
use crate::table::{Body::*, FIXED, Row, row};
use crate::types::Scalar::*;

const fn by_dimension(name: &'static str, body: fn(Val) -> Val) -> Row {
    row(name, FIXED, "ulong(uint)", Unary(body))
}

const fn count(name: &'static str, body: for<'a> fn(&Call<'a>) -> Vals<'a>) -> Row {
    row(name, FIXED, "uint()", Whole(body))
}

pub(crate) const ROWS: &[Row] = &[
    by_dimension("get_global_id", |dimension| along(Query::GlobalId, dimension, 0)),
    by_dimension("get_local_id", |dimension| along(Query::LocalId, dimension, 0)),
    by_dimension("get_group_id", |dimension| along(Query::GroupId, dimension, 0)),
    by_dimension("get_global_offset", |dimension| along(Query::GlobalOffset, dimension, 0)),
    by_dimension("get_global_size", |dimension| along(Query::GlobalSize, dimension, 1)),
    by_dimension("get_local_size", |dimension| along(Query::LocalSize, dimension, 1)),
    by_dimension("get_enqueued_local_size", |dimension| along(Query::EnqueuedLocalSize, dimension, 1)),
    by_dimension("get_num_groups", |dimension| along(Query::NumGroups, dimension, 1)),
    row("get_global_linear_id", FIXED, "ulong()", Whole(|call| call.cx.global_index().into())),
    row("get_local_linear_id", FIXED, "ulong()", Whole(|call| call.cx.local_index().into())),
    count("get_work_dim", |call| call.cx.query(Query::WorkDim, 0).into()),
    count("get_sub_group_size", |call| call.cx.sub_group_size().into()),
    count("get_max_sub_group_size", |call| call.cx.max_sub_group_size().into()),
    count("get_num_sub_groups", |call| sub_groups(call.cx.volume(Query::LocalSize)).into()),
    count("get_enqueued_num_sub_groups", |call| sub_groups(call.cx.volume(Query::EnqueuedLocalSize)).into()),
    count("get_sub_group_id", |call| (call.cx.local_index() / SUB_GROUP_SIZE).into()),
    count("get_sub_group_local_id", |call| call.cx.lane().into()),
    row("barrier", FIXED, "void(uint)", Action(|call| call.cx.barrier())),
    row("{work|sub}_group_barrier", FIXED, "void(uint{|, int})", Action(|call| call.cx.barrier())),
    row("{|read_|write_}mem_fence", FIXED, "void(uint)", Action(fence)),
    row("atomic_work_item_fence", FIXED, "void(uint, int, int)", Action(fence)),
    row("to_global", FIXED, "global void*(void*)", Whole(|call| to_space(call, Space::Global))),
    row("to_local", FIXED, "local void*(void*)", Whole(|call| to_space(call, Space::Local))),
    row("to_private", FIXED, "private void*(void*)", Whole(|call| to_space(call, Space::Private))),
    row(
        "get_fence",
        FIXED,
        "uint(void*)",
        Whole(|call| {
            call.cx
                .constant(UInt, GLOBAL_MEM_FENCE)
                .unless(points_into(call, Space::Local), LOCAL_MEM_FENCE)
                .into()
        }),
    ),
];

impl<'a> Context<'a> {
    pub fn query(&'a self, query: Query, dimension: u8) -> Val<'a> {
        self.make(ULong, |b| b.query(query, dimension))
    }

    /// The product of a size over the dimensions.
    pub fn volume(&'a self, size: Query) -> Val<'a> {
        self.query(size, 0) * self.query(size, 1) * self.query(size, 2)
    }

    fn linear(&'a self, id: impl Fn(u8) -> Val<'a>, size: Query) -> Val<'a> {
        (id(2) * self.query(size, 1) + id(1)) * self.query(size, 0) + id(0)
    }

    pub fn local_index(&'a self) -> Val<'a> {
        self.linear(|axis| self.query(Query::LocalId, axis), Query::LocalSize)
    }

    fn global_index(&'a self) -> Val<'a> {
        let id = |axis| self.query(Query::GlobalId, axis) - self.query(Query::GlobalOffset, axis);
        self.linear(id, Query::GlobalSize)
    }

    /// The local index of the sub-group's first work-item.
    pub fn sub_group_start(&'a self) -> Val<'a> {
        self.local_index() / SUB_GROUP_SIZE * SUB_GROUP_SIZE
    }

    /// The work-item's index in its sub-group.
    pub fn lane(&'a self) -> Val<'a> {
        self.local_index().to(UInt) & (SUB_GROUP_SIZE - 1)
    }

    pub fn max_sub_group_size(&'a self) -> Val<'a> {
        self.volume(Query::EnqueuedLocalSize).to(UInt).min(SUB_GROUP_SIZE)
    }

    pub fn sub_group_size(&'a self) -> Val<'a> {
        (self.volume(Query::LocalSize) - self.sub_group_start()).to(UInt).min(SUB_GROUP_SIZE)
    }
}

fn along(query: Query, dimension: Val, beyond: i32) -> Val {
    let cx = dimension.cx;
    match dimension.known() {
        Some(axis @ 0.0..3.0) => cx.query(query, axis as u8),
        _ => (0..3).fold(cx.constant(ULong, beyond), |value, axis| {
            value.unless(dimension.eq(u32::from(axis)), cx.query(query, axis))
        }),
    }
}

fn sub_groups(items: Val) -> Val {
    (items + (SUB_GROUP_SIZE - 1)) / SUB_GROUP_SIZE
}

/// A work-group runs on one thread, so only global memory needs the processor's help.
fn fence(call: &Call) {
    let is_relaxed = call.args.get(1).is_some_and(|order| order[0].known() == Some(ORDER_RELAXED.into()));
    if !is_relaxed && call.arg(0).known() != Some(LOCAL_MEM_FENCE.into()) {
        call.cx.build(|b| b.emit(Op::Fence, &[], &[]));
    }
}

fn points_into<'a>(call: &Call<'a>, space: Space) -> Val<'a> {
    let pointer = call.pointer(0);
    match (pointer.space, space) {
        (Space::Generic, Space::Global) => {
            !points_into(call, Space::Local) & !points_into(call, Space::Private)
        }
        (Space::Generic, _) => {
            call.cx.make(Bool, |b| b.pure(Op::InSpace(space), &[pointer.base.raw], Type::BOOL))
        }
        (known, _) => call.cx.constant(Bool, i32::from(known == space)),
    }
}

fn to_space<'a>(call: &Call<'a>, space: Space) -> Vals<'a> {
    points_into(call, space).select(call.arg(0), 0).into()
}
