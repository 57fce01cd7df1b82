//! Turns the components of vector types into one more axis of work-items.
//!
//! Code that does the same to each component of a `float4` becomes code for one component, with the component's
//! number as a coordinate. Its loads and stores are then contiguous across lanes, with nothing to transpose. The
//! search starts from groups of stores, and follows bundles: values that become one, a value for each component.

use ferrocl_ir::{
    Access, Builder, Def, Effect, Function, Inst, Label, MemoryOperands, Op, Type, Value, ValueRange, Values,
};
use rustc_hash::FxHashMap;

use crate::clean::clean;
use crate::layout::IN_TILE;
use crate::memory::{Groups, Place};
use crate::rewrite::{Map, Rewrite, exits, finish, parts, start};

/// With fewer components than this, shuffles are cheap enough.
const FEWEST: u32 = 4;

pub struct Components {
    pub stretch: Function,
    /// The axis that the launch did not use, and how many components lie along it.
    pub axis: usize,
    pub count: u32,
}

impl Components {
    pub fn new(
        source: &Function,
        groups: &Groups,
        extent: [Option<u32>; 3],
        lanes: u32,
    ) -> Option<Components> {
        let axis = (0..3).rfind(|&axis| extent[axis] == Some(1))?;
        let mut stores: Vec<Vec<Inst>> = Vec::new();
        // Every lane of a work-item does what is not in a bundle. That is harmless for a store, as they share a vector.
        let is_unfit = source.contains(source.body(), &mut |inst| match source.op(inst) {
            Op::Store(_) => {
                stores.extend(Some(groups.at(&inst).to_vec()).filter(|group| group.len() >= FEWEST as usize));
                false
            }
            op => op.effect() == Effect::Writes || matches!(op, Op::Coordinate { axis: IN_TILE, .. }),
        });
        let count = stores.iter().map(|group| 1 << group.len().trailing_zeros()).min()?.min(lanes);
        if is_unfit || count < FEWEST || are_staggered(source, &stores, count as usize) {
            return None;
        }
        let (mut b, map) = start(source);
        let coordinate =
            b.pure(Op::Coordinate { axis: axis as u8, group: false, max: count - 1 }, &[], Type::I32);
        let (leaders, found, accesses, columns, copies) = Default::default();
        let mut pass = Bundles { b, map, coordinate, leaders, found, accesses, columns, copies };
        source.walk(source.body(), &mut |inst| {
            let members = groups.at(&inst).iter().enumerate();
            pass.leaders.extend(members.map(|(at, &member)| (member, (inst, at))));
        });
        for chunk in stores.iter().flat_map(|group| group.chunks(count as usize)) {
            pass.accesses.entry(pass.leaders[&chunk[0]].0).or_default().push(chunk.to_vec());
            pass.follow(stored(source, chunk));
        }
        pass.region(source.body());
        Some(Components { stretch: clean(finish(pass.b)), axis, count })
    }

    pub fn extent(&self, mut extent: [Option<u32>; 3]) -> [Option<u32>; 3] {
        extent[self.axis] = Some(self.count);
        extent
    }

    pub fn order(&self, mut order: [usize; 3]) -> [usize; 3] {
        order.sort_by_key(|&axis| axis != self.axis);
        order
    }
}

/// Whether two bundles of stores start one element apart. In each lane they would look adjacent, and be done as one
/// store, lane after lane, so that the earlier bundle could overwrite the later.
fn are_staggered(function: &Function, stores: &[Vec<Inst>], count: usize) -> bool {
    let firsts = stores.iter().flat_map(|group| group.iter().step_by(count));
    let place = |&store: &Inst| Some(Place::new(function.op(store).access()?, function.args(store)));
    let places: Vec<Place> = firsts.filter_map(place).collect();
    places.iter().any(|a| places.iter().any(|&b| a.distance(b) == Some(i64::from(a.access.bytes()))))
}

fn stored(function: &Function, stores: &[Inst]) -> Values {
    stores.iter().filter_map(|&store| function.args(store).last().copied()).collect()
}

/// How a bundle's value is made.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// By one operation on bundles.
    Operation(Op),
    /// By a load, or as a parameter or result of a construct.
    Given,
    /// By choosing among its members.
    Mixed,
}

struct Bundles<'a> {
    b: Builder,
    map: Map<'a>,
    coordinate: Value,
    /// For each access: the one that its group is done at, and its place in the group.
    leaders: FxHashMap<Inst, (Inst, usize)>,
    found: FxHashMap<Values, Kind>,
    /// The bundles of accesses to do at a leader.
    accesses: FxHashMap<Inst, Vec<Vec<Inst>>>,
    /// The bundles among the parameters or results that start with a value.
    columns: FxHashMap<Value, Vec<Values>>,
    copies: FxHashMap<Values, Value>,
}

impl Bundles<'_> {
    fn follow(&mut self, first: Values) {
        let mut waiting = vec![first];
        while let Some(bundle) = waiting.pop() {
            if !self.found.contains_key(&bundle) {
                let kind = self.classify(&bundle, &mut waiting).unwrap_or(Kind::Mixed);
                self.found.insert(bundle, kind);
            }
        }
    }

    fn classify(&mut self, bundle: &Values, waiting: &mut Vec<Values>) -> Option<Kind> {
        let source = self.map.source;
        let (first, ty) = (source.values[bundle[0]].def, source.ty(bundle[0]));
        let is_alike = bundle.iter().all(|&value| source.ty(value) == ty)
            && bundle.iter().any(|&value| value != bundle[0]);
        if !is_alike {
            return None;
        }
        if bundle.iter().all(|&value| source.values[value].def == first) {
            let (targets, jumps): (ValueRange, Vec<&[Value]>) = match first {
                Def::Result(inst) => {
                    (source.results(inst), exits(source, source.op(inst).construct()?).collect())
                }
                Def::Param(label) => {
                    let (entry, _) = source.insts.iter().rfind(|(_, data)| data.op == Op::Loop(label))?;
                    (
                        source.constructs[label].params,
                        vec![source.args(entry), source.args(source.back_edge(label))],
                    )
                }
            };
            waiting.extend(jumps.into_iter().map(|args| column(bundle, targets, args)));
            self.columns.entry(targets.get(0)).or_default().push(bundle.clone());
            return Some(Kind::Given);
        }
        let inst =
            |&value: &Value| if let Def::Result(inst) = source.values[value].def { Some(inst) } else { None };
        let insts: Vec<Inst> = bundle.iter().map(inst).collect::<Option<_>>()?;
        let op = source.op(insts[0]);
        if let Op::Load(access) = op {
            let &(leader, at) = self.leaders.get(&insts[0])?;
            let is_next = |(inst, at): (&Inst, usize)| {
                self.leaders.get(inst) == Some(&(leader, at))
                    && source.op(*inst).access().is_some_and(|other| other.mem == access.mem)
            };
            if !insts.iter().zip(at..).all(is_next) {
                return None;
            }
            self.accesses.entry(leader).or_default().push(insts);
            return Some(Kind::Given);
        }
        let types = |inst: Inst| source.args(inst).iter().map(|&arg| source.ty(arg));
        if !op.is_pure()
            || !insts.iter().all(|&inst| source.op(inst) == op && types(inst).eq(types(insts[0])))
        {
            return None;
        }
        waiting.extend(operands(source, bundle));
        Some(Kind::Operation(op))
    }

    fn value(&mut self, bundle: &Values) -> Value {
        if let Some(&copy) = self.copies.get(bundle).filter(|&&copy| self.b.in_scope(copy)) {
            return copy;
        }
        let (source, ty) = (self.map.source, self.map.source.ty(bundle[0]));
        let copy = match self.found[bundle] {
            Kind::Operation(op) => {
                let args: Values =
                    operands(source, bundle).iter().map(|operand| self.value(operand)).collect();
                self.b.pure(op, &args, ty)
            }
            _ => bundle.iter().zip(0..).skip(1).fold(
                self.map.get(bundle[0]),
                |others, (&member, at): (_, u32)| {
                    let (is_here, member) =
                        (self.b.eq(self.coordinate, at), self.b.bitcast(self.map.get(member), ty));
                    self.b.select(is_here, member, others)
                },
            ),
        };
        self.copies.insert(bundle.clone(), copy);
        copy
    }

    fn access(&mut self, members: &[Inst]) {
        let source = self.map.source;
        let op = source.op(members[0]);
        let access: Access = op.access().expect("a memory operation");
        let operands = access.operands(source.args(members[0]));
        let (mut base, step) = (self.map.get(operands.base), self.b.mul(self.coordinate, access.bytes()));
        let index = operands.index.map(|index| self.b.add(self.map.get(index), step));
        if index.is_none() {
            let step = self.b.zext(step, Type::I64);
            base = self.b.add(base, step);
        }
        let place = MemoryOperands { base, index, values: &[], mask: None };
        if let Op::Store(_) = op {
            let values = &[self.value(&stored(source, members))];
            self.b.memory(op, MemoryOperands { values, ..place }, &[]);
        } else {
            let loaded = self.b.memory(op, place, &[access.mem.ty()])[0];
            self.copies.insert(members.iter().map(|&load| source.result(load)).collect(), loaded);
        }
    }

    fn bundles_in(&self, targets: ValueRange) -> Vec<Values> {
        targets.iter().next().and_then(|first| self.columns.get(&first).cloned()).unwrap_or_default()
    }
}

/// What a jump hands to a bundle of its targets.
fn column(bundle: &Values, targets: ValueRange, args: &[Value]) -> Values {
    bundle.iter().map(|&target| args[targets.position(target)]).collect()
}

/// The bundles that a bundle of like operations works on. Operands that commute are swapped to match.
fn operands(function: &Function, bundle: &Values) -> Vec<Values> {
    let mut rows: Vec<Values> =
        bundle.iter().filter_map(|&value| function.def(value)).map(|(_, args)| args.into()).collect();
    let commutes = match function.def(bundle[0]) {
        Some((Op::Binary(op), _)) => op.commutes(function.ty(bundle[0]).is_float()),
        def => matches!(def, Some((Op::Fma, _))),
    };
    let family = |value: Value| {
        function.def(value).map(|(op, args)| (std::mem::discriminant(&op), op.access().map(|_| args[0])))
    };
    let likeness = |a: Value, b: Value| u32::from(a == b) + u32::from(family(a) == family(b));
    for at in (1..rows.len()).filter(|_| commutes) {
        let ([a, b], [x, y]) = ([rows[at - 1][0], rows[at - 1][1]], [rows[at][0], rows[at][1]]);
        if likeness(a, y) + likeness(b, x) > likeness(a, x) + likeness(b, y) {
            rows[at].swap(0, 1);
        }
    }
    (0..rows[0].len()).map(|at| rows.iter().map(|row| row[at]).collect()).collect()
}

impl<'a> Rewrite<'a> for Bundles<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        self.accesses.get(&inst).cloned().unwrap_or_default().iter().for_each(|members| self.access(members));
        let is_replaced = matches!(self.map.source.op(inst), Op::Store(_))
            && self.accesses.contains_key(&self.leaders[&inst].0);
        if !is_replaced {
            self.copy(inst);
        }
    }

    fn send(&mut self, _: Label, targets: ValueRange, args: &[Value]) -> Values {
        let mut values = self.map.all(args);
        values
            .extend(self.bundles_in(targets).iter().map(|bundle| self.value(&column(bundle, targets, args))));
        values
    }

    fn receive(&mut self, _: Label, targets: ValueRange, copies: &[Value]) {
        self.map.bind(targets, copies);
        self.copies.extend(self.bundles_in(targets).into_iter().zip(copies[targets.len()..].iter().copied()));
    }
}
