//! Puts the iterations of a loop in the lanes, where work-items run one at a time.
//!
//! That suits kernels written for CPUs: a few work-items, each with a long row of its own. The loop's body becomes a
//! stretch whose work-items are its iterations. The few that are left over run as before.

use ferrocl_ir::{
    Access, Binary, Builder, Emitter, Function, Hint, Inst, Label, Mem, MemoryOperands, Op, Space, Type,
    Value, Values,
};

use super::Widen;
use super::independent::{Independent, Update};
use super::lanes::{get, put};
use super::windows::Spot;
use crate::choose::Chooser;
use crate::clean::clean;
use crate::launch::{Items, run_items};
use crate::layout::IN_TILE;
use crate::rewrite::{Map, Rewrite, finish, parts};
use crate::shape::Tile;

/// The most iterations in a tile, and so the partial results of each reduction.
const MOST_ITERATIONS: u32 = 64;

/// The most iterations that run in lanes. Every tile divides it.
const MOST_TRIPS: u32 = 1 << 30;

/// Copies a loop's body into a function, with what comes from outside as [`Op::Outer`].
struct Outline<'a> {
    b: Builder,
    map: Map<'a>,
    imports: Vec<Value>,
}

impl Outline<'_> {
    /// Gives the stretch for one iteration, and the values that it takes. `entry` is the loop's instruction.
    fn run(found: &Independent, entry: Inst, partials: &[Spot]) -> (Function, Vec<Value>) {
        let Independent { tested, updates, .. } = found;
        let source = tested.function;
        let (b, map) = (Builder::new(source.name.clone(), &[], &[]), Map::new(source, &[]));
        let mut pass = Outline { b, map, imports: Vec::new() };
        source.walk(source.region(tested.label, 0), &mut |inst| {
            for &value in source.args(inst).iter().filter(|&&arg| tested.is_invariant(arg)) {
                let copy = pass.map.try_get(value).unwrap_or_else(|| pass.import(value));
                pass.map.set(value, copy);
            }
        });
        let number =
            pass.b.pure(Op::Coordinate { axis: 0, group: false, max: i32::MAX as u32 }, &[], Type::I32);
        let params = source.constructs[tested.label].params;
        for ((param, &first), update) in params.iter().zip(source.args(entry)).zip(updates) {
            let (first, step) = (pass.import(first), if let Update::Step(step) = *update { step } else { 0 });
            pass.map.set(param, advanced(&mut pass.b, first, number, step));
        }
        pass.each(&[tested.head, tested.body].concat());
        for (update, &partial) in updates.iter().zip(partials) {
            if let Update::Reduce(op, term) = *update {
                pass.accumulate(partial, op, term);
            }
        }
        (clean(finish(pass.b)), pass.imports)
    }

    /// Joins a term into the partial result of the iteration's lane.
    fn accumulate(&mut self, partial: Spot, op: Binary, term: Value) {
        let (b, term) = (&mut self.b, self.map.get(term));
        let access = Access::new(Mem::of(b.ty(term)), Space::Private);
        let lane =
            b.pure(Op::Coordinate { axis: IN_TILE, group: false, max: MOST_ITERATIONS - 1 }, &[], Type::I32);
        let base = b.pure(Op::Arena(partial.offset as u32), &[], Type::I64);
        let place =
            MemoryOperands { base, index: Some(b.mul(lane, access.bytes())), values: &[], mask: None };
        let old = b.memory(Op::Load(access), place, &[access.mem.ty()])[0];
        let values = &[b.binary(op, old, term)];
        b.memory(Op::Store(access), MemoryOperands { values, ..place }, &[]);
    }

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
        let found = Independent::new(source, label, self.shared.specialization)?;
        let Independent { counted, updates, .. } = &found;
        let partials: Vec<_> = updates.iter().map(|_| self.scratch(8 * MOST_ITERATIONS as usize)).collect();
        let (stretch, imports) = Outline::run(&found, inst, &partials);
        let kernel_cost = source.cost(source.body());
        let chooser =
            Chooser { lanes, most_items: MOST_ITERATIONS, share: u32::MAX, kernel_cost, is_alone: false };
        let choice = chooser.choose(&stretch, [None, Some(1), Some(1)], self.shared);
        if choice.tile.items() == 1 || choice.components.is_some() {
            return None;
        }

        let mut environment = self.environment.clone();
        environment.outer = imports.iter().map(|&value| self.at(value, 0)).collect();
        let end = self.at(counted.end, 0);
        let trips = counted.trips(self.b, initial[counted.counter], end);
        let trips = self.b.umin(trips, MOST_TRIPS);
        let trips = self.b.truncate(trips);
        let count = self.b.and(trips, !(choice.tile.items() as u32 - 1));
        let (has_tile, zero, one) = (self.b.ne(count, 0), self.b.i32(0), self.b.i32(1));
        let items =
            Items { start: [zero; 3], end: [count, one, one], extent: [Some(MOST_TRIPS), Some(1), Some(1)] };
        let params = || updates.iter().zip(&partials).zip(initial);
        let run = |pass: &mut Self| {
            for ((update, &partial), &first) in params() {
                if let Update::Reduce(op, _) = *update {
                    clear_partials(pass.b, partial, choice.tile, op, first);
                }
            }
            run_items(pass.b, pass.shared, &mut environment, &stretch, items, &choice);
            let nexts = params().map(|((update, &partial), &first)| match *update {
                Update::Step(step) => advanced(pass.b, first, count, step),
                Update::Reduce(op, _) => join_partials(pass.b, partial, choice.tile, op, first),
            });
            nexts.collect()
        };
        Some(self.branch(has_tile, Hint::None, run, |_| initial.into()))
    }
}

/// Where each vector of a tile keeps its partial results of this type.
fn vectors(partial: Spot, tile: Tile, ty: Type) -> impl Iterator<Item = Spot> {
    (0..tile.items() as u32).step_by(tile.lanes()).map(move |at| partial.plus((at * ty.bits() / 8).into()))
}

/// Starts a reduction whose first value is `first`.
fn clear_partials(b: &mut Builder, partial: Spot, tile: Tile, op: Binary, first: Value) {
    let ty = b.ty(first);
    let nothing = b.constant(ty.widen(), op.neutral(ty));
    vectors(partial, tile, ty).for_each(|spot| put(b, spot, nothing));
}

/// Ends a reduction: joins `first` with the partial result of every lane.
fn join_partials(b: &mut Builder, partial: Spot, tile: Tile, op: Binary, first: Value) -> Value {
    let ty = b.ty(first);
    let parts: Values = vectors(partial, tile, ty).map(|spot| get(b, spot, ty.widen())).collect();
    let joined = parts.into_iter().reduce(|x, y| b.binary(op, x, y)).expect("a tile has a vector");
    (0..tile.lanes()).fold(first, |sum, lane| {
        let part = b.extract(joined, lane);
        b.binary(op, sum, part)
    })
}

/// `first + count * step`, in the type of `first`.
fn advanced(b: &mut Builder, first: Value, count: Value, step: u64) -> Value {
    let count = b.zext(count, b.ty(first));
    let distance = b.mul(count, step);
    b.add(first, distance)
}
