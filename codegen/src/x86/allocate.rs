//! Describes a function to regalloc2.

use regalloc2::checker::Checker;
use regalloc2::{
    Block, Inst as Index, InstRange, MachineEnv, Operand, Output, PReg, PRegSet, RegClass, RegallocOptions,
    VReg,
};

use super::Vectors;
use super::machine::{Arg, CALLEE_SAVED, CALLER_SAVED, Function, GENERAL, Inst, MASK, Op, VECTOR};
use crate::Error;

/// The unit in which regalloc2 counts spill slots.
pub const SLOT_BYTES: usize = 8;
/// Builds with assertions check the allocation of functions up to this size: the checker is not linear.
const MOST_CHECKED: usize = 4000;

/// A function's instructions, numbered through all its blocks.
pub struct Numbered<'a> {
    function: &'a Function,
    pub insts: Vec<&'a Inst>,
    /// Where each block starts in `insts`, and each instruction in `operands`, and then where the last ends.
    block_starts: Vec<usize>,
    operand_starts: Vec<u32>,
    operands: Vec<Operand>,
    vectors: Vectors,
}

pub fn allocate(function: &Function, vectors: Vectors) -> Result<(Numbered<'_>, Output), Error> {
    let count = function.blocks.iter().map(|block| block.insts.len()).sum();
    let mut numbered = Numbered {
        function,
        insts: Vec::with_capacity(count),
        block_starts: vec![0],
        operand_starts: vec![0],
        operands: Vec::with_capacity(3 * count),
        vectors,
    };
    for block in &function.blocks {
        for inst in &block.insts {
            add_operands(inst, &mut numbered.operands);
            numbered.operand_starts.push(numbered.operands.len() as u32);
            numbered.insts.push(inst);
        }
        numbered.block_starts.push(numbered.insts.len());
    }
    let environment = MachineEnv {
        preferred_regs_by_class: vectors.caller_saved(),
        non_preferred_regs_by_class: [set(GENERAL, CALLEE_SAVED), PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let checked = cfg!(debug_assertions) && count <= MOST_CHECKED;
    let options = RegallocOptions { validate_ssa: checked, ..RegallocOptions::default() };
    let output = regalloc2::run(&numbered, &environment, &options).map_err(Error::new)?;
    if checked {
        let mut checker = Checker::new(&numbered, &environment);
        checker.prepare(&output);
        checker.run().map_err(Error::new)?;
    }
    Ok((numbered, output))
}

fn set(class: RegClass, numbers: impl IntoIterator<Item = usize>) -> PRegSet {
    numbers.into_iter().map(|number| PReg::new(number, class)).collect()
}

impl Vectors {
    /// By class.
    pub fn caller_saved(self) -> [PRegSet; 3] {
        [
            set(GENERAL, CALLER_SAVED),
            set(MASK, 1..if self.has_masks { 8 } else { 1 }),
            set(VECTOR, 0..self.count),
        ]
    }
}

/// `emit` takes the allocations in the same order.
fn add_operands(inst: &Inst, operands: &mut Vec<Operand>) {
    let first = operands.len();
    for arg in &inst.args {
        match *arg {
            Arg::Def(reg) => operands.push(Operand::reg_def(reg.vreg)),
            Arg::Early(reg) => operands.push(Operand::reg_def_at_start(reg.vreg)),
            Arg::Tied(reg, source) => {
                let reuse = Operand::reg_reuse_def(reg.vreg, operands.len() - first + 1);
                operands.extend([reuse, Operand::reg_use(source)]);
            }
            Arg::Rm(reg) => operands.push(Operand::any_use(reg.vreg)),
            Arg::FixedUse(vreg, preg) => operands.push(Operand::reg_fixed_use(vreg, preg)),
            Arg::FixedDef(vreg, preg) => operands.push(Operand::reg_fixed_def(vreg, preg)),
            _ => operands.extend(arg.uses().map(Operand::reg_use)),
        }
    }
}

impl regalloc2::Function for Numbered<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.function.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        InstRange::new(
            Index::new(self.block_starts[block.index()]),
            Index::new(self.block_starts[block.index() + 1]),
        )
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.function.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.function.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.function.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.function.blocks[block.index()].cold
    }

    fn is_ret(&self, inst: Index) -> bool {
        self.insts[inst.index()].op == Op::Return
    }

    fn is_branch(&self, inst: Index) -> bool {
        matches!(self.insts[inst.index()].op, Op::Jump | Op::Branch(_))
    }

    fn branch_blockparams(&self, block: Block, _: Index, _: usize) -> &[VReg] {
        &self.function.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: Index) -> &[Operand] {
        &self.operands
            [self.operand_starts[inst.index()] as usize..self.operand_starts[inst.index() + 1] as usize]
    }

    fn inst_clobbers(&self, inst: Index) -> PRegSet {
        match self.insts[inst.index()].op {
            Op::Call(_) => {
                self.vectors.caller_saved().into_iter().fold(PRegSet::empty(), |all, set| all | set)
            }
            _ => PRegSet::empty(),
        }
    }

    fn num_vregs(&self) -> usize {
        self.function.vreg_count()
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        usize::from(self.vectors.size_of(class)).div_ceil(SLOT_BYTES)
    }
}
