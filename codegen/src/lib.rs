//! Ferrocl's machine code back ends: a [`Unit`] of wide code in, position-independent [`Code`] out.
//!
//! Three stages are shared: `expand` rewrites what the target lacks, `cfg` flattens the tree of constructs, and
//! `sink` moves loads down to their users. Then `x86` selects AVX2 or AVX-512 instructions, or `cranelift` hands
//! the blocks to Cranelift.
#![forbid(unsafe_code)]

mod cfg;
mod code;
mod cranelift;
mod expand;
mod sink;
mod target;
mod x86;

use ferrocl_ir::{Isa, Target, Unit};

pub use code::{Code, Symbol};
pub use target::{BackendError, host_target, named_target};

/// A back end refused a unit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot generate machine code: {0}")]
pub struct Error(String);

impl Error {
    fn new(reason: impl std::fmt::Debug) -> Error {
        Error(format!("{reason:?}"))
    }
}

/// Compiles a unit whose wide values have `target.lanes()` lanes.
pub fn compile(unit: &Unit, target: Target) -> Result<Code, Error> {
    match target.isa {
        Isa::Cranelift => cranelift::compile(unit, target, None),
        Isa::Avx2 | Isa::Avx512 => x86::compile(unit, target),
    }
}

/// The code that [`compile`] gives, as text for people.
pub fn assembly(unit: &Unit, target: Target) -> Result<String, Error> {
    if target.isa != Isa::Cranelift {
        return x86::listing(&x86::compile(unit, target)?).map_err(Error::new);
    }
    let mut text = String::new();
    cranelift::compile(unit, target, Some(&mut text))?;
    Ok(text)
}
