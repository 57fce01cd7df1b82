//! Numbers near the edges where operations go wrong, and every operation with its types.

use fastrand::Rng;
use ferrocl_ir::{Binary, Compare, Convert, Op, Type, Unary, fold};

pub const NUMBERS: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];
pub const TYPES: [Type; 5] = [Type::BOOL, Type::I32, Type::I64, Type::F32, Type::F64];
const INTEGERS: &[Type] = &[Type::I32, Type::I64];
const FLOATS: &[Type] = &[Type::F32, Type::F64];
const BITS: &[Type] = &[Type::BOOL, Type::I32, Type::I64];

pub fn interesting(rng: &mut Rng, ty: Type) -> u64 {
    let (nudge, negate) = (rng.i64(-1..=1), rng.bool());
    let bits = if ty.is_float() {
        let number = match rng.u8(..8) {
            0 => return rng.u64(..) & ty.ones(),
            1 => rng.choice([0.0, f64::INFINITY, f64::NAN, 1e-40, 1e-310, 65520.0, 1.0]).unwrap(),
            2 => 2f64.powi(rng.choice([-25, -24, -14, 23, 24, 31, 32, 52, 53, 63, 64]).unwrap()),
            3 => f64::from(rng.u8(..20)) / 2.0,
            4 => f64::from(rng.u16(..4096)) * 2f64.powi(rng.i32(-30..6)),
            _ => rng.f64() * 2f64.powi(rng.i32(-28..68)),
        };
        let bits = fold::write(ty, if negate { -number } else { number });
        if rng.bool() { bits } else { bits.wrapping_add_signed(nudge) }
    } else {
        let number = match rng.u8(..8) {
            0 => rng.u64(..2),
            1 => rng.u64(..=64),
            2 => 8 * rng.u64(..8),
            3 => (1u64 << rng.choice([7, 15, 24, 31, 32, 53, 63]).unwrap()).wrapping_add_signed(nudge),
            // Halfway between two singles, or next to it.
            4 => ((rng.u64(1 << 24..1 << 25) | 1) << rng.u32(..40)).wrapping_add_signed(nudge),
            5 => rng.u64(..) >> rng.u32(..64),
            _ => rng.u64(..),
        };
        if negate && rng.bool() { number.wrapping_neg() } else { number }
    };
    bits & ty.ones()
}

/// An operation that works lane by lane, with the scalar types of its operands and result.
#[derive(Clone)]
pub struct Signature {
    pub op: Op,
    pub args: Vec<Type>,
    pub result: Type,
}

pub fn signatures() -> Vec<Signature> {
    let mut all = Vec::new();
    let mut add = |op, args: &[Type], result| all.push(Signature { op, args: args.to_vec(), result });
    use Unary::*;
    for (ops, types) in [
        (&[Neg, Abs][..], &NUMBERS[..]),
        (&[Not], BITS),
        (&[Clz, Ctz, Popcount], INTEGERS),
        (&[Sqrt, Floor, Ceil, Trunc, Nearest], FLOATS),
    ] {
        ops.iter().for_each(|&op| types.iter().for_each(|&ty| add(Op::Unary(op), &[ty], ty)));
    }
    use Binary::*;
    for (ops, types) in [
        (&[Add, Sub, Mul, Div, Min, Max][..], &NUMBERS[..]),
        (&[And, Or, Xor], BITS),
        (&[UDiv, MulHi, UMulHi, Shl, Shr, UShr, Rotl, UMin, UMax], INTEGERS),
    ] {
        ops.iter().for_each(|&op| types.iter().for_each(|&ty| add(Op::Binary(op), &[ty, ty], ty)));
    }
    use Compare::*;
    for op in [Eq, Ne, Lt, Le, ULt, ULe] {
        NUMBERS.iter().for_each(|&ty| add(Op::Compare(op), &[ty, ty], Type::BOOL));
    }
    use Convert::*;
    for (ops, from, to) in [
        (&[SExt, ZExt][..], &[Type::BOOL][..], INTEGERS),
        (&[SExt, ZExt], &[Type::I32], &[Type::I64]),
        (&[Truncate], &[Type::I64], &[Type::I32]),
        (&[FromSigned, FromUnsigned], INTEGERS, FLOATS),
        (&[ToSigned, ToUnsigned], FLOATS, INTEGERS),
        (&[Resize], &[Type::F32], &[Type::F64]),
        (&[Resize], &[Type::F64], &[Type::F32]),
        (&[FromHalf, Bitcast], &[Type::I32], &[Type::F32]),
        (&[ToHalf, Bitcast], &[Type::F32], &[Type::I32]),
        (&[Bitcast], &[Type::I64], &[Type::F64]),
        (&[Bitcast], &[Type::F64], &[Type::I64]),
    ] {
        for (&op, &from) in ops.iter().flat_map(|op| from.iter().map(move |from| (op, from))) {
            to.iter().for_each(|&to| add(Op::Convert(op), &[from], to));
        }
    }
    FLOATS.iter().for_each(|&ty| add(Op::Fma, &[ty; 3], ty));
    TYPES.iter().for_each(|&ty| add(Op::Select, &[Type::BOOL, ty, ty], ty));
    all
}
