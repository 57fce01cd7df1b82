//! Decides where each use finds its constant, so that none is ever spilled.
//!
//! An innermost loop keeps its most used constants in the registers that it has to spare. Every other use reads
//! the pool, as a memory operand if it can.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use ferrocl_ir::Loc;
use iced_x86::Mnemonic;
use regalloc2::VReg;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Vectors;
use super::machine::{Address, Arg, Base, Function, Inst, Op, Reg, Role, VECTOR};
use super::pool::Pool;
use crate::cfg::Cfg;

/// Left free in a loop, for the constants that are loaded in it and for the allocator's copies.
const RESERVE: usize = 2;
/// For how many instructions a loaded constant stays for another user.
const REACH: usize = 6;

/// The register that holds the constant at each offset of the pool.
type Held = FxHashMap<i32, VReg>;

pub fn place(function: &mut Function, cfg: &Cfg, pressures: &[usize], vectors: Vectors) {
    let mut placer = Placer { function, vectors };
    let mut done = 0;
    for range in cfg.innermost_loops() {
        (done..*range.start()).for_each(|block| placer.block(block, &Held::default()));
        let hot = range.clone().filter(|&block| !cfg.blocks[block].cold);
        let needed = hot.map(|block| pressures[block]).max().unwrap_or(0) + RESERVE;
        let held = placer.hoist(range, vectors.count.saturating_sub(needed));
        range.clone().for_each(|block| placer.block(block, &held));
        done = range.end() + 1;
    }
    (done..cfg.blocks.len()).for_each(|block| placer.block(block, &Held::default()));
}

struct Placer<'a> {
    function: &'a mut Function,
    vectors: Vectors,
}

impl Placer<'_> {
    fn constant(&self, vreg: VReg) -> Option<i32> {
        self.function.constants[vreg.vreg()]
    }

    /// Loads up to `spare` constants before a loop.
    fn hoist(&mut self, range: &RangeInclusive<usize>, spare: usize) -> Held {
        let mut savings = FxHashMap::<i32, usize>::default();
        let hot = self.function.blocks[range.clone()].iter().filter(|block| !block.cold);
        for inst in hot.flat_map(|block| &block.insts) {
            for arg in &inst.args {
                let saving = match arg {
                    Arg::Tied(..) => continue,
                    Arg::Rm(_) => 1,
                    _ => 2,
                };
                for offset in arg.uses().filter_map(|vreg| self.constant(vreg)) {
                    *savings.entry(offset).or_default() += saving;
                }
            }
        }
        let mut savings: Vec<(i32, usize)> = savings.into_iter().collect();
        savings.sort_unstable_by_key(|&(offset, saving)| (Reverse(saving), offset));
        let hoist = |&(offset, _): &(i32, usize)| {
            let (vreg, load) = self.load(offset, Loc::default());
            let before = &mut self.function.blocks[range.start() - 1].insts;
            before.insert(before.len() - 1, load);
            (offset, vreg)
        };
        savings.iter().take(spare).map(hoist).collect()
    }

    fn load(&mut self, offset: i32, loc: Loc) -> (VReg, Inst) {
        let result = Reg { vreg: self.function.new_vreg(VECTOR), bytes: self.vectors.bytes };
        let (op, args) = match offset {
            Pool::ZERO => (Op::Zero, smallvec![Arg::Def(result)]),
            _ => (
                Op::Plain(Mnemonic::Vmovups),
                smallvec![Arg::Def(result), Address::new(Base::Pool, offset).at(0, result.bytes)],
            ),
        };
        (result.vreg, Inst { op, role: Role::Pure, args, loc })
    }

    fn block(&mut self, block: usize, held: &Held) {
        let old = std::mem::take(&mut self.function.blocks[block].insts);
        let mut insts = Vec::with_capacity(old.len() + old.len() / 4);
        // The constant that was loaded last, its register, and how long that lasts.
        let mut recent = (0, VReg::invalid(), 0);
        for mut inst in old {
            if inst.uses().any(|vreg| self.constant(vreg).is_some()) {
                self.fold(&mut inst, held);
                for arg in &mut inst.args {
                    let overwritten = matches!(arg, Arg::Tied(..));
                    let source = match arg {
                        Arg::Mem(address) => address.index.as_mut().map(|index| &mut index.vreg),
                        _ => arg.source_mut(),
                    };
                    let Some((offset, source)) = source.and_then(|vreg| Some((self.constant(*vreg)?, vreg)))
                    else {
                        continue;
                    };
                    *source = match held.get(&offset) {
                        Some(&vreg) if !overwritten => vreg,
                        _ if !overwritten && recent.0 == offset && insts.len() < recent.2 => recent.1,
                        _ => {
                            let (vreg, load) = self.load(offset, inst.loc);
                            insts.push(load);
                            if !overwritten {
                                recent = (offset, vreg, insts.len() + REACH);
                            }
                            vreg
                        }
                    };
                }
            }
            insts.push(inst);
        }
        self.function.blocks[block].insts = insts;
    }

    /// Turns one constant that is in no register into a memory operand.
    fn fold(&self, inst: &mut Inst, held: &Held) {
        let Some(slot) = inst.memory_slot() else { return };
        let first = if inst.is_symmetric() { 1 } else { slot };
        let loose =
            |at: usize| self.constant(inst.args[at].source()?).filter(|offset| !held.contains_key(offset));
        if let Some((at, offset)) = (first..=slot).rev().find_map(|at| Some((at, loose(at)?)))
            && let Arg::Rm(reg) = inst.args[slot]
        {
            inst.exchange(at, slot);
            inst.args[slot] = Address::new(Base::Pool, offset).at(0, reg.bytes);
        }
    }
}
