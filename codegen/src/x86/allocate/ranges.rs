//! Where each virtual register is live, and where it is used.
//!
//! Positions count through the blocks in order: one for a block's parameters, then one for each instruction.

use std::ops::Range;

use smallvec::SmallVec;

use crate::x86::machine::{Arg, Function, Inst, VReg};

/// Positions after which a register is live, in descending order.
pub type Segments = SmallVec<[Range<u32>; 1]>;

#[derive(Clone, Default)]
pub struct Life {
    /// A constant has none.
    pub segments: Segments,
    /// The uses in hot blocks and in cold ones, in descending order.
    uses: [SmallVec<[u32; 2]>; 2],
    /// The last of the results that will overwrite this value, one after the other.
    pub heir: Option<VReg>,
}

impl Life {
    pub fn is_live_after(&self, position: u32) -> bool {
        let later = self.segments.partition_point(|segment| segment.start > position);
        self.segments.get(later).is_some_and(|segment| position < segment.end)
    }

    /// The uses after a position in blocks that are `cold` or not, in ascending order.
    pub fn uses_after(&self, position: u32, cold: bool) -> impl Iterator<Item = u32> {
        let uses = &self.uses[usize::from(cold)];
        uses[..uses.partition_point(|&at| at > position)].iter().rev().copied()
    }

    pub fn count_uses(&self, positions: &Range<u32>, cold: bool) -> usize {
        let after = |position: u32| self.uses[usize::from(cold)].partition_point(|&at| at >= position);
        after(positions.start) - after(positions.end)
    }
}

pub struct Ranges {
    pub lives: Vec<Life>,
    /// The position of each block, and then the end of the last.
    pub starts: Vec<u32>,
    /// What is live past the end of each block, apart from parameters.
    pub live_out: Vec<Vec<VReg>>,
    /// The most registers of each class that are live at once in each block, without constants.
    pub pressures: Vec<[usize; 3]>,
}

impl Ranges {
    pub fn new(function: &Function) -> Ranges {
        let mut starts = vec![0];
        for block in &function.blocks {
            starts.push(starts[starts.len() - 1] + 1 + block.insts.len() as u32);
        }
        let mut ranges = Ranges {
            lives: vec![Life::default(); function.vreg_count()],
            starts,
            live_out: live_out(function),
            pressures: vec![[0; 3]; function.blocks.len()],
        };
        (0..function.blocks.len()).rev().for_each(|block| ranges.scan(function, block));
        ranges
    }

    /// Goes backwards through a block. A register is live while its lowest segment reaches the block's start.
    fn scan(&mut self, function: &Function, at: usize) {
        let (block, start, end) = (&function.blocks[at], self.starts[at], self.starts[at + 1]);
        let (mut live, most) = ([0; 3], &mut self.pressures[at]);
        let is_open = |life: &Life| life.segments.last().is_some_and(|segment| segment.start == start);
        for vreg in &self.live_out[at] {
            let segments = &mut self.lives[vreg.index()].segments;
            match segments.last_mut() {
                Some(next) if next.start == end => next.start = start,
                _ => segments.push(start..end),
            }
            live[vreg.class() as usize] += 1;
        }
        for (inst, position) in block.insts.iter().zip(start + 1..end).rev() {
            for def in inst.defs() {
                let life = &mut self.lives[def.index()];
                if let Some(segment) = life.segments.last_mut().filter(|segment| segment.start == start) {
                    segment.start = position;
                    live[def.class() as usize] -= 1;
                }
            }
            if let Some(&Arg::Tied(result, source)) = inst.args.first()
                && !is_open(&self.lives[source.index()])
                && function.constant(source).is_none()
            {
                self.lives[source.index()].heir = self.lives[result.vreg.index()].heir.or(Some(result.vreg));
            }
            let mut read = |vreg: VReg| {
                let life = &mut self.lives[vreg.index()];
                life.uses[usize::from(block.cold)].push(position);
                if !is_open(life) && function.constant(vreg).is_none() {
                    life.segments.push(start..position);
                    live[vreg.class() as usize] += 1;
                }
            };
            inst.uses().for_each(&mut read);
            if position + 1 == end {
                block.args.iter().copied().for_each(read);
            }
            *most = std::array::from_fn(|class| most[class].max(live[class]));
        }
    }
}

/// Walks back from each use to its definition.
fn live_out(function: &Function) -> Vec<Vec<VReg>> {
    let mut home = vec![usize::MAX; function.vreg_count()];
    let mut foreign_uses = Vec::new();
    for (at, block) in function.blocks.iter().enumerate() {
        block
            .params
            .iter()
            .copied()
            .chain(block.insts.iter().flat_map(Inst::defs))
            .for_each(|def| home[def.index()] = at);
        let uses = block.insts.iter().flat_map(Inst::uses).chain(block.args.iter().copied());
        uses.filter(|vreg| home[vreg.index()] < at).for_each(|vreg| foreign_uses.push((vreg, at)));
    }
    foreign_uses.sort_unstable();
    foreign_uses.dedup();
    let (mut live, mut work) = (vec![Vec::new(); function.blocks.len()], Vec::new());
    for (vreg, user) in foreign_uses {
        work.push(user);
        while let Some(block) = work.pop() {
            for &before in &function.blocks[block].predecessors {
                if live[before].last() != Some(&vreg) {
                    live[before].push(vreg);
                    work.extend((home[vreg.index()] != before).then_some(before));
                }
            }
        }
    }
    live
}
