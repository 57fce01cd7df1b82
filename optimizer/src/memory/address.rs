//! Rewrites each access as an object, a 32-bit index and a constant, and gives private variables their places.

use ferrocl_ir::{
    Access, Binary, Builder, Convert, EntityRef, Function, Inst, Label, Mem, MemoryOperands, Op, Query,
    Space, Type, Unary, Value, ValueRange, Values,
};
use rustc_hash::FxHashMap;

use super::linear::Linear;
use super::pointers::{Object, Pointers};
use super::private::{Frame, ORIGIN, Slot, WORD};
use crate::rewrite::{Map, Rewrite, finish, parts, start};
use crate::scalar::split_offset;

/// A constant this small can be kept apart from the index: see [`crate::specialize::NARROW_LIMIT`].
const SMALL_OFFSET: u32 = 1 << 22;

/// How far an offset is followed through the operations that made it.
const DEPTH: u32 = 40;

pub struct Address<'a> {
    b: Builder,
    map: Map<'a>,
    pointers: &'a Pointers,
    frame: &'a Frame,
    slots: &'a FxHashMap<Value, Slot>,
    narrow_buffers: bool,
    /// The sums that source values are known to be; a pointer's is its offset in its object.
    sums: FxHashMap<Value, Linear>,
    /// For each value of the copy, how fast it changes from one work-item to the next.
    ranks: Vec<u8>,
}

impl<'a> Address<'a> {
    pub fn run(
        function: &'a Function,
        pointers: &'a Pointers,
        frame: &'a Frame,
        index: usize,
        narrow_buffers: bool,
    ) -> Function {
        let ((b, map), slots) = (start(function), &frame.slots[index]);
        let (sums, ranks) = (FxHashMap::default(), Vec::new());
        let mut pass = Address { b, map, pointers, frame, slots, narrow_buffers, sums, ranks };
        pass.region(function.body());
        finish(pass.b)
    }

    /// The low 32 bits of a source integer, less the address of the object that it points into.
    fn sum(&mut self, value: Value, depth: u32) -> Linear {
        if let Some(sum) = self.sums.get(&value).filter(|sum| sum.is_in_scope(&self.b)) {
            return sum.clone();
        }
        let source = self.map.source;
        let pointers = self.pointers;
        let is_pointer = |value: Value| pointers.object(value).is_some();
        let mut arg = |at: usize| self.sum(source.def(value).expect("an operation").1[at], depth - 1);
        let sum = match source.def(value) {
            Some((Op::Const(bits), _)) => Linear::constant(bits as u32),
            Some((Op::Undef, _)) => Linear::default(),
            Some((op, [])) if is_pointer(value) && op.construct().is_none() => Linear::default(),
            // Cutting a pointer down, or mixing two, loses the object.
            Some((op, args))
                if depth == 0
                    || (!is_pointer(value)
                        && args.iter().any(|&arg| is_pointer(arg))
                        && op != Op::Select) =>
            {
                self.leaf(value)
            }
            Some((Op::Binary(Binary::Add), _)) => arg(0).plus(&arg(1), 1),
            Some((Op::Binary(Binary::Sub), _)) => arg(0).plus(&arg(1), u32::MAX),
            Some((Op::Unary(Unary::Neg), _)) => arg(0).times(u32::MAX),
            Some((Op::Binary(Binary::Mul), &[_, by])) if let Some(by) = source.constant(by) => {
                arg(0).times(by as u32)
            }
            Some((Op::Binary(Binary::Shl), &[_, by])) if let Some(by) = source.constant(by) => {
                arg(0).times((1u64 << by) as u32)
            }
            Some((Op::Convert(Convert::SExt | Convert::ZExt | Convert::Truncate), &[from]))
                if source.ty(from).is_int() =>
            {
                arg(0)
            }
            Some((Op::Binary(Binary::Mul), _)) if source.ty(value) == Type::I64 => {
                let [x, y] = [arg(0), arg(1)].map(|sum| self.emit(&sum));
                Linear::of(self.b.mul(x, y))
            }
            Some((Op::Select, &[condition, ..]))
                if source.ty(value) == Type::I64 && is_whole(source, pointers, value) =>
            {
                let [x, y] = [arg(1), arg(2)].map(|sum| self.emit(&sum));
                Linear::of(self.b.select(self.map.get(condition), x, y))
            }
            _ => self.leaf(value),
        };
        let sum = if sum.is_long() { self.leaf(value) } else { sum };
        self.sums.insert(value, sum.clone());
        sum
    }

    fn leaf(&mut self, value: Value) -> Linear {
        let mut copy = self.map.get(value);
        if let Some(object) = self.pointers.object(value) {
            let start = self.start_of(object);
            copy = self.b.sub(copy, start);
        }
        Linear::of(self.b.truncate(copy))
    }

    /// The pointer to an object's first byte.
    fn start_of(&mut self, object: Object) -> Value {
        match object {
            Object::Shared(op, _) => self.b.pure(op, &[], Type::I64),
            Object::Private(variable) => match self.slots[&variable] {
                Slot::Interleaved { place, .. } => self.b.i64(ORIGIN + u64::from(place)),
                Slot::Flat { offset, size } => {
                    let (base, index) = (self.arena(offset), self.frame.owners.index(&mut self.b, size));
                    let index = self.b.zext(index, Type::I64);
                    self.b.add(base, index)
                }
            },
        }
    }

    fn arena(&mut self, offset: u32) -> Value {
        self.b.pure(Op::Arena(offset), &[], Type::I64)
    }

    fn emit_terms(&mut self, sum: &Linear) -> Option<Value> {
        let function = self.b.function();
        for value in (self.ranks.len()..function.values.len()).map(Value::new) {
            self.ranks.push(match function.def(value) {
                Some((Op::Coordinate { axis, group: false, .. }, _)) => [4, 3, 2, 4][usize::from(axis)],
                Some((Op::Coordinate { .. }, _)) => 1,
                Some((op, args)) if op.is_pure() => {
                    args.iter().map(|arg| self.ranks[arg.index()]).max().unwrap_or(0)
                }
                Some((Op::Load(_), args)) => {
                    args.iter().map(|arg| self.ranks[arg.index()]).max().map_or(0, |rank| rank + 1).min(5)
                }
                _ => 5,
            });
        }
        sum.emit_terms(&mut self.b, |b, value| (b.loop_depth(value), self.ranks[value.index()]))
    }

    fn emit(&mut self, sum: &Linear) -> Value {
        let terms = self.emit_terms(sum).unwrap_or_else(|| self.b.i32(0));
        self.b.add(terms, sum.constant)
    }

    /// `offset` plus the work-item's number times `scale`.
    fn plus_owner(&mut self, offset: Linear, scale: u32) -> Linear {
        let terms = self.frame.owners.terms(&mut self.b);
        terms
            .into_iter()
            .fold(offset, |sum, (value, weight)| sum.plus(&Linear::of(value), weight.wrapping_mul(scale)))
    }

    fn access(&mut self, inst: Inst, op: Op, access: Access) {
        let source = self.map.source;
        let (address, values) = (source.args(inst)[0], self.map.all(&source.args(inst)[1..]));
        let offset =
            |pass: &mut Self| pass.sum(address, DEPTH).plus(&Linear::constant(access.offset as u32), 1);

        let results = match self.pointers.object(address) {
            Some(Object::Private(variable)) => match self.slots[&variable] {
                Slot::Flat { offset: start, size } => {
                    let offset = offset(self);
                    let (base, offset) = (self.arena(start), self.plus_owner(offset, size));
                    self.indexed(
                        op.with_access(Access { space: Space::Private, ..access }),
                        base,
                        &offset,
                        &values,
                    )
                }
                Slot::Interleaved { place, unit, escapes } => {
                    let (before, within) = if escapes { (0, place) } else { (place, 0) };
                    let offset = offset(self).plus(&Linear::constant(within), 1);
                    self.interleaved(access.mem, before, unit, &offset, values.first().copied())
                }
            },
            None if access.space == Space::Private && !self.frame.is_flat => {
                let offset = offset(self);
                self.interleaved(access.mem, 0, WORD, &offset, values.first().copied())
            }
            Some(Object::Shared(object, space))
                if self.narrow_buffers || !matches!(object, Op::Arg { .. }) =>
            {
                let (base, offset) = (self.b.pure(object, &[], Type::I64), offset(self));
                let element =
                    element_of(source, address).filter(|&(number, _)| self.sum(number, DEPTH).is_one_value());
                let access = Access { space, exact_shift: element.map_or(0, |(_, shift)| shift), ..access };
                self.indexed(op.with_access(access), base, &offset, &values)
            }
            object => {
                let space = if let Some(Object::Shared(_, space)) = object { space } else { access.space };
                let whole = self.map.get(address);
                let (base, constant) = split_offset(self.b.function(), whole);
                let (base, offset) = i32::try_from(constant.wrapping_add(access.offset.into()))
                    .ok()
                    .filter(|offset| offset.unsigned_abs() < SMALL_OFFSET)
                    .map_or((whole, access.offset), |offset| (base, offset));
                self.transfer(op.with_access(Access { space, offset, ..access }), base, None, &values)
            }
        };
        self.map.bind(source.results(inst), &results);
    }

    fn indexed(&mut self, op: Op, base: Value, offset: &Linear, values: &[Value]) -> Values {
        let access = op.access().expect("a memory operation");
        let is_small = (offset.constant as i32).unsigned_abs() < SMALL_OFFSET;
        let (index, constant) =
            if is_small { (self.emit_terms(offset), offset.constant) } else { (Some(self.emit(offset)), 0) };
        self.transfer(op.with_access(access.at(constant as i32)), base, index, values)
    }

    fn transfer(&mut self, op: Op, base: Value, index: Option<Value>, values: &[Value]) -> Values {
        let gives_value = !matches!(op, Op::Store(_) | Op::Atomic(ferrocl_ir::Atomic::Store, _));
        let results = op.access().filter(|_| gives_value).map(|access| access.mem.ty());
        self.b.memory(op, MemoryOperands { base, index, values, mask: None }, results.as_slice())
    }

    /// Loads, or stores `value`, at an offset from a place in the frame.
    fn interleaved(
        &mut self,
        mem: Mem,
        place: u32,
        unit: u32,
        offset: &Linear,
        value: Option<Value>,
    ) -> Values {
        let copies = self.frame.owners.count();
        let base = self.arena(self.frame.start.wrapping_add(place.wrapping_mul(copies)));
        let transfer = |pass: &mut Self, mem: Mem, offset: &Linear, value: Option<Value>| {
            let (access, offset) =
                (Access::new(mem, Space::Private), pass.plus_owner(offset.times(copies), unit));
            pass.indexed(
                value.map_or(Op::Load(access), |_| Op::Store(access)),
                base,
                &offset,
                value.as_slice(),
            )
        };
        if mem.bytes() == unit {
            return transfer(self, mem, offset, value);
        }
        if mem.bytes() > unit {
            let bits = value.map(|value| self.b.to_bits(value));
            let halves = [0, 1].map(|half| {
                let value = bits.map(|bits| self.b.ushr(bits, 32 * half)).map(|bits| self.b.truncate(bits));
                let loaded =
                    transfer(self, Mem::I32, &offset.clone().plus(&Linear::constant(WORD), half), value);
                let loaded = self.b.zext(*loaded.first()?, Type::I64);
                Some(self.b.shl(loaded, 32 * half))
            });
            let [Some(low), Some(high)] = halves else { return Values::new() };
            let bits = self.b.or(low, high);
            return smallvec::smallvec![self.b.bitcast(bits, mem.ty())];
        }
        let (word, shift) = match offset.is_multiple_of(WORD) {
            true => (
                offset.clone().plus(&Linear::constant(offset.constant % WORD), u32::MAX),
                self.b.i32(offset.constant % WORD),
            ),
            false => {
                let byte = self.emit(offset);
                (Linear::of(self.b.and(byte, !(WORD - 1))), self.b.and(byte, WORD - 1))
            }
        };
        let (old, shift) = (transfer(self, Mem::I32, &word, None)[0], self.b.mul(shift, 8));
        let Some(value) = value else {
            let bits = self.b.ushr(old, shift);
            return smallvec::smallvec![self.b.wrap(bits, mem)];
        };
        let ones = self.b.i32((1u32 << (8 * mem.bytes())) - 1);
        let [field, bits] = [ones, self.b.and(value, ones)].map(|bits| self.b.shl(bits, shift));
        let others = self.b.not(field);
        let kept = self.b.and(old, others);
        let new = self.b.or(kept, bits);
        transfer(self, Mem::I32, &word, Some(new))
    }

    fn in_space(&mut self, pointer: Value, space: Space) -> Value {
        if let Some(object) = self.pointers.object(pointer) {
            return self
                .b
                .bool(space == if let Object::Shared(_, space) = object { space } else { Space::Private });
        }
        let pointer = self.map.get(pointer);
        // A pointer may be just past its object, so each range has its end, and the frame's start counts as local.
        let (first, size) = match space {
            Space::Private => (self.frame.start + 1, self.frame.end - self.frame.start),
            _ => (0, self.frame.start),
        };
        let arena = self.arena(0);
        let first = (self.b.add(arena, first), self.b.i64(size));
        let arguments = (space == Space::Local).then(|| {
            let size = self.b.query(Query::LocalBytes, 0);
            (self.b.query(Query::LocalMemory, 0), size)
        });
        [first].into_iter().chain(arguments).fold(self.b.bool(false), |found, (start, size)| {
            let offset = self.b.sub(pointer, start);
            let inside = self.b.ule(offset, size);
            self.b.or(found, inside)
        })
    }

    /// The targets of a jump that also get their low 32 bits, or their offset, handed to them.
    fn twinned(&self, targets: ValueRange) -> impl Iterator<Item = (usize, Value)> + use<'a> {
        let source = self.map.source;
        targets.iter().enumerate().filter(move |&(_, target)| source.ty(target) == Type::I64)
    }
}

impl<'a> Rewrite<'a> for Address<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        match source.op(inst) {
            Op::Alloca { .. } => {
                let start = self.start_of(Object::Private(source.result(inst)));
                self.map.define(inst, start);
            }
            Op::InSpace(space) => {
                let answer = self.in_space(source.args(inst)[0], space);
                self.map.define(inst, answer);
            }
            op if let Some(access) = op.access() => self.access(inst, op, access),
            _ => self.copy(inst),
        }
    }

    fn send(&mut self, _: Label, targets: ValueRange, args: &[Value]) -> Values {
        let mut values = self.map.all(args);
        for (at, target) in self.twinned(targets) {
            let sum = match self.pointers.object(target) == self.pointers.object(args[at]) {
                true => self.sum(args[at], DEPTH),
                false => Linear::of(self.b.truncate(values[at])),
            };
            values.push(self.emit(&sum));
        }
        values
    }

    fn receive(&mut self, _: Label, targets: ValueRange, copies: &[Value]) {
        self.map.bind(targets, copies);
        for ((_, target), &twin) in self.twinned(targets).zip(&copies[targets.len()..]) {
            self.sums.insert(target, Linear::of(twin));
        }
    }
}

/// For an element of an array that starts an object: its number, and the shift that scales that in 64 bits.
fn element_of(function: &Function, address: Value) -> Option<(Value, u8)> {
    let (Op::Binary(Binary::Add), &[object, offset]) = function.def(address)? else { return None };
    let (Op::Binary(Binary::Shl), &[number, count]) = function.def(offset)? else { return None };
    let is_start = matches!(function.def(object)?, (op, []) if op.is_pure());
    function.constant(count).filter(|&count| count <= 3 && is_start).map(|count| (number, count as u8))
}

/// Whether both choices of a select are in the object that its result is in.
fn is_whole(function: &Function, pointers: &Pointers, select: Value) -> bool {
    let choices = function.def(select).map_or(&[][..], |(_, args)| &args[1..]);
    choices.iter().all(|&choice| pointers.object(choice) == pointers.object(select))
}
