//! Copies values between registers, spill slots and the pool.

use iced_x86::Mnemonic::{Kmovw, Mov, Vmovaps};
use smallvec::smallvec;

use super::Allocator;
use crate::x86::machine::{Address, Arg, Base, Class, Inst, Op, Reg, Role, VReg, frame};
use crate::x86::pool::Pool;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Reg(u8),
    Memory(Base, i32),
}

const ZERO: Place = Place::Memory(Base::Pool, Pool::ZERO);

impl Place {
    pub fn operand(self, class: Class, bytes: u8) -> Arg {
        match self {
            Place::Reg(number) => Arg::Use(Reg { vreg: VReg::new(number.into(), class), bytes }),
            Place::Memory(base, offset) => Address::new(base, offset).at(0, bytes),
        }
    }
}

impl Allocator<'_> {
    /// One of the two places must be a register.
    pub(super) fn copy(&mut self, class: Class, to: Place, from: Place) {
        let [to_arg, from_arg] = [to, from].map(|place| place.operand(class, self.vectors.size_of(class)));
        let (op, args) = match class {
            _ if to == from => return,
            Class::Vector if from == ZERO => (Op::Zero, smallvec![to_arg]),
            Class::Vector => (Op::Plain(Vmovaps), smallvec![to_arg, from_arg]),
            Class::General => (Op::Plain(Mov), smallvec![to_arg, from_arg]),
            Class::Mask => (Op::Plain(Kmovw), smallvec![to_arg, from_arg]),
        };
        self.out.push(Inst { op, role: Role::Effect, args, loc: self.loc });
    }

    /// Makes moves, each to a place from a place, as if all at once. The registers in `kept` hold something
    /// afterwards.
    pub(super) fn move_all(&mut self, class: Class, mut moves: Vec<(Place, Place)>, kept: u32) {
        let scratch = |slot: i32| Place::Memory(Base::Frame, frame::MOVES + slot * frame::SLOT_BYTES);
        moves.retain(|(to, from)| to != from);
        // Stores go first, since each may free a register, and loads last.
        moves.sort_by_key(|&(to, from)| (matches!(to, Place::Reg(_)), !matches!(from, Place::Reg(_))));
        let mut settled = moves.iter().fold(kept, |kept, (to, _)| kept & !bit(*to));
        while !moves.is_empty() {
            let is_read =
                |moves: &[(Place, Place)], place: Place| moves.iter().any(|&(_, from)| from == place);
            let busy = moves.iter().fold(settled, |busy, (_, from)| busy | bit(*from));
            let free = Some(self.vectors.allocatable(class) & !busy).filter(|&free| free != 0);
            let free = free.map(|free| Place::Reg(free.trailing_zeros() as u8));
            let (to, from) = match moves.iter().position(|&(to, _)| !is_read(&moves, to)) {
                Some(ready) => moves.remove(ready),
                // Only cycles are left. Setting one source aside opens one.
                None => {
                    let aside = (free.unwrap_or(scratch(0)), moves[0].1);
                    moves[0].1 = aside.0;
                    aside
                }
            };
            settled |= bit(to) & kept;
            if bit(to) | bit(from) != 0 {
                self.copy(class, to, from);
                continue;
            }
            let via = free.unwrap_or(Place::Reg(1));
            let steps = [(scratch(1), via), (via, from), (to, via), (via, scratch(1))];
            for &(to, from) in if free.is_some() { &steps[1..3] } else { &steps } {
                self.copy(class, to, from);
            }
        }
    }
}

fn bit(place: Place) -> u32 {
    if let Place::Reg(number) = place { 1 << number } else { 0 }
}
