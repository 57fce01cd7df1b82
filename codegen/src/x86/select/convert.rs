//! Conversions, and moves between scalars and lanes.

use ferrocl_ir::{self as ir, Binary, Convert, Type, Value};
use iced_x86::Mnemonic::{self, *};
use smallvec::smallvec;

use super::{Parts, Selector, lane_bytes, sized};
use crate::x86::machine::Arg::{self, Imm, Rm, Use};
use crate::x86::machine::Class::{General, Vector};
use crate::x86::machine::Reg;

/// `vcvtps2ph`'s rounding mode.
const TO_NEAREST: Arg = Imm(0);

impl Selector<'_> {
    pub(super) fn convert_scalar(&mut self, op: Convert, value: Value, to: Type) -> Reg {
        let (from, x, bytes) = (self.ir.ty(value), self.reg(value), lane_bytes(to));
        match op {
            Convert::Truncate => x.view(4),
            Convert::ZExt => self.zero_extended(value).view(bytes),
            Convert::SExt if from.is_bool() => {
                let flag = self.zero_extended(value).view(bytes);
                self.update(Neg, flag, &[])
            }
            Convert::SExt => self.sign_extended(value),
            Convert::Bitcast => self.cross(x),
            Convert::FromSigned => {
                let rest = self.constant(8, &[0]).view(16);
                self.def(sized([Vcvtsi2ss, Vcvtsi2sd], to), Vector, bytes, &[Use(rest), Rm(x)])
            }
            Convert::ToSigned => self.def(sized([Vcvttss2si, Vcvttsd2si], from), General, bytes, &[Rm(x)]),
            Convert::Resize => self.def(sized([Vcvtsd2ss, Vcvtss2sd], to), Vector, bytes, &[Use(x), Use(x)]),
            Convert::FromHalf => {
                let half = self.cross(x);
                self.def(Vcvtph2ps, Vector, 4, &[Use(half)])
            }
            Convert::ToHalf => {
                let halves = self.def(Vcvtps2ph, Vector, 4, &[Use(x), TO_NEAREST]);
                let bits = self.cross(halves);
                self.def(Movzx, General, 4, &[Use(bits.view(2))])
            }
            Convert::FromUnsigned | Convert::ToUnsigned => unreachable!("{op:?} is expanded"),
        }
    }

    /// Whether an `I32` comes from an instruction with a 32-bit result, which clears the upper half.
    fn is_clean(&self, value: Value) -> bool {
        matches!(self.ir.def(value), Some((ir::Op::Load(_) | ir::Op::Binary(_) | ir::Op::Compare(_), _)))
    }

    fn zero_extended(&mut self, value: Value) -> Reg {
        let x = self.reg(value);
        if self.is_clean(value) { x } else { self.def(Mov, General, 4, &[Rm(x)]) }
    }

    pub(super) fn sign_extended(&mut self, value: Value) -> Reg {
        let x = self.reg(value);
        let is_whole = match self.ir.def(value) {
            Some((ir::Op::Extract(_), &[vector])) => self.is_read_whole(vector),
            _ => self.is_clean(value) && self.ir.bound(value) <= i32::MAX as u64,
        };
        if is_whole {
            return x.view(8);
        }
        self.share(Movsxd, General, 8, &[Rm(x)])
    }

    /// Moves a scalar from a general register to a vector, or back.
    pub(super) fn cross(&mut self, x: Reg) -> Reg {
        let mnemonic = if x.bytes == 8 { Vmovq } else { Vmovd };
        match x.vreg.class() {
            General => self.def(mnemonic, Vector, x.bytes, &[Rm(x)]),
            _ => self.def(mnemonic, General, x.bytes, &[Use(x)]),
        }
    }

    pub(super) fn convert_wide(&mut self, op: Convert, x: Value, to: Type) -> Parts {
        let (from, bytes) = (self.ir.ty(x), self.vectors.bytes);
        // By the size of the operand's lanes, and then of the result's.
        let table = match op {
            Convert::Bitcast => return self.parts(x),
            Convert::SExt if from.is_bool() => return self.mask_to_integers(x, u64::MAX, to),
            Convert::ZExt if from.is_bool() => return self.mask_to_integers(x, 1, to),
            Convert::Truncate => return smallvec![self.truncate(x)],
            Convert::FromHalf => {
                let words = self.reg(x);
                let halves = self.narrow(words, 2);
                return smallvec![self.def(Vcvtph2ps, Vector, bytes, &[Rm(halves)])];
            }
            Convert::ToHalf => {
                let singles = self.reg(x);
                let halves = self.def(Vcvtps2ph, Vector, bytes / 2, &[Use(singles), TO_NEAREST]);
                return smallvec![self.def(Vpmovzxwd, Vector, bytes, &[Rm(halves)])];
            }
            Convert::SExt => [[Vpmovsxdq; 2]; 2],
            Convert::ZExt => [[Vpmovzxdq; 2]; 2],
            Convert::Resize => [[Vcvtps2pd; 2], [Vcvtpd2ps; 2]],
            Convert::FromSigned => [[Vcvtdq2ps, Vcvtdq2pd], [Vcvtqq2ps, Vcvtqq2pd]],
            Convert::FromUnsigned => [[Vcvtudq2ps, Vcvtudq2pd], [Vcvtuqq2ps, Vcvtuqq2pd]],
            Convert::ToSigned => [[Vcvttps2dq, Vcvttps2qq], [Vcvttpd2dq, Vcvttpd2qq]],
            Convert::ToUnsigned => [[Vcvttps2udq, Vcvttps2uqq], [Vcvttpd2udq, Vcvttpd2uqq]],
        };
        let mnemonic = sized(sized(table, from), to);
        if from.bits() < to.bits() {
            let x = self.reg(x);
            return self.widen(mnemonic, x);
        }
        let narrows = from.bits() > to.bits();
        let parts = self.by_part([x], |s, [x]| s.def(mnemonic, Vector, bytes >> u8::from(narrows), &[Rm(x)]));
        if narrows { smallvec![self.concatenate(&parts)] } else { parts }
    }

    fn truncate(&mut self, x: Value) -> Reg {
        let (whole, word) = match self.made_with(Binary::UShr, x) {
            Some((whole, 32)) => (whole, 1),
            _ => (x, 0),
        };
        if word == 1
            && let Some(upper) = self.narrow_upper_product(whole)
        {
            return upper;
        }
        let parts = self.parts(whole);
        self.words(&parts, word)
    }

    /// The low (0) or high (1) words of 64-bit lanes.
    pub(super) fn words(&mut self, parts: &[Reg], word: usize) -> Reg {
        let pattern: Vec<_> = (0..self.lanes()).map(|lane| Some(2 * lane + word)).collect();
        self.shuffle(parts, &pattern)
    }

    /// Runs an instruction that doubles the size of lanes on each half of a vector.
    pub(super) fn widen(&mut self, mnemonic: Mnemonic, x: Reg) -> Parts {
        let part = |at: u8| {
            let half = self.piece(x, x.bytes / 2, at);
            self.share(mnemonic, Vector, x.bytes, &[Rm(half)])
        };
        (0..2).map(part).collect()
    }

    /// The low bytes of each 32-bit lane, side by side.
    pub(super) fn narrow(&mut self, x: Reg, lane_bytes: u8) -> Reg {
        let bytes = x.bytes / 4 * lane_bytes;
        if self.vectors.has_masks {
            return self.def(if lane_bytes == 1 { Vpmovdb } else { Vpmovdw }, Vector, bytes, &[Use(x)]);
        }
        let order =
            self.constant(1, if lane_bytes == 1 { &[0, 4, 8, 12] } else { &[0, 1, 4, 5, 8, 9, 12, 13] });
        let packed = self.vector(Vpshufb, x, order);
        let [low, high] = [0, 1].map(|at| self.piece(packed, 16, at));
        self.vector(if lane_bytes == 1 { Vpunpckldq } else { Vpunpcklqdq }, low, high).view(bytes)
    }

    /// One 16-byte or 32-byte piece of a vector.
    pub(super) fn piece(&mut self, x: Reg, bytes: u8, at: u8) -> Reg {
        if at == 0 {
            return x.view(bytes);
        }
        self.share(
            if bytes == 16 { Vextractf128 } else { Vextractf64x4 },
            Vector,
            bytes,
            &[Use(x), Imm(at.into())],
        )
    }

    /// Lays equal pieces of at least 16 bytes end to end.
    pub(super) fn concatenate(&mut self, pieces: &[Reg]) -> Reg {
        if let &[only] = pieces {
            return only;
        }
        let (low, high) = pieces.split_at(pieces.len() / 2);
        let (low, high) = (self.concatenate(low), self.concatenate(high));
        let mnemonic = if low.bytes == 16 { Vinsertf128 } else { Vinsertf64x4 };
        self.def(mnemonic, Vector, 2 * low.bytes, &[Use(low.view(2 * low.bytes)), Rm(high), Imm(1)])
    }

    pub(super) fn splat(&mut self, scalar: Value) -> Reg {
        if let Some((ir::Op::Extract(lane), &[vector])) = self.ir.def(scalar)
            && self.is_near(scalar)
        {
            return self.shuffle_values(&[vector], &vec![lane.into(); self.lanes()])[0];
        }
        let scalar = self.reg(scalar);
        self.broadcast(scalar)
    }

    pub(super) fn broadcast(&mut self, x: Reg) -> Reg {
        let x = if x.vreg.class() == General { self.cross(x) } else { x };
        self.def(if x.bytes == 8 { Vbroadcastsd } else { Vbroadcastss }, Vector, self.vectors.bytes, &[Rm(x)])
    }

    fn is_read_whole(&self, vector: Value) -> bool {
        self.cfg.uses[vector] >= self.lanes() as u32
    }

    /// One of the lanes of a vector that is read whole, extended to 64 bits. Moves out of vectors are scarce, so
    /// 32-bit lanes leave in pairs.
    pub(super) fn integer_lane(&mut self, x: Reg, lane: usize, size: usize, is_signed: bool) -> Reg {
        let piece = self.piece(x, 16, (lane * size / 16) as u8);
        let pair = match lane * size % 16 / 8 {
            0 => self.share(Vmovq, General, 8, &[Use(piece)]),
            _ => self.share(Vpextrq, General, 8, &[Use(piece), Imm(1)]),
        };
        match (size, lane % 2) {
            (4, 0) if is_signed => self.share(Movsxd, General, 8, &[Rm(pair.view(4))]),
            (4, 0) => self.share(Mov, General, 4, &[Rm(pair.view(4))]).view(8),
            (4, _) => self.update(Sar, pair, &[Imm(32)]),
            _ => pair,
        }
    }

    pub(super) fn may_be_negative(&self, value: Value) -> bool {
        self.ir.bound(value) > i32::MAX as u64
    }

    pub(super) fn extract(&mut self, vector: Value, lane: usize) -> Reg {
        let (ty, parts) = (self.ir.ty(vector).lane(), self.parts(vector));
        let (size, lanes) = (lane_bytes(ty), self.lanes() / parts.len());
        let (part, offset) = (parts[lane / lanes], (lane % lanes) as u8 * size);
        if ty == Type::I32 && self.is_read_whole(vector) {
            return self.integer_lane(part, lane, 4, self.may_be_negative(vector)).view(4);
        }
        let piece = self.piece(part, 16, offset / 16);
        match (offset % 16 / size, ty.is_float()) {
            (0, true) => piece.view(size),
            (0, false) => self.cross(piece.view(size)),
            (at, true) => {
                self.def(sized([Vpermilps, Vpermilpd], ty), Vector, size, &[Use(piece), Imm(at.into())])
            }
            (at, false) => {
                self.def(sized([Vpextrd, Vpextrq], ty), General, size, &[Use(piece), Imm(at.into())])
            }
        }
    }
}
