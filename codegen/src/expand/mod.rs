//! Rewrites what a target lacks into operations that it has.
//!
//! Afterwards a scalar division never has a divisor that would trap, and `Alloca` names [`SPARE_BYTES`] of
//! memory whose contents never matter.

mod convert;
mod integer;
mod memory;

use std::borrow::Cow;

use ferrocl_ir::{
    Binary, Builder, Convert, Emitter, Function, Inst, Isa, Label, Op, Scalar, SecondaryMap, Target, Type,
    Unary, Value, Values,
};

pub use memory::is_scattered;

/// Enough for the largest access of one lane.
pub const SPARE_BYTES: u32 = 32;

pub fn expand(function: &Function, target: Target) -> Cow<'_, Function> {
    if !function.contains(function.body(), &mut |inst| needs_work(function, inst, target)) {
        return Cow::Borrowed(function);
    }
    let mut copier = Copier {
        old: function,
        expander: Expander { b: Builder::like(function), target },
        values: SecondaryMap::with_default(Value::from_u32(0)),
        labels: SecondaryMap::with_default(Function::BODY),
    };
    for (old, new) in function.params().iter().zip(copier.expander.b.params()) {
        copier.values[old] = new;
    }
    copier.region(function.body());
    Cow::Owned(copier.expander.b.finish())
}

fn needs_work(function: &Function, inst: Inst, target: Target) -> bool {
    let (op, args) = (function.op(inst), function.args(inst));
    match op.is_pure() {
        true => lacks(function, op, args, function.ty(function.result(inst)), target.isa),
        false => memory::lacks(function, op, args, is_wide(function, inst), target),
    }
}

/// Whether an instruction makes or takes a wide value.
fn is_wide(function: &Function, inst: Inst) -> bool {
    function
        .results(inst)
        .iter()
        .chain(function.args(inst).iter().copied())
        .any(|value| function.ty(value).wide)
}

/// Whether a back end has no way to select a pure operation.
fn lacks(function: &Function, op: Op, args: &[Value], ty: Type, isa: Isa) -> bool {
    let Some(&last) = args.last() else { return false };
    let from = function.ty(last);
    let (portable, avx512, long) = (isa == Isa::Cranelift, isa == Isa::Avx512, ty.bits() == 64);
    match op {
        Op::Unary(Unary::RecipEstimate | Unary::RsqrtEstimate) => portable,
        Op::Unary(Unary::Clz) => ty.wide && !avx512,
        Op::Unary(Unary::Ctz | Unary::Popcount) => ty.wide,
        Op::Unary(Unary::Abs) => ty.is_int() && (!ty.wide || (long && !avx512)),
        Op::Binary(Binary::Div | Binary::UDiv) if ty.is_int() => {
            ty.wide || function.constant(last).is_none_or(|bits| bits == 0 || bits == ty.ones())
        }
        Op::Binary(Binary::MulHi | Binary::UMulHi) => ty.wide && (long || portable),
        Op::Binary(Binary::Shl | Binary::Shr | Binary::UShr | Binary::Rotl) if portable => {
            ty.wide && !matches!(function.def(last), Some((Op::Const(_) | Op::Splat, _)))
        }
        Op::Binary(Binary::Shr) => ty.wide && long && !avx512,
        Op::Convert(Convert::FromUnsigned | Convert::ToUnsigned) => !(avx512 && ty.wide),
        Op::Convert(Convert::FromSigned) => ty.wide && from.bits() == 64 && !avx512,
        Op::Convert(Convert::ToSigned) => ty.wide && !avx512 && (long || (portable && from.bits() == 64)),
        Op::Convert(Convert::FromHalf | Convert::ToHalf) => portable,
        Op::Permute => portable || long,
        _ => false,
    }
}

struct Expander {
    b: Builder,
    target: Target,
}

impl Emitter for Expander {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }
}

impl Expander {
    /// Emits a pure operation, or what stands in for it.
    fn pure(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        if !lacks(self.b.function(), op, args, ty, self.target.isa) {
            let value = self.b.pure(op, args, ty);
            // The bounds that an expansion shows can simplify its user to an operation that the target lacks.
            return match self.b.function().def(value) {
                Some((found @ Op::Unary(unary), &[x]))
                    if lacks(self.b.function(), found, &[x], ty, self.target.isa) =>
                {
                    self.integer_unary(unary, x)
                }
                _ => value,
            };
        }
        match (op, args) {
            (Op::Unary(Unary::RecipEstimate), &[x]) => self.b.div(1.0, x),
            (Op::Unary(Unary::RsqrtEstimate), &[x]) => {
                let root = self.b.sqrt(x);
                self.b.div(1.0, root)
            }
            (Op::Unary(op), &[x]) => self.integer_unary(op, x),
            (Op::Binary(op), &[x, y]) => self.integer_binary(op, x, y),
            (Op::Convert(op), &[x]) => self.conversion(op, x, ty),
            (Op::Permute, &[x, index]) => self.permute(x, index),
            _ => unreachable!("{op:?} has no expansion"),
        }
    }

    fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.pure(Op::Unary(op), &[x], self.b.ty(x))
    }

    fn convert(&mut self, op: Convert, x: Value, to: Type) -> Value {
        self.pure(Op::Convert(op), &[x], to.with_wide(self.b.ty(x).wide))
    }

    /// Does a wide operation as one scalar operation for each lane.
    fn by_lane(&mut self, args: &[Value], each: impl Fn(&mut Self, &[Value]) -> Value) -> Value {
        let (lanes, mut result) = (self.target.lanes(), None);
        for lane in 0..lanes {
            let scalars: Values = args.iter().map(|&arg| self.b.extract(arg, lane)).collect();
            let scalar = each(self, &scalars);
            let everywhere = self.b.splat(scalar);
            let pattern: Vec<u64> =
                (0..lanes).map(|at| (at + lanes * usize::from(at == lane)) as u64).collect();
            result = Some(result.map_or(everywhere, |earlier| self.b.shuffle(earlier, everywhere, &pattern)));
        }
        result.expect("a target has lanes")
    }

    fn permute(&mut self, x: Value, index: Value) -> Value {
        let (b, lanes) = (&mut self.b, self.target.lanes());
        if self.target.isa == Isa::Cranelift {
            let index = b.and(index, lanes - 1);
            let start = b.undef(b.ty(x));
            return (0..lanes).fold(start, |rest, lane| {
                let (chosen, scalar) = (b.eq(index, lane), b.extract(x, lane));
                let everywhere = b.splat(scalar);
                b.select(chosen, everywhere, rest)
            });
        }
        let bits = b.to_bits(x);
        let halves = halves(b, bits).map(|half| b.pure(Op::Permute, &[half, index], Type::I32.widen()));
        let [low, high] = halves.map(|half| b.zext(half, Type::I64));
        let high = b.shl(high, 32);
        let bits = b.or(low, high);
        b.bitcast(bits, b.ty(x))
    }
}

/// The low and high words of an `I64`.
fn halves(b: &mut Builder, x: Value) -> [Value; 2] {
    debug_assert_eq!(b.ty(x).scalar, Scalar::I64);
    [x, b.ushr(x, 32)].map(|half| b.truncate(half))
}

/// Copies a function through an [`Expander`].
struct Copier<'a> {
    old: &'a Function,
    expander: Expander,
    values: SecondaryMap<Value, Value>,
    labels: SecondaryMap<Label, Label>,
}

impl Copier<'_> {
    fn region(&mut self, region: &[Inst]) {
        for &inst in region {
            if !self.expander.b.is_reachable() {
                break;
            }
            self.expander.b.loc = self.old.insts[inst].loc;
            for (old, new) in self.old.results(inst).iter().zip(self.instruction(inst)) {
                self.values[old] = new;
            }
        }
    }

    fn operands(&self, inst: Inst) -> Values {
        self.old.args(inst).iter().map(|&arg| self.values[arg]).collect()
    }

    fn instruction(&mut self, inst: Inst) -> Values {
        let (old, args) = (self.old, self.operands(inst));
        let b = &mut self.expander.b;
        let op = match old.op(inst) {
            Op::Block(label) => {
                self.labels[label] = b.begin_block();
                self.region(old.region(label, 0));
                return self.expander.b.end();
            }
            Op::If(label) => {
                self.labels[label] = b.begin_if(args[0], old.constructs[label].hint);
                self.region(old.region(label, 0));
                self.expander.b.begin_else();
                self.region(old.region(label, 1));
                return self.expander.b.end();
            }
            Op::Loop(label) => {
                let (new, params) = b.begin_loop(&args, old.constructs[label].hint);
                self.labels[label] = new;
                for (old, new) in old.constructs[label].params.iter().zip(params) {
                    self.values[old] = new;
                }
                self.region(old.region(label, 0));
                let next = self.operands(old.back_edge(label));
                return self.expander.b.end_loop(&next);
            }
            Op::Break(label) => {
                b.brk(self.labels[label], &args);
                return Values::new();
            }
            Op::Continue(_) => return Values::new(),
            Op::Lanes(pattern) => Op::Lanes(b.pattern(&old.patterns[pattern])),
            Op::Shuffle(pattern) => Op::Shuffle(b.pattern(&old.patterns[pattern])),
            op => op,
        };
        if op.is_pure() {
            return Values::from_elem(self.expander.pure(op, &args, old.ty(old.result(inst))), 1);
        }
        self.expander.effect(op, &args, &old.types(old.results(inst)))
    }
}
