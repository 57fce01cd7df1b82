//! Brings memory accesses into the form that widening needs, and removes those that repeat.

mod accumulate;
mod address;
mod alias;
mod forward;
mod hoist;
mod linear;
mod pointers;
mod private;
mod regroup;

use ferrocl_ir::{Op, Space};
use rustc_hash::FxHashSet;

use crate::Specialization;
use crate::layout::Owners;
use crate::scalar::{Facts, Program};
pub use accumulate::{Accumulator, accumulate};
use address::Address;
pub use alias::Place;
pub use hoist::hoist;
use pointers::{Exposure, Pointers};
use private::Frame;
pub use regroup::Groups;

/// The bytes of one work-item's private variables that stay in memory.
pub fn private_bytes(program: &Program) -> u64 {
    program.functions().flat_map(private::variables).map(|(_, size, _)| u64::from(size)).sum()
}

pub fn lower(program: &mut Program, facts: &mut Facts, owners: Owners) {
    let spec = facts.specialization;
    let analyse = |exposure: Exposure| -> Vec<_> {
        program.functions().map(|function| (function, Pointers::new(function, facts, exposure))).collect()
    };
    let mut functions = analyse(Exposure::default());
    if functions.iter().any(|(_, pointers)| pointers.exposure.hands_over) {
        let measures = functions.iter().any(|(_, pointers)| pointers.exposure.measures);
        functions = analyse(Exposure { hands_over: true, measures });
    }
    let frame = Frame::new(&functions, owners, &mut facts.arena);
    let mut analyses =
        functions.into_iter().map(|(_, pointers)| pointers).collect::<Vec<_>>().into_iter().enumerate();
    program.update(|function| {
        let (index, pointers) = analyses.next().expect("each function was analysed");
        let function =
            forward::forward(&Address::run(function, &pointers, &frame, index, spec.narrow_buffers), spec);
        hoist(function, spec)
    });
}

/// The buffers that a launch too large for the caches only writes, as the operations that give their addresses.
pub fn streamed_buffers(program: &Program, spec: &Specialization) -> FxHashSet<Op> {
    let (mut written, mut read, kernel) = (FxHashSet::default(), FxHashSet::default(), &program.kernel);
    kernel.walk(kernel.body(), &mut |inst| {
        let op = kernel.op(inst);
        if let Some(access) = op.access().filter(|access| access.space == Space::Global) {
            let set = if matches!(op, Op::Store(_)) { &mut written } else { &mut read };
            set.extend(Place::new(access, kernel.args(inst)).object(kernel, spec));
        }
    });
    let is_alone = |op: &Op| matches!((op, &spec.overlapping), (Op::Arg { offset, .. }, Some(list)) if !list.contains(offset));
    written.retain(|op| spec.exceeds_cache && is_alone(op) && !read.contains(op));
    written
}
