//! Decides which loops to unroll, by running them on the values that are known.

use ferrocl_ir::{Binary, EntityRef, Function, Hint, Inst, Label, Op, SecondaryMap, Space, Value, fold};
use rustc_hash::FxHashMap;

use crate::rewrite::exits;

/// The most that an unrolled loop may cost: any loop, one where that pays well, and one that the source asks for.
#[derive(Clone, Copy)]
pub struct Budget {
    pub plain: u32,
    pub rewarded: u32,
    pub requested: u32,
}

/// The steps that one decision may take.
const FUEL: u32 = 60_000;

type Known = Option<u64>;

pub struct Trips<'a> {
    function: &'a Function,
    budget: Budget,
    limits: SecondaryMap<Label, Option<u32>>,
    known: FxHashMap<Value, Known>,
    fuel: u32,
    cost: u32,
}

enum Flow {
    /// Control certainly leaves this way, unless it left earlier on a condition that is not known.
    Jump(Inst),
    Unknown,
}

impl<'a> Trips<'a> {
    pub fn new(function: &'a Function, budget: Budget) -> Trips<'a> {
        Trips { function, budget, limits: SecondaryMap::new(), known: FxHashMap::default(), fuel: 0, cost: 0 }
    }

    /// How often a loop's region is entered at most, and what it costs unrolled, if it is worth unrolling.
    /// `outside` gives the constants among the values from before the loop.
    pub fn decide(&mut self, inst: Inst, outside: &impl Fn(Value) -> Known) -> Option<(u32, u32)> {
        self.known.clear();
        (self.fuel, self.cost) = (FUEL, 0);
        let label = self.function.op(inst).construct()?;
        self.count(inst, label, outside).map(|trips| (trips, self.cost))
    }

    fn count(&mut self, inst: Inst, label: Label, outside: &impl Fn(Value) -> Known) -> Option<u32> {
        let function = self.function;
        let (params, mut jump) = (function.constructs[label].params, inst);
        let limit = self.cost.saturating_add(self.limit(label));
        for trips in 1.. {
            let args: Vec<Known> = function.args(jump).iter().map(|&arg| self.get(arg, outside)).collect();
            if args.iter().all(Option::is_none) && trips > 1 {
                return None;
            }
            self.known.extend(params.iter().zip(args));
            self.cost += 1;
            match self.region(function.region(label, 0), outside) {
                _ if self.cost > limit || self.fuel == 0 => return None,
                Flow::Jump(next) if function.op(next) == Op::Continue(label) => jump = next,
                Flow::Jump(_) => return Some(trips),
                Flow::Unknown => return None,
            }
        }
        None
    }

    fn get(&self, value: Value, outside: &impl Fn(Value) -> Known) -> Known {
        self.known.get(&value).copied().unwrap_or_else(|| outside(value))
    }

    fn region(&mut self, region: &[Inst], outside: &impl Fn(Value) -> Known) -> Flow {
        let function = self.function;
        for &inst in region {
            let Some(fuel) = self.fuel.checked_sub(1) else { break };
            self.fuel = fuel;
            let op = function.op(inst);
            if let Op::Break(_) | Op::Continue(_) = op {
                return Flow::Jump(inst);
            }
            self.known.extend(function.results(inst).iter().map(|value| (value, None)));
            match op.construct() {
                Some(label) => match self.construct(inst, label, outside) {
                    Flow::Jump(jump) if function.op(jump) != Op::Break(label) => return Flow::Jump(jump),
                    Flow::Jump(jump) => {
                        for (result, &arg) in function.results(inst).iter().zip(function.args(jump)) {
                            self.known.insert(result, self.get(arg, outside));
                        }
                    }
                    Flow::Unknown => {}
                },
                None => match self.evaluate(inst, outside) {
                    Some(bits) => _ = self.known.insert(function.result(inst), Some(bits)),
                    // An operation on a constant often vanishes into an address.
                    None => self.cost += op.cost().min(3),
                },
            }
        }
        Flow::Unknown
    }

    fn construct(&mut self, inst: Inst, label: Label, outside: &impl Fn(Value) -> Known) -> Flow {
        let function = self.function;
        let regions = &function.constructs[label].regions;
        let arm = match function.op(inst) {
            Op::If(_) => self.get(function.args(inst)[0], outside).map(|bit| 1 - bit as usize),
            Op::Block(_) if exits(function, label).count() <= 1 => Some(0),
            Op::Loop(_) => {
                let before = self.cost;
                if self.count(inst, label, outside).is_some() {
                    return Flow::Unknown;
                }
                self.cost = before;
                self.known.extend(function.constructs[label].params.iter().map(|param| (param, None)));
                None
            }
            _ => None,
        };
        match arm {
            // A way out that is not known may have been taken first, so only the last way past counts.
            Some(arm) => match self.region(&regions[arm], outside) {
                Flow::Jump(jump) if self.is_only_exit(label, arm, jump) => Flow::Jump(jump),
                _ => Flow::Unknown,
            },
            None => {
                regions.iter().for_each(|region| _ = self.region(region, outside));
                Flow::Unknown
            }
        }
    }

    fn is_only_exit(&self, label: Label, arm: usize, jump: Inst) -> bool {
        let function = self.function;
        let is_other = &mut |inst: Inst| inst != jump && function.op(inst) == Op::Break(label);
        !function.contains(function.region(label, arm), is_other)
    }

    fn evaluate(&self, inst: Inst, outside: &impl Fn(Value) -> Known) -> Known {
        let function = self.function;
        let (op, args) = (function.op(inst), function.args(inst));
        if !op.is_pure() {
            return None;
        }
        let ty = function.ty(function.result(inst));
        let known: smallvec::SmallVec<[Known; 3]> = args.iter().map(|&arg| self.get(arg, outside)).collect();
        match op {
            Op::Binary(Binary::And) if known.contains(&Some(0)) => Some(0),
            Op::Binary(Binary::Or) if known.contains(&Some(ty.ones())) => Some(ty.ones()),
            Op::Select => known[2 - known[0]? as usize],
            _ => {
                let bits = known.into_iter().collect::<Option<smallvec::SmallVec<[u64; 3]>>>()?;
                fold::evaluate(op, args.last().map_or(ty, |&arg| function.ty(arg)), ty, &bits)
            }
        }
    }

    fn limit(&mut self, label: Label) -> u32 {
        let (function, budget) = (self.function, self.budget);
        *self.limits[label].get_or_insert_with(|| {
            let body = function.region(label, 0);
            let is_private = |inst: Inst| {
                function.op(inst).access().is_some_and(|access| match access.space {
                    Space::Generic => points_to_variable(function, function.args(inst)[0]),
                    space => space == Space::Private,
                })
            };
            let has_barrier = function.contains(body, &mut |inst| function.op(inst) == Op::Barrier);
            match function.constructs[label].hint {
                Hint::Unroll(1) => 0,
                // Known strides turn the gathers of reductions, scans and transforms into shuffles.
                _ if has_barrier && doubles_or_halves(function, label) => budget.rewarded,
                _ if has_barrier => 0,
                Hint::Unroll(_) => budget.requested,
                // Known indices let an array live in registers.
                _ if function.contains(body, &mut |inst| is_private(inst)) => budget.rewarded,
                _ => budget.plain,
            }
        })
    }
}

fn points_to_variable(function: &Function, address: Value) -> bool {
    match function.def(address) {
        Some((Op::Binary(Binary::Add), args)) => {
            points_to_variable(function, *args.iter().min_by_key(|arg| arg.index()).unwrap_or(&args[0]))
        }
        def => matches!(def, Some((Op::Alloca { .. }, _))),
    }
}

/// Whether a loop multiplies or divides one of its parameters by a constant in each iteration.
fn doubles_or_halves(function: &Function, label: Label) -> bool {
    use Binary::*;
    let steps = function.constructs[label].params.iter().zip(function.args(function.back_edge(label)));
    steps.into_iter().any(|(param, &next)| {
        matches!(function.def(next), Some((Op::Binary(Shl | Shr | UShr | Mul | Div | UDiv), &[from, by]))
            if from == param && function.ty(next).is_int() && function.constant(by).is_some())
    })
}
