//! Rewrites one function: gives each value its taint, and checks the branches.

use std::mem::offset_of;

use ferrocl_builtins::hooks::Hook;
use ferrocl_ir::{
    Builder, Emitter, EntityRef, Func, Function, Hint, Inst, Label, Mem, Op, Query, Type, Value, ValueRange,
    Values,
};
use ferrocl_optimizer::rewrite::{Map, Rewrite, finish};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Whole;
use super::survey::{Facts, Survey, is_library};
use super::taint::{Taint, propagate};
use crate::abi::{self, Header, Service};
use crate::description::{Site, Sync, Variable, What};

pub struct Pass<'a, 'w> {
    pub b: Builder,
    pub map: Map<'a>,
    pub whole: &'w mut Whole<'a>,
    pub survey: &'w Survey<'a>,
    pub facts: &'w Facts,
    func: Func,
    taints: Vec<Option<Taint>>,
    /// The variable that holds the taints of each simple one.
    pub shadows: FxHashMap<Value, Value>,
    /// The number of the call chain, shifted to its part of a place.
    chain: Value,
    /// The work-item's number in its group, and the address of its private objects.
    item: Value,
    pub frame: Value,
    /// What the last hook for barriers said: the fence flags, and who must meet, if anyone must.
    pub meeting: Option<(Value, What)>,
}

/// The types of some values, and then of their taints.
fn with_taints(types: &[Type]) -> Vec<Type> {
    types.iter().copied().chain(types.iter().flat_map(|&ty| Taint::types(ty))).collect()
}

/// Whether a construct's results may be those of a `?:`. The library's loops and rare paths give only steps on the
/// way to a result, which need not be finite.
fn is_choice(function: &Function, label: Label) -> bool {
    !function.region(label, 1).is_empty() && matches!(function.constructs[label].hint, Hint::None)
}

pub fn rewrite<'a>(whole: &mut Whole<'a>, survey: &Survey<'a>, func: Func) -> Function {
    let source = &whole.module.functions[func];
    let is_called = !survey.functions[func].calls_to.is_empty();
    let params: Vec<Type> =
        is_called.then_some(Type::I64).into_iter().chain(with_taints(&source.param_types())).collect();
    let mut b = Builder::new(source.name.clone(), &params, &with_taints(&source.result_types));
    b.loc = source.loc;
    let mut params = b.params();
    let chain = if is_called { params.remove(0) } else { b.i64(0) };
    let item = (0..3).rev().fold(b.i64(0), |item, axis| {
        let (size, id) = (b.query(Query::LocalSize, axis), b.query(Query::LocalId, axis));
        let rows = b.mul(item, size);
        b.add(rows, id)
    });
    let mut pass = Pass {
        b,
        map: Map::new(source, &[]),
        whole,
        survey,
        facts: &survey.functions[func],
        func,
        taints: vec![None; source.values.len()],
        shadows: FxHashMap::default(),
        chain,
        item,
        frame: item,
        meeting: None,
    };
    let (frames, step) =
        (pass.header(offset_of!(Header, frames)), pass.header(offset_of!(Header, frame_step)));
    let offset = pass.b.mul(item, step);
    pass.frame = pass.b.add(frames, offset);
    pass.receive(Function::BODY, source.params(), &params);
    pass.region(source.body());
    let mut function = finish(pass.b);
    function.loc = source.loc;
    // The checks leave nothing for unrolling to gain.
    function.constructs.values_mut().filter(|construct| !matches!(construct.hint, Hint::Cold(_))).for_each(
        |construct| {
            let is_loop = construct.regions[0]
                .last()
                .is_some_and(|&last| matches!(function.insts[last].op, Op::Continue(_)));
            construct.hint = if is_loop { Hint::Unroll(1) } else { Hint::None };
        },
    );
    function
}

impl Pass<'_, '_> {
    pub fn header(&mut self, field: usize) -> Value {
        let offset = self.whole.description.header_offset + field as u32;
        self.b.pure(Op::Arg { offset, mem: Mem::I64 }, &[], Type::I64)
    }

    pub fn taint(&mut self, value: Value) -> Taint {
        self.taints[value.index()].unwrap_or_else(|| Taint::clean(&mut self.b, self.map.source.ty(value)))
    }

    pub fn taints(&mut self, values: &[Value]) -> SmallVec<[Taint; 4]> {
        values.iter().map(|&value| self.taint(value)).collect()
    }

    pub fn set_taint(&mut self, value: Value, taint: Taint) {
        self.taints[value.index()] = Some(taint);
    }

    /// Adds a site at the current position, and gives its number.
    pub fn site(&mut self, what: What, bytes: u32, sync: Sync) -> usize {
        let description = &mut self.whole.description;
        description.acquires |= sync.acquires;
        description.sites.push(Site {
            function: self.func,
            loc: self.b.loc,
            what,
            bytes,
            holds_words: false,
            sync,
        });
        description.sites.len() - 1
    }

    pub fn serve(&mut self, service: Service, site: usize, operands: &[Value]) -> Value {
        let args = [&[self.b.add(self.chain, site), self.item], operands].concat();
        self.b.emit(Op::Host { function: service as u16, pure: false }, &args, &[Type::I64])[0]
    }

    /// Calls the host from a new site, if a rare condition holds.
    pub fn report_if(
        &mut self,
        condition: Value,
        service: Service,
        what: What,
        bytes: u32,
        operands: &[Value],
    ) {
        if self.b.known(condition) != Some(0) {
            let site = self.site(what, bytes, Sync::default());
            self.b.begin_if(condition, Hint::Cold(0));
            self.serve(service, site, operands);
            self.b.end();
        }
    }

    pub fn require_initialised(&mut self, values: &[Value], what: What) {
        let taints = self.taints(values);
        let origin = taints.iter().fold(self.b.i32(0), |origin, taint| self.b.umax(origin, taint.origin));
        let is_set = self.b.ne(origin, 0);
        self.report_if(is_set, Service::Uninitialised, what, 0, &[origin]);
    }

    /// Whether a construct only chooses between values, as `?:` and the library's rare paths do. That is as
    /// harmless as arithmetic.
    fn only_chooses(&self, inst: Inst) -> bool {
        let (source, mut inner) = (self.map.source, Vec::new());
        !source.contains(&[inst], &mut |inst| match source.op(inst) {
            Op::Break(label) => !inner.contains(&label),
            Op::Call(callee) => {
                !is_library(&self.whole.module.functions[callee]) || source.results(inst).is_empty()
            }
            Op::Store(_) | Op::Atomic(..) | Op::Barrier => true,
            op @ Op::Host { pure: false, .. } => {
                !matches!(Hook::of(op), Some(Hook::Address | Hook::Aligned | Hook::Divisor))
            }
            op => {
                inner.extend(op.construct());
                false
            }
        })
    }

    fn copy_branch(&mut self, inst: Inst) {
        let source = self.map.source;
        if !self.only_chooses(inst) {
            self.require_initialised(source.args(inst), What::Branch);
            return self.copy(inst);
        }
        let chooser = self.taint(source.args(inst)[0]);
        self.copy(inst);
        for result in source.results(inst).iter() {
            let taint = self.taint(result).chosen_by(&mut self.b, chooser, source.ty(result));
            self.set_taint(result, taint);
        }
    }

    fn call(&mut self, inst: Inst, callee: Func) {
        let source = self.map.source;
        let (copy, results) = (self.whole.callee(callee), source.results(inst));
        let Some(&step) = self.whole.steps.get(&(self.func, inst)) else {
            let values = self.b.call(copy, &self.map.args(inst), &source.types(results));
            self.map.bind(results, &values);
            return self.mix(inst);
        };
        self.check_numbers(source.args(inst));
        let mut args = self.send(Function::BODY, results, source.args(inst));
        args.insert(0, self.b.add(self.chain, step << 32));
        let values = self.b.call(copy, &args, &with_taints(&source.types(results)));
        self.receive(Function::BODY, results, &values);
    }

    /// Makes an instruction's results uninitialised if any of its operands is.
    fn mix(&mut self, inst: Inst) {
        let source = self.map.source;
        let taints = self.taints(source.args(inst));
        for result in source.results(inst).iter() {
            self.taints[result.index()] = Some(Taint::mix(&mut self.b, &taints, source.ty(result)));
        }
    }

    fn leave(&mut self, inst: Inst) {
        let (source, args) = (self.map.source, self.map.source.args(inst));
        if !args.is_empty() && args.iter().all(|&arg| source.is_undef(arg)) {
            let name = format!("the missing return value of `{}`", source.name);
            let variable = self.whole.description.add_variable(Variable::unnamed(name, self.b.loc));
            let origin = self.b.i32(abi::origin(variable));
            for &arg in args {
                self.taints[arg.index()] = Some(Taint::whole(&mut self.b, origin, source.ty(arg)));
            }
        }
        self.check_numbers(args);
        let values = self.send(Function::BODY, ValueRange::default(), args);
        self.b.ret(&values);
        // Every undefined value of one type is the same value.
        args.iter().filter(|&&arg| source.is_undef(arg)).for_each(|arg| self.taints[arg.index()] = None);
    }
}

impl Emitter for Pass<'_, '_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }
}

impl<'a> Rewrite<'a> for Pass<'a, '_> {
    fn parts(&mut self) -> (&mut Builder, &mut Map<'a>) {
        (&mut self.b, &mut self.map)
    }

    fn region(&mut self, region: &[Inst]) {
        let source = self.map.source;
        let mut rest = region;
        while !rest.is_empty() && self.b.is_reachable() {
            let run;
            (run, rest) = rest.split_at(super::memory::run_length(source, rest));
            self.b.loc = source.insts[run[0]].loc;
            match source.op(run[0]) {
                Op::Load(_) | Op::Store(_) => self.access(run),
                _ => self.inst(run[0]),
            }
        }
    }

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        match source.op(inst) {
            Op::If(_) => self.copy_branch(inst),
            Op::Call(callee) => self.call(inst, callee),
            Op::Break(Function::BODY) => self.leave(inst),
            Op::Break(label) if is_choice(source, label) => {
                self.check_numbers(source.args(inst));
                self.copy(inst);
            }
            Op::Alloca { size, align, variable } => self.declare(inst, size, align, variable),
            Op::Atomic(atomic, access) => self.atomic(inst, atomic, access),
            Op::Barrier => self.barrier(),
            op @ (Op::Global(_) | Op::LocalArg { .. } | Op::Query(Query::Arguments | Query::Scratch, _)) => {
                self.address_of(inst, op)
            }
            Op::InSpace(space) => self.in_space(inst, space),
            op if let Some(hook) = Hook::of(op) => self.hook(inst, hook),
            Op::Host { pure: true, .. } => {
                self.copy(inst);
                self.mix(inst);
            }
            op if op.is_pure() => {
                let (args, taints) = (self.map.args(inst), self.taints(source.args(inst)));
                self.map.emit(&mut self.b, inst, &args);
                let result = source.result(inst);
                self.taints[result.index()] =
                    Some(propagate(&mut self.b, op, &args, &taints, source.ty(result)));
            }
            _ => self.copy(inst),
        }
    }

    fn send(&mut self, _: Label, _: ValueRange, args: &[Value]) -> Values {
        self.map.all(args).into_iter().chain(self.taints(args).into_iter().flat_map(Taint::values)).collect()
    }

    fn receive(&mut self, _: Label, targets: ValueRange, copies: &[Value]) {
        self.map.bind(targets, copies);
        let mut rest = copies.iter().copied().skip(targets.len());
        for target in targets.iter() {
            let mut next = || rest.next().expect("a taint comes with each value");
            self.taints[target.index()] =
                Some(Taint::new(next(), self.map.source.ty(target).is_int().then(next)));
        }
    }
}
