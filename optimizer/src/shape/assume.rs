//! Guesses that hold for nearly every tile: a bounds check gives one answer, a clamp does nothing, a flat index
//! stays in one row. Each is tested when a tile starts, and a tile that fails runs the general code.

use ferrocl_ir::{Binary, Compare, EntityRef, Function, Inst, Op, Value};

use super::{Form, Forms, LowBits, Shape, span};

/// More tests than this would cost a tile more than they save.
const MOST_ASSUMPTIONS: usize = 40;

/// How many operations deep a tested value may be.
const DEEPEST: u8 = 40;

/// Values that lie further apart than this are too likely to straddle a bound.
const LONGEST_SPAN: u64 = 1 << 14;

/// A constant divisor must be this many times the span of the dividend.
const SPANS_PER_ROW: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// A comparison or a quotient is the same for all work-items.
    Uniform,
    /// A minimum, a maximum or a select is this one of its operands.
    Operand(usize),
}

pub struct Assumptions {
    /// In the order in which they must be tested.
    pub list: Vec<(Inst, Assumption)>,
    /// For a value that can be computed when the tile starts, the depth of its expression; otherwise 0.
    depths: Vec<u8>,
}

impl Assumptions {
    pub(super) fn new(function: &Function, speculates: bool) -> Assumptions {
        Assumptions { list: Vec::new(), depths: vec![0; if speculates { function.values.len() } else { 0 }] }
    }

    /// Makes an assumption about a pure instruction if one improves on `form`, and gives the shape that follows.
    pub(super) fn consider(
        &mut self,
        function: &Function,
        forms: &Forms,
        inst: Inst,
        shapes: &[Shape],
        form: Form,
    ) -> Option<Shape> {
        let (op, args, result) = (function.op(inst), function.args(inst), function.result(inst));
        // An analysis that does not speculate keeps no depths.
        if self.depths.is_empty() {
            return None;
        }
        let depth = |value: Value| match function.def(value) {
            Some((Op::Coordinate { .. }, _)) => Some(1),
            _ => Some(self.depths[value.index()]).filter(|depth| (1..DEEPEST).contains(depth)),
        };
        let deepest = args.iter().try_fold(0, |deepest, &arg| Some(depth(arg)?.max(deepest)));
        let is_early = op == Op::Select && depth(args[0]).is_some();
        self.depths[result.index()] = deepest.map_or(0, |depth| depth + 1);
        if form == Form::UNIFORM || (deepest.is_none() && !is_early) {
            return None;
        }
        let assumption = match self.list.iter().find(|&&(other, _)| other == inst) {
            Some(_) if is_early && deepest.is_none() => {
                // The choices may have changed shape since a loop around them was last walked.
                self.list.retain(|&(other, _)| other != inst);
                self.choose(function, forms, inst, shapes)?
            }
            Some(&(_, assumption)) => return Some(shape_under(assumption, shapes)),
            None if self.list.len() < MOST_ASSUMPTIONS => self.choose(function, forms, inst, shapes)?,
            None => return None,
        };
        self.list.push((inst, assumption));
        Some(shape_under(assumption, shapes))
    }

    fn choose(&self, function: &Function, forms: &Forms, inst: Inst, shapes: &[Shape]) -> Option<Assumption> {
        let args = function.args(inst);
        let ty = function.ty(*args.last()?);
        if !ty.is_int() {
            return None;
        }
        let runs = |shape: Shape| forms[shape.form].has_offsets && forms[shape.form].leaders.len() == 1;
        let pair = &shapes[shapes.len().checked_sub(2)?..];
        let running = (0..2).find(|&at| runs(pair[at]) && pair[1 - at].is_uniform())?;
        let span = span(&forms[pair[running].form].offsets);
        // A value that is known in every lane starts afresh in each tile, and is likely to straddle the bound.
        let is_periodic = pair[running].low.constant(ty).is_some();
        match function.op(inst) {
            _ if is_periodic || span > LONGEST_SPAN => None,
            Op::Compare(test) => {
                let could_be_aligned =
                    matches!(test, Compare::Eq | Compare::Ne) && is_remainder(function, args[running]);
                (!could_be_aligned).then_some(Assumption::Uniform)
            }
            Op::Binary(Binary::Min | Binary::Max | Binary::UMin | Binary::UMax) => {
                Some(Assumption::Operand(running))
            }
            Op::Binary(Binary::Div | Binary::UDiv) if running == 0 => {
                let is_long = function.constant(args[1]).is_none_or(|divisor| divisor / SPANS_PER_ROW > span);
                is_long.then_some(Assumption::Uniform)
            }
            Op::Select if shapes[0].is_uniform() && self.rests_on_assumption(function, args[0], 3) => {
                Some(Assumption::Operand(1 + running))
            }
            _ => None,
        }
    }

    /// Whether a condition is uniform only by assumption, and so depends on where in a row the tile is.
    fn rests_on_assumption(&self, function: &Function, condition: Value, depth: u32) -> bool {
        self.list.iter().any(|&(inst, _)| function.result(inst) == condition)
            || (depth > 0
                && function.def(condition).is_some_and(|(_, args)| {
                    args.iter().any(|&arg| {
                        function.ty(arg).is_bool() && self.rests_on_assumption(function, arg, depth - 1)
                    })
                }))
    }
}

/// Whether a value is the low bits of another, fewer than a long row has.
fn is_remainder(function: &Function, value: Value) -> bool {
    matches!(function.def(value), Some((Op::Binary(Binary::And), &[_, mask])) if function.constant(mask).is_some_and(|mask| mask < 127))
}

fn shape_under(assumption: Assumption, operands: &[Shape]) -> Shape {
    match assumption {
        Assumption::Uniform => Shape { form: Form::UNIFORM, low: LowBits::NONE, is_data: false },
        Assumption::Operand(at) => operands[at],
    }
}
