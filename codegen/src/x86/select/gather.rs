//! Accesses in which each lane has its own address.
//!
//! Without a mask, they mostly go lane by lane through 16-byte rows. A lane's adjacent elements then move
//! together, and shuffles within groups sort them into one vector for each element.

use ferrocl_ir::Op::Lanes;
use ferrocl_ir::{Access, MemoryOperands, Value};
use iced_x86::Mnemonic::*;
use smallvec::{SmallVec, smallvec};

use super::memory::loads;
use super::{Parts, Selector};
use crate::x86::machine::Arg::{self, Early, Imm, Tied, Use};
use crate::x86::machine::Class::Vector;
use crate::x86::machine::{Address, Base, Op, Reg, Role};

pub type Regs = SmallVec<[Reg; 4]>;

/// The addresses of all lanes: a scalar part, and a vector of `I32` or two of `I64` to add to it.
struct Addresses {
    common: Address,
    lanes: Parts,
    /// Whether an `I32` lane may be negative.
    is_signed: bool,
    /// The lanes that are in general registers so far.
    loaded: [Option<Reg>; 16],
    /// The index of each lane, if they are small constants.
    known: Option<SmallVec<[i32; 16]>>,
}

/// Adjacent elements that move together, in 16 bytes or less.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    count: usize,
    /// The bytes of an element.
    size: usize,
}

impl Run {
    fn cover(access: Access) -> impl Iterator<Item = Run> {
        let (total, size) = (usize::from(access.count), access.mem.bytes() as usize);
        let from = move |first: usize| {
            (first < total).then(|| Run { first, count: 1 << (total - first).min(16 / size).ilog2(), size })
        };
        std::iter::successors(from(0), move |run| from(run.first + run.count))
    }

    fn bytes(self) -> usize {
        self.count * self.size
    }

    /// How many lanes' runs fill 16 bytes.
    fn per_group(self) -> usize {
        16 / self.bytes()
    }

    /// The lane at a place in one group of a row. There are as many rows as elements, and sorting them puts
    /// every lane in order.
    fn lane(self, row: usize, group: usize, place: usize) -> usize {
        (group * self.count + row) * self.per_group() + place
    }
}

impl Selector<'_> {
    fn addresses(&mut self, access: Access, operands: MemoryOperands<Value>) -> Addresses {
        let known = operands
            .index
            .filter(|_| !self.ir.ty(operands.base).wide)
            .and_then(|index| self.small_lanes(index));
        let by_lane = known.is_some() && !access.masked;
        let (common, lanes) = match (self.ir.ty(operands.base).wide, operands.index) {
            (false, index) => (
                self.sum(&[operands.base], access.offset, by_lane),
                self.parts(index.expect("the index is wide")),
            ),
            (true, index) => {
                let (mut common, mut lanes) =
                    (Address::new(Base::None, access.offset), self.parts(operands.base));
                match index {
                    Some(index) if !self.ir.ty(index).wide => {
                        common.base = Base::Reg(self.sign_extended(index).vreg)
                    }
                    Some(index) => {
                        let index = self.reg(index);
                        let index = self.widen(Vpmovsxdq, index);
                        lanes =
                            lanes.into_iter().zip(index).map(|(x, y)| self.vector(Vpaddq, x, y)).collect();
                    }
                    None => {}
                }
                (common, lanes)
            }
        };
        let is_signed = operands.index.is_none_or(|index| self.may_be_negative(index));
        Addresses { common, lanes, is_signed, loaded: [None; 16], known }
    }

    fn small_lanes(&self, index: Value) -> Option<SmallVec<[i32; 16]>> {
        let (Lanes(pattern), _) = self.ir.def(index)? else { return None };
        let small = |&bits: &u64| Some(bits as i32).filter(|index| index.unsigned_abs() < 1 << 29);
        self.ir.patterns[pattern].iter().map(small).collect()
    }

    /// Whether to use the CPU's own gather or scatter.
    fn prefers_indexed(&self, access: Access, addresses: &Addresses) -> bool {
        access.masked
            || (self.fast_gather && access.count == 1 && access.mem.bytes() >= 4 && addresses.known.is_none())
    }

    /// The memory of one lane's run.
    fn lane_memory(&mut self, addresses: &mut Addresses, lane: usize, run: Run) -> Arg {
        let (parts, common) = (&addresses.lanes, addresses.common);
        let (offset, bytes) = ((run.first * run.size) as i32, run.bytes() as u8);
        if let Some(known) = &addresses.known {
            return common.at(known[lane] + offset, bytes);
        }
        let own = *addresses.loaded[lane].get_or_insert_with(|| {
            let lanes = self.lanes() / parts.len();
            self.integer_lane(parts[lane / lanes], lane % lanes, 4 * parts.len(), addresses.is_signed)
        });
        let address = match common.base {
            Base::None => Address { base: Base::Reg(own.vreg), ..common },
            _ => Address { index: Some(own), ..common },
        };
        address.at(offset, bytes)
    }

    pub(super) fn gather(&mut self, access: Access, operands: MemoryOperands<Value>) -> SmallVec<[Parts; 1]> {
        let (mut addresses, size) = (self.addresses(access, operands), access.mem.bytes() as usize);
        if let Some(offsets) = addresses.known.as_ref().filter(|_| !access.masked && !access.volatile)
            && let Some(results) = self.strided_load(access, addresses.common, offsets)
        {
            return results;
        }
        let first = self.insts.len();
        let mut results: SmallVec<[Parts; 1]> = smallvec![Parts::new(); access.count.into()];
        if self.prefers_indexed(access, &addresses) {
            for (at, result) in (0..).zip(&mut results) {
                let pieces = self.indexed(&addresses, at * size as i32, size, operands.mask, None);
                *result = if size == 4 { smallvec![self.concatenate(&pieces)] } else { pieces };
            }
        } else if size < 4 {
            let run = Run { first: 0, count: 1, size };
            let packed = self.load_row(&mut addresses, run, 0, 0, self.lanes() * size);
            results[0].push(self.def(loads(access.mem)[1], Vector, self.vectors.bytes, &[Use(packed)]));
        } else {
            let bytes = usize::from(self.vectors.bytes);
            for start in (0..self.lanes()).step_by(bytes / size) {
                for run in Run::cover(access) {
                    let rows: Regs = (0..run.count)
                        .map(|row| self.load_row(&mut addresses, run, start, row, bytes))
                        .collect();
                    let elements = self.transpose(&rows, size, false);
                    results[run.first..].iter_mut().zip(elements).for_each(|(parts, part)| parts.push(part));
                }
            }
        }
        if access.volatile {
            self.insts[first..]
                .iter_mut()
                .filter(|inst| inst.role == Role::Pure)
                .for_each(|inst| inst.role = Role::Effect);
        }
        results
    }

    /// Loads `bytes` of one row, for the lanes from `start` on.
    fn load_row(
        &mut self,
        addresses: &mut Addresses,
        run: Run,
        start: usize,
        row: usize,
        bytes: usize,
    ) -> Reg {
        let group = |group: usize| {
            let mut loaded: Option<Reg> = None;
            for place in 0..run.per_group().min(bytes / run.bytes()) {
                let memory = self.lane_memory(addresses, start + run.lane(row, group, place), run);
                let at = place as i64;
                loaded = Some(match (run.bytes(), loaded) {
                    (4, None) => self.def(Vmovss, Vector, 16, &[memory]),
                    (8, None) => self.def(Vmovsd, Vector, 16, &[memory]),
                    (16, _) => self.def_as(Op::Plain(Vmovups), Role::Copy, Vector, 16, &[memory]),
                    (4, Some(rest)) => self.def(Vinsertps, Vector, 16, &[Use(rest), memory, Imm(at << 4)]),
                    (8, Some(rest)) => self.def(Vmovhps, Vector, 16, &[Use(rest), memory]),
                    (size, rest) => {
                        let rest = rest.unwrap_or_else(|| self.constant(8, &[0]).view(16));
                        self.def(
                            if size == 1 { Vpinsrb } else { Vpinsrw },
                            Vector,
                            16,
                            &[Use(rest), memory, Imm(at)],
                        )
                    }
                });
            }
            loaded.expect("a group has a lane")
        };
        let groups: Regs = (0..bytes.div_ceil(16)).map(group).collect();
        self.concatenate(&groups)
    }

    /// Sorts rows into one vector for each element, or `back`. Within each group, the rows laid end to end hold
    /// the elements of one lane after another.
    pub(super) fn transpose(&mut self, rows: &[Reg], size: usize, back: bool) -> Regs {
        let mut pair =
            |[low, high]: [_; 2], x: Reg, y: Reg| [self.vector(low, x, y), self.vector(high, x, y)];
        let (words, pairs) = ([Vunpcklps, Vunpckhps], [Vunpcklpd, Vunpckhpd]);
        match (rows, size, back) {
            (&[only], ..) => smallvec![only],
            (&[x, y, z, w], 4, _) => {
                let (first, second) = (pair(words, x, y), pair(words, z, w));
                (0..2).flat_map(|half| pair(pairs, first[half], second[half])).collect()
            }
            _ => {
                let (count, words, lanes) = (rows.len(), size / 4, self.lanes());
                let per_group = 4 / words;
                let from = |result: usize, lane: usize| {
                    let place = lane % 4 / words;
                    let (source, place) = match (back, result * per_group + place, place * count + result) {
                        (true, at, _) => (at % count, at / count),
                        (false, _, at) => (at / per_group, at % per_group),
                    };
                    Some(source * lanes + lane / 4 * 4 + place * words + lane % words)
                };
                let result = |result| {
                    self.shuffle(rows, &(0..lanes).map(|lane| from(result, lane)).collect::<Vec<_>>())
                };
                (0..count).map(result).collect()
            }
        }
    }

    pub(super) fn scatter(&mut self, access: Access, operands: MemoryOperands<Value>) {
        let (mut addresses, size) = (self.addresses(access, operands), access.mem.bytes() as usize);
        let values: SmallVec<[Parts; 4]> = operands.values.iter().map(|&value| self.parts(value)).collect();
        if self.vectors.has_masks && self.prefers_indexed(access, &addresses) {
            for (at, parts) in (0..).zip(&values) {
                self.indexed(&addresses, at * size as i32, size, operands.mask, Some(parts));
            }
            return;
        }
        if addresses
            .known
            .as_ref()
            .is_some_and(|offsets| self.strided_store(access, addresses.common, offsets, &values))
        {
            return;
        }
        let lanes = self.lanes() / values[0].len();
        for part in 0..values[0].len() {
            // A narrow element lies in its lane as a word does.
            let layout = |run: Run| Run { size: size.max(4), ..run };
            let rows = |run: Run| {
                let elements: Regs =
                    values[run.first..][..run.count].iter().map(|parts| parts[part]).collect();
                (run, self.transpose(&elements, size, true))
            };
            let runs: SmallVec<[(Run, Regs); 2]> = Run::cover(access).map(rows).collect();
            for lane in 0..lanes {
                for &(run, ref rows) in &runs {
                    let (slot, place) = (lane / layout(run).per_group(), lane % layout(run).per_group());
                    let memory = self.lane_memory(&mut addresses, part * lanes + lane, run);
                    let group = Use(self.piece(rows[slot % run.count], 16, (slot / run.count) as u8));
                    match (run.bytes(), place as i64) {
                        (1, at) => self.effect(Vpextrb, &[memory, group, Imm(4 * at)]),
                        (2, at) => self.effect(Vpextrw, &[memory, group, Imm(2 * at)]),
                        (4, 0) => self.effect(Vmovss, &[memory, group]),
                        (4, at) => self.effect(Vextractps, &[memory, group, Imm(at)]),
                        (8, at) => self.effect(if at == 0 { Vmovlps } else { Vmovhps }, &[memory, group]),
                        _ => self.effect(Vmovups, &[memory, group]),
                    }
                }
            }
        }
    }

    /// Uses the CPU's gather, or its scatter for `values`. Gives what each instruction loads: there are two if
    /// the addresses or the elements have 64 bits.
    fn indexed(
        &mut self,
        addresses: &Addresses,
        offset: i32,
        size: usize,
        mask: Option<Value>,
        values: Option<&[Reg]>,
    ) -> Parts {
        let (long_index, long) = (addresses.lanes.len() == 2, size == 8);
        let table = match values {
            None => [[Vgatherdps, Vgatherdpd], [Vgatherqps, Vgatherqpd]],
            Some(_) => [[Vscatterdps, Vscatterdpd], [Vscatterqps, Vscatterqpd]],
        };
        let op = Op::Indexed(table[usize::from(long_index)][usize::from(long)]);
        let (count, whole) = (1 + u8::from(long_index || long), self.vectors.bytes);
        let share = |s: &mut Self, parts: &[Reg], at: u8| match *parts {
            [only] => s.piece(only, whole / count, at),
            _ => parts[usize::from(at)],
        };
        let masks = mask.map(|mask| self.plain_mask(mask, long || (long_index && self.vectors.has_masks)));
        let bytes = if long { whole } else { whole / count };
        let instruction = |at: u8| {
            let index = Some(share(self, &addresses.lanes, at));
            let memory = Address { index, ..addresses.common }.at(offset, size as u8);
            let mask = match &masks {
                Some(masks) if self.vectors.has_masks => masks[usize::from(at)],
                Some(masks) => share(self, masks, at),
                None => self.constant_mask(0xffff),
            };
            let (spent, result) =
                (Tied(self.new_reg(mask.vreg.class(), bytes), mask.vreg), self.new_reg(Vector, bytes));
            match values.map(|values| share(self, values, at)) {
                Some(value) => self.push(op, Role::Effect, &[memory, Use(value), spent]),
                None => self.push(op, Role::Pure, &[Early(result), memory, spent]),
            }
            result
        };
        (0..count).map(instruction).collect()
    }
}
