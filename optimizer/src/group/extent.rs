//! Shortens the loops of a stretch that does nothing past some local id, as in a reduction.

use ferrocl_ir::{Binary, Compare, Convert, Effect, Function, Inst, Op, Value};

use crate::clean::clean;
use crate::layout::IN_TILE;
use crate::rewrite::replace;

type Extent = [u32; 3];

/// The box of work-items that a stretch has an effect for, and the stretch simplified for that box.
pub fn narrow_extent(stretch: &Function, size: Extent) -> Option<(Extent, Function)> {
    let mut needed = [1; 3];
    survey(stretch, stretch.body(), size, &mut needed);
    if needed == size {
        return None;
    }
    let narrowed = replace(stretch, |b, map, inst| {
        let Op::Coordinate { axis: axis @ ..IN_TILE, group: false, .. } = stretch.op(inst) else {
            return false;
        };
        let (max, ty) = (needed[usize::from(axis)] - 1, stretch.ty(stretch.result(inst)));
        map.define(
            inst,
            b.pure(if max == 0 { Op::Const(0) } else { Op::Coordinate { axis, group: false, max } }, &[], ty),
        );
        true
    });
    Some((needed, clean(narrowed)))
}

fn survey(function: &Function, region: &[Inst], mut reached: Extent, needed: &mut Extent) {
    for &inst in region {
        match function.op(inst) {
            Op::If(label) => {
                let (construct, condition) = (&function.constructs[label], function.args(inst)[0]);
                let arms = [true, false].map(|holds| restrict(function, condition, holds, reached));
                construct
                    .regions
                    .iter()
                    .zip(arms)
                    .for_each(|(arm, reached)| survey(function, arm, reached, needed));
                if construct.breaks == construct.regions[1] {
                    reached = arms[1];
                }
            }
            Op::Block(label) | Op::Loop(label) => {
                survey(function, function.region(label, 0), reached, needed)
            }
            op if op.effect() == Effect::Writes => {
                *needed = [0, 1, 2].map(|axis| needed[axis].max(reached[axis]))
            }
            _ => {}
        }
    }
}

/// The part of a box in which a condition can have this outcome.
fn restrict(function: &Function, condition: Value, holds: bool, mut extent: Extent) -> Extent {
    match function.def(condition) {
        Some((Op::Binary(op), &[a, b])) if op == if holds { Binary::And } else { Binary::Or } => {
            restrict(function, b, holds, restrict(function, a, holds, extent))
        }
        Some((Op::Compare(test), &[a, b])) => {
            let (test, a, b) = if holds { (test, a, b) } else { (test.negated(false), b, a) };
            let (a, b) = if test == Compare::Eq && function.constant(a).is_some() { (b, a) } else { (a, b) };
            let limit = function.constant(b).filter(|&limit| limit < 1 << 30).map(|limit| limit as u32);
            if let (Some(axis), Some(limit), false) = (local_axis(function, a), limit, test == Compare::Ne) {
                extent[axis] =
                    extent[axis].min(limit + u32::from(!matches!(test, Compare::Lt | Compare::ULt)));
            }
            extent
        }
        _ => extent,
    }
}

fn local_axis(function: &Function, value: Value) -> Option<usize> {
    match function.def(value)? {
        (Op::Coordinate { axis: axis @ ..IN_TILE, group: false, .. }, _) => Some(axis.into()),
        (Op::Convert(Convert::ZExt | Convert::SExt), &[inner]) => local_axis(function, inner),
        _ => None,
    }
}
