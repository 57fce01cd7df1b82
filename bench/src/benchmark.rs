//! What a benchmark is, and the list of them all.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::{kernels, overheads, programs};

/// Warm runs go on until both are reached. The time is enough for a driver to find a kernel hot.
const LEAST_RUNS: usize = 5;
const LEAST_TIME: Duration = Duration::from_millis(400);

/// Whether the number of runs alone is enough.
pub static QUICK: AtomicBool = AtomicBool::new(false);

/// Whether kernels get small problems, and one warm run that is timed by the CPU's clock.
pub static SMALL: AtomicBool = AtomicBool::new(false);

pub fn is_small() -> bool {
    SMALL.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Memory,
    Arithmetic,
    Barrier,
    /// Kernels that the compiler was not tuned on.
    HeldOut,
    Programs,
    Overheads,
}

impl Group {
    pub const ALL: [Self; 6] =
        [Self::Memory, Self::Arithmetic, Self::Barrier, Self::HeldOut, Self::Programs, Self::Overheads];

    pub fn name(self) -> &'static str {
        ["memory", "arithmetic", "barrier", "held-out", "programs", "overheads"][self as usize]
    }
}

pub struct Benchmark {
    pub group: Group,
    pub name: &'static str,
    pub unit: &'static str,
    pub method: Method,
}

#[derive(Clone, Copy)]
pub enum Method {
    /// A kernel named after the benchmark. Kernels share a process in which the driver has started.
    Kernel { source: &'static str, case: fn() -> Case },
    /// Gets the driver's library, in a process that has not loaded it.
    Fresh(fn(&Path) -> Result<f64>),
    /// An outside program, which finds the driver through a loader.
    Program,
}

/// Lower is better.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Figure {
    /// For a kernel or a program, the best warm run.
    pub value: f64,
    /// Milliseconds from source to first result, with empty caches.
    pub first: Option<f64>,
}

impl Figure {
    pub fn best(self, other: Self) -> Self {
        Self { value: self.value.min(other.value), first: self.first.zip(other.first).map(|(a, b)| a.min(b)) }
    }
}

pub fn all() -> Vec<Benchmark> {
    kernels::all().chain(programs::all()).chain(overheads::all()).collect()
}

/// The result of `work`, and the milliseconds that it took.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = work()?;
    Ok((result, start.elapsed().as_secs_f64() * 1e3))
}

/// The least milliseconds that `work` takes when it is repeated.
pub fn best_time(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    if is_small() {
        let start = cpu_time::ProcessTime::now();
        return work().map(|()| start.elapsed().as_secs_f64() * 1e3);
    }
    let (start, mut runs, mut best) = (Instant::now(), 0, f64::INFINITY);
    while runs < LEAST_RUNS || (start.elapsed() < LEAST_TIME && !QUICK.load(Ordering::Relaxed)) {
        best = best.min(timed(&mut work)?.1);
        runs += 1;
    }
    Ok(best)
}
