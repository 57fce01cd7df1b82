//! Builds a function of one address, and runs it both ways.

use std::ops::{Deref, DerefMut};

use fastrand::Rng;
use ferrocl_codegen::{Code, assembly, compile, named_target};
use ferrocl_ir::interpret::Machine;
use ferrocl_ir::{
    Access, Builder, EntityRef, Func, Function, Isa, Mem, MemoryOperands, Op, Space, Target, Type, Unit,
    Value, verify,
};
use memmap2::MmapMut;

use crate::values::interesting;

/// The size of a case's memory. The page after it faults.
pub const MEMORY_BYTES: usize = 1 << 16;

/// Every kind of code that can be made here, whether or not it can be run.
pub fn targets() -> Vec<Target> {
    let portable = named_target("cranelift").unwrap();
    let mut targets = vec![portable, Target { features: 0, ..portable }];
    if cfg!(target_arch = "x86_64") {
        for isa in [Isa::Avx2, Isa::Avx512] {
            targets.extend([false, true].map(|fast_gather| Target { isa, fast_gather, ..portable }));
        }
    }
    targets
}

/// Calls `test` for each target and seed. `FERROCL_TEST_ROUNDS` multiplies the seeds.
pub fn for_each_case(seeds: u64, mut test: impl FnMut(&mut Case)) {
    let rounds = std::env::var("FERROCL_TEST_ROUNDS").map_or(1, |text| text.parse().unwrap());
    for (at, target) in (0..).zip(targets()) {
        for seed in 0..seeds * rounds {
            let mut case = Case::new(target, seed << 3 | at);
            test(&mut case);
            case.check();
        }
    }
}

/// A function under construction, with the memory that it starts from.
pub struct Case {
    pub b: Builder,
    pub rng: Rng,
    pub target: Target,
    pub base: Value,
    /// The functions that it may call, numbered from 1.
    pub callees: Vec<Function>,
    pub memory: Vec<u8>,
    used: usize,
    seed: u64,
}

impl Deref for Case {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.b
    }
}

impl DerefMut for Case {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.b
    }
}

impl Case {
    pub fn new(target: Target, seed: u64) -> Case {
        let (b, mut rng) = (Builder::new("case", &[Type::I64], &[]), Rng::with_seed(seed));
        let mut memory = vec![0; MEMORY_BYTES];
        rng.fill(&mut memory);
        Case { base: b.params()[0], b, rng, target, callees: Vec::new(), memory, used: 0, seed }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn width(&self, ty: Type) -> usize {
        if ty.wide { self.target.lanes() } else { 1 }
    }

    /// The offset of memory that nothing else uses, aligned for a streaming store.
    pub fn reserve(&mut self, bytes: usize) -> i32 {
        let start = self.used;
        self.used += bytes.next_multiple_of(64);
        assert!(self.used <= MEMORY_BYTES);
        start as i32
    }

    /// Loads a value that the builder cannot know.
    pub fn input_of(&mut self, ty: Type, lanes: &[u64]) -> Value {
        let mem = Mem::of(ty);
        let size = mem.bytes() as usize;
        let offset = self.reserve(lanes.len() * size);
        for (bytes, lane) in self.memory[offset as usize..].chunks_mut(size).zip(lanes) {
            bytes.copy_from_slice(&lane.to_le_bytes()[..size]);
        }
        let load = Op::Load(Access::new(mem, Space::Global).at(offset));
        let value = self.b.emit(load, &[self.base], &[mem.ty().with_wide(ty.wide)])[0];
        if ty.is_bool() { self.b.ne(value, 0) } else { value }
    }

    pub fn random_lanes(&mut self, ty: Type) -> Vec<u64> {
        (0..self.width(ty)).map(|_| interesting(&mut self.rng, ty)).collect()
    }

    pub fn input(&mut self, ty: Type) -> Value {
        let mut lanes = self.random_lanes(ty);
        if ty.is_bool() && self.rng.u8(..4) == 0 {
            lanes.fill(self.rng.u64(..2));
        }
        self.input_of(ty, &lanes)
    }

    /// A value in any of the forms that back ends tell apart.
    pub fn operand(&mut self, ty: Type) -> Value {
        let lanes = self.random_lanes(ty);
        match self.rng.u8(..8) {
            0 | 1 => self.b.constant(ty, lanes[0]),
            2 if ty.wide => self.b.lanes(ty, &lanes),
            3 if ty.wide => {
                let scalar = self.input(ty.lane());
                self.b.splat(scalar)
            }
            _ => self.input(ty),
        }
    }

    /// The same value, but with one NaN in the place of all.
    pub fn canonical(&mut self, value: Value) -> Value {
        if !self.b.ty(value).is_float() {
            return value;
        }
        let is_nan = self.b.ne(value, value);
        self.b.select(is_nan, f64::NAN, value)
    }

    /// Stores a value where it will be compared.
    pub fn output(&mut self, value: Value) {
        let value = if self.b.ty(value).is_bool() { self.b.to_bits(value) } else { self.canonical(value) };
        let ty = self.b.ty(value);
        let offset = self.reserve(self.width(ty) * ty.bits() as usize / 8);
        let store = Op::Store(Access::new(Mem::of(ty), Space::Global).at(offset));
        self.b.memory(
            store,
            MemoryOperands { base: self.base, index: None, values: &[value], mask: None },
            &[],
        );
    }

    pub fn check(self) {
        let Case { b, target, callees, memory, seed, .. } = self;
        let unit = Unit { functions: [b.finish()].into_iter().chain(callees).collect() };
        let function = &unit.functions[Func::new(0)];
        verify(function).unwrap();
        let code = compile(&unit, target).unwrap_or_else(|error| panic!("{error} on {target:?}: {function}"));
        if target.isa != Isa::Cranelift {
            assert!(!assembly(&unit, target).unwrap().contains("(bad)"), "{target:?}: {function}");
        }
        let mut outside = |_, args: &[u64]| mix(args[1], args[2], args[3], args[4]);
        let mut machine = Machine {
            functions: &unit.functions,
            lanes: target.lanes(),
            memory: memory.clone(),
            outside: &mut outside,
        };
        machine.call(Func::new(0), &[0]);
        if named_target(&format!("{:?}", target.isa).to_lowercase()).is_err() {
            return;
        }
        let (found, expected) = (run(&code, &memory), machine.memory);
        if let Some(at) = found.iter().zip(&expected).position(|(a, b)| a != b) {
            let row = at / 64 * 64..at / 64 * 64 + 64;
            panic!(
                "{function}\n{}\nseed {seed} on {target:?} differs at {at}:\n   found {:02x?}\nexpected {:02x?}",
                assembly(&unit, target).unwrap(),
                &found[row.clone()],
                &expected[row],
            );
        }
    }
}

/// The one native function that cases call.
pub extern "C" fn mix(a: u64, b: u64, c: u64, d: u64) -> u64 {
    (((a % 1000) as f64).sqrt() as u64 ^ b).wrapping_mul(31).wrapping_add(c).rotate_left(9).wrapping_sub(d)
}

/// Runs code on a copy of some memory, and gives what it leaves there.
pub fn run(code: &Code, memory: &[u8]) -> Vec<u8> {
    let image = code.image();
    let mut text = MmapMut::map_anon(image.len()).unwrap();
    text.copy_from_slice(&image);
    let text = text.make_exec().unwrap();
    let mut data = MmapMut::map_anon(2 * MEMORY_BYTES).unwrap();
    data[..MEMORY_BYTES].copy_from_slice(memory);
    // SAFETY: the guard lies within the mapping, and the code is a function of one address that touches only
    // the memory before the guard.
    unsafe {
        assert_eq!(
            libc::mprotect(data.as_mut_ptr().add(MEMORY_BYTES).cast(), MEMORY_BYTES, libc::PROT_NONE),
            0
        );
        std::mem::transmute::<*const u8, extern "C" fn(*mut u8)>(text.as_ptr())(data.as_mut_ptr());
    }
    data[..MEMORY_BYTES].to_vec()
}
