//! Puts in what a variant knows: the ids in terms of coordinates, sizes, arguments and constant data.

use ferrocl_ir::abi::scratch_bytes;
use ferrocl_ir::{Access, Builder, Global, Kernel, Module, Op, Query, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::promote::split_offset;
use crate::arena::Arena;
use crate::layout::Layout;
use crate::specialize::{NARROW_LIMIT, Specialization};

pub struct Facts<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub specialization: &'a Specialization,
    pub layout: Layout,
    pub arena: Arena,
    /// Where each `local` variable lies in the arena; `None` stands for the collectives' scratch memory.
    locals: FxHashMap<Option<Global>, u32>,
}

impl<'a> Facts<'a> {
    pub fn new(
        module: &'a Module,
        kernel: &'a Kernel,
        specialization: &'a Specialization,
        layout: Layout,
    ) -> Self {
        Facts { module, kernel, specialization, layout, arena: Arena::new(), locals: FxHashMap::default() }
    }

    /// A better value for an operation with these operands, if there is one.
    pub fn substitute(&mut self, b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
        match op {
            Op::Query(Query::Scratch, _) => {
                Some(self.local(b, None, scratch_bytes(self.layout.group_items().into()), 128))
            }
            Op::Query(query, axis) => self.query(b, query, axis),
            Op::Global(global) if self.module.globals[global].space == Space::Local => {
                let data = &self.module.globals[global];
                Some(self.local(b, Some(global), data.size, data.align))
            }
            Op::Arg { offset, mem } => {
                let known = &self.specialization.arguments;
                let &(.., bits) = known.iter().find(|&&(at, size, _)| (at, size) == (offset, mem.bytes()))?;
                Some(b.constant(mem.ty(), mem.decode(&bits.to_le_bytes())))
            }
            Op::Load(access) if !access.volatile => self.read_constant(b, access, args[0]),
            _ => None,
        }
    }

    fn local(&mut self, b: &mut Builder, variable: Option<Global>, size: u64, align: u32) -> Value {
        let offset = *self.locals.entry(variable).or_insert_with(|| self.arena.reserve(size, align));
        b.pure(Op::Arena(offset), &[], Type::I64)
    }

    fn read_constant(&mut self, b: &mut Builder, access: Access, address: Value) -> Option<Value> {
        let (base, offset) = split_offset(b.function(), address);
        let offset = u32::try_from(offset.checked_add(access.offset.into())?).ok()?;
        match b.function().def(base)?.0 {
            Op::Query(Query::Arguments, _)
                if offset < self.kernel.argument_bytes.saturating_sub(access.bytes() - 1) =>
            {
                let op = Op::Arg { offset, mem: access.mem };
                Some(self.substitute(b, op, &[]).unwrap_or_else(|| b.pure(op, &[], access.mem.ty())))
            }
            Op::Global(global) => {
                let data = &self.module.globals[global];
                if data.space != Space::Constant || !data.relocations.is_empty() {
                    return None;
                }
                let bytes =
                    std::array::from_fn::<u8, 8, _>(|at| *data.data.get(offset as usize + at).unwrap_or(&0));
                Some(b.constant(access.mem.ty(), access.mem.decode(&bytes)))
            }
            _ => None,
        }
    }

    fn query(&self, b: &mut Builder, query: Query, axis: u8) -> Option<Value> {
        let (spec, at) = (self.specialization, usize::from(axis));
        let (size, enqueued) = spec.group.map_or((1, 1), |(size, enqueued)| (size[at], enqueued[at]));
        let number = match query {
            Query::LocalSize => size,
            Query::EnqueuedLocalSize => enqueued,
            Query::GlobalOffset if spec.no_offset => 0,
            Query::GlobalSize => return Some(self.size(b, query, axis, spec.global_size[at])),
            Query::NumGroups => {
                let known = spec.global_size[at].filter(|&size| size == 1 || spec.group.is_some());
                return Some(self.size(b, query, axis, known.map(|size| size.div_ceil(enqueued))));
            }
            Query::GlobalId | Query::LocalId | Query::GroupId => {
                return Some(self.id(b, query, axis, size, enqueued));
            }
            _ => return None,
        };
        Some(b.i64(number))
    }

    fn size(&self, b: &mut Builder, query: Query, axis: u8, known: Option<u32>) -> Value {
        let size = b.query(query, axis);
        match known {
            Some(size) => b.i64(size),
            None if self.specialization.narrow_ids => {
                let narrow = b.truncate(size);
                let positive = b.and(narrow, i32::MAX);
                b.zext(positive, Type::I64)
            }
            None => size,
        }
    }

    fn id(&self, b: &mut Builder, query: Query, axis: u8, size: u32, enqueued: u32) -> Value {
        let spec = self.specialization;
        let ty = if spec.narrow_ids { Type::I32 } else { Type::I64 };
        let total = spec.global_size[usize::from(axis)].unwrap_or(NARROW_LIMIT as u32);
        let mut coordinate = |group: bool, max: u32, ty: Type| match max {
            0 => b.constant(ty, 0),
            _ => b.pure(Op::Coordinate { axis, group, max }, &[], ty),
        };
        let (local, group, index) = match self.layout {
            Layout::Merged { .. } => {
                let index = coordinate(false, total - 1, ty);
                (b.urem(index, enqueued), b.udiv(index, enqueued), index)
            }
            Layout::Grouped { .. } => {
                let local = coordinate(false, size - 1, Type::I32);
                let is_bounded = spec.narrow_ids || total == 1;
                let group = coordinate(true, if is_bounded { (total - 1) / enqueued } else { u32::MAX }, ty);
                let (start, local) = (b.mul(group, enqueued), b.zext(local, ty));
                (local, group, b.add(start, local))
            }
        };
        match query {
            Query::LocalId => b.zext(local, Type::I64),
            Query::GroupId => b.zext(group, Type::I64),
            _ if spec.no_offset => b.zext(index, Type::I64),
            _ => {
                let offset = b.query(Query::GlobalOffset, axis);
                let offset = b.with_bits(offset, ty);
                let id = b.add(index, offset);
                b.sext(id, Type::I64)
            }
        }
    }
}
