//! Wide conditions: comparing, combining and selecting.
//!
//! A mask stays in the form in which it was made until a user needs another. It is one register for 32-bit
//! lanes or two for 64-bit lanes, and it may hold the opposite of its value. With AVX2 a lane that is on has
//! all its bits set.

use ferrocl_ir::{self as ir, Binary, Compare, Convert, Type, Unary, Value};
use iced_x86::Mnemonic::{self, *};
use smallvec::smallvec;

use super::{Parts, Selector, lane_bytes, sized};
use crate::x86::machine::Arg::{self, Imm, Rm, Use};
use crate::x86::machine::Class::{General, Vector};
use crate::x86::machine::{Class, Reg};

#[derive(Clone, Default)]
pub struct Mask {
    pub parts: Parts,
    pub inverted: bool,
}

impl Mask {
    fn plain(reg: Reg) -> Mask {
        Mask { parts: smallvec![reg], inverted: false }
    }

    fn inverse(self) -> Mask {
        Mask { inverted: !self.inverted, ..self }
    }
}

/// An operation on masks in vectors, and in `k` registers.
type Logic = [Mnemonic; 2];
const AND: Logic = [Vpand, Kandw];
const AND_NOT: Logic = [Vpandn, Kandnw];
const OR: Logic = [Vpor, Korw];
const XOR: Logic = [Vpxor, Kxorw];

impl Selector<'_> {
    pub(super) fn mask(&mut self, value: Value) -> Mask {
        match self.known_mask(value) {
            Some(bits) => Mask::plain(self.constant_mask(bits)),
            None => self.values[value].clone(),
        }
    }

    /// A constant mask, with a bit for each lane.
    fn known_mask(&self, value: Value) -> Option<u64> {
        match self.ir.def(value)?.0 {
            ir::Op::Const(on) => Some(on * 0xffff),
            ir::Op::Undef => Some(0),
            ir::Op::Lanes(pattern) => {
                Some(self.ir.patterns[pattern].iter().rev().fold(0, |bits, on| bits << 1 | on))
            }
            _ => None,
        }
    }

    pub(super) fn constant_mask(&mut self, bits: u64) -> Reg {
        if self.vectors.has_masks {
            let bits = self.integer(bits, 4);
            return self.def(Kmovw, Class::Mask, 2, &[Use(bits)]);
        }
        self.constant(4, &std::array::from_fn::<_, 8, _>(|lane| (bits >> lane & 1).wrapping_neg()))
    }

    /// The registers of a mask that is not inverted, for 64-bit lanes if `long`.
    pub(super) fn plain_mask(&mut self, value: Value, long: bool) -> Parts {
        let Mask { mut parts, inverted } = self.mask(value);
        let invert = |s: &mut Self, parts: &[Reg]| -> Parts {
            let part = |&part: &Reg| match s.vectors.has_masks {
                true => s.share(Knotw, Class::Mask, 2, &[Use(part)]),
                false => {
                    let ones = s.constant(8, &[u64::MAX]);
                    s.share(Vpxor, Vector, part.bytes, &[Use(part), Rm(ones)])
                }
            };
            parts.iter().map(part).collect()
        };
        if !long {
            parts = self.resize_mask(&parts, false);
        }
        if inverted {
            parts = invert(self, &parts);
        }
        self.resize_mask(&parts, long)
    }

    /// In a pair of `k` registers, only the low byte of each counts.
    pub(super) fn resize_mask(&mut self, parts: &[Reg], long: bool) -> Parts {
        match (parts, long, self.vectors.has_masks) {
            (&[low, high], false, true) => {
                smallvec![self.share(Kunpckbw, Class::Mask, 2, &[Use(high), Use(low)])]
            }
            (&[_, _], false, false) => smallvec![self.words(parts, 0)],
            (&[mask], true, true) => {
                smallvec![mask, self.share(Kshiftrw, Class::Mask, 2, &[Use(mask), Imm(8)])]
            }
            (&[mask], true, false) => self.widen(Vpmovsxdq, mask),
            _ => parts.into(),
        }
    }

    pub(super) fn mask_operation(&mut self, op: ir::Op, args: &[Value]) -> Mask {
        match (op, args) {
            (ir::Op::Compare(op), &[x, y]) => self.compare_lanes(op, x, y),
            (ir::Op::Splat, &[flag]) => {
                let flag = self.reg(flag);
                let ones = self.update(Neg, flag, &[]);
                Mask::plain(match self.vectors.has_masks {
                    true => self.def(Kmovw, Class::Mask, 2, &[Use(ones)]),
                    false => self.broadcast(ones),
                })
            }
            (ir::Op::Unary(Unary::Not), &[x]) => self.mask(x).inverse(),
            (ir::Op::Binary(op), &[x, y]) => {
                let (x, y) = (self.mask(x), self.mask(y));
                match op {
                    Binary::And => self.both(x, y),
                    Binary::Or => self.either(x, y),
                    _ => self.combine(XOR, &x, &y, x.inverted != y.inverted),
                }
            }
            (ir::Op::Select, &[condition, x, y]) => {
                let [condition, x, y] = [condition, x, y].map(|value| self.mask(value));
                let (x, y) = (self.both(condition.clone(), x), self.both(condition.inverse(), y));
                self.either(x, y)
            }
            _ => unreachable!("{op:?} does not make a mask"),
        }
    }

    fn both(&mut self, x: Mask, y: Mask) -> Mask {
        match (x.inverted, y.inverted) {
            (false, false) => self.combine(AND, &x, &y, false),
            (true, false) => self.combine(AND_NOT, &x, &y, false),
            (false, true) => self.combine(AND_NOT, &y, &x, false),
            (true, true) => self.combine(OR, &x, &y, true),
        }
    }

    fn either(&mut self, x: Mask, y: Mask) -> Mask {
        self.both(x.inverse(), y.inverse()).inverse()
    }

    fn combine(&mut self, logic: Logic, x: &Mask, y: &Mask, inverted: bool) -> Mask {
        let long = x.parts.len() == 2 && y.parts.len() == 2;
        let (x, y) = (self.resize_mask(&x.parts, long), self.resize_mask(&y.parts, long));
        let part = |(x, y): (Reg, Reg)| match self.vectors.has_masks {
            true => self.def(logic[1], Class::Mask, 2, &[Use(x), Use(y)]),
            false => self.vector(logic[0], x, y),
        };
        Mask { parts: x.into_iter().zip(y).map(part).collect(), inverted }
    }

    /// Also compares scalar floats, in the lowest lane.
    pub(super) fn compare_lanes(&mut self, op: Compare, x: Value, y: Value) -> Mask {
        let ty = self.ir.ty(x);
        if ty.is_int() && !self.vectors.has_masks {
            let operands = [self.parts(x), self.parts(y)];
            return self.compare_narrowed(op, [x, y], operands, ty);
        }
        // The predicates of `vcmpps` and of `vpcmpd`, then the same for swapped operands.
        let (floats, integers) = match op {
            Compare::Eq => ([0x00, 0x00], [0, 0]),
            Compare::Ne => ([0x04, 0x04], [4, 4]),
            Compare::Lt => ([0x11, 0x1e], [1, 6]),
            Compare::Le => ([0x12, 0x1d], [2, 5]),
            Compare::ULt => ([0x19, 0x16], [1, 6]),
            Compare::ULe => ([0x1a, 0x15], [2, 5]),
        };
        let (row, predicates) = match op {
            _ if !ty.wide => ([Vcmpss, Vcmpsd], floats),
            _ if ty.is_float() => ([Vcmpps, Vcmppd], floats),
            Compare::ULt | Compare::ULe => ([Vpcmpud, Vpcmpuq], integers),
            _ => ([Vpcmpd, Vpcmpq], integers),
        };
        let swapped = self.ir.constant(x).is_some();
        let class = if self.vectors.has_masks { Class::Mask } else { Vector };
        let parts = self.by_part(if swapped { [y, x] } else { [x, y] }, |s, [x, y]| {
            let args = [Use(x), Rm(y), Imm(predicates[usize::from(swapped)])];
            s.def(sized(row, ty), class, x.bytes, &args)
        });
        Mask { parts, inverted: false }
    }

    /// Compares integers with AVX2, in the cheapest way that their ranges allow. `operands` are their registers,
    /// in lanes of type `ty`.
    fn compare_narrowed(
        &mut self,
        mut op: Compare,
        values: [Value; 2],
        mut operands: [Parts; 2],
        ty: Type,
    ) -> Mask {
        let own = self.ir.ty(values[0]);
        if values.iter().all(|&value| self.ir.bound(value) <= own.ones() >> 1) {
            op = match op {
                Compare::ULt => Compare::Lt,
                Compare::ULe => Compare::Le,
                _ => op,
            };
        }
        // Moving a constant by one saves inverting the result.
        for (side, step) in [(0, -1), (1, 1)] {
            let moved = self.ir.constant(values[side]).and_then(|bits| own.signed(bits).checked_add(step));
            if let (Compare::Le, Some(moved)) = (op, moved.filter(|&moved| own.signed(moved as u64) == moved))
            {
                operands[side].fill(self.constant(lane_bytes(ty), &[moved as u64]));
                op = Compare::Lt;
            }
        }
        let mut mask = Mask::default();
        for (&x, &y) in operands[0].iter().zip(&operands[1]) {
            let (part, inverted) = self.compare_integers(op, x, y, ty);
            mask.parts.push(part);
            mask.inverted = inverted;
        }
        mask
    }

    /// The 64-bit lanes of an `I32` that is a constant or was truncated without loss, if it is not negative.
    fn untruncated(&mut self, value: Value) -> Option<Parts> {
        match self.ir.def(value)? {
            (ir::Op::Const(bits @ ..=0x7fff_ffff), _) => Some(smallvec![self.constant(8, &[bits]); 2]),
            (ir::Op::Convert(Convert::Truncate), &[long]) if self.ir.bound(long) <= 0x7fff_ffff => {
                Some(self.parts(long))
            }
            _ => None,
        }
    }

    /// A condition in the form for AVX2's selects of one type, straight from what it tests. A user that
    /// `takes_sign` may get lanes whose other bits mean nothing.
    fn direct_mask(&mut self, condition: Value, ty: Type, takes_sign: bool) -> Option<Mask> {
        let (ir::Op::Compare(op), &[x, y]) = self.ir.def(condition)? else { return None };
        (self.ir.ty(x).is_int() && !self.vectors.has_masks && self.is_near(condition)).then_some(())?;
        let tested = self
            .made_by(ir::Op::Convert(Convert::Truncate), x)
            .filter(|_| ty.bits() == 64)
            .map_or(x, |args| args[0]);
        if takes_sign && self.ir.constant(y) == Some(0) && self.ir.ty(tested).bits() == ty.bits() {
            match (op, self.made_with(Binary::And, tested)) {
                (Compare::Lt, _) if tested == x => {
                    return Some(Mask { parts: self.parts(x), inverted: false });
                }
                (Compare::Eq | Compare::Ne, Some((word, bit)))
                    if bit.is_power_of_two()
                        && bit <= self.ir.ty(x).ones()
                        && self.cfg.uses[condition] == 1 =>
                {
                    let count = ty.bits() - 1 - bit.ilog2();
                    let parts = self
                        .by_part([word], |s, [word]| s.shift_by(sized([Vpslld, Vpsllq], ty), word, count));
                    return Some(Mask { parts, inverted: op == Compare::Eq });
                }
                _ => {}
            }
        }
        (ty.bits() == 64 && self.ir.ty(x).bits() == 32).then_some(())?;
        let operands = [self.untruncated(x)?, self.untruncated(y)?];
        Some(self.compare_narrowed(op, [x, y], operands, Type::I64))
    }

    /// AVX2 only tests for equal and for signed greater. Gives a mask, and whether it is inverted.
    pub(super) fn compare_integers(&mut self, op: Compare, x: Reg, y: Reg, ty: Type) -> (Reg, bool) {
        let (equal, greater) = (sized([Vpcmpeqd, Vpcmpeqq], ty), sized([Vpcmpgtd, Vpcmpgtq], ty));
        match op {
            Compare::Eq | Compare::Ne => (self.vector(equal, x, y), op == Compare::Ne),
            Compare::Lt => (self.vector(greater, y, x), false),
            Compare::Le => (self.vector(greater, x, y), true),
            _ if ty.bits() == 32 => {
                let bound = self.vector(if op == Compare::ULe { Vpminud } else { Vpmaxud }, x, y);
                (self.vector(equal, bound, x), op == Compare::ULt)
            }
            _ => {
                let [x, y] = [x, y].map(|side| self.vector_by(Vpxor, side, 1 << 63, ty));
                self.compare_integers(if op == Compare::ULt { Compare::Lt } else { Compare::Le }, x, y, ty)
            }
        }
    }

    pub(super) fn select_wide(&mut self, condition: Value, x: Value, y: Value) -> Parts {
        let (ty, lanes) = (self.ir.ty(x), self.lanes() as u64);
        if let Some(bits) = self.known_mask(condition) {
            let pattern: Vec<u64> = (0..lanes).map(|lane| lane + lanes * (!bits >> lane & 1)).collect();
            return self.shuffle_values(&[x, y], &pattern);
        }
        let is_step = |x: Value, y: Value| ty.is_int() && self.made_with(Binary::Add, x) == Some((y, 1));
        let blends = [(x, y), (y, x)].iter().all(|&(x, y)| self.ir.constant(x) != Some(0) && !is_step(x, y));
        let mask = self.direct_mask(condition, ty, blends).unwrap_or_else(|| self.mask(condition));
        let (x, y) = if mask.inverted { (y, x) } else { (x, y) };
        let mut masks = self.resize_mask(&mask.parts, ty.bits() == 64).into_iter();
        let mut next = || masks.next().expect("each part has a mask");
        let is_zero = |value: Value| self.ir.constant(value) == Some(0);
        match (is_zero(x), is_zero(y), self.vectors.has_masks) {
            (_, true, true) => self.by_part([x], |s, [x]| {
                s.def(sized([Vmovups, Vmovupd], ty), Vector, x.bytes, &[Rm(x), Arg::Mask(next().vreg, true)])
            }),
            (_, true, false) => self.by_part([x], |s, [x]| s.vector(Vpand, next(), x)),
            (true, _, false) => self.by_part([y], |s, [y]| s.vector(Vpandn, next(), y)),
            // A lane that is on is -1.
            (.., false) if ty.is_int() && self.made_with(Binary::Add, x) == Some((y, 1)) => {
                self.by_part([y], |s, [y]| s.vector(sized([Vpsubd, Vpsubq], ty), y, next()))
            }
            _ => self.by_part([x, y], |s, [x, y]| s.blend(next(), x, y, ty)),
        }
    }

    /// `x` where the mask is on, and `y` elsewhere.
    pub(super) fn blend(&mut self, mask: Reg, x: Reg, y: Reg, ty: Type) -> Reg {
        match self.vectors.has_masks {
            true => self.def(
                sized([Vblendmps, Vblendmpd], ty),
                Vector,
                x.bytes,
                &[Use(y), Rm(x), Arg::Mask(mask.vreg, false)],
            ),
            false => {
                self.def(sized([Vblendvps, Vblendvpd], ty), Vector, x.bytes, &[Use(y), Rm(x), Use(mask)])
            }
        }
    }

    /// A mask as integers that are `on` or zero.
    pub(super) fn mask_to_integers(&mut self, value: Value, on: u64, ty: Type) -> Parts {
        if on == u64::MAX && !self.vectors.has_masks {
            return self.plain_mask(value, ty.bits() == 64);
        }
        let (mask, on) = (self.mask(value), self.constant(lane_bytes(ty), &[on]));
        let part = |s: &mut Self, part: Reg| match (s.vectors.has_masks, mask.inverted) {
            (false, inverted) => s.vector(if inverted { Vpandn } else { Vpand }, part, on),
            (true, inverted) => {
                let off = s.constant(8, &[0]);
                if inverted { s.blend(part, off, on, ty) } else { s.blend(part, on, off, ty) }
            }
        };
        self.resize_mask(&mask.parts, ty.bits() == 64).into_iter().map(|reg| part(self, reg)).collect()
    }

    pub(super) fn mask_bits(&mut self, value: Value) -> Reg {
        let mask = self.reg(value);
        self.def(if self.vectors.has_masks { Kmovw } else { Vmovmskps }, General, 4, &[Use(mask)])
    }
}
