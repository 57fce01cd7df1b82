//! Translates the operations that work lane by lane.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use ferrocl_ir::{Binary, Compare, Convert, Op, Type, Unary, Value, fold};
use smallvec::smallvec;

use super::translate::{LANES, Parts, Translator, part_count, part_type};

impl Translator<'_> {
    /// `x` is the first operand.
    pub fn arithmetic(&mut self, op: Op, args: &[Value], x: Parts, ty: Type) -> Parts {
        let (from, parts) = (self.function.ty(args[0]), 0..x.len());
        match op {
            Op::Unary(op) => x.iter().map(|&x| self.unary(op, x, ty)).collect(),
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::UShr | Binary::Rotl)) if ty.wide => {
                let count = match self.function.def(args[1]) {
                    Some((Op::Const(bits), _)) => self.constant(ty.lane(), &[bits])[0],
                    Some((Op::Splat, &[count])) => self.scalar(count),
                    _ => unreachable!("other counts are expanded"),
                };
                x.iter().map(|&x| self.binary(op, x, count, ty)).collect()
            }
            Op::Binary(op) => {
                let y = self.parts(args[1]);
                parts.map(|at| self.binary(op, x[at], y[at], ty)).collect()
            }
            Op::Compare(op) => {
                let y = self.parts(args[1]);
                let masks: Parts = parts.map(|at| self.compare(op, x[at], y[at], from)).collect();
                if masks.len() == 2 { smallvec![self.low_words(&masks)] } else { masks }
            }
            Op::Fma => {
                let (y, z) = (self.parts(args[1]), self.parts(args[2]));
                parts.map(|at| self.b.ins().fma(x[at], y[at], z[at])).collect()
            }
            Op::Select => {
                let (y, z) = (self.parts(args[1]), self.parts(args[2]));
                let masks = if part_count(ty) == 2 { self.widen(x[0], true) } else { x };
                (0..y.len()).map(|at| self.select(masks[at], y[at], z[at], ty)).collect()
            }
            Op::Convert(op) if ty.wide => self.convert_wide(op, x, from, ty),
            Op::Convert(op) => smallvec![self.convert(op, x[0], from, ty)],
            _ => unreachable!("{op:?} does not reach a back end"),
        }
    }

    fn unary(&mut self, op: Unary, x: clif::Value, ty: Type) -> clif::Value {
        if op == Unary::Not && ty == Type::BOOL {
            let one = self.b.ins().iconst(types::I8, 1);
            return self.b.ins().bxor(x, one);
        }
        let ins = self.b.ins();
        match op {
            Unary::Neg if ty.is_float() => ins.fneg(x),
            Unary::Abs if ty.is_float() => ins.fabs(x),
            Unary::Neg => ins.ineg(x),
            Unary::Abs => ins.iabs(x),
            Unary::Not => ins.bnot(x),
            Unary::Clz => ins.clz(x),
            Unary::Ctz => ins.ctz(x),
            Unary::Popcount => ins.popcnt(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Trunc => ins.trunc(x),
            Unary::Nearest => ins.nearest(x),
            Unary::RecipEstimate | Unary::RsqrtEstimate => unreachable!("estimates are expanded"),
        }
    }

    fn binary(&mut self, op: Binary, x: clif::Value, y: clif::Value, ty: Type) -> clif::Value {
        use Binary::*;
        if matches!(op, Min | Max | UMin | UMax) && (ty.is_float() || part_count(ty) == 2) {
            let less = if matches!(op, Min | Max) { Compare::Lt } else { Compare::ULt };
            let (low, high) = if matches!(op, Min | UMin) { (x, y) } else { (y, x) };
            let first = self.compare(less, low, high, ty);
            return self.select(first, x, y, ty);
        }
        if op == Rotl && ty.wide {
            let back = self.b.ins().ineg(y);
            let (high, low) = (self.b.ins().ishl(x, y), self.b.ins().ushr(x, back));
            return self.b.ins().bor(high, low);
        }
        let ins = self.b.ins();
        match op {
            Add if ty.is_float() => ins.fadd(x, y),
            Sub if ty.is_float() => ins.fsub(x, y),
            Mul if ty.is_float() => ins.fmul(x, y),
            Div if ty.is_float() => ins.fdiv(x, y),
            Add => ins.iadd(x, y),
            Sub => ins.isub(x, y),
            Mul => ins.imul(x, y),
            Div => ins.sdiv(x, y),
            UDiv => ins.udiv(x, y),
            MulHi => ins.smulhi(x, y),
            UMulHi => ins.umulhi(x, y),
            And => ins.band(x, y),
            Or => ins.bor(x, y),
            Xor => ins.bxor(x, y),
            Shl => ins.ishl(x, y),
            Shr => ins.sshr(x, y),
            UShr => ins.ushr(x, y),
            Rotl => ins.rotl(x, y),
            Min => ins.smin(x, y),
            Max => ins.smax(x, y),
            UMin => ins.umin(x, y),
            UMax => ins.umax(x, y),
        }
    }

    fn compare(&mut self, op: Compare, x: clif::Value, y: clif::Value, ty: Type) -> clif::Value {
        if ty.is_float() && matches!(op, Compare::ULt | Compare::ULe) {
            // Not every target has the unordered comparisons.
            let opposite = self.compare(op.negated(true), y, x, ty);
            return self.unary(Unary::Not, opposite, Type::BOOL.with_wide(ty.wide));
        }
        let (integer, float) = match op {
            Compare::Eq => (IntCC::Equal, FloatCC::Equal),
            Compare::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
            Compare::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            Compare::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Compare::ULt => (IntCC::UnsignedLessThan, FloatCC::UnorderedOrLessThan),
            Compare::ULe => (IntCC::UnsignedLessThanOrEqual, FloatCC::UnorderedOrLessThanOrEqual),
        };
        if ty.is_float() { self.b.ins().fcmp(float, x, y) } else { self.b.ins().icmp(integer, x, y) }
    }

    fn select(&mut self, mask: clif::Value, x: clif::Value, y: clif::Value, ty: Type) -> clif::Value {
        if !ty.wide {
            return self.b.ins().select(mask, x, y);
        }
        let mask = self.cast(part_type(ty), mask);
        self.b.ins().bitselect(mask, x, y)
    }

    fn widen(&mut self, x: clif::Value, signed: bool) -> Parts {
        if signed {
            smallvec![self.b.ins().swiden_low(x), self.b.ins().swiden_high(x)]
        } else {
            smallvec![self.b.ins().uwiden_low(x), self.b.ins().uwiden_high(x)]
        }
    }

    fn low_words(&mut self, x: &[clif::Value]) -> clif::Value {
        let words = [x[0], x[1]].map(|part| self.cast(types::I32X4, part));
        self.shuffle(&words, &[0, 2, 4, 6])
    }

    /// Converts between registers with as many lanes.
    fn convert(&mut self, op: Convert, x: clif::Value, from: Type, to: Type) -> clif::Value {
        let part = part_type(to);
        match op {
            Convert::SExt if from.is_bool() => self.b.ins().bmask(part, x),
            Convert::SExt => self.b.ins().sextend(part, x),
            Convert::ZExt => self.b.ins().uextend(part, x),
            Convert::Truncate => self.b.ins().ireduce(part, x),
            Convert::FromSigned => self.b.ins().fcvt_from_sint(part, x),
            Convert::ToSigned => {
                let sign = 1u64 << (to.bits() - 1);
                let limit = self.constant(from, &[fold::write(from, sign as f64); LANES])[0];
                let (fits, least) =
                    (self.compare(Compare::Lt, x, limit, from), self.constant(to, &[sign; LANES]));
                let saturated = self.b.ins().fcvt_to_sint_sat(part, x);
                self.select(fits, saturated, least[0], to)
            }
            Convert::Resize if to.bits() == 64 => self.b.ins().fpromote(part, x),
            Convert::Resize => self.b.ins().fdemote(part, x),
            Convert::Bitcast => self.cast(part, x),
            _ => unreachable!("{op:?} is expanded"),
        }
    }

    fn convert_wide(&mut self, op: Convert, mut x: Parts, from: Type, to: Type) -> Parts {
        let long = to.bits() == 64;
        match op {
            Convert::SExt | Convert::ZExt => {
                if op == Convert::ZExt && from.is_bool() {
                    x[0] = self.b.ins().ineg(x[0]);
                }
                if long { self.widen(x[0], op == Convert::SExt) } else { x }
            }
            Convert::Truncate => smallvec![self.low_words(&x)],
            Convert::Resize if long => {
                let high = self.shuffle(&x, &[2, 3, 2, 3]);
                [x[0], high].iter().map(|&pair| self.b.ins().fvpromote_low(pair)).collect()
            }
            Convert::Resize => {
                let pairs = [x[0], x[1]].map(|part| self.b.ins().fvdemote(part));
                smallvec![self.shuffle(&pairs, &[0, 1, 4, 5])]
            }
            _ => {
                let x = if op == Convert::FromSigned && long { self.widen(x[0], true) } else { x };
                x.iter().map(|&x| self.convert(op, x, from, to)).collect()
            }
        }
    }
}
