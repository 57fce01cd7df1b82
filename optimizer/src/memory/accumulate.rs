//! Gives each worker its own copy of a small buffer that a kernel only accumulates into, such as a histogram.
//!
//! Where nothing reads the buffer and no update's result is used, the updates cannot be seen until the launch ends,
//! and for integers their order does not matter. So they need no lock, and threads do not fight over cache lines.

use ferrocl_ir::abi::BUFFER_SLACK;
use ferrocl_ir::{
    Access, Atomic, Binary, EntityRef, Func, Function, Inst, Mem, Op, Space, Type, Value, ValueRange,
};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::alias::Place;
use crate::Specialization;
use crate::rewrite::{exits, replace};
use crate::scalar::{Facts, Program};

/// A worker's copy of a buffer. The worker fills it with the neutral element of `join` before its first box, and
/// joins it into the buffer atomically after its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accumulator {
    /// Where the buffer's address lies in the argument block.
    pub argument: u32,
    /// Where the copy lies in the arena.
    pub place: u32,
    pub join: Binary,
    pub element: Mem,
}

/// Moves the updates of every buffer that suits into the arena.
pub fn accumulate(program: &mut Program, facts: &mut Facts) -> Vec<Accumulator> {
    let copiable = &facts.specialization.copiable;
    if copiable.is_empty() {
        return Vec::new();
    }
    let mut kinds = FxHashMap::default();
    program.functions().for_each(|function| survey(function, &mut kinds));
    if kinds.values().all(Option::is_none) || reaches_any_buffer(program, facts.specialization) {
        return Vec::new();
    }
    let accumulator = |&(argument, room): &(u32, u32)| {
        let (join, element) = (*kinds.get(&argument)?)?;
        // An update that strays a little is as harmless as it is beside the buffer itself.
        let start = facts.arena.reserve(u64::from(room) + 2 * BUFFER_SLACK as u64, 1);
        Some(Accumulator { argument, place: start + BUFFER_SLACK as u32, join, element })
    };
    let accumulators: Vec<Accumulator> = copiable.iter().filter_map(accumulator).collect();
    if !accumulators.is_empty() {
        program.update(|function| redirect(function, &accumulators));
    }
    accumulators
}

/// A value of a callee, or else of the kernel.
type Node = (Option<Func>, Value);

/// Whether the program follows a pointer of unknown origin, such as one that an earlier kernel has kept. What a
/// `constant` pointer leads to is never updated.
fn reaches_any_buffer(program: &Program, spec: &Specialization) -> bool {
    let callees = program.callees.iter().filter_map(|(func, callee)| Some((Some(func), callee.as_ref()?)));
    let functions: FxHashMap<Option<Func>, &Function> = callees.chain([(None, &program.kernel)]).collect();
    // What each parameter, and each result of a construct, may be given.
    let mut sources: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
    let mut waiting: Vec<Node> = Vec::new();
    for (&func, &function) in &functions {
        let mut flow = |owner: Option<Func>, targets: ValueRange, values: &[Value]| {
            for (target, &value) in targets.iter().zip(values) {
                sources.entry((owner, target)).or_default().push((func, value));
            }
        };
        function.walk(function.body(), &mut |inst| {
            let (op, args) = (function.op(inst), function.args(inst));
            match op {
                Op::Call(callee) if let Some(called) = functions.get(&Some(callee)) => {
                    flow(Some(callee), called.params(), args)
                }
                Op::Loop(label) | Op::Continue(label) => flow(func, function.constructs[label].params, args),
                _ => {}
            }
            if let Some(label) = op.construct() {
                exits(function, label).for_each(|values| flow(func, function.results(inst), values));
            }
            if op.access().is_some_and(|access| matches!(access.space, Space::Global | Space::Generic)) {
                waiting.push((func, args[0]));
            }
        });
    }
    let mut visited = FxHashSet::default();
    while let Some((func, pointer)) = waiting.pop() {
        if !visited.insert((func, pointer)) {
            continue;
        }
        if let Some(given) = sources.get(&(func, pointer)) {
            waiting.extend_from_slice(given);
        } else if let Some(operands) = made_from(functions[&func], pointer, spec) {
            waiting.extend(operands.into_iter().map(|operand| (func, operand)));
        } else {
            return true;
        }
    }
    false
}

/// The operands whose object a pointer keeps. An object's own address has none, and `None` is an unknown origin.
fn made_from(function: &Function, pointer: Value, spec: &Specialization) -> Option<Vec<Value>> {
    let is_number = |value: Value| {
        matches!(
            function.def(value),
            Some((Op::Const(_) | Op::Query(..) | Op::Convert(_) | Op::Binary(Binary::Mul | Binary::Shl), _))
        )
    };
    match function.def(pointer)? {
        (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) if is_number(b) => Some(vec![a]),
        (Op::Binary(Binary::Add), &[a, b]) => Some(vec![if is_number(a) { b } else { a }]),
        (Op::Select, &[_, a, b]) if function.constant(a) == Some(0) => Some(vec![b]),
        (Op::Select, &[_, a, b]) if function.constant(b) == Some(0) => Some(vec![a]),
        (Op::Select, &[_, a, b]) => Some(vec![a, b]),
        _ if is_number(pointer) => None,
        _ => {
            let place = Place { base: pointer, index: None, access: Access::new(Mem::U8, Space::Global) };
            place.object(function, spec).map(|_| Vec::new())
        }
    }
}

/// How all updates of a buffer are joined, or `None` if it is used in any other way.
type Kind = Option<(Binary, Mem)>;

fn argument(function: &Function, value: Value) -> Option<u32> {
    if let (Op::Arg { offset, .. }, _) = function.def(value)? { Some(offset) } else { None }
}

fn survey(function: &Function, kinds: &mut FxHashMap<u32, Kind>) {
    let is_used = function.used_values();
    let kind_of = |inst: Inst| match function.op(inst) {
        Op::Atomic(Atomic::Update(op), access)
            if access.mem.ty().is_int() && access.bytes() >= 4 && !is_used[function.result(inst).index()] =>
        {
            Some((op.joined_by(), access.mem))
        }
        _ => None,
    };
    function.walk(function.body(), &mut |inst| {
        for (at, &operand) in function.args(inst).iter().enumerate() {
            if let Some(argument) = argument(function, operand) {
                let kind = kind_of(inst).filter(|_| at == 0);
                kinds.entry(argument).and_modify(|all| *all = all.filter(|_| *all == kind)).or_insert(kind);
            }
        }
    });
}

fn redirect(function: &Function, accumulators: &[Accumulator]) -> Function {
    replace(function, |b, map, inst| {
        let Op::Atomic(atomic, access) = function.op(inst) else { return false };
        let buffer = argument(function, function.args(inst)[0]);
        let Some(copy) = accumulators.iter().find(|copy| Some(copy.argument) == buffer) else { return false };
        let mut args = map.args(inst);
        args[0] = b.pure(Op::Arena(copy.place), &[], Type::I64);
        let update = Op::Atomic(atomic, Access { space: Space::Local, ..access });
        b.memory(update, access.operands(&args), &[access.mem.ty()]);
        true
    })
}
