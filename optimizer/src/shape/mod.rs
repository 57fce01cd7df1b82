//! Finds how each value runs across a tile or a group, and where work-items part ways.

mod assume;
mod form;
mod low_bits;
mod tile;

use ferrocl_ir::{Binary, Compare, Convert, EntityRef, Function, Inst, Label, Op, Space, Type, Unary, Value};
use smallvec::SmallVec;

use crate::layout::IN_TILE;
use crate::loops::{Tested, jumps_out};
use crate::rewrite::exits;
pub use assume::Assumption;
use assume::Assumptions;
use form::Rule;
pub use form::{Form, FormData, Forms, span};
pub use low_bits::LowBits;
pub use tile::Tile;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub form: Form,
    /// What is known of every leader.
    pub low: LowBits,
    /// It comes from data that differs between work-items, so it is unlikely to be regular by chance.
    pub is_data: bool,
}

impl Shape {
    pub fn is_uniform(self) -> bool {
        self.form == Form::UNIFORM
    }
}

/// The work-items that an analysis compares.
#[derive(Clone, Copy)]
pub enum Scope {
    Tile(Tile),
    /// A whole group, of which only uniformity can be told.
    Group,
}

#[derive(Clone, Default)]
pub struct Flow {
    /// Work-items can reach the end of the construct at different times.
    pub is_divergent: bool,
    /// For a loop that work-items leave in the order of their counters, which differ by constants: the one
    /// with the greatest. Item 0 has the least.
    pub strided: Option<usize>,
    /// The labels outside it that it breaks to, sorted.
    pub escapes: SmallVec<[Label; 2]>,
}

pub struct Shapes {
    values: Vec<Shape>,
    flows: Vec<Flow>,
    pub assumptions: Assumptions,
}

impl std::ops::Index<Value> for Shapes {
    type Output = Shape;

    fn index(&self, value: Value) -> &Shape {
        &self.values[value.index()]
    }
}

impl std::ops::Index<Label> for Shapes {
    type Output = Flow;

    fn index(&self, label: Label) -> &Flow {
        &self.flows[label.index()]
    }
}

pub struct Analysis<'a> {
    pub function: &'a Function,
    pub forms: &'a mut Forms,
    pub scope: Scope,
    /// The shapes of the function's parameters.
    pub params: &'a [Shape],
    /// Whether to assume what holds for most tiles: see [`Assumption`].
    pub speculates: bool,
    /// Instructions whose results count as varying whatever they do.
    pub distrusts: &'a dyn Fn(Inst) -> bool,
}

impl<'a> Analysis<'a> {
    pub fn new(function: &'a Function, forms: &'a mut Forms, scope: Scope) -> Analysis<'a> {
        Analysis { function, forms, scope, params: &[], speculates: false, distrusts: &|_| false }
    }

    pub fn run(self) -> Shapes {
        let function = self.function;
        let mut shapes = Shapes {
            values: vec![Shape::default(); function.values.len()],
            flows: vec![Flow::default(); function.constructs.len()],
            assumptions: Assumptions::new(function, self.speculates),
        };
        function
            .params()
            .iter()
            .zip(self.params)
            .for_each(|(param, &shape)| shapes.values[param.index()] = shape);
        let mut walk = Walk { analysis: self, shapes, rounds: vec![0; function.constructs.len()] };
        walk.region(function.body(), Function::BODY);
        walk.shapes
    }
}

/// After this many rounds, a loop parameter whose low bits still change has none known.
const PATIENCE: u8 = 2;

/// Bitwise rules use no more known bits than this, which leaves room for carries.
const MOST_LOW_BITS: u32 = 30;

/// A strided loop is emitted twice, so it may cost no more than this.
const LARGEST_STRIDED: u32 = 400;

struct Walk<'a> {
    analysis: Analysis<'a>,
    shapes: Shapes,
    rounds: Vec<u8>,
}

impl Walk<'_> {
    fn region(&mut self, region: &[Inst], owner: Label) {
        let function = self.analysis.function;
        let mut escapes = std::mem::take(&mut self.shapes.flows[owner.index()].escapes);
        for &inst in region {
            let op = function.op(inst);
            if let Op::Break(target) = op {
                escapes.push(target);
            } else if let Some(label) = op.construct() {
                self.construct(inst, label);
                let earlier = escapes.len();
                escapes.extend_from_slice(&self.shapes[label].escapes);
                if self.shapes[label].is_divergent {
                    for target in &escapes[earlier..] {
                        self.shapes.flows[target.index()].is_divergent = true;
                    }
                }
            } else if !function.results(inst).is_empty() {
                let shape = self.instruction(inst);
                function.results(inst).iter().for_each(|value| self.shapes.values[value.index()] = shape);
            }
            if (self.analysis.distrusts)(inst) {
                function
                    .results(inst)
                    .iter()
                    .for_each(|value| self.shapes.values[value.index()] = self.general());
            }
        }
        // With many gotos the list is long, but made of sorted runs, which this sort only has to merge.
        escapes.sort();
        escapes.dedup();
        escapes.retain(|target| *target != owner);
        self.shapes.flows[owner.index()].escapes = escapes;
    }

    fn general(&self) -> Shape {
        Shape { form: self.analysis.forms.general, low: LowBits::NONE, is_data: true }
    }

    fn construct(&mut self, inst: Inst, label: Label) {
        let function = self.analysis.function;
        let (construct, args) = (&function.constructs[label], function.args(inst));
        if function.op(inst) == Op::If(label) {
            self.shapes.flows[label.index()].is_divergent |= !self.shapes[args[0]].is_uniform();
        }
        if self.rounds[label.index()] == 0 {
            construct
                .params
                .iter()
                .zip(args)
                .for_each(|(param, &arg)| self.shapes.values[param.index()] = self.shapes[arg]);
        }
        self.widen_params(label, args);
        loop {
            construct.regions.iter().for_each(|region| self.region(region, label));
            self.rounds[label.index()] = self.rounds[label.index()].saturating_add(1);
            if construct.params.is_empty()
                || !self.widen_params(label, function.args(function.back_edge(label)))
            {
                break;
            }
        }
        if self.analysis.speculates && self.shapes[label].is_divergent && function.op(inst) == Op::Loop(label)
        {
            self.shapes.flows[label.index()].strided = self.strided(label);
        }
        for (at, result) in function.results(inst).iter().enumerate() {
            let sent = exits(function, label).map(|args| args[at]).filter(|&arg| !function.is_undef(arg));
            let shapes: SmallVec<[Shape; 4]> = sent.map(|arg| self.shapes[arg]).collect();
            let shape = shapes.into_iter().reduce(|a, b| self.either(a, b)).unwrap_or_default();
            self.shapes.values[result.index()] = match self.shapes[label].is_divergent {
                true => Shape { is_data: shape.is_data, ..self.general() },
                false => shape,
            };
        }
    }

    fn strided(&self, label: Label) -> Option<usize> {
        let function = self.analysis.function;
        let tested = Tested::new(function, label)
            .filter(|_| function.cost(function.region(label, 0)) <= LARGEST_STRIDED)?;
        let (Op::Compare(test), &[end, counter]) = function.def(tested.leaves)? else { return None };
        let form = &self.analysis.forms[self.shapes[counter].form];
        let is_bounded = !matches!(test, Compare::Eq | Compare::Ne) && self.shapes[end].is_uniform();
        let runs = form.leaders.len() == 1
            && form.has_offsets
            && form.offsets.iter().all(|offset| (0..1 << 16).contains(offset));
        // Each strided loop doubles the code inside it.
        let mut inner = 0;
        function.walk(tested.body, &mut |inst| {
            inner += function.op(inst).construct().and_then(|label| self.shapes[label].strided).iter().count()
        });
        if inner > 1
            || !is_bounded
            || !runs
            || !tested.has_pure_head()
            || jumps_out(function, tested.body, None)
        {
            return None;
        }
        (0..form.offsets.len()).max_by_key(|&item| form.offsets[item])
    }

    /// Makes a loop's parameters cover these arguments, and tells whether they had to change.
    fn widen_params(&mut self, label: Label, args: &[Value]) -> bool {
        let mut changed = false;
        for (param, &arg) in self.analysis.function.constructs[label].params.iter().zip(args) {
            let (old, mut new) = (self.shapes[param], self.either(self.shapes[param], self.shapes[arg]));
            if new.low != old.low && self.rounds[label.index()] > PATIENCE {
                new.low = LowBits::NONE;
            }
            changed |= new != old;
            self.shapes.values[param.index()] = new;
        }
        changed
    }

    fn either(&mut self, a: Shape, b: Shape) -> Shape {
        let form = self.analysis.forms.apply(Rule::Either, a.form, b.form);
        Shape { form, low: self.low_at(a, form).join(self.low_at(b, form)), is_data: a.is_data || b.is_data }
    }

    /// What is known of a value at the leaders of another form.
    fn low_at(&self, shape: Shape, form: Form) -> LowBits {
        let (own, other) = (&self.analysis.forms[shape.form], &self.analysis.forms[form]);
        match other.is_wide {
            true => LowBits::NONE,
            false if !own.has_offsets => shape.low,
            false => {
                let at = other.leaders.iter().map(|&item| shape.low.plus(own.offsets[usize::from(item)]));
                at.reduce(LowBits::join).unwrap_or(LowBits::NONE)
            }
        }
    }

    fn instruction(&mut self, inst: Inst) -> Shape {
        let function = self.analysis.function;
        let (op, args, ty) = (function.op(inst), function.args(inst), function.ty(function.result(inst)));
        let shapes: SmallVec<[Shape; 4]> = args.iter().map(|&arg| self.shapes[arg]).collect();
        match (op, self.analysis.scope) {
            (Op::Coordinate { axis, group: false, .. }, Scope::Tile(tile)) => {
                return self.coordinate(tile, axis);
            }
            (Op::Coordinate { group: false, .. }, Scope::Group) => return self.general(),
            (Op::Load(access), Scope::Group) if access.volatile || access.space == Space::Private => {
                return self.general();
            }
            (Op::Load(access), _) => return self.load(access.operands(&shapes)),
            (Op::Any | Op::All | Op::Extract(_), _) => return Shape::default(),
            _ if !op.is_pure() => return self.general(),
            _ => {}
        }

        let form = if shapes.iter().all(|shape| shape.is_uniform()) {
            Form::UNIFORM
        } else {
            self.form(op, args, &shapes, ty)
        };
        if let Some(shape) =
            self.shapes.assumptions.consider(function, self.analysis.forms, inst, &shapes, form)
        {
            return shape;
        }
        let lows: SmallVec<[LowBits; 3]> = shapes.iter().map(|&shape| self.low_at(shape, form)).collect();
        let low = LowBits::of(op, &lows, args.last().map_or(ty, |&arg| function.ty(arg)), ty);
        let scrambles = matches!(op, Op::Binary(Binary::Mul) | Op::Fma)
            && self.analysis.forms[form].is_wide
            && function.constant(args[1]).is_none();
        Shape { form, low, is_data: scrambles || shapes.iter().any(|shape| shape.is_data) }
    }

    fn coordinate(&mut self, tile: Tile, axis: u8) -> Shape {
        let at = usize::from(axis);
        let offset = |item: usize| if axis == IN_TILE { item as i64 } else { tile.position(item)[at].into() };
        let zeros = if axis == IN_TILE || tile.is_whole[at] { 32 } else { tile.size[at].trailing_zeros() };
        Shape {
            form: self.analysis.forms.intern(32, |item| ((), offset(item))),
            low: LowBits::new(zeros, 0),
            is_data: false,
        }
    }

    fn load(&mut self, operands: ferrocl_ir::MemoryOperands<Shape>) -> Shape {
        let forms = &mut *self.analysis.forms;
        let mut form = forms.apply(Rule::Any, operands.base.form, operands.index.unwrap_or_default().form);
        // Vectors that share a load must also share its mask.
        if let Some(mask) = operands.mask.filter(|_| forms[form].is_wide) {
            form = forms.apply(Rule::Any, form, mask.form);
        }
        Shape { form, low: LowBits::NONE, is_data: forms[form].is_wide }
    }

    fn form(&mut self, op: Op, args: &[Value], shapes: &[Shape], ty: Type) -> Form {
        let (function, forms, width) = (self.analysis.function, &mut *self.analysis.forms, ty.bits());
        let (first, last) = (shapes[0], shapes[shapes.len() - 1]);
        let constant = args.get(1).and_then(|&arg| function.constant(arg));
        let low = LowBits::new(first.low.count.min(MOST_LOW_BITS), first.low.bits);
        let sum = |factor: i64| Rule::Sum { factor, width };
        let (rule, a, b) = match (op, constant) {
            (Op::Select, _) => {
                let chosen = forms.apply(Rule::Either, shapes[1].form, last.form);
                (Rule::Within, chosen, first.form)
            }
            // Against a bound whose low bits are clear, the low bits of the other side do not count.
            (Op::Compare(test), _)
                if function.ty(args[0]).is_int()
                    && let Some((running, bound)) = match test {
                        Compare::Lt | Compare::ULt => Some((first, last)),
                        Compare::Le | Compare::ULe => Some((last, first)),
                        Compare::Eq | Compare::Ne => None,
                    }
                    && bound.is_uniform() =>
            {
                let count = running.low.count.min(bound.low.zeros()).min(MOST_LOW_BITS);
                (
                    Rule::Bits(Binary::And, 0, LowBits::new(count, running.low.bits)),
                    running.form,
                    Form::UNIFORM,
                )
            }
            _ if !ty.is_int() || !function.ty(args[0]).is_int() => {
                return shapes
                    .iter()
                    .fold(Form::UNIFORM, |form, shape| forms.apply(Rule::Any, form, shape.form));
            }
            (Op::Binary(Binary::Add), _) => (sum(1), first.form, last.form),
            (Op::Binary(Binary::Sub), _) => (sum(-1), first.form, last.form),
            (Op::Unary(Unary::Neg | Unary::Not), _) => (sum(-1), Form::UNIFORM, first.form),
            (Op::Binary(Binary::Mul), Some(factor)) => (sum(factor as i64), Form::UNIFORM, first.form),
            (Op::Binary(Binary::Shl), Some(count)) => (sum(1 << count), Form::UNIFORM, first.form),
            (Op::Convert(Convert::Truncate), _) => (sum(1), Form::UNIFORM, first.form),
            (Op::Convert(Convert::SExt | Convert::ZExt), _) => {
                (Rule::Bits(Binary::Or, 0, low), first.form, Form::UNIFORM)
            }
            (Op::Binary(Binary::And), Some(mask)) if mask >> low.count == 0 && !forms[first.form].is_wide => {
                let offsets = forms[first.form].offsets.clone();
                return forms.intern(64, |item| ((), (low.plus(offsets[item]).bits & mask) as i64));
            }
            (
                Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor | Binary::Shr | Binary::UShr)),
                Some(bits),
            ) => (Rule::Bits(op, bits, low), first.form, Form::UNIFORM),
            _ => (Rule::Any, first.form, last.form),
        };
        forms.apply(rule, a, b)
    }
}
