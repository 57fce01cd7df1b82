//! Finds what is wrong with a kernel while it runs.
//!
//! [`instrument`] rewrites a kernel's IR, which the usual optimiser and back ends then compile. A [`Run`] is the
//! host's side of one launch of the result. What it finds goes to the process's [`session`].
//!
//! - A pointer carries the number of its object in its top bits, so it keeps its provenance wherever it goes.
//! - A value has a taint: which of its bits are uninitialised, and the variable that they came from.
//! - Work-items run one at a time, so a few records for each cell of memory are enough to show a race.

mod abi;
pub mod contents;
mod description;
mod instrument;
pub mod report;
mod run;
pub mod session;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use description::Description;
pub use instrument::instrument;
pub use run::{Buffer, Map, Run, Setup};

/// Locks a mutex even after a panic under it: losing findings would not help.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
