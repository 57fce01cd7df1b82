//! The functions that the work-items of a work-group or sub-group call together.
//!
//! Each work-item puts its value in its slot of the scratch memory, reads what it needs after a barrier, and waits
//! again before the slots are reused. Values combine in the order of the work-items, so sums are reproducible.

mod sub_group;
mod work_group;

use ferrocl_ir::{Query, Space};

use crate::call::{Address, Call};
use crate::expr::{Context, Val};
use crate::math::{fmax, fmin};
use crate::types::Scalar::{self, *};
pub(crate) use sub_group::ROWS as SUB_GROUP_ROWS;
pub(crate) use work_group::ROWS as WORK_GROUP_ROWS;

fn scratch<'a>(cx: &'a Context<'a>, element: Scalar) -> Address<'a> {
    Address { base: cx.query(Query::Scratch, 0), space: Space::Local, element, width: 1 }
}

/// One value of each work-item, by local index.
#[derive(Clone, Copy)]
struct Slots<'a> {
    first: Address<'a>,
    ty: Scalar,
}

impl<'a> Slots<'a> {
    fn get(self, index: Val<'a>, offset: usize) -> Val<'a> {
        Val { ty: self.ty, ..self.first.advance(index, 1).load(offset) }
    }

    fn set(self, index: Val<'a>, value: Val<'a>) {
        self.first.advance(index, 1).store(0, value);
    }
}

/// Shares `value` with the group, for as long as `read` runs.
fn exchange<'a>(value: Val<'a>, read: impl FnOnce(Slots<'a>) -> Val<'a>) -> Val<'a> {
    // Slots hold whole IR values, since processors gather no less than 32 bits.
    let (cx, ty) = (value.cx, value.ty);
    let slots = Slots { first: scratch(cx, if ty.size() < 4 { UInt } else { ty }), ty };
    slots.set(cx.local_index(), value);
    cx.barrier();
    let result = read(slots);
    cx.barrier();
    result
}

/// What a reduction, scan or vote combines, and how.
struct Fold<'a> {
    value: Val<'a>,
    apply: fn(Val<'a>, Val<'a>) -> Val<'a>,
    /// The result for no values.
    identity: Val<'a>,
    /// Leaves any value as it is, which the identity does not do for a NaN or a negative zero.
    neutral: Val<'a>,
}

impl<'a> Fold<'a> {
    fn of(call: &Call<'a>) -> Self {
        let operation = call.name.rsplit('_').next().unwrap_or_default();
        let is_logical = call.name.contains("logical") || matches!(operation, "all" | "any");
        let value = if is_logical { call.arg(0).ne(0).to(Int) } else { call.arg(0) };
        let [least, greatest] = match value.ty.is_float() {
            true => [f64::NEG_INFINITY, f64::INFINITY].map(|limit| value.constant(limit)),
            false => [value.ty.range().0, value.ty.range().1].map(|limit| value.constant(limit)),
        };
        let (apply, identity): (fn(Val<'a>, Val<'a>) -> Val<'a>, _) = match operation {
            "add" => (|x, y| x + y, value.constant(0)),
            "mul" => (|x, y| x * y, value.constant(1)),
            "min" => (fmin, greatest),
            "max" => (fmax, least),
            "and" | "all" => (|x, y| x & y, value.constant(if is_logical { 1 } else { -1 })),
            "or" | "any" => (|x, y| x | y, value.constant(0)),
            _ => (|x, y| x ^ y, value.constant(0)),
        };
        let neutral = match operation {
            "add" if value.ty.is_float() => value.constant(-0.0),
            "min" | "max" if value.ty.is_float() && !call.cx.mode.is_finite => value.constant(f64::NAN),
            _ => identity,
        };
        Fold { value, apply, identity, neutral }
    }
}

/// How many of the first work-items a function combines, given this one's index and the size of its group.
fn extent<'a>(name: &str, own: Val<'a>, size: Val<'a>) -> Val<'a> {
    match name {
        _ if name.contains("exclusive") => own,
        _ if name.contains("inclusive") => own + 1,
        _ => size,
    }
}
