//! Drops instructions whose results are unused, and folds each load into its only user.

use super::machine::{Address, Arg, Function, Inst, Role};

pub fn run(function: &mut Function) {
    let mut uses = vec![0u32; function.vreg_count()];
    for block in function.blocks.iter_mut().rev() {
        block.args.iter().for_each(|arg| uses[arg.index()] += 1);
        drop_unused(&mut block.insts, &mut uses);
    }
    let mut loads = vec![None; function.vreg_count()];
    // A load can move only within one stretch of a block in which nothing writes.
    let mut stretch = 0u32;
    for block in &mut function.blocks {
        for inst in &mut block.insts {
            let load = |arg: &Arg| match loads[arg.source()?.index()] {
                Some((address, at)) if at == stretch => Some(address),
                _ => None,
            };
            if let Some(folded) = fold(inst, load) {
                uses[folded] = 0;
            }
            match (inst.role, &inst.args[..]) {
                (Role::Copy, &[Arg::Def(result), Arg::Mem(address)]) if uses[result.vreg.index()] == 1 => {
                    loads[result.vreg.index()] = Some((address, stretch));
                }
                (Role::Effect, _) => stretch += 1,
                _ => {}
            }
        }
        block.insts.retain(|inst| inst.role != Role::Copy || inst.defs().any(|def| uses[def.index()] > 0));
        stretch += 1;
    }
}

fn drop_unused(insts: &mut Vec<Inst>, uses: &mut [u32]) {
    let mut flags_are_read = false;
    let mut needed = vec![false; insts.len()];
    for (inst, needed) in insts.iter().zip(&mut needed).rev() {
        *needed = match inst.role {
            Role::Effect => true,
            Role::SetsFlags => std::mem::take(&mut flags_are_read),
            // A branch defines nothing.
            Role::ReadsFlags => inst.defs().all(|def| uses[def.index()] > 0),
            _ => inst.defs().any(|def| uses[def.index()] > 0),
        };
        if *needed {
            flags_are_read |= inst.role == Role::ReadsFlags;
            inst.uses().for_each(|vreg| uses[vreg.index()] += 1);
        }
    }
    let mut needed = needed.into_iter();
    insts.retain(|_| needed.next() == Some(true));
}

/// Makes an instruction read one source from where `load` finds it, and gives that source's number.
fn fold(inst: &mut Inst, load: impl Fn(&Arg) -> Option<Address>) -> Option<usize> {
    let slot = inst.memory_slot()?;
    let Arg::Rm(reg) = inst.args[slot] else { return None };
    let first = if inst.is_symmetric() { 0 } else { slot };
    let (at, address) = (first..=slot)
        .rev()
        .find_map(|at| Some((at, load(&inst.args[at]).filter(|address| address.bytes >= reg.bytes)?)))?;
    inst.exchange(at, slot);
    let source = std::mem::replace(&mut inst.args[slot], address.at(0, reg.bytes)).source()?;
    Some(source.index())
}
