//! Splits a kernel at its barriers.
//!
//! The constructs that hold a barrier, and those that jump out to them, are the spine: it runs once for the group.
//! Each stretch of code between its parts becomes a function that runs for every work-item.

mod extent;
mod split;

use ferrocl_ir::{Access, Builder, EntityRef, Function, Inst, Label, Op};
use rustc_hash::FxHashSet;

use crate::arena::Arena;
use crate::choose::may_wait;
use crate::clean::clean;
use crate::layout::Owners;
use crate::mask::Masker;
use crate::rewrite::{Map, Rewrite, finish, parts, start};
use crate::shape::{Analysis, Forms, Scope, Shapes};
pub use extent::narrow_extent;
pub use split::Split;

/// The instructions that belong to the group rather than to a work-item.
pub struct Spine {
    insts: Vec<bool>,
}

impl Spine {
    fn new(function: &Function) -> Spine {
        let mut spine = Spine { insts: vec![false; function.insts.len()] };
        let mut labels = vec![false; function.constructs.len()];
        spine.mark(function, function.body(), &|inst| matches!(function.op(inst), Op::Barrier | Op::Any));
        labels[Function::BODY.index()] = true;
        // Marking a construct for its way out can give it a label that others jump to.
        loop {
            let before = spine.insts.iter().filter(|&&on| on).count();
            let marked = function.insts.iter().filter(|&(inst, _)| spine.has(inst));
            marked.filter_map(|(_, data)| data.op.construct()).for_each(|label| labels[label.index()] = true);
            let is_jump = |inst| matches!(function.op(inst), Op::Break(label) | Op::Continue(label) if labels[label.index()]);
            spine.mark(function, function.body(), &is_jump);
            if spine.insts.iter().filter(|&&on| on).count() == before {
                return spine;
            }
        }
    }

    /// Marks the instructions that pass a test and the constructs around them, and tells whether any is marked.
    fn mark(&mut self, function: &Function, region: &[Inst], test: &impl Fn(Inst) -> bool) -> bool {
        region.iter().fold(false, |any, &inst| {
            let regions = function
                .op(inst)
                .construct()
                .into_iter()
                .flat_map(|label| &function.constructs[label].regions);
            self.insts[inst.index()] |=
                regions.fold(test(inst), |any, inner| self.mark(function, inner, test) | any);
            any | self.has(inst)
        })
    }

    pub fn has(&self, inst: Inst) -> bool {
        self.insts[inst.index()]
    }
}

pub fn has_barrier(function: &Function, region: &[Inst]) -> bool {
    function.contains(region, &mut |inst| function.op(inst) == Op::Barrier)
}

pub fn split(kernel: &Function, owners: Owners, arena: &mut Arena) -> Split {
    let (b, map) = start(kernel);
    let mut seal = Seal { b, map, owner: Function::BODY };
    seal.region(kernel.body());
    let mut function = finish(seal.b);
    let mut spine = Spine::new(&function);
    let mut shapes = analyse(&function, &spine, &|_| false);
    let diverges = |inst: Inst| function.op(inst).construct().is_some_and(|label| shapes[label].is_divergent);
    if function.contains(function.body(), &mut |inst| spine.has(inst) && diverges(inst)) {
        // What is computed under a mask is missing for the other work-items, so it is no longer uniform.
        shapes = analyse(&function, &spine, &|inst| !spine.has(inst) && !function.op(inst).is_pure());
        let (b, map) = start(&function);
        let mut masker = Masker::new(b, map, &shapes, Some(&spine));
        let everyone = masker.b.bool(true);
        masker.body(everyone);
        function = clean(finish(masker.b));
        spine = Spine::new(&function);
        shapes = analyse(&function, &spine, &|_| false);
    }
    Split::new(&function, &spine, &shapes, owners, arena)
}

fn analyse(function: &Function, spine: &Spine, is_masked: &dyn Fn(Inst) -> bool) -> Shapes {
    let in_turn = loads_in_turn(function, spine);
    let distrusts = &|inst: Inst| is_masked(inst) || in_turn.contains(&inst);
    Analysis { distrusts, ..Analysis::new(function, &mut Forms::new(2, 2), Scope::Group) }.run()
}

/// The loads that work-items may do while they hold a lock. Each can then find another value in the same place,
/// without a race.
fn loads_in_turn(function: &Function, spine: &Spine) -> FxHashSet<Inst> {
    let waits = may_wait(function, None);
    let mut observes = |inst: Inst| match function.op(inst) {
        Op::Atomic(..) | Op::Load(Access { volatile: true, .. }) => waits,
        op => matches!(op, Op::Call(_)),
    };
    let (mut loads, mut has_waited) = (FxHashSet::default(), false);
    function.walk(function.body(), &mut |inst| match function.op(inst) {
        // The whole group meets here, so none of it holds a lock.
        _ if spine.has(inst) => has_waited = false,
        Op::Loop(_) | Op::Call(_) if !has_waited => has_waited = function.contains(&[inst], &mut observes),
        Op::Load(_) if has_waited => _ = loads.insert(inst),
        _ => {}
    });
    loads
}

/// Puts what follows the last barrier of a block or an `if` in a block of its own, so that leaving it early, as a
/// `return` does, is no concern of the spine.
struct Seal<'a> {
    b: Builder,
    map: Map<'a>,
    /// The construct whose region is about to be copied.
    owner: Label,
}

impl<'a> Rewrite<'a> for Seal<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        let outer = self.owner;
        self.owner = self.map.source.op(inst).construct().unwrap_or(outer);
        self.copy(inst);
        self.owner = outer;
    }

    fn region(&mut self, region: &[Inst]) {
        let (source, label) = (self.map.source, self.owner);
        let is_loop =
            source.region(label, 0).last().is_some_and(|&last| source.op(last) == Op::Continue(label));
        let last = region.iter().rposition(|&inst| has_barrier(source, &[inst])).filter(|_| !is_loop);
        let Some((head, tail)) = last.map(|last| region.split_at(last + 1)) else { return self.each(region) };
        self.each(head);
        let (outer, results) = self.map.target(label);
        self.map.set_label(label, self.b.begin_block(), results);
        self.each(tail);
        let values = self.b.end();
        self.map.set_label(label, outer, results);
        self.b.brk(outer, &values);
    }
}
