//! Allocates registers in one pass over the blocks.
//!
//! When it needs a register, it frees the one whose next use is furthest away: Belady's rule, applied to whole
//! functions as in Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs". It differs
//! from a general allocator in what kernels need:
//!
//! - a value in memory is used from there, with the operands exchanged if that helps;
//! - a constant is a value that is always in memory;
//! - a value is stored once on each path, however often it is evicted;
//! - a cold block puts back what it moved, so the code around it is as good as if it were not there.
//!
//! Afterwards, the number of each register in the function is a real one.

mod boundary;
mod moves;
mod ranges;
mod webs;

use std::ops::Range;

use ferrocl_ir::Loc;
use smallvec::SmallVec;

use super::Vectors;
use super::machine::{Arg, Base, CALLER_SAVED, Class, Function, Inst, Op, VReg};
use crate::cfg::Cfg;
use moves::Place;
use ranges::Ranges;
use webs::Webs;

/// What leaving a loop adds to the distance to a use.
const FAR: u64 = 1 << 24;
/// Uses within this many instructions are worth keeping a value in a free register for.
const NEAR: u32 = 24;

/// What the registers of one class hold. A value that is live and in none of them is in memory.
#[derive(Clone, Copy, Default)]
struct Bank {
    values: [VReg; 32],
    used: u32,
    /// Those whose value may not be in memory.
    dirty: u32,
}

impl Bank {
    fn held(self) -> impl Iterator<Item = (u8, VReg)> {
        members(self.used).map(move |number| (number, self.values[usize::from(number)]))
    }

    fn find(&self, vreg: VReg) -> Option<u8> {
        members(self.used).find(|&number| self.values[usize::from(number)] == vreg)
    }

    fn is_dirty(&self, number: u8) -> bool {
        self.dirty >> number & 1 == 1
    }

    fn put(&mut self, number: u8, vreg: VReg, dirty: bool) {
        self.values[usize::from(number)] = vreg;
        self.used |= 1 << number;
        self.dirty = self.dirty & !(1 << number) | u32::from(dirty) << number;
    }

    fn clear(&mut self, number: u8) {
        self.used &= !(1 << number);
    }
}

fn members(mut set: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// A bank for each class.
type State = [Bank; 3];

struct Loop {
    positions: Range<u32>,
    /// What every iteration starts with.
    state: State,
    /// The registers of the parameters, which other values had better avoid.
    reserved: [u32; 3],
}

struct Allocator<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg<'a>,
    ranges: &'a Ranges,
    webs: Webs,
    vectors: Vectors,
    state: State,
    /// The state at the end of each block so far.
    exits: Vec<State>,
    /// The loops around this block.
    loops: Vec<Loop>,
    /// For each virtual register, the real one that held it last.
    last_held: Vec<u8>,
    /// For each web, the register that its members should take.
    wishes: Vec<Option<u8>>,
    /// The registers that this instruction needs as they are.
    locked: [u32; 3],
    position: u32,
    cold: bool,
    loc: Loc,
    out: Vec<Inst>,
}

/// Gives the size of the frame.
pub fn allocate(function: &mut Function, cfg: &Cfg, vectors: Vectors) -> u32 {
    let (ranges, count) = (Ranges::new(function, cfg), function.vreg_count());
    let mut allocator = Allocator {
        webs: Webs::new(function, cfg, &ranges),
        function,
        cfg,
        ranges: &ranges,
        vectors,
        state: State::default(),
        exits: Vec::with_capacity(cfg.blocks.len()),
        loops: Vec::new(),
        last_held: vec![0; count],
        wishes: vec![None; count],
        locked: [0; 3],
        position: 0,
        cold: false,
        loc: Loc::default(),
        out: Vec::new(),
    };
    (0..cfg.blocks.len()).for_each(|block| allocator.block(block));
    let webs = allocator.webs;
    lay_out_frame(function, &webs, &ranges, vectors)
}

/// Gives each spill slot that is used its offset in the frame. Gives the size of the frame.
fn lay_out_frame(function: &mut Function, webs: &Webs, ranges: &Ranges, vectors: Vectors) -> u32 {
    let mut is_new = vec![true; function.vreg_count()];
    let mut slots = Vec::new();
    for arg in function.blocks.iter_mut().flat_map(|block| &mut block.insts).flat_map(|inst| &mut inst.args) {
        if let Arg::Mem(address) = arg
            && let Base::Slot(leader) = address.base
        {
            slots.push((leader, address));
        }
    }
    let leaders =
        slots.iter().map(|&(leader, _)| leader).filter(|leader| std::mem::take(&mut is_new[leader.index()]));
    let (offsets, frame_bytes) = webs.place(leaders, ranges, vectors);
    for (leader, address) in slots {
        (address.base, address.offset) = (Base::Frame, offsets[leader.index()]);
    }
    frame_bytes
}

impl Allocator<'_> {
    fn block(&mut self, at: usize) {
        (self.position, self.cold) = (self.ranges.starts[at], self.cfg.blocks[at].cold);
        self.enter(at);
        let insts = std::mem::take(&mut self.function.blocks[at].insts);
        self.out = Vec::with_capacity(insts.len() + insts.len() / 4);
        for inst in insts {
            (self.position, self.loc) = (self.position + 1, inst.loc);
            self.instruction(inst);
        }
        self.function.blocks[at].insts = std::mem::take(&mut self.out);
        self.exits.push(self.state);
        self.leave(at);
    }

    fn instruction(&mut self, mut inst: Inst) {
        let read: SmallVec<[VReg; 8]> = inst.uses().collect();
        let mut results = self.fix_registers(&inst);
        self.locked = results;
        if inst.is_symmetric() {
            self.arrange(&mut inst);
        }
        self.load_operands(&mut inst, &read);
        // Some results need their registers while the operands still have theirs.
        let mut defined: SmallVec<[(VReg, u8); 2]> = SmallVec::new();
        for arg in &mut inst.args {
            let (reg, number) = match *arg {
                Arg::Early(reg) => (reg, self.take_for(reg.vreg)),
                Arg::Tied(reg, source) => (reg, self.tie(inst.op, reg.vreg, source, &read)),
                _ => continue,
            };
            results[reg.vreg.class() as usize] |= 1 << number;
            self.locked[reg.vreg.class() as usize] |= 1 << number;
            defined.push((reg.vreg, number));
            *arg = Place::Reg(number).operand(reg.vreg.class(), reg.bytes);
        }
        for vreg in read {
            if let Some(number) = self.holder(vreg).filter(|_| self.dies(vreg)) {
                self.state[vreg.class() as usize].clear(number);
            }
        }
        // The other results may take the registers of the operands that died.
        self.locked = results;
        for arg in &mut inst.args {
            match *arg {
                Arg::Def(reg) => {
                    let number = self.take_for(reg.vreg);
                    defined.push((reg.vreg, number));
                    *arg = Place::Reg(number).operand(reg.vreg.class(), reg.bytes);
                }
                Arg::FixedDef(vreg, number) => defined.push((vreg, number)),
                _ => {}
            }
        }
        for (vreg, number) in defined {
            if self.ranges.lives[vreg.index()].is_live_after(self.position) {
                self.hold(vreg, number, true);
                self.wishes[self.webs.leader(vreg).index()].get_or_insert(number);
            }
        }
        self.out.push(inst);
    }

    /// Gives an instruction's operands their real places, and locks the registers among them.
    fn load_operands(&mut self, inst: &mut Inst, read: &[VReg]) {
        for &vreg in read {
            self.locked[vreg.class() as usize] |= self.holder(vreg).map_or(0, |number| 1 << number);
        }
        for arg in &mut inst.args {
            match arg {
                Arg::Use(reg) => reg.vreg = self.load(reg.vreg),
                Arg::Mask(vreg, _) => *vreg = self.load(*vreg),
                Arg::Mem(address) => address.registers_mut().for_each(|vreg| *vreg = self.load(*vreg)),
                _ => {}
            }
        }
        if let Some(slot) = inst.memory_slot()
            && let Arg::Rm(reg) = inst.args[slot]
        {
            if self.is_worth_loading(reg.vreg) {
                self.load(reg.vreg);
            }
            inst.args[slot] = self.place(reg.vreg).operand(reg.vreg.class(), reg.bytes);
        }
    }

    /// A register that holds `source` and that `result` may overwrite: its own if it dies, or else a copy.
    fn tie(&mut self, op: Op, result: VReg, source: VReg, read: &[VReg]) -> u8 {
        // A gather's mask must differ from its index.
        let is_alone = || read.iter().filter(|&&vreg| vreg == source).count() == 1;
        let reusable = self.dies(source) && (!matches!(op, Op::Indexed(_)) || is_alone());
        let number = self.holder(source).filter(|_| reusable).unwrap_or_else(|| self.take_for(result));
        self.copy(source.class(), Place::Reg(number), self.place(source));
        number
    }

    /// Empties the registers that an instruction names or spoils, and puts its operands in those that it names.
    fn fix_registers(&mut self, inst: &Inst) -> [u32; 3] {
        let mut fixed = if let Op::Call(_) | Op::CallNative = inst.op {
            [CALLER_SAVED, u32::MAX, u32::MAX]
        } else {
            [0; 3]
        };
        for arg in &inst.args {
            if let Arg::FixedUse(_, number) | Arg::FixedDef(_, number) = arg {
                fixed[Class::General as usize] |= 1 << number;
            }
        }
        if fixed == [0; 3] {
            return fixed;
        }
        self.locked = fixed;
        for class in Class::ALL {
            let bank = self.state[class as usize];
            for (number, vreg) in bank.held().filter(|(number, _)| fixed[class as usize] >> number & 1 == 1) {
                let Some(other) = members(self.free(class)).next() else {
                    self.evict(class, number);
                    continue;
                };
                self.copy(class, Place::Reg(other), Place::Reg(number));
                self.state[class as usize].clear(number);
                self.hold(vreg, other, bank.is_dirty(number));
            }
        }
        for arg in &inst.args {
            if let Arg::FixedUse(vreg, number) = *arg {
                self.copy(Class::General, Place::Reg(number), self.place(vreg));
            }
        }
        fixed
    }

    /// Orders the sources so that the one that is overwritten needs no copy, and one in memory can stay there.
    fn arrange(&mut self, inst: &mut Inst) {
        let sources = |inst: &Inst| -> SmallVec<[(usize, VReg); 3]> {
            inst.args.iter().enumerate().filter_map(|(at, arg)| Some((at, arg.source()?))).collect()
        };
        if let Arg::Tied(result, _) = inst.args[0] {
            let wish = self.wish(result.vreg);
            let copies = |&(_, vreg): &(usize, VReg)| match self.holder(vreg) {
                Some(number) if self.dies(vreg) => u8::from(wish != Some(number)),
                Some(_) => 3,
                None => 2,
            };
            inst.exchange(0, sources(inst).into_iter().min_by_key(copies).map_or(0, |(at, _)| at));
        }
        if let Some(slot) = inst.memory_slot() {
            // Of two in memory, the one that is needed sooner is loaded.
            let absent =
                sources(inst).into_iter().filter(|&(at, vreg)| at > 0 && self.holder(vreg).is_none());
            let absent: SmallVec<[(usize, VReg); 2]> = absent.collect();
            match absent[..] {
                [(at, _)] => inst.exchange(at, slot),
                [(at, first), (_, second)] if self.distance(first) > self.distance(second) => {
                    inst.exchange(at, slot)
                }
                _ => {}
            }
        }
    }

    fn holder(&self, vreg: VReg) -> Option<u8> {
        let (bank, number) = (&self.state[vreg.class() as usize], self.last_held[vreg.index()]);
        (bank.used >> number & 1 == 1 && bank.values[usize::from(number)] == vreg).then_some(number)
    }

    fn memory(&self, vreg: VReg) -> Place {
        match self.function.constant(vreg) {
            Some(offset) => Place::Memory(Base::Pool, offset),
            None => Place::Memory(Base::Slot(self.webs.leader(vreg)), 0),
        }
    }

    fn place(&self, vreg: VReg) -> Place {
        self.holder(vreg).map_or_else(|| self.memory(vreg), Place::Reg)
    }

    fn hold(&mut self, vreg: VReg, number: u8, dirty: bool) {
        self.state[vreg.class() as usize].put(number, vreg, dirty);
        self.last_held[vreg.index()] = number;
    }

    /// Whether the innermost loop starts each iteration with this value in a register.
    fn is_resident(&self, vreg: VReg) -> bool {
        self.loops.last().is_some_and(|inner| inner.state[vreg.class() as usize].find(vreg).is_some())
    }

    /// Whether a value's register can go once this instruction has read it.
    fn dies(&self, vreg: VReg) -> bool {
        match self.function.constant(vreg) {
            Some(_) => self.near_uses(vreg) == 0 && !self.is_resident(vreg),
            None => !self.ranges.lives[vreg.index()].is_live_after(self.position),
        }
    }

    fn near_uses(&self, vreg: VReg) -> usize {
        self.ranges.lives[vreg.index()].count_uses(&(self.position + 1..self.position + NEAR), self.cold)
    }

    fn is_worth_loading(&self, vreg: VReg) -> bool {
        self.holder(vreg).is_none() && self.free(vreg.class()).count_ones() > 2 && self.near_uses(vreg) >= 2
    }

    /// How far it is to the next use of a value on the likely path.
    fn distance(&self, vreg: VReg) -> u64 {
        let life = &self.ranges.lives[vreg.index()];
        let first_after = |position: u32| life.uses_after(position, self.cold).next().unwrap_or(u32::MAX);
        let (next, mut penalty) = (first_after(self.position), 0);
        for Loop { positions, state, .. } in
            self.loops.iter().rev().take_while(|open| next >= open.positions.end)
        {
            let again = first_after(positions.start);
            if again < positions.end && state[vreg.class() as usize].find(vreg).is_some() {
                return penalty + u64::from(positions.end - self.position + again - positions.start);
            }
            penalty += FAR;
        }
        penalty + u64::from(next - self.position)
    }

    /// Gives the real register of a value, loading it if need be, and locks it.
    fn load(&mut self, vreg: VReg) -> VReg {
        let class = vreg.class();
        let number = self.holder(vreg).unwrap_or_else(|| {
            // Back in the register that the loop expects, it needs no move later.
            let expected = self.loops.last().and_then(|inner| inner.state[class as usize].find(vreg));
            let number = self.take(class, expected);
            self.copy(class, Place::Reg(number), self.memory(vreg));
            self.hold(vreg, number, false);
            number
        });
        self.locked[class as usize] |= 1 << number;
        VReg::new(number.into(), class)
    }

    fn wish(&self, vreg: VReg) -> Option<u8> {
        let of = |vreg: VReg| self.wishes[self.webs.leader(vreg).index()];
        of(vreg).or_else(|| of(self.ranges.lives[vreg.index()].heir?))
    }

    fn free(&self, class: Class) -> u32 {
        self.vectors.allocatable(class) & !self.state[class as usize].used & !self.locked[class as usize]
    }

    fn take_for(&mut self, vreg: VReg) -> u8 {
        self.take(vreg.class(), self.wish(vreg))
    }

    /// Finds an empty register, or makes one.
    fn take(&mut self, class: Class, wish: Option<u8>) -> u8 {
        let (free, bank) = (self.free(class), &self.state[class as usize]);
        let spare = free & !self.loops.last().map_or(0, |inner| inner.reserved[class as usize]);
        let cheap = if class == Class::General { CALLER_SAVED } else { u32::MAX };
        let choices = [wish.map_or(0, |number| free & 1 << number), spare & cheap, spare, free];
        if let Some(choice) = choices.into_iter().find(|&choice| choice != 0) {
            return choice.trailing_zeros() as u8;
        }
        // A value that is in memory already costs half as much to evict.
        let gain = |&number: &u8| {
            self.distance(bank.values[usize::from(number)]) << u8::from(!bank.is_dirty(number))
        };
        let victim = members(bank.used & !self.locked[class as usize]).max_by_key(gain);
        let victim = victim.expect("no instruction needs every register");
        self.evict(class, victim);
        victim
    }

    fn evict(&mut self, class: Class, number: u8) {
        let bank = &mut self.state[class as usize];
        bank.clear(number);
        if bank.is_dirty(number) {
            let vreg = bank.values[usize::from(number)];
            self.copy(class, self.memory(vreg), Place::Reg(number));
        }
    }
}
