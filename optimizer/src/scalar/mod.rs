//! Simplifies the code of one work-item: the kernel, and each function that is too large to inline.

mod batch;
mod expand;
mod facts;
mod promote;
mod trips;

use ferrocl_ir::{Func, Function, Inline, Module, Op, SecondaryMap};

use crate::clean::clean;
use crate::memory::hoist;
use expand::Expand;
pub use facts::Facts;
pub use promote::{promote, split_offset};
use trips::Budget;

/// A function is called, not inlined, if its copies after the first would together cost more than this.
const MOST_INLINED: u64 = 12_000;

/// A function up to this cost is always inlined.
const SMALL_FUNCTION: u64 = 60;

/// The most code that unrolling adds to a kernel.
const UNROLL_ROOM: u32 = 40_000;

/// How often unrolling and promotion may uncover more of each other.
const ROUNDS: usize = 3;

/// The kernel, and the functions that it still calls.
pub struct Program {
    pub kernel: Function,
    pub callees: SecondaryMap<Func, Option<Function>>,
}

impl Program {
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        [&self.kernel].into_iter().chain(self.callees.values().flatten())
    }

    /// Replaces each function, in the order of [`Program::functions`].
    pub fn update(&mut self, mut pass: impl FnMut(&Function) -> Function) {
        for function in [&mut self.kernel].into_iter().chain(self.callees.values_mut().flatten()) {
            *function = clean(pass(function));
        }
    }
}

pub fn simplify(facts: &mut Facts) -> Program {
    let (module, entry) = (facts.module, facts.kernel.entry);
    let (order, copies) = call_order(module, entry);
    let budget = match facts.specialization.thorough {
        true => Budget { plain: 400, rewarded: 4000, requested: 12_000 },
        false => Budget { plain: 32, rewarded: 200, requested: 200 },
    };
    let (mut inlined, mut callees, mut room) = (SecondaryMap::new(), SecondaryMap::new(), UNROLL_ROOM);
    for func in order {
        let source = &module.functions[func];
        let promoted = promote(source);
        let (function, changed) =
            Expand::run(promoted.as_ref().unwrap_or(source), facts, &inlined, None, &mut 0);
        let mut function = clean(function);
        if changed || promoted.is_some() {
            function = promote_all(function).0;
        }
        let cost = u64::from(function.cost(function.body()));
        let is_worth_a_call = cost > SMALL_FUNCTION
            && cost.saturating_mul(copies[func] - 1) > MOST_INLINED
            && source.inline != Inline::Always
            && !function.contains(function.body(), &mut |inst| function.op(inst) == Op::Barrier);
        if func != entry && !is_worth_a_call {
            inlined[func] = Some(function);
            continue;
        }
        for _ in 0..ROUNDS {
            let (unrolled, changed) = Expand::run(&function, facts, &inlined, Some(budget), &mut room);
            let promoted;
            (function, promoted) = promote_all(clean(unrolled));
            if !(changed && promoted) {
                break;
            }
        }
        // A loop can be counted only once its bound has left it.
        let function = hoist(function, facts.specialization);
        let batched = facts.specialization.thorough.then(|| batch::batch(&function)).flatten();
        callees[func] = Some(batched.map_or(function, clean));
    }
    Program { kernel: callees[entry].take().expect("the kernel comes last"), callees }
}

/// Promoting a pointer can free what it pointed to. Also tells whether anything was promoted.
fn promote_all(mut function: Function) -> (Function, bool) {
    let mut changed = false;
    while let Some(promoted) = promote(&function) {
        (function, changed) = (clean(promoted), true);
    }
    (function, changed)
}

/// The functions that `entry` reaches, callees first, and how many copies of each inlining everything would make.
fn call_order(module: &Module, entry: Func) -> (Vec<Func>, SecondaryMap<Func, u64>) {
    fn visit(
        module: &Module,
        func: Func,
        calls: &mut SecondaryMap<Func, Option<Vec<Func>>>,
        order: &mut Vec<Func>,
    ) {
        let (function, mut callees) = (&module.functions[func], Vec::new());
        function.walk(function.body(), &mut |inst| {
            if let Op::Call(callee) = function.op(inst) {
                if calls[callee].is_none() {
                    visit(module, callee, calls, order);
                }
                callees.push(callee);
            }
        });
        calls[func] = Some(callees);
        order.push(func);
    }
    let (mut calls, mut order, mut copies) =
        (SecondaryMap::new(), Vec::new(), SecondaryMap::<Func, u64>::new());
    visit(module, entry, &mut calls, &mut order);
    copies[entry] = 1;
    for &func in order.iter().rev() {
        for &callee in calls[func].iter().flatten() {
            copies[callee] = copies[callee].saturating_add(copies[func]);
        }
    }
    (order, copies)
}
