//! Joins the loads, or the stores, of adjacent elements, such as the components of a vector or a struct.
//!
//! Loads move up to the first of their group and stores down to the last.

use ferrocl_ir::{Access, Effect, Function, Inst, Mem, MemoryOperands, Op, Type, Values};
use rustc_hash::FxHashMap;

use super::alias::Place;
use crate::Specialization;
use crate::rewrite::replace;

/// The most elements in one access.
const MOST_ELEMENTS: usize = 16;

/// The most groups that are being gathered at once.
const MOST_OPEN: usize = 12;

/// Accesses to one base and index, in the order of the source.
struct Open {
    is_store: bool,
    members: Vec<(Inst, Place)>,
}

/// Gives nothing if there is nothing to join.
pub fn regroup(function: &Function, spec: &Specialization) -> Option<Function> {
    let mut groups = FxHashMap::default();
    gather(function, spec, function.body(), &mut groups);
    if groups.is_empty() {
        return None;
    }
    Some(replace(function, |b, map, inst| {
        let Some(members) = groups.get(&inst) else { return false };
        let Some(&first) = members.first() else { return true };
        let (op, args) = (function.op(first), function.args(first));
        let access = |inst: Inst| function.op(inst).access().expect("a memory operation");
        let (place, ty) = (Place::new(access(first), args), access(first).mem.ty());
        let is_store = matches!(op, Op::Store(_));
        let stored = members
            .iter()
            .filter(|_| is_store)
            .map(|&member| *function.args(member).last().expect("a value"));
        let values: Values = stored.map(|value| b.bitcast(map.get(value), ty)).collect();
        let types: Vec<Type> = vec![ty; members.len() - values.len()];
        let (base, index) = (map.get(place.base), place.index.map(|index| map.get(index)));
        let op = op.with_access(Access { count: members.len() as u8, ..place.access });
        let loaded = b.memory(op, MemoryOperands { base, index, values: &values, mask: None }, &types);
        for (&member, value) in members.iter().zip(loaded) {
            map.define(member, b.bitcast(value, access(member).mem.ty()));
        }
        true
    }))
}

/// For each access in a group: its members by address where the group is to be emitted, else none.
type Groups = FxHashMap<Inst, Vec<Inst>>;

fn gather(function: &Function, spec: &Specialization, region: &[Inst], groups: &mut Groups) {
    let mut open: Vec<Open> = Vec::new();
    for &inst in region {
        let op = function.op(inst);
        let (Op::Load(access) | Op::Store(access), false) =
            (op, op.access().is_some_and(|access| access.volatile))
        else {
            let regions = op.construct().into_iter().flat_map(|label| &function.constructs[label].regions);
            regions.for_each(|inner| gather(function, spec, inner, groups));
            if matches!(op.effect(), Effect::Writes | Effect::Control) {
                open.drain(..).for_each(|group| close(group, groups));
            }
            continue;
        };
        let (place, is_store) = (Place::new(access, function.args(inst)), matches!(op, Op::Store(_)));
        // A later load of the group would move above this store, wherever it lies from those so far.
        let conflicts = |group: &Open| match (group.is_store, is_store) {
            (false, false) => false,
            (false, true) if group.members[0].1.distance(place).is_some() => true,
            _ => group.members.iter().any(|(_, member)| member.may_overlap(place, function, spec)),
        };
        open.extract_if(.., |group| conflicts(group)).for_each(|group| close(group, groups));
        let kind = |mem: Mem| if mem.bytes() < 4 { mem } else { Mem::of(mem.ty().as_int()) };
        let fits = |group: &&mut Open| {
            let other = group.members[0].1;
            group.is_store == is_store
                && other.distance(place).is_some()
                && kind(other.access.mem) == kind(access.mem)
                && group.members.len() < 4 * MOST_ELEMENTS
        };
        match open.iter_mut().find(fits) {
            Some(group) => group.members.push((inst, place)),
            None => open.push(Open { is_store, members: vec![(inst, place)] }),
        }
        if open.len() > MOST_OPEN {
            close(open.remove(0), groups);
        }
    }
    open.into_iter().for_each(|group| close(group, groups));
}

fn close(group: Open, groups: &mut Groups) {
    let mut members: Vec<_> = group.members.into_iter().enumerate().collect();
    members.sort_by_key(|(_, (_, place))| place.access.offset);
    let runs = members.chunk_by(|(_, (_, a)), (_, (_, b))| a.distance(*b) == Some(a.access.bytes().into()));
    for run in runs.flat_map(|run| run.chunks(MOST_ELEMENTS)).filter(|run| run.len() > 1) {
        let order = run.iter().map(|&(order, (inst, _))| (order, inst));
        let (_, leader) = if group.is_store { order.max() } else { order.min() }.expect("a run is not empty");
        groups.extend(run.iter().map(|&(_, (inst, _))| (inst, Vec::new())));
        groups.insert(leader, run.iter().map(|&(_, (inst, _))| inst).collect());
    }
}
