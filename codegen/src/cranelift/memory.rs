//! Translates loads, stores and atomics. None has a mask.

use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use ferrocl_ir::{Access, Atomic, Binary, Mem, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::translate::{LANES, Parts, Translator, part_count, part_type};
use crate::expand::is_scattered;

/// An address as a register and a displacement.
type Address = (clif::Value, i32);

const FLAGS: MemFlagsData = MemFlagsData::new();

impl Translator<'_> {
    /// The address of the first element in each of this many lanes.
    fn addresses(&mut self, access: Access, args: &[Value], lanes: usize) -> SmallVec<[Address; LANES]> {
        let operands = access.operands(args);
        let (base, index) = (self.parts(operands.base), operands.index.map(|index| self.parts(index)));
        let step = if is_scattered(self.function, operands) { 0 } else { access.mem.bytes() as usize };
        let address = |lane: usize| {
            let mut start = self.extract(&base, lane);
            if let Some(index) = &index {
                let index = self.extract(index, lane);
                let index = self.b.ins().sextend(types::I64, index);
                start = self.b.ins().iadd(start, index);
            }
            (start, access.offset + (lane * step) as i32)
        };
        (0..lanes).map(address).collect()
    }

    /// Whether an access moves whole registers.
    fn is_whole(&self, access: Access, args: &[Value], ty: Type) -> bool {
        ty.wide && access.mem.bytes() >= 4 && !is_scattered(self.function, access.operands(args))
    }

    pub fn load(&mut self, access: Access, args: &[Value], ty: Type) -> SmallVec<[Parts; 1]> {
        let (part, whole) = (part_type(ty), self.is_whole(access, args, ty));
        let addresses = self.addresses(access, args, if ty.wide && !whole { LANES } else { 1 });
        if whole {
            let (base, offset) = addresses[0];
            let parts = 0..part_count(ty) as i32;
            return smallvec![
                parts.map(|at| self.b.ins().load(part, FLAGS, base, offset + 16 * at)).collect()
            ];
        }
        let element = |at: i32| {
            let load = |&(base, offset): &Address| {
                let (ins, offset) = (self.b.ins(), offset + at * access.mem.bytes() as i32);
                match access.mem {
                    Mem::I8 => ins.sload8(types::I32, FLAGS, base, offset),
                    Mem::U8 => ins.uload8(types::I32, FLAGS, base, offset),
                    Mem::I16 => ins.sload16(types::I32, FLAGS, base, offset),
                    Mem::U16 => ins.uload16(types::I32, FLAGS, base, offset),
                    _ => ins.load(part.lane_type(), FLAGS, base, offset),
                }
            };
            let lanes: Parts = addresses.iter().map(load).collect();
            if !ty.wide {
                return lanes;
            }
            lanes.chunks(part.lane_count() as usize).map(|lanes| self.pack(part, lanes)).collect()
        };
        (0..access.count.into()).map(element).collect()
    }

    pub fn store(&mut self, access: Access, args: &[Value]) {
        let values = access.operands(args).values;
        let ty = self.function.ty(values[0]);
        let whole = self.is_whole(access, args, ty);
        let addresses = self.addresses(access, args, if ty.wide && !whole { LANES } else { 1 });
        let values: SmallVec<[Parts; 4]> = values.iter().map(|&value| self.parts(value)).collect();
        if whole {
            let (base, offset) = addresses[0];
            for (at, &part) in (0..).zip(&values[0]) {
                self.b.ins().store(FLAGS, part, base, offset + 16 * at);
            }
            return;
        }
        for (lane, (base, offset)) in addresses.into_iter().enumerate() {
            for (at, parts) in (0..).zip(&values) {
                let (value, offset) = (self.extract(parts, lane), offset + at * access.mem.bytes() as i32);
                match access.mem.bytes() {
                    1 => self.b.ins().istore8(FLAGS, value, base, offset),
                    2 => self.b.ins().istore16(FLAGS, value, base, offset),
                    _ => self.b.ins().store(FLAGS, value, base, offset),
                };
            }
        }
    }

    pub fn atomic(&mut self, atomic: Atomic, access: Access, args: &[Value]) -> Parts {
        let (base, offset) = self.addresses(access, args, 1)[0];
        let offset = self.b.ins().iconst(types::I64, i64::from(offset));
        let address = self.b.ins().iadd(base, offset);
        let values: Parts = access.operands(args).values.iter().map(|&value| self.scalar(value)).collect();
        let (ins, ty) = (self.b.ins(), part_type(access.mem.ty()));
        smallvec![match atomic {
            Atomic::Load => ins.atomic_load(ty, FLAGS, address),
            Atomic::CompareExchange => ins.atomic_cas(FLAGS, address, values[0], values[1]),
            Atomic::Store | Atomic::Exchange =>
                ins.atomic_rmw(ty, FLAGS, AtomicRmwOp::Xchg, address, values[0]),
            Atomic::Update(Binary::Add) => ins.atomic_rmw(ty, FLAGS, AtomicRmwOp::Add, address, values[0]),
            Atomic::Update(Binary::Sub) => ins.atomic_rmw(ty, FLAGS, AtomicRmwOp::Sub, address, values[0]),
            Atomic::Update(op) => unreachable!("an atomic {op:?} is expanded"),
        }]
    }
}
