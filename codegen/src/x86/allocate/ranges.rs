//! Where each virtual register is live, and where it is used.
//!
//! Positions count through the blocks in order: one for a block's parameters, then one for each instruction.

use std::ops::Range;

use smallvec::SmallVec;

use crate::cfg::Cfg;
use crate::x86::machine::{Arg, Function, Inst, VReg};

/// A value that is used further than this many blocks from its definition counts as live all the way there. This
/// keeps the work linear in the size of the function.
const FURTHEST_TRACKED: usize = 400;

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
    /// Whether `live_out` and `pressures` leave it out, as they do constants and far-flung values.
    pub is_untracked: bool,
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
    /// The most registers of each class that are live at once in each block.
    pub pressures: Vec<[usize; 3]>,
}

impl Ranges {
    pub fn new(function: &Function, cfg: &Cfg) -> Ranges {
        let mut starts = vec![0];
        for block in &function.blocks {
            starts.push(starts[starts.len() - 1] + 1 + block.insts.len() as u32);
        }
        let mut ranges = Ranges {
            lives: function
                .constants
                .iter()
                .map(|constant| Life { is_untracked: constant.is_some(), ..Life::default() })
                .collect(),
            starts,
            live_out: vec![Vec::new(); function.blocks.len()],
            pressures: vec![[0; 3]; function.blocks.len()],
        };
        ranges.cross_blocks(function, cfg);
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
                    live[def.class() as usize] -= usize::from(!life.is_untracked);
                }
            }
            if let Some(&Arg::Tied(result, source)) = inst.args.first()
                && !is_open(&self.lives[source.index()])
                && !self.lives[source.index()].is_untracked
            {
                self.lives[source.index()].heir = self.lives[result.vreg.index()].heir.or(Some(result.vreg));
            }
            let mut read = |vreg: VReg| {
                let life = &mut self.lives[vreg.index()];
                life.uses[usize::from(block.cold)].push(position);
                if !is_open(life) && !life.is_untracked {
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

    /// Walks back from each use to its definition.
    fn cross_blocks(&mut self, function: &Function, cfg: &Cfg) {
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
        let mut work = Vec::new();
        for uses in foreign_uses.chunk_by(|a, b| a.0 == b.0) {
            let (vreg, last_use) = uses[uses.len() - 1];
            let home = home[vreg.index()];
            let last = cfg
                .loops_around(last_use)
                .take_while(|blocks| *blocks.start() > home)
                .last()
                .map_or(last_use, |blocks| *blocks.end());
            if last - home > FURTHEST_TRACKED {
                let life = &mut self.lives[vreg.index()];
                life.segments.push(self.starts[home]..self.starts[last + 1]);
                life.is_untracked = true;
                continue;
            }
            work.extend(uses.iter().map(|&(_, user)| user));
            while let Some(block) = work.pop() {
                for &before in &function.blocks[block].predecessors {
                    if self.live_out[before].last() != Some(&vreg) {
                        self.live_out[before].push(vreg);
                        work.extend((home != before).then_some(before));
                    }
                }
            }
        }
    }
}
