//! Finds the loads, or the stores, of adjacent elements, such as the components of a vector or a struct.
//!
//! The loads of a group may all be done at the first, and the stores at the last.

use ferrocl_ir::{Access, Effect, Function, Inst, Mem, Op, Value};
use rustc_hash::FxHashMap;

use super::alias::Place;
use crate::Specialization;

/// The most elements in one group.
const MOST_ELEMENTS: usize = 16;

/// The most groups that are being gathered at once.
const MOST_OPEN: usize = 12;

#[derive(Default)]
pub struct Groups {
    /// For each access in a group: the members by address if it is the one to do them all, else none.
    members: FxHashMap<Inst, Vec<Inst>>,
}

/// Accesses to one base and index under one mask, in the order of the source.
struct Open {
    kind: (bool, Mem, Option<Value>),
    members: Vec<(Inst, Place)>,
}

impl Groups {
    pub fn new(function: &Function, spec: &Specialization) -> Groups {
        let mut groups = Groups::default();
        groups.gather(function, spec, function.body());
        groups
    }

    /// The accesses to do in place of this one, by address.
    pub fn at<'a>(&'a self, inst: &'a Inst) -> &'a [Inst] {
        self.members.get(inst).map_or(std::slice::from_ref(inst), Vec::as_slice)
    }

    fn gather(&mut self, function: &Function, spec: &Specialization, region: &[Inst]) {
        let mut open: Vec<Open> = Vec::new();
        for &inst in region {
            let (op, args) = (function.op(inst), function.args(inst));
            let (Op::Load(access @ Access { volatile: false, .. })
            | Op::Store(access @ Access { volatile: false, .. })) = op
            else {
                let regions =
                    op.construct().into_iter().flat_map(|label| &function.constructs[label].regions);
                regions.for_each(|inner| self.gather(function, spec, inner));
                if matches!(op.effect(), Effect::Writes | Effect::Control) {
                    open.drain(..).for_each(|group| self.close(group));
                }
                continue;
            };
            let (place, is_store) = (Place::new(access, args), matches!(op, Op::Store(_)));
            let conflicts = |group: &Open| match (group.kind.0, is_store) {
                (false, false) => false,
                // A later load of the group would move above this store, wherever it lies from those so far.
                (false, true) if group.members[0].1.distance(place).is_some() => true,
                _ => group.members.iter().any(|(_, member)| member.may_overlap(place, function, spec)),
            };
            open.extract_if(.., |group| conflicts(group)).for_each(|group| self.close(group));
            let mem = if access.mem.bytes() < 4 { access.mem } else { Mem::of(access.mem.ty().as_int()) };
            let kind = (is_store, mem, access.operands(args).mask);
            let fits = |group: &&mut Open| {
                group.kind == kind
                    && group.members[0].1.distance(place).is_some()
                    && group.members.len() < 4 * MOST_ELEMENTS
            };
            match open.iter_mut().find(fits) {
                Some(group) => group.members.push((inst, place)),
                None => open.push(Open { kind, members: vec![(inst, place)] }),
            }
            if open.len() > MOST_OPEN {
                self.close(open.remove(0));
            }
        }
        open.into_iter().for_each(|group| self.close(group));
    }

    fn close(&mut self, group: Open) {
        let mut members: Vec<_> = group.members.into_iter().enumerate().collect();
        members.sort_by_key(|(_, (_, place))| place.access.offset);
        let runs =
            members.chunk_by(|(_, (_, a)), (_, (_, b))| a.distance(*b) == Some(a.access.bytes().into()));
        for run in runs.flat_map(|run| run.chunks(MOST_ELEMENTS)).filter(|run| run.len() > 1) {
            let order = run.iter().map(|&(order, (inst, _))| (order, inst));
            let (_, leader) =
                if group.kind.0 { order.max() } else { order.min() }.expect("a run is not empty");
            self.members.extend(run.iter().map(|&(_, (inst, _))| (inst, Vec::new())));
            self.members.insert(leader, run.iter().map(|&(_, (inst, _))| inst).collect());
        }
    }
}
