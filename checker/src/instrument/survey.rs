//! What the pass must know of the whole kernel before it rewrites any function.

use std::collections::BTreeMap;

use ferrocl_builtins::hooks::Hook;
use ferrocl_ir::{Atomic, Binary, Def, Func, Function, Inst, Label, Mem, Module, Op, SecondaryMap, Value};
use ferrocl_optimizer::rewrite::exits;
use rustc_hash::{FxHashMap, FxHashSet};

/// A variable with more parts than this would stay in memory anyway.
const MOST_PARTS: usize = 192;

pub struct Survey<'a> {
    module: &'a Module,
    /// The functions that the kernel reaches, callees first.
    pub order: Vec<Func>,
    pub functions: SecondaryMap<Func, Facts>,
    /// Whether the kernel has a fence, or an exchange: either shows that it passes messages or takes locks.
    pub has_fence: bool,
    pub has_exchange: bool,
    pub has_barrier: bool,
}

#[derive(Clone, Default)]
pub struct Facts {
    is_reached: bool,
    pub calls_to: Vec<(Func, Inst)>,
    /// The variables that are only ever accessed directly, in bounds, and in parts that do not overlap. They need
    /// no check and no address.
    pub simple: FxHashMap<Value, Simple>,
    /// The results of atomics that anything uses.
    pub used: FxHashSet<Value>,
    loops: FxHashMap<Label, Inst>,
}

#[derive(Clone, Default)]
pub struct Simple {
    pub size: u32,
    /// By offset.
    pub parts: BTreeMap<u32, Mem>,
    stored: Vec<Value>,
}

/// The library's functions are trusted, and have no position.
pub fn is_library(function: &Function) -> bool {
    function.loc.column == 0
}

impl Simple {
    /// Tells whether the variable is still simple with an access of this part.
    fn add(&mut self, offset: i32, mem: Mem) -> bool {
        let Ok(offset) = u32::try_from(offset) else { return false };
        let end = offset + mem.bytes();
        let fits = match self.parts.range(..end).next_back() {
            Some((&at, other)) if at == offset => (other.bytes(), other.ty()) == (mem.bytes(), mem.ty()),
            other => other.is_none_or(|(at, other)| at + other.bytes() <= offset),
        };
        self.parts.insert(offset, mem);
        fits && end <= self.size && self.parts.len() <= MOST_PARTS
    }
}

impl<'a> Survey<'a> {
    pub fn new(module: &'a Module, entry: Func) -> Survey<'a> {
        let (order, functions) = Default::default();
        let mut survey =
            Survey { module, order, functions, has_fence: false, has_exchange: false, has_barrier: false };
        survey.visit(entry);
        survey
    }

    fn visit(&mut self, func: Func) {
        if std::mem::replace(&mut self.functions[func].is_reached, true) {
            return;
        }
        let function = &self.module.functions[func];
        function.walk(function.body(), &mut |inst| {
            match function.op(inst) {
                Op::Call(callee) => {
                    self.visit(callee);
                    self.functions[callee].calls_to.push((func, inst));
                }
                Op::Fence => self.has_fence = true,
                Op::Barrier => self.has_barrier = true,
                Op::Atomic(Atomic::Exchange | Atomic::CompareExchange, _) => self.has_exchange = true,
                _ => {}
            }
            self.functions[func].note(function, inst);
        });
        self.order.push(func);
    }

    /// The operations that give the objects which the kernel may write, found by following each written address
    /// back. All memory but the simple variables counts as one place.
    pub fn written(&self) -> FxHashSet<Op> {
        let (mut work, mut in_memory) = (Vec::new(), Vec::new());
        for &func in &self.order {
            let function = &self.module.functions[func];
            function.walk(function.body(), &mut |inst| {
                let (op, args) = (function.op(inst), function.args(inst));
                let writes = matches!(op, Op::Store(_) | Op::Atomic(..)) || Hook::of(op) == Some(Hook::Copy);
                if writes && !self.functions[func].simple.contains_key(&args[0]) {
                    work.push((func, args[0]));
                    in_memory.extend(args[1..].iter().map(|&value| (func, value)));
                }
            });
        }
        let (mut seen, mut written) = (FxHashSet::default(), FxHashSet::default());
        while let Some((func, value)) = work.pop() {
            let (function, facts) = (&self.module.functions[func], &self.functions[func]);
            if function.ty(value) != ferrocl_ir::Type::I64 || !seen.insert((func, value)) {
                continue;
            }
            let here = |&value: &Value| (func, value);
            let inst = match function.values[value].def {
                Def::Result(inst) => inst,
                Def::Param(label) => {
                    let at = function.constructs[label].params.position(value);
                    let jumps = match facts.loops.get(&label) {
                        Some(&inst) => &vec![(func, inst), (func, function.back_edge(label))],
                        None => &facts.calls_to,
                    };
                    work.extend(
                        jumps.iter().map(|&(func, inst)| (func, self.module.functions[func].args(inst)[at])),
                    );
                    continue;
                }
            };
            let (args, at) = (function.args(inst), function.results(inst).position(value));
            match function.op(inst) {
                op @ (Op::Arg { .. } | Op::Global(_)) => _ = written.insert(op),
                Op::Load(_) if let Some(simple) = facts.simple.get(&args[0]) => {
                    work.extend(simple.stored.iter().map(here))
                }
                Op::Load(_) | Op::Atomic(..) => work.append(&mut in_memory),
                Op::Call(callee) => {
                    work.extend(
                        exits(&self.module.functions[callee], Function::BODY).map(|args| (callee, args[at])),
                    );
                }
                op if let Some(label) = op.construct() => {
                    work.extend(exits(function, label).map(|args| here(&args[at])))
                }
                Op::Binary(Binary::Mul) => {}
                _ => work.extend(args.iter().map(here)),
            }
        }
        written
    }
}

impl Facts {
    fn note(&mut self, function: &Function, inst: Inst) {
        let (op, mut args) = (function.op(inst), function.args(inst));
        match op {
            Op::Alloca { size, .. } => {
                _ = self.simple.insert(function.result(inst), Simple { size, ..Simple::default() })
            }
            Op::Loop(label) => _ = self.loops.insert(label, inst),
            Op::Load(access) | Op::Store(access)
                if let Some(simple) = self.simple.get_mut(&args[0])
                    && simple.add(access.offset, access.mem) =>
            {
                args = &args[1..];
                simple.stored.extend(args);
            }
            _ if Hook::of(op) == Some(Hook::Aligned) => return,
            _ => {}
        }
        for arg in args {
            self.simple.remove(arg);
            if matches!(function.def(*arg), Some((Op::Atomic(..), _))) {
                self.used.insert(*arg);
            }
        }
    }
}
