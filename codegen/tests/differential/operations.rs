//! Each operation on its own.

use ferrocl_ir::{ANY_LANE, Convert, Op, Type, Unary, Value};

use crate::harness::{Case, for_each_case};
use crate::values::{NUMBERS, Signature, signatures};

/// Emits an operation so that its result does not depend on the bits of a NaN.
pub fn apply(case: &mut Case, op: Op, args: &[Value], ty: Type) -> Value {
    let arg = match op {
        Op::Convert(Convert::FromHalf) => case.and(args[0], 0xffff),
        Op::Convert(Convert::Bitcast | Convert::ToHalf) => case.canonical(args[0]),
        _ => return case.pure(op, args, ty),
    };
    case.pure(op, &[arg], ty)
}

fn every_operation(wide: bool) {
    let signatures = signatures();
    for_each_case(signatures.len() as u64, |case| {
        let Signature { op, args, result } = &signatures[case.number as usize % signatures.len()];
        for _ in 0..24 {
            let args: Vec<Value> = args.iter().map(|ty| case.operand(ty.with_wide(wide))).collect();
            let value = apply(case, *op, &args, result.with_wide(wide));
            case.output(value);
        }
    });
}

#[test]
fn scalar_operations() {
    every_operation(false);
}

#[test]
fn wide_operations() {
    every_operation(true);
}

#[test]
fn estimates_have_eleven_bits() {
    for_each_case(4, |case| {
        for (op, ty) in [Unary::RecipEstimate, Unary::RsqrtEstimate]
            .into_iter()
            .flat_map(|op| [(op, Type::F32), (op, Type::F32.widen())])
        {
            let lanes: Vec<u64> =
                (0..case.width(ty)).map(|_| case.rng.u64(0x2000_0000..0x6000_0000)).collect();
            let x = case.input_of(ty, &lanes);
            let (estimate, exact) =
                (case.unary(op, x), if op == Unary::RecipEstimate { x } else { case.sqrt(x) });
            let error = case.fma(estimate, exact, -1.0);
            let error = case.abs(error);
            let small = case.lt(error, 1.0 / 2048.0);
            case.output(small);
        }
    });
}

/// The patterns that the optimiser makes, those that one instruction does, and random ones.
pub fn pattern(case: &mut Case) -> Vec<u64> {
    let lanes = case.target.lanes() as u64;
    let (kind, n, stride) = (case.rng.u8(..12), case.rng.u64(..2 * lanes), case.rng.u64(2..=4));
    let (quad, run) = ([(); 4].map(|()| case.rng.u64(..4)), 1 << case.rng.u32(..3));
    let lane = |at: u64| match kind {
        0 => at ^ n,
        1 => at * stride + n % stride,
        2 => at / 2 + at % 2 * lanes + n % 2 * lanes / 2,
        3 => at + n,
        4 => at / run + n,
        5 => at % run + n / run * run,
        6 => at + case.rng.u64(..2) * lanes,
        7 => at / 4 * 4 + quad[at as usize % 4] + (n >> (at % 4) & 1) * lanes,
        8 => at / 4 * 4 + at % 4 / 2 + n % 2 * 2 + (at + n / 2) % 2 * lanes,
        9 => (quad[(at / run) as usize % 4] + n) * run + at % run,
        10 => case.rng.u64(..lanes),
        _ => case.rng.u64(..),
    } % (2 * lanes);
    (0..lanes).map(lane).collect()
}

#[test]
fn shuffles() {
    for_each_case(16, |case| {
        for _ in 0..40 {
            let (ty, mut lanes) = (case.pick(&NUMBERS).widen(), pattern(case));
            let (a, b) = (case.operand(ty), case.operand(ty));
            let sparse = case.rng.u8(..4) == 0;
            let known: Vec<u64> = lanes.iter().map(|_| u64::from(!sparse || case.rng.bool())).collect();
            lanes.iter_mut().zip(&known).filter(|&(_, &on)| on == 0).for_each(|(lane, _)| *lane = ANY_LANE);
            let b = if case.rng.u8(..8) == 0 { a } else { b };
            let (shuffled, known) = (case.shuffle(a, b, &lanes), case.lanes(Type::BOOL, &known));
            let value = case.select(known, shuffled, 0);
            case.output(value);
        }
    });
}

#[test]
fn permutes_and_extracts() {
    for_each_case(4, |case| {
        for ty in NUMBERS.map(Type::widen) {
            let (x, index) = (case.input(ty), case.operand(Type::I32.widen()));
            let permuted = case.pure(Op::Permute, &[x, index], ty);
            case.output(permuted);
            for lane in 0..case.target.lanes() {
                let alone = case.input(ty);
                for scalar in [case.extract(x, lane), case.extract(alone, lane)] {
                    case.output(scalar);
                    if ty == Type::I32.widen() {
                        for long in [case.sext(scalar, Type::I64), case.zext(scalar, Type::I64)] {
                            case.output(long);
                        }
                    }
                }
            }
        }
    });
}

#[test]
fn masks_as_scalars() {
    for_each_case(8, |case| {
        for ty in NUMBERS.map(Type::widen) {
            let (x, y) = (case.input(ty), case.operand(ty));
            let flag = case.operand(Type::BOOL.widen());
            let [less, same] = [case.lt(x, y), case.eq(x, x)];
            for mask in [flag, less, same, case.not(flag), case.and(flag, less), case.or(less, same)] {
                for (op, ty) in [(Op::Any, Type::BOOL), (Op::All, Type::BOOL), (Op::MaskBits, Type::I32)] {
                    let scalar = case.pure(op, &[mask], ty);
                    case.output(scalar);
                }
            }
        }
    });
}

/// Expanding these products shows that they are not negative, which makes an `Abs` of their difference.
#[test]
fn differences_of_upper_products() {
    for_each_case(4, |case| {
        let ty = Type::I64.widen();
        let [x, y] = [(); 2].map(|()| {
            let (long, short) = (case.input(ty), case.input(Type::I32.widen()));
            let short = case.zext(short, ty);
            case.umul_hi(long, short)
        });
        for (x, y) in [(x, y), (case.extract(x, 0), case.extract(y, 0))] {
            let (high, low) = (case.umax(x, y), case.umin(x, y));
            let difference = case.sub(high, low);
            case.output(difference);
        }
    });
}
