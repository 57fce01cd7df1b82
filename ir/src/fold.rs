//! The exact meaning of arithmetic, on the bits of one lane. Back ends must agree with it, apart from the sign
//! and payload of a NaN and the two estimates.

use crate::{Binary, Compare, Convert, Op, Scalar, Type, Unary};

/// Evaluates an arithmetic operation. `from` is the type of its last operand and `to` of its result.
pub fn evaluate(op: Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Const(bits), []) => bits,
        (Op::Unary(op), &[a]) => unary(op, to, a),
        (Op::Binary(op), &[a, b]) => binary(op, to, a, b),
        (Op::Compare(op), &[a, b]) => u64::from(compare(op, from, a, b)),
        (Op::Convert(op), &[a]) => convert(op, from, to, a),
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize],
        (Op::Fma, &[a, b, c]) if to.bits() == 32 => {
            u64::from(single(a).mul_add(single(b), single(c)).to_bits())
        }
        (Op::Fma, &[a, b, c]) => read(to, a).mul_add(read(to, b), read(to, c)).to_bits(),
        _ => return None,
    };
    Some(bits & to.ones())
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// The number that a float's bits stand for.
pub fn read(ty: Type, bits: u64) -> f64 {
    if ty.scalar == Scalar::F32 { f64::from(single(bits)) } else { f64::from_bits(bits) }
}

/// The bits of the float nearest to a number. Doing `+ - * /` and `sqrt` of singles in doubles and rounding
/// again gives the correctly rounded single.
pub fn write(ty: Type, number: f64) -> u64 {
    if ty.scalar == Scalar::F32 { u64::from((number as f32).to_bits()) } else { number.to_bits() }
}

fn unary(op: Unary, ty: Type, a: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    let float = |function: fn(f64) -> f64| write(ty, function(read(ty, a)));
    match op {
        Unary::Neg if ty.is_float() => a ^ sign,
        Unary::Abs if ty.is_float() => a & !sign,
        Unary::Neg => a.wrapping_neg(),
        Unary::Abs => ty.signed(a).unsigned_abs(),
        Unary::Not => !a,
        Unary::Clz => u64::from(a.leading_zeros() - (64 - ty.bits())),
        Unary::Ctz => u64::from(a.trailing_zeros().min(ty.bits())),
        Unary::Popcount => u64::from(a.count_ones()),
        Unary::Sqrt => float(f64::sqrt),
        Unary::Floor => float(f64::floor),
        Unary::Ceil => float(f64::ceil),
        Unary::Trunc => float(f64::trunc),
        Unary::Nearest => float(f64::round_ties_even),
        Unary::RecipEstimate => float(f64::recip),
        Unary::RsqrtEstimate => float(|x| x.sqrt().recip()),
    }
}

fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let pick = |first: bool| if first { a } else { b };
    let (width, count) = (ty.bits(), b as u32 % ty.bits());
    let (x, y) = (ty.signed(a), ty.signed(b));
    match op {
        Binary::Min => pick(compare(Compare::Lt, ty, a, b)),
        Binary::Max => pick(compare(Compare::Lt, ty, b, a)),
        Binary::Add if ty.is_float() => write(ty, read(ty, a) + read(ty, b)),
        Binary::Sub if ty.is_float() => write(ty, read(ty, a) - read(ty, b)),
        Binary::Mul if ty.is_float() => write(ty, read(ty, a) * read(ty, b)),
        Binary::Div if ty.is_float() => write(ty, read(ty, a) / read(ty, b)),
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => x.checked_div(y).unwrap_or(x) as u64,
        Binary::UDiv => a.checked_div(b).unwrap_or(a),
        Binary::MulHi => ((i128::from(x) * i128::from(y)) >> width) as u64,
        Binary::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => (x >> count) as u64,
        Binary::UShr => a >> count,
        Binary::Rotl => a << count | a >> ((width - count) % width),
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
    }
}

fn compare(op: Compare, ty: Type, a: u64, b: u64) -> bool {
    let order = match op {
        _ if ty.is_float() => read(ty, a).partial_cmp(&read(ty, b)),
        Compare::Lt | Compare::Le => Some(ty.signed(a).cmp(&ty.signed(b))),
        _ => Some(a.cmp(&b)),
    };
    order.map_or(matches!(op, Compare::Ne | Compare::ULt | Compare::ULe), |order| match op {
        Compare::Eq => order.is_eq(),
        Compare::Ne => order.is_ne(),
        Compare::Lt | Compare::ULt => order.is_lt(),
        Compare::Le | Compare::ULe => order.is_le(),
    })
}

fn convert(op: Convert, from: Type, to: Type, a: u64) -> u64 {
    let from_integer =
        |n: i128| if to.bits() == 32 { u64::from((n as f32).to_bits()) } else { (n as f64).to_bits() };
    let half_range = (1u64 << (to.bits() - 1)) as f64;
    match op {
        Convert::SExt => from.signed(a) as u64,
        Convert::ZExt | Convert::Truncate | Convert::Bitcast => a,
        Convert::FromSigned => from_integer(from.signed(a).into()),
        Convert::FromUnsigned => from_integer(a.into()),
        Convert::ToSigned => match read(from, a).trunc() {
            whole if (-half_range..half_range).contains(&whole) => whole as i64 as u64,
            _ => 1 << (to.bits() - 1),
        },
        Convert::ToUnsigned => match read(from, a).trunc() {
            whole if (0.0..2.0 * half_range).contains(&whole) => whole as u64,
            _ => u64::MAX,
        },
        Convert::Resize => write(to, read(from, a)),
        Convert::FromHalf => u64::from(half::f16::from_bits(a as u16).to_f32().to_bits()),
        Convert::ToHalf => u64::from(half::f16::from_f32(single(a)).to_bits()),
    }
}
