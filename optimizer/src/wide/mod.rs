//! Emits the code for a tile of work-items from masked code for one.
//!
//! Each value is kept as its shape says: as one scalar for each class, or as vectors.

mod call;
mod divide;
mod independent;
mod iterations;
mod lanes;
mod load;
mod store;
mod values;
mod windows;

use ferrocl_ir::{
    Access, Builder, Emitter, EntityRef, Function, Inst, Label, Op, Type, Value, ValueRange, Values,
};
use smallvec::{SmallVec, smallvec};

use crate::launch::{Environment, Shared};
use crate::memory::Groups;
use crate::shape::{Form, Forms, Shapes, Tile};
pub use call::Calls;
pub use divide::scalar_op;
pub use independent::Independent;
use windows::varying_operand;

/// Masked code for one work-item, with the shapes of its values in a tile.
pub struct Version {
    pub function: Function,
    pub shapes: Shapes,
    pub tile: Tile,
}

pub struct Widen<'a, 's> {
    b: &'a mut Builder,
    shared: &'a mut Shared<'s>,
    environment: &'a Environment,
    forms: &'a Forms,
    source: &'a Function,
    shapes: &'a Shapes,
    tile: Tile,
    parts: Vec<Values>,
    is_used: Vec<bool>,
    groups: Groups,
    /// Each label's copy, and the source values that a break to it defines.
    labels: Vec<(Label, ValueRange)>,
    /// The form in which the function's results leave it.
    result_form: Form,
}

impl Emitter for Widen<'_, '_> {
    fn builder(&mut self) -> &mut Builder {
        self.b
    }
}

impl<'a, 's> Widen<'a, 's> {
    pub fn new(
        b: &'a mut Builder,
        shared: &'a mut Shared<'s>,
        environment: &'a Environment,
        forms: &'a Forms,
        version: &'a Version,
    ) -> Self {
        let Version { function: source, shapes, tile } = version;
        let parts = vec![Values::new(); source.values.len()];
        let labels = vec![(Function::BODY, ValueRange::default()); source.constructs.len()];
        let groups =
            if tile.items() > 1 { Groups::new(source, shared.specialization) } else { Groups::default() };
        b.reserve(source.insts.len() * tile.vectors());
        Widen {
            b,
            shared,
            environment,
            forms,
            source,
            shapes,
            tile: *tile,
            parts,
            is_used: source.used_values(),
            groups,
            labels,
            result_form: Form::UNIFORM,
        }
    }

    /// Emits the function, from the parts of its parameters to those of its results.
    pub fn run(mut self, params: &[Value], result_form: Form) -> Values {
        self.result_form = result_form;
        self.receive(self.source.params(), params);
        self.labels[Function::BODY.index()].0 = self.b.begin_block();
        self.region(self.source.body());
        self.b.end()
    }

    fn region(&mut self, region: &[Inst]) {
        for &inst in region {
            if !self.b.is_reachable() {
                break;
            }
            self.b.loc = self.source.insts[inst].loc;
            self.inst(inst);
        }
    }

    fn inst(&mut self, inst: Inst) {
        let source = self.source;
        let (op, args) = (source.op(inst), source.args(inst));
        match op {
            Op::Break(Function::BODY) => {
                let results: Values =
                    args.iter().flat_map(|&arg| self.in_form(arg, self.result_form)).collect();
                self.b.brk(self.labels[Function::BODY.index()].0, &results);
            }
            Op::Break(label) => {
                let (copy, targets) = self.labels[label.index()];
                let results = self.send(targets, args);
                self.b.brk(copy, &results);
            }
            Op::Block(label) | Op::If(label) | Op::Loop(label) => self.construct(inst, label),
            Op::Load(access) | Op::Store(access) if let Some(address) = self.scaled(access, args) => {
                let values: Values =
                    access.operands(args).values.iter().map(|&value| self.at(value, 0)).collect();
                let loaded = address.transfer(self.b, op, &values, None, access.mem.ty());
                self.receive(source.results(inst), &loaded);
            }
            Op::Load(access) | Op::Store(access) => {
                let is_scattered =
                    self.form(varying_operand(access.operands(args))).is_scattered(access.bytes());
                let members: SmallVec<[Inst; 4]> =
                    if is_scattered { self.groups.at(&inst).into() } else { smallvec![inst] };
                let Some(first) = members.first().and_then(|&first| source.op(first).access()) else {
                    return;
                };
                let access = Access { count: members.len() as u8, ..first };
                if matches!(op, Op::Load(_)) {
                    self.load(&members, access)
                } else {
                    self.store(&members, access)
                }
            }
            Op::Atomic(atomic, access) => self.atomic(inst, atomic, access),
            Op::Host { function, .. } => self.host(inst, function),
            Op::Call(callee) => self.call(inst, callee),
            Op::Fence => _ = self.b.emit(op, &[], &[]),
            _ => self.parts[source.result(inst).index()] = self.pure(op, args, source.result(inst)),
        }
    }

    fn construct(&mut self, inst: Inst, label: Label) {
        let source = self.source;
        let (construct, args, targets) = (&source.constructs[label], source.args(inst), source.results(inst));
        let results = match source.op(inst) {
            Op::Loop(_) => {
                let initial = self.send(construct.params, args);
                let initial = self.iterations(inst, label, &initial).unwrap_or(initial);
                let (copy, params) = self.b.begin_loop(&initial, construct.hint);
                self.labels[label.index()] = (copy, targets);
                self.receive(construct.params, &params);
                let (&back_edge, body) = construct.regions[0].split_last().expect("a loop has a back edge");
                self.region(body);
                let next = if self.b.is_reachable() {
                    self.send(construct.params, source.args(back_edge))
                } else {
                    params
                };
                self.b.end_loop(&next)
            }
            op => {
                let condition = if op == Op::If(label) { self.at(args[0], 0) } else { self.b.bool(true) };
                let known = self.b.known(condition);
                let copy = if known.is_some() {
                    self.b.begin_block()
                } else {
                    self.b.begin_if(condition, construct.hint)
                };
                self.labels[label.index()] = (copy, targets);
                self.region(&construct.regions[usize::from(known == Some(0))]);
                if known.is_none() {
                    self.b.begin_else();
                    self.region(&construct.regions[1]);
                }
                self.b.end()
            }
        };
        if self.b.is_reachable() {
            self.receive(targets, &results);
        }
    }

    fn send(&mut self, targets: ValueRange, args: &[Value]) -> Values {
        targets
            .iter()
            .zip(args)
            .flat_map(|(target, &arg)| self.in_form(arg, self.shapes[target].form))
            .collect()
    }

    fn receive(&mut self, targets: ValueRange, mut parts: &[Value]) {
        for target in targets.iter() {
            let own = parts.split_off(..self.form(target).parts()).expect("a part for each class or vector");
            self.parts[target.index()] = own.into();
        }
    }

    fn pure(&mut self, op: Op, args: &[Value], result: Value) -> Values {
        let (form, ty) = (self.form(result), self.source.ty(result));
        if let Some(bits) = self.shapes[result].low.constant(ty) {
            return smallvec![self.b.constant(ty, bits); form.parts()];
        }
        match op {
            Op::Any | Op::All => return smallvec![self.across(op, args[0])],
            Op::IsWide => return smallvec![self.b.bool(self.forms.items > 1)],
            Op::Extract(item) => return smallvec![self.at(args[0], item.into())],
            _ if args.is_empty() => {
                return smallvec![self.environment.leaf(self.b, op, ty); form.parts()];
            }
            _ => {}
        }
        if !form.is_wide {
            let leader = |&item: &u8| {
                let args: Values = args.iter().map(|&arg| self.at(arg, item.into())).collect();
                scalar_op(self.b, op, &args, ty)
            };
            return form.leaders.iter().map(leader).collect();
        }
        let vector = |&vector: &u8| {
            let wide: Values = args.iter().map(|&arg| self.vector(arg, vector.into())).collect();
            let divisor =
                args.get(1).filter(|_| ty.is_int()).and_then(|&arg| self.uniform_in(arg, vector.into()));
            let quotient = divisor.and_then(|divisor| divide::by_uniform(self.b, op, wide[0], divisor));
            quotient.unwrap_or_else(|| self.b.pure(op, &wide, Type { wide: true, ..ty }))
        };
        form.distinct.iter().map(vector).collect()
    }
}
