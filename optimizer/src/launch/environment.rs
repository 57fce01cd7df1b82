//! What a wide function knows of the launch, and of where in it the current tile is.

use std::mem::offset_of;

use ferrocl_ir::abi::Launch;
use ferrocl_ir::{Access, Builder, Function, Mem, Op, Query, Space, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::Shared;
use crate::layout::IN_TILE;

#[derive(Clone)]
pub struct Environment {
    launch: Value,
    pub arena: Value,
    local_memory: Value,
    /// What the operations that read the launch give.
    facts: FxHashMap<Op, Value>,
    /// The position of the tile's first work-item, as `I32`, and of the group, as `I64`.
    pub local: [Value; 3],
    pub group: [Value; 3],
    /// The values that the spine hands to the current stretch.
    pub outer: Values,
}

/// Loads eight bytes of what the runtime passes in.
pub fn field(b: &mut Builder, base: Value, offset: usize) -> Value {
    b.load(Access::new(Mem::I64, Space::Constant).at(offset as i32), base)
}

impl Environment {
    /// Loads what these functions need of the launch, at the start of one whose parameters are [`Self::pointers`].
    pub fn new<'f>(
        b: &mut Builder,
        shared: &Shared,
        functions: impl IntoIterator<Item = &'f Function>,
    ) -> Environment {
        let (params, local, group) = (b.params(), [b.i32(0); 3], [b.i64(0); 3]);
        let (launch, arena, local_memory) = (params[0], params[1], params[2]);
        let (arguments, data) =
            (field(b, launch, offset_of!(Launch, arguments)), field(b, launch, offset_of!(Launch, data)));
        let mut facts = FxHashMap::default();
        let mut read = |op: Op| {
            Some(match op {
                Op::Arg { offset, mem } => {
                    b.load(Access::new(mem, Space::Constant).at(offset as i32), arguments)
                }
                Op::LocalArg { offset } => {
                    let start = field(b, arguments, offset as usize);
                    b.add(local_memory, start)
                }
                Op::Global(global) => b.add(data, shared.data.offsets[global]),
                Op::Query(Query::Arguments, _) => arguments,
                Op::Query(Query::LocalMemory, _) => local_memory,
                Op::Query(query, axis) => field(b, launch, place_of(query) + 8 * usize::from(axis)),
                _ => return None,
            })
        };
        for function in functions {
            function.walk(function.body(), &mut |inst| {
                let op = function.op(inst);
                if function.args(inst).is_empty() && !facts.contains_key(&op) {
                    facts.extend(read(op).map(|value| (op, value)));
                }
            });
        }
        Environment { launch, arena, local_memory, facts, local, group, outer: Values::new() }
    }

    pub fn pointers(&self) -> [Value; 3] {
        [self.launch, self.arena, self.local_memory]
    }

    /// The value of a pure operation without operands, for the tile's first work-item.
    pub fn leaf(&self, b: &mut Builder, op: Op, ty: Type) -> Value {
        match op {
            Op::Const(_) | Op::Undef => b.pure(op, &[], ty),
            Op::IsWide => b.bool(false),
            Op::Arena(offset) => b.add(self.arena, offset),
            Op::Outer { index, .. } => self.outer[index as usize],
            Op::Coordinate { axis: IN_TILE, .. } => b.i32(0),
            Op::Coordinate { axis, group: false, .. } => self.local[usize::from(axis)],
            Op::Coordinate { axis, .. } => b.with_bits(self.group[usize::from(axis)], ty),
            _ => self.facts[&op],
        }
    }

    pub fn call_host(&self, b: &mut Builder, function: u16, args: Value, count: usize) -> Value {
        let args = [
            field(b, self.launch, offset_of!(Launch, host)),
            self.launch,
            b.i64(u32::from(function)),
            args,
            b.i64(count),
        ];
        b.emit(Op::CallNative, &args, &[Type::I64])[0]
    }
}

fn place_of(query: Query) -> usize {
    match query {
        Query::GlobalSize => offset_of!(Launch, global_size),
        Query::GlobalOffset => offset_of!(Launch, global_offset),
        Query::NumGroups => offset_of!(Launch, num_groups),
        Query::WorkDim => offset_of!(Launch, work_dim),
        Query::LocalBytes => offset_of!(Launch, local_bytes),
        _ => unreachable!("{query:?} is known when a kernel is lowered"),
    }
}
