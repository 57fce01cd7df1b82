//! Finds which registers are live, to choose the operands that instructions overwrite and to measure how many
//! vectors each block needs. Constants do not count.

use regalloc2::VReg;

use super::machine::{Arg, Function, Inst, VECTOR};

/// The registers that are live at the end of each block, found by walking back from each use to its definition.
fn live_out(function: &Function) -> Vec<Vec<VReg>> {
    let mut home = vec![usize::MAX; function.vreg_count()];
    let mut foreign_uses = Vec::new();
    for (at, block) in function.blocks.iter().enumerate() {
        for def in block.params.iter().copied().chain(block.insts.iter().flat_map(Inst::defs)) {
            home[def.vreg()] = at;
        }
        let uses = block.insts.iter().flat_map(Inst::uses).chain(block.args.iter().copied());
        foreign_uses.extend(uses.filter(|vreg| home[vreg.vreg()] < at).map(|vreg| (vreg, at)));
    }
    foreign_uses.sort_unstable();
    foreign_uses.dedup();
    let (mut live, mut work) = (vec![Vec::new(); function.blocks.len()], Vec::new());
    for (vreg, user) in foreign_uses {
        work.push(user);
        while let Some(block) = work.pop() {
            for before in function.blocks[block].predecessors.iter().map(|block| block.index()) {
                if live[before].last() != Some(&vreg) {
                    live[before].push(vreg);
                    work.extend((home[vreg.vreg()] != before).then_some(before));
                }
            }
        }
    }
    live
}

/// Makes each symmetric instruction overwrite a source that dies there, so that it needs no copy. Gives the
/// most vectors that are live at once in each block.
pub fn run(function: &mut Function) -> Vec<usize> {
    let live_out = live_out(function);
    let Function { blocks, constants } = function;
    // The block in which a register is live at the point that the scan has reached.
    let mut live_in = vec![usize::MAX; constants.len()];
    let mut pressures = Vec::new();
    for ((at, block), live_out) in blocks.iter_mut().enumerate().zip(live_out) {
        let mark = |live_in: &mut [usize], vreg: VReg, state: usize| {
            let changed = std::mem::replace(&mut live_in[vreg.vreg()], state) != state;
            usize::from(changed && vreg.class() == VECTOR && constants[vreg.vreg()].is_none())
        };
        let mut live: usize =
            live_out.iter().chain(&block.args).map(|&vreg| mark(&mut live_in, vreg, at)).sum();
        let mut most = live;
        for inst in block.insts.iter_mut().rev() {
            if inst.is_symmetric() && matches!(inst.args[0], Arg::Tied(..)) {
                // A constant is the next best, as it has to be loaded somewhere.
                let copies = |vreg: VReg| match constants[vreg.vreg()] {
                    Some(_) => 1,
                    None => 2 * usize::from(live_in[vreg.vreg()] == at),
                };
                let addend = if let super::machine::Op::Fma(_, addend) = inst.op { addend.into() } else { 0 };
                let sources = inst.args.iter().enumerate().filter_map(|(at, arg)| Some((at, arg.source()?)));
                let best = sources.min_by_key(|&(at, vreg)| (copies(vreg), at != addend));
                inst.exchange(0, best.map_or(0, |(at, _)| at));
            }
            for def in inst.defs() {
                if live_in[def.vreg()] == at {
                    live -= mark(&mut live_in, def, usize::MAX);
                }
            }
            live += inst.uses().map(|vreg| mark(&mut live_in, vreg, at)).sum::<usize>();
            most = most.max(live);
        }
        pressures.push(most);
    }
    pressures
}
