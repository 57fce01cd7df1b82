//! OpenCL's objects, scheduler and kernel cache for Ferrocl.
//!
//! Everything here is plain Rust: the C entry points in `ferrocl-icd` only turn pointers into these types.
//! A call that is refused gives an [`Error`] with the specification's code and a reason.

mod context;
pub mod device;
mod error;
pub mod kernel;
pub mod memory;
mod object;
mod platform;
pub mod program;
pub mod queue;
mod sampler;
mod settings;
mod threads;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use context::{Context, Listener};
pub use device::Device;
pub use error::{Error, Result, contain_panic};
pub use kernel::Kernel;
pub use memory::Memory;
pub use object::{Destructors, Kind, Ref};
pub use opencl_sys as sys;
pub use platform::{Platform, driver_id, driver_version};
pub use program::Program;
pub use queue::{Event, Queue};
pub use sampler::Sampler;
pub use settings::Settings;

/// Locks a mutex even after a panic under it, which has already been reported as that call's error.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
