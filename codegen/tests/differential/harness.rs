//! Builds a function of one address, and runs it both ways.

use std::fmt;
use std::ops::{Deref, DerefMut};

use fastrand::Rng;
use ferrocl_codegen::{Code, assembly, compile, named_target};
use ferrocl_ir::interpret::Machine;
use ferrocl_ir::{
    Access, Builder, EntityRef, Func, Function, Isa, Mem, MemoryOperands, Op, Space, Target, Type, Unit,
    Value, verify,
};
use memmap2::MmapMut;

use crate::bochs;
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

pub fn runs_here(target: Target) -> bool {
    named_target(&format!("{:?}", target.isa).to_lowercase()).is_ok()
}

/// Makes and checks `count` cases for each target. `FERROCL_TEST_ROUNDS` multiplies the count.
pub fn for_each_case(count: u64, mut test: impl FnMut(&mut Case)) {
    let rounds = std::env::var("FERROCL_TEST_ROUNDS").map_or(1, |text| text.parse().unwrap());
    let mut emulated = Vec::new();
    for (at, target) in (0..).zip(targets()) {
        for number in 0..count * rounds {
            let mut case = Case::new(target, number, at);
            test(&mut case);
            let ready = case.finish();
            if runs_here(target) {
                ready.compare(&run(&ready.code, &ready.memory));
            } else if bochs::is_wanted() && bochs::decodes(&assembly(&ready.unit, target).unwrap()) {
                emulated.push(ready);
            }
        }
    }
    if !emulated.is_empty() {
        let cases: Vec<_> = emulated.iter().map(|ready| (&ready.code, &ready.memory[..])).collect();
        emulated.iter().zip(bochs::run(&cases)).for_each(|(ready, found)| ready.compare(&found));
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
    /// Counts the cases for one target.
    pub number: u64,
    used: usize,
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
    fn new(target: Target, number: u64, series: u64) -> Case {
        let (b, mut rng) = (Builder::new("case", &[Type::I64], &[]), Rng::with_seed(number << 3 | series));
        let mut memory = vec![0; MEMORY_BYTES];
        rng.fill(&mut memory);
        Case { base: b.params()[0], b, rng, target, callees: Vec::new(), memory, used: 0, number }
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

    fn finish(self) -> Ready {
        let Case { b, target, callees, memory, number, .. } = self;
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
        let expected = machine.memory;
        Ready { unit, target, number, code, memory, expected }
    }
}

/// A compiled case, and what the interpreter made of it.
struct Ready {
    unit: Unit,
    target: Target,
    number: u64,
    code: Code,
    memory: Vec<u8>,
    expected: Vec<u8>,
}

impl fmt::Display for Ready {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (function, text) =
            (&self.unit.functions[Func::new(0)], assembly(&self.unit, self.target).unwrap());
        write!(f, "{function}\n{text}\ncase {} on {:?}", self.number, self.target)
    }
}

impl Ready {
    fn compare(&self, found: &[u8]) {
        for (row, (found, expected)) in found.chunks(64).zip(self.expected.chunks(64)).enumerate() {
            assert!(
                found == expected,
                "{self} differs at {:#x}:\n   found {found:02x?}\nexpected {expected:02x?}",
                64 * row
            );
        }
    }
}

/// The one native function that cases call.
pub extern "C" fn mix(a: u64, b: u64, c: u64, d: u64) -> u64 {
    (a ^ b).wrapping_mul(31).wrapping_add(c).rotate_left(9).wrapping_sub(d)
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
