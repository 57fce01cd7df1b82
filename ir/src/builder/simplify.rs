//! Algebraic rules for pure operations. Each keeps every bit of the result, a NaN's sign and payload aside.

use smallvec::SmallVec;

use super::Builder;
use super::bounds::filled;
use crate::{ANY_LANE, Binary, Compare, Convert, Op, Type, Unary, Value, fold};

/// How far down an expression a truncation is pushed in one go, which bounds the recursion.
const TRUNCATE_DEPTH: u32 = 6;

impl Builder {
    /// The operands of a value that is this operation.
    pub fn as_binary(&self, op: Binary, value: Value) -> Option<(Value, Value)> {
        match self.function.def(value)? {
            (Op::Binary(found), &[a, b]) if found == op => Some((a, b)),
            _ => None,
        }
    }

    /// The operands of a value that is this operation with a constant on the right.
    pub fn as_binary_by(&self, op: Binary, value: Value) -> Option<(Value, u64)> {
        let (a, b) = self.as_binary(op, value)?;
        Some((a, self.known(b)?))
    }

    fn operand_of(&self, op: Op, value: Value) -> Option<Value> {
        self.function.def(value).filter(|&(found, _)| found == op).map(|(_, args)| args[0])
    }

    /// Puts a constant on the right of a commutative operation, and otherwise the older value first.
    pub(super) fn order_operands(&self, op: Op, args: &mut [Value]) {
        let commutes = match op {
            Op::Binary(op) => op.commutes(self.ty(args[0]).is_float()),
            Op::Compare(Compare::Eq | Compare::Ne) | Op::Fma => true,
            _ => false,
        };
        let rank = |value: Value| (self.known(value).is_some(), value);
        if commutes && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
    }

    pub(super) fn simplify(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let &last = args.last()?;
        if let Some(value) = self.fold(op, args, ty) {
            return Some(value);
        }
        match op {
            Op::Unary(op) => self.simplify_unary(op, last, ty),
            Op::Binary(op) if ty.is_float() => self.simplify_float(op, args[0], last, ty),
            Op::Binary(op) => self.simplify_integer(op, args[0], last, ty),
            Op::Compare(op) if self.ty(last).is_int() => self.simplify_compare(op, args[0], last, ty),
            Op::Convert(op) => self.simplify_convert(op, last, ty),
            Op::Select => self.simplify_select(args[0], args[1], last, ty),
            Op::Fma if self.known(args[1]) == Some(fold::write(ty, 1.0)) => Some(self.add(args[0], last)),
            Op::Fma if self.known(args[1]) == Some(fold::write(ty, -1.0)) => Some(self.sub(last, args[0])),
            Op::Splat | Op::Extract(_) if self.function.is_undef(last) => Some(self.undef(ty)),
            Op::Splat | Op::Extract(_) | Op::Any | Op::All => self.simplify_across(op, last, ty),
            Op::Shuffle(pattern) => {
                let lanes = &self.function.patterns[pattern];
                let copies =
                    |start: usize| lanes.iter().zip(start as u64..).all(|(&l, at)| l == at || l == ANY_LANE);
                let uniform = args[0] == last
                    && (self.known(last).is_some() || self.operand_of(Op::Splat, last).is_some());
                if uniform || copies(0) { Some(args[0]) } else { copies(lanes.len()).then_some(last) }
            }
            _ => None,
        }
    }

    /// Evaluates an operation on constants, lane by lane where they differ.
    fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let (from, mut lanes) = (self.ty(*args.last()?), 1);
        for &arg in args {
            match self.function.def(arg)? {
                (Op::Const(_), _) => {}
                (Op::Lanes(pattern), _) => lanes = self.function.patterns[pattern].len(),
                _ => return None,
            }
        }
        let lane = |lane: usize| {
            let bits: SmallVec<[u64; 3]> =
                args.iter().filter_map(|&arg| self.known_lane(arg, lane)).collect();
            fold::evaluate(op, from, ty, &bits)
        };
        let lanes = (0..lanes).map(lane).collect::<Option<SmallVec<[u64; 16]>>>()?;
        Some(if ty.wide { self.lanes(ty, &lanes) } else { self.constant(ty, lanes[0]) })
    }

    /// The bits in one lane of a constant.
    pub fn known_lane(&self, value: Value, lane: usize) -> Option<u64> {
        match self.function.def(value)?.0 {
            Op::Const(bits) => Some(bits),
            Op::Lanes(pattern) => Some(self.function.patterns[pattern][lane]),
            _ => None,
        }
    }

    fn simplify_across(&mut self, op: Op, a: Value, ty: Type) -> Option<Value> {
        match (op, self.function.def(a)?) {
            (_, (Op::Const(bits), _)) => Some(self.constant(ty, bits)),
            (Op::Extract(lane), (Op::Lanes(_), _)) => {
                Some(self.constant(ty, self.known_lane(a, lane.into())?))
            }
            // Lanes that are all equal would be a `Const`.
            (Op::Any | Op::All, (Op::Lanes(_), _)) => Some(self.bool(op == Op::Any)),
            (Op::Extract(_) | Op::Any | Op::All, (Op::Splat, &[scalar])) => Some(scalar),
            // The sign can then vanish into a sum or a fused product.
            (Op::Splat, (Op::Unary(Unary::Neg), &[scalar])) if ty.is_float() => {
                let lanes = self.splat(scalar);
                Some(self.neg(lanes))
            }
            _ => None,
        }
    }

    fn simplify_unary(&mut self, op: Unary, a: Value, ty: Type) -> Option<Value> {
        match (op, self.function.def(a)?) {
            (Unary::Neg | Unary::Not, (Op::Unary(inner), &[x])) if inner == op => Some(x),
            (Unary::Not, (Op::Compare(test), &[x, y])) => {
                Some(self.compare(test.negated(self.ty(x).is_float()), y, x))
            }
            (Unary::Abs, _) if ty.is_int() && self.is_non_negative(a) => Some(a),
            _ => None,
        }
    }

    fn simplify_float(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let (Binary::Add | Binary::Sub, Some(b)) = (op, self.operand_of(Op::Unary(Unary::Neg), b)) {
            return Some(if op == Binary::Add { self.sub(a, b) } else { self.add(a, b) });
        }
        let number = fold::read(ty, self.known(b)?);
        let is_power_of_two = number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs());
        match op {
            Binary::Mul if number == 1.0 => Some(a),
            Binary::Mul if number == -1.0 => Some(self.neg(a)),
            Binary::Div if is_power_of_two => Some(self.mul(a, number.recip())),
            Binary::Add | Binary::Sub
                if number == 0.0 && number.is_sign_negative() == (op == Binary::Add) =>
            {
                Some(a)
            }
            _ => None,
        }
    }

    fn simplify_integer(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<Value> {
        use Binary::*;
        if let Some(value) = self.known(b).and_then(|bits| self.simplify_by_constant(op, a, bits, ty)) {
            return Some(value);
        }
        let non_negative = self.is_non_negative(a) && self.is_non_negative(b);
        let inverse = |b: &Builder, x: Value, y: Value| b.operand_of(Op::Unary(Unary::Not), y) == Some(x);
        match op {
            Sub | Xor if a == b => Some(self.constant(ty, 0)),
            And | Or | Min | Max | UMin | UMax if a == b => Some(a),
            And | Or if inverse(self, a, b) => Some(self.constant(ty, if op == Or { u64::MAX } else { 0 })),
            And | Or | Xor if ty.is_int() && self.is_flag(a) && self.is_flag(b) => {
                let (x, y) = (self.ne(a, 0), self.ne(b, 0));
                let flag = self.binary(op, x, y);
                Some(self.zext(flag, ty))
            }
            Add | Or | Xor => self.as_rotate(a, b, ty).or_else(|| self.cancel_sum(op, a, b)),
            Sub => self.simplify_difference(a, b, ty),
            Shl | Shr | UShr | Rotl | Div | UDiv if self.known(a) == Some(0) => Some(a),
            Shr if self.is_non_negative(a) => Some(self.ushr(a, b)),
            Shl | Shr | UShr | Rotl => {
                let (count, _) =
                    self.as_binary_by(And, b).filter(|&(_, mask)| !mask as u32 & (ty.bits() - 1) == 0)?;
                Some(self.binary(op, a, count))
            }
            Div if non_negative => Some(self.udiv(a, b)),
            Min if non_negative => Some(self.umin(a, b)),
            Max if non_negative => Some(self.umax(a, b)),
            UDiv if ty.bits() == 64 && self.bound(a) | self.bound(b) <= u32::MAX.into() => {
                let (x, y) = (self.truncate(a), self.truncate(b));
                let quotient = self.udiv(x, y);
                Some(self.zext(quotient, ty))
            }
            _ => None,
        }
    }

    /// Whether an integer is a `Bool` extended with zeros.
    fn is_flag(&self, value: Value) -> bool {
        self.operand_of(Op::Convert(Convert::ZExt), value).is_some_and(|inner| self.ty(inner).is_bool())
    }

    fn simplify_by_constant(&mut self, op: Binary, a: Value, bits: u64, ty: Type) -> Option<Value> {
        use Binary::*;
        let (ones, width, bound) = (ty.ones(), u64::from(ty.bits()), self.bound(a));
        let shifts = matches!(op, Shl | Shr | UShr | Rotl);
        Some(match op {
            _ if shifts && bits >= width => self.binary(op, a, bits % width),
            Add | Sub | Or | Xor | Shl | Shr | UShr | Rotl | UMax if bits == 0 => a,
            Mul | Div | UDiv if bits == 1 => a,
            Mul | And | UMin | MulHi | UMulHi if bits == 0 => self.constant(ty, 0),
            And if filled(bound) & !bits == 0 => a,
            And if filled(bound) & bits == 0 => self.constant(ty, 0),
            UMin if bound <= bits => a,
            Or if bits == ones => self.constant(ty, ones),
            Xor if bits == ones => self.not(a),
            Mul | Div if bits == ones => self.neg(a),
            Sub => self.add(a, bits.wrapping_neg()),
            Mul if bits.is_power_of_two() => self.shl(a, bits.trailing_zeros()),
            UDiv if bits.is_power_of_two() => self.ushr(a, bits.trailing_zeros()),
            UDiv if bound < bits => self.constant(ty, 0),
            UShr if bound >> bits == 0 => self.constant(ty, 0),
            Shr | UShr
                if self
                    .as_binary_by(Shl, a)
                    .is_some_and(|(x, n)| n == bits && self.bound(x) <= ones >> 1 >> n) =>
            {
                self.as_binary(Shl, a)?.0
            }
            Add | Mul | And | Or | Xor => {
                let (x, inner) = self.as_binary_by(op, a)?;
                self.binary(op, x, fold::evaluate(Op::Binary(op), ty, ty, &[inner, bits])?)
            }
            Shl | Shr | UShr => {
                let (x, inner) = self.as_binary_by(op, a).filter(|&(_, inner)| inner + bits < width)?;
                self.binary(op, x, inner + bits)
            }
            _ => return None,
        })
    }

    /// `x << n | x >> (width - n)`, where the two have no bit in common.
    fn as_rotate(&mut self, a: Value, b: Value, ty: Type) -> Option<Value> {
        [(a, b), (b, a)].into_iter().find_map(|(left, right)| {
            let ((x, up), (y, down)) =
                (self.as_binary_by(Binary::Shl, left)?, self.as_binary_by(Binary::UShr, right)?);
            (x == y && up + down == u64::from(ty.bits())).then(|| self.rotl(x, up))
        })
    }

    /// `x + (y - x)`, and the same for a value's high and low bits.
    fn cancel_sum(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        [(a, b), (b, a)].into_iter().find_map(|(x, y)| match self.function.def(y)? {
            (Op::Binary(Binary::Sub), &[whole, part]) if op == Binary::Add && part == x => Some(whole),
            _ => {
                let (whole, low) = self.as_binary_by(Binary::And, y)?;
                (self.low_bits_cleared(x)? == (whole, low)).then_some(whole)
            }
        })
    }

    /// For `x >> n << n`, `x` and the mask of its `n` low bits.
    fn low_bits_cleared(&self, value: Value) -> Option<(Value, u64)> {
        let (shifted, up) = self.as_binary_by(Binary::Shl, value)?;
        let (x, down) = self.as_binary_by(Binary::UShr, shifted)?;
        (up == down).then_some((x, (1 << up) - 1))
    }

    fn simplify_difference(&mut self, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let Some((_, low)) = self.low_bits_cleared(b).filter(|&(x, _)| x == a) {
            return Some(self.and(a, low));
        }
        if self.known(a) == Some(0) && ty.is_int() {
            return Some(self.neg(b));
        }
        if let Some((x, y)) = self.as_binary(Binary::UMax, a)
            && self.as_binary(Binary::UMin, b) == Some((x, y))
            && self.is_non_negative(a)
        {
            let difference = self.sub(x, y);
            return Some(self.abs(difference));
        }
        let (x, y) = self.as_binary(Binary::Add, a)?;
        if x == b { Some(y) } else { (y == b).then_some(x) }
    }

    fn simplify_compare(&mut self, op: Compare, a: Value, b: Value, ty: Type) -> Option<Value> {
        use Compare::*;
        let holds_if_equal = matches!(op, Eq | Le | ULe);
        let unsigned = !matches!(op, Lt | Le) || (self.is_non_negative(a) && self.is_non_negative(b));
        let least = |value: Value| self.known(value).unwrap_or(0);
        let answer = match op {
            _ if a == b => Some(holds_if_equal),
            _ if !unsigned => None,
            _ if self.bound(a) < least(b) => Some(op != Eq),
            _ if self.bound(b) < least(a) => Some(op == Ne),
            Le | ULe if self.bound(a) == least(b) => Some(true),
            Lt | ULt if self.bound(b) == least(a) => Some(false),
            _ => None,
        };
        if let Some(answer) = answer {
            return Some(self.constant(ty, answer.into()));
        }
        if let (Eq | Ne, Some(0)) = (op, self.known(b))
            && let Some((Op::Convert(Convert::SExt | Convert::ZExt), &[inner])) = self.function.def(a)
        {
            return Some(match (self.ty(inner).is_bool(), op) {
                (true, Ne) => inner,
                (true, _) => self.not(inner),
                (false, _) => self.compare(op, inner, 0),
            });
        }
        if let (Lt, Some(0)) = (op, self.known(b))
            && let Some(flag) =
                self.operand_of(Op::Convert(Convert::SExt), a).filter(|&x| self.ty(x).is_bool())
        {
            return Some(flag);
        }
        if self.ty(a).bits() == 32 {
            return None;
        }
        // Extending keeps the order, so compare what was extended.
        let narrow = match op {
            _ if self.fits_i32(a) && self.fits_i32(b) => op,
            _ if self.bound(a) | self.bound(b) > u32::MAX.into() => return None,
            Lt => ULt,
            Le => ULe,
            _ => op,
        };
        let (x, y) = (self.truncate(a), self.truncate(b));
        Some(self.compare(narrow, x, y))
    }

    /// Whether an `I64` is its own low half, sign-extended.
    fn fits_i32(&self, value: Value) -> bool {
        self.bound(value) <= i32::MAX as u64
            || self.operand_of(Op::Convert(Convert::SExt), value).is_some()
            || self.known(value).is_some_and(|bits| i32::try_from(bits as i64).is_ok())
    }

    fn simplify_convert(&mut self, op: Convert, a: Value, ty: Type) -> Option<Value> {
        use Convert::*;
        let from = self.ty(a);
        match (op, self.function.def(a)) {
            (_, Some((Op::Undef, _))) if op == Bitcast => Some(self.undef(ty)),
            (Bitcast, Some((Op::Convert(Bitcast), &[x]))) => Some(x),
            (Resize, Some((Op::Convert(Resize), &[x]))) if ty.bits() == 32 => Some(x),
            (ToHalf, Some((Op::Convert(FromHalf), &[x]))) => Some(x),
            (SExt | ZExt, Some((Op::Convert(inner), &[x]))) if inner == op => Some(self.convert(op, x, ty)),
            (SExt, _) if from.is_int() && self.is_non_negative(a) => Some(self.zext(a, ty)),
            (FromUnsigned, _) if self.is_non_negative(a) => Some(self.convert(FromSigned, a, ty)),
            (FromSigned, _) if from.bits() == 64 && self.fits_i32(a) => {
                let narrow = self.truncate(a);
                Some(self.convert(FromSigned, narrow, ty))
            }
            (Truncate, _) => self.push_truncate(a, TRUNCATE_DEPTH),
            (Resize, _) if ty.bits() == 32 => self.in_single(a),
            _ => None,
        }
    }

    /// The low half of an `I64` from 32-bit operations, where its leaves are all at hand in 32 bits.
    fn push_truncate(&mut self, value: Value, depth: u32) -> Option<Value> {
        use Binary::*;
        let ty = Type::I32.with_wide(self.ty(value).wide);
        match self.function.def(value)? {
            (Op::Const(bits), _) => Some(self.constant(ty, bits)),
            (Op::Convert(op @ (Convert::SExt | Convert::ZExt)), &[x]) => Some(self.convert(op, x, ty)),
            (Op::Binary(op), &[x, y]) if depth > 0 => {
                let exact = match op {
                    Add | Sub | Mul | And | Or | Xor => true,
                    Shl => self.bound(y) < 32,
                    UShr => self.bound(y) < 32 && self.bound(x) <= u32::MAX.into(),
                    _ => false,
                };
                exact.then_some(())?;
                let (x, y) = (self.push_truncate(x, depth - 1)?, self.push_truncate(y, depth - 1)?);
                Some(self.binary(op, x, y))
            }
            _ => None,
        }
    }

    /// One operation on two singles, done in double and rounded, is the operation in single.
    fn in_single(&mut self, double: Value) -> Option<Value> {
        let (Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::Div)), &[x, y]) =
            self.function.def(double)?
        else {
            return None;
        };
        let is_single = |value: Value| match self.known(value).map(f64::from_bits) {
            Some(number) => f64::from(number as f32) == number,
            None => self.operand_of(Op::Convert(Convert::Resize), value).is_some(),
        };
        (is_single(x) && is_single(y)).then_some(())?;
        let [x, y] = [x, y].map(|value| self.convert(Convert::Resize, value, Type::F32));
        Some(self.binary(op, x, y))
    }

    fn simplify_select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let Some(bit) = self.known(condition) {
            return Some([b, a][bit as usize]);
        }
        if a == b || self.function.is_undef(b) {
            return Some(a);
        }
        if self.function.is_undef(a) {
            return Some(b);
        }
        match (self.known(a), self.known(b)) {
            (Some(1), _) if ty.is_bool() => return Some(self.or(condition, b)),
            (_, Some(0)) if ty.is_bool() => return Some(self.and(condition, a)),
            (Some(_), _) | (_, Some(_)) if ty.is_bool() => {
                let opposite = self.not(condition);
                return Some(if self.known(a) == Some(0) {
                    self.and(opposite, b)
                } else {
                    self.or(opposite, a)
                });
            }
            (Some(1), Some(0)) if ty.is_int() => return Some(self.zext(condition, ty)),
            (Some(bits), Some(0)) if ty.is_int() && bits == ty.ones() => {
                return Some(self.sext(condition, ty));
            }
            _ => {}
        }
        if ty.is_int()
            && [a, b].iter().all(|&value| self.is_flag(value) || self.known(value).is_some_and(|n| n < 2))
        {
            let (x, y) = (self.ne(a, 0), self.ne(b, 0));
            let flag = self.select(condition, x, y);
            return Some(self.zext(flag, ty));
        }
        match self.function.def(condition)? {
            (Op::Unary(Unary::Not), &[opposite]) => Some(self.select(opposite, b, a)),
            (Op::Compare(test), &[x, y]) if (x, y) == (a, b) || (x, y) == (b, a) => {
                let (least, most) = match test {
                    Compare::Lt => (Binary::Min, Binary::Max),
                    Compare::Le if ty.is_int() => (Binary::Min, Binary::Max),
                    Compare::ULt | Compare::ULe if ty.is_int() => (Binary::UMin, Binary::UMax),
                    _ => return None,
                };
                Some(self.binary(if x == a { least } else { most }, a, b))
            }
            _ => None,
        }
    }
}
