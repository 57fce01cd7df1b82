//! Wide integer arithmetic.

use ferrocl_ir::{self as ir, Binary, Compare, Convert, Type, Unary, Value};
use iced_x86::Mnemonic::{self, *};

use super::{Parts, Selector, lane_bytes, sized};
use crate::x86::machine::Arg::{Imm, Rm, Use};
use crate::x86::machine::Class::Vector;
use crate::x86::machine::Reg;

const ADD: [Mnemonic; 2] = [Vpaddd, Vpaddq];
const SUB: [Mnemonic; 2] = [Vpsubd, Vpsubq];
const LEFT: [Mnemonic; 2] = [Vpslld, Vpsllq];
const RIGHT: [Mnemonic; 2] = [Vpsrld, Vpsrlq];
const LEFT_BY_LANE: [Mnemonic; 2] = [Vpsllvd, Vpsllvq];
const RIGHT_BY_LANE: [Mnemonic; 2] = [Vpsrlvd, Vpsrlvq];
/// The truth tables of `vpternlogd`'s three operands.
const TRUTH: [u8; 3] = [0xf0, 0xcc, 0xaa];

impl Selector<'_> {
    pub(super) fn wide_unary(&mut self, op: Unary, x: Value, ty: Type) -> Parts {
        self.by_part([x], |s, [x]| match op {
            Unary::Not => s.vector_by(Vpxor, x, u64::MAX, ty),
            Unary::Neg => {
                let zero = s.constant(8, &[0]);
                s.vector(sized(SUB, ty), zero, x)
            }
            Unary::Abs => s.def(sized([Vpabsd, Vpabsq], ty), Vector, x.bytes, &[Rm(x)]),
            Unary::Clz => s.def(sized([Vplzcntd, Vplzcntq], ty), Vector, x.bytes, &[Rm(x)]),
            _ => unreachable!("{op:?} is expanded"),
        })
    }

    pub(super) fn wide_binary(&mut self, op: Binary, x: Value, y: Value, ty: Type) -> Parts {
        if let Some(parts) = self.ternary_logic(op, x, y).or_else(|| self.count_mask(op, x, y, ty)) {
            return parts;
        }
        let row = match op {
            Binary::Add => ADD,
            Binary::Sub => SUB,
            Binary::And => match self.and_not(x, y) {
                Some(operands) => return self.by_part(operands, |s, [x, y]| s.vector(Vpandn, x, y)),
                None => [Vpand; 2],
            },
            Binary::Or => [Vpor; 2],
            Binary::Xor => [Vpxor; 2],
            Binary::Min | Binary::Max | Binary::UMin | Binary::UMax
                if ty.bits() == 64 && !self.vectors.has_masks =>
            {
                let less = if matches!(op, Binary::Min | Binary::Max) { Compare::Lt } else { Compare::ULt };
                return self.by_part([x, y], |s, [x, y]| {
                    let (mask, _) = s.compare_integers(less, x, y, ty);
                    if matches!(op, Binary::Min | Binary::UMin) {
                        s.blend(mask, x, y, ty)
                    } else {
                        s.blend(mask, y, x, ty)
                    }
                });
            }
            Binary::Min => [Vpminsd, Vpminsq],
            Binary::Max => [Vpmaxsd, Vpmaxsq],
            Binary::UMin => [Vpminud, Vpminuq],
            Binary::UMax => [Vpmaxud, Vpmaxuq],
            Binary::Mul => return self.multiply(x, y, ty),
            Binary::MulHi | Binary::UMulHi => {
                return self.by_part([x, y], |s, [x, y]| s.upper_product(x, y, op == Binary::MulHi));
            }
            Binary::Shl | Binary::Shr | Binary::UShr | Binary::Rotl => return self.shift(op, x, y, ty),
            Binary::Div | Binary::UDiv => unreachable!("division is expanded"),
        };
        self.by_part([x, y], |s, [x, y]| s.vector(sized(row, ty), x, y))
    }

    /// Adds a condition by taking away its mask, in which true is -1.
    fn count_mask(&mut self, op: Binary, x: Value, y: Value, ty: Type) -> Option<Parts> {
        (op == Binary::Add && !self.vectors.has_masks).then_some(())?;
        let (sum, flag) = [(x, y), (y, x)].into_iter().find_map(|(sum, other)| {
            let flag = self.made_by(ir::Op::Convert(Convert::ZExt), other)?[0];
            self.ir.ty(flag).is_bool().then_some((sum, flag))
        })?;
        let (sums, masks) = (self.parts(sum), self.plain_mask(flag, ty.bits() == 64));
        Some(sums.into_iter().zip(masks).map(|(sum, mask)| self.vector(sized(SUB, ty), sum, mask)).collect())
    }

    /// With AVX-512, a tree of bitwise operations on up to three values is one instruction.
    fn ternary_logic(&mut self, op: Binary, x: Value, y: Value) -> Option<Parts> {
        if !self.vectors.has_masks {
            return None;
        }
        let (table, leaves) = (1..=3).rev().find_map(|depth| {
            let mut leaves = Vec::new();
            Some((self.truth_table(ir::Op::Binary(op), &[x, y], depth, &mut leaves)?, leaves))
        })?;
        let leaves: [Value; 3] = leaves.try_into().ok()?;
        Some(
            self.by_part(leaves, |s, [x, y, z]| s.update(Vpternlogd, x, &[Use(y), Rm(z), Imm(table.into())])),
        )
    }

    fn truth_table(&self, op: ir::Op, args: &[Value], depth: u32, leaves: &mut Vec<Value>) -> Option<u8> {
        let is_bitwise = |op| {
            matches!(op, ir::Op::Binary(Binary::And | Binary::Or | Binary::Xor) | ir::Op::Unary(Unary::Not))
        };
        is_bitwise(op).then_some(())?;
        let table = |&arg: &Value| match self.ir.def(arg) {
            Some((op, args))
                if depth > 0 && is_bitwise(op) && self.cfg.uses[arg] == 1 && self.is_near(arg) =>
            {
                self.truth_table(op, args, depth - 1, leaves).map(u64::from)
            }
            _ => {
                if !leaves.contains(&arg) {
                    leaves.push(arg);
                }
                TRUTH.get(leaves.iter().position(|&leaf| leaf == arg)?).map(|&table| table.into())
            }
        };
        let tables: Vec<u64> = args.iter().map(table).collect::<Option<_>>()?;
        ir::fold::evaluate(op, Type::I32, Type::I32, &tables).map(|table| table as u8)
    }

    pub(super) fn shift_by(&mut self, mnemonic: Mnemonic, x: Reg, count: u32) -> Reg {
        match (mnemonic, count) {
            (_, 0) => x,
            // More ports add than shift.
            (Vpslld, 1) => self.vector(Vpaddd, x, x),
            (Vpsllq, 1) => self.vector(Vpaddq, x, x),
            _ => self.def(mnemonic, Vector, x.bytes, &[Use(x), Imm(count.into())]),
        }
    }

    fn shift(&mut self, op: Binary, x: Value, count: Value, ty: Type) -> Parts {
        let (by_constant, by_lane) = match op {
            Binary::Shl => (LEFT, LEFT_BY_LANE),
            Binary::UShr => (RIGHT, RIGHT_BY_LANE),
            Binary::Shr => ([Vpsrad, Vpsraq], [Vpsravd, Vpsravq]),
            _ if self.vectors.has_masks => ([Vprold, Vprolq], [Vprolvd, Vprolvq]),
            _ => return self.rotate(x, count, ty),
        };
        match self.ir.constant(count).map(|count| count as u32 % ty.bits()) {
            Some(count) => self.by_part([x], |s, [x]| s.shift_by(sized(by_constant, ty), x, count)),
            None => {
                let in_range = op == Binary::Rotl || self.ir.bound(count) < ty.bits().into();
                self.by_part([x, count], |s, [x, count]| {
                    let count = if in_range { count } else { s.wrapped_count(count, ty) };
                    s.vector(sized(by_lane, ty), x, count)
                })
            }
        }
    }

    fn wrapped_count(&mut self, count: Reg, ty: Type) -> Reg {
        let most = self.constant(lane_bytes(ty), &[u64::from(ty.bits() - 1)]);
        self.share(Vpand, Vector, count.bytes, &[Use(count), Rm(most)])
    }

    fn rotate(&mut self, x: Value, count: Value, ty: Type) -> Parts {
        let size = u64::from(lane_bytes(ty));
        match self.ir.constant(count).map(|count| count as u32 % ty.bits()) {
            Some(count) if count % 8 == 0 => {
                let from = |at: u64| at / size * size + (at + size - u64::from(count / 8)) % size;
                let order = self.constant(1, &(0..16).map(from).collect::<Vec<_>>());
                self.by_part([x], |s, [x]| s.vector(Vpshufb, x, order))
            }
            Some(count) => self.by_part([x], |s, [x]| {
                let low = s.shift_by(sized(RIGHT, ty), x, ty.bits() - count);
                let high = s.shift_by(sized(LEFT, ty), x, count);
                s.vector(Vpor, high, low)
            }),
            None => self.by_part([x, count], |s, [x, count]| {
                let (count, width) =
                    (s.wrapped_count(count, ty), s.constant(size as u8, &[ty.bits().into()]));
                let back = s.share(sized(SUB, ty), Vector, x.bytes, &[Use(width), Rm(count)]);
                let high = s.vector(sized(LEFT_BY_LANE, ty), x, count);
                let low = s.vector(sized(RIGHT_BY_LANE, ty), x, back);
                s.vector(Vpor, high, low)
            }),
        }
    }

    /// Whether an `I64` is its low half, extended.
    fn is_extended(&self, value: Value, signed: bool) -> bool {
        let inner = self.made_by(ir::Op::Splat, value).map_or(value, |args| args[0]);
        match signed {
            true => {
                self.made_by(ir::Op::Convert(Convert::SExt), inner).is_some()
                    || self.small(inner).is_some()
                    || self.ir.bound(inner) <= i32::MAX as u64
            }
            false => self.ir.bound(value) <= u32::MAX.into(),
        }
    }

    fn multiply(&mut self, x: Value, y: Value, ty: Type) -> Parts {
        let near_power = |step: u64| self.ir.constant(y).map(|bits| bits.wrapping_add(step) & ty.ones());
        for (step, row) in [(u64::MAX, ADD), (1, SUB)] {
            if let Some(power) = near_power(step).filter(|power| power.is_power_of_two()) {
                return self.by_part([x], |s, [x]| {
                    let shifted = s.shift_by(sized(LEFT, ty), x, power.ilog2());
                    s.vector(sized(row, ty), shifted, x)
                });
            }
        }
        if ty.bits() == 32 {
            return self.by_part([x, y], |s, [x, y]| s.vector(Vpmulld, x, y));
        }
        let short = [x, y].map(|factor| self.is_extended(factor, false));
        let mnemonic = match short {
            [true, true] => Vpmuludq,
            _ if self.is_extended(x, true) && self.is_extended(y, true) => Vpmuldq,
            _ if self.vectors.has_masks => Vpmullq,
            _ => return self.by_part([x, y], |s, factors| s.long_product(factors, short)),
        };
        // These read only the low halves.
        let factors = [x, y].map(|factor| match self.made_with(Binary::And, factor) {
            Some((inner, 0xffff_ffff)) if mnemonic == Vpmuludq => inner,
            _ => factor,
        });
        self.by_part(factors, |s, [x, y]| s.vector(mnemonic, x, y))
    }

    /// Multiplies 64-bit lanes in 32-bit digits. The high digit of a `short` factor is zero.
    fn long_product(&mut self, [x, y]: [Reg; 2], short: [bool; 2]) -> Reg {
        let low = self.vector(Vpmuludq, x, y);
        let (long, other) = if short[1] { (x, y) } else { (y, x) };
        let swapped = self.swap_words(long);
        let cross = self.vector(if short == [false; 2] { Vpmulld } else { Vpmuludq }, other, swapped);
        let first = self.shift_by(Vpsllq, cross, 32);
        let sum = self.vector(Vpaddq, low, first);
        if short != [false; 2] {
            return sum;
        }
        let second = self.vector_by(Vpand, cross, u64::MAX << 32, Type::I64);
        self.vector(Vpaddq, sum, second)
    }

    /// Exchanges the halves of each 64-bit lane.
    fn swap_words(&mut self, x: Reg) -> Reg {
        let Some(offset) = self.function.constant(x.vreg) else {
            return self.share(Vpshufd, Vector, x.bytes, &[Rm(x), Imm(0xb1)]);
        };
        let bytes = &self.pool.bytes[offset as usize..][..x.bytes.into()];
        let swapped: Vec<u64> =
            bytes.chunks(8).map(|lane| ir::Mem::I64.decode(lane).rotate_left(32)).collect();
        self.constant(8, &swapped)
    }

    fn upper_product(&mut self, x: Reg, y: Reg, signed: bool) -> Reg {
        let mnemonic = if signed { Vpmuldq } else { Vpmuludq };
        let (odd_x, odd_y) = (self.swap_words(x), self.swap_words(y));
        let (even, odd) = (self.vector(mnemonic, x, y), self.vector(mnemonic, odd_x, odd_y));
        let lanes = self.lanes();
        let pattern: Vec<_> = (0..lanes).map(|lane| Some((lane | 1) + lane % 2 * lanes)).collect();
        self.shuffle(&[even, odd], &pattern)
    }

    /// The high half of a product of two `I32` that were extended, without leaving 32-bit lanes.
    pub(super) fn narrow_upper_product(&mut self, product: Value) -> Option<Reg> {
        let factors =
            self.made_by(ir::Op::Binary(Binary::Mul), product).filter(|_| self.cfg.uses[product] == 1)?;
        [(Convert::ZExt, false), (Convert::SExt, true)].into_iter().find_map(|(extend, signed)| {
            let mut narrow = |factor: Value| match self.ir.def(factor)? {
                (ir::Op::Convert(op), &[inner]) if op == extend && self.ir.ty(inner).is_int() => {
                    Some(self.reg(inner))
                }
                (ir::Op::Const(bits), _) if self.is_extended(factor, signed) => {
                    Some(self.constant(4, &[bits]))
                }
                _ => None,
            };
            let (x, y) = (narrow(factors[0])?, narrow(factors[1])?);
            Some(self.upper_product(x, y, signed))
        })
    }
}
