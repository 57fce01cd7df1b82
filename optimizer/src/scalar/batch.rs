//! Runs a short counted loop several iterations at a time, for as long as that many are left.
//!
//! The loads of a row then come in adjacent groups, which is much cheaper than a gather for each, and the
//! iterations share their address arithmetic.

use ferrocl_ir::{Binary, Builder, Function, Hint, Inst, Label, Op, Value};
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
    (is_simple && function.constructs[label].hint != Hint::Unroll(1) && function.cost(region) <= LONGEST)
        .then_some(())?;
    let tested = Tested::new(function, label)
        .filter(|tested| tested.has_pure_head() && !jumps_out(function, tested.body, None))?;
    let counted = tested.counted()?;
    let counter = function.constructs[label].params.get(counted.counter);
    let walks_a_row = tested.body.iter().any(|&inst| match function.op(inst) {
        Op::Load(access) | Op::Store(access) => advance(&tested, function.args(inst)[0], counter, 8)
            .is_some_and(|bytes| bytes * counted.step == access.bytes().into()),
        _ => false,
    });
    walks_a_row.then_some((tested, counted))
}

/// How much a value grows when the counter grows by one, if that is a small constant.
fn advance(tested: &Tested, value: Value, counter: Value, depth: u32) -> Option<u64> {
    if value == counter || tested.is_invariant(value) {
        return Some((value == counter).into());
    }
    let (function, depth) = (tested.function, depth.checked_sub(1)?);
    let of = |value: Value| advance(tested, value, counter, depth);
    let growth = match function.def(value)? {
        (Op::Binary(Binary::Add), &[a, b]) => of(a)? + of(b)?,
        (Op::Binary(Binary::Shl), &[a, count]) => of(a)? << function.constant(count)?.min(16),
        (Op::Convert(_), &[a]) => of(a)?,
        _ => return None,
    };
    (growth <= 8).then_some(growth)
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
        let (label, mut params) = self.b.begin_loop(&self.map.args(inst), Hint::None);
        let goes_on = tested.goes_on(&mut self.b, &mut self.map, &params);
        let left = self.b.sub(self.map.get(counted.end), params[counted.counter]);
        let has_batch = self.b.ugt(left, (BATCH - 1) * counted.step - u64::from(counted.is_inclusive));
        let runs = self.b.and(goes_on, has_batch);
        let stops = self.b.not(runs);
        self.b.brk_if(stops, label, &params);
        for _ in 0..BATCH {
            tested.goes_on(&mut self.b, &mut self.map, &params);
            self.each(tested.body);
            params = self.map.args(source.back_edge(tested.label));
        }
        let rest = self.b.end_loop(&params);
        self.copy_loop(inst, tested.label, &rest);
    }
}
