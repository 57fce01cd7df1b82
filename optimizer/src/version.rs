//! Prepares a function for one tile: tests the assumptions, masks it, and finds the shapes that result.

use ferrocl_ir::{Binary, Builder, Compare, Def, Function, Inst, Op, Type, Value};

use crate::clean::clean;
use crate::mask::Masker;
use crate::rewrite::{Map, finish};
use crate::shape::{Analysis, Assumption, Forms, Scope, Shape, Shapes, Tile};
use crate::wide::Version;

/// How a function learns which work-items of the tile to run.
#[derive(Clone, Copy)]
pub enum Entry<'a> {
    /// A stretch takes the ends of the three item loops, and heeds those along these axes. It gives false, having
    /// done nothing, if an assumption fails.
    Stretch([Option<End>; 3]),
    /// A callee takes a mask after its other parameters. These are the shapes of them all.
    Call(&'a [Shape]),
}

#[derive(Clone, Copy)]
pub enum End {
    Known(u32),
    Given,
}

impl Entry<'_> {
    pub fn prepare(self, source: &Function, tile: Tile, forms: &mut Forms, speculates: bool) -> Version {
        let params = if let Entry::Call(shapes) = self { shapes } else { &[] };
        let shapes = Analysis { params, speculates, ..Analysis::new(source, forms, Scope::Tile(tile)) }.run();
        let b = match self {
            Entry::Stretch(_) => Builder::new(source.name.clone(), &[Type::I32; 3], &[Type::BOOL]),
            Entry::Call(_) => Builder::new(
                source.name.clone(),
                &[source.param_types(), vec![Type::BOOL]].concat(),
                &source.result_types,
            ),
        };
        let (given, map) = (b.params(), Map::new(source, &b.params()));
        let mut masker = Masker::new(b, map, &shapes, None);
        masker.b.reserve(source.insts.len());
        for &(inst, assumption) in &shapes.assumptions.list {
            assume(&mut masker, &shapes, forms, inst, assumption);
        }
        let mask = match self {
            Entry::Stretch(ends) => inside(&mut masker.b, ends, &given),
            Entry::Call(shapes) if shapes[shapes.len() - 1].is_uniform() => masker.b.bool(true),
            Entry::Call(_) => given[given.len() - 1],
        };
        let mut results = masker.body(mask);
        if let Entry::Stretch(_) = self {
            results.push(masker.b.bool(true));
        }
        masker.b.ret(&results);
        let function = clean(finish(masker.b));
        let shapes = Analysis { params, ..Analysis::new(&function, forms, Scope::Tile(tile)) }.run();
        Version { function, shapes, tile }
    }
}

fn inside(b: &mut Builder, ends: [Option<End>; 3], given: &[Value]) -> Value {
    (0..3).filter_map(|axis| Some((axis, ends[axis]?))).fold(b.bool(true), |mask, (axis, end)| {
        let position =
            b.pure(Op::Coordinate { axis: axis as u8, group: false, max: u32::MAX }, &[], Type::I32);
        let end = if let End::Known(end) = end { b.i32(end) } else { given[axis] };
        let is_before = b.lt(position, end);
        b.and(mask, is_before)
    })
}

/// Copies a pure expression to the start of the function.
fn early(masker: &mut Masker, value: Value) -> Value {
    let source = masker.map.source;
    if let (None, Def::Result(inst)) = (masker.map.try_get(value), source.values[value].def) {
        let args: ferrocl_ir::Values = source.args(inst).iter().map(|&arg| early(masker, arg)).collect();
        masker.map.emit(&mut masker.b, inst, &args);
    }
    masker.map.get(value)
}

fn settle(masker: &mut Masker, value: Value, copy: Value) {
    if let Def::Result(inst) = masker.map.source.values[value].def {
        masker.settled.insert(inst);
    }
    masker.map.set(value, copy);
}

fn require(b: &mut Builder, condition: Value) {
    let (fails, no) = (b.not(condition), b.bool(false));
    b.brk_if(fails, Function::BODY, &[no]);
}

/// Each assumed operation is monotonic in its running operand, so it is enough to test the least and the greatest.
fn assume(masker: &mut Masker, shapes: &Shapes, forms: &Forms, inst: Inst, assumption: Assumption) {
    let source = masker.map.source;
    let (op, args, result) = (source.op(inst), source.args(inst), source.result(inst));
    if op == Op::Select {
        let (condition, wanted) =
            (early(masker, args[0]), masker.b.bool(assumption == Assumption::Operand(1)));
        let differs = masker.b.xor(condition, wanted);
        let agrees = masker.b.not(differs);
        require(&mut masker.b, agrees);
        return settle(masker, args[0], wanted);
    }
    let running = usize::from(shapes[args[0]].is_uniform());
    let (copies, offsets) =
        ([args[0], args[1]].map(|arg| early(masker, arg)), &forms[shapes[args[running]].form].offsets);
    let (b, items) = (&mut masker.b, 0..offsets.len());
    let extremes = [items.clone().min_by_key(|&item| offsets[item]), items.max_by_key(|&item| offsets[item])]
        .map(Option::unwrap_or_default);
    let ends = extremes.map(|item| b.extract(copies[running], item));
    let other = b.extract(copies[1 - running], 0);
    let span = offsets[extremes[1]] - offsets[extremes[0]];
    if let Op::Compare(test @ (Compare::Eq | Compare::Ne)) = op {
        let distance = b.sub(other, ends[0]);
        let (is_missed, outcome) = (b.ugt(distance, span), b.bool(test == Compare::Ne));
        require(b, is_missed);
        return settle(masker, result, outcome);
    }
    let low = shapes[args[running]].low.plus(offsets[extremes[0]]);
    let cannot_wrap = low.count < 31 && low.bits + (span as u64) < 1 << low.count;
    if !cannot_wrap {
        let is_signed = matches!(
            op,
            Op::Compare(Compare::Lt | Compare::Le) | Op::Binary(Binary::Div | Binary::Min | Binary::Max)
        );
        let in_order = b.compare(if is_signed { Compare::Le } else { Compare::ULe }, ends[0], ends[1]);
        require(b, in_order);
    }
    let outcomes = ends
        .map(|end| b.pure(op, &if running == 0 { [end, other] } else { [other, end] }, source.ty(result)));
    let (holds, copy) = match op {
        Op::Compare(_) => {
            let differ = b.xor(outcomes[0], outcomes[1]);
            (b.not(differ), outcomes[0])
        }
        Op::Binary(Binary::Min) => (b.le(ends[1], other), copies[running]),
        Op::Binary(Binary::UMin) => (b.ule(ends[1], other), copies[running]),
        Op::Binary(Binary::Max) => (b.ge(ends[0], other), copies[running]),
        Op::Binary(Binary::UMax) => (b.uge(ends[0], other), copies[running]),
        _ => (b.eq(outcomes[0], outcomes[1]), outcomes[0]),
    };
    require(b, holds);
    settle(masker, result, copy);
}
