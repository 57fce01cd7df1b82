//! One copying pass that substitutes what is known, inlines calls and unrolls loops.

use ferrocl_ir::{Builder, Func, Function, Inst, Label, Op, SecondaryMap, ValueRange};

use super::facts::Facts;
use super::trips::{Budget, Trips};
use crate::rewrite::{Map, Rewrite, finish, parts, start};

pub struct Expand<'a, 'f> {
    b: Builder,
    map: Map<'a>,
    facts: &'a mut Facts<'f>,
    /// The functions to inline.
    callees: &'a SecondaryMap<Func, Option<Function>>,
    trips: Option<Trips<'a>>,
    /// How much more code unrolling may add.
    room: &'a mut u32,
    changed: bool,
}

impl<'a, 'f> Expand<'a, 'f> {
    /// Gives the new function, and whether anything was inlined or unrolled.
    pub fn run(
        function: &'a Function,
        facts: &'a mut Facts<'f>,
        callees: &'a SecondaryMap<Func, Option<Function>>,
        unroll: Option<Budget>,
        room: &'a mut u32,
    ) -> (Function, bool) {
        let (b, map) = start(function);
        let trips = unroll.map(|budget| Trips::new(function, budget));
        let mut pass = Expand { b, map, facts, callees, trips, room, changed: false };
        pass.region(function.body());
        (finish(pass.b), pass.changed)
    }

    fn inline(&mut self, inst: Inst, callee: &'a Function) {
        let mut inner = Map::new(callee, &self.map.args(inst));
        inner.set_label(Function::BODY, self.b.begin_block(), ValueRange::default());
        let (outer, trips) = (std::mem::replace(&mut self.map, inner), self.trips.take());
        self.region(callee.body());
        (self.map, self.trips, self.changed) = (outer, trips, true);
        let results = self.b.end();
        self.map.bind(self.map.source.results(inst), &results);
    }

    fn unroll(&mut self, inst: Inst, label: Label) -> Option<()> {
        let (b, map) = (&self.b, &self.map);
        let (trips, cost) = self.trips.as_mut()?.decide(inst, &|value| b.known(map.try_get(value)?))?;
        // An inner loop is charged again when its turn comes, so the room runs out early rather than late.
        *self.room = self.room.checked_sub(cost)?;
        self.changed = true;
        let params = map.source.constructs[label].params;
        self.as_block(inst, label, |pass| {
            let mut next = Some(pass.map.args(inst));
            for _ in 0..trips {
                let Some(args) = next else { return };
                pass.map.bind(params, &args);
                next = pass.iteration(label);
            }
            // The builder may know less than the count did, so whatever is left stays a loop.
            if let Some(args) = next {
                let (_, copies) = pass.b.begin_loop(&args, ferrocl_ir::Hint::Unroll(1));
                pass.map.bind(params, &copies);
                let next = pass.iteration(label).unwrap_or_default();
                pass.b.end_loop(&next);
            }
        });
        Some(())
    }
}

impl<'a> Rewrite<'a> for Expand<'a, '_> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        match self.map.source.op(inst) {
            Op::Call(func) if let Some(callee) = &self.callees[func] => self.inline(inst, callee),
            Op::Loop(label) => self.unroll(inst, label).unwrap_or_else(|| self.copy(inst)),
            Op::Barrier if self.facts.layout.group_items() == 1 => {}
            op @ (Op::Query(..) | Op::Global(_) | Op::Arg { .. } | Op::Load(_)) => {
                let args = self.map.args(inst);
                match self.facts.substitute(&mut self.b, op, &args) {
                    Some(value) => self.map.define(inst, value),
                    None => self.map.emit(&mut self.b, inst, &args),
                }
            }
            _ => self.copy(inst),
        }
    }
}
