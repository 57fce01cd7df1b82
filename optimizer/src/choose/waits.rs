//! Finds loops that may wait for another work-item. In a vector, that one might never get its turn.

use ferrocl_ir::{Access, Atomic, Compare, Convert, Def, EntityRef, Function, Inst, Label, Op, Value};
use rustc_hash::FxHashSet;

use crate::memory::Place;
use crate::rewrite::exits;

/// Tells whether an operation gives what another work-item may be writing.
type Observes<'a> = &'a dyn Fn(Op) -> bool;

/// What a call may do, judging by all the functions that were not inlined.
#[derive(Clone, Copy, Default)]
pub struct CalleeWaits {
    observe: bool,
    wait: bool,
}

impl CalleeWaits {
    pub fn new<'f>(functions: impl Iterator<Item = &'f Function>) -> CalleeWaits {
        let functions: Vec<&Function> = functions.collect();
        let observe = functions.iter().any(|function| has(function, &is_shared));
        CalleeWaits { observe, wait: functions.iter().any(|function| has_wait(function, observe)) }
    }
}

/// `callees` is given if the stretch has a call.
pub fn may_wait(stretch: &Function, callees: Option<CalleeWaits>) -> bool {
    let CalleeWaits { observe, wait } = callees.unwrap_or_default();
    wait || has_wait(stretch, observe)
}

fn has_wait(function: &Function, calls_observe: bool) -> bool {
    let observes = |op: Op| is_shared(op) || (calls_observe && matches!(op, Op::Call(_)));
    has(function, &|op| matches!(op, Op::Loop(label) if waits(function, label, &observes)))
}

fn has(function: &Function, test: &dyn Fn(Op) -> bool) -> bool {
    function.contains(function.body(), &mut |inst| test(function.op(inst)))
}

fn is_shared(op: Op) -> bool {
    matches!(op, Op::Atomic(..) | Op::Load(Access { volatile: true, .. }))
}

/// Whether leaving a loop depends on what others write while it runs.
fn waits(function: &Function, label: Label, observes: Observes) -> bool {
    let body = function.region(label, 0);
    if !function.contains(body, &mut |inst| observes(function.op(inst))) {
        return false;
    }
    let mut observed = vec![false; function.values.len()];
    let (mut decides, mut places) = (Vec::new(), FxHashSet::default());
    while spread(function, label, observes, &mut observed, false, &mut decides, &mut places) {}
    let is_inner =
        |target: Label| function.contains(body, &mut |inst| function.op(inst).construct() == Some(target));
    decides.iter().any(|&target| !is_inner(target))
        && !body.iter().any(|&inst| ends_a_retry(function, label, inst))
}

/// Whether an instruction leaves the loop as soon as a compare-and-exchange finds what was last seen. Such a loop
/// lets a work-item through in each iteration, unless another thread got in first.
fn ends_a_retry(function: &Function, label: Label, inst: Inst) -> bool {
    let bits = |value: Value| match function.def(value) {
        Some((Op::Convert(Convert::Bitcast), &[inner])) => inner,
        _ => value,
    };
    let Op::If(guard) = function.op(inst) else { return false };
    let Some((Op::Compare(Compare::Eq), &[a, b])) = function.def(function.args(inst)[0]) else {
        return false;
    };
    let is_retry = |&other: &Inst| match function.op(other) {
        Op::Atomic(Atomic::CompareExchange, access) => {
            let args = function.args(other);
            let (old, expected) = (function.result(other), bits(access.operands(args).values[0]));
            [[old, expected], [expected, old]].contains(&[bits(a), bits(b)])
                && is_last_seen(function, label, Place::new(access, args), expected)
        }
        _ => false,
    };
    function.constructs[guard].breaks == function.region(guard, 1)
        && function.region(label, 0).iter().any(is_retry)
}

/// Whether a value is, from a loop's second iteration on, just what the loop has read from a place. Anything else,
/// such as that with a lock's bit cleared, may not be there until another work-item has gone on.
fn is_last_seen(function: &Function, label: Label, place: Place, value: Value) -> bool {
    let body = function.region(label, 0);
    let (mut waiting, mut visited, mut is_read) = (vec![value], FxHashSet::default(), false);
    while let Some(value) = waiting.pop() {
        if !visited.insert(value) {
            continue;
        }
        let inst = match function.values[value].def {
            Def::Param(owner) if owner == label => {
                let at = function.constructs[label].params.position(value);
                waiting.push(function.args(function.back_edge(label))[at]);
                continue;
            }
            Def::Result(inst) if function.contains(body, &mut |other| other == inst) => inst,
            _ => return false,
        };
        let args = function.args(inst);
        match function.op(inst) {
            Op::Convert(_) => waiting.push(args[0]),
            Op::Select => waiting.extend_from_slice(&args[1..]),
            Op::Block(inner) | Op::If(inner) => {
                let at = function.results(inst).position(value);
                waiting.extend(exits(function, inner).map(|sent| sent[at]));
            }
            op if is_shared(op) => is_read = true,
            Op::Load(access) if Place::new(access, args).distance(place) == Some(0) => is_read = true,
            _ => return false,
        }
    }
    is_read
}

/// The base, index and offset of an access's first byte.
type Start = (Value, Option<Value>, i32);

fn start(access: Access, args: &[Value]) -> Start {
    let Place { base, index, .. } = Place::new(access, args);
    (base, index, access.offset)
}

/// Marks the values that depend on observed ones, lists the labels that are broken to and the places that are stored
/// to because of them, and tells whether it found more.
fn spread(
    function: &Function,
    label: Label,
    observes: Observes,
    observed: &mut [bool],
    is_decided: bool,
    decides: &mut Vec<Label>,
    places: &mut FxHashSet<Start>,
) -> bool {
    let mut changed = false;
    for &inst in function.constructs[label].regions.iter().flatten() {
        let (op, args) = (function.op(inst), function.args(inst));
        let mut depends = observes(op) || args.iter().any(|arg| observed[arg.index()]);
        match op {
            Op::Break(target) if is_decided && !decides.contains(&target) => {
                decides.push(target);
                changed = true;
            }
            Op::Store(access) if depends || is_decided => changed |= places.insert(start(access, args)),
            Op::Load(access) => depends |= places.contains(&start(access, args)),
            Op::Continue(_) => {
                for (param, arg) in function.constructs[label].params.iter().zip(args) {
                    changed |=
                        observed[arg.index()] && !std::mem::replace(&mut observed[param.index()], true);
                }
            }
            _ => {}
        }
        if let Some(inner) = op.construct() {
            changed |= spread(
                function,
                inner,
                observes,
                observed,
                is_decided || depends || decides.contains(&inner),
                decides,
                places,
            );
            depends |=
                decides.contains(&inner) || exits(function, inner).flatten().any(|arg| observed[arg.index()]);
        }
        for result in function.results(inst).iter().filter(|_| depends) {
            changed |= !std::mem::replace(&mut observed[result.index()], true);
        }
    }
    changed
}
