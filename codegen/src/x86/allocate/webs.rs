//! Joins each parameter with the values that jumps pass to it, where they are never live together.
//!
//! The members of such a web share one spill slot and try to share one register, so most jumps move nothing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::ranges::{Ranges, Segments};
use crate::cfg::{Cfg, Exit};
use crate::x86::Vectors;
use crate::x86::machine::{Function, VReg, frame};

/// Joining takes time for each segment, so a web stops growing here.
const MOST_SEGMENTS: usize = 256;

pub struct Webs {
    /// For each virtual register in a web of several, the member that names the web.
    leaders: Vec<Option<VReg>>,
    /// The positions between which the slot of such a web, or of a parameter, is in use.
    spans: FxHashMap<VReg, Range<u32>>,
}

impl Webs {
    pub fn new(function: &Function, cfg: &Cfg, ranges: &Ranges) -> Webs {
        let mut webs = Webs { leaders: vec![None; function.vreg_count()], spans: FxHashMap::default() };
        let mut jumps: Vec<(usize, usize)> = (0..cfg.blocks.len())
            .filter_map(
                |from| if let Exit::Jump(to, _) = cfg.blocks[from].exit { Some((from, to)) } else { None },
            )
            .collect();
        jumps.sort_by_key(|&(from, _)| (cfg.blocks[from].cold, Reverse(cfg.blocks[from].depth)));
        let passed = || {
            jumps.iter().flat_map(|&(from, to)| {
                let pairs = function.blocks[to].params.iter().zip(&function.blocks[from].args);
                pairs.map(move |(&param, &arg)| (from, param, arg))
            })
        };
        let mut joined = FxHashMap::<VReg, Segments>::default();
        for (_, param, arg) in passed().filter(|&(.., arg)| function.constant(arg).is_none()) {
            let [first, second] = [param, arg].map(|vreg| webs.leader(vreg));
            let segments =
                |leader: VReg| joined.get(&leader).unwrap_or(&ranges.lives[leader.index()].segments);
            if first != second
                && segments(first).len() + segments(second).len() <= MOST_SEGMENTS
                && let Some(both) = union(segments(first), segments(second))
            {
                let (larger, smaller) = if segments(first).len() >= segments(second).len() {
                    (first, second)
                } else {
                    (second, first)
                };
                webs.leaders[smaller.index()] = Some(larger);
                joined.remove(&smaller);
                joined.insert(larger, both);
            }
        }
        for (from, param, arg) in passed() {
            // The moves of one jump happen as one, so all its slots must differ.
            let jump = ranges.starts[from + 1] - 1;
            for vreg in [param, arg] {
                let own = hull(&ranges.lives[vreg.index()].segments).unwrap_or(jump..jump);
                let span = webs.spans.entry(webs.leader(vreg)).or_insert(own.clone());
                *span = span.start.min(own.start).min(jump)..span.end.max(own.end).max(jump);
            }
        }
        webs
    }

    pub fn leader(&self, mut vreg: VReg) -> VReg {
        while let Some(next) = self.leaders[vreg.index()] {
            vreg = next;
        }
        vreg
    }

    /// Places the slots of these webs in the frame, sharing those that are never in use together. Gives the
    /// offset for each leader, and the size of the frame.
    pub fn place(
        &self,
        spilled: impl Iterator<Item = VReg>,
        ranges: &Ranges,
        vectors: Vectors,
    ) -> (Vec<i32>, u32) {
        let span =
            |leader: VReg| self.spans.get(&leader).cloned().or(hull(&ranges.lives[leader.index()].segments));
        let mut slots: Vec<(Range<u32>, VReg)> =
            spilled.filter_map(|leader| Some((span(leader)?, leader))).collect();
        slots.sort_unstable_by_key(|(span, leader)| {
            (Reverse(vectors.size_of(leader.class())), span.start, *leader)
        });
        let (mut offsets, mut top) = (vec![0; self.leaders.len()], frame::SPILLS);
        for class in slots.chunk_by(|a, b| a.1.class() == b.1.class()) {
            let (mut busy, mut free) = (BinaryHeap::<(Reverse<u32>, i32)>::new(), Vec::new());
            for (span, leader) in class {
                while busy.peek().is_some_and(|&(Reverse(end), _)| end < span.start) {
                    free.extend(busy.pop().map(|(_, offset)| offset));
                }
                let size = i32::from(vectors.size_of(leader.class()));
                offsets[leader.index()] = free.pop().unwrap_or_else(|| {
                    top += size;
                    top - size
                });
                busy.push((Reverse(span.end), offsets[leader.index()]));
            }
        }
        (offsets, top as u32)
    }
}

fn hull(segments: &[Range<u32>]) -> Option<Range<u32>> {
    Some(segments.last()?.start..segments.first()?.end)
}

/// Both lists as one, unless they overlap.
fn union(first: &[Range<u32>], second: &[Range<u32>]) -> Option<Segments> {
    let mut both: Segments = first.iter().chain(second).cloned().collect();
    both.sort_by_key(|segment| Reverse(segment.start));
    both.is_sorted_by(|later, earlier| earlier.end <= later.start).then_some(both)
}
