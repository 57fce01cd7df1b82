//! What every pass shares: copying one function into another, with hooks for what the pass changes.

use cranelift_entity::packed_option::ReservedValue;
use ferrocl_ir::{Builder, EntityRef, Function, Inst, Label, Op, Value, ValueRange, Values};

/// A source function, and what its values and labels have become in the copy.
pub struct Map<'a> {
    pub source: &'a Function,
    values: Vec<Value>,
    /// Each label's copy, and the source values that a break to it defines.
    labels: Vec<(Label, ValueRange)>,
}

impl<'a> Map<'a> {
    /// Starts a copy in which the source's parameters are `params`.
    pub fn new(source: &'a Function, params: &[Value]) -> Map<'a> {
        let mut map = Map {
            source,
            values: vec![Value::reserved_value(); source.values.len()],
            labels: vec![(Function::BODY, ValueRange::default()); source.constructs.len()],
        };
        map.bind(source.params(), params);
        map
    }

    #[inline]
    pub fn get(&self, value: Value) -> Value {
        self.try_get(value).expect("a value is copied before its uses")
    }

    #[inline]
    pub fn try_get(&self, value: Value) -> Option<Value> {
        Some(self.values[value.index()]).filter(|copy| !copy.is_reserved_value())
    }

    #[inline]
    pub fn all(&self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.get(value)).collect()
    }

    #[inline]
    pub fn args(&self, inst: Inst) -> Values {
        self.all(self.source.args(inst))
    }

    #[inline]
    pub fn set(&mut self, value: Value, copy: Value) {
        self.values[value.index()] = copy;
    }

    /// Gives an instruction's first result its copy.
    pub fn define(&mut self, inst: Inst, copy: Value) {
        self.set(self.source.result(inst), copy);
    }

    pub fn bind(&mut self, values: ValueRange, copies: &[Value]) {
        values.iter().zip(copies).for_each(|(value, &copy)| self.set(value, copy));
    }

    pub fn target(&self, label: Label) -> (Label, ValueRange) {
        self.labels[label.index()]
    }

    pub fn set_label(&mut self, label: Label, copy: Label, results: ValueRange) {
        self.labels[label.index()] = (copy, results);
    }

    /// Emits an instruction that is not control flow, with these operands.
    pub fn emit(&mut self, b: &mut Builder, inst: Inst, args: &[Value]) {
        let source = self.source;
        let op = match source.op(inst) {
            Op::Lanes(pattern) => Op::Lanes(b.pattern(&source.patterns[pattern])),
            Op::Shuffle(pattern) => Op::Shuffle(b.pattern(&source.patterns[pattern])),
            op => op,
        };
        let results = source.results(inst);
        if op.is_pure() {
            return self.define(inst, b.pure(op, args, source.ty(results.get(0))));
        }
        let types: smallvec::SmallVec<[_; 4]> = results.iter().map(|value| source.ty(value)).collect();
        let copies = match op.access() {
            Some(access) => b.memory(op, access.operands(args), &types),
            None => b.emit(op, args, &types),
        };
        self.bind(results, &copies);
    }
}

/// A pass. Left as they are, the methods make a simplified copy.
pub trait Rewrite<'a> {
    fn parts(&mut self) -> (&mut Builder, &mut Map<'a>);

    fn inst(&mut self, inst: Inst) {
        self.copy(inst);
    }

    /// The arguments of a jump that defines `targets`, the results or parameters of `label`. A pass that keeps
    /// state of its own in values adds that state here, and takes it back in [`Rewrite::receive`].
    fn send(&mut self, _label: Label, _targets: ValueRange, args: &[Value]) -> Values {
        self.parts().1.all(args)
    }

    fn receive(&mut self, _label: Label, targets: ValueRange, copies: &[Value]) {
        self.parts().1.bind(targets, copies);
    }

    fn region(&mut self, region: &[Inst]) {
        self.each(region);
    }

    /// Rewrites instructions until control cannot reach the next.
    fn each(&mut self, insts: &[Inst]) {
        for &inst in insts {
            let (b, map) = self.parts();
            if !b.is_reachable() {
                break;
            }
            b.loc = map.source.insts[inst].loc;
            self.inst(inst);
        }
    }

    fn copy(&mut self, inst: Inst) {
        let (b, map) = self.parts();
        let source = map.source;
        let args = source.args(inst);
        match source.op(inst) {
            Op::Block(label) => self.as_block(inst, label, |pass| pass.region(source.region(label, 0))),
            Op::If(label) => match b.known(map.get(args[0])) {
                Some(bit) => {
                    self.as_block(inst, label, |pass| pass.region(source.region(label, 1 - bit as usize)))
                }
                None => self.copy_if(inst, label),
            },
            Op::Loop(label) => {
                let initial = self.send(label, source.constructs[label].params, args);
                self.copy_loop(inst, label, &initial);
            }
            Op::Break(label) => {
                let (copy, results) = map.target(label);
                let args =
                    if label == Function::BODY { map.all(args) } else { self.send(label, results, args) };
                self.parts().0.brk(copy, &args);
            }
            Op::Continue(_) => unreachable!("a loop's back edge is copied with the loop"),
            _ => map.emit(b, inst, &map.all(args)),
        }
    }

    /// Replaces a construct with a block whose region `body` emits.
    fn as_block(&mut self, inst: Inst, label: Label, body: impl FnOnce(&mut Self)) {
        let (b, map) = self.parts();
        map.set_label(label, b.begin_block(), map.source.results(inst));
        body(self);
        let results = self.parts().0.end();
        self.arrive(inst, label, &results);
    }

    fn copy_if(&mut self, inst: Inst, label: Label) {
        let state = self.send(label, ValueRange::default(), &[]);
        let (b, map) = self.parts();
        let source = map.source;
        let copy = b.begin_if(map.get(source.args(inst)[0]), source.constructs[label].hint);
        map.set_label(label, copy, source.results(inst));
        self.region(source.region(label, 0));
        self.parts().0.begin_else();
        self.receive(label, ValueRange::default(), &state);
        self.region(source.region(label, 1));
        let results = self.parts().0.end();
        self.arrive(inst, label, &results);
    }

    fn copy_loop(&mut self, inst: Inst, label: Label, initial: &[Value]) {
        let source = self.parts().1.source;
        let construct = &source.constructs[label];

        let (b, map) = self.parts();
        let (copy, params) = b.begin_loop(initial, construct.hint);
        map.set_label(label, copy, source.results(inst));
        self.receive(label, construct.params, &params);
        let next = self.iteration(label).unwrap_or_default();
        let results = self.parts().0.end_loop(&next);
        self.arrive(inst, label, &results);
    }

    /// Rewrites a loop's region, and gives the arguments of its back edge if control gets there.
    fn iteration(&mut self, label: Label) -> Option<Values> {
        let source = self.parts().1.source;
        let (&back_edge, body) = source.region(label, 0).split_last()?;
        self.region(body);
        let repeats = self.parts().0.is_reachable();
        repeats.then(|| self.send(label, source.constructs[label].params, source.args(back_edge)))
    }

    /// Takes the results of a construct that has just been closed.
    fn arrive(&mut self, inst: Inst, label: Label, results: &[Value]) {
        let (b, map) = self.parts();
        if b.is_reachable() {
            let targets = map.source.results(inst);
            self.receive(label, targets, results);
        }
    }
}

/// A builder for a function like `source`, and a map that joins their parameters.
pub fn start(source: &Function) -> (Builder, Map<'_>) {
    let b = Builder::like(source);
    let map = Map::new(source, &b.params());
    (b, map)
}

/// Implements [`Rewrite::parts`] for a pass with the fields `b` and `map`.
macro_rules! parts {
    ($a:lifetime) => {
        fn parts(&mut self) -> (&mut ferrocl_ir::Builder, &mut $crate::rewrite::Map<$a>) {
            (&mut self.b, &mut self.map)
        }
    };
}
pub(crate) use parts;

/// Copies a function, letting `hook` emit the instructions for which it returns true.
pub fn replace<'a>(
    source: &'a Function,
    hook: impl FnMut(&mut Builder, &mut Map<'a>, Inst) -> bool,
) -> Function {
    struct Replace<'a, F> {
        b: Builder,
        map: Map<'a>,
        hook: F,
    }
    impl<'a, F: FnMut(&mut Builder, &mut Map<'a>, Inst) -> bool> Rewrite<'a> for Replace<'a, F> {
        parts!('a);

        fn inst(&mut self, inst: Inst) {
            if !(self.hook)(&mut self.b, &mut self.map, inst) {
                self.copy(inst);
            }
        }
    }
    let (b, map) = start(source);
    let mut pass = Replace { b, map, hook };
    pass.region(source.body());
    finish(pass.b)
}

/// Closes a function, and verifies it in builds with debug assertions.
#[track_caller]
pub fn finish(b: Builder) -> Function {
    let function = b.finish();
    if cfg!(debug_assertions)
        && let Err(fault) = ferrocl_ir::verify(&function)
    {
        panic!("{fault}");
    }
    function
}

/// The argument lists of the jumps that define a construct's results.
pub fn exits(function: &Function, label: Label) -> impl Iterator<Item = &[Value]> + Clone {
    function.constructs[label].breaks.iter().map(|&inst| function.args(inst))
}
