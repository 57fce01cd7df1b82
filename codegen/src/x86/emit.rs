//! Writes out functions whose registers are allocated: frames, blocks, jumps and instructions.

use ferrocl_ir::EntityRef;
use iced_x86::Mnemonic::*;
use iced_x86::Register::{self, RAX, RBP, RIP, RSP};
use smallvec::SmallVec;

use super::assembler::Operand::{self, Imm, Reg};
use super::assembler::{Assembler, Memory, Prefixes, patch, register};
use super::machine::{Arg, Base, CALLEE_SAVED, Class, Function, Inst, Op, Role};
use super::select::conditional;
use crate::cfg::Cfg;
use crate::{Code, Error, Symbol};

const PAGE_BYTES: u32 = 4096;
const FRAME_ALIGN: u32 = 64;
/// A loop starts a block of this size, the unit in which CPUs fetch and cache decoded instructions.
const LOOP_ALIGN: u32 = 32;

pub struct Emitter {
    assembler: Assembler,
    code: Code,
    /// The end of each jump whose target came later, and that target.
    jumps: Vec<(u32, u32)>,
    /// The end of each call, and the function that it calls.
    calls: Vec<(u32, usize)>,
}

impl Emitter {
    pub fn new(has_evex: bool) -> Emitter {
        Emitter {
            assembler: Assembler::new(has_evex),
            code: Code::default(),
            jumps: Vec::new(),
            calls: Vec::new(),
        }
    }

    pub fn finish(self, pool: &[u8]) -> Result<Code, Error> {
        let Emitter { assembler, mut code, jumps, calls } = self;
        code.bytes = assembler.finish(pool)?;
        let calls = calls.iter().map(|&(end, callee)| (end, code.symbols[callee].range.start));
        jumps.into_iter().chain(calls).for_each(|(end, target)| patch(&mut code.bytes, end, target));
        Ok(code)
    }

    pub fn function(&mut self, cfg: &Cfg, function: &Function, frame_bytes: u32) {
        let saved = registers_to_save(function);
        self.assembler.align(LOOP_ALIGN);
        let (start, bytes) = (self.assembler.position(), frame_bytes.next_multiple_of(FRAME_ALIGN));
        self.code.locate(start, cfg.function.loc);
        self.enter(&saved, bytes);
        self.blocks(cfg, function, &saved);
        self.code.symbols.push(Symbol {
            name: cfg.function.name.clone(),
            range: start..self.assembler.position(),
            frame_bytes: bytes + FRAME_ALIGN + 8 * (saved.len() as u32 + 2),
        });
    }

    fn enter(&mut self, saved: &[Register], bytes: u32) {
        let assembler = &mut self.assembler;
        assembler.emit(Push, &[Reg(RBP)]);
        assembler.emit(Mov, &[Reg(RBP), Reg(RSP)]);
        saved.iter().for_each(|&reg| assembler.emit(Push, &[Reg(reg)]));
        assembler.emit(And, &[Reg(RSP), Imm(-i64::from(FRAME_ALIGN))]);
        // Each page is touched in turn, so that an overflow meets the stack's guard.
        let step = PAGE_BYTES - FRAME_ALIGN;
        for _ in 0..bytes / step {
            assembler.emit(Sub, &[Reg(RSP), Imm(step.into())]);
            assembler.emit(Mov, &[Operand::memory(RSP, 0, 8), Reg(RAX)]);
        }
        assembler.emit(Sub, &[Reg(RSP), Imm((bytes % step).into())]);
    }

    fn leave(&mut self, saved: &[Register]) {
        self.assembler.emit(Vzeroupper, &[]);
        self.assembler.emit(Lea, &[Reg(RSP), Operand::memory(RBP, -8 * saved.len() as i32, 0)]);
        saved.iter().rev().chain([&RBP]).for_each(|&reg| self.assembler.emit(Pop, &[Reg(reg)]));
        self.assembler.emit(Ret, &[]);
    }

    fn blocks(&mut self, cfg: &Cfg, function: &Function, saved: &[Register]) {
        let (successors, is_reached) = shortcuts(cfg, function);
        let layout: Vec<usize> = cfg.layout().into_iter().filter(|&block| is_reached[block]).collect();
        // The loop that each block is in, until one of its blocks has been aligned.
        let mut unaligned = vec![None; cfg.blocks.len()];
        for range in
            cfg.loops.iter().filter(|range| !cfg.blocks[*range.start()].cold && cfg.is_innermost(range))
        {
            unaligned[range.clone()].fill(Some(range));
        }
        let (mut starts, mut forward) = (vec![None; cfg.blocks.len()], Vec::new());
        for (at, &block) in layout.iter().enumerate() {
            if let Some(range) = unaligned[block] {
                unaligned[range.clone()].fill(None);
                self.assembler.align(LOOP_ALIGN);
            }
            starts[block] = Some(self.assembler.position());
            let (last, insts) = function.blocks[block].insts.split_last().expect("a block has an end");
            insts.iter().for_each(|inst| self.instruction(inst));
            let (next, mut targets) = (layout.get(at + 1).copied(), successors[block].clone());
            let mut jump = |assembler: &mut Assembler, code: iced_x86::Code, target: usize| {
                assembler.branch(code, starts[target]);
                forward.extend(starts[target].is_none().then_some((assembler.position(), target)));
            };
            if let Op::Branch(condition) = last.op {
                let mut code = conditional(condition).jump;
                // Falling through is best; failing that, a loop's way back takes only one branch.
                if Some(targets[0]) == next || (Some(targets[1]) != next && starts[targets[1]].is_some()) {
                    code = code.negate_condition_code();
                    targets.reverse();
                }
                jump(&mut self.assembler, code, targets.remove(0));
            }
            match targets.first() {
                None => self.leave(saved),
                Some(&target) if Some(target) != next => {
                    jump(&mut self.assembler, iced_x86::Code::Jmp_rel32_64, target)
                }
                Some(_) => {}
            }
        }
        self.jumps
            .extend(forward.into_iter().map(|(end, target)| (end, starts[target].expect("it was placed"))));
    }

    fn instruction(&mut self, inst: &Inst) {
        if inst.loc.line != 0 {
            self.code.locate(self.assembler.position(), inst.loc);
        }
        let (mut operands, mut prefixes) = operands(inst);
        let result = |bytes: u8| Reg(register(inst.args[0].source().expect("a result is a register"), bytes));
        let mnemonic = match inst.op {
            Op::Plain(mnemonic) => mnemonic,
            Op::Fma(forms, addend) => forms[usize::from(addend)],
            Op::Locked(mnemonic) => {
                prefixes.lock = true;
                mnemonic
            }
            Op::Indexed(mnemonic) => {
                if let Reg(_) = operands[0] {
                    self.assembler.emit(Vxorps, &[result(16); 3]);
                }
                if let Some(Reg(mask)) = operands.last().copied()
                    && mask.is_k()
                {
                    prefixes.mask = mask;
                    operands.pop();
                }
                mnemonic
            }
            Op::Zero => return self.assembler.emit(Vxorps, &[result(16); 3]),
            Op::Set(condition) => {
                self.assembler.emit(conditional(condition).set, &[result(1)]);
                operands.push(result(1));
                Movzx
            }
            Op::Call(callee) => {
                self.assembler.branch(iced_x86::Code::Call_rel32_64, None);
                return self.calls.push((self.assembler.position(), callee.index()));
            }
            Op::CallNative => {
                self.assembler.emit(Vzeroupper, &[]);
                operands.push(Reg(RAX));
                Call
            }
            Op::Enter | Op::Jump | Op::Branch(_) | Op::Return => return,
        };
        self.assembler.emit_with(mnemonic, &operands, prefixes);
    }
}

/// The registers that a function uses and its caller expects back.
fn registers_to_save(function: &Function) -> Vec<Register> {
    let mut used = 0;
    for arg in function.blocks.iter().flat_map(|block| &block.insts).flat_map(|inst| &inst.args) {
        // After allocation, results are `Use`s too.
        if let Arg::Use(reg) = arg
            && reg.vreg.class() == Class::General
        {
            used |= 1 << reg.vreg.index();
        }
    }
    (0..16u32).filter(|number| (used & CALLEE_SAVED) >> number & 1 == 1).map(|number| RAX + number).collect()
}

/// Where each block really goes, past the blocks that only choose where to go on, and whether it is still reached.
fn shortcuts(cfg: &Cfg, function: &Function) -> (Vec<SmallVec<[usize; 2]>>, Vec<bool>) {
    let mut successors = vec![SmallVec::<[usize; 2]>::new(); cfg.blocks.len()];
    for block in (0..cfg.blocks.len()).rev() {
        let targets = cfg.blocks[block].exit.targets();
        let is_test = |insts: &[Inst]| matches!(insts, [test, _] if test.role == Role::SetsFlags);
        let decided = cfg
            .decided_branch(block)
            .filter(|_| targets[0] > block && is_test(&function.blocks[targets[0]].insts));
        // A jump back is not followed, so an empty loop stays one.
        let onward = |&target: &usize| match (&function.blocks[target].insts[..], &successors[target][..]) {
            ([_], &[next]) if target > block => next,
            _ => target,
        };
        successors[block] =
            decided.as_ref().map_or(targets, std::slice::from_ref).iter().map(onward).collect();
    }
    let (mut is_reached, mut work) = (vec![false; cfg.blocks.len()], vec![0]);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            work.extend_from_slice(&successors[block]);
        }
    }
    (successors, is_reached)
}

fn operands(inst: &Inst) -> (SmallVec<[Operand; 4]>, Prefixes) {
    let (mut operands, mut prefixes) = (SmallVec::new(), Prefixes::default());
    for arg in &inst.args {
        match *arg {
            Arg::Use(reg) => operands.push(Reg(register(reg.vreg, reg.bytes))),
            Arg::Imm(number) => operands.push(Imm(number)),
            Arg::Mask(mask, zeroing) => (prefixes.mask, prefixes.zeroing) = (register(mask, 2), zeroing),
            Arg::Mem(address) => operands.push(Operand::Mem(Memory {
                base: match address.base {
                    Base::None => Register::None,
                    Base::Reg(base) => register(base, 8),
                    Base::Pool => RIP,
                    Base::Frame | Base::Slot(_) => RSP,
                },
                index: address.index.map_or(Register::None, |index| register(index.vreg, index.bytes)),
                scale: address.scale,
                offset: address.offset,
                bytes: address.bytes,
            })),
            Arg::FixedUse(..) | Arg::FixedDef(..) => {}
            Arg::Def(_) | Arg::Early(_) | Arg::Tied(..) | Arg::Rm(_) => {
                unreachable!("allocation replaces {arg:?}")
            }
        }
    }
    (operands, prefixes)
}
