//! Replaces a load with the value that the work-item last loaded from that place or stored there.

use ferrocl_ir::{Builder, Effect, Function, Inst, Op, Value};

use super::alias::Place;
use crate::Specialization;
use crate::rewrite::{Map, Rewrite, finish, parts, start};

/// How many places are remembered. More would hold more registers than it saves loads.
const REMEMBERED: usize = 24;

pub fn forward(function: &Function, spec: &Specialization) -> Function {
    let (b, map) = start(function);
    let mut pass = Forward { b, map, spec, known: Vec::new(), arms: Vec::new() };
    pass.region(function.body());
    finish(pass.b)
}

struct Forward<'a> {
    b: Builder,
    map: Map<'a>,
    spec: &'a Specialization,
    /// Places of the source, and the source values that they hold.
    known: Vec<(Place, Value)>,
    /// What is known at the start of the regions of each open construct.
    arms: Vec<Vec<(Place, Value)>>,
}

impl Forward<'_> {
    /// Forgets what an instruction that is not a construct may change.
    fn clobber(&mut self, inst: Inst) {
        let (source, spec) = (self.map.source, self.spec);
        match source.op(inst) {
            Op::Store(access) if !access.volatile => {
                let stored = Place::new(access, source.args(inst));
                self.known.retain(|(place, _)| !place.may_overlap(stored, source, spec));
            }
            op if op.effect() == Effect::Writes => self.known.clear(),
            _ => {}
        }
    }

    fn remember(&mut self, place: Place, value: Value) {
        if self.known.len() == REMEMBERED {
            self.known.remove(0);
        }
        self.known.push((place, value));
    }
}

impl<'a> Rewrite<'a> for Forward<'a> {
    parts!('a);

    fn region(&mut self, region: &[Inst]) {
        self.known = self.arms.last().cloned().unwrap_or_default();
        self.each(region);
    }

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        let (op, args) = (source.op(inst), source.args(inst));
        match op {
            Op::Load(access) if !access.volatile => {
                let place = Place::new(access, args);
                let same =
                    |other: Place| other.distance(place) == Some(0) && other.access.bytes() == access.bytes();
                if let Some(&(_, value)) = self.known.iter().find(|(other, _)| same(*other)) {
                    let value = self.b.bitcast(self.map.get(value), access.mem.ty());
                    return self.map.define(inst, self.b.wrap(value, access.mem));
                }
                self.remember(place, source.result(inst));
            }
            Op::Store(access) if !access.volatile => {
                self.clobber(inst);
                self.remember(Place::new(access, args), access.operands(args).values[0]);
            }
            _ if op.construct().is_some() => {
                let before = self.known.clone();
                source.contains(&[inst], &mut |inner| {
                    self.clobber(inner);
                    self.known.is_empty()
                });
                let after = std::mem::take(&mut self.known);
                self.arms.push(if matches!(op, Op::Loop(_)) { after.clone() } else { before });
                self.copy(inst);
                self.arms.pop();
                self.known = after;
                return;
            }
            _ => self.clobber(inst),
        }
        self.copy(inst);
    }
}
