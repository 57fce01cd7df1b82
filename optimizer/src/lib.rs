//! Turns the scalar code of one work-item into wide code for a box of them.
#![forbid(unsafe_code)]

mod profile;
mod specialize;

use ferrocl_ir::{Kernel, Module, Target, Unit};
use serde::{Deserialize, Serialize};

pub use profile::Profile;
pub use specialize::{Buffer, LaunchShape, Specialization};

/// Choices that hold for every kernel of a context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// Runs one work-item at a time.
    pub scalar: bool,
}

/// A kernel that is ready for a back end.
pub struct Lowered {
    pub unit: Unit,
    pub plan: Plan,
    /// How the kernel was vectorised, in a few lines for people.
    pub report: String,
}

/// How to run a lowered kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// A box starts, in each dimension, a multiple of this many work-items from the start of its sub-launch,
    /// and ends likewise or where the sub-launch does.
    pub granule: [u64; 3],
    /// The dimensions from the one that runs fastest to the slowest. Cut the slowest first.
    pub order: [usize; 3],
    /// The bytes of arena that each worker needs.
    pub arena_bytes: u64,
    /// Roughly the instructions that one work-item costs, if it has no loop of unknown length.
    pub item_cost: Option<u32>,
}

/// The kernel needs more private memory than one work-group can address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

/// Compiles one kernel of a linked module for the launches that have this specialization.
pub fn lower(
    _module: &Module,
    _kernel: &Kernel,
    _specialization: &Specialization,
    _target: Target,
    _options: Options,
) -> Result<Lowered, TooLarge> {
    Err(TooLarge)
}
