//! Where the lanes of a vector point, and how to cover those places with whole vectors of memory.

use ferrocl_ir::{
    ANY_LANE, Access, Binary, Builder, Emitter, EntityRef, Hint, Mem, MemoryOperands, Op, Space, Type, Value,
    Values, abi,
};
use smallvec::SmallVec;

use super::Widen;
use super::values::LaneBits;
use crate::shape::span;

/// A scalar address.
#[derive(Clone, Copy, PartialEq)]
pub struct Spot {
    pub base: Value,
    pub index: Option<Value>,
    pub offset: i64,
}

/// The addresses of a vector's lanes.
#[derive(Clone)]
pub struct Addresses {
    /// Each lane's leader among `spots`, and its distance from it in bytes. Empty if nothing is known.
    pub lanes: SmallVec<[(usize, i64); 16]>,
    pub spots: SmallVec<[Spot; 2]>,
    /// The source operand that varies, and which of its vectors this is.
    operand: Value,
    vector: usize,
    /// If the operand is an index, the start of the object that it is into.
    object: Option<Spot>,
}

/// As many adjacent elements as a vector has lanes.
pub struct Window {
    pub spot: Spot,
    /// For each element, the part and the lane that name it. Only the last of several is given.
    pub users: SmallVec<[Option<(usize, usize)>; 16]>,
    /// Whether it lies between places that are named.
    pub is_inside: bool,
}

/// For each part and lane, a window and an element of it.
pub type Sources = Vec<SmallVec<[(usize, usize); 16]>>;

/// Offsets beyond this are not worth telling apart, and might not fit an instruction.
const FARTHEST: i64 = 1 << 23;

impl Spot {
    /// Emits a load or a store of `ty` here.
    pub fn transfer(
        self,
        b: &mut Builder,
        op: Op,
        values: &[Value],
        mask: Option<Value>,
        ty: Type,
    ) -> Values {
        let access = op.access().expect("a memory operation");
        let (base, offset) = match i32::try_from(self.offset + i64::from(access.offset)) {
            Ok(offset) => (self.base, offset),
            Err(_) => (b.add(self.base, self.offset), access.offset),
        };
        let results = [ty; 4];
        let count = if matches!(op, Op::Load(_)) { access.count.into() } else { 0 };
        b.memory(
            op.with_access(access.at(offset)),
            MemoryOperands { base, index: self.index, values, mask },
            &results[..count],
        )
    }

    pub fn plus(self, bytes: i64) -> Spot {
        Spot { offset: self.offset + bytes, ..self }
    }

    pub fn address(self, b: &mut Builder) -> Value {
        let index = self.index.map_or(b.i64(0), |index| b.sext(index, Type::I64));
        let start = b.add(self.base, index);
        b.add(start, self.offset)
    }
}

impl Addresses {
    /// The address for one value of the operand that varies.
    fn spot_at(&self, operand: Value) -> Spot {
        match self.object {
            Some(object) => Spot { index: Some(operand), ..object },
            None => Spot { base: operand, index: None, offset: 0 },
        }
    }

    /// The distance from each lane to the next, if that is one constant.
    pub fn stride(&self) -> Option<i64> {
        let stride = self.lanes.get(1)?.1 - self.lanes[0].1;
        self.lanes
            .windows(2)
            .all(|pair| pair[0].0 == pair[1].0 && pair[1].1 - pair[0].1 == stride)
            .then_some(stride)
    }

    /// The windows that cover `count` elements at each lane, in few enough that no part needs more than `most`.
    pub fn windows(&self, mem: Mem, count: usize, most: usize) -> Option<(Vec<Window>, Sources)> {
        let (size, lanes) = (i64::from(mem.bytes()), self.lanes.len());
        if lanes == 0 || self.lanes.iter().any(|&(_, distance)| distance % size != 0) {
            return None;
        }
        let mut elements: Vec<_> = (0..lanes)
            .flat_map(|lane| (0..count).map(move |part| (lane, part)))
            .map(|(lane, part)| (self.lanes[lane].0, self.lanes[lane].1 / size + part as i64, lane, part))
            .collect();
        elements.sort_unstable();
        let (mut windows, mut sources) =
            (Vec::<Window>::new(), vec![smallvec::smallvec![(0, 0); lanes]; count]);
        for class in elements.chunk_by(|a, b| a.0 == b.0) {
            let (first, last) = (class[0].1, class[class.len() - 1].1);
            let mut start = i64::MIN / 2;
            for &(leader, element, lane, part) in class {
                if element - start >= lanes as i64 {
                    start = element.min((last + 1 - lanes as i64).max(first));
                    let (spot, is_inside) =
                        (self.spots[leader].plus(start * size), start + lanes as i64 <= last + 1);
                    windows.push(Window { spot, users: smallvec::smallvec![None; lanes], is_inside });
                }
                let at = (windows.len() - 1, (element - start) as usize);
                (windows[at.0].users[at.1], sources[part][lane]) = (Some((part, lane)), at);
            }
        }
        let is_cheap =
            sources.iter().all(|part| distinct(part.iter().map(|&(window, _)| window)).len() <= most);
        is_cheap.then_some((windows, sources))
    }
}

pub fn distinct(numbers: impl Iterator<Item = usize>) -> SmallVec<[usize; 4]> {
    numbers.fold(SmallVec::new(), |mut seen, number| {
        seen.extend(Some(number).filter(|number| !seen.contains(number)));
        seen
    })
}

/// A vector whose lanes come from these lanes of these vectors.
pub fn combine(b: &mut Builder, vectors: &[Value], picks: &[Option<(usize, usize)>]) -> Value {
    let (lanes, used) = (picks.len(), distinct(picks.iter().flatten().map(|&(vector, _)| vector)));
    let (mut result, mut pattern) = (vectors[used[0]], LaneBits::from_elem(ANY_LANE, lanes));
    let take = |pattern: &mut LaneBits, from: usize, start: usize| {
        for (slot, &pick) in pattern.iter_mut().zip(picks) {
            *slot =
                pick.filter(|&(vector, _)| vector == from).map_or(*slot, |(_, lane)| (start + lane) as u64);
        }
    };
    take(&mut pattern, used[0], 0);
    if used.len() == 1 {
        return b.shuffle(result, result, &pattern);
    }
    for &next in &used[1..] {
        take(&mut pattern, next, lanes);
        result = b.shuffle(result, vectors[next], &pattern);
        pattern
            .iter_mut()
            .zip(0..)
            .filter(|(slot, _)| **slot != ANY_LANE)
            .for_each(|(slot, lane)| *slot = lane);
    }
    result
}

/// The operand of an access that can differ between work-items.
pub fn varying_operand(operands: MemoryOperands<Value>) -> Value {
    operands.index.unwrap_or(operands.base)
}

/// The widest element that holds a whole number of an access's narrow ones and divides them evenly.
pub fn packed(access: Access) -> Option<Mem> {
    [Mem::I32, Mem::U16]
        .into_iter()
        .find(|mem| mem.bytes() > access.mem.bytes() && access.bytes().is_multiple_of(mem.bytes()))
}

impl Widen<'_, '_> {
    /// The address of an access for one work-item, without the access's offset.
    pub(super) fn spot(&mut self, operands: MemoryOperands<Value>, item: usize) -> Spot {
        let operand = varying_operand(operands);
        let form = self.form(operand);
        let (leader, offset) = match form.offsets[item] {
            offset if !form.is_wide && offset.abs() < FARTHEST => {
                (self.parts[operand.index()][usize::from(form.class[item])], offset)
            }
            _ => (self.at(operand, item), 0),
        };
        match (self.object(operands), self.b.known(leader)) {
            (Some(object), Some(bits)) if operands.index.is_some() => {
                object.plus(Type::I32.signed(bits) + offset)
            }
            (Some(object), _) if operands.index.is_some() => {
                Spot { index: Some(leader), ..object.plus(offset) }
            }
            (Some(object), _) => object,
            (None, _) => Spot { base: leader, index: None, offset },
        }
    }

    /// In scalar code, an address in the form that a CPU scales by itself, where that is known to be the same.
    pub(super) fn scaled(&mut self, access: Access, args: &[Value]) -> Option<Spot> {
        let operands = access.operands(args);
        let (Op::Binary(Binary::Shl), &[element, count]) = self.source.def(operands.index?)? else {
            return None;
        };
        if self.forms.items != 1 || self.source.constant(count) != Some(access.exact_shift.into()) {
            return None;
        }
        let (object, element) = (self.object(operands)?, self.at(element, 0));
        let element = self.b.sext(element, Type::I64);
        let offset = self.b.shl(element, u32::from(access.exact_shift));
        Some(Spot { base: self.b.add(object.base, offset), ..object })
    }

    /// The base of an access, where it is the same for all. Places in the arena share one register.
    fn object(&mut self, operands: MemoryOperands<Value>) -> Option<Spot> {
        let (base, offset) = match self.source.def(operands.base) {
            Some((Op::Arena(offset), _)) => (self.environment.arena, offset.into()),
            _ if self.shapes[operands.base].is_uniform() => (self.at(operands.base, 0), 0),
            _ => return None,
        };
        Some(Spot { base, index: None, offset })
    }

    pub(super) fn addresses(&mut self, operands: MemoryOperands<Value>, vector: usize) -> Addresses {
        let operand = varying_operand(operands);
        let (form, items) = (self.form(operand), self.forms.items_of(vector));
        let object = self.object(operands).filter(|_| operands.index.is_some());
        let mut addresses =
            Addresses { lanes: SmallVec::new(), spots: SmallVec::new(), operand, vector, object };
        if !form.is_wide && form.offsets[items.clone()].iter().all(|offset| offset.abs() < FARTHEST) {
            let classes = distinct(items.clone().map(|item| form.class[item].into()));
            addresses.spots =
                classes.iter().map(|&class| self.spot(operands, form.leaders[class].into())).collect();
            let leader = |item: usize| {
                classes.iter().position(|&class| class == usize::from(form.class[item])).unwrap_or(0)
            };
            addresses.lanes = items.map(|item| (leader(item), form.offsets[item])).collect();
        }
        addresses
    }

    /// The operands for a gather or a scatter.
    pub(super) fn scattered(&mut self, addresses: &Addresses) -> Spot {
        if let [spot] = addresses.spots[..] {
            let distances: LaneBits = addresses.lanes.iter().map(|&(_, distance)| distance as u64).collect();
            let base = Spot { offset: 0, ..spot }.address(self.b);
            return Spot { base, index: Some(self.b.lanes(Type::I32, &distances)), offset: spot.offset };
        }
        let vector = self.vector(addresses.operand, addresses.vector);
        addresses.spot_at(vector)
    }

    /// The operands for a gather or a scatter that needs no mask, as the lanes that are off go to a harmless place.
    pub(super) fn diverted(&mut self, op: Op, addresses: &Addresses, mask: Value) -> Option<Spot> {
        let (access, object) = (op.access()?, addresses.object?);
        let harmless = match op {
            // The object is large enough, since some work-item of the tile makes this access to it.
            Op::Load(_) if !access.volatile => self.b.i32(0),
            // The arena starts with slack that nothing reads.
            Op::Store(_) if matches!(access.space, Space::Local | Space::Private) => {
                let slack = self.b.sub(self.environment.arena, object.base);
                let slack = self.b.truncate(slack);
                self.b.sub(slack, object.offset)
            }
            _ => return None,
        };
        let harmless = self.b.sub(harmless, access.offset);
        let (own, harmless) = (self.vector(addresses.operand, addresses.vector), self.b.splat(harmless));
        Some(addresses.spot_at(self.b.select(mask, own, harmless)))
    }

    /// Runs `emit` for these addresses, or, if they are often adjacent, for whichever they turn out to be.
    pub(super) fn trying_adjacent(
        &mut self,
        addresses: &Addresses,
        bytes: u32,
        emit: &impl Fn(&mut Self, &Addresses) -> Values,
    ) -> Values {
        let Addresses { operand, vector, .. } = *addresses;
        if !self.form(operand).is_wide || self.shapes[operand].is_data || !self.shared.specialization.thorough
        {
            return emit(self, addresses);
        }
        let (actual, first) = (self.vector(operand, vector), self.at(operand, vector * self.forms.lanes));
        let lanes: SmallVec<_> =
            (0..self.forms.lanes as i64).map(|lane| (0, lane * i64::from(bytes))).collect();
        let steps = self.b.lanes(
            self.source.ty(operand),
            &lanes.iter().map(|&(_, step)| step as u64).collect::<LaneBits>(),
        );
        let start = self.b.splat(first);
        let expected = self.b.add(start, steps);
        let agree = self.b.eq(actual, expected);
        let adjacent =
            Addresses { lanes, spots: smallvec::smallvec![addresses.spot_at(first)], ..*addresses };
        let condition = self.b.all(agree);
        self.branch(condition, Hint::None, |pass| emit(pass, &adjacent), |pass| emit(pass, addresses))
    }

    /// Whether the worker owns all memory near every address of the tile, given that one of them is valid.
    pub(super) fn is_all_owned(&self, access: Access, operands: MemoryOperands<Value>) -> bool {
        let form = self.form(varying_operand(operands));
        form.leaders.len() == 1 && is_owned(access, &form.offsets)
    }

    /// Whether an access is to a buffer that may be read a little beyond either end.
    pub(super) fn has_slack(&self, access: Access, operands: MemoryOperands<Value>) -> bool {
        // An argument has an index only if all memory is in buffers, so this is no pointer to shared memory.
        let is_buffer = matches!(self.source.def(operands.base), Some((Op::Arg { .. }, _)));
        is_buffer && operands.index.is_some() && !access.volatile && self.shared.specialization.has_slack
    }

    /// Whether every address of the tile may be read, given that one of them is valid.
    pub(super) fn is_all_readable(&self, access: Access, operands: MemoryOperands<Value>) -> bool {
        let form = self.form(varying_operand(operands));
        let is_close = form.leaders.len() == 1 && span(&form.offsets) <= abi::BUFFER_SLACK as u64;
        self.is_all_owned(access, operands) || (is_close && self.has_slack(access, operands))
    }
}

/// Whether the worker owns all memory near these distances from an address, given that one of them is valid.
pub fn is_owned(access: Access, distances: &[i64]) -> bool {
    matches!(access.space, Space::Local | Space::Private) && span(distances) < abi::LOCAL_SLACK as u64 / 2
}
