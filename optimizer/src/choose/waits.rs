//! Finds loops that may wait for another work-item. In a vector, that one might never get its turn.

use ferrocl_ir::{Access, Atomic, Compare, Convert, EntityRef, Function, Inst, Label, Op, Value};

use crate::rewrite::exits;

/// Tells whether an operation gives what another work-item may be writing.
type Observes<'a> = &'a dyn Fn(Op) -> bool;

/// `callees` are all the functions that the stretch may reach.
pub fn may_wait(stretch: &Function, callees: &[&Function]) -> bool {
    let is_shared = |op: Op| matches!(op, Op::Atomic(..) | Op::Load(Access { volatile: true, .. }));
    let has = |function: &Function, test: &dyn Fn(Op) -> bool| {
        function.contains(function.body(), &mut |inst| test(function.op(inst)))
    };
    let calls_observe = callees.iter().any(|callee| has(callee, &is_shared));
    let observes = |op: Op| is_shared(op) || (calls_observe && matches!(op, Op::Call(_)));
    callees.iter().chain([&stretch]).any(|function| {
        has(function, &|op| matches!(op, Op::Loop(label) if waits(function, label, &observes)))
    })
}

/// Whether leaving a loop depends on what others write while it runs.
fn waits(function: &Function, label: Label, observes: Observes) -> bool {
    let body = function.region(label, 0);
    if !function.contains(body, &mut |inst| observes(function.op(inst))) {
        return false;
    }
    let mut observed = vec![false; function.values.len()];
    let mut decides = Vec::new();
    while spread(function, label, observes, &mut observed, false, &mut decides) {}
    let is_inner =
        |target: Label| function.contains(body, &mut |inst| function.op(inst).construct() == Some(target));
    decides.iter().any(|&target| !is_inner(target))
        && !body.iter().any(|&inst| ends_a_retry(function, body, inst, &observed))
}

/// Whether an instruction leaves the loop as soon as a compare-and-exchange finds what was last seen. Such a loop
/// lets a work-item through in each iteration, unless another thread got in first.
fn ends_a_retry(function: &Function, body: &[Inst], inst: Inst, observed: &[bool]) -> bool {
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
            let (old, expected) =
                (function.result(other), bits(access.operands(function.args(other)).values[0]));
            let is_as_seen = match function.def(expected) {
                Some((Op::Load(_), _)) => true,
                Some((Op::Binary(_), _)) => false,
                _ => observed[expected.index()],
            };
            is_as_seen && [[old, expected], [expected, old]].contains(&[bits(a), bits(b)])
        }
        _ => false,
    };
    function.constructs[guard].breaks == function.region(guard, 1) && body.iter().any(is_retry)
}

/// Marks the values that depend on observed ones, lists the labels that are broken to because of them, and tells
/// whether it found more.
fn spread(
    function: &Function,
    label: Label,
    observes: Observes,
    observed: &mut [bool],
    is_decided: bool,
    decides: &mut Vec<Label>,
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
