//! Removes what has no effect: unused values, idle constructs, and loop parameters that never change.

use ferrocl_ir::{Builder, Def, Effect, EntityRef, Function, Inst, Label, Op, Value, ValueRange, Values};

use crate::rewrite::{Map, Rewrite, exits, finish, parts, start};

pub fn clean(mut function: Function) -> Function {
    loop {
        let live = Liveness::of(&function);
        if !live.drops_columns(&function) {
            for construct in function.constructs.values_mut() {
                construct
                    .regions
                    .iter_mut()
                    .for_each(|region| region.retain(|inst| live.insts[inst.index()]));
            }
            return function;
        }
        let (b, map) = start(&function);
        let mut pass = Clean { b, map, live };
        pass.region(function.body());
        function = finish(pass.b);
    }
}

struct Liveness {
    insts: Vec<bool>,
    values: Vec<bool>,
    /// The loop parameters that keep their first value.
    constant: Vec<bool>,
}

impl Liveness {
    fn of(function: &Function) -> Liveness {
        let mut parents = vec![Function::BODY; function.insts.len()];
        let mut owners = vec![None; function.constructs.len()];
        let mut live = Liveness {
            insts: vec![false; function.insts.len()],
            values: vec![false; function.values.len()],
            constant: vec![false; function.values.len()],
        };
        let mut insts = function.constructs[Function::BODY].breaks.clone();
        let mut values: Vec<Value> = exits(function, Function::BODY).flatten().copied().collect();
        function.walk(function.body(), &mut |inst| {
            let op = function.op(inst);
            if let Some(label) = op.construct() {
                let construct = &function.constructs[label];
                owners[label.index()] = Some(inst);
                construct.regions.iter().flatten().for_each(|inner| parents[inner.index()] = label);
                for (at, param) in construct.params.iter().enumerate() {
                    let next = function.args(function.back_edge(label))[at];
                    live.constant[param.index()] = next == param || next == function.args(inst)[at];
                }
            }
            // A construct that nothing leaves ends its region.
            let is_end = op.construct().is_some_and(|label| function.constructs[label].breaks.is_empty());
            if is_end || op.effect() == Effect::Writes {
                insts.push(inst);
            }
        });
        loop {
            while let Some(value) = values.pop() {
                if std::mem::replace(&mut live.values[value.index()], true) {
                    continue;
                }
                match function.values[value].def {
                    Def::Result(inst) => {
                        insts.push(inst);
                        if let Some(label) = function.op(inst).construct() {
                            let at = function.results(inst).position(value);
                            values.extend(exits(function, label).map(|args| args[at]));
                        }
                    }
                    Def::Param(label) => {
                        let at = function.constructs[label].params.position(value);
                        let jumps = owners[label.index()]
                            .into_iter()
                            .flat_map(|inst| [inst, function.back_edge(label)]);
                        values.extend(jumps.map(|inst| function.args(inst)[at]));
                    }
                }
            }
            let Some(inst) = insts.pop() else { return live };
            if std::mem::replace(&mut live.insts[inst.index()], true) {
                continue;
            }
            insts.extend(owners[parents[inst.index()].index()]);
            let op = function.op(inst);
            if let Some(label) = op.construct() {
                insts.extend(&function.constructs[label].breaks);
            }
            match op {
                Op::Loop(label) => insts.push(function.back_edge(label)),
                Op::Break(_) | Op::Continue(_) => {}
                _ => values.extend(function.args(inst)),
            }
        }
    }

    fn keeps(&self, value: Value) -> bool {
        self.values[value.index()] && !self.constant[value.index()]
    }

    /// Whether a construct that stays loses a result or a parameter, so that the function must be rebuilt.
    fn drops_columns(&self, function: &Function) -> bool {
        function.insts.iter().filter(|(inst, _)| self.insts[inst.index()]).any(|(_, data)| {
            data.op.construct().is_some_and(|label| {
                !data
                    .results
                    .iter()
                    .chain(function.constructs[label].params.iter())
                    .all(|value| self.keeps(value))
            })
        })
    }
}

struct Clean<'a> {
    b: Builder,
    map: Map<'a>,
    live: Liveness,
}

impl<'a> Rewrite<'a> for Clean<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        if !self.live.insts[inst.index()] {
            return;
        }
        let source = self.map.source;
        if let Op::Loop(label) = source.op(inst) {
            for (param, &first) in source.constructs[label].params.iter().zip(source.args(inst)) {
                if self.live.values[param.index()] {
                    self.map.set(param, self.map.get(first));
                }
            }
        }
        self.copy(inst);
    }

    fn send(&mut self, _: Label, targets: ValueRange, args: &[Value]) -> Values {
        let kept = targets.iter().zip(args).filter(|&(target, _)| self.live.keeps(target));
        kept.map(|(_, &arg)| self.map.get(arg)).collect()
    }

    fn receive(&mut self, _: Label, targets: ValueRange, copies: &[Value]) {
        for (target, &copy) in targets.iter().filter(|&target| self.live.keeps(target)).zip(copies) {
            self.map.set(target, copy);
        }
    }
}
