//! Keeps a place that a loop uses in every iteration in a register: it is loaded before, and stored after.

use ferrocl_ir::{Access, Builder, Effect, Function, Hint, Inst, Label, MemoryOperands, Op, Space, Value};
use rustc_hash::FxHashMap;

use super::alias::Place;
use crate::Specialization;
use crate::clean::clean;
use crate::loops::{Tested, jumps_out};
use crate::rewrite::{Map, Rewrite, finish, parts, start};
use crate::scalar::promote;

/// A loop with more accesses than this is not searched.
const MOST_ACCESSES: usize = 96;

/// A place to keep, the accesses to it, and whether any is a store.
struct Kept {
    place: Place,
    accesses: Vec<Inst>,
    is_written: bool,
}

pub fn hoist(function: Function, spec: &Specialization) -> Function {
    spec.thorough.then(|| attempt(&function, spec)).flatten().map_or(function, clean)
}

fn attempt(function: &Function, spec: &Specialization) -> Option<Function> {
    let mut loops = FxHashMap::default();
    function.walk(function.body(), &mut |inst| {
        if let Op::Loop(label) = function.op(inst) {
            let found = Tested::new(function, label).and_then(|tested| Some((find(&tested, spec)?, tested)));
            loops.extend(found.filter(|(kept, _)| !kept.is_empty()).map(|found| (label, found)));
        }
    });
    if loops.is_empty() {
        return None;
    }
    let (b, map) = start(function);
    let mut pass = Hoist { b, map, loops, variables: FxHashMap::default() };
    pass.region(function.body());
    promote(&finish(pass.b))
}

fn find(tested: &Tested, spec: &Specialization) -> Option<Vec<Kept>> {
    let function = tested.function;
    let mut accesses = Vec::new();
    let is_opaque =
        function.contains(function.region(tested.label, 0), &mut |inst| match function.op(inst) {
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                accesses.push((inst, Place::new(access, function.args(inst))));
                accesses.len() > MOST_ACCESSES
            }
            op => op.effect() == Effect::Writes,
        });
    if is_opaque || jumps_out(function, tested.body, Some(tested.label)) {
        return None;
    }
    let certain = tested
        .body
        .iter()
        .take_while(|&&inst| !jumps_out(function, &[inst], None))
        .chain(tested.head)
        .collect::<Vec<_>>();
    let is_store = |inst: Inst| matches!(function.op(inst), Op::Store(_));
    let mut kept: Vec<Kept> = Vec::new();
    for &(inst, place) in accesses.iter().filter(|(inst, _)| certain.contains(&inst)) {
        if !tested.is_invariant(place.base) || place.index.is_some_and(|index| !tested.is_invariant(index)) {
            continue;
        }
        let (same, others): (Vec<_>, Vec<_>) = accesses.iter().partition(|(_, other)| *other == place);
        let is_written = same.iter().any(|&(inst, _)| is_store(inst));
        let is_disturbed = others.iter().any(|&(inst, other): &(Inst, Place)| {
            (is_written || is_store(inst)) && other.may_overlap(place, function, spec)
        });
        // A store that might not have happened must not be made up.
        if !is_disturbed && is_written == is_store(inst) && kept.iter().all(|kept| kept.place != place) {
            kept.push(Kept { place, accesses: same.into_iter().map(|(inst, _)| inst).collect(), is_written });
        }
    }
    Some(kept)
}

struct Hoist<'a> {
    b: Builder,
    map: Map<'a>,
    loops: FxHashMap<Label, (Vec<Kept>, Tested<'a>)>,
    /// The variable that stands in for each access to a kept place.
    variables: FxHashMap<Inst, Value>,
}

impl Hoist<'_> {
    /// Copies between a place and its variable, if the loop runs at all.
    fn transfer(&mut self, runs: Value, place: Place, variable: Value, is_store: bool) {
        let (base, index) = (self.map.get(place.base), place.index.map(|index| self.map.get(index)));
        let (operands, own) = (
            MemoryOperands { base, index, values: &[], mask: None },
            Access::new(place.access.mem, Space::Private),
        );
        self.b.when(runs, Hint::None, |b| match is_store {
            true => {
                let values = &[b.load(own, variable)];
                b.memory(Op::Store(place.access), MemoryOperands { values, ..operands }, &[]);
            }
            false => {
                let value = b.memory(Op::Load(place.access), operands, &[own.mem.ty()])[0];
                b.store(own, variable, value);
            }
        });
    }
}

impl<'a> Rewrite<'a> for Hoist<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        match source.op(inst) {
            Op::Loop(label) if let Some((mut kept, tested)) = self.loops.remove(&label) => {
                kept.retain(|kept| !self.variables.contains_key(&kept.accesses[0]));
                let initial = self.map.args(inst);
                // The test may read a place that an outer loop keeps, so it is rewritten like any other code.
                self.map.bind(source.constructs[label].params, &initial);
                self.each(tested.head);
                let runs = self.b.not(self.map.get(tested.leaves));
                let variables: Vec<Value> = kept.iter().map(|_| self.b.alloca(8, 8, None)).collect();
                for (kept, &variable) in kept.iter().zip(&variables) {
                    let is_read =
                        if tested.head.contains(&kept.accesses[0]) { self.b.bool(true) } else { runs };
                    self.transfer(is_read, kept.place, variable, false);
                    self.variables.extend(kept.accesses.iter().map(|&access| (access, variable)));
                }
                self.copy(inst);
                for (kept, variable) in kept.iter().zip(variables).filter(|(kept, _)| kept.is_written) {
                    self.transfer(runs, kept.place, variable, true);
                }
            }
            Op::Load(access) if let Some(&variable) = self.variables.get(&inst) => {
                self.map.define(inst, self.b.load(Access::new(access.mem, Space::Private), variable));
            }
            Op::Store(access) if let Some(&variable) = self.variables.get(&inst) => {
                let value = self.map.get(access.operands(source.args(inst)).values[0]);
                self.b.store(Access::new(access.mem, Space::Private), variable, value);
            }
            _ => self.copy(inst),
        }
    }
}
