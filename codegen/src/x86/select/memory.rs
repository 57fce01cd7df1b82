//! Accesses with one address: scalars, consecutive lanes and atomics.

use ferrocl_ir::{self as ir, Access, Atomic, Binary, Mem, MemoryOperands, Type, Value};
use iced_x86::Mnemonic::{self, *};
use smallvec::{SmallVec, smallvec};

use super::{Parts, Selector, lane_bytes, sized};
use crate::expand::is_scattered;
use crate::x86::machine::Arg::{self, FixedDef, FixedUse, Imm, Tied, Use};
use crate::x86::machine::Class::General;
use crate::x86::machine::{Address, Op, RAX, Reg, Role};

/// The instructions that load an element as a scalar, and consecutive ones as lanes.
pub fn loads(mem: Mem) -> [Mnemonic; 2] {
    match mem {
        Mem::I8 => [Movsx, Vpmovsxbd],
        Mem::U8 => [Movzx, Vpmovzxbd],
        Mem::I16 => [Movsx, Vpmovsxwd],
        Mem::U16 => [Movzx, Vpmovzxwd],
        Mem::I32 => [Mov, Vmovups],
        Mem::I64 => [Mov, Vmovupd],
        Mem::F32 => [Vmovss, Vmovups],
        Mem::F64 => [Vmovsd, Vmovupd],
    }
}

impl Selector<'_> {
    fn address(&mut self, access: Access, operands: MemoryOperands<Value>) -> Address {
        let address = self.sum(&[operands.base], access.offset, operands.index.is_none());
        let Some(index) = operands.index else { return address };
        Address { index: Some(self.sign_extended(index)), ..address }
    }

    /// The bytes of memory that one register of a value takes.
    fn span(&self, mem: Mem, ty: Type) -> u8 {
        mem.bytes() as u8 * if ty.wide { self.vectors.bytes / lane_bytes(ty) } else { 1 }
    }

    pub(super) fn load(&mut self, access: Access, args: &[Value], ty: Type) -> SmallVec<[Parts; 1]> {
        let operands = access.operands(args);
        if is_scattered(self.ir, operands) {
            return self.gather(access, operands);
        }
        let (address, span) = (self.address(access, operands), self.span(access.mem, ty));
        let masks = operands.mask.map(|mask| self.plain_mask(mask, ty.bits() == 64));
        let mnemonic = loads(access.mem)[usize::from(ty.wide)];
        let role = match access {
            Access { volatile: true, .. } => Role::Effect,
            Access { masked: false, .. } if access.mem.bytes() >= 4 => Role::Copy,
            _ => Role::Pure,
        };
        let part = |at: usize| {
            let (result, memory) = (self.register_for(ty), address.at(at as i32 * i32::from(span), span));
            match masks.as_ref().map(|masks| masks[at]) {
                None => self.push(Op::Plain(mnemonic), role, &[Arg::Def(result), memory]),
                Some(mask) if self.vectors.has_masks => {
                    self.push(
                        Op::Plain(mnemonic),
                        role,
                        &[Arg::Def(result), memory, Arg::Mask(mask.vreg, true)],
                    );
                }
                Some(mask) => self.push(Op::Plain(Vmaskmovps), role, &[Arg::Def(result), Use(mask), memory]),
            }
            result
        };
        smallvec![(0..1 + usize::from(ty.wide && ty.bits() == 64)).map(part).collect()]
    }

    pub(super) fn store(&mut self, access: Access, args: &[Value]) {
        let operands = access.operands(args);
        if is_scattered(self.ir, operands) {
            return self.scatter(access, operands);
        }
        let (value, size) = (operands.values[0], access.mem.bytes() as u8);
        let ty = self.ir.ty(value);
        let (address, span) = (self.address(access, operands), self.span(access.mem, ty));
        if !ty.wide {
            if let Some((mnemonic, operand)) = self.update_in_place(access, args) {
                let source = self.small(operand).map_or_else(|| Use(self.reg(operand)), Imm);
                return self.effect(mnemonic, &[address.at(0, size), source]);
            }
            let unused = 64 - 8 * size;
            let (mnemonic, source) = match self.small(value) {
                Some(number) => (Mov, Imm(number << unused >> unused)),
                None => {
                    (if ty.is_float() { loads(access.mem)[0] } else { Mov }, Use(self.reg(value).view(size)))
                }
            };
            return self.effect(mnemonic, &[address.at(0, size), source]);
        }
        let masks = operands.mask.map(|mask| self.plain_mask(mask, ty.bits() == 64));
        for (at, mut part) in self.parts(value).into_iter().enumerate() {
            let memory = address.at(at as i32 * i32::from(span), span);
            let mnemonic = match (size, self.vectors.has_masks) {
                (1, true) => Vpmovdb,
                (2, true) => Vpmovdw,
                (1 | 2, false) => {
                    part = self.narrow(part, size);
                    if size == 1 { Vmovq } else { Vmovups }
                }
                _ if access.streaming => Vmovntps,
                _ => sized([Vmovups, Vmovupd], ty),
            };
            match masks.as_ref().map(|masks| masks[at]) {
                None => self.effect(mnemonic, &[memory, Use(part)]),
                Some(mask) if self.vectors.has_masks => {
                    self.effect(mnemonic, &[memory, Use(part), Arg::Mask(mask.vreg, false)])
                }
                Some(mask) => {
                    self.effect(sized([Vmaskmovps, Vmaskmovpd], ty), &[memory, Use(mask), Use(part)])
                }
            }
        }
    }

    /// If a store changes the integer that was just loaded from its address: the instruction that does both, and
    /// its other operand.
    fn update_in_place(&self, access: Access, args: &[Value]) -> Option<(Mnemonic, Value)> {
        let (&new, place) = args.split_last()?;
        let (ir::Op::Binary(op), &[x, y]) = self.ir.def(new)? else { return None };
        let table = [
            (Binary::Add, Add),
            (Binary::Sub, Sub),
            (Binary::And, And),
            (Binary::Or, Or),
            (Binary::Xor, Xor),
        ];
        let (_, mnemonic) = table.into_iter().find(|&(found, _)| found == op)?;
        (matches!(access.mem, Mem::I32 | Mem::I64) && self.cfg.uses[new] == 1).then_some(())?;
        let is_old = |value: Value| {
            self.cfg.uses[value] == 1
                && self.fresh_loads.contains(&value)
                && self.made_by(ir::Op::Load(access), value) == Some(place)
        };
        if is_old(x) {
            Some((mnemonic, y))
        } else {
            (op != Binary::Sub && is_old(y)).then_some((mnemonic, x))
        }
    }

    /// Every store is locked, so a plain load is sequentially consistent.
    pub(super) fn atomic(
        &mut self,
        atomic: Atomic,
        access: Access,
        args: &[Value],
        is_used: bool,
    ) -> Option<Reg> {
        let operands = access.operands(args);
        let memory = self.address(access, operands).at(0, access.mem.bytes() as u8);
        let values: Parts = operands.values.iter().map(|&value| self.reg(value)).collect();
        let old = self.new_reg(General, access.mem.bytes() as u8);
        let (op, args): (Op, &[Arg]) = match (atomic, &values[..]) {
            (Atomic::Load, _) => (Op::Plain(Mov), &[Arg::Def(old), memory]),
            (Atomic::Store | Atomic::Exchange, &[new]) => (Op::Plain(Xchg), &[memory, Tied(old, new.vreg)]),
            (Atomic::CompareExchange, &[expected, new]) => (
                Op::Locked(Cmpxchg),
                &[memory, Use(new), FixedUse(expected.vreg, RAX), FixedDef(old.vreg, RAX)],
            ),
            (Atomic::Update(op), &[step]) if !is_used => {
                (Op::Locked(if op == Binary::Add { Add } else { Sub }), &[memory, Use(step)])
            }
            (Atomic::Update(op), &[step]) => {
                let step = if op == Binary::Add { step } else { self.update(Neg, step, &[]) };
                (Op::Locked(Xadd), &[memory, Tied(old, step.vreg)])
            }
            _ => unreachable!("{atomic:?} has the wrong operands"),
        };
        self.push(op, Role::Effect, args);
        is_used.then_some(old)
    }
}
