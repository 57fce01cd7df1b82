//! Writes out functions whose registers are allocated: frames, blocks, jumps and instructions.

use ferrocl_ir::{EntityRef, Loc};
use iced_x86::Mnemonic::{self, *};
use iced_x86::Register;
use iced_x86::Register::{RAX, RBP, RIP, RSP};
use regalloc2::{Allocation, Block, Edit, Function as _, InstOrEdit, Output, PReg, RegClass};
use smallvec::SmallVec;

use super::Vectors;
use super::allocate::{Numbered, SLOT_BYTES};
use super::assembler::Operand::{self, Imm, Reg};
use super::assembler::{Assembler, Memory, Prefixes, patch, register};
use super::machine::{ARGUMENTS, Arg, Base, CALLEE_SAVED, GENERAL, Inst, MASK, Op, VECTOR, frame};
use super::select::conditional;
use crate::cfg::Cfg;
use crate::{Code, Error, Symbol};

const PAGE_BYTES: u32 = 4096;
const FRAME_ALIGN: u32 = 64;
/// A loop starts a block of this size, the unit in which CPUs fetch and cache decoded instructions.
const LOOP_ALIGN: u32 = 32;

pub struct Emitter {
    assembler: Assembler,
    vectors: Vectors,
    code: Code,
    /// The end of each jump whose target came later, and that target.
    jumps: Vec<(u32, u32)>,
    /// The end of each call, and the symbol that it calls, if not the bridge to native code.
    calls: Vec<(u32, Option<usize>)>,
}

impl Emitter {
    pub fn new(vectors: Vectors) -> Emitter {
        let assembler = Assembler::new(vectors.has_masks);
        Emitter { assembler, vectors, code: Code::default(), jumps: Vec::new(), calls: Vec::new() }
    }

    pub fn finish(mut self, pool: &[u8]) -> Result<Code, Error> {
        let bridge = self.code.symbols.len();
        if self.calls.iter().any(|(_, callee)| callee.is_none()) {
            self.native_bridge();
        }
        let Emitter { assembler, mut code, jumps, calls, .. } = self;
        code.bytes = assembler.finish(pool)?;
        let calls =
            calls.iter().map(|&(end, callee)| (end, code.symbols[callee.unwrap_or(bridge)].range.start));
        jumps.into_iter().chain(calls).for_each(|(end, target)| patch(&mut code.bytes, end, target));
        Ok(code)
    }

    pub fn function(&mut self, cfg: &Cfg, function: &Numbered, allocation: &Output) {
        let moved = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let used: regalloc2::PRegSet =
            allocation.allocs.iter().chain(moved).filter_map(|to| to.as_reg()).collect();
        let saved: Vec<PReg> = CALLEE_SAVED
            .iter()
            .map(|&number| PReg::new(number, GENERAL))
            .filter(|&reg| used.contains(reg))
            .collect();
        let bytes = frame::SPILLS as u32 + (allocation.num_spillslots * SLOT_BYTES) as u32;
        self.symbol(&cfg.function.name, cfg.function.loc, &saved, bytes, |emitter| {
            emitter.blocks(cfg, function, allocation, &saved);
        });
    }

    /// Starts a function with a frame of this many aligned bytes, and runs `body` for the rest.
    fn symbol(&mut self, name: &str, loc: Loc, saved: &[PReg], bytes: u32, body: impl FnOnce(&mut Emitter)) {
        let assembler = &mut self.assembler;
        assembler.align(LOOP_ALIGN);
        let start = assembler.position();
        self.code.locate(start, loc);
        assembler.emit(Push, &[Reg(RBP)]);
        assembler.emit(Mov, &[Reg(RBP), Reg(RSP)]);
        saved.iter().for_each(|&reg| assembler.emit(Push, &[Reg(register(reg, 8))]));
        assembler.emit(And, &[Reg(RSP), Imm(-i64::from(FRAME_ALIGN))]);
        // Each page is touched in turn, so that an overflow meets the stack's guard.
        let (bytes, step) = (bytes.next_multiple_of(FRAME_ALIGN), PAGE_BYTES - FRAME_ALIGN);
        for _ in 0..bytes / step {
            assembler.emit(Sub, &[Reg(RSP), Imm(step.into())]);
            assembler.emit(Mov, &[Operand::memory(RSP, 0, 8), Reg(RAX)]);
        }
        assembler.emit(Sub, &[Reg(RSP), Imm((bytes % step).into())]);
        body(self);
        let frame_bytes = bytes + FRAME_ALIGN + 8 * (saved.len() as u32 + 2);
        self.code.symbols.push(Symbol {
            name: name.into(),
            range: start..self.assembler.position(),
            frame_bytes,
        });
    }

    fn leave(&mut self, saved: &[PReg]) {
        self.assembler.emit(Lea, &[Reg(RSP), Operand::memory(RBP, -8 * saved.len() as i32, 0)]);
        saved.iter().rev().for_each(|&reg| self.assembler.emit(Pop, &[Reg(register(reg, 8))]));
        self.assembler.emit(Pop, &[Reg(RBP)]);
        self.assembler.emit(Ret, &[]);
    }

    /// Native calls are rare, so they go through this function, which saves every register: the code around a
    /// call is then as fast as if it were not there.
    fn native_bridge(&mut self) {
        let saved: Vec<PReg> = self.vectors.caller_saved().into_iter().flatten().collect();
        let slot = |at: usize| Operand::memory(RSP, at as i32 * frame::SLOT_BYTES, 0);
        let passed = |at: usize| Operand::memory(RBP, 16 + frame::NATIVE_CALL + 8 * at as i32, 8);
        let bytes = saved.len() as u32 * frame::SLOT_BYTES as u32;
        self.symbol("ferrocl_native_call", Loc::default(), &[], bytes, |emitter| {
            let whole =
                |emitter: &Emitter, reg: PReg| Reg(register(reg, emitter.vectors.size_of(reg.class())));
            for (at, &reg) in saved.iter().enumerate() {
                emitter.copy(reg.class(), slot(at), whole(emitter, reg));
            }
            emitter.assembler.emit(Vzeroupper, &[]);
            for (at, &number) in ARGUMENTS[..4].iter().enumerate() {
                emitter.assembler.emit(Mov, &[Reg(RAX + number as u32), passed(1 + at)]);
            }
            emitter.assembler.emit(Call, &[passed(0)]);
            emitter.assembler.emit(Mov, &[passed(0), Reg(RAX)]);
            for (at, &reg) in saved.iter().enumerate() {
                emitter.copy(reg.class(), whole(emitter, reg), slot(at));
            }
            emitter.leave(&[]);
        });
    }

    fn blocks(&mut self, cfg: &Cfg, function: &Numbered, allocation: &Output, saved: &[PReg]) {
        let targets = jump_targets(cfg, function, allocation);
        let layout: Vec<usize> = cfg.layout().into_iter().filter(|&block| targets[block] == block).collect();
        // The loop that each block is in, until one of its blocks has been aligned.
        let mut unaligned = vec![None; cfg.blocks.len()];
        for range in cfg.innermost_loops().filter(|range| !cfg.blocks[*range.start()].cold) {
            unaligned[range.clone()].fill(Some(range));
        }
        let (mut starts, mut forward) = (vec![None; cfg.blocks.len()], Vec::new());
        for (at, &block) in layout.iter().enumerate() {
            if let Some(range) = unaligned[block] {
                unaligned[range.clone()].fill(None);
                self.assembler.align(LOOP_ALIGN);
            }
            starts[block] = Some(self.assembler.position());
            for item in allocation.block_insts_and_edits(function, Block::new(block)) {
                match item {
                    InstOrEdit::Inst(inst) => {
                        self.instruction(function.insts[inst.index()], allocation.inst_allocs(inst))
                    }
                    InstOrEdit::Edit(&Edit::Move { from, to }) => {
                        let class = from.as_reg().or(to.as_reg()).expect("one side is a register").class();
                        let [to, from] = [to, from].map(|place| locate(place, self.vectors.size_of(class)));
                        self.copy(class, to, from);
                    }
                }
            }
            let next = layout.get(at + 1).copied();
            let mut successors: SmallVec<[usize; 2]> =
                cfg.blocks[block].exit.targets().iter().map(|&target| targets[target]).collect();
            let mut jump = |assembler: &mut Assembler, code: iced_x86::Code, target: usize| {
                assembler.branch(code, starts[target]);
                forward.extend(starts[target].is_none().then_some((assembler.position(), target)));
            };
            if let Op::Branch(condition) =
                function.insts[function.block_insns(Block::new(block)).last().index()].op
            {
                let mut code = conditional(condition).jump;
                // Falling through is best; failing that, a loop's way back takes only one branch.
                if Some(successors[0]) == next
                    || (Some(successors[1]) != next && starts[successors[1]].is_some())
                {
                    code = code.negate_condition_code();
                    successors.reverse();
                }
                jump(&mut self.assembler, code, successors.remove(0));
            }
            match successors.first() {
                None => {
                    self.assembler.emit(Vzeroupper, &[]);
                    self.leave(saved);
                }
                Some(&target) if Some(target) != next => {
                    jump(&mut self.assembler, iced_x86::Code::Jmp_rel32_64, target)
                }
                Some(_) => {}
            }
        }
        self.jumps
            .extend(forward.into_iter().map(|(end, target)| (end, starts[target].expect("it was placed"))));
    }

    /// Moves a whole register.
    fn copy(&mut self, class: RegClass, to: Operand, from: Operand) {
        let operands = [to, from].map(|operand| match operand {
            Operand::Mem(memory) => Operand::Mem(Memory { bytes: self.vectors.size_of(class), ..memory }),
            _ => operand,
        });
        let mnemonic = match class {
            GENERAL => Mov,
            VECTOR => Vmovaps,
            MASK => Kmovw,
        };
        self.assembler.emit(mnemonic, &operands);
    }

    fn instruction(&mut self, inst: &Inst, places: &[Allocation]) {
        if inst.loc.line != 0 {
            self.code.locate(self.assembler.position(), inst.loc);
        }
        let (mut operands, mut prefixes) = operands(inst, places);
        let resized = |operand: Operand, bytes: u8| match operand {
            Reg(reg) if reg.is_gpr() => {
                Reg(register(PReg::new(reg.full_register().number(), GENERAL), bytes))
            }
            Reg(reg) => Reg(register(PReg::new(reg.number(), VECTOR), bytes)),
            _ => unreachable!("a result is a register"),
        };
        let clear =
            |assembler: &mut Assembler, vector: Operand| assembler.emit(Vxorps, &[resized(vector, 16); 3]);
        let mnemonic: Mnemonic = match inst.op {
            Op::Plain(mnemonic) => mnemonic,
            Op::Fma(forms, addend) => forms[usize::from(addend)],
            Op::Locked(mnemonic) => {
                prefixes.lock = true;
                mnemonic
            }
            Op::Indexed(mnemonic) => {
                if let Arg::Early(_) = inst.args[0] {
                    clear(&mut self.assembler, operands[0]);
                }
                if let (true, Some(&Reg(mask))) = (self.vectors.has_masks, operands.last()) {
                    prefixes.mask = mask;
                    operands.pop();
                }
                mnemonic
            }
            Op::Zero => return clear(&mut self.assembler, operands[0]),
            Op::Set(condition) => {
                operands.push(resized(operands[0], 1));
                self.assembler.emit(conditional(condition).set, &operands[1..]);
                Movzx
            }
            Op::Call(callee) => return self.call(Some(callee.index())),
            Op::CallNative => return self.call(None),
            Op::Enter | Op::Jump | Op::Branch(_) | Op::Return => return,
        };
        self.assembler.emit_with(mnemonic, &operands, prefixes);
    }

    fn call(&mut self, callee: Option<usize>) {
        self.assembler.branch(iced_x86::Code::Call_rel32_64, None);
        self.calls.push((self.assembler.position(), callee));
    }
}

/// Where a jump to each block really goes, past the blocks that only jump on.
fn jump_targets(cfg: &Cfg, function: &Numbered, allocation: &Output) -> Vec<usize> {
    let mut targets: Vec<usize> = (0..cfg.blocks.len()).collect();
    let mut is_header = vec![false; cfg.blocks.len()];
    cfg.loops.iter().for_each(|range| is_header[*range.start()] = true);
    // A jump goes forward, to a block already seen here, or to a header, which always stays.
    for block in (1..cfg.blocks.len()).rev().filter(|&block| !is_header[block]) {
        if let &[target] = cfg.blocks[block].exit.targets()
            && allocation.block_insts_and_edits(function, Block::new(block)).nth(1).is_none()
        {
            targets[block] = targets[target];
        }
    }
    targets
}

fn locate(place: Allocation, bytes: u8) -> Operand {
    match place.as_stack() {
        Some(slot) => Operand::memory(RSP, frame::SPILLS + (slot.index() * SLOT_BYTES) as i32, bytes),
        None => Reg(register(place.as_reg().expect("an operand has a place"), bytes)),
    }
}

fn operands(inst: &Inst, places: &[Allocation]) -> (SmallVec<[Operand; 4]>, Prefixes) {
    let (mut operands, mut prefixes) = (SmallVec::new(), Prefixes::default());
    let mut places = places.iter().copied();
    let mut next = || places.next().expect("each register is allocated");
    let named = |place: Allocation, bytes: u8| register(place.as_reg().expect("it is a register"), bytes);
    for arg in &inst.args {
        match *arg {
            Arg::Def(reg) | Arg::Early(reg) | Arg::Use(reg) | Arg::Rm(reg) => {
                operands.push(locate(next(), reg.bytes))
            }
            Arg::Tied(reg, _) => operands.push(locate([next(), next()][0], reg.bytes)),
            Arg::Imm(number) => operands.push(Imm(number)),
            Arg::Mask(_, zeroing) => (prefixes.mask, prefixes.zeroing) = (named(next(), 2), zeroing),
            Arg::FixedUse(..) | Arg::FixedDef(..) => _ = next(),
            Arg::Mem(address) => operands.push(Operand::Mem(Memory {
                base: match address.base {
                    Base::None => Register::None,
                    Base::Reg(_) => named(next(), 8),
                    Base::Frame => RSP,
                    Base::Pool => RIP,
                },
                index: address.index.map_or(Register::None, |index| named(next(), index.bytes)),
                scale: address.scale,
                offset: address.offset,
                bytes: address.bytes,
            })),
        }
    }
    (operands, prefixes)
}
