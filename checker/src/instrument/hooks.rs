//! Rewrites the front end's hooks, and barriers; and looks for numbers that are not finite.

use ferrocl_builtins::constants::{GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE};
use ferrocl_builtins::hooks::{Hook, party};
use ferrocl_ir::{Builder, Inst, Op, Value};
use rustc_hash::FxHashSet;

use super::function::Pass;
use super::survey::is_library;
use crate::abi::{ADDRESS_MASK, Service};
use crate::description::{Sync, What};

impl Pass<'_, '_> {
    pub fn hook(&mut self, inst: Inst, hook: Hook) {
        let source = self.map.source;
        let (operands, args) = (source.args(inst), self.map.args(inst));
        let constant =
            |at: usize| source.constant(operands[at]).expect("the hook takes a constant there") as u32;
        match hook {
            Hook::Address => {
                let (address, taint) = (untagged(&mut self.b, args[0]), self.taint(operands[0]));
                self.map.define(inst, address);
                self.set_taint(source.result(inst), taint);
            }
            Hook::Aligned if self.facts.simple.contains_key(&operands[0]) => {}
            Hook::Aligned => {
                let excess = self.b.and(args[0], constant(1).max(1) - 1);
                let is_misaligned = self.b.ne(excess, 0);
                self.report_if(is_misaligned, Service::Misaligned, What::Other, constant(1), &args[..1]);
            }
            Hook::Divisor => {
                let is_zero = self.b.eq(args[0], 0);
                let is_faulty = self.if_initialised(is_zero, operands[0]);
                self.report_if(is_faulty, Service::Fault, What::Division, 0, &[]);
            }
            Hook::Meeting => {
                self.meeting = match constant(1) {
                    party::GROUP => Some((args[0], What::GroupBarrier)),
                    party::SUB_GROUP => Some((args[0], What::SubGroupBarrier)),
                    _ => None,
                };
            }
            Hook::Pixel => {
                let (position, colour) = operands[2..].split_at(3);
                self.require_initialised(position, What::Address);
                self.require_initialised(colour, What::Colour);
                let what = if colour.is_empty() { What::Read } else { What::Write };
                self.report_if(args[0], Service::Pixel, what, 0, &args[1..5]);
            }
            Hook::Copy => {
                self.require_initialised(&operands[..6], What::Address);
                let site = self.site(What::Read, constant(3), Sync::default());
                self.site(What::Write, constant(3), Sync::default());
                let event = self.serve(Service::Copy, site, &[&args[..3], &args[4..]].concat());
                self.map.define(inst, event);
            }
            Hook::Wait => {
                let site = self.site(What::Other, 0, Sync::default());
                self.serve(Service::Wait, site, &args);
            }
        }
    }

    /// A condition on a value, which does not hold if the value is uninitialised: that is a fault only if it is used.
    fn if_initialised(&mut self, condition: Value, value: Value) -> Value {
        let origin = self.taint(value).origin;
        let is_clean = self.b.eq(origin, 0);
        self.b.and(condition, is_clean)
    }

    pub fn barrier(&mut self) {
        let all = self.b.i32(GLOBAL_MEM_FENCE | LOCAL_MEM_FENCE);
        let Some((flags, what)) = self.meeting else { return self.b.barrier() };
        // A fence of its own may make up for a flag that the barrier lacks.
        let flags = if self.survey.has_fence { all } else { flags };
        let site = self.site(what, 0, Sync::default());
        self.serve(Service::Arrive, site, &[flags]);
        self.b.barrier();
        self.serve(Service::Depart, site, &[]);
    }

    /// Reports each of these values that is not finite, although all that its expression started from is.
    pub fn check_numbers(&mut self, values: &[Value]) {
        let source = self.map.source;
        let is_wanted = self.whole.finds_nans;
        for &value in values.iter().filter(|&&value| is_wanted && source.ty(value).is_float()) {
            let (inputs, result) = (self.inputs(value), self.map.get(value));
            if inputs == [result] {
                continue;
            }
            let b = &mut self.b;
            let is_bad = is_finite(b, result);
            let is_new = inputs.iter().fold(b.not(is_bad), |is_new, &input| {
                let is_good = is_finite(b, input);
                b.and(is_new, is_good)
            });
            let (is_nan, is_faulty) = (b.ne(result, result), self.if_initialised(is_new, value));
            self.report_if(is_faulty, Service::Fault, What::NotFinite, 0, &[is_nan]);
        }
    }

    /// A value's copy, if it can be used here.
    fn visible(&self, value: Value) -> Option<Value> {
        self.map.try_get(value).filter(|&copy| self.b.in_scope(copy))
    }

    /// The copies of the floats that a value's expression starts from. A constant that is only compared with, or
    /// is not chosen, is no start: the library handles its special cases so.
    fn inputs(&mut self, value: Value) -> Vec<Value> {
        let (source, mut seen) = (self.map.source, FxHashSet::default());
        let (mut work, mut inputs) = (vec![value], Vec::new());
        let varies = |arg: &&Value| source.constant(**arg).is_none();
        while let Some(value) = work.pop() {
            if !seen.insert(value) {
                continue;
            }
            let ty = source.ty(value);
            match source.def(value) {
                Some((Op::Call(callee), args)) if is_library(&self.whole.module.functions[callee]) => {
                    work.extend(args)
                }
                Some((Op::Compare(_), args)) => work.extend(args.iter().filter(varies)),
                Some((Op::Select, args)) if ty.is_float() && self.visible(args[0]).is_some() => {
                    work.extend(args.iter().filter(varies));
                    let [yes, no] =
                        [args[1], args[2]].map(|arm| self.b.constant(ty, source.constant(arm).unwrap_or(0)));
                    inputs.push(self.b.select(self.map.get(args[0]), yes, no));
                }
                Some((op, args)) if !args.is_empty() && op.is_pure() && !is_reinterpretation(op) => {
                    work.extend(args)
                }
                _ => inputs.extend(self.visible(value).filter(|_| ty.is_float())),
            }
        }
        inputs
    }
}

/// A NaN that is made from its bits is meant.
fn is_reinterpretation(op: Op) -> bool {
    matches!(op, Op::Convert(ferrocl_ir::Convert::Bitcast | ferrocl_ir::Convert::FromHalf))
}

fn is_finite(b: &mut Builder, value: Value) -> Value {
    let size = b.abs(value);
    b.lt(size, f64::INFINITY)
}

/// A pointer's address. One that was made from a negative integer, as `(void *)-1` is, has no tag to lose.
fn untagged(b: &mut Builder, pointer: Value) -> Value {
    let (is_negative, address) = (b.lt(pointer, 0), b.and(pointer, ADDRESS_MASK));
    b.select(is_negative, pointer, address)
}
