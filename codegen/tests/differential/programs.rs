//! Random functions with nested control flow and more live values than registers.

use ferrocl_ir::{Access, Binary, Compare, Convert, Hint, Label, Mem, Op, Space, Type, Value};

use crate::accesses::random_access;
use crate::calls::call_native;
use crate::harness::{Case, for_each_case};
use crate::operations::{apply, pattern};
use crate::values::{NUMBERS, Signature, TYPES, signatures};

const SHARED_BYTES: usize = 512;
/// The shared memory's first half is a buffer and its second is local. A generic address can be in either.
const SHARED_PLACES: [(Space, i32); 6] = [
    (Space::Global, 0),
    (Space::Global, 0),
    (Space::Generic, 0),
    (Space::Local, 256),
    (Space::Local, 256),
    (Space::Generic, 256),
];

struct Program<'a> {
    case: &'a mut Case,
    signatures: &'a [Signature],
    /// The values in scope.
    pool: Vec<Value>,
    /// The open constructs and their result types.
    labels: Vec<(Label, Vec<Type>)>,
    /// Memory that many loads and stores share, so that their order matters.
    shared: i32,
    budget: u32,
}

/// Mostly a recent value, so that operations form the trees that back ends match.
fn choose(case: &mut Case, pool: &[Value], ty: Type) -> Value {
    let matching: Vec<Value> = pool.iter().copied().filter(|&value| case.ty(value) == ty).collect();
    match (matching.last(), case.rng.u8(..8)) {
        (Some(&last), 0..4) => last,
        (Some(_), 4 | 5) => case.pick(&matching),
        _ => case.operand(ty),
    }
}

impl Program<'_> {
    fn value(&mut self, ty: Type) -> Value {
        choose(self.case, &self.pool, ty)
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    fn types(&mut self) -> Vec<Type> {
        (0..self.case.rng.usize(..6))
            .map(|_| self.case.pick(&TYPES).with_wide(self.case.rng.bool()))
            .collect()
    }

    fn condition(&mut self) -> Value {
        let mask = self.value(Type::BOOL.widen());
        match self.case.rng.u8(..3) {
            0 => self.case.any(mask),
            1 => self.case.all(mask),
            _ => self.value(Type::BOOL),
        }
    }

    /// Fills a region, and gives values of these types from its end.
    fn region(&mut self, length: u32, types: &[Type]) -> Vec<Value> {
        let outer = self.pool.len();
        for _ in 0..length {
            if self.budget > 0 && self.case.is_reachable() {
                self.budget -= 1;
                self.statement();
            }
        }
        let values = self.values(types);
        for value in self.pool.split_off(outer) {
            if self.case.rng.u8(..3) == 0 {
                self.case.output(value);
            }
        }
        values
    }

    fn statement(&mut self) {
        let (ty, wide) = (self.case.pick(&NUMBERS), self.case.rng.u8(..3) > 0);
        let value = match self.case.rng.u8(..48) {
            0..3 if self.labels.len() < 4 => return self.construct(),
            3 if !self.labels.is_empty() => return self.leave(),
            4 => {
                let pool = &self.pool;
                let loaded = random_access(self.case, &mut |case, ty| choose(case, pool, ty));
                return self.pool.extend(loaded);
            }
            5..9 => return self.shared_access(ty.with_wide(wide)),
            9 => {
                let (x, y, lanes) = (self.value(ty.widen()), self.value(ty.widen()), pattern(self.case));
                self.case.shuffle(x, y, &lanes)
            }
            10 => {
                let (x, lane) = (self.value(ty.widen()), self.case.rng.usize(..self.case.target.lanes()));
                self.case.extract(x, lane)
            }
            11 => {
                let ty = self.case.pick(&TYPES);
                let scalar = self.value(ty);
                self.case.splat(scalar)
            }
            12 => {
                let args = [(); 4].map(|()| self.value(Type::I64));
                call_native(self.case, args)
            }
            13..20 => self.idiom(ty.with_wide(wide)),
            _ => {
                let Signature { op, args, result } =
                    &self.signatures[self.case.rng.usize(..self.signatures.len())];
                let args: Vec<Value> = args.iter().map(|ty| self.value(ty.with_wide(wide))).collect();
                apply(self.case, *op, &args, result.with_wide(wide))
            }
        };
        self.pool.push(value);
    }

    /// A few operations that some back end selects as one.
    fn idiom(&mut self, ty: Type) -> Value {
        let [x, y, z] = [(); 3].map(|()| self.value(ty));
        let [p, q] = [(); 2].map(|()| self.value(Type::BOOL.with_wide(ty.wide)));
        let words = [(); 2].map(|()| self.value(Type::I32.with_wide(ty.wide)));
        let case = &mut *self.case;
        let bitwise = [Binary::And, Binary::Or, Binary::Xor];
        let (first, second) = (case.pick(&bitwise), case.pick(&bitwise));
        match case.rng.u8(..9) {
            6 | 7 if ty.is_int() => {
                let (bit, limit) = (1u64 << case.rng.u32(..ty.bits()), case.rng.u32(..3));
                let field = case.pick(&[bit, bit, 3, u64::MAX]);
                let (field, op) = (
                    case.and(z, field),
                    case.pick(&[Compare::Eq, Compare::Ne, Compare::Lt, Compare::Le, Compare::ULt]),
                );
                let field = if case.rng.u8(..4) == 0 { case.truncate(field) } else { field };
                let condition = case.compare(op, field, limit / 2);
                case.select(condition, x, y)
            }
            0 => {
                let (inverse, less) = (case.not(p), case.lt(x, y));
                let other = case.pick(&[q, less]);
                let mask = case.binary(first, inverse, other);
                let [x, y] = [x, y].map(|value| if case.rng.bool() { value } else { case.constant(ty, 0) });
                case.select(mask, x, y)
            }
            _ if ty.is_float() => {
                let [x, y, z] = [x, y, z].map(|value| if case.rng.bool() { value } else { case.neg(value) });
                case.fma(x, y, z)
            }
            1 => {
                let inverse = case.not(x);
                let inner = case.binary(first, inverse, y);
                case.binary(second, inner, z)
            }
            2 => {
                let extend = case.pick(&[Convert::SExt, Convert::ZExt]);
                let [x, y] = words.map(|word| case.convert(extend, word, Type::I64));
                let product = case.mul(x, y);
                let high = case.ushr(product, 32);
                if case.rng.bool() { product } else { case.truncate(high) }
            }
            3 => {
                let (count, mask) = (case.rng.u32(..ty.bits()), case.pick(&[0xff, 0xffff, u32::MAX]));
                let (high, low, op) =
                    (case.ushr(x, count), case.and(y, mask), case.pick(&[Binary::Mul, Binary::UDiv]));
                case.binary(op, high, low)
            }
            4 => {
                let (flag, step) = (case.zext(p, ty), case.add(x, 1));
                if case.rng.bool() { case.add(x, flag) } else { case.select(p, step, x) }
            }
            _ => {
                let (count, addend) = (case.rng.u32(..5), case.rng.i32(..));
                let scaled = case.shl(x, count);
                let sum = case.add(scaled, y);
                case.add(sum, addend)
            }
        }
    }

    fn shared_access(&mut self, ty: Type) {
        let (space, start) = self.case.pick(&SHARED_PLACES);
        let access = Access::new(Mem::of(ty), space).at(self.shared + start + 4 * self.case.rng.i32(0..8));
        let base = self.case.base;
        if self.case.rng.bool() {
            return self.pool.extend(self.case.emit(Op::Load(access), &[base], &[ty]));
        }
        let mut value = self.value(ty);
        if ty.is_int() && self.case.rng.bool() {
            let old = self.case.emit(Op::Load(access), &[base], &[ty])[0];
            if self.case.rng.u8(..4) == 0 {
                self.shared_access(ty);
            }
            let op = self.case.pick(&[Binary::Add, Binary::Sub, Binary::And, Binary::Or, Binary::Xor]);
            let [x, y] = self.case.pick(&[[old, value], [value, old]]);
            value = self.case.binary(op, x, y);
        }
        let value = self.case.canonical(value);
        self.case.store(access, base, value);
    }

    fn hint(&mut self) -> Hint {
        self.case.pick(&[Hint::None, Hint::None, Hint::Cold(0), Hint::Cold(1)])
    }

    fn leave(&mut self) {
        let (label, types) = self.labels[self.case.rng.usize(..self.labels.len())].clone();
        let (condition, hint) = (self.condition(), self.hint());
        self.case.begin_if(condition, hint);
        let values = self.region(2, &types);
        self.case.brk(label, &values);
        self.case.end();
    }

    fn construct(&mut self) {
        let (types, length) = (self.types(), self.case.rng.u32(1..30));
        let results = match self.case.rng.u8(..5) {
            0 | 1 => self.counted_loop(types, length),
            kind => {
                let (condition, hint) = (self.condition(), self.hint());
                let label =
                    if kind == 2 { self.case.begin_block() } else { self.case.begin_if(condition, hint) };
                self.labels.push((label, types.clone()));
                for arm in 0..if kind == 2 { 1 } else { 2 } {
                    if arm == 1 {
                        self.case.begin_else();
                    }
                    let values = self.region(length, &types);
                    self.case.brk(label, &values);
                }
                self.case.end().to_vec()
            }
        };
        self.labels.pop();
        self.pool.extend(results);
    }

    fn counted_loop(&mut self, types: Vec<Type>, length: u32) -> Vec<Value> {
        let (mut initial, outer) = (self.values(&types), self.pool.len());
        let trips = self.case.rng.u64(..4);
        initial.push(self.case.input_of(Type::I32, &[trips]));
        let (label, params) = self.case.begin_loop(&initial, Hint::None);
        self.labels.push((label, types.clone()));
        let (&count, state) = params.split_last().unwrap();
        self.pool.extend(state);
        let (done, at_top) = (self.case.le(count, 0), self.case.rng.bool());
        if at_top {
            self.case.brk_if(done, label, state);
        }
        let mut next = self.region(length, &types);
        if !at_top {
            self.case.brk_if(done, label, &next);
        }
        next.push(self.case.sub(count, 1));
        self.pool.truncate(outer);
        self.case.end_loop(&next).to_vec()
    }
}

#[test]
fn values_that_live_across_hundreds_of_blocks() {
    let signatures = signatures();
    for_each_case(3, |case| {
        let shared = case.reserve(SHARED_BYTES);
        let mut program = Program {
            case,
            signatures: &signatures,
            pool: Vec::new(),
            labels: Vec::new(),
            shared,
            budget: 100,
        };
        (0..30).for_each(|_| program.statement());
        let (outer, types) = (program.pool.len(), program.types());
        let (zero, initial) = (program.case.i32(0), program.values(&types));
        let (label, params) = program.case.begin_loop(&[&[zero][..], &initial].concat(), Hint::None);
        program.pool.extend(&params[1..]);
        for step in 0..300 {
            let (flag, access) =
                (program.case.ugt(params[0], step % 3), Access::new(Mem::I32, Space::Global).at(shared));
            let base = program.case.base;
            program.case.when(flag, Hint::None, |b| b.store(access, base, params[0]));
            if step % 8 == 0 {
                program.statement();
            }
        }
        let (done, count) = (program.case.eq(params[0], 2), program.case.add(params[0], 1));
        program.case.brk_if(done, label, &params[1..]);
        let next = program.values(&types);
        let results = program.case.end_loop(&[&[count][..], &next].concat());
        program.pool[..outer].iter().chain(&results).for_each(|&value| program.case.output(value));
    });
}

#[test]
fn random_programs() {
    let signatures = signatures();
    for_each_case(100, |case| {
        let shared = case.reserve(SHARED_BYTES);
        Program { case, signatures: &signatures, pool: Vec::new(), labels: Vec::new(), shared, budget: 120 }
            .region(60, &[]);
    });
}
