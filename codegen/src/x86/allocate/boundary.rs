//! Chooses what the registers hold where paths meet, and makes each jump there agree.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashSet;

use super::moves::Place;
use super::{Allocator, Bank, Loop, State, members};
use crate::cfg::Exit;
use crate::x86::machine::{Class, Inst, VReg};

/// Left free in a loop that reads some of its values from memory.
const FOR_LOADS: usize = 1;

impl Allocator<'_> {
    /// Sets the state at the start of a block.
    pub(super) fn enter(&mut self, block: usize) {
        self.locked = [0; 3];
        while self.loops.last().is_some_and(|inner| inner.positions.end <= self.position) {
            self.loops.pop();
        }
        let predecessors = self.function.blocks[block].predecessors.clone();
        let state = match predecessors[..] {
            [] => State::default(),
            [before, latch] if latch >= block => self.start_loop(before, block..=latch),
            _ => Class::ALL.map(|class| self.join(block, &predecessors, class)),
        };
        for &from in predecessors.iter().filter(|&&from| from < block) {
            self.connect(from, &state);
        }
        self.restore(state);
    }

    /// Closes a loop, if this block ends one.
    pub(super) fn leave(&mut self, block: usize) {
        if matches!(self.cfg.blocks[block].exit, Exit::Jump(target, _) if target <= block) {
            let state = self.loops.last().expect("the loop is open").state;
            self.connect(block, &state);
        }
    }

    fn restore(&mut self, state: State) {
        self.state = state;
        state
            .iter()
            .flat_map(|bank| bank.held())
            .for_each(|(number, vreg)| self.last_held[vreg.index()] = number);
    }

    /// Whether a value is live at the start of a block. That may not be said of its parameters' old values.
    fn is_live_in(&self, vreg: VReg, block: usize) -> bool {
        self.ranges.lives[vreg.index()].is_live_after(self.ranges.starts[block])
    }

    /// The live parameters of a block that are in one class, with what a jump passes to each.
    fn passed(&self, from: usize, to: usize, class: Class) -> Vec<(VReg, VReg)> {
        let pairs = self.function.blocks[to]
            .params
            .iter()
            .copied()
            .zip(self.function.blocks[from].args.iter().copied());
        pairs.filter(|&(param, _)| param.class() == class && self.is_live_in(param, to)).collect()
    }

    /// Follows the last of the likely predecessors.
    fn join(&mut self, block: usize, predecessors: &[usize], class: Class) -> Bank {
        let is_likely = |&from: &usize| self.cold || !self.cfg.blocks[from].cold;
        let mut likely: Vec<usize> = predecessors.iter().copied().filter(is_likely).collect();
        let model = likely.pop().unwrap_or(predecessors[0]);
        let before = self.exits[model][class as usize];
        let mut bank = Bank::default();
        for (number, vreg) in before.held() {
            let (mut dirty, mut everywhere) = (before.is_dirty(number), true);
            for other in likely.iter().map(|&from| &self.exits[from][class as usize]) {
                match other.find(vreg) {
                    Some(number) => dirty |= other.is_dirty(number),
                    None => everywhere = false,
                }
            }
            let is_kept = match self.function.constant(vreg) {
                Some(_) => self.is_resident(vreg),
                None => self.is_live_in(vreg, block) && (dirty || everywhere || self.is_resident(vreg)),
            };
            if is_kept {
                bank.put(number, vreg, dirty);
            }
        }
        // A value in memory stays there, where it needs no move if it shares the parameter's slot.
        let stays = |&(param, arg): &(VReg, VReg)| {
            before.find(arg).is_none() && self.memory(arg) == self.memory(param)
        };
        let params = self.passed(model, block, class).into_iter().filter(|pair| !stays(pair));
        let wanted =
            params.map(|(param, arg)| (param, before.find(arg).or(self.wish(param)), true)).collect();
        self.seat(&mut bank, class, wanted);
        bank
    }

    /// Gives values the registers that they are in, then others, for as long as any are free. Each comes with
    /// whether it is dirty.
    fn seat(&self, bank: &mut Bank, class: Class, mut wanted: Vec<(VReg, Option<u8>, bool)>) {
        wanted.retain(|&(vreg, number, dirty)| {
            let number = number.filter(|number| bank.used >> number & 1 == 0);
            number.inspect(|&number| bank.put(number, vreg, dirty)).is_none()
        });
        for ((vreg, _, dirty), number) in
            wanted.into_iter().zip(members(self.vectors.allocatable(class) & !bank.used))
        {
            bank.put(number, vreg, dirty);
        }
    }

    fn start_loop(&mut self, before: usize, blocks: RangeInclusive<usize>) -> State {
        let positions = self.position..self.ranges.starts[blocks.end() + 1];
        let mut untracked = FxHashSet::default();
        if self.cfg.is_innermost(&blocks) {
            let likely = blocks.clone().filter(|&block| self.cfg.blocks[block].cold == self.cold);
            let uses = likely.flat_map(|block| &self.function.blocks[block].insts).flat_map(Inst::uses);
            let is_invariant = |vreg: VReg| {
                self.function.constant(vreg).is_some()
                    || self.ranges.lives[vreg.index()].is_live_after(self.position - 1)
            };
            untracked.extend(
                uses.filter(|&vreg| self.ranges.lives[vreg.index()].is_untracked && is_invariant(vreg)),
            );
        }
        let state = Class::ALL.map(|class| {
            let untracked = untracked.iter().copied().filter(|vreg| vreg.class() == class).collect();
            self.residents(before, &blocks, &positions, class, untracked)
        });
        let mut reserved = [0; 3];
        for &param in &self.function.blocks[*blocks.start()].params {
            let number = state[param.class() as usize].find(param);
            self.wishes[self.webs.leader(param).index()] = number;
            reserved[param.class() as usize] |= number.map_or(0, |number| 1 << number);
        }
        self.loops.push(Loop { positions, state, reserved });
        state
    }

    /// What a loop keeps in the registers of a class. The parameters come first. What the loop's own values leave
    /// goes to the invariants and constants that it uses most, and then to values that only pass through.
    fn residents(
        &self,
        before: usize,
        blocks: &RangeInclusive<usize>,
        positions: &Range<u32>,
        class: Class,
        untracked: Vec<VReg>,
    ) -> Bank {
        let (entry, total) =
            (&self.exits[before][class as usize], self.vectors.allocatable(class).count_ones() as usize);
        let likely = blocks.clone().filter(|&block| self.cfg.blocks[block].cold == self.cold);
        let pressure = likely.map(|block| self.ranges.pressures[block][class as usize]).max().unwrap_or(0);
        let mut invariants: Vec<VReg> =
            self.ranges.live_out[before].iter().copied().filter(|vreg| vreg.class() == class).collect();
        let own = pressure.saturating_sub(invariants.len());
        invariants.extend(untracked);
        let uses = |vreg: VReg| self.ranges.lives[vreg.index()].count_uses(positions, self.cold);
        invariants.retain(|&vreg| uses(vreg) > 0 || entry.find(vreg).is_some());
        invariants
            .sort_by_cached_key(|&vreg| (Reverse(uses(vreg)), self.function.constant(vreg).is_some(), vreg));
        let used = invariants.partition_point(|&vreg| uses(vreg) > 0);
        let is_tight = own + used > total;
        invariants.truncate(total.saturating_sub(own + if is_tight { FOR_LOADS } else { 0 }));

        let mut params = self.passed(before, *blocks.start(), class);
        params.sort_by_key(|&(param, _)| {
            self.ranges.lives[param.index()].uses_after(self.position, self.cold).next().unwrap_or(u32::MAX)
        });
        params.truncate(total);
        // What might be evicted in the loop is stored before it.
        let may_evict = is_tight || !self.cfg.is_innermost(blocks);
        let invariants = invariants.into_iter().map(|vreg| {
            let number = entry.find(vreg);
            (vreg, number, !may_evict && number.is_some_and(|number| entry.is_dirty(number)))
        });
        let params = params.into_iter().map(|(param, arg)| (param, entry.find(arg), true));
        let mut bank = Bank::default();
        self.seat(&mut bank, class, invariants.chain(params).collect());
        bank
    }

    /// Adds to the end of a block the moves that its target needs. After a branch there are none, as its targets
    /// have no other way in.
    fn connect(&mut self, from: usize, state: &State) {
        let Exit::Jump(to, _) = self.cfg.blocks[from].exit else { return };
        self.restore(self.exits[from]);
        self.out = std::mem::take(&mut self.function.blocks[from].insts);
        let jump = self.out.pop().expect("a block has an end");
        self.loc = jump.loc;
        for class in Class::ALL {
            let (before, after) = (self.state[class as usize], &state[class as usize]);
            let (passed, mut moves) = (self.passed(from, to, class), Vec::new());
            let is_param = |vreg: VReg| passed.iter().any(|&(param, _)| param == vreg);
            for &(param, arg) in &passed {
                let place = after.find(param).map_or(self.memory(param), Place::Reg);
                if place != self.memory(arg) || before.find(arg).is_some_and(|number| before.is_dirty(number))
                {
                    moves.push((place, self.place(arg)));
                }
            }
            for (number, vreg) in after.held().filter(|&(_, vreg)| !is_param(vreg)) {
                moves.push((Place::Reg(number), self.place(vreg)));
            }
            for (number, vreg) in before.held().filter(|&(number, _)| before.is_dirty(number)) {
                if self.is_live_in(vreg, to)
                    && !is_param(vreg)
                    && after.find(vreg).is_none_or(|kept| !after.is_dirty(kept))
                {
                    moves.push((self.memory(vreg), Place::Reg(number)));
                }
            }
            self.move_all(class, moves, after.used);
        }
        self.out.push(jump);
        self.function.blocks[from].insts = std::mem::take(&mut self.out);
    }
}
