//! The operators. Narrow integers wrap, and each operation on `half` is done in `float` and rounded.

use ferrocl_ir::{Binary, Compare, Convert, Unary, fold};

use super::{Context, Val};
use crate::types::Scalar::{self, *};

/// A value, or a number that takes the other operand's type.
pub(crate) trait Term<'a>: Copy {
    fn of_type(self, cx: &'a Context<'a>, ty: Scalar) -> Val<'a>;
}

impl<'a> Term<'a> for Val<'a> {
    fn of_type(self, _: &'a Context<'a>, ty: Scalar) -> Val<'a> {
        debug_assert_eq!(self.ty, ty);
        self
    }
}

impl<'a> Term<'a> for f64 {
    fn of_type(self, cx: &'a Context<'a>, ty: Scalar) -> Val<'a> {
        debug_assert!(ty.is_float());
        if ty == Half {
            return cx.constant(Double, self).to(Half);
        }
        cx.make(ty, |b| b.constant(ty.ir(), fold::write(ty.ir(), self)))
    }
}

impl<'a> Term<'a> for i128 {
    fn of_type(self, cx: &'a Context<'a>, ty: Scalar) -> Val<'a> {
        let bits = match ty {
            Half | Float | Double => return (self as f64).of_type(cx, ty),
            Bool => u64::from(self != 0),
            _ => ty.mem().decode(&self.to_le_bytes()),
        };
        cx.make(ty, |b| b.constant(ty.ir(), bits))
    }
}

macro_rules! integer_terms {
    ($($number:ty)*) => {$(
        impl<'a> Term<'a> for $number {
            fn of_type(self, cx: &'a Context<'a>, ty: Scalar) -> Val<'a> {
                (self as i128).of_type(cx, ty)
            }
        }
    )*};
}
integer_terms!(i32 u32 i64 u64 usize);

/// Methods with one IR operation for signed integers and floats, and another for unsigned integers.
macro_rules! operators {
    ($($family:ident $name:ident $signed:ident $unsigned:ident;)*) => {$(
        impl<'a, T: Term<'a>> std::ops::$family<T> for Val<'a> {
            type Output = Val<'a>;

            fn $name(self, other: T) -> Val<'a> {
                self.binary(Binary::$signed, Binary::$unsigned, other)
            }
        }
    )*};
}

operators! {
    Add add Add Add;
    Sub sub Sub Sub;
    Mul mul Mul Mul;
    Div div Div UDiv;
    BitAnd bitand And And;
    BitOr bitor Or Or;
    BitXor bitxor Xor Xor;
    Shl shl Shl Shl;
    Shr shr Shr UShr;
}

impl<'a> std::ops::Neg for Val<'a> {
    type Output = Val<'a>;

    fn neg(self) -> Val<'a> {
        if self.ty == Half { (self.bits() ^ 0x8000).cast(Half) } else { self.unary(Unary::Neg) }
    }
}

impl<'a> std::ops::Not for Val<'a> {
    type Output = Val<'a>;

    fn not(self) -> Val<'a> {
        self.unary(Unary::Not)
    }
}

impl<'a> Val<'a> {
    /// A `half` as a `float`; any other value as it is.
    pub fn widened(self) -> Val<'a> {
        if self.ty == Half { self.convert(Convert::FromHalf, Float) } else { self }
    }

    /// One IR conversion.
    pub fn convert(self, op: Convert, to: Scalar) -> Val<'a> {
        self.cx.make(to, |b| b.convert(op, self.raw, to.ir()))
    }

    /// Brings the result of an operation on widened operands back to type `ty`.
    fn narrowed(self, ty: Scalar) -> Val<'a> {
        match ty {
            Half => self.convert(Convert::ToHalf, Half),
            Char | UChar | Short | UShort => self.cx.make(ty, |b| b.wrap(self.raw, ty.mem())),
            _ => self,
        }
    }

    /// The same bits as another type of the same size.
    pub fn cast(self, ty: Scalar) -> Val<'a> {
        debug_assert_eq!(self.ty.size(), ty.size());
        if ty.size() < 4 && ty.mem() != self.ty.mem() {
            return self.cx.make(ty, |b| b.wrap(self.raw, ty.mem()));
        }
        self.convert(Convert::Bitcast, ty)
    }

    /// The bits, as an unsigned integer.
    pub fn bits(self) -> Val<'a> {
        self.cast(self.ty.unsigned())
    }

    pub fn unary(self, op: Unary) -> Val<'a> {
        let x = self.widened();
        self.cx.make(x.ty, |b| b.unary(op, x.raw)).narrowed(self.ty)
    }

    fn by_sign<T>(self, signed: T, unsigned: T) -> T {
        if self.ty.is_signed() || self.ty.is_float() { signed } else { unsigned }
    }

    pub fn binary(self, signed: Binary, unsigned: Binary, other: impl Term<'a>) -> Val<'a> {
        let (op, x, mut y) = (self.by_sign(signed, unsigned), self.widened(), self.constant(other).widened());
        if self.ty.size() < 4 && matches!(signed, Binary::Shl | Binary::Shr) {
            y = y & (self.ty.bits() - 1);
        }
        let result = self.cx.make(x.ty, |b| b.binary(op, x.raw, y.raw));
        let may_overflow = matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Shl);
        if may_overflow || self.ty == Half { result.narrowed(self.ty) } else { result }
    }

    /// The remainder of integers.
    pub fn rem(self, other: Val<'a>) -> Val<'a> {
        self - self / other * other
    }

    /// `other` if either is NaN.
    pub fn min(self, other: impl Term<'a>) -> Val<'a> {
        self.binary(Binary::Min, Binary::UMin, other)
    }

    /// `other` if either is NaN.
    pub fn max(self, other: impl Term<'a>) -> Val<'a> {
        self.binary(Binary::Max, Binary::UMax, other)
    }

    /// As `max`, but a NaN stays one.
    pub fn at_least(self, bound: impl Term<'a>) -> Val<'a> {
        self.constant(bound).max(self)
    }

    /// As `min`, but a NaN stays one.
    pub fn at_most(self, bound: impl Term<'a>) -> Val<'a> {
        self.constant(bound).min(self)
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Term<'a>, addend: impl Term<'a>) -> Val<'a> {
        let args = [self, self.constant(factor), self.constant(addend)];
        // Rounding a sum of halves to float could make a tie of what is none. Double has room.
        let [x, y, z] = args.map(|arg| if self.ty == Half { arg.to(Double) } else { arg });
        self.cx.make(x.ty, |b| b.fma(x.raw, y.raw, z.raw)).to(self.ty)
    }

    fn compare(self, signed: Compare, unsigned: Compare, other: impl Term<'a>) -> Val<'a> {
        let operand = |x: Val<'a>| if x.ty == Bool { x.to(UInt) } else { x.widened() };
        let (x, y) = (operand(self), operand(self.constant(other)));
        self.cx.make(Bool, |b| b.compare(self.by_sign(signed, unsigned), x.raw, y.raw))
    }

    pub fn eq(self, other: impl Term<'a>) -> Val<'a> {
        self.compare(Compare::Eq, Compare::Eq, other)
    }

    pub fn ne(self, other: impl Term<'a>) -> Val<'a> {
        self.compare(Compare::Ne, Compare::Ne, other)
    }

    pub fn lt(self, other: impl Term<'a>) -> Val<'a> {
        self.compare(Compare::Lt, Compare::ULt, other)
    }

    pub fn le(self, other: impl Term<'a>) -> Val<'a> {
        self.compare(Compare::Le, Compare::ULe, other)
    }

    pub fn gt(self, other: impl Term<'a>) -> Val<'a> {
        self.constant(other).lt(self)
    }

    pub fn ge(self, other: impl Term<'a>) -> Val<'a> {
        self.constant(other).le(self)
    }

    /// A `Bool` as an integer with all bits set or none.
    pub fn mask(self, ty: Scalar) -> Val<'a> {
        self.convert(Convert::SExt, ty.signed()).cast(ty)
    }

    /// The magnitude. That of the least signed integer wraps to itself.
    pub fn abs(self) -> Val<'a> {
        match self.ty {
            Half => (self.bits() & 0x7fff).cast(Half),
            _ => self.by_sign(Some(Unary::Abs), None).map_or(self, |op| self.unary(op)),
        }
    }

    pub fn sqrt(self) -> Val<'a> {
        self.unary(Unary::Sqrt)
    }

    pub fn floor(self) -> Val<'a> {
        self.unary(Unary::Floor)
    }

    pub fn ceil(self) -> Val<'a> {
        self.unary(Unary::Ceil)
    }

    pub fn trunc(self) -> Val<'a> {
        self.unary(Unary::Trunc)
    }

    pub fn rint(self) -> Val<'a> {
        self.unary(Unary::Nearest)
    }

    pub fn recip(self) -> Val<'a> {
        self.constant(1.0) / self
    }

    pub fn copysign(self, other: Val<'a>) -> Val<'a> {
        (self.abs().bits() | (other.bits() & self.ty.sign_bit())).cast(self.ty)
    }

    pub fn has_sign_bit(self) -> Val<'a> {
        self.cast(self.ty.signed()).lt(0)
    }

    pub fn is_nan(self) -> Val<'a> {
        match self.known() {
            Some(number) => self.cx.constant(Bool, i32::from(number.is_nan())),
            None => self.ne(self),
        }
    }

    pub fn is_infinite(self) -> Val<'a> {
        self.abs().eq(f64::INFINITY)
    }
}
