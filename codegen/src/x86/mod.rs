//! The wide back end, for AVX2 and AVX-512.
//!
//! | stage | job |
//! |---|---|
//! | `select` | turns operations into instructions on virtual registers |
//! | `fold` | drops what is unused, and folds loads into their users |
//! | `allocate` | gives them real registers |
//! | `emit` | lays out the frame and the blocks, and hands each instruction to `assembler` |

mod allocate;
mod assembler;
mod emit;
mod fold;
mod forms;
mod listing;
mod machine;
mod pool;
mod select;

use ferrocl_ir::{Isa, Target, Unit};

use crate::cfg::Cfg;
use crate::expand::expand;
use crate::{Code, Error};
pub use listing::listing;
use machine::Class;

/// The vector registers of an instruction set.
#[derive(Clone, Copy)]
struct Vectors {
    bytes: u8,
    count: usize,
    /// Whether it is AVX-512, with its `k` registers and EVEX encodings.
    has_masks: bool,
}

impl Vectors {
    /// The bytes of a whole register.
    fn size_of(self, class: Class) -> u8 {
        match class {
            Class::General => 8,
            Class::Vector => self.bytes,
            Class::Mask => 2,
        }
    }

    /// The registers that values may take, as a set. `k0` cannot mask an instruction.
    fn allocatable(self, class: Class) -> u32 {
        match class {
            Class::General => machine::CALLER_SAVED | machine::CALLEE_SAVED,
            Class::Vector => u32::MAX >> (32 - self.count),
            Class::Mask => 0xfe,
        }
    }
}

pub fn compile(unit: &Unit, target: Target) -> Result<Code, Error> {
    let vectors = Vectors {
        bytes: 4 * target.lanes() as u8,
        count: target.vector_registers(),
        has_masks: target.isa == Isa::Avx512,
    };
    let (mut pool, mut emitter) = (pool::Pool::new(vectors.bytes), emit::Emitter::new(vectors.has_masks));
    for function in unit.functions.values() {
        let function = expand(function, target);
        let cfg = Cfg::new(&function);
        let mut machine = select::select(&cfg, &mut pool, vectors, target.fast_gather);
        fold::run(&mut machine);
        let frame_bytes = allocate::allocate(&mut machine, &cfg, vectors);
        emitter.function(&cfg, &machine, frame_bytes);
    }
    emitter.finish(&pool.bytes)
}
