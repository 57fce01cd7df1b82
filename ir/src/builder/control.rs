//! Opens and closes constructs, and reduces each as it closes:
//!
//! - a result that is the same outer value on every path is that value;
//! - a construct that is left only at its end is merged into the region around it;
//! - a small pure choice becomes selects;
//! - an `if` with a region that jumps away becomes a guard: that region comes first, the second is empty, and
//!   what the second held follows the `if`.

use std::mem::take;

use super::{Builder, NOWHERE, Region, Scope};
use crate::{Binary, Construct, Def, EntityRef, Function, Hint, Inst, Label, Op, Type, Value, Values};

/// The most that both sides of a choice may cost together for it to become selects.
const SELECT_COST: u32 = 12;

/// A builder, or a pass that has one.
pub trait Emitter: Sized {
    fn builder(&mut self) -> &mut Builder;

    /// [`Builder::if_else`] for closures that need the whole pass.
    fn branch(
        &mut self,
        condition: Value,
        hint: Hint,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let b = self.builder();
        let label = match b.known(condition) {
            Some(0) => return otherwise(self),
            None if b.is_reachable() => b.begin_if(condition, hint),
            _ => return then(self),
        };
        let results = then(self);
        self.builder().brk(label, &results);
        self.builder().begin_else();
        let results = otherwise(self);
        self.builder().brk(label, &results);
        self.builder().end()
    }
}

impl Emitter for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}

impl Builder {
    pub fn begin_block(&mut self) -> Label {
        let label = self.new_label(Construct::default());
        self.open_region(Op::Block(label), &[], false);
        label
    }

    /// Opens the first region of an `if`.
    pub fn begin_if(&mut self, condition: Value, hint: Hint) -> Label {
        let label = self.new_label(Construct { hint, ..Construct::default() });
        self.open_region(Op::If(label), &[condition], hint == Hint::Cold(0));
        label
    }

    /// Closes the first region of an `if` and opens the second. Without this call the second is empty.
    pub fn begin_else(&mut self) {
        let (label, first) = self.close_region();
        self.function.constructs[label].regions[0] = first.insts;
        self.open_region(first.op, &first.args, self.function.constructs[label].hint == Hint::Cold(1));
        let second = self.current_mut();
        (second.first_scope, second.loc) = (Some(first.scope), first.loc);
    }

    /// Opens a loop, and gives its parameters.
    pub fn begin_loop(&mut self, initial: &[Value], hint: Hint) -> (Label, Values) {
        let label = self.new_label(Construct { hint, ..Construct::default() });
        self.open_region(Op::Loop(label), initial, false);
        let depth = self.open.len() - 1;
        self.loops.push(depth);
        let types: Vec<Type> = initial.iter().map(|&value| self.ty(value)).collect();
        let params = self.new_values(&types, Def::Param(label), depth);
        self.function.constructs[label].params = params;
        (label, params.iter().collect())
    }

    /// Leaves an enclosing construct with these results.
    pub fn brk(&mut self, label: Label, results: &[Value]) {
        if let Some(inst) = self.jump(Op::Break(label), results) {
            self.function.constructs[label].breaks.push(inst);
        }
    }

    /// Leaves an enclosing construct if a condition holds.
    pub fn brk_if(&mut self, condition: Value, label: Label, results: &[Value]) {
        self.when(condition, Hint::None, |b| b.brk(label, results));
    }

    pub fn ret(&mut self, results: &[Value]) {
        self.brk(Function::BODY, results);
    }

    /// Closes a loop, whose next iteration starts here with these parameters. Gives its results.
    pub fn end_loop(&mut self, next: &[Value]) -> Values {
        let Op::Loop(label) = self.current().op else { panic!("the innermost construct is not a loop") };
        let repeats = self.jump(Op::Continue(label), next).is_some();
        self.loops.pop();
        let (_, mut region) = self.close_region();
        if !repeats && region.scope != NOWHERE {
            self.unbind_params(label, &mut region);
        }
        self.function.constructs[label].regions[0] = take(&mut region.insts);
        self.reduce(label, region)
    }

    /// Closes a block or an `if`, and gives its results; there are none if control never gets past it. Reaching
    /// the end of a region leaves the construct with no results.
    pub fn end(&mut self) -> Values {
        let is_if = matches!(self.current().op, Op::If(_));
        if is_if && self.current().first_scope.is_none() {
            self.begin_else();
        }
        let (label, mut region) = self.close_region();
        self.function.constructs[label].regions[usize::from(is_if)] = take(&mut region.insts);
        self.reduce(label, region)
    }

    /// Runs `body` if a condition holds.
    pub fn when(&mut self, condition: Value, hint: Hint, body: impl FnOnce(&mut Builder)) {
        let body = |b: &mut Builder| {
            body(b);
            Values::new()
        };
        self.if_else(condition, hint, body, |_| Values::new());
    }

    /// Gives the values of one closure or the other. If the condition is a constant, only one is called.
    pub fn if_else<T: AsRef<[Value]>>(
        &mut self,
        condition: Value,
        hint: Hint,
        then: impl FnOnce(&mut Builder) -> T,
        otherwise: impl FnOnce(&mut Builder) -> T,
    ) -> Values {
        self.branch(condition, hint, |b| then(b).as_ref().into(), |b| otherwise(b).as_ref().into())
    }

    /// Threads `state` through `body` for as long as `test` holds, and gives the last state.
    pub fn while_loop<T: AsRef<[Value]>>(
        &mut self,
        state: &[Value],
        test: impl FnOnce(&mut Builder, &[Value]) -> Value,
        body: impl FnOnce(&mut Builder, &[Value]) -> T,
    ) -> Values {
        let (label, params) = self.begin_loop(state, Hint::None);
        let again = test(self, &params);
        let done = self.not(again);
        self.brk_if(done, label, &params);
        let next = body(self, &params);
        let results = self.end_loop(next.as_ref());
        if self.is_reachable() { results } else { state.into() }
    }

    fn jump(&mut self, op: Op, args: &[Value]) -> Option<Inst> {
        let inst = self.is_reachable().then(|| self.append(self.open.len() - 1, op, args, &[]));
        self.current_mut().reachable = false;
        inst
    }

    fn close_region(&mut self) -> (Label, Region) {
        let label = self.current().op.construct().expect("a region belongs to a construct");
        self.brk(label, &[]);
        let region = self.open.pop().expect("the body is open");
        self.scopes[region.scope as usize] = Scope::Closed;
        (label, region)
    }

    /// Turns a loop that never repeats into a block, by putting the first values for its parameters.
    fn unbind_params(&mut self, label: Label, region: &mut Region) {
        let params = take(&mut self.function.constructs[label].params);
        let initial = take(&mut region.args);
        region.op = Op::Block(label);
        let Some(first) = params.iter().next() else { return };
        // Only instructions made since the loop opened can name its parameters, and they are the last.
        let (mut start, mut counts) = (self.function.operands.len(), Vec::new());
        self.function.walk(&region.insts, &mut |inst| {
            let data = &self.function.insts[inst];
            start = start.min(data.first_arg as usize);
            if let Op::Binary(Binary::Shl | Binary::Shr | Binary::UShr | Binary::Rotl) = data.op {
                counts.push(data.first_arg as usize + 1);
            }
        });
        for operand in &mut self.function.operands[start..] {
            if let Some(&value) = operand.index().checked_sub(first.index()).and_then(|at| initial.get(at)) {
                *operand = value;
            }
        }
        // Whatever reads a constant shift count relies on its being below the width.
        for at in counts {
            let count = self.function.operands[at];
            if let Some(bits) = self.known(count) {
                let ty = self.ty(count);
                let reduced = self.constant(ty, bits % u64::from(ty.bits()));
                self.function.operands[at] = reduced;
            }
        }
    }

    fn reduce(&mut self, label: Label, region: Region) -> Values {
        if !self.is_reachable() {
            return Values::new();
        }
        let here = std::mem::replace(&mut self.loc, region.loc);
        let results = match region.op {
            Op::Loop(_) => self.place(region.op, label, &region.args),
            Op::If(_) => self.reduce_if(label, &region),
            _ if self.is_straight(label, 0) => self.merge(label, 0, region.scope),
            _ => self.as_selects(label, &region).unwrap_or_else(|| self.place(region.op, label, &[])),
        };
        self.loc = here;
        results
    }

    fn reduce_if(&mut self, label: Label, region: &Region) -> Values {
        if let Some(results) = self.as_selects(label, region) {
            return results;
        }
        let (mut condition, mut kept) = (region.args[0], region.scope);
        if !self.is_straight(label, 1) {
            if !self.is_straight(label, 0) {
                return self.place(region.op, label, &[condition]);
            }
            let construct = &mut self.function.constructs[label];
            construct.regions.swap(0, 1);
            if let Hint::Cold(index) = &mut construct.hint {
                *index ^= 1;
            }
            (condition, kept) = (self.not(condition), region.first_scope.unwrap_or(NOWHERE));
        }
        let guard = self.new_label(Construct::default());
        let leave = self.new_inst(0, Op::Break(guard), &[], &[]);
        let old = &mut self.function.constructs[label];
        let regions = [take(&mut old.regions[0]), vec![leave]];
        self.function.constructs[guard] =
            Construct { regions, breaks: vec![leave], hint: old.hint, ..Construct::default() };
        self.place(Op::If(guard), guard, &[condition]);
        self.merge(label, 1, kept)
    }

    /// Whether the only way past a construct, if there is one, is the end of this region.
    fn is_straight(&self, label: Label, index: usize) -> bool {
        let construct = &self.function.constructs[label];
        construct.breaks.iter().all(|inst| Some(inst) == construct.regions[index].last())
    }

    /// Moves a straight region into the current one.
    fn merge(&mut self, label: Label, index: usize, scope: u32) -> Values {
        let construct = &mut self.function.constructs[label];
        let mut insts = take(&mut construct.regions[index]);
        let exit = construct.breaks.pop().and_then(|_| insts.pop());
        self.scopes[scope as usize] = Scope::MergedInto(self.current().scope);
        self.current_mut().insts.append(&mut insts);
        self.current_mut().reachable = exit.is_some();
        exit.map_or_else(Values::new, |exit| self.function.args(exit).into())
    }

    /// Emits a construct as it is, less the results that need not pass through it.
    fn place(&mut self, op: Op, label: Label, args: &[Value]) -> Values {
        let breaks = take(&mut self.function.constructs[label].breaks);
        let first: Values = breaks.first().map_or_else(Values::new, |&inst| self.function.args(inst).into());
        let column = |at: usize| breaks.iter().map(move |&inst| (inst, at));
        let mut passed = Vec::new();
        for (at, &value) in first.iter().enumerate() {
            if !self.in_scope(value) || column(at).any(|(inst, at)| self.function.args(inst)[at] != value) {
                let bounds = column(at).map(|(inst, at)| self.bound(self.function.args(inst)[at]));
                passed.push((at, self.ty(value), bounds.max().unwrap_or(0)));
            }
        }
        for &inst in &breaks {
            let data = &mut self.function.insts[inst];
            debug_assert_eq!(data.arg_count as usize, first.len(), "the breaks to {label} disagree");
            let operands = &mut self.function.operands[data.first_arg as usize..];
            passed.iter().enumerate().for_each(|(to, &(from, ..))| operands[to] = operands[from]);
            data.arg_count = passed.len() as u32;
        }
        let types: Vec<Type> = passed.iter().map(|&(_, ty, _)| ty).collect();
        let inst = self.append(self.open.len() - 1, op, args, &types);
        self.current_mut().reachable = !breaks.is_empty();
        self.function.constructs[label].breaks = breaks;
        let mut results = first;
        for (&(at, _, bound), value) in passed.iter().zip(self.function.results(inst).iter()) {
            results[at] = value;
            self.facts[value.index()].bound = bound;
        }
        results
    }

    /// Replaces a construct that only computes and chooses between a few scalars.
    fn as_selects(&mut self, label: Label, region: &Region) -> Option<Values> {
        let mut choice =
            Choice { function: &self.function, label, cost: 0, work: Vec::new(), exits: Vec::new() };
        let construct = &self.function.constructs[label];
        let is_if = matches!(region.op, Op::If(_));
        if construct.hint != Hint::None {
            return None;
        }
        if is_if {
            choice.read(&construct.regions[0], Some(region.args[0]))?;
        }
        choice.read(&construct.regions[usize::from(is_if)], None)?;
        let Choice { work, mut exits, .. } = choice;
        for &inst in &work {
            self.facts[self.function.result(inst).index()].scope = self.current().scope;
        }
        self.current_mut().insts.extend(work);
        let mut results: Values = self.function.args(exits.pop()?.1).into();
        while let Some((Some(condition), exit)) = exits.pop() {
            for (at, result) in results.iter_mut().enumerate() {
                *result = self.select(condition, self.function.args(exit)[at], *result);
            }
        }
        Some(results)
    }
}

/// A construct read as pure work, and exits of which the first whose condition holds is taken.
struct Choice<'a> {
    function: &'a Function,
    label: Label,
    cost: u32,
    work: Vec<Inst>,
    exits: Vec<(Option<Value>, Inst)>,
}

impl Choice<'_> {
    fn read(&mut self, region: &[Inst], condition: Option<Value>) -> Option<()> {
        let function = self.function;
        for &inst in region {
            let (op, args) = (function.op(inst), function.args(inst));
            self.cost += op.cost();
            if self.cost > SELECT_COST {
                return None;
            }
            match op {
                Op::Break(target)
                    if target == self.label && args.iter().all(|&arg| !function.ty(arg).wide) =>
                {
                    self.exits.push((condition, inst));
                    return Some(());
                }
                Op::If(guard) if condition.is_none() && function.constructs[guard].hint == Hint::None => {
                    let construct = &function.constructs[guard];
                    (construct.breaks == construct.regions[1] && function.results(inst).is_empty())
                        .then_some(())?;
                    self.read(&construct.regions[0], Some(args[0]))?;
                }
                _ if op.is_pure() => self.work.push(inst),
                _ => return None,
            }
        }
        None
    }
}
