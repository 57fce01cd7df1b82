//! Gathers and scatters whose lanes lie close together at known offsets, as whole vectors and shuffles.
//!
//! A load may read the gaps between its lanes, which are too small to hold a page, but nothing around them.

use ferrocl_ir::{Access, Mem};
use iced_x86::Mnemonic::*;
use smallvec::{SmallVec, smallvec};

use super::gather::Regs;
use super::{Parts, Selector};
use crate::x86::machine::Arg::{Imm, Use};
use crate::x86::machine::Class::Vector;
use crate::x86::machine::{Address, Op, Reg, Role};

/// In the order for `vpshufb`, a byte that becomes zero.
const CLEAR: u64 = 0x80;

/// Whether the lanes' elements follow one another without a gap.
fn is_dense(access: Access, offsets: &[i32]) -> bool {
    access.mem.bytes() >= 4 && offsets.is_sorted_by(|a, b| b - a == access.bytes() as i32)
}

impl Selector<'_> {
    fn load_vector(&mut self, address: Address, offset: i32, bytes: u8) -> Reg {
        self.def_as(Op::Plain(Vmovups), Role::Copy, Vector, bytes, &[address.at(offset, bytes)])
    }

    /// A vector of 16-byte groups from these offsets.
    fn load_groups(&mut self, address: Address, offsets: impl Iterator<Item = i32>) -> Reg {
        let groups: Regs = offsets.map(|offset| self.load_vector(address, offset, 16)).collect();
        self.concatenate(&groups)
    }

    pub(super) fn strided_load(
        &mut self,
        access: Access,
        address: Address,
        offsets: &[i32],
    ) -> Option<SmallVec<[Parts; 1]>> {
        let (size, count) = (access.mem.bytes() as usize, usize::from(access.count));
        let parts = offsets.chunks(usize::from(self.vectors.bytes) / size.max(4));
        if count == 1 {
            let part = |offsets| {
                self.load_words(address, offsets, size)
                    .or_else(|| self.load_bytes(address, offsets, access.mem))
            };
            return Some(smallvec![parts.map(part).collect::<Option<_>>()?]);
        }
        is_dense(access, offsets).then_some(())?;
        let mut results: SmallVec<[Parts; 1]> = smallvec![Parts::new(); count];
        for offsets in parts {
            let groups = usize::from(self.vectors.bytes / 16);
            let row = |row: usize| {
                self.load_groups(
                    address,
                    (0..groups).map(|group| offsets[0] + 16 * (group * count + row) as i32),
                )
            };
            let rows: Regs = (0..count).map(row).collect();
            results
                .iter_mut()
                .zip(self.transpose(&rows, size, false))
                .for_each(|(parts, part)| parts.push(part));
        }
        Some(results)
    }

    /// Shuffles the one or two vectors that cover the lanes.
    fn load_words(&mut self, address: Address, offsets: &[i32], size: usize) -> Option<Reg> {
        let (first, bytes) = (*offsets.iter().min()?, i32::from(self.vectors.bytes));
        let span = offsets.iter().max()? + size as i32 - first;
        let fits =
            (bytes..=2 * bytes).contains(&span) && offsets.iter().all(|offset| (offset - first) % 4 == 0);
        (size >= 4 && fits).then_some(())?;
        let sources =
            [0, span - bytes].map(|start| self.load_vector(address, first + start, self.vectors.bytes));
        let words = offsets.iter().flat_map(|offset| (offset - first..).step_by(4).take(size / 4));
        let lane = |byte: i32| Some(if byte < bytes { byte } else { byte - span + 2 * bytes } as usize / 4);
        Some(self.shuffle(&sources, &words.map(lane).collect::<SmallVec<[_; 16]>>()))
    }

    /// Picks the bytes of each group of four lanes out of one 16-byte window.
    fn load_bytes(&mut self, address: Address, offsets: &[i32], mem: Mem) -> Option<Reg> {
        let size = mem.bytes() as i32;
        let last_window = offsets.iter().max()? + size - 16;
        (size <= 4 && (0..64).contains(&(last_window - offsets.iter().min()?))).then_some(())?;
        let window = |lanes: &[i32]| {
            let start = last_window.min(*lanes.iter().min()?);
            lanes.iter().all(|offset| offset + size <= start + 16).then_some(start)
        };
        let windows: SmallVec<[i32; 4]> = offsets.chunks(4).map(window).collect::<Option<_>>()?;
        // A signed element goes to the top of its lane, and is shifted down.
        let below = if matches!(mem, Mem::I8 | Mem::I16) { 4 - size } else { 0 };
        let order = |at: usize| match at as i32 % 4 - below {
            byte if (0..size).contains(&byte) => (offsets[at / 4] - windows[at / 16] + byte) as u64,
            _ => CLEAR,
        };
        let order = self.constant(1, &(0..4 * offsets.len()).map(order).collect::<Vec<_>>());
        let groups = self.load_groups(address, windows.into_iter());
        let lanes = self.vector(Vpshufb, groups, order);
        Some(if below == 0 {
            lanes
        } else {
            self.def(Vpsrad, Vector, lanes.bytes, &[Use(lanes), Imm(8 * i64::from(below))])
        })
    }

    /// Says whether it could.
    pub(super) fn strided_store(
        &mut self,
        access: Access,
        address: Address,
        offsets: &[i32],
        values: &[Parts],
    ) -> bool {
        if !is_dense(access, offsets) {
            return false;
        }
        let (lanes, count, bytes) = (self.lanes(), values.len(), self.vectors.bytes);
        for part in 0..values[0].len() {
            let elements: Regs = values.iter().map(|parts| parts[part]).collect();
            let rows = self.transpose(&elements, access.mem.bytes() as usize, true);
            for vector in 0..count {
                let from = |lane: usize| {
                    let chunk = (vector * lanes + lane) / 4;
                    Some(chunk % count * lanes + chunk / count * 4 + lane % 4)
                };
                let whole = self.shuffle(&rows, &(0..lanes).map(from).collect::<SmallVec<[_; 16]>>());
                let offset = offsets[0] + (part * count + vector) as i32 * i32::from(bytes);
                self.effect(Vmovups, &[address.at(offset, bytes), Use(whole)]);
            }
        }
        true
    }
}
