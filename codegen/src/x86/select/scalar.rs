//! Arithmetic in general registers.

use ferrocl_ir::{self as ir, Binary, Compare, Type, Unary, Value};
use iced_x86::Mnemonic::{self, *};

use super::flags::{conditional, integer_condition};
use super::{Selector, lane_bytes, sized};
use crate::x86::machine::Arg::{self, FixedDef, FixedUse, Imm, Rm, Tied, Use};
use crate::x86::machine::Class::General;
use crate::x86::machine::{Address, Base, Op, RAX, RDX, Reg, Role};

/// Displacements stay this far inside 32 bits, which leaves room for the offsets of lanes and elements.
const FARTHEST: i64 = 1 << 30;

impl Selector<'_> {
    /// A constant that an instruction can hold.
    pub(super) fn small(&self, value: Value) -> Option<i64> {
        let ty = self.ir.ty(value).as_int();
        self.ir.constant(value).map(|bits| ty.signed(bits)).filter(|&number| i32::try_from(number).is_ok())
    }

    /// A value as the last operand of an instruction that can hold a constant.
    pub(super) fn source(&mut self, value: Value) -> Arg {
        self.small(value).map_or_else(|| Rm(self.reg(value)), Imm)
    }

    pub(super) fn scalar_unary(&mut self, op: Unary, x: Value, ty: Type) -> Reg {
        let x = self.reg(x);
        let count = match op {
            Unary::Not if ty.is_bool() => return self.update(Xor, x, &[Imm(1)]),
            Unary::Not => return self.update(Not, x, &[]),
            Unary::Neg => return self.update(Neg, x, &[]),
            Unary::Clz => Lzcnt,
            Unary::Ctz => Tzcnt,
            Unary::Popcount => Popcnt,
            _ => unreachable!("{op:?} is expanded"),
        };
        self.def(count, General, x.bytes, &[Rm(x)])
    }

    pub(super) fn scalar_binary(&mut self, op: Binary, x: Value, y: Value, ty: Type) -> Reg {
        let bytes = lane_bytes(ty);
        let mnemonic = match (op, self.small(y)) {
            (Binary::Add, _) => {
                let sum = self.sum(&[x, y], 0, true);
                return self.def(Lea, General, bytes, &[sum.at(0, 0)]);
            }
            (Binary::Mul, Some(factor)) => {
                let x = self.reg(x);
                if !matches!(factor, 3 | 5 | 9) {
                    return self.def_as(Op::Plain(Imul), Role::Pure, General, bytes, &[Rm(x), Imm(factor)]);
                }
                let sum = Address {
                    index: Some(x.view(8)),
                    scale: factor as u8 - 1,
                    ..Address::new(Base::Reg(x.vreg), 0)
                };
                return self.def(Lea, General, bytes, &[sum.at(0, 0)]);
            }
            (Binary::Shl | Binary::Shr | Binary::UShr | Binary::Rotl, _) => {
                return self.scalar_shift(op, x, y, ty);
            }
            (Binary::Min | Binary::Max | Binary::UMin | Binary::UMax, _) => {
                let less = if matches!(op, Binary::Min | Binary::Max) { Compare::Lt } else { Compare::ULt };
                let (x, y) = (self.reg(x), self.reg(y));
                let (low, high) = if matches!(op, Binary::Min | Binary::UMin) { (y, x) } else { (x, y) };
                self.push(Op::Plain(Cmp), Role::SetsFlags, &[Use(low), Rm(high)]);
                return self.move_if(integer_condition(less, false), y, x);
            }
            (Binary::Div, _) => return self.double_width(Idiv, x, y, ty),
            (Binary::UDiv, _) => return self.double_width(Div, x, y, ty),
            (Binary::MulHi, _) => return self.double_width(Imul, x, y, ty),
            (Binary::UMulHi, _) => return self.double_width(Mul, x, y, ty),
            (Binary::And, None) if !ty.is_bool() => match self.and_not(x, y) {
                Some([inverted, other]) => {
                    let args = [Use(self.reg(inverted)), Rm(self.reg(other))];
                    return self.def(Andn, General, bytes, &args);
                }
                None => And,
            },
            (Binary::Sub, _) => Sub,
            (Binary::Mul, _) => Imul,
            (Binary::And, _) => And,
            (Binary::Or, _) => Or,
            (Binary::Xor, _) => Xor,
        };
        let (x, y) = (self.reg(x), self.source(y));
        self.update(mnemonic, x, &[y])
    }

    /// If one of two values is a `Not`, its operand and the other value.
    pub(super) fn and_not(&self, x: Value, y: Value) -> Option<[Value; 2]> {
        [(x, y), (y, x)]
            .into_iter()
            .find_map(|(x, y)| Some([self.made_by(ir::Op::Unary(Unary::Not), x)?[0], y]))
    }

    fn scalar_shift(&mut self, op: Binary, x: Value, count: Value, ty: Type) -> Reg {
        let (is_shared, x, width) = (self.cfg.uses[x] > 1, self.reg(x), u64::from(ty.bits()));
        let known = self.ir.constant(count).map(|count| count % width);
        let (by_constant, by_register) = match (op, known) {
            // Unlike a shift, this leaves its operand as it is.
            (Binary::Shl, Some(count @ 1..=3)) if is_shared => {
                let scaled =
                    Address { index: Some(x.view(8)), scale: 1 << count, ..Address::new(Base::None, 0) };
                return self.def(Lea, General, x.bytes, &[scaled.at(0, 0)]);
            }
            (Binary::Shl, _) => (Shl, Shlx),
            (Binary::Shr, _) => (Sar, Sarx),
            (Binary::UShr, _) => (Shr, Shrx),
            (_, Some(count)) => {
                return self.def(Rorx, General, x.bytes, &[Rm(x), Imm(((width - count) % width) as i64)]);
            }
            (_, None) => {
                let count = self.reg(count);
                let back = self.update(Neg, count, &[]);
                let high = self.def(Shlx, General, x.bytes, &[Rm(x), Use(count)]);
                let low = self.def(Shrx, General, x.bytes, &[Rm(x), Use(back)]);
                return self.update(Or, high, &[Rm(low)]);
            }
        };
        if let Some(count) = known {
            return self.update(by_constant, x, &[Imm(count as i64)]);
        }
        let count = self.reg(count);
        self.def(by_register, General, x.bytes, &[Rm(x), Use(count)])
    }

    /// Divides `rdx:rax`, or multiplies into it.
    fn double_width(&mut self, mnemonic: Mnemonic, x: Value, y: Value, ty: Type) -> Reg {
        let (x, y) = (self.reg(x), self.reg(y));
        let [low, high] = [(); 2].map(|()| self.register_for(ty));
        let mut args = vec![Rm(y), FixedUse(x.vreg, RAX), FixedDef(low.vreg, RAX), FixedDef(high.vreg, RDX)];
        let upper = match mnemonic {
            Idiv => Some(self.update(Sar, x, &[Imm(sized([31, 63], ty))])),
            Div => Some(self.integer(0, x.bytes)),
            _ => None,
        };
        args.extend(upper.map(|upper| FixedUse(upper.vreg, RDX)));
        self.push(Op::Plain(mnemonic), Role::Pure, &args);
        if upper.is_some() { low } else { high }
    }

    pub(super) fn select_scalar(&mut self, condition: Value, x: Value, y: Value) -> Reg {
        let (ty, is_float) = (self.ir.ty(x), self.ir.ty(x).is_float());
        if let Some((ir::Op::Compare(op), &[left, right])) = self.ir.def(condition)
            && is_float
            && self.ir.ty(left) == ty
            && self.is_near(condition)
        {
            let mask = self.compare_lanes(op, left, right).parts[0];
            let [x, y] = [x, y].map(|value| self.reg(value).view(16));
            return self.blend(mask, x, y, ty).view(lane_bytes(ty));
        }
        let [x, y] = [x, y].map(|value| match self.ir.constant(value) {
            Some(bits) => self.integer(bits, lane_bytes(ty)),
            None => {
                let reg = self.reg(value);
                if is_float { self.cross(reg) } else { reg }
            }
        });
        let condition = self.condition(condition);
        let chosen = self.move_if(condition, x, y);
        if is_float { self.cross(chosen) } else { chosen }
    }

    fn move_if(&mut self, condition: iced_x86::ConditionCode, then: Reg, otherwise: Reg) -> Reg {
        let result = self.new_reg(General, then.bytes);
        self.push(
            Op::Plain(conditional(condition).choose),
            Role::ReadsFlags,
            &[Tied(result, otherwise.vreg), Rm(then)],
        );
        result
    }

    /// One or two integers and a number as an address. A lone value is opened up if it is a sum, unless the
    /// index must stay free.
    pub(super) fn sum(&mut self, terms: &[Value], offset: i32, may_index: bool) -> Address {
        let mut offset = i64::from(offset);
        let mut peel = |s: &Self, mut term: Value, scale: i64| loop {
            let (rest, number) = match s.made_by(ir::Op::Binary(Binary::Add), term) {
                Some(&[rest, number]) => (Some(rest), s.small(number)),
                _ => (None, s.small(term)),
            };
            let Some(moved) =
                number.map(|number| offset + number * scale).filter(|moved| moved.abs() < FARTHEST)
            else {
                return Some(term);
            };
            offset = moved;
            term = rest?;
        };
        let mut terms: smallvec::SmallVec<[Value; 2]> =
            terms.iter().filter_map(|&term| peel(self, term, 1)).collect();
        if let &[term] = &terms[..]
            && let Some(parts) = self.made_by(ir::Op::Binary(Binary::Add), term)
            && may_index
            && self.is_near(term)
        {
            terms = parts.iter().filter_map(|&term| peel(self, term, 1)).collect();
        }
        let scaled = |term: Value| self.made_with(Binary::Shl, term).filter(|&(_, shift)| shift <= 3);
        let (base, index) = match terms[..] {
            [x, y] => match (scaled(x), scaled(y)) {
                (_, Some((y, shift))) => (Some(x), peel(self, y, 1 << shift).map(|y| (y, shift))),
                (Some((x, shift)), None) => (Some(y), peel(self, x, 1 << shift).map(|x| (x, shift))),
                (None, None) => (Some(x), Some((y, 0))),
            },
            _ => (terms.first().copied(), None),
        };
        Address {
            index: index.map(|(index, _)| self.reg(index).view(8)),
            scale: index.map_or(1, |(_, shift)| 1 << shift),
            ..Address::new(base.map_or(Base::None, |base| Base::Reg(self.reg(base).vreg)), offset as i32)
        }
    }
}
