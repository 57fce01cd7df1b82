//! Checks a function's structure, scopes and types.

use crate::{Atomic, Binary, Convert, Function, Inst, Label, Op, SecondaryMap, Type, Unary, Value};

/// Describes the first fault in a function, followed by its text.
pub fn verify(function: &Function) -> Result<(), String> {
    let mut verifier = Verifier { function, visible: SecondaryMap::new(), labels: Vec::new() };
    verifier
        .region(Function::BODY, function.body(), function.result_types.clone())
        .map_err(|fault| format!("{fault} in {function}"))
}

struct Verifier<'a> {
    function: &'a Function,
    visible: SecondaryMap<Value, bool>,
    /// The enclosing constructs and their result types.
    labels: Vec<(Label, Vec<Type>)>,
}

impl Verifier<'_> {
    fn region(&mut self, label: Label, region: &[Inst], results: Vec<Type>) -> Result<(), String> {
        let function = self.function;
        let params = function.constructs[label].params;
        self.labels.push((label, results));
        params.iter().for_each(|param| self.visible[param] = true);
        let mut ended = false;
        for &inst in region {
            let op = function.op(inst);
            let fault = |what: &str| {
                format!("{op:?} {:?} at {:?} {what}", function.args(inst), function.insts[inst].loc)
            };
            if ended {
                return Err(fault("follows the end of its region"));
            }
            if !function.args(inst).iter().all(|&arg| self.visible[arg]) {
                return Err(fault("uses a value that is out of scope"));
            }
            if !self.is_well_typed(inst, label) {
                return Err(fault("has the wrong types or target"));
            }
            ended = matches!(op, Op::Break(_) | Op::Continue(_));
            if let Some(inner) = op.construct() {
                let construct = &function.constructs[inner];
                for region in &construct.regions[..1 + usize::from(matches!(op, Op::If(_)))] {
                    self.region(inner, region, function.types(function.results(inst)))?;
                }
                ended = construct.breaks.is_empty();
            }
            function.results(inst).iter().for_each(|value| self.visible[value] = true);
        }
        let defined = region.iter().flat_map(|&inst| function.results(inst).iter());
        defined.chain(params.iter()).for_each(|value| self.visible[value] = false);
        self.labels.pop();
        if ended { Ok(()) } else { Err(format!("a region of {label} has no end")) }
    }

    fn is_well_typed(&self, inst: Inst, innermost: Label) -> bool {
        let function = self.function;
        let args: Vec<Type> = function.args(inst).iter().map(|&arg| function.ty(arg)).collect();
        let results = function.types(function.results(inst));
        let params = |label: Label| function.types(function.constructs[label].params);
        match (function.op(inst), &args[..], &results[..]) {
            (Op::Break(label), ..) => {
                self.labels.iter().any(|(open, types)| *open == label && *types == args)
                    && function.constructs[label].breaks.contains(&inst)
            }
            (Op::Continue(label), ..) => label == innermost && params(label) == args,
            (Op::Loop(label), ..) => {
                params(label) == args && function.op(function.back_edge(label)) == Op::Continue(label)
            }
            (Op::If(_), args, _) => args == [Type::BOOL],
            (op @ (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)), ..) => {
                let operands = access.operands(&args);
                let (values, loaded) = match op {
                    Op::Load(_) => (0, access.count),
                    Op::Store(_) | Op::Atomic(Atomic::Store, _) => (access.count, 0),
                    Op::Atomic(Atomic::Load, _) => (0, 1),
                    Op::Atomic(Atomic::CompareExchange, _) => (2, 1),
                    _ => (1, 1),
                };
                (operands.values.len(), results.len()) == (values.into(), loaded.into())
                    && operands.base.lane() == Type::I64
                    && operands.index.is_none_or(|index| index.lane() == Type::I32)
                    && operands.mask.is_none_or(Type::is_bool)
                    && operands.values.iter().chain(&results).all(|ty| ty.lane() == access.mem.ty())
            }
            (Op::Unary(op), &[a], &[result]) => a == result && unary_accepts(op, a),
            (Op::Binary(op), &[a, b], &[result]) => a == b && a == result && binary_accepts(op, a),
            (Op::Compare(_), &[a, b], &[result]) => {
                a == b && !a.is_bool() && result == Type::BOOL.with_wide(a.wide)
            }
            (Op::Convert(op), &[a], &[result]) => {
                a.wide == result.wide && converts(op, a.lane(), result.lane())
            }
            (Op::Fma, &[a, b, c], &[result]) => [a, b, c] == [result; 3] && result.is_float(),
            (Op::Select, &[test, a, b], &[result]) => {
                [a, b] == [result; 2] && test == Type::BOOL.with_wide(a.wide)
            }
            (Op::Splat, &[a], &[result]) => !a.wide && result == a.widen(),
            (Op::Extract(_), &[a], &[result]) => result == a.lane(),
            (Op::Shuffle(_), &[a, b], &[result]) => [a, b] == [result; 2] && a.wide && !a.is_bool(),
            (Op::Permute, &[a, index], &[result]) => a == result && a.wide && index == Type::I32.widen(),
            (Op::Any | Op::All | Op::MaskBits, &[a], _) => a.is_bool(),
            (Op::Const(bits), [], &[result]) => bits <= result.ones(),
            (Op::CallNative, ..) => args.iter().chain(&results).all(|&ty| ty == Type::I64),
            _ => true,
        }
    }
}

fn unary_accepts(op: Unary, ty: Type) -> bool {
    match op {
        Unary::Neg | Unary::Abs => !ty.is_bool(),
        Unary::Not => !ty.is_float(),
        Unary::Clz | Unary::Ctz | Unary::Popcount => ty.is_int(),
        Unary::RecipEstimate | Unary::RsqrtEstimate => ty.lane() == Type::F32,
        _ => ty.is_float(),
    }
}

fn binary_accepts(op: Binary, ty: Type) -> bool {
    match op {
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Min | Binary::Max => !ty.is_bool(),
        Binary::And | Binary::Or | Binary::Xor => !ty.is_float(),
        _ => ty.is_int(),
    }
}

fn converts(op: Convert, from: Type, to: Type) -> bool {
    match op {
        Convert::SExt | Convert::ZExt => !from.is_float() && to.is_int() && from.bits() < to.bits(),
        Convert::Truncate => (from, to) == (Type::I64, Type::I32),
        Convert::FromSigned | Convert::FromUnsigned => from.is_int() && to.is_float(),
        Convert::ToSigned | Convert::ToUnsigned => from.is_float() && to.is_int(),
        Convert::Resize => from.is_float() && to.is_float() && from != to,
        Convert::Bitcast => from.bits() == to.bits() && from != to,
        Convert::FromHalf => (from, to) == (Type::I32, Type::F32),
        Convert::ToHalf => (from, to) == (Type::F32, Type::I32),
    }
}
