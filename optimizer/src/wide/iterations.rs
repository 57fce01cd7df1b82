//! Puts the iterations of a loop in the lanes, where work-items run one at a time.
//!
//! That suits kernels written for CPUs: a few work-items, each with a long row of its own. The loop's body becomes a
//! stretch whose work-items are its iterations. The few that are left over run as before.

use ferrocl_ir::{
    Access, Binary, Builder, Effect, Function, Inst, Label, Mem, MemoryOperands, Op, Space, Type, Value,
    Values,
};
use rustc_hash::FxHashMap;

use super::Widen;
use super::lanes::{get, put};
use crate::Specialization;
use crate::choose::Chooser;
use crate::clean::clean;
use crate::launch::{Items, run_items};
use crate::layout::IN_TILE;
use crate::loops::{Counted, Tested, jumps_out};
use crate::memory::Place;
use crate::rewrite::{Map, Rewrite, finish, parts};

/// The most iterations in a tile, and so the partial results of each reduction.
const MOST_ITERATIONS: u32 = 64;

/// The most that a loop's body may cost.
const LARGEST: u32 = 600;

/// What a loop does to a parameter in each iteration.
#[derive(Clone, Copy)]
enum Update {
    /// Adds a constant.
    Step(u64),
    /// Joins it with another value, by an operation that may be done in any order.
    Reduce(Binary, Value),
}

/// A counted loop whose iterations do not depend on each other.
pub struct Independent<'a> {
    tested: Tested<'a>,
    counted: Counted,
    updates: Vec<Update>,
}

impl<'a> Independent<'a> {
    pub fn new(function: &'a Function, label: Label, spec: &Specialization) -> Option<Independent<'a>> {
        let tested = Tested::new(function, label).filter(Tested::has_pure_head)?;
        let (counted, params) = (tested.counted()?, function.constructs[label].params);
        (function.cost(tested.body) <= LARGEST && !jumps_out(function, tested.body, None)).then_some(())?;
        let (mut uses, mut accesses) = (FxHashMap::<Value, u32>::default(), Vec::new());
        let is_opaque = function.contains(&[tested.head, tested.body].concat(), &mut |inst| {
            function.args(inst).iter().for_each(|&arg| *uses.entry(arg).or_default() += 1);
            match function.op(inst) {
                op @ (Op::Load(access) | Op::Store(access)) if !access.volatile => {
                    accesses.push((Place::new(access, function.args(inst)), matches!(op, Op::Store(_))));
                    false
                }
                op => op.effect() == Effect::Writes,
            }
        });
        let nexts = function.args(function.back_edge(label));
        let update = |(param, &next): (Value, &Value)| match function
            .def(next)
            .filter(|_| function.ty(param).is_int())?
        {
            (Op::Binary(Binary::Add), &[from, step])
                if from == param
                    && let Some(step) = function.constant(step) =>
            {
                Some(Update::Step(step))
            }
            (Op::Binary(op), &[a, b])
                if (a == param || b == param)
                    && uses.get(&param) == Some(&1)
                    && !uses.contains_key(&next) =>
            {
                let is_alone = nexts.iter().filter(|&&other| other == next || other == param).count() == 1;
                let is_orderless =
                    op.commutes(false) && !matches!(op, Binary::Mul | Binary::MulHi | Binary::UMulHi);
                (is_alone && is_orderless).then_some(Update::Reduce(op, if a == param { b } else { a }))
            }
            _ => None,
        };
        let updates = params.iter().zip(nexts).map(update).collect::<Option<Vec<_>>>()?;
        let stride = |place: Place| {
            let step = |value: Value| match updates.get(params.iter().position(|param| param == value)?)? {
                Update::Step(step) => Some(function.ty(value).signed(*step)),
                Update::Reduce(..) => None,
            };
            tested.growth(place.index.unwrap_or(place.base), &step)
        };
        // Accesses that may meet must do so only within one iteration.
        let collides = |(a, b): (Place, Place)| match (a.distance(b), stride(a)) {
            (Some(distance), Some(stride)) => {
                distance.abs() + i64::from(a.access.bytes().max(b.access.bytes())) > stride.abs()
            }
            _ => a.may_overlap(b, function, spec) || a.distance(b).is_some(),
        };
        let mut pairs = accesses
            .iter()
            .filter(|(_, is_store)| *is_store)
            .flat_map(|&(a, _)| accesses.iter().map(move |&(b, _)| (a, b)));
        let walks_a_row = accesses
            .iter()
            .any(|&(place, _)| stride(place).is_some_and(|stride| (1..=16).contains(&stride.abs())));
        (!is_opaque && walks_a_row && !pairs.any(collides)).then_some(Independent {
            tested,
            counted,
            updates,
        })
    }
}

/// Copies a loop's body into a function, with what comes from outside as [`Op::Outer`].
struct Outline<'a> {
    b: Builder,
    map: Map<'a>,
    imports: Vec<Value>,
}

impl Outline<'_> {
    fn import(&mut self, value: Value) -> Value {
        let source = self.map.source;
        let op = match source.def(value) {
            // Objects stay recognisable, and constants known.
            Some((op, [])) if op.is_pure() && !matches!(op, Op::Coordinate { .. } | Op::Outer { .. }) => op,
            _ => {
                self.imports.push(value);
                Op::Outer { index: self.imports.len() as u32 - 1, zeros: 0 }
            }
        };
        self.b.pure(op, &[], source.ty(value))
    }
}

impl<'a> Rewrite<'a> for Outline<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        match (source.op(inst), source.args(inst)) {
            // The body is masked afresh.
            (Op::Host { .. }, [args @ .., _]) => self.map.emit(&mut self.b, inst, &self.map.all(args)),
            _ => self.copy(inst),
        }
    }
}

impl Widen<'_, '_> {
    /// Runs whole tiles of a loop's iterations, if it can, and gives the parameters for the next.
    pub(super) fn iterations(&mut self, inst: Inst, label: Label, initial: &[Value]) -> Option<Values> {
        let (source, lanes) = (self.source, self.shared.loop_lanes.filter(|_| self.forms.items == 1)?);
        let Independent { tested, counted, updates } =
            Independent::new(source, label, self.shared.specialization)?;
        let params = source.constructs[label].params;
        let partials: Vec<_> = updates.iter().map(|_| self.scratch(8 * MOST_ITERATIONS as usize)).collect();
        let mut body = Outline {
            b: Builder::new(source.name.clone(), &[], &[]),
            map: Map::new(source, &[]),
            imports: Vec::new(),
        };
        let mut outside = Vec::new();
        source.walk(source.region(label, 0), &mut |inst| {
            outside.extend(source.args(inst).iter().filter(|&&arg| tested.is_invariant(arg)))
        });
        for value in outside {
            let copy = body.map.try_get(value).unwrap_or_else(|| body.import(value));
            body.map.set(value, copy);
        }
        let number =
            body.b.pure(Op::Coordinate { axis: 0, group: false, max: i32::MAX as u32 }, &[], Type::I32);
        for ((param, &first), update) in params.iter().zip(source.args(inst)).zip(&updates) {
            let (first, step) = (body.import(first), if let Update::Step(step) = *update { step } else { 0 });
            body.map.set(param, advanced(&mut body.b, first, number, step));
        }
        body.each(&[tested.head, tested.body].concat());
        for (update, partial) in updates.iter().zip(&partials) {
            let Update::Reduce(op, term) = *update else { continue };
            let (b, term) = (&mut body.b, body.map.get(term));
            let access = Access::new(Mem::of(b.ty(term)), Space::Private);
            let lane = b.pure(
                Op::Coordinate { axis: IN_TILE, group: false, max: MOST_ITERATIONS - 1 },
                &[],
                Type::I32,
            );
            let (base, index) =
                (b.pure(Op::Arena(partial.offset as u32), &[], Type::I64), Some(b.mul(lane, access.bytes())));
            let place = MemoryOperands { base, index, values: &[], mask: None };
            let old = b.memory(Op::Load(access), place, &[access.mem.ty()])[0];
            let values = &[b.binary(op, old, term)];
            b.memory(Op::Store(access), MemoryOperands { values, ..place }, &[]);
        }
        let (stretch, extent) = (clean(finish(body.b)), [None, Some(1), Some(1)]);
        let choice = Chooser {
            lanes,
            most_items: MOST_ITERATIONS,
            share: u32::MAX,
            kernel_cost: source.cost(source.body()),
            is_alone: false,
        }
        .choose(&stretch, extent, self.shared);
        let iterations = choice.tile.items() as u32;
        (iterations > 1 && choice.components.is_none()).then_some(())?;

        let mut environment = self.environment.clone();
        environment.outer = body.imports.iter().map(|&value| self.at(value, 0)).collect();
        let end = self.at(counted.end, 0);
        let trips = counted.trips(self.b, initial[counted.counter], end);
        let trips = self.b.umin(trips, 1 << 30);
        let trips = self.b.truncate(trips);
        let count = self.b.and(trips, !(iterations - 1));
        let (has_tile, zero, one) = (self.b.ne(count, 0), self.b.i32(0), self.b.i32(1));
        let vectors = |partial: super::windows::Spot, ty: Type| {
            (0..iterations).step_by(lanes as usize).map(move |at| partial.plus((at * ty.bits() / 8).into()))
        };
        let run = |pass: &mut Self| {
            for ((update, &partial), &first) in updates.iter().zip(&partials).zip(initial) {
                if let Update::Reduce(op, _) = *update {
                    let ty = pass.b.ty(first);
                    let nothing = pass.b.constant(ty.widen(), op.neutral(ty));
                    vectors(partial, ty).for_each(|spot| put(pass.b, spot, nothing));
                }
            }
            let items =
                Items { start: [zero; 3], end: [count, one, one], extent: [Some(1 << 30), Some(1), Some(1)] };
            run_items(pass.b, pass.shared, &mut environment, &stretch, items, &choice);
            let next = |((update, &partial), &first): ((&Update, _), &Value)| match *update {
                Update::Step(step) => advanced(pass.b, first, count, step),
                Update::Reduce(op, _) => {
                    let ty = pass.b.ty(first);
                    let parts: Values =
                        vectors(partial, ty).map(|spot| get(pass.b, spot, ty.widen())).collect();
                    let joined = parts.into_iter().reduce(|a, b| pass.b.binary(op, a, b)).expect("a vector");
                    (0..lanes as usize).fold(first, |sum, lane| {
                        let part = pass.b.extract(joined, lane);
                        pass.b.binary(op, sum, part)
                    })
                }
            };
            updates.iter().zip(&partials).zip(initial).map(next).collect()
        };
        Some(self.branch(has_tile, ferrocl_ir::Hint::None, run, |_| initial.into()))
    }
}

/// `first + count * step`, in the type of `first`.
fn advanced(b: &mut Builder, first: Value, count: Value, step: u64) -> Value {
    let count = b.zext(count, b.ty(first));
    let distance = b.mul(count, step);
    b.add(first, distance)
}
