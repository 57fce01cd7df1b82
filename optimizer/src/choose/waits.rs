//! Finds loops that may wait for another work-item. In a vector, that one might never get its turn.

use ferrocl_ir::{Atomic, EntityRef, Function, Inst, Label, Op};

use crate::rewrite::exits;

pub fn may_wait(function: &Function) -> bool {
    function.contains(
        function.body(),
        &mut |inst| matches!(function.op(inst), Op::Loop(label) if waits(function, label)),
    )
}

fn observes(op: Op) -> bool {
    matches!(op, Op::Atomic(..)) || matches!(op, Op::Load(access) if access.volatile)
}

/// Whether leaving a loop depends on what others write while it runs.
fn waits(function: &Function, label: Label) -> bool {
    let body = function.region(label, 0);
    if !function.contains(body, &mut |inst| observes(function.op(inst))) {
        return false;
    }
    let mut observed = vec![false; function.values.len()];
    let mut decides = Vec::new();
    while spread(function, label, &mut observed, false, &mut decides) {}
    // Retrying a compare-and-exchange with what was last seen always lets one work-item through.
    let retries = &mut |inst: Inst| match function.op(inst) {
        Op::Atomic(Atomic::CompareExchange, access) => {
            observed[access.operands(function.args(inst)).values[0].index()]
        }
        _ => false,
    };
    let is_inner =
        |target: Label| function.contains(body, &mut |inst| function.op(inst).construct() == Some(target));
    decides.iter().any(|&target| !is_inner(target)) && !function.contains(body, retries)
}

/// Marks the values that depend on observed ones, lists the labels that are broken to because of them, and tells
/// whether it found more.
fn spread(
    function: &Function,
    label: Label,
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
            changed |=
                spread(function, inner, observed, is_decided || depends || decides.contains(&inner), decides);
            depends |=
                decides.contains(&inner) || exits(function, inner).flatten().any(|arg| observed[arg.index()]);
        }
        for result in function.results(inst).iter().filter(|_| depends) {
            changed |= !std::mem::replace(&mut observed[result.index()], true);
        }
    }
    changed
}
