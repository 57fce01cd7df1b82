//! C's operators and casts on one component, for the front end. They agree with the library by sharing its code.

use ferrocl_ir::{Builder, Value, Values};

use crate::expr::{Context, Val, Vals};
use crate::types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// Shifts take their count modulo the type's width.
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

fn apply<const N: usize>(
    builder: &mut Builder,
    ty: Scalar,
    operands: [Value; N],
    body: impl for<'a> FnOnce([Val<'a>; N]) -> Val<'a>,
) -> Value {
    let cx = Context::new(builder);
    body(operands.map(|operand| cx.val(ty, operand))).raw
}

/// A constant of any type. It wraps to fit an integer type.
pub fn integer(builder: &mut Builder, ty: Scalar, number: i128) -> Value {
    Context::new(builder).constant(ty, number).raw
}

/// The nearest constant of a floating type.
pub fn float(builder: &mut Builder, ty: Scalar, number: f64) -> Value {
    Context::new(builder).constant(ty, number).raw
}

/// A cast.
pub fn convert(builder: &mut Builder, x: Value, from: Scalar, to: Scalar) -> Value {
    apply(builder, from, [x], |[x]| x.to(to))
}

/// Both operands and the result have type `ty`.
pub fn binary(builder: &mut Builder, operator: Operator, ty: Scalar, x: Value, y: Value) -> Value {
    apply(builder, ty, [x, y], |[x, y]| match operator {
        Operator::Add => x + y,
        Operator::Sub => x - y,
        Operator::Mul => x * y,
        Operator::Div => x / y,
        Operator::Rem => x.rem(y),
        Operator::And => x & y,
        Operator::Or => x | y,
        Operator::Xor => x ^ y,
        Operator::Shl => x << y,
        Operator::Shr => x >> y,
    })
}

/// Gives a `Bool`.
pub fn compare(builder: &mut Builder, relation: Relation, ty: Scalar, x: Value, y: Value) -> Value {
    apply(builder, ty, [x, y], |[x, y]| match relation {
        Relation::Eq => x.eq(y),
        Relation::Ne => x.ne(y),
        Relation::Lt => x.lt(y),
        Relation::Le => x.le(y),
        Relation::Gt => x.gt(y),
        Relation::Ge => x.ge(y),
    })
}

pub fn negate(builder: &mut Builder, ty: Scalar, x: Value) -> Value {
    apply(builder, ty, [x], |[x]| -x)
}

pub fn complement(builder: &mut Builder, ty: Scalar, x: Value) -> Value {
    apply(builder, ty, [x], |[x]| !x)
}

/// `x * y + z`, rounded once.
pub fn fma(builder: &mut Builder, ty: Scalar, x: Value, y: Value, z: Value) -> Value {
    apply(builder, ty, [x, y, z], |[x, y, z]| x.fma(y, z))
}

/// A `Bool` as an integer of type `ty` with all bits set or none.
pub fn mask(builder: &mut Builder, ty: Scalar, condition: Value) -> Value {
    apply(builder, Scalar::Bool, [condition], |[condition]| condition.mask(ty))
}

/// The components of type `to` that the same bytes hold. Three components are padded to four first.
pub fn reinterpret(builder: &mut Builder, values: &[Value], from: Scalar, to: Scalar) -> Values {
    let cx = Context::new(builder);
    let values: Vals = values.iter().map(|&value| cx.val(from, value)).collect();
    crate::convert::reinterpret(&values, to).iter().map(|value| value.raw).collect()
}
