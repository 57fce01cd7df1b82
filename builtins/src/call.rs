//! Runs the body of an overload on the values of its arguments.

use ferrocl_ir::{Access, Builder, Func, Function, Inline, PrimaryMap, Space, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::expr::{Context, Val, Vals};
use crate::table::{Body, Overload};
use crate::types::{Pointee, Scalar, Type};

/// An argument that has been converted to its parameter's type.
#[derive(Clone, Debug)]
pub struct Operand {
    pub values: Values,
    /// For a pointer, the space that it points into.
    pub space: Space,
}

pub(crate) type Signature = SmallVec<[Scalar; 4]>;

/// What the build options allow the maths functions.
#[derive(Clone, Copy, Debug, Default)]
pub struct MathMode {
    /// `-cl-finite-math-only`.
    pub is_finite: bool,
    /// `-cl-unsafe-math-optimizations`.
    pub is_relaxed: bool,
    /// The module is for the checker, which needs [`crate::hooks`].
    pub is_checked: bool,
}

/// The functions that the library has added to one module.
#[derive(Debug, Default)]
pub struct Library {
    pub(crate) mode: MathMode,
    /// By name and parameters, each function and its results.
    pub(crate) functions: FxHashMap<(&'static str, Signature), (Func, Signature)>,
}

impl Library {
    pub fn new(mode: MathMode) -> Library {
        Library { mode, ..Library::default() }
    }

    /// Emits a call, and gives the components of its result.
    pub fn emit(
        &mut self,
        builder: &mut Builder,
        functions: &mut PrimaryMap<Func, Function>,
        overload: &Overload,
        operands: &[Operand],
    ) -> Values {
        let cx = Context::with_module(builder, self, functions);
        let typed = |(operand, &param): (&Operand, &Type)| {
            let values = operand.values.iter().enumerate();
            values.map(|(at, &value)| cx.val(component_type(param, at), value)).collect()
        };
        let call = Call {
            cx: &cx,
            name: overload.name,
            result: overload.result,
            params: overload
                .params
                .iter()
                .copied()
                .zip(operands.iter().map(|operand| operand.space))
                .collect(),
            args: operands.iter().zip(&overload.params).map(typed).collect(),
        };
        if cx.mode.is_checked {
            crate::hooks::announce(&call);
        }
        let results = match overload.row.body {
            Body::Whole(body) => body(&call),
            Body::Action(body) => {
                body(&call);
                Vals::new()
            }
            body => call.by_component(body, overload.row.is_shared),
        };
        results.iter().map(|&result| call.as_result(result).raw).collect()
    }
}

fn component_type(ty: Type, index: usize) -> Scalar {
    match ty {
        Type::Number(scalar, _) => scalar,
        Type::Image(..) if (1..5).contains(&index) => Scalar::Int,
        Type::Sampler => Scalar::UInt,
        _ => Scalar::ULong,
    }
}

/// What a body is given.
pub(crate) struct Call<'a> {
    pub cx: &'a Context<'a>,
    pub name: &'static str,
    pub result: Type,
    pub params: SmallVec<[(Type, Space); 4]>,
    /// The components of each argument.
    pub args: SmallVec<[Vals<'a>; 4]>,
}

impl<'a> Call<'a> {
    /// A scalar argument.
    pub fn arg(&self, index: usize) -> Val<'a> {
        self.args[index][0]
    }

    pub fn pointer(&self, index: usize) -> Address<'a> {
        let (param, space) = self.params[index];
        let (element, width) = match param {
            Type::Pointer(pointer) => match pointer.pointee {
                Pointee::Number(scalar, width) => (scalar, width),
                Pointee::Atomic(scalar) => (scalar, 1),
                Pointee::Void | Pointee::Event => (Scalar::UChar, 1),
            },
            _ => unreachable!("{} has no pointer there", self.name),
        };
        Address { base: self.arg(index), space, element, width: width.into() }
    }

    pub fn result_scalar(&self) -> Scalar {
        component_type(self.result, 0)
    }

    pub fn result_width(&self) -> usize {
        if let Type::Number(_, width) = self.result { width.into() } else { 1 }
    }

    /// Truth is 1 in a scalar and all ones in a vector.
    fn as_result(&self, value: Val<'a>) -> Val<'a> {
        let ty = self.result_scalar();
        if value.ty == Scalar::Bool && self.result_width() > 1 { value.mask(ty) } else { value.to(ty) }
    }

    fn by_component(&self, body: Body, is_shared: bool) -> Vals<'a> {
        let run = |x: &[Val<'a>]| -> Vals<'a> {
            match body {
                Body::Unary(body) => body(x[0]).into(),
                Body::Binary(body) => body(x[0], x[1]).into(),
                Body::Ternary(body) => body(x[0], x[1], x[2]).into(),
                Body::Nary(body) => body(x).into(),
                Body::UnaryPair(body) => body(x[0])[..].into(),
                Body::BinaryPair(body) => body(x[0], x[1])[..].into(),
                Body::Whole(_) | Body::Action(_) => unreachable!("they take whole vectors"),
            }
        };
        let inputs = self.args.len() - usize::from(matches!(body, Body::UnaryPair(_) | Body::BinaryPair(_)));
        let component = |at: usize| {
            let args = self.args[..inputs].iter().map(|arg| arg[at % arg.len()]);
            let results = if is_shared {
                self.cx.shared(self.name, Inline::Auto, &args.map(Val::widened).collect::<Vals>(), run)
            } else {
                run(&args.collect::<Vals>())
            };
            if let Some(second) = results.get(1) {
                let output = self.pointer(inputs);
                output.store(at, second.to(output.element));
            }
            results[0]
        };
        (0..self.result_width()).map(component).collect()
    }
}

/// Elements in memory.
#[derive(Clone, Copy)]
pub(crate) struct Address<'a> {
    pub base: Val<'a>,
    pub space: Space,
    pub element: Scalar,
    /// The components of the type that the pointer was declared with.
    pub width: usize,
}

impl<'a> Address<'a> {
    /// The address `count * stride` elements further on.
    pub fn advance(self, count: Val<'a>, stride: usize) -> Self {
        Address { base: self.base + count.to(Scalar::ULong) * (stride as u32 * self.element.size()), ..self }
    }

    pub fn access(self, index: usize) -> Access {
        Access::new(self.element.mem(), self.space).at((index as u32 * self.element.size()) as i32)
    }

    pub fn load(self, index: usize) -> Val<'a> {
        self.base.cx.make(self.element, |b| b.load(self.access(index), self.base.raw))
    }

    pub fn store(self, index: usize, value: Val<'a>) {
        self.base.cx.build(|b| b.store(self.access(index), self.base.raw, value.raw));
    }
}
