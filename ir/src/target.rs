//! The machine that a kernel is compiled for.

use serde::{Deserialize, Serialize};

/// A back end and its instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Isa {
    Cranelift,
    Avx2,
    Avx512,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub isa: Isa,
    /// Whether the CPU's gather instructions beat loading lane by lane.
    pub fast_gather: bool,
    /// Whatever else the back end found out about the CPU that changes its code.
    pub features: u64,
}

impl Target {
    /// The lanes of a wide value: as many as one register has 32-bit elements.
    pub fn lanes(self) -> usize {
        match self.isa {
            Isa::Cranelift => 4,
            Isa::Avx2 => 8,
            Isa::Avx512 => 16,
        }
    }

    pub fn vector_registers(self) -> usize {
        if self.isa == Isa::Avx512 { 32 } else { 16 }
    }
}
