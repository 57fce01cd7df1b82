//! Scalar conditions. One that is branched on or selects is tested right there, so that it needs no register.

use ferrocl_ir::{self as ir, Compare, Unary, Value};
use iced_x86::Mnemonic::{self, *};
use iced_x86::{Code, ConditionCode as Cc};

use super::{Selector, sized};
use crate::x86::machine::Arg::{self, Imm, Rm, Use};
use crate::x86::machine::Class::General;
use crate::x86::machine::{Op, Reg, Role};

/// The instructions that read one condition.
#[derive(Clone, Copy)]
pub struct Conditional {
    pub jump: Code,
    pub set: Mnemonic,
    pub choose: Mnemonic,
}

pub fn conditional(condition: Cc) -> Conditional {
    let (jump, set, choose) = match condition {
        Cc::e => (Code::Je_rel32_64, Sete, Cmove),
        Cc::ne => (Code::Jne_rel32_64, Setne, Cmovne),
        Cc::l => (Code::Jl_rel32_64, Setl, Cmovl),
        Cc::ge => (Code::Jge_rel32_64, Setge, Cmovge),
        Cc::le => (Code::Jle_rel32_64, Setle, Cmovle),
        Cc::g => (Code::Jg_rel32_64, Setg, Cmovg),
        Cc::b => (Code::Jb_rel32_64, Setb, Cmovb),
        Cc::ae => (Code::Jae_rel32_64, Setae, Cmovae),
        Cc::be => (Code::Jbe_rel32_64, Setbe, Cmovbe),
        Cc::a => (Code::Ja_rel32_64, Seta, Cmova),
        Cc::p => (Code::Jp_rel32_64, Setp, Cmovp),
        Cc::np => (Code::Jnp_rel32_64, Setnp, Cmovnp),
        _ => unreachable!("nothing tests {condition:?}"),
    };
    Conditional { jump, set, choose }
}

fn opposite(condition: Cc) -> Cc {
    conditional(condition).jump.negate_condition_code().condition_code()
}

/// The condition after comparing two integers, in this order or `swapped`.
pub fn integer_condition(op: Compare, swapped: bool) -> Cc {
    let row = match op {
        Compare::Eq => [Cc::e, Cc::e],
        Compare::Ne => [Cc::ne, Cc::ne],
        Compare::Lt => [Cc::l, Cc::g],
        Compare::Le => [Cc::le, Cc::ge],
        Compare::ULt => [Cc::b, Cc::a],
        Compare::ULe => [Cc::be, Cc::ae],
    };
    row[usize::from(swapped)]
}

impl Selector<'_> {
    /// Sets the flags, and gives the condition under which a scalar `Bool` is true.
    pub(super) fn condition(&mut self, value: Value) -> Cc {
        match self.ir.def(value).filter(|_| self.is_near(value)) {
            Some((ir::Op::Unary(Unary::Not), &[inner])) => opposite(self.condition(inner)),
            Some((op @ (ir::Op::Compare(_) | ir::Op::Any | ir::Op::All), args)) => self.test(op, args),
            _ => {
                let flag = self.reg(value);
                self.set_flags(Cmp, &[Rm(flag), Imm(0)]);
                Cc::ne
            }
        }
    }

    /// A comparison, `Any` or `All` as 0 or 1.
    pub(super) fn flag_value(&mut self, op: ir::Op, args: &[Value]) -> Reg {
        let condition = self.test(op, args);
        self.set(condition)
    }

    fn set(&mut self, condition: Cc) -> Reg {
        self.def_as(Op::Set(condition), Role::ReadsFlags, General, 4, &[])
    }

    fn set_flags(&mut self, mnemonic: Mnemonic, args: &[Arg]) {
        self.push(Op::Plain(mnemonic), Role::SetsFlags, args);
    }

    fn test(&mut self, op: ir::Op, args: &[Value]) -> Cc {
        match (op, args) {
            (ir::Op::Compare(op), &[x, y]) if self.ir.ty(x).is_float() => self.compare_floats(op, x, y),
            (ir::Op::Compare(op), &[x, y]) => {
                let swapped = self.small(x).is_some();
                let (x, y) = if swapped { (y, x) } else { (x, y) };
                let (x, y) = (self.reg(x), self.source(y));
                self.set_flags(Cmp, &[if let Imm(_) = y { Rm(x) } else { Use(x) }, y]);
                integer_condition(op, swapped)
            }
            _ => self.test_mask(args[0], op == ir::Op::All),
        }
    }

    /// An unordered result sets the zero, carry and parity flags.
    fn compare_floats(&mut self, op: Compare, x: Value, y: Value) -> Cc {
        let mnemonic = sized([Vucomiss, Vucomisd], self.ir.ty(x));
        let swapped = matches!(op, Compare::Lt | Compare::Le);
        let [first, second] = if swapped { [y, x] } else { [x, y] }.map(|value| self.reg(value));
        self.set_flags(mnemonic, &[Use(first), Rm(second)]);
        let equal = match op {
            Compare::Lt => return Cc::a,
            Compare::Le => return Cc::ae,
            Compare::ULt => return Cc::b,
            Compare::ULe => return Cc::be,
            _ if x == y => Cc::np,
            _ => {
                let (same, ordered) = (self.set(Cc::e), self.set(Cc::np));
                self.set_flags(Test, &[Use(same), Use(ordered)]);
                Cc::ne
            }
        };
        if op == Compare::Eq { equal } else { opposite(equal) }
    }

    fn test_mask(&mut self, value: Value, all: bool) -> Cc {
        let mask = self.mask(value);
        // Any lane of the inverse is on unless all are, and the other way round.
        let all = all != mask.inverted;
        let lanes = match mask.parts[..] {
            [low, high] if !self.vectors.has_masks => {
                self.vector(if all { Vandps } else { Vorps }, low, high)
            }
            _ => self.resize_mask(&mask.parts, false)[0],
        };
        match (self.vectors.has_masks, all) {
            (true, _) => self.set_flags(Kortestw, &[Use(lanes), Use(lanes)]),
            (false, false) => self.set_flags(Vtestps, &[Use(lanes), Use(lanes)]),
            (false, true) => {
                let ones = self.constant(8, &[u64::MAX]);
                self.set_flags(Vtestps, &[Use(lanes), Rm(ones)]);
            }
        }
        let condition = if all { Cc::b } else { Cc::ne };
        if mask.inverted { opposite(condition) } else { condition }
    }
}
