//! What must happen for one work-item after another: atomics, and calls to the host.

use ferrocl_ir::{
    Access, Atomic, Binary, Builder, EntityRef, Inst, Mem, MemoryOperands, Op, Space, Type, Value, Values,
};

use super::Widen;
use super::windows::Spot;

/// The bytes that a scratch row has for each work-item.
const CELL: usize = 8;

impl Widen<'_, '_> {
    pub(super) fn atomic(&mut self, inst: Inst, atomic: Atomic, access: Access) {
        let args = self.source.args(inst);
        let (operands, result) = (access.operands(args), self.source.results(inst).iter().next());
        let mask = self.varying(operands.mask);
        let inputs = &args[..args.len() - usize::from(access.masked)];
        let access = Access { masked: false, ..access };
        let is_one_place =
            inputs[..inputs.len() - operands.values.len()].iter().all(|&arg| self.shapes[arg].is_uniform());
        if let (Atomic::Update(op), true) =
            (atomic, is_one_place && access.mem.ty().is_int() && self.forms.items > 1)
        {
            return self.combined(op, access, operands, self.source.result(inst));
        }
        let result = result.filter(|result| self.is_used[result.index()]);
        self.each_item(inputs, mask, result, mask.is_none(), &|b, args| {
            perform(b, atomic, access, access.operands(args))
        });
    }

    /// One update for the whole tile. Each work-item gets what it would have got had they gone in order.
    fn combined(&mut self, op: Binary, access: Access, operands: MemoryOperands<Value>, result: Value) {
        let ty = access.mem.ty();
        let join = op.joined_by();
        let (lanes, neutral) = (self.forms.lanes, self.b.constant(ty.widen(), join.neutral(ty)));
        let vectors = 0..self.tile.vectors();
        let term = |vector: usize| {
            let values = self.vector(operands.values[0], vector);
            let Some(mask) = self.varying(operands.mask) else { return values };
            let mask = self.vector(mask, vector);
            self.b.select(mask, values, neutral)
        };
        let mut terms: Values = vectors.map(term).collect();
        if !self.is_used[result.index()] {
            terms = terms.into_iter().reduce(|a, b| self.b.binary(join, a, b)).into_iter().collect();
        }
        let (mut total, mut before) = (neutral, Values::new());
        for mut sums in terms {
            let shifted = |b: &mut Builder, low: Value, high: Value, by: usize| {
                b.shuffle(
                    low,
                    high,
                    &(lanes - by..2 * lanes - by).map(|lane| lane as u64).collect::<Vec<_>>(),
                )
            };
            for step in (0..lanes.ilog2()).map(|level| 1 << level) {
                let earlier = shifted(self.b, neutral, sums, step);
                sums = self.b.binary(join, sums, earlier);
            }
            sums = self.b.binary(join, sums, total);
            before.push(shifted(self.b, total, sums, 1));
            total = self.b.shuffle(sums, sums, &vec![lanes as u64 - 1; lanes]);
        }
        let (total, spot) = (self.b.extract(total, 0), self.spot(operands, 0));
        let base = spot.address(self.b);
        let old = perform(
            self.b,
            Atomic::Update(op),
            access,
            MemoryOperands { base, index: None, values: &[total], mask: None },
        );
        let old = self.b.splat(old.expect("an update gives the old value"));
        self.parts[result.index()] = before.into_iter().map(|sums| self.b.binary(op, old, sums)).collect();
    }

    pub(super) fn host(&mut self, inst: Inst, function: u16) {
        let (&mask, inputs) = self.source.args(inst).split_last().expect("masking adds an operand");
        let result = self.source.results(inst).iter().next();
        let ty = result.map(|result| self.source.ty(result));
        let (environment, block) = (self.environment, self.scratch(8 * inputs.len()));
        self.each_item(inputs, self.varying(Some(mask)), result, self.forms.items == 1, &|b, args| {
            for (&arg, at) in args.iter().zip(0..) {
                let bits = b.to_bits(arg);
                let bits = b.zext(bits, Type::I64);
                block.plus(8 * at).transfer(
                    b,
                    Op::Store(Access::new(Mem::I64, Space::Private)),
                    &[bits],
                    None,
                    Type::I64,
                );
            }
            let block = block.address(b);
            let bits = environment.call_host(b, function, block, args.len());
            ty.map(|ty| b.with_bits(bits, ty))
        });
    }

    pub(super) fn scratch(&mut self, bytes: usize) -> Spot {
        Spot {
            base: self.environment.arena,
            index: None,
            offset: self.shared.arena.reserve(bytes as u64, 1).into(),
        }
    }

    /// Emits `body` for each work-item of a mask, in order: `unrolled`, which needs all to be in it, or as a loop.
    fn each_item(
        &mut self,
        inputs: &[Value],
        mask: Option<Value>,
        result: Option<Value>,
        unrolled: bool,
        body: &dyn Fn(&mut Builder, &[Value]) -> Option<Value>,
    ) {
        let (lanes, items) = (self.forms.lanes, self.forms.items);
        if items == 1 {
            let args: Values = inputs.iter().map(|&input| self.at(input, 0)).collect();
            let value = body(self.b, &args);
            return result
                .into_iter()
                .for_each(|result| self.parts[result.index()] = value.into_iter().collect());
        }
        let output = self.scratch(CELL * items);
        let body = &|b: &mut Builder, args: &[Value]| body(b, args).filter(|_| result.is_some());
        if unrolled {
            for item in 0..items {
                let args: Values = inputs.iter().map(|&input| self.at(input, item)).collect();
                if let Some(value) = body(self.b, &args) {
                    put(self.b, output.plus(item as i64 * element_bytes(self.b.ty(value))), value);
                }
            }
        } else {
            self.loop_over_items(inputs, mask, output, body);
        }
        if let Some(result) = result {
            let ty = self.source.ty(result).widen();
            let vectors = (0..self.tile.vectors())
                .map(|vector| get(self.b, output.plus((vector * lanes) as i64 * element_bytes(ty)), ty));
            self.parts[result.index()] = vectors.collect();
        }
    }

    fn loop_over_items(
        &mut self,
        inputs: &[Value],
        mask: Option<Value>,
        output: Spot,
        body: &dyn Fn(&mut Builder, &[Value]) -> Option<Value>,
    ) {
        let (lanes, vectors) = (self.forms.lanes, self.tile.vectors());
        let mut row = |input: Value| {
            if self.shapes[input].is_uniform() {
                return (self.at(input, 0), None);
            }
            let (row, bytes) = (self.scratch(CELL * self.forms.items), element_bytes(self.source.ty(input)));
            for vector in 0..vectors {
                let value = self.vector(input, vector);
                put(self.b, row.plus((vector * lanes) as i64 * bytes), value);
            }
            (self.b.undef(self.source.ty(input)), Some(row))
        };
        let rows: Vec<(Value, Option<Spot>)> = inputs.iter().map(|&input| row(input)).collect();
        for first in (0..vectors).step_by(64 / lanes) {
            let mut waiting = self.b.i64(0);
            for vector in first..vectors.min(first + 64 / lanes) {
                let bits = match mask.map(|mask| self.vector(mask, vector)) {
                    Some(mask) => self.b.pure(Op::MaskBits, &[mask], Type::I32),
                    None => self.b.i32((1u32 << lanes) - 1),
                };
                let bits = self.b.zext(bits, Type::I64);
                let bits = self.b.shl(bits, (vector - first) * lanes);
                waiting = self.b.or(waiting, bits);
            }
            self.b.while_loop(
                &[waiting],
                |b, state| b.ne(state[0], 0),
                |b, state| {
                    let lane = b.ctz(state[0]);
                    let lane = b.truncate(lane);
                    let item = b.add(lane, first * lanes);
                    let cell = |b: &mut Builder, row: Spot, ty: Type| Spot {
                        index: Some(b.mul(item, element_bytes(ty))),
                        ..row
                    };
                    let fetch = |&(value, row): &(Value, Option<Spot>)| match row
                        .map(|row| cell(b, row, b.ty(value)))
                    {
                        Some(cell) => get(b, cell, b.ty(value)),
                        None => value,
                    };
                    let args: Values = rows.iter().map(fetch).collect();
                    if let Some(value) = body(b, &args) {
                        let cell = cell(b, output, b.ty(value));
                        put(b, cell, value);
                    }
                    let below = b.sub(state[0], 1);
                    [b.and(state[0], below)]
                },
            );
        }
    }
}

fn element_bytes(ty: Type) -> i64 {
    Mem::of(ty).bytes().into()
}

/// Stores any value, wide or not, in the arena.
pub fn put(b: &mut Builder, spot: Spot, value: Value) {
    let value = if b.ty(value).is_bool() { b.sext(value, Type::I32) } else { value };
    spot.transfer(
        b,
        Op::Store(Access::new(Mem::of(b.ty(value)), Space::Private)),
        &[value],
        None,
        b.ty(value),
    );
}

pub fn get(b: &mut Builder, spot: Spot, ty: Type) -> Value {
    let mem = Mem::of(ty);
    let value =
        spot.transfer(b, Op::Load(Access::new(mem, Space::Private)), &[], None, mem.ty().with_wide(ty.wide))
            [0];
    if ty.is_bool() { b.lt(value, 0) } else { value }
}

/// One atomic. A group runs on one thread, so in its own memory a load and a store will do.
fn perform(
    b: &mut Builder,
    atomic: Atomic,
    access: Access,
    operands: MemoryOperands<Value>,
) -> Option<Value> {
    let result = Some(access.mem.ty()).filter(|_| atomic != Atomic::Store);
    if !matches!(access.space, Space::Local | Space::Private) {
        return b.memory(Op::Atomic(atomic, access), operands, result.as_slice()).pop();
    }
    let old = b.memory(Op::Load(access), MemoryOperands { values: &[], ..operands }, &[access.mem.ty()])[0];
    let new = match (atomic, operands.values) {
        (Atomic::Update(op), &[value]) => b.atomic_update(op, old, value),
        (Atomic::CompareExchange, &[expected, new]) => {
            let [found, expected] = [old, expected].map(|value| b.to_bits(value));
            let matches = b.eq(found, expected);
            b.select(matches, new, old)
        }
        (_, &[new]) => new,
        _ => return Some(old),
    };
    b.memory(Op::Store(access), MemoryOperands { values: &[new], ..operands }, &[]);
    result.map(|_| old)
}
