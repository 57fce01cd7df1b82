//! Replaces control flow on which work-items disagree with masks, so that every branch that is left is uniform.
//!
//! A work-item that breaks to a divergent construct is parked there with its results, and the others go on. A
//! region runs only while at least one work-item is active in it: when none is, control jumps to the end of the
//! nearest construct at which some may be parked.

use ferrocl_ir::{
    Builder, EntityRef, Function, Hint, Inst, Label, MemoryOperands, Op, Type, Value, ValueRange, Values,
};
use rustc_hash::FxHashSet;

use crate::group::Spine;
use crate::loops::Tested;
use crate::rewrite::{Map, Rewrite, parts};
use crate::shape::Shapes;

/// An arm that only computes, and costs no more than this, runs without a test for active work-items.
const CHEAP_ARM: u32 = 14;

pub struct Masker<'a> {
    pub b: Builder,
    pub map: Map<'a>,
    shapes: &'a Shapes,
    /// When masking across a group, only these constructs change; the code between them is put under an `if`.
    spine: Option<&'a Spine>,
    is_between: bool,
    active: Value,
    /// For each open divergent construct, the mask of the parked work-items, then their results.
    parked: Vec<Values>,
    /// The open divergent constructs, each with the copy whose end is the next place to wait.
    stops: Vec<(Label, Label)>,
    /// Pure instructions that have been given their copies in advance.
    pub settled: FxHashSet<Inst>,
}

impl<'a> Masker<'a> {
    pub fn new(mut b: Builder, map: Map<'a>, shapes: &'a Shapes, spine: Option<&'a Spine>) -> Masker<'a> {
        let (active, parked) = (b.bool(true), vec![Values::new(); map.source.constructs.len()]);
        Masker {
            b,
            map,
            shapes,
            spine,
            is_between: false,
            active,
            parked,
            stops: Vec::new(),
            settled: FxHashSet::default(),
        }
    }

    /// Emits the source's body for the work-items in a mask, which must have one, and gives its results.
    pub fn body(&mut self, mask: Value) -> Values {
        let source = self.map.source;
        self.active = mask;
        if self.shapes[Function::BODY].is_divergent {
            return self.divergent(Function::BODY, &source.result_types, |pass| pass.block(Function::BODY));
        }
        self.map.set_label(Function::BODY, self.b.begin_block(), ValueRange::default());
        self.region(source.body());
        self.b.end()
    }

    fn is_divergent(&self, label: Label) -> bool {
        self.shapes[label].is_divergent && !self.is_between
    }

    /// The divergent constructs whose parked work-items can change inside a construct.
    fn affected(&self, label: Label) -> impl Iterator<Item = Label> + use<'a> {
        let (shapes, is_between) = (self.shapes, self.is_between);
        let labels = [label].into_iter().chain(shapes[label].escapes.iter().copied());
        labels.filter(move |&label| shapes[label].is_divergent && !is_between)
    }

    fn pack(&self, label: Label) -> Values {
        self.affected(label).flat_map(|label| self.parked[label.index()].iter().copied()).collect()
    }

    fn unpack(&mut self, label: Label, mut values: &[Value]) {
        for label in
            self.affected(label).filter(|_| self.b.is_reachable()).collect::<smallvec::SmallVec<[_; 4]>>()
        {
            let own = values.split_off(..self.parked[label.index()].len()).expect("the state was packed");
            self.parked[label.index()] = own.into();
        }
    }

    /// Parks the active work-items. The results are written for all of `cover`, none of which is parked yet.
    fn park(&mut self, label: Label, results: &[Value], cover: Value) {
        let parked = &mut self.parked[label.index()];
        parked[0] = self.b.or(parked[0], self.active);
        for (old, &result) in parked[1..].iter_mut().zip(results) {
            *old = self.b.select(cover, self.map.get(result), *old);
        }
    }

    fn abandon(&mut self) {
        let &(label, copy) = self.stops.last().expect("a divergent construct is open");
        self.b.brk(copy, &self.pack(label));
    }

    fn divergent(&mut self, label: Label, types: &[Type], emit: impl FnOnce(&mut Self)) -> Values {
        let (entered, nobody) = (self.active, self.b.bool(false));
        self.parked[label.index()] =
            [nobody].into_iter().chain(types.iter().map(|&ty| self.b.undef(ty))).collect();
        emit(self);
        let parked = std::mem::take(&mut self.parked[label.index()]);
        self.active = entered;
        if !self.shapes[label].escapes.is_empty() {
            self.active = parked[0];
            let any = self.b.any(self.active);
            let none = self.b.not(any);
            if self.b.known(none) == Some(1) || self.map.source.constructs[label].breaks.is_empty() {
                self.abandon();
            } else {
                self.b.begin_if(none, Hint::None);
                self.abandon();
                self.b.end();
            }
        }
        parked[1..].into()
    }

    /// Runs `body` with the end of `copy` as the place to wait.
    fn stopping_at<T>(&mut self, label: Label, copy: Label, body: impl FnOnce(&mut Self) -> T) -> T {
        self.stops.push((label, copy));
        let result = body(self);
        self.stops.pop();
        result
    }

    fn block(&mut self, label: Label) {
        let (copy, source) = (self.b.begin_block(), self.map.source);
        self.stopping_at(label, copy, |pass| pass.region(source.region(label, 0)));
        let state = self.b.end();
        self.unpack(label, &state);
    }

    fn repeat(&mut self, inst: Inst, label: Label) {
        let source = self.map.source;
        let construct = &source.constructs[label];
        let mut initial = self.send(label, construct.params, source.args(inst));
        if let Some(greatest) = self.shapes[label].strided
            && let Some(tested) = Tested::new(source, label)
        {
            let rest = self.together(&tested, greatest, &initial[..construct.params.len()]);
            initial[..rest.len()].copy_from_slice(&rest);
        }
        let (copy, params) = self.b.begin_loop(&initial, construct.hint);
        self.receive(label, construct.params, &params);
        let next = self.stopping_at(label, copy, |pass| pass.iteration(label));
        let state = self.b.end_loop(&next.unwrap_or_default());
        self.unpack(label, &state);
    }

    /// Runs the iterations that every work-item has, which need no mask, and gives the parameters for the next.
    fn together(&mut self, tested: &Tested, greatest: usize, initial: &[Value]) -> Values {
        let source = self.map.source;
        let Some((Op::Compare(test), &[end, counter])) = source.def(tested.leaves) else {
            return initial.into();
        };
        let (copy, params) = self.b.begin_loop(initial, Hint::None);
        tested.copy_head(&mut self.b, &mut self.map, &params);
        let [first, last] = [0, greatest].map(|item| self.b.extract(self.map.get(counter), item));
        for (a, b) in [(self.map.get(end), last), (last, first)] {
            let stops = self.b.compare(test, a, b);
            self.b.brk_if(stops, copy, &params);
        }
        self.each(tested.body);
        let next = if self.b.is_reachable() { self.map.args(source.back_edge(tested.label)) } else { params };
        self.b.end_loop(&next)
    }

    fn choose(&mut self, inst: Inst, label: Label) {
        let source = self.map.source;
        let (entered, condition) = (self.active, self.map.get(source.args(inst)[0]));
        let construct = &source.constructs[label];
        let cheap_exit = |arm: usize| {
            let (&last, work) = construct.regions[arm].split_last()?;
            let limit = if construct.hint == Hint::Cold(arm as u8) { 0 } else { CHEAP_ARM };
            let is_cheap = work.iter().all(|&inst| source.op(inst).is_pure()) && source.cost(work) <= limit;
            if let (Op::Break(target), true) = (source.op(last), is_cheap) {
                Some((work, target, last))
            } else {
                None
            }
        };
        // With a cheap arm first, the other merges its results only when it runs.
        let first = usize::from(cheap_exit(0).is_none() && cheap_exit(1).is_some());
        for arm in [first, 1 - first] {
            let taken = if arm == 0 { condition } else { self.b.not(condition) };
            self.active = self.b.and(entered, taken);
            let (region, is_cold) = (&construct.regions[arm], construct.hint == Hint::Cold(arm as u8));
            match cheap_exit(arm) {
                _ if self.b.known(self.active) == Some(0) => {}
                Some((work, target, exit)) => {
                    self.each(work);
                    self.park(target, source.args(exit), if arm == first { entered } else { self.active });
                }
                None => {
                    let (before, any) = (self.pack(label), self.b.any(self.active));
                    let copy = self.b.begin_if(any, if is_cold { Hint::Cold(0) } else { Hint::None });
                    self.stopping_at(label, copy, |pass| pass.region(region));
                    self.b.begin_else();
                    self.b.brk(copy, &before);
                    let state = self.b.end();
                    self.unpack(label, &state);
                }
            }
        }
    }

    /// Emits code between barriers for the active work-items. What can be computed for all of them is.
    fn between(&mut self, run: &[Inst]) {
        let source = self.map.source;
        let (mut guarded, mut results) = (Vec::new(), Vec::new());
        let mut is_guarded = FxHashSet::default();
        for &inst in run {
            if source.op(inst).is_pure() && !source.args(inst).iter().any(|arg| is_guarded.contains(arg)) {
                self.each(&[inst]);
            } else {
                guarded.push(inst);
                results.extend(source.results(inst).iter());
                is_guarded.extend(source.results(inst).iter());
            }
        }
        let copy = self.b.begin_if(self.active, Hint::None);
        self.is_between = true;
        self.each(&guarded);
        self.is_between = false;
        if self.b.is_reachable() {
            self.b.brk(copy, &self.map.all(&results));
        }
        self.b.begin_else();
        let nothing: Values = results.iter().map(|&value| self.b.undef(source.ty(value))).collect();
        self.b.brk(copy, &nothing);
        let copies = self.b.end();
        results.into_iter().zip(copies).for_each(|(value, copy)| self.map.set(value, copy));
    }
}

impl<'a> Rewrite<'a> for Masker<'a> {
    parts!('a);

    fn region(&mut self, region: &[Inst]) {
        let Some(spine) = self.spine.filter(|_| !self.is_between) else { return self.each(region) };
        for run in region.chunk_by(|&a, &b| !spine.has(a) && !spine.has(b)) {
            if spine.has(run[0]) {
                self.each(run);
            } else if self.b.is_reachable() {
                self.between(run);
            }
        }
    }

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        let op = source.op(inst);
        match op {
            _ if self.settled.contains(&inst) => {}
            Op::Break(label) if self.is_divergent(label) => {
                self.park(label, source.args(inst), self.active);
                self.abandon();
            }
            _ if let Some(label) = op.construct().filter(|&label| self.is_divergent(label)) => {
                let results = self.divergent(label, &source.types(source.results(inst)), |pass| match op {
                    Op::Loop(_) => pass.repeat(inst, label),
                    Op::If(_) => pass.choose(inst, label),
                    _ => pass.block(label),
                });
                self.map.bind(source.results(inst), &results);
            }
            _ if self.spine.is_some() => self.copy(inst),
            _ if let Some(access) = op.access() => {
                let (args, types) = (self.map.args(inst), source.types(source.results(inst)));
                let operands = MemoryOperands { mask: Some(self.active), ..access.operands(&args) };
                let results = self.b.memory(op, operands, &types);
                self.map.bind(source.results(inst), &results);
            }
            // These take their mask as a last operand.
            Op::Call(_) | Op::Host { .. } => {
                let mut args = self.map.args(inst);
                args.push(self.active);
                self.map.emit(&mut self.b, inst, &args);
            }
            _ => self.copy(inst),
        }
    }

    fn send(&mut self, label: Label, _: ValueRange, args: &[Value]) -> Values {
        let mut values = self.map.all(args);
        values.extend(self.affected(label).next().map(|_| self.active));
        values.extend(self.pack(label));
        values
    }

    fn receive(&mut self, label: Label, targets: ValueRange, copies: &[Value]) {
        self.map.bind(targets, copies);
        if let Some((&active, parked)) = copies[targets.len()..].split_first() {
            self.active = active;
            self.unpack(label, parked);
        }
    }
}
