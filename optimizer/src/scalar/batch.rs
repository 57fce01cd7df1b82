//! Runs a short counted loop several iterations at a time, for as long as that many are left.
//!
//! The loads of a row then come in adjacent groups, which is much cheaper than a gather for each, and the
//! iterations share their address arithmetic. Where work-items run one at a time, the loop is left as it is.

use ferrocl_ir::{Builder, Function, Hint, Inst, Label, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::loops::{Counted, Tested, jumps_out};
use crate::rewrite::{Map, Rewrite, finish, parts, start};

const BATCH: u64 = 4;

/// The most that one iteration may cost.
const LONGEST: u32 = 48;

/// Gives nothing if no loop suits.
pub fn batch(function: &Function) -> Option<Function> {
    let mut loops = FxHashMap::default();
    function.walk(function.body(), &mut |inst| {
        if let Op::Loop(label) = function.op(inst) {
            loops.extend(consider(function, label).map(|found| (label, found)));
        }
    });
    if loops.is_empty() {
        return None;
    }
    let (b, map) = start(function);
    let mut pass = Batch { b, map, loops };
    pass.region(function.body());
    Some(finish(pass.b))
}

fn consider(function: &Function, label: Label) -> Option<(Tested<'_>, Counted)> {
    let region = function.region(label, 0);
    let is_simple = !function
        .contains(region, &mut |inst| matches!(function.op(inst), Op::Loop(_) | Op::Barrier | Op::Call(_)));
    if !is_simple || function.constructs[label].hint == Hint::Unroll(1) || function.cost(region) > LONGEST {
        return None;
    }
    let tested = Tested::new(function, label)
        .filter(|tested| tested.has_pure_head() && !jumps_out(function, tested.body, None))?;
    let counted = tested.counted().filter(|counted| counted.step.is_power_of_two())?;
    let step = |value: Value| {
        (value == function.constructs[label].params.get(counted.counter)).then_some(counted.step as i64)
    };
    let walks_a_row = tested.body.iter().any(|&inst| match function.op(inst) {
        Op::Load(access) | Op::Store(access) => {
            tested.growth(function.args(inst)[0], &step) == Some(access.bytes().into())
        }
        _ => false,
    });
    walks_a_row.then_some((tested, counted))
}

struct Batch<'a> {
    b: Builder,
    map: Map<'a>,
    loops: FxHashMap<Label, (Tested<'a>, Counted)>,
}

impl<'a> Rewrite<'a> for Batch<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        let Some((tested, counted)) = source.op(inst).construct().and_then(|label| self.loops.remove(&label))
        else {
            return self.copy(inst);
        };
        let (initial, is_wide) = (self.map.args(inst), self.b.pure(Op::IsWide, &[], Type::BOOL));
        let first = initial[counted.counter];
        let trips = counted.trips(&mut self.b, first, self.map.get(counted.end));
        let batched = self.b.and(trips, !(BATCH - 1));
        let distance = self.b.mul(batched, counted.step);
        let (stop, choice) = (self.b.add(first, distance), self.b.begin_if(is_wide, Hint::None));
        let (label, mut params) = self.b.begin_loop(&initial, Hint::None);
        let stops = self.b.eq(params[counted.counter], stop);
        self.b.brk_if(stops, label, &params);
        for _ in 0..BATCH {
            tested.copy_head(&mut self.b, &mut self.map, &params);
            self.each(tested.body);
            params = self.map.args(source.back_edge(tested.label));
        }
        let rest = self.b.end_loop(&params);
        self.b.brk(choice, &rest);
        self.b.begin_else();
        self.b.brk(choice, &initial);
        let rest = self.b.end();
        self.copy_loop(inst, tested.label, &rest);
    }
}
