//! Makes the spine and the stretches into functions, and gets values from one to another.
//!
//! A value that crosses is recomputed if that is cheap. Otherwise a uniform one is handed in by the spine, and any
//! other waits in a slot of the arena that has a place for each work-item.

use ferrocl_ir::{
    Access, Builder, Def, EntityRef, Func, Function, Hint, Inst, Label, Mem, MemoryOperands, Op, Space, Type,
    Value, ValueRange, Values,
};
use rustc_hash::FxHashMap;

use super::Spine;
use crate::arena::Arena;
use crate::clean::clean;
use crate::layout::Owners;
use crate::rewrite::{Map, Rewrite, finish, parts, start};
use crate::shape::Shapes;

/// The most operations that are repeated to recompute a value.
const RECOMPUTED: u8 = 40;

pub struct Split {
    /// It calls the stretches by their numbers, with the values for their [`Op::Outer`].
    pub spine: Function,
    pub stretches: Vec<Function>,
}

impl Split {
    /// A kernel without barriers.
    pub fn whole(kernel: Function) -> Split {
        let mut b = Builder::like(&kernel);
        b.call(Func::new(0), &[], &[]);
        Split { spine: b.finish(), stretches: vec![kernel] }
    }

    pub(super) fn new(
        function: &Function,
        spine: &Spine,
        shapes: &Shapes,
        owners: Owners,
        arena: &mut Arena,
    ) -> Split {
        let mut crossings = Crossings::new(function, spine, shapes, owners, arena);
        crossings.survey(function.body());
        let (b, map) = start(function);
        let mut pass = Group { b, map, crossings, stretches: Vec::new() };
        pass.region(function.body());
        Split { spine: clean(finish(pass.b)), stretches: pass.stretches }
    }
}

/// Cuts a region into stretches, each with the instruction of the spine that follows it.
fn stretches<'r>(spine: &Spine, region: &'r [Inst]) -> impl Iterator<Item = (&'r [Inst], Option<Inst>)> {
    region.split_inclusive(|&inst| spine.has(inst)).map(|run| match run.split_last() {
        Some((&last, work)) if spine.has(last) => (work, Some(last)),
        _ => (run, None),
    })
}

struct Crossings<'a> {
    function: &'a Function,
    spine: &'a Spine,
    shapes: &'a Shapes,
    owners: Owners,
    arena: &'a mut Arena,
    /// The number of the stretch that defines each value, counted from 1, and of the last one that uses it.
    homes: Vec<u32>,
    last_uses: Vec<u32>,
    /// How many operations it takes to recompute each value, up to `u8::MAX`.
    costs: Vec<u8>,
    stretch: u32,
    slots: FxHashMap<Value, u32>,
    /// The loop parameter whose slot a value goes straight into.
    heirs: FxHashMap<Value, Value>,
    results: FxHashMap<Label, ValueRange>,
}

impl<'a> Crossings<'a> {
    fn new(
        function: &'a Function,
        spine: &'a Spine,
        shapes: &'a Shapes,
        owners: Owners,
        arena: &'a mut Arena,
    ) -> Self {
        let count = function.values.len();
        let (homes, last_uses, costs) = (vec![0; count], vec![0; count], vec![u8::MAX; count]);
        let (slots, heirs, results) = Default::default();
        Crossings {
            function,
            spine,
            shapes,
            owners,
            arena,
            homes,
            last_uses,
            costs,
            stretch: 0,
            slots,
            heirs,
            results,
        }
    }

    fn survey(&mut self, region: &[Inst]) {
        let function = self.function;
        for (work, end) in stretches(self.spine, region) {
            self.stretch += 1;
            function.walk(work, &mut |inst| self.note_uses(function.args(inst), self.stretch));
            for &inst in work {
                let (op, args) = (function.op(inst), function.args(inst));
                for value in function.results(inst).iter() {
                    self.homes[value.index()] = self.stretch;
                    if op.is_pure() {
                        let own = op.cost() as u8;
                        self.costs[value.index()] =
                            args.iter().fold(own, |sum, &arg| sum.saturating_add(self.cost(arg)));
                    }
                }
            }
            let Some(end) = end else { continue };
            // The spine uses what is uniform after the stretch; the rest is stored by the stretch itself.
            for &arg in function.args(end) {
                self.note_uses(&[arg], self.stretch + u32::from(self.shapes[arg].is_uniform()));
            }
            if let Some(label) = function.op(end).construct() {
                self.results.insert(label, function.results(end));
                let first = self.stretch + 1;
                function.constructs[label].regions.iter().for_each(|region| self.survey(region));
                self.find_heirs(label, first);
            }
        }
    }

    fn note_uses(&mut self, values: &[Value], stretch: u32) {
        for &value in values {
            if self.last_uses[value.index()] < stretch {
                self.last_uses[value.index()] = stretch;
                // Recomputing a value uses its operands again.
                if let Some((_, args)) = self.function.def(value).filter(|_| self.is_recomputed(value)) {
                    self.note_uses(args, stretch);
                }
            }
        }
    }

    /// What using a value adds to the cost of recomputing another.
    fn cost(&self, value: Value) -> u8 {
        match self.costs[value.index()] {
            cost if cost > RECOMPUTED && self.shapes[value].is_uniform() => 0,
            cost => cost,
        }
    }

    fn is_recomputed(&self, value: Value) -> bool {
        self.costs[value.index()] <= RECOMPUTED
    }

    /// Finds the values for a loop's next iteration that can replace the old ones as soon as they are made.
    fn find_heirs(&mut self, label: Label, first_stretch: u32) {
        let params = self.function.constructs[label].params;
        for (at, param) in params.iter().enumerate() {
            let next = self.function.args(self.function.back_edge(label))[at];
            let home = self.homes[next.index()];
            let is_stored = !self.shapes[next].is_uniform() && !self.is_recomputed(next);
            let is_in_body = matches!(self.function.values[next].def, Def::Result(inst) if self.function.region(label, 0).contains(&inst));
            if is_stored && is_in_body && home >= first_stretch && self.last_uses[param.index()] <= home {
                self.heirs.entry(next).or_insert(param);
            }
        }
    }

    fn crosses(&self, value: Value) -> bool {
        self.last_uses[value.index()] > self.homes[value.index()]
    }

    fn slot(&mut self, value: Value) -> u32 {
        let value = self.heirs.get(&value).copied().unwrap_or(value);
        let copies = if self.shapes[value].is_uniform() { 1 } else { self.owners.count() };
        let bytes = Mem::of(self.function.ty(value)).bytes() * copies;
        *self.slots.entry(value).or_insert_with(|| self.arena.reserve(bytes.into(), 1))
    }

    /// Loads a value from its slot, or stores `new` there.
    fn transfer(&mut self, b: &mut Builder, value: Value, new: Option<Value>) -> Option<Value> {
        let ty = self.function.ty(value);
        let access = Access::new(Mem::of(ty), Space::Private);
        let base = b.pure(Op::Arena(self.slot(value)), &[], Type::I64);
        let index = (!self.shapes[value].is_uniform()).then(|| self.owners.index(b, access.bytes()));
        let new = new.map(|new| if ty.is_bool() { b.sext(new, Type::I32) } else { new });
        let operands = MemoryOperands { base, index, values: new.as_slice(), mask: None };
        match new {
            Some(_) => b.memory(Op::Store(access), operands, &[]).pop(),
            None => {
                let loaded = b.memory(Op::Load(access), operands, &[access.mem.ty()])[0];
                Some(if ty.is_bool() { b.lt(loaded, 0) } else { loaded })
            }
        }
    }

    /// The varying values that an instruction of the spine passes on, and what they become.
    fn moves(&self, end: Inst) -> Vec<(Value, Value)> {
        let targets = match self.function.op(end) {
            Op::Loop(label) | Op::Continue(label) => self.function.constructs[label].params,
            Op::Break(label) => self.results.get(&label).copied().unwrap_or_default(),
            _ => ValueRange::default(),
        };
        let moves = self.function.args(end).iter().copied().zip(targets.iter());
        let is_needed = |&(from, to): &(Value, Value)| {
            !self.shapes[to].is_uniform()
                && !self.function.is_undef(from)
                && from != to
                && self.heirs.get(&from) != Some(&to)
        };
        moves.filter(is_needed).collect()
    }
}

/// Emits the spine.
struct Group<'a> {
    b: Builder,
    map: Map<'a>,
    crossings: Crossings<'a>,
    stretches: Vec<Function>,
}

impl Group<'_> {
    fn stretch(&mut self, work: &[Inst], end: Option<Inst>) {
        let (source, shapes) = (self.map.source, self.crossings.shapes);
        let is_shared = |pass: &Self, inst: Inst| {
            source.op(inst).is_pure()
                && shapes[source.result(inst)].is_uniform()
                && source.args(inst).iter().all(|&arg| pass.map.try_get(arg).is_some())
        };
        let mut own = Vec::new();
        for &inst in work {
            if is_shared(self, inst) { self.each(&[inst]) } else { own.push(inst) }
        }
        let any = end.filter(|&end| source.op(end) == Op::Any);
        if let Some(any) = any {
            let nobody = self.b.bool(false);
            self.crossings.transfer(&mut self.b, source.result(any), Some(nobody));
        }
        let (b, map) = (Builder::new(source.name.clone(), &[], &[]), Map::new(source, &[]));
        let (outer, crossings) = (&self.map, &mut self.crossings);
        let mut items = Items { b, map, outer, crossings, imports: Vec::new(), exports: Vec::new() };
        own.iter().for_each(|&inst| items.top_level(inst));
        end.into_iter().for_each(|end| items.finish(end));
        let Items { b, imports, exports, .. } = items;
        let stretch = clean(finish(b));
        if stretch.body().len() > 1 {
            self.b.call(Func::new(self.stretches.len()), &imports, &[]);
            self.stretches.push(stretch);
        }
        for value in exports.into_iter().chain(any.map(|any| source.result(any))) {
            let loaded = self.crossings.transfer(&mut self.b, value, None);
            self.map.set(value, loaded.expect("a load gives a value"));
        }
    }
}

impl<'a> Rewrite<'a> for Group<'a> {
    parts!('a);

    fn region(&mut self, region: &[Inst]) {
        for (work, end) in stretches(self.crossings.spine, region) {
            if self.b.is_reachable() {
                self.stretch(work, end);
            }
            let source = self.map.source;
            match end.map(|end| source.op(end)) {
                Some(Op::Barrier | Op::Any | Op::Continue(_)) => {}
                _ => self.each(end.as_slice()),
            }
        }
    }

    fn iteration(&mut self, label: Label) -> Option<Values> {
        let source = self.map.source;
        self.region(source.region(label, 0));
        let (params, next) = (source.constructs[label].params, source.args(source.back_edge(label)));
        self.b.is_reachable().then(|| self.send(label, params, next))
    }

    fn send(&mut self, _: Label, targets: ValueRange, args: &[Value]) -> Values {
        let shared =
            targets.iter().zip(args).filter(|&(target, _)| self.crossings.shapes[target].is_uniform());
        shared.map(|(_, &arg)| self.map.get(arg)).collect()
    }

    fn receive(&mut self, _: Label, targets: ValueRange, copies: &[Value]) {
        let shapes = self.crossings.shapes;
        targets
            .iter()
            .filter(|&target| shapes[target].is_uniform())
            .zip(copies)
            .for_each(|(target, &copy)| self.map.set(target, copy));
    }
}

/// Emits a stretch.
struct Items<'a, 's> {
    b: Builder,
    map: Map<'a>,
    outer: &'s Map<'a>,
    crossings: &'s mut Crossings<'a>,
    /// The spine's values that it takes, and the uniform source values that it leaves in their slots.
    imports: Vec<Value>,
    exports: Vec<Value>,
}

impl Items<'_, '_> {
    fn top_level(&mut self, inst: Inst) {
        let source = self.map.source;
        let mut used = Vec::new();
        source.walk(&[inst], &mut |inner| used.extend(source.args(inner)));
        used.into_iter().for_each(|value| self.fetch_if_outside(value, inst));
        self.each(&[inst]);
        for value in source.results(inst).iter().filter(|_| self.b.is_reachable()).collect::<Values>() {
            let is_uniform = self.crossings.shapes[value].is_uniform();
            let heir = self.crossings.heirs.get(&value).copied();
            if heir.is_some()
                || (self.crossings.crosses(value) && (is_uniform || !self.crossings.is_recomputed(value)))
            {
                heir.into_iter().for_each(|old| _ = self.fetch(old));
                self.crossings.transfer(&mut self.b, value, Some(self.map.get(value)));
                self.exports.extend(is_uniform.then_some(value));
            }
        }
    }

    /// Fetches an operand of a top-level instruction, or of one inside it, unless it is defined inside.
    fn fetch_if_outside(&mut self, value: Value, within: Inst) {
        let (source, crossings) = (self.map.source, &self.crossings);
        let is_outside = match source.values[value].def {
            Def::Result(inst) => {
                inst != within && (crossings.homes[value.index()] != 0 || crossings.spine.has(inst))
            }
            Def::Param(label) => crossings.results.contains_key(&label),
        };
        if is_outside {
            self.fetch(value);
        }
    }

    fn fetch(&mut self, value: Value) -> Value {
        if let Some(copy) = self.map.try_get(value) {
            return copy;
        }
        let (source, shape) = (self.map.source, self.crossings.shapes[value]);
        let copy = match source.def(value) {
            Some((op, args)) if self.crossings.is_recomputed(value) => {
                let args: Values = args.iter().map(|&arg| self.fetch(arg)).collect();
                self.b.pure(op, &args, source.ty(value))
            }
            _ if shape.is_uniform() => {
                let op =
                    Op::Outer { index: self.imports.len() as u32, zeros: shape.low.zeros().min(31) as u8 };
                self.imports.push(self.outer.get(value));
                self.b.pure(op, &[], source.ty(value))
            }
            _ => self.crossings.transfer(&mut self.b, value, None).expect("a load gives a value"),
        };
        self.map.set(value, copy);
        copy
    }

    /// Does the work-item's share of the spine's next instruction.
    fn finish(&mut self, end: Inst) {
        let source = self.map.source;
        self.b.loc = source.insts[end].loc;
        if source.op(end) == Op::Any {
            let (mask, somebody) = (self.fetch(source.args(end)[0]), self.b.bool(true));
            self.b.when(mask, Hint::None, |b| {
                _ = self.crossings.transfer(b, source.result(end), Some(somebody))
            });
        }
        let moves = self.crossings.moves(end);
        let values: Values = moves.iter().map(|&(from, _)| self.fetch(from)).collect();
        for ((_, to), value) in moves.into_iter().zip(values) {
            self.crossings.transfer(&mut self.b, to, Some(value));
        }
    }
}

impl<'a> Rewrite<'a> for Items<'a, '_> {
    parts!('a);
}
