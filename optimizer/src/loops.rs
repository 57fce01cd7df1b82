//! What several passes need to know of a loop.

use ferrocl_ir::{Binary, Builder, Compare, Convert, Def, Function, Inst, Label, Op, Value, Values};
use rustc_hash::FxHashSet;

use crate::rewrite::Map;

/// How many operations deep an address is followed to its counter.
const GROWTH_DEPTH: u32 = 8;

/// A loop that starts by testing whether to leave, as `for` and `while` do.
pub struct Tested<'a> {
    pub function: &'a Function,
    pub label: Label,
    /// The instructions before the test, the condition for leaving, and the rest up to the back edge.
    pub head: &'a [Inst],
    pub leaves: Value,
    pub body: &'a [Inst],
    inner: FxHashSet<Value>,
}

/// A loop that runs while `counter < end`, or `<=`, and adds a constant to the counter each time.
pub struct Counted {
    /// The counter's place among the parameters.
    pub counter: usize,
    pub step: u64,
    pub end: Value,
    /// `test(end, counter)` leaves the loop.
    test: Compare,
}

impl Counted {
    /// Emits the number of iterations from `first`, or one fewer.
    pub fn trips(&self, b: &mut Builder, first: Value, end: Value) -> Value {
        let is_signed = matches!(self.test, Compare::Lt | Compare::Le);
        let last = if is_signed { b.max(first, end) } else { b.umax(first, end) };
        let distance = b.sub(last, first);
        b.udiv(distance, self.step)
    }
}

impl<'a> Tested<'a> {
    pub fn new(function: &'a Function, label: Label) -> Option<Tested<'a>> {
        let region = function.region(label, 0);
        let only_reads = |op: Op| op.is_pure() || matches!(op, Op::Load(access) if !access.volatile);
        let (head, rest) = region.split_at(region.iter().position(|&inst| !only_reads(function.op(inst)))?);
        let [test, body @ .., _] = rest else { return None };
        let Op::If(guard) = function.op(*test) else { return None };
        let ([leave], [_]) = (function.region(guard, 0), function.region(guard, 1)) else { return None };
        let is_guard = function.constructs[guard].breaks == function.region(guard, 1)
            && function.results(*test).is_empty();
        if !is_guard || function.op(*leave) != Op::Break(label) {
            return None;
        }
        let mut inner: FxHashSet<Value> = function.constructs[label].params.iter().collect();
        function.walk(region, &mut |inst| {
            let params = function.op(inst).construct().map(|label| function.constructs[label].params);
            inner.extend(function.results(inst).iter().chain(params.unwrap_or_default().iter()));
        });
        Some(Tested { function, label, head, leaves: function.args(*test)[0], body, inner })
    }

    pub fn has_pure_head(&self) -> bool {
        self.head.iter().all(|&inst| self.function.op(inst).is_pure())
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.inner.contains(&value)
    }

    /// Starts an iteration with these parameters, by copying the head, which must be pure.
    pub fn copy_head(&self, b: &mut Builder, map: &mut Map, params: &[Value]) {
        debug_assert!(self.has_pure_head());
        map.bind(self.function.constructs[self.label].params, params);
        for &inst in self.head {
            let args: Values = map.args(inst);
            map.emit(b, inst, &args);
        }
    }

    /// How much a value grows in each iteration, if that is a constant. `step` tells it for the parameters.
    pub fn growth(&self, value: Value, step: &impl Fn(Value) -> Option<i64>) -> Option<i64> {
        self.growth_within(value, step, GROWTH_DEPTH)
    }

    fn growth_within(&self, value: Value, step: &impl Fn(Value) -> Option<i64>, depth: u32) -> Option<i64> {
        let (function, depth) = (self.function, depth.checked_sub(1)?);
        let of = |value: Value| self.growth_within(value, step, depth);
        let growth = match function.def(value) {
            _ if self.is_invariant(value) => 0,
            None => step(value)?,
            Some((Op::Binary(Binary::Add), &[a, b])) => of(a)? + of(b)?,
            Some((Op::Binary(Binary::Sub), &[a, b])) => of(a)? - of(b)?,
            Some((Op::Binary(Binary::Mul), &[a, by])) => {
                of(a)?.checked_mul(function.constant(by)?.try_into().ok()?)?
            }
            Some((Op::Binary(Binary::Shl), &[a, count])) => of(a)? << function.constant(count)?.min(32),
            Some((Op::Convert(Convert::SExt | Convert::ZExt | Convert::Truncate), &[a])) => of(a)?,
            _ => return None,
        };
        (growth.unsigned_abs() < 1 << 20).then_some(growth)
    }

    pub fn counted(&self) -> Option<Counted> {
        let function = self.function;
        let (Op::Compare(test), &[end, counter]) = function.def(self.leaves)? else { return None };
        if function.values[counter].def != Def::Param(self.label) || !self.is_invariant(end) {
            return None;
        }
        let at = function.constructs[self.label].params.position(counter);
        let (Op::Binary(Binary::Add), &[from, step]) =
            function.def(function.args(function.back_edge(self.label))[at])?
        else {
            return None;
        };
        let step = function.constant(step).filter(|&step| from == counter && (1..1 << 20).contains(&step))?;
        let is_ordered = function.ty(counter).is_int() && !matches!(test, Compare::Eq | Compare::Ne);
        is_ordered.then_some(Counted { counter: at, step, end, test })
    }
}

/// Whether a region has a break to a label outside it, other than `allowed`.
pub fn jumps_out(function: &Function, region: &[Inst], allowed: Option<Label>) -> bool {
    let mut inside: FxHashSet<Label> = allowed.into_iter().collect();
    function.contains(region, &mut |inst| {
        inside.extend(function.op(inst).construct());
        matches!(function.op(inst), Op::Break(target) if !inside.contains(&target))
    })
}
