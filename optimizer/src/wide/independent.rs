//! Finds the loops whose iterations do not depend on each other, and so can run side by side.

use ferrocl_ir::{Binary, Effect, Function, Label, Op, Value};
use rustc_hash::FxHashMap;

use crate::Specialization;
use crate::loops::{Counted, Tested, jumps_out};
use crate::memory::Place;

/// The most that a loop's body may cost.
const LARGEST: u32 = 600;

/// An access that moves further than this many bytes in each iteration is not walking along a row.
const LONGEST_STRIDE: i64 = 16;

/// What a loop does to a parameter in each iteration.
#[derive(Clone, Copy)]
pub enum Update {
    /// Adds a constant.
    Step(u64),
    /// Joins it with another value, by an operation that may be done in any order.
    Reduce(Binary, Value),
}

/// A counted loop whose iterations do not depend on each other.
pub struct Independent<'a> {
    pub(super) tested: Tested<'a>,
    pub(super) counted: Counted,
    /// One for each parameter.
    pub(super) updates: Vec<Update>,
}

/// What one iteration does.
#[derive(Default)]
struct Survey {
    /// How often each value is used, the test and the back edge aside.
    uses: FxHashMap<Value, u32>,
    loads: Vec<Place>,
    stores: Vec<Place>,
}

impl<'a> Independent<'a> {
    pub fn new(function: &'a Function, label: Label, spec: &Specialization) -> Option<Independent<'a>> {
        let tested = Tested::new(function, label).filter(Tested::has_pure_head)?;
        let counted = tested.counted()?;
        if function.cost(tested.body) > LARGEST || jumps_out(function, tested.body, None) {
            return None;
        }
        let survey = Survey::new(&tested)?;
        let (params, nexts) = (function.constructs[label].params, function.args(function.back_edge(label)));
        let updates = params.iter().zip(nexts).map(|(param, &next)| survey.update(&tested, param, next));
        let updates = updates.collect::<Option<_>>()?;
        let candidate = Independent { tested, counted, updates };

        let accesses = || survey.loads.iter().chain(&survey.stores).copied();
        let mut strides = accesses().filter_map(|place| candidate.stride(place));
        let walks_a_row = strides.any(|stride| (1..=LONGEST_STRIDE).contains(&stride.abs()));
        let is_disturbing = |&store: &Place| accesses().any(|other| candidate.collides(store, other, spec));
        let suits = walks_a_row && !survey.stores.iter().any(is_disturbing);
        suits.then_some(candidate)
    }

    /// How many bytes a place moves in each iteration, if that is a constant.
    fn stride(&self, place: Place) -> Option<i64> {
        let function = self.tested.function;
        let params = function.constructs[self.tested.label].params;
        let step = |value: Value| match self.updates[params.iter().position(|param| param == value)?] {
            Update::Step(step) => Some(function.ty(value).signed(step)),
            Update::Reduce(..) => None,
        };
        self.tested.growth(place.index.unwrap_or(place.base), &step)
    }

    /// Whether an access may meet, in one iteration, what another touches in a different one.
    fn collides(&self, a: Place, b: Place, spec: &Specialization) -> bool {
        let Some(distance) = a.distance(b) else { return a.may_overlap(b, self.tested.function, spec) };
        let reach = distance.abs() + i64::from(a.access.bytes().max(b.access.bytes()));
        self.stride(a).is_none_or(|stride| reach > stride.abs())
    }
}

impl Survey {
    /// Gives nothing if the loop has an effect other than plain stores.
    fn new(tested: &Tested) -> Option<Survey> {
        let (function, mut survey) = (tested.function, Survey::default());
        let is_opaque = function.contains(&[tested.head, tested.body].concat(), &mut |inst| {
            let args = function.args(inst);
            args.iter().for_each(|&arg| *survey.uses.entry(arg).or_default() += 1);
            match function.op(inst) {
                Op::Load(access) if !access.volatile => survey.loads.push(Place::new(access, args)),
                Op::Store(access) if !access.volatile => survey.stores.push(Place::new(access, args)),
                op => return op.effect() == Effect::Writes,
            }
            false
        });
        (!is_opaque).then_some(survey)
    }

    /// How a parameter becomes its next value, if lanes can do that without waiting for each other.
    fn update(&self, tested: &Tested, param: Value, next: Value) -> Option<Update> {
        let function = tested.function;
        let (Op::Binary(op), &[a, b]) = function.def(next)? else { return None };
        if !function.ty(param).is_int() || (a != param && b != param) {
            return None;
        }
        if let (Binary::Add, Some(step)) = (op, function.constant(b)) {
            return Some(Update::Step(step));
        }
        // Nothing else may see a partial result.
        let nexts = function.args(function.back_edge(tested.label));
        let is_unseen = self.uses.get(&param) == Some(&1)
            && !self.uses.contains_key(&next)
            && nexts.iter().filter(|&&other| other == next || other == param).count() == 1;
        let is_orderless = op.commutes(false) && !matches!(op, Binary::Mul | Binary::MulHi | Binary::UMulHi);
        (is_unseen && is_orderless).then_some(Update::Reduce(op, if a == param { b } else { a }))
    }
}
