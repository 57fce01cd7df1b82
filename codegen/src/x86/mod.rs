//! The wide back end, for AVX2 and AVX-512.
//!
//! | stage | job |
//! |---|---|
//! | `select` | turns operations into instructions on virtual registers |
//! | `fold` | drops what is unused, and folds loads into their users |
//! | `liveness` | chooses the operands to overwrite, and counts the live vectors |
//! | `constants` | keeps constants in spare registers, or reads them from the pool |
//! | `allocate` | runs regalloc2 |
//! | `emit` | lays out the frame and the blocks, and hands each instruction to `assembler` |

mod allocate;
mod assembler;
mod constants;
mod emit;
mod fold;
mod listing;
mod liveness;
mod machine;
mod pool;
mod select;

use ferrocl_ir::{Isa, Target, Unit};
use regalloc2::RegClass;

use crate::cfg::Cfg;
use crate::expand::expand;
use crate::{Code, Error};
pub use listing::listing;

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
    fn size_of(self, class: RegClass) -> u8 {
        match class {
            machine::GENERAL => 8,
            machine::VECTOR => self.bytes,
            machine::MASK => 2,
        }
    }
}

pub fn compile(unit: &Unit, target: Target) -> Result<Code, Error> {
    let vectors = Vectors {
        bytes: 4 * target.lanes() as u8,
        count: target.vector_registers(),
        has_masks: target.isa == Isa::Avx512,
    };
    let (mut pool, mut emitter) = (pool::Pool::new(vectors.bytes), emit::Emitter::new(vectors));
    for function in unit.functions.values() {
        let function = expand(function, target);
        let cfg = Cfg::new(&function);
        let mut machine = select::select(&cfg, &mut pool, vectors, target.fast_gather);
        fold::run(&mut machine);
        let pressures = liveness::run(&mut machine);
        constants::place(&mut machine, &cfg, &pressures, vectors);
        let (numbered, allocation) = allocate::allocate(&machine, vectors)?;
        emitter.function(&cfg, &numbered, &allocation);
    }
    emitter.finish(&pool.bytes)
}
