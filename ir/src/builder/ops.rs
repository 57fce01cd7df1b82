//! One short method for each operation.

use super::Builder;
use crate::{
    Access, Atomic, Binary, Compare, Convert, Func, Mem, MemoryOperands, Op, Query, Type, Unary, Value,
    Values, fold,
};

/// A value, or a number that becomes a constant of the other operands' type: `b.add(x, 1)`.
pub trait Operand: Copy {
    /// The operand as a value of type `ty`.
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value;

    fn as_value(self) -> Option<Value> {
        None
    }
}

impl Operand for Value {
    fn into_value(self, _: &mut Builder, _: Type) -> Value {
        self
    }

    fn as_value(self) -> Option<Value> {
        Some(self)
    }
}

impl Operand for f64 {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
        debug_assert!(ty.is_float());
        builder.constant(ty, fold::write(ty, self))
    }
}

macro_rules! integer_operands {
    ($($number:ty)*) => {$(
        impl Operand for $number {
            fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
                builder.constant(ty, if ty.is_float() { fold::write(ty, self as f64) } else { self as u64 })
            }
        }
    )*};
}
integer_operands!(i32 u32 i64 u64 usize);

macro_rules! methods {
    (unary: $($name:ident $op:ident)*) => {$(
        pub fn $name(&mut self, a: Value) -> Value {
            self.unary(Unary::$op, a)
        }
    )*};
    ($via:ident $family:ident ($a:ident, $b:ident) as ($x:ident, $y:ident): $($name:ident $op:ident)*) => {$(
        pub fn $name(&mut self, $a: impl Operand, $b: impl Operand) -> Value {
            self.$via($family::$op, $x, $y)
        }
    )*};
}

impl Builder {
    methods!(unary: neg Neg abs Abs not Not clz Clz ctz Ctz popcount Popcount sqrt Sqrt
        floor Floor ceil Ceil trunc Trunc nearest Nearest);
    methods!(binary Binary (a, b) as (a, b): add Add sub Sub mul Mul div Div udiv UDiv mul_hi MulHi umul_hi UMulHi
        and And or Or xor Xor shl Shl shr Shr ushr UShr rotl Rotl min Min max Max umin UMin umax UMax);
    methods!(compare Compare (a, b) as (a, b): eq Eq ne Ne lt Lt le Le ult ULt ule ULe);
    methods!(compare Compare (a, b) as (b, a): gt Lt ge Le ugt ULt uge ULe);

    /// A constant with these bits in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.pure(Op::Const(bits & ty.ones()), &[], ty)
    }

    /// A constant with this numeric value.
    pub fn number(&mut self, ty: Type, number: impl Operand) -> Value {
        number.into_value(self, ty)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::BOOL, value.into())
    }

    pub fn i32(&mut self, number: impl Operand) -> Value {
        self.number(Type::I32, number)
    }

    pub fn i64(&mut self, number: impl Operand) -> Value {
        self.number(Type::I64, number)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.pure(Op::Undef, &[], ty)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.pure(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn binary(&mut self, op: Binary, a: impl Operand, b: impl Operand) -> Value {
        let args = self.pair(a, b);
        self.pure(Op::Binary(op), &args, self.ty(args[0]))
    }

    pub fn compare(&mut self, op: Compare, a: impl Operand, b: impl Operand) -> Value {
        let args = self.pair(a, b);
        self.pure(Op::Compare(op), &args, Type::BOOL.with_wide(self.ty(args[0]).wide))
    }

    /// The signed remainder; `x % 0` is `x`.
    pub fn rem(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.remainder(Binary::Div, a, b)
    }

    pub fn urem(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.remainder(Binary::UDiv, a, b)
    }

    fn remainder(&mut self, divide: Binary, a: impl Operand, b: impl Operand) -> Value {
        let [a, b] = self.pair(a, b);
        let quotient = self.binary(divide, a, b);
        let product = self.mul(quotient, b);
        self.sub(a, product)
    }

    pub fn fma(&mut self, a: impl Operand, b: impl Operand, c: impl Operand) -> Value {
        let ty = self.ty(a.as_value().or(b.as_value()).or(c.as_value()).expect("an operand is a value"));
        let args = [a.into_value(self, ty), b.into_value(self, ty), c.into_value(self, ty)];
        self.pure(Op::Fma, &args, ty)
    }

    pub fn select(&mut self, condition: Value, a: impl Operand, b: impl Operand) -> Value {
        let [a, b] = self.pair(a, b);
        self.pure(Op::Select, &[condition, a, b], self.ty(a))
    }

    /// Converts each lane to `to`, which takes the operand's width. Converting to the same type does nothing.
    pub fn convert(&mut self, op: Convert, a: Value, to: Type) -> Value {
        let to = to.with_wide(self.ty(a).wide);
        if self.ty(a) == to { a } else { self.pure(Op::Convert(op), &[a], to) }
    }

    pub fn sext(&mut self, a: Value, to: Type) -> Value {
        self.convert(Convert::SExt, a, to)
    }

    pub fn zext(&mut self, a: Value, to: Type) -> Value {
        self.convert(Convert::ZExt, a, to)
    }

    /// The low 32 bits of an integer.
    pub fn truncate(&mut self, a: Value) -> Value {
        self.convert(Convert::Truncate, a, Type::I32)
    }

    pub fn bitcast(&mut self, a: Value, to: Type) -> Value {
        self.convert(Convert::Bitcast, a, to)
    }

    /// Any value as an integer with the same bits; a `Bool` as 0 or 1.
    pub fn to_bits(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        self.convert(if ty.is_bool() { Convert::ZExt } else { Convert::Bitcast }, a, ty.as_int())
    }

    /// The value of type `ty` that the low bits of an integer stand for: the inverse of `to_bits`.
    pub fn with_bits(&mut self, bits: Value, ty: Type) -> Value {
        let bits = if ty.bits() <= 32 { self.truncate(bits) } else { bits };
        if ty.is_bool() { self.ne(bits, 0) } else { self.bitcast(bits, ty) }
    }

    /// An `I32` as it would come back from being stored and loaded as `mem`. Other types are unchanged.
    pub fn wrap(&mut self, a: Value, mem: Mem) -> Value {
        let bits = 8 * mem.bytes();
        match mem {
            Mem::U8 | Mem::U16 => self.and(a, (1u32 << bits) - 1),
            Mem::I8 | Mem::I16 => {
                let top = self.shl(a, 32 - bits);
                self.shr(top, 32 - bits)
            }
            _ => a,
        }
    }

    pub fn alloca(&mut self, size: u32, align: u16, variable: Option<crate::Variable>) -> Value {
        self.emit(Op::Alloca { size, align, variable }, &[], &[Type::I64])[0]
    }

    pub fn query(&mut self, query: Query, dimension: u8) -> Value {
        self.pure(Op::Query(query, dimension), &[], Type::I64)
    }

    /// Loads one scalar.
    pub fn load(&mut self, access: Access, base: Value) -> Value {
        self.emit(Op::Load(access), &[base], &[access.mem.ty()])[0]
    }

    pub fn store(&mut self, access: Access, base: Value, value: Value) {
        self.emit(Op::Store(access), &[base, value], &[]);
    }

    /// Emits any load, store or atomic, setting `indexed` and `masked` from the operands.
    pub fn memory(&mut self, op: Op, operands: MemoryOperands<Value>, results: &[Type]) -> Values {
        let MemoryOperands { base, index, values, mask } = operands;
        let mask = mask.filter(|&mask| self.known(mask) != Some(1));
        if mask.is_some_and(|mask| self.known(mask) == Some(0)) {
            return results.iter().map(|&ty| self.constant(ty, 0)).collect();
        }
        let access = op.access().expect("a memory operation");
        let access = Access { indexed: index.is_some(), masked: mask.is_some(), ..access };
        let args: Values =
            [base].into_iter().chain(index).chain(values.iter().copied()).chain(mask).collect();
        self.emit(op.with_access(access), &args, results)
    }

    /// Gives the old value, except for a store.
    pub fn atomic(&mut self, atomic: Atomic, access: Access, base: Value, values: &[Value]) -> Option<Value> {
        let results = [access.mem.ty()];
        let operands = MemoryOperands { base, index: None, values, mask: None };
        self.memory(Op::Atomic(atomic, access), operands, &results[..usize::from(atomic != Atomic::Store)])
            .pop()
    }

    /// The value that [`Atomic::Update`] stores.
    pub fn atomic_update(&mut self, op: Binary, old: Value, value: Value) -> Value {
        let new = self.binary(op, old, value);
        if self.ty(old).is_float() && matches!(op, Binary::Min | Binary::Max) {
            let is_nan = self.ne(value, value);
            return self.select(is_nan, old, new);
        }
        new
    }

    pub fn call(&mut self, callee: Func, args: &[Value], results: &[Type]) -> Values {
        self.emit(Op::Call(callee), args, results)
    }

    pub fn barrier(&mut self) {
        self.emit(Op::Barrier, &[], &[]);
    }

    /// A wide constant with these bits in its lanes.
    pub fn lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        let lanes: smallvec::SmallVec<[u64; 16]> = lanes.iter().map(|bits| bits & ty.ones()).collect();
        if lanes.iter().all(|&bits| bits == lanes[0]) {
            return self.constant(ty.widen(), lanes[0]);
        }
        let pattern = self.pattern(&lanes);
        self.pure(Op::Lanes(pattern), &[], ty.widen())
    }

    pub fn splat(&mut self, a: Value) -> Value {
        self.pure(Op::Splat, &[a], self.ty(a).widen())
    }

    pub fn extract(&mut self, a: Value, lane: usize) -> Value {
        self.pure(Op::Extract(lane as u8), &[a], self.ty(a).lane())
    }

    pub fn shuffle(&mut self, a: Value, b: Value, lanes: &[u64]) -> Value {
        let pattern = self.pattern(lanes);
        self.pure(Op::Shuffle(pattern), &[a, b], self.ty(a))
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.pure(Op::Any, &[mask], Type::BOOL)
    }

    pub fn all(&mut self, mask: Value) -> Value {
        self.pure(Op::All, &[mask], Type::BOOL)
    }

    fn pair(&mut self, a: impl Operand, b: impl Operand) -> [Value; 2] {
        let ty = self.ty(a.as_value().or(b.as_value()).expect("an operand is a value"));
        [a.into_value(self, ty), b.into_value(self, ty)]
    }
}
