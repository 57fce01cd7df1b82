//! Values that know their OpenCL type, so that the library's bodies read like arithmetic.

mod arithmetic;

use std::cell::RefCell;

use ferrocl_ir::{self as ir, Builder, Func, Function, Hint, Inline, PrimaryMap, Value, Values, fold};
use smallvec::SmallVec;

use crate::call::{Library, MathMode, Signature};
use crate::types::Scalar;
pub(crate) use arithmetic::Term;

/// One component. Its IR value is as [`Scalar::ir`] says.
#[derive(Clone, Copy)]
pub(crate) struct Val<'a> {
    pub cx: &'a Context<'a>,
    pub ty: Scalar,
    pub raw: Value,
}

pub(crate) type Vals<'a> = SmallVec<[Val<'a>; 4]>;

impl<'a> From<Val<'a>> for Vals<'a> {
    fn from(value: Val<'a>) -> Self {
        smallvec::smallvec![value]
    }
}

/// Where instructions go.
pub(crate) struct Context<'a> {
    pub mode: MathMode,
    builder: RefCell<&'a mut Builder>,
    module: Option<RefCell<(&'a mut Library, &'a mut PrimaryMap<Func, Function>)>>,
}

fn raw(values: &[Val]) -> Values {
    values.iter().map(|value| value.raw).collect()
}

fn types(values: &[Val]) -> Signature {
    values.iter().map(|value| value.ty).collect()
}

fn ir_types(types: &[Scalar]) -> Vec<ir::Type> {
    types.iter().map(|ty| ty.ir()).collect()
}

impl<'a> Context<'a> {
    /// A context that emits shared functions in line.
    pub fn new(builder: &'a mut Builder) -> Self {
        Context { mode: MathMode::default(), builder: RefCell::new(builder), module: None }
    }

    pub fn with_module(
        builder: &'a mut Builder,
        library: &'a mut Library,
        functions: &'a mut PrimaryMap<Func, Function>,
    ) -> Self {
        Context {
            mode: library.mode,
            builder: RefCell::new(builder),
            module: Some(RefCell::new((library, functions))),
        }
    }

    /// Lends the builder. `emit` must not compute with a [`Val`].
    pub fn build<T>(&self, emit: impl FnOnce(&mut Builder) -> T) -> T {
        emit(&mut self.builder.borrow_mut())
    }

    pub fn val(&'a self, ty: Scalar, raw: Value) -> Val<'a> {
        Val { cx: self, ty, raw }
    }

    pub fn make(&'a self, ty: Scalar, emit: impl FnOnce(&mut Builder) -> Value) -> Val<'a> {
        self.val(ty, self.build(emit))
    }

    pub fn constant(&'a self, ty: Scalar, number: impl Term<'a>) -> Val<'a> {
        number.of_type(self, ty)
    }

    /// Types the results of a construct. One that nothing reaches has none, and any value will do.
    fn results(&'a self, types: &[Scalar], values: &[Value]) -> Vals<'a> {
        let value = |(at, &ty): (usize, &Scalar)| {
            self.make(ty, |b| values.get(at).copied().unwrap_or_else(|| b.undef(ty.ir())))
        };
        types.iter().enumerate().map(value).collect()
    }

    /// Calls a function of the module, which `body` defines on the first call with these types.
    pub fn shared(
        &'a self,
        name: &'static str,
        inline: Inline,
        args: &[Val<'a>],
        body: impl FnOnce(&[Val<'a>]) -> Vals<'a>,
    ) -> Vals<'a> {
        let Some(module) = &self.module else { return body(args) };
        let key = (name, types(args));
        let known = module.borrow().0.functions.get(&key).cloned();
        let (func, results) = known.unwrap_or_else(|| {
            let caller = self.build(|b| std::mem::replace(b, Builder::new(name, &ir_types(&key.1), &[])));
            let results = body(&self.results(&key.1, &self.build(|b| b.params())));
            self.build(|b| b.ret(&raw(&results)));
            let mut function = self.build(|b| std::mem::replace(b, caller)).finish();
            (function.inline, function.result_types) = (inline, ir_types(&types(&results)));
            let (library, functions) = &mut *module.borrow_mut();
            let defined = (functions.push(function), types(&results));
            library.functions.insert(key, defined.clone());
            defined
        });
        self.results(&results, &self.build(|b| b.call(func, &raw(args), &ir_types(&results))))
    }

    /// The values of one closure or the other. If the condition is a constant, only one is called.
    pub fn branch<T: AsRef<[Val<'a>]>>(
        &'a self,
        condition: Val<'a>,
        hint: Hint,
        then: impl FnOnce() -> T,
        otherwise: impl FnOnce() -> T,
    ) -> Vals<'a> {
        if let Some(bit) = condition.known() {
            return if bit == 0.0 { otherwise() } else { then() }.as_ref().into();
        }
        let label = self.build(|b| b.begin_if(condition.raw, hint));
        let first = then();
        self.build(|b| {
            b.brk(label, &raw(first.as_ref()));
            b.begin_else();
        });
        let second = otherwise();
        let results = self.build(|b| {
            b.brk(label, &raw(second.as_ref()));
            b.end()
        });
        self.results(&types(first.as_ref()), &results)
    }

    pub fn when(&'a self, condition: Val<'a>, body: impl FnOnce()) {
        let then = || {
            body();
            []
        };
        self.branch(condition, Hint::None, then, || []);
    }

    /// `usual`, unless a rare condition holds. Only then does the code of `rare` run.
    pub fn rarely<const N: usize>(
        &'a self,
        condition: Val<'a>,
        usual: [Val<'a>; N],
        rare: impl FnOnce() -> [Val<'a>; N],
    ) -> [Val<'a>; N] {
        let results = self.branch(condition, Hint::Cold(0), rare, || usual);
        std::array::from_fn(|at| results[at])
    }

    /// Threads `state` through `body` for as long as `test` holds.
    pub fn repeat<const N: usize>(
        &'a self,
        state: [Val<'a>; N],
        test: impl FnOnce([Val<'a>; N]) -> Val<'a>,
        body: impl FnOnce([Val<'a>; N]) -> [Val<'a>; N],
    ) -> [Val<'a>; N] {
        let typed = |values: &[Value]| {
            let values = self.results(&types(&state), values);
            std::array::from_fn(|at| values[at])
        };
        let (label, params) = self.build(|b| b.begin_loop(&raw(&state), Hint::None));
        let done = !test(typed(&params));
        self.build(|b| b.brk_if(done.raw, label, &params));
        let next = body(typed(&params));
        typed(&self.build(|b| b.end_loop(&raw(&next))))
    }

    pub fn barrier(&self) {
        self.build(Builder::barrier);
    }
}

impl<'a> Val<'a> {
    /// A constant of the same type.
    pub fn constant(self, number: impl Term<'a>) -> Val<'a> {
        number.of_type(self.cx, self.ty)
    }

    /// The value of a constant, as near as a double gets.
    pub fn known(self) -> Option<f64> {
        let (bits, ty) = (self.cx.build(|b| b.known(self.raw))?, self.ty.ir());
        Some(match self.ty {
            Scalar::Half => half::f16::from_bits(bits as u16).to_f64(),
            Scalar::Float | Scalar::Double => fold::read(ty, bits),
            _ if self.ty.is_signed() => ty.signed(bits) as f64,
            _ => bits as f64,
        })
    }

    /// `then` if this `Bool` holds, else `otherwise`.
    pub fn select(self, then: Val<'a>, otherwise: impl Term<'a>) -> Val<'a> {
        let otherwise = then.constant(otherwise);
        self.cx.make(then.ty, |b| b.select(self.raw, then.raw, otherwise.raw))
    }

    /// This value, or `other` where a condition holds.
    pub fn unless(self, condition: Val<'a>, other: impl Term<'a>) -> Val<'a> {
        condition.select(self.constant(other), self)
    }

    /// As `unless`, for a condition that is rare and a value that is costly.
    pub fn or_rarely(self, condition: Val<'a>, rare: impl FnOnce() -> Val<'a>) -> Val<'a> {
        self.cx.rarely(condition, [self], || [rare()])[0]
    }
}
