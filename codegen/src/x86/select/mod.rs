//! Selects instructions, one operation at a time.
//!
//! A rule may look through the operations that made its operands. Those are selected too, and `fold` drops
//! them if nothing else wanted them.
//!
//! A wide value of 32-bit lanes is one vector, and one of 64-bit lanes is two, lower lanes first. A scalar
//! `Bool` is 0 or 1 in 32 bits. The upper half of a register that holds an `I32` may hold anything.

mod convert;
mod flags;
mod float;
mod gather;
mod integer;
mod mask;
mod memory;
mod scalar;
mod shuffle;
mod strided;

use ferrocl_ir::{self as ir, Def, Effect, Loc, SecondaryMap, Type, Value};
use iced_x86::Mnemonic::{self, *};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Vectors;
use super::machine::Arg::{self, FixedDef, FixedUse, Imm, Rm, Tied, Use};
use super::machine::Class::{General, Vector};
use super::machine::{ARGUMENTS, Address, Base, Block, Class, Function, Inst, Op, RAX, Reg, Role, frame};
use super::pool::Pool;
use crate::cfg::{Cfg, Exit};
pub use flags::conditional;
use mask::Mask;

/// The registers of one value.
type Parts = SmallVec<[Reg; 2]>;

struct Selector<'a> {
    ir: &'a ir::Function,
    cfg: &'a Cfg<'a>,
    vectors: Vectors,
    fast_gather: bool,
    pool: &'a mut Pool,
    function: Function,
    insts: Vec<Inst>,
    loc: Loc,
    /// A value that is not a mask is never inverted.
    values: SecondaryMap<Value, Mask>,
    /// The block of each operation so far.
    homes: SecondaryMap<ir::Inst, usize>,
    /// The register that stands for the constant at each offset of the pool.
    constants: FxHashMap<i32, Reg>,
    /// Results that later instructions on this path can share.
    shared: FxHashMap<(Mnemonic, u8, SmallVec<[Arg; 3]>), Reg>,
    /// The values loaded in this block since it last wrote to memory.
    fresh_loads: Vec<Value>,
}

pub fn select(cfg: &Cfg, pool: &mut Pool, vectors: Vectors, fast_gather: bool) -> Function {
    let mut selector = Selector {
        ir: cfg.function,
        cfg,
        vectors,
        fast_gather,
        pool,
        function: Function::default(),
        insts: Vec::new(),
        loc: Loc::default(),
        values: SecondaryMap::with_capacity(cfg.function.values.len()),
        homes: SecondaryMap::with_capacity(cfg.function.insts.len()),
        constants: FxHashMap::default(),
        shared: FxHashMap::default(),
        fresh_loads: Vec::new(),
    };
    (0..cfg.blocks.len()).for_each(|block| selector.block(block));
    let mut function = selector.function;
    for (from, block) in cfg.blocks.iter().enumerate() {
        for &to in block.exit.targets() {
            function.blocks[to].predecessors.push(from);
        }
    }
    function
}

/// The bytes of one lane, or of a scalar.
fn lane_bytes(ty: Type) -> u8 {
    if ty.bits() == 64 { 8 } else { 4 }
}

/// The entry of a table for 32-bit and 64-bit lanes.
fn sized<T: Copy>(row: [T; 2], ty: Type) -> T {
    row[usize::from(ty.bits() == 64)]
}

impl<'a> Selector<'a> {
    fn block(&mut self, at: usize) {
        let block = &self.cfg.blocks[at];
        if at > 0
            && !matches!(self.cfg.blocks[at - 1].exit, Exit::Branch(_, targets) if targets.contains(&at))
        {
            // Clearing would cost the table's capacity at every block.
            self.shared = FxHashMap::default();
        }
        self.insts.reserve(2 * block.insts.len() + 2);
        let mut params = Vec::new();
        for param in block.params.iter() {
            let ty = self.ir.ty(param);
            self.values[param].parts = (0..self.part_count(ty)).map(|_| self.register_for(ty)).collect();
            params.extend(self.values[param].parts.iter().map(|reg| reg.vreg));
        }
        if at == 0 {
            let places = params.drain(..).zip(ARGUMENTS);
            let args: Vec<Arg> = places.map(|(vreg, number)| FixedDef(vreg, number)).collect();
            self.push(Op::Enter, Role::Effect, &args);
        }
        for &inst in &block.insts {
            (self.loc, self.homes[inst]) = (self.ir.insts[inst].loc, at);
            self.instruction(inst);
            match self.ir.op(inst).effect() {
                Effect::Pinned => self.fresh_loads.push(self.ir.result(inst)),
                Effect::Writes => self.fresh_loads.clear(),
                _ => {}
            }
        }
        self.fresh_loads.clear();
        let mut args = Vec::new();
        match block.exit {
            Exit::Return => self.push(Op::Return, Role::Effect, &[]),
            Exit::Jump(_, values) => {
                for &value in values {
                    args.extend(self.parts(value).into_iter().map(|reg| reg.vreg));
                }
                self.push(Op::Jump, Role::Effect, &[]);
            }
            Exit::Branch(condition, _) => {
                let condition = self.condition(condition);
                self.push(Op::Branch(condition), Role::ReadsFlags, &[]);
            }
        }
        let insts = std::mem::take(&mut self.insts);
        self.function.blocks.push(Block { params, insts, args, cold: block.cold, ..Block::default() });
    }

    fn instruction(&mut self, inst: ir::Inst) {
        use ir::Op::*;
        let (op, args, results) = (self.ir.op(inst), self.ir.args(inst), self.ir.results(inst));
        let parts = match op {
            Const(_) | Undef | Lanes(_) => return,
            Load(access) => {
                let loaded = self.load(access, args, self.ir.ty(results.get(0)));
                return results
                    .iter()
                    .zip(loaded)
                    .for_each(|(value, parts)| self.values[value].parts = parts);
            }
            Store(access) => return self.store(access, args),
            Fence => return self.effect(Mfence, &[]),
            Call(callee) => {
                let args = self.arguments(args);
                return self.push(Op::Call(callee), Role::Effect, &args);
            }
            Atomic(atomic, access) => {
                let is_used = results.iter().any(|value| self.cfg.uses[value] > 0);
                self.atomic(atomic, access, args, is_used).into_iter().collect()
            }
            CallNative => smallvec![self.call_native(args)],
            Alloca { .. } => {
                smallvec![self.def(Lea, General, 8, &[Address::new(Base::Frame, frame::SPARE).at(0, 0)])]
            }
            _ if self.ir.ty(results.get(0)) == Type::BOOL.widen() => {
                self.values[results.get(0)] = self.mask_operation(op, args);
                return;
            }
            _ => self.pure(op, args, results.get(0)),
        };
        if let Some(value) = results.iter().next() {
            self.values[value].parts = parts;
        }
    }

    fn pure(&mut self, op: ir::Op, args: &[Value], result: Value) -> Parts {
        use ir::Op::*;
        let ty = self.ir.ty(result);
        match op {
            Splat => smallvec![self.splat(args[0]); self.part_count(ty)],
            Extract(lane) => smallvec![self.extract(args[0], lane.into())],
            Shuffle(pattern) => self.shuffle_values(args, &self.ir.patterns[pattern]),
            Permute => {
                let (x, index) = (self.reg(args[0]), self.reg(args[1]));
                smallvec![self.vector(Vpermps, index, x)]
            }
            MaskBits => smallvec![self.mask_bits(args[0])],
            Compare(_) | Any | All => smallvec![self.flag_value(op, args)],
            Select if ty.wide => self.select_wide(args[0], args[1], args[2]),
            Select => smallvec![self.select_scalar(args[0], args[1], args[2])],
            Convert(op) if ty.wide => self.convert_wide(op, args[0], ty),
            Convert(op) => smallvec![self.convert_scalar(op, args[0], ty)],
            _ if ty.is_float() => self.float(op, args, ty),
            Unary(op) if ty.wide => self.wide_unary(op, args[0], ty),
            Binary(op) if ty.wide => self.wide_binary(op, args[0], args[1], ty),
            Unary(op) => smallvec![self.scalar_unary(op, args[0], ty)],
            Binary(op) => smallvec![self.scalar_binary(op, args[0], args[1], ty)],
            _ => unreachable!("{op:?} does not reach a back end"),
        }
    }

    fn arguments(&mut self, args: &[Value]) -> Vec<Arg> {
        args.iter().zip(ARGUMENTS).map(|(&arg, number)| FixedUse(self.reg(arg).vreg, number)).collect()
    }

    fn call_native(&mut self, args: &[Value]) -> Reg {
        let (mut operands, result) = (self.arguments(&args[1..]), self.new_reg(General, 8));
        operands.extend([FixedUse(self.reg(args[0]).vreg, RAX), FixedDef(result.vreg, RAX)]);
        self.push(Op::CallNative, Role::Effect, &operands);
        result
    }

    fn part_count(&self, ty: Type) -> usize {
        1 + usize::from(ty.wide && ty.bits() == 64)
    }

    fn lanes(&self) -> usize {
        usize::from(self.vectors.bytes / 4)
    }

    fn new_reg(&mut self, class: Class, bytes: u8) -> Reg {
        Reg { vreg: self.function.new_vreg(class), bytes }
    }

    /// A new register for one part of a value.
    fn register_for(&mut self, ty: Type) -> Reg {
        match ty {
            _ if ty.wide && ty.is_bool() && self.vectors.has_masks => self.new_reg(Class::Mask, 2),
            _ if ty.wide => self.new_reg(Vector, self.vectors.bytes),
            _ => self.new_reg(if ty.is_float() { Vector } else { General }, lane_bytes(ty)),
        }
    }

    /// The registers of a value; for a mask, the one with 32-bit lanes.
    fn parts(&mut self, value: Value) -> Parts {
        let ty = self.ir.ty(value);
        if ty == Type::BOOL.widen() {
            return self.plain_mask(value, false);
        }
        let lanes = match self.ir.def(value) {
            Some((ir::Op::Const(bits), _)) => &[bits],
            Some((ir::Op::Undef, _)) => &[0],
            Some((ir::Op::Lanes(pattern), _)) => &self.ir.patterns[pattern][..],
            _ => return self.values[value].parts.clone(),
        };
        match (ty.wide, ty.is_float()) {
            (false, false) => smallvec![self.integer(lanes[0], lane_bytes(ty))],
            (false, true) => smallvec![self.constant(lane_bytes(ty), lanes).view(lane_bytes(ty))],
            _ => (0..self.part_count(ty))
                .map(|part| self.constant(lane_bytes(ty), &lanes[part * lanes.len() / 2..]))
                .collect(),
        }
    }

    /// The register of a value that has one.
    fn reg(&mut self, value: Value) -> Reg {
        self.parts(value)[0]
    }

    /// A vector whose lanes repeat these values.
    fn constant(&mut self, lane_bytes: u8, lanes: &[u64]) -> Reg {
        let offset = self.pool.intern(lane_bytes, lanes);
        *self.constants.entry(offset).or_insert_with(|| {
            let vreg = self.function.new_vreg(Vector);
            self.function.constants[vreg.index()] = Some(offset);
            Reg { vreg, bytes: self.vectors.bytes }
        })
    }

    /// A general register with this value. The flags stay as they are.
    fn integer(&mut self, bits: u64, bytes: u8) -> Reg {
        self.def(Mov, General, if bits > u32::MAX.into() { 8 } else { 4 }, &[Imm(bits as i64)]).view(bytes)
    }

    /// The operands of a value that is this operation.
    fn made_by(&self, op: ir::Op, value: Value) -> Option<&'a [Value]> {
        self.ir.def(value).filter(|&(found, _)| found == op).map(|(_, args)| args)
    }

    /// The other operand and the constant of a value that is this operation by a constant.
    fn made_with(&self, op: ir::Binary, value: Value) -> Option<(Value, u64)> {
        let args = self.made_by(ir::Op::Binary(op), value)?;
        Some((args[0], self.ir.constant(args[1])?))
    }

    /// Whether working a value out again here costs no more than where it stands: it was not moved out of a
    /// loop, and its operands need not live much longer.
    fn is_near(&self, value: Value) -> bool {
        let Def::Result(inst) = self.ir.values[value].def else { return false };
        let (home, here) = (self.homes[inst], self.function.blocks.len());
        home == here
            || (self.cfg.uses[value] == 1 && self.cfg.blocks[home].depth == self.cfg.blocks[here].depth)
    }

    fn push(&mut self, op: Op, role: Role, args: &[Arg]) {
        self.insts.push(Inst { op, role, args: SmallVec::from_slice(args), loc: self.loc });
    }

    fn effect(&mut self, mnemonic: Mnemonic, args: &[Arg]) {
        self.push(Op::Plain(mnemonic), Role::Effect, args);
    }

    fn def_as(&mut self, op: Op, role: Role, class: Class, bytes: u8, sources: &[Arg]) -> Reg {
        let result = self.new_reg(class, bytes);
        let mut args: SmallVec<[Arg; 4]> = smallvec![Arg::Def(result)];
        args.extend_from_slice(sources);
        self.insts.push(Inst { op, role, args, loc: self.loc });
        result
    }

    /// Emits an instruction whose first operand is a new register.
    fn def(&mut self, mnemonic: Mnemonic, class: Class, bytes: u8, sources: &[Arg]) -> Reg {
        self.def_as(Op::Plain(mnemonic), role(mnemonic), class, bytes, sources)
    }

    /// As `def`, unless the same instruction has run on the way here. It must not read memory.
    fn share(&mut self, mnemonic: Mnemonic, class: Class, bytes: u8, sources: &[Arg]) -> Reg {
        let key = (mnemonic, bytes, SmallVec::from_slice(sources));
        if let Some(&result) = self.shared.get(&key) {
            return result;
        }
        let result = self.def(mnemonic, class, bytes, sources);
        self.shared.insert(key, result);
        result
    }

    /// Emits an instruction that overwrites its first operand.
    fn update(&mut self, mnemonic: Mnemonic, first: Reg, rest: &[Arg]) -> Reg {
        let result = self.new_reg(first.vreg.class(), first.bytes);
        let mut args: SmallVec<[Arg; 4]> = smallvec![Tied(result, first.vreg)];
        args.extend_from_slice(rest);
        self.insts.push(Inst { op: Op::Plain(mnemonic), role: role(mnemonic), args, loc: self.loc });
        result
    }

    /// Emits an instruction on two vectors of one size.
    fn vector(&mut self, mnemonic: Mnemonic, x: Reg, y: Reg) -> Reg {
        self.def(mnemonic, Vector, x.bytes, &[Use(x), Rm(y)])
    }

    /// Emits an instruction on a vector and the same constant in every lane.
    fn vector_by(&mut self, mnemonic: Mnemonic, x: Reg, bits: u64, ty: Type) -> Reg {
        let y = self.constant(lane_bytes(ty), &[bits]).view(x.bytes);
        self.vector(mnemonic, x, y)
    }

    /// Calls `each` on the matching parts of some values.
    fn by_part<const N: usize>(
        &mut self,
        values: [Value; N],
        mut each: impl FnMut(&mut Self, [Reg; N]) -> Reg,
    ) -> Parts {
        let parts = values.map(|value| self.parts(value));
        (0..parts[0].len()).map(|at| each(self, parts.each_ref().map(|parts| parts[at]))).collect()
    }
}

fn role(mnemonic: Mnemonic) -> Role {
    match mnemonic {
        Vaddps | Vaddpd | Vaddss | Vaddsd | Vmulps | Vmulpd | Vmulss | Vmulsd | Vandps | Vorps | Vxorps
        | Vpand | Vpor | Vpxor | Vpaddd | Vpaddq | Vpmulld | Vpmullq | Vpmuldq | Vpmuludq | Vpminsd
        | Vpminsq | Vpminud | Vpminuq | Vpmaxsd | Vpmaxsq | Vpmaxud | Vpmaxuq | Vpcmpeqd | Vpcmpeqq | Add
        | And | Or | Xor | Imul => Role::Commutes,
        Vmovd | Vmovq => Role::Copy,
        _ => Role::Pure,
    }
}
