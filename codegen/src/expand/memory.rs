//! Atomics and masked or narrow accesses out of simpler ones.

use ferrocl_ir::{
    Access, Atomic, Binary, Emitter, Function, Hint, Isa, Mem, MemoryOperands, Op, Target, Type, Value,
    Values,
};

use super::{Expander, SPARE_BYTES};

/// Whether a back end has no way to select an operation that is not pure.
pub(super) fn lacks(function: &Function, op: Op, args: &[Value], wide: bool, target: Target) -> bool {
    let (access, narrow) = match op {
        Op::Atomic(Atomic::Update(Binary::Add | Binary::Sub), access) => return access.mem.ty().is_float(),
        Op::Atomic(Atomic::Update(_), _) => return true,
        Op::Atomic(_, access) => return access.mem.ty().is_float(),
        Op::Load(access) | Op::Store(access) if wide => (access, access.mem.bytes() < 4),
        _ => return false,
    };
    let scattered = is_scattered(function, access.operands(args));
    let has_mask = match target.isa {
        Isa::Cranelift => false,
        Isa::Avx2 => !narrow && (!scattered || (matches!(op, Op::Load(_)) && access.count == 1)),
        Isa::Avx512 => !narrow || !scattered,
    };
    (access.masked && !has_mask) || (narrow && access.count > 1)
}

/// Whether each lane has an address of its own.
pub fn is_scattered(function: &Function, operands: MemoryOperands<Value>) -> bool {
    function.ty(operands.base).wide || operands.index.is_some_and(|index| function.ty(index).wide)
}

impl Expander {
    /// Emits an operation that is not pure, or what stands in for it.
    pub(super) fn effect(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let wide = results.iter().any(|ty| ty.wide) || args.iter().any(|&arg| self.b.ty(arg).wide);
        let Some(access) = op.access().filter(|_| lacks(self.b.function(), op, args, wide, self.target))
        else {
            return self.b.emit(op, args, results);
        };
        let operands = access.operands(args);
        match (op, operands.mask) {
            (Op::Atomic(atomic, _), _) => self.atomic(atomic, access, operands),
            _ if access.mem.bytes() < 4 && access.count > 1 => self.packed(op, access, operands),
            (_, Some(mask)) if is_scattered(self.b.function(), operands) => {
                self.redirected(op, access, operands, mask, results)
            }
            (_, Some(mask)) => {
                let full = self.b.all(mask);
                self.branch(
                    full,
                    Hint::None,
                    |pass| pass.b.memory(op, MemoryOperands { mask: None, ..operands }, results),
                    |pass| pass.redirected(op, access, operands, mask, results),
                )
            }
            _ => unreachable!("{op:?} has no expansion"),
        }
    }

    /// Sends the lanes that are off to spare memory, so that no lane needs a branch.
    fn redirected(
        &mut self,
        op: Op,
        access: Access,
        operands: MemoryOperands<Value>,
        mask: Value,
        results: &[Type],
    ) -> Values {
        let b = &mut self.b;
        let mut terms = vec![operands.base];
        terms.extend(operands.index.map(|index| b.sext(index, Type::I64)));
        if !is_scattered(b.function(), operands) {
            let steps: Vec<u64> =
                (0..self.target.lanes() as u64).map(|at| at * u64::from(access.bytes())).collect();
            terms.push(b.lanes(Type::I64, &steps));
        }
        let spare = b.alloca(SPARE_BYTES, 8, None);
        let spare = b.sub(spare, access.offset);
        let zero = b.constant(Type::I64.widen(), 0);
        let address = terms.into_iter().fold(zero, |sum, term| {
            let term = if b.ty(term).wide { term } else { b.splat(term) };
            b.add(sum, term)
        });
        let spare = b.splat(spare);
        let base = b.select(mask, address, spare);
        let loaded = b.memory(op, MemoryOperands { base, index: None, mask: None, ..operands }, results);
        loaded.into_iter().map(|value| b.select(mask, value, 0)).collect()
    }

    /// Moves adjacent bytes and shorts several at a time, in units of up to 32 bits.
    fn packed(&mut self, op: Op, access: Access, operands: MemoryOperands<Value>) -> Values {
        let (size, bits) = (access.mem.bytes(), 8 * access.mem.bytes());
        let (mut done, mut loaded) = (0, Values::new());
        while done < u32::from(access.count) {
            let count = 1 << (u32::from(access.count) - done).min(4 / size).ilog2();
            let mem = [Mem::U8, Mem::U16, Mem::I32][(count * size).ilog2() as usize];
            let offset = access.offset + (done * size) as i32;
            let unit = op.with_access(Access { mem, count: 1, offset, ..access });
            let mut args: Values = [operands.base].into_iter().chain(operands.index).collect();
            if let Op::Store(_) = op {
                let b = &mut self.b;
                let zero = b.constant(Type::I32.widen(), 0);
                args.push((0..count).fold(zero, |word, at| {
                    let field = b.and(operands.values[(done + at) as usize], (1u32 << bits) - 1);
                    let field = b.shl(field, at * bits);
                    b.or(word, field)
                }));
            }
            args.extend(operands.mask);
            let results = &[Type::I32.widen()][..usize::from(matches!(op, Op::Load(_)))];
            for word in self.effect(unit, &args, results) {
                loaded.extend((0..count).map(|at| {
                    let field = self.b.ushr(word, at * bits);
                    self.b.wrap(field, access.mem)
                }));
            }
            done += count;
        }
        loaded
    }

    /// Works on floats as integers, and makes updates out of compare-and-exchange.
    fn atomic(&mut self, atomic: Atomic, access: Access, operands: MemoryOperands<Value>) -> Values {
        let (b, ty) = (&mut self.b, access.mem.ty());
        let access = Access { mem: Mem::of(ty.as_int()), ..access };
        let on_bits = |b: &mut ferrocl_ir::Builder, atomic: Atomic, values: &[Value]| {
            let results = &[ty.as_int()][..usize::from(atomic != Atomic::Store)];
            b.memory(Op::Atomic(atomic, access), MemoryOperands { values, ..operands }, results)
        };
        let old = if let Atomic::Update(op) = atomic {
            let first = on_bits(b, Atomic::Load, &[]);
            let (label, expected) = b.begin_loop(&first, Hint::None);
            let old = b.bitcast(expected[0], ty);
            let new = b.atomic_update(op, old, operands.values[0]);
            let new = b.to_bits(new);
            let found = on_bits(b, Atomic::CompareExchange, &[expected[0], new]);
            let stored = b.eq(found[0], expected[0]);
            b.brk_if(stored, label, &found);
            b.end_loop(&found)
        } else {
            let values: Values = operands.values.iter().map(|&value| b.to_bits(value)).collect();
            on_bits(b, atomic, &values)
        };
        old.into_iter().map(|bits| b.bitcast(bits, ty)).collect()
    }
}
